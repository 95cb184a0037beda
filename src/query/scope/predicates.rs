//! The predicates of filter expressions, with the names in their lists looked up in a trace.

use std::collections::BTreeSet;
use std::ops::Range;

use super::expression::{ExpressionError, Item, Numbers, Parser, Unit, Value};
use super::functions::{enclosing, names_function};
use super::{ProcessGrouping, ShownFunctions};
use crate::model::{CommunicatorId, Rank};
use crate::query::Catalog;

/// For each function, rank or communicator, whether it is meant.
pub(super) type Chosen = Vec<bool>;

#[derive(Clone, Debug)]
pub(super) enum Ranks {
    World(Chosen),
    /// By their ranks within the event's communicator.
    Local(BTreeSet<(CommunicatorId, Rank)>),
}

#[derive(Clone, Debug)]
pub(super) enum CallTest {
    Function(Chosen),
    Rank(Chosen),
    Start(Numbers),
}

/// What messages and collective operations have in common.
#[derive(Clone, Debug)]
pub(super) enum TrafficTest {
    Communicator(Chosen),
    Volume(Numbers),
    Duration(Numbers),
    Start(Numbers),
    End(Numbers),
}

#[derive(Clone, Debug)]
pub(super) enum MessageTest {
    Sender(Ranks),
    Receiver(Ranks),
    Pair(Ranks, Ranks),
    EitherEnd(Ranks),
    Tag(Numbers),
    SendingFunction(Chosen),
    ReceivingFunction(Chosen),
    SendingThread(Numbers),
    ReceivingThread(Numbers),
    Unmatched,
    Traffic(TrafficTest),
}

#[derive(Clone, Debug)]
pub(super) enum CollectiveTest {
    Function(Chosen),
    Rank(Chosen),
    Thread(Chosen),
    Root(Ranks),
    Traffic(TrafficTest),
}

/// Everything that a name can stand for.
pub(super) struct Names<'a> {
    pub catalog: &'a Catalog,
    pub functions: &'a ShownFunctions,
    pub processes: &'a ProcessGrouping,
    /// Before this byte of the expression, a name that the trace lacks matches nothing; from there on it is an error.
    pub strict_from: usize,
}

type Parsed<T> = Result<T, ExpressionError>;

const TRAFFIC: [&str; 5] = ["comm", "volume", "duration", "start", "end"];

