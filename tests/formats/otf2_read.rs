//! Reading archives that libotf2 and EZTrace wrote.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use traceanalyzer::model::*;
use traceanalyzer::query::*;

use crate::common::{Mpi, Scratch, program_source};
use crate::otf2_print::{matrix, print};

pub const ANCHOR: &str = "archive/run.otf2";

/// The id of a rank's main thread in `otf2_features.c`.
fn main_location(rank: u64) -> u64 {
    1_000_003 * (4 - rank)
}

fn events_file(rank: u64) -> String {
    format!("archive/run/{}.evt", main_location(rank))
}

pub fn with_archive(iterations: u32) -> Scratch {
    let scratch = Scratch::new();
    let source = scratch.write("solver.c", "// one\nvoid compute(void) {\n    MPI_Send(...);\n}\n");
    let flags =
        scratch.run(Command::new("otf2-config").args(["--cflags", "--ldflags", "--libs"])).succeeded().stdout;
    let mut compile = Command::new("gcc");
    compile.arg(program_source("otf2_features.c")).args(["-o", "write"]).args(flags.split_whitespace());
    scratch.run(&mut compile).succeeded();
    scratch
        .run(Command::new(scratch.join("write")).arg("archive").arg(iterations.to_string()).arg(source))
        .succeeded();
    scratch
}

fn open(scratch: &Scratch) -> Trace {
    Trace::open(&scratch.join(ANCHOR), &Progress::default()).unwrap()
}

fn messages_of(problems: &serde_json::Value) -> String {
    problems.as_array().unwrap().iter().map(|problem| problem["message"].as_str().unwrap()).collect()
}

#[test]
fn totals_equal_those_of_libotf2() {
    let scratch = with_archive(6000);
    assert!(
        fs::metadata(scratch.join(events_file(0))).unwrap().len() > 2 * (256 << 10),
        "it has several chunks"
    );
    let printed = print(&scratch, ANCHOR);
    printed.assert_same_functions(&scratch, ANCHOR, |_| true);

    let rank = |location: u64| 4 - (location & 0xFFFF_FFFF) / 1_000_003;
    let mut expected = BTreeMap::<_, (u64, u64)>::new();
    for (&(sender, receiver), &(count, bytes)) in &printed.received {
        let cell = expected.entry((rank(sender), rank(receiver))).or_default();
        *cell = (cell.0 + count, cell.1 + bytes);
    }
    assert_eq!(
        (expected[&(3, 1)], expected[&(2, 1)], expected[&(2, 2)]),
        ((1, 5_000_000_000), (1, 70), (1, 1))
    );
    assert_eq!(matrix(&scratch, ANCHOR), expected);

    let summary = scratch.json(&["summary", ANCHOR]);
    assert_eq!([&summary["ranks"], &summary["nodes"], &summary["collectives"]], [4, 2, 3]);
    assert_eq!(
        messages_of(&summary["problems"]),
        "",
        "clocks are corrected, and cancelled requests are no messages"
    );
}

