//! Collective operations by time, each pointing at its members' rows.

use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::rows::{PARTICIPATION_COLUMNS, participation};
use super::store::{Shard, SpanClass, SpanSetRef, Summable, Table, TableRef, Tally};
use super::traffic::{TRAFFIC_ENTRY, TrafficTotals};
use crate::model::{CollectiveId, FunctionId, Nanos, Participation, Rank, Time, TimeSpan};

/// First entry, length up to the last exit, first member's row, number of members.
pub(super) const OPERATION_COLUMNS: usize = 4;

const MANY_MEMBERS: u64 = if cfg!(test) { 8 } else { 512 };

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct CollectivesRef {
    pub count: u64,
    pub(super) members: TableRef<PARTICIPATION_COLUMNS>,
    pub(super) operations: SpanSetRef<OPERATION_COLUMNS, TRAFFIC_ENTRY>,
}

/// Operations of similar length, in time order.
#[derive(Clone, Copy)]
pub struct OperationList<'a> {
    pub(super) operations: Table<'a, OPERATION_COLUMNS>,
    pub(super) members: Table<'a, PARTICIPATION_COLUMNS>,
}

impl<'a> OperationList<'a> {
    pub fn count(self) -> u64 {
        self.operations.rows()
    }

    pub fn operation(self, number: u64) -> CollectiveOperation<'a> {
        let [start, length, first, count] = self.operations.cursor().row(number);
        let span = TimeSpan::new(Time(start as i64), Time((start + length) as i64));
        CollectiveOperation { span, table: self.members, rows: first..first + count }
    }

    /// The first of `numbers` that begins at or after `time`.
    pub fn first_from(self, numbers: Range<u64>, time: Time) -> u64 {
        self.operations.cursor().seek(numbers, time.0 as u64)
    }

    #[inline]
    pub fn scan_members(self, operations: Range<u64>, mut take: impl FnMut(&Participation)) {
        let (mut members, mut batch) = (self.members.cursor(), Vec::new());
        let mut scan = |mut rows: Range<u64>| {
            while !rows.is_empty() {
                members.take_batch(&mut rows, &mut batch);
                batch.iter().for_each(|&row| take(&participation::from_row(row)));
            }
        };
        // The members of a communicator's operations follow each other, and are quicker to unpack together.
        let mut pending = 0..0;
        for [_, _, first, count] in self.operations.scan(operations) {
            if first != pending.end {
                scan(std::mem::replace(&mut pending, first..first));
            }
            pending.end += count;
        }
        scan(pending);
    }

    /// How many rows an operation counts as in the sum tree. A window's edges are scanned up to the next node,
    /// so operations with many members need nodes that hold fewer of them.
    fn weight(self) -> u64 {
        const SAMPLES: u64 = 16;
        let (rows, mut cursor) = (self.operations.rows(), self.operations.cursor());
        let mut sampled = (0..rows).step_by(rows.div_ceil(SAMPLES).max(1) as usize);
        if sampled.any(|row| cursor.row(row)[3] >= MANY_MEMBERS) { 8 } else { 1 }
    }
}

/// Rows of the sum tree, [`OperationList::weight`] for each operation.
pub(super) struct Weighted<'a>(OperationList<'a>, u64);

impl<'a> From<OperationList<'a>> for Weighted<'a> {
    fn from(list: OperationList<'a>) -> Self {
        Self(list, list.weight())
    }
}

impl<const N: usize> Summable<N> for Weighted<'_> {
    fn rows(&self) -> u64 {
        self.0.operations.rows() * self.1
    }

    fn scan(&self, rows: Range<u64>, tally: &mut Tally<N>) {
        self.0.scan_members(rows.start.div_ceil(self.1)..rows.end.div_ceil(self.1), |member| {
            let time = member.operation.completed.time - member.operation.posted.time;
            let key = u64::from(member.rank.0) << 32 | u64::from(member.function.0);
            tally.add(
                key,
                TrafficTotals::<N>::of_event(Some(time), [member.bytes_sent, member.bytes_received]).0,
            );
        });
    }
}

