//! Calls that post point-to-point operations.

use std::ffi::c_int;

use trace_format::{Direction, Envelope, Event, Outcome, Pattern, Poster};

use super::blocking::Blocking;
use super::completion::named;
use super::operation::{Operation, Posted, REQUESTS, Request, Source};
use crate::call::After;
use crate::checking::datatypes::{self, Buffer};
use crate::mpi::{Array, Handle, Handles, SUCCESS, Statuses};
use crate::requests::Table;
use crate::thread::Thread;

/// Messages that a probe has matched. That fixes their order, so the probe counts as posting the receive.
static MATCHED: Table<Request> = Table::new();

/// What a call sends: count, datatype, destination and tag.
#[derive(Clone, Copy)]
pub struct Outgoing<C>(pub C, pub Handle, pub c_int, pub c_int);

/// What a call receives: source and tag.
#[derive(Clone, Copy)]
pub struct Incoming(pub c_int, pub c_int);

/// The count and datatype of a receive buffer, and what goes there.
#[derive(Clone, Copy)]
pub struct Room<C>(pub C, pub Handle, pub Incoming);

pub trait Half: Copy {
    /// The count and datatype, if the call has them.
    fn data(&self) -> Option<(i64, Handle)>;
    fn operation(self, thread: &mut Thread, comm: Handle) -> Option<Operation>;
}

impl<C: Copy + Into<i64>> Half for Outgoing<C> {
    fn data(&self) -> Option<(i64, Handle)> {
        Some((self.0.into(), self.1))
    }

    #[inline(always)]
    fn operation(self, thread: &mut Thread, comm: Handle) -> Option<Operation> {
        Operation::send(thread, self.0.into(), self.1, self.2, self.3, comm)
    }
}

impl<C: Copy + Into<i64>> Half for Room<C> {
    fn data(&self) -> Option<(i64, Handle)> {
        Some((self.0.into(), self.1))
    }

    #[inline(always)]
    fn operation(self, thread: &mut Thread, comm: Handle) -> Option<Operation> {
        self.2.operation(thread, comm)
    }
}

impl Half for Incoming {
    fn data(&self) -> Option<(i64, Handle)> {
        None
    }

    #[inline(always)]
    fn operation(self, thread: &mut Thread, comm: Handle) -> Option<Operation> {
        Operation::receive(thread, self.0, self.1, comm)
    }
}

/// The half's operation. In a run with checking, its datatype is noted.
#[inline(always)]
fn describe(thread: &mut Thread, half: impl Half, comm: Handle, poster: Option<Poster>) -> Option<Operation> {
    if thread.datatypes.is_some() {
        note_half(thread, half, comm, poster);
    }
    half.operation(thread, comm)
}

#[cold]
fn note_half(thread: &mut Thread, half: impl Half, comm: Handle, poster: Option<Poster>) {
    match half.data().zip(half.operation(thread, comm)) {
        Some((data, Operation::Send { envelope: Envelope { communicator, peer, tag }, .. })) => {
            note(thread, data, poster, false, Pattern { communicator, source: Some(peer), tag: Some(tag) });
        }
        Some((data, Operation::Receive(pattern, _))) => note(thread, data, poster, true, pattern),
        _ => {}
    }
}

#[cold]
fn note(thread: &mut Thread, data: (i64, Handle), poster: Option<Poster>, receives: bool, pattern: Pattern) {
    if thread.mpi.bytes(data.0, data.1) > 0 {
        datatypes::note(thread, Buffer { poster, receives, pattern, datatype: data.1, operator: None });
    }
}

#[inline(always)]
fn post(thread: &mut Thread, half: impl Half, comm: Handle, blocking: bool) -> Option<Posted> {
    Some(describe(thread, half, comm, None)?.post(thread, blocking))
}

#[inline(always)]
fn post_blocking(thread: &mut Thread, half: impl Half, comm: Handle) -> Blocking {
    Blocking::post(describe(thread, half, comm, None), thread)
}

