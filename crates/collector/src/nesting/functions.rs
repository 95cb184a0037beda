//! Instrumented functions. `longjmp`, and with some compilers an exception, leaves them without a word, so each
//! is known by its frame, and ends when that is seen to be gone.

use std::sync::Mutex;

use rustc_hash::{FxBuildHasher, FxHashMap};
use trace_format::Class;

use super::{Calls, Kind, Origin};
use crate::function::Function;
use crate::sites::{self, Places, Registers, Unloads};
use crate::{budget, guest};

/// The group of the program's functions, unless it names another.
pub const APPLICATION: &str = "Application";

/// The one function of that name.
pub fn user_function(name: &str, group: &str) -> &'static Function {
    type Names = FxHashMap<(String, String), &'static Function>;
    static ALL: Mutex<Names> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
    let make = || Function::named(name.into(), group.into(), Class::Useful);
    guest::lock(&ALL).entry((name.into(), group.into())).or_insert_with(make)
}

/// A function shares its frame with those that are inlined into it.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Frame {
    /// The caller's stack pointer. Without unwind data, the function's own.
    top: usize,
    /// 0 without unwind data.
    return_address: usize,
}

impl Frame {
    fn of(caller: Registers) -> Self {
        Self { top: caller.sp, return_address: caller.pc }
    }

    /// Both frames are on this thread's stack.
    fn is_gone(self, current: Self) -> bool {
        // SAFETY: it lies between a live frame and the end of the stack.
        let saved_return_address = || unsafe { (self.top as *const usize).sub(1).read_volatile() };
        let is_overwritten = || {
            cfg!(target_arch = "x86_64")
                && self.return_address != 0
                && saved_return_address() != self.return_address
        };
        if self.top > current.top { is_overwritten() } else { self != current }
    }
}

struct Activation {
    function: usize,
    frame: Frame,
    /// Where it called the hook.
    entry: usize,
}

pub struct Functions {
    /// One for each open function.
    active: Vec<Activation>,
    unloads: Unloads,
    places: Places,
    by_address: FxHashMap<usize, &'static Function>,
}

impl Functions {
    pub fn of_this_thread() -> Self {
        let places = Places::of_this_thread();
        Self { active: Vec::new(), unloads: Unloads::default(), places, by_address: FxHashMap::default() }
    }

    pub fn at(&mut self, address: usize) -> &'static Function {
        let name = || user_function(&sites::function_name(address), APPLICATION);
        budget::cached(&mut self.by_address, address, name)
    }

    pub fn pop(&mut self) {
        self.active.pop();
    }

    /// The return address into the program, or 0.
    pub fn caller(&mut self, registers: Registers) -> usize {
        self.program(registers).map_or(0, |program| program.pc)
    }

    /// The registers of the code that called us. `None` on a stack other than the thread's: the calls of
    /// coroutines do not nest.
    fn program(&mut self, registers: Registers) -> Option<Registers> {
        if self.unloads.happened() {
            self.places.forget();
            self.by_address.clear();
        }
        self.places.beyond_mpi(registers)
    }

    fn frame(&mut self, program: Registers) -> Frame {
        self.places.caller(program).map_or(Frame { top: program.sp, return_address: 0 }, Frame::of)
    }

    /// Counts from the innermost, among the functions of the current frame.
    fn position(&self, frame: Frame, is_wanted: impl Fn(&Activation) -> bool) -> Option<usize> {
        self.active.iter().rev().take_while(|active| active.frame == frame).position(is_wanted)
    }
}

impl Calls<'_> {
    pub fn enter_function(&mut self, function: usize, registers: Registers) {
        let Some(program) = self.stack.functions.program(registers) else { return };
        let (frame, entry) = (self.stack.functions.frame(program), program.pc);
        self.close_gone(frame);
        // The same code in the same frame is a new try, not recursion.
        self.close_functions(self.stack.functions.position(frame, |active| active.entry == entry));
        self.stack.functions.active.push(Activation { function, frame, entry });
        self.push(Kind::Function(function), Origin::Stack(registers));
    }

    pub fn exit_function(&mut self, function: usize, return_address: usize, registers: Registers) {
        let Some(program) = self.stack.functions.program(registers) else { return };
        let is_tail_call = program.pc == return_address;
        let frame = if is_tail_call { Frame::of(program) } else { self.stack.functions.frame(program) };
        self.close_gone(frame);
        self.close_functions(self.stack.functions.position(frame, |active| active.function == function));
    }

    /// `registers` are those of one of our functions.
    #[inline]
    pub fn close_abandoned(&mut self, registers: Registers) {
        let functions = &mut self.stack.functions;
        if !functions.active.is_empty()
            && let Some(program) = functions.program(registers)
        {
            let frame = functions.frame(program);
            self.close_gone(frame);
        }
    }

    fn close_gone(&mut self, current: Frame) {
        while self.stack.functions.active.last().is_some_and(|active| active.frame.is_gone(current)) {
            self.close_functions(Some(0));
        }
    }

    /// Up to the one at that position from the innermost.
    fn close_functions(&mut self, last: Option<usize>) {
        for _ in 0..last.map_or(0, |last| last + 1) {
            self.close_innermost(|kind| matches!(kind, Kind::Function(_)));
        }
    }
}
