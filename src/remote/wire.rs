//! What the two ends say to each other: after the server's greeting, frames of a mark, a length and a message.

use std::io::{self, BufRead, ErrorKind, Read, Write};

use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::model::Cancelled;

/// The encoding names no fields, so raise the last number with any change to a message, request or answer.
pub(super) const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), ", protocol 3");
const GREETING: &str = "traceanalyzer serves: ";
/// No text has this byte, so what a login script's background job prints cannot pass for a frame.
const MARK: u8 = 0xff;
/// What login scripts may print before the greeting.
const MOST_NOISE: u64 = 1 << 20;
/// Of a frame, and of a parcel's content. The catalog of a million ranks takes a tenth of this.
const MOST_BYTES: u64 = 1 << 30;

/// Tells the requests that are under way apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Ticket(pub u64);

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Order {
    /// Its answer is the catalog.
    Open {
        path: String,
    },
    Ask {
        kind: String,
        request: Parcel,
        size: Size,
        /// How much of its budget the answer may take.
        percent: u8,
    },
    Cancel,
}

/// How large a list may be. Unlike a picture it cannot be thinned, so it comes whole or not at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Size {
    Any,
    WithinBudget,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Reply {
    /// It comes several times a second, and so also shows that the link is alive.
    Progress {
        stage: String,
        fraction: f32,
    },
    Done(Result<Parcel, Failure>),
}

/// Why a request has no answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Failure {
    #[error("cancelled")]
    Cancelled,
    #[error("the answer takes {0} bytes")]
    TooLarge(u64),
    #[error("{0}")]
    Fault(String),
}

impl Failure {
    pub fn of(cause: impl ToString) -> Self {
        Self::Fault(cause.to_string())
    }
}

impl From<Cancelled> for Failure {
    fn from(_: Cancelled) -> Self {
        Self::Cancelled
    }
}

/// A compressed value.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Parcel(Vec<u8>);

impl Parcel {
    pub fn of(value: &impl Serialize) -> Result<Self, Failure> {
        let bytes =
            postcard::to_stdvec(value).map_err(|cause| Failure::of(format!("cannot send that: {cause}")))?;
        let mut packer = DeflateEncoder::new(Vec::new(), Compression::new(3));
        packer.write_all(&bytes).and_then(|()| packer.finish()).map(Self).map_err(Failure::of)
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }

    pub fn open<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        let mut bytes = Vec::new();
        let unpacked = DeflateDecoder::new(&self.0[..]).take(MOST_BYTES).read_to_end(&mut bytes);
        unpacked.and_then(|_| decode(&bytes)).map_err(Failure::of)
    }
}

pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> io::Result<T> {
    match postcard::take_from_bytes(bytes) {
        Ok((value, [])) => Ok(value),
        _ => Err(garbled()),
    }
}

fn garbled() -> io::Error {
    io::Error::new(ErrorKind::InvalidData, "the two ends of the connection do not understand each other")
}

pub(super) fn greet(out: &mut impl Write) -> io::Result<()> {
    out.write_all(format!("\n{GREETING}{VERSION}\n").as_bytes()).and_then(|()| out.flush())
}

/// The server's version. `None` if there is no greeting.
pub(super) fn await_greeting(input: &mut impl BufRead) -> Option<String> {
    let mut lines = input.take(MOST_NOISE).split(b'\n').map_while(Result::ok);
    lines.find_map(|line| Some(String::from_utf8_lossy(line.strip_prefix(GREETING.as_bytes())?).into()))
}

pub(super) fn send(out: &mut impl Write, ticket: Ticket, message: &impl Serialize) -> io::Result<()> {
    let body = postcard::to_stdvec(&(ticket, message)).map_err(io::Error::other)?;
    let length = u32::try_from(body.len()).map_err(io::Error::other)?;
    out.write_all(&[&[MARK][..], &length.to_le_bytes(), &body].concat()).and_then(|()| out.flush())
}

pub(super) fn receive<M: DeserializeOwned>(input: &mut impl Read) -> io::Result<(Ticket, M)> {
    let (mut head, mut body) = ([0; 5], Vec::new());
    input.read_exact(&mut head)?;
    let [MARK, length @ ..] = head else { return Err(garbled()) };
    let length =
        Some(u32::from_le_bytes(length).into()).filter(|&it| it <= MOST_BYTES).ok_or_else(garbled)?;
    if (input.take(length).read_to_end(&mut body)? as u64) < length {
        return Err(ErrorKind::UnexpectedEof.into());
    }
    decode(&body)
}
