//! What the fuzz targets do with an input. The crate in `.ci/fuzz` compiles this too.

mod blocks;
mod bundle;
mod index;
mod usage;

use std::fs;
use std::path::{Path, PathBuf};

pub use blocks::unsealed;
pub use bundle::{INTEL_FILES, OTF2_FILES, PARAVER_FILES, joined};
pub use index::index;
use tempfile::TempDir;
use traceanalyzer::model::Progress;
use traceanalyzer::query::{Choices, Scope, Trace};
pub use usage::use_trace;

fn use_files(input: &[u8], names: &[&str], files: impl IntoIterator<Item = impl AsRef<[u8]>>) {
    let folder = TempDir::new().unwrap();
    for (name, content) in names.iter().zip(files) {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    // Indexing takes a hundred times as long as reading, and exports longer still, so few inputs go that far.
    let (path, lot) = (folder.path().join(names[0]), if cfg!(test) { 0 } else { crc32fast::hash(input) });
    if lot.is_multiple_of(16) {
        use_trace(&path, lot.is_multiple_of(128));
    } else {
        usage::read_trace(&path, input.len() as u64);
    }
}

/// A whole file, or else blocks that are given their checksums here.
pub fn native(input: &[u8]) {
    let file = if input.starts_with(&trace_format::MAGIC) { input.to_vec() } else { blocks::sealed(input) };
    use_files(input, &["app.stf"], [file]);
}

pub fn intel(input: &[u8]) {
    use_files(input, INTEL_FILES, bundle::split(input));
}

pub fn otf2(input: &[u8]) {
    use_files(input, OTF2_FILES, bundle::split(input));
}

pub fn paraver(input: &[u8]) {
    use_files(input, PARAVER_FILES, bundle::split(input));
}

fn write_sound_trace(folder: &Path) -> PathBuf {
    let path = folder.join("app.stf");
    fs::write(&path, include_bytes!("../../readers/versions/1/packed.stf")).unwrap();
    path
}

pub fn filters(input: &[u8]) {
    let text = String::from_utf8_lossy(input).into_owned();
    let _ = text.parse::<traceanalyzer::model::Nanos>();
    let _ = traceanalyzer::query::Numbers::try_from(text.clone()).map_err(|error| error.to_string());
    let choices =
        [Choices { filter: text.clone(), ..Choices::default() }, Choices { tag: text, ..Choices::default() }];
    TRACE.with(|trace| {
        for choices in choices {
            match Scope::new(trace.catalog(), choices) {
                Ok(scope) => usage::ask_within(trace, scope, trace.catalog().span),
                Err(error) => assert!(!error.to_string().is_empty()),
            }
        }
    });
}

thread_local! {
    // An open trace does without its files.
    static TRACE: Trace = Trace::open(&write_sound_trace(TempDir::new().unwrap().path()), &Progress::default()).unwrap();
}

/// The first byte chooses what the rest is read as: a frame, the catalog, or a request and its answer.
pub fn remote(input: &[u8]) {
    TRACE.with(|trace| traceanalyzer::remote::decode_everything(trace.catalog(), input));
}
