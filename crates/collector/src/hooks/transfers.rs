//! One-sided communication and file access. Their bytes are recorded once the call has succeeded.

use std::ffi::c_int;
use std::sync::{Arc, Mutex};

use rustc_hash::{FxBuildHasher, FxHashMap};
use trace_format::{Event, TransferKind};

use super::collectives::{self, Barrier};
use super::operation::{REQUESTS, Request};
use crate::call::After;
use crate::communicators::Groups;
use crate::guest;
use crate::mpi::{Handle, Handles, Key, SUCCESS, Statuses};
use crate::thread::Thread;

static WINDOWS: Mutex<FxHashMap<Key, Arc<Groups>>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

/// A window, and a rank in its group.
#[derive(Clone, Copy)]
pub struct Target(pub Handle, pub c_int);

/// A count and a datatype.
type Data = (i64, Handle);

pub fn open_window(thread: &mut Thread, comm: Handle, window: Handles) -> impl After + use<> {
    let groups = thread.communicators.get(thread.mpi, comm).map(|communicator| communicator.groups.clone());
    let joined = collectives::blocking(thread, comm, Barrier);
    move |thread: &mut Thread, result| {
        joined(thread, result);
        if let (SUCCESS, Some(groups), Some(window)) = (result, groups, thread.mpi.handle_at(window, 0)) {
            guest::lock(&WINDOWS).insert(window, groups);
        }
    }
}

/// It is forgotten first, since another thread may get the same handle at once.
pub fn free_window(thread: &mut Thread, window: Handles) -> impl After + use<> {
    let removed =
        thread.mpi.handle_at(window, 0).and_then(|window| guest::lock(&WINDOWS).remove_entry(&window));
    move |_: &mut Thread, result| {
        if result != SUCCESS {
            guest::lock(&WINDOWS).extend(removed);
        }
    }
}

#[inline(never)]
fn record(thread: &mut Thread, kind: TransferKind, (count, datatype): Data, target: Option<Target>) {
    let mpi = thread.mpi;
    if target.is_some_and(|Target(_, rank)| rank == mpi.abi.proc_null) {
        return;
    }
    let world_rank = |Target(window, rank)| guest::lock(&WINDOWS).get(&mpi.key(window))?.world_rank(rank);
    let (target, bytes) = (target.and_then(world_rank), mpi.bytes(count, datatype));
    thread.events.untimed(Event::Transfer { kind, target, bytes });
}

/// Records the transfers of a call. Its request has nothing more to tell, but may share its handle with others.
fn transfer(
    transfers: [Option<(TransferKind, Data)>; 2],
    target: Option<Target>,
    request: Option<Handles>,
) -> impl After + use<> {
    move |thread: &mut Thread, result| {
        if result == SUCCESS {
            transfers.into_iter().flatten().for_each(|(kind, data)| record(thread, kind, data, target));
        }
        if let Some(request) = request {
            Request::once(None).file(&REQUESTS, thread, result, request);
        }
    }
}

pub fn access<C: Into<i64>>(
    _: &mut Thread,
    kind: TransferKind,
    count: C,
    datatype: Handle,
    target: Target,
    request: Option<Handles>,
) -> impl After + use<C> {
    transfer([Some((kind, (count.into(), datatype))), None], Some(target), request)
}

/// Gets the target's data, and combines the origin's with it unless the operation is `MPI_NO_OP`.
pub fn update<C: Into<i64>>(
    thread: &mut Thread,
    origin: (C, Handle),
    result: (C, Handle),
    op: Handle,
    target: Target,
    request: Option<Handles>,
) -> impl After + use<C> {
    let puts = thread.mpi.key(op) != thread.mpi.abi.no_op;
    let put = puts.then_some((TransferKind::Put, (origin.0.into(), origin.1)));
    transfer([put, Some((TransferKind::Get, (result.0.into(), result.1)))], Some(target), request)
}

pub fn swap(_: &mut Thread, datatype: Handle, target: Target) -> impl After + use<> {
    transfer(
        [TransferKind::Put, TransferKind::Get].map(|kind| Some((kind, (1, datatype)))),
        Some(target),
        None,
    )
}

pub fn file<C: Into<i64>>(
    _: &mut Thread,
    kind: TransferKind,
    count: C,
    datatype: Handle,
    request: Option<Handles>,
) -> impl After + use<C> {
    transfer([Some((kind, (count.into(), datatype))), None], None, request)
}

/// A blocking read, which gets less than it asks for at the end of the file.
pub fn read(thread: &mut Thread, status: &mut Statuses) -> impl After + use<> {
    let status = thread.mpi.insist_on(status, 1, &mut thread.spare_statuses);
    move |thread: &mut Thread, result| {
        if let (SUCCESS, Some(status)) = (result, thread.mpi.status_at(status, 0)) {
            let bytes = thread.mpi.received_bytes(status);
            thread.events.untimed(Event::Transfer { kind: TransferKind::FileRead, target: None, bytes });
        }
    }
}
