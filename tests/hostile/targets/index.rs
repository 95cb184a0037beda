//! Whatever happens to an index, the trace gives the same answers.

use std::fs;
use std::path::Path;

use traceanalyzer::analysis::{Diagnose, Diagnosis};
use traceanalyzer::model::{Nanos, Progress, TimeSpan};
use traceanalyzer::query::{DamagedIndex, SummaryRequest, Trace};

fn answers(path: &Path) -> Result<([Nanos; 3], u64), DamagedIndex> {
    let trace = Trace::open(path, &Progress::default()).unwrap();
    let summary = trace.ask(&SummaryRequest)?;
    let Diagnosis { waits, .. } =
        trace.ask(&Diagnose { window: TimeSpan::ALL, skipped: Default::default() })?.unwrap();
    Ok(([summary.total(), summary.mpi, waits.into_iter().sum()], summary.messages))
}

/// A whole manifest, which is given its checksum here; or else changes, each a file, a place and a byte.
pub fn index(input: &[u8]) {
    let folder = tempfile::TempDir::new().unwrap();
    let (trace, index) = (super::write_sound_trace(folder.path()), folder.path().join("app-stf.index"));
    let sound = answers(&trace).unwrap();

    let manifest = fs::read(index.join("manifest")).unwrap();
    let signature = manifest.split_inclusive(|&byte| byte == b'\n').next().unwrap();
    if let Some(body) = input.get(signature.len() + 4..).filter(|_| input.starts_with(&signature[..8])) {
        fs::write(index.join("manifest"), [signature, &crc32fast::hash(body).to_le_bytes(), body].concat())
            .unwrap();
    } else {
        let mut files: Vec<_> = fs::read_dir(&index).unwrap().map(|entry| entry.unwrap().path()).collect();
        // Their names are random.
        files.sort_by_cached_key(|file| file.metadata().unwrap().len());
        for &[file, low, high, byte] in input.as_chunks().0.iter().take(16) {
            let path = &files[usize::from(file & 0x7f) % files.len()];
            let mut bytes = fs::read(path).unwrap();
            let at = usize::from(u16::from_le_bytes([low, high])) % bytes.len().max(1);
            match bytes.get_mut(at) {
                Some(old) if file < 0x80 => *old ^= byte,
                _ => bytes.truncate(at),
            }
            fs::write(path, bytes).unwrap();
        }
    }
    // Damage that shows only later discards the index.
    assert_eq!(answers(&trace).or_else(|_| answers(&trace)).unwrap(), sound);
}