#[inline(always)]
pub fn send<H: Half>(thread: &mut Thread, outgoing: H, comm: Handle) -> impl After + use<H> {
    let sent = post_blocking(thread, outgoing, comm);
    move |thread: &mut Thread, result| sent.complete(thread, result, None)
}

#[inline(always)]
pub fn receive<H: Half>(
    thread: &mut Thread,
    incoming: H,
    comm: Handle,
    status: &mut Statuses,
) -> impl After + use<H> {
    let posted = post_blocking(thread, incoming, comm);
    let status = thread.mpi.insist_on(status, 1, &mut thread.spare_statuses);
    move |thread: &mut Thread, result| posted.complete(thread, result, thread.mpi.status_at(status, 0))
}

#[inline]
pub fn exchange<C: Copy + Into<i64>>(
    thread: &mut Thread,
    outgoing: Outgoing<C>,
    incoming: Room<C>,
    comm: Handle,
    status: &mut Statuses,
) -> impl After + use<C> {
    let (sent, received) = (send(thread, outgoing, comm), receive(thread, incoming, comm, status));
    move |thread: &mut Thread, result| {
        sent(thread, result);
        received(thread, result);
    }
}

#[inline]
pub fn immediate<H: Half>(
    thread: &mut Thread,
    half: H,
    comm: Handle,
    request: Handles,
) -> impl After + use<H> {
    let posted = post(thread, half, comm, false);
    move |thread: &mut Thread, result| Request::once(posted).file(&REQUESTS, thread, result, request)
}

/// A receive whose status will say nothing.
fn untold(pattern: Pattern, bytes: u64) -> Operation {
    let Pattern { communicator, source, tag } = pattern;
    let envelope = source.zip(tag).map(|(peer, tag)| Envelope { communicator, peer, tag });
    Operation::Receive(pattern, Source::Untold { envelope, bytes })
}

pub fn immediate_exchange<C: Copy + Into<i64>>(
    thread: &mut Thread,
    outgoing: Outgoing<C>,
    room: Room<C>,
    comm: Handle,
    request: Handles,
) -> impl After + use<C> {
    let (mpi, active) = (thread.mpi, post(thread, outgoing, comm, false));
    let Room(count, datatype, _) = room;
    let receive = describe(thread, room, comm, None).map(|receive| match receive {
        Operation::Receive(pattern, _) if !mpi.abi.isendrecv_sets_status => {
            untold(pattern, mpi.bytes(count, datatype))
        }
        receive => receive,
    });
    let also = receive.map(|receive| Box::new(receive.post(thread, false)));
    move |thread: &mut Thread, result| {
        Request { also, ..Request::once(active) }.file(&REQUESTS, thread, result, request)
    }
}

/// Each start is one message, of all the partitions.
pub fn partitioned<H: Half>(
    _: &mut Thread,
    half: H,
    (parts, count, datatype): (c_int, i64, Handle),
    comm: Handle,
    request: Handles,
) -> impl After + use<H> {
    move |thread: &mut Thread, result| {
        let persistent = (result == SUCCESS).then(|| {
            let (mpi, operation) = (thread.mpi, half.operation(thread, comm)?);
            let bytes = mpi.bytes(count.saturating_mul(parts.into()), datatype);
            let parent = thread.communicators.get(mpi, comm)?;
            match operation {
                Operation::Send { envelope, .. } => {
                    let communicator = parent.next_partitioned(Direction::Send, envelope.peer, envelope.tag);
                    Some(Operation::Send { envelope: Envelope { communicator, ..envelope }, bytes })
                }
                Operation::Receive(pattern, _) => {
                    let communicator =
                        parent.next_partitioned(Direction::Receive, pattern.source?, pattern.tag?);
                    Some(untold(Pattern { communicator, ..pattern }, bytes))
                }
                Operation::Collective(_) => None,
            }
        });
        Request::repeating(persistent.flatten()).file(&REQUESTS, thread, result, request)
    }
}

