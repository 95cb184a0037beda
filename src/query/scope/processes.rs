//! Process groups: what a row of a timeline or of a matrix stands for.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Numbers;
use crate::model::{CommunicatorId, Definitions, Message, Moment, Rank, ThreadId, printable};
use crate::query::Catalog;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProcessLevel {
    #[default]
    Ranks,
    Threads,
    Nodes,
    /// The members of the communicator with this [`Definitions::communicator_name`], in its own order.
    Communicator(String),
    /// [`ProcessGrouping::own`], and one more group for the ranks in none of those.
    Own,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProcessGrouping {
    pub level: ProcessLevel,
    /// The first to claim a rank gets it.
    pub own: Vec<OwnProcessGroup>,
    /// The nodes and own groups that are shown as their ranks.
    pub ungrouped: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OwnProcessGroup {
    pub name: String,
    pub ranks: Numbers,
}

/// A position in [`ProcessGroups::groups`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ProcessGroupId(pub u32);

impl From<u32> for ProcessGroupId {
    fn from(position: u32) -> Self {
        Self(position)
    }
}

impl From<ProcessGroupId> for u32 {
    fn from(ProcessGroupId(position): ProcessGroupId) -> Self {
        position
    }
}

#[derive(Clone, Debug)]
pub struct ProcessGroup {
    /// Fit to print: `Rank 3`, `Rank 3, thread 1`, a host's name.
    pub name: String,
    pub ranks: Vec<Rank>,
    /// Each rank's main thread before its others.
    pub threads: Vec<ThreadId>,
    /// The node or own group that this is, or that this rank was ungrouped from.
    pub family: Option<String>,
}

/// No group is empty, and no thread is in two. Threads in none are left out of every chart.
#[derive(Clone, Debug)]
pub struct ProcessGroups {
    pub groups: Vec<ProcessGroup>,
    of_thread: Vec<Option<ProcessGroupId>>,
    of_rank: Vec<Option<ProcessGroupId>>,
}

impl ProcessGroups {
    pub(super) fn new(catalog: &Catalog, grouping: &ProcessGrouping) -> Self {
        let definitions = &catalog.definitions;
        let all = (0..definitions.rank_count()).map(Rank);
        let alone = |rank: Rank, family: Option<String>| ProcessGroup {
            name: format!("Rank {rank}"),
            ranks: vec![rank],
            threads: catalog.ranks[rank.index()].clone(),
            family,
        };
        let together = |(family, ranks): (&str, Vec<Rank>)| {
            if grouping.ungrouped.contains(family) {
                return ranks.into_iter().map(|rank| alone(rank, Some(family.into()))).collect();
            }
            let threads = ranks.iter().flat_map(|rank| &catalog.ranks[rank.index()]).copied().collect();
            vec![ProcessGroup { name: printable(family).into(), ranks, threads, family: Some(family.into()) }]
        };
        let groups: Vec<ProcessGroup> = match &grouping.level {
            ProcessLevel::Ranks => all.map(|rank| alone(rank, None)).collect(),
            ProcessLevel::Threads => (catalog.ranks.iter().flatten())
                .map(|&thread| ProcessGroup {
                    name: definitions.thread_name(thread),
                    ranks: vec![definitions[thread].rank],
                    threads: vec![thread],
                    family: None,
                })
                .collect(),
            ProcessLevel::Nodes => {
                let host = |rank: Rank| definitions.hosts[rank.index()].as_deref().unwrap_or("Unknown node");
                families(all, host).into_iter().flat_map(together).collect()
            }
            ProcessLevel::Communicator(name) => {
                let members = members_of(definitions, name).unwrap_or_else(|| all.collect());
                members.into_iter().map(|rank| alone(rank, None)).collect()
            }
            ProcessLevel::Own => {
                let position = |rank: Rank| grouping.own.iter().position(|own| own.ranks.hold(rank.0.into()));
                let name = |rank| position(rank).map_or("Other ranks", |own| &grouping.own[own].name);
                let mut families = families(all, name);
                families.sort_by_key(|(_, ranks)| position(ranks[0]).unwrap_or(usize::MAX));
                families.into_iter().flat_map(together).collect()
            }
        };
        let mut of_thread = vec![None; definitions.threads.len()];
        for (group, id) in groups.iter().zip(0..) {
            group.threads.iter().for_each(|thread| of_thread[thread.index()] = Some(ProcessGroupId(id)));
        }
        let of_rank = catalog.ranks.iter().map(|threads| of_thread[threads[0].index()]).collect();
        Self { groups, of_thread, of_rank }
    }

    #[inline]
    pub fn of_thread(&self, thread: ThreadId) -> Option<ProcessGroupId> {
        self.of_thread[thread.index()]
    }

    /// The group of the rank's main thread.
    #[inline]
    pub fn of_rank(&self, rank: Rank) -> Option<ProcessGroupId> {
        self.of_rank[rank.index()]
    }

    /// The group at a message's departure or arrival; where that was not recorded, the group of its rank.
    #[inline]
    pub fn of_end(&self, end: Option<Moment>, rank: Rank) -> Option<ProcessGroupId> {
        end.map_or_else(|| self.of_rank(rank), |end| self.of_thread(end.thread))
    }

    /// The sender's group and the receiver's, if both have one.
    pub fn of_message(&self, message: &Message) -> Option<[ProcessGroupId; 2]> {
        let from = self.of_end(message.departure(), message.envelope.sender)?;
        Some([from, self.of_end(message.arrival(), message.envelope.receiver)?])
    }

    /// Group by group.
    pub fn threads(&self) -> impl Iterator<Item = ThreadId> {
        self.groups.iter().flat_map(|group| &group.threads).copied()
    }

    pub fn iter(&self) -> impl Iterator<Item = (ProcessGroupId, &ProcessGroup)> {
        (0..).map(ProcessGroupId).zip(&self.groups)
    }
}

impl std::ops::Index<ProcessGroupId> for ProcessGroups {
    type Output = ProcessGroup;

    fn index(&self, id: ProcessGroupId) -> &ProcessGroup {
        &self.groups[id.0 as usize]
    }
}

/// The ranks by name, in the order in which the names first come up.
fn families<'a>(
    ranks: impl Iterator<Item = Rank>,
    name_of: impl Fn(Rank) -> &'a str,
) -> Vec<(&'a str, Vec<Rank>)> {
    let (mut families, mut positions) = (Vec::<(&str, Vec<Rank>)>::new(), FxHashMap::default());
    for rank in ranks {
        let position = *positions.entry(name_of(rank)).or_insert_with_key(|&name| {
            families.push((name, Vec::new()));
            families.len() - 1
        });
        families[position].1.push(rank);
    }
    families
}

fn members_of(definitions: &Definitions, name: &str) -> Option<Vec<Rank>> {
    let mut ids = (0..definitions.communicators.len() as u32).map(CommunicatorId);
    let id = ids.find(|&id| definitions.communicator_name(id) == name)?;
    // A damaged trace may list a rank twice, or one that does not exist.
    let mut seen = BTreeSet::new();
    let members = definitions[id].members.iter().copied();
    let members = members.filter(|&rank| rank.0 < definitions.rank_count() && seen.insert(rank));
    Some(members.collect::<Vec<_>>()).filter(|members| !members.is_empty())
}
