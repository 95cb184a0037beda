//! For a job that did not finish: who waits for whom, and whether any of them could still go on.
//!
//! Each rank's trace may end at another time. So a wait only counts if what it waits for is nowhere in the trace,
//! which keeps a healthy job that was killed from looking deadlocked.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::checks::Suspects;
use super::finder::{MpiCall, Run};
use super::findings::{Finding, Place, Severity};
use super::roles::Role;
use super::wording::{Wording, capital};
use crate::model::{
    Awaited, CollectiveId, Envelope, FunctionId, Moment, Nanos, Pending, Rank, RankEnd, ThreadId, TimeSpan,
    mpi_stem, name_ranks,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hang {
    /// Some ranks can never go on, though none that they wait for has died.
    pub deadlock: bool,
    /// The ranks whose trace ends in an MPI call.
    pub stuck: Vec<Stuck>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stuck {
    pub rank: Rank,
    pub function: FunctionId,
    pub place: Place,
    /// Empty if all that it needs is under way, or if the trace does not tell.
    pub waits_for: Arc<[Rank]>,
    /// Any one of those would do.
    pub needs_any: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Computing,
    /// Its recording has gaps, or other threads of its own may act.
    Unknown,
    InCall,
    Finished,
    Dead,
}

struct Ends<'a> {
    run: &'a Run<'a>,
    states: Vec<State>,
    calls: Vec<Option<(ThreadId, MpiCall)>>,
    pending: BTreeMap<Rank, Vec<&'a Pending>>,
    /// By receiver. `None` if unknown.
    unreceived: Option<BTreeMap<Rank, Vec<Envelope>>>,
    absent: BTreeMap<(CollectiveId, FunctionId), Arc<[Rank]>>,
}

impl<'a> Ends<'a> {
    fn new(run: &'a Run<'a>, suspects: &Suspects) -> Self {
        let (catalog, mut pending) = (run.trace.catalog(), BTreeMap::<_, Vec<_>>::new());
        run.definitions
            .pending
            .iter()
            .for_each(|it| pending.entry(run.definitions[it.posted.thread].rank).or_default().push(it));
        let open_call = |thread: ThreadId| {
            let mut calls = run.calls(thread)?;
            let last =
                calls.calls.thread.first_made_up_row.checked_sub(1).filter(|&row| row + 1 < calls.rows)?;
            Some((thread, calls.holding(last)?))
        };
        let calls: Vec<_> =
            catalog.ranks.iter().map(|threads| threads.iter().find_map(|&it| open_call(it))).collect();
        let ends: BTreeMap<_, _> = run.definitions.ends.iter().copied().collect();
        let state = |(threads, rank): (&Vec<ThreadId>, u32)| {
            let (main, call) = (catalog.threads[threads[0].index()], calls[rank as usize]);
            let has_other_talkers = call.is_some_and(|(own, _)| {
                let others = threads.iter().filter(|&&it| it != own).filter_map(|&it| run.calls(it));
                own != threads[0]
                    || others
                        .into_iter()
                        .any(|mut it| (0..it.rows.min(1 << 14) - 1).any(|row| it.holding(row).is_some()))
            });
            match ends.get(&Rank(rank)) {
                Some(RankEnd::Crashed | RankEnd::Aborted | RankEnd::Exited) => State::Dead,
                _ if has_other_talkers || main.is_none_or(|main| main.not_recorded > Nanos::ZERO) => {
                    State::Unknown
                }
                _ if call.is_some() => State::InCall,
                Some(RankEnd::Stopped) => State::Computing,
                None => State::Finished,
            }
        };
        let unreceived = suspects.unreceived().map(|envelopes| {
            let mut by_receiver = BTreeMap::<_, Vec<_>>::new();
            envelopes.for_each(|it| by_receiver.entry(it.receiver).or_default().push(it));
            by_receiver
        });
        let states = catalog.ranks.iter().zip(0..).map(state).collect();
        Self { run, states, calls, pending, unreceived, absent: BTreeMap::new() }
    }

    fn stuck(&mut self, rank: Rank) -> Option<Stuck> {
        let (thread, call) = self.calls[rank.index()].filter(|_| self.states[rank.index()] != State::Dead)?;
        // Which requests a wait was given is not recorded, so any that is open may be the one.
        let is_meant = |it: &&Pending| match call.role {
            Role::Wait | Role::WaitAny => !it.blocks,
            _ => it.blocks && it.posted.thread == thread && it.posted.time >= call.span.start,
        };
        let pending: Vec<_> =
            self.pending.get(&rank).into_iter().flatten().copied().filter(is_meant).collect();
        let mut awaited: Vec<_> = pending.iter().map(|it| self.awaited(rank, it)).collect();
        let may_choose = matches!(call.role, Role::Wait | Role::WaitAny) && awaited.len() > 1;
        if may_choose && awaited.iter().any(|(ranks, _)| ranks.is_empty()) {
            awaited.clear();
        }
        let waits_for = match &awaited[..] {
            [(ranks, _)] => ranks.clone(),
            all => all
                .iter()
                .flat_map(|(ranks, _)| ranks.iter().copied())
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect(),
        };
        let (path, needs_any) =
            (&self.run.paths[call.path], may_choose || awaited.iter().any(|&(_, any)| any));
        Some(Stuck {
            rank,
            function: path.function,
            place: Place { thread, span: call.span, site: path.site },
            waits_for,
            needs_any,
        })
    }

    /// The ranks that have yet to do their part, and whether one of them is enough.
    fn awaited(&mut self, rank: Rank, pending: &Pending) -> (Arc<[Rank]>, bool) {
        let sent_to =
            |receiver| Some(self.unreceived.as_ref()?.get(&receiver).map_or(&[][..], Vec::as_slice));
        match pending.what {
            Awaited::Receive(pattern)
                if sent_to(rank).is_none_or(|sent| sent.iter().any(|&it| pattern.accepts(it))) =>
            {
                Default::default()
            }
            Awaited::Receive(pattern) => match pattern.source {
                Some(source) => ([source].into(), false),
                None => {
                    let members = self.run.definitions[pattern.communicator].members.iter().copied();
                    (members.filter(|&member| member != rank).collect(), true)
                }
            },
            Awaited::Send(envelope) => {
                let mut posted = self.pending.get(&envelope.receiver).into_iter().flatten();
                let is_expected = posted
                    .any(|it| matches!(it.what, Awaited::Receive(pattern) if pattern.accepts(envelope)));
                let is_unreceived = sent_to(envelope.receiver).is_some_and(|sent| sent.contains(&envelope));
                ((is_unreceived && !is_expected).then_some(envelope.receiver).into_iter().collect(), false)
            }
            Awaited::Collective(id, function) => (self.absent_from(id, function, pending.posted), false),
        }
    }

    fn absent_from(&mut self, id: CollectiveId, function: FunctionId, posted: Moment) -> Arc<[Rank]> {
        let (run, name) = (self.run, |function: FunctionId| mpi_stem(&self.run.definitions[function].name));
        let find = || {
            let operation = run.trace.index.collectives().find(id, TimeSpan::new(posted.time, posted.time));
            let members = operation.iter().flat_map(|it| it.all_members());
            let present: BTreeSet<_> =
                members.filter(|it| name(it.function) == name(function)).map(|it| it.rank).collect();
            let all: BTreeSet<_> = run.definitions[id.communicator].members.iter().copied().collect();
            all.difference(&present).copied().collect()
        };
        self.absent.entry((id, function)).or_insert_with(find).clone()
    }
}

/// By rank, whether it can go on if the ranks in `free` states can.
fn can_go_on(states: &[State], stuck: &[Stuck], free: &[State]) -> Vec<bool> {
    let mut can: Vec<_> = states.iter().map(|state| free.contains(state)).collect();
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for one in stuck.iter().chain(stuck.iter().rev()) {
            let can_answer = |rank: &Rank| can.get(rank.index()) != Some(&false);
            let is_free = || {
                one.waits_for.iter().all(can_answer) || one.needs_any && one.waits_for.iter().any(can_answer)
            };
            if !can[one.rank.index()] && is_free() {
                (can[one.rank.index()], has_changed) = (true, true);
            }
        }
    }
    can
}

