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
        let file = frame.location.as_ref().ok().map(|location| &location.file);
        let mut paths = file.into_iter().chain(frame.module.as_ref().map(|module| &module.path));
        self.without_source && file.is_none()
            || paths.any(|path| self.paths.iter().any(|part| !part.is_empty() && path.contains(part)))
    }

    /// Which frame stands for the call. Where all would be skipped, none is.
    pub fn caller(&self, stack: &[StackFrame]) -> usize {
        stack.iter().position(|frame| !self.skips(frame)).unwrap_or(0)
    }
}
