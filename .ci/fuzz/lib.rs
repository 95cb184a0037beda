//! The project without its window, command line and collector, which would take most of the build's time.

#![allow(dead_code, unused_imports, reason = "those use the rest")]

extern crate self as traceanalyzer;

#[path = "../../src/analysis/mod.rs"]
pub mod analysis;
#[path = "../../src/disk/mod.rs"]
mod disk;
#[path = "../../src/index/mod.rs"]
mod index;
#[path = "../../src/model/mod.rs"]
pub mod model;
#[path = "../../src/query/mod.rs"]
pub mod query;
#[path = "../../src/read/mod.rs"]
pub mod read;
#[path = "../../src/remote/mod.rs"]
pub mod remote;
#[path = "../../src/source/mod.rs"]
pub mod source;
#[path = "../../src/write/mod.rs"]
pub mod write;

#[path = "../../tests/hostile/targets/mod.rs"]
pub mod targets;
