//! What the threads of one rank share: requests under way, and how many collectives each communicator has had.

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::FxHashMap;

use crate::model::{Batch, CommunicatorId, FunctionId, Half, Moment, Participation, Time};

/// Where an operation began.
#[derive(Clone, Copy)]
pub struct Posting {
    pub moment: Moment,
    pub order: u64,
    /// The MPI call that it lay in.
    pub function: Option<FunctionId>,
}

enum Request {
    Send(Half),
    Receive(Posting),
    Collective(Posting),
}

#[derive(Default)]
pub struct Requests {
    open: FxHashMap<u64, Request>,
    postings: u64,
    /// By communicator, for blocking and for non-blocking collectives, which MPI never matches with each other.
    sequences: FxHashMap<(CommunicatorId, bool), u64>,
    /// Non-blocking collectives are numbered in the order of posting, but their communicator is only told when
    /// they complete. So each waits here, under its order, for those posted before it.
    unnumbered: VecDeque<u64>,
    completed: BTreeMap<u64, Option<Participation>>,
    /// The place of the first receive whose end, and so whose envelope, the archive does not have.
    pub first_lost_receive: Option<(Time, u64)>,
}

impl Requests {
    #[inline]
    pub fn next_order(&mut self) -> u64 {
        self.postings += 1;
        self.postings
    }

    pub fn post_send(&mut self, id: u64, half: Half, batch: &mut Batch) {
        self.post(id, Request::Send(half), batch);
    }

    pub fn post_receive(&mut self, id: u64, posting: Posting, batch: &mut Batch) {
        self.post(id, Request::Receive(posting), batch);
    }

    pub fn post_collective(&mut self, id: u64, posting: Posting, batch: &mut Batch) {
        self.unnumbered.push_back(posting.order);
        self.post(id, Request::Collective(posting), batch);
    }

    /// EZTrace uses a request's address as its id and often records no completion, so ids come again.
    fn post(&mut self, id: u64, request: Request, batch: &mut Batch) {
        if let Some(earlier) = self.open.insert(id, request) {
            self.abandon(earlier, batch);
        }
    }

    pub fn take_send(&mut self, id: u64) -> Option<Half> {
        self.take(id, |request| if let Request::Send(half) = request { Some(*half) } else { None })
    }

    pub fn take_receive(&mut self, id: u64) -> Option<Posting> {
        self.take(id, |request| if let Request::Receive(posting) = request { Some(*posting) } else { None })
    }

    pub fn take_collective(&mut self, id: u64) -> Option<Posting> {
        self.take(
            id,
            |request| if let Request::Collective(posting) = request { Some(*posting) } else { None },
        )
    }

    fn take<T>(&mut self, id: u64, wanted: impl Fn(&Request) -> Option<T>) -> Option<T> {
        let found = wanted(self.open.get(&id)?)?;
        self.open.remove(&id);
        Some(found)
    }

    pub fn cancel(&mut self, id: u64, batch: &mut Batch) {
        if let Some(collective @ Request::Collective(_)) = self.open.remove(&id) {
            self.abandon(collective, batch);
        }
    }

    pub fn number_blocking(&mut self, part: &mut Participation) {
        self.number(part, true);
    }

    fn number(&mut self, part: &mut Participation, blocking: bool) {
        let count = self.sequences.entry((part.collective.communicator, blocking)).or_default();
        part.collective.sequence = 2 * *count + u64::from(!blocking);
        *count += 1;
    }

    /// Ends the non-blocking collective that was posted as `order`.
    pub fn end_collective(&mut self, order: u64, part: Option<Participation>, batch: &mut Batch) {
        self.completed.insert(order, part);
        while let Some(ended) = self.unnumbered.front().and_then(|order| self.completed.remove(order)) {
            self.unnumbered.pop_front();
            if let Some(mut part) = ended {
                self.number(&mut part, false);
                batch.participations.push(part);
            }
        }
    }

    pub fn finish(&mut self, batch: &mut Batch) {
        std::mem::take(&mut self.open).into_values().for_each(|request| self.abandon(request, batch));
    }

    /// A send took place even if nobody saw it end.
    fn abandon(&mut self, request: Request, batch: &mut Batch) {
        match request {
            Request::Send(half) => batch.halves.push(half),
            Request::Receive(Posting { moment, order, .. }) => {
                let place = (moment.time, order);
                self.first_lost_receive =
                    Some(self.first_lost_receive.map_or(place, |first| first.min(place)));
            }
            Request::Collective(posting) => self.end_collective(posting.order, None, batch),
        }
    }
}
