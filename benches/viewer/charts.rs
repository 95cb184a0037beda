//! Times the requests of the other charts, and of the event timeline under groups and filters.

use traceanalyzer::model::{CounterId, TimeSpan};
use traceanalyzer::query::{
    Breakdown, By, CalledFunctions, Choices, CounterCurves, Lane, Occupancy, PeakEvents, Peaks,
    ProcessGroupId, ProcessLevel, Scope, Timeline, TimelineRow, TrafficProfile,
};

use crate::figures::{Times, note};
use crate::traces::TraceFiles;
use crate::viewing::{for_any_window, warm};

pub fn of_calls_and_messages(trace: &TraceFiles) {
    let catalog = trace.open().catalog().clone();
    let (mut grouped, mut by_node) = (Choices::default(), Choices::default());
    grouped.functions.collapse_all(&catalog.definitions);
    by_node.processes.level = ProcessLevel::Nodes;
    let filtered = Choices { filter: "funcfilter(!fg(MPI_Send))".into(), ..Choices::default() };
    let lanes = catalog.main_threads().into_iter().map(|thread| Lane { thread, depth: None });
    let ranks: Vec<_> = lanes.map(TimelineRow::Lane).collect();
    for (name, choices, rows) in [
        ("major function groups", grouped, ranks.clone()),
        ("all ranks as one node", by_node, vec![TimelineRow::Group(ProcessGroupId(0))]),
        ("a filter on functions", filtered, ranks),
    ] {
        let scope = Scope::new(&catalog, choices).unwrap();
        let timeline =
            |window| Timeline { scope: scope.clone(), window, columns: 1920, margin: 0, rows: rows.clone() };
        note(&format!("Event timeline, {name}"), &for_any_window(trace, timeline));
        let tree =
            |window| Breakdown { window, scope: scope.clone(), by: By::CallTree, counts_processes: true };
        note(&format!("Call tree, {name}"), &for_any_window(trace, tree));
    }
    note("Quantitative timeline", &quantitative(trace, 960));
    note("Qualitative timeline of calls", &qualitative(trace, PeakEvents::Calls));
    note("Qualitative timeline of messages", &qualitative(trace, PeakEvents::Messages));
}

pub fn of_collectives_and_counters(trace: &TraceFiles) {
    let catalog = trace.open().catalog().clone();
    let whole = TrafficProfile::of_collectives(TimeSpan::ALL, &catalog);
    note(
        "Collective operations profile",
        &for_any_window(trace, |window| TrafficProfile { window, ..whole.clone() }),
    );
    note("Qualitative timeline of collectives", &qualitative(trace, PeakEvents::Collectives));
    let curves = |window| CounterCurves {
        scope: whole.scope.clone(),
        window,
        columns: 960,
        counters: vec![CounterId(0)],
        ranks: None,
        rate: false,
        most_curves: 8,
    };
    note("Counter timeline", &for_any_window(trace, curves));
}

pub fn quantitative(trace: &TraceFiles, columns: u32) -> Times {
    let scope = Scope::plain(trace.open().catalog());
    for_any_window(trace, |window| Occupancy {
        scope: scope.clone(),
        window,
        columns,
        named: 10,
        apart: Vec::new(),
        exact: false,
    })
}

pub fn qualitative(trace: &TraceFiles, events: PeakEvents) -> Times {
    let (scope, attribute) = (Scope::plain(trace.open().catalog()), Default::default());
    for_any_window(trace, |window| Peaks { scope: scope.clone(), window, columns: 1920, events, attribute })
}

pub fn called_functions(trace: &TraceFiles) -> Times {
    let trace = trace.open();
    let request = CalledFunctions(Scope::plain(trace.catalog()));
    warm(&[(); 3], |()| drop(trace.ask(&request).unwrap()))
}
