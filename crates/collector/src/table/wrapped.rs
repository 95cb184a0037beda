//! The library's side of a wrapper.

use std::ffi::CString;
use std::num::NonZeroUsize;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};

use trace_format::Class;

use crate::call::Call;
use crate::function::Function;
use crate::mpi::{self, Caller, Word};
use crate::thread::Held;
use crate::{hooks, loader};

/// An MPI function that we stand in for.
#[derive(Debug)]
pub struct Wrapped {
    pub function: Function,
    symbol: &'static str,
    real: AtomicUsize,
    other_wrapper: AtomicUsize,
}

impl Wrapped {
    pub const fn new(name: &'static str, symbol: &'static str) -> Self {
        Self {
            function: Function::new(name, "MPI", Class::Mpi),
            symbol,
            real: AtomicUsize::new(0),
            other_wrapper: AtomicUsize::new(0),
        }
    }

    /// The address of the function that the program meant to call.
    #[inline(always)]
    pub fn real(&self) -> Option<NonZeroUsize> {
        NonZeroUsize::new(self.real.load(Acquire)).or_else(|| self.resolve())
    }

    /// Another library's wrapper of this function, such as a profiler's or the program's own, which must still run.
    /// It is known once [`Self::real`] is.
    #[inline(always)]
    pub fn other_wrapper(&self) -> Option<NonZeroUsize> {
        NonZeroUsize::new(self.other_wrapper.load(Acquire))
    }

    fn find_other_wrapper(&self, real: usize) -> Option<usize> {
        let next = loader::next_symbol(&CString::new(self.symbol).ok()?).filter(|&next| next != real)?;
        let owner = loader::object_at(next)?;
        (!owner.contains(real) && !owner.is_collector() && !owner.is_linked_with_collector()).then_some(next)
    }

    #[cold]
    fn resolve(&self) -> Option<NonZeroUsize> {
        let find = || {
            let profiling_name = CString::new(format!("P{}", self.symbol)).ok()?;
            mpi::library().and_then(|library| library.symbol(&profiling_name)).or_else(|| {
                // Stand-ins for MPI in serial builds have no profiling names, and MPI-IO and the Fortran
                // bindings may be libraries apart.
                let name = &profiling_name.as_c_str()[1..];
                let library = loader::library_defining(name)?;
                library.pin();
                library.symbol(name)
            })
        };
        let resolve = || {
            if self.real.load(Acquire) == 0 {
                let address = find()?;
                self.other_wrapper.store(self.find_other_wrapper(address).unwrap_or(0), Release);
                self.real.store(address, Release);
            }
            NonZeroUsize::new(self.real.load(Acquire))
        };
        loader::in_turn(resolve)?
    }

    /// The whole wrapper of a function that is only timed; hundreds share it. `call` is given the address of
    /// the library's function.
    #[inline(never)]
    pub fn time(&'static self, caller: Caller, call: &mut dyn FnMut(NonZeroUsize) -> Word) -> Word {
        let Some(real) = self.real() else { return mpi::unsupported().into() };
        let Some(mut thread) = Held::take_or_borrow() else { return call(real) };
        if !thread.callers.is_program(caller, self.symbol) {
            thread.step_aside();
            return call(real);
        }
        let mut recorded = Call::new(thread);
        recorded.enter(&self.function, hooks::nothing);
        let result = call(real);
        recorded.leave(mpi::SUCCESS);
        result
    }
}
