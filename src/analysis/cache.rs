//! Analyses a trace once, and keeps the result with its index.

use std::io;
use std::sync::{Arc, Mutex, TryLockError};
use std::time::Duration;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::buffering::{self, Knot};
use super::causes::{self, Cause};
use super::checks::Suspects;
use super::critical_path::{self, PathTable, PhaseTimes};
use super::finder::Run;
use super::links;
use super::needs::{NEED_COLUMNS, Reach};
use super::replay::{self, Change, Prediction, WhatIf};
use super::roles::Role;
use super::waits::{ThreadTables, Waits};
use crate::index::{Shard, ShardWriter, Table};
use crate::model::{Cancelled, Progress, ThreadId, TimeSpan};
use crate::query::{Request, Trace};

/// Raise the number with any change to what is kept.
const NAME: &str = "analysis-2";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("cannot write the analysis: {0}")]
pub struct NoAnalysis(String);

pub type Analysed<T> = Result<T, NoAnalysis>;

#[derive(Default)]
pub(crate) struct Cache(Mutex<Option<Arc<Analysis>>>);

struct Analysis {
    shard: Shard,
    roles: Vec<Role>,
    stored: Stored,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    threads: Vec<ThreadTables>,
    reach: Reach,
    whole: Whole,
}

/// What holds for the whole run.
#[derive(Serialize, Deserialize)]
pub(super) struct Whole {
    pub causes: Vec<Cause>,
    pub path: PathTable,
    pub path_profile: PhaseTimes,
    pub ideal: Prediction,
    pub suspects: Suspects,
    pub knots: Vec<Knot>,
}

pub(super) struct Tables<'a> {
    pub shard: &'a Shard,
    threads: &'a [ThreadTables],
    pub reach: &'a Reach,
}

impl<'a> Tables<'a> {
    pub fn waits(&self, thread: ThreadId) -> Waits<'a> {
        self.threads[thread.index()].waits(self.shard)
    }

    pub fn needs(&self, thread: ThreadId) -> Table<'a, NEED_COLUMNS> {
        self.threads[thread.index()].needs.open(self.shard)
    }

    pub fn need_count(&self, window: TimeSpan) -> u64 {
        let tables = self.threads.iter().map(|thread| thread.needs.open(self.shard));
        tables
            .map(|it| {
                it.seek(window.end.0.max(0) as u64).saturating_sub(it.seek(window.start.0.max(0) as u64))
            })
            .sum()
    }

    pub fn wait_count(&self, window: TimeSpan) -> u64 {
        self.threads.iter().map(|thread| thread.waits(self.shard).overlapping(window).count() as u64).sum()
    }
}

/// Analyses the trace if that has not been done. Every other request here does so too, but one whose question keeps
/// changing would keep starting anew.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Prepare;

impl Request for Prepare {
    type Answer = Analysed<()>;

    fn work_out(&self, trace: &Trace, progress: &Progress) -> Result<Self::Answer, Cancelled> {
        analysed(trace, progress, |_, _, _| Ok(()))
    }
}

pub(super) fn analysed<T>(
    trace: &Trace,
    progress: &Progress,
    answer: impl FnOnce(&Run, &Tables, &Whole) -> Result<T, Cancelled>,
) -> Result<Analysed<T>, Cancelled> {
    let analysis = match trace.analysis.get(trace, progress) {
        Ok(analysis) => analysis,
        Err(cause) => return progress.check().map(|()| Err(NoAnalysis(cause.to_string()))),
    };
    analysis.shard.expect_unchanged();
    let Stored { threads, reach, whole } = &analysis.stored;
    let outcome =
        answer(&Run::new(trace, &analysis.roles), &Tables { shard: &analysis.shard, threads, reach }, whole);
    analysis.shard.expect_unchanged();
    outcome.map(Ok)
}

impl Cache {
    fn get(&self, trace: &Trace, progress: &Progress) -> io::Result<Arc<Analysis>> {
        let mut slot = loop {
            match self.0.try_lock() {
                Ok(slot) => break slot,
                // Damage to the index unwinds, and leaves the slot empty.
                Err(TryLockError::Poisoned(slot)) => break slot.into_inner(),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(2)),
            }
            progress.check()?;
        };
        if let Some(analysis) = &*slot {
            return Ok(analysis.clone());
        }
        let roles: Vec<_> = trace.catalog().definitions.functions.iter().map(Role::of).collect();
        let (shard, stored) = match trace.index.attachment(NAME) {
            Some(kept) => kept,
            None => {
                let run = Run::new(trace, &roles);
                trace.index.attach(NAME, |shard, scratch| build(&run, shard, scratch, progress))?
            }
        };
        Ok(slot.insert(Arc::new(Analysis { shard, roles, stored })).clone())
    }
}

fn build(run: &Run, shard: &ShardWriter, scratch: ShardWriter, progress: &Progress) -> io::Result<Stored> {
    let mut reach = Reach::new(run.trace.catalog().span);
    let (sorted, suspects) = links::sort(run, &reach, &scratch, progress)?;
    reach.finish();

    progress.begin("Finding waits", 0.4..0.55, sorted.rows());
    let (spilled, all) = (scratch.snapshot()?, run.threads().collect::<Vec<_>>());
    // Each range costs a search in every sorted run, so they are few.
    let ranges = all.par_chunks(all.len().div_ceil(16 * rayon::current_num_threads()).max(1));
    let written = ranges.map(|threads| {
        let first = u64::from(threads[0].0);
        let mut rows = sorted.merge(&spilled, first..first + threads.len() as u64).peekable();
        threads.iter().map(|&thread| ThreadTables::write(run, thread, &mut rows, shard, progress)).collect()
    });
    let mut threads = written.collect::<io::Result<Vec<Vec<_>>>>()?.concat();
    drop((spilled, scratch));
    let written = shard.snapshot()?;
    threads.par_iter_mut().try_for_each(|thread| thread.sum(&written, shard, progress))?;

    let (written, window) = (shard.snapshot()?, TimeSpan::ALL);
    let tables = Tables { shard: &written, threads: &threads, reach: &reach };
    progress.begin(
        "Finding causes",
        0.55..1.0,
        sorted.rows() + threads.iter().map(ThreadTables::wait_count).sum::<u64>(),
    );
    let path_and_knots = || {
        let path = critical_path::write(run, &tables, shard)?;
        let with_path = Tables { shard: &shard.snapshot()?, ..tables };
        let profile = critical_path::profile(run, &with_path, path, window, progress)?;
        io::Result::Ok((path, profile, buffering::find(run, &tables, progress)?))
    };
    let ideal = || replay::predict(run, &tables, WhatIf { window, change: Change::IdealNetwork }, progress);
    let (causes, (ideal, rest)) =
        rayon::join(|| causes::find(run, &tables, window, progress), || rayon::join(ideal, path_and_knots));
    let (causes, ideal) = (causes?, ideal?);
    let (path, path_profile, knots) = rest?;
    Ok(Stored { threads, reach, whole: Whole { causes, path, path_profile, ideal, suspects, knots } })
}
