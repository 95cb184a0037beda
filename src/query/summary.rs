//! The figures of the Summary page.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::functions::{Gathering, Shape};
use super::{FunctionTotals, Lookup, ProfileRow, Request, Scope, Statistics, Trace};
use crate::index::{SUMS, TrafficTotals};
use crate::model::{Cancelled, Definitions, Nanos, Progress, Rank, TimeClass, TimeSpan};

/// Of the whole run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SummaryRequest;

/// Of a window, under the scope's filter. Ranks, nodes, statistics and the counts of faulty messages stay those of
/// the whole run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SummaryOf {
    pub window: TimeSpan,
    pub scope: Arc<Scope>,
}

/// Times are those of each rank's main thread, summed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub ranks: u32,
    /// Ranks with any recorded time. The times below cover only these.
    pub recorded_ranks: u32,
    pub nodes: u32,
    pub duration: Nanos,
    pub mpi: Nanos,
    /// In parallel regions, outside MPI.
    pub openmp: Nanos,
    pub other: Nanos,
    /// Time in which recording was off. It is no part of the total.
    pub not_recorded: Nanos,
    /// Point-to-point messages with both ends recorded.
    pub messages: u64,
    pub message_bytes: u64,
    /// Messages whose other end fell where nothing was recorded.
    pub one_ended: u64,
    pub unmatched: u64,
    pub reversed: u64,
    pub collectives: u64,
    /// The MPI functions with the most time, longest first.
    pub top_mpi: Vec<FunctionTotals>,
    /// The first rows of [`Statistics`].
    pub top_counted: Vec<FunctionTotals>,
}

impl Summary {
    pub fn total(&self) -> Nanos {
        self.mpi + self.openmp + self.other
    }

    /// Whether MPI takes enough of the time that communication, rather than node-level code, is the thing to tune.
    pub fn is_mpi_bound(&self) -> bool {
        self.mpi.share_of(self.total()) >= 0.1
    }
}

const TOP_FUNCTIONS: usize = 8;

impl Request for SummaryRequest {
    type Answer = Summary;

    fn work_out(&self, trace: &Trace, progress: &Progress) -> Result<Summary, Cancelled> {
        SummaryOf { window: TimeSpan::ALL, scope: Scope::plain(&trace.catalog) }.work_out(trace, progress)
    }
}

impl Request for SummaryOf {
    type Answer = Summary;

    fn work_out(&self, trace: &Trace, progress: &Progress) -> Result<Summary, Cancelled> {
        let (catalog, counts) = (&trace.catalog, trace.index.contents.message_counts);
        let flat = Gathering::new(trace, self.window, &self.scope, progress);
        let tree =
            Gathering { shape: Shape::Tree, counts_processes: true, ..flat }.sum(&catalog.main_threads())?;
        let (times, mut top_mpi) = split(&tree.forest.rows, &catalog.definitions);
        let time_in = |class: TimeClass| times[class as usize];
        FunctionTotals::sort(&mut top_mpi, catalog);
        top_mpi.truncate(TOP_FUNCTIONS);
        let mut top_counted = Statistics { per_rank: false }.answer(trace);
        top_counted.truncate(TOP_FUNCTIONS);
        let messages = self.messages(trace, progress)?;
        Ok(Summary {
            ranks: catalog.definitions.rank_count(),
            recorded_ranks: tree.processes,
            nodes: catalog.definitions.node_count(),
            duration: catalog.span.clip(self.window).length(),
            mpi: time_in(TimeClass::Mpi),
            openmp: time_in(TimeClass::OpenMp),
            other: time_in(TimeClass::Useful) + time_in(TimeClass::Overhead),
            not_recorded: tree.not_recorded,
            messages: messages.matched,
            message_bytes: messages.bytes,
            one_ended: messages.one_ended,
            unmatched: counts.unmatched,
            reversed: counts.reversed,
            collectives: self.collectives(trace, progress)?,
            top_counted,
            top_mpi,
        })
    }
}

