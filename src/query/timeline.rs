//! What to paint in the rows of the event timeline.

use std::cmp::Reverse;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Lookup, Trace};
use crate::index::{Grid, PathId, Paths};
use crate::model::{Definitions, FunctionId, Nanos, ThreadId, TimeClass, TimeSpan};

/// One row of the timeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Lane {
    pub thread: ThreadId,
    /// The calls at this depth, 0 being the outermost; or with `None` whichever function is innermost.
    pub depth: Option<u32>,
}

/// The window is cut into at most `columns` columns on a power-of-two grid, so colours hold still in a pan.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timeline {
    pub window: TimeSpan,
    pub columns: u32,
    pub lanes: Vec<Lane>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TimelinePicture {
    pub column_width: Nanos,
    /// For each requested lane, its stripes in time order. Where there is none, there is no call.
    pub lanes: Vec<Vec<Stripe>>,
}

/// Neighbouring columns that look the same.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stripe {
    pub span: TimeSpan,
    /// The function with the most time, among those of the class with the most time.
    pub function: FunctionId,
    /// The MPI function with the most time and MPI's share of the stripe, in steps of 1/16.
    pub mpi: Option<(FunctionId, f32)>,
    /// `function` fills the stripe alone. Otherwise the stripe merges calls too short to draw.
    pub solid: bool,
}

impl Lookup for Timeline {
    type Answer = TimelinePicture;

    fn answer(&self, trace: &Trace) -> TimelinePicture {
        let grid = Grid::covering(self.window, self.columns);
        let lanes = self.lanes.par_iter().map(|&lane| stripes(trace, lane, &grid)).collect();
        TimelinePicture { column_width: grid.width(), lanes }
    }
}

/// Which call of a path a lane shows. It remembers, because walking up a deep stack for each column is slow.
pub(super) struct LaneView<'a> {
    paths: &'a Paths,
    depth: Option<u32>,
    known: FxHashMap<PathId, Option<PathId>>,
}

impl<'a> LaneView<'a> {
    pub fn new(trace: &'a Trace, lane: Lane) -> Self {
        Self { paths: &trace.index.contents.paths, depth: lane.depth, known: FxHashMap::default() }
    }

    #[inline]
    pub fn shown(&mut self, path: PathId) -> Option<PathId> {
        match self.depth {
            None => Some(path),
            Some(depth) => *self.known.entry(path).or_insert_with(|| self.paths.at_depth(path, depth)),
        }
    }

    #[inline]
    pub fn function(&mut self, path: PathId) -> Option<FunctionId> {
        self.shown(path).map(|shown| self.paths[shown].function)
    }
}

fn stripes(trace: &Trace, lane: Lane, grid: &Grid) -> Vec<Stripe> {
    let mut stripes: Vec<Stripe> = Vec::new();
    let Some(calls) = trace.index.calls(lane.thread) else { return stripes };
    let mut view = LaneView::new(trace, lane);
    let mut times: Vec<(FunctionId, Nanos)> = Vec::new();
    calls.for_each_column(grid, |bins, shares| {
        times.clear();
        for share in shares {
            let Some(function) = view.function(share.path) else { continue };
            match times.iter_mut().find(|(known, _)| *known == function) {
                Some((_, time)) => *time += share.time,
                None => times.push((function, share.time)),
            }
        }
        let Some(stripe) = Stripe::of(grid.span(bins), grid.width(), &times, &trace.catalog.definitions)
        else {
            return;
        };
        match stripes.last_mut() {
            Some(last)
                if last.span.end == stripe.span.start && stripe == Stripe { span: stripe.span, ..*last } =>
            {
                last.span.end = stripe.span.end;
            }
            _ => stripes.push(stripe),
        }
    });
    stripes
}

impl Stripe {
    /// The look of columns that each hold `times`.
    pub(super) fn of(
        span: TimeSpan,
        column_width: Nanos,
        times: &[(FunctionId, Nanos)],
        definitions: &Definitions,
    ) -> Option<Self> {
        // For each class its time, and its leading function.
        let mut classes =
            [(Nanos::ZERO, (Nanos::ZERO, Reverse(FunctionId::USER_CODE))); TimeClass::ALL.len()];
        for &(function, time) in times {
            let (total, leader) = &mut classes[definitions[function].class as usize];
            *total += time;
            *leader = (time, Reverse(function)).max(*leader);
        }
        let &(_, (leading_time, Reverse(function))) =
            classes.iter().max().filter(|(total, _)| total.0 > 0)?;
        let (mpi_time, (_, Reverse(mpi_function))) = classes[TimeClass::Mpi as usize];
        let all: Nanos = classes.iter().map(|&(total, _)| total).sum();
        let sixteenths = (16.0 * mpi_time.share_of(all) + 0.5) as u8;
        let mpi = (sixteenths > 0).then(|| (mpi_function, f32::from(sixteenths) / 16.0));
        Some(Self { span, function, mpi, solid: leading_time == column_width })
    }
}
