//! Measures opening and viewing traces, beside libotf2 and ViTE. `docs/performance.md` describes the method.
//!
//! ```text
//! cargo bench --bench viewer [-- [--quick] [PART...]]
//! ```
//!
//! Traces go to `$TMPDIR`, which needs room for 22 GB. `--quick` makes them a hundred times smaller, and only shows
//! that the benchmark works.

mod charts;
mod figures;
mod process;
mod traces;
mod viewing;

use std::process::Command;
use std::time::Duration;

use figures::{Times, judge, note};
use process::{TRACEANALYZER, timed};
use traceanalyzer::analysis::{Change, Target, WhatIf};
use traceanalyzer::model::{FunctionId, TimeSpan};
use traces::{Bench, Shape, TraceFiles};

const MILLION: u64 = 1_000_000;
const ROUNDS: usize = 5;

type Part = (&'static str, fn(&Bench));
const PARTS: [Part; 13] = [
    ("first-open", first_open),
    ("team", team),
    ("window", window),
    ("shapes", shapes),
    ("scaling", scaling),
    ("ranks", many_ranks),
    ("functions", many_functions),
    ("billion", billion),
    ("zoom", zoom),
    ("mixed", mixed),
    ("matrix", matrix),
    ("dense", dense_matrices),
    ("diagnosis", diagnosis),
];

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (flags, wanted): (Vec<&str>, Vec<&str>) =
        arguments.iter().map(String::as_str).partition(|it| it.starts_with('-'));
    // `cargo test --all-targets` runs benchmarks without this flag.
    if !flags.contains(&"--bench") {
        return;
    }
    let names = PARTS.map(|(name, _)| name);
    assert!(wanted.iter().all(|name| names.contains(name)), "the parts are {names:?}");
    let bench = Bench::new(if flags.contains(&"--quick") { 100 } else { 1 });
    for (name, run) in PARTS.into_iter().filter(|(name, _)| wanted.is_empty() || wanted.contains(name)) {
        println!("\n{name}");
        run(&bench);
    }
}

/// Runs each in turn, round after round, so that the machine's moods fall on all alike.
fn in_turn<const N: usize>(rounds: usize, runs: [&dyn Fn() -> Duration; N]) -> [Times; N] {
    let mut times = [(); N].map(|()| Times::default());
    for _ in 0..rounds {
        times.iter_mut().zip(runs).for_each(|(times, run)| times.push(run()));
    }
    times
}

fn libotf2(trace: &TraceFiles) -> Duration {
    timed(Command::new("otf2-print").arg("--silent").arg(&trace.path)).wall
}

fn first_open(bench: &Bench) {
    let (made, recorded) = (bench.make(Shape::Ring, 16, 20 * MILLION), bench.record(20 * MILLION));
    let [peer, ours, own_format] =
        in_turn(2 * ROUNDS + 1, [&|| libotf2(&made), &|| made.index().wall, &|| recorded.index().wall]);
    note("otf2-print --silent, 20 million events", &peer);
    note("Our first open of the same", &ours);
    note("Our first open of a recorded ping-pong", &own_format);
    judge("First open / otf2-print", ours.median() / peer.median(), 0.5);
    let per_event = |times: &Times, trace: &TraceFiles| times.median() / trace.events() as f64;
    judge(
        "Time an event, our format / OTF2",
        per_event(&own_format, &recorded) / per_event(&ours, &made),
        1.0,
    );
    judge("Index, bytes an event", made.index_bytes() as f64 / made.events() as f64, 10.0);
}

fn team(bench: &Bench) {
    let trace = bench.make(Shape::Ring, 16, 100 * MILLION);
    let [alone, one, two] = in_turn(
        ROUNDS,
        [&|| trace.index().wall, &|| trace.index_together(1).wall, &|| trace.index_together(2).wall],
    );
    note("First open of 100 million events, with all cores", &alone);
    note("mpirun -n 1 traceanalyzer index --jobs 1", &one);
    note("mpirun -n 2 traceanalyzer index --jobs 1", &two);
    println!("  Two processes / one: {:.2}", two.median() / one.median());
}

