//! Where an index lives, and how it is replaced without anyone seeing half of one.
//!
//! Shards get fresh names and the manifest is renamed into place last. Whatever an interrupted build leaves
//! behind is named by no manifest, and the next build removes it.

use std::fs::{self, File, TryLockError};
use std::hash::BuildHasher;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rayon::prelude::*;
use tempfile::TempPath;

use super::build::Outcome;
use super::manifest::{Birthplace, Fingerprint, Manifest};
use super::store::{Shard, ShardWriter};
use super::{BuildError, Index, Team, build};
use crate::disk;
use crate::model::Progress;
use crate::read::Reader;

const MANIFEST: &str = "manifest";
const LOCK: &str = "lock";
const ELSEWHERE: &str = "elsewhere";
pub(super) const SHARD_PREFIX: &str = "shard-";

/// Indexes up to this size are checked whole when opened, which takes a few milliseconds. Larger ones are
/// checked page by page as they are read.
const CHECKED_AT_ONCE_BYTES: u64 = 64 << 20;

#[derive(Clone)]
pub struct Folder(pub PathBuf);

pub enum Claim {
    Built(Box<Index>),
    /// The folder is empty, and ours for as long as this file is open.
    Locked(File),
}

impl Folder {
    /// `app-stf.index` for `app.stf`, a name that `cp app.stf*` leaves behind.
    pub fn beside(trace: &Path) -> Self {
        let mut name = trace.file_stem().unwrap_or_default().to_owned();
        if let Some(extension) = trace.extension() {
            name.push("-");
            name.push(extension);
        }
        name.push(".index");
        Self(trace.with_file_name(name))
    }

    /// The trace's own folder within one that holds the indexes of many.
    pub fn within(cache: &Path, trace: &Path) -> Option<Self> {
        let key = rustc_hash::FxBuildHasher.hash_one(trace.canonicalize().ok()?);
        Some(Self(std::path::absolute(cache).ok()?.join(format!("{key:016x}"))))
    }

    pub fn in_users_cache(trace: &Path) -> Option<Self> {
        Self::within(&dirs::cache_dir()?.join("traceanalyzer").join("indexes"), trace)
    }

    /// Where an index may lie, best first.
    pub fn usual(trace: &Path) -> impl Iterator<Item = Self> {
        [Self::remembered(trace), Some(Self::beside(trace)), Self::in_users_cache(trace)]
            .into_iter()
            .flatten()
    }

    /// Notes that the index of `trace` lies here, so that nobody has to name this folder again.
    pub fn remember(&self, trace: &Path) -> io::Result<()> {
        let note = Self::in_users_cache(trace).ok_or(io::ErrorKind::NotFound)?.0.with_extension(ELSEWHERE);
        fs::create_dir_all(crate::disk::paths::folder_of(&note))?;
        fs::write(note, self.0.to_str().ok_or(io::ErrorKind::InvalidFilename)?)
    }

    /// Forgotten once the user has deleted it.
    pub fn remembered(trace: &Path) -> Option<Self> {
        let folder = fs::read_to_string(Self::in_users_cache(trace)?.0.with_extension(ELSEWHERE)).ok()?;
        Some(Self(folder.into())).filter(|folder| folder.0.is_dir())
    }

    /// Leaves a folder that holds anything but an index, and one that is a link to another place.
    pub fn remove(&self) {
        if !self.0.is_symlink() && self.0.join(LOCK).is_file() && self.clear().is_ok() {
            let _ = fs::remove_file(self.0.join(LOCK)).and_then(|()| fs::remove_dir(&self.0));
        }
    }

    /// The index in this folder, unless it is missing, stale, damaged or a copy.
    pub fn load(&self, fingerprint: &Fingerprint) -> Option<Index> {
        let manifest = Manifest::decode(&disk::first_bytes(&self.0.join(MANIFEST), u64::MAX).ok()?)?;
        // An attachment is written under a shard's name, which must not lead out of the folder.
        let is_plain = |name: &str| {
            name.strip_prefix(SHARD_PREFIX)
                .is_some_and(|rest| rest.bytes().all(|it| it.is_ascii_alphanumeric()))
        };
        if manifest.fingerprint != *fingerprint
            || !manifest.birthplace.is(&self.birthplace()?)
            || !manifest.shards.iter().all(|(name, _)| is_plain(name))
        {
            return None;
        }
        let open = |(name, length): &(String, u64)| {
            Shard::open(&disk::open_regular(&self.0.join(name)).ok()?, *length)
        };
        let shards: Vec<Shard> = manifest.shards.iter().map(open).collect::<Option<_>>()?;
        let large = shards.iter().map(Shard::data_length).sum::<u64>() > CHECKED_AT_ONCE_BYTES;
        let intact = large || shards.par_iter().all(Shard::is_intact);
        let first_shard_name = manifest.shards.first()?.0.clone();
        intact.then(|| Index {
            first_shard_name,
            contents: manifest.contents,
            is_new: false,
            folder: self.clone(),
            shards,
        })
    }

