//! Each thread's calls, by function and by what they sent.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::iter::Peekable;
use std::path::Path;

use super::{Words, cpu_of_rank};
use crate::model::{FunctionId, Moment, Nanos, ThreadId, Time, TimeClass, TimeSpan, TransferKind};
use crate::write::convert::excerpt::{Change, Excerpt};
use crate::write::convert::sort::{Item, Sorted, Source};

const TO_FILE: u64 = 0xffff_ffff;
const TO_ALL: u64 = 0xffff_fffe;

/// Thread, time, receiver, bytes, and the number of processes that take part.
type Row = [u64; 5];

/// The least, the greatest and the sum.
struct Times([Nanos; 3]);

impl Times {
    const NONE: Self = Self([Nanos(i64::MAX), Nanos::ZERO, Nanos::ZERO]);

    fn add(&mut self, time: Nanos) {
        let [least, most, sum] = self.0;
        self.0 = [least.min(time), most.max(time), sum + time];
    }
}

struct Open {
    function: FunctionId,
    start: Time,
    in_callees: Nanos,
}

pub fn write(excerpt: &Excerpt, words: &Words, place: &Path, out: &mut impl Write) -> io::Result<()> {
    let threads = excerpt.trace.catalog().ranks.concat();
    let positions = excerpt.thread_positions();
    let row = |at: Moment, to, bytes, processes| {
        [positions[at.thread.index()], at.time.0 as u64, to, bytes, processes]
    };
    let sent = Sorted::<5, 5>::new(excerpt, Source::all(excerpt), place, |item, rows| match item {
        Item::Message(_, it) => {
            rows.extend(it.departure().map(|at| row(at, cpu_of_rank(it.envelope.receiver), it.bytes, 2)))
        }
        Item::Collective(_, all) => rows
            .extend(all.iter().map(|it| row(it.operation.posted, TO_ALL, it.bytes_sent, all.len() as u64))),
        Item::Sample(..) => {}
    })?;
    let mut sent = sent.rows(&(0..threads.len() as u32)).peekable();
    threads.into_iter().zip(0..).try_for_each(|thread| write_thread(excerpt, words, thread, &mut sent, out))
}

fn write_thread(
    excerpt: &Excerpt,
    words: &Words,
    (thread, position): (ThreadId, u64),
    sent: &mut Peekable<impl Iterator<Item = Row>>,
    out: &mut impl Write,
) -> io::Result<()> {
    let transfers = excerpt.trace.index.transfers(thread, TimeSpan::ALL).map(|transfer| {
        let is_file = matches!(transfer.kind, TransferKind::FileRead | TransferKind::FileWrite);
        let (to, processes) =
            if is_file { (TO_FILE, 1) } else { (transfer.target.map_or(0, cpu_of_rank), 2) };
        [position, transfer.moment.time.0 as u64, to, transfer.bytes, processes]
    });
    let (mut transfers, mut open) = (transfers.peekable(), Vec::<Open>::new());
    let mut lines = BTreeMap::<(u32, [u64; 3]), (FunctionId, u64, [Times; 2])>::new();
    for turn in excerpt.turns(thread) {
        let entered = match turn.change {
            Change::Begin => Some(FunctionId::USER_CODE),
            Change::Enter(path) => Some(excerpt.call(path).function),
            Change::Leave(_) | Change::End => None,
        };
        if let Some(function) = entered {
            open.push(Open { function, start: turn.time, in_callees: Nanos::ZERO });
            continue;
        }
        let Open { function, start, in_callees } = open.pop().expect("turns are well nested");
        let (span, class) = (TimeSpan::new(start, turn.time), excerpt.definitions[function].class);
        open.last_mut().into_iter().for_each(|caller| caller.in_callees += span.length());
        let is_mpi = class == TimeClass::Mpi;
        let traffic =
            is_mpi.then(|| first_in(sent, position, span).or(first_in(&mut transfers, position, span)));
        if class != TimeClass::NotRecorded {
            let key = (words.function_numbers[function.index()], traffic.flatten().unwrap_or_default());
            let (_, count, [own, whole]) = lines.entry(key).or_insert((function, 0, [Times::NONE; 2]));
            *count += 1;
            own.add(span.length() - in_callees);
            whole.add(span.length());
        }
    }
    for ((_, [to, bytes, processes]), (function, count, times)) in lines {
        let times: String =
            times.iter().flat_map(|times| times.0).map(|time| format!(":{}", time.0)).collect();
        writeln!(
            out,
            "{}:{}:{to}:{bytes}:{processes}:{count}{times}",
            words.cpu(thread),
            words.function(function)
        )?;
    }
    Ok(())
}

/// Takes all rows up to the end of `call`. Of those within it, returns the first one's receiver, bytes and processes.
fn first_in(rows: &mut Peekable<impl Iterator<Item = Row>>, thread: u64, call: TimeSpan) -> Option<[u64; 3]> {
    let (start, end) = ((thread, call.start.0 as u64), (thread, call.end.0.max(call.start.0 + 1) as u64));
    let taken = std::iter::from_fn(|| rows.next_if(|row| (row[0], row[1]) < end));
    let within = taken.filter(|row| (row[0], row[1]) >= start);
    within.reduce(|first, _| first).map(|[_, _, to, bytes, processes]| [to, bytes, processes])
}
