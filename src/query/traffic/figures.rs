//! What is known of the messages, or the shares in collective operations, of one cell.

use serde::{Deserialize, Serialize};

use crate::model::Nanos;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Attribute {
    #[default]
    TotalTime,
    MinTime,
    MaxTime,
    AverageRate,
    MinRate,
    MaxRate,
    TotalVolume,
    MinVolume,
    MaxVolume,
    TotalSent,
    MinSent,
    MaxSent,
    TotalReceived,
    MinReceived,
    MaxReceived,
    Count,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttributeUnit {
    Seconds,
    BytesPerSecond,
    Bytes,
    Events,
}

/// How much a request finds out. Each step includes the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum TrafficDetail {
    /// With the average rate of the cells that have no one-ended message.
    Sums,
    /// Scans the senders of one-ended messages.
    AverageRates,
    /// Scans everything.
    Extremes,
}

impl Attribute {
    pub fn label(self) -> &'static str {
        match self {
            Self::TotalTime => "Total time",
            Self::MinTime => "Minimum time",
            Self::MaxTime => "Maximum time",
            Self::AverageRate => "Average rate",
            Self::MinRate => "Minimum rate",
            Self::MaxRate => "Maximum rate",
            Self::TotalVolume => "Total volume",
            Self::MinVolume => "Minimum volume",
            Self::MaxVolume => "Maximum volume",
            Self::TotalSent => "Total sent",
            Self::MinSent => "Minimum sent",
            Self::MaxSent => "Maximum sent",
            Self::TotalReceived => "Total received",
            Self::MinReceived => "Minimum received",
            Self::MaxReceived => "Maximum received",
            Self::Count => "Count",
        }
    }

    pub fn unit(self) -> AttributeUnit {
        match self {
            Self::TotalTime | Self::MinTime | Self::MaxTime => AttributeUnit::Seconds,
            Self::AverageRate | Self::MinRate | Self::MaxRate => AttributeUnit::BytesPerSecond,
            Self::Count => AttributeUnit::Events,
            _ => AttributeUnit::Bytes,
        }
    }

    pub fn is_sum(self) -> bool {
        use Attribute::*;
        matches!(self, TotalTime | TotalVolume | TotalSent | TotalReceived | Count)
    }

    pub fn needs(self) -> TrafficDetail {
        match self {
            _ if self.is_sum() => TrafficDetail::Sums,
            Self::AverageRate => TrafficDetail::AverageRates,
            _ => TrafficDetail::Extremes,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TrafficFigures {
    pub count: u64,
    /// How many of `count` have only one recorded end, and so add no time and no rate.
    pub one_ended: u64,
    /// How many of `count` the scope's tag matches.
    pub tagged: u64,
    pub total_time: Nanos,
    /// For messages, their volume.
    pub bytes_sent: u64,
    /// Zero for messages.
    pub bytes_received: u64,
    /// The part of `bytes_sent` in one-ended messages, from [`TrafficDetail::AverageRates`] on.
    pub one_ended_bytes: Option<u64>,
    pub extremes: Option<Box<Extremes>>,
}

/// The least and the greatest of each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Extremes {
    pub time: Option<[Nanos; 2]>,
    /// In bytes per second, of the events that took some time.
    pub rate: Option<[f64; 2]>,
    pub bytes_sent: Option<[u64; 2]>,
    pub bytes_received: Option<[u64; 2]>,
}

impl Extremes {
    #[inline]
    fn absorb(&mut self, other: &Self) {
        fn widen<T: Copy + PartialOrd>(bounds: &mut Option<[T; 2]>, other: Option<[T; 2]>) {
            let Some([low, high]) = other else { return };
            let [least, most] = bounds.unwrap_or([low, high]);
            *bounds = Some([if low < least { low } else { least }, if high > most { high } else { most }]);
        }
        widen(&mut self.time, other.time);
        widen(&mut self.rate, other.rate);
        widen(&mut self.bytes_sent, other.bytes_sent);
        widen(&mut self.bytes_received, other.bytes_received);
    }
}

fn rate(bytes: u64, time: Nanos) -> Option<f64> {
    (time > Nanos::ZERO).then(|| bytes as f64 / time.seconds())
}

impl TrafficFigures {
    /// Counts one event. `time` is `None` for a one-ended message.
    #[inline]
    pub(super) fn add(&mut self, time: Option<Nanos>, bytes: [u64; 2], tagged: bool, detail: TrafficDetail) {
        let [sent, received] = bytes;
        self.count += 1;
        self.tagged += u64::from(tagged);
        self.bytes_sent = self.bytes_sent.saturating_add(sent);
        self.bytes_received = self.bytes_received.saturating_add(received);
        match time {
            Some(time) => self.total_time += time,
            None => {
                self.one_ended += 1;
                self.one_ended_bytes = (detail > TrafficDetail::Sums)
                    .then(|| self.one_ended_bytes.unwrap_or(0).saturating_add(sent));
            }
        }
        if detail == TrafficDetail::Extremes {
            self.extremes.get_or_insert_default().absorb(&Extremes {
                time: time.map(|time| [time; 2]),
                rate: time.and_then(|time| rate(sent.saturating_add(received), time)).map(|rate| [rate; 2]),
                bytes_sent: Some([sent; 2]),
                bytes_received: Some([received; 2]),
            });
        }
    }

    #[inline]
    pub fn absorb(&mut self, other: &Self) {
        self.count += other.count;
        self.one_ended += other.one_ended;
        self.tagged += other.tagged;
        self.total_time += other.total_time;
        self.bytes_sent = self.bytes_sent.saturating_add(other.bytes_sent);
        self.bytes_received = self.bytes_received.saturating_add(other.bytes_received);
        if let Some(bytes) = other.one_ended_bytes {
            self.one_ended_bytes = Some(self.one_ended_bytes.unwrap_or(0).saturating_add(bytes));
        }
        if let Some(extremes) = &other.extremes {
            self.extremes.get_or_insert_default().absorb(extremes);
        }
    }

    /// In the attribute's unit. `None` where it has no value, or needs more detail than was asked for.
    pub fn value(&self, attribute: Attribute) -> Option<f64> {
        use Attribute::*;
        let end = usize::from(matches!(attribute, MaxTime | MaxRate | MaxVolume | MaxSent | MaxReceived));
        let extremes = self.extremes.as_deref();
        Some(match attribute {
            Count => self.count as f64,
            TotalTime if self.count > 0 && self.one_ended == self.count => return None,
            TotalTime => self.total_time.seconds(),
            TotalVolume | TotalSent => self.bytes_sent as f64,
            TotalReceived => self.bytes_received as f64,
            AverageRate => {
                let untimed = if self.one_ended == 0 { 0 } else { self.one_ended_bytes? };
                let bytes = self.bytes_sent.saturating_add(self.bytes_received);
                rate(bytes.saturating_sub(untimed), self.total_time)?
            }
            MinTime | MaxTime => extremes?.time?[end].seconds(),
            MinRate | MaxRate => extremes?.rate?[end],
            MinVolume | MaxVolume | MinSent | MaxSent => extremes?.bytes_sent?[end] as f64,
            MinReceived | MaxReceived => extremes?.bytes_received?[end] as f64,
        })
    }
}

/// How the values of a row's or a column's cells lie.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LineSpread {
    pub mean: f64,
    /// The standard deviation of these values themselves, not of a sample.
    pub deviation: f64,
}

impl LineSpread {
    pub fn of(values: &[f64]) -> Option<Self> {
        // Measured from the first, equal values have no deviation, whatever the rounding.
        let (first, count) = (*values.first()?, values.len() as f64);
        let mean = first + values.iter().map(|value| value - first).sum::<f64>() / count;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        Some(Self { mean, deviation: (squares / count).sqrt() })
    }
}
