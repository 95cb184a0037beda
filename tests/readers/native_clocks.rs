//! Messages correct the clocks, as far as the measured errors allow.

use trace_format::*;
use traceanalyzer::model::ProblemKind;
use traceanalyzer::query::Trace;

use crate::common::{Mpi, Scratch, TRACEANALYZER};
use crate::native_writer::*;

const START: u64 = 10_000_000;
const LENGTH: u64 = 1_000_000_000;
const FLIGHT: u64 = 300;

/// Four ranks on three nodes, each of which sends to all others now and then. Two of the clocks are wrong by so
/// much at the start and at the end, and all claim to be right to within `claimed`.
fn job(wrong: [[i64; 2]; 2], claimed: u64, is_finished: bool) -> Job {
    let mut job = Job::on(&["alpha", "beta", "beta", "delta"]);
    let read = |rank: u32, time: u64| {
        let [start, end] = [[0, 0], wrong[0], wrong[0], wrong[1]][rank as usize];
        (START + time).wrapping_add_signed(start + (end - start) * time as i64 / LENGTH as i64)
    };
    for (number, time) in (0..320).zip((0..LENGTH).step_by(LENGTH as usize / 320)) {
        let (from, to) = (number % 4, number / 4 % 4);
        if from != to {
            job.ranks[from as usize].events(0, &blocking_send(read(from, time), to));
            job.ranks[to as usize].events(0, &blocking_receive(read(to, time + FLIGHT - 10), from));
        }
    }
    let end = 2 * START + LENGTH;
    for (rank, error_ns) in [(0, 50), (1, claimed), (3, claimed)] {
        let sync =
            |ticks| RankRecord::Sync(ClockSync { ticks, reference_ns: EPOCH + ticks as i64, error_ns });
        job.ranks[rank].records(&[sync(1), RankRecord::Clock(reading(end))]);
        if is_finished {
            job.ranks[rank].records(&[sync(end)]);
        }
    }
    job.ranks.iter_mut().filter(|_| is_finished).for_each(|rank| _ = rank.end(end, Ending::Finalized));
    job
}

fn is_corrected(trace: &Trace) -> bool {
    trace
        .catalog()
        .definitions
        .clocks()
        .unwrap()
        .contains("the program's own messages then corrected them by up to")
}

fn has_reversed(trace: &Trace) -> bool {
    trace.catalog().problems.iter().any(|problem| problem.kind == ProblemKind::ReversedMessage)
}

#[test]
fn no_message_is_reversed_by_an_error_within_the_bound() {
    for (wrong, claimed, is_finished) in [
        ([[900, -900], [-400, 700]], 1000, true),
        ([[4_950_000, 5_000_000], [-4_950_000, -5_000_000]], 5_000_000, true),
        ([[0, 50_000], [0, -50_000]], 100, false),
    ] {
        let trace = job(wrong, claimed, is_finished).open(&Scratch::new());
        assert!(is_corrected(&trace) && !has_reversed(&trace), "{wrong:?}");
        assert_eq!(trace.catalog().definitions.communicators[0].name, "WORLD");
        let durations: Vec<_> = messages(&trace).iter().map(|it| it.duration().unwrap().0).collect();
        assert_eq!(durations.len(), 240);
        assert!(durations.iter().all(|&ns| (0..=700).contains(&ns)), "{durations:?}");
    }
}

#[test]
fn clocks_that_reverse_nothing_are_left_alone() {
    let trace = job([[100, -100], [0, 0]], 1000, true).open(&Scratch::new());
    assert!(!is_corrected(&trace) && !has_reversed(&trace));
}

#[test]
fn reversals_beyond_the_bound_remain_a_problem() {
    let trace = job([[0, 0], [90_000, 90_000]], 1000, true).open(&Scratch::new());
    assert!(!is_corrected(&trace) && has_reversed(&trace));

    let trace = job([[900, -900], [90_000, 90_000]], 1000, true).open(&Scratch::new());
    assert!(is_corrected(&trace) && has_reversed(&trace));
    assert!(messages(&trace).iter().all(|it| (it.duration().unwrap().0 < 0) == (it.envelope.sender.0 == 3)));
}

#[test]
fn several_processes_find_the_same_corrections() {
    let job = job([[90_000, -70_000], [-40_000, 70_000]], 100_000, true);
    let times = |trace: &Trace| {
        let mut times: Vec<_> =
            messages(trace).iter().map(|it| (it.departure().unwrap().time, it.duration())).collect();
        times.sort();
        (times, trace.catalog().definitions.clocks().map(str::to_owned))
    };
    let scratch = Scratch::new();
    let path = job.write(&scratch, "app.stf");
    scratch.run(Mpi::OpenMpi.launch(3).args([TRACEANALYZER, "index", "-j", "1", "app.stf"])).succeeded();
    let together = Trace::open(&path, &Default::default()).unwrap();
    assert!(!together.is_newly_indexed() && is_corrected(&together));
    assert_eq!(times(&together), times(&job.open(&Scratch::new())));
}
