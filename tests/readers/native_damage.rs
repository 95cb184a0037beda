//! Our own traces of jobs that did not finish, and with files or blocks gone.

use std::fs;

use trace_format::Event::Leave;
use trace_format::*;
use traceanalyzer::model::ProblemKind::*;
use traceanalyzer::model::Rank;

use crate::common::Scratch;
use crate::native_writer::*;
use crate::whole::{Whole, refusal};

/// The number of the ring's block with the calls at tick 200.
const SECOND_ROUND: usize = 3;

#[test]
fn a_killed_rank_stays_in_its_call_until_its_last_sign_of_life() {
    let mut job = Job::on(&["alpha"]);
    job.ranks[0].events(0, &blocking_send(100, 0)[..2]).records(&[RankRecord::Clock(reading(900))]);
    let trace = job.read();
    assert_eq!(trace.calls(0, 0), "0 alive, 100 MPI_Send, 900 alive");
    assert_eq!(trace.halves(), ["Send 0>0 WORLD#7 Bytes(8) 0.0@100-0.0@100"]);
    assert_eq!(trace.silences(), [(0, 100)]);
    let message =
        "The trace has no end for rank 0: the job was killed, is still running, or could not write.";
    assert_eq!(trace.problems(), [(UnfinishedRank, message)]);
    assert_eq!(trace.moment(trace.problems[0].places[0]), "0.0@900");
}

#[test]
fn each_way_of_ending_is_one_problem() {
    let mut job = Job::on(&["alpha"; 5]);
    let endings = [Ending::Signal(15), Ending::Abort(3), Ending::Signal(15), Ending::Exit, Ending::Finalized];
    job.ranks.iter_mut().zip(endings).for_each(|(rank, ending)| _ = rank.end(10, ending));
    let expected = [
        (UnfinishedRank, "MPI_Abort was called on rank 1, with error code 3."),
        (UnfinishedRank, "Signal 15 (SIGTERM) ended ranks 0, 2."),
        (UnfinishedRank, "The program exited without MPI_Finalize on rank 3."),
    ];
    assert_eq!(job.read().problems(), expected);
}

#[test]
fn a_missing_part_silences_its_ranks() {
    let (scratch, job) = (Scratch::new(), Job::ring(RUN));
    let path = job.write(&scratch, "app.stf");
    fs::remove_file(job.part(&scratch, "app.stf", "alpha.example.org")).unwrap();
    let trace = Whole::of(&path);
    assert_eq!(trace.problem_kinds(), [MissingRank]);
    assert_eq!(trace.problems[0].ranks, [Rank(0), Rank(1)]);
    assert_eq!(trace.silences(), [(0, 0), (1, 0)]);
    assert_eq!(trace.calls(2, 0), job.read().calls(2, 0));

    fs::remove_file(job.part(&scratch, "app.stf", "beta")).unwrap();
    let message =
        "app.stf has no data: its files app.stf.000000000000abcd.* are missing, or are still empty.";
    assert_eq!(Whole::of(&path).problems(), [(MissingFile, message)]);
}

#[test]
fn a_lost_torn_or_damaged_block_is_a_gap_and_later_ones_are_read() {
    type Damage = fn(&mut Vec<u8>);
    let damages: [(Damage, &[_]); 3] = [
        (|block| block.clear(), &[LostEvents]),
        (|block| block.truncate(55), &[DamagedFile, LostEvents]),
        (|block| block[55] ^= 1, &[LostEvents]),
    ];
    for (damage, kinds) in damages {
        let mut job = Job::ring(RUN);
        damage(&mut job.ranks[0].blocks[SECOND_ROUND]);
        let trace = job.read();
        assert_eq!(
            trace.calls(0, 0),
            "0 alive, 100 MPI_Send, 110 leave, 120 MPI_Recv, 130 leave, 130 pause, \
             300 resume, 300 MPI_Send, 310 leave, 320 MPI_Recv, 330 leave, 1000 alive"
        );
        assert_eq!(trace.calls(1, 0), Job::ring(RUN).read().calls(1, 0));
        assert_eq!((trace.silences(), trace.problem_kinds()), (vec![(0, 130)], kinds.to_vec()));
    }
}

