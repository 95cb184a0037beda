//! What is selected, and the search for the next selection.

use super::open_trace::{OpenTrace, Search};
use crate::model::{CollectiveId, Message, SiteId, ThreadId, TimeSpan};
use crate::query::{Call, Request};

/// How far the charts move to show a newly selected call.
#[derive(Clone, Copy, PartialEq)]
pub enum Reveal {
    /// It is under the pointer already.
    Stay,
    Pan,
    Zoom,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Selected {
    Call(Call),
    Message(Message),
    /// `span` is any stretch in which the operation was under way; it serves to find it.
    Collective {
        id: CollectiveId,
        span: TimeSpan,
    },
    /// A pixel that merges calls too short to draw, or the threads of a group.
    Merged {
        threads: Vec<ThreadId>,
        span: TimeSpan,
    },
}

#[derive(Default)]
pub struct Selection {
    selected: Option<Selected>,
    /// With a pixel, the call in it that was aimed at.
    call: Option<Call>,
    /// The site that Show source is to show, in place of the call's.
    pinned: Option<SiteId>,
    search: Option<(Search<Option<Call>>, Reveal, Option<Selected>)>,
}

impl Selection {
    pub fn get(&self) -> Option<&Selected> {
        self.selected.as_ref()
    }

    pub fn call(&self) -> Option<Call> {
        self.call
    }

    pub fn site(&self) -> Option<SiteId> {
        self.pinned.or(self.call.map(|call| call.site))
    }

    pub fn pin(&mut self, site: SiteId) {
        self.pinned = Some(site);
    }

    pub fn set(&mut self, selected: Selected) {
        let call = if let Selected::Call(call) = selected { Some(call) } else { None };
        *self = Self { selected: Some(selected), call, ..Self::default() };
    }

    /// Selects the call that `request` finds, in place of any search still under way.
    pub fn find(&mut self, trace: &OpenTrace, request: impl Request<Answer = Option<Call>>, reveal: Reveal) {
        self.search = Some((trace.ask_once(request), reveal, None));
    }

    /// Selects a [`Selected::Merged`] pixel, together with the call in it that `request` finds.
    pub fn find_in(
        &mut self,
        trace: &OpenTrace,
        request: impl Request<Answer = Option<Call>>,
        pixel: Selected,
    ) {
        self.search = Some((trace.ask_once(request), Reveal::Stay, Some(pixel)));
    }

    pub fn clear(&mut self) {
        *self = Self::default();
    }

    /// Takes in a finished search. A click on nothing clears the selection; a link to nothing leaves it.
    pub fn newly_found(&mut self) -> Option<(Call, Reveal)> {
        let found = self.search.as_ref()?.0.finished()?.flatten();
        let (_, reveal, pixel) = self.search.take()?;
        if found.is_some() || reveal == Reveal::Stay {
            *self = Self { selected: pixel.or(found.map(Selected::Call)), call: found, ..Self::default() };
        }
        Some((found?, reveal))
    }
}
