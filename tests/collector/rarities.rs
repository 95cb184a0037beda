//! Less common MPI: spinning threads, spawned worlds, and sessions.

use crate::common::{Mpi, Scratch};
use crate::{Matrix, assert_sound, calls, matrix, number, said};

#[test]
fn ten_thousand_tasks_that_spin_on_testall_lose_no_message() {
    let scratch = Scratch::new();
    let program = Mpi::OpenMpi.compile(&scratch, "polling.c", &["-fopenmp"]);
    scratch.record("run", Mpi::OpenMpi.launch(2).arg(program).args(["tasks", "10000"])).succeeded();
    assert_sound(&scratch, "run.stf", 10_000);
}

fn check_spinning(probes: u64) -> Scratch {
    let scratch = Scratch::new();
    let program = Mpi::OpenMpi.compile(&scratch, "polling.c", &["-O2"]);
    let mut launch = Mpi::OpenMpi.launch(1);
    launch.arg(program).args(["spin", &probes.to_string()]).env("OMPI_MCA_mpi_yield_when_idle", "0");
    let grown_kb: u64 = scratch.record("run", &launch).succeeded().stdout.trim().parse().unwrap();
    assert!(grown_kb < 32 << 10, "{grown_kb} kB");
    scratch
}

#[test]
fn spinning_on_iprobe_takes_bounded_memory() {
    assert_eq!(calls(&check_spinning(300_000), "run.stf", "MPI_Iprobe"), 300_000);
}

/// The trace is not opened: an unoptimised build takes many minutes to index it.
#[test]
#[ignore = "tests/run --full"]
fn a_hundred_million_probes_take_bounded_memory() {
    check_spinning(100_000_000);
}

#[test]
fn spawned_worlds_get_traces_of_their_own_and_leave_the_parents_whole() {
    let scratch = Scratch::new();
    let program = Mpi::OpenMpi.compile(&scratch, "spawn.c", &[]);
    let mut launch = Mpi::OpenMpi.launch(2);
    // Its shared memory does not join two worlds.
    launch.arg(program).envs([("OMPI_MCA_btl", "self,tcp"), ("OMPI_MCA_btl_tcp_if_include", "lo")]);
    scratch.record("run", &launch).succeeded();

    assert_sound(&scratch, "run.stf", 4);
    assert_eq!(matrix(&scratch, "run.stf"), Matrix::from([((0, 1), (2, 8)), ((1, 0), (2, 8))]));
    assert_eq!(calls(&scratch, "run.stf", "MPI_Comm_spawn"), 4);
    let mut children = scratch.file_names();
    children.retain(|name| name.starts_with("run.spawned") && name.ends_with(".stf"));
    assert_eq!(children.len(), 2, "{children:?}");
    for child in children {
        assert_sound(&scratch, &child, 2);
        assert_eq!(number(&scratch.json(&["summary", &child])["ranks"]), 2);
    }
}

fn check_sessions(mpi: Mpi) {
    let scratch = Scratch::new();
    let program = mpi.compile(&scratch, "session.c", &[]);
    let alone = scratch.record("alone", mpi.launch(2).arg(&program)).succeeded();
    let notices = said(&alone).into_iter().filter(|line| line.contains("has called MPI_Session_init"));
    assert_eq!(notices.count(), 1, "{mpi:?}: {}", alone.stderr);
    assert!(alone.stderr.contains("nothing was recorded. The collector said: the program uses MPI sessions"));

    let beside = scratch.record("beside", mpi.launch(2).arg(&program).arg("init")).succeeded();
    assert!(!beside.stderr.contains("MPI_Session_init"));
    assert_sound(&scratch, "beside.stf", 2);
    assert_eq!(calls(&scratch, "beside.stf", "MPI_Session_init"), 2);
}

#[test]
fn a_session_is_recorded_beside_the_world_and_runs_untraced_without_it() {
    check_sessions(Mpi::Mpich);
}

#[test]
#[ignore = "tests/run --full"]
fn sessions_under_the_newest_libraries() {
    Mpi::NEWEST.into_iter().for_each(check_sessions);
}
