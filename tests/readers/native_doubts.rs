//! Receives whose end is not in the trace never shift the pairs of later ones.

use trace_format::*;

use crate::common::Scratch;
use crate::native_writer::*;

/// Rank 0 posts a receive at 50 that never ends. Rank 1 sends with these tags at 100, 200 and so on; rank 0
/// receives with those, each ending 60 later. Returns when the matched messages departed and arrived.
fn matched(
    pattern: (Option<u32>, Option<u32>),
    blocking: bool,
    sent: &[u32],
    got: &[u32],
    killed: bool,
) -> Vec<[i64; 2]> {
    let mut job = Job::on(&["alpha", "alpha"]);
    let pattern = Pattern { communicator: WORLD, source: pattern.0, tag: pattern.1 };
    let pending = [
        (50, enter(RECV)),
        (50, Event::Receive { post: Post { index: 0, blocking }, pattern }),
        (55, Event::Leave),
    ];
    job.ranks[0].events(1, &pending[..if blocking { 2 } else { 3 }]);
    let tagged = |tag, (ticks, mut event)| {
        if let Event::Send { envelope, .. } | Event::Received { envelope, .. } = &mut event {
            envelope.tag = tag;
        }
        (ticks, event)
    };
    for (at, &tag) in (100..).step_by(100).zip(sent) {
        job.ranks[1].events(0, &blocking_send(at, 0).map(|event| tagged(tag, event)));
    }
    for (at, &tag) in (150..).step_by(100).zip(got) {
        job.ranks[0].events(0, &blocking_receive(at, 1).map(|event| tagged(tag, event)));
    }
    let messages = messages(&if killed { job } else { job.finalized() }.open(&Scratch::new()));
    assert!(messages.iter().all(|message| !message.unmatched), "{messages:?}");
    let mut times: Vec<_> =
        messages.iter().filter_map(|it| Some([it.departure()?.time.0, it.arrival()?.time.0])).collect();
    times.sort();
    times
}

#[test]
fn only_what_the_pending_receive_could_have_taken_stays_one_ended() {
    for (blocking, killed) in [(false, true), (true, true), (false, false)] {
        let matched = |pattern| matched(pattern, blocking, &[7, 8, 7], &[8, 7], killed);
        assert_eq!(matched((None, Some(7))), [[200, 160]]);
        assert_eq!(matched((Some(1), None)).len(), usize::from(!killed));
        assert_eq!(matched((None, None)).len(), usize::from(!killed));
    }
}

#[test]
fn a_pending_receive_without_wildcards_holds_its_place() {
    assert_eq!(matched((Some(1), Some(7)), false, &[7, 7], &[7], true), [[200, 160]]);
}

#[test]
fn a_pending_receive_for_something_else_changes_nothing() {
    for pattern in [(Some(0), None), (None, Some(9))] {
        assert_eq!(matched(pattern, false, &[7, 7], &[7, 7], true), [[100, 160], [200, 260]]);
    }
}

#[test]
fn where_all_sends_are_accounted_for_the_pending_receive_took_none() {
    assert_eq!(matched((None, None), false, &[7, 7], &[7, 7], false), [[100, 160], [200, 260]]);
    assert_eq!(matched((None, None), false, &[7, 7], &[7, 7], true), [[0; 2]; 0], "a send may be lost too");
}
