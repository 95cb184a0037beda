//! Follows one thread's call stack, and turns its events into well-nested steps.

use std::io;
use std::sync::Mutex;

use rustc_hash::FxHashMap;

use super::faults::{Fault, Faults};
use crate::index::calls::{LONG_CALL_ROWS, Step, ThreadRef};
use crate::index::manifest::ShardId;
use crate::index::store::{ShardWriter, TableWriter};
use crate::index::{PathId, Paths};
use crate::model::limits::{MAX_CALL_DEPTH, MAX_TIME};
use crate::model::{CallChange, CallEvent, FunctionId, Moment, Nanos, SiteId, ThreadId, Time, TimeSpan};

type PathKey = (PathId, FunctionId, SiteId);
type PathIds = FxHashMap<PathKey, PathId>;

#[derive(Default)]
pub struct SharedPaths(Mutex<(Paths, PathIds)>);

impl SharedPaths {
    pub fn child(&self, key @ (parent, function, site): PathKey) -> PathId {
        let (paths, ids) = &mut *self.0.lock().unwrap();
        *ids.entry(key).or_insert_with(|| paths.add(parent, function, site))
    }

    pub fn into_paths(self) -> Paths {
        self.0.into_inner().unwrap().0
    }
}

/// What the stacks of one worker share.
pub struct StackContext<'a> {
    shared: &'a SharedPaths,
    /// Spares the lock for every path but a new one.
    known: PathIds,
    /// By path, the one that was entered next the last time. In a loop that spares the hashing too.
    successors: Vec<(PathKey, PathId)>,
    last_entered: PathId,
    pub faults: Faults,
    pub events: u64,
}

impl<'a> StackContext<'a> {
    pub fn new(shared: &'a SharedPaths) -> Self {
        Self {
            shared,
            known: PathIds::default(),
            successors: Vec::new(),
            last_entered: PathId::ROOT,
            faults: Faults::default(),
            events: 0,
        }
    }

    #[inline(always)]
    fn child(&mut self, parent: PathId, function: FunctionId, site: SiteId) -> PathId {
        let key = (parent, function, site);
        self.last_entered = match self.successors.get(self.last_entered.0 as usize) {
            Some(&(expected, path)) if expected == key => path,
            _ => self.look_up(parent, function, site),
        };
        self.last_entered
    }

    #[inline(never)]
    fn look_up(&mut self, parent: PathId, function: FunctionId, site: SiteId) -> PathId {
        let (key, last) = ((parent, function, site), self.last_entered.0 as usize);
        let path = *self.known.entry(key).or_insert_with(|| self.shared.child(key));
        // Any true pair will do for the paths in between.
        self.successors.resize(self.successors.len().max(last + 1), (key, path));
        self.successors[last] = (key, path);
        path
    }
}

struct OpenCall {
    parent: PathId,
    function: FunctionId,
    enter: Time,
    enter_row: u64,
}

pub struct CallStack<'a> {
    thread: ThreadId,
    shard: ShardId,
    span: TimeSpan,
    open: Vec<OpenCall>,
    path: PathId,
    deepest: usize,
    /// Open calls beyond the depth limit.
    too_deep: u64,
    /// A gap in recording is kept as one more call on top of the stack.
    paused: bool,
    not_recorded: Nanos,
    steps: TableWriter<'a, 2>,
    long_calls: TableWriter<'a, 2>,
}

