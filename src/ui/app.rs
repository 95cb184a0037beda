//! The whole window: the bar of menus and tabs, and the page beneath it.

use std::path::PathBuf;

use egui::{Align, Layout, RichText, Ui, ViewportCommand, vec2};

use super::chooser::{Choice, Chooser, Purpose};
use super::command::{Action, Command, Status};
use super::export::Export;
use super::figures::sentence;
use super::rival::{self, Rival};
use super::settings::{SettingsFile, ThemeChoice};
use super::tab::Tab;
use super::theme::{self, palette};
use super::worker::{Job, Workers};
use super::{help, menu, start, widgets};
use crate::remote::Address;
use crate::source::SourceMapping;

const SCALES: std::ops::RangeInclusive<u32> = 70..=300;

/// What the window may use of the user's machine.
pub struct Desktop {
    /// Without one, settings are not saved.
    pub config: Option<PathBuf>,
    pub cache: PathBuf,
    /// Whether to try the system's file dialog before our own picker.
    pub file_dialog: bool,
    pub ssh: PathBuf,
}

impl Desktop {
    pub(super) fn of_user() -> Self {
        Self {
            config: dirs::config_dir().map(|folder| folder.join("traceanalyzer")),
            cache: dirs::cache_dir().unwrap_or_default().join("traceanalyzer"),
            file_dialog: true,
            ssh: "ssh".into(),
        }
    }
}

pub struct App {
    workers: Workers,
    settings: SettingsFile,
    desktop: Desktop,
    logo: egui::TextureHandle,
    tabs: Vec<Tab>,
    /// `None` while the start page shows.
    front: Option<usize>,
    chooser: Option<Chooser>,
    help: bool,
    asks_for_rival: bool,
    /// The trace that is to be compared, and the one to compare it with once that has opened.
    awaited_rival: Option<[PathBuf; 2]>,
    /// What the chooser is finding a place for.
    unsaved: Option<Export>,
    saving: Vec<Job<Result<(), String>>>,
    title: String,
}

impl App {
    /// `remote_command` is remembered for the hosts of `traces`.
    pub fn new(
        context: &egui::Context,
        desktop: Desktop,
        traces: Vec<PathBuf>,
        remote_command: Option<&str>,
    ) -> Self {
        let mut app = Self {
            workers: Workers::new(context),
            settings: SettingsFile::open(desktop.config.as_deref()),
            desktop,
            logo: context.load_texture("logo", egui::ColorImage::from(&theme::icon()), Default::default()),
            tabs: Vec::new(),
            front: None,
            chooser: None,
            help: false,
            asks_for_rival: false,
            awaited_rival: None,
            unsaved: None,
            saving: Vec::new(),
            title: String::new(),
        };
        app.apply_appearance(context);
        for (address, command) in traces.iter().filter_map(|path| Address::of(path).zip(remote_command)) {
            app.settings.change(|settings| settings.remember_remote_command(&address.host, command));
        }
        for path in traces {
            app.open(Tab::of_file(path));
        }
        app.front = app.front.and(Some(0));
        app
    }

    /// Whether no worker is running.
    pub fn is_idle(&self) -> bool {
        self.workers.are_idle()
    }

    pub fn show(&mut self, ui: &mut Ui) {
        let mut actions = self.input(ui);
        // A key that moves the view acts before the layout, which saves painting the old view once more.
        let early =
            actions.iter().take_while(|action| matches!(action, Action::Run(Command::View(_)))).count();
        for action in actions.drain(..early) {
            self.act(action, ui.ctx());
        }
        for tab in &mut self.tabs {
            tab.finish_loading(&mut self.settings);
        }
        self.meet_rival();
        self.finish_saving();

        let frame = widgets::bar_frame(palette(ui).backdrop);
        egui::Panel::top("menus").frame(frame).show(ui, |ui| self.top_bar(ui, &mut actions));
        if self.settings.notice.as_ref().is_some_and(|notice| widgets::banner(ui, notice, "Dismiss")) {
            self.settings.notice = None;
        }
        match self.front {
            Some(front) => self.tabs[front].show(ui, self.settings.get(), &mut actions),
            None => start::show(ui, &self.logo, &self.settings.get().recent, &mut actions),
        }
        start::drop_target(ui);
        self.help = self.help && help::show(ui);
        self.show_chooser(ui, &mut actions);
        self.ask_for_rival(ui);

        for action in actions {
            self.act(action, ui.ctx());
            ui.ctx().request_repaint();
        }
        self.update_title(ui.ctx());
    }

    fn input(&self, ui: &Ui) -> Vec<Action> {
        let in_dialog = self.help || self.chooser.as_ref().is_some_and(Chooser::is_modal);
        let in_dialog = in_dialog || ui.memory(|memory| memory.top_modal_layer().is_some());
        let keys_are_ours =
            !in_dialog && !egui::Popup::is_any_open(ui.ctx()) && !ui.ctx().text_edit_focused();
        ui.input(|input| {
            let pressed = Command::pressed(input).into_iter();
            let pressed = pressed.filter(|command| keys_are_ours || *command == Command::Quit);
            let dropped = input.raw.dropped_files.iter().map(|file| Action::Open(file.path().to_owned()));
            pressed.map(Action::Run).chain(dropped).collect()
        })
    }

