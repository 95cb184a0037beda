//! The events of a rank's threads, at their new times. Every operation is written as a request.

use std::io::{self, Write};
use std::iter::Peekable;

use rustc_hash::FxHashMap;
use trace_format::{
    BlockWriter, Collective, Envelope, Event, EventBuffer, Outcome, Pattern, Post, Posting, Record, Ticks,
};

use super::definitions::Defined;
use crate::model::{FunctionId, Moment, Operation, ThreadId, Time, TimeClass};
use crate::write::convert::excerpt::{Change, Excerpt};
use crate::write::convert::sort::Item;

const BLOCK_EVENTS: usize = 1 << 14;

/// The thread's position, the real time, the stage, the kind, the item's number, and the kind's six fields.
pub type Row = [u64; 11];

/// At one time, what ends comes before what begins.
const ENDS: u64 = 0;
/// A receive of which only one moment is known.
const ARRIVES: u64 = 1;
const BEGINS: u64 = 2;
const BEGINS_AND_ENDS: u64 = 3;

#[derive(Clone, Copy)]
pub enum Link {
    Send,
    Receive,
    Collective,
}

impl Link {
    /// Leaves out what has an end without calls, and so without a new time.
    pub fn add_rows(item: Item, position: impl Fn(ThreadId) -> Option<u64>, rows: &mut Vec<Row>) {
        let is_placed =
            |it: &Operation| position(it.posted.thread).and(position(it.completed.thread)).is_some();
        let mut add = |kind: Self, number, Operation { posted, completed }, [a, b, c, d, e, f]: [u64; 6]| {
            let at_once = if matches!(kind, Self::Receive) { ARRIVES } else { BEGINS_AND_ENDS };
            let stages: &[_] = if posted == completed {
                &[(posted, at_once)]
            } else {
                &[(posted, BEGINS), (completed, ENDS)]
            };
            let row = |&(at, stage): &(Moment, u64)| {
                Some([position(at.thread)?, at.time.0 as u64, stage, kind as u64, number, a, b, c, d, e, f])
            };
            rows.extend(stages.iter().filter_map(row));
        };
        match item {
            Item::Message(number, message) => {
                let [send, receive] =
                    [message.send, message.receive].map(|end| end.map(|it| it.operation).filter(is_placed));
                let (Some(send), Some(receive), envelope) = (send, receive, message.envelope) else { return };
                for (kind, operation, peer) in
                    [(Self::Send, send, envelope.receiver), (Self::Receive, receive, envelope.sender)]
                {
                    add(
                        kind,
                        number,
                        operation,
                        [
                            envelope.communicator.0.into(),
                            peer.0.into(),
                            envelope.tag.into(),
                            message.bytes,
                            0,
                            0,
                        ],
                    );
                }
            }
            Item::Collective(number, members) => {
                members.iter().filter(|it| is_placed(&it.operation)).for_each(|it| {
                    let (id, root) = (it.collective, it.root.map_or(0, |root| u64::from(root.0) + 1));
                    let fields = [
                        id.communicator.0.into(),
                        it.function.0.into(),
                        root,
                        id.sequence,
                        it.bytes_sent,
                        it.bytes_received,
                    ];
                    add(Self::Collective, number, it.operation, fields);
                })
            }
            Item::Sample(..) => {}
        }
    }
}

pub struct ThreadWriter<'a, W> {
    excerpt: &'a Excerpt<'a>,
    blocks: BlockWriter,
    defined: Defined<'a>,
    out: W,
    /// By kind and number.
    postings: FxHashMap<(u64, u64), Posting>,
    events: EventBuffer,
    /// The next posting, whose ticks are the present.
    next: Posting,
    written_until: Ticks,
}

impl<'a, W: Write> ThreadWriter<'a, W> {
    pub fn new(excerpt: &'a Excerpt<'a>, blocks: BlockWriter, defined: Defined<'a>, out: W) -> Self {
        let (postings, events, next) =
            (FxHashMap::default(), EventBuffer::default(), Posting { thread: 0, ticks: 0, index: 0 });
        Self { excerpt, blocks, defined, out, postings, events, next, written_until: 0 }
    }

    pub fn records(&mut self, records: &[impl Record]) -> io::Result<()> {
        self.blocks.records(records).map_err(|error| io::Error::other(format!("it {error}")))?;
        self.out.write_all(self.blocks.bytes())?;
        self.blocks.clear();
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        let (new, events) = (std::mem::take(&mut self.defined.new), std::mem::take(&mut self.events));
        self.records(&new)?;
        if !events.codes.is_empty() {
            self.written_until =
                self.blocks.events(self.next.thread, self.written_until, &events.codes, &events.values);
        }
        self.out.write_all(self.blocks.bytes())?;
        self.blocks.clear();
        Ok(())
    }

