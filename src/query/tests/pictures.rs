use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;

use super::for_random_traces;
use super::generate::{Stretch, TrueCall, Truth, rank_of};
use crate::model::*;
use crate::query::mixer::{Mix, Paint};
use crate::query::*;

/// A stretch of a lane, with the call that it shows: `Some(None)` for user code outside any.
struct Shown<'a> {
    span: TimeSpan,
    call: Option<Option<&'a TrueCall>>,
    tagged: bool,
}

impl Shown<'_> {
    fn function(&self) -> Option<FunctionId> {
        self.call.map(|call| call.map_or(FunctionId::USER_CODE, |call| call.function))
    }
}

impl Truth {
    fn lane(&self, lane: Lane, scope: &Scope) -> Vec<Shown<'_>> {
        let own: Vec<_> = self.stretches.iter().filter(|stretch| stretch.thread == lane.thread).collect();
        let shown = |stretch: &&Stretch| {
            let kept = self.kept(stretch, &scope.filter);
            let call = match lane.depth {
                None => kept.last().copied(),
                Some(depth) => kept.into_iter().filter(Option::is_some).nth(depth as usize),
            };
            let tagged = call.zip(scope.tag.as_ref()).is_some_and(|(call, tag)| {
                let (function, start) = call
                    .map_or((FunctionId::USER_CODE, own[0].span.start), |it| (it.function, it.span.start));
                tag.keeps_call(function, rank_of(lane.thread), start)
            });
            Shown { span: stretch.span, call, tagged }
        };
        own.iter().map(shown).collect()
    }

    /// Plain a third of the time, since that takes ways of its own.
    fn any_scope(&self, trace: &Trace, random: &mut Rng) -> Arc<Scope> {
        if random.u8(0..3) == 0 { Scope::plain(trace.catalog()) } else { self.some_scope(trace, random) }
    }

    fn some_lane(&self, random: &mut Rng) -> Lane {
        let thread = random.choice(&self.stretches).unwrap().thread;
        Lane { thread, depth: (random.u8(0..3) == 0).then(|| random.u32(0..3)) }
    }

    fn some_row(&self, scope: &Scope, random: &mut Rng) -> TimelineRow {
        match random.u8(0..4) {
            0 => TimelineRow::Group(ProcessGroupId(random.u32(0..scope.processes.groups.len() as u32))),
            _ => TimelineRow::Lane(self.some_lane(random)),
        }
    }
}

/// Each function's time in `column`, and whether any is tagged.
fn times_in(lanes: &[Vec<Shown>], column: TimeSpan) -> (Vec<(FunctionId, i64)>, bool) {
    let (mut times, mut tagged) = (Vec::new(), false);
    for lane in lanes {
        let later = &lane[lane.partition_point(|shown| shown.span.end <= column.start)..];
        for shown in later.iter().take_while(|it| it.span.start < column.end).filter(|it| !it.span.is_empty())
        {
            times.extend(shown.function().map(|function| (function, shown.span.clip(column).length().0)));
            tagged |= shown.tagged;
        }
    }
    (times, tagged)
}

fn true_look(
    lanes: &[Vec<Shown>],
    column: TimeSpan,
    scope: &Scope,
    definitions: &Definitions,
) -> Option<Look> {
    let (times, tagged) = times_in(lanes, column);
    let mut classes = BTreeMap::<TimeClass, BTreeMap<ShownFunction, i64>>::new();
    for (shown, time) in times.iter().map(|&(function, time)| (scope.functions.of(function), time)) {
        *classes.entry(scope.functions.class(shown, definitions)).or_default().entry(shown).or_default() +=
            time;
    }
    let total = |class: &BTreeMap<_, i64>| class.values().sum::<i64>();
    // Of equals, the first leads.
    let leader = |class: &BTreeMap<ShownFunction, i64>| {
        class.iter().rev().max_by_key(|(_, time)| **time).map(|(&shown, &time)| (shown, time)).unwrap()
    };
    let (function, longest) = leader(classes.values().rev().max_by_key(|class| total(class))?);
    let (mpi, all) = (classes.get(&TimeClass::Mpi), classes.values().map(total).sum::<i64>());
    let mpi_sixteenths = (16.0 * mpi.map_or(0, total) as f64 / all as f64).round() as u8;
    let mpi = mpi.filter(|_| mpi_sixteenths > 0).map_or(function, |class| leader(class).0);
    Some(Look {
        function,
        mpi,
        mpi_sixteenths,
        solid: longest == column.length().0 * lanes.len() as i64,
        tagged,
    })
}

