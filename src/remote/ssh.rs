//! Runs `ssh`, and tells why it ended.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::address::Address;
use super::wire::Failure;
use crate::model::printable;

pub const DEFAULT_COMMAND: &str = "traceanalyzer";

/// How a host's traceanalyzer is reached.
#[derive(Clone, Debug)]
pub struct Route {
    pub ssh: PathBuf,
    /// Shell code that ends in the program's name. It comes from the user, never from an address or a trace.
    pub command: String,
}

pub(super) struct Ssh {
    child: Mutex<Child>,
    last_words: Arc<Mutex<VecDeque<String>>>,
    listener: JoinHandle<()>,
}

impl Ssh {
    pub fn start(route: &Route, address: &Address) -> Result<(Self, ChildStdin, ChildStdout), Failure> {
        let mut ssh = Command::new(&route.ssh);
        // Whatever the configuration says for logins: no terminal, no forwarded ports or display, and our command.
        ssh.args(["-T", "-x", "-oClearAllForwardings=yes", "-oRemoteCommand=none", "--"]);
        ssh.arg(address.checked_host().map_err(Failure::of)?)
            .arg(format!("{} --serve", route.command.trim()));
        let started = ssh.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child =
            started.map_err(|cause| Failure::of(format!("cannot run {}: {cause}", route.ssh.display())))?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((input, output), errors) = pipes.expect("they were asked for");
        let last_words = Arc::default();
        let shared = Arc::clone(&last_words);
        let listener = thread::spawn(move || pass_on(errors, &shared));
        Ok((Self { child: Mutex::new(child), last_words, listener }, input, output))
    }

    /// Only for one that does not answer: other sessions may share its connection.
    pub fn stop(&self) {
        let mut child = self.child.lock().unwrap();
        if let Ok(None) = child.try_wait() {
            // SAFETY: `kill` touches no memory, and the child has not been reaped. Unlike SIGKILL, this lets it
            // restore the terminal after a prompt.
            #[cfg(unix)]
            unsafe {
                libc::kill(child.id() as libc::pid_t, libc::SIGTERM)
            };
            #[cfg(not(unix))]
            let _ = child.kill();
        }
    }

    /// Waits a little for it to end. Gives its exit code, and the last lines of its standard error.
    pub fn last_words(&self) -> (Option<i32>, String) {
        const PATIENCE: Duration = Duration::from_secs(1);
        let (start, status) = (Instant::now(), || self.child.lock().unwrap().try_wait().ok().flatten());
        while !(status().is_some() && self.listener.is_finished()) && start.elapsed() < PATIENCE {
            thread::sleep(Duration::from_millis(10));
        }
        let words = self.last_words.lock().unwrap().iter().map(|line| format!("\n{line}")).collect();
        (status().and_then(|status| status.code()), words)
    }

    pub fn reap(&self) {
        while matches!(self.child.lock().unwrap().try_wait(), Ok(None)) {
            thread::sleep(Duration::from_millis(500));
        }
    }
}

/// Banners and the instructions for a second factor come this way, so the terminal gets them too.
fn pass_on(errors: ChildStderr, last_words: &Mutex<VecDeque<String>>) {
    const KEPT_LINES: usize = 6;
    const LONGEST_LINE: u64 = 2000;
    let (mut errors, mut bytes) = (BufReader::new(errors), Vec::new());
    while (&mut errors).take(LONGEST_LINE).read_until(b'\n', &mut bytes).is_ok_and(|count| count > 0) {
        let line = printable(String::from_utf8_lossy(&bytes).trim_end()).into_owned();
        bytes.clear();
        let _ = writeln!(io::stderr(), "{line}");
        let mut kept = last_words.lock().unwrap();
        kept.extend((!line.is_empty()).then_some(line));
        if kept.len() > KEPT_LINES {
            kept.pop_front();
        }
    }
}
