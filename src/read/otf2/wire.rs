//! OTF2's bytes: record numbers, integers, and files of chunks.
//!
//! A file is a sequence of chunks of one size, the last cut short. A chunk starts with a header that gives its
//! byte order. A record is a type byte, a length, and fields; only a few old event records lack the length.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;

use crate::disk::open_regular;
use crate::model::limits::shortened;

pub const MAGIC: &[u8] = b"OTF2\0";
pub const LITTLE_ENDIAN: u8 = 0x42;
const BIG_ENDIAN: u8 = 0x23;
/// The mark, the byte order, and the numbers of the chunk's first and last event.
pub const CHUNK_HEADER_BYTES: usize = 18;
pub const CHUNK_SIZES: std::ops::RangeInclusive<u64> = 256 << 10..=16 << 20;
/// A length byte that says that eight more follow.
pub const LONG_LENGTH: u8 = 0xFF;
/// An id that refers to nothing.
pub const UNDEFINED: u32 = u32::MAX;

pub mod mark {
    pub const END_OF_CHUNK: u8 = 0;
    pub const END_OF_BUFFER: u8 = 1;
    pub const END_OF_FILE: u8 = 2;
    pub const CHUNK_HEADER: u8 = 3;
}

pub mod event {
    pub const TIMESTAMP: u8 = 5;
    pub const ATTRIBUTES: u8 = 6;
    pub const BUFFER_FLUSH: u8 = 10;
    pub const MEASUREMENT_ON_OFF: u8 = 11;
    pub const ENTER: u8 = 12;
    pub const LEAVE: u8 = 13;
    pub const SEND: u8 = 14;
    pub const ISEND: u8 = 15;
    pub const ISEND_COMPLETE: u8 = 16;
    pub const IRECV_REQUEST: u8 = 17;
    pub const RECV: u8 = 18;
    pub const IRECV: u8 = 19;
    pub const REQUEST_TEST: u8 = 20;
    pub const REQUEST_CANCELLED: u8 = 21;
    pub const COLLECTIVE_BEGIN: u8 = 22;
    pub const COLLECTIVE_END: u8 = 23;
    pub const OMP_FORK: u8 = 24;
    pub const OMP_TASK_CREATE: u8 = 28;
    pub const OMP_TASK_COMPLETE: u8 = 30;
    pub const METRIC: u8 = 31;
    pub const RMA_PUT: u8 = 46;
    pub const RMA_GET: u8 = 47;
    pub const RMA_ATOMIC: u8 = 48;
    pub const CONTEXT_ENTER: u8 = 66;
    pub const CONTEXT_LEAVE: u8 = 67;
    pub const IO_BEGIN: u8 = 75;
    pub const IO_COMPLETE: u8 = 78;
    pub const PROGRAM_BEGIN: u8 = 83;
    pub const PROGRAM_END: u8 = 84;
    pub const COLLECTIVE_REQUEST: u8 = 85;
    pub const COLLECTIVE_COMPLETE: u8 = 86;

    /// Whether the record is one integer with no length before it.
    #[inline(always)]
    pub fn is_bare(kind: u8) -> bool {
        matches!(
            kind,
            ENTER
                | LEAVE
                | ISEND_COMPLETE
                | IRECV_REQUEST
                | REQUEST_TEST
                | REQUEST_CANCELLED
                | OMP_FORK
                | OMP_TASK_CREATE..=OMP_TASK_COMPLETE
        )
    }
}

pub mod definition {
    /// In a location's own file.
    pub const MAPPING_TABLE: u8 = 5;
    pub const CLOCK_OFFSET: u8 = 6;

    pub const CLOCK_PROPERTIES: u8 = 5;
    pub const PARADIGM: u8 = 6;
    pub const STRING: u8 = 10;
    pub const ATTRIBUTE: u8 = 11;
    pub const SYSTEM_TREE_NODE: u8 = 12;
    pub const LOCATION_GROUP: u8 = 13;
    pub const LOCATION: u8 = 14;
    pub const REGION: u8 = 15;
    pub const GROUP: u8 = 18;
    pub const METRIC_MEMBER: u8 = 19;
    pub const METRIC_CLASS: u8 = 20;
    pub const METRIC_INSTANCE: u8 = 21;
    pub const COMM: u8 = 22;
    pub const RMA_WIN: u8 = 24;
    pub const SYSTEM_TREE_DOMAIN: u8 = 27;
    pub const SOURCE_LOCATION: u8 = 33;
    pub const CALLING_CONTEXT: u8 = 34;
    pub const INTER_COMM: u8 = 43;
}

