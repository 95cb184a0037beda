//! The chain of work without waiting that makes the run as long as it is.

use std::cmp::Reverse;
use std::io;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::activity::{Activity, Phase};
use super::cache::{Analysed, Tables, analysed};
use super::finder::{Finder, Run};
use crate::index::{ShardWriter, TableRef, TableWriter};
use crate::model::{Cancelled, Nanos, Progress, ThreadId, Time, TimeSpan};
use crate::query::{Request, Trace};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PathSegment {
    pub thread: ThreadId,
    pub span: TimeSpan,
}

/// Time on the path by phase, longest first. What lies outside a thread's recorded calls is [`Phase::UNKNOWN`].
pub type PhaseTimes = Vec<(Phase, Nanos)>;

/// The segments from the last to the first: how long before the end of time each starts, its length, its thread.
pub(super) type PathTable = TableRef<3>;

fn countdown(time: Time) -> u64 {
    (TimeSpan::ALL.end - time).0.max(0) as u64
}

fn segment([start, length, thread]: [u64; 3]) -> PathSegment {
    let start = TimeSpan::ALL.end - Nanos(start as i64);
    PathSegment { thread: ThreadId(thread as u32), span: TimeSpan::new(start, start + Nanos(length as i64)) }
}

/// From the main thread that ends last, back through each wait to the thread that ended it.
pub(super) fn write(run: &Run, tables: &Tables, shard: &ShardWriter) -> io::Result<PathTable> {
    let (catalog, mut table) = (run.trace.catalog(), TableWriter::new(shard));
    let ends =
        catalog.main_threads().into_iter().filter_map(|it| Some((catalog.threads[it.index()]?.span.end, it)));
    let Some((_, mut thread)) =
        ends.max_by_key(|&(end, thread)| (end, Reverse(run.definitions[thread].rank)))
    else {
        return table.finish();
    };
    let mut unpassed: Vec<_> =
        run.threads().map(|it| tables.waits(it)).map(|waits| (waits.count(), waits)).collect();
    let mut end = catalog.span.end;
    loop {
        let (count, waits) = &mut unpassed[thread.index()];
        let number = (0..*count).rev().find(|&number| waits.end_of(number) <= end);
        let wait = number.map(|number| waits.get(number));
        let start = wait.map_or(catalog.span.start, |wait| wait.span.end);
        if start < end {
            table.push([countdown(start), (end - start).0 as u64, thread.0.into()])?;
        }
        let (Some(number), Some(wait)) = (number, wait) else { return table.finish() };
        (*count, thread, end) = (number, wait.latecomer, start);
    }
}

/// The path within a window, in the order of time. Beyond `most` segments, only that at each of `most` times.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CriticalPath {
    pub window: TimeSpan,
    pub most: u32,
}

impl Request for CriticalPath {
    type Answer = Analysed<Vec<PathSegment>>;

    fn work_out(&self, trace: &Trace, progress: &Progress) -> Result<Self::Answer, Cancelled> {
        analysed(trace, progress, |_, tables, whole| {
            let (table, window) = (whole.path.open(tables.shard), self.window.clip(trace.catalog().span));
            let (mut cursor, at) = (table.cursor(), |time| table.seek(countdown(time)));
            let rows = at(window.end)..table.rows().min(at(window.start) + 1);
            let mut rows: Vec<u64> = if rows.end.saturating_sub(rows.start) <= self.most.into() {
                rows.rev().collect()
            } else {
                let step = window.length().0 as f64 / f64::from(self.most);
                (0..self.most)
                    .map(|column| at(window.start + Nanos((step * f64::from(column)) as i64)))
                    .collect()
            };
            rows.dedup();
            Ok(rows
                .into_iter()
                .filter(|&row| row < table.rows())
                .map(|row| segment(cursor.row(row)))
                .collect())
        })
    }
}

/// What the critical path of the whole run spends its time in, within a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PathProfile(pub TimeSpan);

impl Request for PathProfile {
    type Answer = Analysed<PhaseTimes>;

    fn work_out(&self, trace: &Trace, progress: &Progress) -> Result<Self::Answer, Cancelled> {
        analysed(trace, progress, |run, tables, whole| {
            if self.0.clip(trace.catalog().span) == trace.catalog().span {
                return Ok(whole.path_profile.clone());
            }
            progress.begin("Following the critical path", 0.0..1.0, whole.path.rows());
            profile(run, tables, whole.path, self.0, progress)
        })
    }
}

pub(super) fn profile(
    run: &Run,
    tables: &Tables,
    path: PathTable,
    window: TimeSpan,
    progress: &Progress,
) -> Result<PhaseTimes, Cancelled> {
    let table = path.open(tables.shard);
    let (mut finder, mut activity, mut times) =
        (Finder::new(run), Activity::default(), FxHashMap::<Phase, Nanos>::default());
    let segments = table.scan(table.seek(countdown(window.end))..table.rows()).map(segment);
    for (PathSegment { thread, span }, number) in
        segments.take_while(|it| it.span.end > window.start).zip(1_u64..)
    {
        let span = span.clip(window);
        if let Some(calls) = finder.of(thread) {
            let recorded = span.clip(calls.calls.thread.span);
            let row = calls.seek(recorded.end).min(calls.rows - 1);
            // The call that this segment leads up to gives its user code a place.
            let next = (row..calls.rows.min(row + 3)).find(|&row| calls.step(row).enters).unwrap_or(row);
            activity.add(run, calls, next, recorded);
        }
        let known: Nanos = activity.0.iter().map(|&(_, time)| time).sum();
        for (phase, time) in activity.0.drain(..).chain([(Phase::UNKNOWN, span.length() - known)]) {
            if time > Nanos::ZERO {
                *times.entry(phase).or_default() += time;
            }
        }
        if number.is_multiple_of(1 << 12) {
            progress.advance(1 << 12)?;
        }
    }
    let mut times: PhaseTimes = times.into_iter().collect();
    times.sort_unstable_by_key(|&(phase, time)| (Reverse(time), phase));
    Ok(times)
}
