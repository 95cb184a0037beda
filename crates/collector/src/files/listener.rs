//! Hears what other ranks write into the trace. That reaches every node, and needs no MPI.

use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use trace_format::{BlockKind, Blocks, Piece, RankRecord, RunId};

use super::naming;

/// Ranks that write more than this between two looks are busy, and we only listen for those that wait.
const MAX_NEWS_BYTES: u64 = 1 << 20;

pub struct Listener {
    trace: PathBuf,
    run: RunId,
    /// For each file, where the first block that has not been heard begins.
    heard: HashMap<PathBuf, u64>,
}

impl Listener {
    pub(super) fn new(trace: PathBuf, run: RunId) -> Self {
        Self { trace, run, heard: HashMap::new() }
    }

    /// The records written since the last call, each with its rank.
    pub fn news(&mut self) -> Vec<(u32, RankRecord)> {
        self.listen(MAX_NEWS_BYTES)
    }

    /// The same, but it skips nothing, and may take several calls to catch up.
    pub fn oldest_news(&mut self) -> Vec<(u32, RankRecord)> {
        self.listen(u64::MAX)
    }

    fn listen(&mut self, last_bytes: u64) -> Vec<(u32, RankRecord)> {
        let (mut news, mut scratch) = (Vec::new(), Vec::new());
        for path in naming::parts(&self.trace, self.run).into_iter().chain([self.trace.clone()]) {
            // Opening it anew makes NFS look for what other nodes have written.
            let Ok(file) = File::open(&path) else { continue };
            let (heard, length) =
                (self.heard.entry(path).or_default(), file.metadata().map_or(0, |it| it.len()));
            *heard = length.saturating_sub(last_bytes).max(*heard);
            let mut bytes = vec![0; length.saturating_sub(*heard).min(MAX_NEWS_BYTES) as usize];
            if file.read_exact_at(&mut bytes, *heard).is_err() {
                continue;
            }
            for piece in Blocks::new(&bytes, self.run) {
                match piece {
                    Piece::Block(block) => {
                        *heard += block.bytes.len() as u64;
                        if block.kind == BlockKind::RANK {
                            let records = block.records(&mut scratch).into_iter().flatten().flatten();
                            news.extend(records.map(|record| (block.rank, record)));
                        }
                    }
                    Piece::Torn(range) if range.end < bytes.len() => *heard += range.len() as u64,
                    // It is still being written.
                    Piece::Torn(_) => {}
                }
            }
        }
        news
    }
}
