//! What each kind of MPI call means. A hook runs after the call's enter is recorded and before MPI is called,
//! and returns what is to be done [`After`].

mod blocking;
pub mod collectives;
pub mod communicators;
pub mod completion;
pub mod lifecycle;
pub mod messages;
mod operation;
pub mod transfers;

use crate::call::After;
use crate::thread::Thread;

/// The hook of a function that is only timed.
#[inline(always)]
pub fn nothing(_: &mut Thread) -> impl After + use<> {
    |_: &mut Thread, _| {}
}
