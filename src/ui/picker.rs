//! Our own file picker, for machines without a desktop, such as a cluster's login nodes.

use std::path::{Path, PathBuf};
use std::{fs, io};

use egui::{Button, Key, RichText, Ui, vec2};

use super::chooser::{Purpose, TRACE_EXTENSIONS};
use super::figures::{file_name, sentence};
use super::theme::{self, palette};
use super::widgets;
use super::worker::{Job, Latest, Workers};

const ROW: f32 = 26.0;

pub struct Picker {
    pub purpose: Purpose,
    workers: Workers,
    folder: PathBuf,
    typed: String,
    all_files: bool,
    listing: Latest<(PathBuf, bool), io::Result<Vec<Entry>>>,
    /// Finds out whether what was typed is a folder, a file or nothing.
    checking: Option<Job<(PathBuf, io::Result<bool>)>>,
    complaint: Option<String>,
    /// The file that the user was told would be replaced.
    replaces: Option<PathBuf>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    is_file: bool,
    lower_case_name: String,
    path: PathBuf,
}

impl Picker {
    pub fn new(workers: &Workers, purpose: Purpose, folder: PathBuf) -> Self {
        Self {
            typed: if let Purpose::Save(name) = &purpose { name.clone() } else { String::new() },
            replaces: None,
            purpose,
            workers: workers.clone(),
            folder,
            all_files: false,
            listing: Latest::default(),
            checking: None,
            complaint: None,
        }
    }

    /// Returns the chosen file once there is one, or none at all on Cancel.
    pub fn show(&mut self, ui: &mut Ui) -> Option<Vec<PathBuf>> {
        let dialog = widgets::dialog(ui, "picker").show(ui.ctx(), |ui| {
            ui.set_width(600.0);
            ui.spacing_mut().item_spacing.y = 10.0;
            ui.add(egui::Label::new(RichText::new(self.purpose.title()).font(theme::bold(18.0))).truncate());
            self.folder_bar(ui);
            let clicked = self.list(ui);
            let typed = self.path_field(ui);
            clicked.or(typed).map(|path| vec![path]).or_else(|| self.buttons(ui))
        });
        let dismissed = dialog.should_close();
        dialog.inner.or(dismissed.then(Vec::new))
    }

    fn enter(&mut self, folder: PathBuf) {
        (self.folder, self.complaint) = (folder, None);
        self.typed = if let Purpose::Save(name) = &self.purpose { name.clone() } else { String::new() };
    }

    fn folder_bar(&mut self, ui: &mut Ui) {
        ui.horizontal(|ui| {
            for (name, target) in
                [("Up", self.folder.parent().map(Path::to_owned)), ("Home", dirs::home_dir())]
            {
                if ui.add_enabled(target.is_some(), Button::new(name)).clicked() {
                    self.enter(target.unwrap_or_default());
                }
            }
            let folder = crate::model::printable(&self.folder.to_string_lossy()).into_owned();
            ui.add(egui::Label::new(RichText::new(folder).weak()).truncate());
        });
    }

    fn list(&mut self, ui: &mut Ui) -> Option<PathBuf> {
        let (question, traces) =
            ((self.folder.clone(), self.all_files), matches!(self.purpose, Purpose::Trace | Purpose::Rival));
        self.listing.ask(&self.workers, &question, move |(folder, all), _| Some(list(folder, *all, traces)));
        let (palette, height) = (palette(ui), (ui.ctx().content_rect().height() - 320.0).clamp(120.0, 380.0));
        let mut clicked = None;
        egui::Frame::new().stroke((1.0, palette.line)).corner_radius(8).inner_margin(6).show(ui, |ui| {
            ui.set_height(height);
            ui.take_available_width();
            ui.spacing_mut().item_spacing.y = 0.0;
            match self.listing.answer_to(&question) {
                None => {}
                Some(Err(cause)) => widgets::warning(ui, &format!("This folder cannot be read: {cause}.")),
                Some(Ok(entries)) if entries.is_empty() => {
                    ui.centered_and_justified(|ui| {
                        ui.weak(if traces { "No traces here" } else { "No files here" })
                    });
                }
                Some(Ok(entries)) => {
                    let area = egui::ScrollArea::vertical().id_salt(&self.folder).auto_shrink(false);
                    area.show_rows(ui, ROW, entries.len(), |ui, rows| {
                        for entry in &entries[rows] {
                            if entry_button(ui, entry).clicked() {
                                clicked = Some((entry.path.clone(), entry.is_file));
                            }
                        }
                    });
                }
            }
        });
        let (path, is_file) = clicked?;
        self.arrive(path, is_file)
    }

