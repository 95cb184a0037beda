//! Call sites: walks the stack at each call, and gives each distinct stack a number.

mod copies;
mod modules;
mod places;
mod recent;
mod symbols;
mod unloading;
mod unwind;

use std::collections::hash_map::Entry;
use std::sync::Mutex;

pub use copies::wait_for_copies;
use modules::{Module, Owner};
use places::Place;
pub use places::Places;
use recent::Recent;
use rustc_hash::{FxBuildHasher, FxHashMap};
use trace_format::{Definition, Frame, NO_SITE};
pub use unloading::Unloads;
use unwind::Input;
pub use unwind::Registers;

use crate::settings::{Depth, MAX_FRAMES};
use crate::{guest, hash, output};

/// What one thread has learnt, so that a stack that it has seen costs a comparison or a table look-up a frame.
pub struct Cache {
    depth: Depth,
    /// The walk ends after this many frames of the program itself.
    own_frames: usize,
    unloads: Unloads,
    places: Places,
    recent: Recent,
    /// By the 64-bit hash of their addresses.
    sites: FxHashMap<u64, u32>,
}

impl Cache {
    pub fn new(depth: Depth) -> Self {
        Self {
            depth,
            own_frames: if depth == Depth::ToOwnCode { modules::frames_to_own_call() } else { usize::MAX },
            unloads: Unloads::default(),
            places: Places::of_this_thread(),
            recent: Recent::new(),
            sites: FxHashMap::default(),
        }
    }

    /// `registers` are those of one of our functions that is still running on this thread.
    #[inline(always)]
    pub fn site(&mut self, registers: Registers) -> u32 {
        if self.unloads.happened() {
            self.forget();
        }
        self.recent.site(registers).unwrap_or_else(|| self.walk_to_site(registers))
    }

    #[inline(never)]
    fn walk_to_site(&mut self, registers: Registers) -> u32 {
        let (mut key, mut walk) = (0, self.recent.begin(registers));
        self.walk(registers, |address| key = hash::mix(key, address as u64), |input| walk.note(input));
        let site = match self.sites.get(&key) {
            Some(&site) => site,
            None => self.learn_site(key, registers),
        };
        walk.site = site;
        self.recent.keep(walk);
        site
    }

    /// A site of one frame, unless none are wanted.
    pub fn site_at(&mut self, address: usize) -> u32 {
        if self.unloads.happened() {
            self.forget();
        }
        let is_wanted = !matches!(self.depth, Depth::Frames { count: 0, .. });
        // SAFETY: the program is running that code, or will return to it.
        let learn =
            || site_of(is_wanted.then(|| unsafe { frame_at(address) }).flatten().into_iter().collect());
        *self.sites.entry(hash::mix(0, address as u64)).or_insert_with(learn)
    }

    /// Visits the return addresses that are to be recorded, innermost first.
    #[inline(always)]
    fn walk(&mut self, mut frame: Registers, mut visit: impl FnMut(usize), mut note: impl FnMut(Input)) {
        let (mut skip, mut left) = match self.depth {
            Depth::ToOwnCode => (0, MAX_FRAMES),
            Depth::Frames { skip, count } => (skip, count),
        };
        let mut own_left = self.own_frames;
        let is_on_own_stack = self.places.stack.contains(&frame.sp);
        while left > 0 {
            let Place { owner: Some(owner), rule } = self.places.get(frame.pc) else { return };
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
            let stack_end = if is_on_own_stack { self.places.stack.end } else { usize::MAX };
            // SAFETY: the thread's stack is readable from any live frame up; for other stacks see above.
            let Some(caller) = rule.and_then(|rule| unsafe { rule.step(frame, stack_end, &mut note) }) else {
                return;
            };
            frame = caller;
        }
    }

    #[cold]
    fn forget(&mut self) {
        self.places.forget();
        self.recent = Recent::new();
        self.sites.clear();
    }

    #[cold]
    fn learn_site(&mut self, key: u64, registers: Registers) -> u32 {
        let mut frames = Vec::new();
        // SAFETY: the address is on the stack, so its code is loaded.
        self.walk(registers, |address| frames.extend(unsafe { frame_at(address) }), drop);
        *self.sites.entry(key).or_insert(site_of(frames))
    }
}

/// The symbol of the function that begins there, or else its binary and offset.
pub fn function_name(address: usize) -> String {
    Module::containing(address)
        .map_or_else(|| format!("{address:#x}"), |module| module.function_name(address))
}

/// # Safety
/// The code at `address` must stay loaded meanwhile.
unsafe fn frame_at(address: usize) -> Option<Frame> {
    Module::containing(address).map(|module| Frame::Address {
        // SAFETY: the caller's promise.
        module: unsafe { module.id() },
        address: address.wrapping_sub(module.object.bias) as u64,
    })
}

/// The same number for the same frames, on every thread.
pub fn site_of(frames: Vec<Frame>) -> u32 {
    static SITES: Mutex<FxHashMap<Vec<Frame>, u32>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
    if frames.is_empty() {
        return NO_SITE;
    }
    let mut sites = guest::lock(&SITES);
    let id = NO_SITE + 1 + sites.len() as u32;
    match sites.entry(frames) {
        Entry::Occupied(known) => *known.get(),
        Entry::Vacant(new) => {
            output::define(Definition::Site { id, frames: new.key().clone() });
            *new.insert(id)
        }
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use std::hint::black_box;

    use super::*;

    type Step = fn(&mut Cache, &mut fastrand::Rng, u32);

    /// Goes down a random chain of calls. An aligned array gives a function a frame pointer.
    #[inline(never)]
    fn descend<T: Default>(cache: &mut Cache, random: &mut fastrand::Rng, depth: u32) {
        #[derive(Default)]
        #[repr(align(64))]
        struct Aligned(#[allow(dead_code, reason = "it only takes room")] u8);
        let room = T::default();
        black_box(&room);
        let steps: [Step; 4] = [descend::<u8>, descend::<i8>, descend::<[u64; 9]>, descend::<Aligned>];
        if depth > 0 {
            steps[random.usize(..steps.len())](cache, random, depth - 1);
        } else {
            let registers = Registers::here();
            let site = cache.site(registers);
            assert_ne!(site, NO_SITE);
            assert_eq!(cache.recent.site(registers), Some(site));
            assert_eq!(site, cache.learn_site(random.u64(..), registers));
        }
        black_box(&room);
    }

    #[test]
    fn a_recognised_stack_has_the_site_that_a_walk_gives() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in [2, 5] {
            let mut cache = Cache::new(Depth::Frames { skip: 0, count });
            (0..1000).for_each(|round| descend::<u8>(&mut cache, &mut random, round % 5));
        }
    }
}
