//! The first pass: reads every part, and sends each kind of event where it belongs.

use std::collections::hash_map::Entry;
use std::io;
use std::sync::Mutex;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Shards;
use super::doubts::Doubts;
use super::faults::Faults;
use super::links::{self, MessageRuns, MessageSorter, ParticipationRuns};
use super::matching::{self, HalfRuns, HalfSorter};
use super::stack::{CallStack, SharedPaths, StackContext};
use crate::index::calls::ThreadRef;
use crate::index::rows::{self, PARTICIPATION_COLUMNS};
use crate::index::store::{Runs, ShardWriter, Sorter};
use crate::index::{BuildError, Paths, Team};
use crate::model::{Batch, ClockCorrection, Direction, Progress, Registry, ThreadId};
use crate::read::{Part, Reader, Stopped};

#[derive(Default)]
pub struct Ingested {
    pub threads: Vec<(ThreadId, ThreadRef)>,
    pub call_events: u64,
    pub faults: Faults,
    pub sends: HalfRuns,
    pub receives: HalfRuns,
    pub doubts: Doubts,
    pub messages: MessageRuns,
    pub participations: ParticipationRuns,
    pub transfers: Runs<5, 2>,
    pub samples: Runs<4, 3>,
}

impl Ingested {
    fn join(mut self, other: Self) -> Self {
        self.threads.extend(other.threads);
        self.call_events += other.call_events;
        self.faults.absorb(other.faults);
        self.sends.absorb(other.sends);
        self.receives.absorb(other.receives);
        self.doubts.absorb(other.doubts);
        self.messages.absorb(other.messages);
        self.participations.absorb(other.participations);
        self.transfers.absorb(other.transfers);
        self.samples.absorb(other.samples);
        self
    }
}

pub fn read_all(
    (reader, corrections): (&dyn Reader, &[ClockCorrection]),
    registry: &Registry,
    team: &dyn Team,
    shards: Shards,
    scratch: &ShardWriter,
    progress: &Progress,
) -> Result<(Ingested, Paths), BuildError> {
    progress.begin("Reading", 0.0..0.0, 0);
    let mut parts = own_parts(reader.corrected_parts(registry, corrections)?, team);
    progress.begin("Reading", 0.0..0.55, parts.iter().map(|part| part.size()).sum());
    // Workers take the largest first, so that none is left alone with a large part at the end.
    parts.sort_by_key(|part| part.size());
    let workers = rayon::current_num_threads().min(parts.len());
    let (parts, paths) = (Mutex::new(parts), SharedPaths::default());
    let work = |_| -> Result<Ingested, BuildError> {
        let mut worker = Worker::new(registry, shards, scratch, &paths);
        while let Some(part) = { parts.lock().unwrap().pop() } {
            worker.read(part, progress).inspect_err(|_| parts.lock().unwrap().clear())?;
        }
        Ok(worker.finish()?)
    };
    let read = (0..workers).into_par_iter().map(work).try_reduce(Ingested::default, |a, b| Ok(a.join(b)))?;
    reader.finish(registry);
    registry.check()?;
    Ok((read, paths.into_paths()))
}

/// Each member takes a range of ranks, with about the same number of bytes.
fn own_parts<'a>(mut parts: Vec<Box<dyn Part + 'a>>, team: &dyn Team) -> Vec<Box<dyn Part + 'a>> {
    parts.sort_by_key(|part| part.rank());
    let share = parts.iter().map(|part| part.size()).sum::<u64>() / team.size() as u64 + 1;
    let (mut before, mut rank, mut member) = (0, None, 0);
    parts.retain(|part| {
        if std::mem::replace(&mut rank, part.rank()) != rank {
            member = ((before + part.size() / 2) / share) as usize;
        }
        before += part.size();
        member == team.number()
    });
    parts
}

struct Worker<'a> {
    registry: &'a Registry,
    shards: Shards<'a>,
    context: StackContext<'a>,
    stacks: FxHashMap<ThreadId, CallStack<'a>>,
    threads: Vec<(ThreadId, ThreadRef)>,
    sends: HalfSorter<'a>,
    receives: HalfSorter<'a>,
    doubts: Doubts,
    messages: MessageSorter<'a>,
    participations: Sorter<'a, PARTICIPATION_COLUMNS, 3>,
    transfers: Sorter<'a, 5, 2>,
    samples: Sorter<'a, 4, 3>,
}

impl<'a> Worker<'a> {
    fn new(
        registry: &'a Registry,
        shards: Shards<'a>,
        scratch: &'a ShardWriter,
        paths: &'a SharedPaths,
    ) -> Self {
        Self {
            registry,
            shards,
            context: StackContext::new(paths),
            stacks: FxHashMap::default(),
            threads: Vec::new(),
            sends: Sorter::new(scratch),
            receives: Sorter::new(scratch),
            doubts: Doubts::default(),
            messages: Sorter::new(scratch),
            participations: Sorter::new(scratch),
            transfers: Sorter::new(scratch),
            samples: Sorter::new(scratch),
        }
    }

    fn read(&mut self, part: Box<dyn Part + '_>, progress: &Progress) -> Result<(), BuildError> {
        let mut outcome = Ok(());
        let _ = part.read(&mut |batch: &mut Batch| {
            let taken = (self.registry.check().map_err(BuildError::from))
                .and_then(|()| Ok(self.take(batch)?))
                .and_then(|()| Ok(progress.advance(batch.progress)?));
            batch.clear();
            taken.map_err(|error| {
                outcome = Err(error);
                Stopped
            })
        });
        outcome?;
        for (thread, stack) in self.stacks.drain() {
            self.threads.push((thread, stack.finish(&mut self.context)?));
        }
        Ok(())
    }

    fn take(&mut self, batch: &Batch) -> io::Result<()> {
        let mut calls = &batch.calls[..];
        while let Some(first) = calls.first() {
            let stack = match self.stacks.entry(first.thread) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    new.insert(CallStack::new(first, self.shards.of(self.registry.rank_of(first.thread)))?)
                }
            };
            calls = stack.apply_own(calls, &mut self.context)?;
        }
        for half in &batch.halves {
            let sorter = if half.direction == Direction::Send { &mut self.sends } else { &mut self.receives };
            sorter.push(matching::half_to_row(half))?;
        }
        self.doubts.take(batch);
        batch.messages.iter().try_for_each(|message| self.messages.push(links::sortable(message)))?;
        batch
            .participations
            .iter()
            .try_for_each(|part| self.participations.push(rows::participation::to_row(part)))?;
        batch
            .transfers
            .iter()
            .try_for_each(|transfer| self.transfers.push(rows::transfer::to_row(transfer)))?;
        batch.samples.iter().try_for_each(|sample| self.samples.push(rows::sample::to_row(sample)))
    }

    fn finish(self) -> io::Result<Ingested> {
        Ok(Ingested {
            threads: self.threads,
            call_events: self.context.events,
            faults: self.context.faults,
            sends: self.sends.finish()?,
            receives: self.receives.finish()?,
            doubts: self.doubts,
            messages: self.messages.finish()?,
            participations: self.participations.finish()?,
            transfers: self.transfers.finish()?,
            samples: self.samples.finish()?,
        })
    }
}
