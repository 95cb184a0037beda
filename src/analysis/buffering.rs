//! Finds sends that only ended because MPI buffered them, by running the calls with every send synchronous.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::cache::Tables;
use super::finder::Run;
use super::needs::{Bond, NEED_COLUMNS, NeedRow, OperationId, Operations};
use super::roles::{Role, WaitKind};
use crate::index::{Cursor, PathId};
use crate::model::{Cancelled, Moment, Progress, Rank, ThreadId, TimeSpan};

/// Threads that would have waited for each other for ever.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Knot {
    /// The first send at its place that was buffered.
    pub send: Moment,
    pub ranks: Vec<Rank>,
    pub count: u64,
}

struct Lane<'a> {
    needs: Cursor<'a, NEED_COLUMNS>,
    later: std::ops::Range<u64>,
    /// The need that it stands at. It has entered that call.
    next: Option<NeedRow>,
    /// Its position on the stack of threads that are being driven on.
    driven: Option<usize>,
}

impl Lane<'_> {
    fn pass(&mut self) {
        self.next = self.later.next().map(|row| NeedRow::from_row(self.needs.row(row)));
    }

    /// Where times are equal it counts as there, so that a coarse clock makes no knot.
    fn has_reached(&self, moment: Moment) -> bool {
        self.next.is_none_or(|next| next.end >= moment.time)
    }
}

struct Search<'a> {
    run: &'a Run<'a>,
    lanes: Vec<Lane<'a>>,
    operations: Operations<'a>,
    /// The entries that are not yet known to be reached, and how many members have yet to pass.
    gathering: FxHashMap<OperationId, (Vec<Moment>, usize)>,
    knots: BTreeMap<PathId, Knot>,
}

pub(super) fn find(run: &Run, tables: &Tables, progress: &Progress) -> Result<Vec<Knot>, Cancelled> {
    let lane = |thread| {
        let needs = tables.needs(thread);
        let mut lane = Lane { needs: needs.cursor(), later: 0..needs.rows(), next: None, driven: None };
        lane.pass();
        lane
    };
    let (lanes, operations) = (run.threads().map(lane).collect(), Operations::of(run.trace));
    let mut search =
        Search { run, lanes, operations, gathering: FxHashMap::default(), knots: BTreeMap::new() };
    let mut steps = 0_u64;
    // Each thread on the stack is driven to a moment that the one below it needs.
    for thread in run.trace.catalog().ranks.concat() {
        let mut stack = vec![Moment { thread, time: TimeSpan::ALL.end }];
        search.lanes[thread.index()].driven = Some(0);
        while !stack.is_empty() {
            search.step(&mut stack);
            steps += 1;
            if steps.is_multiple_of(1 << 16) {
                progress.check()?;
            }
        }
    }
    let mut knots: Vec<_> = search.knots.into_values().collect();
    knots.sort_by_key(|knot| knot.send.time);
    Ok(knots)
}

impl Search<'_> {
    #[inline]
    fn step(&mut self, stack: &mut Vec<Moment>) {
        let goal = stack[stack.len() - 1];
        let lane = &mut self.lanes[goal.thread.index()];
        let Some(next) = lane.next.filter(|_| !lane.has_reached(goal)) else {
            lane.driven = None;
            stack.pop();
            return;
        };
        let Some(missing) = self.missing(next) else { return self.lanes[goal.thread.index()].pass() };
        let Some(start) = self.lanes[missing.thread.index()].driven else {
            self.lanes[missing.thread.index()].driven = Some(stack.len());
            return stack.push(missing);
        };
        // The threads from `start` on wait in a circle. Where no send in it was buffered, the trace is at fault.
        let circle: Vec<ThreadId> = stack[start..].iter().map(|goal| goal.thread).collect();
        let is_buffered = |thread: &ThreadId| {
            self.lanes[thread.index()].next.is_some_and(|it| it.need.bond == Bond::Buffered)
        };
        let loosened = circle.iter().position(is_buffered);
        if let Some(position) = loosened {
            self.note(circle[position], &circle);
        }
        let kept = start + loosened.unwrap_or(circle.len() - 1);
        stack.drain(kept + 1..).for_each(|goal| self.lanes[goal.thread.index()].driven = None);
        self.lanes[stack[kept].thread.index()].pass();
    }

    /// A moment that `row` needs and that its thread has not reached.
    #[inline]
    fn missing(&mut self, NeedRow { need, .. }: NeedRow) -> Option<Moment> {
        let lanes = &self.lanes;
        let is_missing = |moment: &Moment| !lanes[moment.thread.index()].has_reached(*moment);
        if need.bond == Bond::Polls || need.kind == WaitKind::Finalize {
            return None;
        }
        let Some(id) = need.all_of.filter(|_| need.kind != WaitKind::EarlyScan) else {
            return Some(Moment { thread: need.source.thread, time: need.source.time }).filter(is_missing);
        };
        let (entries, left) = self.gathering.entry(id).or_insert_with(|| {
            let entries: Vec<_> =
                self.operations.get(id).all_members().map(|it| it.operation.posted).collect();
            let members = if need.kind == WaitKind::EarlyReduce { 1 } else { entries.len() };
            (entries, members)
        });
        while entries.pop_if(|entry| !is_missing(entry)).is_some() {}
        let missing = entries.last().copied();
        *left = left.saturating_sub(missing.is_none().into());
        if *left == 0 {
            self.gathering.remove(&id);
        }
        missing
    }

    fn note(&mut self, thread: ThreadId, circle: &[ThreadId]) {
        let call_of =
            |thread: ThreadId| self.run.calls(thread)?.holding(self.lanes[thread.index()].next?.enter);
        // A call that takes whichever request is ready might have taken another.
        let has_choice = circle.iter().any(|&it| call_of(it).is_none_or(|call| call.role == Role::WaitAny));
        let Some(call) = call_of(thread).filter(|_| !has_choice) else { return };
        let knot = self.knots.entry(call.path).or_insert_with(|| {
            let ranks = circle.iter().map(|&thread| self.run.definitions[thread].rank).collect();
            Knot { send: Moment { thread, time: call.span.start }, ranks, count: 0 }
        });
        knot.count += 1;
    }
}
