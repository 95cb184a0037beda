//! `libVT.so`: stands between a program and its MPI library, and records the calls.
//!
//! A call arrives at a wrapper made from a row of [`table`]. The wrapper takes the [`thread`]'s state, finds
//! the call's site ([`sites`]), lets the row's hook ([`hooks`]) describe it, and calls the real function
//! ([`mpi`]). Events go into the thread's [`stream`], which [`output`] drains into the trace's [`files`].
//!
//! What is not MPI comes from [`openmp`], [`instrument`] and [`api`], by way of [`nesting`], and from [`counters`].

#![cfg(target_os = "linux")]
#![allow(non_snake_case, reason = "the library's name is fixed")]

mod api;
mod budget;
mod call;
mod checking;
mod clock;
mod communicators;
mod counters;
mod death;
mod early;
mod files;
mod function;
mod gate;
mod guest;
mod hash;
mod hooks;
mod instrument;
mod lending;
mod loader;
mod mailbox;
mod mpi;
mod nesting;
mod openmp;
mod output;
mod overwrite;
mod pending;
mod recorder;
mod requests;
mod session;
mod settings;
mod signals;
mod sites;
mod stream;
mod sync;
mod table;
mod tally;
mod thread;
mod watchdog;

use loader::{at_load, next, watch};
