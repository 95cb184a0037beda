//! Builds an index in four parallel passes, none of which holds more than a few megabytes a worker:
//!
//! 1. read the parts, writing calls to their shards and all else to sorted runs in a scratch file;
//! 2. match message halves, and gather the members of each collective;
//! 3. put messages and collectives in time order;
//! 4. sum everything, for profiles and pictures.

mod faults;
mod ingest;
mod links;
mod matching;
mod stack;

use std::io;
use std::sync::Arc;

use rayon::prelude::*;

use super::bands::{BLOCK_RANKS, BLOCKS_FROM_RANKS, BlockRef};
use super::calls::{Steps, ThreadCalls, ThreadRef};
use super::collectives::{CollectivesRef, OperationList};
use super::manifest::{Contents, RankRanges};
use super::messages::{ByReceiver, SenderRef};
use super::picture::PictureRef;
use super::store::{Runs, Shard, ShardWriter, SumTreeRef, TableRef, TableWriter};
use super::{BuildError, Paths};
use crate::model::{Definitions, Progress, Rank, Registry, ThreadId, TimeSpan};
use crate::read::Reader;

/// Enough to keep every core busy when ranks send unequal numbers of messages.
const MOST_JOBS: u32 = 256;

#[derive(Clone, Copy)]
struct Shards<'a> {
    writers: &'a [ShardWriter],
    ranks: RankRanges,
}

impl<'a> Shards<'a> {
    fn of(self, rank: Rank) -> &'a ShardWriter {
        &self.writers[self.ranks.holding(rank)]
    }

    fn snapshots(self) -> io::Result<Vec<Shard>> {
        self.writers.iter().map(ShardWriter::snapshot).collect()
    }

    fn common(self) -> &'a ShardWriter {
        &self.writers[self.ranks.count()]
    }
}

pub fn build(
    reader: &dyn Reader,
    writers: &[ShardWriter],
    scratch: ShardWriter,
    progress: &Progress,
) -> Result<Contents, BuildError> {
    let ranks = reader.rank_count();
    let shards = Shards { writers, ranks: RankRanges::of_shards(ranks) };
    let jobs = RankRanges::new(ranks, MOST_JOBS);

    let registry = Registry::new(ranks);
    let (mut read, paths) = ingest::read_all(reader, &registry, shards, &scratch, progress)?;
    (0..ranks).for_each(|rank| _ = registry.thread(Rank(rank), 0));
    let (definitions, mut problems) = registry.finish();

    progress.begin("Matching messages", 0.5..0.7, read.sends.rows() + read.receives.rows());
    let runs = scratch.snapshot()?;
    let (matched, gathered) = rayon::join(
        || matching::match_all(&read, &runs, jobs, &scratch, progress),
        || links::gather_members(&read.participations, &runs, shards.common(), &scratch, progress),
    );
    let (members, operations) = gathered?;
    read.messages.absorb(matched?);
    let transfers = write_sorted(&read.transfers, &runs, shards.common())?;
    let samples = write_sorted(&read.samples, &runs, shards.common())?;

    progress.begin("Ordering messages", 0.7..0.8, read.messages.rows());
    let runs = scratch.snapshot()?;
    let (sent, operations) = rayon::join(
        || links::order_messages(&read.messages, &runs, jobs, shards, progress),
        || links::order_operations(&operations, &runs, shards.common()),
    );
    let (sent, (operations, collectives_span)) = (sent?, operations?);
    drop((runs, scratch));

    let steps: u64 = read.threads.iter().map(|(_, thread)| thread.steps.rows()).sum();
    progress.begin("Summing", 0.8..0.95, steps + read.messages.rows());
    let written = shards.snapshots()?;
    let written_of = |rank: Rank| &written[shards.ranks.holding(rank)];
    read.threads.par_iter_mut().try_for_each(|(id, thread)| {
        let rank = definitions[*id].rank;
        sum_thread(thread, written_of(rank), shards.of(rank), &paths, &definitions)?;
        Ok::<_, BuildError>(progress.advance(thread.steps.rows())?)
    })?;
    let senders = sent.senders.par_iter().enumerate().map(|(rank, (receivers, unsummed))| {
        let rank = Rank(rank as u32);
        let messages = unsummed.sum(written_of(rank), shards.of(rank), ByReceiver)?;
        progress.advance(unsummed.rows())?;
        Ok(SenderRef { receivers: receivers.clone(), messages })
    });
    let senders = senders.collect::<Result<_, BuildError>>()?;
    let common = &written[shards.ranks.count()];
    let list = |operations| OperationList { operations, members: members.open(common) };
    let collectives = CollectivesRef {
        count: operations.rows(),
        members,
        operations: operations.sum(common, shards.common(), list)?,
    };

    let spans = read.threads.iter().map(|(_, thread)| thread.span).chain(sent.span).chain(collectives_span);
    let span = spans.reduce(TimeSpan::hull).unwrap_or_default();
    let threads = by_thread_id(read.threads, &definitions);
    let blocks = sum_blocks(&threads, span, &paths, &definitions, shards, progress)?;
    read.faults.absorb(sent.faults);
    problems.extend(read.faults.into_problems(&definitions));
    problems.sort();
    Ok(Contents {
        problems,
        span,
        events: read.call_events + 2 * sent.counts.matched + sent.counts.one_ended + sent.counts.unmatched,
        paths,
        threads,
        blocks,
        message_counts: sent.counts,
        senders,
        collectives,
        transfers,
        samples,
        definitions: Arc::new(definitions),
    })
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

fn sum_thread(
    thread: &mut ThreadRef,
    written: &Shard,
    shard: &ShardWriter,
    paths: &Paths,
    definitions: &Definitions,
) -> io::Result<()> {
    let steps = Steps(thread.steps.open(written));
    let (sums, picture) = rayon::join(
        || SumTreeRef::build(&steps, shard),
        || PictureRef::build(steps, paths, definitions, shard),
    );
    (thread.sums, thread.picture) = (sums?, picture?);
    Ok(())
}

fn sum_blocks(
    threads: &[Option<ThreadRef>],
    run: TimeSpan,
    paths: &Paths,
    definitions: &Definitions,
    shards: Shards,
    progress: &Progress,
) -> Result<Vec<BlockRef>, BuildError> {
    if definitions.rank_count() < BLOCKS_FROM_RANKS {
        return Ok(Vec::new());
    }
    let written = shards.snapshots()?;
    let mut main_threads = vec![None; definitions.hosts.len()];
    for (thread, stored) in definitions.threads.iter().zip(threads).filter(|(thread, _)| thread.is_main()) {
        let shard = &written[shards.ranks.holding(thread.rank)];
        main_threads[thread.rank.index()] =
            stored.as_ref().map(|thread| ThreadCalls { shard, paths, thread });
    }
    progress.begin("Summing ranks", 0.95..1.0, main_threads.len() as u64);
    let block = |(number, threads): (usize, &[Option<ThreadCalls>])| {
        progress.advance(BLOCK_RANKS.into())?;
        let threads: Vec<_> = threads.iter().flatten().copied().collect();
        Ok(BlockRef::build(&threads, run, definitions, shards.of(Rank(number as u32 * BLOCK_RANKS)))?)
    };
    main_threads.par_chunks_exact(BLOCK_RANKS as usize).enumerate().map(block).collect()
}

fn by_thread_id(threads: Vec<(ThreadId, ThreadRef)>, definitions: &Definitions) -> Vec<Option<ThreadRef>> {
    let mut table = vec![None; definitions.threads.len()];
    threads.into_iter().for_each(|(id, thread)| table[id.index()] = Some(thread));
    table
}
