//! The things that events refer to.

use std::ops::Index;

use serde::{Deserialize, Serialize};

use super::{CommunicatorId, CounterId, FunctionId, Module, ModuleId, Nanos, Rank, Site, SiteId, ThreadId};

/// What a stretch of time was spent on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum TimeClass {
    /// The program's own code.
    Useful,
    Mpi,
    OpenMp,
    /// Other overhead, such as the collector's own writing.
    Overhead,
    NotRecorded,
}

impl TimeClass {
    pub const ALL: [Self; 5] = [Self::Useful, Self::Mpi, Self::OpenMp, Self::Overhead, Self::NotRecorded];
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Function {
    /// As recorded, so possibly mangled. MPI functions carry the name of the C binding.
    pub name: String,
    /// `MPI`, `Application`, `OpenMP`, or whatever the trace calls it.
    pub group: String,
    pub class: TimeClass,
}

/// `allreduce`, for `MPI_Allreduce` and its form for large counts.
pub fn mpi_stem(name: &str) -> String {
    name.trim_start_matches("MPI_").trim_end_matches("_c").to_ascii_lowercase()
}

impl Function {
    /// The name of the time before a rank existed. Nothing was recorded then, but nothing was missed either.
    pub const NOT_CREATED: &str = "Not created";
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Thread {
    pub rank: Rank,
    /// Its number within the rank; the main thread is 0.
    pub number: u32,
    /// Empty unless the trace names it.
    pub name: String,
}

impl Thread {
    pub fn is_main(&self) -> bool {
        self.number == 0
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Communicator {
    pub name: String,
    /// World ranks, in the communicator's own order. Empty when the trace does not define it.
    pub members: Vec<Rank>,
    /// For an inter-communicator, how many of `members` make up the first group.
    pub first_group: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Counter {
    pub name: String,
    pub unit: String,
}

impl Counter {
    /// The unit of a counter that starts again from zero after each sample.
    pub const COUNTS_ANEW: &str = "since the last reading";

    pub fn counts_anew(&self) -> bool {
        self.unit == Self::COUNTS_ANEW
    }
}

/// A rank's totals for one function as the collector counted them, over calls that were recorded or not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Statistic {
    pub rank: Rank,
    pub function: FunctionId,
    pub calls: u64,
    pub self_time: Nanos,
    pub total_time: Nanos,
}

/// Every definition of a trace. Index it with an id: `definitions[function].name`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Definitions {
    /// The host of each rank, where known. Its length is the number of ranks.
    pub hosts: Vec<Option<String>>,
    pub threads: Vec<Thread>,
    pub functions: Vec<Function>,
    pub sites: Vec<Site>,
    pub modules: Vec<Module>,
    pub communicators: Vec<Communicator>,
    /// See [`Self::communicator_number`].
    pub communicator_numbers: Vec<u32>,
    pub counters: Vec<Counter>,
    pub statistics: Vec<Statistic>,
    /// These two are empty for a format that does not tell.
    pub ends: Vec<(Rank, super::RankEnd)>,
    pub pending: Vec<super::Pending>,
    /// These two are empty unless the run was recorded with checking.
    pub signatures: Vec<super::Signature>,
    pub type_uses: Vec<super::TypeUse>,
    /// Facts about the run for people to read, as (label, text): the command line, the MPI library.
    pub notes: Vec<(String, String)>,
}

/// The label of the note that says how well the nodes' clocks agree.
pub const CLOCKS_NOTE: &str = "Clocks";

impl Definitions {
    pub fn clocks(&self) -> Option<&str> {
        self.notes.iter().find(|(label, _)| label == CLOCKS_NOTE).map(|(_, text)| text.as_str())
    }

    pub fn rank_count(&self) -> u32 {
        self.hosts.len() as u32
    }

    /// `Rank 3`, or `Rank 3, thread 1`.
    pub fn thread_name(&self, thread: ThreadId) -> String {
        let thread = &self[thread];
        match (thread.is_main(), thread.name.as_str()) {
            (true, _) => format!("Rank {}", thread.rank),
            (false, "") => format!("Rank {}, thread {}", thread.rank, thread.number),
            (false, name) => format!("Rank {}, {}", thread.rank, super::printable(name)),
        }
    }

    /// What users know it by. Unlike its id, it does not depend on the order in which the trace was read: the
    /// world is 0, and the others follow from the largest.
    pub fn communicator_number(&self, id: CommunicatorId) -> u32 {
        self.communicator_numbers[id.index()]
    }

    /// `keys` are what the whole trace knows the communicators by.
    pub(super) fn number_communicators(&mut self, keys: &[u64]) {
        let mut order: Vec<usize> = (0..keys.len()).collect();
        order.sort_by_cached_key(|&id| {
            let Communicator { name, members, .. } = &self.communicators[id];
            let is_world = matches!(name.as_str(), "MPI_COMM_WORLD" | "COMM_WORLD");
            (!is_world, std::cmp::Reverse(members.len()), members.first().copied(), keys[id])
        });
        self.communicator_numbers = vec![0; keys.len()];
        order.into_iter().zip(0..).for_each(|(id, number)| self.communicator_numbers[id] = number);
    }

    /// With its number, since programs give many the same name or none: `MPI_COMM_WORLD (0)`.
    pub fn communicator_name(&self, id: CommunicatorId) -> String {
        let name = if self[id].name.is_empty() { "Communicator" } else { &self[id].name };
        format!("{} ({})", super::printable(name), self.communicator_number(id))
    }

    /// By the recorded name, with or without `MPI_`, or by [`Self::communicator_name`].
    pub fn communicators_named(&self, name: &str) -> impl Iterator<Item = CommunicatorId> {
        (0..self.communicators.len() as u32).map(CommunicatorId).filter(move |&id| {
            self[id].name.trim_start_matches("MPI_") == name.trim_start_matches("MPI_")
                || self.communicator_name(id) == name
        })
    }

    /// The number of distinct host names.
    pub fn node_count(&self) -> u32 {
        self.hosts.iter().flatten().collect::<std::collections::HashSet<_>>().len() as u32
    }
}

macro_rules! indexed_by {
    ($($id:ty => $table:ident: $item:ty,)*) => {$(
        impl Index<$id> for Definitions {
            type Output = $item;
            fn index(&self, id: $id) -> &$item {
                &self.$table[id.index()]
            }
        }
    )*};
}

indexed_by! {
    ThreadId => threads: Thread,
    FunctionId => functions: Function,
    SiteId => sites: Site,
    ModuleId => modules: Module,
    CommunicatorId => communicators: Communicator,
    CounterId => counters: Counter,
}