/// The time of a call tree by class, and its MPI functions.
fn split(
    tree: &[ProfileRow],
    definitions: &Definitions,
) -> ([Nanos; TimeClass::ALL.len()], Vec<FunctionTotals>) {
    let (mut times, mut mpi) = ([Nanos::ZERO; TimeClass::ALL.len()], BTreeMap::new());
    let mut in_openmp = vec![false; tree.len()];
    for (position, row) in tree.iter().enumerate() {
        let totals = FunctionTotals::of(row, None);
        let class = totals.map_or(TimeClass::Useful, |totals| definitions[totals.function].class);
        in_openmp[position] =
            class == TimeClass::OpenMp || row.parent.is_some_and(|it| in_openmp[it as usize]);
        // The program's functions keep their own colour within a parallel region, and count as part of it.
        let is_parallel = class == TimeClass::Useful && in_openmp[position];
        times[if is_parallel { TimeClass::OpenMp } else { class } as usize] += row.totals.self_time;

        let Some(totals) = totals.filter(|_| class == TimeClass::Mpi) else { continue };
        let zero = FunctionTotals { calls: 0, self_time: Nanos::ZERO, total_time: Nanos::ZERO, ..totals };
        let sum = mpi.entry(totals.function).or_insert(zero);
        sum.calls += totals.calls;
        sum.self_time += totals.self_time;
        let mut callers = std::iter::successors(row.parent, |&caller| tree[caller as usize].parent);
        if callers.all(|caller| tree[caller as usize].subject != row.subject) {
            sum.total_time += totals.total_time;
        }
    }
    (times, mpi.into_values().collect())
}

#[derive(Default)]
struct Messages {
    matched: u64,
    /// Of those that are matched.
    bytes: u64,
    one_ended: u64,
}

impl Messages {
    fn join(self, other: Self) -> Self {
        Self {
            matched: self.matched + other.matched,
            bytes: self.bytes.saturating_add(other.bytes),
            one_ended: self.one_ended + other.one_ended,
        }
    }
}

impl SummaryOf {
    fn messages(&self, trace: &Trace, progress: &Progress) -> Result<Messages, Cancelled> {
        let (filter, counts) = (&self.scope.filter, trace.index.contents.message_counts);
        if self.window == TimeSpan::ALL && filter.message_verdict(None, None) == Some(true) {
            return Ok(Messages {
                matched: counts.matched,
                bytes: counts.matched_bytes,
                one_ended: counts.one_ended,
            });
        }
        let sent_by = |sender| {
            progress.advance(1)?;
            let (sent, mut sum) = (trace.index.sent_by(sender), Messages::default());
            let add = |sum: Messages, (receiver, pair): (Rank, TrafficTotals<SUMS>)| {
                let (one_ended, bytes) =
                    (pair.one_ended(), pair.bytes_sent().wrapping_sub(pair.one_ended_bytes()));
                let passes = filter.matched_message_verdict(sender, Some(receiver))?;
                Some(if passes {
                    sum.join(Messages { matched: pair.count() - one_ended, bytes, one_ended })
                } else {
                    sum
                })
            };
            let summed = sent.totals(self.window).into_iter().try_fold(Messages::default(), add);
            if let Some(sum) = summed {
                return Ok(sum);
            }
            for (list, numbers) in sent.within(self.window) {
                let mut cursor = list.cursor();
                for message in
                    numbers.map(|number| cursor.message(number)).filter(|message| !message.unmatched)
                {
                    if filter.keeps_message(trace, &message) {
                        sum = sum.join(match message.duration() {
                            Some(_) => Messages { matched: 1, bytes: message.bytes, one_ended: 0 },
                            None => Messages { one_ended: 1, ..Messages::default() },
                        });
                    }
                }
            }
            Ok(sum)
        };
        let ranks = trace.catalog.definitions.rank_count();
        progress.begin("Counting messages", 0.0..1.0, ranks.into());
        (0..ranks).into_par_iter().map(Rank).map(sent_by).try_reduce(Messages::default, |a, b| Ok(a.join(b)))
    }

    /// The operations that begin in the window, and of which the filter keeps any member.
    fn collectives(&self, trace: &Trace, progress: &Progress) -> Result<u64, Cancelled> {
        let (filter, all) = (&self.scope.filter, trace.index.collectives());
        let lists: Vec<_> = all.within(self.window).collect();
        let operations = lists.iter().map(|(_, numbers)| numbers.end - numbers.start).sum();
        if let Some(keeps_all) = filter.collective_verdict(None, None) {
            return Ok(if keeps_all { operations } else { 0 });
        }
        progress.begin("Counting collectives", 0.0..1.0, operations);
        let mut count = 0;
        for operation in
            lists.into_iter().flat_map(|(list, numbers)| numbers.map(move |it| list.operation(it)))
        {
            progress.advance(1)?;
            count += u64::from(operation.all_members().any(|member| filter.keeps_participation(&member)));
        }
        Ok(count)
    }
}
