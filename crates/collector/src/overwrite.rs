//! `MEM-OVERWRITE`: boils a thread's oldest events down to what the later ones depend on.
//!
//! That is a pause, the counts of the halves that were dropped, and the calls that are open when the events
//! go on. So what is left reads like a trace whose recording was off until then.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rustc_hash::FxHashMap;
use trace_format::{
    Direction, Envelope, Event, EventBuffer, Events, Outcome, Pattern, Post, Posting, Ticks, Value,
};

/// A program that uses ever new tags gets its counts written early.
const MAX_COUNTS: usize = 1500;

/// Counts stand for one thread's halves, and would lose their order among those of another.
static THREADS_WITH_HALVES: AtomicU32 = AtomicU32::new(0);
static THREADS_THAT_DROPPED: AtomicU32 = AtomicU32::new(0);

/// A place in the thread's order of posting.
type Order = (Ticks, u32);

/// Sees all of one thread's chunks, in order.
#[derive(Default)]
pub struct Overwriter {
    /// To be written before the next chunk that is.
    pub summary: EventBuffer,
    /// The time of the last timed event that was seen, and of the last that was written or summarised.
    now: Ticks,
    written: Ticks,
    /// The enters of the open calls, and how many of those are in the file.
    open: Vec<Event>,
    open_in_file: usize,
    is_paused: bool,
    is_dropping: bool,
    /// The times of the posts that were dropped last.
    dropped: (Ticks, Ticks),
    /// Receives whose post was dropped, and whose end is still to come; each with its stand-in, once it has one.
    pending: BTreeMap<Order, (Pattern, Option<Order>)>,
    stand_ins: u32,
    /// By the time at which they are to be placed.
    counts: FxHashMap<(Direction, Envelope, Ticks), u64>,
    has_halves: bool,
    has_dropped_halves: bool,
    is_silent: bool,
}

impl Overwriter {
    pub fn drop_chunk(&mut self, codes: &[u8], values: &[Value]) {
        if !self.is_dropping {
            (self.is_dropping, self.dropped.0) = (true, self.now);
            // A thread does not exist before its first event.
            if self.now > 0 {
                self.timed(Event::Pause);
            }
        }
        let (mut received, mut packed) = (Vec::new(), Vec::new());
        for (now, event) in Events::unpacked(self.now, codes, values, &mut packed).flatten() {
            (self.now, self.dropped.1) = (now, now);
            if self.written == 0 {
                self.timed(Event::Pause);
            }
            self.follow(event);
            match event {
                Event::Leave if self.open.len() < self.open_in_file => {
                    self.open_in_file = self.open.len();
                    self.timed(event);
                }
                Event::Send { envelope, .. } => self.count(Direction::Send, envelope, 0, 1),
                Event::Unrecorded { direction: Direction::Send, envelope, count, .. } => {
                    self.count(Direction::Send, envelope, 0, count)
                }
                Event::Unrecorded { envelope, count, posted, .. } => {
                    received.push(((posted, 0), envelope, count))
                }
                Event::Receive { post, pattern } if !post.blocking => {
                    _ = self.pending.insert((now, post.index), (pattern, None))
                }
                Event::Received { posting: None, envelope, .. } => received.push(((now, 0), envelope, 1)),
                Event::Received { posting: Some(it), envelope, .. } if self.end_receive(it) => {
                    received.push((order(it), envelope, 1))
                }
                Event::Finished { posting, outcome } if self.finish(posting, outcome) => {}
                // The file has the start of these.
                Event::Received { .. } | Event::Finished { .. } | Event::Silence { .. } => {
                    self.timed(Event::Alive);
                    self.summary.push(now, event);
                }
                _ => {}
            }
        }
        // A receive that is still pending may turn out to have the same envelope, so its place is kept.
        for (order, envelope, count) in received {
            let after = self.pending.range(..order).next_back().map_or(0, |(&(ticks, _), _)| ticks + 1);
            self.count(Direction::Receive, envelope, after, count);
        }
        if self.counts.len() >= MAX_COUNTS {
            self.summarise_counts();
        }
    }