pub mod paradigm {
    pub const UNKNOWN: u8 = 0;
    pub const USER: u8 = 1;
    pub const OPENMP: u8 = 3;
    pub const MPI: u8 = 4;
    pub const MEASUREMENT_SYSTEM: u8 = 6;
    /// Those whose regions are useful work, and form a group of their own.
    pub const GROUPS: [(u8, &str); 7] = [
        (5, "CUDA"),
        (7, "Pthread"),
        (13, "SHMEM"),
        (18, "OpenACC"),
        (19, "OpenCL"),
        (23, "HIP"),
        (24, "Kokkos"),
    ];
}

pub mod group_type {
    pub const REGIONS: u8 = 2;
    /// All locations of a paradigm, in rank order.
    pub const COMM_LOCATIONS: u8 = 4;
    /// Positions in that list.
    pub const COMM_GROUP: u8 = 5;
    pub const COMM_SELF: u8 = 6;
}

pub mod location_type {
    pub const THREAD: u8 = 1;
    pub const STREAM: u8 = 2;
    pub const METRIC: u8 = 3;
}

pub mod value_type {
    pub const INT64: u8 = 8;
    pub const DOUBLE: u8 = 10;
    pub const REGION: u8 = 14;
    pub const SOURCE_LOCATION: u8 = 20;
}

/// A collective's root is this rank, on an inter-communicator.
pub const ROOT_SELF: u32 = u32::MAX - 1;
/// It is another rank of this rank's group.
pub const ROOT_THIS_GROUP: u32 = u32::MAX - 2;

/// The blocking functions that the collective operations stand for, by number.
pub const COLLECTIVES: [&str; 17] = [
    "MPI_Barrier",
    "MPI_Bcast",
    "MPI_Gather",
    "MPI_Gatherv",
    "MPI_Scatter",
    "MPI_Scatterv",
    "MPI_Allgather",
    "MPI_Allgatherv",
    "MPI_Alltoall",
    "MPI_Alltoallv",
    "MPI_Alltoallw",
    "MPI_Allreduce",
    "MPI_Reduce",
    "MPI_Reduce_scatter",
    "MPI_Scan",
    "MPI_Exscan",
    "MPI_Reduce_scatter_block",
];

/// Bytes that are read from the front. `None` means that they ran out or make no sense.
#[derive(Clone, Copy)]
pub struct Fields<'a> {
    pub bytes: &'a [u8],
    order: ByteOrder,
}

/// As wide as a word: copying padding with each record would stall the processor.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(usize)]
enum ByteOrder {
    Little,
    Big,
}

impl ByteOrder {
    fn of(mark: u8) -> Self {
        if mark == BIG_ENDIAN { Self::Big } else { Self::Little }
    }
}

impl<'a> Fields<'a> {
    /// What follows a chunk's mark and byte order.
    pub fn after_header(bytes: &'a [u8]) -> Option<Self> {
        match bytes {
            [mark::CHUNK_HEADER, order @ (LITTLE_ENDIAN | BIG_ENDIAN), bytes @ ..] => {
                Some(Self { bytes, order: ByteOrder::of(*order) })
            }
            _ => None,
        }
    }

    #[inline(always)]
    pub fn take(&mut self, length: usize) -> Option<Self> {
        Some(Self { bytes: self.bytes.split_off(..length)?, ..*self })
    }

    #[inline(always)]
    pub fn u8(&mut self) -> Option<u8> {
        self.bytes.split_off_first().copied()
    }

    #[inline(always)]
    pub fn full_u64(&mut self) -> Option<u64> {
        let bytes = self.take(8)?.bytes.try_into().ok()?;
        Some(if self.order == ByteOrder::Big { u64::from_be_bytes(bytes) } else { u64::from_le_bytes(bytes) })
    }

    /// A byte count and that many bytes; the count 255 stands for all ones.
    #[inline(always)]
    pub fn u64(&mut self) -> Option<u64> {
        let (value, rest) = match self.bytes {
            [1, byte, rest @ ..] => (u64::from(*byte), rest),
            [0, rest @ ..] => (0, rest),
            [2, low, high, rest @ ..] if self.order == ByteOrder::Little => {
                (u16::from_le_bytes([*low, *high]).into(), rest)
            }
            bytes => {
                let (value, length) = long_u64(bytes, self.order);
                (value, bytes.get(length..)?)
            }
        };
        self.bytes = rest;
        Some(value)
    }

    #[inline(always)]
    pub fn u32(&mut self) -> Option<u32> {
        self.u64().map(|value| value as u32)
    }

