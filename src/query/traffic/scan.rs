//! Matrices that the index's sums cannot give. What a scan finds is kept, by stretches of time.

use std::ops::Range;

use super::TrafficProfile;
use super::gatherer::{Event, Gatherer};
use crate::model::{Cancelled, Progress, Time, TimeSpan};
use crate::query::Trace;
use crate::query::digests::{Digest, Piece, Plan, Recent, Slots};

/// A tile that takes more than this for each of its events is hardly quicker to read than they are.
const MOST_BYTES_AN_EVENT: u64 = if cfg!(test) { 32 } else { 3 };
const MOST_BYTES: u64 = 300 << 20;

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

    fn scan(&self, list: &Self::List, rows: Range<u64>, take: impl FnMut(Event));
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
    let scan = Scan { events, request, most_bytes: MOST_BYTES.min(all * MOST_BYTES_AN_EVENT) };
    let plan = Plan::new(&scan, lists, tiles, Slots::single(request.window), trace.catalog.span.end);
    progress.begin(E::STAGE, 0.0..1.0, plan.rows);
    plan.run(progress)
}

struct Scan<'a, E> {
    events: &'a E,
    request: &'a TrafficProfile,
    most_bytes: u64,
}

impl<E: Events> Digest for Scan<'_, E> {
    type List = E::List;
    type Bins = Gatherer;
    const TILE_BITS: u32 = 0;
    const MOST_PARTS: u64 = 2;
    const SKIPS_LEVELS: bool = true;

    fn rows(list: &E::List) -> Range<u64> {
        0..E::count(list)
    }

    fn first_from(list: &E::List, rows: Range<u64>, time: Time) -> u64 {
        E::first_from(list, rows, time)
    }

    fn tile_rows(&self) -> u64 {
        (1 << 16) / self.events.in_a_row()
    }

    fn most_bytes(&self) -> u64 {
        self.most_bytes
    }

    fn shrink(gatherer: &mut Gatherer) -> usize {
        gatherer.shrink()
    }

    fn scan(&self, lists: &[E::List], pieces: impl Iterator<Item = Piece>, _: Slots) -> Gatherer {
        let mut gatherer = Gatherer::new(&self.request.axes, self.request.detail);
        // In two short loops the processor works on several events at once, which it cannot in one long loop.
        let mut batch = Vec::new();
        for (position, rows) in pieces {
            self.events.scan(&lists[position as usize], rows, |event| {
                batch.push(event);
                if batch.len() == 128 {
                    gatherer.add_events(&batch);
                    batch.clear();
                }
            });
        }
        gatherer.add_events(&batch);
        gatherer
    }

    fn absorb(&self, into: &mut Gatherer, from: &Gatherer, _: &[[usize; 2]]) {
        into.absorb(from);
    }
}
