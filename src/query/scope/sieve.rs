//! A filter or tag expression, ready to be asked about calls, messages and collectives.

use super::expression::{ExpressionError, Join, Numbers, Parser, Rule};
use super::predicates::{CallTest, Chosen, CollectiveTest, MessageTest, Names, Ranks, TrafficTest};
use crate::model::{
    CommunicatorId, Direction, FunctionId, Message, MessageEnd, Moment, Participation, Rank, Time, TimeClass,
};
use crate::query::Trace;
use crate::query::calls::call_of_moment;

/// The `…_verdict` methods answer for many events at once, where what they are told settles it. That is what
/// lets a request use the index's sums; `None` means that it has to scan.
#[derive(Clone, Debug)]
pub struct Sieve {
    calls: Rule<CallTest>,
    messages: Rule<MessageTest>,
    collectives: Rule<CollectiveTest>,
    is_filter: bool,
    /// By function, whether it stands for time that was not recorded.
    gaps: Chosen,
}

impl Sieve {
    /// A class of events that the expression does not mention passes.
    pub(super) fn for_filter(expression: &str, names: &Names) -> Result<Self, ExpressionError> {
        Self::parse(expression, names, true)
    }

    /// A class of events that the expression does not mention is not tagged.
    pub(super) fn for_tag(expression: &str, names: &Names) -> Result<Option<Self>, ExpressionError> {
        (!Parser::new(expression).is_done()).then(|| Self::parse(expression, names, false)).transpose()
    }

    fn parse(expression: &str, names: &Names, is_filter: bool) -> Result<Self, ExpressionError> {
        const CLASSES: &str = "funcfilter, p2pfilter or collfilter";
        let (mut calls, mut messages, mut collectives) = (Vec::new(), Vec::new(), Vec::new());
        let mut parser = Parser::new(expression);
        while !parser.is_done() {
            let (class, place) = parser.word(CLASSES)?;
            match class.to_ascii_lowercase().as_str() {
                "funcfilter" => {
                    parser.take("(")?;
                    calls.push(parser.rule(&|parser, name, at| names.call_test(parser, name, at), 0)?);
                }
                "p2pfilter" => {
                    parser.take("(")?;
                    messages.push(parser.rule(&|parser, name, at| names.message_test(parser, name, at), 0)?);
                }
                "collfilter" => {
                    parser.take("(")?;
                    let test = |parser: &mut Parser, name: &str, at| names.collective_test(parser, name, at);
                    collectives.push(parser.rule(&test, 0)?);
                }
                _ => return Err(parser.error(place, format!("expected {CLASSES}"))),
            }
            if !parser.is_done() {
                parser.take("#")?;
            }
        }
        Ok(Self {
            calls: all_of(calls, is_filter),
            messages: all_of(messages, is_filter),
            collectives: all_of(collectives, is_filter),
            is_filter,
            gaps: names
                .catalog
                .definitions
                .functions
                .iter()
                .map(|it| it.class == TimeClass::NotRecorded)
                .collect(),
        })
    }

    /// Whether the call is kept, and is one rather than a gap in the recording.
    #[inline]
    pub fn shows_call(&self, function: FunctionId, rank: Rank, start: Time) -> bool {
        !self.gaps[function.index()] && self.keeps_call(function, rank, start)
    }

    /// `User_Code` counts as a call that starts with its thread. Time that was not recorded passes every
    /// filter, since it must not fall to the caller, and is never tagged.
    #[inline]
    pub fn keeps_call(&self, function: FunctionId, rank: Rank, start: Time) -> bool {
        self.call_verdict(Some(function), Some(rank), Some(start)) == Some(true)
    }

    #[inline]
    pub fn call_verdict(
        &self,
        function: Option<FunctionId>,
        rank: Option<Rank>,
        start: Option<Time>,
    ) -> Option<bool> {
        if function.is_some_and(|function| self.gaps[function.index()]) {
            return Some(self.is_filter);
        }
        self.calls.decide(&|test| match test {
            CallTest::Function(chosen) => Some(chosen[function?.index()]),
            CallTest::Rank(chosen) => Some(chosen[rank?.index()]),
            CallTest::Start(times) => Some(times.hold(start?.0 as u64)),
        })
    }

