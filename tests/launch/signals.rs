//! `record` in front of a launcher makes no difference to signals or exit statuses.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::fd::FromRawFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;
use std::ptr;

use libc::{SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGSEGV, SIGTERM, SIGUSR1, SIGUSR2};

use crate::common::{Scratch, project_file, wait_until};

/// `record` with the signal counter as its launcher.
fn record_counter(scratch: &Scratch, arguments: &[&str]) -> Command {
    let source = project_file("tests/launch/count_signals.c");
    scratch.run(Command::new("gcc").arg(source).args(["-o", "count"])).succeeded();
    Scratch::record_command(&[], Command::new("./count").args(arguments))
}

#[test]
fn signals_reach_the_launcher_once() {
    let scratch = Scratch::new();
    let mut record = scratch.start(&mut record_counter(&scratch, &[]));
    let mut expected = "ready\n".to_owned();
    for signal in [SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGTERM] {
        record.wait_for_output(&expected);
        record.signal(signal);
        expected += &format!("got {signal}\n");
    }
    assert_eq!(record.finish().exited_with(7).stdout, expected);
    assert_eq!(scratch.file_names(), ["count"]);
}

#[test]
fn a_signal_to_the_whole_job_arrives_once() {
    for arguments in [&[][..], &["in a group of its own"]] {
        let scratch = Scratch::new();
        let mut record = scratch.start(&mut record_counter(&scratch, arguments));
        record.wait_for_output("ready");
        record.signal_group(SIGUSR1);
        record.wait_for_output("got");
        record.signal(SIGTERM);
        assert_eq!(record.finish().exited_with(7).stdout, format!("ready\ngot {SIGUSR1}\ngot {SIGTERM}\n"));
    }
}

#[test]
fn killing_record_ends_the_job() {
    let scratch = Scratch::new();
    let mut record = scratch.start(&mut record_counter(&scratch, &[]));
    record.wait_for_output("ready");
    record.signal(SIGKILL);
    wait_until("the launcher is told to end", || record.stdout().contains(&format!("got {SIGTERM}")));
}

/// What the launcher prints when Ctrl-C is typed at a real terminal, and SIGTERM follows.
fn after_ctrl_c(arguments: &[&str]) -> String {
    let scratch = Scratch::new();
    let mut command = record_counter(&scratch, arguments);
    let (mut keyboard, mut terminal) = (0, 0);
    // SAFETY: `openpty` fills in two new descriptors, which nothing else owns. The closure makes only
    // system calls.
    let (mut keyboard, terminal) = unsafe {
        assert_eq!(libc::openpty(&mut keyboard, &mut terminal, ptr::null_mut(), ptr::null(), ptr::null()), 0);
        command.pre_exec(|| {
            libc::setsid();
            libc::ioctl(0, libc::TIOCSCTTY, 0);
            Ok(())
        });
        (File::from_raw_fd(keyboard), File::from_raw_fd(terminal))
    };
    let printed = || fs::read_to_string(scratch.join("printed")).unwrap();
    command.current_dir(scratch.path()).env("XDG_DATA_HOME", scratch.user_folder("data"));
    command.stdin(terminal).stdout(File::create(scratch.join("printed")).unwrap());
    let mut record = command.stderr(std::process::Stdio::null()).spawn().unwrap();
    wait_until("the launcher is ready", || printed().contains("ready"));

    keyboard.write_all(b"\x03").unwrap();
    // The terminal echoes `^C` once it has sent the signal.
    keyboard.read_exact(&mut [0; 2]).unwrap();
    // SAFETY: `kill` touches no memory, and the child has not been reaped.
    unsafe { libc::kill(record.id() as i32, SIGTERM) };
    assert_eq!(record.wait().unwrap().code(), Some(7));
    printed()
}

#[test]
fn ctrl_c_arrives_once() {
    for arguments in [&[][..], &["out of the terminal's reach"]] {
        assert_eq!(after_ctrl_c(arguments), format!("ready\ngot {SIGINT}\ngot {SIGTERM}\n"));
    }
}

#[test]
fn record_ends_as_the_launcher_did() {
    let scratch = Scratch::new();
    let status = |script: &str| scratch.traceanalyzer(&["record", "--", "sh", "-c", script]).status;
    for code in [0, 1, 42, 255] {
        assert_eq!(status(&format!("exit {code}")).code(), Some(code));
    }
    for signal in [SIGTERM, SIGKILL, SIGSEGV] {
        assert_eq!(status(&format!("ulimit -c 0; kill -{signal} $$")).signal(), Some(signal));
    }
    assert_eq!(scratch.file_names(), [""; 0]);
}
