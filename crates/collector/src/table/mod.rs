//! The MPI functions that are recorded, one row each.
//!
//! A row is the name without `MPI_`, the C arguments in order, and in `recorded!` a [hook](crate::hooks):
//!
//! ```text
//! Comm_rank(comm, rank);
//! Comm_free(comm: Handles) => communicators::free(comm);
//! Rsend[_c](buffer, count: Count, ...) => ...;
//! ```
//!
//! Only arguments that the hook reads need a type. A hook that takes `&mut` to one can replace it. `[_c]` adds
//! the large-count form, in which `Count` is 64 bits wide. `tests/collector/table.rs` checks the rows against
//! each library's `mpi.h`.
//!
//! Each function is exported as `MPI_` and as `PMPI_`, which is what most Fortran bindings call. MPI's own
//! calls of either come while the thread's state is taken, and pass through.

#[macro_use]
mod export;
mod wrapped;

macro_rules! argument_type {
    () => {
        crate::mpi::Word
    };
    ($type:ty) => {
        $type
    };
}

/// Expands `$row!` for the function, and for its large-count form if it has one.
macro_rules! forms {
    ($row:ident, $name:ident, $($rest:tt)*) => {
        forms!(@counting std::ffi::c_int, $row!(concat!("MPI_", stringify!($name)), $($rest)*));
    };
    ($row:ident, $name:ident[_c], $($rest:tt)*) => {
        forms!($row, $name, $($rest)*);
        forms!(@counting i64, $row!(concat!("MPI_", stringify!($name), "_c"), $($rest)*));
    };
    (@counting $count:ty, $($row:tt)*) => {
        const _: () = {
            #[allow(dead_code, reason = "not every row reads a count")]
            type Count = $count;
            $($row)*;
        };
    };
}

macro_rules! recorded_row {
    ($name:expr, ($($argument:ident $(: $type:ty)?),*) => $module:ident::$hook:ident($($input:expr),*)) => {
        export_c!($name, ($($argument: argument_type!($($type)?)),*) -> c_int, |wrapped, _, as_real| {
            let Some(real) = wrapped.real().map(as_real) else { return crate::mpi::unsupported() };
            let Some(thread) = crate::thread::Held::take_or_borrow() else { return real($($argument),*) };
            let hook = |thread: &mut crate::thread::Thread| crate::hooks::$module::$hook(thread, $($input),*);
            let mut call = crate::call::Call::new(thread);
            call.enter(&wrapped.function, hook);
            let result = real($($argument),*);
            call.leave(result);
            result
        });
    };
}

macro_rules! recorded {
    ($($name:ident $([$large:tt])? ($($arguments:tt)*) => $module:ident::$hook:ident $inputs:tt;)*) => {$(
        forms!(recorded_row, $name $([$large])?, ($($arguments)*) => $module::$hook $inputs);
    )*};
}

/// The result is passed on whole, since it may be a handle or an address.
macro_rules! timed_row {
    ($name:expr, ($($argument:ident),*)) => {
        timed_row!($name, ($($argument),*), ["", "P", "traceanalyzer_"] $name);
    };
    ($name:expr, ($($argument:ident),*), $prefixes:tt $symbol:expr) => {
        export!($name, $prefixes $symbol, ($($argument: argument_type!()),*) -> argument_type!(),
            |wrapped, caller, as_real| wrapped.time(caller, &mut |real| as_real(real)($($argument),*)));
    };
}

/// Functions of which there is nothing to record but the call.
macro_rules! timed {
    ($($name:ident $([$large:tt])? ($($arguments:tt)*);)*) => {$(
        forms!(timed_row, $name $([$large])?, ($($arguments)*));
    )*};
}

/// The functions that start MPI, and with it the recording.
macro_rules! starting {
    ($($name:ident($($argument:ident),*);)*) => {$(
        export_c!(concat!("MPI_", stringify!($name)), ($($argument: argument_type!()),*) -> c_int, |wrapped, _, as_real| {
            let Some(real) = wrapped.real().map(as_real) else { return crate::mpi::unsupported() };
            crate::session::start(&wrapped.function, || real($($argument),*))
        });
    )*};
}

mod collectives;
mod communicators;
mod files_and_windows;
mod local;
mod messages;
mod unusual;

use std::ffi::c_int;

starting! {
    Init(argc, argv);
    Init_thread(argc, argv, required, provided);
}

recorded! {
    Finalize() => lifecycle::finalize();
    // Variadic. Intel MPI's statistics take the name of a region.
    Pcontrol(level: c_int, name) => lifecycle::control(level);
}
