//! What the rows and columns of a matrix stand for. Each event has a key, a number, on each axis.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{MatrixAxis, MatrixLine};
use crate::model::{CommunicatorId, Count, FunctionId, printable};
use crate::query::{Catalog, ProcessGroupId, Scope, ShownFunction};
use crate::source::demangle;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TrafficGrouping {
    /// The key of a sender, receiver, process or root is its [`ProcessGroupId`].
    Sender,
    Receiver,
    Pair,
    /// The key is the tag.
    Tag,
    Communicator,
    /// The key is the size in bytes.
    Volume,
    /// See [`size_class_bytes`].
    SizeClass,
    SendingFunction,
    ReceivingFunction,
    Process,
    Operation,
    Root,
    /// One line for everything.
    All,
}

impl TrafficGrouping {
    pub fn label(self) -> &'static str {
        match self {
            Self::Sender => "Sender",
            Self::Receiver => "Receiver",
            Self::Pair => "Sender/receiver",
            Self::Tag => "Tag",
            Self::Communicator => "Communicator",
            Self::Volume => "Volume",
            Self::SizeClass => "Size class",
            Self::SendingFunction => "Sending function",
            Self::ReceivingFunction => "Receiving function",
            Self::Process => "Process",
            Self::Operation => "Operation",
            Self::Root => "Root",
            Self::All => "All",
        }
    }

    pub fn is_by_process(self) -> bool {
        matches!(self, Self::Sender | Self::Receiver | Self::Process | Self::Root)
    }

    pub fn is_by_function(self) -> bool {
        matches!(self, Self::SendingFunction | Self::ReceivingFunction | Self::Operation)
    }
}

#[inline]
pub(super) fn size_class(bytes: u64) -> u64 {
    (u64::BITS - bytes.leading_zeros()).into()
}

/// Class 0 holds the empty messages, and each further one the sizes from a power of two up to the next.
pub fn size_class_bytes(class: u64) -> RangeInclusive<u64> {
    let below = |class: u64| !u64::MAX.unbounded_shl(class.min(64) as u32);
    class.checked_sub(1).map_or(0, |class| below(class).saturating_add(1))..=below(class)
}

/// The keys of one grouping, shared by the runs that are compared: process groups match by position, and
/// functions and communicators by name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Headings {
    pub by: TrafficGrouping,
    /// Of the process groups, functions or communicators, by key. They stay behind, since there may be thousands and
    /// a request does not need them.
    #[serde(skip)]
    names: Vec<String>,
    /// How many those are. This key is for events without one, and the next for roots outside all groups.
    named: u32,
    runs: Vec<KeysOfRun>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct KeysOfRun {
    /// Of its [`Named::entries`].
    checksum: u32,
    /// For each of them.
    #[serde(with = "crate::query::differences")]
    keys: Vec<u32>,
}

/// The functions or the communicators of one run, as far as a grouping tells them apart.
#[derive(Default)]
struct Named<'a> {
    /// A recorded name, and how many entries with that name come before it.
    entries: Vec<(&'a str, u32)>,
    /// By id, a position in `entries`.
    by_id: Vec<usize>,
}

impl<'a> Named<'a> {
    fn of(by: TrafficGrouping, catalog: &'a Catalog, scope: &'a Scope) -> Self {
        let (definitions, mut named) = (&catalog.definitions, Self::default());
        if by.is_by_function() {
            named.entries.extend(function_names(catalog, scope).map(|name| (name, 0)));
            named.entries.sort_unstable();
            named.entries.dedup();
            let position = |name| named.entries.partition_point(|&(other, _)| other < name);
            named.by_id.extend(function_names(catalog, scope).map(position));
        } else if by == TrafficGrouping::Communicator {
            let mut ids: Vec<_> = (0..definitions.communicators.len() as u32).map(CommunicatorId).collect();
            ids.sort_by_key(|&id| definitions.communicator_number(id));
            let mut seen = FxHashMap::<&str, u32>::default();
            named.by_id.resize(ids.len(), 0);
            for id in ids {
                let before = seen.entry(&definitions[id].name).and_modify(|count| *count += 1).or_default();
                named.by_id[id.index()] = named.entries.len();
                named.entries.push((&definitions[id].name, *before));
            }
        }
        named
    }

    fn checksum(&self) -> u32 {
        crc32fast::hash(&postcard::to_stdvec(&self.entries).expect("plain data always encodes"))
    }
}

fn function_names<'a>(catalog: &'a Catalog, scope: &'a Scope) -> impl Iterator<Item = &'a str> {
    let ids = (0..catalog.definitions.functions.len() as u32).map(FunctionId);
    ids.map(|id| scope.functions.name(scope.functions.of(id), &catalog.definitions))
}

impl Headings {
    pub fn new(by: TrafficGrouping, runs: &[(&Catalog, &Scope)]) -> Self {
        let all: Vec<_> = runs.iter().map(|&(catalog, scope)| Named::of(by, catalog, scope)).collect();
        let mut entries: Vec<_> = all.iter().flat_map(|run| &run.entries).collect();
        if by.is_by_function() {
            entries.sort_unstable();
        }
        let (mut names, mut keys) = (Vec::<String>::new(), FxHashMap::default());
        for entry @ &(name, _) in entries {
            keys.entry(entry).or_insert_with(|| {
                names.push(name.into());
                names.len() as u32 - 1
            });
        }
        for (&(catalog, _), run) in
            runs.iter().zip(&all).rev().filter(|_| by == TrafficGrouping::Communicator)
        {
            for (&position, id) in run.by_id.iter().zip(0..) {
                names[keys[&run.entries[position]] as usize] =
                    catalog.definitions.communicator_name(CommunicatorId(id));
            }
        }
        for (_, scope) in runs.iter().filter(|_| by.is_by_process() || by == TrafficGrouping::Pair) {
            for (position, group) in scope.processes.groups.iter().enumerate() {
                match names.get_mut(position) {
                    Some(name) if *name == group.name => {}
                    Some(name) => *name = format!("{name}; {}", group.name),
                    None => names.push(group.name.clone()),
                }
            }
        }
        let keys_of = |run: &Named| KeysOfRun {
            checksum: run.checksum(),
            keys: run.entries.iter().map(|it| keys[it]).collect(),
        };
        Self { by, named: names.len() as u32, names, runs: all.iter().map(keys_of).collect() }
    }

