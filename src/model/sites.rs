//! Where calls were made: addresses in binaries, and the source lines that they stand for.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::ModuleId;

/// An executable or shared library, as it was during the run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Module {
    pub path: String,
    /// Empty for a binary linked without one; then `size` and `modified_ns` tell its builds apart.
    pub build_id: Vec<u8>,
    pub size: u64,
    /// Nanoseconds since the Unix epoch.
    pub modified_ns: i64,
}

/// A function and, where known, a line in it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SourceLine {
    /// As recorded, so possibly mangled.
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Frame {
    /// A return address, less the module's load bias: an address as the binary's own headers count them.
    Address { module: ModuleId, address: u64 },
    /// A frame that the collector had resolved already.
    Line(SourceLine),
}

/// A call stack, innermost frame first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Site {
    pub frames: Vec<Frame>,
}

impl Site {
    /// About how much memory it takes.
    pub(super) fn bytes(&self) -> usize {
        let text = |frame: &Frame| match frame {
            Frame::Line(line) => line.function.iter().chain(&line.file).map(String::len).sum(),
            Frame::Address { .. } => 0,
        };
        size_of_val(&self.frames[..]) + self.frames.iter().map(text).sum::<usize>()
    }
}

/// What a trace holds of its program's sources, so that it outlives the binaries.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KeptSources {
    /// For each return address, its frame and those that it was inlined into, innermost first.
    pub lines: BTreeMap<Module, BTreeMap<u64, Vec<SourceLine>>>,
    /// Source files by their recorded path.
    pub files: BTreeMap<String, Vec<u8>>,
    /// Those of `files` that were newer than their binary when they were kept.
    pub edited: BTreeSet<String>,
}
