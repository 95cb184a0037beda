//! Everything about one call.

use serde::{Deserialize, Serialize};

use super::calls::{call_of_moment, time_and_calls};
use super::{Call, Lookup, Trace};
use crate::index::PathTotals;
use crate::model::{
    Direction, FunctionId, Message, Moment, Nanos, Operation, Participation, Rank, Sample, TimeClass,
    TimeSpan, Transfer,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DetailsOf(pub Call);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallDetails {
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
    /// How many members were recorded, and their first entry and last exit.
    pub members: u32,
    pub span: TimeSpan,
    pub last_to_enter: Participation,
}

impl Lookup for DetailsOf {
    type Answer = CallDetails;

    fn answer(&self, trace: &Trace) -> CallDetails {
        let call = self.0;
        let calls = trace.index.calls(call.thread).expect("the call came from this thread");
        let (enter, leave) = call.rows;
        let own_path = calls.steps().cursor().step(enter).path;
        let mut totals = PathTotals::default();
        calls.add_rows(enter..leave, &mut totals);
        let mut details = CallDetails {
            self_time: totals.iter().filter(|&(path, ..)| path == own_path).map(|(_, time, _)| time).sum(),
            calls: time_and_calls(trace, calls, 0..calls.steps().count(), call.function).1,
            messages: Vec::new(),
            message_count: 0,
            collectives: Vec::new(),
            transfers: Vec::new(),
            counters: trace.index.latest_samples(call.thread, call.span.end),
        };
        if trace.catalog.definitions[call.function].class == TimeClass::Mpi {
            let owner = Owner { trace, call, rank: trace.catalog.definitions[call.thread].rank };
            (details.messages, details.message_count) = owner.messages();
            details.collectives = owner.collectives();
            details.transfers = owner.transfers();
        }
        details
    }
}

/// An MPI call, in search of what it began or ended.
struct Owner<'a> {
    trace: &'a Trace,
    call: Call,
    rank: Rank,
}

impl Owner<'_> {
    /// Holds the call's last nanosecond too.
    fn window(&self) -> TimeSpan {
        TimeSpan::new(self.call.span.start, self.call.span.end + Nanos(1))
    }

    fn own_rank(&self) -> std::ops::Range<Rank> {
        self.rank..Rank(self.rank.0 + 1)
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

    fn messages(&self) -> (Vec<Message>, u64) {
        const MOST_LISTED: usize = 1000;
        let mut messages = Vec::new();
        for sender in (0..self.trace.catalog.definitions.rank_count()).map(Rank) {
            let sent = self.trace.index.sent_by(sender);
            if sender != self.rank && !sent.may_reach(&self.own_rank()) {
                continue;
            }
            for (list, numbers) in sent.near(self.window()) {
                let mut cursor = list.cursor();
                for number in numbers {
                    if sender != self.rank && cursor.receiver(number) != self.rank {
                        continue;
                    }
                    let message = cursor.message(number);
                    let ends = [(message.send, Direction::Send), (message.receive, Direction::Receive)];
                    let owned = ends.into_iter().any(|(end, direction)| {
                        end.is_some_and(|end| self.owns(end.operation, direction, end.hint.function))
                    });
                    messages.extend(owned.then_some(message));
                }
            }
        }
        let count = messages.len() as u64;
        messages.sort_by_key(|message| (super::links::flight(message).start, message.envelope));
        messages.truncate(MOST_LISTED);
        (messages, count)
    }

    fn collectives(&self) -> Vec<CollectiveDetails> {
        let near = self.trace.index.collectives().near(self.window());
        let operations = near.flat_map(|(list, numbers)| numbers.map(move |number| list.operation(number)));
        let own = operations.filter_map(|operation| {
            let own = operation.members(&self.own_rank()).next()?;
            if !self.owns(own.operation, Direction::Send, Some(own.function)) {
                return None;
            }
            Some(CollectiveDetails {
                own,
                members: operation.all_members().count() as u32,
                span: operation.span,
                last_to_enter: operation.all_members().max_by_key(|member| member.operation.posted.time)?,
            })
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
