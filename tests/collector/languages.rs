//! Each language gives each call once, on the user's line, and nothing that a binding does on its own.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use crate::common::{Mpi, Scratch, program_source};
use crate::{Matrix, assert_sound, calls, matrix, number, profile};

/// Calls by function, file and line.
pub type Sites = BTreeMap<(String, String, u64), u64>;

/// The MPI functions that `file` names, each with `times` calls.
pub fn written_in(file: &str, times: u64) -> Sites {
    let mut sites = Sites::new();
    for (number, line) in (1..).zip(fs::read_to_string(program_source(file)).unwrap().lines()) {
        let name = line.split('(').next().unwrap().rsplit(' ').next().unwrap();
        if name.starts_with("MPI_") && name.contains(char::is_lowercase) {
            sites.insert((name.into(), file.into(), number), times);
        }
    }
    sites
}

pub fn recorded_in(scratch: &Scratch, trace: &str) -> Sites {
    let mut sites = Sites::new();
    for site in profile(scratch, "sites", trace) {
        let (function, frame) = (site["function"].as_str().unwrap(), &site["frames"][0]);
        if function.starts_with("MPI_") {
            let file = frame["file"].as_str().unwrap_or_default().rsplit('/').next().unwrap();
            let line = frame["line"].as_u64().unwrap_or(0);
            *sites.entry((function.into(), file.into(), line)).or_default() += number(&site["calls"]);
        }
    }
    sites
}

#[track_caller]
pub fn assert_same(found: &Sites, expected: &Sites, case: &str) {
    let beyond = |one: &Sites, other: &Sites| -> Sites {
        one.clone().into_iter().filter(|(site, calls)| other.get(site) != Some(calls)).collect()
    };
    let (extra, missing) = (beyond(found, expected), beyond(expected, found));
    assert!(found == expected, "{case}: recorded {extra:?} in place of {missing:?}");
}

fn check_run(mpi: Mpi, scratch: &Scratch, program: &Path, rounds: u64, expected: &Sites, case: &str) {
    scratch.record("run", mpi.launch(2).arg(program)).succeeded();
    assert_same(&recorded_in(scratch, "run.stf"), expected, &format!("{mpi:?} {case}"));
    let cell = (3 * rounds, (12 + 20 + 16) * rounds);
    assert_eq!(matrix(scratch, "run.stf"), Matrix::from([((0, 1), cell), ((1, 0), cell)]), "{mpi:?} {case}");
    assert_sound(scratch, "run.stf", 6 * rounds);
}

/// `mpif.h` declares no interfaces, so gfortran takes a buffer of another type for a mistake. MPICH's wrapper
/// would optimise, and the last call would then be a jump that leaves no line.
const FORTRAN_FLAGS: [&str; 4] = ["-g", "-O0", "-fallow-argument-mismatch", "-w"];

fn check_fortran(mpi: Mpi, bindings: &[&str]) {
    for binding in bindings {
        let scratch = Scratch::new();
        let program = mpi.compile(&scratch, "fortran.F90", &[&FORTRAN_FLAGS[..], &[binding]].concat());
        check_run(mpi, &scratch, &program, 1, &written_in("fortran.F90", 2), binding);
    }
}

#[test]
fn fortran_under_mpich() {
    check_fortran(Mpi::Mpich, &["-DHEADER", "-DMODULE", "-DF08"]);
}

#[test]
fn fortran_under_open_mpi() {
    check_fortran(Mpi::OpenMpi, &["-DHEADER", "-DMODULE", "-DF08"]);
}

/// It has no `mpi_f08` for gfortran.
#[test]
fn fortran_under_intel_mpi() {
    check_fortran(Mpi::Intel, &["-DHEADER", "-DMODULE"]);
}

/// Their modules are made for a later gfortran than Debian 12 has.
#[test]
#[ignore = "tests/run --full"]
fn fortran_under_the_newest_libraries() {
    check_fortran(Mpi::Mpich5, &["-DHEADER"]);
    check_fortran(Mpi::OpenMpi5, &["-DHEADER"]);
}

