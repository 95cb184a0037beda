//! From call sites to frames, and from frames to source files.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::{Definitions, KeptSources, Module, SiteId};

/// One frame of a call stack. Inlined calls have frames of their own.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StackFrame {
    /// As recorded; see [`demangle`].
    pub function: Option<String>,
    pub module: Option<Module>,
    pub location: Result<Location, NoSource>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location {
    /// The path that the compiler saw.
    pub file: String,
    pub line: u32,
}

/// Why no source can be shown. It prints as the cause; [`NoSource::remedy`] says what to do.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, thiserror::Error)]
pub enum NoSource {
    #[error("The trace does not say where this call was made.")]
    NotRecorded,
    #[error("{binary} has no debug information for this call.")]
    NoDebugInfo { binary: String },
    #[error("{binary} is no longer there.")]
    BinaryMissing { binary: String },
    #[error("{binary} has been rebuilt since the run.")]
    BinaryRebuilt { binary: String },
    #[error("{file} is no longer there.")]
    SourceMoved { file: String },
}

impl NoSource {
    pub fn remedy(&self) -> &'static str {
        ""
    }
}

/// Says that sources recorded under the folder `from` now lie under `to`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SourceMapping {
    pub from: String,
    pub to: PathBuf,
}

impl SourceMapping {
    /// The mapping that a user means by pointing at `found` for the file `recorded`.
    pub fn between(recorded: &str, found: &std::path::Path) -> Self {
        Self { from: recorded.to_owned(), to: found.to_owned() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceFile {
    /// Where it was read from; `None` for a copy kept in the trace.
    pub path: Option<PathBuf>,
    pub text: String,
    /// The file was changed after the binary was built, so its lines may have shifted.
    pub newer_than_binary: bool,
}

/// A function's name as people write it.
pub fn demangle(name: &str) -> std::borrow::Cow<'_, str> {
    addr2line::demangle_auto(name.into(), None)
}

/// The sources of one trace.
pub struct Sources {}

impl Sources {
    pub fn new(_trace: &std::path::Path, _definitions: Arc<Definitions>, _kept: KeptSources) -> Self {
        Self {}
    }

    /// The frames of `site`, the user's own call first. Empty when the site is unknown.
    pub fn stack(&self, _site: SiteId) -> Vec<StackFrame> {
        Vec::new()
    }

    pub fn file(&self, _frame: &StackFrame, _mappings: &[SourceMapping]) -> Result<SourceFile, NoSource> {
        Err(NoSource::NotRecorded)
    }

    /// Every site resolved, and with `with_files` their source files too: what a packed trace takes along.
    pub fn kept(&self, _with_files: bool) -> KeptSources {
        KeptSources::default()
    }

    /// All that the trace should keep, if that is more than it keeps now.
    pub fn unkept(&self) -> Option<KeptSources> {
        None
    }
}
