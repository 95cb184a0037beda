//! Writes traces, and parts of them. Recorded data is never changed.

mod anonymous;
mod draft;
#[cfg(target_os = "linux")]
mod join;
mod pack;
mod sources;

#[cfg(target_os = "linux")]
pub use join::join_parts;
pub use pack::{PackError, PackOptions, Packer};
pub use sources::{keep_new_sources, keep_sources};
