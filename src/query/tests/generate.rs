//! Makes a random run, and keeps the truth about it in plain lists.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::memory_reader::{FUNCTIONS, MemoryReader, SITES, THREADS_PER_RANK};
use crate::model::*;

#[derive(Clone, Debug)]
pub struct TrueCall {
    pub thread: ThreadId,
    pub function: FunctionId,
    pub site: SiteId,
    pub span: TimeSpan,
    pub depth: u32,
}

/// The time between two neighbouring events of a thread.
#[derive(Clone, Debug)]
pub struct Stretch {
    pub thread: ThreadId,
    pub span: TimeSpan,
    /// Positions in `Truth::calls`, outermost first.
    pub stack: Vec<usize>,
}

#[derive(Default)]
pub struct Truth {
    pub ranks: u32,
    /// No path count exceeds what a bin of the picture holds.
    pub few_paths: bool,
    pub few_functions: bool,
    /// No two events of a thread share a time.
    pub distinct_times: bool,
    pub calls: Vec<TrueCall>,
    pub stretches: Vec<Stretch>,
    pub messages: Vec<Message>,
    pub collectives: Vec<Vec<Participation>>,
    pub transfers: Vec<Transfer>,
    pub samples: Vec<Sample>,
}

pub fn rank_of(thread: ThreadId) -> Rank {
    Rank(thread.0 / THREADS_PER_RANK)
}

impl Truth {
    /// The call that a lane shows in `stretch`; `Some(None)` for user code outside any call.
    pub fn shown(&self, stretch: &Stretch, depth: Option<u32>) -> Option<Option<&TrueCall>> {
        match depth {
            None => Some(stretch.stack.last().map(|&call| &self.calls[call])),
            Some(depth) => stretch.stack.get(depth as usize).map(|&call| Some(&self.calls[call])),
        }
    }

    pub fn function(&self, stretch: &Stretch, depth: Option<u32>) -> Option<FunctionId> {
        self.shown(stretch, depth).map(|call| call.map_or(FunctionId::USER_CODE, |call| call.function))
    }

    /// On an event, next to one, or anywhere.
    pub fn some_time(&self, random: &mut Rng) -> Time {
        let span = random.choice(&self.stretches).unwrap().span;
        match random.u8(0..3) {
            0 => span.start,
            1 => span.end + Nanos(random.i64(-1..=1)),
            _ => span.start + Nanos(random.i64(-50..=span.length().0 + 50)),
        }
    }

    pub fn some_window(&self, random: &mut Rng) -> TimeSpan {
        let (a, b) = (self.some_time(random), self.some_time(random));
        let length = 1 << random.u32(0..16);
        match random.u8(0..8) {
            0 => TimeSpan::ALL,
            1..4 => TimeSpan::new(a, a + Nanos(length)),
            _ => TimeSpan::new(a.min(b), a.max(b) + Nanos(1)),
        }
    }

    fn add_thread(&mut self, thread: ThreadId, events: usize, random: &mut Rng) -> Vec<CallEvent> {
        let (functions, sites, deepest) = match (self.few_paths, self.few_functions) {
            (true, _) => (2..4, 1, 2),
            (_, true) => (2..8, SITES, 5),
            _ => (2..FUNCTIONS, SITES, 5),
        };
        let mut time = Time(random.i64(0..5000));
        let mut output = vec![CallEvent { time, thread, change: CallChange::Alive }];
        let mut stack: Vec<usize> = Vec::new();
        while output.len() < events || !stack.is_empty() {
            let longest = [2, 2, 40, 40, 1000, 1000, 1000, 100_000][random.usize(0..8)];
            let longest = if random.u16(0..500) == 0 { 1 << 36 } else { longest };
            let next = time + Nanos(random.i64(i64::from(self.distinct_times) * 2..=longest));
            self.stretches.push(Stretch { thread, span: TimeSpan::new(time, next), stack: stack.clone() });
            time = next;
            // Outermost calls tend to last, as `main` does.
            let stays =
                stack.is_empty() || (stack.len() == 1 && random.u8(0..20) > 0) || random.u8(0..3) == 0;
            let change = if output.len() < events && stack.len() < deepest && stays {
                let (function, site) =
                    (FunctionId(random.u32(functions.clone())), SiteId(random.u32(0..sites)));
                let (span, depth) = (TimeSpan::new(time, time), stack.len() as u32);
                stack.push(self.calls.len());
                self.calls.push(TrueCall { thread, function, site, span, depth });
                CallChange::Enter(function, site)
            } else {
                let call = &mut self.calls[stack.pop().unwrap()];
                call.span.end = time;
                CallChange::Leave(random.bool().then_some(call.function))
            };
            output.push(CallEvent { time, thread, change });
        }
        self.stretches.push(Stretch { thread, span: TimeSpan::new(time, time + Nanos(9)), stack });
        output.push(CallEvent { time: time + Nanos(9), thread, change: CallChange::Alive });
        output
    }
}

/// From the start of one MPI call of the rank to the end of the same or, as with a request, of another.
fn some_operation(calls: &[&TrueCall], random: &mut Rng) -> Operation {
    let first = random.usize(0..calls.len());
    let last = [first, first, (first + 1).min(calls.len() - 1), random.usize(first..calls.len())]
        [random.usize(0..4)];
    let (first, last) = (calls[first], calls[last]);
    let posted = Moment { thread: first.thread, time: first.span.start };
    Operation { posted, completed: Moment { thread: last.thread, time: last.span.end } }
}

