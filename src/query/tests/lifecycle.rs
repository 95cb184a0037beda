//! The index is reused when it is good, and rebuilt when it is not.

use std::fs;
use std::path::PathBuf;

use fastrand::Rng;

use super::generate;
use super::memory_reader::MemoryReader;
use crate::model::Progress;
use crate::query::*;

fn reader() -> MemoryReader {
    generate::trace(&mut Rng::with_seed(3)).0
}

fn index_files(reader: &MemoryReader) -> Vec<PathBuf> {
    let entries =
        fs::read_dir(reader.folder.path().join("app-stf.index")).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = entries.filter(|path| !path.ends_with("lock")).collect();
    files.sort();
    files
}

#[test]
fn an_index_is_reused_until_the_trace_changes() {
    let reader = reader();
    let first = reader.open();
    let (files, second) = (index_files(&reader), reader.open());
    assert!(first.is_newly_indexed() && !second.is_newly_indexed());

    fs::write(&reader.path, "more events").unwrap();
    assert!(reader.open().is_newly_indexed());
    assert_eq!(index_files(&reader).len(), files.len(), "the old shards are gone");
    assert_eq!(
        second.ask(&SummaryRequest).unwrap(),
        first.ask(&SummaryRequest).unwrap(),
        "and still readable"
    );
}

#[test]
fn a_damaged_index_is_rebuilt() {
    let (reader, mut random) = (reader(), Rng::with_seed(0));
    let summary = reader.open().ask(&SummaryRequest).unwrap();
    for round in 0..12 {
        let files = index_files(&reader).into_iter().filter(|file| file.metadata().unwrap().len() > 0);
        let file = random.choice(files.collect::<Vec<_>>()).unwrap();
        let mut bytes = fs::read(&file).unwrap();
        let position = random.usize(0..bytes.len());
        match round % 2 {
            0 => bytes[position] ^= 1 << random.u8(0..8),
            _ => bytes.truncate(position),
        }
        fs::write(file, bytes).unwrap();
        let trace = reader.open();
        assert!(trace.is_newly_indexed());
        assert_eq!(trace.ask(&SummaryRequest).unwrap(), summary);
    }
}

#[test]
fn a_cancelled_build_leaves_nothing() {
    let (reader, progress) = (reader(), Progress::default());
    progress.cancel();
    assert!(matches!(Trace::from_reader(&reader, &progress), Err(OpenError::Cancelled(_))));
    assert_eq!(index_files(&reader), [] as [PathBuf; 0]);
}

#[test]
fn viewers_that_open_a_trace_at_once_share_one_build() {
    let reader = reader();
    let built = std::thread::scope(|scope| {
        let viewers: Vec<_> = (0..4).map(|_| scope.spawn(|| reader.open().is_newly_indexed())).collect();
        viewers.into_iter().map(|viewer| usize::from(viewer.join().unwrap())).sum::<usize>()
    });
    assert_eq!(built, 1);
}
