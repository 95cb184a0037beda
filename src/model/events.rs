//! What happened, as readers hand it to the index.

use serde::{Deserialize, Serialize};

use super::{CommunicatorId, CounterId, FunctionId, Rank, SiteId, ThreadId, Time};

/// A change of the function that a thread is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallEvent {
    pub time: Time,
    pub thread: ThreadId,
    pub change: CallChange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallChange {
    Enter(FunctionId, SiteId),
    /// Leaves the innermost open call. Formats that name the function let the index check the nesting.
    Leave(Option<FunctionId>),
    /// Recording stops. Open calls stay open, and may be left during the gap.
    Pause,
    Resume,
    /// The thread existed at this time: marks its start and its end, where no call does.
    Alive,
}

/// A time on one thread. It names the MPI call that the thread was in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Moment {
    pub thread: ThreadId,
    pub time: Time,
}

/// One rank's share in a message or collective, from the call that began it to the call that ended it.
/// For a blocking call these are its enter and its leave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Operation {
    pub posted: Moment,
    /// Equal to `posted` when the trace does not tell.
    pub completed: Moment,
}

impl Operation {
    pub fn at(moment: Moment) -> Self {
        Self { posted: moment, completed: moment }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Direction {
    Send,
    Receive,
}

/// Messages with the same envelope arrive in the order that they were sent in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Envelope {
    pub sender: Rank,
    pub receiver: Rank,
    pub communicator: CommunicatorId,
    pub tag: u32,
}

/// One end of a message, which the index has yet to match with the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Half {
    pub direction: Direction,
    pub envelope: Envelope,
    pub operation: Operation,
    /// Orders the halves that one rank posted in the same nanosecond.
    pub order: u64,
    pub content: HalfContent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HalfContent {
    Bytes(u64),
    /// Stands for this many halves that passed while recording was off, so that later ones pair up rightly.
    Unrecorded(u64),
}

/// From `since` on, some of the rank's halves are missing and their number is unknown. Halves that it posted
/// later are never matched, and a partner's half that finds no match is no fault of the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Silence {
    pub rank: Rank,
    pub since: Time,
}

/// Some of one rank's sends or receives. `None` stands for any.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct HalfPattern {
    pub rank: Rank,
    pub direction: Direction,
    pub peer: Option<Rank>,
    pub communicator: Option<CommunicatorId>,
    pub tag: Option<u32>,
}

impl HalfPattern {
    pub fn all(rank: Rank, direction: Direction) -> Self {
        Self { rank, direction, peer: None, communicator: None, tag: None }
    }
}

/// Halves that fit `pattern` may be missing at this place in the order of posting: a receive may have taken a
/// message, and nobody saw which. It is a [`Silence`] for those envelopes alone, unless their halves add up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Doubt {
    pub pattern: HalfPattern,
    pub since: Time,
    /// As [`Half::order`].
    pub order: u64,
}

/// What a format that matches messages itself says of the call at one end. It is all there is to show when
/// the rank's calls are missing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CallHint {
    pub function: Option<FunctionId>,
    pub site: SiteId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct MessageEnd {
    pub operation: Operation,
    pub hint: CallHint,
}

/// A message, which travels from `send.posted` to `receive.completed`. At least one end is present.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Message {
    pub envelope: Envelope,
    pub bytes: u64,
    pub send: Option<MessageEnd>,
    pub receive: Option<MessageEnd>,
    /// An end is missing although its rank was being recorded.
    pub unmatched: bool,
}

impl Message {
    pub fn departure(&self) -> Option<Moment> {
        self.send.map(|end| end.operation.posted)
    }

    pub fn arrival(&self) -> Option<Moment> {
        self.receive.map(|end| end.operation.completed)
    }

    /// Known when both ends are.
    pub fn duration(&self) -> Option<super::Nanos> {
        Some(self.arrival()?.time - self.departure()?.time)
    }
}

/// One collective operation: the `sequence`th on its communicator, which is the same number on each member.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CollectiveId {
    pub communicator: CommunicatorId,
    pub sequence: u64,
}

/// One rank's share in a collective operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Participation {
    pub collective: CollectiveId,
    pub rank: Rank,
    pub operation: Operation,
    pub function: FunctionId,
    /// Only needed where the rank's calls may be missing.
    pub site: SiteId,
    pub root: Option<Rank>,
    pub bytes_sent: u64,
    pub bytes_received: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum TransferKind {
    Put,
    Get,
    FileWrite,
    FileRead,
}

/// Data that a one-sided or file call moved, with no call on the other side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Transfer {
    pub moment: Moment,
    pub kind: TransferKind,
    pub target: Option<Rank>,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub moment: Moment,
    pub counter: CounterId,
    /// Finite.
    pub value: f64,
}

/// A reader's output. Only `calls` has an order: by time within each thread.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    pub calls: Vec<CallEvent>,
    pub halves: Vec<Half>,
    pub silences: Vec<Silence>,
    pub doubts: Vec<Doubt>,
    /// Messages that the format had matched already.
    pub messages: Vec<Message>,
    pub participations: Vec<Participation>,
    pub transfers: Vec<Transfer>,
    pub samples: Vec<Sample>,
    /// How much of the part's `size` this batch accounts for.
    pub progress: u64,
}

impl Batch {
    /// Whether it is time to hand the batch over, while it still fits the processor's cache.
    pub fn is_full(&self) -> bool {
        self.calls.len()
            + self.halves.len()
            + self.messages.len()
            + self.participations.len()
            + self.transfers.len()
            + self.samples.len()
            >= 4096
    }

    pub fn clear(&mut self) {
        let Self { calls, halves, silences, doubts, messages, participations, transfers, samples, progress } =
            self;
        calls.clear();
        halves.clear();
        silences.clear();
        doubts.clear();
        messages.clear();
        participations.clear();
        transfers.clear();
        samples.clear();
        *progress = 0;
    }
}
