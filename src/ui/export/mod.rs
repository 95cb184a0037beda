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
    /// With the format that is offered first.
    Picture(Snapshot, Format),
    Csv(Table),
}

impl Export {
    pub fn format(&self) -> Format {
        match self {
            Self::Picture(_, format) => *format,
            Self::Csv(_) => Format::Csv,
        }
    }

    /// Takes a while, so it belongs on a worker. It replaces only a file of its own kind, so never a trace.
    pub fn save(&self, path: &Path) -> Result<(), SaveError> {
        let failed = |cause: String| SaveError { path: path.to_owned(), cause };
        let own = self.format().extension();
        let bytes = match (self, Format::of(path).unwrap_or(self.format())) {
            _ if Format::of(path).is_none() && path.exists() => {
                return Err(failed(format!("it exists, and is no .{own} file")));
            }
            (Self::Picture(snapshot, _), Format::Png) => png::encode(&png::rasterise(snapshot)),
            (Self::Picture(snapshot, _), Format::Svg) => svg::document(snapshot).into_bytes(),
            (Self::Csv(table), Format::Csv) => table.to_text(b',').into_bytes(),
            _ => return Err(failed(format!("give a name that ends in .{own}"))),
        };
        std::fs::write(path, bytes).map_err(|cause| failed(cause.to_string()))
    }
}
