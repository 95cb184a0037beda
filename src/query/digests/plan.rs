//! Fills slots from the tiles that have many rows, making those that are missing, and scans the rest.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::tiles::Tile;
use super::{Digest, Piece, Slots, Tiles};
use crate::model::{Cancelled, Progress, Time, TimeSpan};

/// Finding a list's rows takes as long as scanning this many. It is more than one: where rows last, each list has
/// a row in even the shortest tile, which must not be halved for that.
const ROWS_OF_A_SEEK: u64 = if cfg!(test) { 2 } else { 32 };
/// Bounds the memory: about twice as many tiles are kept at most.
const MOST_TILES: u64 = 4096;

enum Step {
    Read(Tile, Range<usize>),
    Scan(TimeSpan),
}

pub(in crate::query) struct Plan<'a, D: Digest> {
    digest: &'a D,
    lists: &'a [D::List],
    tiles: Arc<Tiles<D::Bins>>,
    slots: Slots,
    steps: Vec<Step>,
    all_rows: u64,
    /// About how far [`Self::run`] advances its progress.
    pub rows: u64,
}

impl<'a, D: Digest> Plan<'a, D> {
    /// `lists` are the same whenever `tiles` are. Tiles reach from time zero to `end`.
    pub fn new(
        digest: &'a D,
        lists: &'a [D::List],
        tiles: Arc<Tiles<D::Bins>>,
        slots: Slots,
        end: Time,
    ) -> Self {
        let all: u64 = lists.iter().map(|list| length(&D::rows(list))).sum();
        tiles.demand(tile_rows(digest).max(ROWS_OF_A_SEEK * lists.len() as u64).max(all / MOST_TILES));
        let mut plan = Self { digest, lists, tiles, slots, steps: Vec::new(), all_rows: all, rows: 0 };
        let root = Tile { start: Time::ZERO, level: (u64::BITS - end.0.leading_zeros()).max(D::TILE_BITS) };
        plan.cover(root, slots.window);
        plan.add_scan(TimeSpan::new(root.span().end, slots.window.end).clip(slots.window));
        // Other bins are quickest to add to those that a tile has put in order.
        plan.steps.sort_by_key(|step| matches!(step, Step::Scan(_)));
        plan
    }

    fn cover(&mut self, tile: Tile, span: TimeSpan) {
        let span = span.clip(tile.span());
        if span.is_empty() {
            return;
        }
        let rows = self.tiles.rows(tile, || rows_of(&self.pieces(tile.span())));
        if !self.tiles.are_worth_a_tile(rows) {
            self.rows += rows;
            return self.add_scan(span);
        }
        let own = Self::slots_of(tile);
        // Making a tile far longer than the window would cost more than it saves.
        let fits = own.level <= self.slots.level && tile.span().length() <= self.slots.window.length();
        let whole = own.of(Time(span.start.0 + (1 << own.level) - 1))..own.of(span.end);
        let mut rest = vec![span];
        if (fits || own.level == 0) && !whole.is_empty() && !self.is_skipped(tile) {
            let read = own.span(whole.clone());
            self.rows += self.tiles.bins(tile).map_or(rows, |_| 0);
            self.steps.push(Step::Read(tile, whole));
            rest = vec![TimeSpan::new(span.start, read.start), TimeSpan::new(read.end, span.end)];
        }
        for span in rest.into_iter().filter(|span| !span.is_empty()) {
            tile.halves().into_iter().for_each(|half| self.cover(half, span));
        }
    }

    fn is_skipped(&self, tile: Tile) -> bool {
        let is_kept = |tile| self.tiles.bins(tile).is_some();
        D::SKIPS_LEVELS
            && tile.level > D::TILE_BITS
            && !is_kept(tile)
            && tile.halves().into_iter().all(is_kept)
    }

    fn add_scan(&mut self, span: TimeSpan) {
        match self.steps.iter_mut().rfind(|step| matches!(step, Step::Scan(_))) {
            _ if span.is_empty() => {}
            Some(Step::Scan(last)) if last.end == span.start => last.end = span.end,
            _ => self.steps.push(Step::Scan(span)),
        }
    }

    fn slots_of(tile: Tile) -> Slots {
        Slots::at_level(tile.span(), tile.level - D::TILE_BITS)
    }

    pub fn run(&self, progress: &Progress) -> Result<D::Bins, Cancelled> {
        progress.check()?;
        let take = |step: &Step| match step {
            Step::Read(tile, bins) => {
                let made = || self.make(*tile, self.pieces(tile.span()), progress);
                Ok((self.tiles.bins(*tile).map_or_else(made, Ok)?, Self::slots_of(*tile), bins.clone()))
            }
            Step::Scan(span) => self.scanned_share(&self.pieces(*span), self.slots.within(*span), progress),
        };
        let shares: Vec<_> = self.steps.par_iter().with_max_len(1).map(take).collect::<Result<_, _>>()?;
        let halves = shares.par_chunks(shares.len().div_ceil(2).max(4));
        Ok(self.sum(halves.map(|shares| self.join(shares, self.slots)).collect(), self.slots))
    }

    fn join(&self, shares: &[Share<D>], slots: Slots) -> D::Bins {
        let mut all = self.digest.empty(slots);
        for (bins, own, wanted) in shares {
            let moves: Vec<_> = wanted.clone().map(|bin| [bin, slots.of(own.start_of(bin))]).collect();
            self.digest.absorb(&mut all, bins, &moves);
        }
        all
    }

