//! Every event as a line of ASCII VTF, in the order of time.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::io::{self, Write};
use std::path::Path;

use super::{Words, cpu_of_rank, quoted};
use crate::model::{CommunicatorId, CounterId, FunctionId, Moment, Time};
use crate::write::convert::excerpt::{Change, Excerpt, Turn};
use crate::write::convert::sort::{Item, Sorted, Source};

/// At one time, receives come before the calls' turns, and everything else after them.
const RECEIVE: u64 = 0;
const SEND: u64 = 1;
const COLLECTIVE: u64 = 2;
const SAMPLE: u64 = 3;

/// A zero, the time, the kind, the CPU, and that kind's fields.
type Row = [u64; 10];

pub fn write(excerpt: &Excerpt, words: &Words, place: &Path, out: &mut impl Write) -> io::Result<()> {
    write_definitions(excerpt, words, out)?;
    let sorted = Sorted::<10, 10>::new(excerpt, Source::all(excerpt), place, |item, rows| {
        add_rows(words, item, rows)
    })?;
    let mut others = sorted.rows(&(0..1)).peekable();

    let threads = excerpt.trace.catalog().ranks.concat();
    let mut turns: Vec<_> = threads.iter().map(|&thread| excerpt.turns(thread).peekable()).collect();
    let firsts =
        turns.iter_mut().enumerate().filter_map(|(position, it)| Some(Reverse((it.peek()?.time, position))));
    let mut next: BinaryHeap<Reverse<(Time, usize)>> = firsts.collect();
    while let Some(Reverse((time, position))) = next.pop() {
        while let Some(row) = others.next_if(|row| (row[1], row[2]) <= (time.0 as u64, RECEIVE)) {
            write_row(words, row, out)?;
        }
        if let Some(turn) = turns[position].next() {
            write_turn(excerpt, words, words.cpu(threads[position]), &turn, out)?;
        }
        next.extend(turns[position].peek().map(|turn| Reverse((turn.time, position))));
    }
    others.try_for_each(|row| write_row(words, row, out))
}

fn write_definitions(excerpt: &Excerpt, words: &Words, out: &mut impl Write) -> io::Result<()> {
    let definitions = excerpt.definitions;
    writeln!(out, "NCPUS {}\nCLKPERIOD 1E-9", definitions.rank_count())?;
    let mut nodes = BTreeMap::<&str, Vec<u64>>::new();
    for rank in excerpt.ranks() {
        definitions.hosts[rank.index()]
            .iter()
            .for_each(|host| nodes.entry(host).or_default().push(cpu_of_rank(rank)));
    }
    let list = |members: &[u64]| members.iter().map(|member| format!(" {member}")).collect::<String>();
    for (number, (host, members)) in (1..).zip(&nodes) {
        writeln!(out, "DEFGROUP {number} {} NMEMBS {}{}", quoted(host), members.len(), list(members))?;
    }
    let ids = (0..definitions.communicators.len() as u32).map(CommunicatorId);
    let communicators: BTreeMap<_, _> =
        ids.map(|id| (definitions.communicator_number(id), &definitions[id])).collect();
    for (number, communicator) in communicators {
        let members: Vec<_> = communicator.members.iter().copied().map(cpu_of_rank).collect();
        writeln!(
            out,
            "COMDEF {number} {} NMEMBS {}{}",
            quoted(&communicator.name),
            members.len(),
            list(&members)
        )?;
    }
    let functions: BTreeMap<_, _> = words.function_numbers.iter().zip(&definitions.functions).collect();
    let (mut group, mut groups) = (None, 0);
    for (number, function) in functions {
        if group.replace(&function.group) != Some(&function.group) {
            groups += 1;
            writeln!(out, "DEFACT {groups} {}", quoted(&function.group))?;
        }
        writeln!(out, "DEFSTATE {number} {} ACT {groups}", quoted(&function.name))?;
    }
    let counters: BTreeMap<_, _> = words.counter_numbers.iter().zip(&definitions.counters).collect();
    counters.into_iter().try_for_each(|(number, it)| {
        writeln!(out, "DEFSAMP {number} {} UNIT {}", quoted(&it.name), quoted(&it.unit))
    })
}

fn write_turn(
    excerpt: &Excerpt,
    words: &Words,
    cpu: u64,
    turn: &Turn,
    out: &mut impl Write,
) -> io::Result<()> {
    let (verb, function) = match turn.change {
        Change::Begin => ("DOWNTO", FunctionId::USER_CODE),
        Change::Enter(path) => ("DOWNTO", excerpt.call(path).function),
        Change::Leave(path) => ("UPTO", excerpt.call(excerpt.call(path).parent).function),
        Change::End => return writeln!(out, "{} EXCHEXT CPU {cpu} UPTO NOACT", turn.time.0),
    };
    writeln!(out, "{} EXCHEXT CPU {cpu} {verb} {}", turn.time.0, words.function(function))
}

fn add_rows(words: &Words, item: Item, rows: &mut Vec<Row>) {
    let mut add = |moment: Moment, kind, [a, b, c, d, e, f]: [u64; 6]| {
        rows.push([0, moment.time.0 as u64, kind, words.cpu(moment.thread), a, b, c, d, e, f]);
    };
    let communicator = |id| words.definitions.communicator_number(id).into();
    match item {
        Item::Message(_, message) => {
            let envelope = message.envelope;
            for (end, kind, peer) in [
                (message.departure(), SEND, envelope.receiver),
                (message.arrival(), RECEIVE, envelope.sender),
            ] {
                let fields = [
                    communicator(envelope.communicator),
                    envelope.tag.into(),
                    cpu_of_rank(peer),
                    message.bytes,
                    0,
                    0,
                ];
                end.into_iter().for_each(|moment| add(moment, kind, fields));
            }
        }
        Item::Collective(_, members) => members.into_iter().for_each(|member| {
            let duration = (member.operation.completed.time - member.operation.posted.time).0 as u64;
            let (on, root) =
                (communicator(member.collective.communicator), member.root.map_or(0, cpu_of_rank));
            let fields =
                [on, root, member.bytes_sent, member.bytes_received, duration, member.function.0.into()];
            add(member.operation.posted, COLLECTIVE, fields);
        }),
        Item::Sample(_, sample) => {
            let number = words.counter_numbers[sample.counter.index()].into();
            add(sample.moment, SAMPLE, [number, sample.value.to_bits(), sample.counter.0.into(), 0, 0, 0]);
        }
    }
}

fn write_row(
    words: &Words,
    [_, time, kind, cpu, a, b, c, d, e, f]: Row,
    out: &mut impl Write,
) -> io::Result<()> {
    match kind {
        SEND => writeln!(out, "{time} SENDMSG {a} {b} FROM {cpu} TO {c} LEN {d}"),
        RECEIVE => writeln!(out, "{time} RECVMSG {a} {b} BY {cpu} FROM {c} LEN {d}"),
        COLLECTIVE => {
            let function = words.function(FunctionId(f as u32));
            writeln!(
                out,
                "{time} GLOBALOP {function} ON {cpu} COM {a} ROOT {b} SENT {c} RECVD {d} DURATION {e}"
            )
        }
        _ => {
            let name = words.names.then(|| quoted(&words.definitions[CounterId(c as u32)].name));
            let (counter, value) = (name.unwrap_or_else(|| a.to_string()), f64::from_bits(b));
            let kind = if value == value as u64 as f64 { "UINT" } else { "FLOAT" };
            writeln!(out, "{time} SAMP CPU {cpu} DEF {counter} {kind} 8 {value}")
        }
    }
}