pub fn trace(random: &mut Rng) -> (MemoryReader, Truth) {
    let ranks = [1, 3, 5, 37][random.usize(0..4)];
    let few_paths = random.u8(0..3) == 0;
    let few_functions = few_paths || random.bool();
    let mut truth =
        Truth { ranks, few_paths, few_functions, distinct_times: random.bool(), ..Truth::default() };
    let mut parts = vec![Batch::default(); random.usize(1..5)];
    let some_part = |random: &mut Rng, parts: &[Batch]| random.usize(0..parts.len());
    for id in 0..ranks * THREADS_PER_RANK {
        if id == 0 || random.u8(0..4) > 0 {
            let (part, events) = (some_part(random, &parts), random.usize(20..4000 / ranks as usize));
            parts[part].calls.extend(truth.add_thread(ThreadId(id), events, random));
        }
    }
    parts.iter_mut().for_each(|part| part.calls.sort_by_key(|event| event.time));

    // Operations hang on MPI calls with nothing inside them, as real ones do.
    let all_calls = truth.calls.clone();
    let mut mpi_calls = BTreeMap::<Rank, Vec<&TrueCall>>::new();
    for (position, call) in all_calls.iter().enumerate() {
        let leaf = all_calls.get(position + 1).is_none_or(|next| next.depth <= call.depth);
        if leaf && call.function.0 % 2 == 0 {
            mpi_calls.entry(rank_of(call.thread)).or_default().push(call);
        }
    }
    mpi_calls.values_mut().for_each(|calls| calls.sort_by_key(|call| call.span.start));
    let active: Vec<Rank> = mpi_calls.keys().copied().collect();

    let mut channels = BTreeMap::<Envelope, usize>::new();
    for _ in 0..if active.is_empty() { 0 } else { 20 } {
        let [sender, receiver] = [(); 2].map(|()| *random.choice(&active).unwrap());
        let (communicator, tag) = (CommunicatorId(random.u32(0..2)), random.u32(0..2));
        let most = [3, 30, 300][random.usize(0..3)];
        channels.insert(Envelope { sender, receiver, communicator, tag }, random.usize(1..most));
    }
    for (envelope, count) in channels {
        for (message, halves) in channel(envelope, count, &mpi_calls, random) {
            let part = some_part(random, &parts);
            parts[part].messages.extend(message.filter(|_| halves.is_empty()));
            parts[part].halves.extend(halves);
            truth.messages.extend(message);
        }
    }

    for sequence in 0..if active.is_empty() { 0 } else { 150 } {
        let collective = CollectiveId { communicator: CommunicatorId(random.u32(0..2)), sequence };
        let root = random.bool().then_some(active[0]);
        let mut members = Vec::new();
        for &rank in active.iter().take(random.usize(1..=active.len())) {
            let (operation, site) = (some_operation(&mpi_calls[&rank], random), SiteId::UNKNOWN);
            let posts = |call: &&&TrueCall| {
                (call.thread, call.span.start) == (operation.posted.thread, operation.posted.time)
            };
            let function = mpi_calls[&rank].iter().find(posts).unwrap().function;
            let (bytes_sent, bytes_received) = (random.u64(0..99), random.u64(0..1 << 40));
            members.push(Participation {
                collective,
                rank,
                operation,
                function,
                site,
                root,
                bytes_sent,
                bytes_received,
            });
        }
        let moment = members[0].operation.posted;
        let transfer = Transfer { moment, kind: TransferKind::FileRead, target: root, bytes: sequence };
        let moment = Moment { time: Time(moment.time.0 / 256 * 256 + sequence as i64), ..moment };
        let sample = Sample { moment, counter: CounterId(random.u32(0..3)), value: random.f64() };
        let part = some_part(random, &parts);
        parts[part].participations.extend(&members);
        parts[part].transfers.push(transfer);
        parts[part].samples.push(sample);
        truth.collectives.push(members);
        truth.transfers.push(transfer);
        truth.samples.push(sample);
    }
    for part in &mut parts {
        random.shuffle(&mut part.halves);
        random.shuffle(&mut part.participations);
    }
    (MemoryReader::new(ranks, parts), truth)
}

/// The messages of one envelope, each with the halves that a reader gives for it: none if it matches them itself.
fn channel(
    envelope: Envelope,
    count: usize,
    mpi_calls: &BTreeMap<Rank, Vec<&TrueCall>>,
    random: &mut Rng,
) -> Vec<(Option<Message>, Vec<Half>)> {
    let [sends, receives] = [envelope.sender, envelope.receiver].map(|rank| {
        let mut operations: Vec<_> = (0..count).map(|_| some_operation(&mpi_calls[&rank], random)).collect();
        operations.sort_by_key(|operation| operation.posted.time);
        operations
    });
    let (matched_already, last_is_lost) = (random.u8(0..4) == 0, random.u8(0..4) == 0);
    let message = |number: usize| {
        let bytes = random.u64(0..1 << 33);
        let mut ends = [sends[number], receives[number]].map(|operation| {
            let recorded = matched_already || random.u8(0..10) > 0;
            (operation, recorded.then_some(MessageEnd { operation, hint: CallHint::default() }))
        });
        let lost = (!matched_already && last_is_lost && number == count - 1).then(|| random.usize(0..2));
        lost.into_iter().for_each(|side| ends[side].1 = None);
        let halves = (0..2).filter(|&side| !matched_already && Some(side) != lost).map(|side| Half {
            direction: [Direction::Send, Direction::Receive][side],
            envelope,
            operation: ends[side].0,
            order: number as u64,
            content: ends[side].1.map_or(HalfContent::Unrecorded(1), |_| HalfContent::Bytes(bytes)),
        });
        let (send, receive) = (ends[0].1, ends[1].1);
        let message = Message { envelope, bytes, send, receive, unmatched: lost.is_some() };
        (send.or(receive).map(|_| message), halves.collect())
    };
    (0..count).map(message).collect()
}
