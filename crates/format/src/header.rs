//! The start of `app.stf`.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Error, varint};

pub const MAGIC: [u8; 8] = *b"\x89STF-TA\n";

/// Raised only by a change that older readers cannot skip.
pub const VERSION: u32 = 1;

/// Tells the files and blocks of one run from those of any other. Prints as 16 hex digits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RunId(pub u64);

impl fmt::Display for RunId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:016x}", self.0)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    pub run: RunId,
    /// The size of `MPI_COMM_WORLD`.
    pub ranks: u32,
    pub program: String,
    /// Nanoseconds since the Unix epoch, for people to read. Event times do not count from it.
    pub started_ns: i64,
    /// Facts about the run, as (label, text).
    pub notes: Vec<(String, String)>,
}

impl Header {
    pub fn encode(&self) -> Vec<u8> {
        let body = postcard::to_stdvec(self).expect("plain data serialises");
        let fields = [VERSION, body.len() as u32, crc32fast::hash(&body)].map(u32::to_le_bytes);
        [&MAGIC, fields.as_flattened(), &body].concat()
    }

    /// The header at the start of `file`, and its length. Blocks may follow it.
    pub fn decode(file: &[u8]) -> Result<(Self, usize), Error> {
        let Some(mut rest) = file.strip_prefix(&MAGIC) else {
            return Err(if !file.is_empty() && MAGIC.starts_with(file) {
                Error::Cut
            } else {
                Error::Foreign
            });
        };
        let mut field = || varint::take_u32(&mut rest).ok_or(Error::Cut);
        match field()? {
            0 => return Err(Error::Malformed),
            1..=VERSION => {}
            newer => return Err(Error::Newer(newer)),
        }
        let (length, checksum) = (field()?, field()?);
        let body = rest.split_off(..length as usize).ok_or(Error::Cut)?;
        if crc32fast::hash(body) != checksum {
            return Err(Error::Checksum);
        }
        Ok((postcard::from_bytes(body).map_err(|_| Error::Malformed)?, file.len() - rest.len()))
    }
}
