//! The counter timeline: samples, merged where they lie close together.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::index::SampleList;
use crate::model::{Cancelled, CounterId, Progress, Sample, ThreadId, Time, TimeSpan};
use crate::query::digests::{Digest, Piece, Plan, Recent, Slots};
use crate::query::{Numbers, ProcessGroupId, ProcessGrouping, Request, Scope, Trace};

/// A curve for each counter and each process group that ever samples it. The filter does not apply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CounterCurves {
    pub scope: Arc<Scope>,
    pub window: TimeSpan,
    pub columns: u32,
    pub counters: Vec<CounterId>,
    /// `None` for all.
    pub ranks: Option<Numbers>,
    /// Each sample stands for the change per second since its thread's sample before.
    pub rate: bool,
    /// If there would be more, each counter has one curve for all groups.
    pub most_curves: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Curve {
    pub counter: CounterId,
    #[serde(with = "crate::query::differences")]
    pub groups: Vec<ProcessGroupId>,
    pub points: Vec<CurvePoint>,
    /// The threads' last samples before the window and their first after it, which the line runs on to.
    pub before: Option<CurvePoint>,
    pub after: Option<CurvePoint>,
    /// Samples in the window that are in no point, since their value or rate is not a finite number.
    pub left_out: u64,
}

/// One sample, or several.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CurvePoint {
    pub first: Time,
    pub last: Time,
    pub samples: u64,
    pub least: f64,
    pub most: f64,
    /// Rates are weighted by the time that they hold for.
    pub mean: f64,
    weight: f64,
}

impl CurvePoint {
    pub fn middle(&self) -> Time {
        Time(self.first.0.midpoint(self.last.0))
    }

    #[inline]
    fn join(self, into: &mut Option<Self>) {
        let Some(held) = into else { return *into = Some(self) };
        (held.first, held.last) = (held.first.min(self.first), held.last.max(self.last));
        (held.least, held.most) = (held.least.min(self.least), held.most.max(self.most));
        held.samples += self.samples;
        held.weight += self.weight;
        // A sum of the values could overflow.
        let share = self.weight / held.weight;
        held.mean = (held.mean * (1.0 - share) + self.mean * share).clamp(held.least, held.most);
    }
}

/// Some samples as one point, and how many are in none.
#[derive(Clone, Default)]
pub(in crate::query) struct Merged(Option<CurvePoint>, u64);

/// By process grouping, ranks, and whether they are of rates.
pub(in crate::query) type KeptCurves = Recent<(ProcessGrouping, Option<Numbers>, bool), Vec<Merged>, 3>;

/// What a curve is made from.
struct Source<'a> {
    counter: CounterId,
    rate: bool,
    counts_anew: bool,
    groups: Vec<ProcessGroupId>,
    /// One for each thread.
    lists: Vec<SampleList<'a>>,
}

impl Request for CounterCurves {
    type Answer = Vec<Curve>;

    fn work_out(&self, trace: &Trace, progress: &Progress) -> Result<Vec<Curve>, Cancelled> {
        let mut sources: Vec<_> =
            self.counters.iter().flat_map(|&counter| self.sources(trace, counter)).collect();
        if sources.len() > self.most_curves as usize {
            sources.dedup_by(|next, kept| {
                if next.counter == kept.counter {
                    kept.groups.append(&mut next.groups);
                    kept.lists.append(&mut next.lists);
                }
                next.counter == kept.counter
            });
        }
        let slots = Slots::covering(self.window, self.columns);
        let plans = sources.par_iter().map(|source| {
            let question = (self.scope.choices.processes.clone(), self.ranks.clone(), self.rate);
            let id = [source.counter.0, source.groups[0].0, source.groups.len() as u32];
            Plan::new(
                source,
                &source.lists,
                trace.digests.curves.tiles(question, id),
                slots,
                trace.catalog.span.end,
            )
        });
        let plans: Vec<_> = plans.collect();
        progress.begin("Reading counters", 0.0..1.0, plans.iter().map(|plan| plan.rows).sum());
        let curve =
            |(source, plan): (&Source, Plan<Source>)| Ok(source.curve(plan.run(progress)?, self.window));
        sources.par_iter().zip(plans).map(curve).collect()
    }
}

