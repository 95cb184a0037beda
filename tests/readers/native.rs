//! Sound traces in our own format.

use std::fs;

use trace_format::Event::{Alive, Finished, Leave, Pause, Resume};
use trace_format::*;
use traceanalyzer::model::{self, ProblemKind, Rank};

use crate::common::Scratch;
use crate::native_writer::*;
use crate::whole::{Whole, refusal};

/// Rank 0 of two has these blocks of events, each with its thread.
fn read(blocks: &[(u32, &[(Ticks, Event)])]) -> Whole {
    let mut job = Job::on(&["alpha", "alpha"]);
    blocks.iter().for_each(|&(thread, events)| _ = job.ranks[0].events(thread, events));
    let trace = job.finalized().read();
    assert_eq!(trace.problems(), []);
    trace
}

fn posting(thread: u32, ticks: Ticks, index: u32) -> Posting {
    Posting { thread, ticks, index }
}

#[test]
fn calls_lie_between_the_ranks_start_and_end() {
    let trace = read(&[(0, &blocking_send(100, 1)), (2, &[(150, enter(SOLVE)), (160, Leave)])]);
    assert_eq!(trace.calls(0, 0), "0 alive, 100 MPI_Send, 110 leave, 1000 alive");
    assert_eq!(trace.calls(0, 2), "150 solve, 160 leave");
    assert_eq!(trace.calls(1, 0), "0 alive, 1000 alive");
    assert_eq!(trace.silences(), []);
}

#[test]
fn ranks_share_equal_definitions() {
    let Whole { definitions, .. } = Job::ring(RUN).read();
    assert_eq!(definitions.node_count(), 2);
    assert_eq!((definitions.modules.len(), definitions.sites.len()), (1, 2));
    let address = model::Frame::Address { module: model::ModuleId(0), address: 0x1234 };
    assert_eq!(definitions.sites[1].frames, [address]);
    let world =
        model::Communicator { name: "WORLD".into(), members: [0, 1, 2].map(Rank).into(), first_group: None };
    assert_eq!(definitions.communicators, [world]);
}

#[test]
fn blocking_operations_span_their_call_wherever_blocks_are_cut() {
    let collective = Collective {
        function: WAIT,
        communicator: WORLD,
        sequence: 5,
        root: Some(1),
        bytes_sent: 3,
        bytes_received: 4,
    };
    let events = [
        (100, enter(SEND)),
        (100, send(1, true, 0)),
        (100, receive(None, true, 1)),
        (120, Leave),
        (120, received(1, None)),
        (200, enter(WAIT)),
        (200, Event::Collective { post: Post { index: 0, blocking: true }, collective }),
        (210, enter(SOLVE)),
        (220, Leave),
        (230, Leave),
    ];
    for cut in 0..events.len() {
        let trace = read(&[(0, &events[..cut]), (0, &events[cut..])]);
        let halves =
            ["Send 0>1 WORLD#7 Bytes(8) 0.0@100-0.0@120", "Receive 1>0 WORLD#7 Bytes(8) 0.0@100-0.0@120"];
        assert_eq!(trace.halves(), halves);
        assert_eq!(trace.participations(), ["MPI_Wait WORLD#5 0.0@200-0.0@230 root 1 sent 3 received 4"]);
    }
}

/// A block of one event is never read with the shortcuts for whole calls.
#[test]
fn whole_blocks_read_as_single_events_do() {
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut events = Vec::new();
        for at in (100..900).step_by(20) {
            match random.u8(..12) {
                0..3 => events.extend(blocking_send(at, random.u32(..2))),
                3..6 => events.extend(blocking_receive(at, random.u32(..2))),
                6 => {
                    events.extend(blocking_send(at, 1));
                    events.push((
                        at + 10,
                        Finished { posting: posting(0, at, 0), outcome: Outcome::Cancelled },
                    ));
                }
                7 => events.extend([(at, Alive), (at, send(1, true, 0))]),
                8 => events.extend([(at, enter(SOLVE)), (at, send(1, random.bool(), 0))]),
                _ => events.push((at, [enter(SOLVE), Leave, Pause, Resume][random.usize(..4)])),
            }
        }
        let singly: Vec<_> = events.chunks(1).map(|event| (0, event)).collect();
        assert_eq!(read(&[(0, &events)]).story(), read(&singly).story(), "seed {seed}");
    }
}

