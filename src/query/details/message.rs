//! The calls at the ends of a message.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{is_call_shown, is_message_shown};
use crate::model::{CallHint, Direction, FunctionId, Message, MessageEnd, SiteId, TimeClass};
use crate::query::calls::call_of_moment;
use crate::query::{Call, Lookup, Scope, Trace};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DetailsOfMessage {
    pub message: Message,
    pub scope: Arc<Scope>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MessageDetails {
    /// Whether the scope has the message.
    pub is_shown: bool,
    pub send: Option<EndCalls>,
    pub receive: Option<EndCalls>,
}

/// The calls behind one rank's share in a message or a collective operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EndCalls {
    pub posting: KnownCall,
    /// Only if that is another call, as with a request.
    pub completing: Option<KnownCall>,
}

/// As much as the trace tells of a call. Some formats name its function and site where the call itself is missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KnownCall {
    /// Only one that the scope has.
    pub call: Option<Call>,
    pub function: Option<FunctionId>,
    pub site: SiteId,
}

/// The call that completed the message's receive, if the scope has both.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReceiverOf {
    pub message: Message,
    pub scope: Arc<Scope>,
}

impl EndCalls {
    /// `direction` says how to take an operation of which only one moment is known.
    pub(super) fn of(trace: &Trace, scope: &Scope, end: MessageEnd, direction: Direction) -> Self {
        let MessageEnd { operation, hint } = end;
        let is_instant = operation.posted == operation.completed;
        let direction = if is_instant { direction } else { Direction::Send };
        let posting = call_of_moment(trace, operation.posted, direction, hint.function);
        let completing =
            (!is_instant).then(|| call_of_moment(trace, operation.completed, Direction::Receive, None));
        let completing = completing.flatten().filter(|&call| Some(call) != posting && is_mpi(trace, call));
        Self {
            posting: KnownCall::new(trace, scope, posting, hint),
            completing: completing.map(|call| KnownCall::new(trace, scope, Some(call), CallHint::default())),
        }
    }
}

fn is_mpi(trace: &Trace, call: Call) -> bool {
    trace.catalog.definitions[call.function].class == TimeClass::Mpi
}

impl KnownCall {
    fn new(trace: &Trace, scope: &Scope, found: Option<Call>, hint: CallHint) -> Self {
        // Any other call only lay around the one that is missing, so its site would be a wrong line.
        let Some(call) = found.filter(|&call| is_mpi(trace, call)) else {
            return Self { call: None, function: hint.function, site: hint.site };
        };
        let needs_hint = call.site == SiteId::UNKNOWN && hint.function.is_none_or(|it| it == call.function);
        Self {
            call: is_call_shown(trace, scope, call).then_some(call),
            function: Some(call.function),
            site: if needs_hint { hint.site } else { call.site },
        }
    }
}

/// The call that posted the send, or that completed the receive.
pub(super) fn call_at_end(trace: &Trace, scope: &Scope, message: &Message, end: Direction) -> Option<Call> {
    match end {
        Direction::Send => EndCalls::of(trace, scope, message.send?, end).posting.call,
        Direction::Receive => {
            let calls = EndCalls::of(trace, scope, message.receive?, end);
            calls.completing.unwrap_or(calls.posting).call
        }
    }
}

impl Lookup for DetailsOfMessage {
    type Answer = MessageDetails;

    fn answer(&self, trace: &Trace) -> MessageDetails {
        let Self { message, scope } = self;
        MessageDetails {
            is_shown: is_message_shown(trace, scope, message),
            send: message.send.map(|end| EndCalls::of(trace, scope, end, Direction::Send)),
            receive: message.receive.map(|end| EndCalls::of(trace, scope, end, Direction::Receive)),
        }
    }
}

impl Lookup for ReceiverOf {
    type Answer = Option<Call>;

    fn answer(&self, trace: &Trace) -> Option<Call> {
        let Self { message, scope } = self;
        call_at_end(trace, scope, message, Direction::Receive)
            .filter(|_| is_message_shown(trace, scope, message))
    }
}
