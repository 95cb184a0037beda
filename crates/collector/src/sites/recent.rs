//! Recognises a stack that was walked lately, without walking it.
//!
//! A walk depends only on the registers that it starts from and on the words that it reads. If those are the
//! same, so is its site.

use super::unwind::{Input, Registers};
use crate::budget;

const SETS: usize = 64;
/// Enough for the calls of one MPI function in a halo exchange, which differ only in their return address.
const WAYS: usize = 8;
/// What a walk takes, with its words and its place in a set.
const WALK_BYTES: usize = 384;

#[derive(Default)]
pub struct Walk {
    start: Registers,
    uses_start_fp: bool,
    /// Addresses and their contents. Each address follows from the contents before it.
    words: Vec<(usize, usize)>,
    /// Most code keeps any value in the frame pointer, so it only counts once a rule has used it.
    fp: Fp,
    pub site: u32,
}

#[derive(Clone, Copy, Default)]
enum Fp {
    #[default]
    OfStart,
    Read(usize, usize),
    Noted,
}

impl Walk {
    pub fn note(&mut self, input: Input) {
        match input {
            Input::Word { address, value } => self.words.push((address, value)),
            Input::SavedFp { address, value } => self.fp = Fp::Read(address, value),
            Input::Fp => match std::mem::replace(&mut self.fp, Fp::Noted) {
                Fp::OfStart => self.uses_start_fp = true,
                Fp::Read(address, value) => self.words.push((address, value)),
                Fp::Noted => {}
            },
        }
    }

    #[inline(always)]
    fn would_repeat(&self, registers: Registers) -> bool {
        // SAFETY: while all before it is the same, a new walk would read this address too.
        let is_same = |&(address, value): &(usize, usize)| unsafe { (address as *const usize).read_unaligned() } == value;
        (self.start.pc, self.start.sp) == (registers.pc, registers.sp)
            && (!self.uses_start_fp || self.start.fp == registers.fp)
            && self.words.iter().all(is_same)
    }
}

pub struct Recent {
    sets: [Vec<Walk>; SETS],
    replaced: usize,
    /// How many more walks the budget has been charged for.
    room: usize,
}

impl Recent {
    pub fn new() -> Self {
        Self { sets: [const { Vec::new() }; SETS], replaced: 0, room: 1 }
    }

    pub fn forget(&mut self) {
        self.room += self.sets.iter_mut().map(|set| std::mem::take(set).len()).sum::<usize>();
    }

    #[inline(always)]
    fn set(registers: Registers) -> usize {
        (registers.pc ^ registers.sp).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - SETS.ilog2())
    }

    /// `registers` are those of a function that is still running on this thread.
    #[inline(always)]
    pub fn site(&self, registers: Registers) -> Option<u32> {
        self.sets[Self::set(registers)].iter().find(|walk| walk.would_repeat(registers)).map(|walk| walk.site)
    }

    /// A walk to fill in and [`keep`](Self::keep). It takes the place, and the memory, of an older one.
    pub fn begin(&mut self, start: Registers) -> Walk {
        let is_full = self.sets[Self::set(start)].len() == WAYS;
        if !is_full {
            if self.room == 0 && !budget::grow(WALK_BYTES) {
                self.forget();
            }
            self.room = self.room.saturating_sub(1);
        }
        let set = &mut self.sets[Self::set(start)];
        self.replaced = (self.replaced + 1) % WAYS;
        let mut words = if is_full { set.swap_remove(self.replaced).words } else { Vec::new() };
        words.clear();
        Walk { start, words, ..Walk::default() }
    }

    pub fn keep(&mut self, walk: Walk) {
        let set = &mut self.sets[Self::set(walk.start)];
        set.reserve_exact(1);
        set.push(walk);
    }
}
