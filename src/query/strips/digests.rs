//! What earlier scans have learnt, so that a pan or zoom reads little more than its pixels need.
//!
//! A list is cut into *pieces*, and a piece into *leaves*. The index has no room for a digest of each leaf under every
//! attribute and filter, so a piece gets its digests when a window first covers much of it.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

/// Names a list among those of one question.
pub(super) type ListId = [u32; 2];

/// How many rows each has.
#[derive(Clone, Copy)]
pub(super) struct Cut {
    /// Few enough that one long list keeps all cores busy.
    piece: u64,
    leaf: u64,
}

impl Cut {
    /// For rows that each take as long to read as `weight` plain ones.
    pub fn new(weight: u64) -> Self {
        const LEAF_ROWS: u64 = if cfg!(test) { 4 } else { 512 };
        const LEAVES: u64 = if cfg!(test) { 12 } else { 512 };
        let (weight, leaf) = (weight.max(1), (LEAF_ROWS / weight.max(1)).max(1));
        Self { piece: leaf * (LEAF_ROWS * LEAVES / weight / leaf).max(1), leaf }
    }

    /// Those of the list with the rows `all` that hold some of `wanted`.
    pub fn pieces(self, list: ListId, all: Range<u64>, wanted: Range<u64>) -> impl Iterator<Item = Piece> {
        let first = wanted.start - (wanted.start - all.start) % self.piece;
        let starts = if wanted.is_empty() { 0..0 } else { first..wanted.end };
        starts.step_by(self.piece as usize).map(move |start| {
            let rows = start..all.end.min(start + self.piece);
            Piece { list, wanted: overlap(&rows, &wanted), rows, leaf: self.leaf }
        })
    }
}

pub(super) struct Piece {
    list: ListId,
    rows: Range<u64>,
    pub wanted: Range<u64>,
    leaf: u64,
}

impl Piece {
    /// The leaves that hold wanted rows: each one's digest, those rows, and whether they are all that it has.
    pub fn leaves<'a, D>(&self, digests: &'a [D]) -> impl Iterator<Item = (&'a D, Range<u64>, bool)> {
        let first = (self.wanted.start - self.rows.start) / self.leaf;
        let starts = (self.rows.start + first * self.leaf..self.wanted.end).step_by(self.leaf as usize);
        digests[first as usize..].iter().zip(starts).map(|(digest, start)| {
            let rows = self.leaf_from(start);
            let wanted = overlap(&rows, &self.wanted);
            (digest, wanted.clone(), wanted == rows)
        })
    }

    fn leaf_from(&self, start: u64) -> Range<u64> {
        start..self.rows.end.min(start + self.leaf)
    }
}

pub(super) fn length(rows: &Range<u64>) -> u64 {
    rows.end - rows.start
}

fn overlap(a: &Range<u64>, b: &Range<u64>) -> Range<u64> {
    a.start.max(b.start)..a.end.min(b.end)
}

/// A list, and the first row of one of its pieces.
type PieceId = (ListId, u64);

/// The digests for one question.
pub(super) struct Digests<D>(Mutex<FxHashMap<PieceId, Arc<[D]>>>);

impl<D> Digests<D> {
    /// One for each leaf of `piece`, unless too little of it is wanted to be worth them.
    pub fn of(&self, piece: &Piece, digest: impl Fn(Range<u64>) -> D) -> Option<Arc<[D]>> {
        if length(&piece.wanted) < (length(&piece.rows) / 64).max(2 * piece.leaf) {
            return None;
        }
        let key = (piece.list, piece.rows.start);
        let known = self.0.lock().unwrap().get(&key).cloned();
        known.or_else(|| {
            let starts = piece.rows.clone().step_by(piece.leaf as usize);
            let digests: Arc<[D]> = starts.map(|start| digest(piece.leaf_from(start))).collect();
            self.0.lock().unwrap().insert(key, digests.clone());
            Some(digests)
        })
    }
}

/// The digests for the last few questions.
pub(super) struct Recent<Q, D>(Mutex<Vec<(Q, Arc<Digests<D>>)>>);

impl<Q, D> Default for Recent<Q, D> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<Q: PartialEq, D> Recent<Q, D> {
    pub fn for_question(&self, question: Q) -> Arc<Digests<D>> {
        const KEPT: usize = 3;
        let mut recent = self.0.lock().unwrap();
        let known = recent.iter().position(|(known, _)| *known == question);
        let digests = known.map_or_else(|| Arc::new(Digests(Mutex::default())), |at| recent.remove(at).1);
        recent.insert(0, (question, digests.clone()));
        recent.truncate(KEPT);
        digests
    }
}
