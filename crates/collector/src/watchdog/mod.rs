//! Notices when every rank is stuck in an MPI call. It warns, and ends the job only if the user asked for it.
//!
//! A rank that has long been stuck keeps saying so in the trace, where rank 0 reads it.

mod activity;
mod judge;

use std::ffi::c_int;
use std::thread;
use std::time::Duration;

pub use activity::Activity;
use activity::Stillness;
use judge::Judge;
use trace_format::{Ending, RankRecord};

use crate::files::Listener;
use crate::output::{self, Output};
use crate::session::{self, Session};
use crate::{checking, guest, mpi};

const EXIT_CODE: c_int = 1;

#[derive(Default)]
pub struct Watchdog {
    stillness: Stillness,
    /// How long the present wait had lasted at its last report, and how many reports it has had.
    reported: (Duration, u64),
    hearing: Option<(Listener, Judge)>,
    has_warned: bool,
}

impl Watchdog {
    /// For the background thread to call regularly. It allocates only once the rank has long been stuck.
    pub fn look(&mut self, output: &mut Output) {
        let Some(session) = session::get().filter(|_| session::is_recording()) else { return };
        let (warning, timeout) = (session.settings.deadlock_warning, session.settings.deadlock_timeout);
        let limit = timeout.map_or(warning, |timeout| timeout.min(warning));
        let Some((function, waited)) = self.stillness.look().filter(|&(_, waited)| waited >= limit) else {
            (self.reported, self.has_warned) = (Default::default(), false);
            return;
        };
        let (last, number) = self.reported;
        if waited < last + (waited / 50).min(Duration::from_secs(30)) {
            return;
        }
        self.reported = (waited, number + 1);
        let waited_ns = waited.as_nanos() as u64;
        output.write_records(&[RankRecord::Stuck { function: function.into(), waited_ns, number }]);
        output.files.publish();
        if session.rank != 0 {
            return;
        }

        let (listener, judge) =
            self.hearing.get_or_insert_with(|| (output.files.listener(), Judge::new(session.ranks)));
        let Some(stuck_for) = judge.hear(listener.news()) else { return };
        let finding =
            format!("every rank has been stuck for {} s or more: {}", stuck_for.as_secs(), judge.calls());
        if timeout.is_some_and(|timeout| stuck_for >= timeout) {
            guest::say(format_args!("{finding}. Ending the job, as DEADLOCK-TIMEOUT asks"));
            end_job(session, output);
        } else if stuck_for >= warning && !self.has_warned {
            self.has_warned = true;
            let trace = output.files.path().display();
            guest::say(format_args!("{finding}. That looks like a deadlock; {trace} can be opened now"));
        }
    }
}

fn end_job(session: &Session, output: &mut Output) -> ! {
    session::stop_recording();
    output.write_last(Ending::Deadlock);
    output::abandon();
    checking::report::at_deadlock();
    // Not every launcher ends a job because one rank is gone, but all heed `MPI_Abort`. It gets a thread of
    // its own, as it may wait for a lock that the stuck call holds.
    // SAFETY: this is its signature in the standard, with the handle widened to a register.
    if let Some(abort) = unsafe { mpi::function::<extern "C" fn(usize, c_int) -> c_int>(c"PMPI_Abort") } {
        let world = session.mpi.abi.comm_world.0;
        let _ = guest::spawn("traceanalyzer", move || _ = abort(world, EXIT_CODE));
        thread::sleep(output::PATIENCE);
    }
    // SAFETY: it touches no memory.
    unsafe { libc::_exit(EXIT_CODE) }
}
