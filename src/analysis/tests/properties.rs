use std::collections::BTreeMap;

use fastrand::Rng;

use super::program::{Outcome, Program, Round, function};
use crate::analysis::*;
use crate::model::*;
use crate::query::{Request, Trace};

fn for_random_runs(check: impl Fn(&Program, &Outcome, &Trace, &mut Rng)) {
    for seed in 0..12 {
        println!("seed {seed}");
        let mut random = Rng::with_seed(seed);
        let program = Program::random(&mut random);
        let outcome = program.run(|_, usual| usual, false);
        let recorded = outcome.recorded();
        if seed % 2 == 1 {
            // These then answer from what was kept.
            ask(&recorded.open(), Prepare);
        }
        check(&program, &outcome, &recorded.open(), &mut random);
    }
}

fn ask<T, R: Request<Answer = Analysed<T>>>(trace: &Trace, request: R) -> T {
    trace.ask(&request).unwrap().unwrap()
}

fn diagnose(trace: &Trace, window: TimeSpan) -> Diagnosis {
    ask(trace, Diagnose { window, skipped: Default::default() })
}

fn windows(trace: &Trace, random: &mut Rng) -> Vec<TimeSpan> {
    let end = trace.catalog().span.end.0;
    let some = (0..5).map(|_| {
        let start = random.i64(0..end);
        TimeSpan::new(Time(start), Time(start + random.i64(1..=end >> random.clone().u8(0..8))))
    });
    some.chain([TimeSpan::ALL]).collect()
}

#[test]
fn waits_and_their_shading_are_those_of_the_simulation() {
    for_random_runs(|_, outcome, trace, random| {
        for window in windows(trace, random) {
            let (mut expected, mut found) =
                (BTreeMap::<_, (Nanos, u64)>::new(), BTreeMap::<_, (Nanos, u64)>::new());
            for &(rank, kind, _, span) in outcome.waits.iter().filter(|wait| !wait.3.clip(window).is_empty())
            {
                let sum = expected.entry((rank, kind)).or_default();
                *sum = (sum.0 + span.clip(window).length(), sum.1 + 1);
            }
            for row in ask(trace, WaitProfile(window)) {
                let sum = found.entry((row.rank.index(), row.kind)).or_default();
                *sum = (sum.0 + row.time, sum.1 + row.count);
            }
            assert_eq!(found, expected, "{window:?}");

            let request = WaitShading {
                window: window.clip(trace.catalog().span),
                columns: 20,
                threads: vec![ThreadId(1)],
            };
            for (column, share) in &ask(trace, request)[0] {
                let waited: Nanos =
                    outcome.waits.iter().filter(|it| it.0 == 1).map(|it| it.3.clip(*column).length()).sum();
                assert!((waited.share_of(column.length()) as f32 - share).abs() < 1e-6);
            }
        }
    });
}

fn assert_conserved(trace: &Trace, window: TimeSpan) {
    let diagnosis = diagnose(trace, window);
    let costs: f64 = diagnosis.causes.iter().map(|cause| cause.direct + cause.indirect).sum();
    let waiting = diagnosis.waits.into_iter().sum::<Nanos>().0 as f64;
    assert!((costs - waiting).abs() <= 1e-9 * waiting, "{costs}, not {waiting}, in {window:?}");
    let length = window.clip(trace.catalog().span).length();
    assert_eq!(ask(trace, PathProfile(window)).iter().map(|&(_, time)| time).sum::<Nanos>(), length);
}

#[test]
fn costs_add_up_to_all_waiting_and_the_critical_path_to_the_run_time() {
    for_random_runs(|_, outcome, trace, random| {
        windows(trace, random).into_iter().for_each(|window| assert_conserved(trace, window));
        let path = ask(trace, CriticalPath { window: TimeSpan::ALL, most: u32::MAX });
        assert_eq!(TimeSpan::new(path[0].span.start, path[path.len() - 1].span.end), trace.catalog().span);
        assert!(path.windows(2).all(|pair| pair[0].span.end == pair[1].span.start));
        let waits_on_it = |&(rank, .., span): &(usize, _, _, TimeSpan)| {
            path.iter().any(|it| it.thread.index() == rank && !it.span.clip(span).is_empty())
        };
        assert!(!outcome.waits.iter().any(waits_on_it));
        assert!(
            ask(trace, CriticalPath { window: TimeSpan::ALL, most: 9 }).iter().all(|it| path.contains(it))
        );
        assert!(
            diagnose(trace, TimeSpan::ALL).findings.iter().all(|it| it.severity == Severity::Performance)
        );
    });
}

