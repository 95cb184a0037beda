//! Writes one thread's [picture](crate::index::picture), halving its time until few events are left in a bin.

use std::cmp::Reverse;
use std::io;
use std::ops::Range;

use crate::index::calls::{StepCursor, Steps};
use crate::index::picture::{Fold, PictureRef, SHARE_COLUMNS};
use crate::index::store::{ShardWriter, TableWriter};
use crate::index::{PathId, Paths};
use crate::model::{Definitions, FunctionId, Progress, Time, TimeClass};

/// Scanning this many events costs about as much as a column may at 60 frames a second.
const STORED_FROM_ROWS: u64 = if cfg!(test) { 12 } else { 20 };
const MOST_SHARES: usize = 8;
/// A bin with fewer rows is unpacked once, for all the bins within it.
const UNPACKED_ROWS: u64 = if cfg!(test) { 100 } else { 1536 };
/// Room for those of an unstored bin on each level.
const STACKED_SHARES: usize = 64 * STORED_FROM_ROWS.next_power_of_two() as usize;
const HINTS: usize = if cfg!(test) { 4 } else { 256 };

pub fn build(
    steps: Steps,
    paths: &Paths,
    definitions: &Definitions,
    shard: &ShardWriter,
    progress: &Progress,
) -> io::Result<PictureRef> {
    let (mut cursor, rows) = (steps.cursor(), steps.count());
    let top = u64::BITS - (cursor.step(rows - 1).time.0 as u64).leading_zeros();
    let mut builder = Builder {
        cursor,
        rows,
        unpacked: Vec::new(),
        first_unpacked: 0,
        paths,
        definitions,
        progress,
        levels: (0..=top).map(|_| TableWriter::new(shard)).collect(),
        shares: Shares { all: [Share::default(); STACKED_SHARES], end: 0, hints: [0; HINTS] },
    };
    builder.add_bin(top, 0, 0..rows)?;
    let levels = builder.levels.into_iter().map(|shares| Ok(shares.finish()?.to_columns()));
    Ok(PictureRef(TableWriter::write_all(shard, &levels.collect::<io::Result<Vec<_>>>()?)?))
}

#[derive(Clone, Copy, Default)]
struct Share {
    /// Shares with the same key become one.
    key: u32,
    path: u32,
    time: u64,
}

/// A stack: each bin leaves its shares on top for its parent.
struct Shares {
    all: [Share; STACKED_SHARES],
    end: usize,
    /// Where a key with each remainder was last put.
    hints: [u16; HINTS],
}

impl Shares {
    /// Adds to the shares from position `from` on, all of which have come through here since that was the end.
    #[inline(always)]
    fn add(&mut self, from: usize, share: Share) {
        let remainder = share.key as usize % HINTS;
        let hint = usize::from(self.hints[remainder]) % STACKED_SHARES;
        if (from..self.end).contains(&hint) {
            let hinted = &mut self.all[hint];
            if hinted.key == share.key {
                hinted.time += share.time;
                return;
            }
            if hinted.key as usize % HINTS == remainder
                && let Some(alike) = self.all[from..self.end].iter_mut().find(|other| other.key == share.key)
            {
                alike.time += share.time;
                return;
            }
        }
        if share.time > 0 {
            (self.all[self.end], self.hints[remainder]) = (share, self.end as u16);
            self.end += 1;
        }
    }

    /// Adds each share from `from` on to the first one with the same key.
    #[inline]
    fn fold(&mut self, from: usize, key: impl Fn(u32) -> u32) {
        for next in from..std::mem::replace(&mut self.end, from) {
            let share = self.all[next];
            self.add(from, Share { key: key(share.path), ..share });
        }
    }

    fn sort(&mut self, from: usize) {
        self.all[from..self.end].sort_by_key(|share| Reverse(share.time));
    }
}

struct Builder<'a> {
    cursor: StepCursor<'a>,
    rows: u64,
    unpacked: Vec<[u64; 2]>,
    first_unpacked: u64,
    paths: &'a Paths,
    definitions: &'a Definitions,
    progress: &'a Progress,
    levels: Vec<TableWriter<'a, SHARE_COLUMNS>>,
    shares: Shares,
}

