//! What is known of a trace without asking.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::{Definitions, Problem, ThreadId, TimeSpan};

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
}
