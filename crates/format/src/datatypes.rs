//! The datatypes of messages and collectives, which only a run with checking records.

use serde::{Deserialize, Serialize};

use crate::Ticks;

/// The predefined reduction operators, by their numbers in a trace.
pub const OPERATORS: [&str; 12] = [
    "MPI_MAX",
    "MPI_MIN",
    "MPI_SUM",
    "MPI_PROD",
    "MPI_LAND",
    "MPI_BAND",
    "MPI_LOR",
    "MPI_BOR",
    "MPI_LXOR",
    "MPI_BXOR",
    "MPI_MINLOC",
    "MPI_MAXLOC",
];

/// Elements of one predefined datatype, in a row.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Elements {
    pub name: String,
    /// Of each, in bytes.
    pub size: u32,
    pub count: u64,
}

/// The calls that post what a [`TypeUse`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Poster {
    Call {
        thread: u32,
        function: u32,
        site: u32,
    },
    /// Any start of a persistent request.
    Start,
    /// Any probe that matches a message.
    Probe,
}

/// Some of a rank's sends or receives, or one side of its collectives, use this datatype.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TypeUse {
    pub poster: Poster,
    pub receives: bool,
    pub communicator: u32,
    /// A world rank. `None` stands for any, here and for the tag.
    pub peer: Option<u32>,
    pub tag: Option<u32>,
    /// `None` if it is not known.
    pub signature: Option<u32>,
    /// A position in [`OPERATORS`].
    pub operator: Option<u32>,
    /// When the first such call began.
    pub since: Ticks,
}
