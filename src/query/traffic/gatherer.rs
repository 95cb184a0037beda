//! Cells by row and column, merged as they arrive so that their number stays bounded.

use std::mem::take;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Matrix, MatrixAxis, MatrixCell, MatrixLine, MatrixLines, TrafficDetail, TrafficFigures};
use crate::index::{PackedRows, SUMS, Tally, TrafficTotals, WITH_EXTREMES, cache_place};
use crate::model::Nanos;

const RECENT: usize = 2048;

/// The rows or the columns. A line's *slot* is its position in `lines`, which are in the order of their arrival.
#[derive(Default)]
pub(super) struct Lines {
    most: usize,
    merged_bits: u32,
    lines: Vec<MatrixLine>,
    /// By key, less its merged bits.
    slots: FxHashMap<u64, u32>,
    /// Keys that were added lately, with their slots, each at its [`cache_place`].
    recent: Vec<Option<(u64, u32)>>,
}

impl Lines {
    pub fn new(most: u32) -> Self {
        Self { most: most.max(1) as usize, ..Self::default() }
    }

    fn slot_of(&self, key: u64) -> u32 {
        self.slots[&key.unbounded_shr(self.merged_bits)]
    }

    fn add(&mut self, line: MatrixLine) {
        let slot = self.slots.entry(line.first.unbounded_shr(self.merged_bits)).or_insert_with(|| {
            self.lines.push(line);
            self.lines.len() as u32 - 1
        });
        let known = &mut self.lines[*slot as usize];
        *known = known.hull(line);
    }

    fn merge_to(&mut self, bits: u32) -> Vec<MatrixLine> {
        let before = take(&mut self.lines);
        *self = Self { most: self.most, merged_bits: bits, ..Self::default() };
        before.iter().for_each(|&line| self.add(line));
        before
    }

    /// Adds lines that are merged by `bits`. If that moves any slot, it returns the lines as they were.
    pub fn absorb(&mut self, bits: u32, lines: &[MatrixLine]) -> Option<Vec<MatrixLine>> {
        let mut before = (bits > self.merged_bits).then(|| self.merge_to(bits));
        lines.iter().for_each(|&line| self.add(line));
        while self.lines.len() > self.most {
            before = before.or(Some(self.merge_to(self.merged_bits + 1)));
        }
        before
    }

    pub fn sorted(&self) -> MatrixLines {
        let mut lines = self.lines.clone();
        lines.sort_unstable();
        MatrixLines { merged_bits: self.merged_bits, lines }
    }
}

/// A message, or a member of a collective operation.
pub(super) struct Event {
    /// Of its row and its column.
    pub keys: [u64; 2],
    /// `None` for a one-ended message.
    pub time: Option<Nanos>,
    /// Sent and received.
    pub bytes: [u64; 2],
    pub tagged: bool,
}

type Values = [u64; WITH_EXTREMES];

/// Its outcome does not depend on the order in which events are added and gatherers absorbed.
pub(in crate::query) struct Gatherer {
    axes: [Lines; 2],
    detail: TrafficDetail,
    /// A cell's key holds the slot of its row, that of its column in so many bits, and whether its events are tagged.
    column_bits: u32,
    cells: Tally<WITH_EXTREMES>,
    /// Key and values, in place of `cells` after [`Self::shrink`].
    packed: PackedRows<{ WITH_EXTREMES + 1 }>,
}

impl Gatherer {
    pub fn new(axes: &[MatrixAxis; 2], detail: TrafficDetail) -> Self {
        let column_bits = axes[1].most.min(1 << 31).next_power_of_two().ilog2();
        let axes = axes.each_ref().map(|axis| Lines::new(axis.most));
        Self { axes, detail, column_bits, cells: Tally::default(), packed: PackedRows::default() }
    }

    #[inline(never)]
    pub(super) fn add_events(&mut self, events: &[Event]) {
        match self.detail {
            TrafficDetail::Sums => self.add_each::<SUMS>(events),
            TrafficDetail::Extremes => self.add_each::<WITH_EXTREMES>(events),
        }
    }

    #[inline(always)]
    fn add_each<const N: usize>(&mut self, events: &[Event]) {
        for &Event { keys, time, bytes, tagged } in events {
            self.add(keys, TrafficTotals::<N>::of_event(time, bytes), tagged);
        }
    }

    #[inline(always)]
    pub fn add<const N: usize>(&mut self, keys: [u64; 2], totals: TrafficTotals<N>, tagged: bool) {
        let slots = [self.slot(0, keys[0]), self.slot(1, keys[1])];
        self.cells.add(self.key(slots, tagged), totals.0);
    }

    #[inline(always)]
    fn key(&self, [row, column]: [u32; 2], tagged: bool) -> u64 {
        (u64::from(row) << self.column_bits | u64::from(column)) << 1 | u64::from(tagged)
    }

