//! `VT_PCTRACE`, and the copies of binaries.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::common::{Mpi, Scratch, line_of};
use crate::{preloaded, profile};

const MPI: Mpi = Mpi::OpenMpi;

/// The lines of the stack under which `function` was called, 0 for a frame without one.
fn lines(scratch: &Scratch, trace: &str, function: &str) -> Vec<u32> {
    let sites = profile(scratch, "sites", trace);
    let frames =
        sites.iter().filter(|site| site["function"] == function).flat_map(|site| site["frames"].as_array());
    frames.flatten().map(|frame| frame["line"].as_u64().unwrap_or(0) as u32).collect()
}

#[test]
fn stacks_have_the_depth_that_was_asked_for_without_frame_pointers() {
    let scratch = Scratch::new();
    let program = MPI.compile(&scratch, "stack.c", &["-g", "-O2", "-fomit-frame-pointer"]);
    let stack = |setting: &str, argument: &str| {
        scratch
            .record("run", MPI.launch(1).arg(&program).arg(argument).env("VT_PCTRACE", setting))
            .succeeded();
        lines(&scratch, "run.stf", "MPI_Barrier")
    };
    let all: Vec<u32> = (0..5).map(|frame| line_of("stack.c", &format!("frame {frame}"))).collect();
    for (setting, frames) in [("", 0..1), ("on", 0..1), ("off", 0..0), ("5", 0..5), ("2:2", 2..4)] {
        assert_eq!(stack(setting, "whole"), all[frames], "VT_PCTRACE={setting}");
    }
    assert_eq!(stack("15", "whole")[..5], all);
    let cut_short = stack("15", "bare");
    assert_eq!((cut_short[0], cut_short.len()), (all[0], 2));
}

#[test]
fn without_pctrace_fast_the_walk_goes_on_where_the_fast_one_ends() {
    let scratch = Scratch::new();
    let program = MPI.compile(&scratch, "stack.c", &["-g", "-O2", "-fomit-frame-pointer"]);
    let stack = |fast: &str, depth: &str, argument: &str| {
        let settings = [("VT_PCTRACE_FAST", fast), ("VT_PCTRACE", depth)];
        scratch.record("run", MPI.launch(1).arg(&program).arg(argument).envs(settings)).succeeded();
        lines(&scratch, "run.stf", "MPI_Barrier")
    };
    let all: Vec<u32> = (0..5).map(|frame| line_of("stack.c", &format!("frame {frame}"))).collect();
    assert_eq!(stack("off", "", "whole"), all[..1]);
    assert_eq!(stack("off", "1:4", "whole"), all[1..]);
    assert!(matches!(stack("off", "15", "bare")[..], [first, _] if first == all[0]));
    for case in ["odd", "signal"] {
        let (fast, thorough) = (stack("on", "15", case), stack("off", "15", case));
        let above = line_of("stack.c", &format!("above {case}"));
        assert!(fast[0] == all[0] && !fast.contains(&above), "{case}: {fast:?}");
        assert!(thorough.starts_with(&fast) && thorough.contains(&above), "{case}: {thorough:?}");
    }
}

#[test]
fn frames_of_the_fortran_binding_are_skipped() {
    for mpi in Mpi::ALL {
        let scratch = Scratch::new();
        let text = "include 'mpif.h'\ncall MPI_Init(i)\ncall MPI_Barrier(MPI_COMM_WORLD, i)\ncall MPI_Finalize(i)\nend\n";
        let program = mpi.compile(&scratch, scratch.write("barrier.f90", text), &["-g"]);
        scratch.record("run", mpi.launch(1).arg(program)).succeeded();
        assert_eq!(lines(&scratch, "run.stf", "MPI_Barrier")[0], 3, "{mpi:?}");
    }
}

#[test]
fn a_stripped_program_and_its_library_keep_their_lines_when_they_are_gone() {
    let scratch = Scratch::new();
    let library =
        scratch.write("libmeet.c", "#include <mpi.h>\nvoid meet(void) { MPI_Barrier(MPI_COMM_WORLD); }\n");
    let library = MPI.compile(&scratch, library, &["-g", "-shared", "-fPIC", "-Wl,--build-id=none"]);
    let text = "#include <mpi.h>\nvoid meet(void);\nint main(void) { MPI_Init(0, 0);\nmeet(); return MPI_Finalize(); }\n";
    let program = MPI.compile(&scratch, scratch.write("app.c", text), &["-g", "./libmeet"]);
    scratch.run(Command::new("objcopy").args(["--only-keep-debug", "app", "app.dbg"])).succeeded();
    scratch
        .run(Command::new("objcopy").args(["--strip-all", "--add-gnu-debuglink=app.dbg", "app"]))
        .succeeded();
    scratch.run(preloaded(MPI.launch(2)).arg(&program).env("VT_PCTRACE", "2")).succeeded();

    for binary in [library, program, scratch.join("app.dbg")] {
        fs::remove_file(binary).unwrap();
    }
    assert_eq!(lines(&scratch, "app.stf", "MPI_Barrier"), [2, 4]);
    let cache = scratch.user_folder("cache").join("traceanalyzer/binaries");
    assert_eq!(fs::metadata(&cache).unwrap().permissions().mode() & 0o777, 0o700);
    assert_eq!(fs::read_dir(cache).unwrap().count(), 3);
}
