//! Counts what is wrong with a trace's events, and words it as one problem of each kind.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::limits::MAX_CALL_DEPTH;
use crate::model::{Count, Definitions, Moment, Problem, ProblemKind, ThreadId, Time, name_ranks};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Fault {
    OpenCall,
    MismatchedLeave,
    TimeGoesBack,
    TooDeep,
    ScatteredThread,
    NeverReceived,
    NeverSent,
    Reversed,
}

/// For each fault its number, and its first time on each thread.
#[derive(Default, Serialize, Deserialize)]
pub struct Faults(BTreeMap<Fault, (u64, BTreeMap<ThreadId, Time>)>);

impl Faults {
    #[cold]
    pub fn add(&mut self, fault: Fault, moment: Moment) {
        self.add_many(fault, 1, [(moment.thread, moment.time)]);
    }

    pub fn absorb(&mut self, other: Self) {
        other.0.into_iter().for_each(|(fault, (count, places))| self.add_many(fault, count, places));
    }

    pub fn with_threads(self, translate: impl Fn(ThreadId) -> ThreadId) -> Self {
        let mut translated = Self::default();
        for (fault, (count, places)) in self.0 {
            translated.add_many(
                fault,
                count,
                places.into_iter().map(|(thread, time)| (translate(thread), time)),
            );
        }
        translated
    }

    fn add_many(&mut self, fault: Fault, count: u64, places: impl IntoIterator<Item = (ThreadId, Time)>) {
        let (total, firsts) = self.0.entry(fault).or_default();
        *total += count;
        for (thread, time) in places {
            firsts.entry(thread).and_modify(|first| *first = time.min(*first)).or_insert(time);
        }
    }

    pub fn into_problems(self, definitions: &Definitions) -> impl Iterator<Item = Problem> {
        self.0.into_iter().map(|(fault, (count, places))| {
            let ranks = places.keys().map(|&thread| definitions[thread].rank);
            let (kind, message) = word(fault, Count(count), &name_ranks(ranks.clone()));
            Problem::new(kind, message)
                .on(ranks)
                .at(places.iter().map(|(&thread, &time)| Moment { thread, time }))
        })
    }
}

fn word(fault: Fault, count: Count, ranks: &str) -> (ProblemKind, String) {
    let (calls, events, messages) = (count.of("call"), count.of("event"), count.of("message"));
    match fault {
        Fault::OpenCall => (
            ProblemKind::OpenCall,
            format!("{calls} on {ranks} never returned; such a call is shown up to the last time recorded."),
        ),
        Fault::MismatchedLeave => (
            ProblemKind::MismatchedLeave,
            format!("{} on {ranks} did not match the open call.", count.of("return")),
        ),
        Fault::TimeGoesBack => (
            ProblemKind::TimeGoesBack,
            format!(
                "{events} on {ranks} had a time out of order; such an event is shown at the nearest possible time."
            ),
        ),
        Fault::TooDeep => (
            ProblemKind::Unsupported,
            format!(
                "{calls} on {ranks} lay more than {MAX_CALL_DEPTH} deep; their time counts for their callers."
            ),
        ),
        Fault::ScatteredThread => (
            ProblemKind::DamagedFile,
            format!("Calls of {ranks} stand in more than one file; only the file with the most is used."),
        ),
        Fault::NeverReceived => (
            ProblemKind::UnmatchedMessage,
            format!("No receive was recorded for {messages} sent by {ranks}."),
        ),
        Fault::NeverSent => (
            ProblemKind::UnmatchedMessage,
            format!("No send was recorded for {messages} received by {ranks}."),
        ),
        Fault::Reversed => (
            ProblemKind::ReversedMessage,
            format!("{messages} reached {ranks} before being sent, so the ranks' clocks disagree."),
        ),
    }
}
