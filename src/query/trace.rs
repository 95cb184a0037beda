//! An opened trace.

use std::path::Path;
use std::sync::Arc;

use super::Catalog;
use crate::model::{Cancelled, Progress};
use crate::read::ReadError;

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

/// Part of the index failed its checksum.
#[derive(Clone, Debug, thiserror::Error)]
#[error("the index of this trace is damaged; open the trace again to rebuild it")]
pub struct DamagedIndex;

/// A question about a trace. Ask it with [`Trace::ask`], never on the thread that paints.
pub trait Request: Clone + PartialEq + Send + 'static {
    type Answer: Send + 'static;

    #[doc(hidden)]
    fn answer(&self, trace: &Trace) -> Self::Answer;
}

pub struct Trace {
    catalog: Arc<Catalog>,
}

impl Trace {
    /// Opens the trace at `path`, and builds its index first if that is missing, stale or damaged.
    pub fn open(_path: &Path, _progress: &Progress) -> Result<Self, OpenError> {
        todo!()
    }

    pub fn catalog(&self) -> &Arc<Catalog> {
        &self.catalog
    }

    pub fn ask<R: Request>(&self, request: &R) -> Result<R::Answer, DamagedIndex> {
        Ok(request.answer(self))
    }
}