impl Names<'_> {
    pub fn call_test(&self, parser: &mut Parser, name: &str, place: Range<usize>) -> Parsed<CallTest> {
        arguments(parser, name, place, &["fg", "tg", "start"], |parser| match name {
            "fg" => self.functions(parser).map(CallTest::Function),
            "tg" => self.world_ranks(parser).map(CallTest::Rank),
            _ => numbers(parser, Unit::Time).map(CallTest::Start),
        })
    }

    pub fn message_test(&self, parser: &mut Parser, name: &str, place: Range<usize>) -> Parsed<MessageTest> {
        let own =
            ["sender", "receiver", "sr", "tg", "tag", "send_fg", "recv_fg", "sender@", "receiver@", "sr@"];
        let ranks = |parser: &mut Parser| self.ranks(parser, name.ends_with('@'));
        arguments(
            parser,
            name,
            place,
            &[&own[..], &["send_thread", "recv_thread", "unmatched"], &TRAFFIC].concat(),
            |parser| match name.trim_end_matches('@') {
                "sender" => ranks(parser).map(MessageTest::Sender),
                "receiver" => ranks(parser).map(MessageTest::Receiver),
                "sr" => {
                    let senders = ranks(parser)?;
                    parser.take(";")?;
                    Ok(MessageTest::Pair(senders, ranks(parser)?))
                }
                "tg" => ranks(parser).map(MessageTest::EitherEnd),
                "tag" => numbers(parser, Unit::None).map(MessageTest::Tag),
                "send_fg" => self.functions(parser).map(MessageTest::SendingFunction),
                "recv_fg" => self.functions(parser).map(MessageTest::ReceivingFunction),
                "send_thread" => numbers(parser, Unit::None).map(MessageTest::SendingThread),
                "recv_thread" => numbers(parser, Unit::None).map(MessageTest::ReceivingThread),
                "unmatched" => Ok(MessageTest::Unmatched),
                _ => self.traffic_test(parser, name).map(MessageTest::Traffic),
            },
        )
    }

    pub fn collective_test(
        &self,
        parser: &mut Parser,
        name: &str,
        place: Range<usize>,
    ) -> Parsed<CollectiveTest> {
        let known = [&["type", "tg", "thread", "root", "root@"][..], &TRAFFIC].concat();
        arguments(parser, name, place, &known, |parser| match name {
            "type" => self.functions(parser).map(CollectiveTest::Function),
            "tg" => self.world_ranks(parser).map(CollectiveTest::Rank),
            "thread" => self.threads(parser).map(CollectiveTest::Thread),
            "root" | "root@" => self.ranks(parser, name == "root@").map(CollectiveTest::Root),
            _ => self.traffic_test(parser, name).map(CollectiveTest::Traffic),
        })
    }

    fn traffic_test(&self, parser: &mut Parser, name: &str) -> Parsed<TrafficTest> {
        match name {
            "comm" => self.communicators(parser).map(TrafficTest::Communicator),
            "volume" => numbers(parser, Unit::None).map(TrafficTest::Volume),
            "duration" => numbers(parser, Unit::Time).map(TrafficTest::Duration),
            "start" => numbers(parser, Unit::Time).map(TrafficTest::Start),
            _ => numbers(parser, Unit::Time).map(TrafficTest::End),
        }
    }

    fn functions(&self, parser: &mut Parser) -> Parsed<Chosen> {
        let functions = &self.catalog.definitions.functions;
        let items = parser.list(Unit::None)?;
        if let Some(item) = items.iter().find(|item| matches!(item.value, Value::Numbers(_))) {
            return Err(parser.error(item.place.clone(), "functions and their groups go by name"));
        }
        let named = |name: &str| {
            let everything = ["All Functions", "Major Function Groups"].contains(&name);
            let own = self.functions.groups.iter().filter(|group| group.name == name);
            let recorded = functions.iter().enumerate().filter(|(_, function)| {
                everything
                    || enclosing(&function.group).any(|group| group == name)
                    || names_function(name, &function.name)
            });
            recorded.map(|(id, _)| id).chain(own.flat_map(|own| &own.members).map(|id| id.index())).collect()
        };
        let known = functions.iter().flat_map(|function| [&function.name, &function.group]).cloned();
        self.choose(parser, &items, functions.len(), named, ("function or group", known))
    }

    fn communicators(&self, parser: &mut Parser) -> Parsed<Chosen> {
        let (definitions, items) = (&self.catalog.definitions, parser.list(Unit::None)?);
        let (all, number) = (&definitions.communicators, |id| definitions.communicator_number(id) as usize);
        let named = |name: &str| self.catalog.definitions.communicators_named(name).map(number).collect();
        let known = ("communicator", all.iter().map(|one| one.name.clone()));
        let by_number = self.choose(parser, &items, all.len(), named, known)?;
        Ok((0..all.len() as u32).map(|id| by_number[number(CommunicatorId(id))]).collect())
    }

    /// By their numbers within their ranks.
    fn threads(&self, parser: &mut Parser) -> Parsed<Chosen> {
        let numbers = numbers(parser, Unit::None)?;
        Ok(self.catalog.definitions.threads.iter().map(|thread| numbers.hold(thread.number.into())).collect())
    }

    fn ranks(&self, parser: &mut Parser, local: bool) -> Parsed<Ranks> {
        if !local {
            return self.world_ranks(parser).map(Ranks::World);
        }
        let (numbers, mut pairs) = (numbers(parser, Unit::None)?, BTreeSet::new());
        for (communicator, id) in self.catalog.definitions.communicators.iter().zip(0..) {
            let first_group =
                (communicator.first_group.unwrap_or(0) as usize).min(communicator.members.len());
            let (first, second) = communicator.members.split_at(first_group);
            let numbered = [first, second].into_iter().flat_map(|members| members.iter().zip(0..));
            let meant = numbered.filter(|&(_, local)| numbers.hold(local));
            pairs.extend(meant.map(|(&rank, _)| (CommunicatorId(id), rank)));
        }
        Ok(Ranks::Local(pairs))
    }

    fn world_ranks(&self, parser: &mut Parser) -> Parsed<Chosen> {
        let (definitions, items) = (&self.catalog.definitions, parser.list(Unit::None)?);
        let count = definitions.hosts.len();
        let named = |name: &str| {
            let numbered =
                ["Rank ", "Process ", "P"].iter().find_map(|word| name.strip_prefix(word)?.parse().ok());
            let own: Vec<_> = self.processes.own.iter().filter(|own| own.name == name).collect();
            let ranks = (0..count).filter(|&rank| {
                ["All_Processes", "All_Nodes", "All_Threads"].contains(&name)
                    || numbered == Some(rank)
                    || definitions.hosts[rank].as_deref() == Some(name)
                    || own.iter().any(|own| own.ranks.hold(rank as u64))
            });
            let members =
                self.catalog.definitions.communicators_named(name).flat_map(|id| &definitions[id].members);
            ranks.chain(members.map(|rank| rank.index()).filter(|&rank| rank < count)).collect()
        };
        let known = definitions.hosts.iter().flatten().chain(self.processes.own.iter().map(|own| &own.name));
        self.choose(parser, &items, count, named, ("rank, node, communicator or group", known.cloned()))
    }

    /// Which of `count` things the items mean, by their numbers or by what `named` finds.
    fn choose(
        &self,
        parser: &Parser,
        items: &[Item],
        count: usize,
        named: impl Fn(&str) -> Vec<usize>,
        (kind, known): (&str, impl Iterator<Item = String>),
    ) -> Parsed<Chosen> {
        let mut chosen = vec![false; count];
        for item in items {
            let meant = match &item.value {
                Value::Name(name) => named(name),
                Value::Numbers(triplet) => {
                    let numbers = Numbers(vec![*triplet]);
                    (0..count).filter(|&number| numbers.hold(number as u64)).collect()
                }
            };
            if meant.is_empty() && item.place.start >= self.strict_from {
                let advice = match &item.value {
                    Value::Name(name) => nearest(name, known),
                    Value::Numbers(_) => format!("; their numbers are below {count}"),
                };
                return Err(parser.error(item.place.clone(), format!("the trace has no such {kind}{advice}")));
            }
            meant.into_iter().for_each(|number| chosen[number] = true);
        }
        Ok(chosen)
    }
}

fn arguments<T>(
    parser: &mut Parser,
    name: &str,
    place: Range<usize>,
    known: &[&str],
    read: impl FnOnce(&mut Parser) -> Parsed<T>,
) -> Parsed<T> {
    if !known.contains(&name) {
        return Err(parser.error(place, format!("no such predicate here; there are {}", known.join(", "))));
    }
    parser.take("(")?;
    let test = read(parser)?;
    if parser.takes(")") { Ok(test) } else { Err(parser.expected("a comma or ')'")) }
}

fn numbers(parser: &mut Parser, unit: Unit) -> Parsed<Numbers> {
    let items = parser.list(unit)?;
    parser.numbers(&items)
}

fn nearest(name: &str, known: impl Iterator<Item = String>) -> String {
    let likeness = |other: &str| strsim::jaro_winkler(&name.to_lowercase(), &other.to_lowercase());
    let best = known.map(|other| (likeness(&other), other)).max_by(|a, b| a.0.total_cmp(&b.0));
    best.filter(|(likeness, _)| *likeness > 0.85)
        .map_or(String::new(), |(_, other)| format!("; did you mean {other}?"))
}
