//! An open file that the program may close behind our back.

use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;

/// A program that closes all descriptors may have a file of its own under our number by now. So this is
/// checked before each use, and only closed by the end of the process.
pub struct Descriptor {
    file: &'static File,
    identity: (u64, u64),
}

impl Descriptor {
    pub fn new(file: File) -> io::Result<Self> {
        Ok(Self { identity: Self::identify(&file)?, file: Box::leak(Box::new(file)) })
    }

    fn identify(file: &File) -> io::Result<(u64, u64)> {
        file.metadata().map(|metadata| (metadata.dev(), metadata.ino()))
    }

    pub fn get(&self) -> io::Result<&File> {
        match Self::identify(self.file) {
            Ok(identity) if identity == self.identity => Ok(self.file),
            _ => Err(io::Error::other("the program has closed the file")),
        }
    }
}
