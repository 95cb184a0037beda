//! Turns messages and collectives into needs, sorted by the call that has them.

use std::io;
use std::ops::Range;

use rayon::prelude::*;

use super::checks::Suspects;
use super::datatypes::TypeUses;
use super::finder::{Finder, MpiCall, Prefer, Run};
use super::needs::{Bond, Need, OperationId, Operations, Reach, Source, sort_by_position};
use super::roles::{Role, WaitKind};
use crate::index::{Runs, ShardWriter, Sorter};
use crate::model::{
    FunctionId, Message, Operation, Participation, Progress, Rank, ThreadId, Time, TimeClass, TimeSpan,
    mpi_stem,
};

/// From this size on, a replay takes a send to wait for its receive.
const RENDEZVOUS_BYTES: u64 = 32 << 10;
/// `MPI_Init` and `MPI_Finalize` are looked for among this many steps at a thread's ends.
pub(super) const EDGE_ROWS: u64 = 1 << 14;

/// The thread, the call's enter row, and the need.
pub(super) type SortedNeeds = Runs<7, 2>;

enum Job {
    Messages(Rank),
    Collectives(usize, Range<u64>),
    Finalize,
}

struct Linker<'a> {
    run: &'a Run<'a>,
    reach: &'a Reach,
    has_probes: bool,
    /// The functions that may start a persistent buffered send. The trace does not tell which they did.
    may_buffer: &'a [FunctionId],
    finder: Finder<'a>,
    /// For the sender's own needs, and for all others. Apart, each tends to come in order and need no sorting.
    sorters: [Sorter<'a, 7, 2>; 2],
    suspects: Suspects,
    types: Option<&'a TypeUses<'a>>,
}

pub(super) fn sort(
    run: &Run,
    reach: &Reach,
    scratch: &ShardWriter,
    progress: &Progress,
) -> io::Result<(SortedNeeds, Suspects)> {
    const AT_ONCE: u64 = 1 << 12;
    let (index, operations) = (&run.trace.index, Operations::of(run.trace));
    let pieces = operations.0.iter().enumerate().flat_map(|(list, &(_, count))| {
        (0..count)
            .step_by(AT_ONCE as usize)
            .map(move |first| Job::Collectives(list, first..count.min(first + AT_ONCE)))
    });
    let jobs: Vec<_> = (0..run.definitions.rank_count())
        .map(Rank)
        .map(Job::Messages)
        .chain(pieces)
        .chain([Job::Finalize])
        .collect();
    let counts = index.contents.message_counts;
    progress.begin(
        "Linking calls",
        0.0..0.4,
        counts.matched + counts.one_ended + index.collectives().count(),
    );

    let has_probes = run.roles.contains(&Role::Probe);
    let named = |wanted: &'static [&str]| {
        let functions = run.definitions.functions.iter().zip((0..).map(FunctionId));
        functions
            .filter(|(it, _)| it.class == TimeClass::Mpi && wanted.contains(&&*mpi_stem(&it.name)))
            .map(|(_, id)| id)
    };
    let has_buffered_requests = named(&["bsend_init"]).next().is_some();
    let may_buffer: Vec<_> = named(&["start", "startall"]).filter(|_| has_buffered_requests).collect();
    let types = TypeUses::of(run);
    let new = || Linker {
        run,
        reach,
        has_probes,
        may_buffer: &may_buffer,
        finder: Finder::new(run),
        sorters: [(); 2].map(|()| Sorter::new(scratch)),
        suspects: Suspects::default(),
        types: types.as_ref(),
    };
    let linkers = jobs.into_par_iter().try_fold(new, |mut linker, job| {
        match job {
            Job::Messages(sender) => {
                for (list, numbers) in index.sent_by(sender).near(TimeSpan::ALL) {
                    let mut cursor = list.cursor();
                    for first in numbers.clone().step_by(AT_ONCE as usize) {
                        let piece = first..numbers.end.min(first + AT_ONCE);
                        progress.advance(piece.end - piece.start).map_err(io::Error::other)?;
                        piece.into_iter().try_for_each(|number| linker.message(&cursor.message(number)))?;
                    }
                }
            }
            Job::Collectives(list, numbers) => {
                for id in numbers.map(|number| OperationId::new(list, number)) {
                    progress.advance(1).map_err(io::Error::other)?;
                    linker.collective(id, &operations.get(id).all_members().collect::<Vec<_>>())?;
                }
            }
            Job::Finalize => linker.finalize()?,
        }
        io::Result::Ok(linker)
    });
    let finished = linkers.map(|linker| {
        let Linker { sorters: [others, senders], suspects, .. } = linker?;
        let mut runs = others.finish()?;
        runs.absorb(senders.finish()?);
        Ok((runs, suspects))
    });
    finished.try_reduce(Default::default, |(mut runs, suspects), (more_runs, more)| {
        runs.absorb(more_runs);
        Ok((runs, suspects.join(more)))
    })
}

