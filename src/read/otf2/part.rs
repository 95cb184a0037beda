//! Reads some locations of one rank.
//!
//! A request may begin on one thread and end on another, and any thread may enter the next collective. So the
//! threads of an MPI rank are one part, which takes their MPI records in time order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use super::damage::Cause;
use super::events::{Clock, Decoder};
use super::layout::{Place, Role};
use super::lookup::Lookup;
use super::requests::Requests;
use super::wire::{Break, Chunks, Fields, event, mark};
use super::{Archive, Surveyed};
use crate::model::{Batch, CallChange, CallEvent, Direction, Doubt, HalfPattern, Rank, Silence, Time};
use crate::read::{Part, Sink, Stopped};

/// Few enough for the batch to stay in the processor's nearest cache.
const RECORDS_IN_A_BATCH: u64 = 512;

pub struct Locations<'a> {
    pub archive: &'a Archive,
    pub lookup: Arc<Lookup<'a>>,
    pub clock: Clock,
    pub locations: Vec<Surveyed>,
}

impl Part for Locations<'_> {
    fn size(&self) -> u64 {
        self.locations.iter().map(|location| location.size).sum()
    }

    fn rank(&self) -> Option<Rank> {
        Some(self.locations.first()?.place.rank)
    }

    fn read(self: Box<Self>, sink: &mut Sink<'_>) -> Result<(), Stopped> {
        let mut output = Output { requests: Requests::default(), batch: Batch::default(), records: 0, sink };
        let mut streams: Vec<Option<Stream>> = self.locations.iter().map(|_| None).collect();
        let mut waiting: BinaryHeap<_> =
            (0..streams.len()).map(|number| Reverse((Time(i64::MIN), number))).collect();
        while let Some(Reverse((_, number))) = waiting.pop() {
            let location = &self.locations[number];
            let Some(mut stream) = streams[number].take().or_else(|| self.open(location, &mut output.batch))
            else {
                continue;
            };
            let limit = waiting.peek().map_or(Time(i64::MAX), |Reverse((time, _))| *time);
            match stream.run(limit, &mut output)? {
                Halt::Waits => {
                    waiting.push(Reverse((stream.decoder.time, number)));
                    streams[number] = Some(stream);
                }
                Halt::Ended(reason) => self.close(stream, reason, &mut output),
            }
        }
        output.requests.finish(&mut output.batch);
        if let Some((first, (since, order))) = self.locations.first().zip(output.requests.first_lost_receive)
        {
            let pattern = HalfPattern::all(first.place.rank, Direction::Receive);
            output.batch.doubts.push(Doubt { pattern, since, order });
            self.archive.damage.note(
                Cause::LostReceives,
                &self.archive.events_file(first.id),
                first.place.rank,
            );
        }
        (output.sink)(&mut output.batch)
    }
}

impl Locations<'_> {
    fn open(&self, location: &Surveyed, batch: &mut Batch) -> Option<Stream<'_>> {
        let place = location.place;
        let thread = self.lookup.registry.thread(place.rank, place.number);
        let local = self.archive.local_definitions(location.id).or_else(|reason| match reason {
            Break::Missing | Break::Empty if !location.needs_definitions => Ok(Default::default()),
            reason => Err(reason),
        });
        let local = local.map_err(|reason| {
            self.archive.damage.note(
                Cause::Broken(reason),
                &self.archive.definitions_file(location.id),
                place.rank,
            );
            batch
                .silences
                .extend(is_main(place).then_some(Silence { rank: place.rank, since: Time(i64::MIN) }));
        });
        Some(Stream {
            file: Chunks::new(self.archive.events_file(location.id), self.archive.event_chunk),
            unread: None,
            place,
            declared_events: location.declared_events,
            used_mpi: false,
            decoder: Decoder::new(&self.lookup, local.ok()?, self.clock, place.rank, thread),
        })
    }

    fn close(&self, mut stream: Stream, reason: Option<Break>, output: &mut Output) {
        let (place, batch) = (stream.place, &mut output.batch);
        stream.decoder.end_operations(&mut output.requests, batch);
        if stream.decoder.first_time.is_some() && place.role != Role::Counters {
            stream.decoder.change(CallChange::Alive, batch);
        }
        if stream.decoder.senseless > 0 {
            self.archive.damage.note(Cause::Senseless, &stream.file.path, place.rank);
        }
        // A location that never recorded anything may have no file.
        if let Some(reason) = reason.filter(|reason| *reason != Break::Missing || stream.declared_events > 0)
        {
            self.archive.damage.note(Cause::Broken(reason), &stream.file.path, place.rank);
            if is_main(place) || stream.used_mpi {
                batch.silences.push(Silence { rank: place.rank, since: stream.decoder.time });
            }
        }
    }
}

