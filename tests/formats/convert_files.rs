//! What `convert` refuses, what it replaces, and what it leaves when it fails.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::common::{Scratch, TRACEANALYZER, wait_until};
use crate::convert::convert;
use crate::intel_writer::IntelFiles;
use crate::otf2_read::{ANCHOR, with_archive};

const OUTPUTS: [&str; 4] = ["out.otf2", "out.json", "out.json.gz", "out.parquet"];

fn with_trace() -> Scratch {
    let scratch = Scratch::new();
    IntelFiles::example().write(&scratch, "run.stf");
    scratch.traceanalyzer(&["index", "run.stf"]).succeeded();
    scratch
}

/// Everything below `folder`, with each file's bytes.
fn everything(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut all = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        all.extend(if path.is_dir() { everything(&path) } else { BTreeMap::new() });
        all.insert(path.clone(), fs::read(path).unwrap_or_default());
    }
    all
}

#[track_caller]
fn refuses(scratch: &Scratch, arguments: &[&str], code: i32, cause: &str) {
    let before = everything(scratch.path());
    let error = scratch.traceanalyzer(&[&["convert"], arguments].concat()).exited_with(code).stderr;
    assert!(error.contains(cause), "{error}");
    assert!(everything(scratch.path()) == before, "{arguments:?} changed the folder");
}

#[test]
fn an_earlier_export_is_replaced_only_by_force() {
    let scratch = with_trace();
    for output in OUTPUTS {
        convert(&scratch, &["run.stf", output]);
        refuses(&scratch, &["run.stf", output], 1, &format!("{output} exists already; --force replaces it"));
        let before = everything(scratch.path());
        convert(&scratch, &["run.stf", output, "--force", "--to", "50ns"]);
        assert!(everything(scratch.path()) != before);
    }
    assert!(!scratch.join("out.parquet/collectives/rank=3").exists());
    assert!(scratch.file_names().iter().all(|name| name.starts_with("out") || name.starts_with("run")));
    refuses(&scratch, &["out.otf2", "./out.otf2", "--force"], 1, "belongs to the trace itself");
}

#[test]
fn not_even_force_removes_anything_else() {
    for (output, was_exported, file) in [
        ("out.json", false, "out.json"),
        ("out.json.gz", false, "out.json.gz/notes"),
        ("out.parquet", false, "out.parquet"),
        ("out.parquet", true, "out.parquet/calls/rank=0/notes"),
        ("out.otf2", false, "out"),
        ("out.otf2", false, "out/0.evt"),
        ("out.otf2", false, "out.def"),
        ("out.otf2", true, "out/notes"),
    ] {
        let scratch = with_trace();
        if was_exported {
            convert(&scratch, &["run.stf", output]);
        }
        scratch.write(file, "mine");
        refuses(&scratch, &["run.stf", output, "--force"], 1, "is in the way, and is no earlier export");
    }
    let scratch = with_archive(1);
    IntelFiles::example().write(&scratch, "run.stf");
    refuses(&scratch, &["run.stf", ANCHOR, "--force"], 1, "run.otf2 is in the way");
    refuses(&scratch, &[ANCHOR, "archive.otf2", "--force"], 1, "archive belongs to the trace itself");
    refuses(&scratch, &["run.stf", "run.stf.otf2", "--force"], 1, "run.stf belongs to the trace itself");
}

#[test]
fn wrong_names_and_windows_are_explained() {
    let scratch = with_trace();
    for name in ["out.csv", "out", ".otf2", "..otf2", "...otf2", ".."] {
        refuses(&scratch, &["run.stf", name], 2, "ends in .otf2, .json, .json.gz or .parquet");
    }
    refuses(&scratch, &["run.stf", "nowhere/out.json"], 1, "cannot write nowhere/out.json: No such file");
    refuses(&scratch, &["run.stf", "out.json", "--from=3 days"], 2, "the units are");
    refuses(&scratch, &["run.stf", "out.json", "--from=-1"], 2, "a time since the start of the run");
    refuses(&scratch, &["run.stf", "out.json", "--from=1s", "--to=1000ms"], 2, "must end after it starts");
    refuses(&scratch, &["run.stf", "out.json", "--from=30us"], 1, "lasts from 10 ns to 1.00 µs");
}

#[test]
fn a_failed_write_or_a_signal_leaves_things_as_they_were() {
    let scratch = with_archive(30_000);
    for output in OUTPUTS {
        convert(&scratch, &[ANCHOR, output, "--to", "1us"]);
    }
    let before = everything(scratch.path());
    for (output, signal) in OUTPUTS.into_iter().zip([libc::SIGINT, libc::SIGTERM].repeat(2)) {
        let arguments = [TRACEANALYZER, "convert", ANCHOR, output, "--force"];
        let limited = "trap '' XFSZ; ulimit -f 1; exec \"$0\" \"$@\"";
        let error =
            scratch.run(Command::new("sh").args(["-c", limited]).args(arguments)).exited_with(1).stderr;
        assert!(
            error.contains(&format!("cannot write {output}: ")) && error.contains("File too large"),
            "{error}"
        );

        // A shell ignores SIGINT in what it runs in the background, as it may do these tests.
        let mut running = scratch.start(Command::new("env").arg("--default-signal").args(arguments));
        wait_until("it writes", || scratch.file_names().iter().any(|name| name.ends_with(".tmp")));
        running.signal(signal);
        assert_eq!(running.finish().status.signal(), Some(signal));
        assert!(everything(scratch.path()) == before, "{output}");
    }
}

#[test]
fn a_signal_leaves_no_half_written_listing() {
    let scratch = with_archive(30_000);
    scratch.traceanalyzer(&["index", ANCHOR]).succeeded();
    let before = everything(scratch.path());
    let mut running =
        scratch.start(Command::new(TRACEANALYZER).args(["stftool", ANCHOR, "--convert", "out.avt"]));
    wait_until("it writes", || scratch.file_names().iter().any(|name| name.ends_with(".tmp")));
    running.signal(libc::SIGTERM);
    assert_eq!(running.finish().status.signal(), Some(libc::SIGTERM));
    assert!(everything(scratch.path()) == before);
}
