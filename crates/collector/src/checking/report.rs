//! Has the executable print the findings, unless `traceanalyzer record` will.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, io, thread};

use crate::{files, guest, session};

const TIME_LIMIT: Duration = Duration::from_secs(300);

/// The trace that this rank has yet to report on.
static DUE: Mutex<Option<PathBuf>> = Mutex::new(None);

unsafe extern "C" {
    fn fcloseall() -> libc::c_int;
}

/// For one rank of the job.
pub fn arrange(trace: &Path) {
    if !files::leave_report_to_record(trace) {
        *guest::lock(&DUE) = Some(trace.into());
    }
}

/// Runs after all of the program's own handlers, so that none of its work waits for the analysis.
pub extern "C" fn at_exit() {
    if session::has_finished() && session::is_this_process() {
        guest::shielded(|| {
            let trace = guest::lock(&DUE).take()?;
            // The launcher may kill us meanwhile, if another rank exits with an error.
            // SAFETY: it flushes the streams as `exit` is about to, and like that it waits for no lock.
            unsafe { fcloseall() };
            print(&trace, &["--wait"]);
            Some(())
        });
    }
}

pub fn at_deadlock() {
    let trace = guest::lock(&DUE).take();
    trace.inspect(|trace| print(trace, &[]));
}

fn print(trace: &Path, options: &[&str]) {
    let executable = env::var_os("VT_ANALYZER").map_or_else(|| "traceanalyzer".into(), PathBuf::from);
    let mut command = Command::new(&executable);
    command.arg("print-checks").args(options).arg(trace);
    if let Err(error) = run(command.env_remove("LD_PRELOAD").stdin(Stdio::null()).stdout(Stdio::null())) {
        guest::say(format_args!(
            "the run was not checked: {}: {error}. For the findings, run: traceanalyzer diagnose {}",
            executable.display(),
            trace.display()
        ));
    }
}

fn run(command: &mut Command) -> io::Result<()> {
    // SAFETY: the default action is always valid. The process is ending, and its own handler must not see our child.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
    let (mut child, start) = (command.spawn()?, Instant::now());
    while start.elapsed() < TIME_LIMIT {
        match child.try_wait()? {
            Some(status) if status.success() => return Ok(()),
            Some(status) => return Err(io::Error::other(status.to_string())),
            None => thread::sleep(Duration::from_millis(10)),
        }
    }
    child.kill()?;
    Err(io::Error::other(format!("it took more than {} s", TIME_LIMIT.as_secs())))
}
