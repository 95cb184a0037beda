//! What is known of the messages, or the shares in collective operations, of one cell.

use serde::{Deserialize, Serialize};

use crate::index::{Extremes, TrafficTotals, WITH_EXTREMES};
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

/// How much a request finds out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum TrafficDetail {
    Sums,
    /// Minima and maxima besides.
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
        if self.is_sum() || self == Self::AverageRate { TrafficDetail::Sums } else { TrafficDetail::Extremes }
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
    /// The part of `bytes_sent` in one-ended messages.
    pub one_ended_bytes: u64,
    pub extremes: Option<Box<Extremes>>,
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

impl TrafficFigures {
    pub(super) fn of(totals: TrafficTotals<WITH_EXTREMES>, tagged: bool, detail: TrafficDetail) -> Self {
        Self {
            count: totals.count(),
            one_ended: totals.one_ended(),
            tagged: if tagged { totals.count() } else { 0 },
            total_time: totals.time(),
            bytes_sent: totals.bytes_sent(),
            bytes_received: totals.bytes_received(),
            one_ended_bytes: totals.one_ended_bytes(),
            extremes: (detail == TrafficDetail::Extremes).then(|| totals.extremes().into()),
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
        self.one_ended_bytes = self.one_ended_bytes.saturating_add(other.one_ended_bytes);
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
            AverageRate if self.total_time <= Nanos::ZERO => return None,
            AverageRate => {
                let bytes = self.bytes_sent.saturating_add(self.bytes_received);
                bytes.saturating_sub(self.one_ended_bytes) as f64 / self.total_time.seconds()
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
