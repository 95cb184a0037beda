//! The figures of the Summary page.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::profile::{by_function, path_totals};
use super::{FunctionTotals, Lookup, Statistics, Trace};
use crate::index::PathTotals;
use crate::model::{FunctionId, Nanos, TimeClass, TimeSpan};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SummaryRequest;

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

impl Lookup for SummaryRequest {
    type Answer = Summary;

    fn answer(&self, trace: &Trace) -> Summary {
        const TOP_FUNCTIONS: usize = 8;
        let (catalog, contents) = (&trace.catalog, &trace.index.contents);
        let class_of = |function: FunctionId| catalog.definitions[function].class;
        let any_recorded = |totals: &PathTotals| {
            totals.iter().any(|(path, ..)| class_of(contents.paths[path].function) != TimeClass::NotRecorded)
        };
        let (recorded_ranks, totals) = (catalog.main_threads().par_iter())
            .map(|&thread| path_totals(trace, &[thread], TimeSpan::ALL))
            .map(|totals| (u32::from(any_recorded(&totals)), totals))
            .reduce_with(|(a, mine), (b, theirs)| (a + b, mine.join(theirs)))
            .unwrap_or_default();

        let mut times = [Nanos::ZERO; TimeClass::ALL.len()];
        for (path, time, _) in totals.iter() {
            let mut classes = contents.paths.chain(path).map(|path| class_of(contents.paths[path].function));
            // The program's functions keep their own colour within a parallel region, and count as part of it.
            let class = match class_of(contents.paths[path].function) {
                TimeClass::Useful if classes.any(|class| class == TimeClass::OpenMp) => TimeClass::OpenMp,
                class => class,
            };
            times[class as usize] += time;
        }
        let time_in = |class: TimeClass| times[class as usize];
        let functions = by_function(trace, &totals, None).into_iter();
        let counts = contents.message_counts;
        Summary {
            ranks: catalog.definitions.rank_count(),
            recorded_ranks,
            nodes: catalog.definitions.node_count(),
            duration: catalog.span.length(),
            mpi: time_in(TimeClass::Mpi),
            openmp: time_in(TimeClass::OpenMp),
            other: time_in(TimeClass::Useful) + time_in(TimeClass::Overhead),
            not_recorded: time_in(TimeClass::NotRecorded),
            messages: counts.matched,
            message_bytes: counts.matched_bytes,
            one_ended: counts.one_ended,
            unmatched: counts.unmatched,
            reversed: counts.reversed,
            collectives: trace.index.collectives().count(),
            top_counted: Statistics { per_rank: false }
                .answer(trace)
                .into_iter()
                .take(TOP_FUNCTIONS)
                .collect(),
            top_mpi: functions
                .filter(|row| class_of(row.function) == TimeClass::Mpi)
                .take(TOP_FUNCTIONS)
                .collect(),
        }
    }
}
