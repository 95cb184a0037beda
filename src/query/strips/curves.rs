//! The counter timeline: samples, merged where they lie close together.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Slots;
use super::digests::{Cut, Digests, length};
use crate::index::SampleList;
use crate::model::{Cancelled, CounterId, Progress, Sample, ThreadId, Time, TimeSpan};
use crate::query::{Numbers, ProcessGroupId, Request, Scope, Trace};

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

/// The digest of a leaf: its samples as one point, and how many are in none.
pub(super) struct Merged(Option<CurvePoint>, u64);

/// A thread's samples, with the rows that lie in the window.
type Source<'a> = (ThreadId, SampleList<'a>, Range<u64>);

/// What a curve is made from.
struct Plan<'a> {
    counter: CounterId,
    counts_anew: bool,
    groups: Vec<ProcessGroupId>,
    sources: Vec<Source<'a>>,
}

impl Plan<'_> {
    fn samples(&self) -> u64 {
        self.sources.iter().map(|(.., rows)| length(rows)).sum()
    }
}

impl Request for CounterCurves {
    type Answer = Vec<Curve>;

    fn work_out(&self, trace: &Trace, progress: &Progress) -> Result<Vec<Curve>, Cancelled> {
        let mut plans: Vec<_> =
            self.counters.iter().flat_map(|&counter| self.plans(trace, counter)).collect();
        if plans.len() > self.most_curves as usize {
            plans.dedup_by(|next, kept| {
                if next.counter == kept.counter {
                    kept.groups.append(&mut next.groups);
                    kept.sources.append(&mut next.sources);
                }
                next.counter == kept.counter
            });
        }
        progress.begin("Reading counters", 0.0..1.0, plans.iter().map(Plan::samples).sum());
        let digests = trace.digests.curves.for_question(self.rate);
        plans.into_par_iter().map(|plan| self.curve(plan, &digests, progress)).collect()
    }
}

impl CounterCurves {
    fn plans<'a>(&self, trace: &'a Trace, counter: CounterId) -> Vec<Plan<'a>> {
        let is_chosen = |&&thread: &&ThreadId| {
            self.ranks
                .as_ref()
                .is_none_or(|ranks| ranks.hold(trace.catalog.definitions[thread].rank.0.into()))
        };
        let source = |&thread: &ThreadId| {
            let list = trace.index.samples_of(thread, counter);
            let rows = list.rows_in(self.window);
            (!list.rows.is_empty()).then_some((thread, list, rows))
        };
        let plans = self.scope.processes.groups.par_iter().enumerate().map(|(position, group)| Plan {
            counter,
            counts_anew: trace.catalog.definitions[counter].counts_anew(),
            groups: vec![ProcessGroupId(position as u32)],
            sources: group.threads.iter().filter(is_chosen).filter_map(source).collect(),
        });
        plans.filter(|plan| !plan.sources.is_empty()).collect()
    }

    fn curve(&self, plan: Plan, digests: &Digests<Merged>, progress: &Progress) -> Result<Curve, Cancelled> {
        /// A fixed number, so that the means are rounded alike on any machine.
        const PARTS: usize = 32;
        let slots = Slots::covering(self.window, self.columns);
        let tasks = plan.sources.iter().flat_map(|(thread, list, rows)| {
            let pieces = Cut::new(4).pieces([thread.0, plan.counter.0], list.rows.clone(), rows.clone());
            pieces.map(move |piece| (list, piece))
        });
        let tasks: Vec<_> = tasks.collect();
        let parts = tasks.par_chunks(tasks.len().div_ceil(PARTS).max(1)).map(|tasks| {
            let (mut points, mut left_out) = (vec![None; slots.count], 0);
            let mut place = |point: CurvePoint| point.join(&mut points[slots.of(point.first)]);
            for (list, piece) in tasks {
                let Some(merged) = digests.of(piece, |rows| self.merge(&plan, list, rows)) else {
                    left_out += self.read(&plan, list, piece.wanted.clone(), &mut place);
                    progress.advance(length(&piece.wanted))?;
                    continue;
                };
                for (&Merged(point, in_none), rows, is_whole) in piece.leaves(&merged) {
                    left_out += if is_whole && point.is_none_or(|it| slots.of(it.first) == slots.of(it.last))
                    {
                        point.into_iter().for_each(&mut place);
                        in_none
                    } else {
                        self.read(&plan, list, rows, &mut place)
                    };
                }
                progress.advance(length(&piece.wanted))?;
            }
            Ok((points, left_out))
        });
        let (mut points, mut left_out) = (vec![None; slots.count], 0);
        for (more, more_left_out) in parts.collect::<Result<Vec<_>, Cancelled>>()? {
            left_out += more_left_out;
            for (point, into) in more.into_iter().zip(&mut points) {
                if let Some(point) = point {
                    point.join(into);
                }
            }
        }

        let (mut before, mut after) = (None, None);
        for (_, list, rows) in &plan.sources {
            if rows.start > list.rows.start {
                self.read(&plan, list, rows.start - 1..rows.start, |point| point.join(&mut before));
            }
            if rows.end < list.rows.end {
                self.read(&plan, list, rows.end..rows.end + 1, |point| point.join(&mut after));
            }
        }
        // A line from one thread's sample to another's would only zigzag, so a point has as many as there are threads.
        let threads = plan.sources.iter().filter(|(.., rows)| !rows.is_empty()).count() as u64;
        let (mut rounds, mut round) = (Vec::new(), None);
        for point in points.into_iter().flatten() {
            point.join(&mut round);
            rounds.extend(round.take_if(|round| round.samples >= threads));
        }
        let points = rounds.into_iter().chain(round).collect();
        Ok(Curve { counter: plan.counter, groups: plan.groups, points, before, after, left_out })
    }

    fn merge(&self, plan: &Plan, list: &SampleList, rows: Range<u64>) -> Merged {
        let mut all = None;
        let left_out = self.read(plan, list, rows, |point| point.join(&mut all));
        Merged(all, left_out)
    }

    /// Hands `take` a point for each of `rows`. Returns how many it left out. A thread's first sample has no rate.
    fn read(
        &self,
        plan: &Plan,
        list: &SampleList,
        rows: Range<u64>,
        mut take: impl FnMut(CurvePoint),
    ) -> u64 {
        let first = if self.rate { rows.start.saturating_sub(1).max(list.rows.start) } else { rows.start };
        let (mut previous, mut left_out) = (None::<Sample>, 0);
        list.for_each(first..rows.end, |sample| {
            let time = sample.moment.time;
            let (value, weight) = match previous.replace(sample) {
                _ if !self.rate => (sample.value, 1.0),
                Some(previous) => {
                    let seconds = (time - previous.moment.time).seconds();
                    let change = if plan.counts_anew { sample.value } else { sample.value - previous.value };
                    (change / seconds, seconds)
                }
                None => return,
            };
            if value.is_finite() {
                take(CurvePoint {
                    first: time,
                    last: time,
                    samples: 1,
                    least: value,
                    most: value,
                    mean: value,
                    weight,
                });
            } else {
                left_out += 1;
            }
        });
        left_out
    }
}
