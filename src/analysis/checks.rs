//! Errors in the program's use of MPI that show in its trace, under the names of Intel's checker.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::buffering::Knot;
use super::datatypes::Disagreements;
use super::finder::Run;
use super::findings::{Finding, Severity};
use super::links::EDGE_ROWS;
use super::wording::{Wording, capital};
use crate::model::{
    ByteSize, Count, Definitions, Envelope, FunctionId, Message, Moment, Participation, ProblemKind, Rank,
    RankEnd, mpi_stem, name_ranks,
};

const MOST_ENVELOPES: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Mismatch {
    Operation,
    Root,
    Size,
}

/// The earliest of some cases, and how many there are.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Cases<T> {
    pub first: (Moment, T),
    pub count: u64,
}

pub(super) fn note<K: Ord, T: Copy>(all: &mut BTreeMap<K, Cases<T>>, key: K, cases: Cases<T>) {
    let known = all.entry(key).or_insert(Cases { count: 0, ..cases });
    known.count += cases.count;
    if cases.first.0.time < known.first.0.time {
        known.first = cases.first;
    }
}

/// What the pass over messages and collectives has found odd.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Suspects {
    /// Sends without a recorded receive, and whether the receiver was being recorded.
    unreceived: BTreeMap<(Envelope, bool), Cases<u64>>,
    has_more_unreceived: bool,
    mismatches: BTreeMap<(Mismatch, FunctionId), Cases<[Participation; 2]>>,
    pub types: Disagreements,
}

impl Suspects {
    pub fn lone_message(&mut self, message: &Message) {
        let Some(sent) = message.departure() else { return };
        let key = (message.envelope, message.unmatched);
        if self.unreceived.len() < MOST_ENVELOPES || self.unreceived.contains_key(&key) {
            note(&mut self.unreceived, key, Cases { first: (sent, message.bytes), count: 1 });
        } else {
            self.has_more_unreceived = true;
        }
    }

    /// Notes how the members disagree. Returns whether they at least make the same operation.
    pub fn agree(&mut self, definitions: &Definitions, members: &[Participation]) -> bool {
        let Some(first) = members.first() else { return false };
        let name = |member: &Participation| mpi_stem(&definitions[member.function].name);
        let differing = |differs: &dyn Fn(&Participation) -> bool| {
            members.iter().find(|it| differs(it)).map(|it| [*first, *it])
        };
        let other_operation = differing(&|it| it.function != first.function && name(it) != name(first));
        // The two groups of an inter-communicator give other roots and sizes by right.
        let is_plain = definitions[first.collective.communicator].first_group.is_none();
        let mismatch = (other_operation.map(|pair| (Mismatch::Operation, pair)))
            .or_else(|| {
                let other_root = differing(&|it| it.root.zip(first.root).is_some_and(|(a, b)| a != b));
                Some((Mismatch::Root, other_root.filter(|_| is_plain)?))
            })
            .or_else(|| {
                let differ = members
                    .iter()
                    .any(|it| (it.bytes_sent, it.bytes_received) != (first.bytes_sent, first.bytes_received));
                Some((Mismatch::Size, (is_plain && differ).then(|| other_size(&name(first), members))??))
            });
        if let Some((kind, pair)) = mismatch {
            note(
                &mut self.mismatches,
                (kind, first.function),
                Cases { first: (pair[1].operation.posted, pair), count: 1 },
            );
        }
        other_operation.is_none()
    }

    pub fn join(mut self, other: Self) -> Self {
        other.unreceived.into_iter().for_each(|(key, cases)| note(&mut self.unreceived, key, cases));
        other.mismatches.into_iter().for_each(|(key, cases)| note(&mut self.mismatches, key, cases));
        self.types.join(other.types);
        self.has_more_unreceived |= other.has_more_unreceived;
        self
    }

    /// The envelopes of sends whose receive the trace lacks; `None` if there are too many to know.
    pub fn unreceived(&self) -> Option<impl Iterator<Item = Envelope>> {
        (!self.has_more_unreceived).then(|| self.unreceived.keys().map(|&(envelope, _)| envelope))
    }
}

/// Two members whose sizes cannot both be right. Tools count a root's bytes in several ways, but always as a
/// multiple of another member's; and some give no size, or none for data that stays in place.
fn other_size(operation: &str, members: &[Participation]) -> Option<[Participation; 2]> {
    let operation = operation.trim_end_matches("_init");
    type Bytes = fn(&Participation) -> u64;
    let (of_member, of_root): (Bytes, Bytes) = match operation.strip_prefix('i').unwrap_or(operation) {
        "bcast" | "scatter" => (|it| it.bytes_received, |it| it.bytes_sent),
        "reduce" | "gather" => (|it| it.bytes_sent, |it| it.bytes_received),
        "allreduce" | "allgather" | "alltoall" => (|it| it.bytes_received, |_| 0),
        _ => return None,
    };
    let is_root = |member: &&Participation| member.root == Some(member.rank);
    let mut others = members.iter().filter(|it| !is_root(it) && of_member(it) > 0);
    let first = others.next()?;
    let root = members.iter().find(is_root).filter(|root| !of_root(root).is_multiple_of(of_member(first)));
    others.find(|it| of_member(it) != of_member(first)).or(root).map(|other| [*first, *other])
}

/// Whether a receive may be missing from the trace rather than from the program.
pub(super) fn is_incomplete(run: &Run) -> bool {
    use ProblemKind::*;
    let mut kinds = run.trace.catalog().problems.iter().map(|problem| problem.kind);
    kinds.any(|kind| {
        matches!(kind, MissingFile | MissingRank | CutFile | DamagedFile | LostEvents | Unsupported)
    })
}

pub(super) fn times(count: u64) -> String {
    if count > 1 { format!(" This happened {} times.", Count(count)) } else { String::new() }
}

