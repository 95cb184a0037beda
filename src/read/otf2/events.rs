//! Turns one location's records into events.

use rustc_hash::FxHashMap;

use super::known::Known;
use super::local::{IdKind, Local};
use super::lookup::{Callee, Lookup, Peers};
use super::requests::{Posting, Requests};
use super::wire::{Fields, ROOT_SELF, event, value_type};
use crate::model::{
    Batch, CallChange, CallEvent, CollectiveId, CounterId, Direction, Doubt, Envelope, FunctionId, Half,
    HalfContent, HalfPattern, Moment, Operation, Participation, Rank, Sample, SiteId, ThreadId, Time,
    TimeClass, Transfer, TransferKind,
};

/// Only a call whose leave was lost gathers more operations.
const MOST_IN_A_CALL: usize = 1 << 20;

/// From the archive's ticks to our time.
#[derive(Clone, Copy)]
pub struct Clock {
    origin: u64,
    /// In fixed point, which is quicker than floating point.
    ns_per_tick: i128,
}

impl Clock {
    const FRACTION_BITS: u32 = 56;

    pub fn new(origin: u64, ticks_per_second: u64) -> Self {
        Self { origin, ns_per_tick: (1_000_000_000 << Self::FRACTION_BITS) / i128::from(ticks_per_second) }
    }

    #[inline(always)]
    fn time(self, ticks: u64) -> Time {
        let scaled = i128::from(ticks.wrapping_sub(self.origin) as i64).wrapping_mul(self.ns_per_tick);
        Time((scaled.wrapping_add(1 << (Self::FRACTION_BITS - 1)) >> Self::FRACTION_BITS) as i64)
    }
}

/// What an attribute says of the next record.
#[derive(Clone, Copy)]
enum Attribute {
    Site(SiteId),
    /// That of a collective whose call is not in the archive.
    Function(FunctionId),
}

pub struct Decoder<'a> {
    lookup: &'a Lookup<'a>,
    local: Local,
    clock: Clock,
    rank: Rank,
    pub thread: ThreadId,
    /// `None` until the first timestamp.
    pub first_time: Option<Time>,
    pub time: Time,
    /// Records that name something which the archive does not define.
    pub senseless: u64,

    /// Regions, then calling contexts.
    callees: [Known<Callee>; 2],
    communicators: Known<Peers>,
    windows: Known<Option<Peers>>,
    metrics: Known<Vec<(CounterId, f64)>>,
    sources: Known<SiteId>,

    open_mpi_calls: Vec<(Time, FunctionId)>,
    /// Operations whose records have been read, and which end when the MPI call around those records does.
    ending_halves: Vec<Half>,
    /// With its order of posting, for a non-blocking one.
    ending_collectives: Vec<(Participation, Option<u64>)>,
    next_attribute: Option<Attribute>,
    collective_begun: Option<Posting>,
    file_operations: FxHashMap<(u32, u64), (Moment, TransferKind)>,
    flushing_until: Option<Time>,
}

impl<'a> Decoder<'a> {
    pub fn new(lookup: &'a Lookup<'a>, local: Local, clock: Clock, rank: Rank, thread: ThreadId) -> Self {
        Self {
            lookup,
            local,
            clock,
            rank,
            thread,
            first_time: None,
            time: Time::ZERO,
            senseless: 0,
            callees: Default::default(),
            communicators: Known::default(),
            windows: Known::default(),
            metrics: Known::default(),
            sources: Known::default(),
            open_mpi_calls: Vec::new(),
            ending_halves: Vec::new(),
            ending_collectives: Vec::new(),
            next_attribute: None,
            collective_begun: None,
            file_operations: FxHashMap::default(),
            flushing_until: None,
        }
    }

    #[inline(always)]
    pub fn set_time(&mut self, ticks: u64, batch: &mut Batch) {
        let time = self.clock.time(self.local.corrected(ticks));
        // The event that filled the buffer follows the flush's record, with the time at which the flush began.
        if let Some(until) = self.flushing_until.take() {
            let flush =
                self.lookup.registry.function("Trace buffer flush", "Measurement", TimeClass::Overhead);
            self.change(CallChange::Enter(flush, SiteId::UNKNOWN), batch);
            self.time = until.min(time).max(self.time);
            self.change(CallChange::Leave(Some(flush)), batch);
        }
        self.time = time;
        self.first_time.get_or_insert(time);
    }

    #[inline(always)]
    pub fn change(&self, change: CallChange, batch: &mut Batch) {
        batch.calls.push(CallEvent { time: self.time, thread: self.thread, change });
    }

