//! Sends, receives and collectives, from their posting to their end, whichever calls those are.

use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use trace_format::{Collective, Direction, Envelope, Event, Outcome, Pattern, Posting};

use crate::communicators::Groups;
use crate::mpi::{Handle, Handles, SUCCESS, Status};
use crate::pending::Pending;
use crate::recorder::Recorder;
use crate::requests::Table;
use crate::tally::{self, Place};
use crate::thread::Thread;

pub static REQUESTS: Table<Request> = Table::new();
/// Until the program cancels something, no status needs to be asked about it.
pub static HAS_CANCELLED: AtomicBool = AtomicBool::new(false);

/// Requests with nothing to record, such as those for `MPI_PROC_NULL`, are kept too: they share handles with
/// others.
#[derive(Debug)]
pub struct Request {
    /// What each `MPI_Start` begins.
    pub persistent: Option<Operation>,
    pub active: Option<Posted>,
    /// The receive of an `MPI_Isendrecv`, whose send is `active`. Boxed, since it is rare.
    pub also: Option<Box<Posted>>,
}

#[derive(Clone, Debug)]
pub enum Operation {
    Send { envelope: Envelope, bytes: u64 },
    Receive(Pattern, Source),
    Collective(Collective),
}

#[derive(Clone, Debug)]
pub enum Source {
    WorldRank(u32),
    /// The groups are held, since the program may free the communicator before the message arrives.
    AnyOf(Arc<Groups>),
    /// The library leaves the status unset. The receive has room for `bytes`, and without wildcards an envelope.
    Untold {
        envelope: Option<Envelope>,
        bytes: u64,
    },
}

#[derive(Debug)]
pub struct Posted {
    start: Start,
    blocking: bool,
    /// The communicator and source of a receive.
    receive: Option<(u32, Source)>,
}

/// An operation is in the trace, with its end, exactly if the call that posted it is.
#[derive(Clone, Copy, Debug)]
enum Start {
    Recorded(Posting),
    /// It is counted already.
    UnrecordedSend(Place, Envelope),
    /// It is counted when it ends. The envelope is there if it has no wildcard.
    UnrecordedReceive(Place, Option<Envelope>, Option<Pending>),
    /// Nothing in the trace depends on it.
    Ignored,
}

impl Operation {
    /// `None` where there will be no message.
    #[inline(always)]
    pub fn send(
        thread: &mut Thread,
        count: i64,
        datatype: Handle,
        to: c_int,
        tag: c_int,
        comm: Handle,
    ) -> Option<Self> {
        let communicator = thread.communicators.get(thread.mpi, comm)?;
        let peer = communicator.groups.world_rank(to)?;
        let envelope = Envelope { communicator: communicator.id, peer, tag: tag.try_into().ok()? };
        Some(Self::Send { envelope, bytes: thread.mpi.bytes(count, datatype) })
    }

    /// `None` where there will be no message.
    #[inline(always)]
    pub fn receive(thread: &mut Thread, from: c_int, tag: c_int, comm: Handle) -> Option<Self> {
        let abi = &thread.mpi.abi;
        let communicator = thread.communicators.get(thread.mpi, comm)?;
        let tag = if tag == abi.any_tag { None } else { Some(tag.try_into().ok()?) };
        let peer = if from == abi.any_source { None } else { Some(communicator.groups.world_rank(from)?) };
        let source = peer.map_or_else(|| Source::AnyOf(communicator.groups.clone()), Source::WorldRank);
        Some(Self::Receive(Pattern { communicator: communicator.id, source: peer, tag }, source))
    }

    #[inline(always)]
    pub fn post(self, thread: &mut Thread, blocking: bool) -> Posted {
        if thread.events.is_muted {
            return self.post_unrecorded(thread, blocking);
        }
        let events = &mut thread.events;
        let (posting, receive) = match self {
            Self::Send { envelope, bytes } => (Self::record_send(events, blocking, envelope, bytes), None),
            Self::Receive(pattern, source) => {
                (Self::record_receive(events, blocking, pattern), Some((pattern.communicator, source)))
            }
            Self::Collective(collective) => {
                (events.post(blocking, |post| Event::Collective { post, collective }), None)
            }
        };
        Posted::recorded(posting, blocking, receive)
    }

    #[inline(always)]
    pub fn record_send(events: &mut Recorder, blocking: bool, envelope: Envelope, bytes: u64) -> Posting {
        tally::end_era(events, Direction::Send);
        events.post(blocking, |post| Event::Send { post, envelope, bytes })
    }

    #[inline(always)]
    pub fn record_receive(events: &mut Recorder, blocking: bool, pattern: Pattern) -> Posting {
        tally::end_era(events, Direction::Receive);
        events.post(blocking, |post| Event::Receive { post, pattern })
    }

