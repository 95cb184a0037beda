//! Traces with gaps and flaws, small enough to work out by hand.

use super::memory_reader::{MemoryReader, thread};
use crate::model::CallChange::{Alive, Pause, Resume};
use crate::model::*;
use crate::query::*;

fn enter(function: u32) -> CallChange {
    CallChange::Enter(FunctionId(function), SiteId::UNKNOWN)
}

fn leave(function: u32) -> CallChange {
    CallChange::Leave(Some(FunctionId(function)))
}

fn with_calls(events: &[(i64, CallChange)]) -> Trace {
    let calls =
        events.iter().map(|&(time, change)| CallEvent { time: Time(time), thread: thread(0, 0), change });
    MemoryReader::new(1, vec![Batch { calls: calls.collect(), ..Batch::default() }]).open()
}

/// Function, calls, self time and total time, by function.
fn profile(trace: &Trace) -> Vec<(u32, u64, i64, i64)> {
    let rows = trace.ask(&FunctionProfile::whole(trace.catalog(), false)).unwrap();
    let mut rows: Vec<_> =
        rows.iter().map(|r| (r.function.0, r.calls, r.self_time.0, r.total_time.0)).collect();
    rows.sort();
    rows
}

fn problems(trace: &Trace) -> Vec<ProblemKind> {
    trace.catalog().problems.iter().map(|problem| problem.kind).collect()
}

fn call_at(trace: &Trace, time: i64) -> Call {
    let lane = Lane { thread: thread(0, 0), depth: None };
    trace.ask(&CallAt { lane, time: Time(time) }).unwrap().unwrap()
}

#[test]
fn a_gap_is_never_user_code() {
    let trace =
        with_calls(&[(0, Alive), (10, enter(5)), (20, Pause), (50, leave(5)), (70, Resume), (100, Alive)]);
    assert_eq!(profile(&trace), [(0, 0, 40, 50), (5, 1, 10, 10)]);
    let summary = trace.ask(&SummaryRequest).unwrap();
    assert_eq!((summary.total(), summary.not_recorded), (Nanos(50), Nanos(50)));
    assert_eq!(call_at(&trace, 60).function, FunctionId::NOT_RECORDED);
    // Nor does it pass to the caller of a rejected call, in the sums or in a scan.
    for filter in ["funcfilter(!fg(f5))", "funcfilter(!start(10ns))"] {
        let scope =
            Scope::new(trace.catalog(), Choices { filter: filter.into(), ..Choices::default() }).unwrap();
        let summary = trace.ask(&SummaryOf { window: TimeSpan::new(Time(15), Time(80)), scope }).unwrap();
        assert_eq!((summary.total(), summary.not_recorded), (Nanos(15), Nanos(50)));
    }
    assert_eq!(problems(&trace), []);
}

#[test]
fn an_open_call_ends_at_the_last_time_and_is_marked() {
    let trace = with_calls(&[(0, enter(2)), (5, leave(2)), (10, enter(4)), (90, Alive)]);
    assert_eq!(profile(&trace), [(0, 0, 5, 90), (2, 1, 5, 5), (4, 1, 80, 80)]);
    assert_eq!([1, 50].map(|time| call_at(&trace, time).unfinished), [false, true]);
    assert_eq!(problems(&trace), [ProblemKind::OpenCall]);
    assert_eq!(trace.catalog().problems[0].places, [Moment { thread: thread(0, 0), time: Time(10) }]);
}

#[test]
fn leaves_that_cross_and_times_that_go_back_are_reported() {
    let trace =
        with_calls(&[(0, enter(5)), (10, enter(2)), (30, leave(5)), (25, leave(2)), (i64::MIN, Alive)]);
    assert_eq!(profile(&trace), [(2, 1, 20, 20), (5, 1, 10, 30)]);
    assert_eq!(problems(&trace), [ProblemKind::MismatchedLeave, ProblemKind::TimeGoesBack]);
}

#[test]
fn calls_beyond_the_depth_limit_count_for_their_caller() {
    let depth = limits::MAX_CALL_DEPTH as i64 + 10;
    let events: Vec<_> =
        (0..2 * depth).map(|time| (time, if time < depth { enter(5) } else { leave(5) })).collect();
    let trace = with_calls(&events);
    assert_eq!(profile(&trace), [(5, limits::MAX_CALL_DEPTH as u64, 2 * depth - 1, 2 * depth - 1)]);
    assert_eq!(problems(&trace), [ProblemKind::Unsupported]);
}

#[test]
fn where_calls_meet_a_send_belongs_to_the_later_and_a_receive_to_the_earlier() {
    let trace = with_calls(&[(0, enter(2)), (10, leave(2)), (10, enter(4)), (20, leave(4))]);
    let moment = Moment { thread: thread(0, 0), time: Time(10) };
    let function = |direction| trace.ask(&CallOfMoment { moment, direction }).unwrap().unwrap().function.0;
    assert_eq!([Direction::Send, Direction::Receive].map(function), [4, 2]);
}

/// The departure and arrival of each message from rank 0 to rank 1, and whether any is unmatched.
fn pairs(
    sends: &[(i64, u64)],
    receives: &[(i64, u64)],
    silences: Vec<Silence>,
) -> (Vec<[Option<i64>; 2]>, bool) {
    let envelope = Envelope { sender: Rank(0), receiver: Rank(1), communicator: CommunicatorId(0), tag: 0 };
    let half = |direction, rank, &(time, unrecorded): &(i64, u64)| Half {
        direction,
        envelope,
        operation: Operation::at(Moment { thread: thread(rank, 0), time: Time(time) }),
        order: 0,
        content: if unrecorded > 0 { HalfContent::Unrecorded(unrecorded) } else { HalfContent::Bytes(8) },
    };
    let halves = (sends.iter().map(|send| half(Direction::Send, 0, send)))
        .chain(receives.iter().map(|receive| half(Direction::Receive, 1, receive)));
    let trace =
        MemoryReader::new(2, vec![Batch { halves: halves.collect(), silences, ..Batch::default() }]).open();
    let messages = trace.ask(&ScopedArrows(LinksIn::whole(trace.catalog(), 99))).unwrap().items;
    let mut ends: Vec<_> =
        messages.iter().map(|m| [m.departure(), m.arrival()].map(|end| Some(end?.time.0))).collect();
    ends.sort();
    (ends, problems(&trace) == [ProblemKind::UnmatchedMessage])
}

#[test]
fn unrecorded_messages_keep_their_place_in_the_order() {
    let many = 1 << 60;
    let found = pairs(&[(1, 0), (2, many), (3, 0)], &[(11, many), (12, 0), (13, 0)], Vec::new());
    assert_eq!(found, (vec![[None, Some(12)], [Some(1), None], [Some(3), Some(13)]], false));
}

#[test]
fn halves_after_a_loss_are_never_matched_and_are_no_fault() {
    let (sends, receives) = ([(1, 0), (9, 0)], [(11, 0), (12, 0), (13, 0)]);
    let found = pairs(&sends, &receives, vec![Silence { rank: Rank(0), since: Time(1) }]);
    assert_eq!(
        found,
        (vec![[None, Some(12)], [None, Some(13)], [Some(1), Some(11)], [Some(9), None]], false)
    );
    let found = pairs(&sends, &receives, Vec::new());
    assert_eq!(found, (vec![[None, Some(13)], [Some(1), Some(11)], [Some(9), Some(12)]], true));
}
