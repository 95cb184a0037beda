//! The selected call, and the search for the next one.

use super::open_trace::OpenTrace;
use super::worker::Job;
use crate::query::{Call, Request};

/// How far the charts move to show a newly selected call.
#[derive(Clone, Copy, PartialEq)]
pub enum Reveal {
    /// It is under the pointer already.
    Stay,
    Pan,
    Zoom,
}

#[derive(Default)]
pub struct Selection {
    pub call: Option<Call>,
    search: Option<(Job<Option<Option<Call>>>, Reveal)>,
}

impl Selection {
    /// Selects the call that `request` finds, in place of any search still under way.
    pub fn find(&mut self, trace: &OpenTrace, request: impl Request<Answer = Option<Call>>, reveal: Reveal) {
        self.search = Some((trace.ask_once(request), reveal));
    }

    pub fn clear(&mut self) {
        *self = Self::default();
    }

    /// Takes in a finished search. A click on nothing clears the selection; a link to nothing leaves it.
    pub fn newly_found(&mut self) -> Option<(Call, Reveal)> {
        let (job, reveal) = self.search.as_ref()?;
        let (found, reveal) = (job.finished()?.ok().flatten().flatten(), *reveal);
        self.search = None;
        if found.is_some() || reveal == Reveal::Stay {
            self.call = found;
        }
        Some((found?, reveal))
    }
}
