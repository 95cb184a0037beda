//! The messages and collectives to draw across the rows of the timeline.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Request, Trace};
use crate::model::{Message, Participation, Rank, TimeSpan};

/// At most `limit` items, which stay the same ones as the window pans.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Thinned<T> {
    pub items: Vec<T>,
    /// About one item in this many is listed; 1 when all are.
    pub one_in: u64,
}

/// Messages under way in the window, from or to one of `ranks`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Arrows {
    pub window: TimeSpan,
    pub ranks: Range<Rank>,
    pub limit: u32,
}

/// Collective operations under way in the window. Each item lists, by rank, its members among `ranks`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Collectives {
    pub window: TimeSpan,
    pub ranks: Range<Rank>,
    pub limit: u32,
}

impl Request for Arrows {
    type Answer = Thinned<Message>;

    fn answer(&self, _trace: &Trace) -> Self::Answer {
        todo!()
    }
}

impl Request for Collectives {
    type Answer = Thinned<Vec<Participation>>;

    fn answer(&self, _trace: &Trace) -> Self::Answer {
        todo!()
    }
}
