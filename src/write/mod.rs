//! Writes traces, and parts of them. Recorded data is never changed.

mod anonymous;
mod convert;
mod csv;
mod draft;
mod files;
#[cfg(target_os = "linux")]
mod join;
mod json;
mod pack;
mod sources;

pub use self::csv::{FORMULA_STARTS, Table, write_csv};
pub use convert::{ConvertError, Converted, Converter, Destination, Listing, write_ideal};
pub use files::{FilesError, TraceFiles};
#[cfg(target_os = "linux")]
pub use join::join_parts;
pub use json::EscapeControls;
pub use pack::{PackError, PackOptions, Packer};
pub use sources::{keep_new_sources, keep_sources};
