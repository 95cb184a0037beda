//! What the integration tests share. Declare it with `#[path = "../common/mod.rs"] mod common;`.
//!
//! ```ignore
//! let scratch = Scratch::new();
//! let ring = mpi.compile(&scratch, "ring.c", &["-g"]);
//! scratch.record("ring", mpi.launch(4).arg(ring)).succeeded();
//! assert_eq!(scratch.json(&["summary", "ring.stf"])["ranks"], 4);
//! ```

#![allow(dead_code, unused_imports, reason = "each test binary uses its own share")]

mod interrupted;
mod mpi;
mod process;
mod scratch;

use std::path::{Path, PathBuf};

pub use interrupted::Interrupted;
pub use mpi::Mpi;
pub use process::{Finished, Running, wait_until};
pub use scratch::Scratch;

pub const TRACEANALYZER: &str = env!("CARGO_BIN_EXE_traceanalyzer");
/// The `libVT.so` that the executable carries, for use with `LD_PRELOAD`.
pub const COLLECTOR: &str = env!("COLLECTOR_PATH");

/// A file of this repository.
pub fn project_file(path: impl AsRef<Path>) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A file in `tests/programs/`. An absolute path stays as it is.
pub fn program_source(name: impl AsRef<Path>) -> PathBuf {
    project_file("tests/programs").join(name)
}

/// The number of the one line of `file` that contains `marker`.
pub fn line_of(file: impl AsRef<Path>, marker: &str) -> u32 {
    let text = std::fs::read_to_string(program_source(file)).unwrap();
    let found: Vec<u32> =
        (1..).zip(text.lines()).filter(|(_, line)| line.contains(marker)).map(|(n, _)| n).collect();
    assert_eq!(found.len(), 1, "{marker:?} is on lines {found:?}");
    found[0]
}
