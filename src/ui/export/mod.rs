//! Saves charts as pictures and tables, from the window or without one.

mod headless;
mod png;
mod snapshot;
mod svg;

use std::path::{Path, PathBuf};

pub use self::headless::{Drawing, RenderError, render};
pub use self::snapshot::Snapshot;
use crate::write::Table;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Png,
    Svg,
    Csv,
}

impl Format {
    pub const ALL: [Self; 3] = [Self::Png, Self::Svg, Self::Csv];

    pub fn extension(self) -> &'static str {
        match self {
            Self::Png => "png",
            Self::Svg => "svg",
            Self::Csv => "csv",
        }
    }

    pub fn of(path: &Path) -> Option<Self> {
        let extension = path.extension()?;
        Self::ALL.into_iter().find(|format| extension.eq_ignore_ascii_case(format.extension()))
    }
}

#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {cause}", path.display())]
pub struct SaveError {
    path: PathBuf,
    cause: String,
}

pub enum Export {
    Png(Snapshot),
    Svg(Snapshot),
    Csv(Table),
}

impl Export {
    pub fn picture(snapshot: Snapshot, format: Format) -> Self {
        if format == Format::Svg { Self::Svg(snapshot) } else { Self::Png(snapshot) }
    }

    pub fn format(&self) -> Format {
        match self {
            Self::Png(_) => Format::Png,
            Self::Svg(_) => Format::Svg,
            Self::Csv(_) => Format::Csv,
        }
    }

    /// Takes a while, so it belongs on a worker. It replaces only a file of its own kind, so never a trace.
    pub fn save(&self, path: &Path) -> Result<(), SaveError> {
        let failed = |cause: String| SaveError { path: path.to_owned(), cause };
        if Format::of(path) != Some(self.format()) && path.exists() {
            return Err(failed(format!("it exists, and is no .{} file", self.format().extension())));
        }
        std::fs::write(path, self.encode()).map_err(|cause| failed(cause.to_string()))
    }

    fn encode(&self) -> Vec<u8> {
        match self {
            Self::Png(snapshot) => png::encode(&png::rasterise(snapshot)),
            Self::Svg(snapshot) => svg::document(snapshot).into_bytes(),
            Self::Csv(table) => table.to_text(b',').into_bytes(),
        }
    }
}