impl Builder<'_> {
    /// If some path's time was folded into another's, here or in a finer bin, it returns how much of that at most
    /// went to another function.
    fn add_bin(&mut self, level: u32, bin: u64, rows: Range<u64>) -> io::Result<Option<u64>> {
        let (from, times) = (self.shares.end, bin << level..(bin + 1) << level);
        let (is_stored, mut folded) = (|rows: Range<u64>| rows.end - rows.start >= STORED_FROM_ROWS, None);
        if !is_stored(rows.clone()) {
            self.scan(rows, times);
            return Ok(None);
        }
        self.progress.check()?;
        if level == 0 {
            // Within one nanosecond only the last row lasts.
            self.scan(rows.end - 1..rows.end, times);
        } else {
            let middle = self.seek(rows.clone(), times.start + (1 << (level - 1)));
            if is_stored(rows.start..middle) || is_stored(middle..rows.end) {
                let early = self.add_bin(level - 1, 2 * bin, rows.start..middle)?;
                let late = self.add_bin(level - 1, 2 * bin + 1, middle..rows.end)?;
                folded = early.into_iter().chain(late).reduce(|a, b| a + b);
                self.shares.fold(from, |path| path);
            } else {
                self.scan(rows.clone(), times);
            }
        }
        if self.shares.end - from > MOST_SHARES {
            folded = Some(folded.unwrap_or(0) + self.thin(from));
        }
        let (table, shares) = (&mut self.levels[level as usize], &self.shares.all[from..self.shares.end]);
        let fold = match folded {
            None => Fold::None,
            Some(time) if time <= shares.iter().map(|share| share.time).sum::<u64>() / 16 => Fold::Slight,
            Some(_) => Fold::Heavy,
        };
        for share in shares {
            table.push([bin, rows.end, share.path.into(), share.time, fold as u64])?;
        }
        Ok(folded)
    }

    /// Unpacks `rows` with the one before and the one after, and returns where all those then are.
    #[inline(always)]
    fn unpack_around(&mut self, rows: &Range<u64>) -> Range<usize> {
        let wanted = rows.start.saturating_sub(1)..self.rows.min(rows.end + 1);
        if wanted.start < self.first_unpacked || wanted.end > self.first_unpacked + self.unpacked.len() as u64
        {
            self.first_unpacked = wanted.start;
            self.cursor.take_all(wanted.clone(), &mut self.unpacked);
        }
        (wanted.start - self.first_unpacked) as usize..(wanted.end - self.first_unpacked) as usize
    }

    #[inline(always)]
    fn seek(&mut self, rows: Range<u64>, time: u64) -> u64 {
        if rows.end - rows.start > UNPACKED_ROWS {
            return self.cursor.seek(rows, Time(time as i64));
        }
        self.unpack_around(&rows);
        let own = &self.unpacked
            [(rows.start - self.first_unpacked) as usize..(rows.end - self.first_unpacked) as usize];
        rows.start + own.partition_point(|row| row[0] < time) as u64
    }

    /// Pushes the shares of `times`, whose events are `rows`.
    fn scan(&mut self, rows: Range<u64>, times: Range<u64>) {
        let (from, around) = (self.shares.end, self.unpack_around(&rows));
        let [first, later @ ..] = &self.unpacked[around] else { return };
        let (mut path, mut since) = (self.cursor.step_of(*first).path.0, first[0].max(times.start));
        for &row in later {
            let until = row[0].min(times.end);
            self.shares.add(from, Share { key: path, path, time: until.saturating_sub(since) });
            (path, since) = (self.cursor.step_of(row).path.0, until);
        }
    }

    /// Folds the lesser shares into the greatest of their function and, as far as need be, of their class. Returns
    /// the time that went to another function.
    fn thin(&mut self, from: usize) -> u64 {
        let (shares, paths) = (&mut self.shares, self.paths);
        let unfolded = shares.end;
        shares.sort(from);
        shares.fold(from, |path| paths[PathId(path)].function.0);
        if shares.end < unfolded {
            shares.sort(from);
        }
        let class = |share: Share| self.definitions[FunctionId(share.key)].class as usize;
        let mut leaders = [None; TimeClass::ALL.len()];
        for position in from..shares.end {
            leaders[class(shares.all[position])].get_or_insert(position);
        }
        let (mut room_for_others, mut moved) = (MOST_SHARES - leaders.iter().flatten().count(), 0);
        for position in from..std::mem::replace(&mut shares.end, from) {
            let share = shares.all[position];
            let leader = leaders[class(share)].as_mut().expect("its class has a share");
            if *leader == position {
                *leader = shares.end;
            } else if room_for_others > 0 {
                room_for_others -= 1;
            } else {
                shares.all[*leader].time += share.time;
                moved += share.time;
                continue;
            }
            shares.all[shares.end] = share;
            shares.end += 1;
        }
        moved
    }
}