#[test]
fn c_and_all_three_fortran_bindings_in_one_program() {
    for mpi in [Mpi::Mpich, Mpi::OpenMpi] {
        let scratch = Scratch::new();
        let mut link = mpi.tool("mpif90");
        for (binding, part) in
            [("-DHEADER", "with_header"), ("-DMODULE", "with_module"), ("-DF08", "with_f08")]
        {
            let mut compile = mpi.tool("mpif90");
            compile.arg(program_source("fortran.F90")).args(FORTRAN_FLAGS);
            scratch.run(compile.args([binding, &format!("-DPART={part}"), "-c", "-o", part])).succeeded();
            link.arg(part);
        }
        scratch.run(mpi.tool("mpicc").arg(program_source("mixed.c")).args(["-g", "-c"])).succeeded();
        scratch.run(link.args(["mixed.o", "-o", "mixed"])).succeeded();

        let mut expected = written_in("fortran.F90", 3 * 2);
        expected.retain(|(function, ..), _| function != "MPI_Init" && function != "MPI_Finalize");
        expected.extend(written_in("mixed.c", 2));
        check_run(mpi, &scratch, &scratch.join("mixed"), 3, &expected, "mixed");
    }
}

/// `suffix` is that of the forms which this build of mpi4py calls.
fn check_python(mut launch: Command, python: &Path, suffix: &str) {
    let scratch = Scratch::new();
    scratch.record("run", launch.arg(python).arg(program_source("ring.py"))).succeeded();
    assert_sound(&scratch, "run.stf", 2 * 6);
    for (function, times) in [("MPI_Isend", 6), ("MPI_Recv", 5), ("MPI_Mrecv", 1), ("MPI_Type_vector", 1)] {
        assert_eq!(calls(&scratch, "run.stf", &format!("{function}{suffix}")), 2 * times, "{function}");
    }
    assert_eq!(calls(&scratch, "run.stf", "MPI_Wtime"), 2 * 2);
}

#[test]
fn debians_mpi4py() {
    check_python(Mpi::OpenMpi.launch(2), Path::new("/usr/bin/python3"), "");
}

/// The wheel looks for an MPI in the process before it loads one, and then for functions by weak references.
#[test]
fn the_wheel_of_mpi4py() {
    let python = Mpi::installed("mpi4py-4").join("bin/python");
    check_python(Mpi::OpenMpi.launch(2), &python, "");
    check_python(Mpi::Intel.launch(2), &python, "_c");
}

#[test]
#[ignore = "tests/run --full"]
fn the_wheel_of_mpi4py_under_the_newest_libraries() {
    for (mpi, name, suffix) in [(Mpi::Mpich5, "mpich-5", "_c"), (Mpi::OpenMpi5, "openmpi-5", "")] {
        let mut launch = mpi.launch(2);
        launch.args(["env", &format!("LD_LIBRARY_PATH={}", Mpi::installed(name).join("lib").display())]);
        check_python(launch, &Mpi::installed("mpi4py-4").join("bin/python"), suffix);
    }
}

#[test]
fn rust_started_by_a_shell_script() {
    let scratch = Scratch::new();
    let text = "unsafe extern \"C\" { fn MPI_Init(argc: usize, argv: usize); fn MPI_Finalize(); }\n\
        fn main() { unsafe { MPI_Init(0, 0);\n MPI_Finalize(); } }\n";
    scratch.write("app.rs", text);
    scratch.run(Command::new("rustc").args(["-g", "app.rs", "-l", "mpich"])).succeeded();
    scratch.record("run", Mpi::Mpich.launch(2).args(["sh", "-c", "ls; ./app; true"])).succeeded();
    let site = |function: &str, line| ((function.into(), "app.rs".into(), line), 2);
    assert_eq!(recorded_in(&scratch, "run.stf"), Sites::from([site("MPI_Init", 2), site("MPI_Finalize", 3)]));
}
