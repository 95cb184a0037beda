//! The quantitative timeline: the processes' time in each function, column by column.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::headcount::{Presence, count, counted_threads};
use crate::index::{ColumnSink, Columns, Fidelity, PathId};
use crate::model::{Cancelled, Nanos, Progress, ThreadId, TimeClass, TimeSpan};
use crate::query::census::{ByPath, Census};
use crate::query::crowd::{self, Holder, HoldersTimes, Pooling};
use crate::query::lanes::fidelity_for_groups;
use crate::query::walk::{steps_in, walk};
use crate::query::{Request, Scope, ShownFunction, Trace};

/// Counts the same threads as [`Headcount`](super::Headcount).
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

    fn of_crowd(&self, census: Census, columns: &Columns, holders: HoldersTimes) -> Stacked {
        let totals = holders.iter().map(|(holder, times)| (*holder, times.iter().copied().sum()));
        let named = totals.clone().filter_map(|((function, tagged), time)| Some(((function?, tagged), time)));
        let mut layers = self.layers(&Presence::of(named), census.trace);
        let thinned = totals.clone().any(|((function, _), time)| function.is_none() && time > Nanos::ZERO);
        let pool = (TimeClass::Useful, LayerOf::Others(TimeClass::Useful));
        if thinned && let Err(position) = layers.binary_search(&pool) {
            layers.insert(position, pool);
        }
        let (slots, mut times) =
            (slot_count(&layers), vec![Nanos::ZERO; columns.count() * slot_count(&layers)]);
        for (holder, own) in holders {
            let places = times.iter_mut().skip(slot_of(census, &layers, holder)).step_by(slots);
            places.zip(own).for_each(|(sum, time)| *sum += time);
        }
        Stacked { layers, times, thinned }
    }

    fn thread_by_thread(
        &self,
        census: Census,
        columns: &Columns,
        threads: &[ThreadId],
    ) -> Result<Stacked, Cancelled> {
        let Census { trace, progress, walks, .. } = census;
        let layers = self.layers(&count(census, threads, columns.whole(), 0.0..0.5)?, trace);
        let units = |&thread: &ThreadId| if walks { steps_in(trace, thread, columns.whole()) } else { 1 };
        progress.begin(
            "Counting processes",
            if walks { 0.5 } else { 0.0 }..1.0,
            threads.iter().map(units).sum(),
        );
        let fidelity = if self.exact { Fidelity::Paths } else { fidelity_for_groups(trace, &self.scope) };
        let stacks = (threads.par_iter())
            .try_fold(
                || Stack::new(census, columns, &layers),
                |mut stack, &thread| stack.add_thread(thread, fidelity).map(|()| stack),
            )
            .map(|stack| stack.map(Stack::finish));
        let join = |(mut times, folded): (Vec<Nanos>, bool), (more, also_folded): (Vec<Nanos>, bool)| {
            times.iter_mut().zip(more).for_each(|(time, more)| *time += more);
            Ok((times, folded || also_folded))
        };
        let none = || (vec![Nanos::ZERO; columns.count() * slot_count(&layers)], false);
        let (times, folded) = stacks.try_reduce(none, join)?;
        // A fold stays within a class, which does no harm where each class lies in one layer.
        let thinned = folded && layers.windows(2).any(|pair| pair[0].0 == pair[1].0);
        Ok(Stacked { layers, times, thinned })
    }
}

struct Stacked {
    layers: Vec<(TimeClass, LayerOf)>,
    /// By column, then slot.
    times: Vec<Nanos>,
    thinned: bool,
}

impl Request for Occupancy {
    type Answer = OccupancyPicture;

