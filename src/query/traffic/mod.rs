//! The message profile and the collective operations profile: exact totals, in a matrix of any two groupings.

mod collectives;
mod expression;
mod figures;
mod gatherer;
mod headings;
mod matrix;
mod messages;
mod scan;

use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::figures::{Attribute, AttributeUnit, LineSpread, TrafficDetail, TrafficFigures};
pub use self::headings::{Headings, TrafficGrouping, size_class_bytes};
pub use self::matrix::{Matrix, MatrixCell, MatrixLine, MatrixLines};
pub(super) use self::scan::KeptTraffic;
use super::{Catalog, ProcessLevel, Request, Scope, Trace};
pub use crate::index::Extremes;
use crate::model::{Cancelled, Progress, TimeSpan};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Traffic {
    /// Those sent in the window. One whose send was not recorded counts where it arrives; unmatched ones do not count.
    Messages,
    /// Each member's share in the operations that their first member entered in the window.
    Collectives,
}

impl Traffic {
    /// The first two are the usual rows and columns.
    pub fn groupings(self) -> &'static [TrafficGrouping] {
        use TrafficGrouping::*;
        match self {
            Self::Messages => &[
                Sender,
                Receiver,
                Pair,
                Tag,
                Communicator,
                Volume,
                SizeClass,
                SendingFunction,
                ReceivingFunction,
                All,
            ],
            Self::Collectives => &[Operation, Process, Communicator, Root, All],
        }
    }

    pub fn attributes(self) -> Vec<Attribute> {
        use Attribute::*;
        let volumes: &[Attribute] = match self {
            Self::Messages => &[TotalVolume, MinVolume, MaxVolume],
            Self::Collectives => &[TotalSent, MinSent, MaxSent, TotalReceived, MinReceived, MaxReceived],
        };
        [&[TotalTime, MinTime, MaxTime, AverageRate, MinRate, MaxRate], volumes, &[Count]].concat()
    }
}

/// The rows or the columns that are asked for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MatrixAxis {
    pub headings: Arc<Headings>,
    /// Events under other keys are left out.
    pub keys: RangeInclusive<u64>,
    /// Neighbours merge until there are no more lines than this.
    pub most: u32,
    /// Whether a process group without events has a line.
    pub keeps_empty: bool,
}

impl MatrixAxis {
    /// A line for each key that has events.
    pub fn whole(headings: Headings) -> Self {
        Self { headings: Arc::new(headings), keys: 0..=u64::MAX, most: u32::MAX, keeps_empty: false }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TrafficProfile {
    pub traffic: Traffic,
    pub window: TimeSpan,
    pub scope: Arc<Scope>,
    /// Rows, then columns. Their groupings are among [`Traffic::groupings`].
    pub axes: [MatrixAxis; 2],
    pub detail: TrafficDetail,
}

impl TrafficProfile {
    /// The sums in every cell, with nothing merged.
    pub fn new(
        traffic: Traffic,
        by: [TrafficGrouping; 2],
        window: TimeSpan,
        catalog: &Catalog,
        scope: Arc<Scope>,
    ) -> Self {
        let axes = by.map(|by| MatrixAxis::whole(Headings::new(by, &[(catalog, &scope)])));
        Self { traffic, window, scope, axes, detail: TrafficDetail::Sums }
    }

    /// By sender and receiver, so that keys are ranks.
    pub fn of_messages(window: TimeSpan, catalog: &Catalog) -> Self {
        let by = [TrafficGrouping::Sender, TrafficGrouping::Receiver];
        Self::new(Traffic::Messages, by, window, catalog, Scope::plain(catalog))
    }

    /// By rank and operation.
    pub fn of_collectives(window: TimeSpan, catalog: &Catalog) -> Self {
        let by = [TrafficGrouping::Process, TrafficGrouping::Operation];
        Self::new(Traffic::Collectives, by, window, catalog, Scope::plain(catalog))
    }

    fn groups_by(&self, is_meant: impl Fn(TrafficGrouping) -> bool) -> bool {
        self.axes.iter().any(|axis| is_meant(axis.headings.by))
    }

    /// Whether an event's group depends on its thread, which the index's sums do not know.
    fn splits_ranks(&self, catalog: &Catalog) -> bool {
        use TrafficGrouping::*;
        self.scope.choices.processes.level == ProcessLevel::Threads
            && catalog.threads.len() > catalog.ranks.len()
            && self.groups_by(|by| matches!(by, Sender | Receiver | Pair | Process))
    }
}

impl Request for TrafficProfile {
    type Answer = Matrix;

    fn work_out(&self, trace: &Trace, progress: &Progress) -> Result<Matrix, Cancelled> {
        assert!(!self.groups_by(|by| !self.traffic.groupings().contains(&by)), "a grouping of other events");
        let mut gathered = match self.traffic {
            Traffic::Messages => messages::gather(self, trace, progress)?,
            Traffic::Collectives => collectives::gather(self, trace, progress)?,
        };
        for (number, axis) in self.axes.iter().enumerate().filter(|(_, axis)| axis.keeps_empty) {
            let groups = (0..axis.headings.process_groups()).filter(|key| axis.keys.contains(key));
            groups.for_each(|key| _ = gathered.add_key(number, key));
        }
        Ok(gathered.finish())
    }
}
