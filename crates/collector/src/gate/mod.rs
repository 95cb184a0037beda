//! The gate that every call passes on its way into the trace: `PROCESS`, `CLUSTER`, `TIME-WINDOWS`, the
//! function filters and the program's own switch. With none of those in use, it costs one test of a flag.
//!
//! A call whose enter was written always gets its leave, and one that began in a gap is entered where the gap
//! ends. So calls nest, whatever is left out.

mod plan;
mod treatment;

pub use plan::Plan;
use trace_format::{Class, Event, NO_SITE, Ticks};
pub use treatment::{Treatment, totals};

use crate::function::Function;
use crate::guest;
use crate::recorder::Recorder;
use crate::session::Session;
use crate::settings::{Depth, Logging};
use crate::sites;
use crate::thread::Thread;

/// As `VT_tracestate` numbers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Recording = 0,
    Paused = 1,
    Disabled = 2,
}

pub struct OpenCall {
    function: u32,
    treatment: &'static Treatment,
    site: u32,
    since: Ticks,
    in_callees: Ticks,
    passes_filters: bool,
    hides_callees: bool,
    is_written: bool,
}

pub struct Gate {
    session: &'static Session,
    /// The innermost open calls. Those that began while the gate had nothing to do are not here.
    open: Vec<OpenCall>,
    /// By the program, or by `PROCESS`.
    is_switched_on: bool,
    is_full: bool,
    is_in_filtered_wait: bool,
    edges_passed: usize,
    /// No edge of a window comes before this.
    look_at: Ticks,
    /// What the trace says so far.
    is_recording: bool,
    /// For filters with a depth of their own.
    other_sites: Vec<(Depth, sites::Cache)>,
}

impl Thread {
    /// Begins a call. `site` is asked at most once.
    #[inline(always)]
    pub fn enter(&mut self, function: &Function, site: impl Fn(&mut sites::Cache) -> u32) {
        if self.events.is_plain {
            self.enter_plainly(self.events.read_clock(), function, site);
        } else {
            if self.events.is_behind() {
                self.gate.catch_up(&mut self.events);
            }
            self.enter_at(self.events.read_clock(), function, &site);
        }
    }

    #[inline(always)]
    fn enter_plainly(&mut self, ticks: Ticks, function: &Function, site: impl Fn(&mut sites::Cache) -> u32) {
        self.function = function.id();
        self.site = site(&mut self.sites);
        self.events.timed(ticks, Event::Enter { function: self.function, site: self.site });
    }

    /// Begins a call at a time that has passed.
    #[inline(never)]
    pub fn enter_at(&mut self, ticks: Ticks, function: &Function, site: &dyn Fn(&mut sites::Cache) -> u32) {
        let Self { gate, events, .. } = self;
        gate.advance(events, ticks);
        if events.is_plain {
            return self.enter_plainly(ticks, function, site);
        }
        self.function = function.id();
        let settings = &gate.session.settings;
        let (treatment, caller) = (function.treatment(settings), gate.open.last());
        let verdict = treatment.verdict(settings, caller.map(|caller| caller.treatment));
        let hides_callees = verdict.folds.unwrap_or(caller.is_some_and(|caller| caller.hides_callees));
        let is_hidden = caller.is_some_and(|caller| caller.hides_callees) && verdict.folds != Some(false);
        let passes_filters = verdict.is_on && !is_hidden;
        let site = match verdict.depth {
            _ if !passes_filters || gate.is_full || gate.is_over() => NO_SITE,
            Some(depth) => site(gate.sites(depth)),
            None => site(&mut self.sites),
        };
        self.site = site;
        let is_written = passes_filters && gate.is_recording;
        if is_written {
            events.timed(ticks, Event::Enter { function: self.function, site });
        }
        events.is_muted = !is_written;
        gate.open.push(OpenCall {
            function: self.function,
            treatment,
            site,
            since: ticks,
            in_callees: 0,
            passes_filters,
            hides_callees,
            is_written,
        });
    }

    /// Ends the innermost call, which must have been begun with [`enter`](Self::enter).
    #[inline(always)]
    pub fn leave(&mut self) {
        self.leave_at(self.events.read_clock());
    }

    #[inline(always)]
    pub fn leave_at(&mut self, ticks: Ticks) {
        if self.events.is_plain {
            self.events.timed(ticks, Event::Leave);
        } else {
            self.gate.leave(&mut self.events, ticks);
        }
    }

    /// Stops recording on this thread. Messages are still counted.
    pub fn pause(&mut self) {
        self.switch(false);
    }

    /// Starts it again, or for the first time on a rank that `PROCESS` has turned off.
    pub fn resume(&mut self) {
        self.switch(true);
    }

    pub fn switch(&mut self, is_on: bool) {
        self.switch_at(self.events.read_clock(), is_on);
    }

    pub fn switch_at(&mut self, ticks: Ticks, is_on: bool) {
        self.gate.pass_edges(&mut self.events, ticks);
        self.gate.is_switched_on = is_on;
        self.gate.advance(&mut self.events, ticks);
    }

    pub fn stop_for_good(&mut self, ticks: Ticks) {
        self.gate.is_full = true;
        self.gate.advance(&mut self.events, ticks);
    }

    /// Events that belong to no call, such as samples, may be written right after this says `Recording`.
    pub fn state(&mut self) -> State {
        self.state_at(self.events.read_clock())
    }

