//! The state of one thread between its events: open calls, blocking operations, pauses and losses.

use trace_format::{Posting, Ticks};

use super::operations::{Posted, What};
use crate::model::limits::MAX_CALL_DEPTH;
use crate::model::{Batch, CallChange, CallEvent, FunctionId, Moment, Pending, Rank, SiteId, ThreadId, Time};

/// An operation that ends with its call. It is held until the next timed event, because what follows the
/// leave may still cancel it.
struct Blocking {
    posted: Posted,
    /// The depth of its call; `None` if the call itself is not recorded.
    depth: Option<u32>,
    completed: Option<Moment>,
}

pub struct Strand {
    rank: Rank,
    pub number: u32,
    /// The thread, and the time of its last timed event.
    pub now: Moment,
    pub ticks: Ticks,
    /// How many of the rank's losses came before its last block.
    pub losses_seen: u64,
    pub has_communicated: bool,
    pub paused_since: Option<Time>,
    /// What an OpenMP worker is in between its calls, where other threads run the program's code.
    pub idle: Option<FunctionId>,
    /// The last probe that it blocked in.
    pub probe: Option<Posted>,
    has_begun: bool,
    has_paused: bool,
    depth: u32,
    after_alive: bool,
    blocking: Vec<Blocking>,
    /// Its last events are lost, and no later one has come yet.
    in_gap: bool,
    had_gap: bool,
}

impl Strand {
    pub fn new(rank: Rank, number: u32, thread: ThreadId) -> Self {
        Self {
            rank,
            number,
            now: Moment { thread, time: Time::ZERO },
            ticks: 0,
            losses_seen: 0,
            has_communicated: false,
            paused_since: None,
            idle: None,
            probe: None,
            has_begun: false,
            has_paused: false,
            depth: 0,
            after_alive: false,
            blocking: Vec::new(),
            in_gap: false,
            had_gap: false,
        }
    }

    pub fn has_paused(&self) -> bool {
        self.has_paused
    }

    pub fn is_in_call(&self) -> bool {
        self.depth > 0
    }

    /// Whether an enter or a leave would only be handed over, unless the thread is idle.
    #[inline(always)]
    pub fn is_plain(&self) -> bool {
        self.has_begun && self.blocking.is_empty() && !self.in_gap && !self.after_alive
    }

    /// [`Self::step`], for a strand that [is plain](Self::is_plain).
    #[inline(always)]
    pub fn enter_plainly(
        &mut self,
        (ticks, time): (Ticks, Time),
        function: FunctionId,
        site: SiteId,
        batch: &mut Batch,
    ) {
        (self.ticks, self.now.time, self.depth) = (ticks, time, self.depth.saturating_add(1));
        self.push(CallChange::Enter(function, site), batch);
    }

    /// The same, for one that is in a call too.
    #[inline(always)]
    pub fn leave_plainly(&mut self, (ticks, time): (Ticks, Time), batch: &mut Batch) {
        (self.ticks, self.now.time, self.depth) = (ticks, time, self.depth - 1);
        self.push(CallChange::Leave(None), batch);
    }

    /// Moves on to a timed event, and hands over the change that it makes, if any.
    #[inline(always)]
    pub fn step(&mut self, time: Time, change: Option<CallChange>, batch: &mut Batch) {
        if let Some(idle) = self.idle {
            self.idle_until(time, idle, batch);
        }
        self.now.time = time;
        self.has_begun = true;
        if !self.blocking.is_empty() {
            self.step_blocking(change, batch);
        }
        if self.in_gap {
            self.in_gap = false;
            self.resume(batch);
        }
        self.after_alive = matches!(change, Some(CallChange::Alive));
        match change {
            Some(enter @ CallChange::Enter(..)) => {
                self.depth = self.depth.saturating_add(1);
                self.push(enter, batch);
            }
            // Its enter was lost, or its call was closed at the gap.
            Some(CallChange::Leave(_)) if self.depth == 0 && self.had_gap => {}
            Some(leave @ CallChange::Leave(_)) => {
                self.depth = self.depth.saturating_sub(1);
                self.push(leave, batch);
            }
            Some(CallChange::Pause) => self.pause(batch),
            Some(CallChange::Resume) => self.resume(batch),
            Some(CallChange::Alive) => self.push(CallChange::Alive, batch),
            None => {}
        }
    }

