//! The quantitative, qualitative and counter timelines.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::for_random_traces;
use super::generate::{Truth, rank_of};
use super::memory_reader::{MemoryReader, THREADS_PER_RANK};
use crate::model::*;
use crate::query::*;

/// Each counted stretch, with whose time it is and whether it is tagged.
fn owned_stretches(truth: &Truth, scope: &Scope) -> Vec<(TimeSpan, ShownFunction, bool)> {
    let by_thread = scope.choices.processes.level == ProcessLevel::Threads;
    let counted = truth.stretches.iter().filter(|stretch| {
        scope.processes.of_thread(stretch.thread).is_some()
            && (by_thread || stretch.thread.0 % THREADS_PER_RANK == 0)
    });
    let owned = counted.filter_map(|stretch| {
        let first = &truth.stretches[truth.stretches.partition_point(|other| other.thread < stretch.thread)];
        let call = truth.kept(stretch, &scope.filter).pop()?;
        let (function, start) =
            call.map_or((FunctionId::USER_CODE, first.span.start), |it| (it.function, it.span.start));
        let is_tagged =
            scope.tag.as_ref().is_some_and(|tag| tag.keeps_call(function, rank_of(stretch.thread), start));
        Some((stretch.span, scope.functions.of(function), is_tagged))
    });
    owned.collect()
}

/// All the time within `span`, and the tagged part.
fn times_in(
    stretches: &[(TimeSpan, ShownFunction, bool)],
    span: TimeSpan,
) -> BTreeMap<ShownFunction, [Nanos; 2]> {
    let mut times = BTreeMap::<_, [Nanos; 2]>::new();
    for &(stretch, function, is_tagged) in stretches.iter().filter(|it| !it.0.clip(span).is_empty()) {
        let parts = &mut times.entry(function).or_default()[..=usize::from(is_tagged)];
        parts.iter_mut().for_each(|time| *time += stretch.clip(span).length());
    }
    times
}

#[test]
fn layers_and_headcounts_hold_each_functions_time() {
    let thinned = std::cell::Cell::new(0);
    for_random_traces(|trace, truth, random| {
        for round in 0..5 {
            let (catalog, window) = (trace.catalog(), truth.some_window(random));
            let scope = if round == 0 { Scope::plain(catalog) } else { truth.some_scope(trace, random) };
            let stretches = owned_stretches(truth, &scope);
            let totals = trace.ask(&Headcount { scope: scope.clone(), span: window }).unwrap();
            assert!(totals.is_sorted_by(|a, b| a.time >= b.time));
            let totals = totals.iter().map(|it| (it.function, [it.time, it.tagged]));
            assert_eq!(totals.collect::<BTreeMap<_, _>>(), times_in(&stretches, window));

            let (columns, named, exact) = (random.u32(1..24), random.u32(0..12), round > 0 && random.bool());
            let apart = vec![scope.functions.of(FunctionId(random.choice([3, 13]).unwrap()))];
            let request = Occupancy { scope: scope.clone(), window, columns, named, apart, exact };
            let OccupancyPicture { spans, layers, thinned: is_thinned } = trace.ask(&request).unwrap();
            assert!(!(is_thinned && exact) && spans.windows(2).all(|pair| pair[0].end == pair[1].start));
            thinned.set(thinned.get() + u32::from(is_thinned));
            let (covered, wanted) = (spans.iter().copied().reduce(TimeSpan::hull), window.clip(catalog.span));
            assert!(wanted.is_empty() || covered.unwrap().clip(wanted) == wanted);

            let class = |function| scope.functions.class(function, &catalog.definitions);
            let layer_of = |function| {
                let own = layers.iter().map(|it| it.of).find(|of| *of == LayerOf::Function(function));
                own.unwrap_or(LayerOf::Others(class(function)))
            };
            let whole = times_in(&stretches, covered.unwrap_or_default());
            for (&function, [time, _]) in &whole {
                let greater =
                    whole.iter().filter(|(it, times)| !request.apart.contains(it) && times[0] >= *time);
                let is_named = request.apart.contains(&function) || greater.count() <= named as usize;
                // Of a crowd, the lesser functions of the whole run may be pooled.
                let threads: usize = scope.processes.groups.iter().map(|it| it.ranks.len()).sum();
                let may_be_pooled = threads * columns as usize > 60
                    && is_thinned
                    && class(function) == TimeClass::Useful
                    && !request.apart.contains(&function);
                assert!(!is_named || may_be_pooled || layer_of(function) == LayerOf::Function(function));
            }
            assert!(layers.len() <= named as usize + 1 + TimeClass::ALL.len());

            for (column, &span) in spans.iter().enumerate() {
                let sums = |parts: Vec<(TimeClass, LayerOf, [Nanos; 2])>| {
                    let mut sums = BTreeMap::<_, [Nanos; 2]>::new();
                    for (class, of, [time, tagged]) in parts.into_iter().filter(|it| it.2[0] > Nanos::ZERO) {
                        let sum = sums.entry((class, Some(of).filter(|_| !is_thinned))).or_default();
                        *sum = [sum[0] + time, sum[1] + tagged];
                    }
                    sums
                };
                let found = layers.iter().map(|it| (it.class, it.of, [it.times[column], it.tagged[column]]));
                let expected = times_in(&stretches, span)
                    .into_iter()
                    .map(|(it, times)| (class(it), layer_of(it), times));
                assert_eq!(sums(found.collect()), sums(expected.collect()), "{:?}", scope.choices);
            }
        }
    });
    assert!(thinned.get() > 0, "folded bins are met");
}

