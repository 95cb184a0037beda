//! Traces whose every time is known, written with the collector's own encoder.

use std::path::PathBuf;

use trace_format::*;

use crate::common::Scratch;

pub const SOLVER_C: &str =
    "void exchange(void)\n{\n    MPI_Send(halo);\n}\nint main(void)\n{\n    exchange();\n}\n";

const MS: Ticks = 1_000_000;
const FUNCTIONS: [&str; 3] = ["MPI_Send", "MPI_Recv", "MPI_Barrier"];
const BLOCKING: Post = Post { index: 0, blocking: true };

type Events = Vec<(Ticks, Event)>;

/// Made from `exchange` at line 3 of `solver.c`, which `main` calls at line 7.
fn send(from: Ticks, to: Ticks, peer: u32) -> Events {
    let send =
        Event::Send { post: BLOCKING, envelope: Envelope { communicator: 0, peer, tag: 7 }, bytes: 8000 };
    vec![(from, Event::Enter { function: 0, site: 1 }), (from, send), (to, Event::Leave)]
}

fn receive(from: Ticks, to: Ticks, peer: u32) -> Events {
    let pattern = Pattern { communicator: 0, source: Some(peer), tag: Some(7) };
    vec![
        (from, Event::Enter { function: 1, site: NO_SITE }),
        (from, Event::Receive { post: BLOCKING, pattern }),
        (to, Event::Leave),
        (
            to,
            Event::Received {
                posting: None,
                envelope: Envelope { communicator: 0, peer, tag: 7 },
                bytes: 8000,
            },
        ),
    ]
}

fn barrier(from: Ticks, to: Ticks) -> Events {
    let collective = Collective {
        function: 2,
        communicator: 0,
        sequence: 0,
        root: None,
        bytes_sent: 0,
        bytes_received: 0,
    };
    vec![
        (from, Event::Enter { function: 2, site: NO_SITE }),
        (from, Event::Collective { post: BLOCKING, collective }),
        (to, Event::Leave),
    ]
}

/// Writes a run of 10 ms. A rank whose events are `None` is missing.
fn write(scratch: &Scratch, name: &str, ranks: u32, events_of: impl Fn(u32) -> Option<Events>) -> PathBuf {
    write_defining(scratch, name, ranks, Vec::new(), events_of)
}

/// The program's own functions, with the ids after those of `FUNCTIONS`.
pub fn own_functions(names: &[impl ToString]) -> Vec<Definition> {
    let function = |(id, name): (u32, &_)| Definition::Function {
        id,
        name: ToString::to_string(name),
        group: "Application".into(),
        class: Class::Useful,
    };
    (FUNCTIONS.len() as u32..).zip(names).map(function).collect()
}

pub fn write_defining(
    scratch: &Scratch,
    name: &str,
    ranks: u32,
    more: Vec<Definition>,
    events_of: impl Fn(u32) -> Option<Events>,
) -> PathBuf {
    write_threads(scratch, name, ranks, more, |rank| events_of(rank).map(|events| vec![events]))
}

