//! Finds a source file on this machine.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{NoSource, StackFrame, disk};
use crate::model::limits::MAX_SOURCE_FILE;

/// A trace may come from Windows.
const SEPARATORS: [char; 2] = ['/', '\\'];

/// Says that sources recorded under the folder `from` now lie under `to`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SourceMapping {
    pub from: String,
    pub to: PathBuf,
}

impl SourceMapping {
    /// The mapping that a user means by pointing at `found` for the file `recorded`: the widest that fits,
    /// so that one answer finds the rest of the tree. It maps a renamed file, or one recorded without a
    /// folder, alone.
    pub fn between(recorded: &str, found: &Path) -> Self {
        let (mut from, mut to) = (recorded, found);
        while let Some((from_above, name)) = from.rsplit_once(SEPARATORS)
            && let Some(to_above) = to.parent()
            && to.file_name().is_some_and(|found_name| found_name == name)
            && !from_above.is_empty()
        {
            (from, to) = (from_above, to_above);
        }
        Self { from: from.to_owned(), to: to.to_owned() }
    }

    fn apply(&self, recorded: &str) -> Option<PathBuf> {
        let rest = recorded.strip_prefix(&self.from)?;
        (rest.is_empty() || rest.starts_with(SEPARATORS)).then(|| join(&self.to, &names(rest)))
    }
}

fn names(path: &str) -> Vec<&str> {
    path.split(SEPARATORS).filter(|name| !name.is_empty()).collect()
}

fn join(folder: &Path, names: &[&str]) -> PathBuf {
    names.iter().fold(folder.to_owned(), |path, name| path.join(name))
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceFile {
    /// Where it was read from; `None` for a copy kept in the trace.
    pub path: Option<PathBuf>,
    pub text: String,
    /// The file was changed after the binary was built, so its lines may have shifted.
    pub newer_than_binary: bool,
}

impl SourceFile {
    /// The frame's file where one of `mappings` puts it, and nowhere else.
    pub fn mapped(frame: &StackFrame, mappings: &[SourceMapping]) -> Option<Self> {
        let built_ns = frame.module.as_ref().map(|module| module.modified_ns).filter(|&time| time != 0);
        let found = first_of(mapped(frame.file()?, mappings), built_ns).ok()?;
        Some(Self::new(Some(found.path), &found.content, found.newer_than_binary))
    }

    pub(super) fn new(path: Option<PathBuf>, content: &[u8], newer_than_binary: bool) -> Self {
        let text = String::from_utf8_lossy(content).trim_start_matches('\u{feff}').replace("\r\n", "\n");
        Self { path, text, newer_than_binary }
    }
}

pub struct Found {
    pub path: PathBuf,
    pub content: Vec<u8>,
    pub newer_than_binary: bool,
}

/// Looks where the file was compiled, then through the mappings, then under the trace's folder.
pub fn find(
    recorded: &str,
    mappings: &[SourceMapping],
    trace_folder: &Path,
    built_ns: Option<i64>,
) -> Result<Found, NoSource> {
    // A relative path says nothing about the folder that the viewer happens to run in.
    let original = Some(PathBuf::from(recorded)).filter(|path| path.is_absolute());
    let names = names(recorded);
    const DEEPEST: usize = 32;
    let beside = (names.len().saturating_sub(DEEPEST)..names.len()).map(|n| join(trace_folder, &names[n..]));

    first_of(original.into_iter().chain(mapped(recorded, mappings)).chain(beside), built_ns)
        .map_err(|obstacle| obstacle.unwrap_or_else(|| NoSource::SourceMoved { file: recorded.to_owned() }))
}

fn mapped(recorded: &str, mappings: &[SourceMapping]) -> impl Iterator<Item = PathBuf> {
    let mut mappings: Vec<_> = mappings.iter().rev().collect();
    mappings.sort_by_key(|mapping| std::cmp::Reverse(mapping.from.len()));
    mappings.into_iter().filter_map(move |mapping| mapping.apply(recorded))
}

/// The error tells of a file that is there but cannot be read.
fn first_of(paths: impl Iterator<Item = PathBuf>, built_ns: Option<i64>) -> Result<Found, Option<NoSource>> {
    let mut obstacle = None;
    for path in paths {
        match read(&path) {
            Ok((content, modified_ns)) => {
                let newer_than_binary = built_ns.is_some() && modified_ns > built_ns;
                return Ok(Found { path, content, newer_than_binary });
            }
            Err(error) => obstacle = obstacle.or(disk::unreadable(&path, &error)),
        }
    }
    Err(obstacle)
}

fn read(path: &Path) -> io::Result<(Vec<u8>, Option<i64>)> {
    let (file, metadata) = disk::open_regular(path, MAX_SOURCE_FILE)?;
    let mut content = Vec::new();
    file.take(metadata.len()).read_to_end(&mut content)?;
    Ok((content, disk::modified_ns(&metadata)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_located_file_maps_its_tree() {
        let mapping = SourceMapping::between("/scratch/u/app/src/a.c", Path::new("/home/u2/code/src/a.c"));
        assert_eq!(mapping, SourceMapping { from: "/scratch/u/app".into(), to: "/home/u2/code".into() });
        assert_eq!(mapping.apply("/scratch/u/app/lib/b.c"), Some("/home/u2/code/lib/b.c".into()));
        assert_eq!(mapping.apply("/scratch/u/apple/b.c"), None);
    }

    #[test]
    fn every_mapping_finds_the_file_that_it_was_made_from_and_never_claims_all_paths() {
        for (recorded, found) in [
            ("a.c", "/x/a.c"),
            ("/a.c", "/x/a.c"),
            ("/src/a.c", "/mnt/src/a.c"),
            ("/mnt/src/a.c", "/src/a.c"),
            ("../src/a.c", "/x/src/a.c"),
            ("/src/a.c", "/src/a_old.c"),
            (r"C:\app\src\a.c", "/x/src/a.c"),
        ] {
            let mapping = SourceMapping::between(recorded, Path::new(found));
            assert_eq!(mapping.apply(recorded), Some(found.into()));
            assert_eq!(mapping.apply("/elsewhere/a.c"), None);
        }
    }
}