#[test]
fn clocks_that_disagree_break_none_of_that() {
    for_random_runs(|_, outcome, _, random| {
        let (mut recorded, offsets) = (outcome.recorded(), [0; 7].map(|_| Nanos(random.i64(0..900))));
        let shift = |moment: &mut Moment| moment.time = moment.time + offsets[moment.thread.index()];
        let batch = &mut recorded.batch;
        batch.calls.iter_mut().for_each(|event| event.time = event.time + offsets[event.thread.index()]);
        let ends = batch.messages.iter_mut().flat_map(|it| [&mut it.send, &mut it.receive]).flatten();
        let operations = ends
            .map(|end| &mut end.operation)
            .chain(batch.participations.iter_mut().map(|it| &mut it.operation));
        operations.flat_map(|it| [&mut it.posted, &mut it.completed]).for_each(shift);
        let trace = recorded.open();
        windows(&trace, random).into_iter().for_each(|window| assert_conserved(&trace, window));
        assert!(diagnose(&trace, TimeSpan::ALL).limits[0].contains("clocks"));
    });
}

#[test]
fn predictions_equal_a_run_of_the_changed_program() {
    for_random_runs(|program, outcome, trace, random| {
        let work = Target::Function(function("work"));
        let predicted = |change| ask(trace, WhatIf { window: TimeSpan::ALL, change }).predicted;
        assert_eq!(predicted(Change::IdealNetwork), program.run(|_, usual| usual, true).length());
        assert_eq!(predicted(Change::Faster(work, 2.0)), program.run(|_, usual| usual / 2, false).length());
        assert_eq!(
            predicted(Change::Faster(work, 1.0 / 3.0)),
            program.run(|_, usual| usual * 3, false).length()
        );
        assert_eq!(predicted(Change::Faster(work, 1.0)), outcome.length());
        for window in windows(trace, random) {
            let same = ask(trace, WhatIf { window, change: Change::Faster(work, 1.0) });
            assert_eq!(
                [same.real, same.predicted],
                [window.clip(trace.catalog().span).length(); 2],
                "{window:?}"
            );
            let Some(it) = diagnose(trace, window).efficiency else { continue };
            assert!(it.named().iter().all(|(_, value)| (0.0..=1.0).contains(value)), "{it:?}");
            assert!((it.parallel - it.load_balance * it.serialisation * it.transfer).abs() < 1e-9);
        }
    });
}

/// Rank 1 of four is late by 2 µs in each of ten rounds, and passes that down a pipeline.
#[test]
fn a_delay_is_followed_to_where_it_began() {
    let times = [[1000, 0], [3000, 0], [1000, 0], [1000, 0]];
    let pipeline = (1..3).map(|from| Round::Message { from, to: from + 1, is_large: false, transfer: 2 });
    let barrier = Round::Collective { name: "MPI_Barrier", root: 0, transfer: 2 };
    let first = Round::Message { from: 0, to: 1, is_large: false, transfer: 2 };
    let round = [Round::Compute(times.into()), first].into_iter().chain(pipeline).chain([barrier]);
    let program = Program { ranks: 4, rounds: round.cycle().take(50).collect() };
    let outcome = program.run(|_, usual| usual, false);
    let recorded = outcome.recorded();
    let trace = recorded.open();

    let diagnosis = diagnose(&trace, TimeSpan::ALL);
    assert_eq!(diagnosis.findings.len(), 1);
    let message = &diagnosis.findings[0].message;
    assert!(
        message.starts_with("Rank 1 computes 3.0 times as long as the others before app.c:2; others wait 6"),
        "{message}"
    );
    let cause = diagnosis.causes[0];
    assert!(cause.indirect > cause.direct && cause.cost() > Nanos(59_000), "{cause:?}");

    let &(rank, .., span) =
        outcome.waits.iter().rfind(|wait| wait.1 == WaitKind::Barrier && wait.0 == 0).unwrap();
    let chain = ask(&trace, WhyWaiting { thread: ThreadId(rank as u32), span }).unwrap();
    assert_eq!(chain.waits.iter().map(|(thread, _)| thread.0).collect::<Vec<_>>(), [0, 3, 2]);
    assert_eq!((chain.thread, chain.phase), (ThreadId(1), cause.phase));

    let predicted = |change| ask(&trace, WhatIf { window: TimeSpan::ALL, change }).predicted;
    assert_eq!(outcome.length() - predicted(Change::Faster(Target::Phase(cause.phase), 3.0)), Nanos(20_000));
    let balanced = predicted(Change::Balanced(Target::Function(FunctionId::USER_CODE)));
    assert!((outcome.length() - balanced).0.abs_diff(15_000) < 100, "{balanced}");
}
