//! Runs the launcher so that `record` in front of it makes no difference to whoever sends signals or reads
//! the exit status.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};
use std::{io, mem, ptr};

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
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok((status, finish()));
        }
        let Some(signal) = blocked.next() else { continue };
        // The terminal has told the launcher too, and a second Ctrl-C makes it quit without cleaning up.
        let is_typed = matches!(signal.si_signo, SIGINT | SIGQUIT) && signal.si_code == libc::SI_KERNEL;
        if signal.si_signo != SIGCHLD && !is_typed {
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
