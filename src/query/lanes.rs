//! What a lane of the timeline shows of a thread, under a scope.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::mixer::{Mix, Mixer, Paint};
use super::walk::{steps_in, walk};
use super::{Scope, ShownFunction, Sieve, Trace};
use crate::index::{ColumnSink, Columns, Fidelity, PathId, Paths, ThreadCalls};
use crate::model::{Cancelled, FunctionId, Progress, Rank, ThreadId, Time, TimeClass};

/// One thread's row of the timeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Lane {
    pub thread: ThreadId,
    /// The calls at this depth among those that the filter keeps, 0 being the outermost; or with `None` whichever
    /// is innermost.
    pub depth: Option<u32>,
}

/// Which call of a path a lane shows.
pub(super) struct LaneView<'a> {
    paths: &'a Paths,
    rank: Rank,
    depth: Option<u32>,
    /// `None` where it keeps all the rank's calls.
    filter: Option<&'a Sieve>,
}

impl<'a> LaneView<'a> {
    pub fn new(trace: &'a Trace, filter: Option<&'a Sieve>, lane: Lane) -> Self {
        let rank = trace.catalog.definitions[lane.thread].rank;
        let filter = filter.filter(|it| it.call_verdict(None, Some(rank), None) != Some(true));
        Self { paths: &trace.index.contents.paths, rank, depth: lane.depth, filter }
    }

    /// `start` tells when a call of the path began, and is asked only where the filter needs to know.
    fn shown(&self, path: PathId, start: impl Fn(PathId) -> Time) -> Option<PathId> {
        let Some(filter) = self.filter else {
            return self.depth.map_or(Some(path), |depth| self.paths.at_depth(path, depth));
        };
        let mut kept = self.paths.chain(path).filter(|&call| {
            let function = self.paths[call].function;
            (filter.call_verdict(Some(function), Some(self.rank), None))
                .unwrap_or_else(|| filter.keeps_call(function, self.rank, start(call)))
        });
        let Some(depth) = self.depth else { return kept.next() };
        let calls: Vec<_> = kept.filter(|&call| call != PathId::ROOT).collect();
        calls.into_iter().nth_back(depth as usize)
    }

    /// What it shows from `row` on, whose path is `path`.
    pub fn shown_at(&self, calls: ThreadCalls, row: u64, path: PathId) -> Option<PathId> {
        self.shown(path, |call| {
            let enter = if call == PathId::ROOT { 0 } else { calls.call_around(row, call).start };
            calls.steps().cursor().step(enter).time
        })
    }
}

/// Cuts lanes into columns, in the quickest way that the scope allows.
pub(super) struct LaneCutter<'a> {
    trace: &'a Trace,
    scope: &'a Scope,
    columns: &'a Columns,
    progress: &'a Progress,
    grouped: bool,
    /// What the function groups need.
    fidelity: Fidelity,
    /// Function and rank do not decide on a call, so each has to be looked at.
    walks: bool,
}

impl<'a> LaneCutter<'a> {
    /// `threads` are those of all lanes to come. Unless `grouped`, each function is painted as itself.
    pub fn new(
        (trace, scope): (&'a Trace, &'a Scope),
        columns: &'a Columns,
        grouped: bool,
        threads: impl Iterator<Item = ThreadId>,
        progress: &'a Progress,
    ) -> Self {
        let walks = scope.sieves().any(Sieve::looks_at_call_times);
        let fidelity = if grouped { fidelity_for_groups(trace, scope) } else { Fidelity::Classes };
        let units =
            threads.map(|thread| if walks { steps_in(trace, thread, columns.whole()) } else { 1 }).sum();
        /// This many lanes take about a tenth of a second.
        const MANY: u64 = 1000;
        if fidelity != Fidelity::Classes || !leaves_calls_alone(scope) || units > MANY {
            progress.begin("Drawing calls", 0.0..1.0, units);
        }
        Self { trace, scope, columns, progress, grouped, fidelity, walks }
    }

    /// Hands `take` the columns in which the thread ran, from left to right.
    pub fn cut(&self, lane: Lane, take: impl FnMut(Range<usize>, Mix)) -> Result<(), Cancelled> {
        let Self { trace, scope, columns, .. } = *self;
        let (definitions, paths) = (&trace.catalog.definitions, &trace.index.contents.paths);
        let (view, tag) = (LaneView::new(trace, Some(&scope.filter), lane), scope.tag.as_ref());
        let painted = |function: FunctionId, start: Option<Time>| {
            let shown =
                if self.grouped { scope.functions.of(function) } else { ShownFunction::One(function) };
            let tagged =
                tag.is_some_and(|tag| tag.call_verdict(Some(function), Some(view.rank), start) == Some(true));
            (Paint { class: scope.functions.class(shown, definitions), shown }, tagged)
        };
        let of_path = |path| {
            let shown = view.shown(path, |_| unreachable!("a filter that needs start times is walked"))?;
            Some(painted(paths[shown].function, None))
        };
        let mut mixer = Mixer::new(columns, of_path, take);

        if !self.walks {
            let by_function = |sieve: &Sieve| sieve.call_verdict(None, Some(view.rank), None).is_none();
            let fidelity = if scope.sieves().any(by_function) { Fidelity::Paths } else { self.fidelity };
            if let Some(calls) = trace.index.calls(lane.thread) {
                calls.paint_columns(columns, fidelity, &mut mixer);
            }
            return self.progress.advance(1);
        }
        let mut open = 0;
        walk(trace, lane.thread, columns.whole(), &scope.filter, self.progress, |stretch| {
            let call = match lane.depth {
                None => stretch.kept.last(),
                Some(depth) => {
                    stretch.kept.iter().filter(|call| call.path != PathId::ROOT).nth(depth as usize)
                }
            };
            mixer.add_stretch(
                &mut open,
                stretch.span,
                call.map(|call| painted(call.function, Some(call.start))),
            );
        })?;
        if open < columns.count() {
            mixer.close(open);
        }
        Ok(())
    }
}

/// Whether the scope neither rejects nor tags any call.
pub(super) fn leaves_calls_alone(scope: &Scope) -> bool {
    scope.filter.call_verdict(None, None, None) == Some(true)
        && scope.tag.as_ref().is_none_or(|tag| tag.call_verdict(None, None, None) == Some(false))
}

/// A group that holds part of a class may lead by its many lesser functions. One that holds parts of two also moves
/// their time between the classes, whose shares are to be exact.
pub(super) fn fidelity_for_groups(trace: &Trace, scope: &Scope) -> Fidelity {
    if scope.functions.is_plain() {
        return Fidelity::Classes;
    }
    let (definitions, mut groups) = (&trace.catalog.definitions, [None; TimeClass::ALL.len()]);
    let (mut splits, mut mixes) = (false, false);
    for (function, id) in definitions.functions.iter().zip(0..) {
        let shown = scope.functions.of(FunctionId(id));
        let group = Some(shown).filter(|shown| matches!(shown, ShownFunction::Group(_)));
        splits |= *groups[function.class as usize].get_or_insert(group) != group;
        mixes |= scope.functions.class(shown, definitions) != function.class;
    }
    match (splits, mixes) {
        (false, _) => Fidelity::Classes,
        (true, false) => Fidelity::MainFunctions,
        (true, true) => Fidelity::Paths,
    }
}
