//! Runs programs, and watches their time and memory.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

pub const TRACEANALYZER: &str = env!("CARGO_BIN_EXE_traceanalyzer");

pub struct Run {
    pub wall: Duration,
    pub peak_heap: u64,
}

fn start(command: &mut Command) -> Child {
    command.stdin(Stdio::null()).spawn().unwrap_or_else(|error| {
        panic!(
            "cannot start {:?}: {error}; run tests/run --install-only, and install vite",
            command.get_program()
        )
    })
}

/// A line of the process's status, in bytes.
fn memory(process: u32, name: &str) -> u64 {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    let line = status.lines().find_map(|line| line.strip_prefix(name));
    line.and_then(|line| line.split_whitespace().next()?.parse::<u64>().ok()).unwrap_or(0) * 1024
}

/// Resident memory that no file backs.
pub fn heap_of(process: u32) -> u64 {
    memory(process, "RssAnon:")
}

pub fn timed(command: &mut Command) -> Run {
    let began = Instant::now();
    let mut child = start(command.stdout(Stdio::null()));
    let (process, (running, ended)) = (child.id(), mpsc::channel::<()>());
    let watcher = std::thread::spawn(move || {
        let waiting = || ended.recv_timeout(Duration::from_millis(20)) == Err(RecvTimeoutError::Timeout);
        std::iter::from_fn(|| waiting().then(|| heap_of(process))).max().unwrap_or(0)
    });
    assert!(child.wait().unwrap().success(), "{command:?} failed");
    let wall = began.elapsed();
    drop(running);
    Run { wall, peak_heap: watcher.join().unwrap() }
}

/// A child that is ended on drop.
struct Owned(Child);

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: `kill` touches no memory. The child has not been reaped, so the id is still its own.
        unsafe { libc::kill(self.0.id() as i32, libc::SIGTERM) };
        let _ = self.0.wait();
    }
}

pub struct Display {
    name: String,
    _server: Owned,
}

impl Display {
    pub fn start() -> Self {
        let options = ["-displayfd", "1", "-screen", "0", "1920x1080x24", "-nolisten", "tcp", "-noreset"];
        let mut server = Owned(start(Command::new("Xvfb").args(options).stdout(Stdio::piped())));
        let number = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { name: format!(":{number}"), _server: server }
    }

    /// How long a viewer works before it comes to rest, and its peak resident memory.
    pub fn until_drawn(&self, viewer: &mut Command) -> (Duration, u64) {
        const REST: Duration = Duration::from_secs(1);
        viewer
            .env("DISPLAY", &self.name)
            .env_remove("WAYLAND_DISPLAY")
            .env("DBUS_SESSION_BUS_ADDRESS", "disabled:");
        let began = Instant::now();
        let mut viewer = Owned(start(viewer.stdout(Stdio::null()).stderr(Stdio::null())));
        let (mut busy_until, mut ticks) = (Duration::ZERO, 0);
        while began.elapsed() < busy_until + REST {
            std::thread::sleep(Duration::from_millis(10));
            let stat = fs::read_to_string(format!("/proc/{}/stat", viewer.0.id())).unwrap();
            let user_and_system = stat.rsplit_once(')').unwrap().1.split_whitespace().skip(11).take(2);
            let now: u64 = user_and_system.map(|ticks| ticks.parse::<u64>().unwrap()).sum();
            if std::mem::replace(&mut ticks, now) != now {
                busy_until = began.elapsed();
            }
        }
        assert!(viewer.0.try_wait().unwrap().is_none(), "the viewer has quit");
        (busy_until, memory(viewer.0.id(), "VmHWM:"))
    }
}