#[test]
fn requests_threads_streams_counters_and_sources_are_read() {
    let scratch = with_archive(2);
    let trace = open(&scratch);
    let (catalog, definitions) = (trace.catalog(), &trace.catalog().definitions);
    let [main, worker, _stream] = catalog.ranks[1][..] else { panic!("{:?}", catalog.ranks) };
    let names: Vec<_> = catalog.ranks[1].iter().map(|&thread| definitions[thread].name.as_str()).collect();
    assert_eq!(names, ["", "Worker", "Stream 7"]);
    assert_eq!(
        definitions.functions.iter().find(|function| function.name == "kernel").unwrap().group,
        "CUDA"
    );

    let messages = trace
        .ask(&ScopedArrows(LinksIn { groups: 1..2, ..LinksIn::whole(trace.catalog(), 99) }))
        .unwrap()
        .items;
    let received = |bytes| {
        let message =
            messages.iter().find(|message| message.envelope.receiver == Rank(1) && message.bytes == bytes);
        let operation = message.unwrap().receive.unwrap().operation;
        (operation.posted.thread, operation.completed.thread)
    };
    assert_eq!([111, 222].map(received), [(main, worker), (main, main)]);

    let mut collectives = Vec::new();
    for members in trace.ask(&ScopedCollectives(LinksIn::whole(trace.catalog(), 99))).unwrap().items {
        assert!(members.iter().all(|member| member.function == members[0].function));
        collectives.push((definitions[members[0].function].name.as_str(), members.len(), members[0].root));
    }
    collectives.sort();
    assert_eq!(
        collectives,
        [("MPI_Bcast", 2, Some(Rank(3))), ("MPI_Iallreduce", 4, None), ("MPI_Ibarrier", 4, None)]
    );

    let details_of = |name: &str| {
        let function = FunctionId(definitions.functions.iter().position(|f| f.name == name).unwrap() as u32);
        let call = trace.ask(&CostlyCall { function }).unwrap().unwrap();
        (
            definitions[call.thread].rank,
            trace.ask(&DetailsOf { call, scope: Scope::plain(trace.catalog()) }).unwrap(),
        )
    };
    let (rank, put) = details_of("MPI_Put");
    let transfer = put.transfers[0];
    assert_eq!(
        (transfer.kind, transfer.target, transfer.bytes),
        (TransferKind::Put, Some(Rank((rank.0 + 1) % 4)), 640)
    );
    let counters: Vec<_> =
        put.counters.iter().map(|s| (definitions[s.counter].name.as_str(), s.value)).collect();
    assert_eq!(counters, [("memory", -3072.0), ("power", 1.5 + f64::from(rank.0))]);
    assert_eq!(details_of("MPI_File_write").1.transfers[0].bytes, 4000);

    let sites = scratch.json(&["profile", "sites", ANCHOR]);
    let with_line = sites.as_array().unwrap().iter().filter(|site| site["frames"][0]["line"].is_u64());
    let mut lines: Vec<_> =
        with_line.map(|site| (site["function"].to_string(), site["frames"][0]["line"].to_string())).collect();
    lines.sort();
    assert_eq!(lines, [("\"MPI_Send\"".into(), "3".into()), ("\"compute\"".into(), "2".into())]);
    let site =
        trace.ask(&SiteProfile::whole(trace.catalog())).unwrap().iter().map(|row| row.site).max().unwrap();
    let frame = trace.ask(&StackOf(site)).unwrap().remove(0);
    assert!(
        trace.ask(&SourceOf { frame, mappings: Vec::new() }).unwrap().unwrap().text.contains("void compute")
    );
}

#[test]
fn receives_that_the_archive_lacks_shift_no_pair() {
    let scratch = with_archive(1);
    scratch.run(Command::new(scratch.join("write")).args(["gaps", "5", "solver.c", "gaps"])).succeeded();
    let trace = Trace::open(&scratch.join("gaps/run.otf2"), &Progress::default()).unwrap();
    let all = ScopedArrows(LinksIn::whole(trace.catalog(), 99));
    for message in trace.ask(&all).unwrap().items {
        let is_doubtful = message.envelope.tag == 7 && message.envelope.receiver.0 < 2;
        assert_eq!((message.duration().is_none(), message.unmatched), (is_doubtful, false), "{message:?}");
    }
    assert_eq!(scratch.json(&["summary", "gaps"])["messages"], 2 * 5 + 14);
}

#[test]
fn an_archive_opens_by_any_of_its_files_and_folders() {
    let scratch = with_archive(1);
    let expected = scratch.json(&["summary", ANCHOR]);
    for path in ["archive", "archive/run", "archive/run/", "archive/run.def", &events_file(2)] {
        assert_eq!(scratch.json(&["summary", path]), expected, "{path}");
    }
}

#[test]
fn records_of_unknown_kinds_are_skipped() {
    let scratch = with_archive(1);
    let expected = scratch.json(&["summary", ANCHOR]);
    for (file, header) in [(events_file(0), 18 + 9), ("archive/run.def".into(), 18)] {
        let mut bytes = fs::read(scratch.join(&file)).unwrap();
        let long = [&[201, 0xFF][..], &300u64.to_le_bytes(), &[12; 300]].concat();
        bytes.splice(header..header, [200, 3, 12, 13, 2].into_iter().chain(long));
        scratch.write(file, bytes);
    }
    assert_eq!(scratch.json(&["summary", ANCHOR]), expected);
}