    fn push(&mut self, ticks: Ticks, event: Event) {
        if ticks != self.next.ticks {
            (self.next.ticks, self.next.index) = (ticks, 0);
        }
        self.events.push(ticks, event);
    }

    /// `ends` has the position, the enter row and the new end of each call that may wait. Returns the thread's end.
    pub fn write(
        &mut self,
        thread: ThreadId,
        position: u64,
        ends: &mut Peekable<impl Iterator<Item = [u64; 3]>>,
        links: &mut Peekable<impl Iterator<Item = Row>>,
    ) -> io::Result<Ticks> {
        let (excerpt, mut pace) = (self.excerpt, self.excerpt.pace()?);
        (self.next, self.written_until) =
            (Posting { thread: excerpt.definitions[thread].number, ticks: 0, index: 0 }, 0);
        // The MPI call that it is in: its path, its enter row and its real start. Calls within that are left out.
        let (mut real, mut now, mut in_mpi) = (Time::ZERO, 0, None);
        let mut links_until = |end: (u64, u64)| {
            std::iter::from_fn(|| links.next_if(|row| row[0] == position && (row[1], row[2]) <= end))
                .collect::<Vec<_>>()
        };
        for turn in excerpt.turns(thread) {
            now += if in_mpi.is_none() { (turn.time - real).0 as u64 } else { 0 };
            real = turn.time;
            let is_gap = |path| excerpt.call(path).function == FunctionId::NOT_RECORDED;
            match (turn.change, in_mpi) {
                (Change::Leave(path), Some((open, enter, start))) if path == open => {
                    let own =
                        links_until((real.0 as u64, if start == real { BEGINS_AND_ENDS } else { ARRIVES }));
                    own.iter().for_each(|row| self.begin(row));
                    while let Some([.., end]) = ends.next_if(|end| (end[0], end[1]) <= (position, enter)) {
                        now = now.max(end);
                    }
                    self.push(now, Event::Leave);
                    own.iter().for_each(|row| self.end(row));
                    in_mpi = None;
                }
                (_, Some(_)) => {}
                (Change::Enter(path), _) if is_gap(path) => self.push(now, Event::Pause),
                (Change::Leave(path), _) if is_gap(path) => self.push(now, Event::Resume),
                (Change::Enter(path), _) => {
                    let call = excerpt.call(path);
                    let (function, site) =
                        (self.defined.function(call.function), self.defined.site(call.site));
                    self.push(now, Event::Enter { function, site });
                    in_mpi = (excerpt.definitions[call.function].class == TimeClass::Mpi)
                        .then_some((path, turn.row, real));
                }
                (Change::Leave(_), _) => self.push(now, Event::Leave),
                (Change::Begin | Change::End, _) => self.push(now, Event::Alive),
            }
            if self.events.codes.len() >= BLOCK_EVENTS {
                self.flush()?;
            }
            pace.step()?;
        }
        for row in links_until((u64::MAX, 0)) {
            self.begin(&row);
            self.end(&row);
        }
        self.flush().map(|()| now)
    }

    fn envelope(&mut self, &[_, _, _, _, _, communicator, peer, tag, ..]: &Row) -> Envelope {
        Envelope {
            communicator: self.defined.communicator(communicator as u32),
            peer: peer as u32,
            tag: tag as u32,
        }
    }

    fn begin(
        &mut self,
        row @ &[_, _, stage, kind, number, _, function, root, amount, bytes_sent, bytes_received]: &Row,
    ) {
        if stage == ENDS {
            return;
        }
        let (post, envelope) = (Post { index: self.next.index, blocking: false }, self.envelope(row));
        let Envelope { communicator, peer, tag } = envelope;
        let event = match [Link::Send, Link::Receive, Link::Collective][kind as usize] {
            Link::Send => Event::Send { post, envelope, bytes: amount },
            Link::Receive => {
                Event::Receive { post, pattern: Pattern { communicator, source: Some(peer), tag: Some(tag) } }
            }
            Link::Collective => {
                let (function, root) =
                    (self.defined.function(FunctionId(function as u32)), (root as u32).checked_sub(1));
                let collective =
                    Collective { function, communicator, sequence: amount, root, bytes_sent, bytes_received };
                Event::Collective { post, collective }
            }
        };
        self.events.push(self.next.ticks, event);
        self.postings.insert((kind, number), self.next);
        self.next.index += 1;
    }

    /// The end of what a later thread of the rank posts is left out.
    fn end(&mut self, row @ &[_, _, stage, kind, number, _, _, _, bytes, ..]: &Row) {
        if stage == BEGINS {
            return;
        }
        let Some(posting) = self.postings.remove(&(kind, number)) else { return };
        let event = match kind == Link::Receive as u64 {
            true => Event::Received { posting: Some(posting), envelope: self.envelope(row), bytes },
            false => Event::Finished { posting, outcome: Outcome::Completed },
        };
        self.events.push(self.next.ticks, event);
    }
}
