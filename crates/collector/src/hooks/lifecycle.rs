//! The calls that end MPI, and those that begin it in another way than `MPI_Init`.

use std::ffi::c_int;
use std::sync::Once;

use trace_format::Ending;

use crate::call::After;
use crate::thread::Thread;
use crate::{death, files, guest, output, session, tally};

pub fn finalize(thread: &mut Thread) -> impl After + use<> {
    tally::write_all(&mut thread.events);
    // Ranks wait for each other in the call, so afterwards any of them can tell the trace's size.
    output::flush();
    |_: &mut Thread, _| session::finish()
}

/// The levels are those that the standard suggests.
pub fn control(_: &mut Thread, level: c_int) -> impl After + use<> {
    move |thread: &mut Thread, _| match level {
        0 => thread.pause(),
        1 => thread.resume(),
        2 => output::flush(),
        _ => {}
    }
}

pub fn before_abort(code: c_int) {
    guest::shielded(|| death::prepare_calmly(Ending::Abort(code)));
}

/// Ranks and clocks are those of `MPI_COMM_WORLD`, which a session does not have.
pub fn before_session() {
    static SAID: Once = Once::new();
    guest::shielded(|| {
        if session::get().is_none() && files::launcher_rank().unwrap_or(0) == 0 {
            SAID.call_once(|| {
                guest::say("the program has called MPI_Session_init; nothing is recorded until it calls MPI_Init too");
                files::explain_to_record(
                    "the program uses MPI sessions and never calls MPI_Init, with which the recording starts. \
                     Call MPI_Init before the first session and MPI_Finalize after the last",
                );
            });
        }
    });
}
