//! `traceanalyzer record` and `traceanalyzer env`, with real launchers.
#![cfg(target_os = "linux")]

#[path = "../common/mod.rs"]
mod common;

mod env;
mod nodes;
mod record;
mod signals;
