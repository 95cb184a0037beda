//! Frames to look past, so that a program's own layer over MPI does not own every call site.

use serde::{Deserialize, Serialize};

use crate::source::StackFrame;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SkippedFrames {
    /// Parts of the paths of source files or libraries.
    pub paths: Vec<String>,
    pub without_source: bool,
}

impl SkippedFrames {
    pub fn skips(&self, frame: &StackFrame) -> bool {
        self.without_source && frame.file().is_none() || self.paths.iter().any(|part| lies_in(frame, part))
    }

    /// Drops whatever makes `frame` skipped.
    pub fn spare(&mut self, frame: &StackFrame) {
        self.without_source &= frame.file().is_some();
        self.paths.retain(|part| !lies_in(frame, part));
    }

    /// Which frame stands for the call. Where all would be skipped, none is.
    pub fn caller(&self, stack: &[StackFrame]) -> usize {
        stack.iter().position(|frame| !self.skips(frame)).unwrap_or(0)
    }
}

fn lies_in(frame: &StackFrame, part: &str) -> bool {
    let mut paths = frame.file().into_iter().chain(frame.module.as_ref().map(|module| module.path.as_str()));
    !part.is_empty() && paths.any(|path| path.contains(part))
}
