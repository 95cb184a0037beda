//! The lines of a text file that may be compressed with gzip.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use crate::disk::open_regular;
use crate::model::limits::{Excess, MAX_LINE, most_unpacked};

const BUFFER_BYTES: usize = 1 << 16;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub struct Lines {
    text: Box<dyn BufRead + Send>,
    /// Shares its position with the file under `text`.
    file: File,
    line: Vec<u8>,
    number: u64,
}

pub struct Line<'a> {
    /// Without white space at either end.
    pub text: &'a [u8],
    /// From 1.
    pub number: u64,
    /// False for a last line with no line break, which may have been longer.
    pub is_ended: bool,
}

/// Fails where a plain [`Read::take`] would pass for the file's end.
struct Unpacked<R> {
    text: R,
    left: u64,
}

impl<R: Read> Read for Unpacked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.text.read(buffer)?;
        let left = self.left.checked_sub(length as u64);
        self.left = left.ok_or_else(|| io::Error::other(format!("it {}", Excess::Compression)))?;
        Ok(length)
    }
}

impl Lines {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = open_regular(path)?;
        let mut stored = BufReader::with_capacity(BUFFER_BYTES, file.try_clone()?);
        let text: Box<dyn BufRead + Send> = if stored.fill_buf()?.starts_with(&[0x1F, 0x8B]) {
            let left = most_unpacked(file.metadata()?.len());
            Box::new(BufReader::with_capacity(
                BUFFER_BYTES,
                Unpacked { text: MultiGzDecoder::new(stored), left },
            ))
        } else {
            Box::new(stored)
        };
        Ok(Self { text, file, line: Vec::new(), number: 0 })
    }

    pub fn begins_with(self, mark: &[u8]) -> bool {
        let mut start = Vec::new();
        // What came before an error still tells the format.
        let _ = self.text.take((BYTE_ORDER_MARK.len() + mark.len()) as u64).read_to_end(&mut start);
        start.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&start).starts_with(mark)
    }

    pub fn next(&mut self) -> io::Result<Option<Line<'_>>> {
        self.line.clear();
        let length = self.text.by_ref().take(MAX_LINE.0 + 1).read_until(b'\n', &mut self.line)?;
        self.number += 1;
        if length as u64 > MAX_LINE.0 {
            return Err(io::Error::other(format!("line {} is longer than {MAX_LINE}", self.number)));
        }
        let text = self.line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&self.line).trim_ascii();
        Ok((length > 0).then(|| Line { text, number: self.number, is_ended: self.line.ends_with(b"\n") }))
    }

    /// How much of the file, as stored, has been read.
    pub fn position(&mut self) -> u64 {
        self.file.stream_position().unwrap_or(0)
    }
}
