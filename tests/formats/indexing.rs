//! `traceanalyzer index`: its options, what interrupts it, and building one index with several MPI processes.

use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::common::{Mpi, Scratch, TRACEANALYZER, wait_until};
use crate::otf2_read::{ANCHOR, with_archive};

const INDEX: &str = "archive/run-otf2.index";

/// Every report, with the rows of each in one order.
fn reports(scratch: &Scratch, trace: &str) -> Vec<Value> {
    let mut reports = vec![scratch.json(&["summary", trace])];
    for kind in [&["functions", "--per-rank"][..], &["messages"], &["collectives"], &["sites"]] {
        let mut rows = scratch.json(&[&["profile"], kind, &[trace]].concat());
        rows.as_array_mut().unwrap().sort_by_key(Value::to_string);
        reports.push(rows);
    }
    reports
}

#[track_caller]
fn assert_same_when_indexed_by(mpi: Mpi, processes: u32, scratch: &Scratch, trace: &str, index: &str) {
    let expected = reports(scratch, trace);
    fs::remove_dir_all(scratch.join(index)).unwrap();
    let run = || {
        scratch
            .run(mpi.launch(processes).args([TRACEANALYZER, "index", "--jobs", "1", trace]))
            .succeeded()
            .stdout
    };
    assert!(run().starts_with("Indexed "));
    let manifest = fs::read(scratch.join(index).join("manifest")).unwrap();
    assert_eq!(reports(scratch, trace), expected, "{mpi:?}");
    assert_eq!(
        fs::read(scratch.join(index).join("manifest")).unwrap(),
        manifest,
        "the reports used that index"
    );
    assert_eq!(run().matches("Already indexed").count(), 1);
}

#[test]
fn several_processes_give_the_answers_of_one() {
    let scratch = with_archive(500);
    for (mpi, processes) in [(Mpi::OpenMpi, 3), (Mpi::Mpich, 2), (Mpi::Intel, 6)] {
        assert_same_when_indexed_by(mpi, processes, &scratch, ANCHOR, INDEX);
    }
    let missing =
        scratch.run(Mpi::OpenMpi.launch(3).args([TRACEANALYZER, "index", "absent.stf"])).exited_with(1);
    assert_eq!(missing.stderr.matches("absent.stf does not exist").count(), 1, "{}", missing.stderr);
}

#[test]
fn several_processes_index_a_recorded_run_and_a_cut_one_as_one_does() {
    let scratch = Scratch::new();
    let program = Mpi::OpenMpi.compile(&scratch, "blocking_ring.c", &["-g"]);
    scratch.record("ring", Mpi::OpenMpi.launch(4).arg(program)).succeeded();
    assert_same_when_indexed_by(Mpi::OpenMpi, 3, &scratch, "ring.stf", "ring-stf.index");

    let parts = scratch
        .file_names()
        .into_iter()
        .filter(|name| name.starts_with("ring.stf.") && !name.ends_with("sources"));
    let part = parts.max_by_key(|name| fs::metadata(scratch.join(name)).unwrap().len()).unwrap();
    let bytes = fs::read(scratch.join(&part)).unwrap();
    scratch.write(part, &bytes[..bytes.len() / 2]);
    assert_ne!(scratch.json(&["summary", "ring.stf"])["problems"], serde_json::json!([]));
    assert_same_when_indexed_by(Mpi::OpenMpi, 4, &scratch, "ring.stf", "ring-stf.index");
}

/// `srun` sets its own variables, and speaks PMIx or PMI to the library, as these launchers do.
#[test]
fn the_environment_of_srun_makes_a_team() {
    let scratch = with_archive(50);
    let expected = reports(&scratch, ANCHOR);
    let as_srun = |mut launch: Command, tasks: &str| {
        let _ = fs::remove_dir_all(scratch.join(INDEX));
        launch.args(["env", "-u", "OMPI_COMM_WORLD_SIZE", &format!("SLURM_STEP_NUM_TASKS={tasks}")]);
        scratch.run(launch.args([TRACEANALYZER, "index", "-j", "1", ANCHOR]))
    };
    for (mpi, processes, tasks) in [(Mpi::OpenMpi, 2, "2"), (Mpi::Mpich, 2, "2"), (Mpi::Mpich, 1, "4")] {
        let printed = as_srun(mpi.launch(processes), tasks).succeeded().stdout;
        assert!(printed.starts_with("Indexed") && printed.lines().count() == 1, "{printed}");
        assert_eq!(reports(&scratch, ANCHOR), expected);
    }
    let apart = as_srun(Mpi::OpenMpi.launch(1), "2").stderr;
    assert!(apart.contains("MPI sees 1 of the 2 processes") && !scratch.join(INDEX).exists(), "{apart}");
}

#[test]
fn an_index_in_a_named_folder_is_found_again() {
    let scratch = with_archive(1);
    scratch.traceanalyzer(&["index", "--cache-dir", "big disk", "-j", "1", ANCHOR]).succeeded();
    assert_eq!(scratch.json(&["summary", ANCHOR])["ranks"], 4);
    assert!(!scratch.join(INDEX).exists() && fs::read_dir(scratch.join("big disk")).unwrap().count() == 1);

    fs::remove_dir_all(scratch.join("big disk")).unwrap();
    assert_eq!(scratch.json(&["summary", ANCHOR])["ranks"], 4);
    assert!(scratch.join(INDEX).exists() && !scratch.join("big disk").exists());
    scratch.traceanalyzer(&["index", "--jobs", "0", ANCHOR]).exited_with(2);
}

#[test]
fn where_the_traces_folder_cannot_take_the_index_the_users_cache_does() {
    let scratch = with_archive(1);
    scratch.write(INDEX, "in the way");
    assert!(scratch.traceanalyzer(&["index", ANCHOR]).succeeded().stdout.starts_with("Indexed"));
    assert!(scratch.traceanalyzer(&["index", ANCHOR]).succeeded().stdout.starts_with("Already"));
    assert_eq!(fs::read(scratch.join(INDEX)).unwrap(), b"in the way");
}

#[test]
fn a_full_disk_gives_a_message_and_leaves_nothing() {
    let scratch = with_archive(6000);
    let limited = r#"trap '' XFSZ; ulimit -f 16; exec "$0" index "$1""#;
    let error =
        scratch.run(Command::new("sh").args(["-c", limited, TRACEANALYZER, ANCHOR])).exited_with(1).stderr;
    assert!(
        error.starts_with("traceanalyzer: cannot write the index ") && error.lines().count() == 1,
        "{error}"
    );
    assert_eq!(fs::read_dir(scratch.join(INDEX)).unwrap().count(), 1, "only the lock is left");
    assert_eq!(scratch.json(&["summary", ANCHOR])["messages"], 4 * 6000 + 14);
}

#[test]
fn the_next_build_clears_away_one_that_was_killed() {
    let scratch = with_archive(30_000);
    let files = || fs::read_dir(scratch.join(INDEX)).map_or(0, Iterator::count);
    let mut killed = scratch.start(Command::new(TRACEANALYZER).args(["index", ANCHOR]));
    wait_until("shards appear", || files() > 2);
    killed.signal(libc::SIGKILL);
    killed.finish();
    assert_eq!(scratch.json(&["summary", ANCHOR])["messages"], 4 * 30_000 + 14);
    assert_eq!(files(), 2 + 5, "the lock, the manifest, a shard for each rank and the common one");
}
