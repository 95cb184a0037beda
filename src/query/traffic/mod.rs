//! Exact totals of messages and collective operations.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Lookup, Trace};
pub use crate::index::{CollectiveTotals, MessageTotals};
use crate::model::{Rank, TimeSpan};

/// The messages sent in the window, by sender and receiver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MessageProfile {
    pub window: TimeSpan,
}

/// The collective operations that their first member entered in the window, by rank and function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CollectiveProfile {
    pub window: TimeSpan,
}

impl Lookup for MessageProfile {
    type Answer = Vec<MessageTotals>;

    fn answer(&self, trace: &Trace) -> Self::Answer {
        let senders = (0..trace.catalog.definitions.rank_count()).into_par_iter().map(Rank);
        senders.flat_map_iter(|sender| trace.index.sent_by(sender).totals(self.window)).collect()
    }
}

impl Lookup for CollectiveProfile {
    type Answer = Vec<CollectiveTotals>;

    fn answer(&self, trace: &Trace) -> Self::Answer {
        let mut rows = trace.index.collectives().totals(self.window);
        rows.sort_unstable_by_key(|row| {
            (row.rank, &trace.catalog.definitions[row.function].name, row.function)
        });
        rows
    }
}
