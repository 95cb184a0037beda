//! The POP Centre of Excellence's efficiencies, for the ranks' main threads.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::finder::Run;
use crate::index::PathTotals;
use crate::model::{Function, Nanos, ThreadId, TimeClass, TimeSpan};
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

/// Some tools leave a moment unrecorded as they start, which is not worth doubting a figure for.
fn is_all_but_whole(not_recorded: Nanos, whole: Nanos) -> bool {
    not_recorded.share_of(whole) < 0.005
}

fn by_class(run: &Run, thread: ThreadId, window: TimeSpan) -> [Nanos; TimeClass::ALL.len()] {
    let (mut totals, mut times) = (PathTotals::default(), [Nanos::ZERO; TimeClass::ALL.len()]);
    run.trace.index.calls(thread).into_iter().for_each(|calls| calls.add_window(window, &mut totals));
    for (path, time, _) in totals.iter() {
        let function = &run.definitions[run.paths[path].function];
        if function.class != TimeClass::NotRecorded || function.name != Function::NOT_CREATED {
            times[function.class as usize] += time;
        }
    }
    times
}

/// Whether enough of a main thread's time in the window went unrecorded to doubt the figures.
pub(super) fn has_gaps(run: &Run, window: TimeSpan) -> bool {
    let catalog = run.trace.catalog();
    catalog.main_threads().into_par_iter().any(|thread| {
        let not_recorded = by_class(run, thread, window)[TimeClass::NotRecorded as usize];
        !is_all_but_whole(not_recorded, window.clip(catalog.span).length())
    })
}

/// The main threads' time in the window, less what was not recorded. It needs no analysis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordedTime(pub TimeSpan);

impl Lookup for RecordedTime {
    type Answer = Nanos;

    fn answer(&self, trace: &Trace) -> Nanos {
        recorded_time(&Run::new(trace, &[]), self.0)
    }
}

pub(super) fn recorded_time(run: &Run, window: TimeSpan) -> Nanos {
    let times =
        run.trace.catalog().main_threads().into_par_iter().map(|thread| by_class(run, thread, window));
    times.map(|times| times.into_iter().sum::<Nanos>() - times[TimeClass::NotRecorded as usize]).sum()
}

/// `ideal` is how long the window takes on an ideal network. `None` if any rank was recorded for only part of the
/// window, or if nothing useful was done.
pub(super) fn of(run: &Run, window: TimeSpan, ideal: Nanos) -> Option<Efficiency> {
    let catalog = run.trace.catalog();
    let by_class = |thread, window| by_class(run, thread, window);
    // Some tools add ranks that only hold counters, and ranks may be left out. Neither was seen to take part.
    let takes_part = |&thread: &_| by_class(thread, TimeSpan::ALL)[TimeClass::Mpi as usize] > Nanos::ZERO;
    let threads = catalog.main_threads().into_par_iter().filter(takes_part);
    let useful = threads.map(|thread| {
        let times = by_class(thread, window);
        is_all_but_whole(times[TimeClass::NotRecorded as usize], window.clip(catalog.span).length())
            .then(|| times[TimeClass::Useful as usize] + times[TimeClass::OpenMp as usize])
    });
    let useful: Vec<Nanos> = useful.collect::<Option<_>>()?;
    let most = useful.iter().copied().max().filter(|&most| most > Nanos::ZERO)?;
    let (elapsed, ideal) = (window.clip(catalog.span).length(), ideal.max(most));
    let load_balance = useful.iter().map(|time| time.share_of(most)).sum::<f64>() / useful.len() as f64;
    Some(Efficiency {
        parallel: load_balance * most.share_of(elapsed),
        load_balance,
        communication: most.share_of(elapsed),
        serialisation: most.share_of(ideal),
        transfer: ideal.share_of(elapsed),
    })
}
