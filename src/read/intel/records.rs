//! Streams the records of one file. Each is a type byte and its fields, with no length and no padding.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use super::schema::{Fault, Field, Kind, Place, RecordType, Scalar, Schema};
use crate::disk::open_regular;
use crate::model::limits::{MAX_INTEL_RECORD_BYTES, shortened};

const READ_BYTES: usize = 256 << 10;

/// Why a file's records end early.
#[derive(Debug)]
pub enum Break {
    Cut,
    /// Nothing after this can be read, since only a record's type tells where the next one starts.
    Damaged,
    Io(io::Error),
}

pub struct Records {
    pub schema: Schema,
    file: File,
    buffer: Vec<u8>,
    /// Where in the file `buffer` starts.
    buffer_offset: u64,
    position: usize,
    arrays: Vec<Rows>,
}

/// Where an array of the current record lies.
#[derive(Clone, Copy)]
struct Rows {
    count: usize,
    start: usize,
    end: usize,
}

impl Records {
    /// The records of the file at `path`, from `offset` on.
    pub fn open(path: &Path, offset: u64, schema: Schema) -> io::Result<Self> {
        let mut file = open_regular(path)?;
        file.seek(SeekFrom::Start(offset))?;
        Ok(Self { schema, file, buffer: Vec::new(), buffer_offset: offset, position: 0, arrays: Vec::new() })
    }

    /// How many bytes of the file lie before the next record.
    pub fn offset(&self) -> u64 {
        self.buffer_offset + self.position as u64
    }

    /// The next record that is not a definition of a type.
    #[inline(always)]
    pub fn next(&mut self) -> Result<Option<Record<'_>>, Break> {
        let (id, length) = loop {
            let fault = match self.buffer[self.position..].split_first() {
                None => Fault::Short(0),
                Some((0, rest)) => match self.schema.define(rest) {
                    Ok(length) => {
                        self.position += 1 + length;
                        continue;
                    }
                    Err(fault) => fault,
                },
                Some((&id, rest)) => {
                    match measure(self.schema.get(id).ok_or(Break::Damaged)?, rest, &mut self.arrays) {
                        Ok(length) => break (id, length),
                        Err(fault) => fault,
                    }
                }
            };
            if !self.refill(fault)? {
                return Ok(None);
            }
        };
        self.position += 1 + length;
        let bytes = &self.buffer[self.position - length..self.position];
        Ok(self.schema.get(id).map(|of| Record { of, bytes, arrays: &self.arrays }))
    }

    /// Returns false if the file ends between two records.
    #[cold]
    fn refill(&mut self, fault: Fault) -> Result<bool, Break> {
        let Fault::Short(needed @ ..MAX_INTEL_RECORD_BYTES) = fault else { return Err(Break::Damaged) };
        self.buffer.drain(..self.position);
        self.buffer_offset += self.position as u64;
        self.position = 0;
        let mut more = (&self.file).take(needed.max(READ_BYTES) as u64);
        match more.read_to_end(&mut self.buffer).map_err(Break::Io)? {
            0 if self.buffer.is_empty() => Ok(false),
            0 => Err(Break::Cut),
            _ => Ok(true),
        }
    }
}

/// The length of the record that `bytes` start with. Notes in `found` where its arrays lie.
#[inline(always)]
fn measure(of: &RecordType, bytes: &[u8], found: &mut Vec<Rows>) -> Result<usize, Fault> {
    let mut length = of.leading_bytes;
    found.clear();
    for array in &of.arrays {
        let start = length + array.count.width();
        let count = bytes.get(length..).and_then(|rest| array.count.read(rest)).ok_or(Fault::Short(start))?;
        if count > MAX_INTEL_RECORD_BYTES as u64 {
            return Err(Fault::Malformed);
        }
        let rows = Rows { count: count as usize, start, end: start + count as usize * array.row_bytes };
        length = rows.end + array.trailing_bytes;
        found.push(rows);
    }
    if length <= bytes.len() { Ok(length) } else { Err(Fault::Short(length)) }
}

#[derive(Clone, Copy)]
pub struct Record<'a> {
    of: &'a RecordType,
    bytes: &'a [u8],
    arrays: &'a [Rows],
}

impl<'a> Record<'a> {
    #[inline]
    pub fn kind(self) -> Kind {
        self.of.kind
    }

    pub fn type_name(self) -> &'a str {
        &self.of.name
    }

    /// The value of a field that is no column. A signed one is cast.
    #[inline]
    pub fn get(self, field: Field) -> Option<u64> {
        let Place::Single { scalar, arrays, offset } = self.of.places[field as usize] else { return None };
        let base = if arrays == 0 { 0 } else { self.arrays[usize::from(arrays) - 1].end };
        scalar.read(&self.bytes[base + usize::from(offset)..])
    }

    /// Zero where the field is absent, which is also how the format says "none".
    #[inline]
    pub fn number(self, field: Field) -> u64 {
        self.get(field).unwrap_or(0)
    }

    /// Empty where the field is absent.
    pub fn column(self, field: Field) -> Column<'a> {
        let Place::Column { scalar, array, offset } = self.of.places[field as usize] else {
            return Column { scalar: Scalar::U8, bytes: &[] };
        };
        let rows = self.arrays[usize::from(array)];
        let start = rows.start + rows.count * usize::from(offset);
        Column { scalar, bytes: &self.bytes[start..start + rows.count * scalar.width()] }
    }

    pub fn text(self, field: Field) -> String {
        shortened(String::from_utf8_lossy(self.column(field).bytes).trim_end_matches('\0')).into_owned()
    }
}

#[derive(Clone, Copy)]
pub struct Column<'a> {
    scalar: Scalar,
    bytes: &'a [u8],
}

impl Column<'_> {
    pub fn len(self) -> usize {
        self.bytes.len() / self.scalar.width()
    }

    /// Zero past the end, as for an absent field.
    pub fn at(self, row: usize) -> u64 {
        self.bytes.get(row * self.scalar.width()..).and_then(|rest| self.scalar.read(rest)).unwrap_or(0)
    }

    pub fn iter(self) -> impl Iterator<Item = u64> {
        (0..self.len()).map(move |row| self.at(row))
    }
}
