//! Exact totals for a window of time.

use serde::{Deserialize, Serialize};

use super::{Request, Trace};
use crate::model::{FunctionId, Nanos, Rank, SiteId, TimeSpan};

/// The flat profile of all threads. Times are clipped to the window, and a call counts where it begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FunctionProfile {
    pub window: TimeSpan,
    pub per_rank: bool,
}

/// Rows come by rank, then by falling self time. Time that was not recorded has no row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FunctionTotals {
    pub function: FunctionId,
    pub rank: Option<Rank>,
    pub calls: u64,
    pub self_time: Nanos,
    /// With callees; recursion counts once.
    pub total_time: Nanos,
}

/// Calls by the place that they were made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SiteProfile {
    pub window: TimeSpan,
}

/// Rows come by falling self time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SiteTotals {
    pub function: FunctionId,
    pub site: SiteId,
    pub calls: u64,
    pub self_time: Nanos,
}

/// The messages sent in the window, by sender and receiver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MessageProfile {
    pub window: TimeSpan,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MessageTotals {
    pub sender: Rank,
    pub receiver: Rank,
    pub count: u64,
    pub bytes: u64,
    pub total_time: Nanos,
    /// How many of `count` have only one recorded end, and so add no time.
    pub one_ended: u64,
}

/// The collective operations that their first member entered in the window, by rank and function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CollectiveProfile {
    pub window: TimeSpan,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CollectiveTotals {
    pub rank: Rank,
    pub function: FunctionId,
    pub count: u64,
    pub total_time: Nanos,
    pub bytes_sent: u64,
    pub bytes_received: u64,
}

impl Request for FunctionProfile {
    type Answer = Vec<FunctionTotals>;

    fn answer(&self, _trace: &Trace) -> Self::Answer {
        todo!()
    }
}

impl Request for SiteProfile {
    type Answer = Vec<SiteTotals>;

    fn answer(&self, _trace: &Trace) -> Self::Answer {
        todo!()
    }
}

impl Request for MessageProfile {
    type Answer = Vec<MessageTotals>;

    fn answer(&self, _trace: &Trace) -> Self::Answer {
        todo!()
    }
}

impl Request for CollectiveProfile {
    type Answer = Vec<CollectiveTotals>;

    fn answer(&self, _trace: &Trace) -> Self::Answer {
        todo!()
    }
}
