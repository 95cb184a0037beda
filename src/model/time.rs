//! Points and lengths of time, in integer nanoseconds.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub};

use serde::{Deserialize, Serialize};

/// Nanoseconds since the start of the run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Time(pub i64);

/// A length of time. It is negative for a message that arrived "before" it was sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Nanos(pub i64);

/// The times from `start` up to, and without, `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TimeSpan {
    pub start: Time,
    pub end: Time,
}

impl Time {
    pub const ZERO: Self = Self(0);

    pub fn seconds(self) -> f64 {
        Nanos(self.0).seconds()
    }
}

impl Nanos {
    pub const ZERO: Self = Self(0);

    pub fn seconds(self) -> f64 {
        self.0 as f64 / 1e9
    }

    /// This length as a fraction of `whole`; zero when `whole` is empty.
    pub fn share_of(self, whole: Self) -> f64 {
        if whole.0 > 0 { self.0 as f64 / whole.0 as f64 } else { 0.0 }
    }
}

impl TimeSpan {
    /// Holds every event of any trace, the very last one included.
    pub const ALL: Self = Self { start: Time::ZERO, end: Time(super::limits::MAX_TIME.0 + 1) };

    pub fn new(start: Time, end: Time) -> Self {
        Self { start, end }
    }

    pub fn length(self) -> Nanos {
        (self.end - self.start).max(Nanos::ZERO)
    }

    pub fn is_empty(self) -> bool {
        self.end <= self.start
    }

    pub fn contains(self, time: Time) -> bool {
        self.start <= time && time < self.end
    }

    /// The part shared with `other`, which may be empty.
    pub fn clip(self, other: Self) -> Self {
        Self { start: self.start.max(other.start), end: self.end.min(other.end) }
    }

    /// The shortest span that holds both.
    pub fn hull(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }
}

// Arithmetic saturates, so that the times of a damaged file cannot cause an overflow.
impl Add<Nanos> for Time {
    type Output = Self;
    fn add(self, length: Nanos) -> Self {
        Self(self.0.saturating_add(length.0))
    }
}

impl Sub<Nanos> for Time {
    type Output = Self;
    fn sub(self, length: Nanos) -> Self {
        Self(self.0.saturating_sub(length.0))
    }
}

impl Sub for Time {
    type Output = Nanos;
    fn sub(self, earlier: Self) -> Nanos {
        Nanos(self.0.saturating_sub(earlier.0))
    }
}

impl Add for Nanos {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Sub for Nanos {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl AddAssign for Nanos {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Nanos {
    fn sum<I: Iterator<Item = Self>>(lengths: I) -> Self {
        lengths.fold(Self::ZERO, Add::add)
    }
}

/// Three significant digits and a unit: `12.3 ms`.
impl fmt::Display for Nanos {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match self.0.unsigned_abs() {
            0 => "0 s".to_owned(),
            1..1_000 => format!("{} ns", self.0),
            1_000..999_500 => super::three_digits(self.0 as f64 / 1e3, "µs"),
            999_500..999_500_000 => super::three_digits(self.0 as f64 / 1e6, "ms"),
            _ => super::three_digits(self.seconds(), "s"),
        };
        out.pad(&text)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "give a time since the start of the run, such as 1.5 or 200ms; the units are h, min, s, ms, us and ns"
)]
pub struct NotATime;

/// A number with a unit, or without one seconds. Decimals count exactly, down to the nanosecond.
impl std::str::FromStr for Nanos {
    type Err = NotATime;

    fn from_str(text: &str) -> Result<Self, NotATime> {
        const SECOND: u128 = 1_000_000_000;
        let text = text.trim().to_lowercase();
        let (number, unit) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
        let unit = match unit {
            "h" => 3600 * SECOND,
            "min" => 60 * SECOND,
            "" | "s" | "sec" => SECOND,
            "ms" => 1_000_000,
            // The micro sign, and the Greek letter.
            "us" | "µs" | "μs" => 1_000,
            "ns" => 1,
            _ => return Err(NotATime),
        };
        let (digits, exponent) = number.trim_end().split_once('e').unwrap_or((number.trim_end(), "0"));
        let (whole, decimals) = digits.split_once('.').unwrap_or((digits, ""));
        let value: u128 = format!("{whole}{decimals}").parse().map_err(|_| NotATime)?;
        let exponent = i64::from(exponent.parse::<i16>().map_err(|_| NotATime)?);
        let shift = exponent - decimals.len() as i64;
        let scale = 10_u128.saturating_pow(shift.unsigned_abs() as u32);
        // Beyond the end of any run, one time is as good as another.
        let value = value.saturating_mul(unit);
        let nanos = if shift < 0 { value / scale } else { value.saturating_mul(scale) };
        Ok(Self(nanos.try_into().unwrap_or(i64::MAX)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_are_read_exactly_in_any_unit() {
        let read = ["2", " 1.5 S", ".25ms", "3µs", "1e-3", "31536000.000000001"].map(|text| text.parse());
        let nanos = [2_000_000_000, 1_500_000_000, 250_000, 3_000, 1_000_000, 31_536_000_000_000_001];
        assert_eq!(read, nanos.map(|nanos| Ok(Nanos(nanos))));
        assert_eq!(["1.5min", "1e99h"].map(str::parse), [90_000_000_000, i64::MAX].map(|it| Ok(Nanos(it))));
        for wrong in ["", "ms", "-1", "1,5", "1.2.3", "nan", "3 days"] {
            assert_eq!(wrong.parse::<Nanos>(), Err(NotATime), "{wrong}");
        }
    }

    #[test]
    fn lengths_print_with_three_digits_and_a_unit() {
        let printed =
            [0, 999, 1_000, 9_996, 999_600, -12_345_678, 7_200_000_000_000].map(|n| Nanos(n).to_string());
        assert_eq!(printed, ["0 s", "999 ns", "1.00 µs", "10.0 µs", "1.00 ms", "-12.3 ms", "7200 s"]);
    }
}
