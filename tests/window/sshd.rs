//! A real `sshd` on loopback, with keys of its own, behind a relay that counts bytes and can cut the link.

use std::fs;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;

use traceanalyzer::remote::{DEFAULT_COMMAND, Route};

use crate::common::Scratch;

/// The user's ssh configuration knows it as `cluster`. The window runs `ssh` from the scratch folder.
pub struct Cluster {
    pub route: Route,
    bytes: Arc<AtomicU64>,
    links: Arc<Mutex<Vec<TcpStream>>>,
}

impl Cluster {
    pub fn start(scratch: &Scratch) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (port, here) = (listener.local_addr().unwrap().port(), scratch.path().display());
        for key in ["host_key", "user_key"] {
            scratch
                .run(Command::new("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f", key]))
                .succeeded();
        }
        // Only root's sshd needs it.
        let _ = fs::create_dir_all("/run/sshd");
        let programs = Path::new(env!("CARGO_BIN_EXE_traceanalyzer")).parent().unwrap().display();
        let server = scratch.write(
            "sshd_config",
            format!(
                "HostKey {here}/host_key\nAuthorizedKeysFile {here}/user_key.pub\nStrictModes no\nLogLevel ERROR\n\
                 PasswordAuthentication no\nSetEnv PATH={programs}:/usr/bin:/bin HOME={here} XDG_CACHE_HOME={here}\n"
            ),
        );
        let host_key = fs::read_to_string(scratch.join("host_key.pub")).unwrap();
        scratch.write("known_hosts", format!("[127.0.0.1]:{port} {host_key}"));
        // The last two suit a login, and would break a link that heeded them.
        scratch.write(
            "ssh_config",
            format!(
                "Host *\nHostName 127.0.0.1\nPort {port}\nIdentityFile {here}/user_key\nIdentityAgent none\nBatchMode yes\n\
                 UserKnownHostsFile {here}/known_hosts\nRequestTTY force\nRemoteCommand tmux attach\n"
            ),
        );
        let ssh = scratch.write("ssh", format!("#!/bin/sh\nexec /usr/bin/ssh -F {here}/ssh_config \"$@\"\n"));
        // A file that this process has had open for writing may still be busy in another test's child.
        scratch.run(Command::new("sh").args(["-c", "cp ssh ssh.copy && mv ssh.copy ssh"])).succeeded();
        fs::set_permissions(&ssh, fs::Permissions::from_mode(0o755)).unwrap();

        let cluster = Self {
            route: Route { ssh, command: DEFAULT_COMMAND.into() },
            bytes: Arc::default(),
            links: Arc::default(),
        };
        let (bytes, links) = (cluster.bytes.clone(), cluster.links.clone());
        thread::spawn(move || {
            for link in listener.incoming().map(Result::unwrap) {
                link.set_nodelay(true).unwrap();
                links.lock().unwrap().push(link.try_clone().unwrap());
                let mut sshd = Command::new("/usr/sbin/sshd");
                sshd.args(["-i", "-e", "-f"]).arg(&server).stdin(Stdio::piped()).stdout(Stdio::piped());
                let mut sshd = sshd.spawn().unwrap();
                relay(link.try_clone().unwrap(), sshd.stdin.take().unwrap(), bytes.clone());
                relay(sshd.stdout.take().unwrap(), link, bytes.clone());
                thread::spawn(move || sshd.wait());
            }
        });
        cluster
    }

    /// Those that have passed in either direction since the last call.
    pub fn take_bytes(&self) -> u64 {
        self.bytes.swap(0, SeqCst)
    }

    pub fn cut_links(&self) {
        self.links.lock().unwrap().drain(..).for_each(|link| _ = link.shutdown(Shutdown::Both));
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.cut_links();
    }
}

fn relay(mut from: impl Read + Send + 'static, mut to: impl Write + Send + 'static, bytes: Arc<AtomicU64>) {
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            bytes.fetch_add(count as u64, SeqCst);
            if to.write_all(&buffer[..count]).is_err() {
                break;
            }
        }
    });
}