    fn top_bar(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) {
        egui::MenuBar::new().ui(ui, |ui| {
            ui.spacing_mut().button_padding = vec2(9.0, 4.0);
            ui.spacing_mut().item_spacing.x = 2.0;
            ui.set_min_height(28.0);
            menu::menus(ui, |command| self.status(command), actions);
            ui.add_space(14.0);
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                theme_switch(ui, actions);
                ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                    egui::ScrollArea::horizontal().show(ui, |ui| self.tab_strip(ui, actions));
                });
            });
        });
    }

    fn tab_strip(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) {
        let mut closed = None;
        let width = (ui.available_width() - 40.0) / self.tabs.len().max(1) as f32 - 2.0;
        for (number, tab) in self.tabs.iter().enumerate() {
            let (chosen, close) = tab.handle(ui, &self.tabs, width, self.front == Some(number));
            if chosen {
                self.front = Some(number);
            }
            closed = closed.or(close.then_some(number));
        }
        if !self.tabs.is_empty() {
            let status = Status { enabled: true, on: self.front.is_none() };
            menu::command_button(ui, "+", Command::StartPage, status, actions);
        }
        if let Some(number) = closed {
            self.close(number);
        }
    }

    fn show_chooser(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) {
        let Some(Choice { purpose, paths }) = self.chooser.as_mut().and_then(|chooser| chooser.show(ui))
        else {
            return;
        };
        self.chooser = None;
        ui.ctx().request_repaint();
        match (purpose, paths.first()) {
            (Purpose::Trace, _) => actions.extend(paths.into_iter().map(Action::Open)),
            (Purpose::Source(recorded), Some(found)) => {
                let mapping = SourceMapping::between(&recorded, found);
                self.settings.change(|settings| settings.remember_mapping(&mapping));
            }
            (Purpose::Rival, Some(path)) => self.open_rival(Tab::of_file(path.clone())),
            (Purpose::Save(_), Some(path)) => self.save(path.clone()),
            (Purpose::Source(_) | Purpose::Rival | Purpose::Save(_), None) => self.unsaved = None,
        }
    }

    fn save(&mut self, path: PathBuf) {
        let Some(export) = self.unsaved.take() else { return };
        let write = move || export.save(&path).map_err(|error| sentence(&error.to_string()));
        self.saving.push(self.workers.start(write));
    }

    fn finish_saving(&mut self) {
        self.saving.retain(|job| {
            let Some(outcome) = job.finished() else { return true };
            let failure = outcome.unwrap_or_else(|crashed| Err(crashed.to_string())).err();
            self.settings.notice = failure.or(self.settings.notice.take());
            false
        });
    }

    fn ask_for_rival(&mut self, ui: &Ui) {
        let Some(front) = self.front.filter(|_| self.asks_for_rival) else { return };
        let Some(rival) = rival::ask(ui, &self.tabs, front) else { return };
        self.asks_for_rival = false;
        ui.ctx().request_repaint();
        match rival {
            Rival::Tab(number) => {
                self.awaited_rival = Some([front, number].map(|it| self.tabs[it].path().into()))
            }
            Rival::Sample(sample) => self.open_rival(Tab::of_sample(sample, &self.desktop.cache)),
            Rival::File => self.choose(Purpose::Rival, self.desktop.file_dialog),
            Rival::Nothing => {}
        }
    }

    /// Its own tab shows its progress, or why it does not open.
    fn open_rival(&mut self, rival: Tab) {
        self.awaited_rival = self.front.map(|front| [self.tabs[front].path().into(), rival.path().into()]);
        self.open(rival);
    }

    fn meet_rival(&mut self) {
        let Some(paths) = &self.awaited_rival else { return };
        let [a, b] = paths.each_ref().map(|path| self.tabs.iter().position(|tab| tab.path() == path));
        if b.is_some_and(|b| self.tabs[b].is_loading()) {
            return;
        }
        self.awaited_rival = None;
        let Some(rival) = b.and_then(|b| Some(self.tabs[b].view()?.trace().clone())) else { return };
        if let Some(view) = a.and_then(|a| self.tabs[a].view_mut()) {
            view.compare(Some(rival));
            self.front = a;
        }
    }

    fn status(&self, command: Command) -> Status {
        let (settings, front) = (self.settings.get(), self.front.map(|front| &self.tabs[front]));
        match command {
            Command::Open | Command::OpenWithPicker | Command::Quit | Command::Help => {
                Status::enabled_if(true)
            }
            Command::StartPage | Command::Reload | Command::CloseTab => Status::enabled_if(front.is_some()),
            Command::Compare => Status::enabled_if(front.and_then(Tab::view).is_some()),
            Command::NextTab => Status::enabled_if(self.tabs.len() > usize::from(front.is_some())),
            Command::Theme(choice) => Status { enabled: true, on: choice == settings.theme },
            Command::Larger => Status::enabled_if(settings.scale_percent < *SCALES.end()),
            Command::Smaller => Status::enabled_if(settings.scale_percent > *SCALES.start()),
            Command::View(command) => {
                front.and_then(Tab::view).map_or(Status::enabled_if(false), |view| view.status(command))
            }
        }
    }

    fn act(&mut self, action: Action, context: &egui::Context) {
        match action {
            Action::Run(command) if self.status(command).enabled => self.run(command, context),
            Action::Run(_) => {}
            Action::Open(path) => self.open(Tab::of_file(path)),
            Action::OpenSample(sample) => self.open(Tab::of_sample(sample, &self.desktop.cache)),
            Action::Locate(recorded) => self.choose(Purpose::Source(recorded), self.desktop.file_dialog),
            Action::Remember(change) => self.settings.change(change),
            Action::Tell(sentence) => self.settings.notice = Some(sentence),
            Action::Save(name, export) => {
                self.unsaved = Some(export);
                self.choose(Purpose::Save(name), self.desktop.file_dialog);
            }
        }
    }

    fn run(&mut self, command: Command, context: &egui::Context) {
        match (command, self.front) {
            (Command::Open, _) => self.choose(Purpose::Trace, self.desktop.file_dialog),
            (Command::OpenWithPicker, _) => self.choose(Purpose::Trace, false),
            (Command::StartPage, _) => self.front = None,
            (Command::NextTab, front) => {
                self.front = Some(front.map_or(0, |front| (front + 1) % self.tabs.len()))
            }
            (Command::Quit, _) => context.send_viewport_cmd(ViewportCommand::Close),
            (Command::Compare, _) => self.asks_for_rival = true,
            (Command::Help, _) => self.help = true,
            (Command::Theme(choice), _) => {
                self.settings.change(|settings| settings.theme = choice);
                self.apply_appearance(context);
            }
            (Command::Larger | Command::Smaller, _) => {
                let percent = self.scale_percent();
                let percent = if command == Command::Larger { percent + 10 } else { percent - 10 };
                self.settings.change(|settings| settings.scale_percent = percent);
                self.apply_appearance(context);
            }
            (Command::Reload, Some(front)) => {
                self.tabs[front].load(&self.workers, &self.desktop.ssh, self.settings.get())
            }
            (Command::CloseTab, Some(front)) => self.close(front),
            (Command::View(command), Some(front)) => self.tabs[front].run(command),
            (Command::Reload | Command::CloseTab | Command::View(_), None) => {}
        }
    }

    fn open(&mut self, tab: Tab) {
        let known = self.tabs.iter().position(|known| known.path() == tab.path());
        let number = known.unwrap_or_else(|| {
            self.tabs.push(tab);
            self.tabs.len() - 1
        });
        // Opening a trace again shows it as it is now: it may have been recorded anew.
        self.tabs[number].load(&self.workers, &self.desktop.ssh, self.settings.get());
        self.front = Some(number);
    }

    fn close(&mut self, number: usize) {
        self.tabs.remove(number);
        let last = self.tabs.len().checked_sub(1);
        self.front = self.front.map(|front| front - usize::from(front > number)).min(last);
    }

    fn choose(&mut self, purpose: Purpose, native: bool) {
        let open = if native { Chooser::native } else { Chooser::built_in };
        let beside = self.front.and_then(|front| self.tabs[front].folder());
        let folder = beside.or_else(|| std::env::current_dir().ok()).unwrap_or_default();
        self.chooser = Some(open(&self.workers, purpose, folder));
    }

    fn scale_percent(&self) -> u32 {
        self.settings.get().scale_percent.clamp(*SCALES.start(), *SCALES.end())
    }

    fn apply_appearance(&self, context: &egui::Context) {
        context.set_zoom_factor(self.scale_percent() as f32 / 100.0);
        context.set_theme(match self.settings.get().theme {
            ThemeChoice::System => egui::ThemePreference::System,
            ThemeChoice::Light => egui::ThemePreference::Light,
            ThemeChoice::Dark => egui::ThemePreference::Dark,
        });
    }

    fn update_title(&mut self, context: &egui::Context) {
        let trace = self.front.map(|front| format!("{} – ", self.tabs[front].title())).unwrap_or_default();
        let title = trace + "traceanalyzer";
        if title != self.title {
            context.send_viewport_cmd(ViewportCommand::Title(title.clone()));
            self.title = title;
        }
    }
}

fn theme_switch(ui: &mut Ui, actions: &mut Vec<Action>) {
    let other = Command::Theme(if ui.visuals().dark_mode { ThemeChoice::Light } else { ThemeChoice::Dark });
    let name = format!("Switch to the {}", other.entry().label.to_lowercase());
    let button = egui::Button::new(RichText::default()).frame_when_inactive(false).min_size(vec2(28.0, 26.0));
    let response = ui.add(button).accessible_name(&name).on_hover_text(name);
    let (centre, colour) = (response.rect.center(), palette(ui).weak);
    ui.painter().circle_stroke(centre, 6.0, (1.3, colour));
    ui.painter().with_clip_rect(response.rect.with_max_x(centre.x)).circle_filled(centre, 6.0, colour);
    if response.clicked() {
        actions.push(Action::Run(other));
    }
}