#[test]
fn requests_keep_their_posting_order_whichever_thread_ends_them() {
    let posts = [
        (100, enter(SEND)),
        (100, receive(None, false, 0)),
        (100, receive(Some(1), false, 1)),
        (100, send(1, false, 2)),
        (110, Leave),
    ];
    let waits = [
        (200, enter(WAIT)),
        (210, Leave),
        (210, Finished { posting: posting(0, 100, 2), outcome: Outcome::Completed }),
        (210, received(1, Some(posting(0, 100, 1)))),
        (300, enter(WAIT)),
        (310, Leave),
        (310, received(1, Some(posting(0, 100, 0)))),
    ];
    let expected = [
        "Receive 1>0 WORLD#7 Bytes(8) 0.0@100-0.1@310",
        "Receive 1>0 WORLD#7 Bytes(8) 0.0@100-0.1@210",
        "Send 0>1 WORLD#7 Bytes(8) 0.0@100-0.1@210",
    ];
    assert_eq!(read(&[(0, &posts), (1, &waits)]).halves(), expected);
    assert_eq!(read(&[(1, &waits), (0, &posts)]).halves(), expected);
}

#[test]
fn cancelled_operations_vanish_and_freed_ones_hold_their_place() {
    let finished = |ticks, index, outcome| Finished { posting: posting(0, ticks, index), outcome };
    let events = [
        (100, enter(SEND)),
        (100, send(1, true, 0)),
        (110, Leave),
        (110, finished(100, 0, Outcome::Cancelled)),
        (200, enter(SEND)),
        (200, send(1, false, 0)),
        (200, send(1, false, 1)),
        (200, receive(Some(1), false, 2)),
        (200, receive(Some(1), false, 3)),
        (200, send(0, false, 4)),
        (200, receive(None, false, 5)),
        (210, Leave),
        (210, finished(200, 0, Outcome::Cancelled)),
        (210, finished(200, 1, Outcome::Freed)),
        (210, finished(200, 2, Outcome::Cancelled)),
        (210, finished(200, 3, Outcome::Freed)),
        (210, finished(200, 5, Outcome::Freed)),
    ];
    let trace = read(&[(0, &events)]);
    let expected = [
        "Send 0>1 WORLD#7 Bytes(8) 0.0@200-0.0@200",
        "Receive 1>0 WORLD#7 Unrecorded(1) 0.0@200-0.0@200",
        "Send 0>0 WORLD#7 Bytes(8) 0.0@200-0.0@200",
    ];
    assert_eq!(trace.halves(), expected);
    let doubts: Vec<_> =
        trace.events.doubts.iter().map(|it| (it.since.0, it.pattern.peer, it.pattern.tag)).collect();
    assert_eq!(doubts, [(200, None, Some(7))], "nobody knows which message the wildcard took");
}

#[test]
fn counts_from_a_pause_come_before_later_halves() {
    let unrecorded =
        Event::Unrecorded { direction: Direction::Send, envelope: envelope(1), count: 40, posted: 100 };
    let pauses = [(50, Pause), (100, Resume), (100, unrecorded)];
    let trace = read(&[(0, &pauses), (0, &blocking_send(100, 1)), (0, &[(500, Pause)])]);
    assert_eq!(
        trace.calls(0, 0),
        "0 alive, 50 pause, 100 resume, 100 MPI_Send, 110 leave, 500 pause, 1000 alive"
    );
    let halves =
        ["Send 0>1 WORLD#7 Unrecorded(40) 0.0@100-0.0@100", "Send 0>1 WORLD#7 Bytes(8) 0.0@100-0.0@110"];
    assert_eq!(trace.halves(), halves);
    assert_eq!(trace.silences(), [(0, 500)]);
}

#[test]
fn an_operation_of_an_unrecorded_call_does_not_end_with_its_caller() {
    let trace = read(&[(0, &[(10, enter(SOLVE)), (100, Alive), (100, send(1, true, 0)), (900, Leave)])]);
    assert_eq!(trace.halves(), ["Send 0>1 WORLD#7 Bytes(8) 0.0@100-0.0@100"]);
}

#[test]
fn samples_transfers_names_and_notes_come_through() {
    let mut job = Job::on(&["alpha", "alpha"]);
    job.header.program = "solver".into();
    let counter = Definition::Counter { id: 1, name: "heat".into(), unit: "K".into() };
    let put = Event::Transfer { kind: TransferKind::Put, target: Some(1), bytes: 64 };
    job.ranks[0].records(&[counter, Definition::Thread { id: 1, name: "io".into() }]);
    job.ranks[0].events(1, &[(5, Event::Sample { counter: 1, value: 2.5 }), (5, put)]);
    for rank in &mut job.ranks {
        rank.records(&[RankRecord::Note { label: "MPI".into(), text: "MPICH".into() }]);
    }
    let trace = job.finalized().read();
    let (sample, transfer) = (trace.events.samples[0], trace.events.transfers[0]);
    assert_eq!((&*trace.definitions[sample.counter].name, sample.value), ("heat", 2.5));
    assert_eq!((transfer.moment, transfer.target, transfer.bytes), (sample.moment, Some(Rank(1)), 64));
    assert_eq!(trace.definitions[sample.moment.thread].name, "io");
    assert_eq!(
        trace.definitions.notes,
        [("Program".into(), "solver".into()), ("MPI".into(), "MPICH".into())]
    );
}

