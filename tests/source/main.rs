//! Source lookup in real binaries. Markers in the programs' comments are the oracle.
#![cfg(target_os = "linux")]

#[path = "../common/mod.rs"]
mod common;

mod builds;
mod debug_info;
mod files;
mod recorded;
mod samples;
mod workshop;
