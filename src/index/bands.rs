//! MPI's share of the time in power-of-two bins, for blocks of ranks: what a row that merges many ranks shows.
//!
//! Without these, a picture of 16,384 ranks would visit every rank in every column.

use std::io;

use serde::{Deserialize, Serialize};

use super::manifest::ShardId;
use super::store::{Shard, ShardWriter, TableRef, TableWriter};
use super::{Grid, Paths, ThreadCalls};
use crate::model::{Definitions, Nanos, TimeClass, TimeSpan};

pub const BLOCK_RANKS: u32 = if cfg!(test) { 4 } else { 8 };
/// With fewer ranks, visiting each of them is quick enough.
pub(super) const BLOCKS_FROM_RANKS: u32 = if cfg!(test) { 4 } else { 512 };
/// The finest bins hold this many of a rank's events. Closer than that, scanning them is quick.
const EVENTS_IN_A_BIN: u64 = 2;
/// A picture has more columns than this.
const FEWEST_BINS: usize = if cfg!(test) { 4 } else { 128 };
/// The most columns that a picture of merged ranks can have and still use the blocks for the whole run.
pub const BAND_COLUMNS: u32 = if cfg!(test) { 32 } else { 1024 };
const MOST_BINS: u64 = 1 << 19;

/// MPI's shares of the recorded time of some ranks in one column, each in 255ths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MpiShares {
    /// How many ranks have any recorded time.
    pub ranks: u32,
    pub sum: u32,
    pub least: u8,
    pub most: u8,
}

impl MpiShares {
    pub const NONE: Self = Self { ranks: 0, sum: 0, least: u8::MAX, most: 0 };

    #[inline]
    pub(crate) fn of_rank([mpi, recorded]: [i64; 2]) -> Self {
        if recorded == 0 {
            return Self::NONE;
        }
        Self::of_one(((510 * mpi as u64 + recorded as u64) / (2 * recorded as u64)) as u8)
    }

    #[inline]
    fn of_one(share: u8) -> Self {
        Self { ranks: 1, sum: share.into(), least: share, most: share }
    }

    #[inline]
    pub fn add(&mut self, other: Self) {
        let (least, most) = (self.least.min(other.least), self.most.max(other.most));
        *self = Self { ranks: self.ranks + other.ranks, sum: self.sum + other.sum, least, most };
    }

    pub fn mean(self) -> Option<f32> {
        (self.ranks > 0).then(|| self.sum as f32 / self.ranks as f32 / 255.0)
    }

    /// The share of the odd one out: a rank far from the mean, on a side where the others are not.
    pub fn outlier(self) -> Option<f32> {
        let mean = self.mean()?;
        let [least, most] = [self.least, self.most].map(|share| f32::from(share) / 255.0);
        let stands_out = |far: f32, near: f32| far >= 0.25 && far >= 4.0 * near;
        let (below, above) = (mean - least, most - mean);
        stands_out(below, above).then_some(least).or(stands_out(above, below).then_some(most))
    }
}

/// By path, whether its time is MPI's and whether it was recorded.
pub struct PathClasses {
    mpi: Vec<bool>,
    recorded: Vec<bool>,
}

impl PathClasses {
    pub fn new(paths: &Paths, definitions: &Definitions) -> Self {
        let classes = paths.ids().map(|path| definitions[paths[path].function].class);
        let (mpi, recorded) =
            classes.map(|class| (class == TimeClass::Mpi, class != TimeClass::NotRecorded)).unzip();
        Self { mpi, recorded }
    }
}

/// One thread's MPI time and recorded time in each bin of a grid. It keeps its memory for the next thread.
#[derive(Default)]
pub struct MpiTimes {
    mpi: Vec<i64>,
    recorded: Vec<i64>,
    /// Where all of every bin was recorded, their level; `recorded` is then not filled in.
    whole_bins: Option<u32>,
}

impl MpiTimes {
    pub fn measure(&mut self, calls: ThreadCalls, grid: &Grid, classes: &PathClasses) {
        calls.time_in_bins(grid, &classes.mpi, &mut self.mpi);
        self.whole_bins = None;
        if calls.thread.not_recorded > Nanos::ZERO {
            return calls.time_in_bins(grid, &classes.recorded, &mut self.recorded);
        }
        self.recorded.clear();
        let (whole, span) = (grid.whole(), calls.thread.span);
        if span.clip(whole) == whole {
            self.whole_bins = Some(grid.level);
        } else {
            self.recorded.extend(grid.bins.clone().map(|bin| span.clip(grid.span(bin..bin + 1)).length().0));
        }
    }

