//! The time of thousands of threads together, column by column. Drawn thread by thread, it would cost threads times
//! columns at any zoom.

mod pool;
mod scan;

use rayon::prelude::*;

use self::pool::Pool;
pub(super) use self::pool::{Pooling, pool_leaders};
use self::scan::{Bins, Scan};
use super::census::Census;
use super::digests::{Plan, Recent, SeriesId, Slots};
use super::{Choices, ProcessGroupId, ShownFunction};
use crate::index::Columns;
use crate::model::{Cancelled, Nanos, ThreadId};

/// Up to this many threads times columns, the threads' own pictures take under a tenth of a second.
const MOST_CELLS: usize = if cfg!(test) { 60 } else { 750_000 };
/// The first view scans. With more events than this, that would take as long as thirty views thread by thread.
const MOST_EVENTS_A_CELL: u64 = 1024;
/// In a bin. With more, a thread's own picture has them summed.
const MOST_ROWS_A_THREAD: u64 = if cfg!(test) { 512 } else { 8 };
const MOST_BYTES: u64 = 160 << 20;

/// An [`Owner`](super::census::Owner), or with no function the [`Pool`].
pub(super) type Holder = (Option<ShownFunction>, bool);

/// Each holder's time in each column.
pub(super) type HoldersTimes = Vec<(Holder, Vec<Nanos>)>;

/// Two charts ask, and a remote one at several widths, each of which may have a pool of its own.
pub(super) type KeptCrowds = Recent<(Choices, Option<Pool>), Bins, 6>;

/// The [leading threads](super::ProcessGroup::leading_threads) of one process group, or with `None` of all.
pub(super) type Crowd = (Option<ProcessGroupId>, Vec<ThreadId>);

/// The times of each crowd, unless its threads are better drawn one by one. They are exact.
///
/// `width` is how many columns were asked for. Unlike their count, it does not change with the zoom.
pub(super) fn times_of(
    census: Census,
    crowds: &[Crowd],
    (columns, width): (&Columns, u32),
    pooling: Pooling,
) -> Result<Vec<Option<HoldersTimes>>, Cancelled> {
    let Census { trace, scope, progress, .. } = census;
    let cells = width as usize * crowds.iter().map(|(_, threads)| threads.len()).sum::<usize>();
    let is_worth_a_scan = cells > MOST_CELLS && trace.catalog.events <= MOST_EVENTS_A_CELL * cells as u64;
    if !is_worth_a_scan || census.walks || !Pool::leaves_few(census) {
        return Ok(vec![None; crowds.len()]);
    }
    let groups = if crowds[0].0.is_some() { scope.processes.groups.len() } else { 1 };
    let in_view = groups.min(64);
    let pool = match (Pool::room_if_needed(census, width as usize * in_view), pooling) {
        (None, _) => None,
        (Some(_), Pooling::Never) => return Ok(vec![None; crowds.len()]),
        (Some(room), Pooling::Lesser(apart)) => {
            Some(Pool::of_all_but_greatest(census, &crowds[0].1, room, apart)?)
        }
        (Some(_), Pooling::All) => Some(Pool::default()),
    };
    // Wider bins take less memory, and leave more to scan: in a picture of many groups, that adds up.
    let bin_rows = 2048 / in_view as u64;
    let most_bytes = MOST_BYTES / groups as u64;
    let digest = Scan { census, pool: pool.as_ref(), bin_rows, most_bytes };
    let lists_of = |(_, threads): &Crowd| {
        let list =
            |&it: &ThreadId| Some((trace.catalog.definitions[it].rank, trace.index.calls(it)?.steps()));
        let is_crowd = bin_rows <= MOST_ROWS_A_THREAD * threads.len() as u64;
        is_crowd.then(|| threads.iter().filter_map(list).collect::<Vec<_>>())
    };
    let lists: Vec<_> = crowds.iter().map(lists_of).collect();

    let slots = Slots::at_level(columns.whole(), columns.level());
    let question = (scope.choices_for_calls(), pool.clone());
    let plans = crowds.par_iter().zip(&lists).map(|((group, _), lists)| {
        let id: SeriesId = group.map_or([0; 3], |group| [1, group.0, 0]);
        let (lists, tiles) = (lists.as_ref()?, trace.digests.crowds.tiles(question.clone(), id));
        Some(Plan::new(&digest, lists, tiles, slots, trace.catalog.span.end))
    });
    let plans: Vec<_> = plans.collect();
    progress.begin("Counting processes", 0.0..1.0, plans.iter().flatten().map(|plan| plan.rows).sum());
    let in_columns = |(holder, times): (Holder, Vec<Nanos>)| {
        let spans = (0..columns.count()).map(|column| columns.span(column..column + 1));
        (holder, spans.map(|it| times[slots.of(it.start)..slots.of(it.end)].iter().copied().sum()).collect())
    };
    let run = |plan: Plan<Scan>| Ok(plan.run(progress)?.times.into_iter().map(in_columns).collect());
    plans.into_par_iter().map(|plan| plan.map(run).transpose()).collect()
}
