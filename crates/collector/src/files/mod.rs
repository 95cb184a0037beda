//! The files of a trace, from one rank's side, and what the user is told about them.

mod launch;
mod meeting;
mod naming;
mod protocol;

use std::ffi::{CStr, CString};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use launch::Launch;
pub use launch::launcher_rank;
use meeting::{Agreement, Meeting, Role};
pub use naming::Lock;
use trace_format::{Header, RunId, SOURCES_PART, part_path};

use crate::guest;
use crate::settings::Settings;

/// By then every rank has long been through `MPI_Init`.
const MEETING_LIFE: Duration = Duration::from_secs(60);

pub struct TraceFiles {
    path: PathBuf,
    run: RunId,
    /// When the rank that created the trace started, by its wall clock.
    pub started_ns: i64,
    /// This node's part, or the header file itself.
    data: Descriptor,
    has_failed: bool,
    creator: Option<Creator>,
}

/// What only the rank that created the trace has.
struct Creator {
    header: Descriptor,
    meeting: Option<Meeting>,
    wants_single_file: bool,
    is_verbose: bool,
}

/// A program that closes all descriptors may have a file of its own under our number by now. So this is
/// checked before each use, and only closed by the end of the process.
struct Descriptor {
    file: &'static File,
    identity: (u64, u64),
}

impl Descriptor {
    fn new(file: File) -> io::Result<Self> {
        Ok(Self { identity: Self::identify(&file)?, file: Box::leak(Box::new(file)) })
    }

    fn identify(file: &File) -> io::Result<(u64, u64)> {
        file.metadata().map(|metadata| (metadata.dev(), metadata.ino()))
    }

    fn get(&self) -> io::Result<&File> {
        match Self::identify(self.file) {
            Ok(identity) if identity == self.identity => Ok(self.file),
            _ => Err(io::Error::other("the program has closed the file")),
        }
    }
}

impl TraceFiles {
    /// Creates or joins the trace of this launch. If that fails, the user has been told.
    pub fn open(
        settings: &Settings,
        wanted: &Path,
        host: &str,
        (rank, ranks): (u32, u32),
        header: impl FnOnce() -> Header,
    ) -> Option<Self> {
        let wanted = std::path::absolute(wanted).unwrap_or_else(|_| wanted.into());
        let folder = wanted.parent()?;
        let launch = Launch::of_this_process(ranks);
        let role = check_writable(folder)
            .and_then(|()| (ranks > 1).then(|| meeting::attend(folder, launch, rank)).transpose());
        // What keeps a rank from the meeting keeps them all from it, so one speaks for all.
        let speaks = role.is_ok() || rank == 0;
        let opened = guest::without_write_signals(|| {
            let meeting = match role? {
                Some(Role::Joiner(agreement)) if agreement.file_name.is_empty() => return Ok(None),
                Some(Role::Joiner(agreement)) => {
                    return Self::join(settings, folder, host, &agreement).map(Some);
                }
                Some(Role::Creator(meeting)) => Some(meeting),
                None => None,
            };
            let mut header = header();
            // Then even nodes that share no folder write parts of the same run.
            if launch.is_unique && ranks > 1 {
                header.run = RunId(launch.key);
            }
            Self::create(settings, &wanted, host, &header, meeting).map(Some)
        });
        opened.unwrap_or_else(|error| {
            if speaks {
                guest::say(format_args!(
                    "cannot write {}: {error}; running untraced. VT_LOGFILE_NAME chooses another place",
                    wanted.display()
                ));
            }
            None
        })
    }

    fn create(
        settings: &Settings,
        wanted: &Path,
        host: &str,
        header: &Header,
        mut meeting: Option<Meeting>,
    ) -> io::Result<Self> {
        let claim =
            naming::claim(wanted).and_then(|mut claim| match claim.file.write_all(&header.encode()) {
                Ok(()) => Ok(claim),
                Err(error) => fs::remove_file(claim.path).and(Err(error)),
            });
        let file_name =
            claim.as_ref().ok().and_then(|claim| claim.path.file_name()).unwrap_or_default().into();
        let agreement =
            Agreement { run: header.run, started_ns: header.started_ns, host: host.into(), file_name };
        if let Some(meeting) = &mut meeting {
            meeting.announce(&agreement)?;
        }
        let claim = match claim {
            Ok(claim) => claim,
            Err(error) => {
                // Time for the others to read that there is no trace.
                std::thread::sleep(Duration::from_millis(if meeting.is_some() { 200 } else { 0 }));
                return Err(error);
            }
        };
        let mut files = Self::join(settings, wanted.parent().unwrap_or(wanted), host, &agreement)?;
        files.creator = Some(Creator {
            header: Descriptor::new(claim.file)?,
            meeting,
            wants_single_file: settings.single_file,
            is_verbose: settings.verbose > 0,
        });

        settings.complaints.iter().for_each(guest::say);
        if let Some(earlier) = claim.earlier {
            guest::say(format_args!("the earlier trace of this name is now {}", earlier.display()));
        } else if claim.path != wanted {
            guest::say(format_args!(
                "{} is in use or not a trace of ours, and is left alone",
                wanted.display()
            ));
        }
        if let Err(error) = protocol::write(&claim.path, header, settings) {
            guest::say(format_args!("cannot write {}: {error}", protocol::path(&claim.path).display()));
        }
        if settings.verbose > 1 {
            settings.given.iter().for_each(|line| guest::say(format_args!("setting: {line}")));
        }
        if settings.verbose > 0 {
            guest::say(format_args!("recording to {}", claim.path.display()));
        }
        if let Some(report) = &settings.report_file {
            // `record` may be on another node, where the file cannot be reached.
            let line = [claim.path.as_os_str().as_bytes(), b"\n"].concat();
            let _ = open_to_append(report).and_then(|mut report| report.write_all(&line));
        }
        Ok(files)
    }

