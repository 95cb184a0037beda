//! The readers and writers, on traces that the tests write themselves.

#[path = "../common/mod.rs"]
mod common;

mod bad_input;
mod intel;
mod intel_writer;
mod native;
mod native_clocks;
mod native_damage;
mod native_doubts;
mod native_growth;
mod native_writer;
mod pack;
mod versions;
mod whole;
