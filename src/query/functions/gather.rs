//! Adds up threads' calls: from the index's sums where filter and tag allow, and else by a scan.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::nodes::{NodeId, Nodes, Shape};
use super::rows::Forest;
use crate::index::{PathId, PathTotals};
use crate::model::{Cancelled, FunctionId, Nanos, Progress, Rank, ThreadId, TimeClass, TimeSpan};
use crate::query::walk::{steps_in, walk};
use crate::query::{Scope, Sieve, Trace};

#[derive(Clone, Copy)]
pub(in crate::query) struct Gathering<'a> {
    pub trace: &'a Trace,
    pub progress: &'a Progress,
    pub window: TimeSpan,
    pub scope: &'a Scope,
    pub shape: Shape<'a>,
    /// A collapsed group stands for its members.
    pub groups_functions: bool,
    /// That takes a pass over the paths for each process.
    pub counts_processes: bool,
}

#[derive(Default)]
pub(in crate::query) struct Gathered {
    pub forest: Forest,
    pub whole: Nanos,
    pub not_recorded: Nanos,
    /// If they are counted, the processes with any calls or time.
    pub processes: u32,
}

impl<'a> Gathering<'a> {
    /// By function, whatever the function groups.
    pub fn new(trace: &'a Trace, window: TimeSpan, scope: &'a Scope, progress: &'a Progress) -> Self {
        let shape = Shape::Flat;
        Self { trace, progress, window, scope, shape, groups_functions: false, counts_processes: false }
    }

    fn scans(&self) -> bool {
        self.scope.sieves().any(Sieve::looks_at_call_times)
    }

    fn takes_processes_apart(&self) -> bool {
        self.counts_processes || self.scans() || self.scope.sieves().any(Sieve::looks_at_call_ranks)
    }

    fn processes<'t>(&self, threads: &'t [ThreadId]) -> impl Iterator<Item = &'t [ThreadId]> {
        let process = |thread: ThreadId| {
            (self.trace.catalog.definitions[thread].rank, self.scope.processes.of_thread(thread))
        };
        threads.chunk_by(move |&one, &other| process(one) == process(other))
    }

    /// The sum over all process groups.
    pub fn all(&self) -> Result<Gathered, Cancelled> {
        self.sum(&Vec::from_iter(self.scope.processes.threads()))
    }

    pub fn sum(&self, threads: &[ThreadId]) -> Result<Gathered, Cancelled> {
        let batches: Vec<_> = if self.takes_processes_apart() {
            self.processes(threads).collect()
        } else {
            threads.chunks(threads.len().div_ceil(rayon::current_num_threads()).max(1)).collect()
        };
        let parts = self.each(&batches, |(), _, _| {})?.into_par_iter().map(|((), gathered)| gathered);
        let join = |one: Gathered, other: Gathered| Gathered {
            forest: one.forest.join(other.forest),
            whole: one.whole + other.whole,
            not_recorded: one.not_recorded + other.not_recorded,
            processes: one.processes + other.processes,
        };
        Ok(parts.reduce_with(join).unwrap_or_default())
    }

    /// Shares `batches` among workers. Each has a state, and calls `after` with the number of a batch it has added.
    pub(super) fn each<State: Default + Send>(
        &self,
        batches: &[&[ThreadId]],
        after: impl Fn(&mut State, usize, &mut Nodes) + Sync,
    ) -> Result<Vec<(State, Gathered)>, Cancelled> {
        if self.scans() {
            let threads = batches.iter().copied().flatten();
            let steps = threads.map(|&thread| steps_in(self.trace, thread, self.window)).sum();
            self.progress.begin("Scanning calls", 0.0..1.0, steps);
        }
        // A worker for each core and no more, since each has to learn the paths anew.
        let (next, is_apart) = (AtomicUsize::new(0), self.takes_processes_apart());
        let work = |_| {
            let (mut worker, mut state) = (Worker::new(*self), State::default());
            loop {
                let number = next.fetch_add(1, Relaxed);
                let Some(&batch) = batches.get(number) else { break };
                if is_apart {
                    self.processes(batch).try_for_each(|process| worker.add(process))?;
                } else {
                    worker.add(batch)?;
                }
                after(&mut state, number, &mut worker.nodes);
            }
            Ok((state, Gathered { forest: worker.nodes.forest, ..worker.gathered }))
        };
        (0..rayon::current_num_threads().min(batches.len())).into_par_iter().map(work).collect()
    }

    fn is_recorded(&self, function: FunctionId) -> bool {
        self.trace.catalog.definitions[function].class != TimeClass::NotRecorded
    }
}

/// The kept call that has a path's time.
#[derive(Clone, Copy)]
struct Owner {
    node: NodeId,
    function: FunctionId,
    /// It is the path's own call, and no caller of it.
    is_own: bool,
    is_recorded: bool,
}

