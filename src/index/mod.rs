//! The level-of-detail index: built once from a reader, then mapped. It is a cache and may be deleted.

mod attachment;
mod bands;
mod build;
mod calls;
mod collectives;
mod columns;
mod folder;
mod manifest;
mod messages;
mod paths;
mod picture;
mod rows;
mod samples;
mod store;
mod team;
mod traffic;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

pub use bands::{BAND_COLUMNS, BLOCK_RANKS, MpiShares, MpiTimes, PathClasses};
pub use calls::{LONG_CALL_ROWS, PathTotals, Step, StepCursor, Steps, ThreadCalls};
pub use collectives::{AllCollectives, CollectiveOperation, OperationList};
pub use columns::{ColumnSink, Columns, Fidelity};
pub use manifest::Contents;
pub use messages::{MessageList, SentMessages};
pub use paths::{CallPath, PathId, Paths};
pub use picture::Grid;
pub use rows::{PARTICIPATION_COLUMNS, difference, participation, undo_difference};
pub use samples::SampleList;
pub use store::{Cursor, PackedRows, SumTreeRef, Summable, Table, TableRef, TableWriter, Tally, cache_place};
pub use store::{Damaged, Runs, Shard, ShardWriter, Sorter};
pub use team::{Alone, Team};
pub use traffic::{Extremes, SUMS, TrafficTotals, WITH_EXTREMES};

use crate::model::limits::Excess;
use crate::model::{Cancelled, Progress, Rank, Sample, ThreadId, Time, TimeSpan, Transfer};
use crate::read::{ReadError, Reader};
use folder::{Claim, Folder};
use manifest::{Fingerprint, ShardId};

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("cannot write the index {}: {cause}", folder.display())]
    Write { folder: PathBuf, cause: io::Error },
    #[error("{} is still changing, or is not the same on every node", .0.display())]
    Changing(PathBuf),
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

