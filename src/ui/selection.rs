//! What is selected, and the search for the next selection.

use super::open_trace::{OpenTrace, Search};
use crate::model::{CollectiveId, FunctionId, Message, SiteId, ThreadId, TimeSpan};
use crate::query::{Call, flight};
use crate::remote::Question;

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

/// What commands need to know of a selection of any kind.
#[derive(Clone, Copy, PartialEq)]
pub struct Outline {
    pub span: TimeSpan,
    pub thread: Option<ThreadId>,
    pub function: Option<FunctionId>,
    pub site: Option<SiteId>,
}

#[derive(Default)]
pub struct Selection {
    selected: Option<Selected>,
    /// With a pixel, the call in it that was aimed at.
    call: Option<Call>,
    /// What the details have found out about a message or a collective.
    learnt: Option<Outline>,
    /// The site that Show source is to show, in place of the selection's.
    pinned: Option<SiteId>,
    /// Keeps the source open until a message's or a collective's own site is known.
    earlier_site: Option<SiteId>,
    search: Option<Pending>,
    /// A call that needed no search, and is yet to be revealed.
    arrival: Option<(Call, Reveal)>,
    /// Why the last search led nowhere.
    pub notice: Option<String>,
}

struct Pending {
    search: Search<Option<Call>>,
    reveal: Reveal,
    pixel: Option<Selected>,
    if_none: Option<String>,
}

impl Selection {
    pub fn get(&self) -> Option<&Selected> {
        self.selected.as_ref()
    }

    pub fn call(&self) -> Option<Call> {
        self.call
    }

    /// That of the call, where there is one.
    pub fn outline(&self) -> Option<Outline> {
        let of_call = |Call { span, thread, function, site, .. }| Outline {
            span,
            thread: Some(thread),
            function: Some(function),
            site: Some(site),
        };
        let bare = |span, thread| Outline { span, thread, function: None, site: self.earlier_site };
        Some(self.call.map(of_call).or(self.learnt).unwrap_or(match self.selected.as_ref()? {
            Selected::Call(call) => of_call(*call),
            Selected::Message(message) => {
                bare(flight(message), message.departure().or(message.arrival()).map(|end| end.thread))
            }
            Selected::Collective { span, .. } => bare(*span, None),
            Selected::Merged { threads, span } => {
                Outline { site: None, ..bare(*span, threads.first().copied()) }
            }
        }))
    }

    /// Returns whether that is news.
    pub fn learn(&mut self, outline: Outline) -> bool {
        let known = self.learnt.replace(outline);
        if known.is_some_and(|known| known != outline) {
            self.pinned = None;
        }
        known != Some(outline)
    }

    pub fn site(&self) -> Option<SiteId> {
        self.pinned.or_else(|| self.outline()?.site)
    }

    pub fn pin(&mut self, site: SiteId) {
        self.pinned = Some(site);
    }

    pub fn set(&mut self, selected: Selected) {
        let call = if let Selected::Call(call) = selected { Some(call) } else { None };
        *self = Self { selected: Some(selected), call, earlier_site: self.site(), ..Self::default() };
    }

    pub fn go_to(&mut self, call: Call, reveal: Reveal) {
        self.set(Selected::Call(call));
        self.arrival = Some((call, reveal));
    }

    /// Selects the call that `request` finds, in place of any search still under way.
    pub fn find(&mut self, trace: &OpenTrace, request: impl Question<Answer = Option<Call>>, reveal: Reveal) {
        self.search = Some(Pending { search: trace.ask_once(request), reveal, pixel: None, if_none: None });
    }

    /// Like [`Self::find`], with a sentence for the user should there be no such call.
    pub fn find_or_say(
        &mut self,
        trace: &OpenTrace,
        request: impl Question<Answer = Option<Call>>,
        reveal: Reveal,
        if_none: String,
    ) {
        let search = trace.ask_once(request);
        self.search = Some(Pending { search, reveal, pixel: None, if_none: Some(if_none) });
    }

    /// Selects a [`Selected::Merged`] pixel, together with the call in it that `request` finds.
    pub fn find_in(
        &mut self,
        trace: &OpenTrace,
        request: impl Question<Answer = Option<Call>>,
        pixel: Selected,
    ) {
        let search = trace.ask_once(request);
        self.search = Some(Pending { search, reveal: Reveal::Stay, pixel: Some(pixel), if_none: None });
    }

    pub fn clear(&mut self) {
        *self = Self::default();
    }

    /// Takes in a finished search. A click on nothing clears the selection; a link to nothing leaves it.
    pub fn newly_found(&mut self) -> Option<(Call, Reveal)> {
        if self.arrival.is_some() {
            return self.arrival.take();
        }
        let answer = self.search.as_ref()?.search.finished()?;
        let Pending { reveal, pixel, if_none, .. } = self.search.take()?;
        // A cancelled search has not shown that there is nothing.
        let found = answer?;
        if found.is_some() || reveal == Reveal::Stay {
            *self = Self { selected: pixel.or(found.map(Selected::Call)), call: found, ..Self::default() };
        } else {
            self.notice = if_none;
        }
        Some((found?, reveal))
    }
}
