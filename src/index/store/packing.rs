//! Packs each column of a block into as many bits a value as its spread needs, and unpacks it.

use std::ops::Range;

pub const BLOCK_ROWS: u64 = 128;
pub const COLUMN_HEADER: usize = 9;
/// Loads and stores reach so far past a block.
pub const SPARE_BYTES: usize = 8;
/// A value must lie within one eight-byte load, wherever in a byte it starts. Wider columns take 64 bits.
const MOST_BITS: usize = 56;

#[inline(always)]
pub fn load(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(bytes[at..at + 8].try_into().expect("eight bytes"))
}

pub fn encode_block<const K: usize>(rows: &[[u64; K]]) -> Vec<u8> {
    let columns = measure(rows);
    let lengths = columns.map(|(_, bits)| (rows.len() * bits).div_ceil(8));
    let mut block = vec![0; K * COLUMN_HEADER + lengths.iter().sum::<usize>() + SPARE_BYTES];
    let mut at = K * COLUMN_HEADER;
    for (number, (base, bits)) in columns.into_iter().enumerate() {
        block[number * COLUMN_HEADER..][..8].copy_from_slice(&base.to_le_bytes());
        block[number * COLUMN_HEADER + 8] = bits as u8;
        if bits > 0 {
            pack(rows, number, (base, bits), &mut block[at..]);
            at += lengths[number];
        }
    }
    block.truncate(at);
    block
}

/// Fills in `columns`, and returns the length of the block. `rows_left` are its rows and all later ones.
#[inline]
pub fn read_header<const K: usize>(block: &[u8], rows_left: u64, columns: &mut [Column; K]) -> usize {
    let (rows, mut length) = (rows_left.min(BLOCK_ROWS) as usize, K * COLUMN_HEADER);
    for (column, header) in columns.iter_mut().zip(block.chunks_exact(COLUMN_HEADER)) {
        let bits = usize::from(header[8]);
        let mask = !u64::MAX.unbounded_shl(bits as u32);
        *column = Column { base: load(header, 0), mask, first_bit: length * 8, bits };
        length += (rows * bits).div_ceil(8);
    }
    length
}

/// Moves the first of `rows`, up to the end of the block in `data`, into `batch`.
#[inline]
pub fn append_rows<const N: usize>(
    columns: &[Column; N],
    data: &[u8],
    rows: &mut Range<u64>,
    batch: &mut Vec<[u64; N]>,
) {
    let (first, kept) = (rows.start % BLOCK_ROWS, batch.len());
    let count = (rows.end - rows.start).min(BLOCK_ROWS - first);
    rows.start += count;
    let bases = columns.map(|column| column.base);
    batch.extend((0..count).map(|_| bases));
    for (number, column) in columns.iter().enumerate().filter(|(_, column)| column.bits > 0) {
        column.unpack(data, first as usize, &mut batch[kept..], number);
    }
}

/// Each column's base and width. Dropping the high bits that all values share costs a bit or two more than
/// subtracting the least, but is found in one vectorised pass. Column 0 mostly ascends, so its first value is tried too.
fn measure<const K: usize>(rows: &[[u64; K]]) -> [(u64, usize); K] {
    let (first, mut varying) = (rows[0], [0; K]);
    for row in rows {
        (0..K).for_each(|column| varying[column] |= row[column] ^ first[column]);
    }
    let width = |spread: u64| match (u64::BITS - spread.leading_zeros()) as usize {
        bits @ ..=MOST_BITS => bits,
        _ => 64,
    };
    let mut columns = [(0, 0); K];
    for (column, measured) in columns.iter_mut().enumerate() {
        let bits = width(varying[column]);
        *measured = (first[column] & u64::MAX.unbounded_shl(bits as u32), bits);
    }
    if varying[0] != 0 {
        let bits = width(rows.iter().fold(0, |spread, row| spread | row[0].wrapping_sub(first[0])));
        if bits < columns[0].1 {
            columns[0] = (first[0], bits);
        }
    }
    columns
}

/// `out` has [`SPARE_BYTES`].
fn pack<const K: usize>(rows: &[[u64; K]], column: usize, measured: (u64, usize), out: &mut [u8]) {
    match MOST_BITS / measured.1 {
        4.. => pack_by::<K, 4>(rows, column, measured, out),
        2.. => pack_by::<K, 2>(rows, column, measured, out),
        _ => pack_by::<K, 1>(rows, column, measured, out),
    }
}

/// With one store for `N` values.
fn pack_by<const K: usize, const N: usize>(
    rows: &[[u64; K]],
    column: usize,
    (base, bits): (u64, usize),
    out: &mut [u8],
) {
    assert!(column < K);
    let (mut word, mut filled, mut at) = (0u64, 0, 0);
    let mut put = |values: u64, bits: usize| {
        word |= values << filled;
        out[at..at + 8].copy_from_slice(&word.to_le_bytes());
        filled += bits;
        at += filled / 8;
        word = if N == 1 { word.unbounded_shr((filled & !7) as u32) } else { word >> (filled & !7) };
        filled %= 8;
    };
    let (groups, rest) = rows.as_chunks::<N>();
    for group in groups {
        let join =
            |values: u64, row: &[u64; K]| values.wrapping_shl(bits as u32) | row[column].wrapping_sub(base);
        put(group.iter().rev().fold(0, join), N * bits);
    }
    rest.iter().for_each(|row| put(row[column].wrapping_sub(base), bits));
}

#[derive(Clone, Copy, Default)]
pub struct Column {
    base: u64,
    mask: u64,
    first_bit: usize,
    bits: usize,
}

impl Column {
    #[inline(always)]
    fn bits_from(&self, data: &[u8], row: usize) -> u64 {
        let bit = self.first_bit + row * self.bits;
        load(data, bit / 8) >> (bit % 8)
    }

    #[inline(always)]
    pub fn value(&self, data: &[u8], row: usize) -> u64 {
        self.base.wrapping_add(self.bits_from(data, row) & self.mask)
    }

    /// Fills one column of `rows` with the values from row `first` on.
    fn unpack<const K: usize>(self, data: &[u8], first: usize, rows: &mut [[u64; K]], column: usize) {
        match MOST_BITS / self.bits {
            4.. => self.unpack_by::<K, 4>(data, first, rows, column),
            2.. => self.unpack_by::<K, 2>(data, first, rows, column),
            _ => self.unpack_by::<K, 1>(data, first, rows, column),
        }
    }

    /// With one load for `N` values.
    fn unpack_by<const K: usize, const N: usize>(
        self,
        data: &[u8],
        mut next: usize,
        rows: &mut [[u64; K]],
        column: usize,
    ) {
        assert!(column < K);
        let (groups, rest) = rows.as_chunks_mut::<N>();
        for group in groups {
            let mut values = self.bits_from(data, next);
            for row in group {
                row[column] = self.base.wrapping_add(values & self.mask);
                values = values.wrapping_shr(self.bits as u32);
            }
            next += N;
        }
        (next..).zip(rest).for_each(|(number, row)| row[column] = self.value(data, number));
    }
}
