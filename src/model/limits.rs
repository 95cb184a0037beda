//! Limits on what a trace may hold, well above real use. Readers refuse what lies beyond them.

use super::Time;

pub const MAX_RANKS: u32 = 1 << 20;

/// Calls nested deeper are folded into their caller.
pub const MAX_CALL_DEPTH: usize = 1 << 14;

/// About 417 days after the start of the run.
pub const MAX_TIME: Time = Time(1 << 55);
