//! Divides `MEM-MAXBLOCKS` × `MEM-BLOCKSIZE` among the threads, not knowing how many will come.
//!
//! The main thread's buffer, and the room for packing a chunk on its way to the file, are set aside. The rest is a
//! pool, from which each further thread pays for its buffer, its state and the growth of its caches.

use std::cell::Cell;
use std::hash::Hash;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Weak};

use rustc_hash::FxHashMap;

use crate::settings::Settings;
use crate::stream::Capacity;
use crate::{guest, session};

/// Larger chunks would neither pack nor write better.
const MAX_CHUNK_BYTES: usize = 256 << 10;
/// What it takes to pack one of those, at most.
const PACKING_BYTES: usize = 1 << 20;
/// What a chunk takes beside its events.
const CHUNK_OVERHEAD: usize = 96;
/// Enough for the background thread to keep up, and little for the processor's caches to lose.
const FLUSHED_BYTES: [usize; 2] = [4 << 20, 512 << 10];
/// Several events must fit a chunk.
const MIN_BYTES: usize = 1 << 10;
/// A thread's state, with the pages of its stack that our calls touch and the first [`CACHE_BYTES`].
const STATE_BYTES: usize = 16 << 10;
const CACHE_BYTES: usize = 4 << 10;
/// So many threads take half of what the pool has for buffers.
const THREADS_TO_HALF: usize = 32;
/// The address space is claimed at once, even if the memory is not.
const MAX_BYTES: usize = 2 << 30;

static TAKEN: Mutex<Vec<Weak<()>>> = Mutex::new(Vec::new());
/// Of the pool.
static SPENT: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Copy)]
enum Caches {
    /// Those of the main thread grow with the program, like the tables that all threads share.
    Free,
    Paid {
        unused: usize,
        borrowed: usize,
    },
    Refused,
}

thread_local! {
    static CACHES: Cell<Caches> = const { Cell::new(Caches::Free) };
}

/// A thread's part of the memory. Its place in the division is free again once this is dropped.
pub struct Share {
    pub capacity: Capacity,
    cost: usize,
    _place: Option<Arc<()>>,
}

impl Share {
    /// The first is the main thread's. `None` if the pool is spent.
    pub fn take(settings: &Settings) -> Option<Self> {
        let mut taken = guest::lock(&TAKEN);
        let place = taken.iter().position(|hold| hold.strong_count() == 0).unwrap_or(taken.len());
        let usual = capacity(place, settings);
        let (capacity, cost) = match place {
            0 => (usual, 0),
            _ => [usual, LEAST]
                .into_iter()
                .map(|it| (it, cost(it)))
                .find(|&(_, cost)| spend(cost, settings))?,
        };
        let hold = Arc::new(());
        match taken.get_mut(place) {
            Some(free) => *free = Arc::downgrade(&hold),
            None => taken.push(Arc::downgrade(&hold)),
        }
        Some(Self { capacity, cost, _place: Some(hold) })
    }

    /// The one that all threads without a share have in common.
    pub fn of_last_resort() -> Self {
        Self { capacity: LEAST, cost: 0, _place: None }
    }

    pub fn give_back(&mut self) {
        SPENT.fetch_sub(std::mem::take(&mut self.cost), SeqCst);
    }
}

const LEAST: Capacity = Capacity { chunks: 4, chunk_bytes: MIN_BYTES / 4 };

pub fn total(settings: &Settings) -> usize {
    settings.max_blocks.saturating_mul(settings.block_bytes).min(MAX_BYTES)
}

fn main_bytes(settings: &Settings) -> usize {
    if settings.flushes() { (total(settings) / 4).min(FLUSHED_BYTES[0]) } else { total(settings) / 2 }
}

fn pool(settings: &Settings) -> usize {
    total(settings) - main_bytes(settings) - (total(settings) / 8).min(PACKING_BYTES)
}

fn spend(bytes: usize, settings: &Settings) -> bool {
    SPENT.fetch_update(SeqCst, SeqCst, |spent| Some(spent + bytes).filter(|&it| it <= pool(settings))).is_ok()
}