    #[inline(always)]
    fn slots_in(&self, key: u64) -> [u32; 2] {
        [key >> 1 >> self.column_bits, key >> 1 & !(u64::MAX << self.column_bits)].map(|slot| slot as u32)
    }

    #[inline(always)]
    fn slot(&mut self, axis: usize, key: u64) -> u32 {
        match self.axes[axis].recent.get(cache_place::<RECENT>(key)) {
            Some(&Some((known, slot))) if known == key => slot,
            _ => self.add_key(axis, key),
        }
    }

    /// Gives `key` a line, and returns its slot.
    #[inline(never)]
    pub fn add_key(&mut self, axis: usize, key: u64) -> u32 {
        self.add_lines(axis, 0, &[MatrixLine::of(key)]);
        let lines = &mut self.axes[axis];
        let slot = lines.slot_of(key);
        lines.recent.resize(RECENT, None);
        lines.recent[cache_place::<RECENT>(key)] = Some((key, slot));
        slot
    }

    #[inline]
    fn add_lines(&mut self, axis: usize, bits: u32, lines: &[MatrixLine]) {
        let Some(before) = self.axes[axis].absorb(bits, lines) else { return };
        let mut lines = self.axes.each_ref().map(|it| &it.lines);
        lines[axis] = &before;
        let (slots, cells) = (self.slots_of(lines), take(&mut self.cells));
        cells.entries().iter().for_each(|(key, values)| self.add_moved(*key, values, &slots));
    }

    fn slots_of(&self, lines: [&Vec<MatrixLine>; 2]) -> [Vec<u32>; 2] {
        [0, 1].map(|axis| lines[axis].iter().map(|line| self.axes[axis].slot_of(line.first)).collect())
    }

    /// What `by_slot` has for the row and the column of the cell with this key.
    #[inline]
    fn look_up(&self, key: u64, by_slot: &[Vec<u32>; 2]) -> [u32; 2] {
        let [row, column] = self.slots_in(key);
        [by_slot[0][row as usize], by_slot[1][column as usize]]
    }

    #[inline(always)]
    fn add_moved(&mut self, key: u64, values: &Values, slots: &[Vec<u32>; 2]) {
        self.cells.add(self.key(self.look_up(key, slots), key & 1 != 0), *values);
    }

    pub fn absorb(&mut self, other: &Self) {
        for (axis, lines) in other.axes.iter().enumerate() {
            self.add_lines(axis, lines.merged_bits, &lines.lines);
        }
        let slots = self.slots_of(other.axes.each_ref().map(|it| &it.lines));
        other.cells.entries().iter().for_each(|(key, values)| self.add_moved(*key, values, &slots));
        other.packed.for_each(|[key, values @ ..]| self.add_moved(*key, values, &slots));
    }

    pub fn join(mut self, other: Self) -> Self {
        if self.cells.entries().len() < other.cells.entries().len() {
            return other.join(self);
        }
        self.absorb(&other);
        self
    }

    /// Sorts the lines, and hands over the cells in their order, each with its new slots and whether it is tagged.
    fn sorted<T: Send>(
        &self,
        take: impl Fn([u32; 2], bool, Values) -> T + Sync,
    ) -> ([MatrixLines; 2], Vec<T>) {
        let axes = self.axes.each_ref().map(Lines::sorted);
        let positions =
            [0, 1].map(|axis| self.axes[axis].lines.iter().map(|it| axes[axis].position(it.first)).collect());
        let cells = self.cells.entries();
        let moved = cells.iter().map(|&(key, _)| self.key(self.look_up(key, &positions), key & 1 != 0));
        let mut order: Vec<_> = moved.zip(cells).collect();
        order.par_sort_unstable_by_key(|&(key, _)| key);
        let order = order.into_par_iter().with_min_len(4096);
        (axes, order.map(|(key, (_, values))| take(self.slots_in(key), key & 1 != 0, *values)).collect())
    }

    /// Leaves it fit only to be absorbed, and returns the bytes that it then takes. Sorted cells pack closer, and
    /// are added up without jumps in memory.
    pub fn shrink(&mut self) -> usize {
        let (axes, rows) = self.sorted(|slots, tagged, values| {
            let mut row = [self.key(slots, tagged); _];
            row[1..].copy_from_slice(&values);
            row
        });
        (self.packed, self.cells) = (rows.into_iter().collect(), Tally::default());
        self.axes =
            axes.map(|MatrixLines { merged_bits, lines }| Lines { merged_bits, lines, ..Lines::default() });
        self.packed.bytes() + self.axes.iter().map(|it| size_of_val(&it.lines[..])).sum::<usize>()
    }

    pub fn finish(self) -> Matrix {
        let figures = |values, tagged| TrafficFigures::of(TrafficTotals(values), tagged, self.detail);
        let (axes, cells) =
            self.sorted(|at, tagged, values| MatrixCell { at, figures: figures(values, tagged) });
        Matrix::new(axes, cells)
    }
}
