//! Asks for a file: with the system's dialog where there is one, otherwise with our own picker.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::figures::file_name;
use super::picker::Picker;
use super::worker::{Job, Workers};

/// Without a backend rfd answers as if cancelled, only sooner than anyone could click.
const QUICKEST_CANCEL: Duration = Duration::from_millis(700);

pub const TRACE_EXTENSIONS: [&str; 4] = ["stf", "otf2", "prv", "prv.gz"];

#[derive(Clone, PartialEq)]
pub enum Purpose {
    Trace,
    /// A trace to compare the one in front with.
    Rival,
    /// Where to save a file, for which this name is suggested.
    Save(String),
    /// The source file that was recorded under this path.
    Source(String),
}

impl Purpose {
    pub fn title(&self) -> String {
        match self {
            Self::Trace => "Open a trace".into(),
            Self::Rival => "Compare with a trace".into(),
            Self::Save(_) => "Save as".into(),
            Self::Source(recorded) => format!("Locate {}", file_name(Path::new(recorded))),
        }
    }
}

/// No paths means that the user cancelled.
pub struct Choice {
    pub purpose: Purpose,
    pub paths: Vec<PathBuf>,
}

pub struct Chooser {
    /// The system's dialog, which answers `None` if it never appeared.
    native: Option<Job<Option<Vec<PathBuf>>>>,
    picker: Picker,
}

impl Chooser {
    pub fn built_in(workers: &Workers, purpose: Purpose, folder: PathBuf) -> Self {
        Self { native: None, picker: Picker::new(workers, purpose, folder) }
    }

    pub fn native(workers: &Workers, purpose: Purpose, folder: PathBuf) -> Self {
        let picker = Picker::new(workers, purpose.clone(), folder.clone());
        let job = workers.start(move || {
            let began = Instant::now();
            let dialog = rfd::FileDialog::new().set_title(purpose.title()).set_directory(folder);
            let paths = match purpose {
                Purpose::Save(name) => dialog.set_file_name(name).save_file().map(|path| vec![path]),
                Purpose::Trace | Purpose::Rival => dialog
                    .add_filter("Traces", &TRACE_EXTENSIONS)
                    .add_filter("All files", &["*"])
                    .pick_files(),
                Purpose::Source(_) => dialog.pick_file().map(|path| vec![path]),
            };
            paths.or_else(|| (began.elapsed() > QUICKEST_CANCEL).then(Vec::new))
        });
        Self { native: Some(job), picker }
    }

    pub fn is_modal(&self) -> bool {
        self.native.is_none()
    }

    pub fn show(&mut self, ui: &mut egui::Ui) -> Option<Choice> {
        let from_system = match &self.native {
            Some(job) => job.finished()?.ok().flatten(),
            None => None,
        };
        self.native = None;
        let paths = from_system.or_else(|| self.picker.show(ui))?;
        Some(Choice { purpose: self.picker.purpose.clone(), paths })
    }
}
