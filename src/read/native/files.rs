//! Finds the files of one run.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use trace_format::{Header, RunId, part_path, split_part_path};

use crate::disk::paths::{file_name, folder_of, list};
use crate::disk::{self, Mapping};
use crate::read::ReadError;

pub fn map(path: &Path) -> io::Result<Mapping> {
    Mapping::of(&disk::open_regular(path)?)
}

/// The header and its length.
pub fn read_header(path: &Path) -> Result<(Header, usize), ReadError> {
    let file = map(path).map_err(ReadError::io(path))?;
    Header::decode(&file).map_err(|error| ReadError::unreadable(path, error.to_string()))
}

/// The parts of `run` beside `main_file`, by node.
///
/// The run's id decides, not the name before it, so a trace survives the renaming of some or all of its files.
pub fn find_parts(main_file: &Path, run: RunId) -> io::Result<BTreeMap<String, PathBuf>> {
    let mut parts = BTreeMap::new();
    for path in list(folder_of(main_file))? {
        let Some((trace, _, node)) = split_part_path(&path).filter(|part| part.1 == run) else { continue };
        if trace.file_name() == main_file.file_name() || !parts.contains_key(node) {
            parts.insert(node.to_owned(), main_file.with_file_name(path.file_name().unwrap_or_default()));
        }
    }
    Ok(parts)
}

/// See [`Reader::companions`](crate::read::Reader::companions).
pub fn companions(main_file: &Path, run: RunId, renamed: &Path) -> Vec<[PathBuf; 2]> {
    let parts = find_parts(main_file, run).unwrap_or_default().into_iter();
    // A copy of just the main file opens with the original's parts, which are not its own.
    let is_other = |path: &Path| path.file_name() != main_file.file_name();
    let has_twin = LazyCell::new(|| main_files_beside(main_file, run).any(|path| is_other(&path)));
    let is_anothers = |part: &Path| {
        let named = split_part_path(part).map(|(named, ..)| named).filter(|named| is_other(named));
        named.is_some_and(|named| starts_run(&named, run) || *has_twin)
    };
    let own = parts
        .filter(|(_, part)| !is_anothers(part))
        .map(|(node, part)| [part, part_path(renamed, run, &node)]);

    let protocol = [main_file, renamed].map(|trace| trace.with_extension("prot"));
    let start = disk::first_bytes(&protocol[0], 100).unwrap_or_default();
    let is_ours = start.starts_with(format!("# traceanalyzer run {run},").as_bytes());
    own.chain(is_ours.then_some(protocol)).collect()
}

fn starts_run(path: &Path, run: RunId) -> bool {
    read_header(path).is_ok_and(|(header, _)| header.run == run)
}

/// The files named `*.stf` in the folder of `file` that have the header of `run`.
fn main_files_beside(file: &Path, run: RunId) -> impl Iterator<Item = PathBuf> {
    let neighbours = list(folder_of(file)).unwrap_or_default().into_iter();
    neighbours.filter(move |path| path.extension().is_some_and(|end| end == "stf") && starts_run(path, run))
}

/// The file with the header for `part`; `None` if that is not named like a part.
pub fn main_file_of(part: &Path) -> Option<Result<PathBuf, ReadError>> {
    let (named, run, _) = split_part_path(part)?;
    if starts_run(&named, run) {
        return Some(Ok(named));
    }
    Some(main_files_beside(part, run).next().ok_or_else(|| match read_header(&named) {
        Err(error) if named.exists() => error,
        header => {
            let fate = if header.is_ok() { "now belongs to another run" } else { "is missing" };
            ReadError::unreadable(part, format!("is a part of {}, which {fate}", file_name(&named)))
        }
    }))
}
