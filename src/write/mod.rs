//! Writes traces, and parts of them. Recorded data is never changed.

mod anonymous;
mod draft;
mod pack;
mod sources;

pub use pack::{PackError, PackOptions, Packer};
pub use sources::{keep_new_sources, keep_sources};
