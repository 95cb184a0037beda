//! Runs the launcher so that `record` in front of it makes no difference to whoever sends signals or reads
//! the exit status.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitCode, ExitStatus, Stdio};
use std::time::Duration;
use std::{fs, io, mem, ptr, thread};

use libc::{SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGURG, SIGUSR1, SIGUSR2, SIGXCPU, c_int};

/// What users and batch systems send to stop a job or make it save its state.
const PASSED_ON: [c_int; 9] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGURG, SIGXCPU];

/// Signals held back for [`Blocked::next`], until this is dropped.
struct Blocked {
    signals: libc::sigset_t,
    before: libc::sigset_t,
}

impl Blocked {
    fn new(signals: impl IntoIterator<Item = c_int>) -> Self {
        // SAFETY: zeroes are a valid signal set, and each pointer is to a live one.
        unsafe {
            let mut blocked = Self { signals: mem::zeroed(), before: mem::zeroed() };
            libc::sigemptyset(&mut blocked.signals);
            for signal in signals {
                libc::sigaddset(&mut blocked.signals, signal);
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, &blocked.signals, &mut blocked.before);
            blocked
        }
    }

    /// `None` when the wait was interrupted.
    fn next(&self) -> Option<libc::siginfo_t> {
        // SAFETY: zeroes are a valid `siginfo_t`, and both pointers are to live values.
        unsafe {
            let mut info = mem::zeroed();
            (libc::sigwaitinfo(&self.signals, &mut info) > 0).then_some(info)
        }
    }
}

impl Drop for Blocked {
    fn drop(&mut self) {
        // SAFETY: `before` is the valid set that the kernel filled in.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.before, ptr::null_mut()) };
    }
}

/// A process of the same group and job, in which signals stay pending. Nobody would send one to it alone.
struct Bystander(Child);

impl Bystander {
    /// It inherits the blocked signals, and ends with its input.
    fn start() -> Option<Self> {
        Command::new("cat")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .ok()
            .map(Self)
    }

    /// Those that it has got, a bit each. It waits a moment, since batch systems signal one process after another.
    fn signals(&self) -> Option<u64> {
        thread::sleep(Duration::from_millis(20));
        let status = fs::read_to_string(format!("/proc/{}/status", self.0.id())).ok()?;
        u64::from_str_radix(status.lines().find_map(|line| line.strip_prefix("ShdPnd:"))?.trim(), 16).ok()
    }
}

impl Drop for Bystander {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Runs `command` to its end, passing signals on, then `finish` while they are still held back. The process
/// must have no other thread, since that would receive them.
pub fn run<T>(command: &mut Command, finish: impl FnOnce() -> T) -> io::Result<(ExitStatus, T)> {
    let blocked = Blocked::new(PASSED_ON.into_iter().chain([SIGCHLD]));
    let mask = blocked.before;
    // SAFETY: the default action is always valid (an ignored SIGCHLD would lose the exit status), and the
    // closure makes only system calls, which is allowed between fork and exec.
    unsafe {
        libc::signal(SIGCHLD, libc::SIG_DFL);
        command.pre_exec(move || {
            // SIGKILL cannot be passed on, and must not leave the job running.
            libc::prctl(libc::PR_SET_PDEATHSIG, SIGTERM);
            libc::pthread_sigmask(libc::SIG_SETMASK, &mask, ptr::null_mut());
            Ok(())
        });
    }
    let (mut bystander, mut shared) = (Bystander::start(), 0_u64);
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            drop(bystander);
            return Ok((status, finish()));
        }
        let Some(signal) = blocked.next() else { continue };
        // If it went to the whole job, the launcher has it too, and a second one makes it quit without cleaning up.
        if signal.si_signo == SIGCHLD {
            continue;
        }
        let bit = 1 << (signal.si_signo - 1);
        if shared & bit == 0 {
            shared |= bystander.as_ref().and_then(Bystander::signals).unwrap_or(0);
            if shared != 0 {
                bystander = Bystander::start();
            }
        }
        // SAFETY: neither call touches memory. Some wrappers, such as `timeout`, make a group of their own.
        let is_shared =
            shared & bit != 0 && unsafe { libc::getpgid(child.id() as libc::pid_t) == libc::getpgrp() };
        shared &= !bit;
        if !is_shared {
            // SAFETY: `kill` touches no memory. The child has not been reaped, so the id is still its own.
            unsafe { libc::kill(child.id() as libc::pid_t, signal.si_signo) };
        }
    }
}

/// Ends this process as the launcher ended. Dying of its signal lets Ctrl-C stop a shell's loop.
pub fn exit_like(status: ExitStatus) -> ExitCode {
    let Some(signal) = status.signal() else {
        return ExitCode::from(status.code().unwrap_or(1) as u8);
    };
    // SAFETY: none of these calls touches memory. The first keeps our core file from replacing the program's.
    unsafe {
        libc::prctl(libc::PR_SET_DUMPABLE, 0);
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
    ExitCode::from(128 + signal as u8)
}
