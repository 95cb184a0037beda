//! One trace's tab: loading, failed, or open.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use egui::{Label, Rect, RichText, Role, Sense, StrokeKind, Ui, WidgetInfo, vec2};

use super::backend::Backend;
use super::command::{Action, Command, ViewCommand};
use super::figures::{file_name, sentence, time_left};
use super::open_trace::OpenTrace;
use super::samples::Sample;
use super::settings::{Settings, SettingsFile};
use super::theme::{self, palette};
use super::view::View;
use super::widgets;
use super::worker::{Job, Workers};
use crate::model::{Progress, printable};
use crate::remote::{Address, Route};

pub struct Tab {
    path: PathBuf,
    sample: Option<&'static Sample>,
    /// Present for a trace on another machine.
    address: Option<Address>,
    /// What started traceanalyzer there, until the user types something else.
    remote_command: String,
    state: State,
}

enum State {
    Unopened,
    Loading(Loading),
    Failed(String),
    Open(Box<View>),
}

struct Loading {
    progress: Arc<Progress>,
    started: Instant,
    job: Job<Result<OpenTrace, String>>,
}

impl Drop for Loading {
    fn drop(&mut self) {
        self.progress.cancel();
    }
}

impl Tab {
    pub fn of_file(path: PathBuf) -> Self {
        let address = Address::of(&path);
        let path = if address.is_some() { path } else { std::path::absolute(&path).unwrap_or(path) };
        Self { path, sample: None, address, remote_command: String::new(), state: State::Unopened }
    }

    pub fn of_sample(sample: &'static Sample, cache: &Path) -> Self {
        Self { sample: Some(sample), ..Self::of_file(sample.path_in(cache)) }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Where the user keeps this trace.
    pub fn folder(&self) -> Option<PathBuf> {
        self.path.parent().filter(|_| self.sample.is_none() && self.address.is_none()).map(Path::to_owned)
    }

    pub fn title(&self) -> String {
        file_name(&self.path)
    }

    pub fn view(&self) -> Option<&View> {
        if let State::Open(view) = &self.state { Some(view) } else { None }
    }

    pub fn view_mut(&mut self) -> Option<&mut View> {
        if let State::Open(view) = &mut self.state { Some(view) } else { None }
    }

    pub fn is_loading(&self) -> bool {
        matches!(self.state, State::Loading(_))
    }

    pub fn sample(&self) -> Option<&'static Sample> {
        self.sample
    }

    pub fn run(&mut self, command: ViewCommand) {
        if let State::Open(view) = &mut self.state {
            view.run(command);
        }
    }

    pub fn load(&mut self, workers: &Workers, ssh: &Path, settings: &Settings) {
        if matches!(self.state, State::Loading(_)) {
            return;
        }
        let progress = Arc::new(Progress::default());
        let (path, sample, shared, for_trace) =
            (self.path.clone(), self.sample, progress.clone(), workers.clone());
        let remote = self.address.clone().map(|address| {
            self.remote_command = settings.remote_command(&address.host).into();
            (address, Route { ssh: ssh.into(), command: self.remote_command.clone() })
        });
        let job = workers.start(move || {
            if let Some(sample) = sample {
                sample
                    .unpack_to(&path)
                    .map_err(|cause| format!("cannot write {}: {cause}", path.display()))?;
            }
            let trace =
                Backend::open(&path, remote, &for_trace.pools, &shared).map_err(|error| error.to_string())?;
            Ok(OpenTrace::new(trace, for_trace))
        });
        self.state = State::Loading(Loading { progress, started: Instant::now(), job });
    }

    pub fn finish_loading(&mut self, settings: &mut SettingsFile) {
        let State::Loading(loading) = &self.state else { return };
        let Some(outcome) = loading.job.finished() else { return };
        self.state = match outcome.unwrap_or_else(|crashed| Err(crashed.to_string())) {
            Ok(trace) => {
                if self.sample.is_none() {
                    settings.change(|settings| settings.remember_trace(&self.path));
                }
                State::Open(Box::new(View::new(trace, settings.get())))
            }
            Err(error) => State::Failed(sentence(&error)),
        };
    }

