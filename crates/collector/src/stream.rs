//! A thread's encoded events on their way to the file: a ring of chunks, with one writer and one reader that
//! never wait for each other. The reader can take events from a chunk that is still being filled.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::slice;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use trace_format::{Event, EventSink, MAX_EVENT_CODES, MAX_EVENT_VALUES, Ticks, Value};

#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    /// At least 2.
    pub chunks: usize,
    /// Half for codes and half for values.
    pub chunk_bytes: usize,
}

impl Capacity {
    pub fn codes(self) -> usize {
        (self.chunk_bytes / 2).max(MAX_EVENT_CODES)
    }

    pub fn values(self) -> usize {
        (self.chunk_bytes / 2 / size_of::<Value>()).max(MAX_EVENT_VALUES)
    }
}

/// Memory that costs nothing until it is written.
struct Cells<T>(Box<[MaybeUninit<UnsafeCell<T>>]>);

impl<T> Cells<T> {
    fn start(&self) -> *mut T {
        UnsafeCell::raw_get(self.0.as_ptr().cast())
    }

    /// # Safety
    /// The range must have been written, and must not be written again while the result is in use.
    unsafe fn written(&self, range: Range<u32>) -> &[T] {
        // SAFETY: the caller's promise.
        unsafe { slice::from_raw_parts(self.start().add(range.start as usize), range.len()) }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Fill {
    codes: u32,
    values: u32,
}

struct Chunk {
    codes: Cells<u8>,
    values: Cells<Value>,
    /// A [`Fill`]: up to here it holds whole events.
    published: AtomicU64,
}

struct Ring {
    chunks: Box<[Chunk]>,
    /// How many chunks the writer has left behind; it is filling the next.
    filled: AtomicUsize,
    /// How many of those the reader is done with.
    emptied: AtomicUsize,
}

// SAFETY: the reader touches only what was published to it, and the writer reuses only what was emptied.
unsafe impl Sync for Ring {}

impl Ring {
    fn chunk(&self, number: usize) -> &Chunk {
        &self.chunks[number % self.chunks.len()]
    }
}

pub fn open(capacity: Capacity) -> (Writer, Reader) {
    let chunk = |_| Chunk {
        codes: Cells(Box::new_uninit_slice(capacity.codes())),
        values: Cells(Box::new_uninit_slice(capacity.values())),
        published: AtomicU64::new(0),
    };
    let ring = Arc::new(Ring {
        chunks: (0..capacity.chunks).map(chunk).collect(),
        filled: 0.into(),
        emptied: 0.into(),
    });
    let last = Fill {
        codes: (capacity.codes() - MAX_EVENT_CODES) as u32,
        values: (capacity.values() - MAX_EVENT_VALUES) as u32,
    };
    let writer = Writer {
        cursor: Cursor::new(ring.chunk(0)),
        published: &ring.chunk(0).published,
        last,
        ring: ring.clone(),
    };
    (writer, Reader { ring, taken: Fill::default() })
}

#[derive(Clone, Copy)]
struct Cursor {
    codes: *mut u8,
    values: *mut Value,
    fill: Fill,
}

impl Cursor {
    fn new(chunk: &Chunk) -> Self {
        Self { codes: chunk.codes.start(), values: chunk.values.start(), fill: Fill::default() }
    }
}

impl EventSink for Cursor {
    #[inline(always)]
    fn code(&mut self, byte: u8) {
        // SAFETY: `Writer::push` has checked that the largest event fits, and this part is not published yet.
        unsafe { self.codes.add(self.fill.codes as usize).write(byte) };
        self.fill.codes += 1;
    }

    #[inline(always)]
    fn value(&mut self, value: Value) {
        // SAFETY: as above.
        unsafe { self.values.add(self.fill.values as usize).write(value) };
        self.fill.values += 1;
    }
}

pub struct Writer {
    ring: Arc<Ring>,
    cursor: Cursor,
    published: *const AtomicU64,
    /// The greatest fill at which any event still fits.
    last: Fill,
}

impl Writer {
    #[inline(always)]
    pub fn has_room(&self) -> bool {
        self.cursor.fill.codes <= self.last.codes && self.cursor.fill.values <= self.last.values
    }

    /// Writes and publishes the event, if there is room.
    #[inline(always)]
    pub fn push(&mut self, now: Ticks, event: Event) {
        if self.has_room() {
            // A copy stays in registers, which a field would not while bytes are stored through pointers.
            let mut cursor = self.cursor;
            event.encode(now, &mut cursor);
            self.cursor.fill = cursor.fill;
            // SAFETY: it points into `ring`.
            let published = unsafe { &*self.published };
            published.store(u64::from(cursor.fill.codes) | u64::from(cursor.fill.values) << 32, Release);
        }
    }

    /// How many times [`next_chunk`](Self::next_chunk) would succeed now.
    pub fn free_chunks(&self) -> usize {
        self.ring.chunks.len() - 1 - (self.ring.filled.load(Relaxed) - self.ring.emptied.load(Acquire))
    }

    pub fn next_chunk(&mut self) -> bool {
        let is_free = self.free_chunks() > 0;
        if is_free {
            let filled = self.ring.filled.load(Relaxed) + 1;
            let chunk = self.ring.chunk(filled);
            chunk.published.store(0, Relaxed);
            (self.cursor, self.published) = (Cursor::new(chunk), &chunk.published);
            self.ring.filled.store(filled, Release);
        }
        is_free
    }
}

pub struct Reader {
    ring: Arc<Ring>,
    /// Of the first chunk that is not emptied.
    taken: Fill,
}

impl Reader {
    /// Hands over what has been published, a chunk at a time. The open chunk is included if `all` is set.
    pub fn take(&mut self, all: bool, consume: impl FnMut(&[u8], &[Value])) {
        self.take_up_to(self.ring.filled.load(Acquire), all, consume);
    }

    /// Hands over no more than it takes to leave the writer two free chunks.
    pub fn take_oldest(&mut self, consume: impl FnMut(&[u8], &[Value])) {
        let spared = self.ring.chunks.len().saturating_sub(3);
        self.take_up_to(self.ring.filled.load(Acquire).saturating_sub(spared), false, consume);
    }

    fn take_up_to(&mut self, filled: usize, all: bool, mut consume: impl FnMut(&[u8], &[Value])) {
        for number in self.ring.emptied.load(Relaxed)..filled + usize::from(all) {
            let chunk = self.ring.chunk(number);
            let published = chunk.published.load(Acquire);
            let (from, to) = (self.taken, Fill { codes: published as u32, values: (published >> 32) as u32 });
            if from != to {
                // SAFETY: it was published, and the chunk is not reused before it is marked as emptied below.
                let (codes, values) = unsafe {
                    (chunk.codes.written(from.codes..to.codes), chunk.values.written(from.values..to.values))
                };
                consume(codes, values);
            }
            self.taken = to;
            if number < filled {
                self.taken = Fill::default();
                self.ring.emptied.store(number + 1, Release);
            }
        }
    }

    /// Whether the writer is gone, so that the next [`take`](Self::take) of all is the last to give anything.
    pub fn is_closed(&mut self) -> bool {
        Arc::get_mut(&mut self.ring).is_some()
    }
}

#[cfg(test)]
mod tests {
    use trace_format::EventBuffer;

    use super::*;

    #[test]
    fn a_concurrent_reader_gets_exactly_what_was_written() {
        let (mut writer, mut reader) = open(Capacity { chunks: 3, chunk_bytes: 512 });
        let reading = std::thread::spawn(move || {
            let mut read = EventBuffer::default();
            loop {
                let is_last = reader.is_closed();
                reader.take(is_last || fastrand::bool(), |codes, values| {
                    read.codes.extend(codes);
                    read.values.extend(values);
                });
                if is_last {
                    return read;
                }
                std::thread::yield_now();
            }
        });
        let mut expected = EventBuffer::default();
        for now in 0..20_000 {
            let event = [Event::Leave, Event::Silence { since: 0 }, Event::Lost { events: now << 30 }]
                [now as usize % 3];
            while !writer.has_room() && !writer.next_chunk() {
                std::thread::yield_now();
            }
            writer.push(now, event);
            expected.push(now, event);
        }
        drop(writer);
        let read = reading.join().unwrap();
        assert!(read.codes == expected.codes && read.values == expected.values);
    }
}
