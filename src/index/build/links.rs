//! Writes messages and collectives in time order.

use std::io;
use std::ops::Range;

use rayon::prelude::*;

use super::Shards;
use super::faults::{Fault, Faults};
use super::rank_ranges::RankRanges;
use crate::index::BuildError;
use crate::index::collectives::OPERATION_COLUMNS;
use crate::index::messages::MessageCounts;
use crate::index::rows::{MESSAGE_COLUMNS, MessageRow, PARTICIPATION_COLUMNS, message, participation};
use crate::index::store::{Runs, Shard, ShardWriter, Sorter, SpanSetWriter, TableRef, TableWriter, Unsummed};
use crate::model::{Message, Operation, Progress, Rank, Time, TimeSpan};

/// How many rows a loop handles between two looks at the shared progress.
pub const PROGRESS_STEP: u64 = 1 << 12;

pub type MessageSorter<'a> = Sorter<'a, MESSAGE_COLUMNS, 2>;
pub type MessageRuns = Runs<MESSAGE_COLUMNS, 2>;
pub type ParticipationRuns = Runs<PARTICIPATION_COLUMNS, 3>;
type OperationRuns = Runs<OPERATION_COLUMNS, 1>;

/// The message's row with the sender before the time, as sorting needs it.
#[inline(always)]
pub fn sortable(message: &Message) -> MessageRow {
    swapped(&message::to_row(message))
}

/// Turns a sortable row into a stored one, and back.
#[inline(always)]
pub fn swapped(row: &MessageRow) -> MessageRow {
    let mut swapped = *row;
    (swapped[0], swapped[1]) = (row[1], row[0]);
    swapped
}

#[inline]
fn extent(operation: Operation) -> TimeSpan {
    let (posted, completed) = (operation.posted.time, operation.completed.time);
    TimeSpan::new(posted.min(completed), posted.max(completed))
}

#[inline]
fn widen(span: &mut Option<TimeSpan>, other: TimeSpan) {
    *span = Some(span.map_or(other, |span| span.hull(other)));
}

#[derive(Default)]
pub struct Sent {
    /// By rank: a range that holds its receivers, and its messages.
    pub senders: Vec<(Range<Rank>, Unsummed<MESSAGE_COLUMNS>)>,
    pub counts: MessageCounts,
    pub faults: Faults,
    pub span: Option<TimeSpan>,
}

impl Sent {
    fn join(mut self, later: Self) -> Self {
        self.senders.extend(later.senders);
        self.counts.absorb(later.counts);
        self.faults.absorb(later.faults);
        later.span.into_iter().for_each(|span| widen(&mut self.span, span));
        self
    }

    #[inline(always)]
    fn count(&mut self, message: &Message) {
        match (message.departure(), message.arrival()) {
            (Some(departure), Some(arrival)) => {
                self.counts.matched += 1;
                self.counts.matched_bytes = self.counts.matched_bytes.saturating_add(message.bytes);
                if arrival.time < departure.time {
                    self.counts.reversed += 1;
                    self.faults.add(Fault::Reversed, arrival);
                }
            }
            (departure, arrival) if message.unmatched => {
                self.counts.unmatched += 1;
                departure.into_iter().for_each(|moment| self.faults.add(Fault::NeverReceived, moment));
                arrival.into_iter().for_each(|moment| self.faults.add(Fault::NeverSent, moment));
            }
            _ => self.counts.one_ended += 1,
        }
    }
}

pub fn order_messages(
    messages: &MessageRuns,
    runs: &Shard,
    jobs: RankRanges,
    shards: Shards,
    progress: &Progress,
) -> Result<Sent, BuildError> {
    let job = |job: usize| {
        let senders = jobs.range(job);
        let mut rows = messages.merge(runs, senders.start.into()..senders.end.into());
        let (mut sent, mut done) = (Sent::default(), 0u64);
        for sender in senders {
            let mut table = SpanSetWriter::new(shards.of(Rank(sender)).1);
            let mut receivers = Rank(u32::MAX)..Rank(0);
            let is_own = |row: &&MessageRow| row[0] == u64::from(sender);
            while rows.peek().filter(is_own).is_some() {
                let mut count = 0;
                for row in rows.peek_many().iter().take_while(is_own).map(swapped) {
                    let message = message::from_row(&row);
                    let span = match (message.send, message.receive) {
                        (Some(send), Some(receive)) => extent(send.operation).hull(extent(receive.operation)),
                        (send, receive) => extent(send.or(receive).expect("a message has an end").operation),
                    };
                    table.push(row, span.start.0 as u64, span.end.0 as u64)?;
                    let receiver = message.envelope.receiver;
                    receivers = receivers.start.min(receiver)..receivers.end.max(Rank(receiver.0 + 1));
                    widen(&mut sent.span, span);
                    sent.count(&message);
                    count += 1;
                }
                rows.advance_by(count);
                done += count as u64;
                if done >= PROGRESS_STEP {
                    progress.advance(std::mem::take(&mut done))?;
                }
            }
            sent.senders.push((receivers, table.finish()?));
        }
        Ok(sent)
    };
    (0..jobs.count())
        .into_par_iter()
        .map(job)
        .try_reduce(Sent::default, |earlier, later| Ok(earlier.join(later)))
}

/// Writes the members of each collective operation side by side, and lists the operations.
pub fn gather_members(
    participations: &ParticipationRuns,
    runs: &Shard,
    shard: &ShardWriter,
    scratch: &ShardWriter,
    progress: &Progress,
) -> Result<(TableRef<PARTICIPATION_COLUMNS>, OperationRuns), BuildError> {
    let (mut members, mut operations) = (TableWriter::new(shard), Sorter::new(scratch));
    let mut rows = participations.merge_all(runs).peekable();
    while let Some(&first) = rows.peek() {
        let first_row = members.rows();
        let mut span = extent(participation::from_row(first).operation);
        while let Some(row) = rows.next_if(|row| row[..2] == first[..2]) {
            span = span.hull(extent(participation::from_row(row).operation));
            members.push(row)?;
        }
        operations.push([
            span.start.0 as u64,
            span.length().0 as u64,
            first_row,
            members.rows() - first_row,
        ])?;
        if first_row / PROGRESS_STEP != members.rows() / PROGRESS_STEP {
            progress.check()?;
        }
    }
    Ok((members.finish()?, operations.finish()?))
}

/// Also returns the span of all operations.
pub fn order_operations(
    operations: &OperationRuns,
    runs: &Shard,
    shard: &ShardWriter,
) -> io::Result<(Unsummed<OPERATION_COLUMNS>, Option<TimeSpan>)> {
    let (mut table, mut span) = (SpanSetWriter::new(shard), None);
    for row @ [start, length, ..] in operations.merge_all(runs) {
        table.push(row, start, start + length)?;
        widen(&mut span, TimeSpan::new(Time(start as i64), Time((start + length) as i64)));
    }
    Ok((table.finish()?, span))
}
