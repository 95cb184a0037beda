//! What a thread did in a stretch of time.

use serde::{Deserialize, Serialize};

use super::finder::{Calls, Run};
use super::roles::Role;
use crate::index::{PathId, PathTotals};
use crate::model::{FunctionId, Nanos, SiteId, TimeSpan};

/// A part of the program: a function as called from one place, or the user code before one MPI call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Phase {
    pub function: FunctionId,
    /// That of the call; or with `before`, that of the MPI call.
    pub site: SiteId,
    pub before: Option<FunctionId>,
}

impl Phase {
    /// For what the trace does not hold.
    pub const UNKNOWN: Self =
        Self { function: FunctionId::NOT_RECORDED, site: SiteId::UNKNOWN, before: None };

    /// `next` is the MPI call that follows, or the root if none does.
    #[inline]
    pub(super) fn of(run: &Run, path: PathId, next: PathId) -> Self {
        let (own, next_call) = (&run.paths[path], &run.paths[next]);
        let has_place = own.site != SiteId::UNKNOWN && own.function != FunctionId::USER_CODE;
        if has_place
            || next == PathId::ROOT
            || run.role(path) != Role::NotMpi
            || own.function == FunctionId::NOT_RECORDED
        {
            return Self { function: own.function, site: own.site, before: None };
        }
        Self { function: own.function, site: next_call.site, before: Some(next_call.function) }
    }
}

/// Time by phase. A phase may come more than once until [`Self::settle`].
#[derive(Default)]
pub(super) struct Activity(pub Vec<(Phase, Nanos)>);

impl Activity {
    /// Adds `span`, which ends no later than step `row` does.
    ///
    /// The steps near its end are read one by one. For the rest the index's sums serve, which do not know what
    /// followed: there, user code counts towards the earliest MPI call that was read.
    #[inline]
    pub fn add(&mut self, run: &Run, calls: &mut Calls, row: u64, span: TimeSpan) {
        const MOST_READ: u64 = 256;
        let last = calls.step(row);
        let is_mpi = |path| run.role(path) != Role::NotMpi;
        let (mut end, mut next) = (span.end, if is_mpi(last.path) { last.path } else { PathId::ROOT });
        for row in (row.saturating_sub(MOST_READ)..=row).rev() {
            let step = calls.step(row);
            let start = step.time.max(span.start);
            if start < end {
                self.push(Phase::of(run, step.path, next), end - start);
                end = start;
            }
            if step.time <= span.start || row == 0 {
                return;
            } else if is_mpi(step.path) {
                next = step.path;
            }
        }
        let mut totals = PathTotals::default();
        calls.calls.add_window(TimeSpan::new(span.start, end), &mut totals);
        self.0.extend(totals.iter().map(|(path, time, _)| (Phase::of(run, path, next), time)));
    }

    #[inline]
    pub fn take_off(&mut self, run: &Run, call: PathId, waited: Nanos) {
        self.push(Phase::of(run, call, call), Nanos::ZERO - waited);
    }

    /// A loop has few phases, and merging them here leaves next to nothing to sort.
    #[inline(always)]
    fn push(&mut self, phase: Phase, time: Nanos) {
        match self.0.iter_mut().rev().take(8).find(|(known, _)| *known == phase) {
            Some((_, sum)) => *sum += time,
            None => self.0.push((phase, time)),
        }
    }

    /// Leaves each phase once, in order.
    #[inline]
    pub fn settle(&mut self) {
        self.0.sort_unstable_by_key(|&(phase, _)| phase);
        self.0.dedup_by(|later, kept| {
            let is_same = later.0 == kept.0;
            if is_same {
                kept.1 += later.1;
            }
            is_same
        });
    }

    /// Once settled.
    #[inline]
    pub fn time_in_function(&self, function: FunctionId) -> Nanos {
        let from_it = self.0[self.0.partition_point(|(phase, _)| phase.function < function)..].iter();
        from_it
            .take_while(|(phase, _)| phase.function == function)
            .map(|&(_, time)| time.max(Nanos::ZERO))
            .sum()
    }

    /// Once settled.
    #[inline]
    pub fn time_in(&self, phase: Phase) -> Nanos {
        self.0
            .binary_search_by_key(&phase, |&(phase, _)| phase)
            .map_or(Nanos::ZERO, |at| self.0[at].1.max(Nanos::ZERO))
    }
}
