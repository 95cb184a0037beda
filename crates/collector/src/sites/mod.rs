//! Call sites: walks the stack at each call, and gives each distinct stack a number.

mod copies;
mod modules;
mod unwind;

use std::collections::hash_map::Entry;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr;
use std::sync::Mutex;

pub use copies::wait_for_copies;
use modules::{Module, Owner};
use rustc_hash::{FxBuildHasher, FxHashMap};
use trace_format::{Definition, Frame, NO_SITE};
pub use unwind::Registers;
use unwind::Rule;

use crate::settings::{Depth, MAX_FRAMES};
use crate::{guest, hash, output};

/// What is known of one return address.
#[derive(Clone, Copy)]
struct Place {
    /// `None` for code that is in no binary.
    owner: Option<Owner>,
    rule: Option<Rule>,
}

/// What one thread has learnt, so that a stack that it has seen costs a table look-up a frame.
pub struct Cache {
    depth: Depth,
    /// The walk ends after this many frames of the program itself.
    own_frames: usize,
    stack: Range<usize>,
    places: FxHashMap<usize, Place>,
    /// By the 64-bit hash of their addresses.
    sites: FxHashMap<u64, u32>,
}

impl Cache {
    pub fn new(depth: Depth) -> Self {
        Self {
            depth,
            own_frames: if depth == Depth::ToOwnCode { modules::frames_to_own_call() } else { usize::MAX },
            stack: stack_of_this_thread(),
            places: FxHashMap::default(),
            sites: FxHashMap::default(),
        }
    }

    /// `registers` are those of one of our functions that is still running on this thread.
    #[inline(always)]
    pub fn site(&mut self, registers: Registers) -> u32 {
        let mut key = 0;
        self.walk(registers, |address| key = hash::mix(key, address as u64));
        match self.sites.get(&key) {
            Some(&site) => site,
            None => self.learn_site(key, registers),
        }
    }

    /// Visits the return addresses that are to be recorded, innermost first.
    #[inline(always)]
    fn walk(&mut self, mut frame: Registers, mut visit: impl FnMut(usize)) {
        let (mut skip, mut left) = match self.depth {
            Depth::ToOwnCode => (0, MAX_FRAMES),
            Depth::Frames { skip, count } => (skip, count),
        };
        let mut own_left = self.own_frames;
        let is_on_own_stack = self.stack.contains(&frame.sp);
        while left > 0 {
            let Place { owner: Some(owner), rule } = self.place(frame.pc) else { return };
            if owner != Owner::Mpi {
                if skip > 0 {
                    skip -= 1;
                } else {
                    visit(frame.pc);
                    left -= 1;
                }
                own_left -= usize::from(owner == Owner::Program);
                let is_enough = left == 0 || own_left == 0;
                // The end of a coroutine's stack is unknown, so there only our own and MPI's rules are trusted.
                if is_enough || !is_on_own_stack {
                    return;
                }
            }
            let stack_end = if is_on_own_stack { self.stack.end } else { usize::MAX };
            // SAFETY: the thread's stack is readable from any live frame up; for other stacks see above.
            let Some(caller) = rule.and_then(|rule| unsafe { rule.step(frame, stack_end) }) else { return };
            frame = caller;
        }
    }

    #[inline(always)]
    fn place(&mut self, address: usize) -> Place {
        match self.places.get(&address) {
            Some(&place) => place,
            None => self.learn_place(address),
        }
    }

    #[cold]
    fn learn_place(&mut self, address: usize) -> Place {
        let module = Module::containing(address);
        // SAFETY: the address is on the stack, so its code is loaded.
        let rule = module.and_then(|module| unsafe { Rule::find(&module.object, address) });
        *self.places.entry(address).or_insert(Place { owner: module.map(|module| module.owner), rule })
    }

    #[cold]
    fn learn_site(&mut self, key: u64, registers: Registers) -> u32 {
        static SITES: Mutex<FxHashMap<u64, u32>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
        let mut frames = Vec::new();
        self.walk(registers, |address| {
            frames.extend(Module::containing(address).map(|module| Frame::Address {
                // SAFETY: the address is on the stack, so its code is loaded.
                module: unsafe { module.id() },
                address: address.wrapping_sub(module.object.bias) as u64,
            }));
        });
        let mut sites = guest::lock(&SITES);
        let id = NO_SITE + 1 + sites.len() as u32;
        let site = match sites.entry(key) {
            _ if frames.is_empty() => NO_SITE,
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                output::define(Definition::Site { id, frames });
                *new.insert(id)
            }
        };
        *self.sites.entry(key).or_insert(site)
    }
}

/// Empty if it cannot be told.
fn stack_of_this_thread() -> Range<usize> {
    let mut attributes = MaybeUninit::uninit();
    let (mut start, mut length) = (ptr::null_mut(), 0);
    // SAFETY: the attributes are only used, and destroyed, once they have been filled in.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &mut start, &mut length);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    start as usize..start as usize + length
}