    #[inline(never)]
    fn post_unrecorded(self, thread: &mut Thread, blocking: bool) -> Posted {
        let events = &mut thread.events;
        let (start, receive) = match self {
            _ if thread.gate.is_over() => (Start::Ignored, None),
            // It has taken its sequence number.
            Self::Collective(_) => (Start::Ignored, None),
            Self::Send { envelope, .. } => {
                let place = Place::now(events, Direction::Send);
                place.count(events, envelope);
                (Start::UnrecordedSend(place, envelope), None)
            }
            Self::Receive(pattern @ Pattern { communicator, source: peer, tag }, source) => {
                let exact = peer.zip(tag).map(|(peer, tag)| Envelope { communicator, peer, tag });
                let pending = (!blocking).then(|| Pending::begin(pattern));
                let place = Place::now(events, Direction::Receive);
                (Start::UnrecordedReceive(place, exact, pending), Some((communicator, source)))
            }
        };
        Posted { start, blocking, receive }
    }
}

impl Posted {
    #[inline(always)]
    pub fn recorded(posting: Posting, blocking: bool, receive: Option<(u32, Source)>) -> Self {
        Self { start: Start::Recorded(posting), blocking, receive }
    }

    /// The communicator of a receive.
    pub fn receives_on(&self) -> Option<u32> {
        self.receive.as_ref().map(|&(communicator, _)| communicator)
    }

    /// MPI has ended it with this error code. A receive needs its status.
    #[inline(always)]
    pub fn complete(self, thread: &mut Thread, code: c_int, status: Option<Status>) {
        let mpi = thread.mpi;
        let may_be_cancelled = !self.blocking && HAS_CANCELLED.load(Relaxed);
        if !mpi.took_place(code) || may_be_cancelled && status.is_some_and(|status| mpi.was_cancelled(status))
        {
            return self.finish(thread, Outcome::Cancelled);
        }
        let Some((communicator, source)) = &self.receive else {
            if !self.blocking {
                self.finish(thread, Outcome::Completed);
            }
            return;
        };
        let told = |peer: Option<u32>, status: Status| {
            let envelope =
                Envelope { communicator: *communicator, peer: peer?, tag: status.tag.try_into().ok()? };
            Some((envelope, mpi.received_bytes(status)))
        };
        let received = match source {
            Source::WorldRank(peer) => status.and_then(|status| told(Some(*peer), status)),
            Source::AnyOf(groups) => status.and_then(|status| told(groups.world_rank(status.source), status)),
            Source::Untold { envelope: Some(envelope), bytes } => Some((*envelope, *bytes)),
            Source::Untold { envelope: None, .. } => return self.finish(thread, Outcome::Freed),
        };
        let Some((envelope, bytes)) = received else { return self.finish(thread, Outcome::Cancelled) };
        match self.start {
            Start::Recorded(posting) => {
                let posting = (!self.blocking).then_some(posting);
                thread.events.ending(Event::Received { posting, envelope, bytes });
            }
            Start::UnrecordedReceive(place, _, pending) => {
                place.count(&mut thread.events, envelope);
                pending.into_iter().for_each(|pending| pending.end(&mut thread.events));
            }
            Start::UnrecordedSend(..) | Start::Ignored => {}
        }
    }

    pub fn finish(self, thread: &mut Thread, outcome: Outcome) {
        let (events, took_place) = (&mut thread.events, outcome != Outcome::Cancelled);
        match self.start {
            Start::Recorded(posting) => events.ending(Event::Finished { posting, outcome }),
            Start::UnrecordedSend(place, envelope) if !took_place => place.take_back(events, envelope),
            Start::UnrecordedReceive(place, exact, pending) => {
                match exact {
                    Some(envelope) if took_place => place.count(events, envelope),
                    None if took_place => place.lose_count(events),
                    _ => {}
                }
                pending.into_iter().for_each(|pending| pending.end(events));
            }
            _ => {}
        }
    }
}

impl Request {
    /// Files it under the handle that a call with this result has written to `variable`.
    #[inline]
    pub fn file(self, table: &Table<Self>, thread: &mut Thread, result: c_int, variable: Handles) {
        if result == SUCCESS
            && let Some(handle) = thread.mpi.handle_at(variable, 0)
        {
            table.add(handle, thread.mpi.place(variable, 0), self);
        } else {
            self.finish(thread, Outcome::Cancelled);
        }
    }

    pub fn once(active: Option<Posted>) -> Self {
        Self { persistent: None, active, also: None }
    }

    pub fn repeating(persistent: Option<Operation>) -> Self {
        Self { persistent, active: None, also: None }
    }

    /// Takes out what is under way.
    #[inline(always)]
    pub fn take_posted(&mut self) -> Self {
        Self { persistent: None, active: self.active.take(), also: self.also.take() }
    }

    /// What a start begins, unless the request is active already.
    pub fn next_operation(&mut self) -> Option<Operation> {
        let operation = self.persistent.as_mut().filter(|_| self.active.is_none())?;
        let next = operation.clone();
        if let Operation::Collective(collective) = operation {
            collective.sequence += 1;
        }
        Some(next)
    }

    pub fn finish(self, thread: &mut Thread, outcome: Outcome) {
        for posted in self.active.into_iter().chain(self.also.map(|also| *also)) {
            posted.finish(thread, outcome);
        }
    }
}
