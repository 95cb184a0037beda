//! Rows kept in memory, in the blocks of a [table](super::Table), to be read from first to last.

use super::packing::{BLOCK_ROWS, Column, SPARE_BYTES, append_rows, encode_block, read_header};

#[derive(Default)]
pub struct PackedRows<const K: usize> {
    blocks: Box<[u8]>,
    rows: u64,
}

impl<const K: usize> FromIterator<[u64; K]> for PackedRows<K> {
    fn from_iter<Rows: IntoIterator<Item = [u64; K]>>(rows: Rows) -> Self {
        let (mut rows, mut count) = (rows.into_iter().peekable(), 0);
        let (mut blocks, mut batch) = (Vec::new(), Vec::new());
        while rows.peek().is_some() {
            batch.clear();
            batch.extend(rows.by_ref().take(BLOCK_ROWS as usize));
            blocks.extend(encode_block(&batch));
            count += batch.len() as u64;
        }
        blocks.extend([0; SPARE_BYTES]);
        Self { blocks: blocks.into(), rows: count }
    }
}

impl<const K: usize> PackedRows<K> {
    pub fn bytes(&self) -> usize {
        self.blocks.len()
    }

    #[inline]
    pub fn for_each(&self, mut take: impl FnMut(&[u64; K])) {
        let (mut data, mut rows) = (&self.blocks[..], 0..self.rows);
        let (mut columns, mut batch) = ([Column::default(); K], Vec::new());
        while !rows.is_empty() {
            let length = read_header(data, rows.end - rows.start, &mut columns);
            batch.clear();
            append_rows(&columns, data, &mut rows, &mut batch);
            batch.iter().for_each(&mut take);
            data = &data[length..];
        }
    }
}
