//! Whose a thread's time is under a scope, for the charts that add many threads up.

use super::kept::kept_call;
use super::{Scope, ShownFunction, Sieve, Trace};
use crate::index::PathId;
use crate::model::{FunctionId, Progress, Rank, Time};

/// What some time counts as, and whether it is tagged.
pub(super) type Owner = (ShownFunction, bool);

#[derive(Clone, Copy)]
pub(super) struct Census<'a> {
    pub trace: &'a Trace,
    pub scope: &'a Scope,
    pub progress: &'a Progress,
    /// Function and rank do not decide on a call, so each has to be looked at.
    pub walks: bool,
}

impl<'a> Census<'a> {
    pub fn new(trace: &'a Trace, scope: &'a Scope, progress: &'a Progress) -> Self {
        Self { trace, scope, progress, walks: scope.sieves().any(Sieve::looks_at_call_times) }
    }

    pub fn owner_of_call(&self, function: FunctionId, rank: Rank, start: Option<Time>) -> Owner {
        let tags = |tag: &Sieve| tag.call_verdict(Some(function), Some(rank), start) == Some(true);
        (self.scope.functions.of(function), self.scope.tag.as_ref().is_some_and(tags))
    }

    /// Unless it `walks`.
    pub fn by_path(self) -> ByPath<'a> {
        let known = vec![(0, 0); self.trace.index.contents.paths.ids().len()];
        let depends_on_rank = self.scope.sieves().any(Sieve::looks_at_call_ranks);
        ByPath { census: self, known, round: 1, rank: Rank(0), depends_on_rank }
    }
}

/// Remembers a number for the owner of each path.
pub(super) struct ByPath<'a> {
    census: Census<'a>,
    /// By path, its number and the `round` in which that was found.
    known: Vec<(u32, u32)>,
    round: u32,
    rank: Rank,
    depends_on_rank: bool,
}

impl ByPath<'_> {
    pub fn turn_to(&mut self, rank: Rank) {
        self.round += u32::from(self.depends_on_rank);
        self.rank = rank;
    }

    #[inline]
    pub fn get(&mut self, path: PathId, number_of: impl FnOnce(Option<Owner>) -> usize) -> usize {
        if self.known[path.0 as usize].1 != self.round {
            self.known[path.0 as usize] = (number_of(self.owner(path)) as u32, self.round);
        }
        self.known[path.0 as usize].0 as usize
    }

    #[cold]
    fn owner(&self, path: PathId) -> Option<Owner> {
        let Census { trace, scope, .. } = self.census;
        let call = kept_call(trace, &scope.filter, path, self.rank)?;
        Some(self.census.owner_of_call(trace.index.contents.paths[call].function, self.rank, None))
    }
}
