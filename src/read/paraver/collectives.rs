//! Groups the ranks' collective calls into operations.
//!
//! The trace gives each call's communicator, but not its number on it. From the start of a run the members are in
//! step: the nth calls of all belong together. At the start of an excerpt, or after a gap, they need not be. Then
//! calls wait until one operation proves to be the same on all members, and are counted from it, both ways.

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::FxHashMap;

use super::header::{Header, Place};
use super::lookup::Callee;
use crate::model::{
    Batch, CollectiveId, Communicator, CommunicatorId, Moment, Operation, Participation, Rank, Registry,
    SiteId, Time,
};

/// Calls that wait for other members, on all communicators together. Some never come, as in a filtered trace.
const MOST_WAITING: usize = 1 << 21;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pattern {
    /// No member leaves before all have entered.
    Synchronising,
    /// The trace does not say which later call completes it.
    NonBlocking,
    GatherOrScatter,
    Other,
}

impl Pattern {
    pub fn of(function: &str) -> Self {
        match function {
            "MPI_Barrier" | "MPI_Allreduce" | "MPI_Allgather" | "MPI_Alltoall" => Self::Synchronising,
            "MPI_Gather" | "MPI_Gatherv" | "MPI_Scatter" | "MPI_Scatterv" => Self::GatherOrScatter,
            _ if function.starts_with("MPI_I") => Self::NonBlocking,
            _ => Self::Other,
        }
    }
}

/// One rank's collective call.
#[derive(Clone, Copy)]
pub struct Share {
    pub place: Place,
    pub communicator: u64,
    pub callee: Callee,
    pub site: SiteId,
    /// The thread was in no collective between this time and `entered`.
    pub free_since: Time,
    pub entered: Moment,
    pub left: Time,
    pub is_root: bool,
    pub bytes_sent: u64,
    pub bytes_received: u64,
}

pub struct Collectives<'a> {
    registry: &'a Registry,
    header: &'a Header,
    /// The tasks of each (communicator, application).
    defined: BTreeMap<(u64, u64), Vec<u64>>,
    groups: FxHashMap<(u64, u64), Option<Group>>,
    /// How often calls may have gone missing, and until when.
    gaps: u64,
    gaps_end: Time,
    waiting: usize,
    /// Calls that are part of no operation so far.
    pub ungrouped: u64,
}

impl<'a> Collectives<'a> {
    pub fn new(registry: &'a Registry, header: &'a Header) -> Self {
        let (defined, groups) = Default::default();
        Self { registry, header, defined, groups, gaps: 0, gaps_end: Time::ZERO, waiting: 0, ungrouped: 0 }
    }

    pub fn define(&mut self, application: u64, communicator: u64, tasks: &[u64]) {
        self.defined.insert((communicator, application), tasks.to_vec());
    }

    /// Calls may be missing between now and `end`.
    pub fn note_gap(&mut self, end: Time) {
        (self.gaps, self.gaps_end) = (self.gaps + 1, self.gaps_end.max(end));
    }

    pub fn add(&mut self, mut share: Share, batch: &mut Batch) {
        self.ungrouped += 1;
        let key = (share.communicator, share.place.application);
        if !self.groups.contains_key(&key) {
            let group = self.group(key);
            self.groups.insert(key, group);
        }
        let Some(Some(group)) = self.groups.get_mut(&key) else { return };
        let others_waiting = self.waiting - group.waiting;
        if group.gaps != self.gaps || self.waiting >= MOST_WAITING {
            group.gaps = self.gaps;
            group.lose_step();
        }
        if share.entered.time >= self.gaps_end {
            share.free_since = share.free_since.max(self.gaps_end);
            let before = batch.participations.len();
            group.add(share, batch);
            self.ungrouped -= (batch.participations.len() - before) as u64;
        }
        self.waiting = others_waiting + group.waiting;
    }

    fn group(&self, key @ (communicator, application): (u64, u64)) -> Option<Group> {
        // Extrae numbers the communicators of all applications together, and lists them all under the first.
        let tasks = self.defined.get(&key).or_else(|| self.defined.get(&(communicator, 1)))?;
        if tasks.len() > self.header.ranks(application)?.len() {
            return None;
        }
        let members: Vec<Rank> =
            tasks.iter().map(|&task| self.header.rank(application, task)).collect::<Option<_>>()?;
        let queues: BTreeMap<_, _> = members.iter().map(|&rank| (rank, VecDeque::new())).collect();
        let keeps_numbers = tasks.iter().copied().eq(1..=tasks.len() as u64);
        let id = self.registry.communicator(self.groups.len() as u64);
        let name = format!("Communicator {communicator}");
        self.registry.define_communicator(id, Communicator { name, members, first_group: None });
        let step = Step::Kept;
        Some(Group { id, keeps_numbers, queues, ready: 0, waiting: 0, sequence: 0, gaps: 0, step })
    }
}

