//! The message and collective profiles against a scan of the truth, by the names of their rows and columns.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::for_random_traces;
use super::generate::{self, Truth};
use crate::model::*;
use crate::query::TrafficGrouping::*;
use crate::query::scope::function_at_end;
use crate::query::*;

#[derive(Clone, Copy)]
enum Event<'a> {
    Message(&'a Message),
    Member(&'a Participation),
}

impl Event<'_> {
    fn passes(self, trace: &Trace, sieve: &Sieve) -> bool {
        match self {
            Self::Message(message) => sieve.keeps_message(trace, message),
            Self::Member(member) => sieve.keeps_participation(member),
        }
    }

    /// Its duration, and the bytes sent and received.
    fn measures(self) -> (Option<Nanos>, u64, u64) {
        match self {
            Self::Message(message) => (message.duration(), message.bytes, 0),
            Self::Member(it) => (
                Some(it.operation.completed.time - it.operation.posted.time),
                it.bytes_sent,
                it.bytes_received,
            ),
        }
    }

    /// Its key, or `None` if it is not counted whatever the grouping.
    fn key(self, headings: &Headings, trace: &Trace, scope: &Scope) -> Option<u64> {
        let (definitions, processes) = (&trace.catalog().definitions, &scope.processes);
        let group = |rank, moment: Option<Moment>| {
            Some(u64::from(moment.map_or(processes.of_rank(rank), |it| processes.of_thread(it.thread))?.0))
        };
        let named = |name: &str| (0..100).find(|&key| headings.name(key) == name).unwrap();
        let function = |id: Option<FunctionId>| {
            named(id.map_or("Unknown", |id| scope.functions.name(scope.functions.of(id), definitions)))
        };
        Some(match self {
            Self::Message(message) if message.unmatched => return None,
            Self::Message(message) => {
                let Envelope { sender, receiver, communicator, tag } = message.envelope;
                let (from, to) = (group(sender, message.departure())?, group(receiver, message.arrival())?);
                match headings.by {
                    Sender => from,
                    Receiver => to,
                    Pair => from * processes.groups.len() as u64 + to,
                    Tag => tag.into(),
                    TrafficGrouping::Communicator => named(&definitions.communicator_name(communicator)),
                    Volume => message.bytes,
                    SizeClass => message.bytes.checked_ilog2().map_or(0, |bits| bits + 1).into(),
                    SendingFunction => function(function_at_end(trace, message, Direction::Send)),
                    ReceivingFunction => function(function_at_end(trace, message, Direction::Receive)),
                    _ => 0,
                }
            }
            Self::Member(member) => match (headings.by, group(member.rank, Some(member.operation.posted))?) {
                (Process, own) => own,
                (TrafficGrouping::Operation, _) => function(Some(member.function)),
                (TrafficGrouping::Communicator, _) => {
                    named(&definitions.communicator_name(member.collective.communicator))
                }
                (Root, _) => member.root.map_or_else(
                    || named("No root"),
                    |root| group(root, None).unwrap_or_else(|| named("Other roots")),
                ),
                _ => 0,
            },
        })
    }
}

/// Every event of the run, with the time that decides which windows count it.
fn events(truth: &Truth, traffic: Traffic) -> Vec<(Time, Event<'_>)> {
    let messages =
        truth.messages.iter().map(|it| (it.departure().or(it.arrival()).unwrap().time, Event::Message(it)));
    let members = truth.collectives.iter().flat_map(|members| {
        let start = members.iter().map(|member| member.operation.posted.time).min().unwrap();
        members.iter().map(move |member| (start, Event::Member(member)))
    });
    if traffic == Traffic::Messages { messages.collect() } else { members.collect() }
}

fn expected_value(attribute: Attribute, events: &[Event]) -> Option<f64> {
    use Attribute::*;
    let all = || events.iter().map(|event| event.measures());
    let timed = || all().filter_map(|(time, sent, received)| Some((time?, sent + received)));
    let total_time = timed().map(|it| it.0).reduce(|a, b| a + b).map(Nanos::seconds);
    let each: Vec<f64> = match attribute {
        Count => return Some(events.len() as f64),
        TotalTime => return total_time,
        AverageRate => {
            return Some(timed().map(|it| it.1).sum::<u64>() as f64 / total_time.filter(|&it| it > 0.0)?);
        }
        MinTime | MaxTime => timed().map(|it| it.0.seconds()).collect(),
        MinRate | MaxRate => timed().filter(|it| it.0.0 > 0).map(|it| it.1 as f64 / it.0.seconds()).collect(),
        TotalReceived | MinReceived | MaxReceived => all().map(|it| it.2 as f64).collect(),
        _ => all().map(|it| it.1 as f64).collect(),
    };
    each.into_iter().reduce(match attribute {
        MinTime | MinRate | MinVolume | MinSent | MinReceived => f64::min,
        MaxTime | MaxRate | MaxVolume | MaxSent | MaxReceived => f64::max,
        _ => |a: f64, b: f64| a + b,
    })
}

