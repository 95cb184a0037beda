//! What is known of a trace without asking.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::index::Contents;
use crate::model::{Definitions, Nanos, Problem, Rank, ThreadId, TimeSpan};

/// Everything needed to lay out views and to name what answers refer to. It lives on the heap, so the thread
/// that paints may read it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Catalog {
    pub path: PathBuf,
    pub definitions: Arc<Definitions>,
    /// From the first event to the last.
    pub span: TimeSpan,
    /// For each rank its threads, the main thread first. Every rank has a main thread.
    pub ranks: Vec<Vec<ThreadId>>,
    /// By [`ThreadId`]; `None` for a thread without any call data.
    pub threads: Vec<Option<ThreadExtent>>,
    pub problems: Vec<Problem>,
    /// Enters, leaves, sends and receives.
    pub events: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ThreadExtent {
    /// From the thread's first event to its last.
    pub span: TimeSpan,
    /// How many levels its calls nest to.
    pub depth: u32,
    /// How much of the span passed with recording off.
    pub not_recorded: Nanos,
}

impl Catalog {
    pub(super) fn of(path: &Path, contents: &Contents) -> Self {
        let definitions = contents.definitions.clone();
        let mut ranks = vec![Vec::new(); definitions.hosts.len()];
        for (thread, id) in definitions.threads.iter().zip(0..) {
            ranks[thread.rank.index()].push(ThreadId(id));
        }
        ranks.iter_mut().for_each(|threads| threads.sort_by_key(|&thread| definitions[thread].number));
        let extents = contents.threads.iter();
        Self {
            path: path.to_owned(),
            span: contents.span,
            ranks,
            threads: extents
                .map(|stored| {
                    stored.map(|t| ThreadExtent {
                        span: t.span,
                        depth: t.depth,
                        not_recorded: t.not_recorded,
                    })
                })
                .collect(),
            problems: contents.problems.clone(),
            events: contents.events,
            definitions,
        }
    }

    /// Whether recording was ever off, on any thread.
    pub fn has_gaps(&self) -> bool {
        self.threads.iter().flatten().any(|extent| extent.not_recorded > Nanos::ZERO)
    }

    /// Whether the rank ran with recording off from start to end.
    pub fn was_left_out(&self, rank: Rank) -> bool {
        let extents = || self.ranks[rank.index()].iter().filter_map(|thread| self.threads[thread.index()]);
        extents().any(|it| it.not_recorded > Nanos::ZERO)
            && extents().all(|it| it.not_recorded == it.span.length())
    }

    pub fn main_threads(&self) -> Vec<ThreadId> {
        self.ranks.iter().map(|threads| threads[0]).collect()
    }
}
