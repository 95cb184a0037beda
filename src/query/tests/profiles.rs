use std::collections::{BTreeMap, BTreeSet};

use super::for_random_traces;
use super::generate::{Stretch, rank_of};
use crate::model::*;
use crate::query::*;

#[test]
fn function_profiles_equal_a_scan() {
    for_random_traces(|trace, truth, random| {
        for _ in 0..20 {
            let (window, per_rank) = (truth.some_window(random), random.bool());
            let key = |thread, function| (per_rank.then(|| rank_of(thread)), function);
            let mut expected = BTreeMap::<_, (u64, Nanos, Nanos)>::new();
            for call in truth.calls.iter().filter(|call| window.contains(call.span.start)) {
                expected.entry(key(call.thread, call.function)).or_default().0 += 1;
            }
            for stretch in truth.stretches.iter().filter(|stretch| !stretch.span.clip(window).is_empty()) {
                let time = stretch.span.clip(window).length();
                expected.entry(key(stretch.thread, truth.function(stretch, None).unwrap())).or_default().1 +=
                    time;
                let open = stretch.stack.iter().map(|&call| truth.calls[call].function);
                for function in open.chain([FunctionId::USER_CODE]).collect::<BTreeSet<_>>() {
                    expected.entry(key(stretch.thread, function)).or_default().2 += time;
                }
            }
            expected.retain(|key, row| key.1 != FunctionId::USER_CODE || row.1 > Nanos::ZERO);

            let rows = trace.ask(&FunctionProfile { window, per_rank }).unwrap();
            assert!(rows.is_sorted_by_key(|row| (row.rank, std::cmp::Reverse(row.self_time))));
            let found =
                rows.iter().map(|row| ((row.rank, row.function), (row.calls, row.self_time, row.total_time)));
            assert_eq!(found.collect::<BTreeMap<_, _>>(), expected, "{window:?}");
        }
    });
}

#[test]
fn site_profiles_equal_a_scan() {
    for_random_traces(|trace, truth, random| {
        for _ in 0..10 {
            let window = truth.some_window(random);
            let mut expected = BTreeMap::<_, (u64, Nanos)>::new();
            for call in truth.calls.iter().filter(|call| window.contains(call.span.start)) {
                expected.entry((call.function, call.site)).or_default().0 += 1;
            }
            for stretch in truth.stretches.iter().filter(|stretch| !stretch.span.clip(window).is_empty()) {
                if let Some(Some(call)) = truth.shown(stretch, None) {
                    expected.entry((call.function, call.site)).or_default().1 +=
                        stretch.span.clip(window).length();
                }
            }
            let rows = trace.ask(&SiteProfile { window }).unwrap();
            let found = rows.iter().map(|row| ((row.function, row.site), (row.calls, row.self_time)));
            assert_eq!(found.collect::<BTreeMap<_, _>>(), expected);
        }
    });
}

#[test]
fn the_summary_equals_a_scan_of_the_main_threads() {
    for_random_traces(|trace, truth, _| {
        let definitions = &trace.catalog().definitions;
        let main = || truth.stretches.iter().filter(|stretch| definitions[stretch.thread].is_main());
        let class_of = |stretch: &Stretch| {
            let mut open = stretch.stack.iter().map(|&call| definitions[truth.calls[call].function].class);
            match definitions[truth.function(stretch, None).unwrap()].class {
                TimeClass::Useful if open.any(|class| class == TimeClass::OpenMp) => TimeClass::OpenMp,
                class => class,
            }
        };
        let time_in = |class| -> Nanos {
            main().filter(|stretch| class_of(stretch) == class).map(|stretch| stretch.span.length()).sum()
        };
        let count = |wanted: fn(&Message) -> bool| {
            truth.messages.iter().filter(|message| wanted(message)).count() as u64
        };
        let summary = trace.ask(&SummaryRequest).unwrap();
        let expected = Summary {
            top_counted: Vec::new(),
            ranks: truth.ranks,
            recorded_ranks: main().map(|stretch| stretch.thread).collect::<BTreeSet<_>>().len() as u32,
            nodes: truth.ranks.min(3),
            duration: truth
                .stretches
                .iter()
                .map(|stretch| stretch.span)
                .reduce(TimeSpan::hull)
                .unwrap()
                .length(),
            mpi: time_in(TimeClass::Mpi),
            openmp: time_in(TimeClass::OpenMp),
            other: time_in(TimeClass::Useful),
            not_recorded: Nanos::ZERO,
            messages: count(|message| message.duration().is_some()),
            message_bytes: truth.messages.iter().filter(|m| m.duration().is_some()).map(|m| m.bytes).sum(),
            one_ended: count(|message| message.duration().is_none() && !message.unmatched),
            unmatched: count(|message| message.unmatched),
            reversed: count(|message| message.duration().is_some_and(|time| time < Nanos::ZERO)),
            collectives: truth.collectives.len() as u64,
            top_mpi: summary.top_mpi.clone(),
        };
        assert_eq!(summary, expected);
        if truth.few_functions {
            assert_eq!(summary.top_mpi.iter().map(|row| row.self_time).sum::<Nanos>(), summary.mpi);
        }
    });
}
