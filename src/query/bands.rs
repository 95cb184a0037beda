//! Pictures in which a row merges many ranks.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::lanes::{LaneCutter, leaves_calls_alone};
use super::mixer::Mix;
use super::{Lane, Request, Scope, Trace};
pub use crate::index::{BAND_COLUMNS, MpiShares};
use crate::index::{BLOCK_RANKS, Columns, Grid, MpiTimes, PathClasses};
use crate::model::{Cancelled, Progress, ThreadId, TimeClass, TimeSpan};

/// MPI's share of the leading threads' time, in at most `columns` columns, for each band of neighbouring process
/// groups. It is quickest when bands start at multiples of a power of two, and `columns` is at most [`BAND_COLUMNS`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bands {
    pub scope: Arc<Scope>,
    pub window: TimeSpan,
    pub columns: u32,
    /// Positions among the scope's process groups.
    pub groups: Range<u32>,
    pub groups_per_band: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BandsPicture {
    /// What the columns cover, which is a little more than the window.
    pub span: TimeSpan,
    pub bands: Vec<BandColumns>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BandColumns {
    pub shares: Vec<MpiShares>,
    /// Whether any of the column's time is that of a tagged call.
    pub tagged: Vec<bool>,
}

impl BandColumns {
    fn empty(grid: &Grid) -> Self {
        Self { shares: vec![MpiShares::NONE; grid.columns()], tagged: vec![false; grid.columns()] }
    }

    fn join(mut self, other: Self) -> Self {
        self.shares.iter_mut().zip(other.shares).for_each(|(column, shares)| column.add(shares));
        self.tagged.iter_mut().zip(other.tagged).for_each(|(column, tagged)| *column |= tagged);
        self
    }
}

impl Request for Bands {
    type Answer = BandsPicture;

    fn work_out(&self, trace: &Trace, progress: &Progress) -> Result<BandsPicture, Cancelled> {
        let grid = Grid::covering(self.window, self.columns);
        let groups = &self.scope.processes.groups;
        let end = groups.len().min(self.groups.end as usize);
        let bands: Vec<Vec<ThreadId>> = groups[end.min(self.groups.start as usize)..end]
            .chunks(self.groups_per_band.max(1) as usize)
            .map(|band| band.iter().flat_map(|group| group.leading_threads(&trace.catalog)).collect())
            .collect();
        let bands = if leaves_calls_alone(&self.scope) {
            let classes = PathClasses::new(&trace.index.contents.paths, &trace.catalog.definitions);
            each_band(&bands, &grid, |threads| Ok(as_recorded(trace, threads, &grid, &classes)))
        } else {
            let (columns, threads) = (Columns::of_grid(&grid), bands.iter().flatten().copied());
            let cutter = LaneCutter::new((trace, &self.scope), &columns, false, threads, progress);
            each_band(&bands, &grid, |threads| sifted(&cutter, threads, &grid))
        };
        Ok(BandsPicture { span: grid.whole(), bands: bands? })
    }
}

fn each_band(
    bands: &[Vec<ThreadId>],
    grid: &Grid,
    columns_of: impl Fn(&[ThreadId]) -> Result<BandColumns, Cancelled> + Sync,
) -> Result<Vec<BandColumns>, Cancelled> {
    let band = |threads: &Vec<ThreadId>| {
        let pieces = threads.par_chunks(32 * BLOCK_RANKS as usize).map(&columns_of);
        pieces
            .try_reduce_with(|some, more| Ok(some.join(more)))
            .unwrap_or_else(|| Ok(BandColumns::empty(grid)))
    };
    bands.par_iter().map(band).collect()
}

fn as_recorded(trace: &Trace, mut threads: &[ThreadId], grid: &Grid, classes: &PathClasses) -> BandColumns {
    let (mut band, mut times, catalog) = (BandColumns::empty(grid), MpiTimes::default(), &trace.catalog);
    while let Some(&thread) = threads.first() {
        let (rank, block) = (catalog.definitions[thread].rank, BLOCK_RANKS as usize);
        let main_threads = catalog.ranks[rank.index()..].iter().map(|threads| &threads[0]).take(block);
        if threads.get(..block).is_some_and(|next| main_threads.eq(next))
            && trace.index.add_block_shares(rank, grid, &mut band.shares)
        {
            threads = &threads[block..];
            continue;
        }
        if let Some(calls) = trace.index.calls(thread) {
            times.measure(calls, grid, classes);
            times.add_to(&mut band.shares);
        }
        threads = &threads[1..];
    }
    band
}

fn sifted(cutter: &LaneCutter, threads: &[ThreadId], grid: &Grid) -> Result<BandColumns, Cancelled> {
    let mut band = BandColumns::empty(grid);
    let mut add = |columns: Range<usize>, mix: Mix| {
        let time = |counts: fn(TimeClass) -> bool| {
            mix.times.iter().filter(|(paint, _)| counts(paint.class)).map(|(_, time)| time).sum()
        };
        let shares = MpiShares::of_rank([
            time(|class| class == TimeClass::Mpi),
            time(|class| class != TimeClass::NotRecorded),
        ]);
        for column in columns {
            band.shares[column].add(shares);
            band.tagged[column] |= mix.tagged;
        }
    };
    threads.iter().try_for_each(|&thread| cutter.cut(Lane { thread, depth: None }, &mut add))?;
    Ok(band)
}
