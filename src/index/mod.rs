//! The level-of-detail index: built once from a reader, then mapped. It is a cache and may be deleted.

mod bands;
mod build;
mod calls;
mod collectives;
mod folder;
mod manifest;
mod messages;
mod paths;
mod picture;
mod rows;
mod store;

use std::io;
use std::path::PathBuf;

pub use bands::{BAND_COLUMNS, BLOCK_RANKS, MpiShares};
pub use calls::{PathTotals, ThreadCalls};
pub use collectives::{AllCollectives, CollectiveTotals};
pub use manifest::Contents;
pub use messages::{MessageList, MessageTotals, SentMessages};
pub use paths::{CallPath, PathId, Paths};
pub use picture::Grid;
pub use store::Damaged;

use crate::model::{Cancelled, Progress, Rank, Sample, ThreadId, Time, TimeSpan, Transfer};
use crate::read::{ReadError, Reader};
use folder::Folder;
use manifest::{Fingerprint, RankRanges};
use store::Shard;

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("cannot write the index {}: {cause}", folder.display())]
    Write { folder: PathBuf, cause: io::Error },
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

#[derive(Debug, thiserror::Error)]
enum BuildError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    Write(#[from] io::Error),
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

pub struct Index {
    pub contents: Contents,
    /// It was built just now, rather than found.
    pub is_new: bool,
    folder: Folder,
    shards: Vec<Shard>,
    shard_ranks: RankRanges,
}

impl Index {
    /// Finds the trace's index or builds it: beside the trace, or where that fails in the user's cache.
    pub fn open(reader: &dyn Reader, progress: &Progress) -> Result<Self, OpenError> {
        // Taken before reading, so that a trace that grows meanwhile is indexed again next time.
        let fingerprint = Fingerprint::of(&reader.files());
        let (beside, cached) = (Folder::beside(reader.path()), Folder::in_cache(reader.path()));
        if let Some(found) = beside.load(&fingerprint).or_else(|| cached.as_ref()?.load(&fingerprint)) {
            return Ok(found);
        }
        let build = |folder: Folder| {
            folder.build(reader, &fingerprint, progress).map_err(|error| match error {
                BuildError::Read(error) => error.into(),
                BuildError::Write(cause) => OpenError::Write { folder: folder.0, cause },
                BuildError::Cancelled(error) => error.into(),
            })
        };
        match (build(beside), cached) {
            (Err(OpenError::Write { .. }), Some(cached)) => build(cached),
            (built, _) => built,
        }
    }

    fn new(folder: &Folder, contents: Contents, shards: Vec<Shard>, is_new: bool) -> Self {
        let shard_ranks = RankRanges::of_shards(contents.definitions.rank_count());
        Self { contents, is_new, folder: Folder(folder.0.clone()), shards, shard_ranks }
    }

    /// Runs `read`, the only way in which the methods below may be called. Damage discards the index.
    pub fn checked<T>(&self, read: impl FnOnce() -> T) -> Result<T, Damaged> {
        Damaged::catch(read).inspect_err(|_| self.folder.discard())
    }

    /// `None` for a thread without call data.
    pub fn calls(&self, thread: ThreadId) -> Option<ThreadCalls<'_>> {
        let stored = self.contents.threads.get(thread.index())?.as_ref()?;
        let shard = self.shard_of(self.contents.definitions[thread].rank);
        Some(ThreadCalls { shard, paths: &self.contents.paths, thread: stored })
    }

    /// Adds the shares of the [`BLOCK_RANKS`] ranks from `first` on, if they are a block that is summed at this width.
    pub fn add_block_shares(&self, first: Rank, grid: &Grid, columns: &mut [MpiShares]) -> bool {
        let block = self.contents.blocks.get((first.0 / BLOCK_RANKS) as usize);
        first.0.is_multiple_of(BLOCK_RANKS)
            && block.is_some_and(|block| block.add_to(self.shard_of(first), grid, columns))
    }

    pub fn sent_by(&self, rank: Rank) -> SentMessages<'_> {
        SentMessages { shard: self.shard_of(rank), rank, sender: &self.contents.senders[rank.index()] }
    }

    pub fn collectives(&self) -> AllCollectives<'_> {
        AllCollectives { shard: self.common_shard(), stored: &self.contents.collectives }
    }

    pub fn transfers(&self, thread: ThreadId, window: TimeSpan) -> impl Iterator<Item = Transfer> {
        let table = self.contents.transfers.open(self.common_shard());
        let own = table.seek(thread.0.into())..table.seek(u64::from(thread.0) + 1);
        let [first, end] =
            [window.start, window.end].map(|time| table.cursor().search(own.clone(), 1, time.0 as u64));
        table.scan(first..end).map(rows::transfer::from_row)
    }

    /// For each of the thread's counters, the last sample up to `time`.
    pub fn latest_samples(&self, thread: ThreadId, time: Time) -> Vec<Sample> {
        let table = self.contents.samples.open(self.common_shard());
        let mut left = table.seek(thread.0.into())..table.seek(u64::from(thread.0) + 1);
        let (mut cursor, mut latest) = (table.cursor(), Vec::new());
        while !left.is_empty() {
            let counter = cursor.get(left.start, 1);
            let end = cursor.search(left.clone(), 1, counter + 1);
            let after = cursor.search(left.start..end, 2, time.0 as u64 + 1);
            latest.extend((after > left.start).then(|| rows::sample::from_row(cursor.row(after - 1))));
            left.start = end;
        }
        latest
    }

    fn shard_of(&self, rank: Rank) -> &Shard {
        &self.shards[self.shard_ranks.holding(rank)]
    }

    fn common_shard(&self) -> &Shard {
        &self.shards[self.shard_ranks.count()]
    }
}
