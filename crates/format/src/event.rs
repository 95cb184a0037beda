//! What a thread did.
//!
//! Some events carry a time; the others take the time of the last one that did. Operations are posted after
//! their call's `Enter` and so take its time, and completions follow their call's `Leave` and take that
//! one's:
//!
//! | Call | Events |
//! |---|---|
//! | `MPI_Send` | `Enter`, `Send` (blocking), `Leave` |
//! | `MPI_Recv` | `Enter`, `Receive` (blocking), `Leave`, `Received` (no posting) |
//! | `MPI_Isend`, `MPI_Start` | `Enter`, `Send` (request), `Leave` |
//! | `MPI_Irecv`, `MPI_Mprobe` | `Enter`, `Receive` (request), `Leave` |
//! | `MPI_Wait`, `MPI_Mrecv` | `Enter`, `Leave`, `Finished` or `Received` (with a posting) |

use crate::Ticks;

/// The site of a call whose place was not recorded. It has no definition.
pub const NO_SITE: u32 = 0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Event {
    /// Timed.
    Enter {
        function: u32,
        site: u32,
    },
    /// Timed. Leaves the innermost open call, which completes its blocking sends and collectives.
    Leave,
    /// Timed. The thread existed; also gives a time to the events of a call that is not itself recorded.
    Alive,
    /// Timed. Recording stops on this thread.
    Pause,
    /// Timed.
    Resume,
    /// Timed. This many events before this one were dropped; 0 if the number is unknown.
    Lost {
        events: u64,
    },
    /// Timed.
    Sample {
        counter: u32,
        value: f64,
    },
    Send {
        post: Post,
        envelope: Envelope,
        bytes: u64,
    },
    /// A receive is posted. It becomes half of a message only through `Received`.
    Receive {
        post: Post,
        pattern: Pattern,
    },
    Collective {
        post: Post,
        collective: Collective,
    },
    /// A receive has completed: the one at `posting`, or else the blocking one of the call just left.
    Received {
        posting: Option<Posting>,
        envelope: Envelope,
        bytes: u64,
    },
    /// Any other end of an operation. One that was posted as blocking can only end as `Cancelled`.
    Finished {
        posting: Posting,
        outcome: Outcome,
    },
    /// The open call blocks until such a message can be received, and does not receive it.
    Probe {
        pattern: Pattern,
    },
    Transfer {
        kind: TransferKind,
        target: Option<u32>,
        bytes: u64,
    },
    /// Stands for `count` halves that the rank posted and did not record. In the order of posting they
    /// all belong at the time `posted`, before whatever else was posted then.
    Unrecorded {
        direction: Direction,
        envelope: Envelope,
        count: u64,
        posted: Ticks,
    },
    /// From that time on, some of the rank's halves are missing and their number is unknown.
    Silence {
        since: Ticks,
    },
}

/// How an operation was begun.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Post {
    /// Counts the operations that the thread posted at this time, from 0: their posting order.
    pub index: u32,
    /// Whether it ends with the open call. If not, a later event, on any thread, names its [`Posting`].
    pub blocking: bool,
}

/// Names an operation within its rank: the thread and time of the event that posted it, and its
/// [`Post::index`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Posting {
    pub thread: u32,
    pub ticks: Ticks,
    pub index: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Envelope {
    pub communicator: u32,
    /// A world rank.
    pub peer: u32,
    pub tag: u32,
}

/// The messages that a receive accepts; `None` is a wildcard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pattern {
    pub communicator: u32,
    /// A world rank.
    pub source: Option<u32>,
    pub tag: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Collective {
    /// That of the open call, except when `MPI_Start` begins a persistent collective.
    pub function: u32,
    pub communicator: u32,
    /// How many collectives came before it on this communicator, recorded or not.
    pub sequence: u64,
    /// A world rank.
    pub root: Option<u32>,
    pub bytes_sent: u64,
    pub bytes_received: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// A send or collective is complete.
    Completed,
    /// It never took place: it was cancelled, or its call failed.
    Cancelled,
    /// Its request was freed. It goes on, and nobody sees it end.
    Freed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    Send,
    Receive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TransferKind {
    Put,
    Get,
    FileWrite,
    FileRead,
}
