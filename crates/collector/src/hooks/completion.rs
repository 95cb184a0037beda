//! Calls that end requests: the waits, the tests, and their kin.

use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;

use trace_format::Outcome;

use super::operation::{HAS_CANCELLED, REQUESTS, Request};
use crate::call::After;
use crate::mpi::{Array, Handles, Mpi, SUCCESS, Status, Statuses};
use crate::requests::{Horizon, Named, Table};
use crate::thread::Thread;

/// A test's flag. A wait has none.
type Flag = Option<Array<c_int>>;

pub(super) fn named(mpi: &Mpi, table: &Table<Request>, handles: Handles, index: usize) -> Option<Named> {
    Some(Named {
        handle: mpi.handle_at(handles, index)?,
        place: mpi.place(handles, index),
        horizon: table.horizon(),
    })
}

/// The requests of the current call. Their handles are in [`Thread::requests`].
#[derive(Clone, Copy)]
struct Awaited {
    variables: Handles,
    statuses: Statuses,
    horizon: Horizon,
}

impl Awaited {
    #[inline(always)]
    fn note(
        thread: &mut Thread,
        count: c_int,
        variables: Handles,
        statuses: &mut Statuses,
        has_many: bool,
    ) -> Self {
        let (mpi, count) = (thread.mpi, count.max(0) as usize);
        thread.requests.clear();
        thread.requests.extend((0..count).map_while(|index| mpi.handle_at(variables, index)));
        let status_count = if has_many { count.max(1) } else { 1 };
        let statuses = mpi.insist_on(statuses, status_count, &mut thread.spare_statuses);
        Self { variables, statuses, horizon: REQUESTS.horizon() }
    }

    fn complete(self, thread: &mut Thread, index: usize, code: c_int, status: Option<Status>) {
        let mpi = thread.mpi;
        let Some(&handle) = thread.requests.get(index).filter(|&&handle| handle != mpi.abi.request_null)
        else {
            return;
        };
        let named = Named { handle, place: mpi.place(self.variables, index), horizon: self.horizon };
        let Some(Request { active, also, .. }) =
            REQUESTS.update(named, Request::take_posted, |request| request.persistent.is_some())
        else {
            return;
        };
        if let Some(posted) = active {
            posted.complete(thread, code, status);
        }
        if let Some(posted) = also {
            posted.complete(thread, code, status);
        }
    }

    /// Completes the request at each index, with the status at the same position.
    fn complete_each(self, thread: &mut Thread, result: c_int, indices: impl Iterator<Item = usize>) {
        let mpi = thread.mpi;
        for (position, index) in indices.enumerate() {
            let status = mpi.status_at(self.statuses, position);
            let code = status.filter(|_| result != SUCCESS).map_or(SUCCESS, |status| status.error);
            if code == SUCCESS || mpi.error_class(code) != mpi.abi.err_pending {
                self.complete(thread, index, code, status);
            }
        }
    }

    /// Whether MPI has freed that request. After an error, nothing else tells that it has ended.
    fn is_gone(self, mpi: &Mpi, index: usize) -> bool {
        mpi.handle_at(self.variables, index) == Some(mpi.abi.request_null)
    }
}

#[inline(always)]
fn is_set(flag: Flag) -> bool {
    flag.is_none_or(|flag| flag.get(0).is_some_and(|flag| flag != 0))
}

/// Whether a call for many requests has filled in its results.
#[inline(always)]
fn has_results(mpi: &Mpi, result: c_int) -> bool {
    result == SUCCESS || mpi.error_class(result) == mpi.abi.err_in_status
}

#[inline]
pub fn one(thread: &mut Thread, request: Handles, flag: Flag, status: &mut Statuses) -> impl After + use<> {
    let awaited = Awaited::note(thread, 1, request, status, false);
    move |thread: &mut Thread, result| {
        let mpi = thread.mpi;
        if if mpi.took_place(result) { is_set(flag) } else { awaited.is_gone(mpi, 0) } {
            awaited.complete(thread, 0, result, mpi.status_at(awaited.statuses, 0));
        }
    }
}

/// With nothing to complete, a test too sets the index to `MPI_UNDEFINED`, so its flag adds nothing.
#[inline]
pub fn any(
    thread: &mut Thread,
    count: c_int,
    requests: Handles,
    index: Array<c_int>,
    status: &mut Statuses,
) -> impl After + use<> {
    let awaited = Awaited::note(thread, count, requests, status, false);
    move |thread: &mut Thread, result| {
        let mpi = thread.mpi;
        if let Some(index) = index.get(0).filter(|index| (0..count).contains(index))
            && (mpi.took_place(result) || awaited.is_gone(mpi, index as usize))
        {
            awaited.complete(thread, index as usize, result, mpi.status_at(awaited.statuses, 0));
        }
    }
}

#[inline]
pub fn all(
    thread: &mut Thread,
    count: c_int,
    requests: Handles,
    flag: Flag,
    statuses: &mut Statuses,
) -> impl After + use<> {
    let awaited = Awaited::note(thread, count, requests, statuses, true);
    move |thread: &mut Thread, result| {
        if has_results(thread.mpi, result) && (is_set(flag) || result != SUCCESS) {
            awaited.complete_each(thread, result, 0..thread.requests.len());
        }
    }
}

#[inline]
pub fn some(
    thread: &mut Thread,
    count: c_int,
    requests: Handles,
    completed: Array<c_int>,
    indices: Array<c_int>,
    statuses: &mut Statuses,
) -> impl After + use<> {
    let awaited = Awaited::note(thread, count, requests, statuses, true);
    move |thread: &mut Thread, result| {
        if has_results(thread.mpi, result) {
            let completed = completed.get(0).map_or(0, |completed| completed.min(count).max(0) as usize);
            let indices = (0..completed).map_while(|position| indices.get(position)?.try_into().ok());
            awaited.complete_each(thread, result, indices);
        }
    }
}

pub fn cancel(thread: &mut Thread) -> impl After + use<> {
    HAS_CANCELLED.store(true, Relaxed);
    super::nothing(thread)
}

pub fn free(thread: &mut Thread, request: Handles) -> impl After + use<> {
    let named = named(thread.mpi, &REQUESTS, request, 0);
    move |thread: &mut Thread, result| {
        if let (SUCCESS, Some(named)) = (result, named)
            && let Some(request) = REQUESTS.update(named, Request::take_posted, |_| false)
        {
            request.finish(thread, Outcome::Freed);
        }
    }
}