    fn join(settings: &Settings, folder: &Path, host: &str, agreement: &Agreement) -> io::Result<Self> {
        let (path, run) = (folder.join(&agreement.file_name), agreement.run);
        // Appends from two nodes would overwrite each other on NFS.
        let data = match host {
            _ if settings.single_file && host == agreement.host => path.clone(),
            "" | SOURCES_PART => part_path(&path, run, &format!("{host}_")),
            _ => part_path(&path, run, host),
        };
        Ok(Self {
            data: Descriptor::new(open_to_append(&data)?)?,
            path,
            run,
            started_ns: agreement.started_ns,
            has_failed: false,
            creator: None,
        })
    }

    /// True for one rank of each node, or for all where the file system has no locks.
    pub fn is_first_to_sample(&self) -> bool {
        self.data.get().and_then(|file| Lock::Sampling.try_take(file)).unwrap_or(true)
    }

    pub fn run(&self) -> RunId {
        self.run
    }

    /// Writes whole blocks. After the first failure, of which one rank of the node tells, nothing is written.
    pub fn append(&mut self, blocks: &[u8]) -> bool {
        if !self.has_failed
            && let Err(error) = guest::without_write_signals(|| self.data.get()?.write_all(blocks))
        {
            self.has_failed = true;
            if self.data.get().and_then(|file| Lock::Complaining.try_take(file)).unwrap_or(true) {
                guest::say(format_args!(
                    "cannot write to {}: {error}; the trace ends here, and the program runs on",
                    self.path.display()
                ));
            }
        }
        !self.has_failed
    }

    /// Removes the meeting file, once the run is old enough.
    pub fn tidy(&mut self, age: Duration) {
        if let Some(creator) = self.creator.as_mut().filter(|_| age > MEETING_LIFE) {
            creator.meeting = None;
        }
    }

    pub fn close(self) {
        let Some(creator) = self.creator else { return };
        let parts = naming::parts(&self.path, self.run);
        let bytes: u64 = parts.iter().chain([&self.path]).flat_map(fs::metadata).map(|file| file.len()).sum();
        let path = self.path.display();
        if !self.has_failed && creator.is_verbose {
            guest::say(format_args!("wrote {path} ({})", size(bytes)));
        }
        if creator.wants_single_file && !parts.is_empty() {
            guest::say(format_args!(
                "other nodes wrote to files beside it; it opens as it is, and `traceanalyzer pack {path} -o FILE` joins them"
            ));
        }
        drop(creator.meeting);
        if let Ok(header) = creator.header.get() {
            Lock::Running.release(header);
        }
    }
}

/// A spawned world inherits its parent's settings, and must not take the name of its parent's trace.
pub fn path_for_world(wanted: PathBuf, is_spawned: bool) -> PathBuf {
    if is_spawned { wanted.with_extension("spawned.stf") } else { wanted }
}

fn open_to_append(path: &Path) -> io::Result<File> {
    File::options().append(true).create(true).open(path)
}

/// Spares the other ranks their wait for rank 0.
fn check_writable(folder: &Path) -> io::Result<()> {
    let inside = CString::new(folder.join(".").as_os_str().as_bytes())?;
    // SAFETY: the path is a live C string.
    match unsafe { libc::access(inside.as_ptr(), libc::W_OK) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

pub fn host_name() -> String {
    let mut name = [0_u8; 256];
    // SAFETY: it writes at most the given length, which leaves the last zero in place.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned()
}

fn size(bytes: u64) -> String {
    match bytes as f64 {
        bytes @ ..1e6 => format!("{:.1} kB", bytes / 1e3),
        bytes @ ..1e9 => format!("{:.1} MB", bytes / 1e6),
        bytes => format!("{:.1} GB", bytes / 1e9),
    }
}
