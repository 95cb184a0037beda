//! What is wrong with a trace that opens all the same.

use serde::{Deserialize, Serialize};

use super::{Moment, Rank};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProblemKind {
    MissingFile,
    MissingRank,
    CutFile,
    DamagedFile,
    /// A rank was killed, crashed, or is still running.
    UnfinishedRank,
    LostEvents,
    /// Records of a kind that the reader cannot use.
    Unsupported,
    UnsynchronisedClocks,
    OpenCall,
    MismatchedLeave,
    TimeGoesBack,
    UnmatchedMessage,
    ReversedMessage,
}

/// One problem stands for all cases of its kind and cause, so a trace has a handful at most.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Problem {
    pub kind: ProblemKind,
    /// A whole sentence.
    pub message: String,
    /// The ranks concerned, ascending.
    pub ranks: Vec<Rank>,
    /// Where to mark it on the timeline: the first case on each thread.
    pub places: Vec<Moment>,
}

impl Problem {
    pub fn new(kind: ProblemKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), ranks: Vec::new(), places: Vec::new() }
    }

    pub fn on(mut self, ranks: impl IntoIterator<Item = Rank>) -> Self {
        self.ranks.extend(ranks);
        self.ranks.sort_unstable();
        self.ranks.dedup();
        self
    }

    /// Takes in `other` if that says the same, of these ranks or of others. Returns whether it did.
    pub fn absorb(&mut self, other: &Self) -> bool {
        let [own, theirs] = [&self.ranks, &other.ranks].map(|ranks| name_ranks(ranks.iter().copied()));
        let is_alike = self.kind == other.kind && self.message.split(&own).eq(other.message.split(&theirs));
        if is_alike {
            *self = self.clone().on(other.ranks.iter().copied()).at(other.places.iter().copied());
            self.places.sort_unstable();
            self.places.dedup();
            self.message = self.message.replace(&own, &name_ranks(self.ranks.iter().copied()));
        }
        is_alike
    }

    pub fn at(mut self, places: impl IntoIterator<Item = Moment>) -> Self {
        self.places.extend(places);
        self
    }
}

/// Ranks in a sentence: `rank 3`, `ranks 1–3, 7`.
pub fn name_ranks(ranks: impl IntoIterator<Item = Rank>) -> String {
    let distinct: std::collections::BTreeSet<u32> = ranks.into_iter().map(|rank| rank.0).collect();
    format!("{} {}", if distinct.len() == 1 { "rank" } else { "ranks" }, super::number_runs(distinct))
}