fn write_threads(
    scratch: &Scratch,
    name: &str,
    ranks: u32,
    more: Vec<Definition>,
    threads_of: impl Fn(u32) -> Option<Vec<Events>>,
) -> PathBuf {
    let notes = vec![("Command".into(), "./solver 'my input'".into())];
    let header = Header { run: RunId(7), ranks, notes, ..Header::default() };
    let frame = |function: &str, line| {
        Frame::Line(SourceLine {
            function: Some(function.into()),
            file: Some("/gone/src/solver.c".into()),
            line: Some(line),
        })
    };
    let function = |(id, name): (u32, &str)| Definition::Function {
        id,
        name: name.into(),
        group: "MPI".into(),
        class: Class::Mpi,
    };
    let world = Communicator {
        key: 1,
        name: "MPI_COMM_WORLD".into(),
        members: (0..ranks).collect(),
        first_group: None,
    };
    let mut definitions: Vec<_> = (0..).zip(FUNCTIONS).map(function).collect();
    definitions.push(Definition::Site { id: 1, frames: vec![frame("exchange", 3), frame("main", 7)] });
    definitions.push(Definition::Communicator { id: 0, communicator: world });
    definitions.extend(more);

    let mut file = header.encode();
    for rank in 0..ranks {
        let Some(threads) = threads_of(rank) else { continue };
        let mut writer = BlockWriter::new(header.run, rank);
        let start = RankStart { host: "node".into(), pid: rank, clock: 1, reading: ClockReading::default() };
        writer.records(&[RankRecord::Start(start)]).unwrap();
        writer.records(&definitions).unwrap();
        for (thread, events) in (0..).zip(threads) {
            let mut buffer = EventBuffer::default();
            for (time, event) in
                [(0, Event::Alive)].into_iter().chain(events).chain([(10 * MS, Event::Alive)])
            {
                buffer.push(time, event);
            }
            writer.events(thread, 0, &buffer.codes, &buffer.values);
        }
        writer.records(&[RankRecord::End { ticks: 10 * MS, ending: Ending::Finalized }]).unwrap();
        file.extend_from_slice(writer.bytes());
    }
    scratch.write(name, file)
}

/// ```text
/// ms       0  1  2  3  4  5  6  7  8  9  10
/// rank 0         Send--      Barrier--
/// rank 1      Recv--------      Barr.-
/// ```
pub fn exchange(scratch: &Scratch) -> PathBuf {
    write(scratch, "exchange.stf", 2, |rank| {
        Some(match rank {
            0 => [send(2 * MS, 4 * MS, 1), barrier(6 * MS, 9 * MS)].concat(),
            _ => [receive(MS, 5 * MS, 0), barrier(7 * MS, 9 * MS)].concat(),
        })
    })
}

/// `solve` calls `exchange`, which sends, and then itself, for a barrier of 0.5 ms.
///
/// ```text
/// ms       0  1  2  3  4  5  6  7  8  9  10
/// both        solve-------------solve-
/// rank 0         ex.Se.            B.
/// rank 1         ex.Send--------   B.
/// ```
pub fn nested(scratch: &Scratch) -> PathBuf {
    write_defining(scratch, "nested.stf", 2, own_functions(&["solve", "exchange"]), |rank| {
        let call = |function, site, from, to, inner: Events| {
            [vec![(from, Event::Enter { function, site })], inner, vec![(to, Event::Leave)]].concat()
        };
        let (own, sent) = (FUNCTIONS.len() as u32, (4 + 3 * Ticks::from(rank)) * MS);
        let exchange = call(own + 1, NO_SITE, 2 * MS, sent, call(0, 1, 3 * MS, sent, Vec::new()));
        let again = call(own, NO_SITE, 7 * MS, 9 * MS, call(2, NO_SITE, 8 * MS, 17 * MS / 2, Vec::new()));
        Some(call(own, NO_SITE, MS, 9 * MS, [exchange, again].concat()))
    })
}

/// Rank 0 stops recording from 4 to 6 ms, rank 1 sends rank 0 a message that is never received, and rank 2
/// is missing.
pub fn troubled(scratch: &Scratch) -> PathBuf {
    write(scratch, "troubled.stf", 3, |rank| match rank {
        0 => Some(vec![(4 * MS, Event::Pause), (6 * MS, Event::Resume)]),
        1 => Some(send(2 * MS, 2 * MS + MS / 2, 0)),
        _ => None,
    })
}

/// Of 24 ranks only 1 and 11 record. Each sends its successor a message.
pub fn sparse(scratch: &Scratch) -> PathBuf {
    write(scratch, "sparse.stf", 24, |rank| {
        Some(if [1, 11].contains(&rank) { send(2 * MS, 4 * MS, rank + 1) } else { vec![(0, Event::Pause)] })
    })
}

