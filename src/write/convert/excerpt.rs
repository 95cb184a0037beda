//! What lies in the time window. Every format takes it from here, so all agree on the edges.
//!
//! Times stay as recorded, so that what began before the window keeps its order. They are clamped when written.

use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::index::{CallPath, OperationList, PathId, ThreadCalls};
use crate::model::{Definitions, Message, Participation, Progress, Rank, SiteId, ThreadId, Time, TimeSpan};
use crate::query::Trace;
use crate::source::Location;
use crate::write::draft::Draft;

pub struct Excerpt<'a> {
    pub trace: &'a Trace,
    pub definitions: &'a Definitions,
    pub window: TimeSpan,
    pub progress: &'a Progress,
    cut_messages: AtomicU64,
    cut_collectives: AtomicU64,
}

#[derive(Clone, Copy)]
pub enum Change {
    /// The thread's recorded time begins.
    Begin,
    Enter(PathId),
    Leave(PathId),
    End,
}

/// A change, and its row among the thread's steps.
pub struct Turn {
    pub time: Time,
    pub row: u64,
    pub change: Change,
}

impl<'a> Excerpt<'a> {
    pub fn new(trace: &'a Trace, window: TimeSpan, progress: &'a Progress) -> Self {
        let (definitions, cut_messages, cut_collectives) =
            (&*trace.catalog().definitions, 0.into(), 0.into());
        Self { trace, definitions, window, progress, cut_messages, cut_collectives }
    }

    /// `span` includes its end, but touching the window's start is not enough.
    pub fn overlaps(&self, span: TimeSpan) -> bool {
        self.window.contains(span.start) || (span.start < self.window.start && self.window.start < span.end)
    }

    pub fn clamp(&self, time: Time) -> Time {
        time.clamp(self.window.start, self.window.end)
    }

    /// How many messages and collectives have been left out at the edges.
    pub fn cut(&self) -> (u64, u64) {
        (self.cut_messages.load(Relaxed), self.cut_collectives.load(Relaxed))
    }

