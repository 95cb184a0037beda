//! Reads the records of a `.prv` file. Those of all threads are mixed in time order, so the file is one part.

use std::io;

use rustc_hash::FxHashMap;

use super::ParaverTrace;
use super::collectives::Collectives;
use super::header::{Header, Place};
use super::labels::Labels;
use super::lookup::{Lookup, Role};
use super::records::{self, Kind, Record};
use super::text::Lines;
use super::timeline::{Output, Timeline};
use crate::disk::paths::file_name;
use crate::model::limits::MAX_CALL_DEPTH;
use crate::model::{
    Batch, CallHint, CommunicatorId, Count, Envelope, Message, MessageEnd, Moment, Operation, Problem,
    ProblemKind, Rank, Registry, Sample, Time, name_ranks,
};
use crate::read::{Part, Sink, Stopped};

pub struct Body<'a> {
    pub trace: &'a ParaverTrace,
    pub registry: &'a Registry,
    pub labels: Labels,
    /// What follows the header.
    pub lines: Lines,
    pub size: u64,
}

impl Part for Body<'_> {
    fn size(&self) -> u64 {
        self.size
    }

    fn read(self: Box<Self>, sink: &mut Sink<'_>) -> Result<(), Stopped> {
        let Self { trace, registry, labels, lines, size } = *self;
        let mut decoder = Decoder::new(&trace.header, registry, &labels);
        let mut done = 0;
        let ending = records::read(lines, |chunk| {
            for record in &chunk.records {
                decoder.take(record, &chunk.fields[record.fields.clone()]);
                if decoder.output.batch.is_full() {
                    sink(&mut decoder.output.batch)?;
                }
            }
            decoder.output.batch.progress = chunk.position.clamp(done, size) - done;
            done += decoder.output.batch.progress;
            sink(&mut decoder.output.batch)
        })?;
        for timeline in &mut decoder.timelines {
            timeline.finish(decoder.is_excerpt, &mut decoder.output);
            if decoder.output.batch.is_full() {
                sink(&mut decoder.output.batch)?;
            }
        }
        decoder.report(&file_name(&trace.path), ending);
        decoder.output.batch.progress = size - done;
        sink(&mut decoder.output.batch)
    }
}

struct Decoder<'a> {
    header: &'a Header,
    registry: &'a Registry,
    labels: &'a Labels,
    timelines: Vec<Timeline>,
    positions: FxHashMap<(Rank, u32), usize>,
    output: Output<'a>,
    /// A message's record does not name its communicator.
    unknown_communicator: CommunicatorId,
    /// Whether Paraver's cutter made the trace from a longer one.
    is_excerpt: bool,
    /// The latest time that a record has named.
    latest: Time,
    ends_within_record: bool,
    /// How many lines made no sense, and the first of them.
    senseless: Option<(u64, u64)>,
}

impl<'a> Decoder<'a> {
    fn new(header: &'a Header, registry: &'a Registry, labels: &'a Labels) -> Self {
        let (lookup, collectives) = (Lookup::new(registry, labels), Collectives::new(registry, header));
        Self {
            header,
            registry,
            labels,
            timelines: Vec::new(),
            positions: FxHashMap::default(),
            output: Output { lookup, collectives, batch: Batch::default() },
            unknown_communicator: registry.communicator(u64::MAX),
            is_excerpt: false,
            latest: Time::ZERO,
            ends_within_record: false,
            senseless: None,
        }
    }

    fn take(&mut self, record: &Record, fields: &[u64]) {
        if !record.is_ended {
            // Editors drop the last line break. Short of the trace's end, though, the line has lost digits.
            let last_time = match record.kind {
                Kind::State => fields.get(5),
                Kind::Message => fields.get(11),
                _ => fields.get(4),
            };
            let time = last_time.and_then(|&ticks| self.header.time(ticks)).unwrap_or_default();
            self.ends_within_record =
                !self.is_end(self.latest.max(time)) || self.decode(record.kind, fields).is_none();
        } else if self.decode(record.kind, fields).is_none() {
            self.senseless.get_or_insert((0, record.line)).0 += 1;
            self.output.collectives.note_gap(Time::ZERO);
        }
    }

    /// Some writers put the end one tick after the last record.
    fn is_end(&self, time: Time) -> bool {
        time + self.header.tick >= self.header.end
    }

    /// Changes nothing unless the whole record makes sense.
    fn decode(&mut self, kind: Kind, fields: &[u64]) -> Option<()> {
        let header = self.header;
        match (kind, fields) {
            (Kind::State, &[_cpu, application, task, thread, start, end, state]) if start <= end => {
                let (start, end) = (header.time(start)?, header.time(end)?);
                let position = self.position(header.place(application, task, thread)?);
                let state = self.output.lookup.state(state);
                self.timelines[position].state(start, end, state, &mut self.output);
                if state.hides_calls {
                    self.output.collectives.note_gap(end);
                }
                self.latest = self.latest.max(end);
            }
            (Kind::Events, &[_cpu, application, task, thread, time, ref pairs @ ..]) => {
                let (events, []) = pairs.as_chunks() else { return None };
                self.events(header.place(application, task, thread)?, header.time(time)?, events);
            }
            (Kind::Message, &[ref ends @ .., bytes, tag]) => {
                let (&[send, receive], []) = ends.as_chunks() else { return None };
                let end = |[_cpu, application, task, thread, logical, physical]: [u64; 6]| {
                    Some((
                        header.place(application, task, thread)?,
                        header.time(logical)?,
                        header.time(physical)?,
                    ))
                };
                // Extrae prints 32 bits with a sign.
                let bytes = if bytes.cast_signed() < 0 { u64::from(bytes as u32) } else { bytes };
                self.message([end(send)?, end(receive)?], bytes, tag as u32);
            }
            (Kind::Communicator, &[application, id, count, ref tasks @ ..])
                if count == tasks.len() as u64 =>
            {
                self.output.collectives.define(application, id, tasks);
            }
            (Kind::Excerpt, _) => {
                self.is_excerpt = true;
                self.output.collectives.note_gap(Time::ZERO);
            }
            _ => return None,
        }
        Some(())
    }

