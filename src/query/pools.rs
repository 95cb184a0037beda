//! Threads for work that must not keep other work waiting.

use std::sync::Mutex;

use rayon::{ThreadPool, ThreadPoolBuilder};

static IDLE: Mutex<Vec<ThreadPool>> = Mutex::new(Vec::new());

/// A pool starts a new job only when it has run out of old ones, so in a common pool a pan would wait for a scan.
/// Between pools, the operating system shares the cores out.
pub fn in_own_pool<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let idle = IDLE.lock().unwrap().pop();
    // Where no more threads are to be had, the caller's own do.
    let Some(pool) = idle.or_else(|| ThreadPoolBuilder::new().build().ok()) else { return work() };
    let outcome = pool.install(work);
    IDLE.lock().unwrap().push(pool);
    outcome
}

#[cfg(test)]
mod tests {
    use std::sync::{RwLock, mpsc};

    use rayon::prelude::*;

    use super::*;

    #[test]
    fn work_goes_ahead_while_other_work_holds_all_its_threads() {
        let (gate, (started, starts)) = (RwLock::new(()), mpsc::channel());
        std::thread::scope(|scope| {
            let _closed = gate.write().unwrap();
            let hold = |context: rayon::BroadcastContext| {
                started.send(context.num_threads()).unwrap();
                drop(gate.read());
            };
            scope.spawn(move || in_own_pool(|| rayon::broadcast(hold)));
            (1..starts.recv().unwrap()).for_each(|_| _ = starts.recv());
            assert_eq!(in_own_pool(|| (0..100).into_par_iter().sum::<u32>()), 4950);
        });
    }
}