    pub fn u32s<const N: usize>(&mut self) -> Option<[u32; N]> {
        let mut values = [0; N];
        values.iter_mut().try_for_each(|value| self.u32().map(|read| *value = read))?;
        Some(values)
    }

    pub fn string(&mut self) -> Option<String> {
        let length = self.bytes.iter().position(|&byte| byte == 0)?;
        Some(shortened(String::from_utf8_lossy(&self.take(length + 1)?.bytes[..length])).into_owned())
    }

    /// The fields of a record that has a length. Later versions of the format add fields at the end.
    #[inline(always)]
    pub fn record(&mut self) -> Option<Self> {
        let length = match self.u8()? {
            LONG_LENGTH => usize::try_from(self.full_u64()?).ok()?,
            short => short.into(),
        };
        self.take(length)
    }
}

/// The integer and the number of its bytes, which is more than there are if it makes no sense. Unlike an `Option`,
/// that comes back in registers.
fn long_u64(bytes: &[u8], order: ByteOrder) -> (u64, usize) {
    let append = |value: u64, &byte: &u8| value << 8 | u64::from(byte);
    match bytes {
        [length @ 0..=8, rest @ ..] => {
            let digits = rest.iter().take((*length).into());
            (
                if order == ByteOrder::Big { digits.fold(0, append) } else { digits.rfold(0, append) },
                1 + usize::from(*length),
            )
        }
        [0xFF, ..] => (u64::MAX, 1),
        _ => (0, usize::MAX),
    }
}

/// Why a file cannot be read to its end.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Break {
    Missing,
    Empty,
    Cut,
    Damaged,
    Unreadable(String),
}

impl From<io::Error> for Break {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::NotFound {
            Self::Missing
        } else {
            Self::Unreadable(error.to_string())
        }
    }
}

/// Reads a file one chunk at a time, and keeps it open only meanwhile: a rank may have more threads than a
/// process may have open files.
pub struct Chunks {
    pub path: PathBuf,
    size: u64,
    next: u64,
    chunk: Vec<u8>,
}

impl Chunks {
    pub fn new(path: PathBuf, size: u64) -> Self {
        Self { path, size, next: 0, chunk: Vec::new() }
    }

    /// Returns the number of bytes after the chunk's header.
    pub fn advance(&mut self) -> Result<usize, Break> {
        let mut file = open_regular(&self.path)?;
        file.seek(SeekFrom::Start(self.next * self.size))?;
        self.chunk.clear();
        file.take(self.size).read_to_end(&mut self.chunk)?;
        self.next += 1;
        match self.chunk.len() {
            0 if self.next == 1 => Err(Break::Empty),
            ..CHUNK_HEADER_BYTES => Err(Break::Cut),
            length => {
                Fields::after_header(&self.chunk).map(|_| length - CHUNK_HEADER_BYTES).ok_or(Break::Damaged)
            }
        }
    }

    /// The last `length` bytes of the current chunk.
    pub fn rest(&self, length: usize) -> Fields<'_> {
        Fields { bytes: &self.chunk[self.chunk.len() - length..], order: ByteOrder::of(self.chunk[1]) }
    }

    /// What it means that a record does not fit into the current chunk.
    pub fn overrun(&self) -> Break {
        let ends_well = self.chunk.ends_with(&[mark::END_OF_FILE, mark::END_OF_BUFFER]);
        if (self.chunk.len() as u64) < self.size && !ends_well { Break::Cut } else { Break::Damaged }
    }

    /// Calls `take` with each record of a file of definitions.
    pub fn for_each_definition(
        mut self,
        mut take: impl FnMut(u8, Fields) -> Option<()>,
    ) -> Result<(), Break> {
        loop {
            let length = self.advance()?;
            let mut chunk = self.rest(length);
            loop {
                match chunk.u8().ok_or_else(|| self.overrun())? {
                    mark::END_OF_CHUNK => break,
                    mark::END_OF_FILE => return Ok(()),
                    kind => {
                        take(kind, chunk.record().ok_or_else(|| self.overrun())?).ok_or(Break::Damaged)?
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_are_read_in_either_byte_order() {
        for (order, short, full) in [(LITTLE_ENDIAN, 0x0201, 1), (BIG_ENDIAN, 0x0102, 1 << 56)] {
            let bytes = [mark::CHUNK_HEADER, order, 2, 1, 2, 0, 0xFF, 1, 0, 0, 0, 0, 0, 0, 0, 9];
            let mut fields = Fields::after_header(&bytes).unwrap();
            assert_eq!(fields.u32s(), Some([short, 0, UNDEFINED]));
            assert_eq!((fields.full_u64(), fields.u64()), (Some(full), None));
        }
    }
}
