//! Collects definitions and problems from parts that are read in parallel.

use std::collections::hash_map::Entry;
use std::hash::Hash;
use std::sync::{Mutex, MutexGuard};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::limits::{Excess, MAX_FRAMES, MAX_NAME_BYTES, MAX_THREADS, THREAD_BYTES, shortened};
use super::room::Room;
use super::{
    Communicator, CommunicatorId, Counter, CounterId, Definitions, Frame, Function, FunctionId, IdMap,
    Module, ModuleId, Pending, Problem, Rank, RankEnd, Signature, Site, SiteId, Statistic, Thread, ThreadId,
    TimeClass, TypeUse,
};

/// Gives equal definitions the same id, whichever part meets them first. Each call takes a lock, so readers
/// remember the answers under their file's own ids.
///
/// Once the trace has gone beyond a limit, it keeps no more text and its answers mean nothing; see [`Self::check`].
#[derive(Debug)]
pub struct Registry {
    ranks: u32,
    room: Room,
    tables: Mutex<Tables>,
}

#[derive(Debug, Default)]
struct Tables {
    definitions: Definitions,
    problems: Vec<Problem>,
    threads: FxHashMap<(Rank, u32), ThreadId>,
    functions: FxHashMap<(String, String), FunctionId>,
    sites: FxHashMap<Site, SiteId>,
    modules: FxHashMap<Module, ModuleId>,
    communicators: FxHashMap<u64, CommunicatorId>,
    counters: FxHashMap<Counter, CounterId>,
    signatures: FxHashMap<Signature, u32>,
}

fn intern<K: Eq + Hash, I: Copy + From<u32>, T>(
    ids: &mut FxHashMap<K, I>,
    table: &mut Vec<T>,
    key: K,
    define: impl FnOnce(&K) -> T,
) -> I {
    match ids.entry(key) {
        Entry::Occupied(known) => *known.get(),
        Entry::Vacant(new) => {
            table.push(define(new.key()));
            *new.insert(I::from(table.len() as u32 - 1))
        }
    }
}

impl Registry {
    /// `ranks` is at most [`MAX_RANKS`](super::limits::MAX_RANKS).
    pub fn new(ranks: u32) -> Self {
        let definitions = Definitions { hosts: vec![None; ranks as usize], ..Definitions::default() };
        let tables = Mutex::new(Tables { definitions, ..Tables::default() });
        let registry = Self { ranks, room: Room::for_trace(u64::MAX), tables };
        assert_eq!(registry.function("User_Code", "Application", TimeClass::Useful), FunctionId::USER_CODE);
        assert_eq!(registry.function("Not recorded", "", TimeClass::NotRecorded), FunctionId::NOT_RECORDED);
        assert_eq!(registry.site(Site::default()), SiteId::UNKNOWN);
        registry
    }

    /// The same, with only as much room for definitions as a trace of that size has need of.
    pub fn for_trace(ranks: u32, trace_bytes: u64) -> Result<Self, Excess> {
        let room = Room::for_trace(trace_bytes);
        room.take(u64::from(ranks) * THREAD_BYTES);
        room.check()?;
        Ok(Self { room, ..Self::new(ranks) })
    }

