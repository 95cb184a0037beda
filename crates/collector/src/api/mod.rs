//! The `VT_*` calls of `VT.h`, and their Fortran forms.

#![allow(clippy::too_many_arguments, reason = "the signatures are fixed")]

mod arguments;
mod counters;
mod handles;
mod messages;
mod process;
mod regions;

use std::ffi::c_int;

use arguments::{Address, Argument, Int, Out, Text, TraceState};
pub use process::note_start;
use trace_format::Direction;

use crate::guest;
use crate::nesting::Scope;

/// The `VT_ERR_*` codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Error {
    BadArgument = 1,
    BadRequest = 2,
}

type Result<T = ()> = std::result::Result<T, Error>;

fn code_of(work: impl FnOnce() -> Result) -> c_int {
    guest::shielded(work).unwrap_or(Err(Error::BadRequest)).map_or_else(|error| error as c_int, |()| 0)
}

macro_rules! c_call {
    ($name:ident($($argument:ident: $type:ident $([$length:ident])?),*) => $work:expr) => {
        #[unsafe(no_mangle)]
        extern "C" fn $name($($argument: usize),*) -> c_int {
            // SAFETY: the row gives the types that VT.h declares.
            $(let $argument = unsafe { <$type>::from_c($argument) };)*
            code_of(|| $work)
        }
    };
}

macro_rules! fortran_call {
    ($name:ident($($argument:ident: $type:ident $([$length:ident])?),*) => $work:expr) => {
        #[unsafe(no_mangle)]
        extern "C" fn $name($($argument: usize,)* error: usize, $($($length: u32,)?)*) {
            // SAFETY: the row gives the types that the manual does. Lengths come last, and some compilers pass
            // only their lower half.
            $(let $argument = unsafe { <$type>::from_fortran($argument, 0 $(| $length)?) };)*
            // SAFETY: as above.
            let _ = unsafe { Out::from_c(error) }.set(code_of(|| $work));
        }
    };
}

macro_rules! plain_call {
    ($name:ident -> $type:ty = $null:expr, $work:expr) => {
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> $type {
            guest::shielded(|| $work).unwrap_or($null)
        }
    };
}

include!("table.rs");
