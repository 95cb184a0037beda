//! How a run was left: what was still under way, and which ranks did not finish.

use serde::{Deserialize, Serialize};

use super::{CollectiveId, CommunicatorId, Envelope, FunctionId, IdMap, Moment, Rank};

/// For a rank that did not get through `MPI_Finalize`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum RankEnd {
    /// From outside, or not at all: it may still be running.
    Stopped,
    Crashed,
    Aborted,
    Exited,
}

/// The messages that a receive or a probe takes. `None` is a wildcard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReceivePattern {
    pub communicator: CommunicatorId,
    pub source: Option<Rank>,
    pub tag: Option<u32>,
}

impl ReceivePattern {
    pub fn accepts(self, envelope: Envelope) -> bool {
        self.communicator == envelope.communicator
            && self.source.is_none_or(|source| source == envelope.sender)
            && self.tag.is_none_or(|tag| tag == envelope.tag)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Awaited {
    Receive(ReceivePattern),
    Send(Envelope),
    Collective(CollectiveId, FunctionId),
}

/// An operation that had not ended when its rank's trace did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pending {
    pub posted: Moment,
    pub what: Awaited,
    /// It belongs to the call that posted it, and is no request.
    pub blocks: bool,
}

impl Pending {
    pub(super) fn translated(mut self, ids: &IdMap) -> Self {
        self.posted.thread = ids.threads[self.posted.thread.index()];
        let communicator = match &mut self.what {
            Awaited::Receive(pattern) => &mut pattern.communicator,
            Awaited::Send(envelope) => &mut envelope.communicator,
            Awaited::Collective(id, function) => {
                *function = ids.functions[function.index()];
                &mut id.communicator
            }
        };
        *communicator = ids.communicators[communicator.index()];
        self
    }
}
