//! Decodes the blocks of one rank, in the order in which it wrote them.

use std::collections::BTreeMap;
use std::sync::Arc;

use trace_format::{
    self as format, Block, BlockKind, Ending, Event, Events, Plain, Post, Posting, RankRecord, Ticks,
};

use super::clocks::Clock;
use super::fates::{self, Fate};
use super::lives::Life;
use super::names::{CommunicatorClaims, Names};
use super::operations::{End, Posted, Requests, What, order};
use super::strand::Strand;
use super::survey::RankBlocks;
use super::{NativeTrace, convert};
use crate::model::{
    Batch, CallChange, CollectiveId, Direction, Envelope, Half, HalfContent, HalfPattern, Moment, Operation,
    Rank, Registry, Sample, Silence, Time, TimeClass, Transfer,
};
use crate::read::{Part, Sink, Stopped};

/// Few enough for the batch to stay in the processor's nearest cache.
const EVENTS_IN_A_BATCH: usize = 384;

pub struct RankPart<'a> {
    pub trace: &'a NativeTrace,
    pub registry: &'a Registry,
    pub claims: Arc<CommunicatorClaims>,
    pub rank: Rank,
    pub blocks: RankBlocks<'a>,
    pub life: Life,
    pub clock: Clock,
}

impl Part for RankPart<'_> {
    fn size(&self) -> u64 {
        self.blocks.bytes()
    }

    fn rank(&self) -> Option<Rank> {
        Some(self.rank)
    }

    fn read(self: Box<Self>, sink: &mut Sink<'_>) -> Result<(), Stopped> {
        let mut decoder = Decoder {
            part: &self,
            names: Names::new(self.registry, &self.claims, self.rank),
            requests: Requests::new(self.rank),
            strands: BTreeMap::new(),
            batch: Batch::default(),
            losses: 0,
        };
        decoder.begin();
        let mut scratch = Vec::new();
        for (missing, block) in self.blocks.iter() {
            if missing > 0 {
                decoder.lose_block();
            }
            if decoder.block(block, &mut scratch, sink)?.is_err() {
                decoder.lose_block();
            }
            decoder.batch.progress += block.bytes.len() as u64;
            if decoder.batch.is_full() {
                sink(&mut decoder.batch)?;
            }
        }
        sink(&mut decoder.end())
    }
}

struct Decoder<'a> {
    part: &'a RankPart<'a>,
    names: Names<'a>,
    requests: Requests,
    /// By number. The one being decoded is taken out.
    strands: BTreeMap<u32, Strand>,
    batch: Batch,
    /// How often blocks were missing or damaged.
    losses: u64,
}

