//! Merges one thread's states and events into nested calls.
//!
//! Events give the calls. Where the state says that time is of another class than the innermost call, the state
//! is shown as one more call on top. The records of one moment come in any order, so an enter waits for its
//! details, and a state for the calls, until time moves on.

use super::collectives::{Collectives, Share};
use super::extrae::{self, CALLER_LINES, CALLERS, Call};
use super::header::Place;
use super::lookup::{Callee, Event, Lookup, State};
use crate::model::limits::MAX_CALL_DEPTH;
use crate::model::{Batch, CallChange, CallEvent, FunctionId, Moment, SiteId, ThreadId, Time, TimeClass};

/// What the timelines of all threads share.
pub struct Output<'a> {
    pub lookup: Lookup<'a>,
    pub collectives: Collectives<'a>,
    pub batch: Batch,
}

struct OpenCall {
    event_type: u64,
    class: TimeClass,
    /// It was left before a call within it, and stays open until that one ends.
    is_over: bool,
    share: Option<Share>,
}

pub struct Timeline {
    pub thread: ThreadId,
    pub place: Place,
    /// Whether a record was earlier than the one before it.
    pub went_back: bool,
    /// Whether calls were dropped for their depth.
    pub went_too_deep: bool,
    has_begun: bool,
    now: Time,
    state: State,
    state_end: Time,
    shown_state: Option<FunctionId>,
    open: Vec<OpenCall>,
    too_deep: u64,
    entering: Option<(Call, Event)>,
    /// Those of `now`, one of each type.
    callers: Vec<Event>,
    details: Vec<Event>,
    /// Since when the thread is known to have been in no collective.
    free_since: Time,
}

impl Timeline {
    pub fn new(thread: ThreadId, place: Place) -> Self {
        Self {
            thread,
            place,
            went_back: false,
            went_too_deep: false,
            has_begun: false,
            now: Time::ZERO,
            state: State::NONE,
            state_end: Time::ZERO,
            shown_state: None,
            open: Vec::new(),
            too_deep: 0,
            entering: None,
            callers: Vec::new(),
            details: Vec::new(),
            free_since: Time::ZERO,
        }
    }

    pub fn state(&mut self, start: Time, end: Time, state: State, output: &mut Output) {
        if start < end {
            self.advance(start, output);
            (self.state, self.state_end) = (state, end);
        }
    }

    pub fn call(&mut self, time: Time, call: Call, event @ (event_type, value): Event, output: &mut Output) {
        self.advance(time, output);
        self.enter(output);
        let leaves = call.is_left_by(value);
        // An MPI call does not lie within another of its type: it takes its place.
        if leaves || (call == Call::Mpi && self.too_deep == 0) {
            self.leave(event_type, output);
        }
        if !leaves {
            self.entering = Some((call, event));
        } else if event_type == extrae::COLLECTIVE {
            self.free_since = self.now;
        }
    }

    pub fn detail(&mut self, time: Time, event @ (event_type, value): Event, output: &mut Output) {
        self.advance(time, output);
        let is_caller = CALLERS.contains(&event_type) || CALLER_LINES.contains(&event_type);
        let list = if is_caller { &mut self.callers } else { &mut self.details };
        list.retain(|&(other, _)| other != event_type);
        list.extend((value != 0).then_some(event));
    }

    /// In an excerpt of a run, a call that is open at the end is no fault.
    pub fn finish(&mut self, is_excerpt: bool, output: &mut Output) {
        if !self.has_begun {
            return;
        }
        self.advance(self.now.max(self.state_end), output);
        self.enter(output);
        self.show(None, self.now, output);
        if is_excerpt {
            self.open.iter_mut().for_each(|call| call.is_over = true);
            self.pop_ended(output);
        }
        self.change(self.now, CallChange::Alive, output);
    }

