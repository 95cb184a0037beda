//! Divides `MEM-MAXBLOCKS` × `MEM-BLOCKSIZE` among the threads' buffers, not knowing how many threads will come.

use std::sync::{Arc, Mutex, Weak};

use crate::guest;
use crate::settings::Settings;
use crate::stream::Capacity;

/// Larger chunks would neither pack nor write better.
const MAX_CHUNK_BYTES: usize = 256 << 10;
/// Enough for the background thread to keep up, and little for the processor's caches to lose.
const FLUSHED_BYTES: [usize; 2] = [4 << 20, 512 << 10];
/// Several events must fit a chunk.
const MIN_BYTES: usize = 1 << 10;
/// So many threads take half of what the main thread leaves.
const THREADS_TO_HALF: usize = 32;
/// The address space is claimed at once, even if the memory is not.
const MAX_BYTES: usize = 2 << 30;

static TAKEN: Mutex<Vec<Weak<()>>> = Mutex::new(Vec::new());

/// A buffer's place in the division, which is free again once this is dropped. The first is the main thread's.
pub struct Share {
    place: usize,
    _hold: Arc<()>,
}

impl Share {
    pub fn take() -> Self {
        let mut taken = guest::lock(&TAKEN);
        let free = taken.iter().position(|hold| hold.strong_count() == 0).unwrap_or_else(|| {
            taken.push(Weak::new());
            taken.len() - 1
        });
        let hold = Arc::new(());
        taken[free] = Arc::downgrade(&hold);
        Self { place: free, _hold: hold }
    }

    pub fn capacity(&self, settings: &Settings) -> Capacity {
        capacity(self.place, settings)
    }
}

fn capacity(place: usize, settings: &Settings) -> Capacity {
    let budget = settings.max_blocks.saturating_mul(settings.block_bytes).min(MAX_BYTES);
    let limits = if settings.flushes() { FLUSHED_BYTES } else { [usize::MAX; 2] };
    let main = (budget / 2).min(limits[0]);
    // The rest is for packing a chunk on its way to the file.
    let others = budget / 8 * 7 - main.min(budget / 8 * 7);
    let bytes = match place + THREADS_TO_HALF {
        THREADS_TO_HALF => main,
        // These add up to less than `others`, however many there are.
        n => (others * THREADS_TO_HALF / (n * (n - 1))).min(limits[1]),
    };
    let bytes = bytes.max(MIN_BYTES);
    let least_chunks = if place == 0 || !settings.flushes() { 16 } else { 4 };
    let chunk_bytes = (bytes / least_chunks).clamp(MIN_BYTES / 4, MAX_CHUNK_BYTES);
    Capacity { chunks: bytes / chunk_bytes, chunk_bytes }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_number_of_threads_stays_within_the_budget() {
        for (max_blocks, autoflush) in
            [(256, true), (256, false), (16, true), (1, false), (4096, true), (0, true)]
        {
            let settings = Settings { max_blocks, autoflush, ..Settings::default() };
            let mut above_the_least = 0;
            for place in 0..10_000 {
                let Capacity { chunks, chunk_bytes } = capacity(place, &settings);
                assert!(chunks >= 4);
                above_the_least += Some(chunks * chunk_bytes).filter(|&bytes| bytes > MIN_BYTES).unwrap_or(0);
            }
            assert!(above_the_least <= max_blocks * settings.block_bytes / 8 * 7);
        }
    }
}
