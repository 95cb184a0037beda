//! Measured times, and how they are printed.

use std::time::Duration;

#[derive(Default)]
pub struct Times(Vec<Duration>);

impl Times {
    pub fn push(&mut self, time: Duration) {
        self.0.insert(self.0.partition_point(|&shorter| shorter < time), time);
    }

    /// In seconds.
    pub fn percentile(&self, percent: usize) -> f64 {
        self.0[((self.0.len() - 1) * percent).div_ceil(100)].as_secs_f64()
    }

    pub fn median(&self) -> f64 {
        self.percentile(50)
    }
}

pub fn note(what: &str, times: &Times) {
    let [least, median, most] = [0, 50, 100].map(|percent| times.percentile(percent) * 1e3);
    println!("  {what:<56} {median:>10.1} ms  ({least:.1} to {most:.1}, {} runs)", times.0.len());
}

pub fn judge(what: &str, value: f64, limit: f64) {
    println!(
        "> {what:<56} {value:>10.3}     at most {limit}: {}",
        if value <= limit { "met" } else { "MISSED" }
    );
}
