//! Decides which records stand for a message, a collective or a sample, and where among the calls they go.
//!
//! A mark's kind is its record's, and the last of its order is its request's id.

use super::communicators::Communicators;
use super::regions::Collective;
use crate::model::Direction::{self, Receive, Send};
use crate::model::{Message, MessageEnd, Operation, Participation, Sample};
use crate::read::otf2::wire::{UNDEFINED, event};
use crate::write::convert::excerpt::Excerpt;
use crate::write::convert::marks::{Mark, Marker, Place};
use crate::write::convert::sort::Item;

pub fn mark(excerpt: &Excerpt, communicators: &Communicators, item: Item, marker: &mut Marker) {
    match item {
        Item::Message(number, message) => mark_message(excerpt, communicators, number, &message, marker),
        Item::Collective(number, members) => {
            let (comm, roots) = communicators.of_collective(&members);
            // Members agree on how the operation is written, or readers would count them differently.
            let collective = Collective::named(&excerpt.definitions[members[0].function].name);
            for (member, root) in members.iter().zip(roots) {
                mark_member(excerpt, 3 * number + 2, collective, [comm, root], member, marker);
            }
        }
        Item::Sample(number, Sample { moment, counter, value }) => {
            let fields = [counter.0.into(), value.to_bits(), 0, 0, 0, 0];
            marker.put(Place::at(moment), Mark { order: [0, 0, number], kind: event::METRIC, fields });
        }
    }
}

enum Places {
    Blocking(Place),
    /// Those of the posting and of the completion.
    NonBlocking(Place, Place),
}

/// An end is blocking if one call began and ended it, or if only one moment of it is known.
fn places(excerpt: &Excerpt, end: MessageEnd, direction: Direction) -> Places {
    let (Operation { posted, completed }, hinted) = (end.operation, end.hint.function);
    let same_thread = posted.thread == completed.thread;
    if completed.time < posted.time || posted == completed {
        let moment = if direction == Send { posted } else { completed };
        return Places::Blocking(Place::of(excerpt, moment, direction, hinted));
    }
    let posting = Place::of(excerpt, posted, Send, hinted);
    match posting.call.filter(|call| same_thread && completed.time <= call.span.end) {
        Some(_) if direction == Send => Places::Blocking(posting),
        Some(call) => Places::Blocking(Place::within(call, completed.time, Receive)),
        None => Places::NonBlocking(posting, Place::of(excerpt, completed, Receive, None)),
    }
}

fn mark_message(
    excerpt: &Excerpt,
    communicators: &Communicators,
    number: u64,
    message: &Message,
    marker: &mut Marker,
) {
    let [comm, receiver, sender] = communicators.of_message(message);
    let sends = [event::SEND, event::ISEND, event::ISEND_COMPLETE];
    let receives = [event::RECV, event::IRECV_REQUEST, event::IRECV];
    let sides = [
        (Send, message.send, message.receive, receiver, sends),
        (Receive, message.receive, message.send, sender, receives),
    ];
    for (direction, end, other_end, peer, [blocking, posting, completion]) in sides {
        let Some(end) = end else { continue };
        // Ends that were posted together go in the order of their partners, so that readers pair them as we did.
        let partner = other_end.map_or(u64::MAX, |other| other.operation.posted.time.0 as u64);
        let request = 3 * number + direction as u64;
        let fields = [peer.into(), comm.into(), message.envelope.tag.into(), message.bytes, 0, 0];
        let mark =
            |kind, comes_last: bool| Mark { order: [comes_last.into(), partner, request], kind, fields };
        match places(excerpt, end, direction) {
            Places::Blocking(place) => marker.put(place, mark(blocking, direction == Receive)),
            Places::NonBlocking(first, last) => {
                marker.put(first, mark(posting, false));
                marker.put(last, mark(completion, true));
            }
        }
    }
}

fn mark_member(
    excerpt: &Excerpt,
    request: u64,
    collective: Collective,
    [comm, root]: [u32; 2],
    member: &Participation,
    marker: &mut Marker,
) {
    let Operation { posted, mut completed } = member.operation;
    completed.time = completed.time.max(posted.time);
    if collective.is_blocking {
        completed.thread = posted.thread;
    }
    let first = Place::of(excerpt, posted, Send, Some(member.function));
    let own_call = first.call.filter(|call| call.function == member.function);
    let is_over = |end| completed.thread == posted.thread && completed.time <= end;
    let last = match (own_call, first.call) {
        (Some(call), _) if collective.is_blocking => Place::within(call, completed.time, Receive),
        (_, Some(call)) if is_over(call.span.end) => Place::within(call, completed.time, Receive),
        _ if is_over(posted.time) => first,
        _ => Place::of(excerpt, completed, Receive, None),
    };
    // With a coarse clock, one operation may end where the next begins: the earlier has the smaller sum.
    let order = [(posted.time.0 + completed.time.0) as u64, member.collective.sequence, request];
    let function = if own_call.is_some() { UNDEFINED } else { member.function.0 };
    let [operation, comm, root, function] =
        [collective.operation.into(), comm, root, function].map(u64::from);
    let fields = [operation, comm, root, member.bytes_sent, member.bytes_received, function];
    let kinds = match collective.is_blocking {
        true => [event::COLLECTIVE_BEGIN, event::COLLECTIVE_END],
        false => [event::COLLECTIVE_REQUEST, event::COLLECTIVE_COMPLETE],
    };
    marker.put(first, Mark { order, kind: kinds[0], fields });
    marker.put(last, Mark { order, kind: kinds[1], fields });
}
