//! Notices when a library is unloaded, since the next one may take its addresses.

use std::ffi::{c_int, c_void};
use std::mem;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::modules;
use crate::{early, guest, loader};

/// The loader's count of unloaded objects, as of the last `dlclose`.
static UNLOADED: AtomicU64 = AtomicU64::new(0);

/// Belongs with anything that is remembered by address.
#[derive(Default)]
pub struct Unloads {
    seen: u64,
}

impl Unloads {
    /// Whether a library has gone since this was last asked.
    #[inline(always)]
    pub fn happened(&mut self) -> bool {
        let unloaded = UNLOADED.load(Acquire);
        let happened = unloaded != self.seen;
        if happened {
            self.seen = unloaded;
        }
        happened
    }
}

/// # Safety
/// That of the C library's function.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn dlclose(handle: *mut c_void) -> c_int {
    type Close = unsafe extern "C-unwind" fn(*mut c_void) -> c_int;
    guest::shielded(loader::tell_of_pins);
    // SAFETY: it is the next `dlclose`, and the caller's promise.
    let result = unsafe { mem::transmute::<usize, Close>(crate::next!(dlclose))(handle) };
    guest::shielded(|| {
        let unloaded = unloads();
        if unloaded > UNLOADED.load(Relaxed) {
            modules::forget_unloaded().iter().for_each(|module| early::forget_lines_in(&module.object));
            UNLOADED.fetch_max(unloaded, Release);
        }
    });
    result
}

/// How many objects the loader has removed so far.
fn unloads() -> u64 {
    unsafe extern "C" fn read(info: *mut libc::dl_phdr_info, _size: usize, count: *mut c_void) -> c_int {
        // SAFETY: the loader describes a loaded object, and passes on the pointer that it was given below.
        unsafe { *count.cast::<u64>() = (*info).dlpi_subs };
        1
    }
    let mut count = 0u64;
    // SAFETY: `read` takes the pointer for what it is.
    unsafe { libc::dl_iterate_phdr(Some(read), (&raw mut count).cast()) };
    count
}
