//! Runs the trace again with something changed, keeping each thread's order of calls and what each call needs.
//!
//! Calls are taken in the order in which they really ended. Every source has been entered by then, so no call ever
//! has to be put off.

use std::cmp::Reverse;
use std::collections::binary_heap::PeekMut;
use std::collections::{BinaryHeap, VecDeque};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::activity::Phase;
use super::cache::{Analysed, Tables, analysed};
use super::finder::{Calls, Run};
use super::needs::{Bond, NEED_COLUMNS, NeedRow, OperationId, Operations, sort_by_position};
use super::roles::{Role, WaitKind};
use crate::index::{Cursor, PathId};
use crate::model::{Cancelled, FunctionId, Moment, Nanos, Progress, Rank, ThreadId, Time, TimeSpan};
use crate::query::{Request, Trace};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Target {
    /// With its callees, other than MPI calls. For `User_Code`, only the time outside all functions.
    Function(FunctionId),
    Phase(Phase),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Change {
    /// MPI calls take no time beyond their waiting.
    IdealNetwork,
    /// By this factor. Of an MPI function, only the part that is not waiting.
    Faster(Target, f64),
    /// Each rank's main thread spends the mean of their times in it.
    Balanced(Target),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct WhatIf {
    pub window: TimeSpan,
    pub change: Change,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Prediction {
    /// From the window's start until the last main thread ends, or the window does.
    pub real: Nanos,
    pub predicted: Nanos,
    /// The main threads' time in each MPI function, real and predicted, by falling real time.
    pub mpi: Vec<(FunctionId, [Nanos; 2])>,
    /// Their time outside MPI.
    pub outside_mpi: [Nanos; 2],
}

impl Request for WhatIf {
    type Answer = Analysed<Prediction>;

    fn work_out(&self, trace: &Trace, progress: &Progress) -> Result<Self::Answer, Cancelled> {
        analysed(trace, progress, |run, tables, whole| {
            if self.change == Change::IdealNetwork
                && self.window.clip(trace.catalog().span) == trace.catalog().span
            {
                return Ok(whole.ideal.clone());
            }
            let rounds = 1 + u64::from(matches!(self.change, Change::Balanced(_)));
            progress.begin("Replaying", 0.0..1.0, rounds * tables.need_count(self.window));
            predict(run, tables, *self, progress)
        })
    }
}

pub(super) fn predict(
    run: &Run,
    tables: &Tables,
    what_if: WhatIf,
    progress: &Progress,
) -> Result<Prediction, Cancelled> {
    let replay = |target, factor: &dyn Fn(ThreadId) -> f64| {
        let mut replay = Replay::new(run, tables, what_if.window, target, factor);
        replay.play(progress, &mut |_, _, _| ()).map(|()| replay)
    };
    let replay = match what_if.change {
        Change::IdealNetwork => replay(None, &|_| 1.0)?,
        Change::Faster(target, factor) => replay(Some(target), &|_| 1.0 / factor)?,
        Change::Balanced(target) => {
            let lanes = replay(Some(target), &|_| 1.0)?.lanes;
            let time = |thread: ThreadId| {
                lanes[thread.index()].as_ref().filter(|lane| lane.is_main).map(|lane| lane.in_target)
            };
            // A rank that never runs the phase cannot be given a share of it.
            let times: Vec<f64> = run.threads().filter_map(time).filter(|&time| time > 0.0).collect();
            let mean = times.iter().sum::<f64>() / times.len().max(1) as f64;
            replay(Some(target), &|thread| {
                time(thread).filter(|&time| time > 0.0).map_or(1.0, |time| mean / time)
            })?
        }
    };
    Ok(replay.prediction())
}

/// Replays the whole run on an ideal network. `note` gets the thread, the enter row and the new end of each call that
/// needs anything; all other MPI calls take no time.
pub(crate) fn replay_ideally(
    trace: &Trace,
    progress: &Progress,
    note: &mut impl FnMut(ThreadId, u64, u64),
) -> Result<Analysed<()>, Cancelled> {
    analysed(trace, progress, |run, tables, _| {
        progress.begin("Replaying", 0.0..1.0, tables.need_count(TimeSpan::ALL));
        Replay::new(run, tables, TimeSpan::ALL, None, &|_| 1.0).play(progress, note)
    })
}

/// One thread. Replayed times are `f64` nanoseconds, which are exact for a run of 100 days.
struct Lane<'a> {
    calls: Calls<'a>,
    /// And of a rank that was recorded: the others' time would never shrink.
    is_main: bool,
    /// It has got as far as this step, and within that to `real`.
    row: u64,
    real: Time,
    replayed: f64,
    /// Both times of the MPI calls that it has entered, as far back as any may be needed.
    entries: VecDeque<(Time, f64)>,
    needs: Cursor<'a, NEED_COLUMNS>,
    /// Its next need, and the rows of those after it.
    next: Option<NeedRow>,
    later: std::ops::Range<u64>,
    factor: f64,
    in_target: f64,
    /// Time that is the target's if the right MPI call comes next.
    undecided: f64,
}

/// What all lanes go by.
struct Rules<'a> {
    run: &'a Run<'a>,
    window: TimeSpan,
    /// `None` on the ideal network.
    target: Option<Target>,
    /// By path, whether it lies within a targeted function.
    within: FxHashMap<PathId, bool>,
    /// By function; all time outside MPI counts for `User_Code`.
    times: Vec<[f64; 2]>,
}

struct Replay<'a> {
    rules: Rules<'a>,
    tables: &'a Tables<'a>,
    lanes: Vec<Option<Lane<'a>>>,
    operations: Operations<'a>,
    gathered: FxHashMap<OperationId, Gathering>,
}

