//! Moves the rank's definitions and events into its file, on a background thread.
//!
//! That thread alone writes, takes no lock and keeps out of `malloc`. So it still works when the program has
//! crashed, and all that a signal handler has to do is to wake it and wait.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{io, ptr};

use trace_format::{BlockWriter, Definition, Ending, RankRecord, Ticks};

use crate::budget::Share;
use crate::clock::Clock;
use crate::files::TraceFiles;
use crate::mailbox::Mailbox;
use crate::overwrite::Overwriter;
use crate::settings::Settings;
use crate::stream;
use crate::watchdog::Watchdog;
use crate::{gate, guest, openmp, session};

/// What a killed job can lose.
pub const DRAIN_PERIOD: Duration = Duration::from_millis(500);
/// How long a dying process waits for a disk that takes nothing.
pub const PATIENCE: Duration = Duration::from_secs(5);
/// A quiet rank gives signs of life, which are never further apart than this part of its silence,
const SILENCE_PER_SIGN: u32 = 100;
/// or than this.
const RAREST_SIGN: Duration = Duration::from_secs(30);

static BACKGROUND: OnceLock<JoinHandle<()>> = OnceLock::new();
static IS_WORKING: AtomicBool = AtomicBool::new(false);
/// How many flushes were asked for, and how many of those are done.
static ASKED: AtomicU32 = AtomicU32::new(0);
static DONE: AtomicU32 = AtomicU32::new(0);
/// How many threads have ended, and how many of their streams are closed.
static ENDED: AtomicU32 = AtomicU32::new(0);
static CLOSED: AtomicU32 = AtomicU32::new(0);
static WRITES: AtomicU32 = AtomicU32::new(0);
/// What the next flush ends with, as [`pack`] gives it, or 0.
static ENDING: AtomicU64 = AtomicU64::new(0);

static DEFINITIONS: Mailbox<Definition> = Mailbox::new();
static RECORDS: Mailbox<RankRecord> = Mailbox::new();
static STREAMS: Mailbox<Stream> = Mailbox::new();

struct Stream {
    thread: u32,
    reader: stream::Reader,
    /// The time of the last timed event that was taken.
    since: Ticks,
    overwriter: Option<Box<Overwriter>>,
    share: Share,
}

impl Stream {
    /// The memory of one that is closed is freed before the next is opened.
    fn goes_on(&mut self, is_closed: bool) -> bool {
        if is_closed {
            self.share.give_back();
            CLOSED.fetch_add(1, SeqCst);
        }
        !is_closed
    }
}

/// Queues a definition. It reaches the file before any event that is recorded after this call.
pub fn define(definition: Definition) {
    DEFINITIONS.send(definition);
}

/// Queues a record for the next flush.
pub fn record(record: RankRecord) {
    RECORDS.send(record);
}

/// A share of the memory for one more thread, if need be that of threads which have ended.
pub fn find_share(settings: &Settings) -> Option<Share> {
    let mut pause = Duration::from_micros(100);
    loop {
        let is_more_to_come = CLOSED.load(SeqCst) != ENDED.load(SeqCst) && is_working();
        let share = Share::take(settings);
        if share.is_some() || !is_more_to_come {
            return share;
        }
        wake();
        thread::sleep(pause);
        pause = (pause * 2).min(DRAIN_PERIOD / 10);
    }
}

/// A stream's writer is about to go.
pub fn note_end_of_stream() {
    ENDED.fetch_add(1, SeqCst);
}

pub fn open_stream(thread: u32, share: Share, settings: &Settings) -> stream::Writer {
    STREAMS.free_spent();
    let (writer, reader) = stream::open(share.capacity);
    STREAMS.send(Stream {
        thread,
        reader,
        since: 0,
        overwriter: settings.overwrite.then(Box::default),
        share,
    });
    writer
}

/// Asks for the full chunks to be written soon.
pub fn wake() {
    if let Some(background) = BACKGROUND.get() {
        background.thread().unpark();
    }
}

/// Waits until all that has been recorded so far is written.
pub fn flush() {
    flush_within(Duration::MAX);
}

/// Gives up on a disk that takes nothing.
pub fn flush_impatiently() {
    flush_within(PATIENCE);
}

/// Flushes, and notes how the rank ended. Only [`Ending::Finalized`] ends the output as well. With any other
/// it cannot hang, and may be called from a signal handler. Returns whether the disk has taken it all.
pub fn end(ending: Ending) -> bool {
    ENDING.store(pack(ending), SeqCst);
    flush_within(if ending == Ending::Finalized { Duration::MAX } else { PATIENCE })
}

