//! Reads, indexes and shows MPI traces. `docs/architecture.md` describes how the modules fit together.

pub mod analysis;
pub mod cli;
mod disk;
mod index;
#[cfg(target_os = "linux")]
pub mod launch;
pub mod model;
pub mod query;
pub mod read;
pub mod remote;
pub mod source;
pub mod ui;
pub mod write;
