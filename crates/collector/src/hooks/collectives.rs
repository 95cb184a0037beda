//! Collective calls, and how many bytes each rank gives and gets.
//!
//! The bytes are those of the rank's send and receive buffers, its own share included, whatever MPI's
//! algorithm moves. `MPI_IN_PLACE` counts like two buffers. Only arguments that are significant on this rank
//! are read.

use std::ffi::c_int;

use trace_format::{Collective, Pattern};

use super::operation::{Operation, Posted, REQUESTS, Request};
use crate::call::After;
use crate::checking::datatypes::{self, Buffer};
use crate::communicators::{Communicator, Groups};
use crate::mpi::{Array, Handle, Handles, Mpi, Neighbours, Word};
use crate::thread::Thread;

#[inline]
pub fn blocking<S: Shape>(thread: &mut Thread, comm: Handle, shape: S) -> impl After + use<S> {
    let posted = post(thread, comm, shape, true);
    move |thread: &mut Thread, result| {
        if let Some(posted) = posted {
            posted.complete(thread, result, None);
        }
    }
}

#[inline]
pub fn immediate<S: Shape>(
    thread: &mut Thread,
    comm: Handle,
    request: Handles,
    shape: S,
) -> impl After + use<S> {
    let posted = post(thread, comm, shape, false);
    move |thread: &mut Thread, result| Request::once(posted).file(&REQUESTS, thread, result, request)
}

pub fn persistent<S: Shape>(
    thread: &mut Thread,
    comm: Handle,
    request: Handles,
    shape: S,
) -> impl After + use<S> {
    let collective = describe(thread, comm, shape, Communicator::next_persistent_collective);
    let persistent = collective.map(Operation::Collective);
    move |thread: &mut Thread, result| Request::repeating(persistent).file(&REQUESTS, thread, result, request)
}

#[inline(never)]
fn post(thread: &mut Thread, comm: Handle, shape: impl Shape, blocking: bool) -> Option<Posted> {
    let types = thread.datatypes.is_some().then(|| shape.types(thread.mpi));
    let collective = describe(thread, comm, shape, Communicator::next_collective)?;
    if let Some(types) = types {
        note(thread, &collective, types);
    }
    Some(Operation::Collective(collective).post(thread, blocking))
}

/// A side without bytes may have been given anything for its type.
#[cold]
fn note(thread: &mut Thread, collective: &Collective, Types { sent, received, operator }: Types) {
    let pattern = Pattern { communicator: collective.communicator, source: None, tag: None };
    let sides = [(false, sent, collective.bytes_sent), (true, received, collective.bytes_received)];
    for (receives, datatype, bytes) in sides {
        if let (Some(datatype), 1..) = (datatype, bytes) {
            datatypes::note(thread, Buffer { poster: None, receives, pattern, datatype, operator });
        }
    }
}

/// What a rank gives and gets, where that must agree with all who get and give.
#[derive(Default)]
pub struct Types {
    sent: Option<Handle>,
    received: Option<Handle>,
    operator: Option<Handle>,
}

impl Types {
    fn of(sent: &impl Blocks, received: &impl Blocks) -> Self {
        Self { sent: sent.datatype(), received: received.datatype(), operator: None }
    }

    fn gathered(mpi: &Mpi, buffer: Word, sent: &impl Blocks, received: &impl Blocks) -> Self {
        if mpi.is_in_place(buffer) { Self::of(received, received) } else { Self::of(sent, received) }
    }
}

fn describe(
    thread: &mut Thread,
    comm: Handle,
    shape: impl Shape,
    sequence: fn(&Communicator) -> u64,
) -> Option<Collective> {
    let communicator = thread.communicators.get(thread.mpi, comm)?;
    let Share { root, sent, received } =
        shape.share(Member { mpi: thread.mpi, comm, communicator, groups: &communicator.groups });
    Some(Collective {
        function: thread.function,
        communicator: communicator.id,
        sequence: sequence(communicator),
        root,
        bytes_sent: sent,
        bytes_received: received,
    })
}

/// This rank, in the communicator of the call.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    mpi: &'a Mpi,
    comm: Handle,
    communicator: &'a Communicator,
    groups: &'a Groups,
}

#[derive(Default)]
pub struct Share {
    root: Option<u32>,
    sent: u64,
    received: u64,
}

impl Share {
    fn unrooted(sent: u64, received: u64) -> Self {
        Self { root: None, sent, received }
    }
}

/// This rank's part in a call with a root. Within one group, the root is a leaf as well.
struct Role {
    root: Option<u32>,
    is_root: bool,
    is_leaf: bool,
}

impl<'a> Member<'a> {
    fn role(self, root: c_int) -> Role {
        let Groups { local, remote, own_rank } = self.groups;
        let named = self.groups.world_rank(root);
        match remote {
            None => Role { root: named, is_root: root == *own_rank as c_int, is_leaf: true },
            Some(_) if root == self.mpi.abi.root => {
                Role { root: local[*own_rank], is_root: true, is_leaf: false }
            }
            Some(_) => Role { root: named, is_root: false, is_leaf: root != self.mpi.abi.proc_null },
        }
    }