/// A collective operation of which some members have yet to leave.
struct Gathering {
    entries: Vec<Moment>,
    /// For a scan, each rank's place in `entries`.
    positions: FxHashMap<Rank, usize>,
    /// When the last of the first none, one, two… of them enters.
    latest: Vec<f64>,
    unserved: usize,
}

impl Rules<'_> {
    #[inline]
    fn is_target(&mut self, path: PathId) -> bool {
        let (paths, is_mpi) = (self.run.paths, self.run.role(path) != Role::NotMpi);
        match self.target {
            None => false,
            Some(Target::Phase(phase)) => {
                paths[path].function == phase.function
                    && (phase.before.is_some() || paths[path].site == phase.site)
            }
            Some(Target::Function(function)) if is_mpi || function == FunctionId::USER_CODE => {
                paths[path].function == function
            }
            Some(Target::Function(function)) => *self
                .within
                .entry(path)
                .or_insert_with(|| paths.chain(path).any(|it| paths[it].function == function)),
        }
    }

    #[inline]
    fn count(&mut self, lane: &Lane, path: PathId, real: f64, replayed: f64) {
        let is_mpi = self.run.role(path) != Role::NotMpi;
        let times = &mut self.times[if is_mpi { self.run.paths[path].function.index() } else { 0 }];
        if lane.is_main {
            *times = [times[0] + real, times[1] + replayed];
        }
    }
}

impl Lane<'_> {
    /// How long `real` nanoseconds in `path`, none of them waiting, now take.
    #[inline]
    fn scaled(&mut self, rules: &mut Rules, path: PathId, real: f64) -> f64 {
        let is_target = rules.is_target(path);
        match rules.target {
            None if rules.run.role(path) != Role::NotMpi => 0.0,
            _ if !is_target => real,
            Some(Target::Phase(Phase { before: Some(_), .. })) => {
                self.undecided += real;
                real
            }
            _ => {
                self.in_target += real;
                real * self.factor
            }
        }
    }

    /// Goes on through all steps up to `until`, but not into a call that has needs.
    #[inline]
    fn advance(&mut self, rules: &mut Rules, until: Time, forget_before: Time) {
        let stop = self.next.map_or(self.calls.rows - 1, |next| next.enter);
        let mut path = self.calls.step(self.row).path;
        while self.row < stop {
            let next = self.calls.step(self.row + 1);
            if next.time > until && until < rules.window.end {
                return;
            }
            let end = next.time.min(rules.window.end).max(self.real);
            let real = (end - self.real).0 as f64;
            let replayed = self.scaled(rules, path, real);
            rules.count(self, path, real, replayed);
            (self.real, self.replayed) = (end, self.replayed + replayed);
            if next.time > rules.window.end {
                return;
            }
            (self.row, path) = (self.row + 1, next.path);
            if next.enters && rules.run.role(path) != Role::NotMpi {
                self.enter_mpi(rules, path, forget_before);
            }
        }
    }

    #[inline]
    fn enter_mpi(&mut self, rules: &mut Rules, path: PathId, forget_before: Time) {
        let (undecided, call) = (std::mem::take(&mut self.undecided), &rules.run.paths[path]);
        if matches!(rules.target, Some(Target::Phase(it)) if it.before == Some(call.function) && it.site == call.site)
        {
            self.in_target += undecided;
            self.replayed += undecided * (self.factor - 1.0);
            rules.count(self, PathId::ROOT, 0.0, undecided * (self.factor - 1.0));
        }
        while self.entries.get(1).is_some_and(|&(time, _)| time <= forget_before) {
            self.entries.pop_front();
        }
        self.entries.push_back((self.real, self.replayed));
    }

    #[inline]
    fn take_need(&mut self) -> Option<NeedRow> {
        let later = self.later.next().map(|row| NeedRow::from_row(self.needs.row(row)));
        std::mem::replace(&mut self.next, later)
    }
}