struct Worker<'a> {
    task: Gathering<'a>,
    nodes: Nodes<'a>,
    gathered: Gathered,
    /// By path.
    owners: Vec<Option<Owner>>,
    /// The paths that have an owner.
    known: Vec<PathId>,
}

impl<'a> Worker<'a> {
    fn new(task: Gathering<'a>) -> Self {
        let nodes = Nodes::new(task.shape, task.groups_functions.then_some(&task.scope.functions));
        Self { task, nodes, gathered: Gathered::default(), owners: Vec::new(), known: Vec::new() }
    }

    /// The threads are of one rank, unless the rank makes no difference.
    fn add(&mut self, threads: &[ThreadId]) -> Result<(), Cancelled> {
        let Some(&first) = threads.first() else { return Ok(()) };
        let rank = self.task.trace.catalog.definitions[first].rank;
        if self.task.scans() {
            self.scan(threads, rank)?;
        } else {
            self.task.progress.check()?;
            self.add_sums(threads, rank);
        }
        if let Some(time) = self.nodes.settle(self.task.counts_processes) {
            self.gathered.whole += time;
            self.gathered.processes += u32::from(self.task.counts_processes);
        }
        Ok(())
    }

    fn add_sums(&mut self, threads: &[ThreadId], rank: Rank) {
        let Gathering { trace, window, scope, .. } = self.task;
        if scope.filter.looks_at_call_ranks() {
            self.nodes.clear();
            self.known.drain(..).for_each(|path| self.owners[path.0 as usize] = None);
        }
        let mut totals = PathTotals::default();
        for calls in threads.iter().filter_map(|&thread| trace.index.calls(thread)) {
            calls.add_window(window, &mut totals);
        }
        for (path, time, calls) in totals.iter() {
            let owner = self.known_owner(path).unwrap_or_else(|| self.find_owner(path, rank));
            if owner.is_recorded {
                let tags =
                    |tag: &Sieve| tag.call_verdict(Some(owner.function), Some(rank), None) == Some(true);
                let calls = if owner.is_own { calls } else { 0 };
                self.nodes.add(owner.node, time, calls, scope.tag.as_ref().is_some_and(tags));
            } else {
                self.gathered.not_recorded += time;
            }
        }
    }

    #[inline]
    fn known_owner(&self, path: PathId) -> Option<Owner> {
        *self.owners.get(path.0 as usize)?
    }

    fn find_owner(&mut self, path: PathId, rank: Rank) -> Owner {
        let (paths, filter) = (&self.task.trace.index.contents.paths, &self.task.scope.filter);
        self.owners.resize(self.owners.len().max(path.0 as usize + 1), None);
        let (node, function) = (NodeId::NOBODY, FunctionId::USER_CODE);
        let (mut owner, first_new) =
            (Owner { node, function, is_own: false, is_recorded: true }, self.known.len());
        for above in paths.chain(path) {
            if let Some(known) = self.known_owner(above) {
                owner = known;
                break;
            }
            self.known.push(above);
        }
        for &id in self.known[first_new..].iter().rev() {
            let function = paths[id].function;
            owner = if filter.call_verdict(Some(function), Some(rank), None) == Some(true) {
                let is_recorded = self.task.is_recorded(function);
                let node = if is_recorded { self.nodes.child(owner.node, &paths[id]) } else { owner.node };
                Owner { node, function, is_own: true, is_recorded }
            } else {
                Owner { is_own: false, ..owner }
            };
            self.owners[id.0 as usize] = Some(owner);
        }
        owner
    }

    fn scan(&mut self, threads: &[ThreadId], rank: Rank) -> Result<(), Cancelled> {
        let task @ Gathering { trace, window, scope, progress, .. } = self.task;
        self.nodes.clear();
        let mut children = FxHashMap::default();
        for &thread in threads {
            // For each kept call its node, and whether it is tagged. A step opens or closes one call at most.
            let mut open: Vec<(NodeId, bool)> = Vec::new();
            walk(trace, thread, window, &scope.filter, progress, |stretch| {
                open.truncate(stretch.kept.len());
                for call in &stretch.kept[open.len()..] {
                    let mut node = open.last().map_or(NodeId::NOBODY, |&(node, _)| node);
                    if task.is_recorded(call.function) {
                        let new = || self.nodes.child(node, &trace.index.contents.paths[call.path]);
                        node = *children.entry((node, call.path)).or_insert_with(new);
                    }
                    let tags = |tag: &Sieve| tag.keeps_call(call.function, rank, call.start);
                    open.push((node, scope.tag.as_ref().is_some_and(tags)));
                }
                let Some((call, &(node, is_tagged))) = stretch.kept.last().zip(open.last()) else { return };
                if task.is_recorded(call.function) {
                    self.nodes.add(node, stretch.span.length(), stretch.enters.into(), is_tagged);
                } else {
                    self.gathered.not_recorded += stretch.span.length();
                }
            })?;
        }
        Ok(())
    }
}
