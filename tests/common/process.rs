//! Child processes that cannot hang a test or outlive it.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

/// Only a hang takes this long, however loaded the machine.
const PATIENCE: Duration = Duration::from_secs(300);

fn holds_within(limit: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > limit {
            return false;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    true
}

#[track_caller]
pub fn wait_until(what: &str, condition: impl FnMut() -> bool) {
    assert!(holds_within(PATIENCE, condition), "gave up waiting until {what}");
}

/// A child in a process group of its own, which is ended on drop.
pub struct Running {
    child: Child,
    command: String,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Running {
    #[track_caller]
    pub fn start(command: &mut Command) -> Self {
        // Files, because a pipe stays open for as long as any grandchild lives.
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let append = |file: &NamedTempFile| fs::File::options().append(true).open(file).unwrap();
        command.stdin(Stdio::null()).stdout(append(&stdout)).stderr(append(&stderr)).process_group(0);
        match command.spawn() {
            Ok(child) => Self { child, command: format!("{command:?}"), stdout, stderr },
            Err(error) => {
                panic!(
                    "cannot start {:?}: {error}; tests/run installs what the tests need",
                    command.get_program()
                )
            }
        }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn stdout(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.stdout).unwrap()).into_owned()
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.stderr).unwrap()).into_owned()
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// Signals the child alone.
    pub fn signal(&mut self, signal: i32) {
        self.send(self.id() as i32, signal);
    }

    pub fn signal_group(&mut self, signal: i32) {
        self.send(-(self.id() as i32), signal);
    }

    fn send(&mut self, target: i32, signal: i32) {
        if !self.has_ended() {
            // SAFETY: `kill` touches no memory. The child has not been reaped, so the id is still its own.
            unsafe { libc::kill(target, signal) };
        }
    }

    /// Waits until the child has printed `text` on its standard output.
    #[track_caller]
    pub fn wait_for_output(&mut self, text: &str) {
        holds_within(PATIENCE, || self.has_ended() || self.stdout().contains(text));
        assert!(self.stdout().contains(text), "{} never printed {text:?}\n{}", self.command, self.stderr());
    }

    #[track_caller]
    pub fn finish(mut self) -> Finished {
        let ended = holds_within(PATIENCE, || self.has_ended());
        let (stdout, stderr) = (self.stdout(), self.stderr());
        assert!(ended, "{} hangs\n{stdout}\n{stderr}", self.command);
        Finished { status: self.child.wait().unwrap(), stdout, stderr, command: self.command.clone() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // A launcher needs a moment to take its ranks, which have groups of their own, down with it.
        self.signal_group(libc::SIGTERM);
        holds_within(Duration::from_secs(10), || self.has_ended());
        self.signal_group(libc::SIGKILL);
        let _ = self.child.wait();
    }
}

#[derive(Debug)]
pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
    command: String,
}

impl Finished {
    #[track_caller]
    pub fn succeeded(self) -> Self {
        self.exited_with(0)
    }

    #[track_caller]
    pub fn exited_with(self, code: i32) -> Self {
        let Self { command, status, stdout, stderr } = &self;
        assert!(status.code() == Some(code), "{command}: {status}, not {code}\n{stdout}\n{stderr}");
        self
    }
}
