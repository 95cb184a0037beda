//! Pictures in which a row merges many ranks.

use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Lookup, Trace};
pub use crate::index::{BAND_COLUMNS, MpiShares};
use crate::index::{BLOCK_RANKS, Grid};
use crate::model::{Rank, TimeSpan};

/// MPI's share of the main threads' time, in at most `columns` columns, for each band of neighbouring ranks.
/// It is quickest when bands start at multiples of a power of two, and `columns` is at most [`BAND_COLUMNS`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bands {
    pub window: TimeSpan,
    pub columns: u32,
    pub ranks: Range<Rank>,
    pub ranks_per_band: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BandsPicture {
    /// What the columns cover, which is a little more than the window.
    pub span: TimeSpan,
    pub bands: Vec<Vec<MpiShares>>,
}

impl Lookup for Bands {
    type Answer = BandsPicture;

    fn answer(&self, trace: &Trace) -> BandsPicture {
        let grid = Grid::covering(self.window, self.columns);
        let end = self.ranks.end.0.min(trace.catalog.definitions.rank_count());
        let band = |ranks: Range<u32>| {
            let empty = || vec![MpiShares::NONE; grid.columns()];
            let pieces = cut(ranks, 32 * BLOCK_RANKS).map(|ranks| shares_of(trace, ranks, &grid));
            pieces.reduce(empty, |mut columns, more| {
                columns.iter_mut().zip(more).for_each(|(column, shares)| column.add(shares));
                columns
            })
        };
        let bands = cut(self.ranks.start.0..end, self.ranks_per_band.max(1)).map(band).collect();
        BandsPicture { span: grid.span(grid.bins.clone()), bands }
    }
}

fn cut(ranks: Range<u32>, width: u32) -> impl IndexedParallelIterator<Item = Range<u32>> {
    let end = ranks.end;
    ranks
        .into_par_iter()
        .step_by(width as usize)
        .map(move |first| first..end.min(first.saturating_add(width)))
}

fn shares_of(trace: &Trace, mut ranks: Range<u32>, grid: &Grid) -> Vec<MpiShares> {
    let mut columns = vec![MpiShares::NONE; grid.columns()];
    while !ranks.is_empty() {
        let first = Rank(ranks.start);
        if ranks.len() >= BLOCK_RANKS as usize && trace.index.add_block_shares(first, grid, &mut columns) {
            ranks.start += BLOCK_RANKS;
            continue;
        }
        if let Some(calls) = trace.index.calls(trace.catalog.ranks[first.index()][0]) {
            calls.add_mpi_shares(grid, &trace.catalog.definitions, &mut columns);
        }
        ranks.start += 1;
    }
    columns
}
