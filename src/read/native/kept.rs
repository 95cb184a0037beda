//! Reads what a trace keeps of its program's sources.

use trace_format::{BlockKind, Blocks, Kept, Piece, RunId};

use super::convert;
use super::survey::Unpacking;
use crate::model::KeptSources;
use crate::model::limits::MAX_FRAMES;

/// Source blocks come first in their file, so this never walks the events of a packed trace.
pub fn add_sources(blocks: &[u8], run: RunId, kept: &mut KeptSources) {
    let (mut scratch, mut unpacking) = (Vec::new(), Unpacking::default());
    for piece in Blocks::new(blocks, run) {
        let Piece::Block(block) = piece else { continue };
        unpacking.add(&block);
        if block.kind != BlockKind::SOURCES || unpacking.check().is_err() {
            return;
        }
        for record in block.records(&mut scratch).into_iter().flatten().flatten() {
            match record {
                Kept::File { path, content } => _ = kept.files.insert(path, content),
                Kept::Edited { path } => _ = kept.edited.insert(path),
                Kept::Lines { module, addresses } => {
                    let known = kept.lines.entry(convert::module(module)).or_default();
                    for (address, lines) in addresses {
                        known.insert(
                            address,
                            lines.into_iter().take(MAX_FRAMES).map(convert::source_line).collect(),
                        );
                    }
                }
            }
        }
    }
}
