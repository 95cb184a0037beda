//! What earlier scans have learnt, so that a pan or zoom reads little more than its pixels need.
//!
//! The index has no room for sums under every attribute, grouping and filter. So those of the last few questions are
//! kept in memory, by stretches of time and over all the question's threads, from when a window first covers them.

mod plan;
mod slots;
mod tiles;

use std::ops::Range;
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

pub(super) use self::plan::Plan;
pub(super) use self::slots::Slots;
pub(super) use self::tiles::Tiles;
use crate::model::Time;

/// Events that add up to something, whatever their order. They are the rows of some lists, each in time order.
pub(super) trait Digest: Sync {
    type List: Send + Sync;
    /// What they add up to in each of some slots.
    type Bins: Send + Sync;
    /// A tile has 2ⁿ bins.
    const TILE_BITS: u32 = if cfg!(test) { 2 } else { 8 };
    /// A row stands for the time up to the next.
    const LASTS: bool = false;
    /// Of a scan, each with bins of its own. They do not depend on the machine, so that means are rounded alike on any.
    const MOST_PARTS: u64 = 16;
    /// A tile whose halves are both kept is not. That saves a third of the memory, and takes longer to add up.
    const SKIPS_LEVELS: bool = false;

    fn rows(list: &Self::List) -> Range<u64>;

    /// The first of `rows` at or after `time`.
    fn first_from(list: &Self::List, rows: Range<u64>, time: Time) -> u64;

    /// So many rows take a millisecond or two to scan, and are worth a tile.
    fn tile_rows(&self) -> u64;

    /// What the finest tiles of a series may take together; the longer ones take as much again at most.
    fn most_bytes(&self) -> u64 {
        u64::MAX
    }

    /// Readies the bins of a tile to be kept. Where their size depends on the rows, it returns that in bytes.
    fn shrink(_bins: &mut Self::Bins) -> usize {
        0
    }

    fn scan(&self, lists: &[Self::List], pieces: impl Iterator<Item = Piece>, slots: Slots) -> Self::Bins;

    /// `moves` names each bin of `from` that is wanted, and then its place in `into`.
    fn absorb(&self, into: &mut Self::Bins, from: &Self::Bins, moves: &[[usize; 2]]);

    fn empty(&self, slots: Slots) -> Self::Bins {
        self.scan(&[], std::iter::empty(), slots)
    }
}

/// Some rows of the list at this position.
pub(super) type Piece = (u32, Range<u64>);

/// Tells apart the series of one question, such as its curves.
pub(super) type SeriesId = [u32; 3];

type Series<Bins> = FxHashMap<SeriesId, Arc<Tiles<Bins>>>;

/// Of all questions but the latest. Two charts with the largest tiles can still ask in turn.
const MOST_OLDER_BYTES: usize = 550 << 20;

/// The tiles for the last `KEPT` questions.
pub(super) struct Recent<Question, Bins, const KEPT: usize>(Mutex<Vec<(Question, Series<Bins>)>>);

impl<Question, Bins, const KEPT: usize> Default for Recent<Question, Bins, KEPT> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<Question: PartialEq, Bins, const KEPT: usize> Recent<Question, Bins, KEPT> {
    pub fn tiles(&self, question: Question, id: SeriesId) -> Arc<Tiles<Bins>> {
        let mut recent = self.0.lock().unwrap();
        let known = recent.iter().position(|(known, _)| *known == question);
        let mut series = known.map(|at| recent.remove(at).1).unwrap_or_default();
        let mut bytes = 0;
        recent.retain(|(_, series)| {
            let own: usize = series.values().map(|tiles| tiles.bytes()).sum();
            (bytes + own <= MOST_OLDER_BYTES).then(|| bytes += own).is_some()
        });
        let tiles = series.entry(id).or_default().clone();
        recent.insert(0, (question, series));
        recent.truncate(KEPT);
        tiles
    }
}

#[derive(Default)]
pub(super) struct KeptDigests {
    pub peaks: super::strips::KeptPeaks,
    pub curves: super::strips::KeptCurves,
    pub crowds: super::crowd::KeptCrowds,
    pub traffic: super::traffic::KeptTraffic,
}
