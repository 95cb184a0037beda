//! The scans behind [`Peaks`]. An event that cannot change its column is neither decoded nor sifted.

use std::marker::PhantomData;
use std::ops::Range;

use super::contest::{Contest, Spot};
use super::peaks::{PeakAttribute, PeakEvent, Peaks, Top};
use crate::index::{LONG_CALL_ROWS, MessageList, OperationList, PathId, Step, ThreadCalls};
use crate::model::{Rank, ThreadId, Time};
use crate::query::calls::call_at_row;
use crate::query::digests::{Digest, Piece, Slots};
use crate::query::{Scope, Trace};

/// A list of events in the order of their starts.
pub(super) trait Entrants<'a>: Sized + Send + Sync {
    const STAGE: &'static str;

    /// Those that the scope may show some of.
    fn all(trace: &'a Trace, scope: &Scope) -> Vec<Self>;

    /// See [`Digest::tile_rows`].
    fn tile_rows(trace: &Trace) -> u64;

    fn count(&self) -> u64;

    fn first_from(&self, rows: Range<u64>, time: Time) -> u64;

    /// Enters the events of `piece`, which begin in the window of `slots`, each in the contest of its slot.
    fn enter(&self, scan: &Scan<Self>, piece: Piece, slots: Slots, contests: &mut [Contest]);

    fn event(&self, trace: &Trace, spot: Spot) -> PeakEvent;
}

pub(super) struct Scan<'a, List> {
    pub trace: &'a Trace,
    pub request: &'a Peaks,
    pub of: PhantomData<List>,
}

impl<'a, List: Entrants<'a>> Digest for Scan<'a, List> {
    type List = List;
    type Bins = Vec<Contest>;

    fn rows(list: &List) -> Range<u64> {
        0..list.count()
    }

    fn first_from(list: &List, rows: Range<u64>, time: Time) -> u64 {
        list.first_from(rows, time)
    }

    fn tile_rows(&self) -> u64 {
        List::tile_rows(self.trace)
    }

    fn scan(&self, lists: &[List], pieces: impl Iterator<Item = Piece>, slots: Slots) -> Vec<Contest> {
        let mut contests = vec![Contest::EMPTY; slots.count];
        pieces.for_each(|piece| lists[piece.0 as usize].enter(self, piece, slots, &mut contests));
        contests
    }

    fn absorb(&self, into: &mut Vec<Contest>, from: &Vec<Contest>, moves: &[[usize; 2]]) {
        moves.iter().for_each(|&[bin, place]| into[place].absorb(&from[bin]));
    }
}

pub(super) struct Calls<'a> {
    thread: ThreadId,
    rank: Rank,
    calls: ThreadCalls<'a>,
}

impl<'a> Entrants<'a> for Calls<'a> {
    const STAGE: &'static str = "Scanning calls";

    fn all(trace: &'a Trace, scope: &Scope) -> Vec<Self> {
        let list = |thread: ThreadId| {
            let rank = trace.catalog.definitions[thread].rank;
            let may_pass = scope.filter.call_verdict(None, Some(rank), None) != Some(false);
            Some(Self { thread, rank, calls: trace.index.calls(thread).filter(|_| may_pass)? })
        };
        scope.processes.threads().filter_map(list).collect()
    }

    fn tile_rows(_: &Trace) -> u64 {
        1 << 18
    }

    fn count(&self) -> u64 {
        self.calls.steps().count()
    }

    fn first_from(&self, rows: Range<u64>, time: Time) -> u64 {
        self.calls.steps().cursor().seek(rows, time)
    }

    fn enter(&self, scan: &Scan<Self>, (list, rows): Piece, slots: Slots, contests: &mut [Contest]) {
        let (&Self { rank, calls, .. }, Scope { filter, tag, .. }) = (self, &*scan.request.scope);
        let tag = tag.as_ref().filter(|tag| tag.call_verdict(None, Some(rank), None) != Some(false));
        let mut offer = |(row, path, time): (u64, PathId, Time), end: Time| {
            let (contest, value) = (&mut contests[slots.of(time)], (end - time).seconds());
            if !contest.is_open_to(value, time, tag.is_some()) {
                return;
            }
            let function = scan.trace.index.contents.paths[path].function;
            if filter.shows_call(function, rank, time) {
                let is_tagged = tag.is_some_and(|tag| tag.keeps_call(function, rank, time));
                contest.add(Top { value, time, event: Spot { list, row, member: 0 } }, is_tagged);
            }
        };
        let (steps, mut open, mut row) = (calls.steps(), Vec::new(), rows.start);
        steps.for_each(rows.clone(), |Step { time, path, enters }| {
            if enters {
                open.push((row, path, time));
            } else if let Some(call) = open.pop() {
                offer(call, time);
            }
            row += 1;
        });
        let (mut cursor, mut later_calls) = (steps.cursor(), 0);
        for row in rows.end..steps.count().min(rows.end + LONG_CALL_ROWS) {
            let Some(&call) = open.last() else { return };
            match cursor.step(row) {
                Step { enters: true, .. } => later_calls += 1,
                _ if later_calls > 0 => later_calls -= 1,
                Step { time, .. } => {
                    offer(call, time);
                    open.pop();
                }
            }
        }
        // The index lists long calls, so their ends are found without scanning up to them.
        for call in open {
            offer(call, cursor.step(calls.call_around(call.0, call.1).end).time);
        }
    }

    fn event(&self, trace: &Trace, Spot { row, .. }: Spot) -> PeakEvent {
        let path = self.calls.steps().cursor().step(row).path;
        PeakEvent::Call(call_at_row(trace, self.thread, self.calls, row, path))
    }
}

