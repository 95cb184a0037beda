//! Finds and maps the files of one run.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use trace_format::{Header, RunId, part_path, split_part_path};

use crate::read::ReadError;
use crate::read::locate::{folder_of, list, open_regular};
use crate::read::wording::file_name;

pub fn map(path: &Path) -> io::Result<Mmap> {
    // SAFETY: a trace's files are only appended to, or replaced by a rename, and neither changes bytes that
    // are mapped. Should another program overwrite them, the decoder takes no byte on trust.
    unsafe { Mmap::map(&open_regular(path)?) }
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
    let is_anothers = |part: &Path| {
        let named = split_part_path(part).map(|(named, ..)| named).filter(|named| named != main_file);
        named.is_some_and(|named| read_header(&named).is_ok_and(|(header, _)| header.run == run))
    };
    let own = parts
        .filter(|(_, part)| !is_anothers(part))
        .map(|(node, part)| [part, part_path(renamed, run, &node)]);

    let (protocol, mut start) = ([main_file, renamed].map(|trace| trace.with_extension("prot")), Vec::new());
    let _ = open_regular(&protocol[0]).and_then(|file| file.take(100).read_to_end(&mut start));
    let is_ours = start.starts_with(format!("# traceanalyzer run {run},").as_bytes());
    own.chain(is_ours.then_some(protocol)).collect()
}

/// The file with the header for `part`; `None` if that is not named like a part.
pub fn main_file_of(part: &Path) -> Option<Result<PathBuf, ReadError>> {
    let (named, run, _) = split_part_path(part)?;
    let starts_run = |path: &PathBuf| read_header(path).is_ok_and(|(header, _)| header.run == run);
    if starts_run(&named) {
        return Some(Ok(named));
    }
    let mut neighbours = list(folder_of(part)).unwrap_or_default();
    neighbours.retain(|path| path.extension().is_some_and(|end| end == "stf"));
    Some(neighbours.into_iter().find(starts_run).ok_or_else(|| match read_header(&named) {
        Err(error) if named.exists() => error,
        header => {
            let fate = if header.is_ok() { "now belongs to another run" } else { "is missing" };
            ReadError::unreadable(part, format!("is a part of {}, which {fate}", file_name(&named)))
        }
    }))
}
