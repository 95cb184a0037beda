//! What the rows and columns of a matrix stand for. Each event has a key, a number, on each axis.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize, Serializer};

use super::{MatrixAxis, MatrixLine};
use crate::model::{CommunicatorId, Count, Definitions, FunctionId, printable};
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

/// A communicator's recorded name, and how many with that name come before it.
type Namesake = (String, u32);

/// The keys of one grouping, shared by the runs that are compared: process groups match by position, and
/// functions and communicators by name.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Headings {
    pub by: TrafficGrouping,
    /// Of the process groups, functions or communicators, by key. The next key is for events without one, and
    /// the one after that for roots outside all groups.
    names: Vec<String>,
    communicators: Vec<Namesake>,
}

/// The names of process groups stay behind: there may be thousands, and a request only needs their number.
impl Serialize for Headings {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let are_needed = self.by.is_by_function() || self.by == TrafficGrouping::Communicator;
        let names: Vec<&str> = self.names.iter().map(|name| if are_needed { name } else { "" }).collect();
        (self.by, names, &self.communicators).serialize(serializer)
    }
}

fn namesakes(definitions: &Definitions) -> Vec<(CommunicatorId, Namesake)> {
    let mut ids: Vec<_> = (0..definitions.communicators.len() as u32).map(CommunicatorId).collect();
    ids.sort_by_key(|&id| definitions.communicator_number(id));
    let mut seen = FxHashMap::<&str, u32>::default();
    let namesake = |id: CommunicatorId| {
        let before = seen.entry(&definitions[id].name).and_modify(|count| *count += 1).or_default();
        (id, (definitions[id].name.clone(), *before))
    };
    ids.into_iter().map(namesake).collect()
}

fn function_names<'a>(catalog: &'a Catalog, scope: &'a Scope) -> impl Iterator<Item = &'a str> {
    let ids = (0..catalog.definitions.functions.len() as u32).map(FunctionId);
    ids.map(|id| scope.functions.name(scope.functions.of(id), &catalog.definitions))
}

impl Headings {
    pub fn new(by: TrafficGrouping, runs: &[(&Catalog, &Scope)]) -> Self {
        let (mut names, mut communicators) = (Vec::<String>::new(), Vec::new());
        for &(catalog, scope) in runs {
            if by.is_by_process() || by == TrafficGrouping::Pair {
                for (position, group) in scope.processes.groups.iter().enumerate() {
                    match names.get_mut(position) {
                        Some(name) if *name == group.name => {}
                        Some(name) => *name = format!("{name}; {}", group.name),
                        None => names.push(group.name.clone()),
                    }
                }
            } else if by.is_by_function() {
                names.extend(function_names(catalog, scope).map(String::from));
                names.sort_unstable();
                names.dedup();
            } else if by == TrafficGrouping::Communicator {
                let known: rustc_hash::FxHashSet<Namesake> = communicators.iter().cloned().collect();
                for (id, namesake) in namesakes(&catalog.definitions) {
                    if !known.contains(&namesake) {
                        names.push(catalog.definitions.communicator_name(id));
                        communicators.push(namesake);
                    }
                }
            }
        }
        Self { by, names, communicators }
    }

    /// How many of the keys are process groups.
    pub fn process_groups(&self) -> u64 {
        if self.by.is_by_process() { self.named() } else { 0 }
    }

    pub(super) fn named(&self) -> u64 {
        self.names.len() as u64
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
        if self.by.is_by_function() {
            let key = |name: &str| self.names.binary_search_by(|other| other.as_str().cmp(name));
            let keys = function_names(catalog, scope).map(key);
            return keys.map(|key| key.map_or(self.named(), |key| key as u64)).collect();
        }
        let mut keys = Vec::new();
        if self.by == TrafficGrouping::Communicator {
            let known: FxHashMap<&Namesake, u64> = self.communicators.iter().zip(0..).collect();
            keys.resize(catalog.definitions.communicators.len(), self.named());
            for (id, namesake) in namesakes(&catalog.definitions) {
                keys[id.index()] = known.get(&namesake).copied().unwrap_or(self.named());
            }
        }
        keys
    }
}

/// An axis, ready to give the keys of one run's events.
pub(super) struct Keys<'a> {
    pub axis: &'a MatrixAxis,
    pub by: TrafficGrouping,
    /// See [`Headings::names`].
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