pub fn is_working() -> bool {
    IS_WORKING.load(SeqCst)
}

/// Nobody waits for the background thread from now on.
pub fn abandon() {
    IS_WORKING.store(false, SeqCst);
}

fn flush_within(patience: Duration) -> bool {
    let ticket = ASKED.fetch_add(1, SeqCst).wrapping_add(1);
    wake();
    let mut progress = (WRITES.load(Relaxed), Instant::now());
    loop {
        let (done, writes) = (DONE.load(SeqCst), WRITES.load(Relaxed));
        if writes != progress.0 {
            progress = (writes, Instant::now());
        }
        let is_done = done.wrapping_sub(ticket).cast_signed() >= 0;
        if is_done || !is_working() || progress.1.elapsed() > patience {
            return is_done;
        }
        futex(libc::FUTEX_WAIT, done, &libc::timespec { tv_sec: 0, tv_nsec: 50_000_000 });
    }
}

fn futex(operation: libc::c_int, value: u32, limit: *const libc::timespec) {
    // SAFETY: the word is static, and the limit is live or null.
    unsafe {
        libc::syscall(libc::SYS_futex, DONE.as_ptr(), operation | libc::FUTEX_PRIVATE_FLAG, value, limit)
    };
}

fn pack(ending: Ending) -> u64 {
    let (kind, number) = match ending {
        Ending::Finalized => (1, 0),
        Ending::Abort(code) => (2, code),
        Ending::Signal(signal) => (3, signal),
        Ending::Exit => (4, 0),
        Ending::Deadlock => (5, 0),
    };
    kind << 32 | u64::from(number.cast_unsigned())
}

fn unpack(packed: u64) -> Option<Ending> {
    let number = packed as i32;
    [Ending::Finalized, Ending::Abort(number), Ending::Signal(number), Ending::Exit, Ending::Deadlock]
        .into_iter()
        .find(|&ending| pack(ending) == packed)
}

pub struct Output {
    pub files: TraceFiles,
    blocks: BlockWriter,
    clock: Clock,
}

impl Output {
    pub fn new(files: TraceFiles, rank: u32, clock: Clock) -> Self {
        let mut blocks = BlockWriter::new(files.run(), rank);
        // Costs nothing until it is used.
        blocks.reserve(2 << 20, 256 << 10);
        Self { files, blocks, clock }
    }

    /// Hands the output to the background thread.
    pub fn start(self) -> io::Result<()> {
        IS_WORKING.store(true, SeqCst);
        let work = move || {
            guest::shielded(|| self.work());
            abandon();
        };
        let _ = BACKGROUND.set(guest::spawn("traceanalyzer", work).inspect_err(|_| abandon())?);
        Ok(())
    }

    fn work(mut self) {
        let start = Instant::now();
        let (mut next_drain, mut signs) = (DRAIN_PERIOD, SignsOfLife::default());
        let mut watchdog = Watchdog::default();
        loop {
            thread::park_timeout(next_drain.saturating_sub(start.elapsed()));
            let asked = ASKED.load(SeqCst);
            if asked != DONE.load(Relaxed) {
                let ending = unpack(ENDING.swap(0, SeqCst));
                match ending {
                    Some(ending) => self.write_last(ending),
                    None => _ = self.write_events(true),
                }
                if ending == Some(Ending::Finalized) {
                    self.files.close();
                    return announce_done(asked);
                }
                announce_done(asked);
            }
            let age = start.elapsed();
            if session::get().is_some_and(|session| !session.settings.flushes()) {
                // Signs of life would make the time of the events that are held pass for user code.
                next_drain = age + DRAIN_PERIOD;
                self.hold_events();
                self.files.tidy(age);
                watchdog.look(&mut self);
                continue;
            }
            if age < next_drain {
                self.write_events(false);
                continue;
            }
            next_drain = age + DRAIN_PERIOD;
            self.write_idle_workers(false);
            if signs.is_due(age, self.write_events(true)) {
                self.write_records(&[RankRecord::Clock(self.clock.reading())]);
            }
            self.files.tidy(age);
            watchdog.look(&mut self);
        }
    }

    fn write_idle_workers(&mut self, is_end: bool) {
        openmp::report_idle_workers(is_end, |record| _ = self.blocks.records(&[record]));
    }

