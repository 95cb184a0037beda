//! Opens the files that a trace names, which could be of any size.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;
use std::time::UNIX_EPOCH;

use super::NoSource;
use crate::model::ByteSize;

pub fn open_regular(path: &Path, limit: ByteSize) -> io::Result<(File, Metadata)> {
    let file = crate::disk::open_regular(path)?;
    let metadata = file.metadata()?;
    if metadata.len() > limit.0 {
        return Err(io::Error::other(format!("it is larger than {limit}")));
    }
    Ok((file, metadata))
}

/// What to tell the user of a failure to open `path`, unless it is simply absent.
pub fn unreadable(path: &Path, error: &io::Error) -> Option<NoSource> {
    let absent = matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory);
    (!absent).then(|| NoSource::Unreadable { path: path.display().to_string(), cause: error.to_string() })
}

pub fn modified_ns(metadata: &Metadata) -> Option<i64> {
    metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()?.as_nanos().try_into().ok()
}
