//! Reading small Paraver traces.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use traceanalyzer::model::*;
use traceanalyzer::query::*;

use crate::common::Scratch;
use crate::paraver_writer::*;

pub fn open(path: &Path) -> Trace {
    Trace::open(path, &Progress::default()).unwrap()
}

pub fn problems(trace: &Trace) -> Vec<&str> {
    trace.catalog().problems.iter().map(|problem| problem.message.as_str()).collect()
}

/// `rank class function: calls, self time`.
pub fn profile(trace: &Trace) -> Vec<String> {
    let rows = trace.ask(&FunctionProfile::whole(trace.catalog(), true)).unwrap();
    let describe = |row: &FunctionTotals| {
        let Function { name, class, .. } = &trace.catalog().definitions[row.function];
        format!("{} {class:?} {name}: {}, {}", row.rank.unwrap(), row.calls, row.self_time.0)
    };
    rows.iter().map(describe).collect()
}

pub fn collectives(trace: &Trace) -> Vec<Vec<Participation>> {
    let mut operations = trace.ask(&ScopedCollectives(LinksIn::whole(trace.catalog(), 9999))).unwrap().items;
    operations.sort_by_key(|members| members[0].operation.posted.time);
    operations
}

#[test]
fn only_running_is_useful() {
    let scratch = Scratch::new();
    let trace = open(&write(&scratch, "run.prv", PRV));
    assert_eq!(problems(&trace), [""; 0]);
    assert_eq!(
        profile(&trace),
        [
            "0 Useful User_Code: 0, 550",
            "0 Mpi MPI_Bcast: 1, 200",
            "0 Mpi MPI_Send: 1, 100",
            "0 Useful exchange_the_halo_now: 1, 90",
            "0 Overhead I/O: 1, 60",
            "1 Useful sweep: 2, 405",
            "1 Mpi MPI_Wait: 1, 340",
            "1 Mpi MPI_Bcast: 1, 90",
            "1 Useful User_Code: 1, 80",
            "1 OpenMp OpenMP parallel: 1, 30",
            "1 Mpi MPI_Irecv: 1, 10",
            "1 OpenMp OpenMP lock: 1, 10",
            "1 OpenMp OpenMP lock release: 1, 5",
        ]
    );
    let summary = trace.ask(&SummaryRequest).unwrap();
    assert_eq!((summary.duration, summary.not_recorded), (Nanos(1000), Nanos(20 + 190)));
}

#[test]
fn messages_collectives_callers_counters_and_names_are_read() {
    let scratch = Scratch::new();
    let trace = open(&write(&scratch, "run.prv", PRV));
    let (catalog, definitions) = (trace.catalog(), &trace.catalog().definitions);
    assert_eq!(definitions.hosts, ["alpha", "beta"].map(|host| Some(host.to_owned())));
    let names: Vec<_> = catalog.ranks[1].iter().map(|&thread| &definitions[thread].name).collect();
    assert_eq!(names, ["", "Worker"]);

    let moment = Moment { thread: catalog.ranks[0][0], time: Time(150) };
    let send = trace.ask(&CallOfMoment { moment, direction: Direction::Send }).unwrap().unwrap();
    let details = trace.ask(&DetailsOf { call: send, scope: Scope::plain(trace.catalog()) }).unwrap();
    let [message] = details.messages[..] else { panic!("{details:?}") };
    assert_eq!((message.bytes, message.envelope.tag), (5_000_000_000, 17));
    assert_eq!(message.duration(), Some(Nanos(300)));
    assert_eq!(message.receive.unwrap().operation.posted.time, Time(30));
    let counters: BTreeMap<_, _> =
        details.counters.iter().map(|sample| (&*definitions[sample.counter].name, sample.value)).collect();
    assert_eq!(counters, [("Iteration", 7.0), ("PAPI_TOT_INS", 555.0)].into());

    let sites = trace.ask(&SiteProfile::whole(trace.catalog())).unwrap();
    let site = sites.iter().find(|row| row.function == send.function).unwrap().site;
    let frame = |function: &str, file: &str, line| {
        Frame::Line(SourceLine { function: Some(function.into()), file: Some(file.into()), line: Some(line) })
    };
    let expected = [frame("exchange_the_halo_now", "halo_exchange.f90", 71), frame("main", "src/main.c", 9)];
    assert_eq!(definitions[site].frames, expected);

    let members = collectives(&trace).concat();
    let shares: Vec<_> = members.iter().map(|it| (it.root, it.bytes_sent, it.bytes_received)).collect();
    assert_eq!(shares, [(Some(Rank(0)), 64, 0), (Some(Rank(0)), 0, 64)]);
    assert_eq!(members[0].collective, members[1].collective);
    assert_eq!(definitions[members[0].collective.communicator].members, [Rank(0), Rank(1)]);
}