impl CounterCurves {
    fn sources<'a>(&self, trace: &'a Trace, counter: CounterId) -> Vec<Source<'a>> {
        let is_chosen = |&&thread: &&ThreadId| {
            self.ranks
                .as_ref()
                .is_none_or(|ranks| ranks.hold(trace.catalog.definitions[thread].rank.0.into()))
        };
        let list = |&thread: &ThreadId| {
            Some(trace.index.samples_of(thread, counter)).filter(|it| !it.rows.is_empty())
        };
        let sources = self.scope.processes.groups.par_iter().enumerate().map(|(position, group)| Source {
            counter,
            rate: self.rate,
            counts_anew: trace.catalog.definitions[counter].counts_anew(),
            groups: vec![ProcessGroupId(position as u32)],
            lists: group.threads.iter().filter(is_chosen).filter_map(list).collect(),
        });
        sources.filter(|source| !source.lists.is_empty()).collect()
    }
}

impl<'a> Digest for Source<'a> {
    type List = SampleList<'a>;
    type Bins = Vec<Merged>;

    fn rows(list: &SampleList) -> Range<u64> {
        list.rows.clone()
    }

    fn first_from(list: &SampleList, rows: Range<u64>, time: Time) -> u64 {
        list.first_from(rows, time)
    }

    fn tile_rows(&self) -> u64 {
        1 << 16
    }

    fn scan(&self, lists: &[Self::List], pieces: impl Iterator<Item = Piece>, slots: Slots) -> Vec<Merged> {
        let mut bins = vec![Merged::default(); slots.count];
        for (position, rows) in pieces {
            self.read(&lists[position as usize], rows, |time, point| {
                match (&mut bins[slots.of(time)], point) {
                    (Merged(into, _), Some(point)) => point.join(into),
                    (Merged(_, left_out), None) => *left_out += 1,
                }
            });
        }
        bins
    }

    fn absorb(&self, into: &mut Vec<Merged>, from: &Vec<Merged>, moves: &[[usize; 2]]) {
        for &[bin, place] in moves {
            let (Merged(point, left_out), into) = (&from[bin], &mut into[place]);
            point.iter().for_each(|point| point.join(&mut into.0));
            into.1 += left_out;
        }
    }
}

impl Source<'_> {
    fn curve(&self, bins: Vec<Merged>, window: TimeSpan) -> Curve {
        let (mut before, mut after, mut threads) = (None, None, 0);
        for list in &self.lists {
            let first = list.first_from(list.rows.clone(), window.start);
            let end = list.first_from(first..list.rows.end, window.end);
            threads += u64::from(first < end);
            for (row, into) in [(first.wrapping_sub(1), &mut before), (end, &mut after)] {
                if list.rows.contains(&row) {
                    self.read(list, row..row + 1, |_, point| point.into_iter().for_each(|it| it.join(into)));
                }
            }
        }
        // A line from one thread's sample to another's would only zigzag, so a point has as many as there are threads.
        let (mut rounds, mut round) = (Vec::new(), None);
        for point in bins.iter().filter_map(|bin| bin.0) {
            point.join(&mut round);
            rounds.extend(round.take_if(|round| round.samples >= threads));
        }
        let (points, left_out) =
            (rounds.into_iter().chain(round).collect(), bins.iter().map(|bin| bin.1).sum());
        Curve { counter: self.counter, groups: self.groups.clone(), points, before, after, left_out }
    }

    /// Hands `take` the time of each of `rows`, and its point unless it is left out. A thread's first sample has no rate.
    fn read(&self, list: &SampleList, rows: Range<u64>, mut take: impl FnMut(Time, Option<CurvePoint>)) {
        let first = if self.rate { rows.start.saturating_sub(1).max(list.rows.start) } else { rows.start };
        let mut previous = None::<Sample>;
        list.for_each(first..rows.end, |sample| {
            let time = sample.moment.time;
            let (value, weight) = match previous.replace(sample) {
                _ if !self.rate => (sample.value, 1.0),
                Some(previous) => {
                    let seconds = (time - previous.moment.time).seconds();
                    let change = if self.counts_anew { sample.value } else { sample.value - previous.value };
                    (change / seconds, seconds)
                }
                None => return,
            };
            let point = CurvePoint {
                first: time,
                last: time,
                samples: 1,
                least: value,
                most: value,
                mean: value,
                weight,
            };
            take(time, value.is_finite().then_some(point));
        });
    }
}
