//! A folder for one test to work in.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::{Finished, Running, TRACEANALYZER};

/// Commands run in this folder, with cache, settings and data folders of their own beside it.
pub struct Scratch {
    root: TempDir,
    work: PathBuf,
}

impl Scratch {
    pub fn new() -> Self {
        let root = TempDir::with_prefix("traceanalyzer-test-").unwrap();
        let work = root.path().canonicalize().unwrap().join("work");
        fs::create_dir(&work).unwrap();
        Self { root, work }
    }

    pub fn path(&self) -> &Path {
        &self.work
    }

    pub fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        self.work.join(name)
    }

    /// The user's `cache`, `config` or `data` folder, as commands see it.
    pub fn user_folder(&self, kind: &str) -> PathBuf {
        self.work.with_file_name(kind)
    }

    /// Writes a file, and the folders above it.
    pub fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// The names in this folder, sorted.
    pub fn file_names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.work).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Starts `command` here. A folder or variable that the command sets itself is left alone.
    #[track_caller]
    pub fn start(&self, command: &mut Command) -> Running {
        let is_set = |command: &Command, name: &OsStr| command.get_envs().any(|(set, _)| set == name);
        for (name, _) in std::env::vars_os() {
            if name.as_encoded_bytes().starts_with(b"VT_") && !is_set(command, &name) {
                command.env_remove(name);
            }
        }
        for kind in ["cache", "config", "data"] {
            let name = format!("XDG_{}_HOME", kind.to_uppercase());
            if !is_set(command, name.as_ref()) {
                command.env(name, self.user_folder(kind));
            }
        }
        // Open MPI jobs that start at the same moment race to create their shared session folder.
        command.env("OMPI_MCA_orte_tmpdir_base", self.root.path());
        if command.get_current_dir().is_none() {
            command.current_dir(&self.work);
        }
        Running::start(command)
    }

    #[track_caller]
    pub fn run(&self, command: &mut Command) -> Finished {
        self.start(command).finish()
    }

    #[track_caller]
    pub fn traceanalyzer(&self, arguments: &[&str]) -> Finished {
        self.run(Command::new(TRACEANALYZER).args(arguments))
    }

    /// The report that `traceanalyzer ARGUMENTS --json` prints.
    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> serde_json::Value {
        let report = self.traceanalyzer(&[arguments, &["--json"]].concat()).succeeded();
        serde_json::from_str(&report.stdout).unwrap_or_else(|error| panic!("{error}: {}", report.stdout))
    }

    /// `traceanalyzer record OPTIONS -- LAUNCH`, in the launch command's environment.
    pub fn record_command(options: &[&str], launch: &Command) -> Command {
        let mut record = Command::new(TRACEANALYZER);
        record.arg("record").args(options).arg("--").arg(launch.get_program()).args(launch.get_args());
        for (name, value) in launch.get_envs() {
            match value {
                Some(value) => record.env(name, value),
                None => record.env_remove(name),
            };
        }
        if let Some(folder) = launch.get_current_dir() {
            record.current_dir(folder);
        }
        record
    }

    /// Records `launch` into `NAME.stf`.
    #[track_caller]
    pub fn record(&self, name: &str, launch: &Command) -> Finished {
        self.run(&mut Self::record_command(&["-o", name], launch))
    }
}
