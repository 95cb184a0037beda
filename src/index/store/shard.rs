//! One file of the index: appended to by many workers, then sealed and mapped.
//!
//! A sealed shard is its data followed by a little-endian CRC-32 for each page of the data. A page is checked
//! when it is first read, so opening costs the same at any size.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rayon::prelude::*;

use crate::disk::Mapping;

const PAGE: usize = 16 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Damaged;

impl Damaged {
    /// Runs `read`, which stops at the first page that fails its checksum. Unwinding keeps that rare case out
    /// of every signature and inner loop.
    pub fn catch<T>(read: impl FnOnce() -> T) -> Result<T, Self> {
        panic::catch_unwind(AssertUnwindSafe(read))
            .map_err(|payload| if payload.is::<Self>() { Self } else { panic::resume_unwind(payload) })
    }

    /// The same, for shards that others can reach. Pages are checked only once, so whatever was made of a shard
    /// that has changed since, a panic too, counts as damage.
    pub fn catch_among<T>(shards: &[Shard], read: impl FnOnce() -> T) -> Result<T, Self> {
        Self::catch(|| {
            shards.iter().for_each(Shard::expect_unchanged);
            let outcome = panic::catch_unwind(AssertUnwindSafe(read));
            shards.iter().for_each(Shard::expect_unchanged);
            outcome.unwrap_or_else(|payload| panic::resume_unwind(payload))
        })
    }

    #[cold]
    fn raise() -> ! {
        panic::resume_unwind(Box::new(Self))
    }
}

pub struct ShardWriter(Mutex<(BufWriter<File>, u64)>);

impl ShardWriter {
    /// `file` is new, and open for reading and writing.
    pub fn new(file: File) -> Self {
        Self(Mutex::new((BufWriter::with_capacity(256 << 10, file), 0)))
    }

    /// Returns the offset that `bytes` were put at.
    pub fn append(&self, bytes: &[u8]) -> io::Result<u64> {
        let (file, length) = &mut *self.0.lock().unwrap();
        file.write_all(bytes)?;
        Ok(std::mem::replace(length, *length + bytes.len() as u64))
    }

    /// Maps what has been appended so far.
    pub fn snapshot(&self) -> io::Result<Shard> {
        let (file, _) = &mut *self.0.lock().unwrap();
        file.flush()?;
        let map = Mapping::of(file.get_ref())?;
        Ok(Shard::new(map.len(), map, true))
    }

    /// Closes the file, and returns the length of its data.
    pub fn seal(self) -> io::Result<u64> {
        let data = self.snapshot()?.map;
        let checksums: Vec<_> =
            data.par_chunks(PAGE).map(|page| crc32fast::hash(page).to_le_bytes()).collect();
        self.append(checksums.as_flattened())?;
        self.0.lock().unwrap().0.flush()?;
        Ok(data.len() as u64)
    }
}

pub struct Shard {
    map: Mapping,
    data_length: usize,
    checked: Box<[AtomicBool]>,
}

impl Shard {
    fn new(data_length: usize, map: Mapping, trusted: bool) -> Self {
        let checked = (0..data_length.div_ceil(PAGE)).map(|_| AtomicBool::new(trusted)).collect();
        Self { map, data_length, checked }
    }

    /// `None` unless `file` has the length of a shard sealed with `data_length` bytes.
    pub fn open(file: &File, data_length: u64) -> Option<Self> {
        let (map, data_length) = (Mapping::of(file).ok()?, usize::try_from(data_length).ok()?);
        let whole = data_length.checked_add(data_length.div_ceil(PAGE) * 4)? == map.len();
        whole.then(|| Self::new(data_length, map, false))
    }

    /// For a shard whose length is noted nowhere else.
    pub fn open_whole(file: &File) -> Option<Self> {
        let length = file.metadata().ok()?.len();
        Self::open(file, length - length.div_ceil(PAGE as u64 + 4).saturating_mul(4).min(length))
    }

    pub fn data_length(&self) -> u64 {
        self.data_length as u64
    }

    pub fn is_intact(&self) -> bool {
        (0..self.checked.len()).all(|page| self.check(page))
    }

    /// To be called under [`Damaged::catch`].
    pub fn expect_unchanged(&self) {
        if self.map.has_changed() {
            Damaged::raise();
        }
    }

    /// To be called under [`Damaged::catch`].
    #[inline]
    pub fn bytes(&self, offset: u64, length: usize) -> &[u8] {
        let (start, end) = (offset as usize, (offset as usize).saturating_add(length));
        if end > self.data_length {
            Damaged::raise();
        }
        for page in start / PAGE..end.div_ceil(PAGE) {
            if !self.checked[page].load(Relaxed) && !self.check(page) {
                Damaged::raise();
            }
        }
        &self.map[start..end]
    }

    #[cold]
    fn check(&self, page: usize) -> bool {
        let (data, checksums) = self.map.split_at(self.data_length);
        let found = crc32fast::hash(&data[page * PAGE..data.len().min((page + 1) * PAGE)]);
        let intact = checksums[page * 4..][..4] == found.to_le_bytes();
        self.checked[page].store(intact, Relaxed);
        intact
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Seek, SeekFrom};

    use super::*;

    #[test]
    fn only_reads_of_a_damaged_page_fail() {
        let mut file = tempfile::tempfile().unwrap();
        let writer = ShardWriter::new(file.try_clone().unwrap());
        writer.append(&[7; 3 * PAGE]).unwrap();
        let length = writer.seal().unwrap();
        file.seek(SeekFrom::Start(PAGE as u64 + 5)).unwrap();
        file.write_all(&[8]).unwrap();

        let shard = Shard::open(&file, length).unwrap();
        let read = |offset: usize| Damaged::catch(|| shard.bytes(offset as u64, 2).to_vec());
        assert_eq!([0, PAGE - 1, 2 * PAGE].map(read), [Ok(vec![7, 7]), Err(Damaged), Ok(vec![7, 7])]);
    }
}
