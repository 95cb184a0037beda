//! The figures of the Summary page.

use serde::{Deserialize, Serialize};

use super::{FunctionTotals, Request, Trace};
use crate::model::Nanos;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SummaryRequest;

/// Times are those of each rank's main thread, summed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub ranks: u32,
    /// Ranks with any recorded time. The times below cover only these.
    pub recorded_ranks: u32,
    pub nodes: u32,
    pub duration: Nanos,
    pub mpi: Nanos,
    pub openmp: Nanos,
    pub other: Nanos,
    /// Time in which recording was off. It is no part of the total.
    pub not_recorded: Nanos,
    /// Point-to-point messages with both ends recorded.
    pub messages: u64,
    pub message_bytes: u64,
    /// Messages whose other end fell where nothing was recorded.
    pub one_ended: u64,
    pub unmatched: u64,
    pub reversed: u64,
    pub collectives: u64,
    /// The MPI functions with the most time, longest first.
    pub top_mpi: Vec<FunctionTotals>,
}

impl Summary {
    pub fn total(&self) -> Nanos {
        self.mpi + self.openmp + self.other
    }

    /// Whether MPI takes enough of the time that communication, rather than node-level code, is the thing to tune.
    pub fn is_mpi_bound(&self) -> bool {
        self.mpi.share_of(self.total()) >= 0.1
    }
}

impl Request for SummaryRequest {
    type Answer = Summary;

    fn answer(&self, _trace: &Trace) -> Self::Answer {
        todo!()
    }
}
