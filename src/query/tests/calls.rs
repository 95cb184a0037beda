use std::collections::{BTreeMap, BTreeSet};

use super::for_random_traces;
use super::generate::{Stretch, Truth, rank_of};
use crate::model::*;
use crate::query::*;

fn outline(call: Call) -> (FunctionId, TimeSpan, Option<u32>) {
    (call.function, call.span, call.depth)
}

fn true_outline(
    truth: &Truth,
    stretch: &Stretch,
    depth: Option<u32>,
) -> Option<(FunctionId, TimeSpan, Option<u32>)> {
    let user_code = (FunctionId::USER_CODE, stretch.span, None);
    Some(truth.shown(stretch, depth)?.map_or(user_code, |call| (call.function, call.span, Some(call.depth))))
}

#[test]
fn the_call_at_a_time_equals_a_scan() {
    for_random_traces(|trace, truth, random| {
        for _ in 0..100 {
            let (thread, time) = (random.choice(&truth.stretches).unwrap().thread, truth.some_time(random));
            let lane = Lane { thread, depth: random.bool().then(|| random.u32(0..3)) };
            let own = || truth.stretches.iter().filter(|stretch| stretch.thread == thread);
            let under_pointer = own().find(|stretch| stretch.span.contains(time));
            let expected = under_pointer.and_then(|stretch| true_outline(truth, stretch, lane.depth));
            assert_eq!(trace.ask(&CallAt { lane, time }).unwrap().map(outline), expected);
        }
    });
}

#[test]
fn details_equal_a_scan() {
    for_random_traces(|trace, truth, random| {
        // With tied times a moment touches several calls; `faults` covers which one wins.
        for _ in 0..if truth.distinct_times { 40 } else { 0 } {
            let position = random.usize(0..truth.calls.len());
            let wanted = &truth.calls[position];
            let (thread, span) = (wanted.thread, wanted.span);
            let lane = Lane { thread, depth: Some(wanted.depth) };
            let call = trace.ask(&CallAt { lane, time: span.start }).unwrap().unwrap();
            assert_eq!((call.site, call.span, call.unfinished), (wanted.site, span, false));
            let details = trace.ask(&DetailsOf { call, scope: Scope::plain(trace.catalog()) }).unwrap();

            let own = truth.stretches.iter().filter(|stretch| stretch.stack.last() == Some(&position));
            assert_eq!(details.self_time, own.map(|stretch| stretch.span.length()).sum());
            let alike =
                truth.calls.iter().filter(|other| (other.thread, other.function) == (thread, call.function));
            assert_eq!(details.calls, alike.count() as u64);

            let (start, end) = (Moment { thread, time: span.start }, Moment { thread, time: span.end });
            let transfers = truth.transfers.iter().filter(|transfer| transfer.moment == start);
            assert_eq!(details.transfers.iter().collect::<BTreeSet<_>>(), transfers.collect());

            let mut samples: Vec<_> =
                truth.samples.iter().filter(|s| s.moment.thread == thread && s.moment <= end).collect();
            samples.sort_by_key(|sample| sample.moment);
            let latest: BTreeMap<_, _> =
                samples.into_iter().map(|sample| (sample.counter, *sample)).collect();
            assert_eq!(details.counters, latest.into_values().collect::<Vec<_>>());

            if call.function.0 % 2 == 0 {
                for (moment, direction) in [(start, Direction::Send), (end, Direction::Receive)] {
                    assert_eq!(trace.ask(&CallOfMoment { moment, direction }).unwrap(), Some(call));
                }
            }
        }
    });
}

#[test]
fn a_costly_call_lies_on_the_thread_with_the_most_time_in_its_function() {
    for_random_traces(|trace, truth, random| {
        let function = random.choice(&truth.calls).unwrap().function;
        let own = || truth.stretches.iter().filter(|stretch| truth.function(stretch, None) == Some(function));
        let time_of = |thread| own().filter(|s| s.thread == thread).map(|s| s.span.length()).sum::<Nanos>();
        let call = trace.ask(&CostlyCall { function }).unwrap().unwrap();
        assert_eq!(call.function, function);
        assert_eq!(Some(time_of(call.thread)), (0..truth.ranks * 2).map(ThreadId).map(time_of).max());
        if truth.stretches.iter().filter(|stretch| stretch.thread == call.thread).count() < 256 {
            let longest = own().filter(|s| s.thread == call.thread).max_by_key(|s| s.span.length()).unwrap();
            assert_eq!(Some(outline(call)), true_outline(truth, longest, None));
        }
    });
}

#[test]
fn a_groups_costly_call_is_of_its_costliest_member_in_the_process_group() {
    for_random_traces(|trace, truth, random| {
        let mut choices = Choices::default();
        choices.functions.collapsed.insert("MPI".into());
        let scope = Scope::new(trace.catalog(), choices).unwrap();
        let (window, rank) =
            (truth.some_window(random), rank_of(random.choice(&truth.calls).unwrap().thread));
        let (group, mut times) = (scope.functions.of(FunctionId(2)), BTreeMap::<FunctionId, Nanos>::new());
        for stretch in truth.stretches.iter().filter(|it| rank_of(it.thread) == rank) {
            let member = truth.function(stretch, None).filter(|&it| scope.functions.of(it) == group);
            member
                .into_iter()
                .for_each(|it| *times.entry(it).or_default() += stretch.span.clip(window).length());
        }
        let request = CostlyCallOf { window, scope, function: group, group: Some(ProcessGroupId(rank.0)) };
        let found = trace.ask(&request).unwrap().inspect(|call| assert_eq!(rank_of(call.thread), rank));
        assert_eq!(
            found.map_or(Nanos::ZERO, |call| times[&call.function]),
            times.into_values().max().unwrap_or_default()
        );
    });
}