#[derive(Debug, thiserror::Error)]
enum BuildError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    Excess(#[from] Excess),
    #[error(transparent)]
    Write(io::Error),
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

impl From<io::Error> for BuildError {
    fn from(error: io::Error) -> Self {
        error.downcast().map_or_else(Self::Write, Self::Cancelled)
    }
}

pub struct Index {
    pub contents: Contents,
    /// It was built just now, rather than found.
    pub is_new: bool,
    folder: Folder,
    shards: Vec<Shard>,
    first_shard_name: String,
}

impl Index {
    /// Finds the trace's index or builds it: under `cache` if that is given, or else where it was told to before,
    /// beside the trace, or in the user's cache, whichever can be written first. Returns it on the team's leader.
    pub fn open(
        reader: &dyn Reader,
        cache: Option<&Path>,
        team: &dyn Team,
        progress: &Progress,
    ) -> Result<Option<Self>, OpenError> {
        // Taken before reading, so that a trace that grows meanwhile is indexed again next time.
        let (trace, fingerprint) = (reader.path(), Fingerprint::of(&reader.files()));
        let in_folder = |folder: &Folder, error| match error {
            BuildError::Read(error) => OpenError::Read(error),
            BuildError::Excess(excess) => OpenError::Read(ReadError::beyond_limits(trace, excess)),
            BuildError::Write(cause) => OpenError::Write { folder: folder.0.clone(), cause },
            BuildError::Cancelled(error) => OpenError::Cancelled(error),
        };
        let fill = |folder: &Folder| {
            folder.fill(reader, &fingerprint, team, progress).map_err(|error| in_folder(folder, error))
        };
        if !team.leads() {
            return match team.announce(None::<(OsString, Fingerprint)>) {
                Some((folder, leaders)) if leaders == fingerprint => fill(&Folder(folder.into())),
                Some(_) => Err(OpenError::Changing(trace.to_owned())),
                None => Ok(None),
            };
        }

        let folders: Vec<Folder> = match cache {
            Some(cache) => Folder::within(cache, trace).into_iter().collect(),
            None => Folder::usual(trace).collect(),
        };
        let found = |index: Self| {
            team.announce(None::<(OsString, Fingerprint)>);
            Ok(Some(index))
        };
        if let Some(index) = folders.iter().find_map(|folder| folder.load(&fingerprint)) {
            return found(index);
        }
        let mut outcome = Err(OpenError::Changing(trace.to_owned()));
        for folder in &folders {
            outcome = match folder.claim(&fingerprint, progress) {
                Ok(Claim::Built(index)) => return found(*index),
                Ok(Claim::Locked(_lock)) => {
                    if cache.is_some() {
                        // Without the note the index is still found by whoever names the folder.
                        let _ = folder.remember(trace);
                    }
                    // Unlike a path, this encodes even where it is no UTF-8.
                    let absolute = std::path::absolute(&folder.0).unwrap_or_default().into_os_string();
                    team.announce(Some((absolute, fingerprint.clone())));
                    // A team cannot start again elsewhere.
                    if team.size() > 1 {
                        return fill(folder);
                    }
                    fill(folder)
                }
                Err(error) => Err(in_folder(folder, error)),
            };
            if !matches!(outcome, Err(OpenError::Write { .. })) {
                break;
            }
        }
        outcome
    }

    /// Deletes the index of `trace`, wherever it lies, as far as that is allowed.
    pub fn remove(trace: &Path) {
        Folder::usual(trace).for_each(|folder| folder.remove());
    }

    /// Runs `read`, the only way in which the methods below may be called. Damage discards the index.
    pub fn checked<T>(&self, read: impl FnOnce() -> T) -> Result<T, Damaged> {
        Damaged::catch_among(&self.shards, read).inspect_err(|_| self.folder.discard())
    }

    /// `None` for a thread without call data.
    pub fn calls(&self, thread: ThreadId) -> Option<ThreadCalls<'_>> {
        let stored = self.contents.threads.get(thread.index())?.as_ref()?;
        let (shard, path_ids) = (self.shard(stored.shard), &self.contents.path_ids[stored.shard.0 as usize]);
        Some(ThreadCalls { shard, paths: &self.contents.paths, path_ids, thread: stored })
    }

    /// Adds the shares of the [`BLOCK_RANKS`] ranks from `first` on, if they are a block that is summed at this width.
    pub fn add_block_shares(&self, first: Rank, grid: &Grid, columns: &mut [MpiShares]) -> bool {
        let block = self.contents.blocks.get((first.0 / BLOCK_RANKS) as usize);
        first.0.is_multiple_of(BLOCK_RANKS)
            && block.is_some_and(|block| block.add_to(self.shard(block.shard), grid, columns))
    }

    pub fn sent_by(&self, rank: Rank) -> SentMessages<'_> {
        let sender = &self.contents.senders[rank.index()];
        SentMessages { shard: self.shard(sender.shard), sender }
    }

    pub fn collectives(&self) -> AllCollectives<'_> {
        AllCollectives { shard: self.shard(ShardId::COMMON), stored: &self.contents.collectives }
    }

    pub fn transfers(&self, thread: ThreadId, window: TimeSpan) -> impl Iterator<Item = Transfer> {
        let table = self.contents.transfers.open(self.shard(ShardId::COMMON));
        let own = table.seek(thread.0.into())..table.seek(u64::from(thread.0) + 1);
        let [first, end] =
            [window.start, window.end].map(|time| table.cursor().search(own.clone(), 1, time.0 as u64));
        table.scan(first..end).map(rows::transfer::from_row)
    }

    /// By counter, then by time.
    pub fn samples(&self, thread: ThreadId) -> impl Iterator<Item = Sample> {
        let table = self.contents.samples.open(self.shard(ShardId::COMMON));
        table
            .scan(table.seek(thread.0.into())..table.seek(u64::from(thread.0) + 1))
            .map(rows::sample::from_row)
    }

    /// For each of the thread's counters, the last sample up to `time`.
    pub fn latest_samples(&self, thread: ThreadId, time: Time) -> Vec<Sample> {
        let table = self.contents.samples.open(self.shard(ShardId::COMMON));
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

    fn shard(&self, id: ShardId) -> &Shard {
        &self.shards[id.0 as usize]
    }
}
