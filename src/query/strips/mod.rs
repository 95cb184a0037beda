//! What the quantitative, qualitative and counter timelines show.

mod contest;
mod curves;
mod digests;
mod headcount;
mod occupancy;
mod peak_scans;
mod peaks;

use std::sync::Arc;

pub use self::curves::{CounterCurves, Curve, CurvePoint};
pub use self::headcount::{Headcount, Presence};
pub use self::occupancy::{Layer, LayerOf, Occupancy, OccupancyPicture};
pub use self::peaks::{Peak, PeakAttribute, PeakEvent, PeakEvents, Peaks, Top};
use super::Scope;
use crate::index::Grid;
use crate::model::{Time, TimeSpan};

#[derive(Default)]
pub(super) struct KeptDigests {
    peaks: digests::Recent<(Arc<Scope>, PeakEvents, PeakAttribute), contest::Best>,
    /// By whether they are of rates.
    curves: digests::Recent<bool, curves::Merged>,
}

/// Columns of 2ⁿ ns, which hold still in a pan, with those at the ends cut to the window.
#[derive(Clone, Copy)]
struct Slots {
    window: TimeSpan,
    level: u32,
    first: i64,
    count: usize,
}

impl Slots {
    const WHOLE: Self = Self { window: TimeSpan::ALL, level: 62, first: 0, count: 1 };

    fn covering(window: TimeSpan, most: u32) -> Self {
        let grid = Grid::covering(window, most);
        let (window, level) = (window.clip(TimeSpan::ALL), grid.width().0.trailing_zeros());
        Self { window, level, first: grid.bins.start as i64, count: grid.columns() }
    }

    /// `time` lies in the window.
    #[inline]
    fn of(self, time: Time) -> usize {
        ((time.0 >> self.level) - self.first) as usize
    }

    #[inline]
    fn start_of(self, slot: usize) -> Time {
        Time((self.first + slot as i64) << self.level).max(self.window.start)
    }

    fn last_time(self) -> Time {
        Time(self.window.end.0 - 1)
    }

    fn span(self, slot: usize) -> TimeSpan {
        TimeSpan::new(self.start_of(slot), self.start_of(slot + 1).min(self.window.end))
    }
}
