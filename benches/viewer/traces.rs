//! Makes and records the traces to measure with.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use traceanalyzer::model::Progress;
use traceanalyzer::query::Trace;

use crate::process::{Run, TRACEANALYZER, timed};

const BENCHES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches");

/// Shared memory and loopback only.
const OPEN_MPI: [(&str, &str); 5] = [
    ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
    ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
    ("OMPI_MCA_pml", "ob1"),
    ("OMPI_MCA_btl", "self,vader"),
    ("OMPI_MCA_oob_tcp_if_include", "lo"),
];

/// `shapes.c` says what each is.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Ring,
    AllToAll,
    Deep,
    Skewed,
    Gaps,
    Mixed,
    Rooted,
    Hybrid,
    Varied,
    Typical,
}

pub struct Bench {
    folder: TempDir,
    shrink: u64,
}

impl Bench {
    pub fn new(shrink: u64) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let compile = r#"gcc -O2 "$0/viewer/shapes.c" -o shapes $(otf2-config --cflags --ldflags --libs) &&
            mpicc.openmpi -O2 -g "$0/calls.c" -o calls &&
            mpicc.openmpi -O2 -g -finstrument-functions "$0/viewer/speedup.c" -o speedup"#;
        timed(Command::new("sh").args(["-c", compile, BENCHES]).current_dir(&folder));
        Self { folder, shrink }
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    fn files(&self, name: &str, index: &str) -> TraceFiles {
        let folder = tempfile::tempdir_in(&self.folder).unwrap();
        TraceFiles { path: folder.path().join(name), index: folder.path().join(index), _folder: folder }
    }

    pub fn make(&self, shape: Shape, ranks: u64, events: u64) -> TraceFiles {
        let files = self.files("archive/run.otf2", "archive/run-otf2.index");
        let arguments =
            [format!("{shape:?}").to_lowercase(), ranks.to_string(), (events / self.shrink).to_string()];
        timed(Command::new(self.folder().join("shapes")).arg(files.path.parent().unwrap()).args(arguments));
        files.sync();
        files
    }

    /// A real ping-pong between two ranks. A message is six events.
    pub fn record(&self, events: u64) -> TraceFiles {
        self.record_program("calls", &["pingpong", &(events / self.shrink / 6).to_string()])
    }

    pub fn record_program(&self, name: &str, arguments: &[&str]) -> TraceFiles {
        let files = self.files("run.stf", "run-stf.index");
        let mut record = Command::new(TRACEANALYZER);
        record.args(["record", "-o"]).arg(&files.path).args([
            "--",
            "mpirun.openmpi",
            "--oversubscribe",
            "-n",
            "2",
        ]);
        record.arg(self.folder().join(name)).args(arguments);
        record.envs(["XDG_CACHE_HOME", "XDG_DATA_HOME"].map(|name| (name, self.folder())));
        record.envs(OPEN_MPI);
        timed(record.stderr(std::process::Stdio::null()));
        files
    }
}

/// Deleted on drop.
pub struct TraceFiles {
    pub path: PathBuf,
    index: PathBuf,
    _folder: TempDir,
}

impl TraceFiles {
    pub fn remove_index(&self) {
        let _ = fs::remove_dir_all(&self.index);
    }

    /// Builds the index anew, with at most 2 GB of data memory.
    pub fn index(&self) -> Run {
        self.remove_index();
        let limited = r#"ulimit -d 2000000 && exec "$0" index "$1""#;
        timed(Command::new("sh").args(["-c", limited, TRACEANALYZER]).arg(&self.path))
    }

    /// Builds the index anew with so many processes of one thread each, from the launcher's start to its exit.
    pub fn index_together(&self, processes: u32) -> Run {
        self.remove_index();
        let mut launch = Command::new("mpirun.openmpi");
        launch.args(["--oversubscribe", "-n", &processes.to_string()]).envs(OPEN_MPI);
        timed(launch.args([TRACEANALYZER, "index", "--jobs", "1"]).arg(&self.path))
    }

    pub fn index_bytes(&self) -> u64 {
        fs::read_dir(&self.index).unwrap().map(|file| file.unwrap().metadata().unwrap().len()).sum()
    }

    /// Or the kernel would write the files out in the middle of a measurement.
    fn sync(&self) {
        timed(Command::new("sync").arg("--file-system").arg(&self.path));
    }

    pub fn open(&self) -> Trace {
        self.sync();
        Trace::open(&self.path, &Progress::default()).unwrap()
    }

    pub fn events(&self) -> u64 {
        self.open().catalog().events
    }
}
