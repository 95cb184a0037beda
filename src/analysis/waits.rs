//! Each thread's waits: the stretches of MPI calls before the last thing that they need has begun.

use std::io;
use std::iter::Peekable;
use std::ops::Range;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::finder::Run;
use super::links::EDGE_ROWS;
use super::needs::{Bond, NEED_COLUMNS, Need, NeedRow};
use super::roles::{Role, WaitKind};
use crate::index::{
    Cursor, PathId, Shard, ShardWriter, SumTreeRef, Summable, Table, TableRef, TableWriter, Tally,
};
use crate::model::{Nanos, Progress, ThreadId, Time, TimeSpan};

const WAIT_COLUMNS: usize = 9;

/// A thread's waits do not overlap, and none is empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wait {
    pub span: TimeSpan,
    pub kind: WaitKind,
    pub latecomer: ThreadId,
    pub(super) path: PathId,
    /// The enter rows of the call, and of the latecomer's.
    pub(super) rows: (u64, Option<u64>),
    /// When this thread last waited for the latecomer, or met all in a collective.
    pub(super) since: Time,
    /// The length of the thread's earlier waits.
    pub(super) before: Nanos,
}

impl Wait {
    fn to_row(self) -> [u64; WAIT_COLUMNS] {
        let (TimeSpan { start, end }, (own_row, other_row)) = (self.span, self.rows);
        let [end, length, idle, before] =
            [end.0, (end - start).0, (start - self.since).0, self.before.0].map(|it| it as u64);
        let other_row = other_row.map_or(0, |row| row + 1);
        [
            end,
            length,
            self.kind as u64,
            self.path.0.into(),
            self.latecomer.0.into(),
            own_row,
            other_row,
            idle,
            before,
        ]
    }

    #[inline]
    fn from_row(
        [end, length, kind, path, latecomer, own_row, other_row, idle, before]: [u64; WAIT_COLUMNS],
    ) -> Self {
        let start = Time((end - length) as i64);
        Self {
            span: TimeSpan::new(start, Time(end as i64)),
            kind: WaitKind::ALL[kind as usize],
            latecomer: ThreadId(latecomer as u32),
            path: PathId(path as u32),
            rows: (own_row, other_row.checked_sub(1)),
            since: start - Nanos(idle as i64),
            before: Nanos(before as i64),
        }
    }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct ThreadTables {
    pub needs: TableRef<NEED_COLUMNS>,
    waits: TableRef<WAIT_COLUMNS>,
    sums: SumTreeRef<4>,
}

impl ThreadTables {
    /// Takes the thread's rows from `sorted`.
    pub fn write(
        run: &Run,
        thread: ThreadId,
        sorted: &mut Peekable<impl Iterator<Item = [u64; 7]>>,
        shard: &ShardWriter,
        progress: &Progress,
    ) -> io::Result<Self> {
        let (mut needs, mut waits) = (TableWriter::new(shard), TableWriter::new(shard));
        let is_own = |row: &[u64; 7]| row[0] == u64::from(thread.0);
        let Some(mut calls) = run.calls(thread).filter(|_| sorted.peek().is_some_and(is_own)) else {
            return Ok(Self::default());
        };
        let init = calls.find(0..calls.rows.min(EDGE_ROWS), Role::Init);
        let mut met_all = init.map_or(calls.calls.thread.span.start, |init| init.span.end);
        let (mut met, mut before, mut done_until) = (FxHashMap::<ThreadId, Time>::default(), Nanos::ZERO, 0);
        let mut of_call = Vec::new();
        while let Some(&[_, enter, ..]) = sorted.peek().filter(|row| is_own(row)) {
            of_call.clear();
            while let Some([_, _, need @ ..]) = sorted.next_if(|row| is_own(row) && row[1] == enter) {
                of_call.push(Need::from_columns(need, Time::ZERO));
            }
            // A call that MPI itself makes is covered by the one around it.
            let Some(call) = calls.holding(enter).filter(|_| enter >= done_until) else { continue };
            done_until = call.leave;
            of_call.sort_unstable_by_key(|need| {
                (need.kind, std::cmp::Reverse(need.source.time), need.source.thread)
            });

            let mut start = call.span.start;
            for &need in &of_call {
                needs.push(NeedRow { end: call.span.end, enter, need }.to_row())?;
                if needs.rows().is_multiple_of(1 << 14) {
                    progress.advance(1 << 14).map_err(io::Error::other)?;
                }
                let (latecomer, end) = (need.source.thread, need.source.time.min(call.span.end));
                if need.bond == Bond::Blocks && start < end {
                    let since = met.insert(latecomer, end).unwrap_or(met_all).max(met_all).min(start);
                    let (span, rows) = (TimeSpan::new(start, end), (enter, need.source.row));
                    waits.push(
                        Wait { span, kind: need.kind, latecomer, path: call.path, rows, since, before }
                            .to_row(),
                    )?;
                    (before, start) = (before + span.length(), end);
                }
                if need.bond == Bond::Blocks && matches!(need.kind, WaitKind::Barrier | WaitKind::AllToAll) {
                    met_all = start;
                }
            }
        }
        Ok(Self { needs: needs.finish()?, waits: waits.finish()?, sums: SumTreeRef::default() })
    }

