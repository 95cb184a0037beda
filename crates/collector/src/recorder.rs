//! Writes one thread's events.

use std::ops::Range;
use std::time::Duration;

use trace_format::{Class, Event, NO_SITE, Post, Posting, Ticks};

use crate::clock::Clock;
use crate::function::Function;
use crate::{output, session, stream};

static WRITING: Function = Function::new("Writing the trace", "Collector", Class::Overhead);

/// The one way into a thread's stream. Calls get there through the [gate](crate::gate).
pub struct Recorder {
    thread: u32,
    clock: Clock,
    stream: stream::Writer,
    /// The time of the last timed event.
    now: Ticks,
    /// How many operations were posted at that time.
    posts: u32,
    /// The background thread is not keeping up.
    is_behind: bool,
    /// When the thread had to write the trace itself, until that can be shown.
    past_write: Option<Range<Ticks>>,
    /// The gate has nothing to do.
    pub is_plain: bool,
    /// The latest call's enter was not written.
    pub is_muted: bool,
    /// Nor was its leave, and nothing timed since.
    pub lacks_time: bool,
}

impl Recorder {
    pub fn new(thread: u32, clock: Clock, stream: stream::Writer) -> Self {
        Self {
            thread,
            clock,
            stream,
            now: 0,
            posts: 0,
            is_behind: false,
            past_write: None,
            is_plain: false,
            is_muted: false,
            lacks_time: false,
        }
    }

    /// The thread's number in its rank.
    pub fn number(&self) -> u32 {
        self.thread
    }

    #[inline(always)]
    pub fn read_clock(&self) -> Ticks {
        self.clock.now()
    }

    /// That of the last timed event.
    pub fn last_time(&self) -> Ticks {
        self.now
    }

    /// A time that follows all that the thread has recorded.
    pub fn next_time(&self) -> Ticks {
        self.read_clock().max(self.now + 1)
    }

    /// Records an event that carries a time, past the gate. Times rise strictly, because they name postings.
    #[inline(always)]
    pub fn timed(&mut self, ticks: Ticks, event: Event) {
        (self.now, self.posts) = (ticks.max(self.now + 1), 0);
        self.push(event);
    }

    /// Records more about the latest call, unless that was left out.
    #[inline(always)]
    pub fn untimed(&mut self, event: Event) {
        if !self.is_muted {
            self.push(event);
        }
    }

    /// Records the end of an operation whose start was recorded, even if the call that ends it is not.
    #[inline(always)]
    pub fn ending(&mut self, event: Event) {
        if self.is_muted && self.lacks_time {
            self.supply_time();
        }
        self.push(event);
    }

    #[cold]
    fn supply_time(&mut self) {
        self.lacks_time = false;
        self.timed(self.read_clock(), Event::Alive);
    }

    /// Records an event without a time, past the gate.
    #[inline(always)]
    pub fn push(&mut self, event: Event) {
        if !self.stream.has_room() {
            self.next_chunk();
        }
        self.stream.push(self.now, event);
    }

    /// Records the start of an operation.
    #[inline(always)]
    pub fn post(&mut self, blocking: bool, event: impl FnOnce(Post) -> Event) -> Posting {
        let index = self.posts;
        self.posts += 1;
        self.push(event(Post { index, blocking }));
        Posting { thread: self.thread, ticks: self.now, index }
    }

    pub fn is_behind(&self) -> bool {
        self.is_behind || self.past_write.is_some()
    }

    /// Makes room, however long the disk takes.
    #[cold]
    pub fn write(&mut self) {
        let start = self.past_write.take().map_or_else(|| self.read_clock(), |earlier| earlier.start);
        if session::get().is_some_and(|session| session.settings.overwrite) {
            while self.stream.free_chunks() == 0 && output::is_working() {
                output::wake();
                std::thread::sleep(Duration::from_micros(50));
            }
        } else {
            output::flush();
        }
        (self.past_write, self.is_behind) = (Some(start..self.read_clock()), false);
    }

    /// Between the events of calls, where a wait for the disk can be shown as what it is.
    pub fn show_past_write(&mut self, is_recording: bool) {
        if let Some(write) = self.past_write.take().filter(|_| is_recording) {
            self.timed(write.start, Event::Enter { function: WRITING.id(), site: NO_SITE });
            self.timed(write.end, Event::Leave);
        }
    }

    /// For events of the past, among which a wait of the present has no place.
    pub fn forget_past_write(&mut self) {
        self.past_write = None;
    }

    #[cold]
    fn next_chunk(&mut self) {
        let has_waited = !self.stream.next_chunk();
        if has_waited {
            self.write();
            self.stream.next_chunk();
        }
        self.is_behind = has_waited || self.stream.free_chunks() == 0;
        self.is_plain &= !self.is_behind;
        output::wake();
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        output::note_end_of_stream();
    }
}