/// What tells events apart.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Identity {
    Call(ThreadId, FunctionId, TimeSpan),
    Other(PeakEvent),
}

/// A value, whose it is, and whether that is tagged.
type Part = (f64, Identity, bool);

/// Each event's start, and the parts of it that are kept.
fn events(trace: &Trace, truth: &Truth, request: &Peaks) -> Vec<(Time, Vec<Part>)> {
    let Scope { processes, filter, tag, .. } = &*request.scope;
    let (is_shown, tag) = (|rank| processes.of_rank(rank).is_some(), tag.as_ref());
    let value = |length: Option<Nanos>, bytes: u64| match (request.attribute, length.map(Nanos::seconds)) {
        (PeakAttribute::Volume, _) => Some(bytes as f64),
        (PeakAttribute::Duration, seconds) => seconds.map(|it| it.max(0.0)),
        (PeakAttribute::TransferRate, seconds) => seconds.filter(|it| *it > 0.0).map(|it| bytes as f64 / it),
    };
    let events: Vec<(Time, Vec<_>)> = match request.events {
        PeakEvents::Calls => Vec::from_iter(truth.calls.iter().map(|call| {
            let keeps =
                |sieve: &Sieve| sieve.keeps_call(call.function, rank_of(call.thread), call.span.start);
            let identity = Identity::Call(call.thread, call.function, call.span);
            let part = (call.span.length().seconds(), identity, tag.is_some_and(keeps));
            (
                call.span.start,
                Vec::from_iter((is_shown(rank_of(call.thread)) && keeps(filter)).then_some(part)),
            )
        })),
        PeakEvents::Messages => Vec::from_iter(truth.messages.iter().map(|it| {
            let keeps = |sieve: &Sieve| sieve.keeps_message(trace, it);
            let is_kept = is_shown(it.envelope.sender) && is_shown(it.envelope.receiver) && keeps(filter);
            let part = |value| (value, Identity::Other(PeakEvent::Message(*it)), tag.is_some_and(keeps));
            let parts = value(it.duration(), it.bytes).filter(|_| is_kept).map(part);
            (it.departure().or(it.arrival()).unwrap().time, Vec::from_iter(parts))
        })),
        PeakEvents::Collectives => Vec::from_iter(truth.collectives.iter().map(|members| {
            let kept = members.iter().filter(|it| is_shown(it.rank) && filter.keeps_participation(it));
            let parts = kept.filter_map(|it| {
                let length = it.operation.completed.time - it.operation.posted.time;
                let value = value(Some(length), it.bytes_sent + it.bytes_received)?;
                let is_tagged = tag.is_some_and(|tag| tag.keeps_participation(it));
                Some((value, Identity::Other(PeakEvent::Collective(*it)), is_tagged))
            });
            (members.iter().map(|it| it.operation.posted.time).min().unwrap(), parts.collect())
        })),
    };
    events.into_iter().filter(|(time, parts)| request.window.contains(*time) && !parts.is_empty()).collect()
}

