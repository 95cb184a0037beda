//! Finds for each clock an offset and a drift under which every message takes some time.
//!
//! That is a system of linear inequalities. Accelerated gradient descent on the squares of the shortfalls solves it;
//! starting from no correction, it moves only the clocks that must move, and little further than they must.

use crate::model::{Cancelled, ClockCorrection, MeasuredClock, Nanos, Progress, Time, TimeSpan};

/// Aiming beyond zero reaches it in few steps.
const AIM_NS: f64 = 24.0;
/// A clock's error is measured over a thousand times its length at least, and may change sign meanwhile.
const MOST_DRIFT: f64 = 1.0 / 500.0;
/// Where there is no solution, the descent comes to rest.
const AT_REST_NS: f64 = 1e-7;
/// Steps times messages or clocks: some ten seconds.
const MOST_WORK: usize = 1 << 31;
const MOST_STEPS: usize = 1 << 20;

/// A message between two clocks, by their numbers.
pub struct Flight {
    pub from: usize,
    pub to: usize,
    pub departure: Time,
    pub arrival: Time,
}

/// Whether corrections could reverse a message that takes so long. Offset and drift each stay within the error.
pub fn may_bind(duration: Nanos, errors: Nanos) -> bool {
    duration.0 <= 2 * errors.0 + AIM_NS as i64
}

/// The correction in the middle of the span, and how much more it is at the end.
type Line = [f64; 2];

/// Empty if none are needed, or none will do.
pub fn corrections(
    clocks: &[MeasuredClock],
    flights: &[Flight],
    progress: &Progress,
) -> Result<Vec<ClockCorrection>, Cancelled> {
    if flights.iter().all(|flight| flight.departure <= flight.arrival) {
        return Ok(Vec::new());
    }
    let times = flights.iter().flat_map(|flight| [flight.departure, flight.arrival]);
    let span = times.map(|time| TimeSpan::new(time, time)).reduce(TimeSpan::hull).expect("one is reversed");
    let half_span = span.length().0 as f64 / 2.0;
    let position = |time: Time| (time - span.start).0 as f64 / half_span - 1.0;
    let limits: Vec<Line> = clocks
        .iter()
        .map(|clock| clock.error.0 as f64)
        .map(|error| [error, error.min(half_span * MOST_DRIFT)])
        .collect();
    // Steps of one over these cannot overshoot.
    let mut weights = vec![1.0; clocks.len()];
    flights.iter().flat_map(|flight| [flight.from, flight.to]).for_each(|clock| weights[clock] += 4.0);

    let (mut lines, mut ahead) = (vec![Line::default(); clocks.len()], vec![Line::default(); clocks.len()]);
    let mut steps_in_one_direction = 0.0;
    for _ in 0..MOST_STEPS.min(MOST_WORK / flights.len().max(clocks.len())) {
        progress.check()?;
        let (mut next, mut shortest) = (ahead.clone(), f64::MAX);
        for &Flight { from, to, departure, arrival } in flights {
            let (sent, received) = (position(departure), position(arrival));
            let moved = |clock: usize, position| ahead[clock][0] + ahead[clock][1] * position;
            let duration = (arrival - departure).0 as f64 + moved(to, received) - moved(from, sent);
            shortest = shortest.min(duration);
            let shortfall = (AIM_NS - duration).max(0.0);
            for (clock, position, push) in [(from, sent, -shortfall), (to, received, shortfall)] {
                next[clock][0] += push / weights[clock];
                next[clock][1] += push / weights[clock] * position;
            }
        }
        let (mut alignment, mut longest_step) = (0.0, 0.0f64);
        for (clock, part) in (0..clocks.len()).flat_map(|clock| [(clock, 0), (clock, 1)]) {
            let (value, limit) = (&mut next[clock][part], limits[clock][part]);
            *value = value.clamp(-limit, limit);
            alignment += (*value - ahead[clock][part]) * (*value - lines[clock][part]) * weights[clock];
            longest_step = longest_step.max((*value - lines[clock][part]).abs());
        }
        if shortest >= AIM_NS / 4.0 || longest_step < AT_REST_NS {
            lines = next;
            break;
        }
        steps_in_one_direction = if alignment > 0.0 { steps_in_one_direction + 1.0 } else { 0.0 };
        let momentum = steps_in_one_direction / (steps_in_one_direction + 3.0);
        for ((ahead, next), last) in ahead.iter_mut().zip(&next).zip(&lines) {
            *ahead = [0, 1].map(|part| next[part] + momentum * (next[part] - last[part]));
        }
        lines = next;
    }

    let round = |ns: f64| Nanos(ns.round() as i64);
    let rounded = |[middle, rise]: Line| ClockCorrection {
        span,
        at_start: round(middle - rise),
        at_end: round(middle + rise),
    };
    let found: Vec<_> = lines.into_iter().map(rounded).collect();
    let holds = |flight: &Flight| {
        found[flight.from].apply(flight.departure) <= found[flight.to].apply(flight.arrival)
    };
    Ok(if flights.iter().all(holds) { found } else { Vec::new() })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Rings and random pairs, one way or both, over the whole run or a moment of it.
    #[test]
    fn whatever_is_within_the_errors_is_corrected() {
        let mut corrected = 0;
        for seed in 0..60 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (count, error) = (random.usize(2..24), 10i64.pow(random.u32(3..8)));
            let (length, is_ring) = (10i64.pow(random.u32(6..13)), random.bool());
            let mut error_at_an_end = |most: i64| random.i64(-most..=most);
            let truths: Vec<_> = (0..count)
                .map(|_| (error_at_an_end(error / 2), error_at_an_end((error / 2).min(length / 5000))))
                .collect();
            let read = |clock: usize, time: i64| {
                let (offset, drift) = truths[clock];
                Time(time + error + offset + (drift as f64 * time as f64 / length as f64) as i64)
            };
            let flight = |_| {
                let (from, time) = (random.usize(..count), random.i64(0..length));
                let to = (from + if is_ring { 1 } else { random.usize(1..count) }) % count;
                Flight {
                    from,
                    to,
                    departure: read(from, time),
                    arrival: read(to, time + random.i64(100..300)),
                }
            };
            let flights: Vec<_> = (0..count * 12).map(flight).collect();
            if flights.iter().any(|flight| flight.arrival < flight.departure) {
                let clocks = vec![MeasuredClock { ranks: Vec::new(), error: Nanos(error) }; count];
                let found = corrections(&clocks, &flights, &Progress::default()).unwrap();
                assert_eq!(found.len(), count, "seed {seed}");
                assert!(found.iter().all(|correction| correction.largest() <= Nanos(2 * error)));
                for Flight { from, to, departure, arrival } in flights {
                    assert!(found[from].apply(departure) <= found[to].apply(arrival), "seed {seed}");
                }
                corrected += 1;
            }
        }
        assert!(corrected > 40);
    }
}
