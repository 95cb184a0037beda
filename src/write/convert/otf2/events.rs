//! Writes one location's events.
//!
//! Readers take the time between a location's first and last record for the program's. So each thread's start
//! and end get a record, and measurement is off for whatever lies outside them or in a gap.

use std::io;

use super::chunks::Field::{U8, U32, U64};
use super::chunks::{ChunkedFile, Written};
use super::definitions::{CALLING_LINE, COLLECTIVE_FUNCTION, Lines, PROGRAM_NAME};
use crate::index::PathId;
use crate::model::{ThreadId, Time, TimeClass};
use crate::read::otf2::wire::{UNDEFINED, event, value_type};
use crate::write::convert::excerpt::{Change, Excerpt};
use crate::write::convert::marks::{Event, Mark};

const ON: u8 = 1;
const OFF: u8 = 2;

pub struct Location<'a> {
    excerpt: &'a Excerpt<'a>,
    lines: &'a Lines,
    file: ChunkedFile<'a>,
    is_main: bool,
    has_events: bool,
    /// The thread's start, until a record tells of it.
    start: Option<Time>,
    /// Likewise its end.
    end: Option<Time>,
}

impl<'a> Location<'a> {
    pub fn new(excerpt: &'a Excerpt, lines: &'a Lines, thread: ThreadId, file: ChunkedFile<'a>) -> Self {
        let is_main = excerpt.definitions[thread].is_main();
        Self { excerpt, lines, file, is_main, has_events: false, start: None, end: None }
    }

    pub fn write(&mut self, time: Time, event: Event) -> io::Result<()> {
        let is_first = !std::mem::replace(&mut self.has_events, true);
        if is_first && self.is_main {
            self.file.event(time, event::PROGRAM_BEGIN, &[U32(PROGRAM_NAME), U32(0)])?;
        }
        if let Some(start) = self.start.take().filter(|&start| start < time) {
            self.switch(start, ON)?;
        }
        match event {
            Event::Change(Change::Begin) if is_first => self.start = (!self.is_main).then_some(time),
            Event::Change(Change::Begin) => self.switch(time, ON)?,
            Event::Change(Change::Enter(path)) => self.step(time, event::ENTER, path)?,
            Event::Change(Change::Leave(path)) => self.step(time, event::LEAVE, path)?,
            Event::Change(Change::End) => self.end = Some(time),
            Event::Mark(mark) => {
                if let Some(since) = self.end.take().or(is_first.then_some(time)) {
                    self.switch(since, OFF)?;
                }
                self.mark(time, mark)?;
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<Written> {
        const UNKNOWN_STATUS: u64 = i64::MIN as u64;
        match self.end.max(self.file.last_time()) {
            Some(end) if self.is_main => self.file.event(end, event::PROGRAM_END, &[U64(UNKNOWN_STATUS)])?,
            Some(end) if self.file.last_time() < Some(end) => self.switch(end, ON)?,
            _ => {}
        }
        self.file.finish()
    }

    fn switch(&mut self, time: Time, mode: u8) -> io::Result<()> {
        self.file.event(time, event::MEASUREMENT_ON_OFF, &[U8(mode)])
    }

    fn step(&mut self, time: Time, kind: u8, path: PathId) -> io::Result<()> {
        let (excerpt, call) = (self.excerpt, self.excerpt.call(path));
        let is_gap = |path| excerpt.definitions[excerpt.call(path).function].class == TimeClass::NotRecorded;
        let (before, after) = if kind == event::ENTER { (call.parent, path) } else { (path, call.parent) };
        if is_gap(before) {
            self.switch(time, ON)?;
        }
        if !is_gap(path) {
            if let Some(line) = self.lines.of(call.site).filter(|_| kind == event::ENTER) {
                self.file.attribute(CALLING_LINE, line);
            }
            self.file.event(time, kind, &[U32(call.function.0)])?;
        }
        if is_gap(after) { self.switch(time, OFF) } else { Ok(()) }
    }

    fn mark(&mut self, time: Time, Mark { order: [.., request], kind, fields }: Mark) -> io::Result<()> {
        let [a, b, c, d, e, function] = fields;
        let message = [U32(a as u32), U32(b as u32), U32(c as u32), U64(d), U64(request)];
        let collective = [U8(a as u8), U32(b as u32), U32(c as u32), U64(d), U64(e), U64(request)];
        if matches!(kind, event::COLLECTIVE_BEGIN | event::COLLECTIVE_REQUEST)
            && function != u64::from(UNDEFINED)
        {
            self.file.attribute(COLLECTIVE_FUNCTION, function as u32);
        }
        let fields: &[_] = match kind {
            event::SEND | event::RECV => &message[..4],
            event::ISEND | event::IRECV => &message,
            event::COLLECTIVE_BEGIN => &[],
            event::COLLECTIVE_END => &collective[..5],
            event::COLLECTIVE_COMPLETE => &collective,
            event::METRIC => &[U32(a as u32), U8(1), U8(value_type::DOUBLE), U64(b)],
            _ => &[U64(request)],
        };
        self.file.event(time, kind, fields)
    }
}