    #[inline(always)]
    fn push(&self, change: CallChange, batch: &mut Batch) {
        batch.calls.push(CallEvent { time: self.now.time, thread: self.now.thread, change });
    }

    fn idle_until(&mut self, time: Time, idle: FunctionId, batch: &mut Batch) {
        if self.has_begun && self.depth == 0 && self.paused_since.is_none() && time > self.now.time {
            self.push(CallChange::Enter(idle, SiteId::UNKNOWN), batch);
            self.now.time = time;
            self.push(CallChange::Leave(None), batch);
        }
    }

    pub fn leave_all(&mut self, time: Time, batch: &mut Batch) {
        while self.is_in_call() {
            self.step(time, Some(CallChange::Leave(None)), batch);
        }
    }

    fn pause(&mut self, batch: &mut Batch) {
        if self.paused_since.is_none() {
            (self.paused_since, self.has_paused) = (Some(self.now.time), true);
            self.push(CallChange::Pause, batch);
        }
    }

    fn resume(&mut self, batch: &mut Batch) {
        if self.paused_since.take().is_some() {
            self.push(CallChange::Resume, batch);
        }
    }

    /// Inner calls end first, so only the last operations can be concerned.
    fn step_blocking(&mut self, change: Option<CallChange>, batch: &mut Batch) {
        while let Some(ended) = self.blocking.pop_if(|operation| operation.completed.is_some()) {
            ended.emit(self.rank, batch);
        }
        for operation in self.blocking.iter_mut().rev() {
            operation.completed = match (operation.depth, change) {
                (Some(depth), Some(CallChange::Leave(_))) if depth >= self.depth => Some(self.now),
                (None, Some(CallChange::Alive)) => Some(self.now),
                (None, _) => Some(operation.posted.moment),
                _ => break,
            };
        }
    }

    #[inline]
    pub fn post_blocking(&mut self, posted: Posted) {
        let depth = (self.is_in_call() && !self.after_alive).then_some(self.depth);
        self.blocking.push(Blocking { posted, depth, completed: None });
    }

    /// Takes out the receive of the call just left.
    #[inline]
    pub fn take_receive(&mut self) -> Option<Posted> {
        self.take(|it| it.completed.is_some() && matches!(it.posted.what, What::Receive(_)))
    }

    /// Returns whether `posting` was a blocking operation of this thread.
    #[inline]
    pub fn cancel(&mut self, posting: Posting) -> bool {
        self.take(|it| it.posted.posting == posting).is_some()
    }

    #[inline]
    fn take(&mut self, wanted: impl Fn(&Blocking) -> bool) -> Option<Posted> {
        // No call has more blocking operations, and a damaged trace must not make this search long.
        const MOST_IN_A_CALL: usize = 8;
        let from_end = self.blocking.iter().rev().take(MOST_IN_A_CALL).position(wanted)?;
        Some(self.blocking.remove(self.blocking.len() - 1 - from_end).posted)
    }

    /// What its open call may be waiting for.
    pub fn pending(&self) -> impl Iterator<Item = Pending> {
        let open = self.blocking.iter().filter(|it| it.completed.is_none()).map(|it| &it.posted).take(8);
        open.chain(&self.probe).filter(|_| self.is_in_call()).filter_map(|posted| posted.pending(true))
    }

    /// Hands over the blocking operations, whether or not their calls have ended.
    pub fn flush(&mut self, batch: &mut Batch) {
        self.blocking.drain(..).for_each(|operation| operation.emit(self.rank, batch));
    }

    /// The same, if they are more than any stack of calls has.
    pub fn shed(&mut self, batch: &mut Batch) {
        if self.blocking.len() > MAX_CALL_DEPTH {
            self.flush(batch);
        }
    }

    /// Events are lost from here to the next one. They may have left the open calls, so those end here.
    pub fn begin_gap(&mut self, batch: &mut Batch) {
        self.flush(batch);
        for _ in 0..std::mem::take(&mut self.depth) {
            self.push(CallChange::Leave(None), batch);
        }
        if self.has_begun {
            self.pause(batch);
        }
        (self.in_gap, self.had_gap) = (true, true);
    }
}

impl Blocking {
    #[inline]
    fn emit(self, rank: Rank, batch: &mut Batch) {
        match self.posted.what {
            // The trace ends, or has a gap, before its `Received`.
            What::Receive(pattern) => self.posted.doubt(pattern, batch),
            _ => self.posted.emit(rank, self.completed.unwrap_or(self.posted.moment), batch),
        }
    }
}
