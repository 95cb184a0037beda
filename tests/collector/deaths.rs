//! However a rank ends, its calls are in the trace, and it ends just as it would have untraced.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;

use crate::common::{Finished, Mpi, Scratch};
use crate::{calls, preloaded};

/// The steps of `deaths.c`, and what the trace should say of the end.
type Case = (&'static str, &'static str);

const FINALIZED: &str = "";
const EXITED: &str = "exited without MPI_Finalize";

/// Each library has handlers of its own for some of these.
const PLAIN: [Case; 5] = [
    ("init segv", "SIGSEGV"),
    ("init overflow", "SIGSEGV"),
    ("init abort", "SIGABRT"),
    ("init term", "SIGTERM"),
    ("init _exit", EXITED),
];

const HANDLED: [Case; 19] = [
    ("init real-time", "Signal 37"),
    ("init quick_exit", EXITED),
    ("init segv-default allow-core segv", "SIGSEGV"),
    ("init segv-default describe overflow", "SIGSEGV"),
    ("init segv-returns describe overflow", "SIGSEGV"),
    ("init segv-once describe segv", "SIGSEGV"),
    ("init segv-gives-up segv", "SIGSEGV"),
    ("init segv-repairs child segv", FINALIZED),
    ("init segv-jumps segv segv", FINALIZED),
    ("init segv-exits-on-own-stack overflow", EXITED),
    ("init abort-returns abort", "SIGABRT"),
    ("term-ignored init raise", FINALIZED),
    ("init term-ignored raise", FINALIZED),
    ("term-returns init describe raise raise", FINALIZED),
    ("term-once init describe raise describe raise", "SIGTERM"),
    ("init term-once raise raise", "SIGTERM"),
    ("term-exits init term", EXITED),
    ("term-gives-up init term", "SIGTERM"),
    ("init lock-heap raise", "SIGTERM"),
];

/// Without a launcher, which would blur the exit status.
fn alone(mpi: Mpi, program: &Path, steps: &str) -> Command {
    let mut command = Command::new(program);
    command.envs(mpi.tool("mpirun").get_envs().map(|(name, value)| (name, value.unwrap())));
    command.env("OMPI_MCA_ess_singleton_isolated", "1").args(steps.split(' '));
    command
}

#[track_caller]
fn assert_saved(scratch: &Scratch, ending: &str, run: &Finished) {
    assert_eq!(calls(scratch, "deaths.stf", "MPI_Comm_size"), 1000, "{run:?}");
    let summary = scratch.json(&["summary", "deaths.stf"]);
    let problems = summary["problems"].as_array().unwrap();
    let end = problems.iter().find(|it| it["kind"] == "unfinished_rank" && it["ranks"][0] == 0);
    let end = end.map_or(FINALIZED, |problem| problem["message"].as_str().unwrap());
    assert!(end.contains(ending) && end.is_empty() == ending.is_empty(), "{end:?} after {run:?}");
}

fn compare_with_untraced(mpi: Mpi, cases: &[Case]) {
    let scratch = Scratch::new();
    let program = mpi.compile(&scratch, "deaths.c", &[]);
    for &(steps, ending) in cases {
        let untraced = scratch.run(&mut alone(mpi, &program, steps));
        let traced = scratch.run(&mut preloaded(alone(mpi, &program, steps)));
        // The status tells of a core dump too.
        assert_eq!((traced.status, &traced.stdout), (untraced.status, &untraced.stdout), "{traced:?}");
        let is_handled = |run: &Finished| run.stderr.to_lowercase().contains("signal");
        assert_eq!(is_handled(&traced), is_handled(&untraced), "{traced:?}\n{untraced:?}");
        assert_saved(&scratch, ending, &traced);
    }
}

#[test]
fn a_crash_loses_nothing_and_looks_as_it_does_untraced() {
    Mpi::ALL.into_iter().for_each(|mpi| compare_with_untraced(mpi, &PLAIN));
}

#[test]
fn the_programs_own_handlers_work_as_they_do_untraced() {
    compare_with_untraced(Mpi::Mpich, &HANDLED);
}

#[test]
#[ignore = "tests/run --full"]
fn so_they_do_under_the_other_libraries() {
    [Mpi::OpenMpi, Mpi::Intel].into_iter().for_each(|mpi| compare_with_untraced(mpi, &HANDLED));
}

#[test]
fn a_rank_that_is_killed_after_a_failed_exec_did_not_exit() {
    let scratch = Scratch::new();
    let program = Mpi::Mpich.compile(&scratch, "deaths.c", &[]);
    let run = scratch.run(&mut preloaded(alone(Mpi::Mpich, &program, "init exec-fails linger kill")));
    assert_saved(&scratch, "killed", &run);
}