    /// Whether function and rank may not be enough to decide on a call.
    pub fn looks_at_call_times(&self) -> bool {
        self.calls.any(&|test| matches!(test, CallTest::Start(_)))
    }

    /// Whether a function's calls may fare differently from rank to rank.
    pub fn looks_at_call_ranks(&self) -> bool {
        self.calls.any(&|test| matches!(test, CallTest::Rank(_)))
    }

    /// Whether it tests anything that the index does not sum by.
    pub fn needs_scan(&self) -> bool {
        self.looks_at_call_times()
            || self.looks_beyond_pairs()
            || self
                .collectives
                .any(&|test| !matches!(test, CollectiveTest::Function(_) | CollectiveTest::Rank(_)))
    }

    /// Whether sender and receiver may not be enough to decide on a matched message.
    pub fn looks_beyond_pairs(&self) -> bool {
        use MessageTest::{EitherEnd, Pair, Receiver, Sender, Unmatched};
        self.messages.any(&|test| match test {
            Sender(ranks) | Receiver(ranks) | Pair(ranks, _) | EitherEnd(ranks) => {
                matches!(ranks, Ranks::Local(_))
            }
            Unmatched => false,
            _ => true,
        })
    }

    pub fn message_verdict(&self, sender: Option<Rank>, receiver: Option<Rank>) -> Option<bool> {
        self.verdict_on_messages(sender, receiver, None)
    }

    /// For those who leave out unmatched messages.
    pub fn matched_message_verdict(&self, sender: Rank, receiver: Option<Rank>) -> Option<bool> {
        self.verdict_on_messages(Some(sender), receiver, Some(false))
    }

    /// Whether it asks for the thread or the function at an end of a message.
    pub fn looks_at_message_ends(&self) -> bool {
        use MessageTest::*;
        self.messages.any(&|test| {
            matches!(test, SendingFunction(_) | ReceivingFunction(_) | SendingThread(_) | ReceivingThread(_))
        })
    }

    fn verdict_on_messages(
        &self,
        sender: Option<Rank>,
        receiver: Option<Rank>,
        unmatched: Option<bool>,
    ) -> Option<bool> {
        self.messages.decide(&|test| {
            let has = |ranks: &Ranks, rank: Option<Rank>| match ranks {
                Ranks::World(chosen) => Some(chosen[rank?.index()]),
                Ranks::Local(_) => None,
            };
            let settle = |ends: [Option<bool>; 2], settles: bool| {
                if ends.contains(&Some(settles)) { Some(settles) } else { ends[0].and(ends[1]) }
            };
            match test {
                MessageTest::Sender(ranks) => has(ranks, sender),
                MessageTest::Receiver(ranks) => has(ranks, receiver),
                MessageTest::Pair(from, to) => settle([has(from, sender), has(to, receiver)], false),
                MessageTest::EitherEnd(ranks) => settle([has(ranks, sender), has(ranks, receiver)], true),
                MessageTest::Unmatched => unmatched,
                _ => None,
            }
        })
    }

    /// A test of something that a one-ended message lacks fails, but a missing end counts as on thread 0.
    pub fn keeps_message(&self, trace: &Trace, message: &Message) -> bool {
        let envelope = message.envelope;
        let has = |ranks: &Ranks, rank| ranks.have(envelope.communicator, rank);
        let made_by = |chosen: &[bool], direction| {
            function_at_end(trace, message, direction).is_some_and(|function| chosen[function.index()])
        };
        let thread =
            |end: Option<Moment>| end.map_or(0, |end| trace.catalog.definitions[end.thread].number.into());
        self.messages.holds(&|test| match test {
            MessageTest::Sender(ranks) => has(ranks, envelope.sender),
            MessageTest::Receiver(ranks) => has(ranks, envelope.receiver),
            MessageTest::Pair(from, to) => has(from, envelope.sender) && has(to, envelope.receiver),
            MessageTest::EitherEnd(ranks) => has(ranks, envelope.sender) || has(ranks, envelope.receiver),
            MessageTest::Tag(tags) => tags.hold(envelope.tag.into()),
            MessageTest::SendingFunction(chosen) => made_by(chosen, Direction::Send),
            MessageTest::ReceivingFunction(chosen) => made_by(chosen, Direction::Receive),
            MessageTest::SendingThread(numbers) => numbers.hold(thread(message.departure())),
            MessageTest::ReceivingThread(numbers) => numbers.hold(thread(message.arrival())),
            MessageTest::Unmatched => message.unmatched,
            MessageTest::Traffic(test) => {
                test.passes(envelope.communicator, message.bytes, message.departure(), message.arrival())
            }
        })
    }

