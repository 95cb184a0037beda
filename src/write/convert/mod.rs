//! Writes a trace, or a time window of it, in the format of another tool.

mod chrome;
mod destination;
mod excerpt;
mod ideal;
mod marks;
mod otf2;
mod parquet;
mod sort;
mod text;

use std::io;
use std::path::{Path, PathBuf};

pub use destination::Destination;
use excerpt::Excerpt;
pub use ideal::write_ideal;
pub use text::Listing;

use crate::model::{Cancelled, Nanos, Progress, Time, TimeSpan};
use crate::query::{DamagedIndex, Trace};
use crate::read::{self, ReadError};

/// How each format names the program that wrote it.
const CREATOR: &str = env!("CARGO_PKG_NAME");
const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Format {
    Otf2,
    Chrome { gzip: bool },
    Parquet,
}

#[derive(Debug, thiserror::Error)]
pub enum ConvertError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    Damaged(#[from] DamagedIndex),
    #[error("{} exists already; --force replaces it", .0.display())]
    Exists(PathBuf),
    #[error("{} is in the way, and is no earlier export; move it, or choose another name", .0.display())]
    Foreign(PathBuf),
    #[error("{} belongs to the trace itself; choose another name", .0.display())]
    OwnFile(PathBuf),
    #[error("the window lies outside the run, which lasts from {start} to {end}")]
    OutsideRun { start: Nanos, end: Nanos },
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

pub struct Converted {
    pub bytes: u64,
    /// Those left out because they cross an edge of the window.
    pub cut_messages: u64,
    pub cut_collectives: u64,
}

/// A conversion that may go ahead. Making one is quick, so a refusal comes before any long work.
pub struct Converter {
    destination: Destination,
    replace: bool,
}

impl Converter {
    pub fn new(trace: &Path, destination: Destination, replace: bool) -> Result<Self, ConvertError> {
        destination.spare(&*read::open(trace)?)?;
        destination.check(replace)?;
        Ok(Self { destination, replace })
    }

    pub fn write(
        self,
        trace: &Trace,
        window: TimeSpan,
        progress: &Progress,
    ) -> Result<Converted, ConvertError> {
        let Self { destination, replace } = self;
        let excerpt = Excerpt::new(trace, window, progress);
        let run = trace.catalog().span;
        if !excerpt.overlaps(run) {
            return Err(ConvertError::OutsideRun {
                start: run.start - Time::ZERO,
                end: run.end - Time::ZERO,
            });
        }
        let stage = destination.stage()?;
        let path = destination.within(stage.path());
        let written = trace.index.checked(|| match destination.format {
            Format::Otf2 => otf2::write(&excerpt, &path),
            Format::Chrome { gzip } => chrome::write(&excerpt, &path, gzip),
            Format::Parquet => parquet::write(&excerpt, &path),
        });
        progress.check()?;
        let bytes = written.map_err(|_| DamagedIndex)?.map_err(|cause| destination.failure(cause))?;
        destination.publish(stage, replace)?;
        let (cut_messages, cut_collectives) = excerpt.cut();
        Ok(Converted { bytes, cut_messages, cut_collectives })
    }
}