fn is_main(place: Place) -> bool {
    place.number == 0 && place.role == Role::Thread
}

struct Output<'a, 'b> {
    requests: Requests,
    batch: Batch,
    records: u64,
    sink: &'a mut Sink<'b>,
}

enum Halt {
    /// Its next record is an MPI record, and another thread has an earlier one.
    Waits,
    /// With the reason, if that was before the file's proper end.
    Ended(Option<Break>),
}

struct Stream<'a> {
    file: Chunks,
    /// How much of the current chunk is left; `None` between chunks.
    unread: Option<usize>,
    place: Place,
    declared_events: u64,
    used_mpi: bool,
    decoder: Decoder<'a>,
}

impl Stream<'_> {
    /// Reads on until an MPI record later than `limit`.
    fn run(&mut self, limit: Time, output: &mut Output) -> Result<Halt, Stopped> {
        let Output { requests, batch, sink, records } = output;
        loop {
            let advanced = || self.file.advance().inspect(|&length| batch.progress += length as u64);
            let mut chunk = match self.unread.take().map_or_else(advanced, Ok) {
                Ok(length) => self.file.rest(length),
                Err(reason) => return Ok(Halt::Ended(Some(reason))),
            };
            loop {
                // Asking the batch whether it is full would cost as much as a small record.
                if *records >= RECORDS_IN_A_BATCH {
                    *records = 0;
                    sink(batch)?;
                }
                if self.place.role != Role::Counters {
                    let room = RECORDS_IN_A_BATCH - *records;
                    let (taken, has_message) =
                        self.decoder.take_plain(&mut chunk, (room, limit), requests, batch);
                    (*records, self.used_mpi) = (*records + taken, self.used_mpi || has_message);
                }
                let before = chunk.bytes.len();
                match next_record(&mut chunk) {
                    None => return Ok(Halt::Ended(Some(self.file.overrun()))),
                    Some(Record::EndOfChunk) => break,
                    Some(Record::EndOfFile) => {
                        // Only the mark that ends the buffer may follow.
                        return Ok(Halt::Ended((chunk.bytes.len() > 1).then_some(Break::Damaged)));
                    }
                    Some(Record::Time(ticks)) => {
                        let is_first = self.decoder.first_time.is_none();
                        self.decoder.set_time(ticks, batch);
                        if is_first && self.place.role != Role::Counters {
                            let (time, thread) = (self.decoder.time, self.decoder.thread);
                            batch.calls.push(CallEvent { time, thread, change: CallChange::Alive });
                        }
                    }
                    Some(Record::Event(kind, _))
                        if self.place.role == Role::Counters && kind != event::METRIC => {}
                    Some(Record::Event(kind, fields)) => {
                        if is_mpi(kind) {
                            self.used_mpi = true;
                            if self.decoder.time > limit {
                                self.unread = Some(before);
                                return Ok(Halt::Waits);
                            }
                        }
                        self.decoder.take(kind, fields, requests, batch);
                        *records += 1;
                    }
                }
            }
        }
    }
}

#[inline]
fn is_mpi(kind: u8) -> bool {
    matches!(
        kind,
        event::SEND..=event::COLLECTIVE_END | event::COLLECTIVE_REQUEST | event::COLLECTIVE_COMPLETE
    )
}

enum Record<'a> {
    Time(u64),
    Event(u8, Fields<'a>),
    EndOfChunk,
    EndOfFile,
}

#[inline(always)]
fn next_record<'a>(chunk: &mut Fields<'a>) -> Option<Record<'a>> {
    Some(match chunk.u8()? {
        event::TIMESTAMP => Record::Time(chunk.full_u64()?),
        kind if event::is_bare(kind) => {
            let fields = *chunk;
            chunk.u64()?;
            Record::Event(kind, fields)
        }
        mark::END_OF_CHUNK => Record::EndOfChunk,
        mark::END_OF_FILE => Record::EndOfFile,
        mark::END_OF_BUFFER | mark::CHUNK_HEADER => return None,
        kind => Record::Event(kind, chunk.record()?),
    })
}
