//! Does with a trace what the window and the command line would.

use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use traceanalyzer::analysis::{CriticalPath, Diagnose, WaitShading, WhyWaiting};
use traceanalyzer::model::*;
use traceanalyzer::query::*;
use traceanalyzer::read::{self, Stopped};
use traceanalyzer::write::{Converter, Destination, Listing, PackOptions, Packer, write_ideal};

/// Enough to reach every kind of thing, and few enough to be quick.
const FEW: usize = 8;

/// Decodes all of a trace of that size, unless it is refused.
pub fn read_trace(path: &Path, bytes: u64) -> Option<()> {
    let reader = read::open(path).ok()?;
    let registry = Registry::for_trace(reader.rank_count(), bytes).ok()?;
    for part in reader.parts(&registry).ok()? {
        let mut sink = |batch: &mut Batch| {
            batch.clear();
            registry.check().map_err(|_| Stopped)
        };
        part.read(&mut sink).ok()?;
    }
    reader.finish(&registry);
    reader.kept_sources();
    Some(())
}

/// The trace may be refused; nothing else may fail. Leaves no index behind.
pub fn use_trace(path: &Path, with_exports: bool) {
    match Trace::open(path, &Progress::default()) {
        Ok(trace) => {
            view(&trace);
            diagnose(&trace);
            if with_exports && trace.catalog().threads.len() <= 4 * FEW {
                export(&trace, tempfile::TempDir::new().unwrap().path());
            }
        }
        Err(error) => assert!(matches!(error, OpenError::Read(_)), "{error}"),
    }
    // A file damaged again within one tick of the file system's clock would find it fresh.
    for entry in fs::read_dir(path.parent().unwrap()).unwrap().map(|entry| entry.unwrap().path()) {
        if entry.extension().is_some_and(|ending| ending == "index") {
            fs::remove_dir_all(entry).unwrap();
        }
    }
}

fn windows(trace: &Trace) -> [TimeSpan; 2] {
    let run = trace.catalog().span;
    let third = Nanos(run.length().0 / 3);
    [
        TimeSpan::new(run.start, run.end + Nanos(1)),
        TimeSpan::new(run.start + third, run.end - third + Nanos(1)),
    ]
}

fn view(trace: &Trace) {
    let (catalog, [whole, middle]) = (trace.catalog(), windows(trace));
    trace.ask(&SummaryRequest).unwrap();
    ask_within(trace, Scope::plain(catalog), whole);
    let last = catalog.definitions.communicators.len().checked_sub(1).map(|id| CommunicatorId(id as u32));
    let level = last.map_or(ProcessLevel::Nodes, |id| {
        ProcessLevel::Communicator(catalog.definitions.communicator_name(id))
    });
    let choices =
        Choices { processes: ProcessGrouping { level, ..Default::default() }, ..Choices::default() };
    ask_within(trace, Scope::new(catalog, choices).unwrap(), middle);
    for site in (0..catalog.definitions.sites.len().min(FEW)).map(|id| SiteId(id as u32)) {
        trace.ask(&StackOf(site)).unwrap();
    }
}

pub fn ask_within(trace: &Trace, scope: Arc<Scope>, window: TimeSpan) {
    let (catalog, columns, scope) = (trace.catalog(), 50, || scope.clone());
    let groups = 0..scope().processes.iter().count() as u32;
    trace.ask(&SummaryOf { window, scope: scope() }).unwrap();
    trace.ask(&FunctionProfile { window, scope: scope(), per_rank: true }).unwrap();
    trace.ask(&SiteProfile { window, scope: scope() }).unwrap();
    trace
        .ask(&Breakdown { window, scope: scope(), by: By::CallGraph(None), counts_processes: true })
        .unwrap();
    trace
        .ask(&Bands { scope: scope(), window, columns, groups: groups.clone(), groups_per_band: 8 })
        .unwrap();
    trace
        .ask(&Occupancy { scope: scope(), window, columns, named: 4, apart: Vec::new(), exact: false })
        .unwrap();
    for (traffic, by, events) in [
        (Traffic::Messages, [TrafficGrouping::Sender, TrafficGrouping::Receiver], PeakEvents::Messages),
        (
            Traffic::Collectives,
            [TrafficGrouping::Process, TrafficGrouping::Operation],
            PeakEvents::Collectives,
        ),
    ] {
        trace.ask(&TrafficProfile::new(traffic, by, window, catalog, scope())).unwrap();
        trace
            .ask(&Peaks { scope: scope(), window, columns, events, attribute: PeakAttribute::Volume })
            .unwrap();
    }
    let counters = (0..catalog.definitions.counters.len().min(FEW) as u32).map(CounterId).collect();
    let curves =
        CounterCurves { scope: scope(), window, columns, counters, ranks: None, rate: true, most_curves: 4 };
    trace.ask(&curves).unwrap();

    let threads = catalog.ranks.iter().flatten().take(FEW);
    let lanes =
        threads.flat_map(|&thread| [None, Some(1)].map(|depth| TimelineRow::Lane(Lane { thread, depth })));
    trace.ask(&Timeline { scope: scope(), window, columns, margin: 0, rows: lanes.collect() }).unwrap();
    let links = LinksIn { scope: scope(), window, groups, limit: 50, tagged: false };
    trace.ask(&ScopedArrows(links.clone())).unwrap();
    trace.ask(&ScopedCollectives(links)).unwrap();
    for message in
        trace.ask(&ScopedArrows(LinksIn { window, ..LinksIn::whole(catalog, FEW as u32) })).unwrap().items
    {
        trace.ask(&DetailsOfMessage { message, scope: scope() }).unwrap();
        let call = |moment| trace.ask(&CallOfMoment { moment, direction: Direction::Send }).unwrap();
        if let Some(call) = message.departure().and_then(call) {
            trace.ask(&DetailsOf { call, scope: scope() }).unwrap();
        }
    }
}

fn diagnose(trace: &Trace) {
    let threads: Vec<_> = trace.catalog().main_threads().into_iter().take(FEW).collect();
    for window in windows(trace) {
        trace.ask(&Diagnose { window, skipped: Default::default() }).unwrap().unwrap();
        trace.ask(&CriticalPath { window, most: 4 }).unwrap().unwrap();
        trace.ask(&WaitShading { window, columns: 2, threads: threads.clone() }).unwrap().unwrap();
        trace.ask(&WhyWaiting { thread: threads[0], span: window }).unwrap().unwrap();
    }
}

fn export(trace: &Trace, folder: &Path) {
    let (path, progress) = (&trace.catalog().path, &Progress::default());
    let [whole, middle] = windows(trace);
    for (name, window) in [("a.otf2", whole), ("b.otf2", middle), ("c.json", whole), ("d.parquet", middle)] {
        let converter = Converter::new(path, Destination::new(&folder.join(name)).unwrap(), false).unwrap();
        converter.write(trace, window, progress).unwrap();
    }
    for listing in [Listing::Events, Listing::Statistics] {
        listing.write(trace, true, &mut io::sink()).unwrap();
    }
    write_ideal(trace, &folder.join("ideal.stf"), progress).unwrap();
    let (packed, options) = (folder.join("packed.stf"), PackOptions { replace: false, anonymous: true });
    if let Ok(packer) = Packer::new(path, &packed, options) {
        packer.write(&trace.sources().kept(false), &Progress::default()).unwrap();
    }
}