impl<'a> Replay<'a> {
    fn new(
        run: &'a Run<'a>,
        tables: &'a Tables<'a>,
        window: TimeSpan,
        target: Option<Target>,
        factor: &dyn Fn(ThreadId) -> f64,
    ) -> Self {
        let window = window.clip(run.trace.catalog().span);
        let lane = |thread| {
            let mut calls = run.calls(thread).filter(|it| !it.calls.thread.span.clip(window).is_empty())?;
            let real = calls.calls.thread.span.start.max(window.start);
            let (row, needs) = (calls.seek(real + Nanos(1)) - 1, tables.needs(thread));
            let mut lane = Lane {
                calls,
                is_main: run.definitions[thread].is_main()
                    && !run.trace.catalog().was_left_out(run.definitions[thread].rank),
                row,
                real,
                replayed: real.0 as f64,
                entries: [(real, real.0 as f64)].into(),
                needs: needs.cursor(),
                next: None,
                later: needs.seek(real.0 as u64 + 1)..needs.rows(),
                factor: factor(thread),
                in_target: 0.0,
                undecided: 0.0,
            };
            lane.take_need();
            Some(lane)
        };
        let times = vec![[0.0; 2]; run.definitions.functions.len()];
        Self {
            rules: Rules { run, window, target, within: FxHashMap::default(), times },
            lanes: run.threads().map(lane).collect(),
            operations: Operations::of(run.trace),
            gathered: FxHashMap::default(),
            tables,
        }
    }

    fn play(
        &mut self,
        progress: &Progress,
        note: &mut impl FnMut(ThreadId, u64, u64),
    ) -> Result<(), Cancelled> {
        let lanes = self.lanes.iter().zip(self.rules.run.threads());
        let mut due: BinaryHeap<_> =
            lanes.filter_map(|(lane, thread)| Some(Reverse((lane.as_ref()?.next?.end, thread)))).collect();
        let mut untold = 0;
        while let Some(mut first) = due.peek_mut() {
            let (needs, next_end) = self.end_call(first.0.1, note);
            match next_end {
                Some(end) => first.0.0 = end,
                None => _ = PeekMut::pop(first),
            }
            untold += needs;
            if untold > 1 << 14 {
                progress.advance(std::mem::take(&mut untold))?;
            }
        }
        let end = self.rules.window.end;
        self.lanes.iter_mut().flatten().for_each(|lane| lane.advance(&mut self.rules, end, end));
        Ok(())
    }

    /// Replays the thread's next call that has needs. Returns how many it had, and when the one after it ended.
    #[inline]
    fn end_call(
        &mut self,
        thread: ThreadId,
        note: &mut impl FnMut(ThreadId, u64, u64),
    ) -> (u64, Option<Time>) {
        let (window, rules) = (self.rules.window, &mut self.rules);
        let lane = self.lanes[thread.index()].as_mut().expect("it has needs");
        let NeedRow { enter, end, .. } = lane.next.expect("it is due");
        let (call, end) =
            (lane.calls.holding(enter).expect("only MPI calls have needs"), end.min(window.end));
        if call.span.start >= window.end {
            lane.next = None;
            return (0, None);
        }
        let oldest = self.tables.reach.oldest(end);
        lane.advance(rules, call.span.start, oldest);
        let (entered, mut ready, mut really_ready, mut count) =
            ((lane.real, lane.replayed), lane.replayed, lane.real, 0);

        // Its needs stay in place meanwhile, so that the thread is not moved on if it needs itself.
        let (mut row, mut rows) = (lane.next, lane.later.clone());
        while let Some(NeedRow { need, .. }) = row.filter(|row| row.enter == enter) {
            let source = need.source;
            if matches!(need.bond, Bond::Blocks | Bond::Polls) && source.row.is_some() && source.time <= end {
                really_ready = really_ready.max(source.time);
                ready = ready.max(self.replayed(source.thread, source.time, oldest));
                if let Some(operation) = need.all_of {
                    ready = ready.max(self.last_entry(operation, need.kind, thread, [oldest, really_ready]));
                }
            }
            let lane = self.lanes[thread.index()].as_mut().expect("it has needs");
            (row, count) = (rows.next().map(|row| NeedRow::from_row(lane.needs.row(row))), count + 1);
        }

        let (lane, rules) = (self.lanes[thread.index()].as_mut().expect("it has needs"), &mut self.rules);
        lane.replayed = ready + lane.scaled(rules, call.path, (end - really_ready).0 as f64);
        rules.count(lane, call.path, (end - entered.0).0 as f64, lane.replayed - entered.1);
        note(thread, enter, lane.replayed as u64);
        (lane.row, lane.real, lane.next, lane.later) = (call.leave, end, row, rows);
        (count, row.map(|row| row.end))
    }

