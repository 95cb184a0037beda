//! Unsigned LEB128, and fixed-width fields.

use crate::Error;

pub const MAX_BYTES: usize = 10;

#[inline(always)]
pub fn put(mut number: u64, mut put_byte: impl FnMut(u8)) {
    while number >= 0x80 {
        put_byte(number as u8 | 0x80);
        number >>= 7;
    }
    put_byte(number as u8);
}

#[inline(always)]
pub fn take(input: &mut &[u8]) -> Result<u64, Error> {
    let (number, rest) = match **input {
        [low @ ..0x80, ref rest @ ..] => (u64::from(low), rest),
        [low, high @ ..0x80, ref rest @ ..] => (u64::from(low & 0x7f) | u64::from(high) << 7, rest),
        _ => take_long(input).ok_or(Error::Malformed)?,
    };
    *input = rest;
    Ok(number)
}

fn take_long(input: &[u8]) -> Option<(u64, &[u8])> {
    let mut number = 0;
    for (position, &byte) in input.iter().take(MAX_BYTES).enumerate() {
        number |= u64::from(byte & 0x7f) << (7 * position);
        if byte < 0x80 {
            return Some((number, &input[position + 1..]));
        }
    }
    None
}

/// Takes a length, and that many bytes.
pub fn take_bytes<'a>(input: &mut &'a [u8]) -> Result<&'a [u8], Error> {
    let length = usize::try_from(take(input)?).map_err(|_| Error::Malformed)?;
    input.split_off(..length).ok_or(Error::Malformed)
}

pub fn take_array<const N: usize>(input: &mut &[u8]) -> Option<[u8; N]> {
    let (array, rest) = input.split_first_chunk()?;
    *input = rest;
    Some(*array)
}

pub fn take_u32(input: &mut &[u8]) -> Option<u32> {
    take_array(input).map(u32::from_le_bytes)
}

pub fn take_u64(input: &mut &[u8]) -> Option<u64> {
    take_array(input).map(u64::from_le_bytes)
}