    /// Takes up to `most` of the records that nearly all of an archive consists of: times, calls and blocking
    /// messages up to `limit`. Returns how many it took, and whether a message was among them. What else there is,
    /// and whatever follows an attribute or a flush, is left for [`Self::take`].
    #[inline(never)]
    pub fn take_plain(
        &mut self,
        chunk: &mut Fields,
        (most, limit): (u64, Time),
        requests: &mut Requests,
        batch: &mut Batch,
    ) -> (u64, bool) {
        if self.first_time.is_none() || self.next_attribute.is_some() || self.flushing_until.is_some() {
            return (0, false);
        }
        let (mut unread, mut taken, mut has_message) = (*chunk, 0, false);
        while taken < most {
            let mut f = unread;
            let mut kind = f.u8();
            if kind == Some(event::TIMESTAMP) {
                let Some(ticks) = f.full_u64() else { break };
                self.time = self.clock.time(self.local.corrected(ticks));
                unread = f;
                kind = f.u8();
            }
            let understood = if kind == Some(event::ENTER) {
                let Some(region) = f.u32() else { break };
                self.enter(false, region, None, batch)
            } else if kind == Some(event::LEAVE) {
                let Some(region) = f.u32() else { break };
                self.leave(false, region, requests, batch)
            } else if let Some(kind @ (event::SEND | event::RECV)) = kind
                && self.time <= limit
                && !self.open_mpi_calls.is_empty()
                && self.ending_halves.len() < MOST_IN_A_CALL
            {
                let Some(fields) = f.record() else { break };
                has_message = true;
                self.message(kind, fields, requests, batch)
            } else {
                break;
            };
            self.senseless += u64::from(understood.is_none());
            (unread, taken) = (f, taken + 1);
        }
        *chunk = unread;
        (taken, has_message)
    }

    #[inline(always)]
    pub fn take(&mut self, kind: u8, mut fields: Fields, requests: &mut Requests, batch: &mut Batch) {
        let (site, function) = match self.next_attribute.take() {
            Some(Attribute::Site(site)) => (Some(site), None),
            Some(Attribute::Function(function)) => (None, Some(function)),
            None => (None, None),
        };
        let understood = match kind {
            event::ENTER | event::CONTEXT_ENTER => {
                fields.u32().and_then(|id| self.enter(kind == event::CONTEXT_ENTER, id, site, batch))
            }
            event::LEAVE | event::CONTEXT_LEAVE => {
                fields.u32().and_then(|id| self.leave(kind == event::CONTEXT_LEAVE, id, requests, batch))
            }
            event::SEND | event::ISEND | event::RECV | event::IRECV => {
                self.message(kind, fields, requests, batch)
            }
            event::COLLECTIVE_BEGIN | event::COLLECTIVE_REQUEST => {
                self.begin_collective(kind, fields, function, requests, batch)
            }
            _ => self.other(kind, fields, requests, batch),
        };
        self.senseless += u64::from(understood.is_none());
        let ending = self.ending_halves.len() + self.ending_collectives.len();
        if ending > 0 && (self.open_mpi_calls.is_empty() || ending > MOST_IN_A_CALL) {
            self.end_operations(requests, batch);
        }
    }

    #[inline(always)]
    fn callee(&mut self, is_context: bool, id: u32) -> Option<Callee> {
        self.callees[usize::from(is_context)]
            .get(id, || match is_context {
                true => self.lookup.context(self.local.global(IdKind::Context, id)),
                false => self.lookup.region(self.local.global(IdKind::Region, id)),
            })
            .copied()
    }

    #[inline(always)]
    fn enter(&mut self, is_context: bool, id: u32, site: Option<SiteId>, batch: &mut Batch) -> Option<()> {
        let Some(callee) = self.callee(is_context, id) else {
            // Time in a function that nobody can name is not user code.
            self.change(CallChange::Enter(FunctionId::NOT_RECORDED, SiteId::UNKNOWN), batch);
            return None;
        };
        if callee.is_mpi {
            self.open_mpi_calls.push((self.time, callee.function));
        }
        self.change(CallChange::Enter(callee.function, site.unwrap_or(callee.site)), batch);
        Some(())
    }

    #[inline(always)]
    fn leave(&mut self, is_context: bool, id: u32, requests: &mut Requests, batch: &mut Batch) -> Option<()> {
        let callee = self.callee(is_context, id);
        if callee.is_some_and(|callee| callee.is_mpi) {
            self.open_mpi_calls.pop();
            self.end_operations(requests, batch);
        }
        self.change(
            CallChange::Leave(Some(callee.map_or(FunctionId::NOT_RECORDED, |callee| callee.function))),
            batch,
        );
        callee.map(drop)
    }

    #[inline(always)]
    fn now(&self) -> Moment {
        Moment { thread: self.thread, time: self.time }
    }

