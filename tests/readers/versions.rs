//! Every release opens the traces of all earlier ones. `versions/N` has one of each format version, in parts and
//! packed, with every kind of record and event. Those files never change.

use std::fs;

use traceanalyzer::model::*;
use traceanalyzer::query::{SourceOf, StackOf, SummaryRequest, Trace};

use crate::common::{Scratch, project_file};
use crate::whole::Whole;

fn copy_of(version: u32) -> Scratch {
    let scratch = Scratch::new();
    for entry in fs::read_dir(project_file(format!("tests/readers/versions/{version}"))).unwrap() {
        let entry = entry.unwrap();
        scratch.write(entry.file_name(), fs::read(entry.path()).unwrap());
    }
    scratch
}

/// All that was read, a fact to a line, sorted.
fn facts(whole: &Whole) -> Vec<String> {
    let (definitions, events, mut facts) = (&whole.definitions, &whole.events, whole.story());
    let communicator = |it: &Communicator| {
        let members: Vec<_> = it.members.iter().map(|rank| rank.0).collect();
        format!("communicator {:?} {members:?} {:?}", it.name, it.first_group)
    };
    let signature = |id: u32| {
        let runs = definitions.signatures[id as usize].iter();
        runs.map(|it| format!("{} x {} of {}", it.count, it.name, it.size)).collect::<Vec<_>>().join(" + ")
    };
    facts.extend(
        definitions.functions.iter().map(|it| format!("function {}:{} {:?}", it.group, it.name, it.class)),
    );
    facts.extend(
        definitions.threads.iter().map(|it| format!("thread {}.{} {:?}", it.rank, it.number, it.name)),
    );
    facts.extend(definitions.communicators.iter().map(communicator));
    facts.extend(
        definitions
            .notes
            .iter()
            .filter(|it| it.0 != CLOCKS_NOTE)
            .map(|(label, text)| format!("note {label}: {text}")),
    );
    facts.extend(definitions.ends.iter().map(|(rank, end)| format!("end {rank} {end:?}")));
    facts.extend(definitions.pending.iter().map(|it| format!("pending {}", whole.moment(it.posted))));
    facts.extend(definitions.statistics.iter().map(|it| {
        let name = &definitions[it.function].name;
        format!("totals {} {name} {} {} {}", it.rank, it.calls, it.self_time.0, it.total_time.0)
    }));
    facts.extend(definitions.type_uses.iter().map(|it| {
        format!(
            "type {:?} {:?} {:?} {}",
            it.pattern.direction,
            it.signature.map(signature),
            it.operator,
            it.since.0
        )
    }));
    facts.extend(events.samples.iter().map(|it| {
        let Counter { name, unit } = &definitions[it.counter];
        format!("sample {} {name} {} {unit}", whole.moment(it.moment), it.value)
    }));
    facts.extend(events.transfers.iter().map(|it| {
        format!(
            "transfer {} {:?} {:?} {}",
            whole.moment(it.moment),
            it.kind,
            it.target.map(|rank| rank.0),
            it.bytes
        )
    }));
    facts.extend(whole.silences().iter().map(|(rank, since)| format!("silence {rank} {since}")));
    facts.extend(
        whole.problems.iter().map(|it| format!("problem {:?} {}", it.kind, name_ranks(it.ranks.clone()))),
    );
    facts.retain(|fact| !fact.is_empty());
    facts.sort();
    facts
}

#[test]
fn each_version_is_read_as_it_always_was() {
    for version in 1..=trace_format::VERSION {
        let scratch = copy_of(version);
        let expected = fs::read_to_string(scratch.join("facts.txt")).unwrap();
        for name in ["app.stf", "packed.stf"] {
            assert_eq!(
                facts(&Whole::of(&scratch.join(name))),
                Vec::from_iter(expected.lines()),
                "{version}: {name}"
            );
        }
    }
}

#[test]
fn version_1_has_its_figures_and_its_source() {
    let scratch = copy_of(1);
    for name in ["app.stf", "packed.stf"] {
        let trace = Trace::open(&scratch.join(name), &Progress::default()).unwrap();
        let summary = trace.ask(&SummaryRequest).unwrap();
        assert_eq!((summary.ranks, summary.nodes, summary.duration), (7, 2, Nanos(10_000)));
        assert_eq!([summary.mpi, summary.openmp, summary.not_recorded].map(|time| time.0), [4_200, 500, 700]);
        assert_eq!([summary.messages, summary.message_bytes, summary.collectives], [3, 5_000_000_016, 1]);

        let sites = &trace.catalog().definitions.sites;
        let site =
            sites.iter().position(|site| matches!(site.frames[..], [Frame::Address { .. }, ..])).unwrap();
        let frame = trace.ask(&StackOf(SiteId(site as u32))).unwrap().remove(0);
        assert_eq!((frame.function.as_deref(), frame.location.as_ref().unwrap().line), (Some("exchange"), 2));
        let file = trace.ask(&SourceOf { frame, mappings: Vec::new() }).unwrap().unwrap();
        assert_eq!((file.text.lines().nth(1), file.newer_than_binary), (Some("    MPI_Send();"), true));
    }
}
