//! How the ranks of a launch agree on their trace without MPI, which would hang if one of them were untraced.
//!
//! They meet at a hidden file in the trace's folder, named after the launch. Whoever creates it creates the
//! trace, and then writes an [`Agreement`] into it. That is rank 0, unless it fails to appear.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use trace_format::RunId;

use super::Lock;
use super::launch::Launch;
use crate::clock;

const PREFIX: &str = ".traceanalyzer-";
/// How long the others leave it to rank 0.
const HEAD_START: Duration = Duration::from_secs(2);
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Agreement {
    pub run: RunId,
    /// As in the header.
    pub started_ns: i64,
    /// The host of the rank that created the trace.
    pub host: String,
    /// In the folder of the meeting. Empty if the trace could not be created.
    pub file_name: OsString,
}

impl Agreement {
    /// Only the creator's node can tell, since some file systems keep locks within a node.
    fn is_of_dead_run(&self, folder: &Path, host: &str) -> bool {
        let is_running =
            || File::open(folder.join(&self.file_name)).and_then(|it| Lock::Running.is_taken(&it));
        self.host == host
            && !self.file_name.is_empty()
            && is_running().map_or_else(|error| error.kind() == ErrorKind::NotFound, |is_running| !is_running)
    }

    fn encode(&self) -> Vec<u8> {
        let fields = format!("{}\0{}\0{}\0{}\0", clock::wall_ns(), self.run.0, self.started_ns, self.host);
        [fields.as_bytes(), self.file_name.as_bytes(), b"\0"].concat()
    }

    /// With the time at which it was written. `None` until all of it is there.
    fn read(path: &Path) -> Option<(i64, Self)> {
        let bytes = fs::read(path).ok()?;
        let [written, run, started, host, file_name, []] =
            bytes.split(|&byte| byte == 0).collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let text = |field| str::from_utf8(field).ok();
        let (run, host) = (RunId(text(run)?.parse().ok()?), text(host)?.into());
        Some((
            text(written)?.parse().ok()?,
            Self {
                run,
                started_ns: text(started)?.parse().ok()?,
                host,
                file_name: OsStr::from_bytes(file_name).into(),
            },
        ))
    }
}

pub enum Role {
    Creator(Meeting),
    Joiner(Agreement),
}

/// The creator's hold on the meeting file, which goes when this is dropped.
#[derive(Debug)]
pub struct Meeting {
    path: PathBuf,
    verdict: PathBuf,
    file: Option<File>,
}

impl Meeting {
    pub fn announce(&mut self, agreement: &Agreement) -> io::Result<()> {
        // Other nodes of an NFS mount see the data once the file is closed.
        self.file.take().map_or(Ok(()), |mut file| file.write_all(&agreement.encode()))
    }
}

impl Drop for Meeting {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.verdict);
        let _ = fs::remove_file(&self.path);
    }
}

pub fn path(folder: &Path, launch: Launch) -> PathBuf {
    folder.join(format!("{PREFIX}{:016x}", launch.key))
}

/// Where the [roll call](super::roll_call) is decided.
pub fn verdict_path(meeting: &Path) -> PathBuf {
    meeting.with_added_extension("clocks")
}

/// Between two looks at the file system.
pub fn pause(start: Instant) {
    std::thread::sleep(Duration::from_micros(200) + start.elapsed() / 8);
}

pub fn attend(folder: &Path, launch: Launch, host: &str, rank: u32) -> io::Result<Role> {
    let path = path(folder, launch);
    // A killed job leaves its file behind. The allowance is for clocks that differ between nodes.
    let stale_before = clock::wall_ns() - if launch.is_unique { 3600 } else { 5 } * 1_000_000_000;
    let start = Instant::now();
    loop {
        // Opening the folder makes NFS forget that the file was not there a moment ago.
        File::open(folder)?;
        let may_create = rank == 0 || start.elapsed() > HEAD_START;
        match Agreement::read(&path) {
            Some((written, agreement))
                if written > stale_before && !agreement.is_of_dead_run(folder, host) =>
            {
                return Ok(Role::Joiner(agreement));
            }
            Some(_) if may_create => drop(fs::remove_file(&path)),
            _ => {}
        }
        if may_create {
            match File::create_new(&path) {
                Ok(file) => {
                    let verdict = verdict_path(&path);
                    let _ = fs::remove_file(&verdict);
                    return Ok(Role::Creator(Meeting { path, verdict, file: Some(file) }));
                }
                Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
                Err(_) if start.elapsed() > PATIENCE => {
                    return Err(io::Error::other(format!("no rank has filled in {}", path.display())));
                }
                Err(_) => {}
            }
        }
        pause(start);
    }
}

/// Whether this is the meeting file of that run.
pub fn is_of_run(path: &Path, run: RunId) -> bool {
    path.file_name().is_some_and(|name| name.as_bytes().starts_with(PREFIX.as_bytes()))
        && Agreement::read(path).is_some_and(|(_, agreement)| agreement.run == run)
}
