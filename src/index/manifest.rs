//! The small file that describes an index: the trace's definitions, and where each table lies in the shards.
//!
//! On disk: a signature line, a CRC-32 of the rest, then the [`Manifest`] in postcard's encoding.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::bands::BlockRef;
use super::calls::ThreadRef;
use super::collectives::CollectivesRef;
use super::messages::{MessageCounts, SenderRef};
use super::store::TableRef;
use super::{PathId, Paths};
use crate::model::{Definitions, Problem, TimeSpan};

/// Raise the number with any change to the layout, or to what a reader makes of a trace.
const SIGNATURE: &str = concat!("traceanalyzer ", env!("CARGO_PKG_VERSION"), " index 11\n");

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub fingerprint: Fingerprint,
    pub birthplace: Birthplace,
    /// The file name and data length of each shard.
    pub shards: Vec<(String, u64)>,
    pub contents: Contents,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Contents {
    pub definitions: Arc<Definitions>,
    pub problems: Vec<Problem>,
    pub span: TimeSpan,
    pub events: u64,
    pub paths: Paths,
    /// By shard, what the path ids of its steps stand for. A process that builds an index alone needs none.
    pub(super) path_ids: Vec<Vec<PathId>>,
    /// By thread id.
    pub threads: Vec<Option<ThreadRef>>,
    pub message_counts: MessageCounts,
    /// By rank.
    pub(super) senders: Vec<SenderRef>,
    /// For each block of ranks. They are empty in a trace with few.
    pub(super) blocks: Vec<BlockRef>,
    pub(super) collectives: CollectivesRef,
    pub(super) transfers: TableRef<5>,
    pub(super) samples: TableRef<4>,
}

impl Manifest {
    pub fn encode(&self) -> Vec<u8> {
        let body = postcard::to_stdvec(self).expect("plain data always encodes");
        [SIGNATURE.as_bytes(), &crc32fast::hash(&body).to_le_bytes(), &body].concat()
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let (checksum, body) = bytes.strip_prefix(SIGNATURE.as_bytes())?.split_first_chunk()?;
        (*checksum == crc32fast::hash(body).to_le_bytes()).then(|| postcard::from_bytes(body).ok())?
    }
}

/// The name of each of a trace's files and, if it is there, its size and its time of change.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint(Vec<(String, Option<(u64, i128)>)>);

impl Fingerprint {
    pub fn of(files: &[PathBuf]) -> Self {
        let nanoseconds = |time: SystemTime| match time.duration_since(SystemTime::UNIX_EPOCH) {
            Ok(after) => after.as_nanos() as i128,
            Err(before) => -(before.duration().as_nanos() as i128),
        };
        let describe = |file: &PathBuf| {
            // A file that has become readable must count as changed, so it is opened as well.
            let found = crate::disk::open_regular(file).and_then(|file| file.metadata()).ok();
            let state = found.map(|found| (found.len(), found.modified().map_or(0, nanoseconds)));
            (file.file_name().unwrap_or_default().to_string_lossy().into_owned(), state)
        };
        let mut files: Vec<_> = files.par_iter().map(describe).collect();
        files.sort_unstable();
        Self(files)
    }

    pub fn bytes(&self) -> u64 {
        self.0.iter().filter_map(|(_, state)| *state).fold(0, |sum, (size, _)| sum.saturating_add(size))
    }
}

/// Two facts about the index's lock file that no copy and no archive carries along: its inode and its time of
/// change. Queries trust what passes the checksums, so an index that came with a trace must not be used.
#[derive(Serialize, Deserialize)]
pub struct Birthplace([Option<i128>; 2]);

impl Birthplace {
    #[cfg(unix)]
    pub fn of(lock: &Path) -> Option<Self> {
        use std::os::unix::fs::MetadataExt;
        let about = lock.symlink_metadata().ok()?;
        let changed = i128::from(about.ctime()) * 1_000_000_000 + i128::from(about.ctime_nsec());
        Some(Self([Some(about.ino().into()), Some(changed)]))
    }

    #[cfg(not(unix))]
    pub fn of(lock: &Path) -> Option<Self> {
        let created = lock.symlink_metadata().ok()?.created().ok()?;
        Some(Self([None, Some(created.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_nanos() as i128)]))
    }

    /// One is enough: `chmod` changes the time, and some file systems number their inodes anew at each mount.
    pub fn is(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).any(|(own, theirs)| own.is_some() && own == theirs)
    }
}

/// A position in [`Manifest::shards`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShardId(pub u32);

impl ShardId {
    /// Holds what belongs to no rank.
    pub const COMMON: Self = Self(0);
}
