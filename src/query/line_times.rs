//! MPI time by source line.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::kept::{Spent, by_shown_function, kept_totals};
use super::{Request, Scope, ShownFunction, Trace};
use crate::model::{Cancelled, Nanos, Progress, SiteId, TimeClass, TimeSpan};

/// Each line of `file` that is on the stack of an MPI call gets that call's self time within the window, once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MpiTimeByLine {
    /// The path that the compiler saw.
    pub file: String,
    pub window: TimeSpan,
    pub scope: Arc<Scope>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineTimes {
    /// For each line its functions, by falling time.
    pub lines: BTreeMap<u32, Vec<(ShownFunction, Spent)>>,
    /// All MPI time in the window, from whichever file.
    pub mpi_time: Nanos,
}

impl Request for MpiTimeByLine {
    type Answer = LineTimes;

    fn work_out(&self, trace: &Trace, progress: &Progress) -> Result<LineTimes, Cancelled> {
        let (scope, paths) = (&*self.scope, &trace.index.contents.paths);
        let mut totals = kept_totals(
            trace,
            &Vec::from_iter(scope.processes.threads()),
            self.window,
            &scope.filter,
            progress,
        )?;
        totals.retain(|&path, _| trace.catalog.definitions[paths[path].function].class == TimeClass::Mpi);

        let mut lines_of = FxHashMap::<SiteId, BTreeSet<u32>>::default();
        let mut by_line = BTreeMap::<u32, Vec<_>>::new();
        for (&path, &spent) in &totals {
            let lines = lines_of.entry(paths[path].site).or_insert_with_key(|&site| {
                let places = trace.sources().stack(site).into_iter().filter_map(|frame| frame.location.ok());
                places.filter(|place| place.file == self.file).map(|place| place.line).collect()
            });
            lines.iter().for_each(|&line| by_line.entry(line).or_default().push((path, spent)));
        }
        let lines = by_line.into_iter().map(|(line, paths)| (line, by_shown_function(trace, scope, paths)));
        Ok(LineTimes { lines: lines.collect(), mpi_time: totals.values().map(|spent| spent.time).sum() })
    }
}