    /// The place's position in `timelines`.
    #[inline]
    fn position(&mut self, place: Place) -> usize {
        *self.positions.entry((place.rank, place.number)).or_insert_with(|| {
            let thread = self.registry.thread(place.rank, place.number);
            let among_all = self.header.tasks[place.rank.index()].threads_before + u64::from(place.number);
            self.registry.name_thread(thread, self.labels.thread(among_all).unwrap_or_default());
            self.timelines.push(Timeline::new(thread, place));
            self.timelines.len() - 1
        })
    }

    fn events(&mut self, place: Place, time: Time, events: &[[u64; 2]]) {
        self.latest = self.latest.max(time);
        let position = self.position(place);
        let (timeline, output) = (&mut self.timelines[position], &mut self.output);
        for &[event_type, value] in events {
            match output.lookup.role(event_type) {
                Role::Call(call) => timeline.call(time, call, (event_type, value), output),
                Role::Detail => timeline.detail(time, (event_type, value), output),
                Role::Counter(counter) => {
                    let moment = Moment { thread: timeline.thread, time };
                    output.batch.samples.push(Sample { moment, counter, value: value.cast_signed() as f64 });
                }
                Role::Nothing => {}
            }
        }
    }

    /// Each end has a logical time, when the program asked, and a physical one, when the data moved.
    fn message(&mut self, ends: [(Place, Time, Time); 2], bytes: u64, tag: u32) {
        let [sender, receiver] = ends.map(|(place, ..)| place.rank);
        let [send, receive] = ends.map(|(place, logical, physical)| {
            let position = self.position(place);
            let at = |time| Moment { thread: self.timelines[position].thread, time };
            // In a simulated trace the data may be there before it is asked for.
            let operation = Operation { posted: at(logical), completed: at(physical.max(logical)) };
            self.latest = self.latest.max(operation.completed.time);
            Some(MessageEnd { operation, hint: CallHint::default() })
        });
        let envelope = Envelope { sender, receiver, communicator: self.unknown_communicator, tag };
        self.output.batch.messages.push(Message { envelope, bytes, send, receive, unmatched: false });
    }

    fn report(&self, file: &str, ending: io::Result<()>) {
        let report = |kind, message: String| self.registry.report(Problem::new(kind, message));
        let [latest, end] = [self.latest, self.header.end].map(|time| time - Time::ZERO);
        let extent = format!("its records reach {latest} of the {end} that it should cover");
        match ending {
            Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => {
                report(ProblemKind::DamagedFile, format!("{file} is damaged ({error}); {extent}."));
            }
            Ok(()) if self.is_end(self.latest) && !self.ends_within_record => {}
            Ok(()) if !self.ends_within_record => {
                report(ProblemKind::CutFile, format!("{file} is cut short or was filtered: {extent}."));
            }
            _ => report(ProblemKind::CutFile, format!("{file} is cut short: {extent}.")),
        }
        if let Some((count, first)) = self.senseless {
            let lines = Count(count).of("line");
            let message =
                format!("{lines} of {file}, from line {first} on, made no sense; such a line is left out.");
            report(ProblemKind::DamagedFile, message);
        }
        self.report_on_threads(ProblemKind::TimeGoesBack, |timeline| timeline.went_back, |ranks| {
            format!("Records of {ranks} are not in time order; such a record is shown at the nearest possible time.")
        });
        self.report_on_threads(
            ProblemKind::Unsupported,
            |timeline| timeline.went_too_deep,
            |ranks| {
                format!(
                    "Calls on {ranks} lay {MAX_CALL_DEPTH} or more deep; their time counts for their callers."
                )
            },
        );
        if self.is_excerpt {
            self.registry.note("Excerpt", "Cut from a longer trace with Paraver");
        }
        if let ungrouped @ 1.. = self.output.collectives.ungrouped {
            self.registry.note("Collective calls with unknown partners", &Count(ungrouped).to_string());
        }
    }

    fn report_on_threads(
        &self,
        kind: ProblemKind,
        has_it: fn(&Timeline) -> bool,
        word: fn(String) -> String,
    ) {
        let concerned = self.timelines.iter().filter(|timeline| has_it(timeline));
        let ranks: Vec<Rank> = concerned.map(|timeline| timeline.place.rank).collect();
        if !ranks.is_empty() {
            self.registry.report(Problem::new(kind, word(name_ranks(ranks.iter().copied()))).on(ranks));
        }
    }
}
