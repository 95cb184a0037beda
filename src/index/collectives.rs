//! Collective operations by time, each pointing at its members' rows.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::rows::{PARTICIPATION_COLUMNS, participation};
use super::store::{Shard, SpanSetRef, Summable, Table, TableRef, Tally};
use crate::model::{FunctionId, Nanos, Participation, Rank, Time, TimeSpan};

/// First entry, length up to the last exit, first member's row, number of members.
pub(super) const OPERATION_COLUMNS: usize = 4;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct CollectivesRef {
    pub count: u64,
    pub(super) members: TableRef<PARTICIPATION_COLUMNS>,
    pub(super) operations: SpanSetRef<OPERATION_COLUMNS>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CollectiveTotals {
    pub rank: Rank,
    pub function: FunctionId,
    pub count: u64,
    pub total_time: Nanos,
    pub bytes_sent: u64,
    pub bytes_received: u64,
}

/// Operations of similar length, in time order.
#[derive(Clone, Copy)]
pub struct OperationList<'a> {
    pub(super) operations: Table<'a, OPERATION_COLUMNS>,
    pub(super) members: Table<'a, PARTICIPATION_COLUMNS>,
}

impl<'a> OperationList<'a> {
    pub fn operation(self, number: u64) -> CollectiveOperation<'a> {
        let [start, length, first, count] = self.operations.cursor().row(number);
        let span = TimeSpan::new(Time(start as i64), Time((start + length) as i64));
        CollectiveOperation { span, table: self.members, rows: first..first + count }
    }
}

impl Summable for OperationList<'_> {
    fn rows(&self) -> u64 {
        self.operations.rows()
    }

    fn scan(&self, rows: Range<u64>, tally: &mut Tally) {
        let mut members = self.members.cursor();
        for row in self.operations.scan(rows).flat_map(|[_, _, first, count]| first..first + count) {
            let member = participation::from_row(members.row(row));
            let time = member.operation.completed.time - member.operation.posted.time;
            let key = u64::from(member.rank.0) << 32 | u64::from(member.function.0);
            tally.add(key, [1, time.0 as u64, member.bytes_sent, member.bytes_received]);
        }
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

    /// Totals of the operations that begin in `window`, in no order.
    pub fn totals(self, window: TimeSpan) -> Vec<CollectiveTotals> {
        let mut tally = Tally::default();
        for class in self.stored.operations.classes(self.shard) {
            class.sums.sum(self.shard, &self.list(class.table), class.within(window), &mut tally);
        }
        let totals = tally.iter().map(|(key, [count, time, bytes_sent, bytes_received])| CollectiveTotals {
            rank: Rank((key >> 32) as u32),
            function: FunctionId(key as u32),
            count,
            total_time: Nanos(time as i64),
            bytes_sent,
            bytes_received,
        });
        totals.collect()
    }
}
