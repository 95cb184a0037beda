//! Our format without checksums and compression, which would stop nearly every change before the decoder.
//!
//! The first piece of the bundle is the header's body. Each block then is two: its kind, rank and thread in a
//! byte each and its plain part, and its other part.

use std::collections::BTreeMap;

use trace_format::{BlockKind, BlockWriter, Blocks, Header, MAGIC, Piece, VERSION};

use super::bundle;

pub fn sealed(input: &[u8]) -> Vec<u8> {
    let pieces = bundle::split(input);
    let fields = [VERSION, pieces[0].len() as u32, crc32fast::hash(pieces[0])].map(u32::to_le_bytes);
    let mut file = [&MAGIC, fields.as_flattened(), pieces[0]].concat();
    let Ok((header, _)) = Header::decode(&file) else { return file };
    let mut writers = BTreeMap::new();
    for &[first, repetitive] in pieces[1..].as_chunks().0 {
        let &[kind, rank, thread, ref plain @ ..] = first else { continue };
        let writer = writers.entry(rank).or_insert_with(|| BlockWriter::new(header.run, rank.into()));
        // The top bit stands for a lost block.
        writer.skip((kind >> 7).into());
        writer.pack(BlockKind((kind & 0x7f).into()), thread.into(), plain, repetitive);
        file.extend(writer.bytes());
        writer.clear();
    }
    file
}

/// The inverse, for a sound trace in one file.
pub fn unsealed(file: &[u8]) -> Vec<u8> {
    const BEFORE_BODY: usize = 20;
    let (header, length) = Header::decode(file).unwrap();
    let (mut pieces, mut scratch) = (vec![file[BEFORE_BODY..length].to_vec()], Vec::new());
    for piece in Blocks::new(&file[length..], header.run) {
        let Piece::Block(block) = piece else { continue };
        let (plain, repetitive) = block.unpack(block.kind, &mut scratch).unwrap();
        // Source blocks are numbered apart, so they go to a rank that no trace here has.
        let rank = if block.kind == BlockKind::SOURCES { u8::MAX } else { block.rank as u8 };
        pieces
            .extend([[&[block.kind.0 as u8, rank, block.thread as u8], plain].concat(), repetitive.to_vec()]);
    }
    bundle::joined(pieces)
}
