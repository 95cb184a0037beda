//! The qualitative timeline: in each column, the event that is greatest by some attribute.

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
        let digests = &*trace.digests.peaks.for_question((self.scope.clone(), self.events, self.attribute));
        let scan = Scan { trace, scope: &self.scope, slots, attribute: self.attribute, digests, progress };
        match self.events {
            _ if slots.count == 0 => Ok(Vec::new()),
            PeakEvents::Calls => scan.calls(),
            PeakEvents::Messages => scan.messages(),
            PeakEvents::Collectives => scan.collectives(),
        }
    }
}