    /// The tab in the top bar. Returns whether it was chosen, and whether it was closed.
    pub fn handle(&self, ui: &mut Ui, all: &[Tab], room: f32, in_front: bool) -> (bool, bool) {
        let (palette, mut title) = (palette(ui), self.title());
        if let Some(folder) =
            self.path.parent().filter(|_| all.iter().filter(|tab| tab.title() == title).count() > 1)
        {
            title = format!("{}/{title}", file_name(folder));
        }
        let colour = if in_front { palette.text } else { palette.weak };
        let text =
            widgets::elided(ui.painter(), &title, theme::BODY, colour, (room - 42.0).clamp(60.0, 240.0));
        let (rect, response) = ui.allocate_exact_size(vec2(text.size().x + 42.0, 28.0), Sense::click());
        response.widget_info(|| WidgetInfo::selected(Role::Tab, true, in_front, format!("Tab {title}")));
        if in_front {
            ui.painter().rect(rect, 7, palette.surface, (1.0, palette.line), StrokeKind::Inside);
        } else if response.hovered() || response.has_focus() {
            ui.painter().rect_filled(rect, 7, palette.hover);
        }
        ui.painter().galley(rect.left_center() + vec2(12.0, -text.size().y / 2.0), text, colour);
        let cross = Rect::from_center_size(rect.right_center() - vec2(15.0, 0.0), vec2(20.0, 20.0));
        let close = widgets::within(ui, cross, egui::Align::Min, |ui| {
            widgets::close_button(ui, &format!("Close {title}"))
        });
        let response = response.on_hover_text(printable(&self.path.to_string_lossy()));
        (response.clicked(), close.clicked() || response.middle_clicked())
    }

    pub fn show(&mut self, ui: &mut Ui, settings: &Settings, actions: &mut Vec<Action>) {
        let title = self.title();
        ui.push_id(&self.path, |ui| match &mut self.state {
            State::Unopened => {}
            State::Open(view) => view.show(ui, settings, actions),
            State::Loading(loading) => {
                notice(ui, &format!("Opening {title}"), |ui| show_progress(ui, loading, actions));
            }
            State::Failed(error) => notice(ui, &format!("{title} did not open"), |ui| {
                ui.add(Label::new(&*error).selectable(true));
                let remote = self.address.as_ref().map(|address| (&*address.host, &mut self.remote_command));
                show_ways_on(ui, remote, actions);
            }),
        });
    }
}

fn notice(ui: &mut Ui, title: &str, content: impl FnOnce(&mut Ui)) {
    let above = ui.available_height() * 0.26;
    widgets::page(ui, 560.0, |ui| {
        ui.add_space(above);
        widgets::card(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 12.0;
            ui.add(Label::new(RichText::new(title).font(theme::bold(17.0))).truncate());
            content(ui);
        });
    });
}

fn show_progress(ui: &mut Ui, loading: &Loading, actions: &mut Vec<Action>) {
    let (stage, fraction) = loading.progress.state();
    ui.add(egui::ProgressBar::new(fraction).desired_height(6.0).fill(palette(ui).accent));
    widgets::fact(
        ui,
        &stage,
        format!("{:.0}% · {}", fraction * 100.0, time_left(loading.started.elapsed(), fraction)),
    );
    if widgets::secondary_button(ui, "Cancel").clicked() {
        actions.push(Action::Run(Command::CloseTab));
    }
    ui.ctx().request_repaint_after(Duration::from_millis(150));
}

/// `remote` is the host, and the command for it.
fn show_ways_on(ui: &mut Ui, mut remote: Option<(&str, &mut String)>, actions: &mut Vec<Action>) {
    let mut is_entered = false;
    if let Some((host, command)) = &mut remote {
        let label = widgets::caption(ui, format!("Command on {}", printable(host)));
        let field = egui::TextEdit::singleline(*command).code_editor().desired_width(f32::INFINITY);
        is_entered = ui.add(field).labelled_by(label.id).lost_focus()
            && ui.input(|it| it.key_pressed(egui::Key::Enter));
    }
    ui.horizontal(|ui| {
        if widgets::primary_button(ui, "Open another trace…").clicked() {
            actions.extend([Command::CloseTab, Command::Open].map(Action::Run));
        }
        if widgets::secondary_button(ui, "Try again").clicked() || is_entered {
            if let Some((host, command)) = remote.map(|(host, command)| (host.to_owned(), command.clone())) {
                actions
                    .push(Action::Remember(Box::new(move |it| it.remember_remote_command(&host, &command))));
            }
            actions.push(Action::Run(Command::Reload));
        }
    });
}
