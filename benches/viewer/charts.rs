//! Times the requests of the other charts, and of the event timeline under groups and filters.

use std::time::Instant;

use traceanalyzer::model::{CounterId, TimeSpan};
use traceanalyzer::query::TrafficGrouping::*;
use traceanalyzer::query::*;

use crate::figures::{Times, judge, note};
use crate::traces::TraceFiles;
use crate::viewing::{some_windows, warm};

/// What a move may take with 64 ranks, in ms.
const MOVE: f64 = 16.0;
/// The same for a profile, and for any picture of 16,384 ranks.
const WAIT: f64 = 100.0;

pub fn of_calls_and_messages(files: &TraceFiles) {
    of_function_groups(files);
    let filter = "funcfilter(!fg(MPI_Send))".into();
    timeline_and_tree("a filter on functions", files, Choices { filter, ..Choices::default() });
    grouped_rows(files, 1, MOVE);
    strips(files, 960, MOVE);
}

pub fn of_function_groups(files: &TraceFiles) {
    let [mut major, mut own] = [(); 2].map(|()| Choices::default());
    major.functions.collapse_all(&files.open().catalog().definitions);
    own.functions.own = vec![OwnFunctionGroup { name: "Own".into(), members: vec!["compute_*1".into()] }];
    own.functions.collapsed.insert("Own".into());
    timeline_and_tree("major function groups", files, major);
    timeline_and_tree("an own function group", files, own);
}

fn timeline_and_tree(name: &str, files: &TraceFiles, choices: Choices) {
    let catalog = files.open().catalog().clone();
    let lanes = catalog.main_threads().into_iter().map(|thread| Lane { thread, depth: None });
    let (ranks, scope): (Vec<_>, _) =
        (lanes.map(TimelineRow::Lane).collect(), Scope::new(&catalog, choices).unwrap());
    let timeline =
        |window| Timeline { scope: scope.clone(), window, columns: 1920, margin: 0, rows: ranks.clone() };
    time(&format!("Event timeline, {name}"), files, MOVE, timeline);
    let tree = |window| Breakdown { window, scope: scope.clone(), by: By::CallTree, counts_processes: true };
    time(&format!("Call tree, {name}"), files, WAIT, tree);
}

pub fn of_crowds(files: &TraceFiles) {
    strips(files, 256, WAIT);
    grouped_rows(files, 1, WAIT);
    grouped_rows(files, 64, WAIT);
}

pub fn of_many_ranks(files: &TraceFiles) {
    of_crowds(files);
    matrix(files, Traffic::Messages, [Sender, Receiver], TrafficDetail::Sums);
    matrix(files, Traffic::Messages, [Sender, Receiver], TrafficDetail::Extremes);
}

pub fn of_all_to_all(files: &TraceFiles) {
    matrix(files, Traffic::Messages, [Sender, Receiver], TrafficDetail::Sums);
    matrix(files, Traffic::Messages, [Sender, Receiver], TrafficDetail::Extremes);
    for by in [[SizeClass, All], [Sender, Volume], [Tag, Communicator], [Sender, SendingFunction]] {
        matrix(files, Traffic::Messages, by, TrafficDetail::Extremes);
    }
}

pub fn of_threads(files: &TraceFiles) {
    for detail in [TrafficDetail::Sums, TrafficDetail::Extremes] {
        matrix_of(files, ProcessLevel::Threads, Traffic::Messages, [Sender, Receiver], detail);
    }
    matrix_of(files, ProcessLevel::Threads, Traffic::Messages, [Receiver, Tag], TrafficDetail::Extremes);
}

pub fn of_roots(files: &TraceFiles) {
    matrix(files, Traffic::Collectives, [Root, Process], TrafficDetail::Extremes);
}

pub fn of_collectives_and_counters(files: &TraceFiles) {
    let scope = Scope::plain(files.open().catalog());
    matrix(files, Traffic::Collectives, [Operation, Process], TrafficDetail::Extremes);
    matrix(files, Traffic::Collectives, [Root, Process], TrafficDetail::Extremes);
    qualitative(files, PeakEvents::Collectives, MOVE);
    time("Counter timeline", files, MOVE, |window| CounterCurves {
        scope: scope.clone(),
        window,
        columns: 960,
        counters: vec![CounterId(0)],
        ranks: None,
        rate: false,
        most_curves: 8,
    });
}

