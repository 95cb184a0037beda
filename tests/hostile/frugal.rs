//! An allocator that makes a huge allocation fail the tests.

use std::alloc::{GlobalAlloc, Layout, System};

/// Refuses what no trace of these tests has any need of, which ends the test run.
struct Frugal;

#[global_allocator]
static ALLOCATOR: Frugal = Frugal;

// SAFETY: it passes each request to the system's allocator unchanged, or fails it with a null pointer.
unsafe impl GlobalAlloc for Frugal {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises about `layout` are the ones that `System` needs.
        if layout.size() > 512 << 20 { std::ptr::null_mut() } else { unsafe { System.alloc(layout) } }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: every pointer that `alloc` gave out came from `System`.
        unsafe { System.dealloc(pointer, layout) }
    }
}
