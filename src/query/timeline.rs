//! What to paint in the rows of the event timeline.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::lanes::LaneCutter;
use super::mixer::{Mix, Paint};
use super::{Catalog, Lane, ProcessGroup, ProcessGroupId, Request, Scope, Stripe, Trace};
pub use crate::index::Columns;
use crate::model::{Cancelled, Progress, ThreadId, TimeSpan};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum TimelineRow {
    Lane(Lane),
    /// The time of the group's [leading threads](ProcessGroup::leading_threads), summed.
    Group(ProcessGroupId),
}

impl TimelineRow {
    pub fn lanes(self, scope: &Scope, catalog: &Catalog) -> Vec<Lane> {
        match self {
            Self::Lane(lane) => vec![lane],
            Self::Group(group) => scope.processes[group]
                .leading_threads(catalog)
                .map(|thread| Lane { thread, depth: None })
                .collect(),
        }
    }
}

impl ProcessGroup {
    /// One for each of its ranks: the main thread, unless the group is some other thread alone.
    pub fn leading_threads(&self, catalog: &Catalog) -> impl Iterator<Item = ThreadId> {
        let alone = self.threads.len() == 1;
        self.ranks
            .iter()
            .map(move |rank| if alone { self.threads[0] } else { catalog.ranks[rank.index()][0] })
    }
}

/// The window is cut into `columns` columns, which hold still in a pan.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timeline {
    pub scope: Arc<Scope>,
    pub window: TimeSpan,
    pub columns: u32,
    /// This many more columns on either side.
    pub margin: u32,
    pub rows: Vec<TimelineRow>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TimelinePicture {
    pub columns: Columns,
    /// For each requested row, its stripes in time order. Where there is none, there is no call.
    #[serde(with = "super::packed_stripes")]
    pub rows: Vec<Vec<Stripe>>,
}

impl Request for Timeline {
    type Answer = TimelinePicture;

    fn work_out(&self, trace: &Trace, progress: &Progress) -> Result<TimelinePicture, Cancelled> {
        let columns = Columns::across(self.window, self.columns, self.margin);
        let lanes_of = |row: &TimelineRow| row.lanes(&self.scope, &trace.catalog);
        let threads = self.rows.iter().flat_map(lanes_of).map(|lane| lane.thread);
        let cutter = LaneCutter::new((trace, &self.scope), &columns, true, threads, progress);
        let stripes_of = |row: &TimelineRow| {
            let mut stripes = Vec::with_capacity(columns.count());
            match *row {
                TimelineRow::Lane(lane) => {
                    cutter.cut(lane, |columns, mix| stripes.extend(Stripe::of(columns, mix)))?
                }
                TimelineRow::Group(_) => {
                    let lanes = lanes_of(row);
                    for (column, sum) in summed(&cutter, &columns, &lanes)?.iter().enumerate() {
                        let room = columns.length(column).0.saturating_mul(lanes.len() as i64);
                        let mix = Mix { times: &sum.times, room, tagged: sum.tagged };
                        stripes.extend(Stripe::of(column..column + 1, mix));
                    }
                }
            }
            Stripe::join(&mut stripes);
            Ok(stripes)
        };
        let rows = self.rows.par_iter().with_max_len(1).map(stripes_of).collect::<Result<_, _>>()?;
        Ok(TimelinePicture { columns, rows })
    }
}

/// One column of several threads.
#[derive(Clone, Default)]
struct Sum {
    times: Vec<(Paint, i64)>,
    tagged: bool,
}

impl Sum {
    fn add(&mut self, times: impl Iterator<Item = (Paint, i64)>, tagged: bool) {
        self.tagged |= tagged;
        for (paint, time) in times {
            match self.times.binary_search_by_key(&paint, |&(known, _)| known) {
                Ok(position) => self.times[position].1 = self.times[position].1.saturating_add(time),
                Err(position) => self.times.insert(position, (paint, time)),
            }
        }
    }
}

fn summed(cutter: &LaneCutter, columns: &Columns, lanes: &[Lane]) -> Result<Vec<Sum>, Cancelled> {
    let of_some = |lanes: &[Lane]| {
        let mut sums = vec![Sum::default(); columns.count()];
        let mut add = |range: Range<usize>, mix: Mix| {
            let times = mix.times.iter().filter(|(_, time)| *time > 0);
            for column in range {
                // Columns that one paint fills come together, though their lengths differ.
                let own = |time| if time == mix.room { columns.length(column).0 } else { time };
                sums[column].add(times.clone().map(|&(paint, time)| (paint, own(time))), mix.tagged);
            }
        };
        lanes.iter().try_for_each(|&lane| cutter.cut(lane, &mut add))?;
        Ok(sums)
    };
    lanes.par_chunks(32).map(of_some).try_reduce(Vec::new, |some, mut sums| {
        if sums.is_empty() {
            return Ok(some);
        }
        sums.iter_mut().zip(some).for_each(|(sum, more)| sum.add(more.times.into_iter(), more.tagged));
        Ok(sums)
    })
}
