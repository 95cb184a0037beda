//! How to get good round trips, and when there are enough of them.
//!
//! The middle of a trip is only the right guess if both ways took equally long. They do when neither side
//! leaves its core. That is the rule on a cluster, and takes some seeking where cores are shared.

use std::mem;
use std::time::{Duration, Instant};

use super::cores::{context_switches, move_to_another_core};
use super::line::Waiting;

const ENOUGH_TRIPS: u32 = 100;
/// Slower trips have waited for a third process.
const SLOW_TRIP_NS: i64 = 100_000;
/// So many quick trips in which we left our core mean that the other side runs on it too.
const SHARED_TRIPS: u32 = 50;

pub struct Pace {
    limit: Duration,
    /// The end of the first trip, which lasts until the parent has arrived and has served the others.
    start: Option<Instant>,
    switches: i64,
    good_trips: u32,
    shared_trips: u32,
    slow_trips: u32,
    waiting: Waiting,
}

impl Pace {
    pub fn new(limit: Duration) -> Self {
        Self {
            limit,
            start: None,
            switches: 0,
            good_trips: 0,
            shared_trips: 0,
            slow_trips: 0,
            waiting: Waiting::Spin,
        }
    }

    pub fn next_trip(&mut self) -> Option<Waiting> {
        let has_time = self.start.is_none_or(|start| start.elapsed() < self.limit);
        (has_time && self.good_trips < ENOUGH_TRIPS).then_some(self.waiting)
    }

    pub fn note_trip(&mut self, trip_ns: i64) {
        self.start.get_or_insert_with(Instant::now);
        let switches = context_switches();
        if mem::replace(&mut self.switches, switches) == switches {
            self.good_trips += 1;
        } else if trip_ns > SLOW_TRIP_NS {
            // Spinning holds a core until the other side has one, and yielding hands it over. Try each.
            self.slow_trips += 1;
            self.waiting = if self.slow_trips % 6 < 4 { Waiting::Spin } else { Waiting::Yield };
        } else {
            self.shared_trips += 1;
            if self.shared_trips.is_multiple_of(SHARED_TRIPS) && move_to_another_core() {
                self.waiting = Waiting::Spin;
            }
        }
    }
}