#[test]
fn each_column_of_the_timeline_equals_a_scan() {
    let leaders = std::cell::Cell::new(0);
    for_random_traces(|trace, truth, random| {
        let (catalog, definitions) = (trace.catalog(), &trace.catalog().definitions);
        for round in 0..26 {
            let mut scope = truth.any_scope(trace, random);
            let (mut row, window) = (truth.some_row(&scope, random), truth.some_window(random));
            // All ranks in one row, which is the way to a crowd.
            if round >= 20 {
                let processes = ProcessGrouping { level: ProcessLevel::Own, ..ProcessGrouping::default() };
                let mut choices = Choices { processes, ..scope.choices.clone() };
                // Or the program's own functions would seldom have the most time.
                if round % 2 == 1 {
                    choices.filter = "funcfilter(fg(Application))".into();
                }
                scope = Scope::borrowed(catalog, choices).unwrap();
                row = TimelineRow::Group(ProcessGroupId(0));
            }
            let lanes = row.lanes(&scope, catalog);
            let (columns, margin) = (random.u32(1..80), random.u32(0..3));
            let request = Timeline { scope: scope.clone(), window, columns, margin, rows: vec![row] };
            let picture = trace.ask(&request).unwrap();
            let stripes = &picture.rows[0];
            assert!(stripes.windows(2).all(|pair| pair[0].end <= pair[1].start));

            // Unless the scope picks among the functions, bins with many paths keep only each class's time exact.
            let is_exact = |lane: &Lane| {
                let picks = |it: &Sieve| it.call_verdict(None, Some(rank_of(lane.thread)), None).is_none();
                truth.few_paths
                    || truth.few_functions && lane.depth.is_none()
                    || picks(&scope.filter)
                    || scope.tag.as_ref().is_some_and(picks)
            };
            let (exact, shown) =
                (lanes.iter().all(is_exact), lanes.iter().map(|&lane| truth.lane(lane, &scope)));
            let shown: Vec<_> = shown.collect();
            for column in 0..picture.columns.count() {
                let expected =
                    true_look(&shown, picture.columns.span(column..column + 1), &scope, definitions);
                let found = stripes.iter().find(|it| it.columns().contains(&column)).map(|it| it.look);
                let span = picture.columns.span(column..column + 1);
                let class = |function| scope.functions.class(function, definitions);
                let time_where = |is_meant: &dyn Fn(ShownFunction) -> bool| -> i64 {
                    let times = times_in(&shown, span).0.into_iter();
                    times.filter(|it| is_meant(scope.functions.of(it.0))).map(|it| it.1).sum()
                };
                let time_of = |look: Look| time_where(&|it| it == look.function);
                let roughly = |look: Look| (class(look.function), look.mpi_sixteenths, look.tagged);
                if picture.sampled {
                    let sure = |look: Look| {
                        let function = Some(look.function).filter(|&it| class(it) != TimeClass::Useful);
                        (function, Some(look.mpi).filter(|_| look.mpi_sixteenths > 0), roughly(look))
                    };
                    assert_eq!(found.map(sure), expected.map(sure), "{:?}", scope.choices);
                    let (Some(found), Some(expected)) = (found, expected) else { continue };
                    assert!(expected.solid || !found.solid);
                    // So few ranks are their own sample, and a column with few events has no folded bins.
                    let steps =
                        |lane: &Vec<Shown>| lane.iter().filter(|it| !it.span.clip(span).is_empty()).count();
                    if class(expected.function) == TimeClass::Useful
                        && shown.iter().all(|lane| steps(lane) <= 8)
                    {
                        assert_eq!(time_of(found), time_of(expected));
                        leaders.set(leaders.get() + 1);
                    }
                } else if exact {
                    assert_eq!(found, expected, "{window:?}, {row:?}, {:?}", scope.choices);
                } else if lanes[0].depth.is_none() {
                    assert_eq!(found.map(roughly), expected.map(roughly), "{:?}", scope.choices);
                    // A group wins or loses its lead only to a close rival.
                    if let (Some(found), Some(expected)) = (found, expected)
                        && [found, expected].iter().any(|it| matches!(it.function, ShownFunction::Group(_)))
                    {
                        assert!(
                            time_of(expected) - time_of(found) <= time_where(&|_| true) / 8,
                            "{:?}",
                            scope.choices
                        );
                    }
                }
            }
        }
    });
    assert!(leaders.get() > 0, "pools are met");
}

