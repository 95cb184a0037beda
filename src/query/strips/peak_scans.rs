//! The scans behind [`Peaks`](super::Peaks). An event that cannot change its column is neither decoded nor sifted.

use std::ops::Range;

use rayon::prelude::*;

use super::Slots;
use super::contest::{self, Best, Contest, Entrants};
use super::digests::{Cut, Digests};
use super::peaks::{Peak, PeakAttribute, PeakEvent, Top};
use crate::index::{LONG_CALL_ROWS, MessageList, OperationList, PathId, ThreadCalls};
use crate::model::{Cancelled, Message, Nanos, Participation, Progress, Rank, ThreadId, Time};
use crate::query::calls::call_at_row;
use crate::query::{Scope, Trace};

pub(super) struct Scan<'a> {
    pub trace: &'a Trace,
    pub scope: &'a Scope,
    pub slots: Slots,
    pub attribute: PeakAttribute,
    pub digests: &'a Digests<Best>,
    pub progress: &'a Progress,
}

impl Scan<'_> {
    pub fn calls(&self) -> Result<Vec<Peak>, Cancelled> {
        let (trace, window) = (self.trace, self.slots.window);
        let pieces_of = |&thread: &ThreadId| {
            let rank = trace.catalog.definitions[thread].rank;
            let may_pass = self.scope.filter.call_verdict(None, Some(rank), None) != Some(false);
            trace.index.calls(thread).filter(|_| may_pass).into_iter().flat_map(move |calls| {
                let (steps, list) = (calls.steps(), Calls { scan: self, thread, rank, calls });
                let wanted = steps.seek(window.start)..steps.seek(window.end);
                Cut::new(1).pieces([thread.0, 0], 0..steps.count(), wanted).map(move |piece| (list, piece))
            })
        };
        let threads = self.scope.processes.groups.par_iter().flat_map_iter(|group| &group.threads);
        let pieces: Vec<_> = threads.flat_map_iter(pieces_of).collect();
        let describe = |(thread, row, path)| {
            let calls = trace.index.calls(thread).expect("it was scanned");
            PeakEvent::Call(call_at_row(trace, thread, calls, row, path))
        };
        contest::peaks(("Scanning calls", self.progress), self.slots, &pieces, self.digests, describe)
    }

    pub fn messages(&self) -> Result<Vec<Peak>, Cancelled> {
        let Scope { processes, filter, .. } = self.scope;
        let senders = (0..self.trace.catalog.definitions.rank_count()).into_par_iter().map(Rank);
        let senders = senders.filter(|&rank| {
            processes.of_rank(rank).is_some() && filter.message_verdict(Some(rank), None) != Some(false)
        });
        let pieces_of = |sender: Rank| {
            let lists: Vec<_> =
                self.trace.index.sent_by(sender).by_length(self.slots.window).zip(0..).collect();
            // Slow messages first, since they rule out whole columns of quick ones.
            lists.into_iter().rev().flat_map(move |((list, wanted, longest), number)| {
                let messages = Messages { scan: self, sender, list, longest };
                // A message takes longer to read than a step.
                Cut::new(4).pieces([sender.0, number], 0..list.count(), wanted).map(move |it| (messages, it))
            })
        };
        let pieces: Vec<_> = senders.flat_map_iter(pieces_of).collect();
        let watch = ("Scanning messages", self.progress);
        contest::peaks(watch, self.slots, &pieces, self.digests, PeakEvent::Message)
    }

    pub fn collectives(&self) -> Result<Vec<Peak>, Cancelled> {
        let may_pass = self.scope.filter.collective_verdict(None, None) != Some(false);
        let cut = Cut::new(self.trace.catalog.ranks.len() as u64);
        let lists = self.trace.index.collectives().within(self.slots.window).filter(|_| may_pass).zip(0..);
        let pieces = lists.flat_map(|((list, wanted), number)| {
            cut.pieces([number, 0], 0..list.count(), wanted)
                .map(move |it| (Collectives { scan: self, list }, it))
        });
        let mut pieces: Vec<_> = pieces.collect();
        pieces.reverse();
        let watch = ("Scanning collectives", self.progress);
        contest::peaks(watch, self.slots, &pieces, self.digests, PeakEvent::Collective)
    }

    /// No event that lasts `longest` at most is greater than this.
    fn most(&self, longest: Nanos) -> f64 {
        if self.attribute == PeakAttribute::Duration { longest.seconds() } else { f64::INFINITY }
    }
}

#[derive(Clone, Copy)]
struct Calls<'a> {
    scan: &'a Scan<'a>,
    thread: ThreadId,
    rank: Rank,
    calls: ThreadCalls<'a>,
}

