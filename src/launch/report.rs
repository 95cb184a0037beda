//! How `record` learns which traces a job wrote: it cannot guess the program inside a launcher's arguments.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use tempfile::TempPath;
use trace_format::Notice;

/// What the collector had to say.
#[derive(Default)]
pub struct Outcome {
    pub traces: Vec<PathBuf>,
    /// Those of them that should be one file each.
    pub singles: Vec<PathBuf>,
    /// Those whose findings should be printed.
    pub checked: Vec<PathBuf>,
    /// Why it wrote none, with the remedy.
    pub absence: Option<String>,
}

/// A file to which the collector appends its notices. Removed on drop.
pub struct Report(TempPath);

impl Report {
    /// `folder` should be where the trace goes, since rank 0 can write there from any node.
    pub fn create_in(folder: &Path) -> io::Result<Self> {
        let file = tempfile::Builder::new().prefix(".traceanalyzer-record-").tempfile_in(folder)?;
        Ok(Self(file.into_temp_path()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn into_outcome(self) -> Outcome {
        let mut outcome = Outcome::default();
        let add = |paths: &mut Vec<PathBuf>, path: &[u8]| {
            let path = PathBuf::from(OsStr::from_bytes(path));
            if !paths.contains(&path) {
                paths.push(path);
            }
        };
        for notice in Notice::all(&std::fs::read(&self.0).unwrap_or_default()) {
            match notice {
                Notice::Trace(path) => add(&mut outcome.traces, path),
                Notice::Single(path) => add(&mut outcome.singles, path),
                Notice::Checked(path) => add(&mut outcome.checked, path),
                Notice::Absence(reason) => outcome.absence = Some(String::from_utf8_lossy(reason).into()),
            }
        }
        outcome
    }
}