#[test]
fn there_is_a_column_for_each_pixel_and_a_pan_changes_none() {
    let mut random = Rng::with_seed(3);
    for _ in 0..300 {
        let (start, length) =
            (random.i64(0..1 << 53) >> random.u32(0..53), 1 + (random.i64(0..1 << 53) >> random.u32(0..53)));
        let (count, margin) = (random.u32(1..300), random.u32(0..3));
        let window = |start| TimeSpan::new(Time(start), Time(start + length));
        let columns = Columns::across(window(start), count, margin);
        assert_eq!(columns.whole().clip(window(start)), window(start));
        let wanted = length.min(count.into()) as usize;
        assert!((wanted..=wanted + 1 + 2 * margin as usize).contains(&columns.count()));

        let inner = |columns: &Columns| -> Vec<_> {
            (1..columns.count() - 1).map(|it| columns.span(it..it + 1)).collect()
        };
        for (number, span) in (1..).zip(inner(&columns)) {
            let offset = (span.start.0 - start) as f64 + columns.lead;
            assert!(!span.is_empty() && (offset / columns.pitch - f64::from(number)).abs() < 0.501);
        }
        let (before, after) =
            (inner(&columns), inner(&Columns::across(window(start + length / 3), count, margin)));
        let shared = after.iter().take_while(|span| before.last().is_some_and(|last| span.start < last.end));
        assert!(shared.into_iter().all(|span| before.contains(span)));
    }
}

#[test]
fn many_short_calls_outweigh_one_long_one() {
    let one = |function| ShownFunction::One(FunctionId(function));
    let (mpi, user) = (TimeClass::Mpi, TimeClass::Useful);
    let times = [(user, 0, 40), (user, 1, 10), (mpi, 2, 45), (mpi, 3, 33)];
    let times = times.map(|(class, function, time)| (Paint { class, shown: one(function) }, time));
    let look = |times| {
        let look = Stripe::of(0..1, Mix { times, room: 128, tagged: false }).unwrap().look;
        (look.function, look.mpi, look.mpi_sixteenths)
    };
    assert_eq!([look(&times), look(&times[..3])], [(one(2), one(2), 10), (one(0), one(2), 8)]);
}

