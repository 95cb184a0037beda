//! Functions that need a wrapper of another kind.

use std::ffi::c_int;

use crate::call::Call;
use crate::hooks::{self, lifecycle};
use crate::mpi::{self, Word};
use crate::thread::Held;

/// These return a `double`.
macro_rules! clocks {
    ($($name:ident();)*) => {$(
        export_c!(concat!("MPI_", stringify!($name)), () -> f64, |wrapped, caller, as_real| {
            let mut seconds = 0.0;
            wrapped.time(caller, &mut |real| {
                seconds = as_real(real)();
                mpi::SUCCESS.into()
            });
            seconds
        });
    )*};
}

clocks! {
    Wtime();
    Wtick();
}

/// These are only timed, but even an unrecorded call frees a handle for reuse.
macro_rules! freeing_types {
    ($($name:ident($datatype:ident);)*) => {$(
        export_c!(concat!("MPI_", stringify!($name)), ($datatype: Word) -> Word, |wrapped, caller, as_real| {
            crate::checking::datatypes::before_free();
            wrapped.time(caller, &mut |real| as_real(real)($datatype))
        });
    )*};
}

freeing_types! {
    Type_free(datatype);
}

/// Fortran bindings convert each handle of each call. These have no profiling name here, and no stub, so
/// that they go straight to the library.
macro_rules! conversions {
    ($($name:ident $arguments:tt;)*) => {$(
        timed_row!(concat!("MPI_", stringify!($name)), $arguments,
            [""] concat!("MPI_", stringify!($name)));
    )*};
}

conversions! {
    Comm_c2f(handle);
    Comm_f2c(number);
    Errhandler_c2f(handle);
    Errhandler_f2c(number);
    File_c2f(handle);
    File_f2c(number);
    Group_c2f(handle);
    Group_f2c(number);
    Info_c2f(handle);
    Info_f2c(number);
    Message_c2f(handle);
    Message_f2c(number);
    Op_c2f(handle);
    Op_f2c(number);
    Request_c2f(handle);
    Request_f2c(number);
    Session_c2f(handle);
    Session_f2c(number);
    Type_c2f(handle);
    Type_f2c(number);
    Win_c2f(handle);
    Win_f2c(number);
    Status_c2f(from, to);
    Status_f2c(from, to);
    Status_c2f08(from, to);
    Status_f082c(from, to);
}

/// Fortran procedures that some libraries do not build on the C function, because attributes and callbacks
/// differ between the languages. A row is the C name, and the symbol as `mpif.h` and `mpi_f08` begin it.
macro_rules! fortran {
    ($($name:literal $symbol:literal $arguments:tt;)*) => {$(
        timed_row!($name, $arguments, [""] concat!($symbol, "_"));
        timed_row!($name, $arguments, [""] concat!($symbol, "_f08_"));
    )*};
}

fortran! {
    "MPI_Comm_get_attr" "mpi_comm_get_attr" (comm, key, value, found, error);
    "MPI_Comm_set_attr" "mpi_comm_set_attr" (comm, key, value, error);
    "MPI_Comm_create_keyval" "mpi_comm_create_keyval" (copy, delete, key, state, error);
    "MPI_Type_get_attr" "mpi_type_get_attr" (datatype, key, value, found, error);
    "MPI_Type_set_attr" "mpi_type_set_attr" (datatype, key, value, error);
    "MPI_Type_create_keyval" "mpi_type_create_keyval" (copy, delete, key, state, error);
    "MPI_Win_get_attr" "mpi_win_get_attr" (window, key, value, found, error);
    "MPI_Win_set_attr" "mpi_win_set_attr" (window, key, value, error);
    "MPI_Win_create_keyval" "mpi_win_create_keyval" (copy, delete, key, state, error);
    "MPI_Attr_get" "mpi_attr_get" (comm, key, value, found, error);
    "MPI_Attr_put" "mpi_attr_put" (comm, key, value, error);
    "MPI_Keyval_create" "mpi_keyval_create" (copy, delete, key, state, error);
    "MPI_Comm_create_errhandler" "mpi_comm_create_errhandler" (function, handler, error);
    "MPI_File_create_errhandler" "mpi_file_create_errhandler" (function, handler, error);
    "MPI_Win_create_errhandler" "mpi_win_create_errhandler" (function, handler, error);
    "MPI_Session_create_errhandler" "mpi_session_create_errhandler" (function, handler, error);
    "MPI_Type_match_size" "mpi_type_match_size" (class, size, datatype, error);
    "MPI_Aint_add" "mpi_aint_add" (base, offset);
    "MPI_Aint_diff" "mpi_aint_diff" (first, second);
}

/// A session can begin before `MPI_Init`, or without it.
macro_rules! sessions {
    ($name:ident($($argument:ident),*);) => {
        export_c!(concat!("MPI_", stringify!($name)), ($($argument: Word),*) -> Word, |wrapped, caller, as_real| {
            lifecycle::before_session();
            wrapped.time(caller, &mut |real| as_real(real)($($argument),*))
        });
    };
}

sessions! {
    Session_init(info, handler, session);
}

/// Error and signal handlers abort from within another call. The trace must be saved then too.
macro_rules! aborts {
    ($name:ident($comm:ident, $code:ident: $type:ty);) => {
        export_c!(concat!("MPI_", stringify!($name)), ($comm: Word, $code: $type) -> c_int, |wrapped, _, as_real| {
            let Some(real) = wrapped.real().map(as_real) else { return mpi::unsupported() };
            let mut call = Held::take().map(Call::new);
            call.iter_mut().for_each(|call| call.enter(&wrapped.function, hooks::nothing));
            lifecycle::before_abort($code);
            let result = real($comm, $code);
            if let Some(mut call) = call {
                call.leave(result);
            }
            result
        });
    };
}

aborts! {
    Abort(comm, code: c_int);
}
