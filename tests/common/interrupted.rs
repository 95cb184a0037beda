//! A trace to which something happens while it is read.

use std::path::{Path, PathBuf};

use traceanalyzer::model::Registry;
use traceanalyzer::read::{Part, ReadError, Reader};

/// Calls its function once the reader has laid out its parts, and before it decodes them.
pub struct Interrupted<'a>(pub Box<dyn Reader>, pub &'a (dyn Fn() + Sync));

impl Reader for Interrupted<'_> {
    fn path(&self) -> &Path {
        self.0.path()
    }

    fn files(&self) -> Vec<PathBuf> {
        self.0.files()
    }

    fn rank_count(&self) -> u32 {
        self.0.rank_count()
    }

    fn parts<'a>(&'a self, registry: &'a Registry) -> Result<Vec<Box<dyn Part + 'a>>, ReadError> {
        self.0.parts(registry).inspect(|_| (self.1)())
    }

    fn finish(&self, registry: &Registry) {
        self.0.finish(registry);
    }
}
