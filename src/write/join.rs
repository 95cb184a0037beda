//! Makes one file of a trace that several nodes wrote, under its own name.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::path::Path;

use anyhow::ensure;

use super::{PackOptions, Packer};
use crate::disk::paths::folder_of;
use crate::model::Progress;
use crate::read::Reader;
use crate::read::native::NativeTrace;

/// The parts are removed only once the whole is on the disk.
pub fn join_parts(trace: &Path) -> anyhow::Result<()> {
    let opened = NativeTrace::open(trace)?;
    let parts: Vec<_> = opened.files().into_iter().filter(|file| file != trace).collect();
    if parts.is_empty() {
        return Ok(());
    }
    ensure!(!is_being_written(&File::open(trace)?), "its job is still running");
    let whole =
        tempfile::Builder::new().prefix(".traceanalyzer-").tempfile_in(folder_of(trace))?.into_temp_path();
    Packer::new(trace, &whole, PackOptions { replace: true, anonymous: false })?
        .write(&opened.kept_sources(), &Progress::default())?;
    whole.persist(trace)?;
    Ok(parts.iter().try_for_each(fs::remove_file)?)
}

/// The collector holds a lock on the header file.
pub(super) fn is_being_written(header: &File) -> bool {
    let mut lock = libc::flock { l_type: libc::F_WRLCK as _, l_whence: 0, l_start: 0, l_len: 0, l_pid: 0 };
    // SAFETY: the descriptor is open and `lock` is live.
    let result = unsafe { libc::fcntl(header.as_raw_fd(), libc::F_OFD_GETLK, &mut lock) };
    result == 0 && lock.l_type != libc::F_UNLCK as libc::c_short
}
