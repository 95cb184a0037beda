//! Where an export goes. It is written in a hidden folder beside its place, and moved there once it is whole.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use flate2::read::GzDecoder;
use tempfile::TempDir;

use super::{ConvertError, Format, chrome, otf2, parquet};
use crate::disk::paths::folder_of;
use crate::read::Reader;

#[derive(Clone, Debug)]
pub struct Destination {
    path: PathBuf,
    pub(super) format: Format,
}

impl Destination {
    /// `None` unless the name has the ending of a format.
    pub fn new(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        let endings = [
            (".otf2", Format::Otf2),
            (".json", Format::Chrome { gzip: false }),
            (".json.gz", Format::Chrome { gzip: true }),
            (".parquet", Format::Parquet),
        ];
        let (stem, format) =
            endings.iter().find_map(|&(ending, format)| Some((name.strip_suffix(ending)?, format)))?;
        // An archive's folder is named by the stem, and libotf2 knows its anchor by the ending in lower case.
        let is_usable =
            !matches!(stem, "" | "." | "..") && (format != Format::Otf2 || path.extension()? == "otf2");
        is_usable.then(|| Self { path: path.components().collect(), format })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The files and folders that make up the export. The one that names it comes last.
    fn parts(&self) -> Vec<PathBuf> {
        match self.format {
            Format::Otf2 => ["", "def", "otf2"].map(|ending| self.path.with_extension(ending)).into(),
            _ => vec![self.path.clone()],
        }
    }

    pub(super) fn failure(&self, cause: io::Error) -> ConvertError {
        ConvertError::Write { path: self.path.clone(), cause }
    }

    /// Refuses to take the place of any file of the trace.
    pub(super) fn spare(&self, trace: &dyn Reader) -> Result<(), ConvertError> {
        for part in self.parts() {
            let Ok(existing) = part.canonicalize() else { continue };
            let is_within =
                |file: &PathBuf| file.canonicalize().is_ok_and(|file| file.starts_with(&existing));
            if trace.files().iter().any(is_within) {
                return Err(ConvertError::OwnFile(part));
            }
        }
        Ok(())
    }

    /// Returns the parts of an earlier export, if they may be replaced.
    pub(super) fn check(&self, replace: bool) -> Result<Vec<PathBuf>, ConvertError> {
        folder_of(&self.path).metadata().map_err(|cause| self.failure(cause))?;
        let mut existing = self.parts();
        existing.retain(|part| part.symlink_metadata().is_ok());
        if let Some(foreign) = existing.iter().rfind(|part| !self.is_exported(part)) {
            return Err(ConvertError::Foreign(foreign.clone()));
        }
        match existing.last() {
            Some(part) if !replace => Err(ConvertError::Exists(part.clone())),
            _ => Ok(existing),
        }
    }

    fn is_exported(&self, part: &Path) -> bool {
        match self.format {
            Format::Chrome { gzip } => first_bytes(part, gzip).is_some_and(|bytes| chrome::is_export(&bytes)),
            Format::Parquet => holds_only(part, Path::new(""), parquet::is_part),
            Format::Otf2 if !first_bytes(&self.path, false).is_some_and(|bytes| otf2::is_export(&bytes)) => {
                false
            }
            Format::Otf2 if part == self.path.with_extension("") => {
                holds_only(part, Path::new(""), otf2::is_part)
            }
            Format::Otf2 => first_bytes(part, false).is_some_and(|bytes| otf2::is_chunked(&bytes)),
        }
    }

    pub(super) fn stage(&self) -> Result<TempDir, ConvertError> {
        let mut builder = tempfile::Builder::new();
        let stage = builder.prefix(".traceanalyzer-").suffix(".tmp").tempdir_in(folder_of(&self.path));
        // The error's own text would name the temporary folder.
        stage.map_err(|cause| self.failure(cause.kind().into()))
    }

    /// The export's path, were it in `folder`.
    pub(super) fn within(&self, folder: &Path) -> PathBuf {
        moved_to(folder, &self.path)
    }

    /// Swaps an earlier export for the one in `stage`. If that fails, the earlier one stays.
    pub(super) fn publish(&self, stage: TempDir, replace: bool) -> Result<(), ConvertError> {
        // Something may have appeared while the export was written.
        let earlier = self.check(replace)?;
        let bin = tempfile::tempdir_in(&stage).map_err(|cause| self.failure(cause))?;
        let away = earlier.into_iter().rev().map(|part| (part.clone(), moved_to(bin.path(), &part)));
        let into_place = self.parts().into_iter().map(|part| (moved_to(stage.path(), &part), part));
        let moves: Vec<_> = away.chain(into_place).collect();
        for (done, (from, to)) in moves.iter().enumerate() {
            if let Err(cause) = fs::rename(from, to) {
                moves[..done].iter().rev().for_each(|(from, to)| _ = fs::rename(to, from));
                return Err(self.failure(cause));
            }
        }
        Ok(())
    }
}

fn moved_to(folder: &Path, part: &Path) -> PathBuf {
    folder.join(part.file_name().expect("a destination has a name"))
}

/// `None` for anything but a regular file, a link included.
fn first_bytes(path: &Path, gzip: bool) -> Option<Vec<u8>> {
    let size = path.symlink_metadata().ok().filter(|about| about.is_file())?.len();
    let file = File::open(path).ok()?;
    let content: Box<dyn Read> =
        if gzip && size > 0 { Box::new(GzDecoder::new(file)) } else { Box::new(file) };
    let mut bytes = Vec::new();
    content.take(256).read_to_end(&mut bytes).ok().map(|_| bytes)
}

/// Whether `folder` is a real folder, and `is_part` accepts the path of each file below it.
fn holds_only(folder: &Path, relative: &Path, is_part: fn(&Path) -> bool) -> bool {
    let is_own = |entry: io::Result<fs::DirEntry>| {
        entry.is_ok_and(|entry| match (entry.file_type(), relative.join(entry.file_name())) {
            (Ok(kind), relative) if kind.is_file() => is_part(&relative),
            (_, relative) => holds_only(&entry.path(), &relative, is_part),
        })
    };
    !folder.is_symlink() && fs::read_dir(folder).is_ok_and(|mut entries| entries.all(is_own))
}
