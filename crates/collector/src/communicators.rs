//! The communicators that this rank belongs to. All members give one the same key, without communicating.

use std::collections::hash_map::Entry;
use std::ffi::c_int;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use rustc_hash::FxHashMap;
use trace_format::{Definition, Direction};

use crate::mpi::{Group, Handle, Key, Mpi, Neighbours};
use crate::{guest, hash, output, session};

static REGISTRY: LazyLock<Mutex<Registry>> = LazyLock::new(Mutex::default);
/// Rises whenever a handle changes its meaning.
static EPOCH: AtomicU64 = AtomicU64::new(0);

#[derive(Default)]
struct Registry {
    by_handle: FxHashMap<Key, Arc<Communicator>>,
    /// Those whose creation we did not see, by their key.
    adopted: FxHashMap<u64, Arc<Communicator>>,
    /// How many were made from each combination of groups and tag.
    made_from_groups: FxHashMap<u64, u64>,
}

#[derive(Debug)]
pub struct Communicator {
    /// Its number in this rank's events.
    pub id: u32,
    pub groups: Arc<Groups>,
    key: u64,
    children: AtomicU64,
    collectives: AtomicU64,
    persistent_collectives: AtomicU64,
    pub neighbours: OnceLock<Neighbours>,
    partitioned: Mutex<Partitioned>,
}

/// Partitioned sends and receives pair up in the order of their making, and never with ordinary ones. So the
/// nth pair with one envelope is recorded on the nth of some communicators that exist only in the trace.
#[derive(Debug, Default)]
struct Partitioned {
    /// By direction, peer and tag.
    made: FxHashMap<(Direction, u32, u32), usize>,
    communicators: Vec<u32>,
}

#[derive(Debug)]
pub struct Groups {
    pub local: Group,
    pub remote: Option<Group>,
    /// This process's rank in `local`.
    pub own_rank: usize,
}

impl Groups {
    pub fn of(mpi: &Mpi, handle: Key) -> Option<Arc<Self>> {
        if handle == mpi.abi.comm_null || handle == Key(0) {
            return None;
        }
        let (local, remote) = mpi.groups(handle)?;
        let world_rank = session::get()?.rank;
        let own_rank = local.iter().position(|&member| member == Some(world_rank))?;
        Some(Arc::new(Self { local, remote, own_rank }))
    }

    /// The group that ranks in calls refer to.
    #[inline(always)]
    pub fn peers(&self) -> &Group {
        self.remote.as_ref().unwrap_or(&self.local)
    }

    /// `None` for `MPI_PROC_NULL`, a wildcard, a wrong rank, or a process of another world.
    #[inline(always)]
    pub fn world_rank(&self, rank: c_int) -> Option<u32> {
        *self.peers().get(usize::try_from(rank).ok()?)?
    }

    /// In an order that both sides of an inter-communicator agree on.
    fn in_order(&self) -> [&[Option<u32>]; 2] {
        match &self.remote {
            None => [&self.local, &[]],
            Some(remote) => [remote.min(&self.local), remote.max(&self.local)],
        }
    }

    fn hash(&self) -> u64 {
        let of_group =
            |group: &[Option<u32>]| hash::of_words(group.iter().map(|rank| rank.map_or(u64::MAX, u64::from)));
        hash::of_words(self.in_order().map(of_group))
    }
}

/// What tells a new communicator from others with the same members.
#[derive(Clone, Copy, Debug)]
pub enum Origin {
    /// Made by a call that is collective over a parent.
    Child { parent: u64, number: u64 },
    /// Made by a call among its own members only.
    Groups { parent: u64, tag: c_int },
}

impl Communicator {
    fn define(key: u64, groups: Arc<Groups>, name: &str) -> Arc<Self> {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let new = Self {
            id: COUNT.fetch_add(1, Relaxed),
            groups,
            key,
            children: 0.into(),
            collectives: 0.into(),
            persistent_collectives: 0.into(),
            neighbours: OnceLock::new(),
            partitioned: Mutex::default(),
        };
        new.set_name(name);
        Arc::new(new)
    }

    pub fn set_name(&self, name: &str) {
        let [first, second] = self.groups.in_order().map(|group| group.iter().flatten().copied());
        let first_group = self.groups.remote.is_some().then(|| first.clone().count() as u32);
        let members = first.chain(second).collect();
        let communicator =
            trace_format::Communicator { key: self.key, name: name.into(), members, first_group };
        output::define(Definition::Communicator { id: self.id, communicator });
    }

    /// Every member must call this for every such creation, even one that leaves it with `MPI_COMM_NULL`.
    pub fn next_child(&self) -> Origin {
        Origin::Child { parent: self.key, number: self.children.fetch_add(1, Relaxed) }
    }

    pub fn subgroup(&self, tag: c_int) -> Origin {
        Origin::Groups { parent: self.key, tag }
    }

    #[inline]
    pub fn next_collective(&self) -> u64 {
        self.collectives.fetch_add(1, Relaxed)
    }

