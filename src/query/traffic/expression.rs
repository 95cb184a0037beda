//! The tag expression for the members of a cell.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::{Headings, MatrixLine, Traffic, TrafficGrouping, TrafficProfile, size_class_bytes};
use crate::model::{CommunicatorId, FunctionId, ProblemKind, Rank};
use crate::query::{Catalog, Numbers, ProcessGroup, Scope, ShownFunction, quoted};

impl TrafficProfile {
    /// Matches the events that fall into this row and column. It leaves window and filter to whoever shows
    /// them, so it stays true to the cell when those change.
    pub fn expression(&self, catalog: &Catalog, lines: [MatrixLine; 2]) -> String {
        let writer = Writer { catalog, scope: &self.scope };
        let mut terms: Vec<_> = (0..2).map(|at| writer.line(&self.axes[at].headings, lines[at])).collect();
        let (class, ends): (_, &[&str]) = match self.traffic {
            Traffic::Messages => ("p2pfilter", &["sender", "receiver"]),
            Traffic::Collectives => ("collfilter", &["tg"]),
        };
        let grouped = writer.ranks_where(|rank| self.scope.processes.of_rank(rank).is_some());
        if grouped.len() < catalog.ranks.len() {
            terms.extend(ends.iter().map(|end| listing(end, grouped.clone())));
        }
        let any_unmatched =
            catalog.problems.iter().any(|problem| problem.kind == ProblemKind::UnmatchedMessage);
        if self.traffic == Traffic::Messages && any_unmatched {
            terms.push("!unmatched()".into());
        }
        format!("{class}({})", terms.join(" && "))
    }
}

fn listing(predicate: &str, mut numbers: Vec<u64>) -> String {
    numbers.sort_unstable();
    if numbers.is_empty() { "NONE".into() } else { format!("{predicate}({})", Numbers::of(numbers)) }
}

fn between(predicate: &str, first: u64, last: u64) -> String {
    if first == last { format!("{predicate}({first})") } else { format!("{predicate}({first}:{last})") }
}

/// Each term is a predicate, or stands in brackets.
fn any_of(mut terms: Vec<String>) -> String {
    terms.retain(|term| term != "NONE");
    match terms.len() {
        0 => "NONE".into(),
        1 => terms.remove(0),
        _ => format!("({})", terms.join(" || ")),
    }
}

const SENDING: [&str; 2] = ["sender", "send_thread"];
const RECEIVING: [&str; 2] = ["receiver", "recv_thread"];

struct Writer<'a> {
    catalog: &'a Catalog,
    scope: &'a Scope,
}

