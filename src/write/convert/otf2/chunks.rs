//! Encodes records, and packs them into a file of chunks.

use std::io::{self, Write};

use crate::model::{Time, TimeSpan};
use crate::read::otf2::wire::{CHUNK_HEADER_BYTES, LITTLE_ENDIAN, LONG_LENGTH, UNDEFINED, event, mark};
use crate::write::draft::Draft;

#[derive(Clone, Copy)]
pub enum Field<'a> {
    U8(u8),
    U32(u32),
    U64(u64),
    /// Without any zero byte.
    Text(&'a str),
}

impl Field<'_> {
    #[inline]
    fn encode(self, out: &mut Vec<u8>) {
        match self {
            Self::U8(byte) => out.push(byte),
            Self::U32(UNDEFINED) | Self::U64(u64::MAX) => out.push(0xFF),
            Self::U32(number) => Self::U64(number.into()).encode(out),
            Self::U64(number) => {
                let length = 8 - number.leading_zeros() as usize / 8;
                out.push(length as u8);
                out.extend(&number.to_le_bytes()[..length]);
            }
            Self::Text(text) => out.extend(text.bytes().chain([0])),
        }
    }
}

/// An attribute whose value is the id of a definition.
#[derive(Clone, Copy)]
pub struct Attribute {
    pub id: u32,
    pub value_type: u8,
}

#[derive(Clone, Copy)]
pub struct Written {
    pub records: u64,
    pub bytes: u64,
    /// From the first event to the last.
    pub span: Option<TimeSpan>,
}

pub struct ChunkedFile<'a> {
    draft: Draft<'a>,
    chunk_size: usize,
    /// What follows the current chunk's header.
    chunk: Vec<u8>,
    /// What is to go into one chunk next.
    pending: Vec<u8>,
    events_before_chunk: u64,
    events: u64,
    definitions: u64,
    span: Option<TimeSpan>,
}

impl<'a> ChunkedFile<'a> {
    pub fn new(draft: Draft<'a>, chunk_size: usize) -> Self {
        let (chunk, pending) = (Vec::new(), Vec::new());
        Self {
            draft,
            chunk_size,
            chunk,
            pending,
            events_before_chunk: 0,
            events: 0,
            definitions: 0,
            span: None,
        }
    }

    pub fn last_time(&self) -> Option<Time> {
        self.span.map(|span| span.end)
    }

    pub fn definition(&mut self, kind: u8, fields: &[Field]) -> io::Result<()> {
        self.encode(kind, true, fields);
        self.make_room()?;
        self.chunk.append(&mut self.pending);
        self.definitions += 1;
        Ok(())
    }

    /// Gives the next event its one attribute.
    pub fn attribute(&mut self, Attribute { id, value_type }: Attribute, value: u32) {
        self.encode(
            event::ATTRIBUTES,
            true,
            &[Field::U32(1), Field::U32(id), Field::U8(value_type), Field::U32(value)],
        );
    }

    pub fn event(&mut self, time: Time, kind: u8, fields: &[Field]) -> io::Result<()> {
        self.encode(kind, !event::is_bare(kind), fields);
        self.make_room()?;
        if self.last_time() != Some(time) || self.chunk.is_empty() {
            self.chunk.push(event::TIMESTAMP);
            self.chunk.extend(time.0.to_le_bytes());
        }
        self.chunk.append(&mut self.pending);
        self.span = Some(TimeSpan::new(self.span.map_or(time, |span| span.start), time));
        self.events += 1;
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<Written> {
        self.chunk.extend([mark::END_OF_FILE, mark::END_OF_BUFFER]);
        self.write_chunk()?;
        Ok(Written {
            records: self.events + self.definitions,
            span: self.span,
            bytes: self.draft.publish(true)?,
        })
    }

    #[inline]
    fn encode(&mut self, kind: u8, with_length: bool, fields: &[Field]) {
        self.pending.push(kind);
        self.pending.extend(with_length.then_some(LONG_LENGTH));
        let start = self.pending.len();
        fields.iter().for_each(|field| field.encode(&mut self.pending));
        match self.pending.len() - start {
            _ if !with_length => {}
            short if short < LONG_LENGTH.into() => self.pending[start - 1] = short as u8,
            long => drop(self.pending.splice(start..start, (long as u64).to_le_bytes())),
        }
    }

    #[inline]
    fn make_room(&mut self) -> io::Result<()> {
        /// For a timestamp, and the marks that end the file.
        const SPARE: usize = 9 + 2;
        let room = self.chunk_size - CHUNK_HEADER_BYTES;
        if self.chunk.len() + self.pending.len() + SPARE <= room {
            return Ok(());
        }
        self.chunk.resize(room, mark::END_OF_CHUNK);
        self.write_chunk()
    }

    fn write_chunk(&mut self) -> io::Result<()> {
        let first_event = std::mem::replace(&mut self.events_before_chunk, self.events) + 1;
        let header = [mark::CHUNK_HEADER, LITTLE_ENDIAN];
        for bytes in [&header[..], &first_event.to_le_bytes(), &self.events.to_le_bytes(), &self.chunk] {
            self.draft.out.write_all(bytes)?;
        }
        self.chunk.clear();
        Ok(())
    }
}
