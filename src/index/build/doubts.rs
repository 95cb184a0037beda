//! Which halves have no known place in the order, because others before them may be missing.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::model::{Batch, Direction, Envelope, HalfPattern, IdMap, Rank, Time};

/// The time of posting, and the order within it.
pub type Place = (Time, u64);

/// The first silence of each rank, and the first doubt about each pattern.
#[derive(Default, Serialize, Deserialize)]
pub struct Doubts {
    silences: FxHashMap<Rank, Time>,
    patterns: FxHashMap<HalfPattern, Place>,
}

/// By direction, the place after which an envelope's halves are not matched, and are not missed either.
pub type Horizons = [Option<Place>; 2];

impl Doubts {
    pub fn take(&mut self, batch: &Batch) {
        batch.silences.iter().for_each(|silence| self.silence(silence.rank, silence.since));
        batch.doubts.iter().for_each(|doubt| self.doubt(doubt.pattern, (doubt.since, doubt.order)));
    }

    pub fn absorb(&mut self, other: Self) {
        other.silences.into_iter().for_each(|(rank, since)| self.silence(rank, since));
        other.patterns.into_iter().for_each(|(pattern, place)| self.doubt(pattern, place));
    }

    pub fn translated(self, ids: &IdMap) -> Self {
        let translate = |(pattern, place): (HalfPattern, Place)| {
            let communicator = pattern.communicator.map(|id| ids.communicator(id));
            (HalfPattern { communicator, ..pattern }, place)
        };
        Self { patterns: self.patterns.into_iter().map(translate).collect(), ..self }
    }

    fn silence(&mut self, rank: Rank, since: Time) {
        self.silences.entry(rank).and_modify(|first| *first = since.min(*first)).or_insert(since);
    }

    fn doubt(&mut self, pattern: HalfPattern, place: Place) {
        self.patterns.entry(pattern).and_modify(|first| *first = place.min(*first)).or_insert(place);
    }

    /// `adds_up` tells whether the envelope has as many sends as receives. Then none can be missing, unless a rank
    /// fell silent.
    #[inline]
    pub fn horizons(&self, envelope: Envelope, adds_up: impl FnOnce() -> bool) -> Horizons {
        if self.silences.is_empty() && self.patterns.is_empty() {
            return [None; 2];
        }
        let Envelope { sender, receiver, communicator, tag } = envelope;
        let ends = [(sender, Direction::Send, receiver), (receiver, Direction::Receive, sender)];
        let silent = ends.map(|(rank, ..)| self.silences.get(&rank).map(|&since| (since, u64::MAX)));
        let doubted = ends.map(|(rank, direction, peer)| {
            let with_wildcards = (0..8).map(|wild| HalfPattern {
                rank,
                direction,
                peer: (wild & 1 == 0).then_some(peer),
                communicator: (wild & 2 == 0).then_some(communicator),
                tag: (wild & 4 == 0).then_some(tag),
            });
            with_wildcards.filter_map(|pattern| self.patterns.get(&pattern).copied()).min()
        });
        if silent == [None; 2] && doubted != [None; 2] && adds_up() {
            return [None; 2];
        }
        [0, 1].map(|end| silent[end].into_iter().chain(doubted[end]).min())
    }
}
