//! What to paint in the rows of the event timeline.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::census::Census;
use super::crowd::{self, HoldersTimes, Pooling};
use super::lanes::LaneCutter;
use super::mixer::{Mix, Paint};
use super::{Catalog, Lane, ProcessGroup, ProcessGroupId, Request, Scope, ShownFunction, Stripe, Trace};
pub use crate::index::Columns;
use crate::model::{Cancelled, Progress, ThreadId, TimeClass, TimeSpan};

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
    /// In some merged rows, a few of the ranks tell which of the program's own functions leads.
    pub sampled: bool,
}

/// For all rows together.
const SAMPLED_THREADS: usize = 256;

impl Request for Timeline {
    type Answer = TimelinePicture;

    fn work_out(&self, trace: &Trace, progress: &Progress) -> Result<TimelinePicture, Cancelled> {
        let columns = Columns::across(self.window, self.columns, self.margin);
        let lanes_of = |row: &TimelineRow| row.lanes(&self.scope, &trace.catalog);
        let census = Census::new(trace, &self.scope, progress);
        let mut of_crowds = self.crowds(census, &columns)?;
        let sampled = of_crowds.values().any(has_pool);
        let rows: Vec<_> = self.rows.iter().map(|row| (row, of_crowds.remove(row))).collect();
        let others = rows.iter().filter(|(_, crowd)| crowd.is_none()).flat_map(|(row, _)| lanes_of(row));
        let cutter =
            LaneCutter::new((trace, &self.scope), &columns, true, others.map(|it| it.thread), progress);
        let stripes_of = |(row, crowd): (&TimelineRow, Option<HoldersTimes>)| {
            let mut stripes = Vec::with_capacity(columns.count());
            if let TimelineRow::Lane(lane) = *row {
                cutter.cut(lane, |columns, mix| stripes.extend(Stripe::of(columns, mix)))?;
            } else {
                let lanes = lanes_of(row);
                let mut take = |column: usize, sum: &Sum| {
                    // Nobody knows whether one function fills a pool.
                    let room =
                        columns.length(column).0.saturating_mul(lanes.len() as i64 + i64::from(sum.pooled));
                    stripes.extend(Stripe::of(
                        column..column + 1,
                        Mix { times: &sum.times, room, tagged: sum.tagged },
                    ));
                };
                match crowd {
                    Some(holders) => {
                        let threads: Vec<_> = lanes.iter().map(|lane| lane.thread).collect();
                        let count = (SAMPLED_THREADS / self.rows.len()).clamp(4, 64);
                        let leaders = has_pool(&holders)
                            .then(|| crowd::pool_leaders(census, (&threads, count), &columns));
                        each_sum(census, &holders, leaders.as_deref(), take);
                    }
                    None => (0..)
                        .zip(&summed(&cutter, &columns, &lanes)?)
                        .for_each(|(column, sum)| take(column, sum)),
                }
            }
            Stripe::join(&mut stripes);
            Ok(stripes)
        };
        let rows = rows.into_par_iter().with_max_len(1).map(stripes_of).collect::<Result<_, _>>()?;
        Ok(TimelinePicture { columns, rows, sampled })
    }
}

impl Timeline {
    fn crowds(
        &self,
        census: Census,
        columns: &Columns,
    ) -> Result<FxHashMap<TimelineRow, HoldersTimes>, Cancelled> {
        let crowd = |row: &TimelineRow| {
            let TimelineRow::Group(group) = *row else { return None };
            let threads = self.scope.processes[group].leading_threads(&census.trace.catalog).collect();
            Some((*row, (Some(group), threads)))
        };
        let (rows, crowds): (Vec<_>, Vec<_>) = self.rows.iter().filter_map(crowd).unzip();
        let times = crowd::times_of(census, &crowds, (columns, self.columns), Pooling::All)?;
        Ok(rows.into_iter().zip(times).filter_map(|(row, times)| Some((row, times?))).collect())
    }
}

/// One column of several threads.
#[derive(Clone, Default)]
struct Sum {
    times: Vec<(Paint, i64)>,
    tagged: bool,
    pooled: bool,
}

impl Sum {
    /// `times` come in the order of their paints.
    fn add(&mut self, times: impl Iterator<Item = (Paint, i64)>, tagged: bool) {
        self.tagged |= tagged;
        let mut position = 0;
        for (paint, time) in times {
            let is_before = |(known, _): &(Paint, i64)| *known < paint;
            position += match &self.times[position..] {
                few if few.len() < 16 => few.iter().take_while(|it| is_before(it)).count(),
                many => many.partition_point(is_before),
            };
            match self.times.get_mut(position) {
                Some((known, sum)) if *known == paint => *sum = sum.saturating_add(time),
                _ => self.times.insert(position, (paint, time)),
            }
        }
    }
}

fn has_pool(holders: &HoldersTimes) -> bool {
    holders.iter().any(|((function, _), _)| function.is_none())
}

/// The pool's time in a column counts as that of its leader there.
fn each_sum(
    Census { trace, scope, .. }: Census,
    holders: &HoldersTimes,
    leaders: Option<&[ShownFunction]>,
    mut take: impl FnMut(usize, &Sum),
) {
    let paint = |shown| Paint { class: scope.functions.class(shown, &trace.catalog.definitions), shown };
    let mut painted: Vec<_> =
        holders.iter().map(|((shown, tagged), times)| (shown.map(paint), *tagged, times)).collect();
    // The pool holds all of the first class, and so comes first.
    painted.sort_unstable_by_key(|&(paint, ..)| paint);
    let mut sum = Sum::default();
    for column in 0..holders.first().map_or(0, |(_, times)| times.len()) {
        let leader = leaders.map(|leaders| Paint { class: TimeClass::Useful, shown: leaders[column] });
        let used = painted.iter().filter(|(.., times)| times[column].0 > 0);
        sum.times.clear();
        (sum.tagged, sum.pooled) = (false, false);
        for &(own, tagged, times) in used {
            let paint = own.or(leader).expect("a pool has leaders");
            match sum.times.last_mut() {
                Some((last, time)) if *last == paint => *time = time.saturating_add(times[column].0),
                _ => sum.times.push((paint, times[column].0)),
            }
            (sum.tagged, sum.pooled) = (sum.tagged | tagged, sum.pooled | own.is_none());
        }
        take(column, &sum);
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
    lanes
        .par_chunks(lanes.len().div_ceil(4 * rayon::current_num_threads()).clamp(8, 32))
        .map(of_some)
        .try_reduce(Vec::new, |some, mut sums| {
            if sums.is_empty() {
                return Ok(some);
            }
            sums.iter_mut().zip(some).for_each(|(sum, more)| sum.add(more.times.into_iter(), more.tagged));
            Ok(sums)
        })
}
