//! Packs records and events into blocks.

use lz4_flex::block::{CompressTable, compress_into_with_table, get_maximum_output_size};

use crate::block::{HEAD_BYTES, MARKER, TAIL_BYTES};
use crate::{Block, BlockKind, Error, MAX_BLOCK_BYTES, Record, RunId, Ticks, Value, varint};

/// Records are gathered into blocks of about this size.
const RECORD_BLOCK_BYTES: usize = 1 << 20;

/// Numbers the blocks of one rank, and gathers them until they are taken with [`bytes`](Self::bytes).
pub struct BlockWriter {
    run: RunId,
    rank: u32,
    sequence: u64,
    plain: Vec<u8>,
    /// One record, and the records of the next block.
    record: Vec<u8>,
    gathered: Vec<u8>,
    table: CompressTable,
    blocks: Vec<u8>,
}

impl BlockWriter {
    pub fn new(run: RunId, rank: u32) -> Self {
        Self {
            run,
            rank,
            sequence: 0,
            plain: Vec::new(),
            record: Vec::new(),
            gathered: Vec::new(),
            table: CompressTable::large(),
            blocks: Vec::new(),
        }
    }

    /// After this, a cleared writer takes an event block of this size, or as many bytes of records as `codes`,
    /// without allocating.
    pub fn reserve(&mut self, codes: usize, values: usize) {
        let plain = (values + 2) * varint::MAX_BYTES;
        self.plain.reserve(plain);
        self.record.reserve(codes);
        self.gathered.reserve(codes);
        self.blocks.reserve(HEAD_BYTES + plain + get_maximum_output_size(codes) + TAIL_BYTES);
    }

    /// The blocks added since the last [`clear`](Self::clear).
    pub fn bytes(&self) -> &[u8] {
        &self.blocks
    }

    pub fn clear(&mut self) {
        self.blocks.clear();
    }

    /// Adds a block of encoded events, with at most [`MAX_BLOCK_BYTES`] of codes. `since` is the time of the
    /// thread's last timed event before them, or 0; the result is `since` for its next block.
    pub fn events(&mut self, thread: u32, since: Ticks, codes: &[u8], values: &[Value]) -> Ticks {
        let mut now = since;
        self.plain.clear();
        varint::put(since, |byte| self.plain.push(byte));
        for value in values {
            varint::put(value.pack(&mut now), |byte| self.plain.push(byte));
        }
        self.block(BlockKind::EVENTS, thread, codes);
        now
    }

    /// Adds as many blocks as the records need. A record that is too large is left out, and reported.
    pub fn records<'r, R: Record + 'r>(
        &mut self,
        records: impl IntoIterator<Item = &'r R>,
    ) -> Result<(), Error> {
        let mut result = Ok(());
        let mut gathered = std::mem::take(&mut self.gathered);
        self.plain.clear();
        for record in records {
            self.record.clear();
            postcard::to_io(record, &mut self.record).expect("plain data serialises");
            let length = self.record.len() + varint::MAX_BYTES;
            if length > MAX_BLOCK_BYTES {
                result = Err(Error::TooLarge);
                continue;
            }
            if !gathered.is_empty() && gathered.len() + length > RECORD_BLOCK_BYTES {
                self.block(R::BLOCK, 0, &gathered);
                gathered.clear();
            }
            varint::put(self.record.len() as u64, |byte| gathered.push(byte));
            gathered.extend_from_slice(&self.record);
        }
        if !gathered.is_empty() {
            self.block(R::BLOCK, 0, &gathered);
        }
        gathered.clear();
        self.gathered = gathered;
        result
    }

    /// Adds a block of another run with its payload, sound or damaged, as it is.
    pub fn copy(&mut self, block: &Block<'_>) {
        let start = self.blocks.len();
        self.blocks.extend_from_slice(&block.bytes[..block.bytes.len() - TAIL_BYTES]);
        self.seal(start, block.kind, block.thread, block.unpacked_length, block.checksum);
    }

    /// The inverse of [`Block::unpack`], whatever the two parts hold.
    pub fn pack(&mut self, kind: BlockKind, thread: u32, plain: &[u8], repetitive: &[u8]) {
        plain.clone_into(&mut self.plain);
        self.block(kind, thread, repetitive);
    }

    /// Leaves a gap in the numbering, which tells readers that so many blocks were lost.
    pub fn skip(&mut self, blocks: u64) {
        self.sequence = self.sequence.saturating_add(blocks);
    }

    /// Adds a block whose payload is `self.plain`, then `repetitive` compressed.
    fn block(&mut self, kind: BlockKind, thread: u32, repetitive: &[u8]) {
        let out = &mut self.blocks;
        let start = out.len();
        out.resize(start + HEAD_BYTES, 0);
        varint::put(self.plain.len() as u64, |byte| out.push(byte));
        out.extend_from_slice(&self.plain);
        let packed_start = out.len();
        out.resize(packed_start + get_maximum_output_size(repetitive.len()), 0);
        let packed = compress_into_with_table(repetitive, &mut out[packed_start..], &mut self.table);
        out.truncate(packed_start + packed.expect("the output has the maximum size"));

        let checksum = crc32fast::hash(&out[start + HEAD_BYTES..]);
        self.seal(start, kind, thread, repetitive.len() as u32, checksum);
    }

    /// Fills in the head at `start`, and adds the tail after the payload.
    fn seal(&mut self, start: usize, kind: BlockKind, thread: u32, unpacked_length: u32, checksum: u32) {
        let out = &mut self.blocks;
        let (head, payload) = out[start..].split_at_mut(HEAD_BYTES);
        let fields: [&[u8]; 9] = [
            &MARKER,
            &kind.0.to_le_bytes(),
            &self.run.0.to_le_bytes(),
            &self.rank.to_le_bytes(),
            &thread.to_le_bytes(),
            &self.sequence.to_le_bytes(),
            &(payload.len() as u32).to_le_bytes(),
            &unpacked_length.to_le_bytes(),
            &checksum.to_le_bytes(),
        ];
        let (head, head_checksum) = head.split_at_mut(HEAD_BYTES - TAIL_BYTES);
        head.iter_mut().zip(fields.into_iter().flatten()).for_each(|(to, from)| *to = *from);
        let checksum = crc32fast::hash(head).to_le_bytes();
        head_checksum.copy_from_slice(&checksum);
        out.extend_from_slice(&checksum);
        self.skip(1);
    }
}
