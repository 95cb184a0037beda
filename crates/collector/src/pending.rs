//! Unrecorded receives that are under way.
//!
//! One is counted only when it ends. If the rank dies first, nothing would say that it may have taken a message
//! ahead of the recorded receives after it. So it is written as posted before the first of those, and as cancelled
//! once its count is written.

use std::collections::BTreeMap;
use std::sync::Mutex;

use trace_format::{Event, Outcome, Pattern, Posting};

use crate::guest;
use crate::recorder::Recorder;

struct Receives {
    issued: u64,
    unwritten: BTreeMap<u64, Pattern>,
    written: BTreeMap<u64, Posting>,
}

static RECEIVES: Mutex<Receives> =
    Mutex::new(Receives { issued: 0, unwritten: BTreeMap::new(), written: BTreeMap::new() });

#[derive(Clone, Copy, Debug)]
pub struct Pending(u64);

impl Pending {
    pub fn begin(pattern: Pattern) -> Self {
        let receives = &mut *guest::lock(&RECEIVES);
        receives.issued += 1;
        receives.unwritten.insert(receives.issued, pattern);
        Self(receives.issued)
    }

    pub fn end(self, events: &mut Recorder) {
        let mut receives = guest::lock(&RECEIVES);
        receives.unwritten.remove(&self.0);
        if let Some(posting) = receives.written.remove(&self.0) {
            events.ending(Event::Finished { posting, outcome: Outcome::Cancelled });
        }
    }

    /// Call it before recording the post of a receive.
    pub fn write_all(events: &mut Recorder) {
        let receives = &mut *guest::lock(&RECEIVES);
        while let Some((number, pattern)) = receives.unwritten.pop_first() {
            receives.written.insert(number, events.post(false, |post| Event::Receive { post, pattern }));
        }
    }
}
