//! Joins the event that posts a message or collective with the one that completes it.

use rustc_hash::FxHashMap;
use trace_format::{Outcome, Posting};

use crate::model::limits::MAX_OPEN_REQUESTS;
use crate::model::{
    Awaited, Batch, CollectiveId, Direction, Doubt, Envelope, FunctionId, Half, HalfContent, HalfPattern,
    Moment, Operation, Participation, Pending, Rank, ReceivePattern, SiteId,
};

/// An operation that has begun.
#[derive(Clone, Copy)]
pub struct Posted {
    pub posting: Posting,
    pub moment: Moment,
    pub what: What,
}

#[derive(Clone, Copy)]
pub enum What {
    Send {
        envelope: Envelope,
        bytes: u64,
    },
    Receive(HalfPattern),
    Collective {
        collective: CollectiveId,
        function: FunctionId,
        root: Option<Rank>,
        bytes_sent: u64,
        bytes_received: u64,
    },
}

/// A half's place among those of the same nanosecond. Zero is left for what was not recorded before them.
pub fn order(posting: Posting) -> u64 {
    (posting.ticks << 32) + u64::from(posting.index.saturating_add(1))
}

impl Posted {
    /// Hands it over as ended at `completed`. A receive's own event brings its half, so here it is one
    /// whose end nobody saw: it only holds its place in the order.
    #[inline]
    pub fn emit(self, rank: Rank, completed: Moment, batch: &mut Batch) {
        let (operation, order) = (Operation { posted: self.moment, completed }, order(self.posting));
        let mut half = |direction, envelope, content| {
            batch.halves.push(Half { direction, envelope, operation, order, content });
        };
        match self.what {
            What::Send { envelope, bytes } => half(Direction::Send, envelope, HalfContent::Bytes(bytes)),
            What::Receive(HalfPattern {
                peer: Some(sender),
                communicator: Some(communicator),
                tag: Some(tag),
                ..
            }) => {
                let envelope = Envelope { sender, receiver: rank, communicator, tag };
                half(Direction::Receive, envelope, HalfContent::Unrecorded(1));
            }
            What::Receive(pattern) => self.doubt(pattern, batch),
            What::Collective { collective, function, root, bytes_sent, bytes_received } => {
                batch.participations.push(Participation {
                    collective,
                    rank,
                    operation,
                    function,
                    site: SiteId::UNKNOWN,
                    root,
                    bytes_sent,
                    bytes_received,
                });
            }
        }
    }

    pub fn pending(&self, blocks: bool) -> Option<Pending> {
        let what = match self.what {
            What::Send { envelope, .. } => Awaited::Send(envelope),
            What::Receive(HalfPattern { peer, communicator, tag, .. }) => {
                Awaited::Receive(ReceivePattern { communicator: communicator?, source: peer, tag })
            }
            What::Collective { collective, function, .. } => Awaited::Collective(collective, function),
        };
        Some(Pending { posted: self.moment, what, blocks })
    }

    /// It may have taken a message, and there is no telling which.
    #[cold]
    pub fn doubt(self, pattern: HalfPattern, batch: &mut Batch) {
        batch.doubts.push(Doubt { pattern, since: self.moment.time, order: order(self.posting) });
    }
}

/// How a request ended.
#[derive(Clone, Copy)]
pub enum End {
    Received,
    Finished(Outcome, Moment),
}

/// The requests of one rank that are under way.
pub struct Requests {
    rank: Rank,
    open: FxHashMap<Posting, Posted>,
    /// Threads write their blocks apart, so one thread's wait can precede another's post in the file.
    ended_early: FxHashMap<Posting, End>,
}

impl Requests {
    pub fn new(rank: Rank) -> Self {
        Self { rank, open: FxHashMap::default(), ended_early: FxHashMap::default() }
    }

    #[inline]
    pub fn post(&mut self, posted: Posted, batch: &mut Batch) {
        if !self.ended_early.is_empty()
            && let Some(end) = self.ended_early.remove(&posted.posting)
        {
            return self.settle(posted, end, batch);
        }
        self.open.insert(posted.posting, posted);
    }

    /// `thread` is the number of the thread that saw the end.
    #[inline]
    pub fn end(&mut self, posting: Posting, end: End, thread: u32, batch: &mut Batch) {
        match self.open.remove(&posting) {
            Some(posted) => self.settle(posted, end, batch),
            None if posting.thread != thread => _ = self.ended_early.insert(posting, end),
            None => {}
        }
    }

    #[inline]
    fn settle(&self, posted: Posted, end: End, batch: &mut Batch) {
        match end {
            End::Received | End::Finished(Outcome::Cancelled, _) => {}
            End::Finished(Outcome::Completed, moment) => posted.emit(self.rank, moment, batch),
            End::Finished(Outcome::Freed, _) => posted.emit(self.rank, posted.moment, batch),
        }
    }

    /// Gives up the older half if there are too many. They have leaked, or their ends were not recorded.
    pub fn shed(&mut self, batch: &mut Batch) {
        if self.ended_early.len() > MAX_OPEN_REQUESTS {
            self.ended_early.clear();
        }
        if self.open.len() > MAX_OPEN_REQUESTS {
            let age = |posting: &Posting| (posting.ticks, posting.thread, posting.index);
            let mut ages: Vec<_> = self.open.keys().map(age).collect();
            let middle = *ages.select_nth_unstable(MAX_OPEN_REQUESTS / 2).1;
            for (_, posted) in self.open.extract_if(|posting, _| age(posting) < middle) {
                posted.emit(self.rank, posted.moment, batch);
            }
        }
    }

    /// The earliest few of those that are under way.
    pub fn pending(&self) -> Vec<Pending> {
        const MOST: usize = 256;
        let mut open: Vec<_> = self.open.values().collect();
        open.sort_unstable_by_key(|posted| (posted.moment.time, posted.posting.thread, posted.posting.index));
        open.into_iter().take(MOST).filter_map(|posted| posted.pending(false)).collect()
    }

    /// Hands over those whose end is not in the trace.
    pub fn abandon(self, batch: &mut Batch) {
        for posted in self.open.into_values() {
            posted.emit(self.rank, posted.moment, batch);
        }
    }
}
