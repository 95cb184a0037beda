//! What to paint in the rows of the event timeline, and in the overview above it.

use serde::{Deserialize, Serialize};

use super::{Request, Trace};
use crate::model::{FunctionId, Nanos, ThreadId, TimeSpan};

/// One row of the timeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Lane {
    pub thread: ThreadId,
    /// The calls at this depth, 0 being the outermost; or with `None` whichever function is innermost.
    pub depth: Option<u32>,
}

/// The window is cut into at most `columns` columns on a power-of-two grid, so colours hold still in a pan.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timeline {
    pub window: TimeSpan,
    pub columns: u32,
    pub lanes: Vec<Lane>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TimelinePicture {
    pub column_width: Nanos,
    /// For each requested lane, its stripes in time order. Where there is none, there is no call.
    pub lanes: Vec<Vec<Stripe>>,
}

/// Neighbouring columns that look the same.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stripe {
    pub span: TimeSpan,
    /// The function with the most time, among those of the class with the most time.
    pub function: FunctionId,
    /// The MPI function with the most time and MPI's share of the stripe, in steps of 1/16.
    pub mpi: Option<(FunctionId, f32)>,
    /// `function` fills the stripe alone. Otherwise the stripe merges calls too short to draw.
    pub solid: bool,
}

/// MPI's share of all main threads' time, across the whole run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Overview {
    pub columns: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OverviewPicture {
    /// What the columns cover, which is a little more than the run.
    pub span: TimeSpan,
    /// `None` where nothing was recorded.
    pub mpi_shares: Vec<Option<f32>>,
}

impl Request for Timeline {
    type Answer = TimelinePicture;

    fn answer(&self, _trace: &Trace) -> Self::Answer {
        todo!()
    }
}

impl Request for Overview {
    type Answer = OverviewPicture;

    fn answer(&self, _trace: &Trace) -> Self::Answer {
        todo!()
    }
}
