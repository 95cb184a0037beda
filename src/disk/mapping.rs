//! A mapped file that may be cut or overwritten, as `cp` does to its target.

use std::fs::File;
use std::io;
use std::ops::Deref;

use memmap2::Mmap;

const TAIL_BYTES: usize = 64;

/// What was read from it counts only if it has not [changed](Self::has_changed) afterwards.
pub struct Mapping {
    /// Before `map`, so that it ends first.
    #[cfg(unix)]
    watch: super::bus_errors::Watch,
    map: Mmap,
    tail: Vec<u8>,
}

impl Mapping {
    pub fn of(file: &File) -> io::Result<Self> {
        // SAFETY: we only ever append to, rename or unlink the files that we map. Should another program
        // change one, its pages stay readable thanks to the watch, and all readers check their bounds.
        let map = unsafe { Mmap::map(file) }?;
        Ok(Self {
            #[cfg(unix)]
            watch: super::bus_errors::Watch::over(&map),
            tail: map[map.len().saturating_sub(TAIL_BYTES)..].to_vec(),
            map,
        })
    }

    /// Whether the file was cut, or got other contents. Appending is no change. This takes no system call,
    /// since one that asks for a file's size is slow on a parallel file system.
    pub fn has_changed(&self) -> bool {
        let has_other_tail = !std::hint::black_box(&self.map[..]).ends_with(&self.tail);
        #[cfg(unix)]
        if self.watch.was_hit() {
            return true;
        }
        has_other_tail
    }
}

impl Deref for Mapping {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.map
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::FileExt;

    use super::*;

    #[test]
    fn a_file_that_is_cut_or_replaced_stays_readable_and_says_so() {
        const LENGTH: usize = 1 << 18;
        type Change = fn(&File) -> io::Result<()>;
        let changes: [(Change, bool); 5] = [
            (|file| file.write_all_at(&[8; 99], LENGTH as u64), false),
            (|file| file.set_len(0), true),
            (|file| file.set_len(LENGTH as u64 / 2), true),
            (|file| file.set_len(LENGTH as u64 - 1), true),
            (|file| file.set_len(0).and_then(|()| file.write_all_at(&vec![8; LENGTH], 0)), true),
        ];
        for (change, is_a_change) in changes {
            let file = tempfile::tempfile().unwrap();
            file.write_all_at(&vec![7; LENGTH], 0).unwrap();
            let mapping = Mapping::of(&file).unwrap();
            change(&file).unwrap();
            let is_as_it_was = mapping.iter().all(|&byte| byte == 7);
            assert_eq!((mapping.has_changed(), is_as_it_was), (is_a_change, !is_a_change));
        }
    }
}
