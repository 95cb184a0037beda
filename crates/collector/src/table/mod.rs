//! The MPI functions that are recorded, one row each.
//!
//! A row is the name without `MPI_`, the C arguments in order, and optionally a [hook](crate::hooks):
//!
//! ```text
//! Comm_rank(comm, rank);
//! Comm_free(comm: Handles) => communicators::free(comm);
//! ```
//!
//! Only arguments that the hook reads need a type. A hook that takes `&mut` to one can replace it.
//!
//! Each function is exported as `MPI_` and as `PMPI_`, which is what most Fortran bindings call. MPI's own
//! calls of either come while the thread's state is taken, and pass through. So a function that makes such
//! calls needs a row, or they would look like the program's.

macro_rules! argument_type {
    () => {
        crate::mpi::Word
    };
    ($type:ty) => {
        $type
    };
}

/// Exports `$body` under both names. It has the function's [`Wrapped`](crate::function::Wrapped) as
/// `$wrapped`, and the library's function as `$real`.
macro_rules! export {
    ($name:ident($($argument:ident: $type:ty),*), |$wrapped:ident, $real:ident| $body:expr) => {
        #[allow(unused_mut, clippy::too_many_arguments, reason = "the signatures are MPI's")]
        const _: () = {
            // Error handlers of C++ programs throw through these frames.
            type Real = extern "C-unwind" fn($($type),*) -> c_int;
            static WRAPPED: crate::function::Wrapped = crate::function::Wrapped::new(concat!("MPI_", stringify!($name)));

            #[inline(never)]
            extern "C-unwind" fn wrapper($(mut $argument: $type),*) -> c_int {
                let Some(address) = WRAPPED.real() else { return crate::mpi::unsupported() };
                // SAFETY: the row gives the function's signature, and it is called with the program's
                // arguments.
                let ($wrapped, $real) = (&WRAPPED, unsafe { std::mem::transmute::<usize, Real>(address.get()) });
                $body
            }

            #[unsafe(export_name = concat!("MPI_", stringify!($name)))]
            extern "C-unwind" fn standard($($argument: $type),*) -> c_int {
                wrapper($($argument),*)
            }

            #[unsafe(export_name = concat!("PMPI_", stringify!($name)))]
            extern "C-unwind" fn profiling($($argument: $type),*) -> c_int {
                wrapper($($argument),*)
            }
        };
    };
}

macro_rules! hook {
    () => {
        crate::hooks::nothing
    };
    ($module:ident::$hook:ident($($input:expr),*)) => {
        |thread: &mut crate::thread::Thread| crate::hooks::$module::$hook(thread, $($input),*)
    };
}

macro_rules! recorded {
    ($(
        $name:ident($($argument:ident $(: $type:ty)?),*) $(=> $module:ident::$hook:ident($($input:expr),*))?;
    )*) => {$(
        export!($name($($argument: argument_type!($($type)?)),*), |wrapped, real| {
            let Some(thread) = crate::thread::Held::take() else { return real($($argument),*) };
            let hook = hook!($($module::$hook($($input),*))?);
            let mut call = crate::call::Call::enter(thread, &wrapped.function, hook);
            let result = real($($argument),*);
            call.leave(result);
            result
        });
    )*};
}

/// The functions that start MPI, and with it the recording.
macro_rules! starting {
    ($($name:ident($($argument:ident),*);)*) => {$(
        export!($name($($argument: argument_type!()),*), |wrapped, real| {
            crate::session::start(&wrapped.function, || real($($argument),*))
        });
    )*};
}

mod collectives;
mod communicators;
mod files_and_windows;
mod messages;

use std::ffi::c_int;

starting! {
    Init(argc, argv);
    Init_thread(argc, argv, required, provided);
}

recorded! {
    Finalize() => lifecycle::finalize();
    Abort(comm, code: c_int) => lifecycle::abort(code);
}
