//! The records of all blocks but event blocks.
//!
//! The order of variants and fields is the file format. To grow it, append a variant and raise `KINDS`.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{BlockKind, Elements, Members, Ticks, TypeUse};

/// What one kind of block holds.
pub trait Record: Serialize + DeserializeOwned {
    const BLOCK: BlockKind;
    /// The number of variants. Readers skip records of later ones.
    const KINDS: u64;
}

/// The life and the clock of a rank. These blocks are few and small, so a reader can decode all of them
/// first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RankRecord {
    Start(RankStart),
    Clock(ClockReading),
    Sync(ClockSync),
    /// A rank without one was killed or is still running. Of several, the last counts.
    End {
        ticks: Ticks,
        ending: Ending,
    },
    /// A fact about the run, for people to read.
    Note {
        label: String,
        text: String,
    },
    /// Of several for one function, the last counts.
    Totals(FunctionTotals),
    /// The rank has long done nothing but wait in this call. Its first report of one wait is `number` 0.
    Stuck {
        function: String,
        waited_ns: u64,
        number: u64,
    },
    /// The thread is one of OpenMP's, and idle outside its calls. Those that are open at its last event ended at
    /// `idle_since`, if that is later. Of several for one thread, the latest counts.
    Worker {
        thread: u32,
        idle_since: Ticks,
    },
    /// Events that the user has not left out are missing from this thread, from this time on. It is paused
    /// meanwhile, and its messages are counted.
    Omitted {
        thread: u32,
        ticks: Ticks,
        what: Omission,
    },
}

/// What found no room within the collector's memory limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Omission {
    EventsBeforeInit,
    /// The record's thread stands for all of them.
    Threads,
}

impl Record for RankRecord {
    const BLOCK: BlockKind = BlockKind::RANK;
    const KINDS: u64 = 9;
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RankStart {
    pub host: String,
    pub pid: u32,
    /// Ranks with the same number read the same clock, and share one [`Timebase`](crate::Timebase).
    pub clock: u64,
    /// Taken no later than the rank's first event.
    pub reading: ClockReading,
}

/// All of a rank's calls of one function, recorded or not.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FunctionTotals {
    pub name: String,
    pub group: String,
    pub class: Class,
    pub calls: u64,
    pub self_ns: u64,
    pub total_ns: u64,
}

/// Three clocks of one node, read at the same instant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClockReading {
    pub ticks: Ticks,
    /// A clock that is never set or slewed; it gives the length of a tick.
    pub steady_ns: i64,
    /// Since the Unix epoch.
    pub wall_ns: i64,
}

/// At `ticks`, the run's reference clock read `reference_ns`, give or take `error_ns`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClockSync {
    pub ticks: Ticks,
    /// Since the Unix epoch, so that nodes without a measurement can fall back on their wall clocks.
    pub reference_ns: i64,
    pub error_ns: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    Finalized,
    /// `MPI_Abort`, with its error code.
    Abort(i32),
    Signal(i32),
    /// The process exited without `MPI_Finalize`.
    Exit,
    /// The collector ended the job, as the user had asked, because all ranks were stuck.
    Deadlock,
}

/// Gives meaning to a number that the same rank's events use. Numbers are the rank's own and need not be
/// dense. A definition is written before the first block that uses it; a later one of the same number
/// replaces it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Definition {
    Function {
        id: u32,
        name: String,
        group: String,
        class: Class,
    },
    Module {
        id: u32,
        module: Module,
    },
    /// A call stack, innermost frame first.
    Site {
        id: u32,
        frames: Vec<Frame>,
    },
    Communicator {
        id: u32,
        communicator: Communicator,
    },
    /// Optional: threads exist by their blocks. The main thread is 0.
    Thread {
        id: u32,
        name: String,
    },
    Counter {
        id: u32,
        name: String,
        unit: String,
    },
    /// What the data of a buffer repeats.
    Signature {
        id: u32,
        elements: Vec<Elements>,
    },
    TypeUse(TypeUse),
}

impl Record for Definition {
    const BLOCK: BlockKind = BlockKind::DEFINITIONS;
    const KINDS: u64 = 8;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Class {
    Useful,
    Mpi,
    OpenMp,
    Overhead,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Module {
    pub path: String,
    /// Empty for a binary linked without one.
    pub build_id: Vec<u8>,
    pub size: u64,
    /// Nanoseconds since the Unix epoch.
    pub modified_ns: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Frame {
    /// A return address, less the module's load bias.
    Address {
        module: u32,
        address: u64,
    },
    Line(SourceLine),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SourceLine {
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Communicator {
    /// The same on every member, and on no other communicator of the run.
    pub key: u64,
    /// Empty unless it is predefined or the program named it.
    pub name: String,
    pub members: Members,
    /// For an inter-communicator, how many of `members` make up the first group. Both sides agree on the
    /// order.
    pub first_group: Option<u32>,
}

/// What a trace keeps of its program's sources. The rank and thread of these blocks mean nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kept {
    /// For each return address, its frame and those that it was inlined into, innermost first.
    Lines {
        module: Module,
        addresses: Vec<(u64, Vec<SourceLine>)>,
    },
    File {
        path: String,
        content: Vec<u8>,
    },
    /// The kept file of this path was newer than its binary, so its lines may have shifted.
    Edited {
        path: String,
    },
}

impl Record for Kept {
    const BLOCK: BlockKind = BlockKind::SOURCES;
    const KINDS: u64 = 3;
}