/// The whole run first, as a user meets it, and then windows that were never asked for before.
fn time<R: Request>(name: &str, files: &TraceFiles, most_ms: f64, request: impl Fn(TimeSpan) -> R) {
    let trace = files.open();
    let took = |window| {
        let (request, began) = (request(window), Instant::now());
        trace.ask(&request).unwrap();
        began.elapsed()
    };
    let (first, mut times) = (took(trace.catalog().span), Times::default());
    // Only to bring the index into memory.
    some_windows(&trace, 2).into_iter().for_each(|window| _ = took(window));
    some_windows(&trace, 1).into_iter().for_each(|window| times.push(took(window)));
    note(&format!("{name}; first view {first:.2?}"), &times);
    judge("  the slowest, ms", times.percentile(100) * 1e3, most_ms);
}

fn grouped_rows(files: &TraceFiles, count: u32, most_ms: f64) {
    let (catalog, mut choices) = (files.open().catalog().clone(), Choices::default());
    let size = catalog.definitions.rank_count() / count;
    let group = |it: u32| OwnProcessGroup {
        name: it.to_string(),
        ranks: Numbers::of((it * size..(it + 1) * size).map(u64::from)),
    };
    (choices.processes.level, choices.processes.own) = (ProcessLevel::Own, (0..count).map(group).collect());
    let scope = Scope::new(&catalog, choices).unwrap();
    let rows: Vec<_> = (0..count).map(ProcessGroupId).map(TimelineRow::Group).collect();
    let timeline =
        |window| Timeline { scope: scope.clone(), window, columns: 1920, margin: 0, rows: rows.clone() };
    time(&format!("Event timeline, all ranks in {count} rows"), files, most_ms, timeline);
}

fn strips(files: &TraceFiles, columns: u32, most_ms: f64) {
    let scope = Scope::plain(files.open().catalog());
    time("Quantitative timeline", files, most_ms, |window| Occupancy {
        scope: scope.clone(),
        window,
        columns,
        named: 10,
        apart: Vec::new(),
        exact: false,
    });
    qualitative(files, PeakEvents::Calls, most_ms);
    qualitative(files, PeakEvents::Messages, most_ms);
}

fn qualitative(files: &TraceFiles, events: PeakEvents, most_ms: f64) {
    let (scope, attribute) = (Scope::plain(files.open().catalog()), Default::default());
    let peaks = |window| Peaks { scope: scope.clone(), window, columns: 1920, events, attribute };
    time(&format!("Qualitative timeline of {events:?}"), files, most_ms, peaks);
}

fn matrix(files: &TraceFiles, traffic: Traffic, by: [TrafficGrouping; 2], detail: TrafficDetail) {
    matrix_of(files, ProcessLevel::Ranks, traffic, by, detail);
}

fn matrix_of(
    files: &TraceFiles,
    level: ProcessLevel,
    traffic: Traffic,
    by: [TrafficGrouping; 2],
    detail: TrafficDetail,
) {
    let (catalog, mut choices) = (files.open().catalog().clone(), Choices::default());
    let name = format!("{traffic:?} of {level:?} by {by:?}, {detail:?}");
    choices.processes.level = level;
    let scope = Scope::new(&catalog, choices).unwrap();
    let mut whole = TrafficProfile::new(traffic, by, TimeSpan::ALL, &catalog, scope);
    whole.axes.iter_mut().for_each(|axis| axis.most = 256);
    time(&name, files, WAIT, |window| TrafficProfile { window, detail, ..whole.clone() });
}

pub fn called_functions(trace: &TraceFiles) -> Times {
    let trace = trace.open();
    let request = CalledFunctions(Scope::plain(trace.catalog()));
    warm(&[(); 3], |()| drop(trace.ask(&request).unwrap()))
}
