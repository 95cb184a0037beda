//! Sums the time in each column of a lane by what it is painted as.

use std::mem::{replace, take};
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::ShownFunction;
use crate::index::{ColumnSink, Columns, PathId};
use crate::model::{Nanos, TimeClass, TimeSpan};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Paint {
    pub class: TimeClass,
    pub shown: ShownFunction,
}

/// A paint, and whether the call that it stands for is tagged. `None` for time that is left blank.
pub(super) type Painted = Option<(Paint, bool)>;

/// What a column holds, in nanoseconds.
#[derive(Clone, Copy)]
pub(super) struct Mix<'a> {
    /// Each paint comes once, in their order, and may have no time.
    pub times: &'a [(Paint, i64)],
    /// How much time the column could hold.
    pub room: i64,
    pub tagged: bool,
}

/// Enough for the functions of an instrumented program, which may all be painted as one group.
const RECENT: usize = 2048;
const NO_PATH: (PathId, u32) = (PathId(u32::MAX), 0);
/// Each slot costs a little in each column, used or not.
const MOST_KEPT: usize = 16;

/// It sees every event of a dense picture, so the paints that came up lately keep their slots from column to column.
pub(super) struct Mixer<'a, P, T> {
    columns: &'a Columns,
    paint_of: P,
    /// Is given columns with the mix of the first. Several come at once only where one paint fills them.
    take: T,
    /// Paths with their slots, each at the place that its last bits give.
    recent: [(PathId, u32); RECENT],
    /// The places in `recent` that are taken.
    taken: Vec<usize>,
    slot_of: FxHashMap<(Paint, bool), u32>,
    /// By slot. The first takes the time that is left blank.
    times: Vec<i64>,
    /// The untagged paints with their slots.
    paints: Vec<(Paint, u32)>,
    /// The slots of tagged paints, each with the slot of the same paint untagged.
    tagged: Vec<[u32; 2]>,
    /// As long as `paints` while those are sorted.
    mix: Vec<(Paint, i64)>,
}

impl<'a, P: FnMut(PathId) -> Painted, T: FnMut(Range<usize>, Mix)> Mixer<'a, P, T> {
    pub fn new(columns: &'a Columns, paint_of: P, take: T) -> Self {
        Self {
            columns,
            paint_of,
            take,
            recent: [NO_PATH; RECENT],
            taken: Vec::new(),
            slot_of: FxHashMap::default(),
            times: vec![0],
            paints: Vec::new(),
            tagged: Vec::new(),
            mix: Vec::new(),
        }
    }

    fn slot(&mut self, painted: Painted) -> u32 {
        let Some((paint, tagged)) = painted else { return 0 };
        if let Some(&slot) = self.slot_of.get(&(paint, tagged)) {
            return slot;
        }
        let slot = self.times.len() as u32;
        self.times.push(0);
        self.slot_of.insert((paint, tagged), slot);
        if tagged {
            let untagged = self.slot(Some((paint, false)));
            self.tagged.push([slot, untagged]);
        } else {
            self.paints.push((paint, slot));
        }
        slot
    }

    #[cold]
    #[inline(never)]
    fn slot_of_new(&mut self, path: PathId) -> u32 {
        let painted = (self.paint_of)(path);
        let slot = self.slot(painted);
        let place = path.0 as usize % RECENT;
        if replace(&mut self.recent[place], (path, slot)) == NO_PATH {
            self.taken.push(place);
        }
        slot
    }

    #[inline]
    fn finish(&mut self, columns: Range<usize>) {
        if self.mix.len() != self.paints.len() {
            self.paints.sort_unstable();
            self.mix.clear();
            self.mix.extend(self.paints.iter().map(|&(paint, _)| (paint, 0)));
        }
        let mut tagged = false;
        for &[slot, untagged] in &self.tagged {
            let time = take(&mut self.times[slot as usize]);
            self.times[untagged as usize] += time;
            tagged |= time > 0;
        }
        for ((_, time), &(_, slot)) in self.mix.iter_mut().zip(&self.paints) {
            *time = take(&mut self.times[slot as usize]);
        }
        let room = self.columns.length(columns.start).0;
        (self.take)(columns, Mix { times: &self.mix, room, tagged });
        if self.paints.len() > MOST_KEPT {
            self.forget();
        }
    }

    #[cold]
    fn forget(&mut self) {
        self.taken.drain(..).for_each(|place| self.recent[place] = NO_PATH);
        self.slot_of.clear();
        self.times.truncate(1);
        self.paints.clear();
        self.tagged.clear();
        self.mix.clear();
    }

    /// For time that comes as stretches in their order, within the columns. `open` is the column under way.
    pub fn add_stretch(&mut self, open: &mut usize, mut span: TimeSpan, painted: Painted) {
        while !span.is_empty() {
            let column = self.columns.span(*open..*open + 1);
            let slot = self.slot(painted);
            self.times[slot as usize] += span.clip(column).length().0;
            if span.end < column.end {
                return;
            }
            self.close(*open);
            *open += 1;
            span.start = span.start.max(column.end);
        }
    }
}

impl<P: FnMut(PathId) -> Painted, T: FnMut(Range<usize>, Mix)> ColumnSink for Mixer<'_, P, T> {
    #[inline]
    fn add(&mut self, path: PathId, time: Nanos) {
        let (known, slot) = self.recent[path.0 as usize % RECENT];
        let slot = if known == path { slot } else { self.slot_of_new(path) };
        self.times[slot as usize] += time.0;
    }

    #[inline]
    fn try_add(&mut self, path: PathId, time: Nanos) -> bool {
        let (known, slot) = self.recent[path.0 as usize % RECENT];
        self.times.get_mut(slot as usize).filter(|_| known == path).map(|sum| *sum += time.0).is_some()
    }

    #[inline]
    fn close(&mut self, column: usize) {
        self.finish(column..column + 1);
    }

    #[inline(never)]
    fn fill(&mut self, columns: Range<usize>, path: PathId) {
        self.add(path, self.columns.length(columns.start));
        self.finish(columns);
    }
}
