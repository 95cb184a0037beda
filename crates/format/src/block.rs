//! Finds the blocks in a file, torn ones or not, and unpacks them.

use std::marker::PhantomData;
use std::ops::Range;

use crate::{Error, Events, Record, RunId, varint};

pub(crate) const MARKER: [u8; 4] = *b"\xb7TAb";
pub(crate) const HEAD_BYTES: usize = 48;
/// The tail repeats the head's checksum, so a torn block is known without reading its payload.
pub(crate) const TAIL_BYTES: usize = 4;

/// The most that the compressed part of a block may unpack to.
pub const MAX_BLOCK_BYTES: usize = 64 << 20;
/// LZ4 cannot do better.
const MAX_RATIO: usize = 255;

/// Readers skip kinds that they do not know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlockKind(pub u32);

impl BlockKind {
    /// Holds [`RankRecord`](crate::RankRecord)s.
    pub const RANK: Self = Self(1);
    /// Holds [`Definition`](crate::Definition)s.
    pub const DEFINITIONS: Self = Self(2);
    /// Holds [`Event`](crate::Event)s of one thread.
    pub const EVENTS: Self = Self(3);
    /// Holds [`Kept`](crate::Kept) records.
    pub const SOURCES: Self = Self(4);
}

/// A block with a sound head and tail. Its payload is checked when it is unpacked.
#[derive(Clone, Copy, Debug)]
pub struct Block<'a> {
    pub kind: BlockKind,
    pub run: RunId,
    pub rank: u32,
    /// 0 except in event blocks.
    pub thread: u32,
    /// Counts the rank's blocks of all kinds and threads, from 0. A gap is a lost block, a repeat is a copy.
    /// Source blocks are counted apart.
    pub sequence: u64,
    /// All of it, from head to tail.
    pub bytes: &'a [u8],
    pub(crate) unpacked_length: u32,
    pub(crate) checksum: u32,
}

impl<'a> Block<'a> {
    /// The block at the start of `input`, if a whole one is there.
    pub fn parse(input: &'a [u8]) -> Option<Self> {
        let (head, head_checksum) = input.get(..HEAD_BYTES)?.split_last_chunk::<4>()?;
        let fields = &mut head.strip_prefix(&MARKER)?;
        if crc32fast::hash(head).to_le_bytes() != *head_checksum {
            return None;
        }
        let block = Self {
            kind: BlockKind(varint::take_u32(fields)?),
            run: RunId(varint::take_u64(fields)?),
            rank: varint::take_u32(fields)?,
            thread: varint::take_u32(fields)?,
            sequence: varint::take_u64(fields)?,
            bytes: input.get(..(varint::take_u32(fields)? as usize).checked_add(HEAD_BYTES + TAIL_BYTES)?)?,
            unpacked_length: varint::take_u32(fields)?,
            checksum: varint::take_u32(fields)?,
        };
        block.bytes.ends_with(head_checksum).then_some(block)
    }

    /// How many bytes unpacking it takes, at most.
    pub fn unpacked_bytes(&self) -> usize {
        let most = (self.bytes.len() - HEAD_BYTES - TAIL_BYTES).saturating_mul(MAX_RATIO);
        (self.unpacked_length as usize).min(most).min(MAX_BLOCK_BYTES)
    }

    /// The events of a block of kind `EVENTS`. `scratch` is working space, best reused.
    pub fn events<'s>(&self, scratch: &'s mut Vec<u8>) -> Result<Events<'s>, Error>
    where
        'a: 's,
    {
        let (mut values, codes) = self.unpack(BlockKind::EVENTS, scratch)?;
        let now = varint::take(&mut values)?;
        Ok(Events { codes, values, now })
    }

    /// The records of a block of kind `R::BLOCK`.
    pub fn records<'s, R: Record>(&self, scratch: &'s mut Vec<u8>) -> Result<Records<'s, R>, Error> {
        Ok(Records { rest: self.unpack(R::BLOCK, scratch)?.1, record: PhantomData })
    }

    /// The payload's plain part, and its compressed part unpacked. Fails unless the block is of that `kind`.
    pub fn unpack<'s>(
        &self,
        kind: BlockKind,
        scratch: &'s mut Vec<u8>,
    ) -> Result<(&'a [u8], &'s [u8]), Error> {
        let mut payload = &self.bytes[HEAD_BYTES..self.bytes.len() - TAIL_BYTES];
        if crc32fast::hash(payload) != self.checksum {
            return Err(Error::Checksum);
        }
        let plain = varint::take_bytes(&mut payload)?;
        let length = self.unpacked_length as usize;
        if self.kind != kind || length > self.unpacked_bytes() {
            return Err(Error::Malformed);
        }
        scratch.resize(length.max(scratch.len()), 0);
        match lz4_flex::block::decompress_into(payload, &mut scratch[..length]) {
            Ok(unpacked) if unpacked == length => Ok((plain, &scratch[..length])),
            _ => Err(Error::Malformed),
        }
    }
}

/// The records of one block, without those of later versions. Ends after the first error.
#[derive(Debug)]
pub struct Records<'a, R> {
    rest: &'a [u8],
    record: PhantomData<R>,
}

impl<R: Record> Records<'_, R> {
    fn take_record(&mut self) -> Result<Option<R>, Error> {
        let record = varint::take_bytes(&mut self.rest)?;
        let known = varint::take(&mut &*record)? < R::KINDS;
        known.then(|| postcard::from_bytes(record).map_err(|_| Error::Malformed)).transpose()
    }
}

impl<R: Record> Iterator for Records<'_, R> {
    type Item = Result<R, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        while !self.rest.is_empty() {
            if let Some(result) = self.take_record().inspect_err(|_| self.rest = &[]).transpose() {
                return Some(result);
            }
        }
        None
    }
}

#[derive(Clone, Debug)]
pub enum Piece<'a> {
    Block(Block<'a>),
    /// Bytes that are no block of this run. At the very end of the input, they are a cut or unfinished write.
    Torn(Range<usize>),
}

/// Walks over a part file, or what follows a header, touching only the head and tail of each sound block.
#[derive(Clone, Debug)]
pub struct Blocks<'a> {
    input: &'a [u8],
    run: RunId,
    position: usize,
}

impl<'a> Blocks<'a> {
    pub fn new(input: &'a [u8], run: RunId) -> Self {
        Self { input, run, position: 0 }
    }

    fn block_at(&self, position: usize) -> Option<Block<'a>> {
        Block::parse(&self.input[position..]).filter(|block| block.run == self.run)
    }
}

impl<'a> Iterator for Blocks<'a> {
    type Item = Piece<'a>;

    fn next(&mut self) -> Option<Piece<'a>> {
        let (start, end) = (self.position, self.input.len());
        if let Some(block) = self.block_at(start) {
            self.position += block.bytes.len();
            return Some(Piece::Block(block));
        }
        let starts_block = |&at: &usize| self.input[at] == MARKER[0] && self.block_at(at).is_some();
        self.position = (start + 1..end).find(starts_block).unwrap_or(end);
        (start < end).then_some(Piece::Torn(start..self.position))
    }
}
