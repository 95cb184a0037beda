//! What is recorded beside MPI: OpenMP, instrumented functions, the calls of `VT.h`, and counters.

#[path = "../common/mod.rs"]
mod common;

mod api;
mod early;
mod functions;
mod openmp;
mod recorded;
#[allow(dead_code, reason = "the readers' tests use the rest")]
#[path = "../readers/whole.rs"]
mod whole;

use std::path::Path;
use std::process::Command;

use common::{Finished, Mpi, Scratch, TRACEANALYZER};
use recorded::Recorded;

const MPI: Mpi = Mpi::OpenMpi;

/// Runs a shell script after `eval "$(traceanalyzer env)"`. `$PROGRAMS` is `tests/programs`.
#[track_caller]
fn shell(scratch: &Scratch, script: &str) -> Finished {
    let mut shell = Command::new("sh");
    shell.arg("-ec").arg(format!(r#"settings=$("$0" env); eval "$settings"; {script}"#)).arg(TRACEANALYZER);
    shell.envs(MPI.tool("mpirun").get_envs().map(|(name, value)| (name, value.unwrap())));
    scratch
        .run(shell.env("PROGRAMS", common::project_file("tests/programs")).env("OMP_WAIT_POLICY", "passive"))
        .succeeded()
}

/// Records `program` on one rank.
#[track_caller]
fn record(scratch: &Scratch, program: impl AsRef<Path>, variables: &[(&str, &str)]) -> (Finished, Recorded) {
    let mut launch = MPI.launch(1);
    launch.arg(program.as_ref()).env("OMP_WAIT_POLICY", "passive").envs(variables.iter().copied());
    (scratch.record("run", &launch).succeeded(), Recorded::sound(scratch, "run.stf"))
}
