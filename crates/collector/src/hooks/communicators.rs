//! Calls that make, name and free communicators.

use std::ffi::c_int;

use super::collectives::{self, Barrier};
use crate::call::After;
use crate::communicators::{self, Groups, Origin};
use crate::hash;
use crate::mpi::{Handle, Handles, SUCCESS, Text};
use crate::thread::Thread;

fn register(thread: &Thread, result: c_int, origin: Option<Origin>, new: Handles) {
    if let (SUCCESS, Some(origin)) = (result, origin)
        && let Some(handle) = thread.mpi.handle_at(new, 0)
        && let Some(groups) = Groups::of(thread.mpi, handle)
    {
        communicators::add(handle, origin, groups);
    }
}

/// A call that is collective over `parent`.
pub fn derive(thread: &mut Thread, parent: Handle, new: Handles) -> impl After + use<> {
    let origin = thread.communicators.get(thread.mpi, parent).map(|parent| parent.next_child());
    let joined = collectives::blocking(thread, parent, Barrier);
    move |thread: &mut Thread, result| {
        joined(thread, result);
        register(thread, result, origin, new);
    }
}

/// MPI must not be asked about the copy before the request completes, so it gets its parent's groups.
pub fn duplicate_later(
    thread: &mut Thread,
    parent: Handle,
    new: Handles,
    request: Handles,
) -> impl After + use<> {
    let child = thread
        .communicators
        .get(thread.mpi, parent)
        .map(|parent| (parent.next_child(), parent.groups.clone()));
    let joined = collectives::immediate(thread, parent, request, Barrier);
    move |thread: &mut Thread, result| {
        joined(thread, result);
        if let (SUCCESS, Some((origin, groups))) = (result, child)
            && let Some(handle) = thread.mpi.handle_at(new, 0)
        {
            communicators::add(handle, origin, groups);
        }
    }
}

pub fn from_group(thread: &mut Thread, parent: Handle, tag: c_int, new: Handles) -> impl After + use<> {
    let origin = thread.communicators.get(thread.mpi, parent).map(|parent| parent.subgroup(tag));
    move |thread: &mut Thread, result| register(thread, result, origin, new)
}

/// The two sides have no parent in common.
pub fn between_groups(_: &mut Thread, tag: c_int, new: Handles) -> impl After + use<> {
    move |thread: &mut Thread, result| register(thread, result, Some(Origin::Groups { parent: 0, tag }), new)
}

/// Made from groups of a session, under a tag that is a text.
pub fn named(_: &mut Thread, tag: Text, new: Handles) -> impl After + use<> {
    move |thread: &mut Thread, result| {
        let tag = (result == SUCCESS).then(|| tag.read()).flatten();
        register(thread, result, tag.map(|tag| Origin::Groups { parent: hash::of_bytes(tag), tag: 0 }), new);
    }
}

/// The other side is most often another world.
pub fn connect(thread: &mut Thread, new: Handles) -> impl After + use<> {
    const NO_TAG: c_int = -1;
    between_groups(thread, NO_TAG, new)
}

pub fn set_name(_: &mut Thread, comm: Handle, name: Text) -> impl After + use<> {
    move |thread: &mut Thread, result| {
        if result == SUCCESS
            && let (Some(communicator), Some(name)) =
                (thread.communicators.get(thread.mpi, comm), name.read())
        {
            communicator.set_name(&name);
        }
    }
}

pub fn free(thread: &mut Thread, comm: Handles) -> impl After + use<> {
    let removed =
        thread.mpi.handle_at(comm, 0).and_then(|handle| Some((handle, communicators::remove(handle)?)));
    move |_: &mut Thread, result| {
        if let Some((handle, communicator)) = removed.filter(|_| result != SUCCESS) {
            communicators::restore(handle, communicator);
        }
    }
}
