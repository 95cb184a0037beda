//! Tables that are worked out from an index later, and kept with it until it is rebuilt.
//!
//! An attachment is a sealed shard whose data ends with its description, and then that description's length.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::folder::SHARD_PREFIX;
use super::{Damaged, Index, Shard, ShardWriter};

impl Index {
    /// Shards have fresh names in each build, so this one belongs to no other.
    fn attachment_path(&self, name: &str) -> PathBuf {
        self.folder.0.join(format!("{}-{name}", self.first_shard_name))
    }

    pub fn attachment<T: DeserializeOwned>(&self, name: &str) -> Option<(Shard, T)> {
        let path = Some(self.attachment_path(name)).filter(|path| path.is_file())?;
        let shard = Shard::open_whole(&File::open(path).ok()?)?;
        let description = Damaged::catch(|| {
            let end = shard.data_length().checked_sub(8)?;
            let length = u64::from_le_bytes(shard.bytes(end, 8).try_into().ok()?);
            postcard::from_bytes(shard.bytes(end.checked_sub(length)?, length as usize)).ok()
        });
        Some((shard, description.ok()??))
    }

    /// `build` gets the shard and a scratch file. Where the index's folder is another user's, nothing is kept.
    pub fn attach<T: Serialize>(
        &self,
        name: &str,
        build: impl FnOnce(&ShardWriter, ShardWriter) -> io::Result<T>,
    ) -> io::Result<(Shard, T)> {
        let kept = tempfile::Builder::new().prefix(SHARD_PREFIX).tempfile_in(&self.folder.0).ok();
        let (file, path, scratch) = match kept.map(tempfile::NamedTempFile::into_parts) {
            Some((file, path)) => (file, Some(path), tempfile::tempfile_in(&self.folder.0)?),
            None => (tempfile::tempfile()?, None, tempfile::tempfile()?),
        };
        let writer = ShardWriter::new(file);
        let description = build(&writer, ShardWriter::new(scratch))?;
        let bytes = postcard::to_stdvec(&description).expect("plain data always encodes");
        writer.append(&bytes)?;
        writer.append(&(bytes.len() as u64).to_le_bytes())?;
        let shard = writer.snapshot()?;
        writer.seal()?;
        // If this fails, the work is only done again next time.
        path.into_iter().for_each(|path| drop(path.persist(self.attachment_path(name))));
        Ok((shard, description))
    }
}
