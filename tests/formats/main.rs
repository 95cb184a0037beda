//! The formats of other tools, read and written, with those tools as the oracle.

#[path = "../common/mod.rs"]
mod common;
mod indexing;
mod otf2_print;
mod otf2_read;
mod paraver_damage;
mod paraver_read;