    /// Waits for any other process that is building this index, which may leave nothing to do.
    pub fn claim(&self, fingerprint: &Fingerprint, progress: &Progress) -> Result<Claim, BuildError> {
        // Files are deleted here, so a link that came with a trace must not lead elsewhere.
        if self.0.is_symlink() {
            return Err(io::Error::other("it is a symbolic link").into());
        }
        fs::create_dir_all(&self.0)?;
        let lock = self.lock(progress)?;
        if let Some(built_meanwhile) = self.load(fingerprint) {
            return Ok(Claim::Built(Box::new(built_meanwhile)));
        }
        self.clear()?;
        Ok(Claim::Locked(lock))
    }

    /// Builds the index in a folder that the team's leader has claimed. Returns it on the leader.
    pub fn fill(
        &self,
        reader: &dyn Reader,
        fingerprint: &Fingerprint,
        team: &dyn Team,
        progress: &Progress,
    ) -> Result<Option<Index>, BuildError> {
        let create = || tempfile::Builder::new().prefix(SHARD_PREFIX).tempfile_in(&self.0);
        let mut corrections = Vec::new();
        let (contents, writers, mut paths) = loop {
            let (mut writers, mut paths) = (Vec::new(), Vec::<TempPath>::new());
            for _ in 0..build::shard_count(reader.rank_count(), team) {
                let (file, path) = create()?.into_parts();
                writers.push(ShardWriter::new(file));
                paths.push(path);
            }
            let scratch = ShardWriter::new(tempfile::tempfile_in(&self.0)?);
            match build::build(
                (reader, fingerprint.bytes()),
                &corrections,
                team,
                &writers,
                scratch,
                progress,
            )? {
                Outcome::Built(contents) => break (contents.map(|contents| *contents), writers, paths),
                Outcome::Recorrect(found) => corrections = found,
            }
        };
        let lengths = writers.into_par_iter().map(ShardWriter::seal).collect::<io::Result<Vec<_>>>()?;

        let names =
            paths.iter().map(|path| path.file_name().unwrap_or_default().to_string_lossy().into_owned());
        let shards = team.gather(names.zip(lengths).collect::<Vec<_>>()).concat();
        if let Some(contents) = contents {
            let mut file = create()?;
            let birthplace = self.birthplace().ok_or(io::Error::other("its lock is gone"))?;
            file.write_all(
                &Manifest { fingerprint: fingerprint.clone(), birthplace, shards, contents }.encode(),
            )?;
            file.persist(self.0.join(MANIFEST)).map_err(io::Error::from)?;
        }
        paths.iter_mut().for_each(|path| path.disable_cleanup(true));
        if !team.leads() {
            return Ok(None);
        }
        let index = self.load(fingerprint).ok_or(io::Error::other("some of its files are not there"))?;
        Ok(Some(Index { is_new: true, ..index }))
    }

    /// Makes the next open build the index anew.
    pub fn discard(&self) {
        // If this fails the folder is another user's, and the damage is reported again.
        let _ = fs::remove_file(self.0.join(MANIFEST));
    }

    fn birthplace(&self) -> Option<Birthplace> {
        Birthplace::of(&self.0.join(LOCK))
    }

    fn lock(&self, progress: &Progress) -> Result<File, BuildError> {
        let path = self.0.join(LOCK);
        if path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
            return Err(io::Error::other("its lock is not a regular file").into());
        }
        let file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        // Some cluster file systems have no locks. Two builds may then overlap, which wastes work but is safe.
        while let Err(TryLockError::WouldBlock) = file.try_lock() {
            progress.begin("Waiting for another indexer", 0.0..0.0, 0);
            progress.check()?;
            std::thread::sleep(Duration::from_millis(50));
        }
        Ok(file)
    }

    fn clear(&self) -> io::Result<()> {
        self.discard();
        for entry in fs::read_dir(&self.0)? {
            let entry = entry?;
            if entry.file_name().to_string_lossy().starts_with(SHARD_PREFIX) {
                // One that is still mapped cannot be removed on Windows; a later build will.
                let _ = fs::remove_file(entry.path());
            }
        }
        Ok(())
    }
}
