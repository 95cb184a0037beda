//! Remembers what a location's ids stand for. Every event asks, so small ids are not even hashed.

use rustc_hash::FxHashMap;

/// An id is small below this, or below so many times the number of those that were not.
const SMALL_IDS: usize = 1024;
const SLOTS_AN_ID: usize = 64;

/// An id may also be known to stand for nothing.
pub struct Known<T> {
    small: Vec<Option<Option<T>>>,
    large: FxHashMap<u32, Option<T>>,
}

impl<T> Default for Known<T> {
    fn default() -> Self {
        Self { small: Vec::new(), large: FxHashMap::default() }
    }
}

impl<T> Known<T> {
    #[inline(always)]
    pub fn get(&mut self, id: u32, look_up: impl FnOnce() -> Option<T>) -> Option<&T> {
        if matches!(self.small.get(id as usize), Some(Some(_))) {
            return self.small[id as usize].as_ref()?.as_ref();
        }
        self.get_slowly(id, look_up)
    }

    #[inline(never)]
    fn get_slowly(&mut self, id: u32, look_up: impl FnOnce() -> Option<T>) -> Option<&T> {
        if id as usize >= SMALL_IDS + SLOTS_AN_ID * self.large.len() {
            return self.large.entry(id).or_insert_with(look_up).as_ref();
        }
        self.small.resize_with(self.small.len().max(id as usize + 1), || None);
        self.small[id as usize].insert(look_up()).as_ref()
    }
}
