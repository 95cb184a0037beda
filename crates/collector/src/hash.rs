//! Hashes that all ranks agree on, whichever build of the collector each has.

/// Folds `word` into `hash`. For a given `hash`, distinct words give distinct results.
#[inline]
pub fn mix(hash: u64, word: u64) -> u64 {
    let product = (hash.rotate_left(23) ^ word).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ product >> 32
}

pub fn of_words(words: impl IntoIterator<Item = u64>) -> u64 {
    words.into_iter().fold(0, mix)
}

pub fn of_bytes(bytes: impl AsRef<[u8]>) -> u64 {
    of_words(bytes.as_ref().iter().map(|&byte| byte.into()))
}
