//! The formats of other tools, read and written, with those tools as the oracle.

#[path = "../common/mod.rs"]
mod common;
mod convert;
mod convert_files;
mod convert_json;
mod convert_names;
mod convert_otf2;
mod convert_parquet;
mod indexing;
mod intel_scripts;
#[path = "../readers/intel_writer.rs"]
#[allow(dead_code, reason = "the tests of the readers use the rest")]
mod intel_writer;
#[path = "../window/made_up.rs"]
#[allow(dead_code, reason = "the tests of the window use the rest")]
mod made_up;
mod otf2_print;
mod otf2_read;
mod paraver_damage;
mod paraver_read;
mod paraver_writer;
mod reports;
mod scripts;