fn bond_of(call: MpiCall) -> Bond {
    if call.role == Role::Test { Bond::Polls } else { Bond::Blocks }
}

impl Linker<'_> {
    #[inline]
    fn add(&mut self, thread: ThreadId, call: MpiCall, need: Need) -> io::Result<()> {
        if matches!(need.bond, Bond::Blocks | Bond::Polls) {
            self.reach.note(call.span.end, need.source.time);
        }
        let [a, b, c, d, e] = need.to_columns(Time::ZERO);
        self.sorters[usize::from(need.kind == WaitKind::LateReceiver)].push([
            thread.0.into(),
            call.enter,
            a,
            b,
            c,
            d,
            e,
        ])
    }

    /// The call that ended what `posting` began.
    #[inline]
    fn ending(
        &mut self,
        operation: Operation,
        posting: Option<MpiCall>,
        fits: fn(Role) -> bool,
    ) -> Option<MpiCall> {
        let blocks = |call: &MpiCall| {
            matches!(
                call.role,
                Role::Send | Role::Receive | Role::SendReceive | Role::Collective { blocks: true, .. }
            ) && operation.completed.thread == operation.posted.thread
                && operation.completed.time <= call.span.end
        };
        posting.filter(blocks).or_else(|| self.finder.at(operation.completed, Prefer::First, fits))
    }

    #[inline]
    fn message(&mut self, message: &Message) -> io::Result<()> {
        let (Some(send), Some(receive)) = (message.send, message.receive) else {
            self.suspects.lone_message(message);
            return Ok(());
        };
        if let Some(types) = self.types {
            types.check_message(message, &mut self.finder, &mut self.suspects.types);
        }
        let (send, receive) = (send.operation, receive.operation);
        let sending = self.finder.at(send.posted, Prefer::Last, Role::posts_sends);
        let source = Source::of(send.posted, sending);
        // Some formats give one moment for a receive, which lies in the call that ends it.
        let (posting, receiving) = if receive.posted == receive.completed {
            let receiving = self.finder.at(receive.completed, Prefer::Last, Role::ends_receives);
            (receiving.filter(|call| call.role.posts_receives()), receiving)
        } else {
            let posting = self.finder.at(receive.posted, Prefer::Last, Role::posts_receives);
            (
                posting.filter(|call| !call.role.ends_requests()),
                self.ending(receive, posting, Role::ends_receives),
            )
        };
        let awaiting = self
            .probe_for(receive, posting, source.time)
            .or(receiving.map(|call| (receive.completed.thread, call)));
        if let Some((thread, call)) = awaiting {
            self.add(
                thread,
                call,
                Need { kind: WaitKind::LateSender, bond: bond_of(call), source, all_of: None },
            )?;
        }

        let (Some(_), Some(begun)) = (posting, sending.filter(|call| call.role != Role::BufferedSend)) else {
            return Ok(());
        };
        let ending = self.ending(send, Some(begun), Role::ends_requests);
        let Some(call) = ending
            .filter(|call| matches!(call.role, Role::Send | Role::SendReceive | Role::Wait | Role::WaitAny))
        else {
            return Ok(());
        };
        let source = Source::of(receive.posted, posting);
        let bond = match source.time {
            time if time >= call.span.end && time > call.span.start => Bond::Buffered,
            time if time > call.span.start || message.bytes >= RENDEZVOUS_BYTES => Bond::Blocks,
            _ => Bond::Eager,
        };
        let may_be_exempt =
            call.role == Role::WaitAny || self.may_buffer.contains(&self.run.paths[begun.path].function);
        if may_be_exempt && bond != Bond::Blocks {
            return Ok(());
        }
        self.add(
            send.completed.thread,
            call,
            Need { kind: WaitKind::LateReceiver, bond, source, all_of: None },
        )
    }

    /// The probe that waited for the message, in place of its receive.
    #[inline]
    fn probe_for(
        &mut self,
        receive: Operation,
        posting: Option<MpiCall>,
        sent: Time,
    ) -> Option<(ThreadId, MpiCall)> {
        /// Room for a few calls between the two, such as `MPI_Get_count`.
        const LOOKED_BACK: u64 = 8;
        let (posting, thread) = (posting?, receive.posted.thread);
        if posting.role == Role::MatchedProbe {
            return Some((thread, posting));
        } else if !self.has_probes || sent > posting.span.start {
            return None;
        }
        let (run, calls) = (self.run, self.finder.of(thread)?);
        let mut earlier = (posting.enter.saturating_sub(LOOKED_BACK)..posting.enter).rev();
        let row =
            earlier.find(|&row| !matches!(run.role(calls.step(row).path), Role::NotMpi | Role::Other))?;
        calls
            .holding(row)
            .filter(|call| call.role == Role::Probe && sent <= call.span.end)
            .map(|call| (thread, call))
    }

    fn collective(&mut self, id: OperationId, members: &[Participation]) -> io::Result<()> {
        if !self.suspects.agree(self.run.definitions, members) {
            return Ok(());
        }
        if let Some(types) = self.types {
            types.check_collective(members, &mut self.finder, &mut self.suspects.types);
        }
        let Role::Collective { kind, .. } = self.run.roles[members[0].function.index()] else {
            return Ok(());
        };
        let mut entries: Vec<_> = (members.iter())
            .map(|member| {
                let posting = self.finder.at(member.operation.posted, Prefer::Last, Role::posts_collectives);
                let ending = self.ending(member.operation, posting, Role::ends_requests);
                // A request that was never completed ends in the call that posted it, which did not wait.
                let waits = |call: &MpiCall| {
                    !matches!(call.role, Role::Post | Role::Collective { blocks: false, .. })
                };
                (member, Source::of(member.operation.posted, posting), ending.filter(waits))
            })
            .collect();
        if kind == WaitKind::EarlyScan {
            sort_by_position(&mut entries, self.run.definitions, |entry| entry.0);
        }
        let root = members.iter().find_map(|member| member.root);
        let sources = entries.iter().map(|&(member, source, _)| (member.rank, source));
        let (first, latest) =
            (sources.clone().map(|(_, source)| source.time).min(), latest_two(sources.clone()));
        let of_root = sources.clone().find(|&(rank, _)| Some(rank) == root).map(|(_, source)| source);
        let mut below: Option<Source> = None;
        for &(member, own, ending) in &entries {
            let last_other =
                latest.into_iter().flatten().find(|&(rank, _)| rank != member.rank).map(|(_, source)| source);
            let (source, all_of) = match kind {
                WaitKind::LateBroadcast => (of_root.filter(|_| Some(member.rank) != root), None),
                WaitKind::EarlyReduce => (last_other.filter(|_| Some(member.rank) == root), Some(id)),
                WaitKind::EarlyScan => (below, Some(id)),
                _ => (last_other, Some(id)),
            };
            below = below.filter(|below| below.time >= own.time).or(Some(own));
            if let (Some(source), Some(call)) = (source, ending) {
                self.reach.note(call.span.end, first.unwrap_or(source.time));
                self.add(
                    member.operation.completed.thread,
                    call,
                    Need { kind, bond: bond_of(call), source, all_of },
                )?;
            }
        }
        Ok(())
    }

    fn finalize(&mut self) -> io::Result<()> {
        let last_call = |thread| {
            let mut calls = self.run.calls(thread)?;
            Some((
                thread,
                calls.find((calls.rows.saturating_sub(EDGE_ROWS)..calls.rows).rev(), Role::Finalize)?,
            ))
        };
        let calls: Vec<_> =
            self.run.trace.catalog().main_threads().into_iter().filter_map(last_call).collect();
        let source = |&(thread, call): &(ThreadId, MpiCall)| {
            (thread, Source { thread, time: call.span.start, row: Some(call.enter) })
        };
        let latest = latest_two(calls.iter().map(source));
        for (thread, call) in calls {
            // Some libraries let a rank leave at once. That one has waited for nobody.
            let last_other = latest.into_iter().flatten().find(|&(other, _)| other != thread);
            if let Some((_, source)) = last_other.filter(|(_, source)| source.time <= call.span.end) {
                self.add(
                    thread,
                    call,
                    Need { kind: WaitKind::Finalize, bond: Bond::Blocks, source, all_of: None },
                )?;
            }
        }
        Ok(())
    }
}

fn latest_two<T: Copy>(sources: impl Iterator<Item = (T, Source)>) -> [Option<(T, Source)>; 2] {
    sources.fold([None, None], |[first, second], next| {
        let beats = |other: Option<(T, Source)>| other.is_none_or(|(_, other)| next.1.time > other.time);
        match (beats(first), beats(second)) {
            (true, _) => [Some(next), first],
            (_, true) => [first, Some(next)],
            _ => [first, second],
        }
    })
}