pub(super) fn explain(run: &Run, suspects: &Suspects, wording: &Wording) -> Option<(Hang, Option<Finding>)> {
    let mut ends = Ends::new(run, suspects);
    let mut stuck: Vec<_> =
        (0..run.definitions.rank_count()).filter_map(|rank| ends.stuck(Rank(rank))).collect();
    let is_finalizing = |one: &Stuck| run.roles[one.function.index()] == Role::Finalize;
    // Some tools stop recording within MPI_Finalize.
    if run.definitions.ends.is_empty() && stuck.iter().all(is_finalizing) {
        return None;
    }
    let finalizing: BTreeSet<_> = stuck.iter().filter(|one| is_finalizing(one)).map(|one| one.rank).collect();
    let unfinished = (0..)
        .map(Rank)
        .zip(&ends.states)
        .filter(|(rank, state)| **state != State::Finished && !finalizing.contains(rank));
    let unfinished: Arc<[Rank]> = unfinished.map(|(rank, _)| rank).collect();
    stuck.iter_mut().filter(|one| is_finalizing(one)).for_each(|one| one.waits_for = unfinished.clone());

    let states = &ends.states;
    let alive = can_go_on(states, &stuck, &[State::Computing, State::Unknown]);
    let but_for_deaths = can_go_on(states, &stuck, &[State::Computing, State::Unknown, State::Dead]);
    let those = |wanted: &dyn Fn(usize) -> bool| -> Vec<&Stuck> {
        stuck.iter().filter(|one| !one.waits_for.is_empty() && wanted(one.rank.index())).collect()
    };
    let (deadlocked, bereft, waiting) =
        (those(&|rank| !but_for_deaths[rank]), those(&|rank| !alive[rank]), those(&|_| true));
    let awaited_in = |among: &[&Stuck], state: State| {
        let awaited = among.iter().flat_map(|one| one.waits_for.iter().copied());
        Some(awaited.filter(|rank| states.get(rank.index()) == Some(&state)).collect::<BTreeSet<_>>())
            .filter(|it| !it.is_empty())
    };
    let verb = |ranks: &BTreeSet<Rank>, one: &'static str, several: &'static str| {
        if ranks.len() == 1 { one } else { several }
    };
    let (check, severity, opening, among) = if !deadlocked.is_empty() {
        let gone = awaited_in(&deadlocked, State::Finished).map(|ranks| {
            format!(", as {} {} finished", name_ranks(ranks.clone()), verb(&ranks, "has", "have"))
        });
        (
            "GLOBAL:DEADLOCK:HARD",
            Severity::Error,
            format!("Deadlock{}", gone.unwrap_or_default()),
            &deadlocked,
        )
    } else if let Some(dead) = awaited_in(&bereft, State::Dead) {
        let opening =
            format!("No deadlock, but {} {} died", name_ranks(dead.clone()), verb(&dead, "has", "have"));
        ("waiting_for_dead", Severity::Error, opening, &bereft)
    } else if let Some(busy) = awaited_in(&waiting, State::Computing) {
        let opening = format!(
            "No deadlock: {} {} still computing",
            name_ranks(busy.clone()),
            verb(&busy, "was", "were")
        );
        ("waiting_for_busy", Severity::Warning, opening, &waiting)
    } else {
        return Some((Hang { deadlock: false, stuck }, None));
    };
    let message = format!("{opening}. {}", who_waits(among, wording));
    let finding = Finding { check: check.into(), severity, message, cost: None, place: Some(among[0].place) };
    Some((Hang { deadlock: !deadlocked.is_empty(), stuck: stuck.clone() }, Some(finding)))
}

