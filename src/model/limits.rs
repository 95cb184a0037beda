//! Limits on what a trace may hold, well above real use. `docs/limits.md` says what happens beyond each.

use std::borrow::Cow;

use super::{ByteSize, Count, Time};

pub const MAX_RANKS: u32 = 1 << 20;

/// Of all ranks together.
pub const MAX_THREADS: usize = 1 << 22;

/// Calls nested deeper are folded into their caller.
pub const MAX_CALL_DEPTH: usize = 1 << 14;

/// Of one call site. Outer ones are left out.
pub const MAX_FRAMES: usize = 256;

/// Of an OTF2 calling context, which every location resolves anew. It also ends one that is its own ancestor.
pub const MAX_CONTEXT_FRAMES: usize = 32;

/// Of any name, path or note; see [`shortened`].
pub const MAX_NAME_BYTES: usize = 64 << 10;

/// About 417 days after the start of the run.
pub const MAX_TIME: Time = Time(1 << 55);

/// Of one rank. Beyond it, the older half count as never completed.
pub const MAX_OPEN_REQUESTS: usize = 1 << 20;

/// Enough for the header of a Paraver trace with the most ranks.
pub const MAX_LINE: ByteSize = ByteSize(16_000_000);

/// Ten times the longest record of a collective in Intel's STF, which has 65,535 members.
pub const MAX_INTEL_RECORD_BYTES: usize = 20 << 20;

pub const MAX_SOURCE_FILE: ByteSize = ByteSize(16_000_000);
pub const MAX_BINARY: ByteSize = ByteSize(32_000_000_000);

const MAX_COMPRESSION: u64 = 100;

/// What compressed data of that size may unpack to.
pub fn most_unpacked(stored_bytes: u64) -> u64 {
    stored_bytes.saturating_mul(MAX_COMPRESSION).saturating_add(4 << 20)
}

/// The memory that the definitions of a trace of that size may take. A few bytes can claim a million ranks, or
/// name one long text a million times.
pub fn room_for_definitions(trace_bytes: u64) -> u64 {
    trace_bytes.saturating_mul(256).saturating_add(64 << 20)
}

/// What a rank or a further thread takes of that room.
pub const THREAD_BYTES: u64 = 1 << 10;

/// `name`, or as much of it as the limit allows and then `…`.
pub fn shortened<'a>(name: impl Into<Cow<'a, str>>) -> Cow<'a, str> {
    match name.into() {
        name if name.len() <= MAX_NAME_BYTES => name,
        name => format!("{}…", &name[..name.floor_char_boundary(MAX_NAME_BYTES - '…'.len_utf8())]).into(),
    }
}

/// Why a trace is refused. Each message continues a sentence that the trace's name begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Excess {
    #[error("has {} ranks; a trace has 1 to {}", Count(*.0), Count(MAX_RANKS.into()))]
    Ranks(u64),
    #[error("has more than {} threads", Count(MAX_THREADS as u64))]
    Threads,
    /// With the trace's size.
    #[error(
        "defines more ranks, threads or names than a trace of {0} may; it is damaged, or most of its files are missing"
    )]
    Definitions(ByteSize),
    #[error("unpacks to more than {MAX_COMPRESSION} times its size, which no real trace does")]
    Compression,
}
