//! Finds MPI calls by time, quickest near the last one that was found.

use rustc_hash::FxHashMap;

use super::roles::Role;
use crate::index::{PathId, Paths, Step, StepCursor, ThreadCalls};
use crate::model::{Definitions, Moment, ThreadId, Time, TimeClass, TimeSpan};
use crate::query::Trace;

/// A trace, with what the analysis asks of it all the time.
pub(super) struct Run<'a> {
    pub trace: &'a Trace,
    pub definitions: &'a Definitions,
    pub paths: &'a Paths,
    /// By function.
    pub roles: &'a [Role],
}

impl<'a> Run<'a> {
    pub fn new(trace: &'a Trace, roles: &'a [Role]) -> Self {
        Self { trace, definitions: &trace.catalog().definitions, paths: &trace.index.contents.paths, roles }
    }

    #[inline]
    pub fn role(&self, path: PathId) -> Role {
        self.roles[self.paths[path].function.index()]
    }

    pub fn threads(&self) -> impl Iterator<Item = ThreadId> + use<> {
        (0..self.definitions.threads.len() as u32).map(ThreadId)
    }

    pub fn calls(&'a self, thread: ThreadId) -> Option<Calls<'a>> {
        let calls = self.trace.index.calls(thread)?;
        Some(Calls { run: self, calls, cursor: calls.steps().cursor(), rows: calls.steps().count(), near: 0 })
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct MpiCall {
    /// Rows of the thread's steps.
    pub enter: u64,
    pub leave: u64,
    pub span: TimeSpan,
    pub path: PathId,
    pub role: Role,
}

/// Of several calls that touch one time, which to take.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Prefer {
    First,
    Last,
}

pub(super) struct Calls<'a> {
    run: &'a Run<'a>,
    pub calls: ThreadCalls<'a>,
    cursor: StepCursor<'a>,
    pub rows: u64,
    near: u64,
}

impl Calls<'_> {
    #[inline]
    pub fn step(&mut self, row: u64) -> Step {
        self.cursor.step(row)
    }

    /// The first row at or after `time`.
    #[inline]
    pub fn seek(&mut self, time: Time) -> u64 {
        const LOOKED_AT: u64 = 12;
        let near = self.near.min(self.rows - 1);
        self.near = if self.step(near).time < time {
            let end = self.rows.min(near + LOOKED_AT);
            let found = (near + 1..end).find(|&row| self.step(row).time >= time);
            found.unwrap_or_else(|| self.cursor.seek(end..self.rows, time))
        } else {
            let start = near.saturating_sub(LOOKED_AT);
            let found = (start..near).rev().find(|&row| self.step(row).time < time);
            found.map_or_else(|| self.cursor.seek(0..start, time), |row| row + 1)
        };
        self.near
    }

    /// The MPI call that the thread is in after `row`.
    #[inline]
    pub fn holding(&mut self, row: u64) -> Option<MpiCall> {
        let (step, run) = (self.step(row), self.run);
        let (mut path, mut role) = (step.path, run.role(step.path));
        if role == Role::NotMpi {
            // The collector's own writing may interrupt a call.
            let interrupts = run.definitions[run.paths[path].function].class == TimeClass::Overhead;
            path = run.paths[path].parent;
            role = Some(run.role(path)).filter(|&role| interrupts && role != Role::NotMpi)?;
        } else if let next = self.step(row + 1)
            && step.enters
            && next.path == run.paths[path].parent
        {
            return Some(MpiCall {
                enter: row,
                leave: row + 1,
                span: TimeSpan::new(step.time, next.time),
                path,
                role,
            });
        }
        let rows = self.calls.call_around(row, path);
        let span = TimeSpan::new(self.step(rows.start).time, self.step(rows.end).time);
        Some(MpiCall { enter: rows.start, leave: rows.end, span, path, role })
    }

    /// One call ends where the next begins, and coarse clocks give calls no length. One whose role `fits` comes first.
    #[inline]
    pub fn at(&mut self, time: Time, prefer: Prefer, fits: impl Fn(Role) -> bool) -> Option<MpiCall> {
        const MOST_AT_ONE_TIME: u64 = 256;
        let (first, mut best) = (self.seek(time), None::<MpiCall>);
        for row in first.saturating_sub(1)..(self.rows - 1).min(first + MOST_AT_ONE_TIME) {
            if row >= first && self.step(row).time > time {
                break;
            }
            let Some(call) = self.holding(row) else { continue };
            if fits(call.role) && prefer == Prefer::First {
                return Some(call);
            }
            if fits(call.role) || best.is_none_or(|best| !fits(best.role) && prefer == Prefer::Last) {
                best = Some(call);
            }
        }
        best
    }

    /// The first call with `role` among `rows`.
    pub fn find(&mut self, mut rows: impl Iterator<Item = u64>, role: Role) -> Option<MpiCall> {
        let row = rows.find(|&row| self.run.role(self.cursor.step(row).path) == role)?;
        self.holding(row)
    }
}

/// The calls of whichever threads come up.
pub(super) struct Finder<'a> {
    run: &'a Run<'a>,
    threads: FxHashMap<ThreadId, Option<Calls<'a>>>,
}

impl<'a> Finder<'a> {
    pub fn new(run: &'a Run<'a>) -> Self {
        Self { run, threads: FxHashMap::default() }
    }

    #[inline]
    pub fn of(&mut self, thread: ThreadId) -> Option<&mut Calls<'a>> {
        self.threads.entry(thread).or_insert_with(|| self.run.calls(thread)).as_mut()
    }

    #[inline]
    pub fn at(&mut self, moment: Moment, prefer: Prefer, fits: impl Fn(Role) -> bool) -> Option<MpiCall> {
        self.of(moment.thread)?.at(moment.time, prefer, fits)
    }
}
