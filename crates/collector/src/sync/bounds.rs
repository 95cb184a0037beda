//! What round trips tell of the offset between two clocks.
//!
//! A message cannot arrive before it was sent. So each way out bounds the offset from above and each way back
//! from below, however long they take, and the best of each need not come from the same trip.

use trace_format::possible_drift_ns;

/// When our steady clock read `at_ns`, the reference read `offset_ns` more.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub at_ns: i64,
    pub offset_ns: i64,
    pub error_ns: i64,
}

impl Estimate {
    fn between(least: i64, most: i64, at_ns: i64) -> Self {
        Self { at_ns, offset_ns: least.midpoint(most), error_ns: (most - least + 1) / 2 }
    }

    pub fn error_at(&self, now_ns: i64) -> i64 {
        self.error_ns + possible_drift_ns(now_ns.abs_diff(self.at_ns)) as i64
    }
}

#[derive(Default)]
pub struct Bounds {
    /// Against the parent's idea of the reference.
    latest: Option<Estimate>,
    /// With the parent's own error.
    best: Option<(Estimate, i64)>,
}

impl Bounds {
    pub fn add(&mut self, sent: i64, reference: i64, received: i64, parents_error: i64) {
        let mut now = Estimate::between(reference - received, reference - sent, sent);
        (now.error_ns, now.at_ns) = (now.error_at(received), received);
        if let Some(earlier) = self.latest {
            let least = (now.offset_ns - now.error_ns).max(earlier.offset_ns - earlier.error_at(received));
            let most = (now.offset_ns + now.error_ns).min(earlier.offset_ns + earlier.error_at(received));
            if least <= most {
                now = Estimate::between(least, most, received);
            }
        }
        self.latest = Some(now);
        if self.best.is_none_or(|(best, _)| now.error_ns < best.error_ns) {
            self.best = Some((now, parents_error));
        }
    }

    pub fn best(&self) -> Option<Estimate> {
        self.best.map(|(best, parents_error)| Estimate { error_ns: best.error_ns + parents_error, ..best })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_true_offset_is_within_the_bound_however_trips_are_held_up() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (offset, ppm) = (random.i64(-5_000_000..5_000_000), random.i64(-100..=100));
            let true_offset = |now: i64| offset + now * ppm / 1_000_000;
            let mut delay =
                || 200 + if random.u8(..8) == 0 { random.i64(0..50) } else { random.i64(0..4_000_000) };
            let (mut bounds, mut now) = (Bounds::default(), 0);
            for _ in 0..1000 {
                let (sent, answered) = (now, now + delay());
                now = answered + delay();
                bounds.add(sent, answered + true_offset(answered), now, 0);
                let best = bounds.best().unwrap();
                assert!((best.offset_ns - true_offset(best.at_ns)).abs() <= best.error_ns + 2, "seed {seed}");
            }
            assert!(bounds.best().unwrap().error_ns < 260, "seed {seed}");
        }
    }
}
