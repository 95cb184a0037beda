//! The JSON trace format of Chrome, which Perfetto reads.
//!
//! Calls are pairs of `B` and `E` events. A flow binds to the slice that is open when the viewer comes to it, and
//! events of one time keep the file's order, so each end of a message stands between those of its call.

use std::fmt;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use rustc_hash::FxHashMap;

use super::excerpt::{Change, Excerpt};
use super::marks::{Event, Mark, Marker, Marks, Place};
use super::sort::Item;
use super::{CREATOR, VERSION};
use crate::model::{
    Counter, Direction, Envelope, Message, MessageEnd, Participation, Rank, Sample, ThreadId, Time,
};
use crate::source::demangle;
use crate::write::json::quoted;

const OPENING: &str = r#"{"otherData":{"creator":""#;

/// The kinds of mark.
const COUNTER: u8 = 0;
const DEPARTURE: u8 = 1;
const ARRIVAL: u8 = 2;
const COLLECTIVE: u8 = 3;
/// In place of a function, a root or a flow.
const NONE: u64 = u64::MAX;
/// In place of a function: the end lies in an MPI call, and needs no slice of its own.
const IN_CALL: u64 = u64::MAX - 1;

/// An empty file counts too, since nothing is lost with it.
pub fn is_export(start: &[u8]) -> bool {
    start.is_empty() || start.starts_with(format!("{OPENING}{CREATOR} ").as_bytes())
}

pub fn write(excerpt: &Excerpt, path: &Path, gzip: bool) -> io::Result<u64> {
    let names = Names::new(excerpt)?;
    let marks = Marks::new(excerpt, path, |item, marker| match item {
        Item::Message(number, message) => mark_message(excerpt, number, &message, marker),
        Item::Collective(_, members) => {
            members.iter().for_each(|member| mark_member(excerpt, member, marker))
        }
        Item::Sample(number, Sample { moment, counter, value }) => {
            let fields = [counter.0.into(), value.to_bits(), 0, 0, 0, 0];
            marker.put(Place::at(moment), Mark { order: [0, 0, number], kind: COUNTER, fields });
        }
    })?;
    let mut draft = excerpt.create(path)?;
    if gzip {
        let mut out = BufWriter::with_capacity(1 << 16, GzEncoder::new(&mut draft.out, Compression::fast()));
        write_events(excerpt, &names, &marks, &mut out)?;
        out.into_inner()?.finish()?;
    } else {
        write_events(excerpt, &names, &marks, &mut draft.out)?;
    }
    draft.publish(true)
}

fn mark_message(excerpt: &Excerpt, number: u64, message: &Message, marker: &mut Marker) {
    let place = |end: MessageEnd, direction| {
        let is_send = direction == Direction::Send;
        let moment = if is_send { end.operation.posted } else { end.operation.completed };
        let place = Place::of(excerpt, moment, direction, end.hint.function);
        let edge = |call| Place::within(call, Time(if is_send { i64::MIN } else { i64::MAX }), direction);
        (place.call.map_or(place, edge), end.hint.function)
    };
    let send = message.send.map(|end| place(end, Direction::Send));
    let receive = message.receive.map(|end| place(end, Direction::Receive));
    // Viewers drop a flow that does not run forwards.
    let time = |(place, _): (Place, _)| excerpt.clamp(place.moment.time);
    let flows = send.zip(receive).is_some_and(|(send, receive)| time(send) < time(receive));
    // Perfetto points a flow at the slice that began later. So where the receiver was waiting already, the flow
    // ends in a slice of its own at the end of the call.
    let waits = |(place, _): (Place, _)| {
        place.call.is_some_and(|call| Some(excerpt.clamp(call.span.start)) < send.map(time))
    };
    let Envelope { sender, receiver, communicator, tag } = message.envelope;
    for (kind, end, peer) in [(DEPARTURE, send, receiver), (ARRIVAL, receive, sender)] {
        let Some((place, hinted)) = end else { continue };
        let function = match place.call {
            Some(_) if flows && !(kind == ARRIVAL && end.is_some_and(waits)) => IN_CALL,
            Some(_) => NONE,
            None => hinted.map_or(NONE, |function| function.0.into()),
        };
        let flow = if flows { number } else { NONE };
        let fields = [flow, function, peer.0.into(), communicator.0.into(), tag.into(), message.bytes];
        marker.put(place, Mark { order: [0; 3], kind, fields });
    }
}

