//! `libVT.so`: stands between a program and its MPI library, and records the calls.
//!
//! A call arrives at a wrapper made from a row of [`table`]. The wrapper takes the [`thread`]'s state, finds
//! the call's site ([`sites`]), lets the row's hook ([`hooks`]) describe it, and calls the real function
//! ([`mpi`]). Events go into the thread's [`stream`], which [`output`] drains into the trace's [`files`].

#![cfg(target_os = "linux")]
#![allow(non_snake_case, reason = "the library's name is fixed")]

mod budget;
mod call;
mod clock;
mod communicators;
mod death;
mod files;
mod function;
mod gate;
mod guest;
mod hash;
mod hooks;
mod loader;
mod mailbox;
mod mpi;
mod output;
mod overwrite;
mod requests;
mod session;
mod settings;
mod signals;
mod sites;
mod stream;
mod table;
mod tally;
mod thread;