    fn arrive(&mut self, path: PathBuf, is_file: bool) -> Option<PathBuf> {
        if is_file && matches!(self.purpose, Purpose::Save(_)) && self.replaces.as_ref() != Some(&path) {
            self.complaint = Some(format!("{} exists. Save again to replace it.", file_name(&path)));
            self.typed = path.strip_prefix(&self.folder).unwrap_or(&path).to_string_lossy().into_owned();
            self.replaces = Some(path);
            return None;
        }
        if is_file {
            return Some(path);
        }
        self.enter(path);
        None
    }

    fn path_field(&mut self, ui: &mut Ui) -> Option<PathBuf> {
        let field =
            egui::TextEdit::singleline(&mut self.typed).hint_text("Or type the path of a file or folder");
        let field = ui.add(field.desired_width(f32::INFINITY).margin(vec2(8.0, 7.0))).accessible_name("Path");
        if field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter)) {
            self.check_typed();
        }
        if ui.memory(|memory| memory.focused().is_none()) {
            field.request_focus();
        }
        if let Some(complaint) = &self.complaint {
            widgets::warning(ui, complaint);
        }
        let (path, is_file) = self.checking.as_ref()?.finished()?.ok()?;
        ui.ctx().request_repaint();
        let is_new = is_file.as_ref().is_err_and(|cause| cause.kind() == io::ErrorKind::NotFound);
        if is_new && matches!(self.purpose, Purpose::Save(_)) {
            return Some(path);
        }
        let complain = |cause: &io::Error| match cause.kind() {
            io::ErrorKind::NotFound => sentence(&format!("{} does not exist", path.display())),
            _ => sentence(&format!("cannot open {}: {cause}", path.display())),
        };
        self.complaint = is_file.as_ref().err().map(complain);
        self.arrive(path, is_file.ok()?)
    }

    fn check_typed(&mut self) {
        let path = self.folder.join(as_meant(&self.typed));
        self.checking = Some(self.workers.start(move || {
            let is_file = fs::metadata(&path).map(|found| !found.is_dir());
            // Only so that Up leads somewhere sensible after a typed `..`.
            let tidy = matches!(is_file, Ok(false)).then(|| fs::canonicalize(&path).ok()).flatten();
            (tidy.unwrap_or(path), is_file)
        }));
    }

    fn buttons(&mut self, ui: &mut Ui) -> Option<Vec<PathBuf>> {
        let can_open = !self.typed.trim().is_empty();
        let verb = if matches!(self.purpose, Purpose::Save(_)) { "Save" } else { "Open" };
        let (_, (open, cancel)) = egui::Sides::new().height(30.0).show(
            ui,
            |ui| ui.checkbox(&mut self.all_files, "Show all files"),
            |ui| {
                let open = ui.add_enabled_ui(can_open, |ui| widgets::primary_button(ui, verb)).inner;
                (open.clicked(), widgets::secondary_button(ui, "Cancel").clicked())
            },
        );
        if open {
            self.check_typed();
        }
        cancel.then(Vec::new)
    }
}

fn entry_button(ui: &mut Ui, entry: &Entry) -> egui::Response {
    let name = file_name(&entry.path) + if entry.is_file { "" } else { "/" };
    let text =
        if entry.is_file { RichText::new(&name).color(palette(ui).accent) } else { RichText::new(&name) };
    let button = Button::new(text).right_text("").truncate().frame_when_inactive(false);
    ui.add(button.min_size(vec2(ui.available_width(), ROW))).accessible_name(name)
}

/// A path as people type or paste it: in quotes, with stray spaces, or from `~`.
fn as_meant(typed: &str) -> PathBuf {
    let path = Path::new(typed.trim().trim_matches(['"', '\'']));
    match (path.strip_prefix("~"), dirs::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}

fn list(folder: &Path, all: bool, traces: bool) -> io::Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for found in fs::read_dir(folder)? {
        let found = found?;
        let (path, kind) = (found.path(), found.file_type()?);
        let is_file = !(kind.is_dir() || kind.is_symlink() && path.is_dir());
        let name = found.file_name().to_string_lossy().to_lowercase();
        let ends_in = |extension: &&str| name.strip_suffix(extension).is_some_and(|stem| stem.ends_with('.'));
        let wanted = if is_file {
            !traces || TRACE_EXTENSIONS.iter().any(ends_in)
        } else {
            !name.ends_with("-stf.index")
        };
        if all || wanted && !name.starts_with('.') {
            entries.push(Entry { is_file, lower_case_name: name, path });
        }
    }
    entries.sort_unstable();
    Ok(entries)
}
