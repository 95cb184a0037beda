//! The searches for a call against a plain list of all calls.

use std::cmp::Reverse;

use fastrand::Rng;

use super::for_random_traces;
use super::generate::Truth;
use super::memory_reader::FUNCTIONS;
use crate::model::*;
use crate::query::*;

type Outline = (ThreadId, FunctionId, TimeSpan, Option<u32>);

fn outline(call: Call) -> Outline {
    (call.thread, call.function, call.span, call.depth)
}

/// Every call and stretch of user code, each thread's in the order that they begin in, and whether the scope has it.
fn all_calls(truth: &Truth, scope: &Scope) -> Vec<(Outline, bool)> {
    let mut next_call = 0;
    let begun = truth.stretches.iter().filter_map(|stretch| match stretch.stack.last() {
        None => {
            let is_shown = !stretch.span.is_empty()
                && scope.processes.of_thread(stretch.thread).is_some()
                && !truth.kept(stretch, &scope.filter).is_empty();
            Some(((stretch.thread, FunctionId::USER_CODE, stretch.span, None), is_shown))
        }
        Some(&position) if position == next_call => {
            next_call += 1;
            let call = &truth.calls[position];
            Some(((call.thread, call.function, call.span, Some(call.depth)), truth.shows_call(scope, call)))
        }
        Some(_) => None,
    });
    begun.collect()
}

fn some_function(truth: &Truth, scope: &Scope, random: &mut Rng) -> ShownFunction {
    scope.functions.of(match random.u8(0..6) {
        0 => FunctionId::USER_CODE,
        1 => FunctionId(random.u32(2..FUNCTIONS)),
        _ => random.choice(&truth.calls).unwrap().function,
    })
}

fn the_first_and_the_longest_call_equal_a_scan(trace: &Trace, truth: &Truth, random: &mut Rng) {
    for _ in 0..20 {
        let scope = truth.some_scope(trace, random);
        let (function, window) = (some_function(truth, &scope, random), truth.some_window(random));
        let all = all_calls(truth, &scope);
        // Among equals the one in the upper row wins.
        let rows = scope.processes.groups.iter().flat_map(|group| &group.threads);
        let is_wanted =
            |(call, is_shown): &&(Outline, bool)| *is_shown && scope.functions.of(call.1) == function;
        let wanted: Vec<_> = all.iter().filter(is_wanted).map(|(call, _)| *call).collect();
        let wanted: Vec<_> =
            rows.flat_map(|&row| wanted.iter().copied().filter(move |it| it.0 == row)).collect();

        let from = window.start;
        let first = wanted.iter().copied().min_by_key(|call| (call.2.start < from, call.2.start));
        assert_eq!(
            trace.ask(&FirstCall { from, function, scope: scope.clone() }).unwrap().map(outline),
            first
        );

        let touches =
            |call: &Outline| call.2.start < window.end && (call.2.start >= from || call.2.end > from);
        let longest =
            wanted.into_iter().filter(touches).min_by_key(|call| (Reverse(call.2.length()), call.2.start));
        assert_eq!(trace.ask(&LongestCall { function, window, scope }).unwrap().map(outline), longest);
    }
}

fn the_adjacent_call_equals_a_scan(trace: &Trace, truth: &Truth, random: &mut Rng) {
    for _ in 0..20 {
        let scope = truth.some_scope(trace, random);
        let all = all_calls(truth, &scope);
        let position = random.usize(0..all.len());
        let ((thread, _, span, depth), _) = all[position];
        if span.is_empty() {
            continue;
        }
        let from = trace.ask(&CallAt { lane: Lane { thread, depth }, time: span.start }).unwrap().unwrap();
        for function in [None, Some(some_function(truth, &scope, random))] {
            let is_wanted = |(call, is_shown): &&(Outline, bool)| {
                let fits =
                    function.map_or(call.3.is_some(), |function| scope.functions.of(call.1) == function);
                *is_shown && call.0 == thread && fits
            };
            let (earlier, later) =
                (all[..position].iter().rfind(is_wanted), all[position + 1..].iter().find(is_wanted));
            for (towards, expected) in [(Towards::Earlier, earlier), (Towards::Later, later)] {
                let found =
                    trace.ask(&AdjacentCall { from, towards, function, scope: scope.clone() }).unwrap();
                assert_eq!(found.map(outline), expected.map(|(call, _)| *call));
            }
        }
    }
}

/// In one test, since indexing the traces takes longer than asking them.
#[test]
fn searches_equal_a_scan_under_any_scope() {
    for_random_traces(|trace, truth, random| {
        the_first_and_the_longest_call_equal_a_scan(trace, truth, random);
        the_adjacent_call_equals_a_scan(trace, truth, random);
    });
}
