//! Matrices that the index's sums cannot give. What a scan finds is kept, by stretches of time.

use std::ops::Range;

use super::TrafficProfile;
use super::matrix::Gatherer;
use crate::model::{Cancelled, Progress, Time, TimeSpan};
use crate::query::Trace;
use crate::query::digests::{Digest, Piece, Plan, Recent, Slots};

/// A cell takes about as many bytes.
const EVENTS_FOR_A_CELL: u64 = if cfg!(test) { 4 } else { 256 };
/// At the finest level. All levels then take about 200 MB at most.
const MOST_CELLS: u64 = 1 << 19;

/// By request, for the whole run. Three charts ask, and a remote one at several resolutions.
pub(in crate::query) type KeptTraffic = Recent<TrafficProfile, Gatherer, 8>;

/// Messages, or the members of collective operations, in lists by time.
pub(super) trait Events: Sync {
    type List: Send + Sync;
    const STAGE: &'static str;

    fn count(list: &Self::List) -> u64;

    fn first_from(list: &Self::List, rows: Range<u64>, time: Time) -> u64;

    /// How many events a row has on average.
    fn in_a_row(&self) -> u64;

    fn scan(&self, list: &Self::List, rows: Range<u64>, gatherer: &mut Gatherer);
}

pub(super) fn gather<E: Events>(
    events: &E,
    lists: &[E::List],
    (request, trace): (&TrafficProfile, &Trace),
    progress: &Progress,
) -> Result<Gatherer, Cancelled> {
    let tiles =
        trace.digests.traffic.tiles(TrafficProfile { window: TimeSpan::ALL, ..request.clone() }, [0; 3]);
    let all = lists.iter().map(E::count).sum::<u64>() * events.in_a_row();
    let scan = Scan { events, request, events_for_a_cell: EVENTS_FOR_A_CELL.max(all / MOST_CELLS) };
    let plan = Plan::new(&scan, lists, tiles, Slots::single(request.window), trace.catalog.span.end);
    progress.begin(E::STAGE, 0.0..1.0, plan.rows);
    plan.run(progress)
}

struct Scan<'a, E> {
    events: &'a E,
    request: &'a TrafficProfile,
    events_for_a_cell: u64,
}

impl<E: Events> Digest for Scan<'_, E> {
    type List = E::List;
    type Bins = Gatherer;
    const TILE_BITS: u32 = 0;

    fn rows(list: &E::List) -> Range<u64> {
        0..E::count(list)
    }

    fn first_from(list: &E::List, rows: Range<u64>, time: Time) -> u64 {
        E::first_from(list, rows, time)
    }

    fn tile_rows(&self) -> u64 {
        (1 << 16) / self.events.in_a_row()
    }

    fn rows_worth(&self, gatherer: &Gatherer) -> u64 {
        gatherer.cells() as u64 * self.events_for_a_cell / self.events.in_a_row()
    }

    fn scan(&self, lists: &[E::List], pieces: impl Iterator<Item = Piece>, _: Slots) -> Gatherer {
        let mut gatherer = Gatherer::new(&self.request.axes);
        pieces.for_each(|(position, rows)| self.events.scan(&lists[position as usize], rows, &mut gatherer));
        gatherer
    }

    fn absorb(&self, into: &mut Gatherer, from: &Gatherer, _: &[[usize; 2]]) {
        into.absorb(from);
    }
}
