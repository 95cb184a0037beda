//! Reading a mapped page that its file has lost raises SIGBUS. Here the mapping turns to zeros instead.
//!
//! That also happens on NFS, when another node deletes the file.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use memmap2::Mmap;

/// By its first address, each mapping's length and whether it was hit.
type Watched = BTreeMap<usize, (usize, Arc<AtomicBool>)>;

static WATCHED: Mutex<Watched> = Mutex::new(Watched::new());
static EARLIER_ACTION: OnceLock<libc::sigaction> = OnceLock::new();

/// The handler may take this lock: no thread reads a mapping while it holds it.
fn watched() -> MutexGuard<'static, Watched> {
    WATCHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// To be dropped before its mapping.
pub struct Watch {
    start: usize,
    was_hit: Arc<AtomicBool>,
}

impl Watch {
    pub fn over(map: &Mmap) -> Self {
        EARLIER_ACTION.get_or_init(install);
        let watch = Self { start: map.as_ptr() as usize, was_hit: Arc::default() };
        watched().insert(watch.start, (map.len(), watch.was_hit.clone()));
        watch
    }

    pub fn was_hit(&self) -> bool {
        self.was_hit.load(SeqCst)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        watched().remove(&self.start);
    }
}

fn install() -> libc::sigaction {
    // SAFETY: all zeros is a valid `sigaction`, and the handler has the signature that `SA_SIGINFO` asks for.
    unsafe {
        let [mut action, mut earlier]: [libc::sigaction; 2] = std::mem::zeroed();
        action.sa_sigaction = handle as *const () as libc::sighandler_t;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(libc::SIGBUS, &action, &mut earlier);
        earlier
    }
}

extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, _context: *mut c_void) {
    // SAFETY: the kernel passes a valid `siginfo_t`, which for a fault holds the address.
    let address = unsafe { ((*info).si_code > 0).then(|| (*info).si_addr() as usize) };
    if !address.is_some_and(replace_with_zeros)
        && let Some(earlier) = EARLIER_ACTION.get()
    {
        // SAFETY: this action was in force before. On return the fault repeats, and meets it.
        unsafe { libc::sigaction(signal, earlier, std::ptr::null_mut()) };
    }
}

/// Returns false unless `address` lies in one of our mappings.
fn replace_with_zeros(address: usize) -> bool {
    let watched = watched();
    let nearest = watched.range(..=address).next_back();
    let Some((&start, (length, was_hit))) = nearest.filter(|(start, (length, _))| address - *start < *length)
    else {
        return false;
    };
    was_hit.store(true, SeqCst);
    let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANON;
    // SAFETY: these are just the pages of a mapping that is only read, and the lock keeps it from ending.
    unsafe { libc::mmap(start as *mut c_void, *length, libc::PROT_READ, flags, -1, 0) != libc::MAP_FAILED }
}
