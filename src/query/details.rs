//! Single calls: the one under the pointer, the one at the end of a message, the longest of a function.

use serde::{Deserialize, Serialize};

use super::{Lane, Request, Trace};
use crate::model::{
    Direction, FunctionId, Message, Moment, Nanos, Participation, Sample, SiteId, ThreadId, Time, TimeSpan,
    Transfer,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    pub thread: ThreadId,
    pub function: FunctionId,
    pub site: SiteId,
    pub span: TimeSpan,
    /// `None` for a stretch of user code between calls, whose `site` is that of the call that ends it.
    pub depth: Option<u32>,
    /// The trace ends before the call does.
    pub unfinished: bool,
    /// Which of the thread's events begins it.
    pub(super) event: u64,
}

/// The call that `lane` shows at `time`. With `within`, the column or stripe pointed at, it is the call of
/// that function nearest to `time`: what the user sees in a merged stripe is what they get.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallAt {
    pub lane: Lane,
    pub time: Time,
    pub within: Option<(TimeSpan, FunctionId)>,
}

/// The call that began (`Send`: a departure, or a collective's `posted`) or ended (`Receive`: an arrival)
/// an operation at this moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallOfMoment {
    pub moment: Moment,
    pub direction: Direction,
}

/// A call of `function` that shows why it is costly: the longest on the thread with the most time in it,
/// or on a long thread the longest in the stretch with the most time in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CostlyCall {
    pub function: FunctionId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DetailsOf(pub Call);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallDetails {
    pub self_time: Nanos,
    /// How often this thread calls the function in the whole run.
    pub calls: u64,
    /// The first of the messages that the call posted or completed, and how many there are.
    pub messages: Vec<Message>,
    pub message_count: u64,
    /// The collective operations that it posted or completed.
    pub collectives: Vec<CollectiveDetails>,
    pub transfers: Vec<Transfer>,
    /// The latest value of each of the thread's counters when the call ended.
    pub counters: Vec<Sample>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CollectiveDetails {
    pub own: Participation,
    /// How many members were recorded, and their first entry and last exit.
    pub members: u32,
    pub span: TimeSpan,
    pub last_to_enter: Participation,
}

impl Request for CallAt {
    type Answer = Option<Call>;

    fn answer(&self, _trace: &Trace) -> Self::Answer {
        todo!()
    }
}

impl Request for CallOfMoment {
    type Answer = Option<Call>;

    fn answer(&self, _trace: &Trace) -> Self::Answer {
        todo!()
    }
}

impl Request for CostlyCall {
    type Answer = Option<Call>;

    fn answer(&self, _trace: &Trace) -> Self::Answer {
        todo!()
    }
}

impl Request for DetailsOf {
    type Answer = CallDetails;

    fn answer(&self, _trace: &Trace) -> Self::Answer {
        todo!()
    }
}