#[test]
fn with_one_file_damaged_the_other_ranks_open_and_it_is_named() {
    let scratch = with_archive(6000);
    let rows = |scratch: &Scratch| {
        let mut rows =
            scratch.json(&["profile", "functions", "--per-rank", ANCHOR]).as_array().unwrap().clone();
        rows.retain(|row| row["rank"] != 2);
        rows
    };
    let expected = rows(&scratch);
    let definitions = events_file(2).replace(".evt", ".def");
    for (file, length, state) in [
        (events_file(2), Some(0), "is empty"),
        (events_file(2), Some(300_001), "is cut short"),
        (events_file(2), Some(256 << 10), "is cut short"),
        (events_file(2), None, "is missing"),
        (definitions.clone(), Some(40), "is cut short"),
        (definitions, None, "is missing"),
    ] {
        let whole = fs::read(scratch.join(&file)).unwrap();
        match length {
            Some(length) => drop(scratch.write(&file, &whole[..length])),
            None => fs::remove_file(scratch.join(&file)).unwrap(),
        }
        let summary = scratch.json(&["summary", ANCHOR]);
        let sentence =
            format!("{} {state}, so events of rank 2 are missing.", file.rsplit('/').next().unwrap());
        assert!(messages_of(&summary["problems"]).contains(&sentence), "{summary}");
        assert_eq!([&summary["unmatched"], &summary["reversed"]], [0, 0], "{sentence}");
        assert_eq!(rows(&scratch), expected);
        scratch.write(&file, whole);
    }

    scratch.write("archive/run.def", "");
    let error = scratch.traceanalyzer(&["summary", ANCHOR]).exited_with(1).stderr;
    assert!(error.contains("run.otf2 cannot be read, because run.def is empty"), "{error}");
}

#[test]
fn seeded_damage_never_panics() {
    let scratch = with_archive(3);
    let files =
        [ANCHOR.into(), "archive/run.def".into(), events_file(1), events_file(1).replace(".evt", ".def")];
    let mut random = fastrand::Rng::with_seed(4);
    let mut opened = 0;
    for round in 0..240 {
        let file = &files[round % files.len()];
        let whole = fs::read(scratch.join(file)).unwrap();
        let mut bytes = whole.clone();
        for _ in 0..random.usize(1..6) {
            bytes[random.usize(0..whole.len())] =
                [0, 0xFF, random.u8(0..9), random.u8(..)][random.usize(0..4)];
        }
        bytes.truncate(random.usize(0..8 * whole.len()));
        scratch.write(file, bytes);
        let _ = fs::remove_dir_all(scratch.join("archive/run-otf2.index"));
        if let Ok(trace) = Trace::open(&scratch.join(ANCHOR), &Progress::default()) {
            trace.ask(&SummaryRequest).unwrap();
            trace.ask(&ScopedArrows(LinksIn::whole(trace.catalog(), 99))).unwrap();
            opened += 1;
        }
        scratch.write(file, whole);
    }
    assert!(opened > 120, "{opened}");
}

#[test]
fn an_archive_of_eztrace_has_the_right_totals() {
    let scratch = Scratch::new();
    let program = Mpi::OpenMpi.compile(&scratch, "blocking_ring.c", &[]);
    scratch
        .run(Mpi::OpenMpi.launch(4).args(["eztrace", "-t", "openmpi", "-o", "out"]).arg(program))
        .succeeded();
    let folder = "out/blocking_ring_trace";
    let anchor = format!("{folder}/eztrace_log.otf2");

    print(&scratch, &anchor).assert_same_functions(&scratch, &anchor, |name| name.starts_with("MPI_"));
    let ring = (0..4).map(|rank| ((rank, (rank + 1) % 4), (10, 4000)));
    assert_eq!(matrix(&scratch, folder), ring.chain([((2, 0), (1, 4)), ((3, 1), (1, 4))]).collect());
    let summary = scratch.json(&["summary", folder]);
    assert_eq!([&summary["ranks"], &summary["unmatched"], &summary["collectives"]], [4, 0, 10]);
    assert!(summary["mpi_s"].as_f64().unwrap() > 0.0);
}