impl Entrants for Calls<'_> {
    /// A call's thread, the row that enters it, and its path.
    type Event = (ThreadId, u64, PathId);

    fn start_of(&self, row: u64) -> Time {
        self.calls.steps().cursor().step(row).time
    }

    fn enter(&self, rows: Range<u64>, slots: Slots, contests: &mut [Contest<Self::Event>]) {
        let Self { scan: Scan { scope: Scope { filter, tag, .. }, trace, .. }, thread, rank, calls } = *self;
        let tag = tag.as_ref().filter(|tag| tag.call_verdict(None, Some(rank), None) != Some(false));
        let mut offer = |(row, path, time): (u64, PathId, Time), end: Time| {
            let (contest, value) = (&mut contests[slots.of(time)], (end - time).seconds());
            if !contest.is_open_to(value, time, tag.is_some()) {
                return;
            }
            let function = trace.index.contents.paths[path].function;
            if filter.shows_call(function, rank, time) {
                let is_tagged = tag.is_some_and(|tag| tag.keeps_call(function, rank, time));
                contest.add(Top { value, time, event: (thread, row, path) }, is_tagged);
            }
        };
        let (mut cursor, mut open) = (calls.steps().cursor(), Vec::<(u64, PathId, Time)>::new());
        let (mut row, limit) = (rows.start, calls.steps().count().min(rows.end + LONG_CALL_ROWS));
        while row < rows.end || row < limit && open.first().is_some_and(|&(first, ..)| first < rows.end) {
            let step = cursor.step(row);
            if step.enters {
                open.push((row, step.path, step.time));
            } else if let Some(call) = open.pop().filter(|call| call.0 < rows.end) {
                offer(call, step.time);
            }
            row += 1;
        }
        // The index lists long calls, so their ends are found without scanning up to them.
        for call in open.into_iter().filter(|call| call.0 < rows.end) {
            offer(call, cursor.step(calls.call_around(call.0, call.1).end).time);
        }
    }
}

#[derive(Clone, Copy)]
struct Messages<'a> {
    scan: &'a Scan<'a>,
    sender: Rank,
    list: MessageList<'a>,
    longest: Nanos,
}

impl Entrants for Messages<'_> {
    type Event = Message;

    fn start_of(&self, row: u64) -> Time {
        self.list.cursor().outline(row).0
    }

    fn enter(&self, rows: Range<u64>, slots: Slots, contests: &mut [Contest<Message>]) {
        let Scan { scope: Scope { processes, filter, tag, .. }, trace, attribute, .. } = *self.scan;
        let tag = tag.as_ref().filter(|tag| tag.message_verdict(Some(self.sender), None) != Some(false));
        let (mut cursor, mut row) = (self.list.cursor(), rows.start);
        let most = self.scan.most(self.longest);
        while row < rows.end {
            let (time, duration, bytes) = cursor.outline(row);
            let slot = slots.of(time);
            let contest = &mut contests[slot];
            if !contest.is_open_to(most, time, tag.is_some()) {
                row = cursor.first_from(row + 1..rows.end, slots.span(slot).end);
                continue;
            }
            if let Some(value) = attribute.of(duration, bytes)
                && contest.is_open_to(value, time, tag.is_some())
            {
                let event = cursor.message(row);
                if processes.of_rank(event.envelope.receiver).is_some() && filter.keeps_message(trace, &event)
                {
                    let is_tagged = tag.is_some_and(|tag| tag.keeps_message(trace, &event));
                    contest.add(Top { value, time, event }, is_tagged);
                }
            }
            row += 1;
        }
    }
}

struct Collectives<'a> {
    scan: &'a Scan<'a>,
    list: OperationList<'a>,
}

impl Entrants for Collectives<'_> {
    type Event = Participation;

    fn start_of(&self, row: u64) -> Time {
        self.list.operation(row).span.start
    }

    fn enter(&self, rows: Range<u64>, slots: Slots, contests: &mut [Contest<Participation>]) {
        let Scan { scope: Scope { processes, filter, tag, .. }, attribute, .. } = *self.scan;
        let tag = tag.as_ref().filter(|tag| tag.collective_verdict(None, None) != Some(false));
        for operation in rows.map(|row| self.list.operation(row)) {
            let time = operation.span.start;
            let contest = &mut contests[slots.of(time)];
            if !contest.is_open_to(self.scan.most(operation.span.length()), time, tag.is_some()) {
                continue;
            }
            let mut members = Contest::EMPTY;
            for event in operation.all_members() {
                let duration = event.operation.completed.time - event.operation.posted.time;
                let bytes = event.bytes_sent.saturating_add(event.bytes_received);
                if let Some(value) = attribute.of(Some(duration), bytes)
                    && processes.of_rank(event.rank).is_some()
                    && filter.keeps_participation(&event)
                {
                    let is_tagged = tag.is_some_and(|tag| tag.keeps_participation(&event));
                    members.add(Top { value, time, event }, is_tagged);
                }
            }
            contest.add_as_one(members);
        }
    }
}