impl Decoder<'_> {
    fn take_strand(&mut self, number: u32) -> Strand {
        let RankPart { registry, rank, ref life, .. } = *self.part;
        self.strands.remove(&number).unwrap_or_else(|| {
            let mut strand = Strand::new(rank, number, registry.thread(rank, number));
            let idle = || registry.function("OpenMP idle", "OpenMP", TimeClass::Overhead);
            strand.idle = life.workers.contains_key(&number).then(idle);
            strand
        })
    }

    fn begin(&mut self) {
        let mut main = self.take_strand(0);
        if let Some(start) = &self.part.life.start {
            main.step(self.part.clock.time(start.reading.ticks), Some(CallChange::Alive), &mut self.batch);
        }
        self.strands.insert(0, main);
        let RankPart { trace, registry, rank, ref life, ref clock, .. } = *self.part;
        for &(what, thread, ticks) in &life.omissions {
            let place = Moment { thread: registry.thread(rank, thread), time: clock.time(ticks) };
            trace.fates.note(Fate::Omitted(what), rank, Some(place));
        }
    }

    fn block(
        &mut self,
        block: Block<'_>,
        scratch: &mut Vec<u8>,
        sink: &mut Sink<'_>,
    ) -> Result<Result<(), format::Error>, Stopped> {
        Ok(match block.kind {
            BlockKind::EVENTS => match block.events(scratch) {
                Ok(events) => {
                    let mut strand = self.take_strand(block.thread);
                    let outcome = self.events(&mut strand, events, sink)?;
                    self.shed(&mut strand);
                    self.strands.insert(block.thread, strand);
                    outcome
                }
                Err(error) => Err(error),
            },
            BlockKind::DEFINITIONS => block.records(scratch).and_then(|mut records| {
                records.try_for_each(|record| record.map(|it| self.names.define(it, &self.part.clock)))
            }),
            BlockKind::RANK => {
                block.records::<RankRecord>(scratch).and_then(|mut all| all.try_for_each(|it| it.map(drop)))
            }
            _ => Ok(()),
        })
    }

    fn events(
        &mut self,
        strand: &mut Strand,
        mut events: Events<'_>,
        sink: &mut Sink<'_>,
    ) -> Result<Result<(), format::Error>, Stopped> {
        // A lost block names no thread, but each block tells when its thread's previous one ended.
        if std::mem::replace(&mut strand.losses_seen, self.losses) < self.losses
            && events.since() != strand.ticks
        {
            self.lose_events(strand, Fate::LostBlocks);
        }
        let mut room = EVENTS_IN_A_BATCH;
        loop {
            if strand.is_plain() {
                room -= self.plain_events(strand, &mut events, room);
            }
            match events.next() {
                Some(Ok((ticks, event))) => _ = self.event(strand, ticks, event),
                Some(Err(error)) => return Ok(Err(error)),
                None => return Ok(Ok(())),
            }
            room = room.saturating_sub(1);
            if room == 0 {
                room = EVENTS_IN_A_BATCH;
                self.shed(strand);
                sink(&mut self.batch)?;
            }
        }
    }

    /// Operations take no time of their own, so a few compressed bytes can begin millions.
    #[inline(never)]
    fn shed(&mut self, strand: &mut Strand) {
        strand.shed(&mut self.batch);
        self.requests.shed(&mut self.batch);
    }

    /// Takes up to `most` enters, leaves and blocking messages, each of those with the end of its call, so that
    /// nothing has to be remembered. Returns how many it took.
    #[inline(never)]
    fn plain_events(&mut self, strand: &mut Strand, events: &mut Events<'_>, most: usize) -> usize {
        let (mut unread, mut taken, clock) = (events.clone(), 0, &self.part.clock);
        while taken < most {
            let mut rest = unread.clone();
            match rest.take_plain() {
                Some(Plain::Enter { ticks, function, site })
                    if strand.idle.is_none() || strand.is_in_call() =>
                {
                    let (function, site) = (self.names.function(function), self.names.site(site));
                    strand.enter_plainly((ticks, clock.time(ticks)), function, site, &mut self.batch);
                }
                _ if !strand.is_in_call() => break,
                Some(Plain::Leave { ticks }) => {
                    strand.leave_plainly((ticks, clock.time(ticks)), &mut self.batch)
                }
                Some(Plain::Message { direction, index, envelope, bytes, left }) => {
                    let direction = convert::direction(direction);
                    let Some(envelope) = self.envelope(direction, envelope) else { break };
                    let (posted, order) =
                        (strand.now, order(Posting { thread: strand.number, ticks: unread.since(), index }));
                    strand.has_communicated = true;
                    strand.leave_plainly((left, clock.time(left)), &mut self.batch);
                    let (operation, content) =
                        (Operation { posted, completed: strand.now }, HalfContent::Bytes(bytes));
                    self.batch.halves.push(Half { direction, envelope, operation, order, content });
                }
                _ => break,
            }
            (unread, taken) = (rest, taken + 1);
        }
        *events = unread;
        taken
    }

    /// `None` if the event names something undefined, and is left out.
    #[inline(always)]
    fn event(&mut self, strand: &mut Strand, ticks: Ticks, event: Event) -> Option<()> {
        match event {
            Event::Enter { function, site } => {
                let change = CallChange::Enter(self.names.function(function), self.names.site(site));
                self.step(strand, ticks, Some(change));
            }
            Event::Leave => self.step(strand, ticks, Some(CallChange::Leave(None))),
            Event::Send { post, envelope, bytes } => {
                let envelope = self.envelope(Direction::Send, envelope)?;
                self.post(strand, ticks, post, What::Send { envelope, bytes });
            }
            Event::Receive { post, pattern } => {
                let what = self.receive(pattern);
                self.post(strand, ticks, post, what);
            }
            Event::Received { posting, envelope, bytes } => {
                self.received(strand, ticks, posting, envelope, bytes)?
            }
            Event::Finished { posting, outcome } => {
                if !strand.cancel(posting) {
                    let end = End::Finished(outcome, strand.now);
                    self.requests.end(posting, end, strand.number, &mut self.batch);
                }
            }
            Event::Collective { post, collective: it } => {
                let communicator = self.names.communicator(it.communicator)?;
                let what = What::Collective {
                    collective: CollectiveId { communicator, sequence: it.sequence },
                    function: self.names.function(it.function),
                    root: it.root.and_then(|root| self.names.rank(root)),
                    bytes_sent: it.bytes_sent,
                    bytes_received: it.bytes_received,
                };
                self.post(strand, ticks, post, what);
            }
            Event::Alive => self.step(strand, ticks, Some(CallChange::Alive)),
            Event::Pause => self.step(strand, ticks, Some(CallChange::Pause)),
            Event::Resume => self.step(strand, ticks, Some(CallChange::Resume)),
            Event::Lost { .. } => {
                self.lose_events(strand, Fate::DroppedEvents);
                self.step(strand, ticks, None);
            }
            Event::Sample { counter, value } => {
                self.step(strand, ticks, None);
                let sample = Sample { moment: strand.now, counter: self.names.counter(counter)?, value };
                self.batch.samples.extend(value.is_finite().then_some(sample));
            }
            Event::Transfer { kind, target, bytes } => {
                let (kind, target) =
                    (convert::transfer_kind(kind), target.and_then(|it| self.names.rank(it)));
                self.batch.transfers.push(Transfer { moment: strand.now, kind, target, bytes });
            }
            Event::Unrecorded { direction, envelope, count, posted } => {
                let direction = convert::direction(direction);
                let moment = Moment { time: self.part.clock.time(posted), ..strand.now };
                let (envelope, operation) = (self.envelope(direction, envelope)?, Operation::at(moment));
                let content = HalfContent::Unrecorded(count);
                self.batch.halves.push(Half { direction, envelope, operation, order: posted << 32, content });
            }
            Event::Silence { since } => self.silence(self.part.clock.time(since)),
            Event::Probe { pattern } => {
                let posting = Posting { thread: strand.number, ticks, index: 0 };
                strand.probe = Some(Posted { posting, moment: strand.now, what: self.receive(pattern) });
            }
        }
        Some(())
    }

    #[inline(always)]
    fn step(&mut self, strand: &mut Strand, ticks: Ticks, change: Option<CallChange>) {
        strand.ticks = ticks;
        strand.step(self.part.clock.time(ticks), change, &mut self.batch);
    }

    #[inline(always)]
    fn receive(&mut self, format::Pattern { communicator, source, tag }: format::Pattern) -> What {
        What::Receive(HalfPattern {
            peer: source.and_then(|source| self.names.rank(source)),
            communicator: self.names.communicator(communicator),
            tag,
            ..HalfPattern::all(self.part.rank, Direction::Receive)
        })
    }

    #[inline(always)]
    fn envelope(&mut self, direction: Direction, envelope: format::Envelope) -> Option<Envelope> {
        let (own, peer) = (self.part.rank, self.names.rank(envelope.peer)?);
        let (sender, receiver) = if direction == Direction::Send { (own, peer) } else { (peer, own) };
        let communicator = self.names.communicator(envelope.communicator)?;
        Some(Envelope { sender, receiver, communicator, tag: envelope.tag })
    }

    #[inline(always)]
    fn post(&mut self, strand: &mut Strand, ticks: Ticks, post: Post, what: What) {
        let posting = Posting { thread: strand.number, ticks, index: post.index };
        let posted = Posted { posting, moment: strand.now, what };
        strand.has_communicated = true;
        if post.blocking { strand.post_blocking(posted) } else { self.requests.post(posted, &mut self.batch) }
    }

    #[inline(always)]
    fn received(
        &mut self,
        strand: &mut Strand,
        ticks: Ticks,
        posting: Option<Posting>,
        envelope: format::Envelope,
        bytes: u64,
    ) -> Option<()> {
        let RankPart { registry, rank, ref clock, .. } = *self.part;
        let (posting, posted) = match posting {
            Some(posting) => {
                self.requests.end(posting, End::Received, strand.number, &mut self.batch);
                let is_own = posting.thread == strand.number;
                let thread = if is_own { strand.now.thread } else { registry.thread(rank, posting.thread) };
                (posting, Moment { thread, time: clock.time(posting.ticks) })
            }
            None => strand
                .take_receive()
                .map_or((Posting { thread: strand.number, ticks, index: 0 }, strand.now), |receive| {
                    (receive.posting, receive.moment)
                }),
        };
        let envelope = self.envelope(Direction::Receive, envelope)?;
        self.batch.halves.push(Half {
            direction: Direction::Receive,
            envelope,
            operation: Operation { posted, completed: strand.now },
            order: order(posting),
            content: HalfContent::Bytes(bytes),
        });
        Some(())
    }

    fn silence(&mut self, since: Time) {
        self.batch.silences.push(Silence { rank: self.part.rank, since });
    }

    fn lose_block(&mut self) {
        self.losses += 1;
        if self.losses == 1 {
            // It may have held messages of any thread that has any.
            let talkers = self.strands.values().filter(|strand| strand.has_communicated);
            let since = talkers.map(|strand| strand.now.time).min();
            self.silence(since.unwrap_or(self.strands[&0].now.time));
            self.part.trace.fates.note(Fate::LostBlocks, self.part.rank, None);
        }
    }

    fn lose_events(&mut self, strand: &mut Strand, fate: Fate) {
        strand.begin_gap(&mut self.batch);
        self.silence(strand.now.time);
        self.part.trace.fates.note(fate, self.part.rank, Some(strand.now));
    }

    fn end(mut self) -> Batch {
        let RankPart { trace, rank, ref life, ref clock, .. } = *self.part;
        // Where recording was ever off, the end of a request may have passed unseen.
        let requests =
            self.requests.pending().into_iter().filter(|_| !self.strands.values().any(Strand::has_paused));
        let pending = self.strands.values().flat_map(Strand::pending).chain(requests).collect();
        self.part.registry.leave_rank(rank, fates::rank_end(life.ending), pending);
        let (mut recorded_until, mut ended_paused) = (Time::ZERO, false);
        // A rank gives no other sign of life while any of its threads is busy.
        let last_seen =
            self.strands.values().map(|it| it.now.time).fold(clock.time(life.last_seen), Time::max);
        for (number, mut strand) in std::mem::take(&mut self.strands) {
            if let Some(&ticks) = life.workers.get(&number).filter(|&&ticks| ticks >= strand.ticks) {
                strand.leave_all(clock.time(ticks), &mut self.batch);
            }
            let outlives_its_events = number == 0 || strand.is_in_call();
            if strand.losses_seen < self.losses && outlives_its_events {
                self.lose_events(&mut strand, Fate::LostBlocks);
            }
            strand.flush(&mut self.batch);
            ended_paused |= strand.paused_since.is_some();
            recorded_until = recorded_until.max(strand.paused_since.unwrap_or(strand.now.time));
            if outlives_its_events {
                let end = last_seen.max(strand.now.time);
                strand.step(end, Some(CallChange::Alive), &mut self.batch);
                // An instrumented `main` returns only after the recording.
                if life.ending == Some(Ending::Finalized) {
                    strand.leave_all(end, &mut self.batch);
                }
            }
            if number == 0 && life.ending != Some(Ending::Finalized) {
                trace.fates.note(Fate::unfinished(life.ending), rank, Some(strand.now));
            }
        }
        if ended_paused || life.ending != Some(Ending::Finalized) {
            self.silence(recorded_until);
        }
        if self.names.lacks_definitions {
            trace.fates.note(Fate::Undefined, rank, None);
        }
        self.requests.abandon(&mut self.batch);
        self.batch
    }
}
