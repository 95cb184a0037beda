//! Files that appear whole or not at all.

use std::io::{self, BufWriter};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::disk::paths::folder_of;

/// A file under a temporary name, which is removed unless it is published.
pub struct Draft<'a> {
    pub out: BufWriter<NamedTempFile>,
    target: &'a Path,
}

impl<'a> Draft<'a> {
    /// The file will be as private as `original`, whose contents it tells of.
    pub fn new(target: &'a Path, original: &Path) -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        builder.prefix(".traceanalyzer-").suffix(".tmp");
        #[cfg(unix)]
        {
            use std::os::unix::fs::PermissionsExt;
            // A copy of another user's file must not become a program that runs as this one.
            builder.permissions(PermissionsExt::from_mode(original.metadata()?.permissions().mode() & 0o666));
        }
        #[cfg(not(unix))]
        let _ = original;
        // Checked first because the error would otherwise name the temporary file.
        folder_of(target).metadata()?;
        Ok(Self { out: BufWriter::with_capacity(1 << 20, builder.tempfile_in(folder_of(target))?), target })
    }

    /// Returns the file's size.
    pub fn publish(self, replace: bool) -> io::Result<u64> {
        let file = self.out.into_inner()?;
        file.as_file().sync_all()?;
        let file = if replace { file.persist(self.target) } else { file.persist_noclobber(self.target) }?;
        Ok(file.metadata()?.len())
    }
}
