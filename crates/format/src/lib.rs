//! The encoder and decoder of traceanalyzer's own trace files; `docs/format.md` gives the bytes.
//!
//! A trace is a [`Header`] file and any number of [blocks](Block), which follow the header or lie in the
//! [part files](part_path) beside it. Nothing here does I/O, and no input makes the decoder panic.
//!
//! ```
//! use traceanalyzer_format::*;
//!
//! let header = Header { run: RunId(7), ranks: 1, ..Header::default() };
//! let mut file = header.encode();
//! let mut events = EventBuffer::default();
//! events.push(100, Event::Enter { function: 0, site: NO_SITE });
//! events.push(130, Event::Leave);
//! let mut writer = BlockWriter::new(header.run, 0);
//! writer.events(0, 0, &events.codes, &events.values);
//! file.extend_from_slice(writer.bytes());
//!
//! let (header, length) = Header::decode(&file)?;
//! let mut scratch = Vec::new();
//! for piece in Blocks::new(&file[length..], header.run) {
//!     let Piece::Block(block) = piece else { continue };
//!     let decoded: Result<Vec<_>, _> = block.events(&mut scratch)?.collect();
//!     assert_eq!(decoded?[1], (130, Event::Leave));
//! }
//! # Ok::<(), Error>(())
//! ```

mod block;
mod datatypes;
mod event;
mod event_codec;
mod header;
mod members;
mod names;
mod notice;
mod records;
mod timebase;
mod varint;
mod writer;

pub use block::{Block, BlockKind, Blocks, MAX_BLOCK_BYTES, Piece, Records};
pub use datatypes::*;
pub use event::*;
pub use event_codec::{EventBuffer, EventSink, Events, MAX_EVENT_CODES, MAX_EVENT_VALUES, Plain, Value};
pub use header::{Header, MAGIC, RunId, VERSION};
pub use members::Members;
pub use names::*;
pub use notice::Notice;
pub use records::*;
pub use timebase::{Timebase, possible_drift_ns};
pub use writer::BlockWriter;

/// A reading of a rank's own clock, below 2^63. A [`Timebase`] turns it into nanoseconds.
pub type Ticks = u64;

/// Each message continues a sentence that a file's name begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("is not a trace written by traceanalyzer")]
    Foreign,
    #[error("has format version {0}, and this traceanalyzer reads up to {VERSION}; use a newer one")]
    Newer(u32),
    #[error("is cut short")]
    Cut,
    #[error("is damaged: a checksum does not match")]
    Checksum,
    #[error("is damaged: a record is malformed")]
    Malformed,
    #[error("would hold a record above the limit of {} MiB", MAX_BLOCK_BYTES >> 20)]
    TooLarge,
}
