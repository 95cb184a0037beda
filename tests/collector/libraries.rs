//! MPI libraries of other names and kinds, and linking with the collector.

use std::fs;
use std::process::Command;

use crate::common::{Finished, Mpi, Scratch, TRACEANALYZER, line_of, program_source};
use crate::languages::{assert_same, recorded_in, written_in};
use crate::{assert_sound, calls, preloaded};

/// What Debian's `libmpich.a` needs.
const STATIC_MPICH: &str = "-l:libmpich.a -l:libhwloc.so.15 -l:libucp.so.0 -l:libucs.so.0 -lm";

/// Runs `script` after `traceanalyzer env`. `$MPIRUN` is the library's launcher, and `$PROGRAMS` our folder.
#[track_caller]
fn after_env(scratch: &Scratch, mpi: Mpi, script: &str) -> Finished {
    let (mut shell, launcher) = (Command::new("sh"), mpi.tool("mpirun"));
    shell.args(["-ec", &format!("eval \"$(\"$0\" env)\"\n{script}"), TRACEANALYZER]);
    shell.envs(launcher.get_envs().map(|(name, value)| (name, value.unwrap())));
    scratch.run(shell.env("MPIRUN", launcher.get_program()).env("PROGRAMS", program_source(""))).succeeded()
}

#[track_caller]
fn assert_ping_pong_with_source(scratch: &Scratch, trace: &str) {
    assert_sound(scratch, trace, 20);
    let serve = ("MPI_Send".into(), "fate.c".into(), line_of("fate.c", "serve").into());
    assert_eq!((recorded_in(scratch, trace).get(&serve), calls(scratch, trace, "MPI_Send")), (Some(&20), 20));
}

#[test]
fn a_static_mpi_stripped_and_under_plain_mpirun_gives_a_trace_with_source() {
    let scratch = Scratch::new();
    let script = format!(
        "mpicc.mpich -g -c \"$PROGRAMS/fate.c\"
        gcc fate.o -o fate -L$VT_SLIB_DIR -lVT {STATIC_MPICH}
        objcopy --only-keep-debug fate fate.debug
        objcopy --strip-all --add-gnu-debuglink=fate.debug fate
        $MPIRUN -n 2 ./fate
        readelf -d fate"
    );
    let needed = after_env(&scratch, Mpi::Mpich, &script).stdout;
    assert!(needed.contains("[libVT.so]") && !needed.contains("libmpi"), "{needed}");
    assert_ping_pong_with_source(&scratch, "fate.stf");

    scratch.record("preloaded", Mpi::Mpich.launch(2).arg("./fate")).succeeded();
    assert_ping_pong_with_source(&scratch, "preloaded.stf");
}

#[test]
fn the_folder_that_links_a_static_mpi_also_preloads() {
    let scratch = Scratch::new();
    let script = format!(
        "mpicc.mpich -g -c \"$PROGRAMS/fate.c\"
        mpicc.mpich fate.o -o shared
        gcc -fuse-ld=gold fate.o -o static -L$VT_SLIB_DIR -lVT -Wl,-rpath,$VT_SLIB_DIR {STATIC_MPICH}
        unset LD_LIBRARY_PATH
        LD_PRELOAD=$VT_SLIB_DIR/libVT.so $MPIRUN -n 2 ./shared
        $MPIRUN -n 2 ./static"
    );
    let run = after_env(&scratch, Mpi::Mpich, &script);
    assert!(run.stderr.lines().all(|line| line.starts_with("traceanalyzer: ")), "{}", run.stderr);
    ["shared.stf", "static.stf"].iter().for_each(|trace| assert_ping_pong_with_source(&scratch, trace));
}

#[test]
fn a_static_mpi_serves_fortran() {
    let scratch = Scratch::new();
    let script = format!(
        "mpif90.mpich -g -DMODULE -c \"$PROGRAMS/fortran.F90\"
        gfortran fortran.o -o ring -L$VT_SLIB_DIR -lVT $VT_ADD_LIBS -l:libmpichfort.a {STATIC_MPICH}
        $MPIRUN -n 2 ./ring"
    );
    after_env(&scratch, Mpi::Mpich, &script);
    assert_sound(&scratch, "ring.stf", 6);
    let mut expected = written_in("fortran.F90", 2);
    // It does not go through the C function.
    expected.retain(|(function, ..), _| function != "MPI_Comm_get_attr");
    assert_same(&recorded_in(&scratch, "ring.stf"), &expected, "static");
}

