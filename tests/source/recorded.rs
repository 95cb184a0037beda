//! The whole way: a real MPI run, the collector, and `profile sites`.

use std::fs;

use serde_json::{Value, json};
use traceanalyzer::model::{Progress, SiteId};
use traceanalyzer::query::Trace;
use traceanalyzer::source::{NoSource, SourceFile};

use crate::common::{COLLECTOR, Mpi, Scratch, line_of, program_source};
use crate::workshop::program;

fn barrier_call(scratch: &Scratch, trace: &str) -> Value {
    let sites = scratch.json(&["profile", "sites", trace]);
    let barrier = sites.as_array().unwrap().iter().find(|site| site["function"] == "MPI_Barrier");
    let call = &barrier.unwrap()["frames"][0];
    json!({"function": call["function"], "file": call["file"], "line": call["line"]})
}

/// Builds a copy of `greet.c`, and says where its barrier is.
fn build(scratch: &Scratch, blank_lines: usize, flags: &[&str]) -> Value {
    let text = "\n".repeat(blank_lines) + &fs::read_to_string(program_source("greet.c")).unwrap();
    let source = scratch.write("greet.c", text);
    Mpi::OpenMpi.compile(scratch, &source, flags);
    json!({"function": "main", "file": source, "line": line_of(&source, "the barrier")})
}

#[test]
fn a_program_traced_through_ld_preload_and_then_rebuilt_shows_the_original_line() {
    for flags in [&["-g"][..], &["-g", "-Wl,--build-id=none"]] {
        let scratch = Scratch::new();
        let original = build(&scratch, 0, flags);
        scratch.run(Mpi::OpenMpi.launch(2).arg("./greet").env("LD_PRELOAD", COLLECTOR)).succeeded();
        build(&scratch, 5, flags);
        assert_eq!(barrier_call(&scratch, "greet.stf"), original);

        // That first opening kept the lines in the trace.
        fs::remove_dir_all(scratch.user_folder("cache")).unwrap();
        assert_eq!(barrier_call(&scratch, "greet.stf"), original);
    }
}

#[test]
fn without_the_cache_a_rebuilt_program_shows_no_line() {
    let scratch = Scratch::new();
    build(&scratch, 0, &["-g"]);
    scratch.run(Mpi::OpenMpi.launch(2).arg("./greet").env("LD_PRELOAD", COLLECTOR)).succeeded();
    build(&scratch, 5, &["-g"]);
    fs::remove_dir_all(scratch.user_folder("cache")).unwrap();
    assert_eq!(barrier_call(&scratch, "greet.stf")["line"], Value::Null);
    let warnings = scratch.traceanalyzer(&["profile", "sites", "greet.stf"]).succeeded().stderr;
    assert!(warnings.contains("greet has been rebuilt since the run"), "{warnings}");
}

#[test]
fn record_keeps_the_lines_at_once() {
    let scratch = Scratch::new();
    let original = build(&scratch, 0, &["-g"]);
    scratch.record("run", Mpi::OpenMpi.launch(2).arg("./greet")).succeeded();
    build(&scratch, 5, &["-g"]);
    fs::remove_dir_all(scratch.user_folder("cache")).unwrap();
    assert_eq!(barrier_call(&scratch, "run.stf"), original);
}

#[test]
fn a_run_without_pctrace_says_so() {
    let scratch = Scratch::new();
    build(&scratch, 0, &["-g"]);
    scratch.record("run", Mpi::OpenMpi.launch(2).arg("./greet").env("VT_PCTRACE", "0")).succeeded();
    let warnings = scratch.traceanalyzer(&["profile", "sites", "run.stf"]).succeeded().stderr;
    assert!(warnings.contains(&NoSource::NotRecorded.to_string()), "{warnings}");
}

#[test]
fn inline_cpp_bindings_are_not_the_users_call() {
    let source = program("bindings.cpp");
    for mpi in Mpi::ALL {
        for optimisation in ["-O0", "-O2"] {
            let scratch = Scratch::new();
            let bindings = mpi.compile(&scratch, &source, &["-g", optimisation]);
            scratch.record("run", mpi.launch(2).arg(bindings)).succeeded();
            let call = json!({"function": "main", "file": source, "line": line_of(&source, "the barrier")});
            assert_eq!(barrier_call(&scratch, "run.stf"), call, "{mpi:?} {optimisation}");
        }
    }
}

#[test]
fn a_file_that_was_edited_before_it_was_packed_keeps_its_warning() {
    let scratch = Scratch::new();
    build(&scratch, 0, &["-g"]);
    scratch.record("run", Mpi::OpenMpi.launch(2).arg("./greet")).succeeded();
    let packed_file = |name| {
        scratch.traceanalyzer(&["pack", "run.stf", "-o", name, "--sources", "--anonymous"]).succeeded();
        let trace = Trace::open(&scratch.join(name), &Progress::default()).unwrap();
        let frame = trace.sources().stack(SiteId(1)).remove(0);
        trace.sources().file(&frame, &[]).unwrap()
    };
    let text = fs::read_to_string(scratch.join("greet.c")).unwrap();
    assert_eq!(packed_file("before.stf"), SourceFile { path: None, text, newer_than_binary: false });
    scratch.write("greet.c", "edited");
    assert_eq!(
        packed_file("after.stf"),
        SourceFile { path: None, text: "edited".into(), newer_than_binary: true }
    );
}