#[test]
fn a_disk_that_hangs_does_not_keep_a_rank_from_dying() {
    let scratch = Scratch::new();
    let program = Mpi::Mpich.compile(&scratch, "deaths.c", &[]);
    let run = scratch.run(&mut preloaded(alone(Mpi::Mpich, &program, "init hang-disk raise")));
    assert_eq!(run.status.signal(), Some(libc::SIGTERM));
}

#[test]
fn an_abort_or_a_crash_under_a_launcher_loses_nothing() {
    for mpi in Mpi::ALL {
        let scratch = Scratch::new();
        let program = mpi.compile(&scratch, "deaths.c", &[]);
        let run = |step| scratch.run(preloaded(mpi.launch(2)).arg(&program).args(["init", step]));
        assert_saved(&scratch, "error code 7", &run("MPI_Abort").exited_with(7));
        assert_saved(&scratch, "error code 7", &run("handler-aborts").exited_with(7));
        let crashed = run("segv");
        assert!(!crashed.status.success());
        assert_saved(&scratch, "SIGSEGV", &crashed);
    }
}

#[test]
fn threads_that_exit_at_once_and_exec_lose_nothing() {
    let cases = [("init exit-twice", EXITED), ("init execl", EXITED), ("init execvp", EXITED)];
    compare_with_untraced(Mpi::Mpich, &[&cases[..], &[("init exec-fails", FINALIZED)]].concat());

    // Untraced, the C library may crash on this.
    let scratch = Scratch::new();
    let program = Mpi::Mpich.compile(&scratch, "deaths.c", &[]);
    let run = scratch.run(&mut preloaded(alone(Mpi::Mpich, &program, "init exit-together")));
    assert_saved(&scratch, EXITED, &run.exited_with(7));
}

fn check_fatal_error(mpi: Mpi) {
    let scratch = Scratch::new();
    let program = mpi.compile(&scratch, "deaths.c", &[]);
    let run = |mut launch: Command| {
        // A launcher that kills its ranks may drop their last words.
        let run = scratch.run(launch.args(["sh", "-c", "exec $0 init bad-rank 2>>said"]).arg(&program));
        let said = std::fs::read_to_string(scratch.join("said")).unwrap();
        std::fs::remove_file(scratch.join("said")).unwrap();
        (said.lines().filter(|line| line.contains("Invalid rank")).count(), run)
    };
    let ((expected, untraced), (found, traced)) = (run(mpi.launch(2)), run(preloaded(mpi.launch(2))));
    assert!(!traced.status.success(), "{traced:?}");
    assert_eq!((traced.status, found), (untraced.status, expected), "{traced:?}\n{untraced:?}");
    // If its launcher is slow to kill it, MPICH 5 runs on and crashes, untraced too.
    let may_crash = matches!(mpi, Mpi::Mpich5 | Mpi::Standard);
    assert_saved(&scratch, if may_crash { "rank 0" } else { EXITED }, &traced);
    let last_calls = ["MPI_Send", "MPI_Barrier"].map(|function| calls(&scratch, "deaths.stf", function));
    assert_eq!(last_calls, [1, 1], "{mpi:?}");
}

#[test]
fn a_fatal_error_within_mpi_loses_nothing() {
    Mpi::ALL.into_iter().for_each(check_fatal_error);
}

#[test]
#[ignore = "tests/run --full"]
fn nor_does_it_under_the_newest_libraries() {
    Mpi::NEWEST.into_iter().for_each(check_fatal_error);
}

#[test]
fn the_main_thread_cannot_outrun_anothers_crash() {
    let (scratch, mpi) = (Scratch::new(), Mpi::Mpich);
    let program = mpi.compile(&scratch, "deaths.c", &[]);
    let run = scratch.run(preloaded(mpi.launch(2)).arg(program).args(["init", "segv-on-thread"]));
    assert!(!run.status.success(), "{run:?}");
}

#[test]
fn a_job_that_is_told_to_stop_says_so() {
    let (scratch, mpi) = (Scratch::new(), Mpi::Mpich);
    let program = mpi.compile(&scratch, "deaths.c", &[]);
    let mut running =
        scratch.start(&mut Scratch::record_command(&[], mpi.launch(1).arg(program).args(["init", "wait"])));
    running.wait_for_output("waiting");
    running.signal(libc::SIGTERM);
    assert_saved(&scratch, "SIGTERM", &running.finish());
}
