//! The datatypes of messages and collectives, which only a run with checking records.

use serde::{Deserialize, Serialize};

use super::{FunctionId, HalfPattern, IdMap, SiteId, ThreadId, Time};

/// Elements of one predefined datatype, in a row.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Elements {
    pub name: String,
    /// Of each, in bytes.
    pub size: u32,
    pub count: u64,
}

/// What the data of a buffer repeats.
pub type Signature = Vec<Elements>;

/// The calls that post what a [`TypeUse`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Poster {
    Call(ThreadId, FunctionId, SiteId),
    /// Any start of a persistent request.
    Start,
    /// Any probe that matches a message.
    Probe,
}

/// Some of a rank's sends or receives, or one side of its collectives, use this datatype.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TypeUse {
    pub poster: Poster,
    pub pattern: HalfPattern,
    /// A position in [`Definitions::signatures`](super::Definitions::signatures), if it is known.
    pub signature: Option<u32>,
    /// The number of a reduction's operator, if that is predefined.
    pub operator: Option<u32>,
    /// When the first such call began.
    pub since: Time,
}

impl TypeUse {
    pub(super) fn translated(mut self, ids: &IdMap, signatures: &[u32]) -> Self {
        if let Poster::Call(thread, function, site) = self.poster {
            self.poster = Poster::Call(ids.thread(thread), ids.function(function), ids.site(site));
        }
        self.pattern.communicator = self.pattern.communicator.map(|id| ids.communicator(id));
        self.signature = self.signature.map(|id| signatures[id as usize]);
        self
    }
}