#[derive(Clone, Copy)]
enum Step {
    Kept,
    Lost,
    /// So many members were in no collective from `free_since` to `first_entry`, and then made a synchronising
    /// call. If all did, it was the same operation: none could have left one that another had yet to enter.
    Finding {
        members: usize,
        free_since: Time,
        first_entry: Time,
    },
}

/// The members of one communicator.
struct Group {
    id: CommunicatorId,
    /// Whether each member has the number in it that it has in its application.
    keeps_numbers: bool,
    queues: BTreeMap<Rank, VecDeque<Share>>,
    /// How many queues hold a call, and how many calls they hold.
    ready: usize,
    waiting: usize,
    sequence: u64,
    /// How many gaps it has taken into account.
    gaps: u64,
    step: Step,
}

impl Group {
    fn add(&mut self, share: Share, batch: &mut Batch) {
        let Some(queue) = self.queues.get_mut(&share.place.rank) else { return };
        self.ready += usize::from(queue.is_empty());
        self.waiting += 1;
        queue.push_back(share);
        if !matches!(self.step, Step::Kept) {
            self.find_step(&share);
        }
        while matches!(self.step, Step::Kept) && self.ready == self.queues.len() {
            self.emit(batch);
        }
    }

    fn lose_step(&mut self) {
        if self.waiting > 0 {
            self.queues.values_mut().for_each(|queue| *queue = VecDeque::new());
        }
        (self.ready, self.waiting, self.step) = (0, 0, Step::Lost);
    }

    fn find_step(&mut self, share: &Share) {
        let joined = |members: usize, free_since: Time, first_entry: Time| {
            let (free_since, first_entry) =
                (free_since.max(share.free_since), first_entry.min(share.entered.time));
            (share.callee.pattern == Pattern::Synchronising && free_since < first_entry)
                .then_some(Step::Finding { members: members + 1, free_since, first_entry })
        };
        let continued = match self.step {
            Step::Finding { members, free_since, first_entry } => joined(members, free_since, first_entry),
            _ => None,
        };
        self.step =
            continued.or_else(|| joined(0, share.free_since, share.entered.time)).unwrap_or(Step::Lost);
        let all = self.queues.len();
        if all == 1
            || matches!(self.step, Step::Finding { members, .. } if members == all && self.ready == all)
        {
            let shortest = self.queues.values().map(VecDeque::len).min().unwrap_or(0);
            self.queues.values_mut().for_each(|queue| drop(queue.drain(..queue.len() - shortest)));
            (self.waiting, self.step) = (shortest * all, Step::Kept);
        }
    }

    /// Makes an operation of the first call in each queue.
    fn emit(&mut self, batch: &mut Batch) {
        let firsts = || self.queues.values().map(|queue| &queue[0]);
        let callee = firsts().next().expect("a call was added").callee;
        if firsts().any(|share| share.callee.function != callee.function) {
            return self.lose_step();
        }
        // For these, Extrae marks the rank whose number in the application is the root's in the communicator.
        let may_be_false = matches!(callee.pattern, Pattern::GatherOrScatter | Pattern::NonBlocking);
        let mut roots = firsts().filter(|share| share.is_root && (self.keeps_numbers || !may_be_false));
        let root = roots.next().filter(|_| roots.next().is_none()).map(|share| share.place.rank);

        let collective = CollectiveId { communicator: self.id, sequence: self.sequence };
        self.sequence += 1;
        self.waiting -= self.queues.len();
        for (&rank, queue) in &mut self.queues {
            let Share { entered, left, site, bytes_sent, bytes_received, .. } =
                queue.pop_front().expect("all queues hold a call");
            self.ready -= usize::from(queue.is_empty());
            let time = if callee.pattern == Pattern::NonBlocking { entered.time } else { left };
            batch.participations.push(Participation {
                collective,
                rank,
                operation: Operation { posted: entered, completed: Moment { time, ..entered } },
                function: callee.function,
                site,
                root,
                bytes_sent,
                bytes_received,
            });
        }
    }
}
