//! Moves the rank's definitions and events into its file, mostly on a thread of its own.

use std::mem;
use std::sync::{Mutex, MutexGuard, OnceLock, TryLockError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use trace_format::{BlockWriter, Definition, RankRecord, Ticks};

use crate::clock::Clock;
use crate::files::TraceFiles;
use crate::stream::{self, Capacity};
use crate::{guest, session};

/// What a killed job can lose.
const DRAIN_PERIOD: Duration = Duration::from_millis(500);

static OUTPUT: Mutex<Option<Output>> = Mutex::new(None);
static BACKGROUND: OnceLock<JoinHandle<()>> = OnceLock::new();

// These have locks of their own, so that the program never waits for a write.
static DEFINITIONS: Mutex<Vec<Definition>> = Mutex::new(Vec::new());
static NEW_STREAMS: Mutex<Vec<Stream>> = Mutex::new(Vec::new());

struct Stream {
    thread: u32,
    reader: stream::Reader,
    /// The time of the last timed event that was taken.
    since: Ticks,
}

pub struct Output {
    pub files: TraceFiles,
    blocks: BlockWriter,
    streams: Vec<Stream>,
}

/// Queues a definition. It reaches the file before any event that is recorded after this call.
pub fn define(definition: Definition) {
    guest::lock(&DEFINITIONS).push(definition);
}

pub fn open_stream(thread: u32, capacity: Capacity) -> stream::Writer {
    let (writer, reader) = stream::open(capacity);
    guest::lock(&NEW_STREAMS).push(Stream { thread, reader, since: 0 });
    writer
}

pub fn start(files: TraceFiles, rank: u32, clock: Clock) {
    let blocks = BlockWriter::new(files.run(), rank);
    *guest::lock(&OUTPUT) = Some(Output { files, blocks, streams: Vec::new() });
    // Without the thread, the program's own threads write whenever their buffers are full.
    if let Ok(background) = guest::spawn("traceanalyzer", move || work_in_background(clock)) {
        let _ = BACKGROUND.set(background);
    }
}

/// Ends the output, and gives it to the caller for its last words.
pub fn stop() -> Option<Output> {
    let output = guest::lock(&OUTPUT).take();
    wake();
    output
}

/// Asks for the full chunks to be written soon.
pub fn wake() {
    if let Some(background) = BACKGROUND.get() {
        background.thread().unpark();
    }
}

/// Works on the output, unless it has stopped.
pub fn with(work: impl FnOnce(&mut Output)) {
    guest::lock(&OUTPUT).as_mut().map(work);
}

/// For a process that is ending, perhaps from a signal handler that interrupted this very thread's write.
pub fn with_unless_stuck(work: impl FnOnce(&mut Output)) {
    fn lock_within(limit: Duration) -> Option<MutexGuard<'static, Option<Output>>> {
        let start = Instant::now();
        loop {
            match OUTPUT.try_lock() {
                Err(TryLockError::WouldBlock) if start.elapsed() < limit => {
                    thread::sleep(Duration::from_millis(1))
                }
                result => return result.ok(),
            }
        }
    }
    if let Some(mut output) = lock_within(Duration::from_secs(5)) {
        output.as_mut().map(work);
    }
}

fn work_in_background(clock: Clock) {
    let start = Instant::now();
    let (mut next_drain, mut next_reading) = (DRAIN_PERIOD, DRAIN_PERIOD);
    loop {
        thread::park_timeout(next_drain.saturating_sub(start.elapsed()));
        let mut output = guest::lock(&OUTPUT);
        let Some(output) = output.as_mut() else { return };
        let elapsed = start.elapsed();
        if elapsed < next_drain {
            output.write_events(false);
            continue;
        }
        next_drain = elapsed + DRAIN_PERIOD;
        // A killed rank's ticks are then never converted far beyond the span over which they were measured.
        if elapsed >= next_reading {
            next_reading = elapsed * 2;
            output.write_records(&[RankRecord::Clock(clock.reading())]);
        }
        output.drain();
        output.files.tidy(elapsed);
    }
}

impl Output {
    /// Writes all that has been recorded so far.
    pub fn drain(&mut self) {
        self.write_events(true);
    }

    pub fn write_records(&mut self, records: &[RankRecord]) {
        self.blocks.records(records).expect("rank records are small");
        append(&mut self.files, &mut self.blocks);
    }

    fn write_events(&mut self, all: bool) {
        let Self { files, blocks, streams } = self;
        streams.append(&mut guest::lock(&NEW_STREAMS));
        streams.retain_mut(|Stream { thread, reader, since }| {
            let is_closed = reader.is_closed();
            reader.take(all || is_closed, |codes, values| {
                // Taken after the events were, so it has all that they refer to. A definition too large for a
                // block is left out, and reads as missing.
                let definitions = mem::take(&mut *guest::lock(&DEFINITIONS));
                let _ = blocks.records(&definitions);
                *since = blocks.events(*thread, *since, codes, values);
                append(files, blocks);
            });
            !is_closed
        });
    }
}

fn append(files: &mut TraceFiles, blocks: &mut BlockWriter) {
    if !files.append(blocks.bytes()) {
        session::stop_recording();
    }
    blocks.clear();
}