    fn own(self, blocks: &impl Blocks) -> u64 {
        blocks.bytes(self.mpi, self.groups.own_rank..self.groups.own_rank + 1)
    }

    fn all(self, blocks: &impl Blocks) -> u64 {
        blocks.bytes(self.mpi, 0..self.groups.peers().len())
    }

    fn neighbours(self) -> &'a Neighbours {
        self.communicator.neighbours.get_or_init(|| self.mpi.neighbours(self.comm, self.groups.own_rank))
    }

    fn some(self, blocks: &impl Blocks, numbers: &[usize]) -> u64 {
        numbers.iter().map(|&number| blocks.bytes(self.mpi, number..number + 1)).fold(0, u64::saturating_add)
    }

    /// The size of this rank's one block, which with `MPI_IN_PLACE` is its block of `many`.
    fn single(self, buffer: Word, one: &impl Blocks, many: &impl Blocks) -> u64 {
        if self.mpi.is_in_place(buffer) { self.own(many) } else { self.own(one) }
    }
}

fn only_if(condition: bool, bytes: impl FnOnce() -> u64) -> u64 {
    if condition { bytes() } else { 0 }
}

/// The layout of a buffer: a block for each rank.
pub trait Blocks {
    const IS_EVEN: bool = false;

    fn bytes(&self, mpi: &Mpi, ranks: std::ops::Range<usize>) -> u64;

    /// That of all blocks, if they have one.
    fn datatype(&self) -> Option<Handle> {
        None
    }
}

/// One count and one datatype for all.
pub struct Even<C>(pub C, pub Handle);
/// A count for each rank.
pub struct Varied<C>(pub Array<C>, pub Handle);
/// A count and a datatype for each rank.
pub struct Mixed<C>(pub Array<C>, pub Handles);

impl<C: Copy + Into<i64>> Blocks for Even<C> {
    const IS_EVEN: bool = true;

    fn datatype(&self) -> Option<Handle> {
        Some(self.1)
    }

    fn bytes(&self, mpi: &Mpi, ranks: std::ops::Range<usize>) -> u64 {
        mpi.bytes(self.0, self.1).saturating_mul(ranks.len() as u64)
    }
}

impl<C: Copy + Into<i64>> Blocks for Varied<C> {
    fn datatype(&self) -> Option<Handle> {
        Some(self.1)
    }

    fn bytes(&self, mpi: &Mpi, ranks: std::ops::Range<usize>) -> u64 {
        mpi.bytes(ranks.map_while(|rank| self.0.get(rank)).map(C::into).fold(0, i64::saturating_add), self.1)
    }
}

impl<C: Copy + Into<i64>> Blocks for Mixed<C> {
    fn bytes(&self, mpi: &Mpi, ranks: std::ops::Range<usize>) -> u64 {
        let block = |rank| Some(mpi.bytes(self.0.get(rank)?, mpi.handle_at(self.1, rank)?.into()));
        ranks.map_while(block).fold(0, u64::saturating_add)
    }
}

/// How data flows in one kind of collective.
pub trait Shape {
    fn share(self, member: Member<'_>) -> Share;

    fn types(&self, _: &Mpi) -> Types {
        Types::default()
    }
}

pub struct Barrier;
/// The data, and the root.
pub struct Broadcast<B>(pub B, pub c_int);
/// The data, and the root.
pub struct Reduce<B>(pub B, pub c_int);
/// Also an inclusive scan.
pub struct AllReduce<B>(pub B);
pub struct ExclusiveScan<B>(pub B);
/// The layout of the result over the local group.
pub struct ReduceScatter<B>(pub B);
/// The send buffer, its layout, that of the receive buffer, and the root.
pub struct Gather<S, R>(pub Word, pub S, pub R, pub c_int);
/// The layout of the send buffer, the receive buffer, its layout, and the root.
pub struct Scatter<S, R>(pub S, pub Word, pub R, pub c_int);
/// The send buffer, its layout, and that of the receive buffer.
pub struct AllGather<S, R>(pub Word, pub S, pub R);
/// The send buffer, its layout, and that of the receive buffer.
pub struct AllToAll<S, R>(pub Word, pub S, pub R);
/// The layouts of the send and the receive buffer.
pub struct NeighbourGather<S, R>(pub S, pub R);
/// The layouts of the send and the receive buffer.
pub struct NeighbourToAll<S, R>(pub S, pub R);
/// A reduction, and its operator.
pub struct Reducing<S>(pub S, pub Handle);

impl<S: Shape> Shape for Reducing<S> {
    fn types(&self, mpi: &Mpi) -> Types {
        Types { operator: Some(self.1), ..self.0.types(mpi) }
    }

