//! The last pass: sums what has been written, for profiles and pictures.

use std::ops::Range;

use rayon::prelude::*;

use super::{Shards, picture};
use crate::index::bands::{BLOCK_RANKS, BLOCKS_FROM_RANKS, BlockRef, PathClasses};
use crate::index::calls::{ThreadCalls, ThreadRef};
use crate::index::messages::{ByReceiver, SenderRef};
use crate::index::rows::MESSAGE_COLUMNS;
use crate::index::store::{Shard, SumTreeRef, Unsummed};
use crate::index::{BuildError, PathId, Paths, WITH_EXTREMES};
use crate::model::{Definitions, Progress, Rank, ThreadId, TimeSpan};

pub struct Summing<'a> {
    pub shards: Shards<'a>,
    pub definitions: &'a Definitions,
    pub paths: &'a Paths,
    pub path_ids: &'a [PathId],
    pub progress: &'a Progress,
}

impl Summing<'_> {
    fn calls<'a>(&'a self, id: ThreadId, thread: &'a ThreadRef, written: &'a [Shard]) -> ThreadCalls<'a> {
        let shard = &written[self.shards.ranks.holding(self.definitions[id].rank)];
        ThreadCalls { shard, paths: self.paths, path_ids: self.path_ids, thread }
    }

    pub fn threads(&self, threads: &mut [(ThreadId, ThreadRef)]) -> Result<(), BuildError> {
        let written = self.shards.snapshots()?;
        threads.par_iter_mut().try_for_each(|(id, thread)| {
            let (steps, (_, shard)) =
                (self.calls(*id, thread, &written).steps(), self.shards.of(self.definitions[*id].rank));
            let (sums, picture) = rayon::join(
                || SumTreeRef::build(&steps, shard, self.progress),
                || picture::build(steps, self.paths, self.definitions, shard, self.progress),
            );
            (thread.sums, thread.picture) = (sums?, picture?);
            Ok(self.progress.advance(thread.steps.rows())?)
        })
    }

    /// `senders` are the ranks from `first` on.
    pub fn senders(
        &self,
        first: u32,
        senders: &[(Range<Rank>, Unsummed<MESSAGE_COLUMNS>)],
    ) -> Result<Vec<SenderRef>, BuildError> {
        let written = self.shards.snapshots()?;
        let sum = |(number, (receivers, unsummed)): (usize, &(Range<Rank>, Unsummed<MESSAGE_COLUMNS>))| {
            let rank = Rank(first + number as u32);
            let (id, shard) = self.shards.of(rank);
            let messages = unsummed.sum::<WITH_EXTREMES, _, _>(
                &written[self.shards.ranks.holding(rank)],
                shard,
                self.progress,
                ByReceiver,
            )?;
            self.progress.advance(unsummed.rows())?;
            Ok(SenderRef { shard: id, receivers: receivers.clone(), messages })
        };
        senders.par_iter().enumerate().map(sum).collect()
    }

    /// The blocks of ranks, with their numbers. `elsewhere` are the threads that other processes have read; a block
    /// with one of those is left out, which makes pictures a little slower and no different.
    pub fn blocks(
        &self,
        threads: &[(ThreadId, ThreadRef)],
        elsewhere: &[ThreadId],
        run: TimeSpan,
    ) -> Result<Vec<(usize, BlockRef)>, BuildError> {
        let ranks = self.definitions.rank_count();
        if ranks < BLOCKS_FROM_RANKS {
            return Ok(Vec::new());
        }
        let written = self.shards.snapshots()?;
        let block_of = |id: ThreadId| {
            Some(&self.definitions[id]).filter(|it| it.is_main()).map(|it| (it.rank.0 / BLOCK_RANKS) as usize)
        };
        let mut blocks = vec![Vec::new(); ranks.div_ceil(BLOCK_RANKS) as usize];
        for (id, thread) in threads {
            block_of(*id).into_iter().for_each(|block| blocks[block].push(self.calls(*id, thread, &written)));
        }
        elsewhere.iter().filter_map(|&id| block_of(id)).for_each(|block| blocks[block].clear());

        self.progress.begin("Summing ranks", 0.95..1.0, blocks.len() as u64);
        let classes = PathClasses::new(self.paths, self.definitions);
        let build = |(number, threads): (usize, &Vec<ThreadCalls>)| {
            self.progress.advance(1)?;
            let shard = self.shards.of(Rank(number as u32 * BLOCK_RANKS));
            Ok((number, BlockRef::build(threads, run, &classes, shard)?))
        };
        blocks.par_iter().enumerate().filter(|(_, threads)| !threads.is_empty()).map(build).collect()
    }
}
