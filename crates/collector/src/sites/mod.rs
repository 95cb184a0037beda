//! Call sites: walks the stack at each call, and gives each distinct stack a number.

mod copies;
mod modules;
mod places;
mod recent;
mod symbols;
mod thorough;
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
use crate::{budget, guest, hash, output, session};

/// What one thread has learnt, so that a stack that it has seen costs a comparison or a table look-up a frame.
pub struct Cache {
    depth: Depth,
    /// The walk ends after this many frames of the program itself.
    own_frames: usize,
    /// `PCTRACE-FAST`.
    is_fast: bool,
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
            is_fast: session::get().is_none_or(|session| session.settings.fast_stacks),
            unloads: Unloads::default(),
            places: Places::of_this_thread(),
            recent: Recent::new(),
            sites: FxHashMap::default(),
        }
    }

    /// Makes it the calling thread's. It must not have walked a stack yet.
    pub fn move_here(&mut self) {
        self.places = Places::of_this_thread();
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
        // The end of a coroutine's stack may hold anything, and the full unwinder would follow it.
        if !self.is_fast && self.places.stack.contains(&registers.sp) {
            return self.unwind_to_site();
        }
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

    #[inline(never)]
    fn unwind_to_site(&mut self) -> u32 {
        let (mut wanted, mut addresses, mut count) = (self.wanted(), [0; MAX_FRAMES], 0);
        if wanted.is_more() {
            thorough::walk(&mut |address| {
                let Some(owner) = self.places.get(address).owner else { return false };
                if wanted.takes(owner) {
                    addresses[count] = address;
                    count += 1;
                }
                wanted.is_more()
            });
        }
        let addresses = &addresses[..count];
        let key = addresses.iter().fold(0, |key, &address| hash::mix(key, address as u64));
        // SAFETY: the addresses are on the stack, so their code is loaded.
        let learn =
            || site_of(addresses.iter().filter_map(|&address| unsafe { frame_at(address) }).collect());
        budget::cached(&mut self.sites, key, learn)
    }

    fn wanted(&self) -> Wanted {
        let (skip, left) = match self.depth {
            Depth::ToOwnCode => (0, MAX_FRAMES),
            Depth::Frames { skip, count } => (skip, count),
        };
        Wanted { skip, left, own_left: self.own_frames }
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
        budget::cached(&mut self.sites, hash::mix(0, address as u64), learn)
    }

    /// Visits the return addresses that are to be recorded, innermost first.
    #[inline(always)]
    fn walk(&mut self, mut frame: Registers, mut visit: impl FnMut(usize), mut note: impl FnMut(Input)) {
        let mut wanted = self.wanted();
        let is_on_own_stack = self.places.stack.contains(&frame.sp);
        while wanted.is_more() {
            let Place { owner: Some(owner), rule } = self.places.get(frame.pc) else { return };
            if wanted.takes(owner) {
                visit(frame.pc);
            }
            // The end of a coroutine's stack is unknown, so there only our own and MPI's rules are trusted.
            if !wanted.is_more() || owner != Owner::Mpi && !is_on_own_stack {
                return;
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
        self.recent.forget();
        self.sites.clear();
    }

    #[cold]
    fn learn_site(&mut self, key: u64, registers: Registers) -> u32 {
        let mut frames = Vec::new();
        // SAFETY: the address is on the stack, so its code is loaded.
        self.walk(registers, |address| frames.extend(unsafe { frame_at(address) }), drop);
        budget::cached(&mut self.sites, key, || site_of(frames))
    }
}

/// The frames that a walk has yet to pass over, to record, and to meet of the program's own.
struct Wanted {
    skip: usize,
    left: usize,
    own_left: usize,
}

impl Wanted {
    #[inline(always)]
    fn is_more(&self) -> bool {
        self.left > 0 && self.own_left > 0
    }

    /// Whether the next frame is to be recorded.
    #[inline(always)]
    fn takes(&mut self, owner: Owner) -> bool {
        if owner == Owner::Mpi {
            return false;
        }
        self.own_left -= usize::from(owner == Owner::Program);
        let is_taken = self.skip == 0;
        *if is_taken { &mut self.left } else { &mut self.skip } -= 1;
        is_taken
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
