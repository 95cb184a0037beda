//! Traces that are damaged, made to do harm, in awkward places, or changed while they are open.
#![cfg(target_os = "linux")]

#[path = "../common/mod.rs"]
mod common;
#[path = "../readers/intel_writer.rs"]
#[allow(dead_code, reason = "the tests of the readers use the rest")]
mod intel_writer;
#[path = "../readers/native_writer.rs"]
#[allow(dead_code, reason = "the tests of the readers use the rest")]
mod native_writer;
#[path = "../formats/paraver_writer.rs"]
mod paraver_writer;
#[path = "../readers/whole.rs"]
#[allow(dead_code, reason = "the tests of the readers use the rest")]
mod whole;

mod changes;
mod corruption;
mod escapes;
mod examples;
mod frugal;
mod fuzzing;
mod limits;
mod places;
mod targets;
