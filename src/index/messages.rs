//! The messages that one rank sent, by time.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::manifest::ShardId;
use super::rows::{MESSAGE_COLUMNS, message};
use super::store::{Cursor, Shard, SpanSetRef, Summable, Table, Tally};
use crate::model::{Message, Nanos, Rank, Time, TimeSpan};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SenderRef {
    pub(super) shard: ShardId,
    /// Holds every receiver, so that most senders can be passed over when looking for a rank's arrivals.
    pub(super) receivers: Range<Rank>,
    pub(super) messages: SpanSetRef<MESSAGE_COLUMNS>,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MessageTotals {
    pub sender: Rank,
    pub receiver: Rank,
    pub count: u64,
    pub bytes: u64,
    pub total_time: Nanos,
    /// How many of `count` have only one recorded end, and so add no time.
    pub one_ended: u64,
}

pub(super) struct ByReceiver<'a>(pub Table<'a, MESSAGE_COLUMNS>);

impl Summable for ByReceiver<'_> {
    fn rows(&self) -> u64 {
        self.0.rows()
    }

    fn scan(&self, rows: Range<u64>, tally: &mut Tally) {
        let columns = [message::RECEIVER, message::BYTES, message::FLAGS, message::FLIGHT];
        self.0.for_each_batch_of(columns, rows, |batch| {
            for &[receiver, bytes, flags, flight] in batch {
                if flags & message::UNMATCHED == 0 {
                    let flight = message::flight_ns(flight) as u64;
                    tally.add(receiver, [1, bytes, flight, (flags != message::BOTH_ENDS).into()]);
                }
            }
        });
    }
}

#[derive(Clone, Copy)]
pub struct SentMessages<'a> {
    pub(super) shard: &'a Shard,
    pub(super) rank: Rank,
    pub(super) sender: &'a SenderRef,
}

impl<'a> SentMessages<'a> {
    pub fn may_reach(self, ranks: &Range<Rank>) -> bool {
        self.sender.receivers.start < ranks.end && ranks.start < self.sender.receivers.end
    }

    /// Totals of the messages sent in `window`, by ascending receiver. Unmatched ones do not count.
    pub fn totals(self, window: TimeSpan) -> Vec<MessageTotals> {
        let mut tally = Tally::default();
        for class in self.sender.messages.classes(self.shard) {
            class.sums.sum(self.shard, &ByReceiver(class.table), class.within(window), &mut tally);
        }
        let totals = tally.iter().map(|(receiver, [count, bytes, time, one_ended])| MessageTotals {
            sender: self.rank,
            receiver: Rank(receiver as u32),
            count,
            bytes,
            total_time: Nanos(time as i64),
            one_ended,
        });
        let mut totals: Vec<_> = totals.collect();
        totals.sort_unstable_by_key(|pair| pair.receiver);
        totals
    }

    /// The messages that [`Self::totals`] counts, and the unmatched ones among them.
    pub fn within(self, window: TimeSpan) -> impl Iterator<Item = (MessageList<'a>, Range<u64>)> {
        let classes = self.sender.messages.classes(self.shard);
        classes.map(move |class| (MessageList(class.table), class.within(window)))
    }

    /// Like [`Self::within`], quick ones first, each list with a duration that none of its messages exceeds.
    pub fn by_length(self, window: TimeSpan) -> impl Iterator<Item = (MessageList<'a>, Range<u64>, Nanos)> {
        let classes = self.sender.messages.classes(self.shard);
        classes.map(move |class| (MessageList(class.table), class.within(window), class.longest()))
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

/// What a scan reads besides a message's receiver, size and duration, and which ends it has.
#[derive(Clone, Copy)]
pub struct MessageFields {
    /// Communicator, tag, and the times of departure and arrival.
    pub envelope: bool,
    /// Those too, and the threads and hinted functions of departure and arrival.
    pub ends: bool,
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

    /// The fields that are not asked for have no meaning.
    #[inline]
    pub fn scan(
        self,
        sender: Rank,
        numbers: Range<u64>,
        fields: MessageFields,
        mut take: impl FnMut(&Message),
    ) {
        let (mut cursor, mut row) = (self.0.cursor(), [0; MESSAGE_COLUMNS]);
        row[1] = sender.0.into();
        for number in numbers {
            let mut read = |column: usize| row[column] = cursor.get(number, column);
            [message::RECEIVER, message::BYTES, message::FLAGS, message::FLIGHT]
                .into_iter()
                .for_each(&mut read);
            if fields.envelope || fields.ends {
                message::ENVELOPE.into_iter().for_each(&mut read);
            }
            if fields.ends {
                message::ENDS.into_iter().for_each(&mut read);
            }
            take(&message::from_row(&row));
        }
    }
}

pub struct MessageCursor<'a>(Cursor<'a, MESSAGE_COLUMNS>);

impl MessageCursor<'_> {
    /// Quicker than reading the whole message.
    pub fn receiver(&mut self, number: u64) -> Rank {
        Rank(self.0.get(number, message::RECEIVER) as u32)
    }

    /// The time that the list is sorted by, the duration if both ends are there, and the bytes.
    #[inline]
    pub fn outline(&mut self, number: u64) -> (Time, Option<Nanos>, u64) {
        let mut get = |column| self.0.get(number, column);
        let has_both_ends = get(message::FLAGS) & message::BOTH_ENDS == message::BOTH_ENDS;
        let duration = has_both_ends.then(|| Nanos(message::flight_ns(get(message::FLIGHT))));
        (Time(get(0) as i64), duration, get(message::BYTES))
    }

    /// The first of `numbers` at or after `time`.
    pub fn first_from(&mut self, numbers: Range<u64>, time: Time) -> u64 {
        self.0.seek(numbers, time.0 as u64)
    }

    pub fn message(&mut self, number: u64) -> Message {
        message::from_row(&self.0.row(number))
    }
}