    fn each(&self) -> impl Iterator<Item = [i64; 2]> {
        let recorded = |bin: usize| self.whole_bins.map_or_else(|| self.recorded[bin], |level| 1 << level);
        self.mpi.iter().enumerate().map(move |(bin, &mpi)| [mpi, recorded(bin)])
    }

    pub fn add_to(&self, columns: &mut [MpiShares]) {
        let columns = columns.iter_mut();
        match self.whole_bins {
            // The same as below, with a shift in place of the division.
            Some(level) => columns.zip(&self.mpi).for_each(|(column, &mpi)| {
                column.add(MpiShares::of_one(((510 * mpi as u64 + (1 << level)) >> (level + 1)) as u8))
            }),
            None => {
                columns.zip(self.each()).for_each(|(column, times)| column.add(MpiShares::of_rank(times)))
            }
        }
    }
}

/// A table with a row for each level: the level, its first bin, and its table of shares, which has a row for each bin.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct BlockRef {
    pub(super) shard: ShardId,
    levels: TableRef<4>,
}

impl BlockRef {
    /// `threads` are the block's main threads, and `run` is the span of the whole trace.
    pub(super) fn build(
        threads: &[ThreadCalls],
        run: TimeSpan,
        classes: &PathClasses,
        (id, shard): (ShardId, &ShardWriter),
    ) -> io::Result<Self> {
        let events: u64 = threads.iter().map(|thread| thread.steps().count()).sum();
        let bins = events / u64::from(BLOCK_RANKS) / EVENTS_IN_A_BIN;
        if bins < u64::from(BAND_COLUMNS / 16) {
            return Ok(Self::default());
        }
        let finest = Grid::covering(run, bins.clamp(BAND_COLUMNS.into(), MOST_BINS) as u32);
        let coarser = |grid: &Grid| Some(grid.coarser()).filter(|grid| grid.columns() >= FEWEST_BINS);
        let grids = std::iter::successors(Some(finest.clone()), coarser);
        let mut levels: Vec<_> = grids.map(|grid| (vec![MpiShares::NONE; grid.columns()], grid)).collect();

        let (mut measured, mut times) = (MpiTimes::default(), Vec::new());
        for thread in threads {
            times.clear();
            measured.measure(*thread, &finest, classes);
            times.extend(measured.each());
            for (columns, grid) in &mut levels {
                let odd_start = (grid.bins.start % 2) as usize;
                for (number, column) in columns.iter_mut().enumerate() {
                    let own = std::mem::take(&mut times[number]);
                    column.add(MpiShares::of_rank(own));
                    // The next level's times take the place of this one's.
                    let wider = &mut times[(number + odd_start) / 2];
                    *wider = [wider[0] + own[0], wider[1] + own[1]];
                }
            }
        }

        let mut rows = Vec::new();
        for (columns, grid) in levels {
            let mut table = TableWriter::new(shard);
            for MpiShares { ranks, sum, least, most } in columns {
                table.push([ranks.into(), sum.into(), least.into(), most.into()])?;
            }
            let [directory, count] = table.finish()?.to_columns();
            rows.push([grid.level.into(), grid.bins.start, directory, count]);
        }
        Ok(Self { shard: id, levels: TableWriter::write_all(shard, &rows)? })
    }

    /// Returns false, and adds nothing, if the block has no bins of that width.
    pub(super) fn add_to(self, shard: &Shard, grid: &Grid, columns: &mut [MpiShares]) -> bool {
        let level = self.levels.open(shard).all().find(|level| level[0] == u64::from(grid.level));
        let Some([_, first, directory, count]) = level else { return false };
        let start = grid.bins.start.max(first);
        let mut columns = columns.iter_mut().skip((start - grid.bins.start) as usize);
        let rows = start - first..grid.bins.end.saturating_sub(first).min(count);
        TableRef::from_columns([directory, count]).open(shard).for_each_batch(rows, |batch| {
            for (&[ranks, sum, least, most], column) in batch.iter().zip(&mut columns) {
                column.add(MpiShares {
                    ranks: ranks as u32,
                    sum: sum as u32,
                    least: least as u8,
                    most: most as u8,
                });
            }
        });
        true
    }
}