impl<'a> CallStack<'a> {
    pub fn new(first: &CallEvent, (id, shard): (ShardId, &'a ShardWriter)) -> io::Result<Self> {
        let start = first.time.clamp(Time::ZERO, MAX_TIME);
        let mut stack = Self {
            thread: first.thread,
            shard: id,
            span: TimeSpan::new(start, start),
            open: Vec::new(),
            path: PathId::ROOT,
            deepest: 0,
            too_deep: 0,
            paused: false,
            not_recorded: Nanos::ZERO,
            steps: TableWriter::new(shard),
            long_calls: TableWriter::new(shard),
        };
        stack.step(false)?;
        Ok(stack)
    }

    /// Applies events for as long as they are this thread's, and returns the rest.
    #[inline(never)]
    pub fn apply_own<'e>(
        &mut self,
        events: &'e [CallEvent],
        context: &mut StackContext,
    ) -> io::Result<&'e [CallEvent]> {
        for (number, event) in events.iter().enumerate() {
            if event.thread != self.thread {
                return Ok(&events[number..]);
            }
            let is_plain = !self.paused
                && self.span.end <= event.time
                && event.time <= MAX_TIME
                && self.open.len() < MAX_CALL_DEPTH;
            match (event.change, self.open.last()) {
                (CallChange::Enter(function, site), _) if is_plain => {
                    (self.span.end, context.events) = (event.time, context.events + 1);
                    self.push(function, site, context)?;
                }
                (CallChange::Leave(named), Some(call))
                    if is_plain && named.is_none_or(|named| named == call.function) =>
                {
                    (self.span.end, context.events) = (event.time, context.events + 1);
                    self.pop()?;
                }
                _ => self.apply(event, context)?,
            }
        }
        Ok(&[])
    }

    #[inline(never)]
    fn apply(&mut self, event: &CallEvent, context: &mut StackContext) -> io::Result<()> {
        let step = TimeSpan::new(self.span.end, event.time.clamp(self.span.end, MAX_TIME));
        self.span.end = step.end;
        if self.paused {
            self.not_recorded += step.length();
        }
        if self.span.end != event.time {
            self.report(Fault::TimeGoesBack, context);
        }
        let was_paused = self.paused;
        match event.change {
            CallChange::Alive => return Ok(()),
            CallChange::Pause if was_paused => return Ok(()),
            _ if was_paused => self.pop()?,
            _ => {}
        }
        match event.change {
            CallChange::Enter(function, site) => self.enter(function, site, context)?,
            CallChange::Leave(function) => self.leave(function, context)?,
            change => self.paused = change == CallChange::Pause,
        }
        if self.paused { self.push(FunctionId::NOT_RECORDED, SiteId::UNKNOWN, context) } else { Ok(()) }
    }

    pub fn finish(mut self, context: &mut StackContext) -> io::Result<ThreadRef> {
        if self.paused {
            self.pop()?;
        }
        let first_made_up_row = self.steps.rows();
        // A call that was open when recording stopped for good may well have returned.
        if let Some(innermost) = self.open.last().filter(|_| !self.paused) {
            let place = Moment { thread: self.thread, time: innermost.enter };
            self.open.iter().for_each(|_| context.faults.add(Fault::OpenCall, place));
        }
        while !self.open.is_empty() {
            self.pop()?;
        }
        self.step(false)?;
        Ok(ThreadRef {
            shard: self.shard,
            span: self.span,
            depth: self.deepest as u32,
            not_recorded: self.not_recorded,
            first_made_up_row,
            steps: self.steps.finish()?,
            long_calls: self.long_calls.finish()?,
            sums: Default::default(),
            picture: Default::default(),
        })
    }

    fn enter(&mut self, function: FunctionId, site: SiteId, context: &mut StackContext) -> io::Result<()> {
        context.events += 1;
        if self.open.len() < MAX_CALL_DEPTH {
            return self.push(function, site, context);
        }
        self.too_deep += 1;
        self.report(Fault::TooDeep, context);
        Ok(())
    }

    /// A leave that names an outer call also ends those within it; one that names no open call is dropped.
    fn leave(&mut self, function: Option<FunctionId>, context: &mut StackContext) -> io::Result<()> {
        context.events += 1;
        if self.too_deep > 0 {
            self.too_deep -= 1;
            return Ok(());
        }
        let inner =
            self.open.iter().rev().position(|call| function.is_none_or(|named| named == call.function));
        if inner != Some(0) {
            self.report(Fault::MismatchedLeave, context);
        }
        (0..inner.map_or(0, |inner| inner + 1)).try_for_each(|_| self.pop())
    }

    #[inline(always)]
    fn push(&mut self, function: FunctionId, site: SiteId, context: &mut StackContext) -> io::Result<()> {
        let parent = self.path;
        self.path = context.child(parent, function, site);
        self.open.push(OpenCall { parent, function, enter: self.span.end, enter_row: self.steps.rows() });
        self.deepest = self.deepest.max(self.open.len());
        self.step(true)
    }

    #[inline(always)]
    fn pop(&mut self) -> io::Result<()> {
        let (call, row) = (self.open.pop().expect("a call is open"), self.steps.rows());
        self.path = call.parent;
        if row - call.enter_row >= LONG_CALL_ROWS {
            self.long_calls.push([row, call.enter_row])?;
        }
        self.step(false)
    }

    #[inline(always)]
    fn step(&mut self, enters: bool) -> io::Result<()> {
        self.steps.push(Step { time: self.span.end, path: self.path, enters }.to_row())
    }

    fn report(&self, fault: Fault, context: &mut StackContext) {
        context.faults.add(fault, Moment { thread: self.thread, time: self.span.end });
    }
}