    pub fn call(&self, path: PathId) -> &'a CallPath {
        &self.trace.index.contents.paths[path]
    }

    pub fn ranks(&self) -> impl Iterator<Item = Rank> + use<> {
        (0..self.definitions.rank_count()).map(Rank)
    }

    pub fn threads(&self) -> impl Iterator<Item = ThreadId> + use<> {
        (0..self.definitions.threads.len() as u32).map(ThreadId)
    }

    /// By thread, its place when they are listed rank by rank.
    pub fn thread_positions(&self) -> Vec<u64> {
        let mut positions = vec![0; self.definitions.threads.len()];
        self.trace
            .catalog()
            .ranks
            .iter()
            .flatten()
            .zip(0..)
            .for_each(|(thread, position)| positions[thread.index()] = position);
        positions
    }

    /// By site, the line of the user's own call.
    pub fn calling_lines(&self) -> io::Result<Vec<Option<Location>>> {
        let line = |site| {
            self.pace()?;
            Ok(self
                .trace
                .sources()
                .stack(SiteId(site))
                .into_iter()
                .next()
                .and_then(|frame| frame.location.ok()))
        };
        (0..self.definitions.sites.len() as u32).map(line).collect()
    }

    /// A new file, as private as the trace.
    pub fn create<'p>(&self, path: &'p Path) -> io::Result<Draft<'p>> {
        Draft::new(path, &self.trace.catalog().path)
    }

    fn calls(&self, thread: ThreadId) -> Option<ThreadCalls<'a>> {
        self.trace.index.calls(thread).filter(|calls| self.overlaps(calls.thread.span))
    }

    /// About how many turns all threads have.
    pub fn turn_count(&self) -> u64 {
        let steps = self.threads().filter_map(|thread| self.calls(thread)).map(ThreadCalls::steps);
        steps.map(|steps| steps.seek(self.window.end) - steps.seek(self.window.start)).sum()
    }

    /// The enter and the leave of each call that overlaps the window, well nested.
    pub fn turns(&self, thread: ThreadId) -> impl Iterator<Item = Turn> + use<'a> {
        let (window, paths) = (self.window, &self.trace.index.contents.paths);
        self.calls(thread).into_iter().flat_map(move |calls| {
            let steps = calls.steps();
            let (mut cursor, last) = (steps.cursor(), steps.count() - 1);
            let end = steps.seek(window.end).clamp(1, last);
            let leaves_at_edge = |&row: &u64| {
                let step = cursor.step(row);
                !step.enters && step.time == window.start
            };
            let first = steps.seek(window.start).clamp(1, end);
            let first = first + (first..end).take_while(leaves_at_edge).count() as u64;

            let turn = move |row, change| Turn { time: steps.cursor().step(row).time, row, change };
            let open_before = |row: u64| {
                let open =
                    paths.chain(steps.cursor().step(row - 1).path).filter(|&path| path != PathId::ROOT);
                open.map(|path| (path, calls.call_around(row - 1, path))).collect::<Vec<_>>().into_iter()
            };
            let opening =
                open_before(first).rev().map(move |(path, rows)| turn(rows.start, Change::Enter(path)));
            let closing = open_before(end).map(move |(path, rows)| turn(rows.end, Change::Leave(path)));
            let mut current = cursor.step(first - 1).path;
            let within = (first..end).map(move |row| {
                let step = cursor.step(row);
                let left = std::mem::replace(&mut current, step.path);
                let change = if step.enters { Change::Enter(step.path) } else { Change::Leave(left) };
                Turn { time: step.time, row, change }
            });
            let (begin, end) = (turn(0, Change::Begin), turn(last, Change::End));
            [begin].into_iter().chain(opening).chain(within).chain(closing).chain([end])
        })
    }

    /// About how many messages `sender` has.
    pub fn message_count(&self, sender: Rank) -> u64 {
        self.trace
            .index
            .sent_by(sender)
            .near(self.window)
            .map(|(_, numbers)| numbers.end - numbers.start)
            .sum()
    }

    /// The messages that depart and arrive in the window, in no order. To be taken once for each sender.
    pub fn messages(&self, sender: Rank) -> impl Iterator<Item = Message> {
        let near = self.trace.index.sent_by(sender).near(self.window).flat_map(|(list, numbers)| {
            let mut cursor = list.cursor();
            numbers.map(move |number| cursor.message(number))
        });
        near.filter(|message| {
            let ends = message.departure().into_iter().chain(message.arrival());
            let flight =
                ends.map(|end| TimeSpan::new(end.time, end.time)).reduce(TimeSpan::hull).unwrap_or_default();
            let is_within = self.window.contains(flight.start) && self.window.contains(flight.end);
            if !is_within && self.overlaps(flight) {
                self.cut_messages.fetch_add(1, Relaxed);
            }
            is_within
        })
    }

    /// An operation's members by rank, if each of them is in it during the window. To be taken once.
    pub fn members(&self, list: OperationList, number: u64) -> Option<Vec<Participation>> {
        let operation = list.operation(number);
        let members: Vec<_> = self.overlaps(operation.span).then(|| operation.all_members().collect())?;
        let is_whole = members.iter().all(|Participation { operation, .. }| {
            self.overlaps(TimeSpan::new(operation.posted.time, operation.completed.time))
        });
        self.cut_collectives.fetch_add(u64::from(!is_whole), Relaxed);
        is_whole.then_some(members)
    }

    /// Fails once the conversion is cancelled.
    pub fn pace(&self) -> io::Result<Pace<'a>> {
        self.progress.check()?;
        Ok(Pace { progress: self.progress, untold: 0 })
    }
}

/// Counts a loop's work, and tells the shared progress of it now and then.
pub struct Pace<'a> {
    progress: &'a Progress,
    untold: u64,
}

impl Pace<'_> {
    #[inline]
    pub fn step(&mut self) -> io::Result<()> {
        self.untold += 1;
        if self.untold < 1024 {
            return Ok(());
        }
        self.progress.advance(std::mem::take(&mut self.untold)).map_err(io::Error::other)
    }
}

impl Drop for Pace<'_> {
    fn drop(&mut self) {
        let _ = self.progress.advance(self.untold);
    }
}