/// Rank 0 sends rank 1 a message every microsecond, and spends a quarter of its time doing so.
pub fn chatty(scratch: &Scratch) -> PathBuf {
    write(scratch, "chatty.stf", 2, |rank| {
        let call =
            |start| if rank == 0 { send(start, start + 250, 1) } else { receive(start, start + 500, 0) };
        Some((0..10 * MS).step_by(1000).flat_map(call).collect())
    })
}

/// Each rank sends `calls` messages, at random times and to all ranks in turn, so that no picture compresses well.
pub fn restless(scratch: &Scratch, ranks: u32, calls: u32) -> PathBuf {
    write(scratch, "restless.stf", ranks, |rank| {
        let (mut random, period) = (fastrand::Rng::with_seed(rank.into()), 10 * MS / Ticks::from(calls));
        let round = |round: u32| {
            let [a, b, c, d] =
                [0, 1, 2, 3].map(|part| period * u64::from(4 * round + part) / 4 + random.u64(1..period / 4));
            let hops = 1 + round * 677 % (ranks - 1);
            [send(a, b, (rank + hops) % ranks), receive(c, d, (rank + ranks - hops) % ranks)].concat()
        };
        let mut events: Events = (0..calls - 1).flat_map(round).collect();
        events.extend(barrier(
            10 * MS - period + fastrand::Rng::with_seed(rank.into()).u64(1..period / 2),
            10 * MS - 1,
        ));
        Some(events)
    })
}

/// Two ranks call each of so many functions once, for a random while, and then meet in a barrier.
pub fn many_functions(scratch: &Scratch, count: u32) -> PathBuf {
    let mut random = fastrand::Rng::with_seed(1);
    let names: Vec<_> = (0..count).map(|_| format!("f{:x}", random.u64(..))).collect();
    write_defining(scratch, "many.stf", 2, own_functions(&names), |rank| {
        let (mut random, period) = (fastrand::Rng::with_seed(rank.into()), 9 * MS / Ticks::from(count));
        let call = |number: u32| {
            let (start, function) = (period * Ticks::from(number), FUNCTIONS.len() as u32 + number);
            [(start, Event::Enter { function, site: NO_SITE }), (start + random.u64(1..period), Event::Leave)]
        };
        Some((0..count).flat_map(call).chain(barrier(9 * MS, 10 * MS - 1)).collect())
    })
}

/// All ranks spend the first half of the run in `solve`, but for one in 32, and then call 300 other functions.
pub fn crowded(scratch: &Scratch, ranks: u32) -> PathBuf {
    let names: Vec<_> = ["solve".into()].into_iter().chain((1..=300).map(|it| format!("f{it}"))).collect();
    write_defining(scratch, "crowded.stf", ranks, own_functions(&names), |rank| {
        let call = |number: u32, from: Ticks, to: Ticks| {
            let function = FUNCTIONS.len() as u32 + number;
            [(from, Event::Enter { function, site: NO_SITE }), (to, Event::Leave)]
        };
        let first = call(u32::from(rank % 32 == 0), 1, 5 * MS);
        Some(
            [first, call(1 + rank % 300, 5 * MS, 9 * MS)]
                .into_iter()
                .flatten()
                .chain(barrier(9 * MS, 10 * MS - 1))
                .collect(),
        )
    })
}

/// All ranks meet in a barrier at 9 ms. Rank `early` waits in it from 1 ms on.
pub fn wide(scratch: &Scratch, ranks: u32, early: u32) -> PathBuf {
    write(scratch, "wide.stf", ranks, |rank| Some(barrier(if rank == early { MS } else { 8 * MS }, 9 * MS)))
}

