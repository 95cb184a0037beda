//! Gives a new trace its name without harming an older one.
//!
//! The rank that creates a trace holds a lock on its header file. So a header that can be locked belongs to a
//! run that is over, however it ended.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use trace_format::{Header, RunId, part_path, split_part_path};

use super::{meeting, protocol};

/// No header is longer: it holds little beside the command line.
const MAX_HEADER_BYTES: u64 = 8 << 20;

/// Each purpose locks a byte of its own, far beyond the data, which some file systems would bar others from.
#[derive(Clone, Copy, Debug)]
#[repr(i64)]
pub enum Lock {
    Running = 1 << 62,
    Complaining,
    Copying,
    Numbering,
    Sampling,
}

impl Lock {
    /// `Ok(false)` if somebody else has it. Unlike `flock`, these locks span the nodes of every cluster file
    /// system.
    pub fn try_take(self, file: &File) -> io::Result<bool> {
        match self.set(file, libc::F_WRLCK) {
            Err(error) if matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::EACCES)) => Ok(false),
            result => result.map(|()| true),
        }
    }

    /// By somebody else. An error where the file system has no locks.
    pub fn is_taken(self, file: &File) -> io::Result<bool> {
        Ok(libc::c_int::from(self.call(file, libc::F_OFD_GETLK, libc::F_WRLCK)?.l_type) != libc::F_UNLCK)
    }

    /// Closing the file is not enough while a forked child has it open.
    pub fn release(self, file: &File) {
        let _ = self.set(file, libc::F_UNLCK);
    }

    fn set(self, file: &File, kind: libc::c_int) -> io::Result<()> {
        self.call(file, libc::F_OFD_SETLK, kind).map(drop)
    }

    fn call(self, file: &File, command: libc::c_int, kind: libc::c_int) -> io::Result<libc::flock> {
        let mut lock = libc::flock {
            l_type: kind as _,
            l_whence: libc::SEEK_SET as _,
            l_start: self as _,
            l_len: 1,
            l_pid: 0,
        };
        // SAFETY: the descriptor is open and `lock` is live.
        match unsafe { libc::fcntl(file.as_raw_fd(), command, &mut lock) } {
            0 => Ok(lock),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

#[derive(Debug)]
pub struct Claim {
    pub path: PathBuf,
    /// Empty, locked, and open for appending.
    pub file: File,
    /// Where the earlier trace of this name went.
    pub earlier: Option<PathBuf>,
}

/// Takes `wanted` if it is free or holds a finished trace of ours, and otherwise the first free numbered
/// name.
pub fn claim(wanted: &Path) -> io::Result<Claim> {
    let earlier = move_aside(wanted);
    let (path, file) = create_first(std::iter::once(wanted.into()).chain(numbered(wanted)))?;
    // Where there are no locks, no trace counts as finished either.
    let _ = Lock::Running.try_take(&file);
    Ok(Claim { path, file, earlier })
}

/// `app.1.stf`, `app.2.stf` and so on.
fn numbered(trace: &Path) -> impl Iterator<Item = PathBuf> {
    (1_u64..).map(|number| trace.with_extension(format!("{number}.stf")))
}

fn create_first(names: impl Iterator<Item = PathBuf>) -> io::Result<(PathBuf, File)> {
    for path in names {
        match File::options().append(true).create_new(true).open(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            result => return result.map(|file| (path, file)),
        }
    }
    Err(ErrorKind::AlreadyExists.into())
}

fn move_aside(trace: &Path) -> Option<PathBuf> {
    let found = fs::symlink_metadata(trace).ok().filter(fs::Metadata::is_file)?;
    let file = File::options().read(true).write(true).open(trace).ok()?;
    let mut start = Vec::new();
    (&file).take(MAX_HEADER_BYTES).read_to_end(&mut start).ok()?;
    // A creator locks before it writes, so the lock cannot be snatched from one that has only just begun.
    let run = Header::decode(&start).ok()?.0.run;
    let is_still_there =
        || Some(file.metadata().ok()?.ino() == found.ino() && fs::metadata(trace).ok()?.ino() == found.ino());
    if !Lock::Running.try_take(&file).ok()? || !is_still_there()? {
        return None;
    }
    let (new_name, _) = create_first(numbered(trace)).ok()?;
    protocol::follow(trace, &new_name, run);
    if fs::rename(trace, &new_name).is_err() {
        protocol::follow(&new_name, trace, run);
        let _ = fs::remove_file(new_name);
        return None;
    }
    for path in beside(trace) {
        if let Some(node) = node_of_part(&path, trace, run) {
            let _ = fs::rename(&path, part_path(&new_name, run, node));
        } else if meeting::is_of_run(&path, run) {
            let _ = fs::remove_file(meeting::verdict_path(&path));
            let _ = fs::remove_file(path);
        }
    }
    Some(new_name)
}

pub fn parts(trace: &Path, run: RunId) -> Vec<PathBuf> {
    beside(trace).into_iter().filter(|path| node_of_part(path, trace, run).is_some()).collect()
}

fn node_of_part<'a>(path: &'a Path, trace: &Path, run: RunId) -> Option<&'a str> {
    split_part_path(path).filter(|part| part.0 == trace && part.1 == run).map(|part| part.2)
}

fn beside(trace: &Path) -> Vec<PathBuf> {
    let entries = trace.parent().and_then(|folder| fs::read_dir(folder).ok());
    entries.into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn start(wanted: &Path, run: u64) -> Claim {
        let mut claim = claim(wanted).unwrap();
        claim.file.write_all(&Header { run: RunId(run), ..Header::default() }.encode()).unwrap();
        fs::write(part_path(&claim.path, RunId(run), "node"), "").unwrap();
        claim
    }

    #[test]
    fn only_a_finished_trace_of_ours_is_moved() {
        let folder = tempfile::tempdir().unwrap();
        let name = |name: &str| folder.path().join(name);
        let running = start(&name("a.stf"), 1);
        assert_eq!(start(&name("a.stf"), 2).path, name("a.1.stf"));
        drop(running);
        let third = start(&name("a.stf"), 3);
        assert_eq!((third.path, third.earlier), (name("a.stf"), Some(name("a.2.stf"))));
        assert_eq!(parts(&name("a.2.stf"), RunId(1)).len(), 1);

        fs::write(name("b.stf"), "somebody else's").unwrap();
        assert_eq!(start(&name("b.stf"), 4).path, name("b.1.stf"));
        assert_eq!(fs::read(name("b.stf")).unwrap(), b"somebody else's");
    }

    #[test]
    fn runs_that_start_together_lose_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let wanted = &folder.path().join("a.stf");
        std::thread::scope(|scope| {
            for thread in 0..8 {
                scope.spawn(move || (0..10).for_each(|run| drop(start(wanted, thread * 10 + run))));
            }
        });
        let traces: Vec<_> =
            beside(wanted).into_iter().filter(|path| path.extension().unwrap() == "stf").collect();
        assert_eq!(traces.len(), 80);
        for trace in traces {
            assert_eq!(parts(&trace, Header::decode(&fs::read(&trace).unwrap()).unwrap().0.run).len(), 1);
        }
    }
}
