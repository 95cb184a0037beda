//! The qualitative timeline: in each column, the event that is greatest by some attribute.

use std::marker::PhantomData;
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::contest::{Contest, Spot};
use super::peak_scans::{Calls, Entrants, Messages, Scan};
use crate::index::OperationList;
use crate::model::{Cancelled, Message, Nanos, Participation, Progress, Time, TimeSpan};
use crate::query::digests::{Plan, Recent, Slots};
use crate::query::{Call, Choices, Request, Scope, Trace};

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
        match self.events {
            PeakEvents::Calls => self.among::<Calls>(trace, progress),
            PeakEvents::Messages => self.among::<Messages>(trace, progress),
            PeakEvents::Collectives => self.among::<OperationList>(trace, progress),
        }
    }
}

pub(in crate::query) type KeptPeaks = Recent<(Choices, PeakEvents, PeakAttribute), Vec<Contest>, 3>;

impl Peaks {
    fn among<'a, List: Entrants<'a>>(
        &'a self,
        trace: &'a Trace,
        progress: &Progress,
    ) -> Result<Vec<Peak>, Cancelled> {
        let (slots, lists) = (Slots::covering(self.window, self.columns), List::all(trace, &self.scope));
        let choices = if self.events == PeakEvents::Calls {
            self.scope.choices_for_calls()
        } else {
            self.scope.choices.clone()
        };
        let tiles = trace.digests.peaks.tiles((choices, self.events, self.attribute), [0; 3]);
        let scan = Scan { trace, request: self, of: PhantomData };
        let plan = Plan::new(&scan, &lists, tiles, slots, trace.catalog.span.end);
        progress.begin(List::STAGE, 0.0..1.0, plan.rows);
        let described = |Top { value, time, event }: Top<Spot>| Top {
            value,
            time,
            event: lists[event.list as usize].event(trace, event),
        };
        let peak = |(slot, contest): (usize, Contest)| {
            let (top, tagged) = (described(contest.top?), contest.tagged.map(described));
            Some(Peak { span: slots.span(slot..slot + 1), is_multiple: contest.events > 1, top, tagged })
        };
        Ok(plan.run(progress)?.into_par_iter().enumerate().with_min_len(256).filter_map(peak).collect())
    }
}
