//! What the quantitative, qualitative and counter timelines show.

mod contest;
mod curves;
mod headcount;
mod occupancy;
mod peak_scans;
mod peaks;

pub(super) use self::curves::KeptCurves;
pub use self::curves::{CounterCurves, Curve, CurvePoint};
pub use self::headcount::{Headcount, Presence};
pub use self::occupancy::{Layer, LayerOf, Occupancy, OccupancyPicture};
pub(super) use self::peaks::KeptPeaks;
pub use self::peaks::{Peak, PeakAttribute, PeakEvent, PeakEvents, Peaks, Top};
