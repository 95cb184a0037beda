//! OTF2 3.0, laid out as Score-P does it. `read::otf2` describes an archive's files.

mod chunks;
mod communicators;
mod definitions;
mod events;
mod links;
mod regions;

use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;

use super::excerpt::Excerpt;
use super::marks::Marks;
use super::sort::ranges;
use super::{CREATOR, VERSION};
use crate::model::ThreadId;
use crate::read::otf2::wire::{CHUNK_SIZES, Fields, LITTLE_ENDIAN, MAGIC, mark};
use chunks::ChunkedFile;
use communicators::Communicators;
use definitions::Lines;
use events::Location;

/// Readers keep one in memory for each location, so it is the least.
const EVENT_CHUNK: usize = *CHUNK_SIZES.start() as usize;

pub fn is_chunked(start: &[u8]) -> bool {
    Fields::after_header(start).is_some()
}

/// Whether these bytes begin an anchor that was written here.
pub fn is_export(start: &[u8]) -> bool {
    /// The fields of fixed size, and the machine's empty name.
    const BEFORE_CREATOR: usize = 47;
    is_chunked(start) && start.get(BEFORE_CREATOR..).is_some_and(|rest| rest.starts_with(CREATOR.as_bytes()))
}

/// Whether an export has such a file in its folder.
pub fn is_part(relative: &Path) -> bool {
    let name = relative.to_str().and_then(|name| name.split_once('.'));
    matches!(name, Some((location, "evt" | "def")) if location.parse::<u64>().is_ok())
}

fn location_id(excerpt: &Excerpt, thread: ThreadId) -> u64 {
    let thread = &excerpt.definitions[thread];
    u64::from(thread.number) << 32 | u64::from(thread.rank.0)
}

pub fn write(excerpt: &Excerpt, anchor: &Path) -> io::Result<u64> {
    let (lines, communicators) = (Lines::new(excerpt)?, Communicators::new(excerpt.definitions));
    let marks =
        Marks::new(excerpt, anchor, |item, marker| links::mark(excerpt, &communicators, item, marker))?;
    // A record cannot span chunks, and a group's lists every rank.
    let definition_chunk =
        (8 * excerpt.definitions.hosts.len()).next_multiple_of(EVENT_CHUNK).max(EVENT_CHUNK);

    let folder = anchor.with_extension("");
    fs::create_dir(&folder)?;
    let write_threads = |threads: Range<u32>| {
        let mut weaver = marks.weaver(&threads);
        let write_thread = |thread| {
            let id = location_id(excerpt, thread);
            let [events, own] = ["evt", "def"].map(|ending| folder.join(format!("{id}.{ending}")));
            let file = ChunkedFile::new(excerpt.create(&events)?, EVENT_CHUNK);
            let mut location = Location::new(excerpt, &lines, thread, file);
            weaver.weave(excerpt, thread, |time, event| location.write(time, event))?;
            let mut written = location.finish()?;
            // All ids are global, but libotf2 complains if this file is missing.
            written.bytes += ChunkedFile::new(excerpt.create(&own)?, definition_chunk).finish()?.bytes;
            Ok(written)
        };
        threads.map(ThreadId).map(write_thread).collect::<io::Result<Vec<_>>>()
    };
    let locations =
        ranges(excerpt.definitions.threads.len()).map(write_threads).collect::<io::Result<Vec<_>>>()?;
    let locations = locations.concat();

    let is_complete = communicators.are_whole() && excerpt.cut() == (0, 0);
    let path = anchor.with_extension("def");
    let file = ChunkedFile::new(excerpt.create(&path)?, definition_chunk);
    let global = definitions::write(excerpt, &lines, communicators, &locations, file)?;

    let mut draft = excerpt.create(anchor)?;
    draft.out.write_all(&encode_anchor(excerpt, definition_chunk, global.records, is_complete))?;
    Ok(draft.publish(true)? + global.bytes + locations.iter().map(|location| location.bytes).sum::<u64>())
}

fn encode_anchor(excerpt: &Excerpt, definition_chunk: usize, definitions: u64, is_complete: bool) -> Vec<u8> {
    let (anchor_format, trace_format, version) = (3, 2, [3, 0, 0]);
    let (plain_files, uncompressed) = (1, 1);
    let locations = excerpt.definitions.threads.len();
    // Nothing tells how threads began, joined or took locks.
    let has_no_threads = locations == excerpt.definitions.hosts.len();
    let properties = [
        ("MPI_COMMUNICATION_COMPLETE", is_complete),
        ("THREAD_FORK_JOIN_EVENT_COMPLETE", has_no_threads),
        ("THREAD_CREATE_WAIT_EVENT_COMPLETE", has_no_threads),
        ("THREAD_LOCK_EVENT_COMPLETE", has_no_threads),
        ("PTHREAD_LOCATION_REUSED", false),
    ];
    let (machine, description) = ("", "");
    let (trace_id, snapshots, thumbnails) = (RandomState::new().hash_one(locations), 0u32, 0u32);
    [
        &[mark::CHUNK_HEADER, LITTLE_ENDIAN][..],
        MAGIC,
        &[anchor_format, trace_format],
        &version,
        &(EVENT_CHUNK as u64).to_le_bytes(),
        &(definition_chunk as u64).to_le_bytes(),
        &[plain_files, uncompressed],
        &(locations as u64).to_le_bytes(),
        &definitions.to_le_bytes(),
        format!("{machine}\0{CREATOR} {VERSION}\0{description}\0").as_bytes(),
        &(properties.len() as u32).to_le_bytes(),
        properties.map(|(name, value)| format!("OTF2::{name}\0{value}\0")).concat().as_bytes(),
        &trace_id.to_le_bytes(),
        &snapshots.to_le_bytes(),
        &thumbnails.to_le_bytes(),
        &[mark::END_OF_FILE, mark::END_OF_BUFFER],
    ]
    .concat()
}
