//! The functions that can be recorded.

use std::ffi::CString;
use std::num::NonZeroUsize;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::sync::{Mutex, OnceLock};

use trace_format::{Class, Definition};

use crate::gate::Treatment;
use crate::settings::Settings;
use crate::{guest, loader, mpi, output};

const UNDEFINED: u32 = u32::MAX;

/// A function gets its number on first use, so a trace defines only what it needs, and numbers fit a byte.
#[derive(Debug)]
pub struct Function {
    name: &'static str,
    group: &'static str,
    class: Class,
    id: AtomicU32,
    treatment: OnceLock<&'static Treatment>,
}

impl Function {
    pub const fn new(name: &'static str, group: &'static str, class: Class) -> Self {
        Self { name, group, class, id: AtomicU32::new(UNDEFINED), treatment: OnceLock::new() }
    }

    /// One whose name is only known at run time. Each is kept for good, so make it once.
    pub fn named(name: String, group: String, class: Class) -> &'static Self {
        Box::leak(Box::new(Self::new(name.leak(), group.leak(), class)))
    }

    pub fn treatment(&self, settings: &Settings) -> &'static Treatment {
        self.treatment.get_or_init(|| Treatment::new(self.name, self.group, self.class, settings))
    }

    #[inline(always)]
    pub fn id(&self) -> u32 {
        match self.id.load(Acquire) {
            UNDEFINED => self.define(),
            id => id,
        }
    }

    #[cold]
    fn define(&self) -> u32 {
        static COUNT: Mutex<u32> = Mutex::new(0);
        let mut count = guest::lock(&COUNT);
        if self.id.load(Acquire) == UNDEFINED {
            let (name, group) = (self.name.into(), self.group.into());
            output::define(Definition::Function { id: *count, name, group, class: self.class });
            self.id.store(*count, Release);
            *count += 1;
        }
        self.id.load(Acquire)
    }
}

/// An MPI function that we stand in for.
#[derive(Debug)]
pub struct Wrapped {
    pub function: Function,
    real: AtomicUsize,
}

impl Wrapped {
    pub const fn new(name: &'static str) -> Self {
        Self { function: Function::new(name, "MPI", Class::Mpi), real: AtomicUsize::new(0) }
    }

    /// The address of the function that the program meant to call.
    #[inline(always)]
    pub fn real(&self) -> Option<NonZeroUsize> {
        NonZeroUsize::new(self.real.load(Acquire)).or_else(|| self.resolve())
    }

    #[cold]
    fn resolve(&self) -> Option<NonZeroUsize> {
        let find = || {
            let profiling_name = CString::new(format!("P{}", self.function.name)).ok()?;
            mpi::library().and_then(|library| library.symbol(&profiling_name)).or_else(|| {
                // Stand-ins for MPI in serial builds have no profiling names, and MPI-IO may be a library
                // apart.
                let name = &profiling_name.as_c_str()[1..];
                let library = loader::library_defining(name)?;
                library.pin();
                library.symbol(name)
            })
        };
        let address = guest::shielded(find)??;
        self.real.store(address, Release);
        NonZeroUsize::new(address)
    }
}
