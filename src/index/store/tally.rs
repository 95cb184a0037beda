//! Sums and maxima by key.

use rustc_hash::FxHashMap;

/// So many of a key's values are sums, which wrap, so that signed values add up too. Any others are maxima.
pub const SUMMED: usize = 6;

/// Keys are found without hashing if they are below this, or below so many times the number of entries ever made,
/// up to a limit.
const SMALL_KEYS: u64 = if cfg!(test) { 8 } else { 512 };
const SLOTS_A_KEY: u64 = if cfg!(test) { 2 } else { 64 };
const MOST_SLOTS: u64 = 1 << 22;
const NO_ENTRY: u32 = u32::MAX;
const RECENT: usize = 32;

/// Where `key` belongs in a cache of `SIZE` entries, a power of two.
#[inline(always)]
pub fn cache_place<const SIZE: usize>(key: u64) -> usize {
    (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - SIZE.ilog2())) as usize
}

/// A key whose values are all zero is not listed.
#[derive(Clone, Default)]
pub struct Tally<const N: usize> {
    entries: Vec<(u64, [u64; N])>,
    /// Where each key's entry is. `large` has those beyond the end of `small`.
    small: Vec<u32>,
    large: FxHashMap<u64, u32>,
    /// Where the entries of some large keys were last found.
    recent: [u32; RECENT],
    additions: u64,
    cleared: u64,
}

impl<const N: usize> Tally<N> {
    /// It may be given only the first values.
    #[inline(always)]
    pub fn add<const GIVEN: usize>(&mut self, key: u64, values: [u64; GIVEN]) {
        self.additions += 1;
        let known = if key < self.small.len() as u64 {
            self.small[key as usize]
        } else {
            self.recent[cache_place::<RECENT>(key)]
        };
        let mut entry = known as usize;
        if self.entries.get(entry).is_none_or(|(held, _)| *held != key) {
            entry = self.find_or_make(key);
        }
        for (column, total) in self.entries[entry].1[..GIVEN].iter_mut().enumerate() {
            *total =
                if column < SUMMED { total.wrapping_add(values[column]) } else { values[column].max(*total) };
        }
    }

    #[inline(never)]
    fn find_or_make(&mut self, key: u64) -> usize {
        if key >= self.small.len() as u64
            && key < MOST_SLOTS.min(SMALL_KEYS + SLOTS_A_KEY * (self.cleared + self.keys()))
        {
            self.widen(key as usize + 1);
        }
        let entry = if key < self.small.len() as u64 {
            &mut self.small[key as usize]
        } else {
            self.large.entry(key).or_insert(NO_ENTRY)
        };
        if *entry == NO_ENTRY {
            *entry = self.entries.len() as u32;
            self.entries.push((key, [0; N]));
        }
        self.recent[cache_place::<RECENT>(key)] = *entry;
        *entry as usize
    }

    #[cold]
    fn widen(&mut self, length: usize) {
        let small = &mut self.small;
        small.resize(length.next_power_of_two(), NO_ENTRY);
        for (key, entry) in self.large.extract_if(|&key, _| key < length.next_power_of_two() as u64) {
            small[key as usize] = entry;
        }
    }

    pub fn absorb(&mut self, other: &Self) {
        let additions = self.additions + other.additions;
        other.entries.iter().for_each(|&(key, sums)| self.add(key, sums));
        self.additions = additions;
    }

    /// Only for a tally without maxima.
    pub(super) fn subtract(&mut self, other: &Self) {
        other.entries.iter().for_each(|&(key, sums)| self.add(key, sums.map(u64::wrapping_neg)));
    }

    /// In the order in which the keys came.
    pub fn iter(&self) -> impl Iterator<Item = (u64, [u64; N])> {
        self.entries.iter().copied().filter(|(_, sums)| sums.iter().any(|&sum| sum != 0))
    }

    /// Like [`Self::iter`], with the keys whose values are all zero.
    pub fn entries(&self) -> &[(u64, [u64; N])] {
        &self.entries
    }

    pub(super) fn keys(&self) -> u64 {
        self.entries.len() as u64
    }

    pub(super) fn additions(&self) -> u64 {
        self.additions
    }

    pub(super) fn clear(&mut self) {
        self.cleared += self.keys();
        for (key, _) in self.entries.drain(..) {
            if key < self.small.len() as u64 {
                self.small[key as usize] = NO_ENTRY;
            }
        }
        self.large.clear();
        self.additions = 0;
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn sums_equal_those_of_a_map_however_the_keys_are_spread() {
        let (mut random, mut tally) = (fastrand::Rng::with_seed(1), Tally::default());
        for bits in (0..12).chain([40, 64]) {
            let mut expected = BTreeMap::<u64, [u64; 7]>::new();
            for _ in 0..3000 {
                let (key, value) = (random.u64(..).unbounded_shr(64 - bits), random.u64(1..99));
                tally.add(key, [value, 0, 0, 0, 0, 0, value]);
                let [sum, .., most] = expected.entry(key).or_default();
                (*sum, *most) = (*sum + value, value.max(*most));
            }
            let mut found: Vec<_> = tally.iter().collect();
            found.sort();
            assert_eq!(found, Vec::from_iter(expected));
            tally.clear();
        }
    }
}