fn cost(capacity: Capacity) -> usize {
    STATE_BYTES + capacity.chunks * (capacity.chunk_bytes + CHUNK_OVERHEAD)
}

fn capacity(place: usize, settings: &Settings) -> Capacity {
    let limit = if settings.flushes() { FLUSHED_BYTES[1] } else { usize::MAX };
    // Events that are held need the room more than further threads do.
    let buffers = pool(settings) / 4 * if settings.flushes() { 1 } else { 3 };
    let bytes = match place + THREADS_TO_HALF {
        THREADS_TO_HALF => main_bytes(settings),
        // These add up to less than `buffers`, however many there are.
        n => (buffers * THREADS_TO_HALF / (n * (n - 1))).min(limit),
    };
    let bytes = bytes.max(MIN_BYTES);
    let least_chunks = if place == 0 || !settings.flushes() { 16 } else { 4 };
    let chunk_bytes = (bytes / least_chunks).clamp(MIN_BYTES / 4, MAX_CHUNK_BYTES);
    Capacity { chunks: bytes / chunk_bytes, chunk_bytes }
}

/// From now on the pool pays for this thread's caches, if the thread has a share.
pub fn limit_caches(has_share: bool) {
    CACHES.set(if has_share { Caches::Paid { unused: CACHE_BYTES, borrowed: 0 } } else { Caches::Refused });
}

/// When the thread ends.
pub fn release_caches() {
    if let Caches::Paid { borrowed, .. } = CACHES.replace(Caches::Refused) {
        SPENT.fetch_sub(borrowed, SeqCst);
    }
}

/// Whether this thread's caches may grow by so much.
#[cold]
pub fn grow(bytes: usize) -> bool {
    let (unused, borrowed) = match CACHES.get() {
        Caches::Free => return true,
        Caches::Refused => return false,
        Caches::Paid { unused, borrowed } => (unused, borrowed),
    };
    let lacking = bytes.saturating_sub(unused);
    let is_paid = lacking == 0 || session::get().is_some_and(|session| spend(lacking, &session.settings));
    if is_paid {
        CACHES.set(Caches::Paid { unused: unused + lacking - bytes, borrowed: borrowed + lacking });
    }
    is_paid
}

/// Before an entry is added to one of this thread's caches. One that may not grow starts afresh.
#[cold]
pub fn make_room<K, V>(cache: &mut FxHashMap<K, V>) {
    if cache.len() == cache.capacity() && !grow(2 * cache.capacity().max(2) * size_of::<(K, V)>()) {
        cache.clear();
    }
}

/// The entry of one of this thread's caches.
#[inline(always)]
pub fn cached<K: Eq + Hash, V: Copy>(cache: &mut FxHashMap<K, V>, key: K, make: impl FnOnce() -> V) -> V {
    if cache.len() == cache.capacity() && !cache.contains_key(&key) {
        make_room(cache);
    }
    *cache.entry(key).or_insert_with(make)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_number_of_threads_stays_within_the_budget() {
        for (max_blocks, autoflush, least_threads) in
            [(384, true, 800), (384, false, 150), (16, true, 25), (1, false, 1), (4096, true, 10_000)]
        {
            let settings = Settings { max_blocks, autoflush, ..Settings::default() };
            let mut shares: Vec<_> = std::iter::from_fn(|| Share::take(&settings)).collect();
            let buffers: usize = shares.iter().map(|it| it.capacity.chunks * it.capacity.chunk_bytes).sum();
            assert!(shares.iter().all(|share| share.capacity.chunks >= 4));
            assert!(shares.len() > least_threads, "{} threads in {max_blocks} blocks", shares.len());
            assert!(buffers + (shares.len() - 1) * STATE_BYTES <= max_blocks * settings.block_bytes);
            shares.iter_mut().for_each(Share::give_back);
            assert_eq!(SPENT.load(SeqCst), 0);
        }
    }
}
