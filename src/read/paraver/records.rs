//! Turns lines into numbers, on a thread of its own, while the caller makes sense of earlier ones.

use std::io;
use std::mem::take;
use std::ops::Range;
use std::sync::mpsc::{SyncSender, sync_channel};

use super::text::Lines;
use crate::read::Stopped;

const CHUNK_TEXT_BYTES: usize = 1 << 18;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    State,
    Events,
    Message,
    Communicator,
    /// The comment that Paraver's cutter leaves.
    Excerpt,
    Senseless,
}

pub struct Record {
    pub kind: Kind,
    pub line: u64,
    pub is_ended: bool,
    pub fields: Range<usize>,
}

#[derive(Default)]
pub struct Chunk {
    pub records: Vec<Record>,
    /// The fields of all records. A negative one is in two's complement.
    pub fields: Vec<u64>,
    /// How much of the file has been read with this chunk.
    pub position: u64,
}

/// Hands over all records that follow. The inner result says how the file ended.
pub fn read(
    lines: Lines,
    mut take_chunk: impl FnMut(Chunk) -> Result<(), Stopped>,
) -> Result<io::Result<()>, Stopped> {
    std::thread::scope(|scope| {
        let (sender, receiver) = sync_channel(2);
        let parser = scope.spawn(move || parse(lines, &sender));
        receiver.into_iter().try_for_each(&mut take_chunk)?;
        Ok(parser.join().expect("parsing does not panic"))
    })
}

fn parse(mut lines: Lines, sender: &SyncSender<Chunk>) -> io::Result<()> {
    let (mut chunk, mut text_bytes) = (Chunk::default(), 0);
    let outcome = loop {
        let line = match lines.next() {
            Ok(Some(line)) => line,
            end => break end.map(drop),
        };
        let first = chunk.fields.len();
        if let Some(kind) = parse_line(line.text, &mut chunk.fields) {
            let fields = first..chunk.fields.len();
            chunk.records.push(Record { kind, line: line.number, is_ended: line.is_ended, fields });
        }
        text_bytes += line.text.len() + 1;
        if text_bytes >= CHUNK_TEXT_BYTES {
            (chunk.position, text_bytes) = (lines.position(), 0);
            if sender.send(take(&mut chunk)).is_err() {
                return Ok(());
            }
        }
    };
    chunk.position = lines.position();
    // Nobody listens once the caller has stopped.
    let _ = sender.send(chunk);
    outcome
}

/// `None` for a line that has no bearing on what is shown.
fn parse_line(text: &[u8], fields: &mut Vec<u64>) -> Option<Kind> {
    let (kind, rest) = match text {
        [b'1', b':', rest @ ..] => (Kind::State, rest),
        [b'2', b':', rest @ ..] => (Kind::Events, rest),
        [b'3', b':', rest @ ..] => (Kind::Message, rest),
        [b'c' | b'C', b':', rest @ ..] => (Kind::Communicator, rest),
        [b'#', comment @ ..] => {
            return (comment.split(|&byte| byte == b':').nth(1) == Some(b"CUTTER")).then_some(Kind::Excerpt);
        }
        // Inter-communicators, and a record for collectives that Paraver itself passes over.
        [] | [b'i' | b'I' | b'4', b':', ..] => return None,
        _ => return Some(Kind::Senseless),
    };
    Some(parse_fields(rest, fields).map_or(Kind::Senseless, |()| kind))
}

fn parse_fields(mut text: &[u8], fields: &mut Vec<u64>) -> Option<()> {
    loop {
        let unsigned = text.strip_prefix(b"-");
        let digits = unsigned.unwrap_or(text);
        let (mut rest, mut value) = (digits, 0u64);
        while let [digit @ b'0'..=b'9', after @ ..] = rest {
            (rest, value) = (after, value.checked_mul(10)?.checked_add((digit - b'0').into())?);
        }
        if rest.len() == digits.len() {
            return None;
        }
        fields.push(if unsigned.is_some() { value.wrapping_neg() } else { value });
        match rest {
            [] => return Some(()),
            [b':', after @ ..] => text = after,
            _ => return None,
        }
    }
}
