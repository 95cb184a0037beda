//! Messages that the program sends by other means than MPI.

use std::ffi::c_int;
use std::sync::Once;

use trace_format::{Class, Communicator, Definition, Direction, Envelope, Event, Pattern};

use super::{Error, Result, regions};
use crate::function::Function;
use crate::nesting::{self, Origin};
use crate::sites::Registers;
use crate::tally::{self, Place};
use crate::thread::Thread;
use crate::{hash, output, session};

const COMM_WORLD: c_int = 1;
const COMM_SELF: c_int = 2;
const NAME: &str = "VT_COMM_WORLD";
/// They have a communicator of their own, so that they never pair up with MPI's.
const COMMUNICATOR: u32 = u32::MAX;

static SEND: Function = Function::new("VT_log_sendmsg", nesting::APPLICATION, Class::Useful);
static RECEIVE: Function = Function::new("VT_log_recvmsg", nesting::APPLICATION, Class::Useful);

pub fn log(
    direction: Direction,
    peer: c_int,
    bytes: c_int,
    tag: c_int,
    comm: c_int,
    location: c_int,
) -> Result {
    let session = session::get().ok_or(Error::BadRequest)?;
    let number = |number: c_int| u32::try_from(number).map_err(|_| Error::BadArgument);
    let peer = match (comm, number(peer)?) {
        (COMM_WORLD, peer) if peer < session.ranks => peer,
        (COMM_SELF, 0) => session.rank,
        _ => return Err(Error::BadArgument),
    };
    let (envelope, bytes) =
        (Envelope { communicator: COMMUNICATOR, peer, tag: number(tag)? }, number(bytes)?);
    let origin = regions::location_of_call(location)?.map_or(Origin::Stack(Registers::here()), Origin::Line);
    nesting::with(|calls| {
        static DEFINED: Once = Once::new();
        DEFINED.call_once(|| {
            let (key, members) = (hash::of_bytes(NAME), (0..session.ranks).collect());
            let communicator = Communicator { key, name: NAME.into(), members, first_group: None };
            output::define(Definition::Communicator { id: COMMUNICATOR, communicator });
        });
        calls.thread().map(|thread| record(thread, direction, envelope, bytes.into(), origin))
    });
    Ok(())
}

/// As a blocking call that takes no time.
fn record(thread: &mut Thread, direction: Direction, envelope: Envelope, bytes: u64, origin: Origin) {
    let is_send = direction == Direction::Send;
    thread.enter(if is_send { &SEND } else { &RECEIVE }, |sites| origin.site(sites));
    let events = &mut thread.events;
    if events.is_muted {
        if !thread.gate.is_over() {
            Place::now(events, direction).count(events, envelope);
        }
        return thread.leave();
    }
    tally::end_era(events, direction);
    let pattern =
        Pattern { communicator: COMMUNICATOR, source: Some(envelope.peer), tag: Some(envelope.tag) };
    events.post(true, |post| {
        if is_send { Event::Send { post, envelope, bytes } } else { Event::Receive { post, pattern } }
    });
    thread.leave();
    if !is_send {
        thread.events.ending(Event::Received { posting: None, envelope, bytes });
    }
}
