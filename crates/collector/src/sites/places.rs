//! What one thread has learnt of return addresses: whose code each is, and how to step past its frame.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr;
use std::sync::{LazyLock, Mutex, MutexGuard};

use rustc_hash::FxHashMap;

use super::modules::{Module, Owner};
use super::unloading::Unloads;
use super::unwind::{Registers, Rule};
use crate::{budget, guest, loader};

/// Asking the loader touches tens of KiB of a thread's stack and heap, so each thread tells the others.
fn shared() -> MutexGuard<'static, (Unloads, FxHashMap<usize, Place>)> {
    static SHARED: LazyLock<Mutex<(Unloads, FxHashMap<usize, Place>)>> = LazyLock::new(Mutex::default);
    let mut shared = guest::lock(&SHARED);
    if shared.0.happened() {
        shared.1.clear();
    }
    shared
}

#[derive(Clone, Copy)]
pub struct Place {
    /// `None` for code that is in no binary.
    pub owner: Option<Owner>,
    pub rule: Option<Rule>,
}

pub struct Places {
    /// The thread's own stack. Empty if it cannot be told.
    pub stack: Range<usize>,
    known: FxHashMap<usize, Place>,
}

impl Places {
    pub fn of_this_thread() -> Self {
        Self { stack: stack_of_this_thread(), known: FxHashMap::default() }
    }

    pub fn forget(&mut self) {
        self.known.clear();
    }

    /// `address` must be on the stack.
    #[inline(always)]
    pub fn get(&mut self, address: usize) -> Place {
        match self.known.get(&address) {
            Some(&place) => place,
            None => self.learn(address),
        }
    }

    /// `None` without unwind data, and on a stack other than the thread's own.
    #[inline]
    pub fn caller(&mut self, frame: Registers) -> Option<Registers> {
        let rule = self.get(frame.pc).rule.filter(|_| self.stack.contains(&frame.sp))?;
        // SAFETY: the thread's stack is readable from any live frame up.
        unsafe { rule.step(frame, self.stack.end, drop) }
    }

    /// The first frame that is neither ours nor MPI's.
    #[inline]
    pub fn beyond_mpi(&mut self, mut frame: Registers) -> Option<Registers> {
        while self.get(frame.pc).owner == Some(Owner::Mpi) {
            frame = self.caller(frame)?;
        }
        self.stack.contains(&frame.sp).then_some(frame)
    }

    #[cold]
    fn learn(&mut self, address: usize) -> Place {
        let told = || shared().1.get(&address).copied();
        let found = told().or_else(|| loader::in_turn(|| told().unwrap_or_else(|| Self::find(address))));
        budget::cached(&mut self.known, address, || found.unwrap_or(Place { owner: None, rule: None }))
    }

    #[inline(never)]
    fn find(address: usize) -> Place {
        let module = Module::containing(address);
        // SAFETY: the address is on the stack, so its code is loaded.
        let rule = module.as_ref().and_then(|module| unsafe { Rule::find(&module.object, address) });
        *shared().1.entry(address).or_insert(Place { owner: module.map(|module| module.owner), rule })
    }
}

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
