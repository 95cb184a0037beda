//! The POP Centre of Excellence's efficiencies, for the ranks' main threads.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::index::PathTotals;
use crate::model::{Function, Nanos, TimeClass, TimeSpan};
use crate::query::{Lookup, Trace};

/// Fractions. `parallel` is `load_balance × communication`, and `communication` is `serialisation × transfer`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Efficiency {
    pub parallel: f64,
    pub load_balance: f64,
    pub communication: f64,
    pub serialisation: f64,
    pub transfer: f64,
}

impl Efficiency {
    pub fn named(&self) -> [(&'static str, f64); 5] {
        [
            ("Parallel", self.parallel),
            ("Load balance", self.load_balance),
            ("Communication", self.communication),
            ("Serialisation", self.serialisation),
            ("Transfer", self.transfer),
        ]
    }
}

type ByClass = [Nanos; TimeClass::ALL.len()];

/// Each main thread's time in a window.
pub(super) struct MainTimes {
    elapsed: Nanos,
    threads: Vec<ByClass>,
}

impl MainTimes {
    pub fn within(trace: &Trace, window: TimeSpan) -> Self {
        let (catalog, paths) = (trace.catalog(), &trace.index.contents.paths);
        let by_class = |thread| {
            let (mut totals, mut times) = (PathTotals::default(), ByClass::default());
            trace.index.calls(thread).into_iter().for_each(|calls| calls.add_window(window, &mut totals));
            for (path, time, _) in totals.iter() {
                let function = &catalog.definitions[paths[path].function];
                if function.class != TimeClass::NotRecorded || function.name != Function::NOT_CREATED {
                    times[function.class as usize] += time;
                }
            }
            times
        };
        let threads = catalog.main_threads().into_par_iter().map(by_class).collect();
        Self { elapsed: window.clip(catalog.span).length(), threads }
    }

    /// Some tools leave a moment unrecorded as they start, which is not worth doubting a figure for.
    fn is_all_but_whole(&self, times: &ByClass) -> bool {
        times[TimeClass::NotRecorded as usize].share_of(self.elapsed) < 0.005
    }

    /// Whether enough of some thread's time went unrecorded to doubt the figures.
    pub fn have_gaps(&self) -> bool {
        !self.threads.iter().all(|times| self.is_all_but_whole(times))
    }

    pub fn recorded(&self) -> Nanos {
        let recorded =
            |times: &ByClass| times.iter().copied().sum::<Nanos>() - times[TimeClass::NotRecorded as usize];
        self.threads.iter().map(recorded).sum()
    }

    /// `ideal` is how long the window takes on an ideal network. `None` if any rank was recorded for only part of the
    /// window, or if nothing useful was done.
    pub fn efficiency(&self, whole_run: &Self, ideal: Nanos) -> Option<Efficiency> {
        // Some tools add ranks that only hold counters, and ranks may be left out. Neither was seen to take part.
        let threads = self.threads.iter().zip(&whole_run.threads);
        let useful =
            threads.filter(|(_, all)| all[TimeClass::Mpi as usize] > Nanos::ZERO).map(|(times, _)| {
                self.is_all_but_whole(times)
                    .then(|| times[TimeClass::Useful as usize] + times[TimeClass::OpenMp as usize])
            });
        let useful: Vec<Nanos> = useful.collect::<Option<_>>()?;
        let most = useful.iter().copied().max().filter(|&most| most > Nanos::ZERO)?;
        let ideal = ideal.max(most);
        let load_balance = useful.iter().map(|time| time.share_of(most)).sum::<f64>() / useful.len() as f64;
        Some(Efficiency {
            parallel: load_balance * most.share_of(self.elapsed),
            load_balance,
            communication: most.share_of(self.elapsed),
            serialisation: most.share_of(ideal),
            transfer: ideal.share_of(self.elapsed),
        })
    }
}

/// The main threads' time in the window, less what was not recorded. It needs no analysis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordedTime(pub TimeSpan);

impl Lookup for RecordedTime {
    type Answer = Nanos;

    fn answer(&self, trace: &Trace) -> Nanos {
        MainTimes::within(trace, self.0).recorded()
    }
}
