//! How `record` learns which traces a job wrote: it cannot guess the program inside a launcher's arguments.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use tempfile::TempPath;

/// A file to which the collector appends the path of each trace that it creates. Removed on drop.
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

    pub fn into_traces(self) -> Vec<PathBuf> {
        let text = std::fs::read(&self.0).unwrap_or_default();
        let mut traces = Vec::new();
        for line in text.split(|&byte| byte == b'\n').filter(|line| !line.is_empty()) {
            let trace = PathBuf::from(OsStr::from_bytes(line));
            if !traces.contains(&trace) {
                traces.push(trace);
            }
        }
        traces
    }
}