fn some_request(trace: &Trace, truth: &Truth, traffic: Traffic, random: &mut Rng) -> TrafficProfile {
    let groupings = &traffic.groupings()[..if random.bool() { 2 } else { traffic.groupings().len() }];
    let by = [(); 2].map(|()| *random.choice(groupings).unwrap());
    let (window, scope) = (truth.some_window(random), truth.some_scope(trace, random));
    let window = if random.u8(0..4) == 0 { TimeSpan::ALL } else { window };
    let mut request = TrafficProfile::new(traffic, by, window, trace.catalog(), scope);
    let details = [TrafficDetail::Sums, TrafficDetail::Extremes];
    request.detail = random.choice(details).unwrap();
    for axis in &mut request.axes {
        axis.most = random.choice([1, 3, 8, u32::MAX, u32::MAX]).unwrap();
        axis.keeps_empty = random.u8(0..4) == 0;
        if random.u8(0..4) == 0 {
            axis.keys = random.u64(0..3)..=random.choice([2, 20, 500, 1 << 32]).unwrap();
        }
    }
    request
}

fn expected_lines(axis: &MatrixAxis, mut keys: BTreeSet<u64>, scope: &Scope) -> MatrixLines {
    if axis.keeps_empty && axis.headings.by.is_by_process() {
        keys.extend((0..scope.processes.groups.len() as u64).filter(|key| axis.keys.contains(key)));
    }
    let keys: Vec<_> = keys.into_iter().collect();
    let merged = |merged_bits| {
        let runs = keys.chunk_by(|a, b| a >> merged_bits == b >> merged_bits);
        let lines = runs.map(|run| MatrixLine { first: run[0], last: run[run.len() - 1] }).collect();
        MatrixLines { merged_bits, lines }
    };
    (0..).map(merged).find(|merged| merged.lines.len() <= axis.most as usize).unwrap()
}

fn check(trace: &Trace, truth: &Truth, request: &TrafficProfile, random: &mut Rng) {
    let (scope, all) = (&request.scope, events(truth, request.traffic));
    let keys = |event: Event| {
        let [row, column] = request.axes.each_ref().map(|axis| event.key(&axis.headings, trace, scope));
        Some([row?, column?])
    };
    let in_window = all.iter().filter(|(time, _)| request.window.contains(*time));
    let keyed: Vec<_> = in_window.map(|&(_, event)| (keys(event), event)).collect();
    let counted: Vec<_> = (keyed.iter().filter_map(|&(keys, event)| Some((keys?, event))))
        .filter(|(keys, _)| (0..2).all(|axis| request.axes[axis].keys.contains(&keys[axis])))
        .filter(|(_, event)| event.passes(trace, &scope.filter))
        .collect();
    let matrix = trace.ask(request).unwrap();
    let lines = |axis: usize| {
        expected_lines(&request.axes[axis], counted.iter().map(|it| it.0[axis]).collect(), scope)
    };
    assert_eq!(matrix.axes, [0, 1].map(lines));

    let mut cells = BTreeMap::<[u32; 2], Vec<Event>>::new();
    for &(keys, event) in &counted {
        let position = |axis: usize| matrix.axes[axis].lines.partition_point(|line| line.last < keys[axis]);
        cells.entry([0, 1].map(|axis| position(axis) as u32)).or_default().push(event);
    }
    assert!(matrix.cells.iter().map(|cell| &cell.at).eq(cells.keys()));
    for (MatrixCell { figures, .. }, events) in matrix.cells.iter().zip(cells.values()) {
        let tagged = events.iter().filter(|it| scope.tag.as_ref().is_some_and(|tag| it.passes(trace, tag)));
        assert_eq!(figures.tagged, tagged.count() as u64);
        assert_eq!(figures.one_ended, events.iter().filter(|it| it.measures().0.is_none()).count() as u64);
        for attribute in request.traffic.attributes() {
            // What was not asked for may be missing, but not wrong.
            if attribute.needs() <= request.detail || figures.value(attribute).is_some() {
                assert_eq!(figures.value(attribute), expected_value(attribute, events), "{attribute:?}");
            }
        }
    }

    let Some(cell) = random.choice(&matrix.cells) else { return };
    let lines = matrix.lines_of(cell);
    let highlight = request.expression(trace.catalog(), lines);
    let highlighted = Scope::new(trace.catalog(), Choices { highlight, ..scope.choices.clone() }).unwrap();
    for (keys, event) in keyed {
        let holds = |keys: [u64; 2]| (0..2).all(|at| (lines[at].first..=lines[at].last).contains(&keys[at]));
        let matches = event.passes(trace, highlighted.tag.as_ref().unwrap());
        assert_eq!(matches, keys.is_some_and(holds), "{}", highlighted.choices.highlight);
    }
}

