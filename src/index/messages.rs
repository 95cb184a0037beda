//! The messages that one rank sent, by time.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::manifest::ShardId;
use super::rows::{MESSAGE_COLUMNS, message};
use super::store::{Cursor, Shard, SpanSetRef, Summable, Table, Tally};
use super::traffic::{TRAFFIC_ENTRY, TrafficTotals};
use crate::model::{Message, Nanos, Rank, Time, TimeSpan};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SenderRef {
    pub(super) shard: ShardId,
    /// Holds every receiver, so that most senders can be passed over when looking for a rank's arrivals.
    pub(super) receivers: Range<Rank>,
    pub(super) messages: SpanSetRef<MESSAGE_COLUMNS, TRAFFIC_ENTRY>,
}

/// Counts for the whole run.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct MessageCounts {
    pub matched: u64,
    pub matched_bytes: u64,
    pub one_ended: u64,
    pub unmatched: u64,
    pub reversed: u64,
}

impl MessageCounts {
    pub(super) fn absorb(&mut self, other: Self) {
        self.matched += other.matched;
        self.matched_bytes = self.matched_bytes.saturating_add(other.matched_bytes);
        self.one_ended += other.one_ended;
        self.unmatched += other.unmatched;
        self.reversed += other.reversed;
    }
}

#[inline(always)]
fn duration(flags: u64, flight: u64) -> Option<Nanos> {
    (flags & message::BOTH_ENDS == message::BOTH_ENDS).then(|| Nanos(message::flight_ns(flight)))
}

pub(super) struct ByReceiver<'a>(pub Table<'a, MESSAGE_COLUMNS>);

impl<const N: usize> Summable<N> for ByReceiver<'_> {
    /// A message takes several times as long to add as a step.
    const LEAF_ROWS: u64 = if cfg!(test) { 16 } else { 64 };

    fn rows(&self) -> u64 {
        self.0.rows()
    }

    fn scan(&self, rows: Range<u64>, tally: &mut Tally<N>) {
        let columns = [message::RECEIVER, message::BYTES, message::FLAGS, message::FLIGHT];
        self.0.for_each_batch_of(columns, rows, |batch| {
            for &[receiver, bytes, flags, flight] in batch {
                if flags & message::UNMATCHED == 0 {
                    tally.add(receiver, TrafficTotals::<N>::of_event(duration(flags, flight), [bytes, 0]).0);
                }
            }
        });
    }
}

#[derive(Clone, Copy)]
pub struct SentMessages<'a> {
    pub(super) shard: &'a Shard,
    pub(super) sender: &'a SenderRef,
}

impl<'a> SentMessages<'a> {
    pub fn may_reach(self, ranks: &Range<Rank>) -> bool {
        self.sender.receivers.start < ranks.end && ranks.start < self.sender.receivers.end
    }

    /// Totals of the messages sent in `window`, by receiver, in no order. Unmatched ones do not count.
    pub fn totals<const N: usize>(self, window: TimeSpan) -> Vec<(Rank, TrafficTotals<N>)> {
        let mut tally = Tally::default();
        for class in self.sender.messages.classes(self.shard) {
            class.sums.sum(self.shard, &ByReceiver(class.table), class.within(window), &mut tally);
        }
        tally.iter().map(|(receiver, totals)| (Rank(receiver as u32), TrafficTotals(totals))).collect()
    }

    /// Each is in the order of the times that [`Self::totals`] goes by, and includes unmatched messages.
    pub fn lists(self) -> impl Iterator<Item = MessageList<'a>> {
        self.sender.messages.classes(self.shard).map(|class| MessageList(class.table))
    }

    /// The messages that [`Self::totals`] counts, and the unmatched ones among them.
    pub fn within(self, window: TimeSpan) -> impl Iterator<Item = (MessageList<'a>, Range<u64>)> {
        let classes = self.sender.messages.classes(self.shard);
        classes.map(move |class| (MessageList(class.table), class.within(window)))
    }

    /// Lists that hold every message with a posting or completion on either side of, or within, `window`.
    /// A message keeps its list and its number in it whatever the window.
    pub fn near(self, window: TimeSpan) -> impl Iterator<Item = (MessageList<'a>, Range<u64>)> {
        self.sender
            .messages
            .classes(self.shard)
            .map(move |class| (MessageList(class.table), class.near(window)))
    }
}

#[derive(Clone, Copy)]
pub struct MessageList<'a>(Table<'a, MESSAGE_COLUMNS>);

impl<'a> MessageList<'a> {
    pub fn count(self) -> u64 {
        self.0.rows()
    }

    pub fn cursor(self) -> MessageCursor<'a> {
        MessageCursor(self.0.cursor())
    }

    /// The first of `numbers` at or after `time`.
    pub fn first_from(self, numbers: Range<u64>, time: Time) -> u64 {
        self.0.cursor().seek(numbers, time.0 as u64)
    }

    /// Hands over each one's number, the time that the list is sorted by, its duration and its bytes.
    #[inline]
    pub fn outlines(self, numbers: Range<u64>, mut take: impl FnMut(u64, Time, Option<Nanos>, u64)) {
        let mut next = numbers.start;
        self.0.for_each_batch_of([0, message::BYTES, message::FLAGS, message::FLIGHT], numbers, |batch| {
            for &[time, bytes, flags, flight] in batch {
                take(next, Time(time as i64), duration(flags, flight), bytes);
                next += 1;
            }
        });
    }

    /// Of each end, only the departure or the arrival and the hinted function have a meaning.
    #[inline]
    pub fn scan(self, numbers: Range<u64>, mut take: impl FnMut(Message)) {
        self.0.for_each_batch_of(message::SCANNED, numbers, |batch| {
            for values in batch {
                take(message::from_scanned(values));
            }
        });
    }
}

pub struct MessageCursor<'a>(Cursor<'a, MESSAGE_COLUMNS>);

impl MessageCursor<'_> {
    /// Quicker than reading the whole message.
    pub fn receiver(&mut self, number: u64) -> Rank {
        Rank(self.0.get(number, message::RECEIVER) as u32)
    }

    pub fn message(&mut self, number: u64) -> Message {
        message::from_row(&self.0.row(number))
    }
}
