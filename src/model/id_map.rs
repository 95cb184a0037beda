//! From the ids of one registry to those of another that has absorbed it.

use serde::{Deserialize, Serialize};

use super::{
    CallHint, CollectiveId, CommunicatorId, CounterId, Envelope, FunctionId, Message, MessageEnd, Moment,
    Operation, Participation, Sample, SiteId, ThreadId, Transfer,
};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct IdMap {
    pub(super) threads: Vec<ThreadId>,
    pub(super) functions: Vec<FunctionId>,
    pub(super) sites: Vec<SiteId>,
    pub(super) communicators: Vec<CommunicatorId>,
    pub(super) counters: Vec<CounterId>,
}

impl IdMap {
    pub fn thread(&self, id: ThreadId) -> ThreadId {
        self.threads[id.index()]
    }

    pub fn function(&self, id: FunctionId) -> FunctionId {
        self.functions[id.index()]
    }

    pub fn site(&self, id: SiteId) -> SiteId {
        self.sites[id.index()]
    }

    pub fn communicator(&self, id: CommunicatorId) -> CommunicatorId {
        self.communicators[id.index()]
    }

    pub fn moment(&self, moment: Moment) -> Moment {
        Moment { thread: self.thread(moment.thread), ..moment }
    }

    pub fn operation(&self, operation: Operation) -> Operation {
        Operation { posted: self.moment(operation.posted), completed: self.moment(operation.completed) }
    }

    pub fn message(&self, message: Message) -> Message {
        let end = |MessageEnd { operation, hint }| MessageEnd {
            operation: self.operation(operation),
            hint: CallHint {
                function: hint.function.map(|id| self.function(id)),
                site: self.site(hint.site),
            },
        };
        let envelope =
            Envelope { communicator: self.communicator(message.envelope.communicator), ..message.envelope };
        Message { envelope, send: message.send.map(end), receive: message.receive.map(end), ..message }
    }

    pub fn participation(&self, part: Participation) -> Participation {
        Participation {
            collective: CollectiveId {
                communicator: self.communicator(part.collective.communicator),
                ..part.collective
            },
            operation: self.operation(part.operation),
            function: self.function(part.function),
            site: self.site(part.site),
            ..part
        }
    }

    pub fn transfer(&self, transfer: Transfer) -> Transfer {
        Transfer { moment: self.moment(transfer.moment), ..transfer }
    }

    pub fn sample(&self, sample: Sample) -> Sample {
        Sample {
            moment: self.moment(sample.moment),
            counter: self.counters[sample.counter.index()],
            ..sample
        }
    }
}
