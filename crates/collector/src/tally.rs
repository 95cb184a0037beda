//! Counts the sends and receives that are not recorded, so that those that are still meet their own partners.
//!
//! The nth send with an envelope meets the nth receive, in the order of posting, over all of a rank's threads.
//! An *era* is a stretch of that order in which the rank recorded none, so halves of one era and envelope can
//! share a count. Only the present era's counts are held, and they are written before the half that ends it.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rustc_hash::{FxBuildHasher, FxHashMap};
use trace_format::{Direction, Envelope, Event, Ticks};

use crate::guest;
use crate::pending::Pending;
use crate::recorder::Recorder;

/// A program that uses ever new tags gets its counts written early.
const MAX_ENVELOPES: usize = 1500;

struct Tally {
    /// Odd once a half has been posted in it.
    era: AtomicU64,
    /// With the earliest time of posting.
    counts: Mutex<FxHashMap<Envelope, (u64, Ticks)>>,
}

static TALLIES: [Tally; 2] =
    [const { Tally { era: AtomicU64::new(0), counts: Mutex::new(FxHashMap::with_hasher(FxBuildHasher)) } };
        2];

/// Where an unrecorded half was posted.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    direction: Direction,
    era: u64,
    ticks: Ticks,
}

impl Place {
    pub fn now(events: &Recorder, direction: Direction) -> Self {
        let era = TALLIES[direction as usize].era.fetch_or(1, Relaxed) | 1;
        Self { direction, era, ticks: events.next_time() }
    }

    pub fn count(self, events: &mut Recorder, envelope: Envelope) {
        let Self { direction, era, ticks } = self;
        let tally = &TALLIES[direction as usize];
        let mut counts = guest::lock(&tally.counts);
        if tally.era.load(Relaxed) != era {
            return events.push(Event::Unrecorded { direction, envelope, count: 1, posted: ticks });
        }
        let (count, earliest) = counts.entry(envelope).or_insert((0, ticks));
        (*count, *earliest) = (*count + 1, ticks.min(*earliest));
        if counts.len() >= MAX_ENVELOPES {
            write(events, direction, &mut counts);
        }
    }

    /// The half that was counted never took place.
    pub fn take_back(self, events: &mut Recorder, envelope: Envelope) {
        let tally = &TALLIES[self.direction as usize];
        let mut counts = guest::lock(&tally.counts);
        match counts.get_mut(&envelope) {
            Some((count @ 1.., _)) if tally.era.load(Relaxed) == self.era => *count -= 1,
            _ => self.lose_count(events),
        }
    }

    /// From here on, the rank's halves have no known place.
    pub fn lose_count(self, events: &mut Recorder) {
        events.push(Event::Silence { since: self.ticks - 1 });
    }
}

/// Call it before recording the post of a half.
#[inline(always)]
pub fn end_era(events: &mut Recorder, direction: Direction) {
    if TALLIES[direction as usize].era.load(Relaxed) & 1 == 1 {
        write_era(events, direction);
    }
}

pub fn write_all(events: &mut Recorder) {
    end_era(events, Direction::Send);
    end_era(events, Direction::Receive);
}

#[cold]
fn write_era(events: &mut Recorder, direction: Direction) {
    let tally = &TALLIES[direction as usize];
    let mut counts = guest::lock(&tally.counts);
    write(events, direction, &mut counts);
    if direction == Direction::Receive && !events.is_muted {
        Pending::write_all(events);
    }
    tally.era.store((tally.era.load(Relaxed) | 1) + 1, Relaxed);
}

fn write(events: &mut Recorder, direction: Direction, counts: &mut FxHashMap<Envelope, (u64, Ticks)>) {
    for (envelope, (count, posted)) in counts.drain() {
        events.push(Event::Unrecorded { direction, envelope, count, posted });
    }
}
