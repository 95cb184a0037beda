//! Threads for requests that must not keep each other waiting.

use std::sync::Mutex;

use rayon::{ThreadPool, ThreadPoolBuilder};

/// Of a pool other than the common one. A login node has many cores, and a limit on each user's threads.
const MOST_THREADS: usize = 8;

/// A pool starts a new job only when it has run out of old ones, so in a single pool a pan would wait for a scan.
/// Between pools, the operating system shares the cores out.
#[derive(Default)]
pub struct Pools {
    common: Mutex<()>,
    idle: Mutex<Vec<ThreadPool>>,
}

impl Pools {
    /// Runs `work` in a pool that has no other.
    pub fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.common.clear_poison();
        if let Ok(_taken) = self.common.try_lock() {
            return work();
        }
        let idle = self.idle.lock().unwrap().pop();
        // Where no more threads are to be had, it has to queue.
        let Some(pool) = idle.or_else(|| {
            ThreadPoolBuilder::new().num_threads(rayon::current_num_threads().min(MOST_THREADS)).build().ok()
        }) else {
            return work();
        };
        let outcome = pool.install(work);
        self.idle.lock().unwrap().push(pool);
        outcome
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{RwLock, mpsc};

    use rayon::prelude::*;

    use super::*;

    #[test]
    fn work_goes_ahead_while_other_work_holds_all_its_threads() {
        let (pools, gate, (started, starts)) = (Pools::default(), RwLock::new(()), mpsc::channel());
        let _common = pools.common.lock().unwrap();
        std::thread::scope(|scope| {
            let _closed = gate.write().unwrap();
            let hold = |context: rayon::BroadcastContext| {
                started.send(context.num_threads()).unwrap();
                drop(gate.read());
            };
            let pools = &pools;
            scope.spawn(move || pools.run(|| rayon::broadcast(hold)));
            (1..starts.recv().unwrap()).for_each(|_| _ = starts.recv());
            assert_eq!(pools.run(|| (0..100).into_par_iter().sum::<u32>()), 4950);
        });
    }
}