    pub fn state_at(&mut self, ticks: Ticks) -> State {
        self.gate.advance(&mut self.events, ticks);
        self.events.is_muted = !self.gate.is_recording;
        match self.gate.session.plan.logging {
            Logging::No | Logging::Discard => State::Disabled,
            _ if self.gate.is_recording => State::Recording,
            _ => State::Paused,
        }
    }
}

impl Gate {
    pub fn new(session: &'static Session) -> Self {
        Self {
            session,
            open: Vec::new(),
            is_switched_on: session.plan.logging == Logging::On,
            is_full: false,
            is_in_filtered_wait: false,
            edges_passed: 0,
            look_at: 0,
            is_recording: true,
            other_sites: Vec::new(),
        }
    }

    pub fn is_switched_on(&self) -> bool {
        self.is_switched_on
    }

    /// Whether no thread of this rank will record again, so that nothing depends on counts of messages.
    pub fn is_over(&self) -> bool {
        self.session.plan.is_over(self.edges_passed)
    }

    pub fn swap_open_calls(&mut self, other: &mut Vec<OpenCall>) {
        std::mem::swap(&mut self.open, other);
    }

    pub fn forget_sites(&mut self) {
        self.other_sites.clear();
    }

    /// Not inlined, since a new cache takes pages of a thread's stack.
    #[inline(never)]
    fn sites(&mut self, depth: Depth) -> &mut sites::Cache {
        let known = self.other_sites.iter().position(|(known, _)| *known == depth);
        let index = known.unwrap_or(self.other_sites.len());
        self.other_sites.extend(known.is_none().then(|| (depth, sites::Cache::new(depth))));
        &mut self.other_sites[index].1
    }

    #[inline(never)]
    fn leave(&mut self, events: &mut Recorder, ticks: Ticks) {
        let Session { plan, settings, .. } = self.session;
        // Time in MPI must not pass for the program's own. Marking short calls too would undo the filter.
        if let Some(call) = self.open.last().filter(|call| !call.passes_filters)
            && call.treatment.class == Class::Mpi
            && ticks.saturating_sub(call.since) > plan.long_call
        {
            let since = call.since;
            self.is_in_filtered_wait = true;
            self.publish(events, since);
            self.pass_edges(events, ticks);
            self.is_in_filtered_wait = false;
        }
        events.show_past_write(self.is_recording);
        self.advance(events, ticks);
        let call = self.open.pop();
        if call.as_ref().is_none_or(|call| call.is_written) {
            events.timed(ticks, Event::Leave);
        } else {
            events.lacks_time = true;
        }
        if let Some(call) = call.filter(|_| settings.statistics && plan.logging != Logging::No) {
            let total = ticks.saturating_sub(call.since);
            let is_recursive = self.open.iter().any(|outer| outer.function == call.function);
            call.treatment.add(total.saturating_sub(call.in_callees), if is_recursive { 0 } else { total });
            if let Some(caller) = self.open.last_mut() {
                caller.in_callees += total;
            }
        }
    }

    /// The buffer is nearly full.
    #[cold]
    fn catch_up(&mut self, events: &mut Recorder) {
        let Session { settings, plan, rank, .. } = self.session;
        if settings.autoflush || settings.overwrite {
            events.show_past_write(self.is_recording);
            self.advance(events, events.read_clock());
            events.write();
            events.show_past_write(self.is_recording);
        } else if !self.is_full {
            self.pass_edges(events, events.read_clock());
            self.is_full = true;
            if plan.is_first_to_fill() {
                guest::say(format_args!(
                    "rank {rank} has filled its buffer and AUTOFLUSH is off; the rest is not recorded"
                ));
            }
        }
    }

    fn advance(&mut self, events: &mut Recorder, ticks: Ticks) {
        self.pass_edges(events, ticks);
        self.publish(events, ticks);
        events.is_plain = self.session.plan.is_plain && self.is_recording && !events.is_behind();
        if events.is_plain {
            self.open.clear();
            (events.is_muted, events.lacks_time) = (false, false);
        }
    }

    /// Nothing has been written since these edges, so they can still go where they belong.
    fn pass_edges(&mut self, events: &mut Recorder, ticks: Ticks) {
        let is_new_thread = self.look_at == 0;
        while ticks >= self.look_at {
            match self.session.plan.edge(self.edges_passed) {
                None => self.look_at = Ticks::MAX,
                // The length of a tick is known better by then.
                Some(edge) if edge > ticks => self.look_at = edge - (edge - ticks) / 64,
                Some(edge) => {
                    self.edges_passed += 1;
                    if !is_new_thread {
                        self.publish(events, edge);
                    }
                }
            }
        }
    }

    /// Writes that recording stops or starts at that time, if it does.
    fn publish(&mut self, events: &mut Recorder, ticks: Ticks) {
        let is_wanted = self.is_switched_on
            && !self.is_full
            && !self.is_in_filtered_wait
            && self.session.plan.allows(self.edges_passed);
        if is_wanted == self.is_recording {
            return;
        }
        self.is_recording = is_wanted;
        events.timed(ticks, if is_wanted { Event::Resume } else { Event::Pause });
        for call in self.open.iter_mut().filter(|call| is_wanted && call.passes_filters && !call.is_written) {
            events.timed(ticks, Event::Enter { function: call.function, site: call.site });
            call.is_written = true;
        }
    }
}
