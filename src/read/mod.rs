//! One reader for each trace format. Nothing after this module knows which format a trace came from.

mod intel;
mod locate;
mod mpi_names;
pub(crate) mod native;
pub(crate) mod otf2;
mod paraver;
mod wording;

use std::io;
use std::path::{Path, PathBuf};

pub use locate::open;

use crate::model::limits::{Excess, MAX_RANKS};
use crate::model::{Batch, ClockCorrection, KeptSources, MeasuredClock, Rank, Registry};

/// Why a trace cannot be opened at all. Each reads as one sentence that names the file and the cause.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("cannot read {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    /// `cause` continues the sentence that the path begins: "is empty".
    #[error("{} {cause}", path.display())]
    Unreadable { path: PathBuf, cause: String },
}

impl ReadError {
    fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }

    fn unreadable(path: &Path, cause: impl Into<String>) -> Self {
        Self::Unreadable { path: path.to_owned(), cause: cause.into() }
    }

    pub fn beyond_limits(path: &Path, excess: Excess) -> Self {
        Self::unreadable(path, excess.to_string())
    }

    fn check_ranks(path: &Path, ranks: u64) -> Result<(), Self> {
        let is_within = (1..=MAX_RANKS.into()).contains(&ranks);
        if is_within { Ok(()) } else { Err(Self::beyond_limits(path, Excess::Ranks(ranks))) }
    }
}

/// The sink wants no more events; it knows why.
#[derive(Clone, Copy, Debug)]
pub struct Stopped;

/// Takes the events out of a batch and leaves it empty.
pub type Sink<'a> = dyn FnMut(&mut Batch) -> Result<(), Stopped> + 'a;

/// An opened trace. Opening is quick whatever the size, because it also happens when the index is up to date.
pub trait Reader: Send + Sync {
    /// The file that names the trace, even if it was opened through another of its files.
    fn path(&self) -> &Path;

    /// The files that hold, or should hold, its recorded data. The index is stale when any of them changes.
    fn files(&self) -> Vec<PathBuf>;

    /// All files that belong to this trace alone, besides the main one, each with the path that it would have if
    /// that were `renamed`. Some may not exist. `None` for a format that we do not rename.
    fn companions(&self, _renamed: &Path) -> Option<Vec<[PathBuf; 2]>> {
        None
    }

    /// Whether more than the trace's own word says that this companion is no file of somebody else's.
    fn may_remove(&self, _companion: &Path) -> bool {
        true
    }

    fn rank_count(&self) -> u32;

    fn kept_sources(&self) -> KeptSources {
        KeptSources::default()
    }

    /// Divides the events into parts that decode independently. All calls of a thread lie in one part.
    fn parts<'a>(&'a self, registry: &'a Registry) -> Result<Vec<Box<dyn Part + 'a>>, ReadError>;

    /// The clocks that [`Self::corrected_parts`] can correct. Asked only if some message seems to arrive before
    /// it was sent.
    fn measured_clocks(&self) -> Vec<MeasuredClock> {
        Vec::new()
    }

    /// As [`Self::parts`], with no corrections or with one for each of the [`Self::measured_clocks`].
    fn corrected_parts<'a>(
        &'a self,
        registry: &'a Registry,
        _corrections: &[ClockCorrection],
    ) -> Result<Vec<Box<dyn Part + 'a>>, ReadError> {
        self.parts(registry)
    }

    /// Called once this process has read its parts: reports problems that several of them share, as one each.
    fn finish(&self, _registry: &Registry) {}
}

pub trait Part: Send {
    /// Its size in bytes, to weigh progress by.
    fn size(&self) -> u64;

    /// The first rank whose events it holds. Processes that index a trace together take ranges of ranks, and the
    /// first of them takes every part that has none.
    fn rank(&self) -> Option<Rank> {
        None
    }

    /// Hands over all events. Damage is no error here: it is reported to the registry as a problem.
    fn read(self: Box<Self>, sink: &mut Sink<'_>) -> Result<(), Stopped>;
}
