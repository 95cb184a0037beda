//! The quantitative timeline: the processes' time in each function, column by column.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::headcount::{Census, Owner, Presence};
use crate::index::{ColumnSink, Columns, Fidelity, PathId};
use crate::model::{Cancelled, Nanos, Progress, Rank, ThreadId, TimeClass, TimeSpan};
use crate::query::lanes::splits_classes;
use crate::query::{Request, Scope, ShownFunction, Sieve, Trace};

/// Counts the same threads as [`Headcount`](super::Headcount). It costs threads times columns.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Occupancy {
    pub scope: Arc<Scope>,
    pub window: TimeSpan,
    pub columns: u32,
    /// So many functions, those with the most time, get a layer each.
    pub named: u32,
    /// These get one besides.
    pub apart: Vec<ShownFunction>,
    /// Slower, and never [thinned](OccupancyPicture::thinned).
    pub exact: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum LayerOf {
    Function(ShownFunction),
    /// The class's functions that have no layer of their own.
    Others(TimeClass),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layer {
    pub of: LayerOf,
    pub class: TimeClass,
    /// By column.
    pub times: Vec<Nanos>,
    /// The part of `times` that is in tagged calls.
    pub tagged: Vec<Nanos>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OccupancyPicture {
    /// The columns. They cover a little more than the window, but no time outside the run.
    pub spans: Vec<TimeSpan>,
    pub layers: Vec<Layer>,
    /// Some functions' time counts as that of others in their class. The classes' sums are exact.
    pub thinned: bool,
}

impl Occupancy {
    fn layers(&self, totals: &[Presence], trace: &Trace) -> Vec<(TimeClass, LayerOf)> {
        let class = |function| self.scope.functions.class(function, &trace.catalog.definitions);
        let (mut own, mut ranked): (Vec<_>, Vec<_>) =
            totals.iter().map(|total| total.function).partition(|function| self.apart.contains(function));
        let lesser = ranked.split_off(ranked.len().min(self.named as usize));
        own.extend(ranked);
        let mut layers: Vec<_> = own.into_iter().map(|it| (class(it), LayerOf::Function(it))).collect();
        for wanted in TimeClass::ALL {
            let mut members = lesser.iter().filter(|&&function| class(function) == wanted);
            match (members.next(), members.next()) {
                (Some(&only), None) => layers.push((wanted, LayerOf::Function(only))),
                (Some(_), Some(_)) => layers.push((wanted, LayerOf::Others(wanted))),
                (None, _) => {}
            }
        }
        layers.sort_unstable();
        layers
    }
}

impl Request for Occupancy {
    type Answer = OccupancyPicture;

    fn work_out(&self, trace: &Trace, progress: &Progress) -> Result<OccupancyPicture, Cancelled> {
        let (columns, scope) = (Columns::across(self.window, self.columns, 0), &*self.scope);
        let census = Census::new(trace, scope, progress);
        let halfway = if census.walks { 0.5 } else { 0.1 };
        let layers = self.layers(&census.totals(columns.whole(), 0.0..halfway)?, trace);

        census.begin(columns.whole(), halfway..1.0);
        let exact = self.exact || splits_classes(trace, scope);
        let stacks = (census.threads.par_iter())
            .try_fold(
                || Stack::new(&census, &columns, &layers),
                |mut stack, &thread| stack.add_thread(thread, exact).map(|()| stack),
            )
            .map(|stack| stack.map(Stack::finish));
        let join = |(mut times, folded): (Vec<Nanos>, bool), (more, also_folded): (Vec<Nanos>, bool)| {
            times.iter_mut().zip(more).for_each(|(time, more)| *time += more);
            Ok((times, folded || also_folded))
        };
        let slots = slot_count(&layers);
        let (times, folded) =
            stacks.try_reduce(|| (vec![Nanos::ZERO; columns.count() * slots], false), join)?;

        let in_run = columns.touching(trace.catalog.span);
        let layer = |(number, &(class, of)): (usize, &(TimeClass, LayerOf))| {
            let (times, in_run) = (&times, &in_run);
            let part =
                |is_tagged| in_run.clone().map(move |column| times[column * slots + slot(number, is_tagged)]);
            let times = part(false).zip(part(true)).map(|(plain, tagged)| plain + tagged).collect();
            Layer { of, class, times, tagged: part(true).collect() }
        };
        // A fold stays within a class, which does no harm where each class lies in one layer.
        let shares_class = layers.windows(2).any(|pair| pair[0].0 == pair[1].0);
        Ok(OccupancyPicture {
            spans: in_run.clone().map(|it| columns.span(it..it + 1).clip(trace.catalog.span)).collect(),
            layers: layers.iter().enumerate().map(layer).collect(),
            thinned: folded && shares_class,
        })
    }
}

/// Takes the time that the filter leaves to no function.
const NOBODY: usize = 0;

fn slot(layer: usize, is_tagged: bool) -> usize {
    1 + 2 * layer + usize::from(is_tagged)
}

fn slot_count(layers: &[(TimeClass, LayerOf)]) -> usize {
    slot(layers.len(), false)
}

/// The sums of some threads.
struct Stack<'a> {
    census: &'a Census<'a>,
    columns: &'a Columns,
    layers: &'a [(TimeClass, LayerOf)],
    slots: usize,
    /// By column, then slot.
    times: Vec<Nanos>,
    /// Likewise, how many more threads than in the column before spend the whole column in that slot.
    changes: Vec<i32>,
    /// By path, its slot and the `round` in which that was found.
    known: Vec<(u32, u32)>,
    round: u32,
    rank: Rank,
    /// The column under way.
    column: usize,
    folded: bool,
}

impl<'a> Stack<'a> {
    fn new(census: &'a Census<'a>, columns: &'a Columns, layers: &'a [(TimeClass, LayerOf)]) -> Self {
        let slots = slot_count(layers);
        Self {
            census,
            columns,
            layers,
            slots,
            times: vec![Nanos::ZERO; columns.count() * slots],
            changes: vec![0; (columns.count() + 1) * slots],
            known: vec![(0, 0); census.trace.index.contents.paths.ids().len()],
            round: 1,
            rank: Rank(0),
            column: 0,
            folded: false,
        }
    }

    fn add_thread(&mut self, thread: ThreadId, exact: bool) -> Result<(), Cancelled> {
        let (census, columns) = (self.census, self.columns);
        if census.walks {
            return census.walk(thread, columns.whole(), |owner, span| {
                let slot = self.slot_of(owner);
                for column in columns.touching(span) {
                    self.times[column * self.slots + slot] +=
                        span.clip(columns.span(column..column + 1)).length();
                }
            });
        }
        if let Some(calls) = census.trace.index.calls(thread) {
            let rank = census.trace.catalog.definitions[thread].rank;
            let sieves = || census.scope.tag.iter().chain([&census.scope.filter]);
            let by_function = sieves().any(|sieve| sieve.call_verdict(None, Some(rank), None).is_none());
            self.round += u32::from(sieves().any(Sieve::looks_at_call_ranks));
            (self.rank, self.column) = (rank, columns.touching(calls.thread.span).start);
            calls.paint_columns(
                columns,
                if exact || by_function { Fidelity::Paths } else { Fidelity::Classes },
                self,
            );
        }
        census.progress.advance(1)
    }

    fn slot_of(&self, (function, is_tagged): Owner) -> usize {
        let class = self.census.scope.functions.class(function, &self.census.trace.catalog.definitions);
        let find = |of| self.layers.iter().position(|layer| layer.1 == of);
        let layer = find(LayerOf::Function(function)).or_else(|| find(LayerOf::Others(class)));
        layer.map_or(NOBODY, |layer| slot(layer, is_tagged))
    }

    #[inline]
    fn slot_of_path(&mut self, path: PathId) -> usize {
        if self.known[path.0 as usize].1 != self.round {
            let slot = self.census.owner_of_path(path, self.rank).map_or(NOBODY, |owner| self.slot_of(owner));
            self.known[path.0 as usize] = (slot as u32, self.round);
        }
        self.known[path.0 as usize].0 as usize
    }

    /// Returns `times` and `folded`.
    fn finish(mut self) -> (Vec<Nanos>, bool) {
        let mut filling = vec![0_i64; self.slots];
        for (position, (time, change)) in self.times.iter_mut().zip(self.changes).enumerate() {
            let threads = &mut filling[position % self.slots];
            *threads += i64::from(change);
            *time += Nanos(self.columns.length(position / self.slots).0.saturating_mul(*threads));
        }
        (self.times, self.folded)
    }
}

impl ColumnSink for Stack<'_> {
    #[inline]
    fn add(&mut self, path: PathId, time: Nanos) {
        let slot = self.slot_of_path(path);
        self.times[self.column * self.slots + slot] += time;
    }

    #[inline]
    fn close(&mut self, column: usize) {
        self.column = column + 1;
    }

    fn fill(&mut self, columns: Range<usize>, path: PathId) {
        let slot = self.slot_of_path(path);
        self.changes[columns.start * self.slots + slot] += 1;
        self.changes[columns.end * self.slots + slot] -= 1;
        self.column = columns.end;
    }

    #[inline]
    fn note_fold(&mut self, folded: bool) {
        self.folded |= folded;
    }
}