    fn share(self, member: Member<'_>) -> Share {
        self.0.share(member)
    }
}

impl Shape for Barrier {
    fn share(self, _: Member<'_>) -> Share {
        Share::default()
    }
}

impl<B: Blocks> Shape for Broadcast<B> {
    fn types(&self, _: &Mpi) -> Types {
        Types::of(&self.0, &self.0)
    }

    fn share(self, member: Member<'_>) -> Share {
        let Role { root, is_root, is_leaf } = member.role(self.1);
        let bytes = only_if(is_root || is_leaf, || member.own(&self.0));
        Share { root, sent: only_if(is_root, || bytes), received: only_if(!is_root, || bytes) }
    }
}

impl<B: Blocks> Shape for Reduce<B> {
    fn types(&self, _: &Mpi) -> Types {
        Types::of(&self.0, &self.0)
    }

    fn share(self, member: Member<'_>) -> Share {
        let Role { root, is_root, is_leaf } = member.role(self.1);
        let bytes = only_if(is_root || is_leaf, || member.own(&self.0));
        Share { root, sent: only_if(is_leaf, || bytes), received: only_if(is_root, || bytes) }
    }
}

impl<B: Blocks> Shape for AllReduce<B> {
    fn types(&self, _: &Mpi) -> Types {
        Types::of(&self.0, &self.0)
    }

    fn share(self, member: Member<'_>) -> Share {
        let bytes = member.own(&self.0);
        Share::unrooted(bytes, bytes)
    }
}

impl<B: Blocks> Shape for ExclusiveScan<B> {
    fn types(&self, _: &Mpi) -> Types {
        Types::of(&self.0, &self.0)
    }

    fn share(self, member: Member<'_>) -> Share {
        let bytes = member.own(&self.0);
        Share::unrooted(bytes, only_if(member.groups.own_rank > 0, || bytes))
    }
}

impl<B: Blocks> Shape for ReduceScatter<B> {
    fn types(&self, _: &Mpi) -> Types {
        Types::of(&self.0, &self.0)
    }

    fn share(self, member: Member<'_>) -> Share {
        Share::unrooted(self.0.bytes(member.mpi, 0..member.groups.local.len()), member.own(&self.0))
    }
}

impl<S: Blocks, R: Blocks> Shape for Gather<S, R> {
    fn types(&self, mpi: &Mpi) -> Types {
        Types::gathered(mpi, self.0, &self.1, &self.2)
    }

    fn share(self, member: Member<'_>) -> Share {
        let Role { root, is_root, is_leaf } = member.role(self.3);
        let own = || if is_root { member.single(self.0, &self.1, &self.2) } else { member.own(&self.1) };
        Share { root, sent: only_if(is_leaf, own), received: only_if(is_root, || member.all(&self.2)) }
    }
}

impl<S: Blocks, R: Blocks> Shape for Scatter<S, R> {
    fn types(&self, mpi: &Mpi) -> Types {
        let reversed = Types::gathered(mpi, self.1, &self.2, &self.0);
        Types { sent: reversed.received, received: reversed.sent, ..reversed }
    }

    fn share(self, member: Member<'_>) -> Share {
        let reversed = Gather(self.1, self.2, self.0, self.3).share(member);
        Share { sent: reversed.received, received: reversed.sent, ..reversed }
    }
}

impl<S: Blocks, R: Blocks> Shape for AllGather<S, R> {
    fn types(&self, mpi: &Mpi) -> Types {
        Types::gathered(mpi, self.0, &self.1, &self.2)
    }

    fn share(self, member: Member<'_>) -> Share {
        Share::unrooted(member.single(self.0, &self.1, &self.2), member.all(&self.2))
    }
}

impl<S: Blocks, R: Blocks> Shape for AllToAll<S, R> {
    fn types(&self, mpi: &Mpi) -> Types {
        // With a count for each rank, two of them may have nothing to exchange.
        if R::IS_EVEN { Types::gathered(mpi, self.0, &self.1, &self.2) } else { Types::default() }
    }

    fn share(self, member: Member<'_>) -> Share {
        let received = member.all(&self.2);
        Share::unrooted(if member.mpi.is_in_place(self.0) { received } else { member.all(&self.1) }, received)
    }
}

impl<S: Blocks, R: Blocks> Shape for NeighbourGather<S, R> {
    fn share(self, member: Member<'_>) -> Share {
        let Neighbours { sources, targets } = member.neighbours();
        Share::unrooted(only_if(!targets.is_empty(), || member.own(&self.0)), member.some(&self.1, sources))
    }
}

impl<S: Blocks, R: Blocks> Shape for NeighbourToAll<S, R> {
    fn share(self, member: Member<'_>) -> Share {
        let Neighbours { sources, targets } = member.neighbours();
        Share::unrooted(member.some(&self.0, targets), member.some(&self.1, sources))
    }
}