#[test]
fn a_shared_mpi_links_with_us_and_preloading_too_changes_nothing() {
    let scratch = Scratch::new();
    let script = "mpif90.openmpi -g -DF08 \"$PROGRAMS/fortran.F90\" -o ring -L$VT_SLIB_DIR -lVT
        $MPIRUN -n 2 ./ring
        VT_LOGFILE_NAME=both LD_PRELOAD=libVT.so $MPIRUN -n 2 ./ring";
    after_env(&scratch, Mpi::OpenMpi, script);
    for trace in ["ring.stf", "both.stf"] {
        assert_same(&recorded_in(&scratch, trace), &written_in("fortran.F90", 2), trace);
    }
}

#[test]
fn intels_compiler_wrapper_links_us_with_its_trace_option() {
    let scratch = Scratch::new();
    // The wheel's wrapper looks for this profile in the wrong folder.
    let script =
        "I_MPI_TRACE_PROFILE=$I_MPI_ROOT/opt/mpi/etc/vt mpigcc -trace -g \"$PROGRAMS/fate.c\" -o fate";
    after_env(&scratch, Mpi::Intel, script);
    scratch.run(Mpi::Intel.launch(2).arg("./fate")).succeeded();
    assert_ping_pong_with_source(&scratch, "fate.stf");
}

#[test]
fn mpich_under_a_vendors_name_is_recognised() {
    let scratch = Scratch::new();
    let (own, vendors) = (b"libmpich.so.12\0", b"libcray1.so.12\0");
    let renamed = |path: &str| {
        let mut bytes = fs::read(scratch.join(path)).unwrap();
        let name = bytes.windows(own.len()).position(|window| window == own).unwrap();
        bytes[name..][..own.len()].copy_from_slice(vendors);
        bytes
    };
    let library = scratch.run(Command::new("gcc").arg("-print-file-name=libmpich.so.12")).stdout;
    scratch.write("libcray1.so.12", renamed(library.trim()));
    Mpi::Mpich.compile(&scratch, "fate.c", &["-g", "-Wl,-rpath,$ORIGIN"]);
    scratch.write("fate", renamed("fate"));

    assert!(!scratch.run(Command::new("ldd").arg("fate")).stdout.contains("libmpich"));
    scratch.record("run", Mpi::Mpich.launch(2).arg("./fate")).succeeded();
    assert_ping_pong_with_source(&scratch, "run.stf");
}

#[test]
fn a_program_that_probes_for_functions_finds_what_it_would_without_us() {
    for (mpi, found) in [(Mpi::OpenMpi, "1 0 0\n0 0\n"), (Mpi::Mpich, "1 1 0\n1 0\n")] {
        let scratch = Scratch::new();
        let flags = ["-Wl,--no-as-needed", if mpi == Mpi::Mpich { "-lmpich" } else { "-lmpi" }];
        let program = mpi.compile(&scratch, "probing.c", &flags);
        assert_eq!(scratch.run(mpi.launch(1).arg(&program)).succeeded().stdout, found.repeat(2));
        assert_eq!(scratch.record("run", mpi.launch(1).arg(&program)).succeeded().stdout, found.repeat(2));
        assert_eq!(calls(&scratch, "run.stf", "MPI_Finalize"), 1);
    }
    let scratch = Scratch::new();
    scratch.run(Command::new("gcc").arg(program_source("probing.c"))).succeeded();
    assert_eq!(
        scratch.run(&mut preloaded(Command::new(scratch.join("a.out")))).succeeded().stdout,
        "0 0 0\n"
    );
}

#[test]
fn calls_through_a_handle_of_the_library_run_untraced_and_record_says_so() {
    let scratch = Scratch::new();
    let script = "import ctypes; mpi = ctypes.CDLL('libmpich.so.12'); exit(mpi.MPI_Init(None, None) + mpi.MPI_Finalize())";
    let run =
        scratch.record("run", Mpi::Mpich.launch(2).args(["/usr/bin/python3", "-c", script])).succeeded();
    assert!(run.stderr.contains("nothing was recorded") && run.stderr.contains("dlsym"), "{}", run.stderr);
}