impl Writer<'_> {
    fn line(&self, headings: &Headings, MatrixLine { first, last }: MatrixLine) -> String {
        match headings.by {
            TrafficGrouping::Sender => self.groups(SENDING, first..=last),
            TrafficGrouping::Receiver => self.groups(RECEIVING, first..=last),
            TrafficGrouping::Process => self.groups(["tg", "thread"], first..=last),
            TrafficGrouping::Pair => self.pairs(headings.pair(first), headings.pair(last)),
            TrafficGrouping::Tag => between("tag", first, last),
            TrafficGrouping::Volume => between("volume", first, last),
            TrafficGrouping::SizeClass => {
                between("volume", *size_class_bytes(first).start(), *size_class_bytes(last).end())
            }
            TrafficGrouping::Communicator => {
                let number = |id| self.catalog.definitions.communicator_number(CommunicatorId(id)).into();
                listing("comm", self.ids(headings, first..=last).map(number).collect())
            }
            TrafficGrouping::SendingFunction => self.functions("send_fg", headings, first..=last),
            TrafficGrouping::ReceivingFunction => self.functions("recv_fg", headings, first..=last),
            TrafficGrouping::Operation => self.functions("type", headings, first..=last),
            TrafficGrouping::Root => {
                let key =
                    |rank| self.scope.processes.of_rank(rank).map_or(headings.named() + 1, |id| id.0.into());
                let roots = listing("root", self.ranks_where(|rank| (first..=last).contains(&key(rank))));
                let rootless = (first..=last).contains(&headings.named()).then(|| "!root(0:)".into());
                any_of([roots].into_iter().chain(rootless).collect())
            }
            TrafficGrouping::All => "ALL".into(),
        }
    }

    fn ranks_where(&self, is_meant: impl Fn(Rank) -> bool) -> Vec<u64> {
        (0..self.catalog.definitions.rank_count())
            .filter(|&rank| is_meant(Rank(rank)))
            .map(u64::from)
            .collect()
    }

    fn ids(&self, headings: &Headings, keys: RangeInclusive<u64>) -> impl Iterator<Item = u32> {
        let all = headings.keys_by_id(self.catalog, self.scope).into_iter().zip(0..);
        all.filter(move |(key, _)| keys.contains(key)).map(|(_, id)| id)
    }

    fn groups(&self, [by_rank, by_thread]: [&str; 2], keys: RangeInclusive<u64>) -> String {
        let groups = self.scope.processes.iter().filter(|(id, _)| keys.contains(&id.0.into()));
        let mut numbers = BTreeMap::<Rank, Vec<u64>>::new();
        for &thread in groups.flat_map(|(_, ProcessGroup { threads, .. })| threads) {
            let thread = &self.catalog.definitions[thread];
            numbers.entry(thread.rank).or_default().push(thread.number.into());
        }
        let (whole, partial): (Vec<_>, Vec<_>) = numbers
            .into_iter()
            .partition(|(rank, numbers)| numbers.len() == self.catalog.ranks[rank.index()].len());
        let whole = listing(by_rank, whole.into_iter().map(|(rank, _)| rank.0.into()).collect());
        let partial = (partial.into_iter())
            .map(|(rank, numbers)| format!("({by_rank}({rank}) && {})", listing(by_thread, numbers)));
        any_of([whole].into_iter().chain(partial).collect())
    }

    /// The pairs from `first` to `last`, in the order of their senders and then of their receivers.
    fn pairs(&self, first: [u64; 2], last: [u64; 2]) -> String {
        let from = |sender: u64, receivers| {
            format!("({} && {})", self.groups(SENDING, sender..=sender), self.groups(RECEIVING, receivers))
        };
        if first[0] == last[0] {
            return from(first[0], first[1]..=last[1]);
        }
        let inner = self.groups(SENDING, first[0] + 1..=last[0] - 1);
        any_of(vec![from(first[0], first[1]..=u64::MAX), inner, from(last[0], 0..=last[1])])
    }

    fn functions(&self, predicate: &str, headings: &Headings, keys: RangeInclusive<u64>) -> String {
        let (definitions, shown) = (&self.catalog.definitions, &self.scope.functions);
        // In an expression, a group's name also means the functions that own groups have taken out of it.
        let all = definitions.functions.iter().zip((0..).map(FunctionId));
        let taken =
            |name: &str, id| shown.group(ShownFunction::One(id)).is_some_and(|group| group.name != name);
        let depleted: Vec<&str> =
            all.filter(|(it, id)| taken(&it.group, *id)).map(|(it, _)| it.group.as_str()).collect();
        let name = |id: u32| match shown.name(shown.of(FunctionId(id)), definitions) {
            name if depleted.contains(&name) => quoted(&definitions[FunctionId(id)].name),
            name => quoted(name),
        };
        let mut names: Vec<_> = self.ids(headings, keys.clone()).map(name).collect();
        names.sort_unstable();
        names.dedup();
        let known = (!names.is_empty()).then(|| format!("{predicate}({})", names.join(", ")));
        let unknown = keys.contains(&headings.named()).then(|| format!("!{predicate}(\"All Functions\")"));
        any_of(known.into_iter().chain(unknown).collect())
    }
}
