//! Keeps a trace's definitions in proportion to its size.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::ByteSize;
use super::limits::{Excess, room_for_definitions};

#[derive(Debug)]
pub(super) struct Room {
    trace_bytes: u64,
    taken: AtomicU64,
    excess: OnceLock<Excess>,
}

impl Room {
    pub fn for_trace(trace_bytes: u64) -> Self {
        Self { trace_bytes, taken: AtomicU64::new(0), excess: OnceLock::new() }
    }

    /// Returns whether the trace is still within its limits.
    pub fn take(&self, bytes: u64) -> bool {
        if self.taken.fetch_add(bytes, Relaxed) + bytes > room_for_definitions(self.trace_bytes) {
            self.refuse(Excess::Definitions(ByteSize(self.trace_bytes)));
        }
        self.check().is_ok()
    }

    /// The first reason counts.
    pub fn refuse(&self, excess: Excess) {
        self.excess.get_or_init(|| excess);
    }

    #[inline]
    pub fn check(&self) -> Result<(), Excess> {
        self.excess.get().map_or(Ok(()), |&excess| Err(excess))
    }
}
