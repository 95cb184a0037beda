//! Which rank and thread each location is.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::global::Global;
use super::wire::{location_type, paradigm};
use crate::model::Rank;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Thread,
    /// A device's stream.
    Stream,
    /// It only records counters, which go to the rank's main thread.
    Counters,
}

#[derive(Clone, Copy)]
pub struct Place {
    pub rank: Rank,
    pub number: u32,
    pub role: Role,
}

pub struct Layout {
    pub places: BTreeMap<u64, Place>,
    /// By rank, the location group that it runs in.
    pub groups: Vec<Option<u32>>,
}

impl Layout {
    /// MPI's locations give the ranks. Any other process follows them, as a rank of its own.
    pub fn of(global: &Global) -> Self {
        let mut layout = Self { places: BTreeMap::new(), groups: Vec::new() };
        let mut rank_of_group = FxHashMap::<u32, Rank>::default();
        let mut thread_counts = Vec::new();
        for id in global.ranked_locations.get(&paradigm::MPI).into_iter().flatten() {
            let (rank, group) =
                (Rank(layout.groups.len() as u32), global.locations.get(id).map(|found| found.group));
            if let Some(group) = group {
                rank_of_group.entry(group).or_insert(rank);
                layout.places.entry(*id).or_insert(Place { rank, number: 0, role: Role::Thread });
            }
            layout.groups.push(group);
            thread_counts.push(1);
        }

        let process_of = |group: u32| {
            let creator = global.location_groups.get(&group).map(|found| found.creator);
            creator.filter(|creator| global.location_groups.contains_key(creator)).unwrap_or(group)
        };
        let others = global.locations.iter().filter(|(id, _)| !layout.places.contains_key(id));
        let mut others: Vec<_> =
            others.map(|(&id, location)| (role(location.kind), process_of(location.group), id)).collect();
        others.sort_by_key(|&(role, process, id)| (role as u8, process, id));
        for (role, process, id) in others {
            let place = if role == Role::Counters && !layout.groups.is_empty() {
                Place { rank: rank_of_group.get(&process).copied().unwrap_or_default(), number: 0, role }
            } else {
                let rank = *rank_of_group.entry(process).or_insert_with(|| {
                    layout.groups.push(Some(process));
                    thread_counts.push(0);
                    Rank(layout.groups.len() as u32 - 1)
                });
                thread_counts[rank.index()] += 1;
                Place { rank, number: thread_counts[rank.index()] - 1, role }
            };
            layout.places.insert(id, place);
        }
        layout
    }
}

fn role(kind: u8) -> Role {
    match kind {
        location_type::STREAM => Role::Stream,
        location_type::METRIC => Role::Counters,
        _ => Role::Thread,
    }
}