    /// The sequence number of its first start. Ranks make persistent collectives in one order, and may start them
    /// in any, so each has a range of numbers to itself.
    pub fn next_persistent_collective(&self) -> u64 {
        const BITS_FOR_STARTS: u32 = 36;
        (self.persistent_collectives.fetch_add(1, Relaxed) + 1) << BITS_FOR_STARTS
    }

    /// The id of the communicator on which a new partitioned operation is recorded.
    pub fn next_partitioned(&self, direction: Direction, peer: u32, tag: u32) -> u32 {
        let Partitioned { made, communicators } = &mut *guest::lock(&self.partitioned);
        let made = made.entry((direction, peer, tag)).or_default();
        let number = std::mem::replace(made, *made + 1);
        if number == communicators.len() {
            let key = hash::of_words([4, self.key, number as u64]);
            communicators.push(Self::define(key, self.groups.clone(), "partitioned").id);
        }
        communicators[number]
    }
}

pub fn add(handle: Key, origin: Origin, groups: Arc<Groups>) {
    let members = groups.hash();
    let mut registry = guest::lock(&REGISTRY);
    let key = match origin {
        Origin::Child { parent, number } => hash::of_words([1, members, parent, number]),
        Origin::Groups { parent, tag } => {
            let kind = hash::of_words([2, members, parent, tag as u64]);
            let count = registry.made_from_groups.entry(kind).or_default();
            *count += 1;
            hash::mix(kind, *count)
        }
    };
    if registry.by_handle.insert(handle, Communicator::define(key, groups, "")).is_some() {
        EPOCH.fetch_add(1, Release);
    }
}

/// Call it before MPI frees the handle, since another thread may get the same one at once.
pub fn remove(handle: Key) -> Option<Arc<Communicator>> {
    let removed = guest::lock(&REGISTRY).by_handle.remove(&handle);
    EPOCH.fetch_add(1, Release);
    removed
}

/// Undoes [`remove`].
pub fn restore(handle: Key, communicator: Arc<Communicator>) {
    guest::lock(&REGISTRY).by_handle.insert(handle, communicator);
    EPOCH.fetch_add(1, Release);
}

/// A communicator whose creation we did not see is known by its members alone.
#[cold]
fn find_or_adopt(mpi: &Mpi, handle: Key) -> Option<Arc<Communicator>> {
    if let Some(known) = guest::lock(&REGISTRY).by_handle.get(&handle) {
        return Some(known.clone());
    }
    let groups = Groups::of(mpi, handle)?;
    let predefined = [(mpi.abi.comm_world, "MPI_COMM_WORLD"), (mpi.abi.comm_self, "MPI_COMM_SELF")];
    let name = predefined.iter().find(|(key, _)| *key == handle).map_or("", |(_, name)| name);
    let key = hash::of_words([3, groups.hash(), hash::of_bytes(name)]);
    let mut registry = guest::lock(&REGISTRY);
    let adopted =
        registry.adopted.entry(key).or_insert_with(|| Communicator::define(key, groups, name)).clone();
    registry.by_handle.insert(handle, adopted.clone());
    Some(adopted)
}

/// One thread's view of the registry, which it reads without a lock.
#[derive(Default)]
pub struct Cache {
    epoch: u64,
    latest: Option<(Key, Arc<Communicator>)>,
    by_handle: FxHashMap<Key, Arc<Communicator>>,
}

impl Cache {
    #[inline(always)]
    pub fn get(&mut self, mpi: &Mpi, handle: Handle) -> Option<&Arc<Communicator>> {
        let (epoch, handle) = (EPOCH.load(Acquire), mpi.key(handle));
        if epoch != self.epoch || self.latest.as_ref().is_none_or(|(latest, _)| *latest != handle) {
            self.switch_to(mpi, handle, epoch);
        }
        self.latest.as_ref().map(|(_, communicator)| communicator)
    }

    #[inline(never)]
    fn switch_to(&mut self, mpi: &Mpi, handle: Key, epoch: u64) {
        if epoch != self.epoch {
            self.epoch = epoch;
            self.by_handle.clear();
        }
        if self.by_handle.len() == self.by_handle.capacity() && !self.by_handle.contains_key(&handle) {
            crate::budget::make_room(&mut self.by_handle);
        }
        let communicator = match self.by_handle.entry(handle) {
            Entry::Occupied(known) => Some(known.get().clone()),
            Entry::Vacant(new) => find_or_adopt(mpi, handle).map(|found| new.insert(found).clone()),
        };
        self.latest = communicator.map(|communicator| (handle, communicator));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn groups(local: &[u32], remote: &[u32]) -> Groups {
        let group = |ranks: &[u32]| ranks.iter().copied().map(Some).collect();
        Groups { local: group(local), remote: (!remote.is_empty()).then(|| group(remote)), own_rank: 0 }
    }

    #[test]
    fn both_sides_agree_and_other_arrangements_differ() {
        assert_eq!(groups(&[0, 1], &[2]).hash(), groups(&[2], &[0, 1]).hash());
        let others = [groups(&[0], &[1, 2]), groups(&[0, 1, 2], &[]), groups(&[1, 0], &[2])];
        assert!(others.iter().all(|other| other.hash() != groups(&[0, 1], &[2]).hash()));
    }
}
