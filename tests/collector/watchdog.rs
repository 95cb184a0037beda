//! Jobs that hang, and jobs that only seem to.

use crate::common::{Mpi, Scratch, wait_until};
use crate::{assert_sound, calls, preloaded, said};

const CALLS: &str = "rank 0 in MPI_Recv, rank 1 in MPI_Barrier";

#[test]
fn a_deadlock_gets_one_warning_and_the_job_is_left_alone() {
    let (scratch, mpi) = (Scratch::new(), Mpi::OpenMpi);
    let program = mpi.compile(&scratch, "waits.c", &["-pthread"]);
    let mut running = scratch
        .start(preloaded(mpi.launch(2)).arg(program).arg("deadlock").env("VT_DEADLOCK_WARNING", "100l"));
    wait_until("it warns", || running.stderr().contains(CALLS));
    let duration = || scratch.json(&["summary", "waits.stf"])["duration_s"].as_f64().unwrap();
    let when_warned = duration();
    wait_until("it has hung for longer", || duration() > when_warned + 2.0);
    assert!(!running.has_ended());
    assert_eq!(running.stderr().matches("looks like a deadlock").count(), 1);
}

#[test]
fn the_timeout_ends_a_deadlock_across_nodes_even_where_calls_are_not_recorded() {
    for mpi in Mpi::ALL {
        let scratch = Scratch::new();
        let mut launch = preloaded(mpi.launch(2));
        launch.arg(mpi.compile_for_nodes(&scratch, "waits.c")).arg("deadlock");
        let run = scratch.run(launch.envs([("VT_DEADLOCK_TIMEOUT", "100l"), ("VT_PROCESS", "1 OFF")]));
        assert!(!run.status.success());
        let last = said(&run).pop().unwrap();
        assert!(last.contains(CALLS) && last.contains("Ending the job"), "{run:?}");
        assert_eq!(calls(&scratch, "waits.stf", "MPI_Recv"), 1);
        let summary = scratch.json(&["summary", "waits.stf"]);
        assert!(summary["problems"].to_string().contains("DEADLOCK-TIMEOUT"), "{summary}");
        assert!(summary["clocks"].as_str().unwrap().starts_with("synchronised at the start,"), "{summary}");
    }
}

#[test]
fn waiting_for_a_rank_or_a_thread_that_computes_is_no_deadlock() {
    let (scratch, mpi) = (Scratch::new(), Mpi::OpenMpi);
    let program = mpi.compile(&scratch, "waits.c", &["-pthread"]);
    for worker in ["computes", "thread"] {
        let mut launch = preloaded(mpi.launch(2));
        let run = scratch.run(launch.arg(&program).arg(worker).env("VT_DEADLOCK_TIMEOUT", "1")).succeeded();
        assert!(!run.stderr.contains("stuck"), "{run:?}");
        assert_sound(&scratch, "waits.stf", 1);
    }
}
