//! Stretches of 2ⁿ ns, each the half of the next longer one, and what is known of them.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use crate::model::{Time, TimeSpan};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Tile {
    pub start: Time,
    pub level: u32,
}

impl Tile {
    pub fn span(self) -> TimeSpan {
        TimeSpan::new(self.start, Time(self.start.0 + (1 << self.level)))
    }

    pub fn halves(self) -> [Self; 2] {
        let early = Self { level: self.level - 1, ..self };
        [early, Self { start: early.span().end, ..early }]
    }
}

pub(in crate::query) struct Tiles<Bins> {
    rows: Mutex<FxHashMap<Tile, u64>>,
    bins: Mutex<FxHashMap<Tile, Arc<Bins>>>,
    /// No tile with fewer rows is worth making, to judge by those made so far.
    least_rows: AtomicU64,
    /// See [`Digest::shrink`](super::Digest::shrink).
    bytes: AtomicUsize,
}

impl<Bins> Default for Tiles<Bins> {
    fn default() -> Self {
        Self { rows: Mutex::default(), bins: Mutex::default(), least_rows: 0.into(), bytes: 0.into() }
    }
}

impl<Bins> Tiles<Bins> {
    pub(super) fn rows(&self, tile: Tile, count: impl FnOnce() -> u64) -> u64 {
        let known = self.rows.lock().unwrap().get(&tile).copied();
        known.unwrap_or_else(|| {
            let rows = count();
            self.rows.lock().unwrap().insert(tile, rows);
            rows
        })
    }

    pub(super) fn bins(&self, tile: Tile) -> Option<Arc<Bins>> {
        self.bins.lock().unwrap().get(&tile).cloned()
    }

    pub(super) fn keep(&self, tile: Tile, bins: Arc<Bins>, bytes: usize) {
        if self.bins.lock().unwrap().insert(tile, bins).is_none() {
            self.bytes.fetch_add(bytes, Relaxed);
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes.load(Relaxed)
    }

    pub(super) fn demand(&self, rows: u64) {
        self.least_rows.fetch_max(rows, Relaxed);
    }

    pub(super) fn are_worth_a_tile(&self, rows: u64) -> bool {
        rows >= self.least_rows.load(Relaxed)
    }
}