pub(super) struct Messages<'a>(Rank, MessageList<'a>);

impl<'a> Entrants<'a> for Messages<'a> {
    const STAGE: &'static str = "Scanning messages";

    fn all(trace: &'a Trace, Scope { processes, filter, .. }: &Scope) -> Vec<Self> {
        let senders = (0..trace.catalog.definitions.rank_count()).map(Rank).filter(|&rank| {
            processes.of_rank(rank).is_some() && filter.message_verdict(Some(rank), None) != Some(false)
        });
        senders.flat_map(|rank| trace.index.sent_by(rank).lists().map(move |list| Self(rank, list))).collect()
    }

    fn tile_rows(_: &Trace) -> u64 {
        1 << 17
    }

    fn count(&self) -> u64 {
        self.1.count()
    }

    fn first_from(&self, rows: Range<u64>, time: Time) -> u64 {
        self.1.first_from(rows, time)
    }

    fn enter(&self, scan: &Scan<Self>, (list, rows): Piece, slots: Slots, contests: &mut [Contest]) {
        let (&Self(sender, messages), Scope { processes, filter, tag, .. }) = (self, &*scan.request.scope);
        let tag = tag.as_ref().filter(|tag| tag.message_verdict(Some(sender), None) != Some(false));
        let mut cursor = messages.cursor();
        messages.outlines(rows, |row, time, duration, bytes| {
            let contest = &mut contests[slots.of(time)];
            if let Some(value) = scan.request.attribute.of(duration, bytes)
                && contest.is_open_to(value, time, tag.is_some())
                && let message = cursor.message(row)
                && processes.of_rank(message.envelope.receiver).is_some()
                && filter.keeps_message(scan.trace, &message)
            {
                let is_tagged = tag.is_some_and(|tag| tag.keeps_message(scan.trace, &message));
                contest.add(Top { value, time, event: Spot { list, row, member: 0 } }, is_tagged);
            }
        });
    }

    fn event(&self, _: &Trace, spot: Spot) -> PeakEvent {
        PeakEvent::Message(self.1.cursor().message(spot.row))
    }
}

impl<'a> Entrants<'a> for OperationList<'a> {
    const STAGE: &'static str = "Scanning collectives";

    fn all(trace: &'a Trace, scope: &Scope) -> Vec<Self> {
        let may_pass = scope.filter.collective_verdict(None, None) != Some(false);
        trace.index.collectives().lists().filter(|_| may_pass).collect()
    }

    fn tile_rows(trace: &Trace) -> u64 {
        (1 << 16) / trace.index.collectives().usual_members()
    }

    fn count(&self) -> u64 {
        OperationList::count(*self)
    }

    fn first_from(&self, rows: Range<u64>, time: Time) -> u64 {
        OperationList::first_from(*self, rows, time)
    }

    fn enter(&self, scan: &Scan<Self>, (list, rows): Piece, slots: Slots, contests: &mut [Contest]) {
        let (attribute, Scope { processes, filter, tag, .. }) =
            (scan.request.attribute, &*scan.request.scope);
        let tag = tag.as_ref().filter(|tag| tag.collective_verdict(None, None) != Some(false));
        for (row, operation) in rows.map(|row| (row, self.operation(row))) {
            let (time, is_by_duration) = (operation.span.start, attribute == PeakAttribute::Duration);
            let most = if is_by_duration { operation.span.length().seconds() } else { f64::INFINITY };
            let contest = &mut contests[slots.of(time)];
            if !contest.is_open_to(most, time, tag.is_some()) {
                continue;
            }
            let mut members = Contest::EMPTY;
            for (event, member) in operation.all_members().zip(0..) {
                let duration = event.operation.completed.time - event.operation.posted.time;
                let bytes = event.bytes_sent.saturating_add(event.bytes_received);
                if let Some(value) = attribute.of(Some(duration), bytes)
                    && members.is_open_to(value, time, tag.is_some())
                    && processes.of_rank(event.rank).is_some()
                    && filter.keeps_participation(&event)
                {
                    let is_tagged = tag.is_some_and(|tag| tag.keeps_participation(&event));
                    members.add(Top { value, time, event: Spot { list, row, member } }, is_tagged);
                }
            }
            contest.add_as_one(members);
        }
    }

    fn event(&self, _: &Trace, spot: Spot) -> PeakEvent {
        PeakEvent::Collective(self.operation(spot.row).member(spot.member))
    }
}