    pub fn write_last(&mut self, ending: Ending) {
        self.write_events(true);
        self.write_idle_workers(true);
        let reading = self.clock.reading();
        self.write_records(&[RankRecord::Clock(reading), RankRecord::End { ticks: reading.ticks, ending }]);
        // Last, because it allocates where `STATISTICS` is on.
        self.write_records(&session::get().map(|session| gate::totals(&session.plan)).unwrap_or_default());
        if ending != Ending::Finalized {
            self.files.tidy(Duration::MAX);
        }
    }

    pub fn write_records(&mut self, records: &[RankRecord]) {
        self.blocks.records(records).expect("rank records are small");
        self.append();
    }

    /// Returns whether there were any. Chunks that are still being filled are included if `all` is set.
    fn write_events(&mut self, all: bool) -> bool {
        // A record too large for a block is left out, and reads as missing.
        RECORDS.receive(|records| _ = self.blocks.records(records));
        self.append();
        let mut has_written = false;
        STREAMS.retain(|stream| {
            let is_closed = stream.reader.is_closed();
            has_written |= self.write_stream(stream, all || is_closed);
            stream.goes_on(is_closed)
        });
        has_written
    }

    fn write_stream(&mut self, stream: &mut Stream, all: bool) -> bool {
        let Stream { thread, reader, since, overwriter, .. } = stream;
        let mut has_written = false;
        reader.take(all, |codes, values| {
            // Taken after the events were, so it has all that they refer to.
            DEFINITIONS.receive(|definitions| _ = self.blocks.records(definitions));
            if let Some(overwriter) = overwriter {
                overwriter.keep_chunk(codes, values);
                self.write_summary(*thread, since, overwriter);
            }
            *since = self.blocks.events(*thread, *since, codes, values);
            self.append();
            has_written = true;
        });
        has_written
    }

    /// With `AUTOFLUSH` off or `MEM-OVERWRITE` on, events stay where they are until their thread ends.
    fn hold_events(&mut self) {
        STREAMS.retain(|stream| {
            let is_closed = stream.reader.is_closed();
            if is_closed {
                self.write_stream(stream, true);
            } else if let Some(overwriter) = &mut stream.overwriter {
                stream.reader.take_oldest(|codes, values| overwriter.drop_chunk(codes, values));
                self.write_summary(stream.thread, &mut stream.since, overwriter);
            }
            stream.goes_on(is_closed)
        });
    }

    fn write_summary(&mut self, thread: u32, since: &mut Ticks, overwriter: &mut Overwriter) {
        let summary = std::mem::take(&mut overwriter.summary);
        if !summary.codes.is_empty() {
            DEFINITIONS.receive(|definitions| _ = self.blocks.records(definitions));
            *since = self.blocks.events(thread, *since, &summary.codes, &summary.values);
            self.append();
        }
    }

    fn append(&mut self) {
        if self.blocks.bytes().is_empty() {
            return;
        }
        if !self.files.append(self.blocks.bytes()) {
            session::stop_recording();
        }
        self.blocks.clear();
        WRITES.fetch_add(1, Relaxed);
    }
}

fn announce_done(flushes: u32) {
    DONE.store(flushes, SeqCst);
    futex(libc::FUTEX_WAKE, i32::MAX as u32, ptr::null());
}

/// When to write a clock reading. A killed or hanging rank is drawn up to its last event or reading.
#[derive(Default)]
struct SignsOfLife {
    last_event: Duration,
    last_reading: Duration,
}

impl SignsOfLife {
    fn is_due(&mut self, age: Duration, has_new_events: bool) -> bool {
        let interval = if has_new_events {
            self.last_event = age;
            // A killed rank's ticks are never converted far beyond the span over which they were measured.
            self.last_reading.min(RAREST_SIGN)
        } else {
            ((age - self.last_event) / SILENCE_PER_SIGN).min(RAREST_SIGN)
        };
        let is_due = age >= self.last_reading + interval;
        if is_due {
            self.last_reading = age;
        }
        is_due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rank_that_hangs_for_a_day_is_always_seen_lately_and_writes_little() {
        let (mut signs, mut readings) = (SignsOfLife::default(), 0);
        let hangs_at = Duration::from_secs(1000);
        for age in (1..2 * 87_400).map(|drains| DRAIN_PERIOD * drains) {
            readings += u32::from(signs.is_due(age, age <= hangs_at));
            let unseen = age - signs.last_reading.max(signs.last_event);
            assert!(unseen <= age.saturating_sub(hangs_at) / 100, "{unseen:?} at {age:?}");
        }
        assert!(readings < 3500, "{readings}");
    }
}
