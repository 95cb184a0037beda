//! The qualitative timeline: in each column, the event that is greatest by some attribute.

use std::cmp::Reverse;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Slots;
use super::peak_scans::Scan;
use crate::model::{Cancelled, Message, Nanos, Participation, Progress, Time, TimeSpan};
use crate::query::{Call, Request, Scope, Trace};

/// An event counts where it begins. Only columns with events are given, of at most `columns`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Peaks {
    pub scope: Arc<Scope>,
    pub window: TimeSpan,
    pub columns: u32,
    pub events: PeakEvents,
    /// Calls go by their duration, whatever this is.
    pub attribute: PeakAttribute,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PeakEvents {
    Calls,
    #[default]
    Messages,
    /// An operation is one event, as great as its greatest member.
    Collectives,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PeakAttribute {
    #[default]
    Duration,
    Volume,
    TransferRate,
}

impl PeakAttribute {
    /// In seconds and bytes; `None` for an event that lacks it. A reversed message takes no time.
    #[inline]
    pub(super) fn of(self, duration: Option<Nanos>, bytes: u64) -> Option<f64> {
        match self {
            Self::Duration => Some(duration?.max(Nanos::ZERO).seconds()),
            Self::Volume => Some(bytes as f64),
            Self::TransferRate => Some(bytes as f64 / duration.filter(|it| *it > Nanos::ZERO)?.seconds()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum PeakEvent {
    Call(Call),
    Message(Message),
    Collective(Participation),
}

/// Of events that are equally great, the earliest.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Top<E = PeakEvent> {
    pub value: f64,
    pub time: Time,
    pub event: E,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Peak {
    pub span: TimeSpan,
    pub is_multiple: bool,
    pub top: Top,
    /// The greatest of the tagged events.
    pub tagged: Option<Top>,
}

impl Request for Peaks {
    type Answer = Vec<Peak>;

    fn work_out(&self, trace: &Trace, progress: &Progress) -> Result<Vec<Peak>, Cancelled> {
        let slots = Slots::covering(self.window, self.columns);
        let scan = Scan { trace, scope: &self.scope, slots, attribute: self.attribute, progress };
        match self.events {
            _ if slots.count == 0 => Ok(Vec::new()),
            PeakEvents::Calls => scan.calls(),
            PeakEvents::Messages => scan.messages(),
            PeakEvents::Collectives => scan.collectives(),
        }
    }
}

/// What a scan has found in one column so far.
#[derive(Clone)]
pub(super) struct Contest<E> {
    events: u64,
    top: Option<Top<E>>,
    tagged: Option<Top<E>>,
}

impl<E: Copy + Ord> Contest<E> {
    pub const EMPTY: Self = Self { events: 0, top: None, tagged: None };

    /// Whether an event at `time` that is at most `value` could change the outcome.
    #[inline]
    pub fn is_open_to(&self, value: f64, time: Time, may_be_tagged: bool) -> bool {
        let may_beat = |held: &Option<Top<E>>| {
            held.as_ref().is_none_or(|held| (value, Reverse(time)) >= (held.value, Reverse(held.time)))
        };
        self.events < 2 || may_beat(&self.top) || may_be_tagged && may_beat(&self.tagged)
    }

    #[inline]
    pub fn add(&mut self, top: Top<E>, is_tagged: bool) {
        self.absorb(Self { events: 1, top: Some(top), tagged: is_tagged.then_some(top) });
    }

    /// Counts all that `members` has seen as one event.
    pub fn add_as_one(&mut self, members: Self) {
        self.absorb(Self { events: members.events.min(1), ..members });
    }

    pub fn absorb(&mut self, other: Self) {
        // The event settles ties, so that the order of the scan plays no part.
        let rank = |top: &Top<E>| (top.value, Reverse((top.time, top.event)));
        self.events += other.events;
        for (held, rival) in [(&mut self.top, other.top), (&mut self.tagged, other.tagged)] {
            if rival.as_ref().map(rank) > held.as_ref().map(rank) {
                *held = rival;
            }
        }
    }

    pub fn outcome(self, span: TimeSpan, describe: impl Fn(E) -> PeakEvent) -> Option<Peak> {
        let described = |Top { value, time, event }: Top<E>| Top { value, time, event: describe(event) };
        let (top, tagged) = (described(self.top?), self.tagged.map(described));
        Some(Peak { span, is_multiple: self.events > 1, top, tagged })
    }
}
