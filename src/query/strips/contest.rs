//! The greatest event of a column.

use std::cmp::Reverse;

use super::peaks::Top;
use crate::model::Time;

/// Where an event is found again.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Spot {
    pub list: u32,
    pub row: u64,
    /// Of a collective operation.
    pub member: u32,
}

#[derive(Clone, Copy)]
pub(in crate::query) struct Contest {
    pub(super) events: u64,
    pub(super) top: Option<Top<Spot>>,
    pub(super) tagged: Option<Top<Spot>>,
}

impl Contest {
    pub(super) const EMPTY: Self = Self { events: 0, top: None, tagged: None };

    /// Whether an event at `time` that is at most `value` could change the outcome.
    #[inline]
    pub(super) fn is_open_to(&self, value: f64, time: Time, may_be_tagged: bool) -> bool {
        let may_beat = |held: &Option<Top<Spot>>| {
            held.as_ref().is_none_or(|it| (value, Reverse(time)) >= (it.value, Reverse(it.time)))
        };
        self.events < 2 || may_beat(&self.top) || may_be_tagged && may_beat(&self.tagged)
    }

    #[inline]
    pub(super) fn add(&mut self, top: Top<Spot>, is_tagged: bool) {
        self.absorb(&Self { events: 1, top: Some(top), tagged: is_tagged.then_some(top) });
    }

    /// Counts all that `members` has seen as one event.
    pub(super) fn add_as_one(&mut self, members: Self) {
        self.absorb(&Self { events: members.events.min(1), ..members });
    }

    #[inline]
    pub(super) fn absorb(&mut self, other: &Self) {
        // The spot settles ties, so that the order of the scan plays no part.
        let rank = |top: &Top<Spot>| (top.value, Reverse(top.time), Reverse(top.event));
        self.events += other.events;
        for (held, rival) in [(&mut self.top, &other.top), (&mut self.tagged, &other.tagged)] {
            if rival.as_ref().map(rank) > held.as_ref().map(rank) {
                *held = *rival;
            }
        }
    }
}