    /// The start of the MPI call that the location is in, or else the present.
    #[inline(always)]
    fn posting(&self, requests: &mut Requests) -> Posting {
        let call = self.open_mpi_calls.last();
        let moment = Moment { thread: self.thread, time: call.map_or(self.time, |&(enter, _)| enter) };
        Posting { moment, order: requests.next_order(), function: call.map(|&(_, function)| function) }
    }

    #[inline(always)]
    pub fn end_operations(&mut self, requests: &mut Requests, batch: &mut Batch) {
        let completed = self.now();
        for half in &self.ending_halves {
            batch.halves.push(Half { operation: Operation { completed, ..half.operation }, ..*half });
        }
        self.ending_halves.clear();
        if !self.ending_collectives.is_empty() {
            self.end_collectives(completed, requests, batch);
        }
    }

    #[inline(never)]
    fn end_collectives(&mut self, completed: Moment, requests: &mut Requests, batch: &mut Batch) {
        while let Some((mut part, order)) = self.ending_collectives.pop() {
            part.operation.completed = completed;
            match order {
                Some(order) => requests.end_collective(order, Some(part), batch),
                None => batch.participations.push(part),
            }
        }
    }

    #[inline(always)]
    fn peers(&mut self, comm: u32) -> Option<&Peers> {
        let look_up = || self.lookup.communicator(self.local.global(IdKind::Comm, comm), self.rank);
        self.communicators.get(comm, look_up)
    }

    #[inline(always)]
    fn message(&mut self, kind: u8, mut f: Fields, requests: &mut Requests, batch: &mut Batch) -> Option<()> {
        let (peer, comm, tag, bytes) = (f.u32()?, f.u32()?, f.u32()?, f.u64()?);
        let posted_earlier = if kind == event::IRECV { requests.take_receive(f.u64()?) } else { None };
        // Some tools record `MPI_PROC_NULL`, which is negative in every MPI, as a peer.
        if (-4..0).contains(&(peer as i32)) {
            return Some(());
        }
        let own = self.rank;
        let peers = self.peers(comm)?;
        let (peer, communicator) = (peers.rank(peer)?, peers.id);
        let (direction, sender, receiver) = match kind {
            event::SEND | event::ISEND => (Direction::Send, own, peer),
            _ => (Direction::Receive, peer, own),
        };
        let posting = posted_earlier.unwrap_or_else(|| self.posting(requests));
        let half = || Half {
            direction,
            envelope: Envelope { sender, receiver, communicator, tag },
            operation: Operation::at(posting.moment),
            order: posting.order,
            content: HalfContent::Bytes(if bytes == u64::MAX { 0 } else { bytes }),
        };
        match kind {
            event::ISEND => requests.post_send(f.u64()?, half(), batch),
            _ => self.ending_halves.push(half()),
        }
        Some(())
    }

    fn begin_collective(
        &mut self,
        kind: u8,
        mut f: Fields,
        function: Option<FunctionId>,
        requests: &mut Requests,
        batch: &mut Batch,
    ) -> Option<()> {
        let mut posting = self.posting(requests);
        posting.function = function.or(posting.function);
        match kind {
            event::COLLECTIVE_BEGIN => self.collective_begun = Some(posting),
            _ => requests.post_collective(f.u64()?, posting, batch),
        }
        Some(())
    }

    fn other(&mut self, kind: u8, mut f: Fields, requests: &mut Requests, batch: &mut Batch) -> Option<()> {
        match kind {
            event::ISEND_COMPLETE => {
                if let Some(half) = requests.take_send(f.u64()?) {
                    self.ending_halves.push(half);
                }
            }
            event::IRECV_REQUEST => {
                let posting = self.posting(requests);
                requests.post_receive(f.u64()?, posting, batch);
            }
            event::REQUEST_CANCELLED => requests.cancel(f.u64()?, batch),
            event::COLLECTIVE_END => {
                let posting = self.collective_begun.take().unwrap_or_else(|| self.posting(requests));
                let mut part = self.participation(posting, &mut f)?;
                requests.number_blocking(&mut part);
                self.ending_collectives.push((part, None));
            }
            event::COLLECTIVE_COMPLETE => {
                let mut request = f;
                let _ = (request.u8()?, request.u32s::<4>()?);
                let posting = requests.take_collective(request.u64()?)?;
                let Some(part) = self.participation(posting, &mut f) else {
                    requests.end_collective(posting.order, None, batch);
                    return None;
                };
                self.ending_collectives.push((part, Some(posting.order)));
            }
            event::MEASUREMENT_ON_OFF if f.u8()? == 1 => self.change(CallChange::Resume, batch),
            event::MEASUREMENT_ON_OFF => {
                self.change(CallChange::Pause, batch);
                // Nothing counts the messages that pass meanwhile.
                let (since, order) = (self.time, requests.next_order());
                let patterns =
                    [Direction::Send, Direction::Receive].map(|it| HalfPattern::all(self.rank, it));
                batch.doubts.extend(patterns.map(|pattern| Doubt { pattern, since, order }));
            }
            event::BUFFER_FLUSH => {
                self.flushing_until = Some(self.clock.time(self.local.corrected(f.full_u64()?)))
            }
            event::ATTRIBUTES => self.next_attribute = self.known_attribute(f),
            event::METRIC => self.metric(f, batch)?,
            event::RMA_PUT | event::RMA_GET | event::RMA_ATOMIC => {
                self.remote_access(kind, f, requests, batch)?
            }
            event::IO_BEGIN => {
                let (handle, mode, _flags, _bytes_asked, id) =
                    (f.u32()?, f.u8()?, f.u32()?, f.u64()?, f.u64()?);
                if let Some(&kind) = [TransferKind::FileRead, TransferKind::FileWrite].get(usize::from(mode))
                {
                    self.file_operations.insert((handle, id), (self.posting(requests).moment, kind));
                }
            }
            event::IO_COMPLETE => {
                let (handle, bytes, id) = (f.u32()?, f.u64()?, f.u64()?);
                if let Some((moment, kind)) =
                    self.file_operations.remove(&(handle, id)).filter(|_| bytes != u64::MAX)
                {
                    batch.transfers.push(Transfer { moment, kind, target: None, bytes });
                }
            }
            _ => {}
        }
        Some(())
    }

