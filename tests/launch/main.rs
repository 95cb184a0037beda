//! `traceanalyzer record` and `traceanalyzer env`, with real launchers.
#![cfg(target_os = "linux")]

#[path = "../common/mod.rs"]
mod common;

use common::{Mpi, Scratch};

#[test]
fn every_mpi_builds_and_runs() {
    for mpi in Mpi::ALL {
        let scratch = Scratch::new();
        let fortran = scratch
            .write("f.f90", "program f\nuse mpi\ninteger e\ncall MPI_Init(e)\ncall MPI_Finalize(e)\nend\n");
        let fortran = mpi.compile(&scratch, fortran, &[]);
        scratch.run(mpi.launch(2).arg(fortran)).succeeded();
        let greet = mpi.compile(&scratch, "greet.c", &[]);
        let run = scratch.run(mpi.launch(4).arg(greet).arg("OMP_NUM_THREADS")).succeeded();
        assert!(run.stdout.contains("rank 3 of 4: OMP_NUM_THREADS=1"), "{run:?}");
    }
}
