//! Builds an index in four parallel passes, none of which holds more than some tens of megabytes a worker:
//!
//! 1. read the parts, writing calls to their shards and all else to sorted runs in a scratch file;
//! 2. match message halves, and gather the members of each collective;
//! 3. put messages and collectives in time order;
//! 4. sum everything, for profiles and pictures.
//!
//! If the third pass finds reversed messages that the clocks' measured errors explain, the build starts once more.
//!
//! A team shares out the parts in the first pass and the senders in the others, and its leader takes what belongs
//! to no rank.

mod clocks;
mod doubts;
mod faults;
mod fit;
mod ingest;
mod links;
mod matching;
mod picture;
mod rank_ranges;
mod share;
mod stack;
mod sums;

use std::cmp::Reverse;
use std::io;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::bands::{BLOCK_RANKS, BlockRef};
use super::calls::ThreadRef;
use super::collectives::{CollectivesRef, OperationList, Weighted};
use super::manifest::{Contents, ShardId};
use super::messages::{MessageCounts, SenderRef};
use super::store::{Runs, Shard, ShardWriter, TableRef, TableWriter};
use super::{BuildError, PathId, Team, WITH_EXTREMES};
use crate::model::{ClockCorrection, Moment, Progress, Rank, Registered, Registry, ThreadId, TimeSpan};
use crate::read::Reader;
use faults::{Fault, Faults};
use rank_ranges::RankRanges;
use share::Agreed;
use sums::Summing;

/// Enough to keep every core busy when ranks send unequal numbers of messages.
const MOST_JOBS: u32 = 256;
/// Enough that workers seldom wait for each other's writes, and few enough for a parallel file system.
const RANK_SHARDS: usize = 16;

/// One member's shards.
#[derive(Clone, Copy)]
struct Shards<'a> {
    first: ShardId,
    writers: &'a [ShardWriter],
    ranks: RankRanges,
}

impl<'a> Shards<'a> {
    fn of(self, rank: Rank) -> (ShardId, &'a ShardWriter) {
        let number = self.ranks.holding(rank);
        (ShardId(self.first.0 + number as u32), &self.writers[number])
    }

    fn snapshots(self) -> io::Result<Vec<Shard>> {
        self.writers.iter().map(ShardWriter::snapshot).collect()
    }
}

fn shard_ranks(ranks: u32, team: &dyn Team) -> RankRanges {
    RankRanges::new(0..ranks, (RANK_SHARDS / team.size()).max(1) as u32)
}

/// How many shards this member writes. The leader's first is the common one.
pub fn shard_count(ranks: u32, team: &dyn Team) -> usize {
    usize::from(team.leads()) + shard_ranks(ranks, team).count()
}

/// What one member has written.
#[derive(Default, Serialize, Deserialize)]
struct Written {
    threads: Vec<(ThreadId, ThreadRef)>,
    path_ids: Vec<PathId>,
    senders: Vec<SenderRef>,
    blocks: Vec<(usize, BlockRef)>,
    call_events: u64,
    counts: MessageCounts,
    faults: Faults,
}

pub enum Outcome {
    /// With the contents, on the leader.
    Built(Option<Box<Contents>>),
    /// Messages seem to arrive before they are sent, and will not in a build with these corrections.
    Recorrect(Vec<ClockCorrection>),
}