    /// When the thread enters the MPI call that it really entered at `time`.
    #[inline]
    fn replayed(&mut self, thread: ThreadId, time: Time, oldest: Time) -> f64 {
        let Some(lane) = self.lanes[thread.index()].as_mut().filter(|_| time > self.rules.window.start)
        else {
            return 0.0;
        };
        if lane.real < time || lane.entries.back().is_some_and(|&(last, _)| last < time) {
            lane.advance(&mut self.rules, time, oldest);
        }
        // Nearly always it is one of the last few.
        let recent = lane.entries.iter().rev().take(4).find(|&&(entered, _)| entered <= time);
        let found = recent.or_else(|| {
            lane.entries.get(lane.entries.partition_point(|&(it, _)| it <= time).checked_sub(1)?)
        });
        let beyond =
            |entered: Time| if self.rules.target.is_some() { (time - entered).0 as f64 } else { 0.0 };
        found.map_or(0.0, |&(entered, replayed)| replayed + beyond(entered))
    }

    /// When the last member that `thread` needs enters. None counts that really came after `until`.
    fn last_entry(
        &mut self,
        id: OperationId,
        kind: WaitKind,
        thread: ThreadId,
        [oldest, until]: [Time; 2],
    ) -> f64 {
        let definitions = self.rules.run.definitions;
        let mut gathering = self.gathered.remove(&id).unwrap_or_else(|| {
            let (mut members, mut positions): (Vec<_>, _) =
                (self.operations.get(id).all_members().collect(), FxHashMap::default());
            let unserved = match kind {
                WaitKind::EarlyReduce => 1,
                WaitKind::EarlyScan => {
                    sort_by_position(&mut members, definitions, |member| member);
                    positions.extend(members.iter().map(|member| member.rank).zip(0..));
                    members.len() - 1
                }
                _ => members.len(),
            };
            Gathering {
                entries: members.iter().map(|it| it.operation.posted).collect(),
                positions,
                latest: vec![0.0],
                unserved,
            }
        });
        let needed =
            gathering.positions.get(&definitions[thread].rank).copied().unwrap_or(gathering.entries.len());
        for position in gathering.latest.len() - 1..needed {
            let entry = gathering.entries[position];
            let entered =
                if entry.time <= until { self.replayed(entry.thread, entry.time, oldest) } else { 0.0 };
            gathering.latest.push(entered.max(gathering.latest[position]));
        }
        let last = gathering.latest[needed];
        if gathering.unserved > 1 {
            gathering.unserved -= 1;
            self.gathered.insert(id, gathering);
        }
        last
    }

    fn prediction(self) -> Prediction {
        let (main, start) =
            (self.lanes.iter().flatten().filter(|lane| lane.is_main), self.rules.window.start);
        let nanos = |time: f64| Nanos(time.round() as i64);
        let times = self.rules.times.iter().map(|times| times.map(nanos)).zip((0..).map(FunctionId));
        let mut mpi: Vec<_> = times
            .skip(1)
            .filter(|(times, _)| *times != [Nanos::ZERO; 2])
            .map(|(times, id)| (id, times))
            .collect();
        mpi.sort_by_key(|&(_, [real, _])| Reverse(real));
        Prediction {
            real: main.clone().map(|lane| lane.real - start).max().unwrap_or_default(),
            predicted: main.map(|lane| nanos(lane.replayed - start.0 as f64)).max().unwrap_or_default(),
            outside_mpi: self.rules.times[0].map(nanos),
            mpi,
        }
    }
}