/// Rank 1's node has ticks of half a nanosecond, and a wall clock that is `wall_error` ahead.
/// It starts 40 ns before rank 0, and sends 100 ns after its start.
fn two_clocks(wall_error: i64, synchronised: bool) -> Whole {
    let mut job = Job::on(&["alpha", "beta"]);
    let start = ClockReading { ticks: 5000, steady_ns: 0, wall_ns: EPOCH - 40 + wall_error };
    job.ranks[1] = RankWriter::new(RUN, 1, 2, "beta", start);
    job.ranks[1].events(0, &blocking_send(5200, 0)).end(7000, Ending::Finalized);
    job.ranks[1].records(&[RankRecord::Clock(ClockReading { ticks: 7000, steady_ns: 1000, wall_ns: 0 })]);
    job.ranks[0].end(1000, Ending::Finalized);
    for (rank, ticks) in job.ranks.iter_mut().zip([0, 5080]).filter(|_| synchronised) {
        rank.records(&[RankRecord::Sync(ClockSync { ticks, reference_ns: EPOCH, error_ns: 1 })]);
    }
    job.read()
}

#[test]
fn clocks_are_corrected_and_count_from_the_earliest_start() {
    let trace = two_clocks(999_999, true);
    assert_eq!(trace.calls(0, 0), "40 alive, 1040 alive");
    assert_eq!(trace.calls(1, 0), "0 alive, 100 MPI_Send, 105 leave, 1000 alive");
    assert_eq!(trace.problems(), []);
}

#[test]
fn wall_clocks_stand_in_for_synchronisation_and_say_so() {
    let trace = two_clocks(50, false);
    assert_eq!(trace.calls(1, 0), "10 alive, 110 MPI_Send, 115 leave, 1010 alive");
    assert_eq!(trace.problem_kinds(), [ProblemKind::UnsynchronisedClocks]);
    let in_1970 = two_clocks(-EPOCH, false);
    assert_eq!(in_1970.calls(0, 0), "0 alive, 1000 alive");
    assert_eq!(in_1970.calls(1, 0), "0 alive, 100 MPI_Send, 105 leave, 1000 alive");
}

#[test]
fn a_trace_opens_through_any_file_however_it_was_renamed() {
    let (scratch, job) = (Scratch::new(), Job::ring(RUN));
    let expected = job.read().story();
    let assert_opens_as = |name: &str| {
        for file in scratch.file_names().into_iter().map(|file| scratch.join(file)) {
            assert_eq!(traceanalyzer::read::open(&file).unwrap().path(), scratch.join(name));
            assert_eq!(Whole::of(&file).story(), expected);
        }
    };
    job.write(&scratch, "app.stf");
    assert_opens_as("app.stf");
    fs::rename(scratch.join("app.stf"), scratch.join("first.stf")).unwrap();
    assert_opens_as("first.stf");
    for file in scratch.file_names() {
        let renamed = format!("last{}", &file[file.find('.').unwrap()..]);
        fs::rename(scratch.join(file), scratch.join(renamed)).unwrap();
    }
    assert_opens_as("last.stf");
}

#[test]
fn copies_and_other_runs_are_never_mixed_in() {
    let (scratch, job) = (Scratch::new(), Job::ring(RUN));
    let mut earlier = Job::of_run(RunId(1), &["alpha", "alpha", "beta"]);
    earlier.ranks[0].events(0, &blocking_send(555, 1));
    earlier.write(&scratch, "app.stf");
    job.write(&scratch, "copy.stf");
    let path = job.write(&scratch, "app.stf");
    fs::copy(job.part(&scratch, "app.stf", "beta"), job.part(&scratch, "app.stf", "beta-again")).unwrap();

    let trace = Whole::of(&path);
    assert_eq!((trace.story(), trace.problems()), (job.read().story(), vec![]));
    assert_eq!(traceanalyzer::read::open(&path).unwrap().files().len(), 4);
    assert_eq!(
        refusal(&earlier.part(&scratch, "app.stf", "beta")),
        "app.stf.0000000000000001.beta is a part of app.stf, which now belongs to another run"
    );
}

#[test]
fn blocks_may_follow_the_header() {
    let job = Job::ring(RUN);
    let blocks = job.ranks.iter().rev().flat_map(|rank| rank.blocks.concat());
    let file: Vec<u8> = job.header.encode().into_iter().chain(blocks).collect();
    assert_eq!(Whole::of(&Scratch::new().write("app.single.stf", file)).story(), job.read().story());
}