pub fn build(
    (reader, trace_bytes): (&dyn Reader, u64),
    corrections: &[ClockCorrection],
    team: &dyn Team,
    writers: &[ShardWriter],
    scratch: ShardWriter,
    progress: &Progress,
) -> Result<Outcome, BuildError> {
    let ranks = reader.rank_count();
    let (by_rank, senders) =
        (shard_ranks(ranks, team), RankRanges::new(0..ranks, team.size() as u32).range(team.number()));
    let first = ShardId((1 + team.number() * by_rank.count()) as u32);
    let shards = Shards { first, writers: &writers[usize::from(team.leads())..], ranks: by_rank };
    // The others have nothing to write there.
    let common = &writers[0];
    let jobs = RankRanges::new(senders.clone(), MOST_JOBS);

    let registry = Registry::for_trace(ranks, trace_bytes)?;
    let (mut read, paths) =
        ingest::read_all((reader, corrections), &registry, team, shards, &scratch, progress)?;
    senders.clone().for_each(|rank| _ = registry.thread(Rank(rank), 0));
    let (agreed, path_ids) = match registry.finish() {
        Registered { definitions, problems, .. } if team.size() == 1 => {
            (Agreed { definitions, paths, problems }, Vec::new())
        }
        own => share::share(team, &mut read, (own, paths), &scratch)?,
    };

    progress.begin("Matching messages", 0.55..0.7, read.sends.rows() + read.receives.rows());
    let runs = scratch.snapshot()?;
    let (matched, gathered) = rayon::join(
        || matching::match_all(&read, &runs, jobs, &scratch, progress),
        || links::gather_members(&read.participations, &runs, common, &scratch, progress),
    );
    let (members, operations) = gathered?;
    read.messages.absorb(matched?);
    let transfers = write_sorted(&read.transfers, &runs, common)?;
    let samples = write_sorted(&read.samples, &runs, common)?;

    progress.begin("Ordering messages", 0.7..0.8, read.messages.rows());
    let runs = scratch.snapshot()?;
    let (sent, operations) = rayon::join(
        || links::order_messages(&read.messages, &runs, jobs, shards, progress),
        || links::order_operations(&operations, &runs, common),
    );
    let (sent, (operations, collectives_span)) = (sent?, operations?);
    if corrections.is_empty() && team.pool(sent.counts.reversed > 0).contains(&true) {
        let corrections = clocks::refine(reader, team, (&read.messages, &runs), jobs, progress)?;
        if !corrections.is_empty() {
            return Ok(Outcome::Recorrect(corrections));
        }
    }
    drop((runs, scratch));
    let spans = read.threads.iter().map(|(_, thread)| thread.span).chain(sent.span).chain(collectives_span);
    let span = team
        .pool(spans.reduce(TimeSpan::hull))
        .into_iter()
        .flatten()
        .reduce(TimeSpan::hull)
        .unwrap_or_default();
    drop_repeated(&mut read.threads, &mut read.faults);
    let mut elsewhere = team.pool(read.threads.iter().map(|&(id, _)| id).collect::<Vec<_>>());
    elsewhere.remove(team.number());

    let steps: u64 = read.threads.iter().map(|(_, thread)| thread.steps.rows()).sum();
    progress.begin("Summing", 0.8..0.95, steps + read.messages.rows());
    let summing = Summing {
        shards,
        definitions: &agreed.definitions,
        paths: &agreed.paths,
        path_ids: &path_ids,
        progress,
    };
    summing.threads(&mut read.threads)?;
    let senders = summing.senders(senders.start, &sent.senders)?;
    let blocks = summing.blocks(&read.threads, &elsewhere.concat(), span)?;
    let written = common.snapshot()?;
    let list = |operations| Weighted::from(OperationList { operations, members: members.open(&written) });
    let collectives = CollectivesRef {
        count: operations.rows(),
        members,
        operations: operations.sum::<WITH_EXTREMES, _, _>(&written, common, progress, list)?,
    };

    read.faults.absorb(sent.faults);
    let (threads, call_events, faults) = (read.threads, read.call_events, read.faults);
    let all =
        team.gather(Written { threads, path_ids, senders, blocks, call_events, counts: sent.counts, faults });
    let contents =
        || Contents { span, collectives, transfers, samples, ..assemble(agreed, all, by_rank.count()) };
    Ok(Outcome::Built(team.leads().then(contents).map(Box::new)))
}

fn write_sorted<const K: usize, const KEYS: usize>(
    rows: &Runs<K, KEYS>,
    runs: &Shard,
    shard: &ShardWriter,
) -> io::Result<TableRef<K>> {
    let mut table = TableWriter::new(shard);
    rows.merge_all(runs).try_for_each(|row| table.push(row))?;
    table.finish()
}

/// Only a damaged trace has a thread's calls in several parts.
fn drop_repeated(threads: &mut Vec<(ThreadId, ThreadRef)>, faults: &mut Faults) {
    threads.sort_by_key(|(id, thread)| (*id, Reverse(thread.steps.rows())));
    threads.dedup_by(|(id, repeated), (kept, _)| {
        if id == kept {
            faults.add(Fault::ScatteredThread, Moment { thread: *id, time: repeated.span.start });
        }
        id == kept
    });
}

/// Joins what the members have written, each into so many shards.
fn assemble(agreed: Agreed, members: Vec<Written>, shards_each: usize) -> Contents {
    let Agreed { definitions, paths, mut problems } = agreed;
    let (mut all, mut path_ids) = (Written::default(), vec![Vec::new()]);
    for member in members {
        all.threads.extend(member.threads);
        all.senders.extend(member.senders);
        all.blocks.extend(member.blocks);
        all.call_events += member.call_events;
        all.counts.absorb(member.counts);
        all.faults.absorb(member.faults);
        path_ids.extend(std::iter::repeat_n(member.path_ids, shards_each));
    }
    drop_repeated(&mut all.threads, &mut all.faults);
    let mut threads = vec![None; definitions.threads.len()];
    all.threads.into_iter().for_each(|(id, thread)| threads[id.index()] = Some(thread));
    let mut blocks = vec![BlockRef::default(); definitions.rank_count().div_ceil(BLOCK_RANKS) as usize];
    all.blocks.into_iter().for_each(|(number, block)| blocks[number] = block);
    problems.extend(all.faults.into_problems(&definitions));
    problems.sort();
    Contents {
        definitions: Arc::new(definitions),
        problems,
        events: all.call_events + 2 * all.counts.matched + all.counts.one_ended + all.counts.unmatched,
        paths,
        path_ids,
        threads,
        message_counts: all.counts,
        senders: all.senders,
        blocks,
        ..Contents::default()
    }
}
