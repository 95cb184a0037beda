//! Archives that `convert` writes, read back by libotf2 and by us.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use traceanalyzer::model::*;
use traceanalyzer::query::CallOfMoment;

use crate::common::{Mpi, Scratch};
use crate::convert::{Contents, convert, with_recording};
use crate::intel_writer::IntelFiles;
use crate::otf2_print::{Printed, matrix, print};
use crate::otf2_read::{ANCHOR, with_archive};

const OUT: &str = "out.otf2";

/// Returns the anchor's and the definitions' lines, and the sums of the events.
#[track_caller]
fn validate(scratch: &Scratch) -> (String, Printed) {
    let all = scratch.run(Command::new("otf2-print").args(["-A", "-Werror", OUT])).succeeded();
    assert_eq!(all.stderr, "");
    assert!(!all.stdout.contains("INVALID"));
    let (head, printed) = (all.stdout.split("=== Events").next().unwrap(), print(scratch, OUT));
    let counts =
        head.split("# Events: ").skip(1).map(|rest| rest.split(',').next().unwrap().parse::<u64>().unwrap());
    assert_eq!(counts.sum::<u64>(), printed.records.values().sum::<u64>(), "the event counts are true");
    (head.to_owned(), printed)
}

/// Every message with both ends, and every collective, free of ids. Times are clipped, and count from the start.
fn links(contents: &Contents, window: TimeSpan, with_completions: bool) -> Vec<String> {
    let definitions = contents.definitions();
    let origin = contents.trace.catalog().span.start.max(window.start);
    let moment = |moment: Moment| {
        let thread = &definitions[moment.thread];
        (thread.rank, thread.number, moment.time.clamp(window.start, window.end) - origin)
    };
    let operation = |operation: Operation| [operation.posted, operation.completed].map(moment);
    let communicator = |id: CommunicatorId| (&definitions[id].members, definitions[id].first_group);
    let messages = contents.messages.iter().filter_map(|message| {
        // In OTF2 an operation begins and ends with a call. Ours may not: a send whose request was freed has no
        // known end, and `MPI_Improbe` posts its receive as it returns.
        let (mut send, mut receive) = (message.send?.operation, message.receive?.operation);
        let call = |moment| contents.trace.ask(&CallOfMoment { moment, direction: Direction::Send }).unwrap();
        if with_completions && send.posted == send.completed {
            send.completed.time = call(send.posted).unwrap().span.end;
        }
        if let Some(probe) = call(receive.posted).filter(|it| definitions[it.function].name == "MPI_Improbe")
        {
            receive.posted.time = probe.span.start;
        }
        let ([departure, sent], [posted, arrival]) = (operation(send), operation(receive));
        let envelope = (communicator(message.envelope.communicator), message.envelope.tag, message.bytes);
        Some(format!("{:?}", (departure, arrival, with_completions.then_some((sent, posted)), envelope)))
    });
    let collectives = contents.collectives.iter().map(|members| {
        let member = |it: &Participation| {
            (
                &definitions[it.function].name,
                operation(it.operation),
                it.root,
                it.bytes_sent,
                it.bytes_received,
            )
        };
        let group = with_completions.then(|| communicator(members[0].collective.communicator));
        format!("{group:?} {:?}", members.iter().map(member).collect::<Vec<_>>())
    });
    let mut links: Vec<_> = messages.chain(collectives).collect();
    links.sort();
    links
}

#[track_caller]
fn assert_same(ours: Vec<String>, original: Vec<String>) {
    assert!(!original.is_empty());
    ours.iter().zip(&original).for_each(|(ours, original)| assert_eq!(ours, original));
    assert_eq!(ours.len(), original.len());
}