    /// How many of the keys are process groups.
    pub fn process_groups(&self) -> u64 {
        if self.by.is_by_process() { self.named() } else { 0 }
    }

    pub(super) fn named(&self) -> u64 {
        self.named.into()
    }

    /// The sender's group and the receiver's, for [`TrafficGrouping::Pair`].
    pub fn pair(&self, key: u64) -> [u64; 2] {
        [key / self.named().max(1), key % self.named().max(1)]
    }

    /// Of a process group, function or communicator. A function's is as recorded, so possibly mangled.
    pub fn recorded_name(&self, key: u64) -> Option<&str> {
        self.names.get(key as usize).map(String::as_str)
    }

    /// Fit to print.
    pub fn name(&self, key: u64) -> String {
        use TrafficGrouping::*;
        match (self.by, self.recorded_name(key)) {
            (Pair, _) => self.pair(key).map(|key| self.recorded_name(key).unwrap_or_default()).join(" → "),
            (Tag, _) => format!("Tag {key}"),
            (Volume, _) => format!("{} B", Count(key)),
            (SizeClass, _) => self.line_name(MatrixLine::of(key)),
            (All, _) => "All".into(),
            (by, Some(name)) if by.is_by_function() => printable(&demangle(name)).into(),
            (_, Some(name)) => name.into(),
            (Root, None) if key == self.named() => "No root".into(),
            (Root, None) => "Other roots".into(),
            (_, None) => "Unknown".into(),
        }
    }

    /// `Rank 3`, `Ranks 4–7`, `node1 … node4`.
    pub fn line_name(&self, line: MatrixLine) -> String {
        let sizes = |first: u64, last: u64| match first == last {
            true => format!("{} B", Count(first)),
            false => format!("{}–{} B", Count(first), Count(last)),
        };
        match self.by {
            TrafficGrouping::Volume => sizes(line.first, line.last),
            TrafficGrouping::SizeClass => {
                sizes(*size_class_bytes(line.first).start(), *size_class_bytes(line.last).end())
            }
            _ if line.first == line.last => self.name(line.first),
            _ => {
                let [first, last] = [line.first, line.last].map(|key| self.name(key));
                let numbered = |word: &str| {
                    let number = |name: &str| name.strip_prefix(word)?.trim_start().parse::<u64>().ok();
                    let (from, to) = (number(&first)?, number(&last)?);
                    (from < to).then(|| format!("{word}s {from}–{to}"))
                };
                numbered("Rank").or_else(|| numbered("Tag")).unwrap_or_else(|| format!("{first} … {last}"))
            }
        }
    }

    /// The process groups of this run that `key` names.
    pub fn groups(&self, key: u64, scope: &Scope) -> Vec<ProcessGroupId> {
        let keys = match self.by {
            TrafficGrouping::Pair => self.pair(key).to_vec(),
            by if by.is_by_process() => vec![key],
            _ => Vec::new(),
        };
        let known = keys.into_iter().filter(|&key| key < scope.processes.groups.len() as u64);
        known.map(|key| ProcessGroupId(key as u32)).collect()
    }

    /// The function or function group of this run that `key` names.
    pub fn function(&self, key: u64, catalog: &Catalog, scope: &Scope) -> Option<ShownFunction> {
        let name = self.recorded_name(key).filter(|_| self.by.is_by_function())?;
        let id = function_names(catalog, scope).position(|other| other == name)?;
        Some(scope.functions.of(FunctionId(id as u32)))
    }

    /// The key of each of the run's functions, or of each of its communicators, by id.
    pub(super) fn keys_by_id(&self, catalog: &Catalog, scope: &Scope) -> Vec<u64> {
        let own = Named::of(self.by, catalog, scope);
        let checksum = own.checksum();
        let keys = self.runs.iter().find(|run| run.checksum == checksum).map_or(&[][..], |run| &run.keys);
        own.by_id
            .into_iter()
            .map(|position| keys.get(position).copied().unwrap_or(self.named).into())
            .collect()
    }
}

/// An axis, ready to give the keys of one run's events.
pub(super) struct Keys<'a> {
    pub axis: &'a MatrixAxis,
    pub by: TrafficGrouping,
    /// See [`Headings::named`].
    pub named: u64,
    pub by_id: Vec<u64>,
}

impl<'a> Keys<'a> {
    pub fn new(axis: &'a MatrixAxis, catalog: &Catalog, scope: &Scope) -> Self {
        let headings = &axis.headings;
        Self { axis, by: headings.by, named: headings.named(), by_id: headings.keys_by_id(catalog, scope) }
    }

    #[inline]
    pub fn if_shown(&self, key: u64) -> Option<u64> {
        self.axis.keys.contains(&key).then_some(key)
    }
}