    pub fn keep_chunk(&mut self, codes: &[u8], values: &[Value]) {
        if std::mem::take(&mut self.is_dropping) {
            self.summarise_counts();
            self.timed(if self.is_paused { Event::Alive } else { Event::Resume });
            self.post_stand_ins();
            for index in self.open_in_file..self.open.len() {
                self.timed(self.open[index]);
            }
        }
        for (now, event) in Events::unpacked(self.now, codes, values, &mut Vec::new()).flatten() {
            self.now = now;
            self.follow(event);
            match event {
                Event::Received { posting: Some(posting), .. } => _ = self.end_receive(posting),
                Event::Finished { posting, outcome } => _ = self.finish(posting, outcome),
                _ => {}
            }
        }
        if THREADS_WITH_HALVES.load(Relaxed) > 1 && THREADS_THAT_DROPPED.load(Relaxed) > 0 {
            self.fall_silent();
        }
        (self.written, self.open_in_file) = (self.now, self.open.len());
    }

    fn follow(&mut self, event: Event) {
        match event {
            Event::Enter { .. } => self.open.push(event),
            Event::Leave => _ = self.open.pop(),
            Event::Pause | Event::Resume => self.is_paused = event == Event::Pause,
            Event::Send { .. }
            | Event::Receive { .. }
            | Event::Received { .. }
            | Event::Unrecorded { .. } => {
                count_once(&mut self.has_halves, &THREADS_WITH_HALVES);
                if self.is_dropping {
                    count_once(&mut self.has_dropped_halves, &THREADS_THAT_DROPPED);
                }
            }
            _ => {}
        }
    }

    /// If the rank dies before a pending receive ends, only its stand-in says that it may have taken a message.
    fn post_stand_ins(&mut self) {
        /// Beyond the index of any real post.
        const FIRST_INDEX: u32 = 1 << 30;
        for (pattern, stand_in) in self.pending.values_mut().filter(|(_, stand_in)| stand_in.is_none()) {
            let post = Post { index: FIRST_INDEX + self.stand_ins, blocking: false };
            self.stand_ins = (self.stand_ins + 1) % FIRST_INDEX;
            self.summary.push(self.written, Event::Receive { post, pattern: *pattern });
            *stand_in = Some((self.written, post.index));
        }
    }

    /// Returns whether it is a receive whose post was dropped.
    fn end_receive(&mut self, posting: Posting) -> bool {
        let Some((_, stand_in)) = self.pending.remove(&order(posting)) else { return false };
        if let Some((ticks, index)) = stand_in {
            let posting = Posting { ticks, index, ..posting };
            self.summary.push(self.written, Event::Finished { posting, outcome: Outcome::Cancelled });
        }
        true
    }

    /// Returns whether the operation's post was dropped.
    fn finish(&mut self, posting: Posting, outcome: Outcome) -> bool {
        let is_receive = self.end_receive(posting);
        let was_dropped = is_receive || self.dropped.0 < posting.ticks && posting.ticks <= self.dropped.1;
        // A send was counted and did not take place, or a receive took a message that nobody saw.
        if was_dropped && is_receive != (outcome == Outcome::Cancelled) {
            self.fall_silent();
        }
        was_dropped
    }

    /// The half follows all that is in the file, and anything posted before `after`.
    fn count(&mut self, direction: Direction, envelope: Envelope, after: Ticks, count: u64) {
        *self.counts.entry((direction, envelope, after.max(self.dropped.0 + 1))).or_default() += count;
    }

    fn summarise_counts(&mut self) {
        for ((direction, envelope, posted), count) in self.counts.drain() {
            self.summary.push(self.written, Event::Unrecorded { direction, envelope, count, posted });
        }
    }

    fn fall_silent(&mut self) {
        if !std::mem::replace(&mut self.is_silent, true) {
            self.summary.push(self.written, Event::Silence { since: 0 });
        }
    }

    fn timed(&mut self, event: Event) {
        self.written = self.now;
        self.summary.push(self.now, event);
    }
}

fn order(posting: Posting) -> Order {
    (posting.ticks, posting.index)
}

fn count_once(is_counted: &mut bool, count: &AtomicU32) {
    if !std::mem::replace(is_counted, true) {
        count.fetch_add(1, Relaxed);
    }
}