#[test]
fn the_way_that_files_were_saved_makes_no_difference() {
    let scratch = Scratch::new();
    let expected = open(&write(&scratch, "clean.prv", PRV));
    let from_windows = |text: &str| format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"));
    let windows = scratch.write("windows.prv", from_windows(PRV));
    scratch.write("windows.pcf", from_windows(PCF));
    scratch.write("windows.row", from_windows(ROW));
    let (start, end) = PRV.as_bytes().split_at(333);
    for path in [
        windows,
        write(&scratch, "members.prv.gz", [gzip(start), gzip(end)].concat()),
        write(&scratch, "packed.prv", gzip(PRV.as_bytes())),
        write(&scratch, "unpacked.prv.gz", PRV),
        write(&scratch, "bare", PRV),
        scratch.join("members.pcf"),
        scratch.join("windows.row"),
    ] {
        let trace = open(&path);
        assert_eq!((profile(&trace), problems(&trace)), (profile(&expected), vec![]), "{path:?}");
        assert_eq!(trace.catalog().definitions.hosts, expected.catalog().definitions.hosts);
    }
}

#[test]
fn missing_labels_are_named_and_change_no_figure() {
    let scratch = Scratch::new();
    let path = write(&scratch, "run.prv", PRV);
    let expected = profile(&open(&path)).join("\n");
    fs::remove_file(scratch.join("run.pcf")).unwrap();
    fs::remove_file(scratch.join("run.row")).unwrap();
    let trace = open(&path);
    assert_eq!(
        problems(&trace),
        [
            "run.pcf is missing, so source lines and the names of functions and counters are unknown.",
            "run.row is missing, so the names of hosts and threads are unknown."
        ]
    );
    let unnamed = expected.replace("exchange_the_halo_now", "Function 60000019:3");
    assert_eq!(profile(&trace).join("\n"), unnamed.replace("sweep", "Function 60000018:5"));
    assert_eq!(trace.catalog().definitions.node_count(), 2);

    let error = Trace::open(&scratch.write("lost.pcf", PCF), &Progress::default()).err().unwrap().to_string();
    assert!(error.ends_with("lost.pcf is named as a part of lost.prv, which is missing"), "{error}");
}

#[test]
fn tasks_are_numbered_across_applications_and_times_follow_the_unit() {
    let scratch = Scratch::new();
    for (name, unit, separator, ns) in [("a.prv", "", ",0:", 1_000), ("b.prv", "_ms", ",", 1_000_000)] {
        let text = format!(
            "#Paraver (01/02/26 at 10:30):9{unit}:0:2:2(1:0,1:0){separator}1(1:0),0\n\
             1:0:2:1:1:0:9:1\n\
             2:0:2:1:1:4:50000001:1:50000001:0:50000001:1\n\
             3:0:2:1:1:4:4:0:1:2:1:8:5:16:0\n\
             2:0:2:1:1:6:50000001:0\n"
        );
        let trace = open(&write(&scratch, name, text));
        assert_eq!(problems(&trace), [""; 0]);
        let expected =
            [format!("2 Useful User_Code: 0, {}", 7 * ns), format!("2 Mpi MPI_Send: 2, {}", 2 * ns)];
        assert_eq!(profile(&trace), expected);
        let arrows = ScopedArrows(LinksIn::whole(trace.catalog(), 9));
        let [message] = trace.ask(&arrows).unwrap().items[..] else { panic!() };
        assert_eq!((message.envelope.sender, message.envelope.receiver), (Rank(2), Rank(1)));
        assert_eq!(message.duration(), Some(Nanos(4 * ns)));
    }
}