    fn pieces(&self, span: TimeSpan) -> Vec<Piece> {
        let piece = |(position, list): (usize, &D::List)| {
            let [_, later] = Self::split(list, D::rows(list), span.start);
            let [rows, _] = Self::split(list, later, span.end);
            (!rows.is_empty()).then_some((position as u32, rows))
        };
        self.lists.par_iter().enumerate().with_min_len(256).filter_map(piece).collect()
    }

    /// The rows that count before `time`, and those that count from then on.
    fn split(list: &D::List, rows: Range<u64>, time: Time) -> [Range<u64>; 2] {
        let first = D::first_from(list, rows.clone(), time);
        [rows.start..first, first.saturating_sub(D::LASTS.into()).max(rows.start)..rows.end]
    }

    /// From its halves, so that each row is scanned once for all zoom levels.
    fn make(&self, tile: Tile, pieces: Vec<Piece>, progress: &Progress) -> Result<Arc<D::Bins>, Cancelled> {
        let (slots, rows) = (Self::slots_of(tile), rows_of(&pieces));
        let mut bins = if slots.level == 0 {
            self.scan(&pieces, slots, progress)?
        } else {
            let ([early, late], mut halves) = (tile.halves(), [Vec::new(), Vec::new()]);
            for (position, rows) in pieces {
                let parts = Self::split(&self.lists[position as usize], rows, late.start);
                for (half, rows) in halves.iter_mut().zip(parts).filter(|(_, rows)| !rows.is_empty()) {
                    half.push((position, rows));
                }
            }
            let share = |half: Tile, pieces: Vec<Piece>| {
                let (own, rows) = (Self::slots_of(half), self.tiles.rows(half, || rows_of(&pieces)));
                match self.tiles.bins(half) {
                    Some(bins) => progress.advance(rows).map(|()| (bins, own, 0..own.count)),
                    None if self.tiles.are_worth_a_tile(rows) => {
                        Ok((self.make(half, pieces, progress)?, own, 0..own.count))
                    }
                    None => self.scanned_share(&pieces, slots.within(half.span()), progress),
                }
            };
            let [before, after] = halves;
            let (before, after) = rayon::join(|| share(early, before), || share(late, after));
            self.join(&[before?, after?], slots)
        };
        if self.is_skipped(tile) {
            return Ok(Arc::new(bins));
        }
        let (bytes, bins) = (D::shrink(&mut bins), Arc::new(bins));
        match (bytes as u64).saturating_mul(self.all_rows) / self.digest.most_bytes().max(1) {
            worth if worth <= rows => self.tiles.keep(tile, bins.clone(), bytes),
            worth => self.tiles.demand(worth),
        }
        Ok(bins)
    }

    fn scanned_share(
        &self,
        pieces: &[Piece],
        slots: Slots,
        progress: &Progress,
    ) -> Result<Share<D>, Cancelled> {
        Ok((Arc::new(self.scan(pieces, slots, progress)?), slots, 0..slots.count))
    }

    fn scan(&self, pieces: &[Piece], slots: Slots, progress: &Progress) -> Result<D::Bins, Cancelled> {
        let longest = tile_rows(self.digest).div_ceil(2);
        let cost = |rows: &Range<u64>| length(rows) + ROWS_OF_A_SEEK;
        let part_cost = longest.max(pieces.iter().map(|(_, rows)| cost(rows)).sum::<u64>() / D::MOST_PARTS);
        let (mut parts, mut filled) = (Vec::<Vec<Piece>>::new(), part_cost);
        for (position, rows) in pieces {
            for start in rows.clone().step_by(longest as usize) {
                if filled >= part_cost {
                    parts.push(Vec::new());
                    filled = 0;
                }
                let rows = start..rows.end.min(start + longest);
                filled += cost(&rows);
                parts.last_mut().expect("one was begun").push((*position, rows));
            }
        }
        let scan = |part: Vec<Piece>| {
            let wanted = part.into_iter().take_while(|(_, rows)| progress.advance(length(rows)).is_ok());
            self.digest.scan(self.lists, wanted, slots)
        };
        let parts = parts.into_par_iter().with_max_len(1).map(scan).collect();
        progress.check()?;
        Ok(self.sum(parts, slots))
    }

    /// Of `parts` that all have these slots.
    fn sum(&self, parts: Vec<D::Bins>, slots: Slots) -> D::Bins {
        let (mut parts, moves) = (parts.into_iter(), Vec::from_iter((0..slots.count).map(|slot| [slot; 2])));
        let mut all = parts.next().unwrap_or_else(|| self.digest.empty(slots));
        parts.for_each(|part| self.digest.absorb(&mut all, &part, &moves));
        all
    }
}

/// Bins, their slots, and those of them that are wanted.
type Share<D> = (Arc<<D as Digest>::Bins>, Slots, Range<usize>);

/// Tests use small tiles, so that small traces have several levels.
fn tile_rows(digest: &impl Digest) -> u64 {
    if cfg!(test) { 40 } else { digest.tile_rows().max(1) }
}

fn length(rows: &Range<u64>) -> u64 {
    rows.end - rows.start
}

fn rows_of(pieces: &[Piece]) -> u64 {
    pieces.iter().map(|(_, rows)| length(rows)).sum()
}
