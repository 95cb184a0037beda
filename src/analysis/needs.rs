//! A need: an MPI call cannot end before another thread has entered some call, its *source*.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::finder::MpiCall;
use super::roles::WaitKind;
use crate::index::{CollectiveOperation, OperationList};
use crate::index::{difference, undo_difference};
use crate::model::{Definitions, Moment, Participation, ThreadId, Time, TimeSpan};
use crate::query::Trace;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Source {
    pub thread: ThreadId,
    pub time: Time,
    /// Of the call's enter. `None` where the thread's calls are missing.
    pub row: Option<u64>,
}

impl Source {
    pub fn of(posted: Moment, call: Option<MpiCall>) -> Self {
        Self {
            thread: posted.thread,
            time: call.map_or(posted.time, |call| call.span.start),
            row: call.map(|call| call.enter),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Bond {
    /// The call waits for it.
    Blocks,
    /// The call tests for it, which is no waiting, but cannot succeed earlier.
    Polls,
    /// A small send whose receive was there first. It would have gone on without.
    Eager,
    /// A send that ended before its receive was posted.
    Buffered,
}

/// A collective operation: its list among the index's, and its number in that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct OperationId(u64);

pub(super) struct Operations<'a>(pub Vec<(OperationList<'a>, u64)>);

impl<'a> Operations<'a> {
    pub fn of(trace: &'a Trace) -> Self {
        Self(
            trace
                .index
                .collectives()
                .near(TimeSpan::ALL)
                .map(|(list, numbers)| (list, numbers.end))
                .collect(),
        )
    }

    pub fn get(&self, OperationId(id): OperationId) -> CollectiveOperation<'a> {
        self.0[id as usize % 32].0.operation(id / 32)
    }
}

/// Puts `items`, each of some member of an operation, in the order of its communicator.
pub(super) fn sort_by_position<T>(
    items: &mut [T],
    definitions: &Definitions,
    member: impl Fn(&T) -> &Participation,
) {
    let Some(first) = items.first() else { return };
    let order = &definitions[member(first).collective.communicator].members;
    let positions: FxHashMap<_, _> = order.iter().zip(0_u32..).collect();
    items.sort_by_key(|item| positions.get(&member(item).rank).copied());
}

impl OperationId {
    pub fn new(list: usize, number: u64) -> Self {
        Self(number * 32 + list as u64)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Need {
    pub kind: WaitKind,
    pub bond: Bond,
    /// Of several, the last to arrive in the recorded run.
    pub source: Source,
    /// Where the call needs every member of an operation, or in a scan all before its own.
    pub all_of: Option<OperationId>,
}

impl Need {
    /// `base` is near the source's time, which lets that pack well.
    #[inline]
    pub fn to_columns(self, base: Time) -> [u64; 5] {
        let Source { thread, time, row } = self.source;
        let (kind, lead) =
            ((self.kind as u64) << 2 | self.bond as u64, difference(time.0 as u64, base.0 as u64));
        let operation = self.all_of.map_or(0, |OperationId(id)| id + 1);
        [kind, thread.0.into(), lead, row.map_or(0, |row| row + 1), operation]
    }

    #[inline]
    pub fn from_columns([kind, thread, lead, row, operation]: [u64; 5], base: Time) -> Self {
        let time = Time(undo_difference(lead, base.0 as u64) as i64);
        Self {
            kind: WaitKind::ALL[kind as usize >> 2],
            bond: [Bond::Blocks, Bond::Polls, Bond::Eager, Bond::Buffered][kind as usize & 3],
            source: Source { thread: ThreadId(thread as u32), time, row: row.checked_sub(1) },
            all_of: operation.checked_sub(1).map(OperationId),
        }
    }
}

/// A row of a thread's table of needs, which is sorted by time: the call's end and its enter row, then the need.
pub(super) const NEED_COLUMNS: usize = 7;

#[derive(Clone, Copy)]
pub(super) struct NeedRow {
    pub end: Time,
    pub enter: u64,
    pub need: Need,
}

impl NeedRow {
    #[inline]
    pub fn to_row(self) -> [u64; NEED_COLUMNS] {
        let [a, b, c, d, e] = self.need.to_columns(self.end);
        [self.end.0 as u64, self.enter, a, b, c, d, e]
    }

    #[inline]
    pub fn from_row([end, enter, need @ ..]: [u64; NEED_COLUMNS]) -> Self {
        let end = Time(end as i64);
        Self { end, enter, need: Need::from_columns(need, end) }
    }
}

/// For each slice of the run, how far back the calls that end in it or later reach. A replay forgets all before.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Reach {
    slice_bits: u32,
    oldest: Vec<AtomicI64>,
}

impl Reach {
    pub fn new(run: TimeSpan) -> Self {
        let slice_bits = (run.end.0.max(1).ilog2() + 1).saturating_sub(12);
        Self { slice_bits, oldest: (0..=run.end.0 >> slice_bits).map(|_| i64::MAX.into()).collect() }
    }

    #[inline]
    fn slice(&self, time: Time) -> &AtomicI64 {
        &self.oldest[((time.0 >> self.slice_bits) as usize).min(self.oldest.len() - 1)]
    }

    #[inline]
    pub fn note(&self, end: Time, source: Time) {
        if source.0 < self.slice(end).load(Relaxed) {
            self.slice(end).fetch_min(source.0, Relaxed);
        }
    }

    pub fn finish(&mut self) {
        let mut later = i64::MAX;
        for slice in self.oldest.iter_mut().rev().map(AtomicI64::get_mut) {
            later = later.min(*slice);
            *slice = later;
        }
    }

    #[inline]
    pub fn oldest(&self, now: Time) -> Time {
        Time(self.slice(now).load(Relaxed))
    }
}