    /// `written` holds the tables.
    pub fn sum(&mut self, written: &Shard, shard: &ShardWriter, progress: &Progress) -> io::Result<()> {
        if self.wait_count() > 0 {
            self.sums = SumTreeRef::build(&ByPathAndKind(self.waits.open(written)), shard, progress)?;
        }
        Ok(())
    }

    pub fn wait_count(&self) -> u64 {
        self.waits.rows()
    }

    pub fn waits<'a>(&self, shard: &'a Shard) -> Waits<'a> {
        let table = self.waits.open(shard);
        Waits { shard, table, cursor: table.cursor(), sums: self.sums }
    }
}

struct ByPathAndKind<'a>(Table<'a, WAIT_COLUMNS>);

fn key(path: PathId, kind: WaitKind) -> u64 {
    u64::from(path.0) << 3 | kind as u64
}

impl Summable<2> for ByPathAndKind<'_> {
    fn rows(&self) -> u64 {
        self.0.rows()
    }

    fn scan(&self, rows: Range<u64>, tally: &mut Tally<2>) {
        let mut cursor = self.0.cursor();
        for row in rows {
            tally.add(cursor.get(row, 3) << 3 | cursor.get(row, 2), [cursor.get(row, 1), 1]);
        }
    }
}

pub(super) struct Waits<'a> {
    shard: &'a Shard,
    table: Table<'a, WAIT_COLUMNS>,
    cursor: Cursor<'a, WAIT_COLUMNS>,
    sums: SumTreeRef<4>,
}

impl Waits<'_> {
    pub fn count(&self) -> u64 {
        self.table.rows()
    }

    #[inline]
    pub fn get(&mut self, number: u64) -> Wait {
        Wait::from_row(self.cursor.row(number))
    }

    #[inline]
    pub fn end_of(&mut self, number: u64) -> Time {
        Time(self.cursor.get(number, 0) as i64)
    }

    /// How many waits have ended by `time`.
    pub fn ended_by(&mut self, time: Time) -> u64 {
        self.cursor.seek(0..self.table.rows(), time.0.saturating_add(1).max(0) as u64)
    }

    pub fn overlapping(&mut self, window: TimeSpan) -> Range<u64> {
        let (first, last) = (self.ended_by(window.start), self.ended_by(window.end));
        let reaches_in = last < self.count() && self.get(last).span.start < window.end;
        if window.is_empty() { 0..0 } else { first..last + u64::from(reaches_in) }
    }

    /// All waiting up to `time`.
    pub fn total_until(&mut self, time: Time) -> Nanos {
        let Some(last) = self.count().checked_sub(1) else { return Nanos::ZERO };
        let number = self.ended_by(time).min(last);
        let wait = self.get(number);
        wait.before + wait.span.clip(TimeSpan::new(Time::ZERO, time)).length()
    }

    /// The time within `window` and the count of the waits `numbers`, which overlap it, by path and kind.
    pub fn totals(&mut self, numbers: Range<u64>, window: TimeSpan) -> Vec<(PathId, WaitKind, Nanos, u64)> {
        let mut tally = Tally::default();
        self.sums.sum(self.shard, &ByPathAndKind(self.table), numbers.clone(), &mut tally);
        let mut edges = numbers;
        for number in [edges.next(), edges.next_back()].into_iter().flatten() {
            let wait = self.get(number);
            let cut_off = wait.span.clip(window).length() - wait.span.length();
            tally.add(key(wait.path, wait.kind), [cut_off.0 as u64, 0]);
        }
        let total = |(key, [time, count]): (u64, [u64; 2])| {
            (PathId((key >> 3) as u32), WaitKind::ALL[key as usize & 7], Nanos(time as i64), count)
        };
        tally.iter().map(total).collect()
    }
}
