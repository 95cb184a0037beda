//! Exact calls and time by function, for a window and a scope.
//!
//! Times are clipped to the window, and a call counts where it begins. Time that was not recorded has no row.

mod balance;
mod breakdown;
mod gather;
mod lines;
mod lists;
mod matching;
mod nodes;
mod rows;

pub use self::breakdown::{Breakdown, By, CostlyCallOf};
pub(super) use self::gather::Gathering;
pub use self::lists::{FunctionProfile, FunctionTotals, SiteProfile, SiteTotals, Statistics};
pub use self::matching::{Matched, MatchedRow, Run};
pub(super) use self::nodes::Shape;
pub use self::rows::{Profile, ProfileRow, RowKey, Spread, Subject, Totals, Unfolded};
