//! Keeps copies of the program's binaries in the user's cache, so that its lines can be found after a
//! rebuild.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Seek};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::thread::JoinHandle;
use std::time::{Duration, Instant, SystemTime};
use std::{env, mem};

use object::read::elf::ElfFile64;
use object::{NativeEndian, Object, ReadCache};
use trace_format::{Module, binary_cache, binary_key, cached_debug_path};

use crate::files::Lock;
use crate::guest;

const CACHE_BYTES: u64 = 2 << 30;
/// How long the end of a very short run is put off for a copy that is under way.
const GRACE: Duration = Duration::from_millis(500);

static COPYING: Mutex<Vec<JoinHandle<()>>> = Mutex::new(Vec::new());

/// Copies the binary, which can be read at `readable` and belongs at `path`, in the background.
pub fn keep(readable: PathBuf, path: PathBuf, module: Module) {
    let Some(cache) = binary_cache(|name| env::var_os(name)) else { return };
    let work = move || _ = copy_binary(&cache, &readable, &path, &module);
    guest::lock(&COPYING).extend(guest::spawn("traceanalyzer", work));
}

pub fn wait_for_copies() {
    let copying = COPYING.try_lock().map(|mut copying| mem::take(&mut *copying)).unwrap_or_default();
    let start = Instant::now();
    while !copying.iter().all(JoinHandle::is_finished) && start.elapsed() < GRACE {
        std::thread::sleep(Duration::from_millis(1));
    }
}

pub fn modified_ns(metadata: &fs::Metadata) -> i64 {
    metadata.mtime().saturating_mul(1_000_000_000).saturating_add(metadata.mtime_nsec())
}

fn copy_binary(cache: &Path, readable: &Path, path: &Path, module: &Module) -> Option<()> {
    let file = File::open(readable).ok()?;
    let (metadata, contents) = (file.metadata().ok()?, ReadCache::new(&file));
    let elf = ElfFile64::<NativeEndian, _>::parse(&contents).ok()?;
    let key = binary_key(elf.build_id().ok()?.unwrap_or_default(), metadata.len(), modified_ns(&metadata));
    // Otherwise it has been rebuilt already.
    (key == module.cache_key()).then_some(())?;
    DirBuilder::new().recursive(true).mode(0o700).create(cache).ok()?;
    let copy = cache.join(key);
    let _ = copy_once(&file, &copy);

    let debug_file = debug_file(path, elf.gnu_debuglink().ok()??.0)?;
    copy_once(&File::open(debug_file).ok()?, &cached_debug_path(&copy)).ok()
}

/// The file beside the binary at `path` that its debug link names.
pub fn debug_file(path: &Path, link: &[u8]) -> Option<PathBuf> {
    let name = Path::new(OsStr::from_bytes(link)).file_name()?;
    let places = [path.with_file_name(name), path.with_file_name(".debug").join(name)];
    places.into_iter().find(|place| place.is_file() && place != path)
}

/// Every rank tries, and the one that gets the lock on the unfinished copy makes it.
fn copy_once(mut source: &File, copy: &Path) -> io::Result<()> {
    let bytes = source.metadata()?.len();
    // A stripped binary has the build id of the whole one, and must not displace it.
    let is_there = || fs::metadata(copy).is_ok_and(|copy| copy.len() >= bytes);
    if is_there() {
        return File::open(copy)?.set_modified(SystemTime::now());
    }
    if bytes > CACHE_BYTES / 2 {
        return Ok(());
    }
    let unfinished = copy.with_added_extension("unfinished");
    let mut target =
        File::options().write(true).create(true).truncate(false).mode(0o600).open(&unfinished)?;
    if !Lock::Copying.try_take(&target)? || fs::metadata(&unfinished)?.ino() != target.metadata()?.ino() {
        return Ok(());
    }
    let mut write = || {
        make_room(copy.parent().unwrap_or(copy), CACHE_BYTES - bytes)?;
        target.set_len(0)?;
        source.rewind()?;
        io::copy(&mut source, &mut target)?;
        fs::rename(&unfinished, copy)
    };
    if is_there() || write().is_err() { fs::remove_file(&unfinished) } else { Ok(()) }
}

/// Removes the files that were used longest ago, until at most `limit` bytes are left.
fn make_room(cache: &Path, limit: u64) -> io::Result<()> {
    let describe = |entry: fs::DirEntry| {
        entry.metadata().ok().map(|file| (modified_ns(&file), file.len(), entry.path()))
    };
    let mut files: Vec<_> = fs::read_dir(cache)?.flatten().filter_map(describe).collect();
    files.sort();
    let mut kept = 0;
    for (_, bytes, path) in files.into_iter().rev() {
        kept += bytes;
        if kept > limit {
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_copies_make_room() {
        let cache = tempfile::tempdir().unwrap();
        for (name, age) in [("old", 30), ("new", 10), ("middle", 20)] {
            let file = File::create(cache.path().join(name)).unwrap();
            file.set_len(100).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(age)).unwrap();
        }
        make_room(cache.path(), 250).unwrap();
        assert_eq!(
            ["old", "middle", "new"].map(|name| cache.path().join(name).exists()),
            [false, true, true]
        );
    }
}
