//! The program's own counters.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::mem;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use std::time::Instant;

use rustc_hash::FxHashMap;
use trace_format::Event;

use super::handles::{self, Defined, Key};
use super::{Address, Error, Result};
use crate::early::{self, Early};
use crate::gate::State;
use crate::{counters, guest, nesting};

const ME: c_int = -1;
pub const GROUP_THREAD: c_int = -2;
pub const GROUP_PROCESS: c_int = -3;

const DATA: c_int = 15;
const INTEGER: c_int = 0;
const FLOAT: c_int = 1;
const INTEGER64: c_int = 2;
const RATE: c_int = 16;

/// The most counters that a callback may ask room for.
const MOST_ROOM: c_int = 1 << 12;

pub struct Counter {
    name: String,
    unit: String,
    genre: c_int,
    is_per_thread: bool,
    id: OnceLock<u32>,
    /// For a rate, the last value of each thread, or of all under 0.
    previous: Mutex<FxHashMap<u32, (Instant, f64)>>,
}

impl Counter {
    /// `None` for the first value of a rate.
    fn shown_value(&self, bytes: [u8; 8]) -> Option<f64> {
        // Threads get their numbers in the trace only once MPI runs.
        static THREADS: AtomicU32 = AtomicU32::new(1);
        thread_local! {
            static THREAD: u32 = THREADS.fetch_add(1, Relaxed);
        }
        let value = match self.genre & DATA {
            FLOAT => f64::from_ne_bytes(bytes),
            // The high half comes first.
            INTEGER if cfg!(target_endian = "little") => i64::from_ne_bytes(bytes).rotate_left(32) as f64,
            _ => i64::from_ne_bytes(bytes) as f64,
        };
        if self.genre & RATE == 0 {
            return Some(value);
        }
        let mut previous = guest::lock(&self.previous);
        let now = Instant::now();
        let key = if self.is_per_thread { THREAD.with(|&thread| thread) } else { 0 };
        let (then, before) = previous.insert(key, (now, value))?;
        Some((value - before) / (now - then).as_secs_f64())
    }
}

pub fn define(name: &str, class: c_int, genre: c_int, target: c_int, unit: String) -> Result<c_int> {
    if ![INTEGER, FLOAT, INTEGER64].contains(&(genre & DATA)) {
        return Err(Error::BadArgument);
    }
    let name = handles::path(name, class)?;
    Ok(handles::define(Key::Counter { path: name.clone(), unit: unit.clone(), genre, target }, || {
        Defined::Counter(Box::leak(Box::new(Counter {
            name,
            unit: if genre & RATE == 0 { unit } else { unit + "/s" },
            genre,
            is_per_thread: [ME, GROUP_THREAD].contains(&target),
            id: OnceLock::new(),
            previous: Mutex::default(),
        })))
    }))
}

pub fn record(count: c_int, counters: Address, values: Address) -> Result {
    if count < 0 || count > 0 && (counters.0.is_null() || values.0.is_null()) {
        return Err(Error::BadArgument);
    }
    (0..count as usize).try_for_each(|index| {
        // SAFETY: the program passes `count` handles, and as many values of 8 bytes.
        let (handle, bytes) =
            unsafe { (*counters.0.cast::<c_int>().add(index), *values.0.cast::<[u8; 8]>().add(index)) };
        let Defined::Counter(counter) = handles::get(handle)? else { return Err(Error::BadArgument) };
        nesting::with(|calls| {
            let value = counter.shown_value(bytes)?;
            let counter = *counter.id.get_or_init(|| counters::define(&counter.name, &counter.unit));
            let Some(thread) = calls.thread() else {
                return early::add(|| Early::Sample { counter, value }).then_some(());
            };
            (thread.state() == State::Recording)
                .then(|| thread.events.timed(thread.events.read_clock(), Event::Sample { counter, value }))
        });
        Ok(())
    })
}

#[derive(Clone, Copy)]
struct Callback {
    function: unsafe extern "C" fn(*mut c_void, *mut c_int, *mut u64, c_int) -> c_int,
    custom: *mut c_void,
    room: c_int,
}

thread_local! {
    static CALLBACK: Cell<Option<Callback>> = const { Cell::new(None) };
    static IS_IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

pub fn set_callback(function: Address, custom: Address, room: c_int) -> Result {
    // SAFETY: the program passes null or a `VT_CountCallback_t`.
    let function =
        unsafe { mem::transmute::<*mut c_void, Option<unsafe extern "C" fn(_, _, _, _) -> _>>(function.0) };
    if function.is_some() && !(1..=MOST_ROOM).contains(&room) {
        return Err(Error::BadArgument);
    }
    CALLBACK.set(function.map(|function| Callback { function, custom: custom.0, room }));
    Ok(())
}

pub fn run_callback() {
    let Some(Callback { function, custom, room }) = CALLBACK.get() else { return };
    if IS_IN_CALLBACK.replace(true) {
        return;
    }
    let (mut counters, mut values) = (vec![0; room as usize], vec![0; room as usize]);
    // SAFETY: both arrays have the room that the program asked for.
    let count = unsafe { function(custom, counters.as_mut_ptr(), values.as_mut_ptr(), room) };
    let _ =
        record(count.min(room), Address(counters.as_mut_ptr().cast()), Address(values.as_mut_ptr().cast()));
    IS_IN_CALLBACK.set(false);
}