#[test]
fn peaks_are_the_greatest_events_of_their_columns() {
    use {PeakAttribute::*, PeakEvents::*};
    for_random_traces(|trace, truth, random| {
        let others =
            [Messages, Collectives].map(|it| [Duration, Duration, Volume, TransferRate].map(|by| (it, by)));
        for (kind, attribute) in others.into_iter().flatten().chain([(Calls, Duration); 5]) {
            // Now and then the plain one again, which finds what was kept for it.
            let scope = if kind == Calls && random.bool() {
                Scope::plain(trace.catalog())
            } else {
                truth.some_scope(trace, random)
            };
            let (window, columns) = (truth.some_window(random), random.u32(2..30));
            let request = Peaks { scope, window, columns, events: kind, attribute };
            let (peaks, events) = (trace.ask(&request).unwrap(), events(trace, truth, &request));
            assert!(peaks.len() <= columns as usize && peaks.is_sorted_by(|a, b| a.span.end <= b.span.start));
            assert!(events.iter().all(|(time, _)| peaks.iter().any(|peak| peak.span.contains(*time))));
            for peak in peaks {
                let own: Vec<_> = events.iter().filter(|(time, _)| peak.span.contains(*time)).collect();
                assert_eq!(peak.is_multiple, own.len() > 1);
                for (found, only_tagged) in [(Some(peak.top), false), (peak.tagged, true)] {
                    let parts =
                        own.iter().flat_map(|(time, parts)| parts.iter().map(move |part| (*time, part)));
                    let parts: Vec<_> = parts.filter(|(_, part)| part.2 || !only_tagged).collect();
                    let best = parts.iter().map(|(time, part)| (part.0, *time));
                    let best = best.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(&a.1)));
                    assert_eq!(found.map(|top| (top.value, top.time)), best, "{kind:?} {attribute:?}");
                    let Some(top) = found else { continue };
                    let identity = match top.event {
                        PeakEvent::Call(call) => Identity::Call(call.thread, call.function, call.span),
                        other => Identity::Other(other),
                    };
                    assert!(parts.iter().any(|(_, part)| (part.0, part.1) == (top.value, identity)));
                }
            }
        }
    });
}

/// Up to 200 samples of each counter on most threads, some of them no numbers.
fn some_samples(truth: &Truth, random: &mut Rng) -> Vec<Vec<Sample>> {
    let threads = (0..truth.ranks.min(5) * THREADS_PER_RANK).map(ThreadId);
    let series = threads.flat_map(|thread| (0..3).map(move |counter| (thread, CounterId(counter))));
    let series = series.map(|(thread, counter)| {
        let mut times: Vec<_> =
            (0..[0, 1, 9, 200][random.usize(0..4)]).map(|_| truth.some_time(random)).collect();
        times.retain(|time| *time >= Time::ZERO);
        times.sort();
        times.dedup();
        let sample = |time| {
            let odd = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY].get(random.usize(0..60)).copied();
            Sample { moment: Moment { thread, time }, counter, value: odd.unwrap_or(random.f64() - 0.3) }
        };
        times.into_iter().map(sample).collect::<Vec<_>>()
    });
    series.filter(|samples| !samples.is_empty()).collect()
}

/// Time, value and weight.
type Reading = (Time, f64, f64);

#[track_caller]
fn assert_sums_up(point: Option<CurvePoint>, readings: impl Iterator<Item = Reading>) {
    let readings: Vec<_> = readings.filter(|it| it.1.is_finite()).collect();
    assert_eq!(point.map_or(0, |point| point.samples), readings.len() as u64);
    let Some(point) = point else { return };
    let (times, values) = (|| readings.iter().map(|it| it.0), || readings.iter().map(|it| it.1));
    assert_eq!([Some(point.first), Some(point.last)], [times().min(), times().max()]);
    assert_eq!([Some(point.least), Some(point.most)], [values().reduce(f64::min), values().reduce(f64::max)]);
    let mean =
        readings.iter().map(|it| it.1 * it.2).sum::<f64>() / readings.iter().map(|it| it.2).sum::<f64>();
    assert!(
        (point.mean - mean).abs() <= 1e-9 * point.least.abs().max(point.most.abs()),
        "{point:?}, not {mean}"
    );
}

