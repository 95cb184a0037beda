//! Adds the steps of many threads up into each holder's time in each slot.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{Holder, Pool};
use crate::index::{PackedRows, Steps};
use crate::model::{Nanos, Rank, Time};
use crate::query::census::{Census, Owner};
use crate::query::digests::{Digest, Piece, Slots};

pub(in crate::query) struct Bins {
    count: usize,
    pub(super) times: FxHashMap<Holder, Vec<Nanos>>,
    /// In place of `times`, in a tile.
    packed: Vec<(Holder, PackedRows<1>)>,
}

pub(super) struct Scan<'a> {
    pub census: Census<'a>,
    pub pool: Option<&'a Pool>,
    pub bin_rows: u64,
    pub most_bytes: u64,
}

/// What the rows in one slot change for a holder.
#[derive(Clone, Copy, Default)]
struct Change {
    /// In the rest of that slot.
    time: i64,
    /// From the next slot on.
    threads: i64,
}

impl<'a> Digest for Scan<'a> {
    type List = (Rank, Steps<'a>);
    type Bins = Bins;
    const LASTS: bool = true;
    const MOST_PARTS: u64 = 4;

    /// The last row only ends the thread.
    fn rows((_, steps): &Self::List) -> Range<u64> {
        0..steps.count() - 1
    }

    fn first_from((_, steps): &Self::List, rows: Range<u64>, time: Time) -> u64 {
        steps.cursor().seek(rows, time)
    }

    fn tile_rows(&self) -> u64 {
        self.bin_rows << Self::TILE_BITS
    }

    fn most_bytes(&self) -> u64 {
        self.most_bytes
    }

    fn shrink(bins: &mut Bins) -> usize {
        let pack =
            |(holder, times): (Holder, Vec<Nanos>)| (holder, times.iter().map(|it| [it.0 as u64]).collect());
        bins.packed = std::mem::take(&mut bins.times).into_iter().map(pack).collect();
        size_of_val(&bins.packed[..]) + bins.packed.iter().map(|(_, times)| times.bytes()).sum::<usize>()
    }

    fn scan(&self, lists: &[Self::List], pieces: impl Iterator<Item = Piece>, slots: Slots) -> Bins {
        let (width, stride, window) = (1 << slots.level, slots.count + 1, slots.window);
        // A run of `stride` for the time that is nobody's, and one for each holder.
        let (mut holders, mut changes) = (FxHashMap::default(), vec![Change::default(); stride]);
        let mut runs = self.census.by_path();
        for (position, rows) in pieces {
            let (rank, steps) = lists[position as usize];
            runs.turn_to(rank);
            let (mut left, mut before) = (rows.end - rows.start, 0);
            steps.for_each(rows.start..rows.end + 1, |step| {
                let run_of = |owner: Option<Owner>| {
                    let Some(owner) = owner else { return 0 };
                    let holder =
                        self.pool.map_or((Some(owner.0), owner.1), |it| it.holder(self.census, owner));
                    *holders.entry(holder).or_insert_with(|| {
                        changes.resize(changes.len() + stride, Change::default());
                        changes.len() - stride
                    })
                };
                let now = if left == 0 { 0 } else { runs.get(step.path, run_of) };
                let time = step.time.max(window.start).min(window.end);
                let (slot, rest) = (slots.of(time), width - (time.0 & (width - 1)));
                for (run, sign) in [(before, -1), (now, 1)] {
                    let change = &mut changes[run + slot];
                    (change.time, change.threads) =
                        (change.time.wrapping_add(sign * rest), change.threads + sign);
                }
                (left, before) = (left.wrapping_sub(1), now);
            });
        }
        let times = holders.into_iter().map(|(holder, run): (Holder, usize)| {
            let mut threads = 0_i64;
            let time = |change: &Change| {
                let time = threads.wrapping_mul(width).wrapping_add(change.time);
                threads += change.threads;
                Nanos(time)
            };
            (holder, changes[run..][..slots.count].iter().map(time).collect())
        });
        Bins { count: slots.count, times: times.collect(), packed: Vec::new() }
    }

    fn absorb(&self, Bins { count, times: into, .. }: &mut Bins, from: &Bins, moves: &[[usize; 2]]) {
        let mut add = |holder: &Holder, times: &[Nanos]| {
            let sums = into.entry(*holder).or_insert_with(|| vec![Nanos::ZERO; *count]);
            moves.iter().for_each(|&[bin, place]| sums[place] += times[bin]);
        };
        from.times.iter().for_each(|(holder, times)| add(holder, times));
        let mut times = Vec::new();
        for (holder, packed) in &from.packed {
            times.clear();
            packed.for_each(|&[time]| times.push(Nanos(time as i64)));
            add(holder, &times);
        }
    }
}
