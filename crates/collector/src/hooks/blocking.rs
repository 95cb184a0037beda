//! The usual blocking send and receive, whose cost goes straight into a program's latency.

use std::ffi::c_int;

use trace_format::Posting;

use super::operation::{Operation, Posted, Source};
use crate::mpi::Status;
use crate::thread::Thread;

/// A [`Posted`] in plain words. Those stay in registers, where its enums would be copied through memory.
pub struct Blocking {
    /// [`NOTHING`], [`SEND`], or the communicator and source of a receive.
    what: u64,
    posting: Posting,
    unusual: Option<Box<Posted>>,
}

/// No rank has these numbers.
const NOTHING: u64 = u64::MAX;
const SEND: u64 = u64::MAX - 1;

impl Blocking {
    #[inline(always)]
    pub fn post(operation: Option<Operation>, thread: &mut Thread) -> Self {
        let nothing =
            Self { what: NOTHING, posting: Posting { thread: 0, ticks: 0, index: 0 }, unusual: None };
        let (what, posting) = match operation {
            None => return nothing,
            Some(Operation::Send { envelope, bytes }) if !thread.events.is_muted => {
                (SEND, Operation::record_send(&mut thread.events, true, envelope, bytes))
            }
            Some(Operation::Receive(pattern, Source::WorldRank(peer))) if !thread.events.is_muted => (
                u64::from(pattern.communicator) << 32 | u64::from(peer),
                Operation::record_receive(&mut thread.events, true, pattern),
            ),
            Some(other) => return Self { unusual: Some(post_unusual(other, thread)), ..nothing },
        };
        Self { what, posting, unusual: None }
    }

    /// As [`Posted::complete`].
    #[inline(always)]
    pub fn complete(self, thread: &mut Thread, code: c_int, status: Option<Status>) {
        match self.what {
            NOTHING => {
                self.unusual.into_iter().for_each(|posted| complete_unusual(posted, thread, code, status))
            }
            SEND => Posted::recorded(self.posting, true, None).complete(thread, code, status),
            what => {
                let receive = ((what >> 32) as u32, Source::WorldRank(what as u32));
                Posted::recorded(self.posting, true, Some(receive)).complete(thread, code, status);
            }
        }
    }
}

#[inline(never)]
fn post_unusual(operation: Operation, thread: &mut Thread) -> Box<Posted> {
    Box::new(operation.post(thread, true))
}

#[inline(never)]
#[expect(clippy::boxed_local, reason = "it is taken out of its box away from the usual path")]
fn complete_unusual(posted: Box<Posted>, thread: &mut Thread, code: c_int, status: Option<Status>) {
    posted.complete(thread, code, status);
}
