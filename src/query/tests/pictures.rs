use std::collections::BTreeMap;

use super::for_random_traces;
use super::generate::{Stretch, Truth};
use crate::model::*;
use crate::query::*;

fn times_in(
    truth: &Truth,
    stretches: &[&Stretch],
    column: TimeSpan,
    depth: Option<u32>,
) -> Vec<(FunctionId, Nanos)> {
    let mut times = BTreeMap::<FunctionId, Nanos>::new();
    for stretch in stretches.iter().filter(|stretch| !stretch.span.clip(column).is_empty()) {
        if let Some(function) = truth.function(stretch, depth) {
            *times.entry(function).or_default() += stretch.span.clip(column).length();
        }
    }
    times.into_iter().collect()
}

#[test]
fn each_column_of_the_timeline_equals_a_scan() {
    for_random_traces(|trace, truth, random| {
        let definitions = &trace.catalog().definitions;
        for _ in 0..20 {
            let thread = random.choice(&truth.stretches).unwrap().thread;
            let stretches: Vec<_> =
                truth.stretches.iter().filter(|stretch| stretch.thread == thread).collect();
            // Depth is exact only while bins keep every path.
            let depth = (truth.few_paths && random.bool()).then(|| random.u32(0..3));
            let (window, columns) = (truth.some_window(random), random.u32(2..80));
            let picture =
                trace.ask(&Timeline { window, columns, lanes: vec![Lane { thread, depth }] }).unwrap();
            let (width, stripes) = (picture.column_width, &picture.lanes[0]);
            assert!(stripes.windows(2).all(|pair| pair[0].span.end <= pair[1].span.start));

            let starts = (window.start.0.max(0) / width.0 * width.0..window.end.0).step_by(width.0 as usize);
            assert!(starts.clone().count() <= columns as usize);
            for span in starts.map(|start| TimeSpan::new(Time(start), Time(start) + width)) {
                let expected =
                    Stripe::of(span, width, &times_in(truth, &stretches, span, depth), definitions);
                let found = stripes.iter().find(|stripe| stripe.span.contains(span.start));
                let found = found.map(|&stripe| Stripe { span, ..stripe });
                if truth.few_functions {
                    assert_eq!(found, expected, "{window:?}, {depth:?}");
                }
                let by_class =
                    |stripe: Stripe| (definitions[stripe.function].class, stripe.mpi.map(|mpi| mpi.1));
                assert_eq!(found.map(by_class), expected.map(by_class));
            }
        }
    });
}

#[test]
fn many_short_calls_outweigh_one_long_one() {
    let (mpi, user) = (TimeClass::Mpi, TimeClass::Useful);
    let function = |class| Function { name: String::new(), group: String::new(), class };
    let definitions =
        Definitions { functions: [user, user, mpi, mpi].map(function).into(), ..Default::default() };
    let times =
        [(0, 40), (1, 10), (2, 45), (3, 33)].map(|(function, time)| (FunctionId(function), Nanos(time)));
    let stripe = Stripe::of(TimeSpan::default(), Nanos(128), &times, &definitions).unwrap();
    assert_eq!(
        (stripe.function, stripe.mpi, stripe.solid),
        (FunctionId(2), Some((FunctionId(2), 10.0 / 16.0)), false)
    );
    let stripe = Stripe::of(TimeSpan::default(), Nanos(128), &times[..3], &definitions).unwrap();
    assert_eq!((stripe.function, stripe.mpi), (FunctionId(0), Some((FunctionId(2), 0.5))));
}

#[test]
fn bands_of_ranks_equal_a_scan() {
    for_random_traces(|trace, truth, random| {
        let (catalog, definitions) = (trace.catalog(), &trace.catalog().definitions);
        let of_rank =
            |threads: &Vec<ThreadId>| truth.stretches.iter().filter(|s| s.thread == threads[0]).collect();
        let stretches: Vec<Vec<&Stretch>> = catalog.ranks.iter().map(of_rank).collect();
        for round in 0..8 {
            let (window, ranks) = match round % 2 {
                0 => (catalog.span, Rank(0)..Rank(truth.ranks)),
                _ => (truth.some_window(random), truth.some_ranks(random)),
            };
            let ranks_per_band = [1, 4, 7, 64][random.usize(0..4)];
            let request = Bands { window, columns: random.u32(2..40), ranks: ranks.clone(), ranks_per_band };
            let picture = trace.ask(&request).unwrap();
            let members = stretches[ranks.start.index()..ranks.end.index()].chunks(ranks_per_band as usize);
            assert_eq!(picture.bands.len(), members.len());
            for (band, members) in picture.bands.iter().zip(members) {
                let width = Nanos(picture.span.length().0 / band.len().max(1) as i64);
                for (column, &found) in (0..).zip(band) {
                    let start = picture.span.start + Nanos(column * width.0);
                    let mut expected = MpiShares::NONE;
                    for stretches in members {
                        let times = times_in(truth, stretches, TimeSpan::new(start, start + width), None);
                        let mpi = times
                            .iter()
                            .filter(|(function, _)| definitions[*function].class == TimeClass::Mpi);
                        expected.add(MpiShares::of_rank([
                            mpi.map(|t| t.1.0).sum(),
                            times.iter().map(|t| t.1.0).sum(),
                        ]));
                    }
                    assert_eq!(found, expected, "{request:?}");
                }
            }
        }
    });
}

#[test]
fn one_rank_that_differs_shows_among_many() {
    let band = |usual: i64, odd: i64| {
        let mut shares = MpiShares::of_rank([odd, 100]);
        (0..31).for_each(|_| shares.add(MpiShares::of_rank([usual, 100])));
        shares.outlier()
    };
    assert_eq!(
        [band(100, 0), band(0, 100), band(40, 0), band(100, 90)],
        [Some(0.0), Some(1.0), Some(0.0), None]
    );
    let mut even = MpiShares::NONE;
    (0..=100).for_each(|mpi| even.add(MpiShares::of_rank([mpi, 100])));
    assert_eq!(even.outlier(), None);
}
