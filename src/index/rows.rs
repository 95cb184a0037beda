//! How messages, collectives and the rest are laid out as rows of integers.
//!
//! Fields are stored as differences wherever that makes a column small or constant.

use crate::model::limits::MAX_TIME;
use crate::model::{
    CallHint, CollectiveId, CommunicatorId, CounterId, Envelope, FunctionId, Message, MessageEnd, Moment,
    Operation, Participation, Rank, Sample, SiteId, ThreadId, Time, Transfer, TransferKind,
};

/// Times outside the stated limits come from damaged files, and are moved to the nearest limit.
#[inline]
pub fn time_to_column(time: Time) -> u64 {
    time.clamp(Time::ZERO, MAX_TIME).0 as u64
}

/// Zigzag coding, so that small differences of either sign are small numbers.
#[inline]
pub fn difference(value: u64, base: u64) -> u64 {
    let signed = value.wrapping_sub(base) as i64;
    ((signed << 1) ^ (signed >> 63)) as u64
}

#[inline]
pub fn undo_difference(coded: u64, base: u64) -> u64 {
    base.wrapping_add((coded >> 1) ^ (coded & 1).wrapping_neg())
}

fn optional(number: Option<u32>) -> u64 {
    number.map_or(0, |number| u64::from(number) + 1)
}

fn undo_optional(column: u64) -> Option<u32> {
    column.checked_sub(1).map(|number| number as u32)
}

#[inline]
fn moment(thread: u64, time: u64) -> Moment {
    Moment { thread: ThreadId(thread as u32), time: Time(time as i64) }
}

/// The time of posting first, then what depends on it.
#[inline]
pub fn operation_to_columns(Operation { posted, completed }: Operation) -> [u64; 4] {
    let start = time_to_column(posted.time);
    let other_thread = posted.thread.0 ^ completed.thread.0;
    [start, difference(time_to_column(completed.time), start), posted.thread.0.into(), other_thread.into()]
}

#[inline]
pub fn operation_from_columns([start, length, thread, other_thread]: [u64; 4]) -> Operation {
    Operation {
        posted: moment(thread, start),
        completed: moment(thread ^ other_thread, undo_difference(length, start)),
    }
}

pub const MESSAGE_COLUMNS: usize = 19;
pub type MessageRow = [u64; MESSAGE_COLUMNS];

/// Column 0 is the departure or, without one, the arrival. Column 1 is the sender.
pub mod message {
    use super::*;

    pub const RECEIVER: usize = 2;
    pub const BYTES: usize = 5;
    pub const FLAGS: usize = 6;
    /// The arrival less column 0, zigzag coded; zero unless both ends are there.
    pub const FLIGHT: usize = 13;
    /// The time, the envelope, the bytes and the flags; the thread and the function of the departure; the flight; the
    /// thread and the function of the arrival.
    pub const SCANNED: [usize; 12] = [0, 1, RECEIVER, 3, 4, BYTES, FLAGS, 9, 11, FLIGHT, 15, 17];

    pub const SENT: u64 = 1;
    pub const RECEIVED: u64 = 2;
    pub const BOTH_ENDS: u64 = SENT | RECEIVED;
    pub const UNMATCHED: u64 = 4;

    pub fn flight_ns(column: u64) -> i64 {
        undo_difference(column, 0) as i64
    }

    #[inline(always)]
    pub fn to_row(message: &Message) -> MessageRow {
        let Envelope { sender, receiver, communicator, tag } = message.envelope;
        let time = message.departure().or(message.arrival()).map_or(0, |moment| time_to_column(moment.time));
        let end_columns = |end: MessageEnd, near: Moment, far: Moment| {
            let operation = Operation { posted: near, completed: far };
            let [start, length, thread, other_thread] = operation_to_columns(operation);
            let function = optional(end.hint.function.map(|function| function.0));
            [difference(start, time), length, thread, other_thread, function, end.hint.site.0.into()]
        };
        let flags = u64::from(message.send.is_some()) * SENT
            + u64::from(message.receive.is_some()) * RECEIVED
            + u64::from(message.unmatched) * UNMATCHED;
        let mut row = [0; MESSAGE_COLUMNS];
        let (sender, receiver, communicator) = (sender.0.into(), receiver.0.into(), communicator.0.into());
        row[..7].copy_from_slice(&[time, sender, receiver, communicator, tag.into(), message.bytes, flags]);
        if let Some(end) = message.send {
            row[7..13].copy_from_slice(&end_columns(end, end.operation.posted, end.operation.completed));
        }
        if let Some(end) = message.receive {
            row[13..].copy_from_slice(&end_columns(end, end.operation.completed, end.operation.posted));
        }
        row
    }

