//! The scans behind [`Peaks`](super::Peaks). An event that cannot change its column is neither decoded nor sifted.

use std::ops::Range;

use rayon::prelude::*;

use super::peaks::{Contest, Peak, PeakAttribute, PeakEvent, Top};
use super::{PIECE_ROWS, Slots, pieces};
use crate::index::{MessageList, OperationList, PathId};
use crate::model::{Cancelled, FunctionId, Message, Nanos, Participation, Progress, Rank, ThreadId, Time};
use crate::query::calls::call_at_row;
use crate::query::{Scope, Trace};

pub(super) struct Scan<'a> {
    pub trace: &'a Trace,
    pub scope: &'a Scope,
    pub slots: Slots,
    pub attribute: PeakAttribute,
    pub progress: &'a Progress,
}

/// A call's thread, the row that enters it, and its path.
type CallKey = (ThreadId, u64, PathId);

impl Scan<'_> {
    /// Each task is some rows of a list.
    fn run<L: Sync, E: Copy + Ord + Send>(
        &self,
        stage: &'static str,
        tasks: &[(L, Range<u64>)],
        scan: impl Fn(&L, Range<u64>, &mut [Contest<E>]) + Sync,
        describe: impl Fn(E) -> PeakEvent,
    ) -> Result<Vec<Peak>, Cancelled> {
        self.progress.begin(stage, 0.0..1.0, tasks.iter().map(|(_, rows)| rows.end - rows.start).sum());
        let empty = || vec![Contest::<E>::EMPTY; self.slots.count];
        let parts = tasks.par_iter().try_fold(empty, |mut contests, (list, rows)| {
            scan(list, rows.clone(), &mut contests);
            self.progress.advance(rows.end - rows.start).map(|()| contests)
        });
        let contests = parts.try_reduce_with(|mut contests, more| {
            contests.iter_mut().zip(more).for_each(|(contest, more)| contest.absorb(more));
            Ok(contests)
        });
        let contests = contests.transpose()?.into_iter().flatten().enumerate();
        Ok(contests.filter_map(|(slot, contest)| contest.outcome(self.slots.span(slot), &describe)).collect())
    }

    pub fn calls(&self) -> Result<Vec<Peak>, Cancelled> {
        let (trace, window) = (self.trace, self.slots.window);
        let tasks_of = |&thread: &ThreadId| {
            let rank = trace.catalog.definitions[thread].rank;
            let may_pass = self.scope.filter.call_verdict(None, Some(rank), None) != Some(false);
            let steps = trace.index.calls(thread).filter(|_| may_pass).map(|calls| calls.steps());
            let rows = steps.map_or(0..0, |steps| steps.seek(window.start)..steps.seek(window.end));
            pieces(rows, PIECE_ROWS).map(move |rows| (thread, rows))
        };
        let threads = self.scope.processes.groups.par_iter().flat_map_iter(|group| &group.threads);
        let tasks: Vec<_> = threads.flat_map_iter(tasks_of).collect();
        let describe = |(thread, row, path): CallKey| {
            let calls = trace.index.calls(thread).expect("it was scanned");
            PeakEvent::Call(call_at_row(trace, thread, calls, row, path))
        };
        self.run(
            "Scanning calls",
            &tasks,
            |&thread, rows, found| self.scan_calls(thread, rows, found),
            describe,
        )
    }

    /// Looks at the calls that `rows` enter.
    fn scan_calls(&self, thread: ThreadId, rows: Range<u64>, contests: &mut [Contest<CallKey>]) {
        let (Scope { filter, tag, .. }, index) = (self.scope, &self.trace.index);
        let (calls, rank) =
            (index.calls(thread).expect("it has rows"), self.trace.catalog.definitions[thread].rank);
        let tag = tag.as_ref().filter(|tag| tag.call_verdict(None, Some(rank), None) != Some(false));
        let mut offer = |(row, path, time): (u64, PathId, Time), end: Time| {
            let (contest, value) = (&mut contests[self.slots.of(time)], (end - time).seconds());
            if !contest.is_open_to(value, time, tag.is_some()) {
                return;
            }
            let function = index.contents.paths[path].function;
            if function != FunctionId::NOT_RECORDED && filter.keeps_call(function, rank, time) {
                let is_tagged = tag.is_some_and(|tag| tag.keeps_call(function, rank, time));
                contest.add(Top { value, time, event: (thread, row, path) }, is_tagged);
            }
        };
        let (mut cursor, mut open) = (calls.steps().cursor(), Vec::new());
        for row in rows.clone() {
            let step = cursor.step(row);
            if step.enters {
                open.push((row, step.path, step.time));
            } else if let Some(call) = open.pop() {
                offer(call, step.time);
            }
        }
        // The index lists long calls, so their ends are found without scanning up to them.
        for call in open {
            offer(call, cursor.step(calls.call_around(rows.end - 1, call.1).end).time);
        }
    }

    pub fn messages(&self) -> Result<Vec<Peak>, Cancelled> {
        let Scope { processes, filter, .. } = self.scope;
        let senders = (0..self.trace.catalog.definitions.rank_count()).into_par_iter().map(Rank);
        let senders = senders.filter(|&rank| {
            processes.of_rank(rank).is_some() && filter.message_verdict(Some(rank), None) != Some(false)
        });
        let tasks_of = |sender: Rank| {
            let mut lists: Vec<_> = self.trace.index.sent_by(sender).by_length(self.slots.window).collect();
            // Slow messages first, since they rule out whole columns of quick ones.
            lists.reverse();
            lists.into_iter().flat_map(move |(list, rows, longest)| {
                pieces(rows, PIECE_ROWS).map(move |rows| ((sender, list, longest), rows))
            })
        };
        let tasks: Vec<_> = senders.flat_map_iter(tasks_of).collect();
        let scan = |&list: &_, rows, found: &mut [_]| self.scan_messages(list, rows, found);
        self.run("Scanning messages", &tasks, scan, PeakEvent::Message)
    }

    fn scan_messages(
        &self,
        (sender, list, longest): (Rank, MessageList, Nanos),
        rows: Range<u64>,
        contests: &mut [Contest<Message>],
    ) {
        let Scope { processes, filter, tag, .. } = self.scope;
        let tag = tag.as_ref().filter(|tag| tag.message_verdict(Some(sender), None) != Some(false));
        let (mut cursor, mut row) = (list.cursor(), rows.start);
        let most = self.most(longest);
        while row < rows.end {
            let (time, duration, bytes) = cursor.outline(row);
            let slot = self.slots.of(time);
            let contest = &mut contests[slot];
            if !contest.is_open_to(most, time, tag.is_some()) {
                row = cursor.first_from(row + 1..rows.end, self.slots.span(slot).end);
                continue;
            }
            if let Some(value) = self.attribute.of(duration, bytes)
                && contest.is_open_to(value, time, tag.is_some())
            {
                let event = cursor.message(row);
                if processes.of_rank(event.envelope.receiver).is_some()
                    && filter.keeps_message(self.trace, &event)
                {
                    let is_tagged = tag.is_some_and(|tag| tag.keeps_message(self.trace, &event));
                    contest.add(Top { value, time, event }, is_tagged);
                }
            }
            row += 1;
        }
    }

    /// No event that lasts `longest` at most is greater than this.
    fn most(&self, longest: Nanos) -> f64 {
        if self.attribute == PeakAttribute::Duration { longest.seconds() } else { f64::INFINITY }
    }

    pub fn collectives(&self) -> Result<Vec<Peak>, Cancelled> {
        let may_pass = self.scope.filter.collective_verdict(None, None) != Some(false);
        let length = (PIECE_ROWS / self.trace.catalog.ranks.len().max(1) as u64).max(1);
        let lists = self.trace.index.collectives().near(self.slots.window).filter(|_| may_pass);
        let mut tasks: Vec<_> =
            lists.flat_map(|(list, rows)| pieces(rows, length).map(move |rows| (list, rows))).collect();
        tasks.reverse();
        let scan = |&list: &_, rows, found: &mut [_]| self.scan_collectives(list, rows, found);
        self.run("Scanning collectives", &tasks, scan, PeakEvent::Collective)
    }

    fn scan_collectives(
        &self,
        list: OperationList,
        rows: Range<u64>,
        contests: &mut [Contest<Participation>],
    ) {
        let Scope { processes, filter, tag, .. } = self.scope;
        let tag = tag.as_ref().filter(|tag| tag.collective_verdict(None, None) != Some(false));
        let operations = rows.map(|row| list.operation(row));
        for operation in operations.filter(|operation| self.slots.window.contains(operation.span.start)) {
            let time = operation.span.start;
            let contest = &mut contests[self.slots.of(time)];
            if !contest.is_open_to(self.most(operation.span.length()), time, tag.is_some()) {
                continue;
            }
            let mut members = Contest::EMPTY;
            for event in operation.all_members() {
                let duration = event.operation.completed.time - event.operation.posted.time;
                let bytes = event.bytes_sent.saturating_add(event.bytes_received);
                if let Some(value) = self.attribute.of(Some(duration), bytes)
                    && processes.of_rank(event.rank).is_some()
                    && filter.keeps_participation(&event)
                {
                    members.add(
                        Top { value, time, event },
                        tag.is_some_and(|it| it.keeps_participation(&event)),
                    );
                }
            }
            contest.add_as_one(members);
        }
    }
}
