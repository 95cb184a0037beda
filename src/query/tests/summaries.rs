use std::collections::{BTreeMap, BTreeSet};

use super::for_random_traces;
use super::generate::{Truth, rank_of};
use crate::model::*;
use crate::query::*;

#[test]
fn the_summary_equals_a_scan_of_the_main_threads() {
    for_random_traces(|trace, truth, random| {
        let (window, scope) = (TimeSpan::ALL, Scope::plain(trace.catalog()));
        assert_eq!(trace.ask(&SummaryRequest).unwrap(), summary(trace, truth, window, &scope));
        for _ in 0..4 {
            let (window, scope) = (truth.some_window(random), truth.some_scope(trace, random));
            let expected = summary(trace, truth, window, &scope);
            assert_eq!(trace.ask(&SummaryOf { window, scope }).unwrap(), expected);
        }
    });
}

fn summary(trace: &Trace, truth: &Truth, window: TimeSpan, Scope { filter, .. }: &Scope) -> Summary {
    let definitions = &trace.catalog().definitions;
    let (mut times, mut recorded) = (BTreeMap::<_, Nanos>::new(), BTreeSet::new());
    let mut functions = BTreeMap::<_, (u64, Nanos, Nanos)>::new();
    for stretch in truth.stretches.iter().filter(|stretch| definitions[stretch.thread].is_main()) {
        let kept = truth.kept(stretch, filter).into_iter();
        let open: Vec<_> =
            kept.map(|call| call.map_or(FunctionId::USER_CODE, |call| call.function)).collect();
        let time = stretch.span.clip(window).length();
        let Some(&innermost) = open.last().filter(|_| time > Nanos::ZERO) else { continue };
        let in_openmp = open.iter().any(|&function| definitions[function].class == TimeClass::OpenMp);
        let class = match definitions[innermost].class {
            TimeClass::Useful if in_openmp => TimeClass::OpenMp,
            class => class,
        };
        *times.entry(class).or_default() += time;
        recorded.insert(stretch.thread);
        functions.entry(innermost).or_default().1 += time;
        BTreeSet::from_iter(open).into_iter().for_each(|it| functions.entry(it).or_default().2 += time);
    }
    for call in
        truth.calls.iter().filter(|it| definitions[it.thread].is_main() && window.contains(it.span.start))
    {
        if filter.keeps_call(call.function, rank_of(call.thread), call.span.start) {
            functions.entry(call.function).or_default().0 += 1;
            recorded.insert(call.thread);
        }
    }
    let mut top_mpi: Vec<_> = (functions.into_iter())
        .filter(|&(function, _)| definitions[function].class == TimeClass::Mpi)
        .map(|(function, (calls, self_time, total_time))| FunctionTotals {
            function,
            rank: None,
            calls,
            self_time,
            total_time,
        })
        .collect();
    top_mpi.sort_by_key(|row| (std::cmp::Reverse(row.self_time), &definitions[row.function].name));
    top_mpi.truncate(8);

    let kept = truth.messages.iter().filter(|it| {
        !it.unmatched
            && window.contains(it.departure().or(it.arrival()).unwrap().time)
            && filter.keeps_message(trace, it)
    });
    let (matched, one_ended): (Vec<&Message>, Vec<_>) =
        kept.partition(|message| message.duration().is_some());
    let count = |wanted: fn(&Message) -> bool| truth.messages.iter().filter(|it| wanted(it)).count() as u64;
    let collectives = truth.collectives.iter().filter(|members| {
        window.contains(members.iter().map(|member| member.operation.posted.time).min().unwrap())
            && members.iter().any(|member| filter.keeps_participation(member))
    });
    let run = truth.stretches.iter().map(|stretch| stretch.span).reduce(TimeSpan::hull).unwrap();
    let time_in = |class| times.get(&class).copied().unwrap_or_default();
    Summary {
        ranks: truth.ranks,
        recorded_ranks: recorded.len() as u32,
        nodes: truth.ranks.min(3),
        duration: run.clip(window).length(),
        mpi: time_in(TimeClass::Mpi),
        openmp: time_in(TimeClass::OpenMp),
        other: time_in(TimeClass::Useful),
        not_recorded: Nanos::ZERO,
        messages: matched.len() as u64,
        message_bytes: matched.iter().map(|message| message.bytes).sum(),
        one_ended: one_ended.len() as u64,
        unmatched: count(|message| message.unmatched),
        reversed: count(|message| message.duration().is_some_and(|time| time < Nanos::ZERO)),
        collectives: collectives.count() as u64,
        top_mpi,
        top_counted: Vec::new(),
    }
}
