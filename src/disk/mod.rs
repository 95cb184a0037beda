//! Opens and maps files that could be anything, a pipe or a device too, and that others may change meanwhile.

#[cfg(unix)]
mod bus_errors;
mod mapping;
pub mod paths;

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

pub use mapping::Mapping;

/// Opening a named pipe would wait for a writer, and a device may act on being opened, or never end.
pub fn open_regular(path: &Path) -> io::Result<File> {
    let refusal = || io::Error::other("it is not a regular file");
    if !path.metadata()?.is_file() {
        return Err(refusal());
    }
    let mut options = File::options();
    // A pipe may have taken its place since, and some of the kernel's own files block too.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
    let file = options.read(true).open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(refusal()) }
}

pub fn first_bytes(path: &Path, most: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open_regular(path)?.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = paths::folder_of(path);
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}