pub fn persistent<H: Half>(
    thread: &mut Thread,
    half: H,
    comm: Handle,
    request: Handles,
) -> impl After + use<H> {
    let persistent = describe(thread, half, comm, Some(Poster::Start));
    move |thread: &mut Thread, result| Request::repeating(persistent).file(&REQUESTS, thread, result, request)
}

pub fn start(thread: &mut Thread, count: c_int, requests: Handles) -> impl After + use<> {
    let mpi = thread.mpi;
    let each =
        move || (0..count.max(0) as usize).filter_map(move |index| named(mpi, &REQUESTS, requests, index));
    for request in each() {
        if let Some(operation) = REQUESTS.update(request, Request::next_operation, |_| true).flatten() {
            // Not under the table's lock, since recording may have to wait for the disk.
            let posted = operation.post(thread, false);
            REQUESTS.update(request, |request| request.active = Some(posted), |_| true);
        }
    }
    move |thread: &mut Thread, result| {
        for request in each().take_while(|_| result != SUCCESS) {
            if let Some(posted) =
                REQUESTS.update(request, |request| request.active.take(), |_| true).flatten()
            {
                posted.finish(thread, Outcome::Cancelled);
            }
        }
    }
}

pub fn probe(thread: &mut Thread, incoming: Incoming, comm: Handle) -> impl After + use<> {
    if let Some(Operation::Receive(pattern, _)) = incoming.operation(thread, comm) {
        thread.events.untimed(Event::Probe { pattern });
    }
    super::nothing(thread)
}

/// Only timed, but no binding calls it on its own account, and programs spin on it.
#[inline(always)]
pub fn poll(thread: &mut Thread) -> impl After + use<> {
    super::nothing(thread)
}

pub fn matching_probe(
    thread: &mut Thread,
    incoming: Incoming,
    comm: Handle,
    message: Handles,
) -> impl After + use<> {
    let posted = post(thread, incoming, comm, false);
    move |thread: &mut Thread, result| Request::once(posted).file(&MATCHED, thread, result, message)
}

pub fn matching_poll(
    _: &mut Thread,
    incoming: Incoming,
    comm: Handle,
    found: Array<c_int>,
    message: Handles,
) -> impl After + use<> {
    move |thread: &mut Thread, result| {
        if result == SUCCESS && found.get(0).is_some_and(|found| found != 0) {
            Request::once(post(thread, incoming, comm, false)).file(&MATCHED, thread, result, message);
        }
    }
}

fn take_matched(thread: &mut Thread, data: (i64, Handle), message: Handles) -> Option<Posted> {
    let message = named(thread.mpi, &MATCHED, message, 0)?;
    let posted = MATCHED.update(message, |matched| matched.active.take(), |_| false)??;
    if let (Some(_), Some(communicator)) = (&thread.datatypes, posted.receives_on()) {
        note(thread, data, Some(Poster::Probe), true, Pattern { communicator, source: None, tag: None });
    }
    Some(posted)
}

pub fn receive_matched<C: Into<i64>>(
    thread: &mut Thread,
    count: C,
    datatype: Handle,
    message: Handles,
    status: &mut Statuses,
) -> impl After + use<C> {
    let posted = take_matched(thread, (count.into(), datatype), message);
    let status = thread.mpi.insist_on(status, 1, &mut thread.spare_statuses);
    move |thread: &mut Thread, result| {
        if let Some(posted) = posted {
            posted.complete(thread, result, thread.mpi.status_at(status, 0));
        }
    }
}

pub fn immediate_matched<C: Into<i64>>(
    thread: &mut Thread,
    count: C,
    datatype: Handle,
    message: Handles,
    request: Handles,
) -> impl After + use<C> {
    let posted = take_matched(thread, (count.into(), datatype), message);
    move |thread: &mut Thread, result| Request::once(posted).file(&REQUESTS, thread, result, request)
}