/// Ranks that wait in the same place for the same ones are named together.
fn who_waits(stuck: &[&Stuck], wording: &Wording) -> String {
    const MOST_TOLD: usize = 4;
    let mut alike: Vec<(&Stuck, Vec<Rank>)> = Vec::new();
    let mut untold = 0;
    for &one in stuck {
        let is_alike = |other: &Stuck| {
            (other.function, other.place.site, &other.waits_for)
                == (one.function, one.place.site, &one.waits_for)
        };
        match alike.iter().position(|(other, _)| is_alike(other)) {
            Some(position) => alike[position].1.push(one.rank),
            None if alike.len() < MOST_TOLD => alike.push((one, vec![one.rank])),
            None => untold += 1,
        }
    }
    let clause = |(one, ranks): &(&Stuck, Vec<Rank>)| {
        let (verb, any) = (
            if ranks.len() == 1 { "waits" } else { "wait" },
            if one.needs_any && one.waits_for.len() > 1 { "any of " } else { "" },
        );
        let [ranks, awaited] = [&ranks[..], &one.waits_for].map(|ranks| name_ranks(ranks.iter().copied()));
        format!("{ranks} {verb} in {} for {any}{awaited}", wording.call_at(one.function, one.place.site))
    };
    let more = (untold > 0).then(|| format!("and {untold} more wait"));
    capital(&alike.iter().map(clause).chain(more).collect::<Vec<_>>().join("; ")) + "."
}