#[track_caller]
fn round_trip(scratch: &Scratch, trace: &str, with_completions: bool) -> (String, Printed) {
    convert(scratch, &[trace, OUT]);
    let (head, printed) = validate(scratch);
    printed.assert_same_functions(scratch, trace, |name| !["User_Code", "Not recorded"].contains(&name));
    let mut received = BTreeMap::<_, (u64, u64)>::new();
    for (&(sender, receiver), &(count, bytes)) in &printed.received {
        let cell = received.entry((sender & 0xFFFF_FFFF, receiver & 0xFFFF_FFFF)).or_default();
        *cell = (cell.0 + count, cell.1 + bytes);
    }

    let (original, ours) = (Contents::of(scratch, trace), Contents::of(scratch, OUT));
    if original.messages.iter().all(|message| message.duration().is_some()) {
        assert_eq!(received, matrix(scratch, trace));
    }
    assert_eq!(ours.functions(TimeSpan::ALL), original.functions(TimeSpan::ALL));
    assert_same(
        links(&ours, TimeSpan::ALL, with_completions),
        links(&original, TimeSpan::ALL, with_completions),
    );
    assert_eq!(ours.messages.len(), original.messages.len());
    let ends =
        ["MPI_COLLECTIVE_END", "NON_BLOCKING_COLLECTIVE_COMPLETE"].map(|kind| printed.records.get(kind));
    assert_eq!(ends.into_iter().flatten().sum::<u64>(), original.collectives.iter().flatten().count() as u64);
    assert_eq!(ours.definitions().hosts, original.definitions().hosts);
    (head, printed)
}

#[track_caller]
fn assert_line(text: &str, parts: &[&str]) {
    assert!(
        text.lines().any(|line| parts.iter().all(|part| line.contains(part))),
        "no line has {parts:?}:\n{text}"
    );
}

#[test]
fn lammps_keeps_every_call_message_and_collective_and_so_does_a_window() {
    let scratch = Scratch::new();
    let mut launch = Mpi::OpenMpi.launch(4);
    launch.args(["lmp", "-in", "/usr/share/lammps/examples/melt/in.melt", "-log", "none"]);
    scratch.record("melt", &launch).succeeded();
    let (head, printed) = round_trip(&scratch, "melt.stf", true);
    assert_eq!(printed.records["MPI_IRECV_REQUEST"], printed.regions["MPI_Irecv"].0);
    assert_line(&head, &["\"MPI_Bcast\"", "Role: COLL_ONE2ALL, Paradigm: \"MPI\""]);
    assert_line(&head, &["\"MPI_Send\"", "Role: POINT2POINT"]);
    assert_line(&head, &["COMM ", "\"MPI_COMM_WORLD\""]);
    assert!(head.contains("MPI_COMMUNICATION_COMPLETE\nProperty value                 true"));

    let mut original = Contents::of(&scratch, "melt.stf");
    let (window, [from, to]) = original.middle();
    let said = convert(&scratch, &["melt.stf", OUT, "--force", &from, &to]);
    assert!(said.contains("Left out at the window's edges"), "{said}");
    let (_, printed) = validate(&scratch);
    assert_eq!(printed.records["ENTER"], printed.records["LEAVE"]);
    let ours = Contents::of(&scratch, OUT);
    assert_eq!(ours.trace.catalog().span.length(), window.length());
    assert!(ours.messages.iter().all(|message| message.duration().is_some()));
    original.narrow(window);
    assert_same(links(&ours, TimeSpan::ALL, true), links(&original, window, true));
    let times = |contents: &Contents, window| {
        let times = contents.functions(window).into_iter().map(|(function, (_, time))| (function, time));
        times.filter(|(_, time)| *time > 0).collect::<Vec<_>>()
    };
    assert_eq!(times(&ours, TimeSpan::ALL), times(&original, window));
}

