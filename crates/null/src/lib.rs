//! `libVTnull.so`: the calls of `VT.h` and `VT.inc`, doing nothing but setting their results.

#![cfg(target_os = "linux")]
#![allow(non_snake_case, reason = "the names are fixed")]
#![allow(clippy::too_many_arguments, reason = "so are the signatures")]

use std::ffi::c_int;

/// What an argument of this type is set to, if it is a result.
macro_rules! result {
    (Out) => {
        Some(0)
    };
    (TraceState) => {
        Some(2)
    };
    ($input:ident) => {
        None
    };
}

fn set(argument: *mut c_int, value: Option<c_int>) {
    if let Some(value) = value.filter(|_| !argument.is_null()) {
        // SAFETY: the program passes a result as the address of an `int`.
        unsafe { argument.write(value) };
    }
}

macro_rules! c_call {
    ($name:ident($($argument:ident: $type:ident $([$length:ident])?),*) => $($work:tt)*) => {
        #[unsafe(no_mangle)]
        extern "C" fn $name($($argument: *mut c_int),*) -> c_int {
            $(set($argument, result!($type));)*
            0
        }
    };
}

macro_rules! fortran_call {
    ($name:ident($($argument:ident: $type:ident $([$length:ident])?),*) => $($work:tt)*) => {
        #[unsafe(no_mangle)]
        extern "C" fn $name($($argument: *mut c_int,)* error: *mut c_int) {
            $(set($argument, result!($type));)*
            set(error, Some(0));
        }
    };
}

macro_rules! plain_call {
    ($name:ident -> $type:ty = $null:expr, $work:expr) => {
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> $type {
            $null
        }
    };
}

include!("../../collector/src/api/table.rs");
