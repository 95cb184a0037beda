//! Lines come from the build that ran, or from what the trace kept of it, or not at all.

use std::collections::HashSet;

use traceanalyzer::model::SiteId;
use traceanalyzer::source::NoSource;

use crate::workshop::{Workshop, describe};

const BUILD: &str = "gcc -g -O2 caller.c probe.o -o app";

#[test]
fn rebuilt() {
    for build in [BUILD, &format!("{BUILD} -Wl,--build-id=none")] {
        let (workshop, run) = Workshop::traced(build);
        workshop.shell("cp -p app saved");
        workshop.edit();
        workshop.shell(build);
        workshop.postdate("app");
        assert_eq!(run.reason(), NoSource::BinaryRebuilt { binary: workshop.path("app") });
        assert_eq!(run.own_call().function, None);

        workshop.shell("mv saved run/app");
        assert_eq!(run.stack(), workshop.whole_stack(), "the remedy works");
    }
}

#[test]
fn missing() {
    let (workshop, run) = Workshop::traced(BUILD);
    workshop.shell("mv app saved");
    assert_eq!(run.reason(), NoSource::BinaryMissing { binary: workshop.path("app") });
    workshop.shell("gcc -g -O0 caller.c probe.o -o run/app");
    assert_eq!(run.reason(), NoSource::BinaryRebuilt { binary: workshop.path("run/app") });
    workshop.shell("cp saved run/app");
    assert_eq!(run.stack(), workshop.whole_stack(), "the remedy works");
}

#[test]
fn stripped_with_the_original_beside_the_trace() {
    let (workshop, run) = Workshop::traced(&format!("{BUILD}; cp app run; strip app"));
    assert_eq!(run.stack(), workshop.whole_stack());
}

#[test]
fn a_pipe_or_a_huge_file_in_the_place_of_the_binary() {
    let (workshop, run) = Workshop::traced(BUILD);
    workshop.shell("rm app; mkfifo app");
    let cause = "it is not a regular file".to_owned();
    assert_eq!(run.reason(), NoSource::Unreadable { path: workshop.path("app"), cause });
    workshop.shell("rm app; truncate -s 33G app");
    let cause = "it is larger than 32.0 GB".to_owned();
    assert_eq!(run.reason(), NoSource::Unreadable { path: workshop.path("app"), cause });
}

#[test]
fn overwriting_the_binary_under_an_open_trace_changes_nothing() {
    let (workshop, run) = Workshop::traced(BUILD);
    let sources = run.sources();
    let before = sources.stack(run.site);
    workshop.shell(": >app");
    assert_eq!(std::thread::scope(|scope| scope.spawn(|| sources.stack(run.site)).join().unwrap()), before);
}

#[test]
fn kept_lines_outlive_the_binary_and_are_kept_once() {
    let (workshop, run) = Workshop::traced(BUILD);
    assert_eq!(run.sources().stack(SiteId::UNKNOWN), []);
    let kept = run.sources().unkept().unwrap();
    assert!(kept.files.is_empty());
    assert_eq!(run.sources_with(kept.clone()).unkept(), None);

    workshop.shell("rm app");
    let sources = run.sources_with(kept.clone());
    assert_eq!(sources.stack(run.site).iter().map(describe).collect::<Vec<_>>(), workshop.whole_stack());
    assert_eq!((sources.unkept(), sources.kept(false)), (None, kept));
}

#[test]
fn kept_names_give_way_to_lines_but_not_to_nothing() {
    let (workshop, run) = Workshop::traced(&format!("{BUILD}; cp app saved; strip --strip-debug app"));
    let names = run.sources().unkept().unwrap();
    let stack = || run.sources_with(names.clone()).stack(run.site).iter().map(describe).collect::<Vec<_>>();
    for loss in ["strip app", "rm app"] {
        workshop.shell(loss);
        assert_eq!(stack(), ["outer", "main"]);
        assert_eq!(run.sources_with(names.clone()).unkept(), None);
    }
    workshop.shell("mv saved run/app");
    assert_eq!(stack(), workshop.whole_stack());
    assert_eq!(run.sources_with(names).unkept(), run.sources().unkept());
}

#[test]
fn each_reason_has_a_message_and_remedy_of_its_own() {
    let name = || "x".to_owned();
    let reasons = [
        NoSource::NotRecorded,
        NoSource::NoDebugInfo { binary: name() },
        NoSource::BinaryMissing { binary: name() },
        NoSource::BinaryRebuilt { binary: name() },
        NoSource::SourceMoved { file: name() },
        NoSource::Unreadable { path: name(), cause: name() },
    ];
    let texts: HashSet<_> =
        reasons.iter().flat_map(|why| [why.to_string(), why.remedy().to_owned()]).collect();
    assert_eq!(texts.len(), 2 * reasons.len());
}