fn mark_member(excerpt: &Excerpt, member: &Participation, marker: &mut Marker) {
    let Participation { collective, operation, function, root, bytes_sent, bytes_received, .. } = *member;
    let (communicator, root) = (collective.communicator.0.into(), root.map_or(NONE, |root| root.0.into()));
    let fields = [function.0.into(), communicator, collective.sequence, root, bytes_sent, bytes_received];
    let place = Place::of(excerpt, operation.posted, Direction::Send, Some(function));
    marker.put(place, Mark { order: [0; 3], kind: COLLECTIVE, fields });
}

/// Pieces of JSON, by id.
struct Names {
    functions: Vec<String>,
    groups: Vec<String>,
    /// The `args` of a call, with the comma before them.
    sites: Vec<String>,
    communicators: Vec<String>,
}

impl Names {
    fn new(excerpt: &Excerpt) -> io::Result<Self> {
        let definitions = excerpt.definitions;
        let sites = excerpt.calling_lines()?.into_iter().map(|line| {
            let arguments =
                line.map(|at| format!(r#","args":{{"file":{},"line":{}}}"#, quoted(&at.file), at.line));
            arguments.unwrap_or_default()
        });
        Ok(Self {
            functions: definitions
                .functions
                .iter()
                .map(|function| quoted(&demangle(&function.name)))
                .collect(),
            groups: definitions.functions.iter().map(|function| quoted(&function.group)).collect(),
            sites: sites.collect(),
            communicators: definitions
                .communicators
                .iter()
                .map(|communicator| quoted(&communicator.name))
                .collect(),
        })
    }
}

/// Perfetto takes process 0 for the kernel's idle task.
fn process_id(rank: Rank) -> u32 {
    rank.0 + 1
}

fn write_events(excerpt: &Excerpt, names: &Names, marks: &Marks, out: &mut impl Write) -> io::Result<()> {
    let definitions = excerpt.definitions;
    write!(out, r#"{OPENING}{CREATOR} {VERSION}"}},"displayTimeUnit":"ns","traceEvents":["#)?;
    for (rank, host) in excerpt.ranks().zip(&definitions.hosts) {
        let name =
            host.as_ref().map_or_else(|| format!("Rank {rank}"), |host| format!("Rank {rank} on {host}"));
        let (name, comma) = (quoted(&name), if rank.0 == 0 { "" } else { "," });
        let head = format!("\n{{\"ph\":\"M\",\"pid\":{}", process_id(rank));
        write!(out, r#"{comma}{head},"name":"process_name","args":{{"name":{name}}}}},"#)?;
        write!(out, r#"{head},"name":"process_sort_index","args":{{"sort_index":{rank}}}}}"#)?;
    }
    let mut weaver = marks.weaver(&(0..definitions.threads.len() as u32));
    for thread in excerpt.threads() {
        let mut track = Track::new(excerpt, names, thread, out)?;
        weaver.weave(excerpt, thread, |time, event| track.write(time, event))?;
    }
    out.write_all(b"\n]}\n")
}

/// Writes the events of one thread.
struct Track<'a, W> {
    excerpt: &'a Excerpt<'a>,
    names: &'a Names,
    out: &'a mut W,
    /// What each of its events begins with.
    head: String,
    /// What follows the names of its counters, which in this format belong to the process.
    owner: String,
    /// By id, the start of the events of each counter that has had any.
    counters: FxHashMap<u64, String>,
}

impl<'a, W: Write> Track<'a, W> {
    fn new(excerpt: &'a Excerpt, names: &'a Names, id: ThreadId, out: &'a mut W) -> io::Result<Self> {
        let (definitions, thread) = (excerpt.definitions, &excerpt.definitions[id]);
        let pid = process_id(thread.rank);
        // As in Linux, a main thread has its process's id, and no other thread has that of any process.
        let tid = if thread.is_main() { pid } else { definitions.rank_count() + 1 + id.0 };
        let head = format!(",\n{{\"pid\":{pid},\"tid\":{tid}");
        let name =
            if thread.name.is_empty() { format!("Thread {}", thread.number) } else { thread.name.clone() };
        write!(out, r#"{head},"ph":"M","name":"thread_name","args":{{"name":{}}}}}"#, quoted(&name))?;
        let owner = if thread.is_main() { String::new() } else { format!(" of thread {}", thread.number) };
        Ok(Self { excerpt, names, out, head, owner, counters: FxHashMap::default() })
    }

    fn sample(&mut self, time: Time, counter: u64, value: f64) -> io::Result<()> {
        let start = self.counters.entry(counter).or_insert_with(|| {
            let Counter { name, unit } = &self.excerpt.definitions.counters[counter as usize];
            let unit = if unit.is_empty() { "value" } else { unit };
            format!(r#""name":{},"args":{{{}"#, quoted(&format!("{name}{}", self.owner)), quoted(unit))
        });
        let rest = format!(",{start}:{value:?}}}");
        self.event(time, 'C', format_args!("{rest}"))
    }

    fn event(&mut self, Time(ns): Time, phase: char, rest: fmt::Arguments) -> io::Result<()> {
        write!(self.out, r#"{},"ts":{}.{:03},"ph":"{phase}"{rest}}}"#, self.head, ns / 1000, ns % 1000)
    }

    fn end(&mut self, time: Time) -> io::Result<()> {
        self.event(time, 'E', format_args!(""))
    }

    fn write(&mut self, time: Time, event: Event) -> io::Result<()> {
        let names = self.names;
        match event {
            Event::Change(Change::Begin | Change::End) => Ok(()),
            Event::Change(Change::Enter(path)) => {
                let call = self.excerpt.call(path);
                let (name, group) =
                    (&names.functions[call.function.index()], &names.groups[call.function.index()]);
                self.event(
                    time,
                    'B',
                    format_args!(r#","name":{name},"cat":{group}{}"#, names.sites[call.site.index()]),
                )
            }
            Event::Change(Change::Leave(_)) => self.end(time),
            Event::Mark(Mark { kind: COUNTER, fields: [counter, bits, ..], .. }) => {
                self.sample(time, counter, f64::from_bits(bits))
            }
            Event::Mark(Mark { kind: COLLECTIVE, fields, .. }) => self.collective(time, fields),
            Event::Mark(Mark { kind, fields, .. }) => self.message_end(time, kind == DEPARTURE, fields),
        }
    }

    fn collective(&mut self, time: Time, fields: [u64; 6]) -> io::Result<()> {
        let [function, communicator, sequence, root, sent, received] = fields;
        let (name, communicator) =
            (&self.names.functions[function as usize], &self.names.communicators[communicator as usize]);
        let root = if root == NONE { String::new() } else { format!(r#","root":{root}"#) };
        let which =
            format_args!(r#""function":{name},"communicator":{communicator},"sequence":{sequence}{root}"#);
        let bytes = format_args!(r#""bytes_sent":{sent},"bytes_received":{received}"#);
        self.event(
            time,
            'B',
            format_args!(r#","name":"Collective","cat":"collective","args":{{{which},{bytes}}}"#),
        )?;
        self.end(time)
    }

    fn message_end(&mut self, time: Time, departs: bool, fields: [u64; 6]) -> io::Result<()> {
        let [flow, function, peer, communicator, tag, bytes] = fields;
        let (plain_name, role, phase, binding) = match departs {
            true => (r#""Send""#, "receiver", 's', ""),
            false => (r#""Receive""#, "sender", 'f', r#","bp":"e""#),
        };
        let communicator = &self.names.communicators[communicator as usize];
        let about = format_args!(
            r#""cat":"message","args":{{"{role}":{peer},"communicator":{communicator},"tag":{tag},"bytes":{bytes}}}"#
        );
        if function != IN_CALL {
            let name = if function == NONE { plain_name } else { &self.names.functions[function as usize] };
            self.event(time, 'B', format_args!(r#","name":{name},{about}"#))?;
        }
        if flow != NONE {
            self.event(time, phase, format_args!(r#","id":{flow}{binding},"name":"Message",{about}"#))?;
        }
        if function == IN_CALL { Ok(()) } else { self.end(time) }
    }
}