#[test]
fn every_kind_of_request_and_communicator_survives_with_its_calling_line() {
    let scratch = with_recording("traffic.c", 4);
    let (head, _) = round_trip(&scratch, "run.stf", true);
    assert_line(&head, &["INTER_COMM"]);
    assert_line(&head, &["Type: COMM_SELF"]);
    let lines = |trace| {
        let mut calls = BTreeMap::<String, u64>::new();
        for site in scratch.json(&["profile", "sites", trace]).as_array().unwrap() {
            let place =
                format!("{} {}:{}", site["function"], site["frames"][0]["file"], site["frames"][0]["line"]);
            *calls.entry(place).or_default() += site["calls"].as_u64().unwrap();
        }
        calls
    };
    assert!(lines(OUT).keys().filter(|place| place.contains("traffic.c")).count() > 50);
    assert_eq!(lines(OUT), lines("run.stf"));
}

#[test]
fn every_collective_and_every_thread_survives() {
    round_trip(&with_recording("collectives.c", 4), "run.stf", true);
    round_trip(&with_recording("threads.c", 2), "run.stf", true);
}

#[test]
fn an_intel_trace_survives_even_on_ranks_without_calls() {
    for missing in [&[][..], &[".f.0", ".f.2"]] {
        let (scratch, mut files) = (Scratch::new(), IntelFiles::example());
        files.0.retain(|ending, _| !missing.contains(ending));
        files.add(".dcl", &["collective_operation_definition; id=305; name=MPI_Comm_dup"]);
        files.add(
            ".cop",
            &["all_communication; time=200; communicator=2; type=305; start_time=0,4; delta=8,8"],
        );
        files.write(&scratch, "run.stf");
        let (_, printed) = round_trip(&scratch, "run.stf", false);
        assert_eq!(printed.records["METRIC"], 3);
        let [ours, original] = [OUT, "run.stf"].map(|trace| scratch.json(&["summary", trace]));
        for key in ["recorded_ranks", "total_s", "other_s", "reversed", "unmatched"] {
            assert_eq!(ours[key], original[key], "{key}");
        }
    }
}

#[test]
fn an_archive_of_libotf2_survives_with_its_counters() {
    let scratch = with_archive(6000);
    round_trip(&scratch, ANCHOR, true);
    assert!(
        fs::metadata(scratch.join("out/0.evt")).unwrap().len() > 2 * (256 << 10),
        "it has several chunks"
    );
    let events = scratch.run(Command::new("otf2-print").args(["-L", "2", OUT])).succeeded().stdout;
    assert_line(&events, &["METRIC", "\"power\"", "3.5"]);
    let ours = Contents::of(&scratch, OUT);
    assert!(ours.definitions().functions.iter().any(|it| it.name == "kernel" && it.group == "CUDA"));
}

#[test]
fn what_was_recorded_in_part_cannot_shift_the_rest() {
    let scratch = with_archive(20);
    scratch.write("archive/run/2000006.evt", "");
    let (head, _) = round_trip(&scratch, ANCHOR, false);
    for ending in ["(send not recorded)", "(receive not recorded)", "(recorded members)"] {
        assert_line(&head, &["COMM ", ending]);
    }
    assert!(head.contains("MPI_COMMUNICATION_COMPLETE\nProperty value                 false"));
}

#[test]
fn gaps_in_recording_stay_gaps_and_leave_the_pairs_as_they_were() {
    let scratch = Scratch::new();
    let program = Mpi::OpenMpi.compile(&scratch, "numbered.c", &["-pthread"]);
    scratch.record("run", Mpi::OpenMpi.launch(4).arg(program).args(["100", "switch"])).succeeded();
    let (head, printed) = round_trip(&scratch, "run.stf", false);
    assert_line(&head, &["COMM ", "(send not recorded)"]);
    assert!(printed.records["MEASUREMENT_ON_OFF"] > 20);
    let [ours, original] = [OUT, "run.stf"].map(|trace| scratch.json(&["summary", trace]));
    assert_eq!(
        [&ours["total_s"], &ours["not_recorded_s"]],
        [&original["total_s"], &original["not_recorded_s"]]
    );
}