pub(super) fn findings(run: &Run, suspects: &Suspects, knots: &[Knot], wording: &Wording) -> Vec<Finding> {
    let mut findings = endings(run, wording);
    // A lost collective would shift all later ones against those of the other members.
    for (&(kind, _), cases) in suspects.mismatches.iter().filter(|_| !is_incomplete(run)) {
        let (moment, [a, b]) = cases.first;
        let describe = |member: Participation| {
            let own = match kind {
                Mismatch::Operation => String::new(),
                Mismatch::Root => format!(" with root {}", member.root.unwrap_or_default()),
                Mismatch::Size => format!(
                    ", sending {} and receiving {}",
                    ByteSize(member.bytes_sent),
                    ByteSize(member.bytes_received)
                ),
            };
            format!("rank {} calls {}{own}", member.rank, wording.call(member.operation.posted))
        };
        let (check, what) = match kind {
            Mismatch::Operation => ("GLOBAL:COLLECTIVE:OPERATION_MISMATCH", "which collective comes next"),
            Mismatch::Root => ("GLOBAL:COLLECTIVE:ROOT_MISMATCH", "the root"),
            Mismatch::Size => ("GLOBAL:COLLECTIVE:SIZE_MISMATCH", "the size"),
        };
        let message =
            format!("Ranks disagree on {what}: {}, but {}.{}", describe(a), describe(b), times(cases.count));
        findings.push(wording.finding(check, Severity::Error, message, moment));
    }
    if !is_incomplete(run) {
        findings.extend(suspects.types.findings(wording));
    }
    if run.definitions.ends.is_empty() && !is_incomplete(run) {
        findings.extend(left_over(run, suspects, wording));
    }
    for knot in knots {
        let message = format!(
            "{} only returns because MPI buffers the message; otherwise {} would deadlock.{}",
            wording.call(knot.send),
            name_ranks(knot.ranks.iter().copied()),
            times(knot.count)
        );
        findings.push(wording.finding("GLOBAL:DEADLOCK:POTENTIAL", Severity::Warning, message, knot.send));
    }
    findings
}

fn endings(run: &Run, wording: &Wording) -> Vec<Finding> {
    let (catalog, mut by_end) = (run.trace.catalog(), BTreeMap::<_, Vec<_>>::new());
    run.definitions.ends.iter().for_each(|&(rank, end)| by_end.entry(end).or_default().push(rank));
    let finding = |(end, ranks): (RankEnd, Vec<Rank>)| {
        let (check, verb) = match end {
            RankEnd::Crashed => ("LOCAL:EXIT:SIGNAL", "crashed"),
            RankEnd::Aborted => ("LOCAL:EXIT:BEFORE_MPI_FINALIZE", "called MPI_Abort"),
            RankEnd::Exited => ("LOCAL:EXIT:BEFORE_MPI_FINALIZE", "exited without MPI_Finalize"),
            RankEnd::Stopped => return None,
        };
        let thread = catalog.ranks[ranks[0].index()][0];
        let mut calls = run.calls(thread)?;
        let last =
            (calls.rows.saturating_sub(EDGE_ROWS)..calls.rows - 1).rev().find_map(|row| calls.holding(row));
        let moment =
            Moment { thread, time: last.map_or(calls.calls.thread.span.end, |call| call.span.start) };
        let after =
            last.map(|_| format!("; the last MPI call of rank {} was {}", ranks[0], wording.call(moment)));
        let message = format!("{} {verb}{}.", capital(&name_ranks(ranks)), after.unwrap_or_default());
        Some(wording.finding(check, Severity::Error, message, moment))
    };
    by_end.into_iter().filter_map(finding).collect()
}

/// What a job that finished has left undone, by the call that began it.
fn left_over(run: &Run, suspects: &Suspects, wording: &Wording) -> Vec<Finding> {
    const MOST_EXAMINED: usize = 2000;
    let (mut sends, mut requests) = (BTreeMap::new(), BTreeMap::new());
    let unmatched = suspects.unreceived.iter().filter(|((_, unmatched), _)| *unmatched);
    let unfinished = run.definitions.pending.iter().filter(|it| !it.blocks);
    let [sends_are_cut, requests_are_cut] =
        [unmatched.clone().count(), unfinished.clone().count()].map(|it| it > MOST_EXAMINED);
    let how_often = |count, is_cut| {
        if is_cut { format!(" This happened {} times or more.", Count(count)) } else { times(count) }
    };
    for (&(envelope, _), cases) in unmatched.take(MOST_EXAMINED) {
        note(
            &mut sends,
            wording.call(cases.first.0),
            Cases { first: (cases.first.0, envelope), count: cases.count },
        );
    }
    for pending in unfinished.take(MOST_EXAMINED) {
        note(&mut requests, wording.call(pending.posted), Cases { first: (pending.posted, ()), count: 1 });
    }
    let sends = sends.into_iter().map(|(call, Cases { first: (moment, envelope), count })| {
        let Envelope { sender, receiver, tag, .. } = envelope;
        let message = format!(
            "Rank {receiver} never receives what rank {sender} sends with tag {tag} in {call}.{}",
            how_often(count, sends_are_cut)
        );
        wording.finding("GLOBAL:MSG:PENDING", Severity::Warning, message, moment)
    });
    let requests = requests.into_iter().map(|(call, Cases { first: (moment, ()), count })| {
        let rank = run.definitions[moment.thread].rank;
        let message = format!(
            "Rank {rank} never completes or frees the request of {call}.{}",
            how_often(count, requests_are_cut)
        );
        wording.finding("LOCAL:REQUEST:NOT_FREED", Severity::Warning, message, moment)
    });
    sends.chain(requests).collect()
}
