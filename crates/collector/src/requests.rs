//! What the program's request and message handles stand for, from any thread.
//!
//! A handle does not name one operation. Libraries give one and the same to all sends that complete at once,
//! and a handle that one thread's wait has just freed can go to another thread before the first has told us.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::mpi::Key;
use crate::{guest, hash};

/// Enough that threads seldom meet; a lock that nobody else wants costs no system call.
const SHARDS: usize = 16;
/// How far back to look, among entries with one handle, for that of the same variable.
const SEARCHED: usize = 64;

/// A point in the order of additions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Horizon(u64);

/// A handle as a call was given it.
#[derive(Clone, Copy, Debug)]
pub struct Named {
    pub handle: Key,
    /// The address of the program's variable.
    pub place: usize,
    /// Taken before MPI was called: entries that were added later cannot be meant.
    pub horizon: Horizon,
}

struct Entry<T> {
    place: usize,
    added: Horizon,
    value: T,
}

/// Lists stay when they empty, since libraries reuse their handles: a steady program causes no allocation.
type Shard<T> = FxHashMap<Key, Vec<Entry<T>>>;

pub struct Table<T> {
    additions: AtomicU64,
    shards: [Mutex<Shard<T>>; SHARDS],
}

impl<T> Table<T> {
    pub const fn new() -> Self {
        Self {
            additions: AtomicU64::new(0),
            shards: [const { Mutex::new(Shard::with_hasher(FxBuildHasher)) }; SHARDS],
        }
    }

    #[inline(always)]
    pub fn horizon(&self) -> Horizon {
        Horizon(self.additions.load(Relaxed))
    }

    fn shard(&self, handle: Key) -> &Mutex<Shard<T>> {
        &self.shards[hash::mix(0, handle.0 as u64) as usize % SHARDS]
    }

    pub fn add(&self, handle: Key, place: usize, value: T) {
        let mut shard = guest::lock(self.shard(handle));
        if shard.len() == shard.capacity() && shard.len() >= 1024 {
            shard.retain(|_, entries| !entries.is_empty());
            let kept = shard.len();
            shard.reserve(kept);
        }
        let added = Horizon(self.additions.fetch_add(1, Relaxed));
        shard.entry(handle).or_insert_with(|| Vec::with_capacity(1)).push(Entry { place, added, value });
    }

    /// Applies `change` to the entry that is meant, and removes the entry unless `keep` holds for it
    /// afterwards.
    pub fn update<R>(
        &self,
        named: Named,
        change: impl FnOnce(&mut T) -> R,
        keep: impl FnOnce(&T) -> bool,
    ) -> Option<R> {
        let mut shard = guest::lock(self.shard(named.handle));
        let entries = shard.get_mut(&named.handle)?;
        let newest = entries.iter().rposition(|entry| entry.added < named.horizon)?;
        let mut recent = (0..=newest).rev().take(SEARCHED);
        let meant = recent.find(|&index| entries[index].place == named.place).unwrap_or(newest);
        let result = change(&mut entries[meant].value);
        if !keep(&entries[meant].value) {
            entries.remove(meant);
        }
        Some(result)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn take(table: &Table<char>, place: usize, horizon: Horizon) -> Option<char> {
        table.update(Named { handle: Key(1), place, horizon }, |value| *value, |_| false)
    }

    #[test]
    fn a_shared_handle_is_told_apart_by_its_variable() {
        let table = Table::new();
        (10..).zip("abc".chars()).for_each(|(place, value)| table.add(Key(1), place, value));
        let taken = [11, 99, 10, 10].map(|place| take(&table, place, table.horizon()));
        assert_eq!(taken, [Some('b'), Some('c'), Some('a'), None]);
    }

    #[test]
    fn a_handle_that_was_reused_during_a_wait_is_not_mistaken() {
        let table = Table::new();
        table.add(Key(1), 10, 'a');
        let at_wait = table.horizon();
        table.add(Key(1), 20, 'b');
        assert_eq!(
            [at_wait, table.horizon()].map(|horizon| take(&table, 99, horizon)),
            [Some('a'), Some('b')]
        );
    }
}
