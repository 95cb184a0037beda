//! What the sum trees hold of messages, and of the members of collective operations.

use serde::{Deserialize, Serialize};

use crate::model::Nanos;

/// The sums alone, which are quicker to add up.
pub const SUMS: usize = super::store::SUMMED;
pub const WITH_EXTREMES: usize = SUMS + 8;
pub(super) const TRAFFIC_ENTRY: usize = WITH_EXTREMES + 2;

/// The least and the greatest of each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Extremes {
    pub time: Option<[Nanos; 2]>,
    /// In bytes per second, of the events that took some time.
    pub rate: Option<[f64; 2]>,
    pub bytes_sent: Option<[u64; 2]>,
    pub bytes_received: Option<[u64; 2]>,
}

/// Of one event or more; `N` is [`SUMS`] or [`WITH_EXTREMES`].
///
/// A tally only keeps maxima, so a minimum is stored inverted. Both are zero where there is no value.
#[derive(Clone, Copy)]
pub struct TrafficTotals<const N: usize>(pub [u64; N]);

/// Flipping it puts signed numbers in their order.
const SIGN: u64 = 1 << 63;

impl<const N: usize> TrafficTotals<N> {
    /// `time` is `None` for a one-ended message.
    #[inline(always)]
    pub fn of_event(time: Option<Nanos>, [sent, received]: [u64; 2]) -> Self {
        let bounds = |value: Option<u64>| value.map_or([0; 2], |value| [!value, value]);
        let (one_ended, length) = (u64::from(time.is_none()), time.unwrap_or_default());
        let sums = [1, one_ended, one_ended * sent, length.0 as u64, sent, received];
        let rate = (length > Nanos::ZERO).then(|| sent.saturating_add(received) as f64 / length.seconds());
        let extremes =
            [time.map(|it| it.0 as u64 ^ SIGN), rate.map(f64::to_bits), Some(sent), Some(received)];
        Self(std::array::from_fn(|column| match column.checked_sub(SUMS) {
            None => sums[column],
            Some(extreme) => bounds(extremes[extreme / 2])[extreme % 2],
        }))
    }

    pub fn count(&self) -> u64 {
        self.0[0]
    }

    /// How many have only one recorded end, and so add no time.
    pub fn one_ended(&self) -> u64 {
        self.0[1]
    }

    pub fn one_ended_bytes(&self) -> u64 {
        self.0[2]
    }

    pub fn time(&self) -> Nanos {
        Nanos(self.0[3] as i64)
    }

    /// For messages, their volume.
    pub fn bytes_sent(&self) -> u64 {
        self.0[4]
    }

    pub fn bytes_received(&self) -> u64 {
        self.0[5]
    }
}

impl TrafficTotals<WITH_EXTREMES> {
    pub fn extremes(&self) -> Extremes {
        let [time, rate, bytes_sent, bytes_received] = [0, 2, 4, 6].map(|at| {
            let pair @ [least, most] = [self.0[SUMS + at], self.0[SUMS + at + 1]];
            (pair != [0; 2]).then_some([!least, most])
        });
        Extremes {
            time: time.map(|bounds| bounds.map(|it| Nanos((it ^ SIGN) as i64))),
            rate: rate.map(|bounds| bounds.map(f64::from_bits)),
            bytes_sent,
            bytes_received,
        }
    }
}
