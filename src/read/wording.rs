//! Files as the readers' messages name them.

use std::path::Path;

use crate::disk::paths::file_name;
use crate::model::Count;

/// Files in a sentence: `a`, `a and b`, `a, b and 47 more files`.
pub fn name_files<'a>(files: impl IntoIterator<Item = &'a Path>) -> String {
    let mut names: Vec<_> = files.into_iter().map(file_name).collect();
    // Shorter first, so that `f.2` comes before `f.10`.
    names.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    match &names[..] {
        [a, b] => format!("{a} and {b}"),
        [a, b, c] => format!("{a}, {b} and {c}"),
        [a, b, more @ ..] => format!("{a}, {b} and {}", Count(more.len() as u64).of("more file")),
        _ => names.concat(),
    }
}