#[test]
fn a_gap_closes_open_calls_on_its_own_thread_only() {
    let mut job = Job::on(&["alpha"]);
    let rank = &mut job.ranks[0];
    rank.events(0, &[(10, enter(SOLVE))]).events(1, &[(20, enter(RECV))]);
    rank.events(1, &[(30, Leave), (40, enter(WAIT))]).blocks.pop();
    rank.events(1, &[(50, Leave), (60, enter(SEND)), (70, Leave)]).events(0, &[(80, Leave)]);
    let trace = job.finalized().read();
    assert_eq!(trace.calls(0, 0), "0 alive, 10 solve, 80 leave, 1000 alive");
    assert_eq!(trace.calls(0, 1), "20 MPI_Recv, 20 leave, 20 pause, 50 resume, 60 MPI_Send, 70 leave");
}

#[test]
fn the_time_of_a_lost_last_block_is_not_user_code() {
    let mut job = Job::ring(RUN);
    job.ranks[0].blocks.remove(SECOND_ROUND + 1);
    assert!(job.read().calls(0, 0).ends_with("230 leave, 230 pause, 1000 resume, 1000 alive"));
}

#[test]
fn events_that_the_collector_dropped_are_a_gap() {
    let mut job = Job::on(&["alpha"]);
    job.ranks[0].events(0, &[(10, enter(SEND)), (50, Event::Lost { events: 9 }), (60, Leave)]);
    let trace = job.finalized().read();
    assert_eq!(trace.calls(0, 0), "0 alive, 10 MPI_Send, 10 leave, 10 pause, 50 resume, 1000 alive");
    assert_eq!((trace.silences(), trace.problem_kinds()), (vec![(0, 10)], vec![LostEvents]));
}

#[test]
fn lost_definitions_leave_nameless_calls() {
    let mut job = Job::ring(RUN);
    job.ranks[2].blocks.remove(1);
    let trace = job.read();
    assert!(trace.calls(2, 0).starts_with("0 alive, 100 Function 1, 110 leave"), "{}", trace.calls(2, 0));
    assert_eq!((trace.silences(), trace.problem_kinds()), (vec![(2, 0)], vec![LostEvents, DamagedFile]));
}

#[test]
fn a_rank_without_its_start_borrows_the_only_clock() {
    let mut job = Job::on(&["alpha", "alpha"]);
    job.ranks[1].events(0, &blocking_send(100, 0)).blocks.remove(0);
    assert_eq!(job.finalized().read().calls(1, 0), "100 MPI_Send, 110 leave, 1000 alive");
}

#[test]
fn a_part_cut_anywhere_gives_a_beginning_of_the_run_and_a_problem() {
    let (scratch, job) = (Scratch::new(), Job::ring(RUN));
    let (path, part) = (job.write(&scratch, "app.stf"), job.part(&scratch, "app.stf", "beta"));
    let (bytes, whole) = (fs::read(&part).unwrap(), Whole::of(&path).calls(2, 0));
    for length in 0..bytes.len() {
        fs::write(&part, &bytes[..length]).unwrap();
        let trace = Whole::of(&path);
        let calls = trace.calls(2, 0);
        let before_end = calls.rsplit_once(", ").map_or("", |(before, _)| before);
        assert!(whole.starts_with(before_end), "{length}: {calls}");
        assert!(trace.problems.iter().any(|problem| problem.ranks.contains(&Rank(2))), "{length}");
    }
    assert_eq!(
        Whole::of(&path).problems()[0],
        (CutFile, "app.stf.000000000000abcd.beta is cut short, or still being written.")
    );
}

#[test]
fn a_header_that_cannot_be_used_is_refused_with_the_cause() {
    let scratch = Scratch::new();
    let header = |ranks| Header { run: RUN, ranks, ..Header::default() }.encode();
    let changed = |position: usize, byte| {
        let mut bytes = header(1);
        bytes[position] = byte;
        bytes
    };
    let cases = [
        (header(1)[..5].to_vec(), "is cut short"),
        (header(1)[..22].to_vec(), "is cut short"),
        (changed(21, 0xFF), "is damaged: a checksum does not match"),
        (changed(8, 9), "has format version 9, and this traceanalyzer reads up to 1; use a newer one"),
        (header(u32::MAX), "has 4,294,967,295 ranks; a trace has 1 to 1,048,576"),
    ];
    for (bytes, cause) in cases {
        assert_eq!(refusal(&scratch.write("app.stf", bytes)), format!("app.stf {cause}"));
    }
}
