//! Paths that are not the main file of a trace.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use traceanalyzer::model::ProblemKind;
use traceanalyzer::read;

use crate::common::Scratch;
use crate::intel_writer::IntelFiles;
use crate::native_writer::{Job, RUN};
use crate::whole::{Whole, refusal};

fn make_pipe(scratch: &Scratch, path: &std::path::Path) {
    let _ = fs::remove_file(path);
    scratch.run(Command::new("mkfifo").arg(path)).succeeded();
}

#[test]
fn a_file_that_is_no_trace_gets_one_sentence() {
    let cases: [(&str, &[u8], &str); 8] = [
        ("empty.stf", b"", "is empty"),
        ("notes.stf", b"hello", "is not a trace in a format that can be read"),
        ("traces.stf", b"\x03BOTF2\0\x03", "is an OTF2 anchor file that is cut short or damaged"),
        ("run.prv", b"#Paraver (01/01/2026", "is a Paraver trace whose first line is cut short or damaged"),
        ("run.prv.gz", b"\x1f\x8b\x08", "is a Paraver trace whose first line is cut short or damaged"),
        ("run.stf.gz", b"\x1f\x8b\x08", "is compressed or an archive; unpack it first"),
        ("lost.stf.f.0", b"\x01", "is named as a part of lost.stf, which is missing"),
        ("lost.stf.00000000000000ff.n1", b"\x01", "is a part of lost.stf, which is missing"),
    ];
    let scratch = Scratch::new();
    for (name, content, cause) in cases {
        assert_eq!(refusal(&scratch.write(name, content)), format!("{name} {cause}"));
    }
    assert_eq!(refusal(&scratch.join("gone.stf")), "gone.stf does not exist");
    assert!(refusal(&scratch.write("x.single.stf", "?")).contains("stftool x.single.stf --convert"));
}

#[test]
fn the_programs_name_leads_to_its_trace() {
    let scratch = Scratch::new();
    Job::ring(RUN).write(&scratch, "app.stf");
    assert_eq!(refusal(&scratch.join("app")), "app does not exist; did you mean app.stf?");
    assert!(refusal(&scratch.write("app", "\x7fELF")).ends_with("can be read; did you mean app.stf?"));
}

#[test]
fn a_pipe_is_never_waited_for() {
    let scratch = Scratch::new();
    make_pipe(&scratch, &scratch.join("pipe.stf"));
    assert_eq!(
        refusal(&scratch.join("pipe.stf")),
        "pipe.stf is a pipe or a device; a trace has to be a file"
    );

    let intel = IntelFiles::example().write(&scratch, "run.stf");
    make_pipe(&scratch, &scratch.join("run.stf.msg"));
    assert_eq!(Whole::of(&intel).problem_kinds(), [ProblemKind::MissingFile]);

    let job = Job::ring(RUN);
    let ours = job.write(&scratch, "app.stf");
    make_pipe(&scratch, &job.part(&scratch, "app.stf", "beta"));
    assert_eq!(Whole::of(&ours).problem_kinds(), [ProblemKind::MissingFile, ProblemKind::MissingRank]);
}

#[test]
fn a_folder_stands_for_its_only_trace() {
    let scratch = Scratch::new();
    assert_eq!(refusal(scratch.path()), "work is a folder with no trace in it");
    let only = IntelFiles::example().write(&scratch, "run.stf");
    scratch.write("._run.stf", "left by macOS");
    assert_eq!(read::open(scratch.path()).unwrap().path(), only);
    Job::ring(RUN).write(&scratch, "app.stf");
    assert_eq!(refusal(scratch.path()), "work holds several traces, so name one: app.stf and run.stf");
}

#[test]
fn a_component_stands_for_its_trace() {
    let scratch = Scratch::new();
    let index = IntelFiles::example().write(&scratch, "run.1.stf");
    scratch.write("run.1.prot", "LOGFILE-NAME \"run.1.stf\"");
    scratch.write("run.1.stf.f.0.anc", "");
    for name in scratch.file_names() {
        assert_eq!(read::open(&scratch.join(&name)).unwrap().path(), index, "{name}");
    }
    assert!(refusal(&scratch.write("run.1.stf.txt", "notes")).contains("is not a trace"));
}

#[test]
fn a_link_to_the_main_file_finds_the_others() {
    let (scratch, elsewhere) = (Scratch::new(), Scratch::new());
    let traces =
        [IntelFiles::example().write(&scratch, "run.stf"), Job::ring(RUN).write(&scratch, "app.stf")];
    for (name, trace) in ["a.stf", "b.stf"].into_iter().zip(traces) {
        symlink(&trace, elsewhere.join(name)).unwrap();
        assert_eq!(Whole::of(&elsewhere.join(name)).story(), Whole::of(&trace).story());
    }
}