#[test]
fn the_call_aimed_at_and_the_nearest_edge_equal_a_scan() {
    for_random_traces(|trace, truth, random| {
        for _ in 0..5 {
            let scope = truth.any_scope(trace, random);
            let row = truth.some_row(&scope, random);
            let lanes = row.lanes(&scope, trace.catalog());
            let shown: Vec<_> = lanes.iter().map(|&lane| truth.lane(lane, &scope)).collect();
            for _ in 0..10 {
                let (time, reach) = (truth.some_time(random), Nanos(random.i64(1..9000)));
                let within = TimeSpan::new(time - reach, time + reach);
                let function = scope.functions.of(FunctionId(random.u32(0..5)));
                let expected = shown.iter().find_map(|lane| {
                    let fits = |it: &&Shown| it.function().map(|it| scope.functions.of(it)) == Some(function);
                    let near = lane.iter().filter(|it| !it.span.clip(within).is_empty()).filter(fits);
                    near.min_by_key(|it| (time - time.clamp(it.span.start, it.span.end - Nanos(1))).0.abs())
                });
                let found =
                    trace.ask(&AimedCall { scope: scope.clone(), row, time, within, function }).unwrap();
                assert_eq!(
                    found.map(|call| (call.function, call.span)),
                    expected.map(|it| (
                        it.function().unwrap(),
                        it.call.flatten().map_or(it.span, |call| call.span)
                    ))
                );

                let identity = |it: &Shown| it.call.map(|call| call.map(std::ptr::from_ref));
                let starts = shown[0].iter().map(|it| (it.span.start, identity(it)));
                let (mut before, end) = (None, shown[0].last().map(|last| (last.span.end, None)));
                let edges = starts.chain(end).filter(|&(_, now)| std::mem::replace(&mut before, now) != now);
                let distance = |edge: &Time| (*edge - time).0.abs();
                let expected =
                    edges.map(|(edge, _)| edge).min_by_key(distance).filter(|it| distance(it) <= reach.0);
                let request = NearestEdge { scope: scope.clone(), lane: lanes[0], time, reach };
                assert_eq!(trace.ask(&request).unwrap(), expected);
            }
        }
    });
}

#[test]
fn bands_of_ranks_equal_a_scan() {
    for_random_traces(|trace, truth, random| {
        let (catalog, definitions) = (trace.catalog(), &trace.catalog().definitions);
        for round in 0..8 {
            let scope = if round < 4 { Scope::plain(catalog) } else { truth.some_scope(trace, random) };
            let all = &scope.processes.groups;
            let first = random.u32(0..all.len() as u32);
            let (window, groups) = match round % 2 {
                0 => (catalog.span, 0..all.len() as u32),
                _ => (truth.some_window(random), first..random.u32(first + 1..=all.len() as u32)),
            };
            let (columns, groups_per_band) = (random.u32(2..40), [1, 4, 7, 64][random.usize(0..4)]);
            let members = all[groups.start as usize..groups.end as usize].chunks(groups_per_band as usize);
            let picture =
                trace.ask(&Bands { scope: scope.clone(), window, columns, groups, groups_per_band }).unwrap();
            assert_eq!(picture.bands.len(), members.len());
            for (band, members) in picture.bands.iter().zip(members) {
                let threads = members.iter().flat_map(|group| group.leading_threads(catalog));
                let lanes: Vec<_> =
                    threads.map(|thread| truth.lane(Lane { thread, depth: None }, &scope)).collect();
                let width = Nanos(picture.span.length().0 / band.shares.len().max(1) as i64);
                for (column, (&shares, &tagged)) in (0..).zip(band.shares.iter().zip(&band.tagged)) {
                    let start = picture.span.start + Nanos(column * width.0);
                    let mut expected = (MpiShares::NONE, false);
                    for lane in lanes.chunks(1) {
                        let (times, tagged) = times_in(lane, TimeSpan::new(start, start + width));
                        let mpi = times
                            .iter()
                            .filter(|(function, _)| definitions[*function].class == TimeClass::Mpi);
                        expected.0.add(MpiShares::of_rank([
                            mpi.map(|it| it.1).sum(),
                            times.iter().map(|it| it.1).sum(),
                        ]));
                        expected.1 |= tagged;
                    }
                    assert_eq!((shares, tagged), expected, "{window:?}, {:?}", scope.choices);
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