#[test]
fn curves_sum_up_every_sample_once() {
    for seed in 0..12 {
        let random = &mut Rng::with_seed(seed);
        let truth = super::generate::trace(random).1;
        let series = some_samples(&truth, random);
        let trace =
            MemoryReader::new(truth.ranks, vec![Batch { samples: series.concat(), ..Batch::default() }]);
        let trace = trace.open();
        for _ in 0..16 {
            let (scope, window, rate) =
                (truth.some_scope(&trace, random), truth.some_window(random), random.bool());
            let (first_rank, columns, most_curves) = (random.u32(0..2), random.u32(2..40), random.u32(1..9));
            let counters: Vec<_> = (0..3).map(CounterId).filter(|_| random.bool()).collect();
            let mut expected = BTreeMap::<(CounterId, ProcessGroupId), Vec<&Vec<Sample>>>::new();
            for samples in &series {
                let (thread, counter) = (samples[0].moment.thread, samples[0].counter);
                let is_chosen = counters.contains(&counter) && rank_of(thread).0 >= first_rank;
                if let Some(group) = scope.processes.of_thread(thread).filter(|_| is_chosen) {
                    expected.entry((counter, group)).or_default().push(samples);
                }
            }
            let ranks = (first_rank > 0).then(|| "1:".to_owned().try_into().unwrap());
            let request = CounterCurves { scope, window, columns, counters, ranks, rate, most_curves };
            let curves = trace.ask(&request).unwrap();
            let keys =
                curves.iter().flat_map(|curve| curve.groups.iter().map(|group| (curve.counter, *group)));
            assert!(keys.eq(expected.keys().copied()));
            if expected.len() <= most_curves as usize {
                assert_eq!(curves.len(), expected.len());
            } else {
                assert!(curves.is_sorted_by(|a, b| a.counter < b.counter));
            }

            for curve in curves {
                let reading = |samples: &[Sample], at: usize| -> Option<Reading> {
                    let Sample { moment, value, .. } = *samples.get(at)?;
                    if !rate {
                        return Some((moment.time, value, 1.0));
                    }
                    let previous = samples[at.checked_sub(1)?];
                    let seconds = (moment.time - previous.moment.time).seconds();
                    let from = if curve.counter == CounterId(2) { 0.0 } else { previous.value };
                    Some((moment.time, (value - from) / seconds, seconds))
                };
                let threads = || curve.groups.iter().flat_map(|group| &expected[&(curve.counter, *group)]);
                let all = threads().flat_map(|it| (0..it.len()).filter_map(move |at| reading(it, at)));
                let inside: Vec<_> = all.filter(|it| window.contains(it.0)).collect();
                assert!(
                    curve.points.len() <= columns as usize
                        && curve.points.is_sorted_by(|a, b| a.last < b.first)
                );
                assert_eq!(curve.left_out, inside.iter().filter(|it| !it.1.is_finite()).count() as u64);
                assert_eq!(
                    curve.points.iter().map(|it| it.samples).sum::<u64>() + curve.left_out,
                    inside.len() as u64
                );
                for &point in &curve.points {
                    assert_sums_up(
                        Some(point),
                        inside.iter().copied().filter(|it| (point.first..=point.last).contains(&it.0)),
                    );
                }
                let from = |samples: &[Sample], time| samples.partition_point(|it| it.moment.time < time);
                assert_sums_up(
                    curve.before,
                    threads().filter_map(|it| reading(it, from(it, window.start).checked_sub(1)?)),
                );
                assert_sums_up(curve.after, threads().filter_map(|it| reading(it, from(it, window.end))));
            }
        }
    }
}

#[test]
fn a_cancelled_scan_gives_no_answer() {
    let (reader, _) = super::generate::trace(&mut Rng::with_seed(1));
    let (trace, progress) = (reader.open(), Progress::default());
    let (scope, window) = (Scope::plain(trace.catalog()), trace.catalog().span);
    progress.cancel();
    for events in [PeakEvents::Calls, PeakEvents::Messages, PeakEvents::Collectives] {
        let request =
            Peaks { scope: scope.clone(), window, columns: 9, events, attribute: PeakAttribute::Duration };
        assert_eq!(trace.ask_watched(&request, &progress).unwrap(), Err(Cancelled));
    }
    let request = Occupancy { scope, window, columns: 9, named: 3, apart: Vec::new(), exact: false };
    assert_eq!(trace.ask_watched(&request, &progress).unwrap(), Err(Cancelled));
}
