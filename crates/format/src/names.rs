//! Where the files of a trace, and the copies of its binaries, are found.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::{Module, RunId};

/// Stands in the place of a node's name for the part that holds [`Kept`](crate::Kept) records.
pub const SOURCES_PART: &str = "sources";

/// `app.stf.<run id>.<node>`. Characters of `node` that are awkward in file names become `_`.
pub fn part_path(trace: &Path, run: RunId, node: &str) -> PathBuf {
    let node = node.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    let mut path = trace.as_os_str().to_owned();
    path.push(format!(".{run}.{node}"));
    path.into()
}

/// The inverse of [`part_path`]: the trace, run and node, if `part` is named like a part.
pub fn split_part_path(part: &Path) -> Option<(PathBuf, RunId, &str)> {
    let node = part.extension()?.to_str()?;
    let stem = Path::new(part.file_stem()?);
    let digits = stem.extension()?.to_str()?;
    let run = RunId(u64::from_str_radix(digits, 16).ok()?);
    let trace = part.with_file_name(stem.file_stem()?);
    (run.to_string() == digits).then_some((trace, run, node))
}

/// The folder in which the collector keeps copies of traced binaries. `variable` reads the environment.
pub fn binary_cache(variable: impl Fn(&str) -> Option<OsString>) -> Option<PathBuf> {
    let absolute = |name| variable(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))?;
    Some(cache.join("traceanalyzer").join("binaries"))
}

/// The name of a binary's copy in the [`binary_cache`].
pub fn binary_key(build_id: &[u8], size: u64, modified_ns: i64) -> String {
    if build_id.is_empty() {
        return format!("{size}-{modified_ns}");
    }
    build_id.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Where the copy of a binary's debuglink file lies, given the path of the binary's copy.
pub fn cached_debug_path(cached_binary: &Path) -> PathBuf {
    cached_binary.with_added_extension(OsStr::new("debug"))
}

impl Module {
    pub fn cache_key(&self) -> String {
        binary_key(&self.build_id, self.size, self.modified_ns)
    }
}
