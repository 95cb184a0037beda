//! The sample traces, built in so that an installed program has them too.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::disk::write_atomically;

pub struct Sample {
    pub title: &'static str,
    pub remark: &'static str,
    file: &'static str,
    bytes: &'static [u8],
}

pub static SAMPLES: [Sample; 2] = [
    Sample {
        title: "Poisson solver with MPI_Sendrecv",
        remark: "Each rank waits for its neighbour: a staircase",
        file: "poisson_sendrecv.stf",
        bytes: include_bytes!("../../sample-traces/poisson_sendrecv.stf"),
    },
    Sample {
        title: "Poisson solver, non-blocking",
        remark: "The same program with the exchange mended",
        file: "poisson_nonblocking.stf",
        bytes: include_bytes!("../../sample-traces/poisson_nonblocking.stf"),
    },
];

impl Sample {
    pub fn path_in(&self, cache: &Path) -> PathBuf {
        cache.join("samples").join(self.file)
    }

    /// Leaves an intact copy untouched, so that its index stays fresh.
    pub fn unpack_to(&self, path: &Path) -> io::Result<()> {
        if fs::read(path).is_ok_and(|bytes| bytes == self.bytes) {
            Ok(())
        } else {
            write_atomically(path, self.bytes)
        }
    }
}