    fn tables(&self) -> MutexGuard<'_, Tables> {
        self.tables.lock().unwrap()
    }

    /// Fails once the trace has gone beyond a limit. To be asked before each batch is used.
    #[inline]
    pub fn check(&self) -> Result<(), Excess> {
        self.room.check()
    }

    /// Whether there is room for a definition. One that is known takes none, unless it is so long that looking
    /// it up again and again would take minutes.
    fn admits(&self, bytes: usize, is_known: bool) -> bool {
        self.room.take(if is_known { bytes.saturating_sub(MAX_NAME_BYTES) } else { bytes } as u64)
    }

    /// `name` as it is to be kept.
    fn admitted(&self, name: &str) -> String {
        let name = shortened(name);
        if self.admits(name.len(), false) { name.into_owned() } else { String::new() }
    }

    pub fn rank_count(&self) -> u32 {
        self.ranks
    }

    /// Checks a rank read from a file. Only ranks that pass may be used in definitions and events.
    pub fn rank(&self, number: impl TryInto<u32>) -> Option<Rank> {
        number.try_into().ok().filter(|&number| number < self.ranks).map(Rank)
    }

    pub fn set_host(&self, rank: Rank, host: &str) {
        self.tables().definitions.hosts[rank.index()] = Some(self.admitted(host));
    }

    /// The thread with this number in `rank`; 0 is the main thread.
    pub fn thread(&self, rank: Rank, number: u32) -> ThreadId {
        assert!(rank.0 < self.ranks);
        let Tables { threads, definitions, .. } = &mut *self.tables();
        let is_full = definitions.threads.len() >= MAX_THREADS;
        intern(threads, &mut definitions.threads, (rank, number), |_| {
            if is_full {
                self.room.refuse(Excess::Threads);
            }
            // A main thread is paid for with its rank.
            self.room.take(if number == 0 { 0 } else { THREAD_BYTES });
            Thread { rank, number, name: String::new() }
        })
    }

    pub fn name_thread(&self, thread: ThreadId, name: &str) {
        self.tables().definitions.threads[thread.index()].name = self.admitted(name);
    }

    pub fn rank_of(&self, thread: ThreadId) -> Rank {
        self.tables().definitions[thread].rank
    }

    pub fn function(&self, name: &str, group: &str, class: TimeClass) -> FunctionId {
        let key = (shortened(name).into_owned(), shortened(group).into_owned());
        let Tables { functions, definitions, .. } = &mut *self.tables();
        if !self.admits(key.0.len() + key.1.len(), functions.contains_key(&key)) {
            return FunctionId::NOT_RECORDED;
        }
        let define =
            |(name, group): &(String, String)| Function { name: name.clone(), group: group.clone(), class };
        intern(functions, &mut definitions.functions, key, define)
    }

    /// Its names are [`shortened`] already.
    pub fn site(&self, mut site: Site) -> SiteId {
        site.frames.truncate(MAX_FRAMES);
        site.frames.shrink_to_fit();
        let Tables { sites, definitions, .. } = &mut *self.tables();
        let known = sites.get(&site).copied();
        if !self.admits(site.bytes(), known.is_some()) {
            return SiteId::UNKNOWN;
        }
        known.unwrap_or_else(|| intern(sites, &mut definitions.sites, site, Site::clone))
    }

    pub fn module(&self, module: Module) -> ModuleId {
        let Tables { modules, definitions, .. } = &mut *self.tables();
        intern(modules, &mut definitions.modules, module, Module::clone)
    }

    /// The communicator that the whole trace knows by `key`. It may be used before it is defined.
    pub fn communicator(&self, key: u64) -> CommunicatorId {
        let Tables { communicators, definitions, .. } = &mut *self.tables();
        intern(communicators, &mut definitions.communicators, key, |_| Communicator::default())
    }

    pub fn define_communicator(&self, id: CommunicatorId, communicator: Communicator) {
        if self.admits(size_of_val(&communicator.members[..]), false) {
            let name = self.admitted(&communicator.name);
            self.tables().definitions.communicators[id.index()] = Communicator { name, ..communicator };
        }
    }

    pub fn name_communicator(&self, id: CommunicatorId, name: &str) {
        self.tables().definitions.communicators[id.index()].name = self.admitted(name);
    }

    pub fn counter(&self, Counter { name, unit }: Counter) -> CounterId {
        let mut counter = Counter { name: shortened(name).into_owned(), unit: shortened(unit).into_owned() };
        let Tables { counters, definitions, .. } = &mut *self.tables();
        if !self.admits(counter.name.len() + counter.unit.len(), counters.contains_key(&counter)) {
            counter = Counter { name: String::new(), unit: String::new() };
        }
        intern(counters, &mut definitions.counters, counter, Counter::clone)
    }

    pub fn signature(&self, signature: Signature) -> u32 {
        let Tables { signatures, definitions, .. } = &mut *self.tables();
        intern(signatures, &mut definitions.signatures, signature, Signature::clone)
    }

    pub fn type_use(&self, used: TypeUse) {
        self.tables().definitions.type_uses.push(used);
    }

    pub fn statistic(&self, statistic: Statistic) {
        self.tables().definitions.statistics.push(statistic);
    }

    /// `end` is `None` for a rank that finished.
    pub fn leave_rank(&self, rank: Rank, end: Option<RankEnd>, pending: Vec<Pending>) {
        let definitions = &mut self.tables().definitions;
        definitions.ends.extend(end.map(|end| (rank, end)));
        definitions.pending.extend(pending);
    }

    pub fn note(&self, label: &str, text: &str) {
        self.tables().definitions.notes.push((shortened(label).into(), shortened(text).into()));
    }

    pub fn report(&self, problem: Problem) {
        self.tables().problems.push(problem);
    }

    /// Adds the definitions of another process that has read other parts of the same trace.
    pub fn absorb(&self, other: Registered) -> IdMap {
        let Definitions {
            hosts,
            threads,
            functions,
            sites,
            modules,
            communicators,
            communicator_numbers: _,
            counters,
            notes,
            statistics,
            ends,
            pending,
            signatures,
            type_uses,
        } = other.definitions;
        for (host, rank) in hosts.iter().zip(0..) {
            host.iter().for_each(|host| self.set_host(Rank(rank), host));
        }
        for note in notes {
            let known = &mut self.tables().definitions.notes;
            if !known.contains(&note) {
                known.push(note);
            }
        }
        let thread = |thread: Thread| {
            let id = self.thread(thread.rank, thread.number);
            if !thread.name.is_empty() {
                self.name_thread(id, &thread.name);
            }
            id
        };
        let modules: Vec<_> = modules.into_iter().map(|module| self.module(module)).collect();
        let site = |mut site: Site| {
            for frame in &mut site.frames {
                if let Frame::Address { module, .. } = frame {
                    *module = modules[module.index()];
                }
            }
            self.site(site)
        };
        let communicator = |(communicator, key): (Communicator, u64)| {
            let id = self.communicator(key);
            if communicator != Communicator::default() {
                self.define_communicator(id, communicator);
            }
            id
        };
        let functions: Vec<_> =
            functions.iter().map(|it| self.function(&it.name, &it.group, it.class)).collect();
        // They stand apart from the parts, so every process has all of them.
        let translated =
            statistics.into_iter().map(|it| Statistic { function: functions[it.function.index()], ..it });
        self.tables().definitions.statistics = translated.collect();
        let ids = IdMap {
            threads: threads.into_iter().map(thread).collect(),
            functions,
            sites: sites.into_iter().map(site).collect(),
            communicators: communicators.into_iter().zip(other.communicator_keys).map(communicator).collect(),
            counters: counters.into_iter().map(|counter| self.counter(counter)).collect(),
        };
        let signatures: Vec<_> = signatures.into_iter().map(|it| self.signature(it)).collect();
        let definitions = &mut self.tables().definitions;
        definitions.type_uses.extend(type_uses.into_iter().map(|it| it.translated(&ids, &signatures)));
        definitions.ends.extend(ends);
        definitions.pending.extend(pending.into_iter().map(|pending| pending.translated(&ids)));
        ids
    }

    pub fn finish(self) -> Registered {
        let Tables { mut definitions, problems, communicators, .. } = self.tables.into_inner().unwrap();
        let mut communicator_keys = vec![0; communicators.len()];
        communicators.into_iter().for_each(|(key, id)| communicator_keys[id.index()] = key);
        definitions.ends.sort_unstable();
        definitions.pending.sort_by_key(|pending| pending.posted.time);
        definitions.number_communicators(&communicator_keys);
        Registered { definitions, problems, communicator_keys }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Registered {
    pub definitions: Definitions,
    pub problems: Vec<Problem>,
    communicator_keys: Vec<u64>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_are_limited_whatever_the_traces_size() {
        let registry = Registry::new(1);
        let main = Thread { rank: Rank(0), number: 0, name: String::new() };
        registry.tables().definitions.threads.resize(MAX_THREADS - 1, main);
        let outcomes = [1, 1, 2].map(|number| (registry.thread(Rank(0), number), registry.check()).1);
        assert_eq!(outcomes, [Ok(()), Ok(()), Err(Excess::Threads)]);
    }

    #[test]
    fn communicators_have_the_same_numbers_in_whatever_order_they_are_met() {
        let mut defined: [(u64, &str, &[u32]); 5] = [
            (9, "MPI_COMM_WORLD", &[0, 1, 2]),
            (1, "", &[0, 1, 2]),
            (4, "", &[0, 1, 2]),
            (7, "", &[0, 1]),
            (2, "", &[1, 2]),
        ];
        let expected: Vec<_> = defined.iter().map(|it| it.0).collect();
        for seed in 0..10 {
            fastrand::Rng::with_seed(seed).shuffle(&mut defined);
            let registry = Registry::new(3);
            for (key, name, members) in defined {
                let members = members.iter().copied().map(Rank).collect();
                let communicator = Communicator { name: name.into(), members, first_group: None };
                registry.define_communicator(registry.communicator(key), communicator);
            }
            let definitions = registry.finish().definitions;
            for ((key, ..), id) in defined.into_iter().zip(0..) {
                assert_eq!(expected[definitions.communicator_number(CommunicatorId(id)) as usize], key);
            }
        }
    }
}