    #[inline]
    fn advance(&mut self, time: Time, output: &mut Output) {
        if !self.has_begun {
            (self.has_begun, self.now, self.free_since) = (true, time, time);
            self.change(time, CallChange::Alive, output);
        } else if time < self.now {
            self.went_back = true;
        } else if time > self.now {
            self.enter(output);
            self.callers.clear();
            self.details.clear();
            let state_end = self.state_end.clamp(self.now, time);
            if self.now < state_end {
                self.show(self.cover(self.state), self.now, output);
            }
            if state_end < time {
                self.show(self.cover(State::NONE), state_end, output);
            }
            self.now = time;
        }
    }

    /// What to show on top of the open calls while the thread is in `state`.
    fn cover(&self, state: State) -> Option<FunctionId> {
        let is_running = state.class == TimeClass::Useful;
        let differs = match self.open.last().map_or(TimeClass::Useful, |call| call.class) {
            TimeClass::Mpi => false,
            TimeClass::OpenMp => is_running,
            _ => !is_running,
        };
        differs.then_some(state.function)
    }

    fn show(&mut self, state: Option<FunctionId>, time: Time, output: &mut Output) {
        if self.shown_state == state {
            return;
        }
        if std::mem::replace(&mut self.shown_state, state).is_some() {
            self.change(time, CallChange::Leave(None), output);
        }
        if let Some(function) = state {
            self.change(time, CallChange::Enter(function, SiteId::UNKNOWN), output);
        }
    }

    /// Enters the call that waits for its details, if there is one.
    fn enter(&mut self, output: &mut Output) {
        let Some((call, event @ (event_type, _))) = self.entering.take() else { return };
        // One level is kept for the state.
        if self.open.len() + 1 >= MAX_CALL_DEPTH {
            (self.too_deep, self.went_too_deep) = (self.too_deep + 1, true);
            return;
        }
        let callee = output.lookup.callee(call, event);
        let site = match call {
            Call::Mpi => {
                let site = output.lookup.stack(&self.callers);
                self.callers.clear();
                site
            }
            Call::Function { line_type } => {
                let line = (line_type, self.take_detail(line_type));
                output.lookup.beginning(event, line)
            }
            _ => SiteId::UNKNOWN,
        };
        let share = (event_type == extrae::COLLECTIVE).then(|| self.share(callee, site));
        self.show(None, self.now, output);
        self.change(self.now, CallChange::Enter(callee.function, site), output);
        self.open.push(OpenCall { event_type, class: callee.class, is_over: false, share });
    }

    fn take_detail(&mut self, event_type: u64) -> u64 {
        let position = self.details.iter().position(|&(other, _)| other == event_type);
        position.map_or(0, |position| self.details.swap_remove(position).1)
    }

    fn share(&mut self, callee: Callee, site: SiteId) -> Share {
        let entered = Moment { thread: self.thread, time: self.now };
        Share {
            place: self.place,
            communicator: self.take_detail(extrae::COMMUNICATOR),
            callee,
            site,
            free_since: self.free_since,
            entered,
            left: entered.time,
            is_root: self.take_detail(extrae::IS_ROOT) != 0,
            bytes_sent: self.take_detail(extrae::BYTES_SENT),
            bytes_received: self.take_detail(extrae::BYTES_RECEIVED),
        }
    }

    /// The value 0 means "in no such call", so it is no fault where none is open.
    fn leave(&mut self, event_type: u64, output: &mut Output) {
        if self.too_deep > 0 {
            self.too_deep -= 1;
        } else if let Some(call) =
            self.open.iter_mut().rfind(|call| call.event_type == event_type && !call.is_over)
        {
            call.is_over = true;
            self.pop_ended(output);
        }
    }

    fn pop_ended(&mut self, output: &mut Output) {
        while let Some(call) = self.open.pop_if(|call| call.is_over) {
            self.show(None, self.now, output);
            self.change(self.now, CallChange::Leave(None), output);
            if let Some(share) = call.share {
                output.collectives.add(Share { left: self.now, ..share }, &mut output.batch);
            }
        }
    }

    #[inline]
    fn change(&self, time: Time, change: CallChange, output: &mut Output) {
        output.batch.calls.push(CallEvent { time, thread: self.thread, change });
    }
}
