//! One call, and what it began or ended.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    for_messages_near, in_time_order, is_call_shown, is_member_shown, is_message_shown, keep_first, list,
};
use crate::model::{
    Cancelled, Direction, FunctionId, Message, Moment, Nanos, Operation, Participation, Progress, Rank,
    Sample, TimeClass, TimeSpan, Transfer,
};
use crate::query::calls::call_of_moment;
use crate::query::kept::kept_totals;
use crate::query::{Call, Request, Scope, Trace};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DetailsOf {
    pub call: Call,
    pub scope: Arc<Scope>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallDetails {
    /// Whether the scope has the call itself.
    pub is_shown: bool,
    /// With that of the callees that the filter rejects.
    pub self_time: Nanos,
    /// How often this thread calls the function in the whole run.
    pub calls: u64,
    /// The first of the messages that the call posted or completed, and how many there are.
    pub messages: Vec<Message>,
    pub message_count: u64,
    /// The collective operations that it posted or completed.
    pub collectives: Vec<CollectiveDetails>,
    pub transfers: Vec<Transfer>,
    /// The latest value of each of the thread's counters when the call ended.
    pub counters: Vec<Sample>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CollectiveDetails {
    pub own: Participation,
    /// How many members the scope has, and their first entry and last exit.
    pub members: u32,
    pub span: TimeSpan,
    pub last_to_enter: Participation,
}

/// The call at the far end of one of `call`'s messages. That is the sender of what it received, and of several
/// the last, which kept it waiting; or else the receiver of the first message that it sent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PartnerOf {
    pub call: Call,
    pub scope: Arc<Scope>,
}

impl Request for DetailsOf {
    type Answer = CallDetails;

    fn work_out(&self, trace: &Trace, progress: &Progress) -> Result<CallDetails, Cancelled> {
        let (Self { call, scope }, paths) = (self, &trace.index.contents.paths);
        let steps = trace.index.calls(call.thread).expect("the call came from this thread").steps();
        let own_path = steps.cursor().step(call.rows.0).path;
        let totals = |window| kept_totals(trace, &[call.thread], window, &scope.filter, progress);
        let alike =
            totals(TimeSpan::ALL)?.into_iter().filter(|(path, _)| paths[*path].function == call.function);
        let mut details = CallDetails {
            is_shown: is_call_shown(trace, scope, *call),
            self_time: totals(call.span)?.get(&own_path).map_or(Nanos::ZERO, |own| own.time),
            calls: alike.map(|(_, spent)| spent.calls).sum(),
            messages: Vec::new(),
            message_count: 0,
            collectives: Vec::new(),
            transfers: Vec::new(),
            counters: trace.index.latest_samples(call.thread, call.span.end),
        };
        if let Some(owner) = Owner::new(trace, scope, *call) {
            owner.for_messages(progress, |message, _| {
                details.message_count += 1;
                list(&mut details.messages, message, in_time_order);
            })?;
            keep_first(&mut details.messages, in_time_order);
            details.collectives = owner.collectives();
            details.transfers = owner.transfers();
        }
        Ok(details)
    }
}

impl Request for PartnerOf {
    type Answer = Option<Call>;

    fn work_out(&self, trace: &Trace, progress: &Progress) -> Result<Option<Call>, Cancelled> {
        let Some(owner) = Owner::new(trace, &self.scope, self.call) else { return Ok(None) };
        let mut best = None;
        owner.for_messages(progress, |message, own_end| {
            let Some(sent) = message.departure() else { return };
            let (far_end, urgency) = match own_end {
                Direction::Receive => (Direction::Send, sent.time.0),
                Direction::Send => (Direction::Receive, -sent.time.0),
            };
            let merit = (own_end, urgency, message);
            if best.as_ref().is_none_or(|(known, _)| merit > *known)
                && let Some(call) = super::call_at_end(trace, &self.scope, &message, far_end)
            {
                best = Some((merit, call));
            }
        })?;
        Ok(best.map(|(_, call)| call))
    }
}

/// An MPI call, in search of what it began or ended.
struct Owner<'a> {
    trace: &'a Trace,
    scope: &'a Scope,
    call: Call,
    rank: Range<Rank>,
}

impl<'a> Owner<'a> {
    fn new(trace: &'a Trace, scope: &'a Scope, call: Call) -> Option<Self> {
        let definitions = &trace.catalog.definitions;
        let rank = definitions[call.thread].rank;
        let is_mpi = definitions[call.function].class == TimeClass::Mpi;
        is_mpi.then(|| Self { trace, scope, call, rank: rank..Rank(rank.0 + 1) })
    }

    /// Holds the call's last nanosecond too.
    fn window(&self) -> TimeSpan {
        TimeSpan::new(self.call.span.start, self.call.span.end + Nanos(1))
    }

    /// `direction` says how to take an operation of which only one moment is known.
    fn owns(&self, operation: Operation, direction: Direction, hinted: Option<FunctionId>) -> bool {
        let holds = |moment: Moment, direction, hinted| {
            moment.thread == self.call.thread
                && self.window().contains(moment.time)
                && call_of_moment(self.trace, moment, direction, hinted) == Some(self.call)
        };
        if operation.posted == operation.completed {
            return holds(operation.posted, direction, hinted);
        }
        holds(operation.posted, Direction::Send, hinted)
            || holds(operation.completed, Direction::Receive, None)
    }

    /// Visits each message once, with the end that is the call's; if both are, the receive.
    fn for_messages(
        &self,
        progress: &Progress,
        mut visit: impl FnMut(Message, Direction),
    ) -> Result<(), Cancelled> {
        for_messages_near(self.trace, self.rank.clone(), self.window(), progress, |message| {
            let ends = [(message.receive, Direction::Receive), (message.send, Direction::Send)];
            let owned = ends.into_iter().find(|&(end, direction)| {
                end.is_some_and(|end| self.owns(end.operation, direction, end.hint.function))
            });
            if let Some((_, direction)) = owned
                && is_message_shown(self.trace, self.scope, &message)
            {
                visit(message, direction);
            }
        })
    }

    fn collectives(&self) -> Vec<CollectiveDetails> {
        let near = self.trace.index.collectives().near(self.window());
        let operations = near.flat_map(|(list, numbers)| numbers.map(move |number| list.operation(number)));
        let is_shown = |member: &Participation| is_member_shown(self.scope, member);
        let own = operations.filter_map(|operation| {
            let own = operation.members(&self.rank).find(is_shown)?;
            if !self.owns(own.operation, Direction::Send, Some(own.function)) {
                return None;
            }
            let whole = super::WholeCollective::of(operation.all_members(), self.scope)?;
            let (members, last_to_enter) = (whole.members.len() as u32, whole.last_to_enter);
            Some(CollectiveDetails { own, members, span: whole.totals.span, last_to_enter })
        });
        let mut own: Vec<_> = own.collect();
        own.sort_by_key(|details| details.own.collective);
        own
    }

    fn transfers(&self) -> Vec<Transfer> {
        let near = self.trace.index.transfers(self.call.thread, self.window());
        near.filter(|transfer| self.owns(Operation::at(transfer.moment), Direction::Send, None)).collect()
    }
}