    /// From the [`SCANNED`] columns.
    #[inline(always)]
    pub fn from_scanned(values: &[u64; 12]) -> Message {
        let [a, b, c, d, e, f, g, h, i, j, k, l] = *values;
        from_row(&[a, b, c, d, e, f, g, 0, 0, h, 0, i, 0, j, 0, k, 0, l, 0])
    }

    #[inline(always)]
    pub fn from_row(row: &MessageRow) -> Message {
        let [time, sender, receiver, communicator, tag, bytes, flags, ..] = *row;
        let end = |at: usize| MessageEnd {
            operation: operation_from_columns([
                undo_difference(row[at], time),
                row[at + 1],
                row[at + 2],
                row[at + 3],
            ]),
            hint: CallHint {
                function: undo_optional(row[at + 4]).map(FunctionId),
                site: SiteId(row[at + 5] as u32),
            },
        };
        let turned = |end: MessageEnd| MessageEnd {
            operation: Operation { posted: end.operation.completed, completed: end.operation.posted },
            ..end
        };
        Message {
            envelope: envelope_from_columns([sender, receiver, communicator, tag]),
            bytes,
            send: (flags & SENT != 0).then(|| end(7)),
            receive: (flags & RECEIVED != 0).then(|| turned(end(13))),
            unmatched: flags & UNMATCHED != 0,
        }
    }
}

#[inline]
pub fn envelope_from_columns([sender, receiver, communicator, tag]: [u64; 4]) -> Envelope {
    Envelope {
        sender: Rank(sender as u32),
        receiver: Rank(receiver as u32),
        communicator: CommunicatorId(communicator as u32),
        tag: tag as u32,
    }
}

pub const PARTICIPATION_COLUMNS: usize = 12;
pub type ParticipationRow = [u64; PARTICIPATION_COLUMNS];

/// The first three columns are the communicator, the sequence number and the rank.
pub mod participation {
    use super::*;

    pub const RANK: usize = 2;

    pub fn to_row(part: &Participation) -> ParticipationRow {
        let [start, length, thread, other_thread] = operation_to_columns(part.operation);
        [
            part.collective.communicator.0.into(),
            part.collective.sequence,
            part.rank.0.into(),
            start,
            length,
            thread,
            other_thread,
            part.function.0.into(),
            part.site.0.into(),
            optional(part.root.map(|root| root.0)),
            part.bytes_sent,
            part.bytes_received,
        ]
    }

    #[inline(always)]
    pub fn from_row(row: ParticipationRow) -> Participation {
        let [communicator, sequence, rank, a, b, c, d, function, site, root, bytes_sent, bytes_received] =
            row;
        Participation {
            collective: CollectiveId { communicator: CommunicatorId(communicator as u32), sequence },
            rank: Rank(rank as u32),
            operation: operation_from_columns([a, b, c, d]),
            function: FunctionId(function as u32),
            site: SiteId(site as u32),
            root: undo_optional(root).map(Rank),
            bytes_sent,
            bytes_received,
        }
    }
}

/// Thread, time, kind, target, bytes.
pub mod transfer {
    use super::*;

    pub fn to_row(transfer: &Transfer) -> [u64; 5] {
        let Transfer { moment, kind, target, bytes } = *transfer;
        [
            moment.thread.0.into(),
            time_to_column(moment.time),
            kind as u64,
            optional(target.map(|rank| rank.0)),
            bytes,
        ]
    }

    pub fn from_row([thread, time, kind, target, bytes]: [u64; 5]) -> Transfer {
        let kinds = [TransferKind::Put, TransferKind::Get, TransferKind::FileWrite, TransferKind::FileRead];
        let target = undo_optional(target).map(Rank);
        Transfer { moment: moment(thread, time), kind: kinds[kind as usize], target, bytes }
    }
}

/// Thread, counter, time, value.
pub mod sample {
    use super::*;

    pub fn to_row(sample: &Sample) -> [u64; 4] {
        let Sample { moment, counter, value } = *sample;
        [moment.thread.0.into(), counter.0.into(), time_to_column(moment.time), value.to_bits()]
    }

    pub fn from_row([thread, counter, time, value]: [u64; 4]) -> Sample {
        Sample {
            moment: moment(thread, time),
            counter: CounterId(counter as u32),
            value: f64::from_bits(value),
        }
    }
}