pub struct CollectiveOperation<'a> {
    /// From the first entry to the last exit.
    pub span: TimeSpan,
    table: Table<'a, PARTICIPATION_COLUMNS>,
    rows: Range<u64>,
}

impl CollectiveOperation<'_> {
    pub fn all_members(&self) -> impl Iterator<Item = Participation> {
        self.table.scan(self.rows.clone()).map(participation::from_row)
    }

    pub fn member(&self, position: u32) -> Participation {
        participation::from_row(self.table.cursor().row(self.rows.start + u64::from(position)))
    }

    pub fn members(&self, ranks: &Range<Rank>) -> impl Iterator<Item = Participation> {
        let mut cursor = self.table.cursor();
        let [first, end] = [ranks.start, ranks.end]
            .map(|rank| cursor.search(self.rows.clone(), participation::RANK, rank.0.into()));
        self.table.scan(first..end).map(participation::from_row)
    }
}

#[derive(Clone, Copy)]
pub struct AllCollectives<'a> {
    pub(super) shard: &'a Shard,
    pub(super) stored: &'a CollectivesRef,
}

impl<'a> AllCollectives<'a> {
    pub fn count(self) -> u64 {
        self.stored.count
    }

    fn list(self, operations: Table<'a, OPERATION_COLUMNS>) -> OperationList<'a> {
        OperationList { operations, members: self.stored.members.open(self.shard) }
    }

    /// Lists that hold every operation under way in `window`.
    pub fn near(self, window: TimeSpan) -> impl Iterator<Item = (OperationList<'a>, Range<u64>)> {
        self.stored
            .operations
            .classes(self.shard)
            .map(move |class| (self.list(class.table), class.near(window)))
    }

    /// The operation with this id, which is under way at some time in `span`, or at its end.
    pub fn find(self, id: CollectiveId, span: TimeSpan) -> Option<CollectiveOperation<'a>> {
        let near = self.near(TimeSpan::new(span.start, span.end + Nanos(1)));
        let mut operations =
            near.flat_map(|(list, numbers)| numbers.map(move |number| list.operation(number)));
        operations.find(|it| it.all_members().next().is_some_and(|first| first.collective == id))
    }

    /// Each is in the order in which its operations begin.
    pub fn lists(self) -> impl Iterator<Item = OperationList<'a>> {
        self.stored.operations.classes(self.shard).map(move |class| self.list(class.table))
    }

    /// The operations that begin in `window`.
    pub fn within(self, window: TimeSpan) -> impl Iterator<Item = (OperationList<'a>, Range<u64>)> {
        let classes = self.stored.operations.classes(self.shard);
        classes.map(move |class| (self.list(class.table), class.within(window)))
    }

    /// How many members an operation has on average, and one at least.
    pub fn usual_members(self) -> u64 {
        (self.stored.members.rows() / self.count().max(1)).max(1)
    }

    /// Totals of the operations that begin in `window`, in no order. A rank and function may come up several times.
    pub fn totals<const N: usize>(self, window: TimeSpan) -> Vec<(Rank, FunctionId, TrafficTotals<N>)> {
        let classes: Vec<_> = self.stored.operations.classes(self.shard).collect();
        let sum = |class: SpanClass<'a, OPERATION_COLUMNS, TRAFFIC_ENTRY>| {
            let (source, rows) = (Weighted::from(self.list(class.table)), class.within(window));
            let mut tally = Tally::default();
            class.sums.sum(self.shard, &source, rows.start * source.1..rows.end * source.1, &mut tally);
            let keyed =
                |(key, totals)| (Rank((key >> 32) as u32), FunctionId(key as u32), TrafficTotals(totals));
            tally.iter().map(keyed).collect::<Vec<_>>()
        };
        classes.into_par_iter().flat_map_iter(sum).collect()
    }
}