    fn participation(&mut self, posting: Posting, f: &mut Fields) -> Option<Participation> {
        let (operation, [comm, root], bytes_sent, bytes_received) = (f.u8()?, f.u32s()?, f.u64()?, f.u64()?);
        let (rank, lookup) = (self.rank, self.lookup);
        let peers = self.peers(comm)?;
        Some(Participation {
            collective: CollectiveId { communicator: peers.id, sequence: 0 },
            rank,
            operation: Operation::at(posting.moment),
            function: posting.function.unwrap_or_else(|| lookup.collective_function(operation)),
            site: SiteId::UNKNOWN,
            root: if root == ROOT_SELF { Some(rank) } else { peers.rank(root) },
            bytes_sent,
            bytes_received,
        })
    }

    fn known_attribute(&mut self, mut f: Fields) -> Option<Attribute> {
        for _ in 0..f.u32()? {
            match (f.u32()?, f.u8()?) {
                (_, value_type::SOURCE_LOCATION) => {
                    let id = f.u32()?;
                    let look_up = || self.lookup.source(self.local.global(IdKind::Source, id));
                    return self.sources.get(id, look_up).copied().map(Attribute::Site);
                }
                (_, value_type::REGION) => {
                    return Some(Attribute::Function(self.callee(false, f.u32()?)?.function));
                }
                // Integers of 8 and 16 bits, and floating-point numbers, have a fixed size.
                (_, 1 | 5) => f.take(1).map(drop)?,
                (_, 2 | 6) => f.take(2).map(drop)?,
                (_, 9) => f.take(4).map(drop)?,
                (_, value_type::DOUBLE) => f.take(8).map(drop)?,
                _ => f.u64().map(drop)?,
            }
        }
        None
    }

    fn metric(&mut self, mut f: Fields, batch: &mut Batch) -> Option<()> {
        let (id, count, moment) = (f.u32()?, f.u8()?, self.now());
        let look_up = || self.lookup.metric(self.local.global(IdKind::Metric, id));
        for &(counter, scale) in self.metrics.get(id, look_up)?.iter().take(count.into()) {
            let value = match (f.u8()?, f.u64()?) {
                (value_type::DOUBLE, bits) => f64::from_bits(bits),
                (value_type::INT64, signed) => signed as i64 as f64,
                (_, unsigned) => unsigned as f64,
            };
            let value = value * scale;
            batch.samples.extend(value.is_finite().then_some(Sample { moment, counter, value }));
        }
        Some(())
    }

    fn remote_access(
        &mut self,
        kind: u8,
        mut f: Fields,
        requests: &mut Requests,
        batch: &mut Batch,
    ) -> Option<()> {
        let [window, remote] = f.u32s()?;
        if kind == event::RMA_ATOMIC {
            f.u8()?;
        }
        let look_up = || {
            let comm = self.lookup.window_communicator(self.local.global(IdKind::Window, window))?;
            Some(self.lookup.communicator(comm, self.rank))
        };
        let target = self.windows.get(window, look_up)?.as_ref().and_then(|peers| peers.rank(remote));
        let kind = if kind == event::RMA_GET { TransferKind::Get } else { TransferKind::Put };
        batch.transfers.push(Transfer {
            moment: self.posting(requests).moment,
            kind,
            target,
            bytes: f.u64()?,
        });
        Some(())
    }
}