#[test]
fn traffic_profiles_equal_a_scan_and_a_cells_expression_matches_its_events() {
    for_random_traces(|trace, truth, random| {
        for traffic in [Traffic::Messages, Traffic::Collectives].repeat(4) {
            let mut request = some_request(trace, truth, traffic, random);
            // The second finds what the first has kept.
            for _ in 0..2 {
                check(trace, truth, &request, random);
                request.window = truth.some_window(random);
            }
        }
    });
}

#[test]
fn traffic_by_ranks_is_summed_and_a_scan_can_be_cancelled() {
    for_random_traces(|trace, truth, random| {
        let catalog = trace.catalog();
        let choices = Choices {
            filter: "p2pfilter(!sr(0; node0)) # collfilter(!type(f4))".into(),
            highlight: "p2pfilter(receiver(0) && !unmatched()) # collfilter(tg(0))".into(),
            ..Choices::default()
        };
        let scope = Scope::new(catalog, choices).unwrap();
        for plain in [TrafficProfile::of_messages, TrafficProfile::of_collectives] {
            let progress = Progress::default();
            for detail in [TrafficDetail::Sums, TrafficDetail::Extremes] {
                let request = TrafficProfile {
                    scope: scope.clone(),
                    detail,
                    ..plain(truth.some_window(random), catalog)
                };
                trace.ask_watched(&request, &progress).unwrap().unwrap();
                assert_eq!(progress.state().0, "");
                check(trace, truth, &request, random);
            }

            let mut scan = plain(TimeSpan::ALL, catalog);
            scan.axes[0] =
                MatrixAxis::whole(Headings::new(TrafficGrouping::Communicator, &[(catalog, &scope)]));
            progress.cancel();
            assert_eq!(trace.ask_watched(&scan, &progress).unwrap(), Err(Cancelled));
        }
    });
}

#[test]
fn traffic_of_two_runs_is_aligned_by_name() {
    let traces = [1, 2, 3, 4].map(|seed| generate::trace(&mut Rng::with_seed(seed)).0.open());
    for (pair, by) in traces.windows(2).zip([
        [Pair, SendingFunction],
        [Sender, Tag],
        [TrafficGrouping::Communicator, Receiver],
    ]) {
        let mut collapsed = Choices::default();
        collapsed.functions.collapsed.insert("MPI".into());
        let scopes = [Scope::plain(pair[0].catalog()), Scope::new(pair[1].catalog(), collapsed).unwrap()];
        let runs = [0, 1].map(|run| (&**pair[run].catalog(), &*scopes[run]));
        let own = |run: usize| {
            TrafficProfile::new(Traffic::Messages, by, TimeSpan::ALL, runs[run].0, scopes[run].clone())
        };
        let shared = |run: usize, most| {
            let axes = by.map(|by| MatrixAxis { most, ..MatrixAxis::whole(Headings::new(by, &runs)) });
            TrafficProfile { axes, ..own(run) }
        };
        let named = |request: &TrafficProfile, matrix: &Matrix| -> BTreeMap<_, _> {
            let names = |keys: [u64; 2]| [0, 1].map(|axis| request.axes[axis].headings.name(keys[axis]));
            matrix.keyed().map(|(keys, figures)| (names(keys), figures.clone())).collect()
        };
        let aligned = |most| Matrix::align([0, 1].map(|run| pair[run].ask(&shared(run, most)).unwrap()));
        let (whole, merged) = (aligned(u32::MAX), aligned(3));
        assert!(whole[0].axes == whole[1].axes && merged[0].axes == merged[1].axes);
        for run in 0..2 {
            assert_eq!(
                named(&shared(run, 1), &whole[run]),
                named(&own(run), &pair[run].ask(&own(run)).unwrap())
            );
            for cell in &merged[run].cells {
                let (lines, mut sum) = (merged[run].lines_of(cell), TrafficFigures::default());
                let inside =
                    |keys: [u64; 2]| (0..2).all(|at| (lines[at].first..=lines[at].last).contains(&keys[at]));
                whole[run].keyed().filter(|it| inside(it.0)).for_each(|(_, figures)| sum.absorb(figures));
                assert_eq!(cell.figures, sum);
            }
        }
    }
}

#[test]
fn traffic_size_classes_and_spreads() {
    assert_eq!(
        [0, 1, 2, 11, 64].map(size_class_bytes),
        [0..=0, 1..=1, 2..=3, 1024..=2047, 1 << 63..=u64::MAX]
    );
    assert_eq!(
        LineSpread::of(&[2.0, 4.0, 4.0, 4.0, 5.0, 5.0, 7.0, 9.0]),
        Some(LineSpread { mean: 5.0, deviation: 2.0 })
    );
    assert_eq!(LineSpread::of(&[0.1; 3]), Some(LineSpread { mean: 0.1, deviation: 0.0 }));
    assert_eq!(LineSpread::of(&[]), None);
}
