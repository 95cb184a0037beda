//! Says why a file that looks like Intel's STF cannot be opened, and what to do.

use std::path::{Path, PathBuf};

use super::damage::Cause;
use crate::disk::paths::{beside, file_name};

/// For an index with no definitions beside it.
pub fn without_definitions(path: &Path, declared: Option<&PathBuf>, index_break: Option<Cause>) -> String {
    let name = file_name(path);
    match (declared, index_break) {
        _ if is_named_single(path) && !has_components(path) => single_file_advice(path, "is"),
        (_, Some(Cause::Damaged(_))) if !has_components(path) => {
            single_file_advice(path, "is damaged, or is")
        }
        (Some(file), _) => format!(
            "cannot be opened without its definitions, {}: copy all files named {name}* together",
            file_name(file)
        ),
        (None, Some(Cause::Damaged(_))) => {
            "is damaged, or is a variant of Intel's STF that cannot be read, such as ITF".to_owned()
        }
        (None, _) => "is cut short: it ends before it names the trace's other files".to_owned(),
    }
}

fn has_components(index: &Path) -> bool {
    ["dcl", "msg", "f.0"].iter().any(|suffix| beside(index, suffix).exists())
}

pub fn is_named_single(path: &Path) -> bool {
    file_name(path).ends_with(".single.stf")
}

pub fn single_file_advice(path: &Path, verb: &str) -> String {
    let name = file_name(path);
    format!(
        "{verb} in Intel's single-file form (STFSINGLE), which cannot be read: convert it with Intel's \
         `stftool {} --convert converted.stf --logfile-format STF`",
        shlex::try_quote(&name).unwrap_or_default()
    )
}