/// All ranks are in a barrier from 2 to 9 ms, but rank `slow` only from 8 ms. The last eighth of the ranks
/// never records, and the sixteenth before it is missing.
pub fn straggler(scratch: &Scratch, ranks: u32, slow: u32) -> PathBuf {
    write(scratch, "straggler.stf", ranks, |rank| match rank * 16 / ranks {
        13 => None,
        14.. => Some(vec![(0, Event::Pause)]),
        _ => Some(barrier(if rank == slow { 8 * MS } else { 2 * MS }, 9 * MS)),
    })
}

/// At 1 ms each rank sends the next one a message. Those of even ranks have tag 0 and 100 bytes, and take 2 ms; those
/// of odd ranks have tag 1 and 5000 bytes, and take `odd_ms`. Rank `r` is in a barrier for the last `1 + r % 2` ms.
pub fn ring(scratch: &Scratch, ranks: u32, odd_ms: Ticks) -> PathBuf {
    let from = |sender: u32, mut events: Events| {
        for (_, event) in &mut events {
            match event {
                Event::Send { envelope, bytes, .. } | Event::Received { envelope, bytes, .. } => {
                    (envelope.tag, *bytes) = if sender % 2 == 1 { (1, 5000) } else { (0, 100) }
                }
                Event::Receive { pattern, .. } => pattern.tag = None,
                _ => {}
            }
        }
        events
    };
    write(scratch, &format!("ring{odd_ms}.stf"), ranks, |rank| {
        let before = (rank + ranks - 1) % ranks;
        let arrival = MS + if before % 2 == 1 { odd_ms * MS } else { 2 * MS };
        let sending = from(rank, send(MS, MS + MS / 2, (rank + 1) % ranks));
        let waiting = barrier((9 - Ticks::from(rank % 2)) * MS, 10 * MS);
        Some([sending, from(before, receive(2 * MS, arrival, before)), waiting].concat())
    })
}

/// Rank 0 sends the others a message each, which take 1, 2 and 8 ms.
pub fn three_times(scratch: &Scratch) -> PathBuf {
    write(scratch, "three.stf", 4, |rank| {
        Some(match rank {
            0 => (1..4).flat_map(|peer| send(MS, MS, peer)).collect(),
            _ => receive(MS, [2, 3, 9][rank as usize - 1] * MS, 0),
        })
    })
}

/// Rank 0 sends ranks 1 and 2 a message each, at 2 and 6 ms. Rank 1 has a second thread, which calls `solve` from 3
/// to 7 ms. The communicator `Edges` has ranks 2 and 0, in that order.
pub fn hybrid(scratch: &Scratch) -> PathBuf {
    let edges = Communicator {
        key: 2,
        name: "Edges".into(),
        members: [2, 0].into_iter().collect(),
        first_group: None,
    };
    let mut definitions = own_functions(&["solve"]);
    definitions.push(Definition::Communicator { id: 1, communicator: edges });
    let solve = || vec![(3 * MS, Event::Enter { function: 3, site: NO_SITE }), (7 * MS, Event::Leave)];
    write_threads(scratch, "hybrid.stf", 3, definitions, |rank| {
        Some(match rank {
            0 => vec![[send(2 * MS, 3 * MS, 1), send(6 * MS, 7 * MS, 2)].concat()],
            1 => vec![receive(MS, 4 * MS, 0), solve()],
            _ => vec![receive(5 * MS, 8 * MS, 0)],
        })
    })
}

/// Rank 0 calls a function of this name from 1 to 9 ms.
pub fn calling(scratch: &Scratch, function: &str) -> PathBuf {
    write_defining(scratch, "calling.stf", 1, own_functions(&[function]), |_| {
        Some(vec![(MS, Event::Enter { function: 3, site: NO_SITE }), (9 * MS, Event::Leave)])
    })
}

/// One message, which takes 1,234,567 ns.
pub fn uneven(scratch: &Scratch) -> PathBuf {
    write(scratch, "uneven.stf", 2, |rank| {
        Some(if rank == 0 { send(MS, 2 * MS, 1) } else { receive(MS, MS + 1_234_567, 0) })
    })
}
