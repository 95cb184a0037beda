//! Refines the clocks, within their measured errors, from the program's own messages: none arrives before it is sent.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::fit::{self, Flight};
use super::links::{MessageRuns, PROGRESS_STEP, swapped};
use super::rank_ranges::RankRanges;
use crate::index::rows::message;
use crate::index::store::Shard;
use crate::index::{BuildError, Team};
use crate::model::{ClockCorrection, MeasuredClock, Progress, Time};
use crate::read::Reader;

/// Departures and arrivals of messages from one clock to another. If straight-line corrections suit those on the
/// lower convex hull, they suit all, so the others are dropped as they come.
#[derive(Default, Serialize, Deserialize)]
struct Quickest {
    points: Vec<(Time, Time)>,
    on_hull: usize,
}

impl Quickest {
    fn add(&mut self, point: (Time, Time)) {
        self.points.push(point);
        if self.points.len() > 2 * self.on_hull + 8 {
            self.keep_hull();
        }
    }

    fn keep_hull(&mut self) {
        self.points.sort_unstable();
        self.points.dedup_by_key(|&mut (departure, _)| departure);
        let mut hull: Vec<(Time, Time)> = Vec::new();
        for &next in &self.points {
            let product = |x: Time, y: Time, from: (Time, Time)| {
                i128::from((x - from.0).0) * i128::from((y - from.1).0)
            };
            while let [.., before, last] = hull[..]
                && product(last.0, next.1, before) <= product(next.0, last.1, before)
            {
                hull.pop();
            }
            hull.push(next);
        }
        (self.on_hull, self.points) = (hull.len(), hull);
    }
}

/// By the sender's clock and the receiver's.
type Pairs = BTreeMap<(usize, usize), Quickest>;

fn join(mut pairs: Pairs, more: Pairs) -> Pairs {
    for (pair, quickest) in more {
        let joined = pairs.entry(pair).or_default();
        quickest.points.into_iter().for_each(|point| joined.add(point));
    }
    pairs
}

/// The same on every member: a correction for each of the reader's measured clocks, or none if that would not help.
pub fn refine(
    reader: &dyn Reader,
    team: &dyn Team,
    (messages, runs): (&MessageRuns, &Shard),
    jobs: RankRanges,
    progress: &Progress,
) -> Result<Vec<ClockCorrection>, BuildError> {
    let clocks = team.announce(if team.leads() { reader.measured_clocks() } else { Vec::new() });
    if clocks.len() < 2 {
        return Ok(Vec::new());
    }
    progress.begin("Comparing clocks", 0.8..0.8, 0);
    let mut clock_of = vec![None; reader.rank_count() as usize];
    for (number, clock) in clocks.iter().enumerate() {
        clock.ranks.iter().for_each(|rank| clock_of[rank.index()] = Some(number));
    }
    let job = |job: usize| {
        let (senders, mut pairs) = (jobs.range(job), Pairs::new());
        for (done, row) in (1u64..).zip(messages.merge(runs, senders.start.into()..senders.end.into())) {
            let message = message::from_row(&swapped(&row));
            let (sender, receiver) = (message.envelope.sender, message.envelope.receiver);
            if let Some(pair @ (from, to)) = clock_of[sender.index()].zip(clock_of[receiver.index()])
                && let Some((departure, arrival)) = message.departure().zip(message.arrival())
                && from != to
                && fit::may_bind(arrival.time - departure.time, clocks[from].error + clocks[to].error)
            {
                pairs.entry(pair).or_default().add((departure.time, arrival.time));
            }
            if done.is_multiple_of(PROGRESS_STEP) {
                progress.check()?;
            }
        }
        Ok::<_, BuildError>(pairs)
    };
    let own = (0..jobs.count()).into_par_iter().map(job).try_reduce(Pairs::new, |a, b| Ok(join(a, b)))?;
    let all = team.gather(own).into_iter().fold(Pairs::new(), join);
    Ok(team.announce(fit::corrections(&clocks, &explicable(all, &clocks), progress)?))
}

/// Where the errors do not explain a reversal, something else is wrong between those two, and must stay visible.
fn explicable(pairs: Pairs, clocks: &[MeasuredClock]) -> Vec<Flight> {
    let mut flights = Vec::new();
    for ((from, to), mut quickest) in pairs {
        quickest.keep_hull();
        let (points, error) = (quickest.points, clocks[from].error + clocks[to].error);
        if points.iter().all(|&(departure, arrival)| departure - arrival <= error) {
            flights.extend(points.into_iter().map(|(departure, arrival)| Flight {
                from,
                to,
                departure,
                arrival,
            }));
        }
    }
    flights
}