    pub fn collective_verdict(&self, function: Option<FunctionId>, rank: Option<Rank>) -> Option<bool> {
        self.collectives.decide(&|test| match test {
            CollectiveTest::Function(chosen) => Some(chosen[function?.index()]),
            CollectiveTest::Rank(chosen) => Some(chosen[rank?.index()]),
            _ => None,
        })
    }

    /// Each member of an operation is judged by its own times and bytes.
    pub fn keeps_participation(&self, member: &Participation) -> bool {
        let (communicator, operation) = (member.collective.communicator, member.operation);
        self.collectives.holds(&|test| match test {
            CollectiveTest::Function(chosen) => chosen[member.function.index()],
            CollectiveTest::Rank(chosen) => chosen[member.rank.index()],
            CollectiveTest::Thread(chosen) => chosen[operation.posted.thread.index()],
            CollectiveTest::Root(ranks) => member.root.is_some_and(|root| ranks.have(communicator, root)),
            CollectiveTest::Traffic(test) => {
                let bytes = member.bytes_sent.saturating_add(member.bytes_received);
                test.passes(communicator, bytes, Some(operation.posted), Some(operation.completed))
            }
        })
    }
}

/// The function that posted the message's send, or that completed its receive.
pub(in crate::query) fn function_at_end(
    trace: &Trace,
    message: &Message,
    direction: Direction,
) -> Option<FunctionId> {
    let (MessageEnd { hint, .. }, moment) = match direction {
        Direction::Send => (message.send?, message.departure()?),
        Direction::Receive => (message.receive?, message.arrival()?),
    };
    let found = call_of_moment(trace, moment, direction, hint.function).map(|call| call.function);
    // Where the rank's calls are missing or were not recorded, the format may still name the function.
    let is_mpi = |&function: &FunctionId| trace.catalog.definitions[function].class == TimeClass::Mpi;
    found.filter(is_mpi).or(hint.function).or(found)
}

fn all_of<T>(rules: Vec<Rule<T>>, of_none: bool) -> Rule<T> {
    let mut rules = rules.into_iter();
    match (rules.next(), rules.len()) {
        (None, _) => Rule::Always(of_none),
        (Some(only), 0) => only,
        (Some(first), _) => Rule::Chain(Box::new(first), rules.map(|rule| (Join::And, rule)).collect()),
    }
}

impl Ranks {
    fn have(&self, communicator: CommunicatorId, rank: Rank) -> bool {
        match self {
            Self::World(chosen) => chosen.get(rank.index()) == Some(&true),
            Self::Local(pairs) => pairs.contains(&(communicator, rank)),
        }
    }
}

impl TrafficTest {
    fn passes(&self, on: CommunicatorId, bytes: u64, start: Option<Moment>, end: Option<Moment>) -> bool {
        // A reversed message counts as taking no time.
        let holds =
            |numbers: &Numbers, nanos: Option<i64>| nanos.is_some_and(|it| numbers.hold(it.max(0) as u64));
        match self {
            Self::Communicator(chosen) => chosen.get(on.index()) == Some(&true),
            Self::Volume(sizes) => sizes.hold(bytes),
            Self::Duration(lengths) => {
                holds(lengths, start.zip(end).map(|(from, to)| (to.time - from.time).0))
            }
            Self::Start(times) => holds(times, start.map(|moment| moment.time.0)),
            Self::End(times) => holds(times, end.map(|moment| moment.time.0)),
        }
    }
}
