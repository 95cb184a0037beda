//! The files of a trace, from one rank's side, and what the user is told about them.

mod descriptor;
mod launch;
mod listener;
mod meeting;
mod naming;
mod nodes;
mod notices;
mod protocol;
mod roll_call;

use std::ffi::{CStr, CString};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use descriptor::Descriptor;
use launch::Launch;
pub use launch::launcher_rank;
pub use listener::Listener;
use meeting::{Agreement, Meeting, Role};
pub use naming::Lock;
use notices::tell_record;
pub use notices::{REPORT_FILE, explain_absence, explain_to_record, leave_report_to_record};
use roll_call::RollCall;
use trace_format::{Header, Notice, RunId, SOURCES_PART, part_path};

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
    roll_call: Option<RollCall>,
}

/// What only the rank that created the trace has.
struct Creator {
    header: Descriptor,
    meeting: Option<Meeting>,
    wants_single_file: bool,
    is_verbose: bool,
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
            .and_then(|()| (ranks > 1).then(|| meeting::attend(folder, launch, host, rank)).transpose());
        let joined = match &role {
            Ok(Some(Role::Joiner(agreement))) => Some(folder.join(&agreement.file_name)),
            _ => None,
        };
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
        let mut files = opened.unwrap_or_else(|error| {
            let complaint = format!("cannot write {}: {error}", wanted.display());
            match joined {
                Some(trace) if is_first_to_complain(&trace) => {
                    guest::say(format_args!("{complaint}; rank {rank} runs untraced"));
                }
                // What keeps one rank from creating the trace keeps them all from it.
                None if rank == 0 => explain_absence(format_args!(
                    "{complaint}; running untraced. VT_LOGFILE_NAME chooses another place"
                )),
                _ => {}
            }
            None
        })?;
        // Ranks of two launches that cannot be told apart could answer for each other.
        files.roll_call =
            (ranks > 1 && launch.is_unique).then(|| RollCall::new(&meeting::path(folder, launch), ranks));
        Some(files)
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
            meeting.announce(&agreement).inspect_err(|_| {
                claim.iter().for_each(|claim| _ = fs::remove_file(&claim.path));
            })?;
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
        let trace = claim.path.as_os_str().as_bytes();
        tell_record(Notice::Trace(trace));
        if settings.single_file {
            tell_record(Notice::Single(trace));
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
            roll_call: None,
        })
    }

    /// True for one rank of each node, or for all where the file system has no locks.
    pub fn is_first_to_sample(&self) -> bool {
        self.data.get().and_then(|file| Lock::Sampling.try_take(file)).unwrap_or(true)
    }

    pub fn run(&self) -> RunId {
        self.run
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn listener(&self) -> Listener {
        Listener::new(self.path.clone(), self.run)
    }

    /// The number of this rank's node, for `CLUSTER`. The rank's start must have been written.
    pub fn node_number(&self, host: &str) -> Option<u32> {
        self.publish();
        let number = nodes::await_number(self.listener(), host);
        if number.is_none() && self.data.get().and_then(|file| Lock::Numbering.try_take(file)).unwrap_or(true)
        {
            guest::say(format_args!(
                "CLUSTER does not apply on {host}: without word from all lower ranks it has no number"
            ));
        }
        number
    }

    /// Lets other nodes see what has been written: NFS sends it off when any descriptor is closed.
    pub fn publish(&self) {
        let _ = self.data.get().and_then(File::try_clone);
    }

    /// Must come before the rank's start is written.
    pub fn refuse_to_compare_clocks(&self) {
        self.roll_call.iter().for_each(RollCall::refuse);
    }

    /// Waits for the answer, which is the same on all ranks. The rank's start must have been written.
    pub fn agree_to_compare_clocks(&self) -> bool {
        let Some(roll_call) = &self.roll_call else { return false };
        if self.has_failed {
            roll_call.refuse();
        }
        self.publish();
        if self.creator.is_some() { roll_call.hold(self.listener()) } else { roll_call.await_verdict() }
    }

    /// Writes whole blocks. After the first failure, of which one rank of the job tells, nothing is written.
    pub fn append(&mut self, blocks: &[u8]) -> bool {
        if !self.has_failed
            && let Err(error) = guest::without_write_signals(|| self.data.get()?.write_all(blocks))
        {
            self.has_failed = true;
            if is_first_to_complain(&self.path) {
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
        if !self.has_failed
            && creator.is_verbose
            && creator.header.get().is_ok_and(|header| !Lock::Complaining.is_taken(header).unwrap_or(false))
        {
            guest::say(format_args!("wrote {path} ({})", size(bytes)));
        }
        if creator.wants_single_file && !parts.is_empty() {
            let joiner = match std::env::var_os(REPORT_FILE) {
                Some(_) => "`traceanalyzer record`".into(),
                None => format!("`traceanalyzer pack {path} -o FILE`"),
            };
            guest::say(format_args!(
                "other nodes wrote to files beside it; it opens as it is, and {joiner} joins them"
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

/// The first rank to ask keeps a lock on the header file for as long as it lives.
fn is_first_to_complain(trace: &Path) -> bool {
    let header = File::options().append(true).open(trace).map(|file| &*Box::leak(Box::new(file)));
    header.and_then(|header| Lock::Complaining.try_take(header)).unwrap_or(true)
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
