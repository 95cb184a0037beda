//! The calls that end MPI.

use std::ffi::c_int;

use trace_format::Ending;

use crate::call::After;
use crate::thread::Thread;
use crate::{death, output, session, tally};

pub fn finalize(thread: &mut Thread) -> impl After + use<> {
    tally::write_all(&mut thread.events);
    // Ranks wait for each other in the call, so afterwards any of them can tell the trace's size.
    output::flush();
    |_: &mut Thread, _| session::finish()
}

pub fn abort(thread: &mut Thread, code: c_int) -> impl After + use<> {
    death::prepare_calmly(Ending::Abort(code));
    super::nothing(thread)
}
