//! An opened trace.

use std::path::Path;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Catalog;
use super::digests::KeptDigests;
use crate::index::Index;
pub use crate::index::{Alone, OpenError, Team};
use crate::model::{Cancelled, Progress};
use crate::read::{self, Reader};
use crate::source::Sources;

/// Part of the index failed its checksum.
#[derive(Clone, Debug, thiserror::Error)]
#[error("the index of this trace was damaged and has been discarded; open the trace again")]
pub struct DamagedIndex;

/// What can go to another thread or another machine.
pub trait PlainData: Serialize + DeserializeOwned + Send + Sync + 'static {}

impl<T: Serialize + DeserializeOwned + Send + Sync + 'static> PlainData for T {}

/// A question about a trace. Ask it with [`Trace::ask`], never on the thread that paints.
pub trait Request: Clone + PartialEq + PlainData {
    type Answer: PlainData;

    /// One that has to scan begins a stage of `progress`, and stops when that is cancelled.
    #[doc(hidden)]
    fn work_out(&self, trace: &Trace, progress: &Progress) -> Result<Self::Answer, Cancelled>;
}

/// A request that is always quick.
pub trait Lookup: Clone + PartialEq + PlainData {
    type Answer: PlainData;

    #[doc(hidden)]
    fn answer(&self, trace: &Trace) -> Self::Answer;
}

impl<L: Lookup> Request for L {
    type Answer = L::Answer;

    fn work_out(&self, trace: &Trace, _: &Progress) -> Result<L::Answer, Cancelled> {
        Ok(self.answer(trace))
    }
}

pub struct Trace {
    pub(crate) index: Index,
    pub(super) catalog: Arc<Catalog>,
    sources: Sources,
    pub(super) digests: KeptDigests,
    pub(crate) analysis: crate::analysis::Cache,
}

impl Trace {
    /// Opens the trace at `path`, and builds its index first if that is missing, stale or damaged.
    pub fn open(path: &Path, progress: &Progress) -> Result<Self, OpenError> {
        Self::from_reader(&*read::open(path)?, progress)
    }

    /// Like [`Self::open`], with the index under `cache` if that is given, and built by all of `team`, whose leader
    /// gets the trace.
    pub fn open_together(
        reader: &dyn Reader,
        cache: Option<&Path>,
        team: &dyn Team,
        progress: &Progress,
    ) -> Result<Option<Self>, OpenError> {
        Ok(Index::open(reader, cache, team, progress)?.map(|index| Self::new(reader, index)))
    }

    pub(super) fn from_reader(reader: &dyn Reader, progress: &Progress) -> Result<Self, OpenError> {
        Ok(Self::open_together(reader, None, &Alone, progress)?.expect("a process alone leads"))
    }

    fn new(reader: &dyn Reader, index: Index) -> Self {
        let catalog = Arc::new(Catalog::of(reader.path(), &index.contents));
        let sources = Sources::new(reader.path(), catalog.definitions.clone(), reader.kept_sources());
        Self { index, catalog, sources, digests: Default::default(), analysis: Default::default() }
    }

    pub fn catalog(&self) -> &Arc<Catalog> {
        &self.catalog
    }

    /// Whether opening had to build the index: this is the trace's first open, or it has changed.
    pub fn is_newly_indexed(&self) -> bool {
        self.index.is_new
    }

    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    pub fn ask<R: Request>(&self, request: &R) -> Result<R::Answer, DamagedIndex> {
        Ok(self.ask_watched(request, &Progress::default())?.expect("nobody else can cancel"))
    }

    /// Like [`Self::ask`], for those who show a scan's progress or may cancel it.
    pub fn ask_watched<R: Request>(
        &self,
        request: &R,
        progress: &Progress,
    ) -> Result<Result<R::Answer, Cancelled>, DamagedIndex> {
        self.index.checked(|| request.work_out(self, progress)).map_err(|_| DamagedIndex)
    }
}