fn window(bench: &Bench) {
    let trace = bench.make(Shape::Ring, 16, MILLION);
    let display = process::Display::start();
    let settings = bench.folder().join("config");
    std::fs::create_dir_all(settings.join("traceanalyzer")).unwrap();
    std::fs::write(settings.join("traceanalyzer/settings.json"), r#"{"version": 1, "show_summary": false}"#)
        .unwrap();
    let (mut times, mut peaks) = ([Times::default(), Times::default()], [0, 0]);
    for _ in 0..3 {
        for (number, program) in ["vite", TRACEANALYZER].into_iter().enumerate() {
            trace.remove_index();
            let (time, peak) =
                display.until_drawn(Command::new(program).arg(&trace.path).env("XDG_CONFIG_HOME", &settings));
            times[number].push(time);
            peaks[number] = peaks[number].max(peak);
        }
    }
    note(&format!("ViTE, start to drawn, {} MB", peaks[0] / MILLION), &times[0]);
    note(&format!("Ours, with indexing, {} MB", peaks[1] / MILLION), &times[1]);
    judge("Start to drawn timeline / ViTE", times[1].median() / times[0].median(), 0.1);
    judge("Peak memory / ViTE", peaks[1] as f64 / peaks[0] as f64, 0.3);
}

fn shapes(bench: &Bench) {
    use Shape::*;
    for (shape, ranks) in [(AllToAll, 256), (Deep, 16), (Varied, 64), (Skewed, 16), (Gaps, 16)] {
        let trace = bench.make(shape, ranks, 20 * MILLION);
        let [ours] = in_turn(3, [&|| trace.index().wall]);
        note(&format!("{shape:?}: first open"), &ours);
        note(&format!("{shape:?}: pan or zoom"), &viewing::moves(bench, &trace));
        note(&format!("{shape:?}: function profile"), &viewing::profiles(&trace));
        note(&format!("{shape:?}: the list for Find"), &charts::called_functions(&trace));
    }
}

fn scaling(bench: &Bench) {
    let traces = [(16, 10), (16, 100), (160, 100), (1638, 100), (16_384, 100)];
    let [small, large, wider, wide, widest] = traces.map(|(ranks, millions)| {
        let trace = bench.make(Shape::Ring, ranks, millions * MILLION);
        let [times] = in_turn(3, [&|| trace.index().wall]);
        note(&format!("First open, {millions} million events on {ranks} ranks"), &times);
        times.median()
    });
    judge("10 × the events", large / small, 12.0);
    judge("10 × the ranks, the worst step", (wider / large).max(wide / wider).max(widest / wide), 2.0);
}

fn many_ranks(bench: &Bench) {
    let trace = bench.make(Shape::Ring, 16_384, 200 * MILLION);
    trace.index();
    let whole = viewing::all_ranks(&trace);
    note("Pan or zoom over all 16,384 ranks", &viewing::moves(bench, &trace));
    note("The whole run", &whole);
    judge("All 16,384 ranks on one screen, ms", whole.median() * 1e3, 100.0);
    charts::of_many_ranks(&trace);
}

fn many_functions(bench: &Bench) {
    let trace = bench.make(Shape::Varied, 16_384, 200 * MILLION);
    trace.index();
    charts::of_crowds(&trace);
    let trace = bench.make(Shape::Typical, 64, 1000 * MILLION);
    trace.index();
    let moves = viewing::moves(bench, &trace);
    note("Pan or zoom, 64 rows, a billion events", &moves);
    judge("Their 99th percentile, ms", moves.percentile(99) * 1e3, 16.0);
    charts::of_function_groups(&trace);
}

fn billion(bench: &Bench) {
    let [small, large] = [10, 1000].map(|millions| bench.make(Shape::Ring, 16, millions * MILLION));
    small.index();
    let indexed = large.index();
    println!(
        "  A billion events indexed under `ulimit -d` of 2 GB in {:.1?}, into {} MB",
        indexed.wall,
        large.index_bytes() / MILLION
    );
    judge("Heap while indexing, MB", indexed.peak_heap as f64 / 1e6, 1000.0);
    let summary =
        |trace: &TraceFiles| timed(Command::new(TRACEANALYZER).arg("summary").arg(&trace.path)).wall;
    let [of_small, of_large] = in_turn(4 * ROUNDS + 1, [&|| summary(&small), &|| summary(&large)]);
    note("Second open to the Summary, 10 million", &of_small);
    note("Second open to the Summary, a billion", &of_large);
    judge("Second open, s", of_large.median(), 0.5);
    judge("Second open, a billion / 10 million", of_large.median() / of_small.median(), 2.0);
    let profiles = viewing::profiles(&large);
    note("Function profile of any window", &profiles);
    judge("Function profile, the slowest, ms", profiles.percentile(100) * 1e3, 100.0);
}

fn zoom(bench: &Bench) {
    let [small, large] = [10, 1000].map(|millions| {
        let trace = bench.make(Shape::Ring, 64, millions * MILLION);
        trace.index();
        let moves = viewing::moves(bench, &trace);
        note(&format!("Pan or zoom, 64 rows, {millions} million events"), &moves);
        println!("  Their 99th percentile: {:.1} ms", moves.percentile(99) * 1e3);
        if millions == 1000 {
            charts::of_calls_and_messages(&trace);
        }
        moves.percentile(99)
    });
    judge("Pan or zoom, 99th percentile, ms", large * 1e3, 16.0);
    judge("Pan or zoom, a billion / 10 million", large / small, 2.0);
    judge("Heap after viewing, MB", process::heap_of(std::process::id()) as f64 / 1e6, 1000.0);
}

fn mixed(bench: &Bench) {
    let trace = bench.make(Shape::Mixed, 64, 100 * MILLION);
    trace.index();
    charts::of_collectives_and_counters(&trace);
}

fn matrix(bench: &Bench) {
    let trace = bench.make(Shape::AllToAll, 256, 1000 * MILLION);
    let indexed = trace.index();
    println!("  A billion events of all-to-all indexed in {:.1?}", indexed.wall);
    judge("Heap while indexing, MB", indexed.peak_heap as f64 / 1e6, 1000.0);
    charts::of_all_to_all(&trace);
}

fn dense_matrices(bench: &Bench) {
    charts::of_threads(&bench.make(Shape::Hybrid, 256, 1000 * MILLION));
    charts::of_roots(&bench.make(Shape::Rooted, 256, 1000 * MILLION));
    judge("Heap after viewing, MB", process::heap_of(std::process::id()) as f64 / 1e6, 1000.0);
}

fn diagnosis(bench: &Bench) {
    let trace = bench.make(Shape::Ring, 16, 100 * MILLION);
    let heap = std::cell::Cell::new(0);
    let diagnose = || {
        let run = timed(Command::new(TRACEANALYZER).arg("diagnose").arg(&trace.path));
        heap.set(heap.get().max(run.peak_heap));
        run.wall
    };
    let [indexing, first, again] = in_turn(3, [&|| trace.index().wall, &diagnose, &diagnose]);
    note("First open of 100 million events", &indexing);
    note("Their first diagnosis", &first);
    note("Their second", &again);
    judge("Diagnosis / indexing", first.median() / indexing.median(), 3.0);
    judge("Heap while diagnosing, MB", heap.get() as f64 / 1e6, 1000.0);

    let duration = |nanos: i64| Duration::from_nanos(nanos as u64);
    let predicted = || {
        let files = bench.record_program("speedup", &["2"]);
        let trace = files.open();
        let solve = trace.catalog().definitions.functions.iter().position(|it| it.name == "solve").unwrap();
        let change = Change::Faster(Target::Function(FunctionId(solve as u32)), 2.0);
        duration(trace.ask(&WhatIf { window: TimeSpan::ALL, change }).unwrap().unwrap().predicted.0)
    };
    let real = |parts| duration(bench.record_program("speedup", &[parts]).open().catalog().span.length().0);
    let [before, predicted, after] = in_turn(ROUNDS, [&|| real("2"), &predicted, &|| real("1")]);
    note("A real run", &before);
    note("Predicted with one function twice as fast", &predicted);
    note("A real run with that change", &after);
    judge("Error of the prediction", (predicted.median() / after.median() - 1.0).abs(), 0.1);
}
