//! The time of thousands of threads together, column by column. Drawn thread by thread, it would cost threads times
//! columns at any zoom.

use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::census::{Census, Owner};
use super::digests::{Digest, Piece, Plan, Recent, SeriesId, Slots};
use super::{Choices, ProcessGroupId};
use crate::index::{Columns, Steps};
use crate::model::{Cancelled, Nanos, Rank, ThreadId, Time};

/// Up to this many threads times columns, the threads' own pictures take under a tenth of a second.
const MOST_CELLS: usize = if cfg!(test) { 60 } else { 750_000 };
/// The first view scans. With more events than this, that would take as long as thirty views thread by thread.
const MOST_EVENTS_A_CELL: u64 = 1024;
/// In a bin. With more, a thread's own picture has them summed.
const MOST_ROWS_A_THREAD: u64 = if cfg!(test) { 1024 } else { 16 };
/// Each takes room in every bin.
const MOST_FUNCTIONS: usize = 256;
/// Functions times bins, at the finest level. All levels then take about 200 MB.
const MOST_TIMES: u64 = 1 << 24;

/// Each owner's time in each column.
pub(super) type OwnersTimes = Vec<(Owner, Vec<Nanos>)>;

pub(super) type KeptCrowds = Recent<Choices, Bins, 2>;

pub(super) struct Bins {
    count: usize,
    times: OwnersTimes,
}

/// The [leading threads](super::ProcessGroup::leading_threads) of one process group, or with `None` of all.
pub(super) type Crowd = (Option<ProcessGroupId>, Vec<ThreadId>);

/// The times of each crowd, unless its threads are better drawn one by one. They are exact.
pub(super) fn times_of(
    census: Census,
    crowds: &[Crowd],
    columns: &Columns,
) -> Result<Vec<Option<OwnersTimes>>, Cancelled> {
    let Census { trace, scope, progress, .. } = census;
    let cells = columns.count() * crowds.iter().map(|(_, threads)| threads.len()).sum::<usize>();
    let is_worth_a_scan = cells > MOST_CELLS && trace.catalog.events <= MOST_EVENTS_A_CELL * cells as u64;
    let functions = (is_worth_a_scan && !census.walks).then(|| few_functions(census)).flatten();
    let Some(functions) = functions else { return Ok(vec![None; crowds.len()]) };
    // Wider bins take less memory, and leave more to scan: in a picture of many groups, that adds up.
    let groups = if crowds[0].0.is_some() { scope.processes.groups.len().min(64) } else { 1 };
    let bin_rows = (4096 / groups as u64).max(trace.catalog.events.saturating_mul(functions) / MOST_TIMES);
    let digest = Scan { census, bin_rows };
    let lists_of = |(_, threads): &Crowd| {
        let list =
            |&it: &ThreadId| Some((trace.catalog.definitions[it].rank, trace.index.calls(it)?.steps()));
        let is_crowd = bin_rows <= MOST_ROWS_A_THREAD * threads.len() as u64;
        is_crowd.then(|| threads.iter().filter_map(list).collect::<Vec<_>>())
    };
    let lists: Vec<_> = crowds.iter().map(lists_of).collect();

    let slots = Slots::at_level(columns.whole(), columns.level());
    let choices = scope.choices_for_calls();
    let plans = crowds.par_iter().zip(&lists).map(|((group, _), lists)| {
        let id: SeriesId = group.map_or([0; 3], |group| [1, group.0, 0]);
        let (lists, tiles) = (lists.as_ref()?, trace.digests.crowds.tiles(choices.clone(), id));
        Some(Plan::new(&digest, lists, tiles, slots, trace.catalog.span.end))
    });
    let plans: Vec<_> = plans.collect();
    progress.begin("Counting processes", 0.0..1.0, plans.iter().flatten().map(|plan| plan.rows).sum());
    let in_columns = |(owner, times): (Owner, Vec<Nanos>)| {
        let spans = (0..columns.count()).map(|column| columns.span(column..column + 1));
        (owner, spans.map(|it| times[slots.of(it.start)..slots.of(it.end)].iter().copied().sum()).collect())
    };
    let run = |plan: Plan<Scan>| Ok(plan.run(progress)?.times.into_iter().map(in_columns).collect());
    plans.into_par_iter().map(|plan| plan.map(run).transpose()).collect()
}

/// How many there are to show, unless they are too many.
fn few_functions(Census { trace, scope, .. }: Census) -> Option<u64> {
    let (paths, mut shown) = (&trace.index.contents.paths, FxHashSet::default());
    let mut functions = paths.ids().map(|path| scope.functions.of(paths[path].function));
    functions
        .all(|function| !shown.insert(function) || shown.len() <= MOST_FUNCTIONS)
        .then_some(shown.len() as u64)
}

struct Scan<'a> {
    census: Census<'a>,
    bin_rows: u64,
}

/// What the rows in one slot change for an owner.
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

    fn scan(&self, lists: &[Self::List], pieces: impl Iterator<Item = Piece>, slots: Slots) -> Bins {
        let (width, stride, window) = (1 << slots.level, slots.count + 1, slots.window);
        // A run of `stride` for the time that is nobody's, and one for each owner.
        let (mut owners, mut changes) = (Vec::new(), vec![Change::default(); stride]);
        let mut runs = self.census.by_path();
        for (position, rows) in pieces {
            let (rank, steps) = lists[position as usize];
            runs.turn_to(rank);
            let (mut left, mut before) = (rows.end - rows.start, 0);
            steps.for_each(rows.start..rows.end + 1, |step| {
                let run_of = |owner: Option<Owner>| {
                    let Some(owner) = owner else { return 0 };
                    let known = owners.iter().position(|known| *known == owner).unwrap_or_else(|| {
                        owners.push(owner);
                        changes.resize(changes.len() + stride, Change::default());
                        owners.len() - 1
                    });
                    (known + 1) * stride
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
        let times = changes.chunks(stride).skip(1).map(|run| {
            let mut threads = 0_i64;
            let time = |change: &Change| {
                let time = threads.wrapping_mul(width).wrapping_add(change.time);
                threads += change.threads;
                Nanos(time)
            };
            run[..slots.count].iter().map(time).collect()
        });
        Bins { count: slots.count, times: owners.into_iter().zip(times).collect() }
    }

    fn absorb(&self, Bins { count, times: into }: &mut Bins, from: &Bins, moves: &[[usize; 2]]) {
        for (owner, times) in &from.times {
            let known = into.iter().position(|(known, _)| known == owner).unwrap_or_else(|| {
                into.push((*owner, vec![Nanos::ZERO; *count]));
                into.len() - 1
            });
            let sums = &mut into[known].1;
            moves.iter().for_each(|&[bin, place]| sums[place] += times[bin]);
        }
    }
}
