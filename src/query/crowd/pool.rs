//! Each function takes room in each bin of a crowd. Where the program's own are too many, their time is taken together.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Holder;
use crate::index::{ColumnSink, Columns, Fidelity, PathId};
use crate::model::{Cancelled, FunctionId, Nanos, ThreadId, TimeClass, TimeSpan};
use crate::query::ShownFunction;
use crate::query::census::{ByPath, Census, Owner};
use crate::query::kept::{by_shown_function, kept_totals};

/// Functions times columns, in a trace of up to [`USUAL_EVENTS`]. A move then takes under a tenth of a second.
const MOST_TIMES: u64 = if cfg!(test) { 128 } else { 300_000 };
/// Beyond this the bins widen, to fit their memory, and leave more to scan.
const USUAL_EVENTS: u64 = 200_000_000;
const MOST_OTHERS: usize = 256;
const LEAST_ROOM: u64 = if cfg!(test) { 4 } else { 8 };

/// What may be done about too many functions.
#[derive(Clone, Copy)]
pub(in crate::query) enum Pooling<'a> {
    Never,
    /// Those with the most time in the whole run stay apart, and so do these.
    Lesser(&'a [ShownFunction]),
    All,
}

/// All functions of [`TimeClass::Useful`] but these.
#[derive(Clone, Default, PartialEq)]
pub(in crate::query) struct Pool {
    apart: BTreeSet<ShownFunction>,
}

fn is_useful(Census { trace, scope, .. }: Census, function: ShownFunction) -> bool {
    scope.functions.class(function, &trace.catalog.definitions) == TimeClass::Useful
}

/// Each that was called, once.
fn shown_functions(Census { trace, scope, .. }: Census<'_>) -> impl Iterator<Item = ShownFunction> {
    let (paths, mut seen) = (&trace.index.contents.paths, FxHashSet::default());
    paths.ids().map(|path| scope.functions.of(paths[path].function)).filter(move |&it| seen.insert(it))
}

/// At most `count`. They are spread by the golden ratio, since a fixed stride might meet only each node's first rank.
fn sample(threads: &[ThreadId], count: usize) -> Vec<ThreadId> {
    if threads.len() <= count {
        return threads.to_vec();
    }
    let position = |number: usize| ((number as f64 + 0.5) * 0.618_034).fract() * threads.len() as f64;
    (0..count).map(|number| threads[position(number) as usize]).collect()
}

impl Pool {
    /// How many of the program's functions so many columns have room for, if there are more.
    pub(super) fn room_if_needed(census: Census, columns: usize) -> Option<usize> {
        let room = MOST_TIMES * USUAL_EVENTS / census.trace.catalog.events.max(USUAL_EVENTS) / columns as u64;
        // A power of two seldom changes with the chart's width, so its tiles stay.
        let room = 1 << room.max(LEAST_ROOM).ilog2();
        shown_functions(census).filter(|&it| is_useful(census, it)).nth(room).map(|_| room)
    }

    /// Whether the functions of other classes, which are never pooled, are few enough for a crowd.
    pub(super) fn leaves_few(census: Census) -> bool {
        shown_functions(census).filter(|&it| !is_useful(census, it)).nth(MOST_OTHERS).is_none()
    }

    pub(super) fn of_all_but_greatest(
        census @ Census { trace, scope, progress, .. }: Census,
        threads: &[ThreadId],
        count: usize,
        besides: &[ShownFunction],
    ) -> Result<Self, Cancelled> {
        let totals = kept_totals(trace, &sample(threads, 16), TimeSpan::ALL, &scope.filter, progress)?;
        let ranked = by_shown_function(trace, scope, totals).into_iter().map(|(function, _)| function);
        Ok(Self {
            apart: ranked
                .filter(|&it| is_useful(census, it))
                .take(count)
                .chain(besides.iter().copied())
                .collect(),
        })
    }

    pub(super) fn holder(&self, census: Census, (function, is_tagged): Owner) -> Holder {
        (Some(function).filter(|it| !is_useful(census, *it) || self.apart.contains(it)), is_tagged)
    }
}

/// For each column, which of the program's functions has the most time in `count` of `threads`.
pub(in crate::query) fn pool_leaders(
    census @ Census { trace, scope, .. }: Census,
    (threads, count): (&[ThreadId], usize),
    columns: &Columns,
) -> Vec<ShownFunction> {
    let unnamed = scope.functions.of(FunctionId::USER_CODE);
    let mut vote = Vote {
        census,
        columns,
        by_path: census.by_path(),
        candidates: vec![unnamed],
        times: FxHashMap::default(),
        leads: vec![(unnamed, Nanos::ZERO); columns.count()],
        column: 0,
    };
    for thread in sample(threads, count) {
        let Some(calls) = trace.index.calls(thread) else { continue };
        vote.by_path.turn_to(trace.catalog.definitions[thread].rank);
        vote.column = columns.touching(calls.thread.span).start;
        calls.paint_columns(columns, Fidelity::Classes, &mut vote);
    }
    vote.leads.into_iter().map(|(leader, _)| leader).collect()
}

struct Vote<'a> {
    census: Census<'a>,
    columns: &'a Columns,
    /// Gives a position in `candidates`, or zero for time that has no vote.
    by_path: ByPath<'a>,
    candidates: Vec<ShownFunction>,
    /// By column and function.
    times: FxHashMap<(u32, ShownFunction), Nanos>,
    /// By column, the function with the most time so far, and that time.
    leads: Vec<(ShownFunction, Nanos)>,
    /// The column under way.
    column: usize,
}

impl ColumnSink for Vote<'_> {
    #[inline]
    fn add(&mut self, path: PathId, time: Nanos) {
        let position = self.by_path.get(path, |owner| match owner {
            Some((function, _)) if is_useful(self.census, function) => {
                self.candidates.push(function);
                self.candidates.len() - 1
            }
            _ => 0,
        });
        if position > 0 {
            let candidate = self.candidates[position];
            let total = self.times.entry((self.column as u32, candidate)).or_default();
            *total += time;
            if *total > self.leads[self.column].1 {
                self.leads[self.column] = (candidate, *total);
            }
        }
    }

    #[inline]
    fn close(&mut self, column: usize) {
        self.column = column + 1;
    }

    fn fill(&mut self, columns: Range<usize>, path: PathId) {
        for column in columns {
            self.add(path, self.columns.length(column));
            self.close(column);
        }
    }
}