    fn work_out(&self, trace: &Trace, progress: &Progress) -> Result<OccupancyPicture, Cancelled> {
        let (columns, census) =
            (Columns::across(self.window, self.columns, 0), Census::new(trace, &self.scope, progress));
        let everyone = [(None, counted_threads(census))];
        let pooling = if self.exact { Pooling::Never } else { Pooling::Lesser(&self.apart) };
        let Stacked { layers, times, thinned } =
            match crowd::times_of(census, &everyone, (&columns, self.columns), pooling)?.remove(0) {
                Some(holders) => self.of_crowd(census, &columns, holders),
                None => self.thread_by_thread(census, &columns, &everyone[0].1)?,
            };
        let slots = slot_count(&layers);
        let in_run = columns.touching(trace.catalog.span);
        let layer = |(number, &(class, of)): (usize, &(TimeClass, LayerOf))| {
            let (times, in_run) = (&times, &in_run);
            let part =
                |is_tagged| in_run.clone().map(move |column| times[column * slots + slot(number, is_tagged)]);
            let times = part(false).zip(part(true)).map(|(plain, tagged)| plain + tagged).collect();
            Layer { of, class, times, tagged: part(true).collect() }
        };
        Ok(OccupancyPicture {
            spans: in_run.clone().map(|it| columns.span(it..it + 1).clip(trace.catalog.span)).collect(),
            layers: layers.iter().enumerate().map(layer).collect(),
            thinned,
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

fn slot_of(
    Census { trace, scope, .. }: Census,
    layers: &[(TimeClass, LayerOf)],
    (function, is_tagged): Holder,
) -> usize {
    let class =
        function.map_or(TimeClass::Useful, |it| scope.functions.class(it, &trace.catalog.definitions));
    let find = |of| layers.iter().position(|layer| layer.1 == of);
    let layer = function.and_then(|it| find(LayerOf::Function(it))).or_else(|| find(LayerOf::Others(class)));
    layer.map_or(NOBODY, |layer| slot(layer, is_tagged))
}

/// The sums of some threads.
struct Stack<'a> {
    census: Census<'a>,
    columns: &'a Columns,
    layers: &'a [(TimeClass, LayerOf)],
    slots: usize,
    /// By column, then slot.
    times: Vec<Nanos>,
    /// Likewise, how many more threads than in the column before spend the whole column in that slot.
    changes: Vec<i32>,
    by_path: ByPath<'a>,
    /// The column under way.
    column: usize,
    folded: bool,
}

impl<'a> Stack<'a> {
    fn new(census: Census<'a>, columns: &'a Columns, layers: &'a [(TimeClass, LayerOf)]) -> Self {
        let slots = slot_count(layers);
        Self {
            census,
            columns,
            layers,
            slots,
            times: vec![Nanos::ZERO; columns.count() * slots],
            changes: vec![0; (columns.count() + 1) * slots],
            by_path: census.by_path(),
            column: 0,
            folded: false,
        }
    }

    fn add_thread(&mut self, thread: ThreadId, fidelity: Fidelity) -> Result<(), Cancelled> {
        let (census @ Census { trace, scope, progress, walks }, columns) = (self.census, self.columns);
        let rank = trace.catalog.definitions[thread].rank;
        if walks {
            return walk(trace, thread, columns.whole(), &scope.filter, progress, |stretch| {
                let Some(call) = stretch.kept.last().filter(|_| !stretch.span.is_empty()) else { return };
                let (function, is_tagged) = census.owner_of_call(call.function, rank, Some(call.start));
                let slot = slot_of(census, self.layers, (Some(function), is_tagged));
                for column in columns.touching(stretch.span) {
                    self.times[column * self.slots + slot] +=
                        stretch.span.clip(columns.span(column..column + 1)).length();
                }
            });
        }
        if let Some(calls) = trace.index.calls(thread) {
            let by_function =
                scope.sieves().any(|sieve| sieve.call_verdict(None, Some(rank), None).is_none());
            self.by_path.turn_to(rank);
            self.column = columns.touching(calls.thread.span).start;
            calls.paint_columns(columns, if by_function { Fidelity::Paths } else { fidelity }, self);
        }
        progress.advance(1)
    }

    #[inline]
    fn slot_of_path(&mut self, path: PathId) -> usize {
        let slot = |(function, is_tagged)| slot_of(self.census, self.layers, (Some(function), is_tagged));
        self.by_path.get(path, |owner| owner.map_or(NOBODY, slot))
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
