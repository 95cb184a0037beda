//! Copies, moves and removes the files of a trace, and no others.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::draft::Draft;
use crate::index::Index;
use crate::model::Progress;
use crate::read::native::read_header;
use crate::read::{self, ReadError, Reader};

#[derive(Debug, thiserror::Error)]
pub enum FilesError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("{} is no STF trace; only those can be copied, moved or removed", .0.display())]
    OtherFormat(PathBuf),
    #[error("{} only leads to a trace; to move or remove that, name it: {}", given.display(), trace.display())]
    Indirect { given: PathBuf, trace: PathBuf },
    #[error("the job that writes {} is still running", .0.display())]
    Running(PathBuf),
    #[error("{} exists already; nothing was changed", .0.display())]
    Exists(PathBuf),
    #[error("cannot {verb} {}: {cause}", path.display())]
    Io { verb: &'static str, path: PathBuf, cause: io::Error },
}

fn failed(verb: &'static str, path: &Path) -> impl FnOnce(io::Error) -> FilesError {
    move |cause| FilesError::Io { verb, path: path.to_owned(), cause }
}

pub struct TraceFiles {
    given: PathBuf,
    reader: Box<dyn Reader>,
}

impl TraceFiles {
    pub fn of(trace: &Path) -> Result<Self, ReadError> {
        Ok(Self { given: trace.to_owned(), reader: read::open(trace)? })
    }

    pub fn can_be_packed(&self) -> bool {
        read_header(self.reader.path()).is_ok()
    }

    /// The main file comes first.
    pub fn list(&self) -> Vec<PathBuf> {
        let own = self
            .renamed(self.reader.path())
            .map(|files| files.into_iter().rev().map(|[old, _]| old).collect());
        own.unwrap_or_else(|_| self.reader.files().into_iter().filter(|file| file.is_file()).collect())
    }

    /// Old and new paths. The main file comes last: a trace appears once it is whole, and can be named until it is gone.
    fn renamed(&self, target: &Path) -> Result<Vec<[PathBuf; 2]>, FilesError> {
        let main = self.reader.path();
        let mut files =
            self.reader.companions(target).ok_or_else(|| FilesError::OtherFormat(main.to_owned()))?;
        files.retain(|[old, _]| old.is_file());
        files.sort_by(|a, b| b.cmp(a));
        files.dedup();
        files.push([main.to_owned(), target.to_owned()]);
        Ok(files)
    }

    pub fn copy_to(&self, target: &Path, progress: &Progress) -> Result<(), FilesError> {
        self.duplicate(target, progress, |old, new| copy(old, new, progress))
    }

    /// The old names go only once all the new ones are there.
    pub fn move_to(&self, target: &Path, progress: &Progress) -> Result<(), FilesError> {
        self.check_removal()?;
        let files = self.renamed(self.reader.path())?;
        // A link that is relative would lead nowhere from another folder.
        self.duplicate(target, progress, |old, new| {
            fs::hard_link(old.canonicalize()?, new).or_else(|_| copy(old, new, progress))
        })?;
        self.unlink(&files)
    }

    pub fn remove(&self) -> Result<(), FilesError> {
        self.check_removal()?;
        self.unlink(&self.renamed(self.reader.path())?)
    }

    fn check_removal(&self) -> Result<(), FilesError> {
        let trace = self.reader.path().to_owned();
        if trace != self.given {
            return Err(FilesError::Indirect { given: self.given.clone(), trace });
        }
        #[cfg(target_os = "linux")]
        if File::open(&trace).is_ok_and(|main| super::join::is_being_written(&main)) {
            return Err(FilesError::Running(trace));
        }
        Ok(())
    }

    fn unlink(&self, files: &[[PathBuf; 2]]) -> Result<(), FilesError> {
        Index::remove(self.reader.path());
        let is_own = |file: &&PathBuf| *file == self.reader.path() || self.reader.may_remove(file);
        let mut own = files.iter().map(|[old, _]| old).filter(is_own);
        own.try_for_each(|old| fs::remove_file(old).map_err(failed("remove", old)))
    }

    /// All or nothing.
    fn duplicate(
        &self,
        target: &Path,
        progress: &Progress,
        make: impl Fn(&Path, &Path) -> io::Result<()>,
    ) -> Result<(), FilesError> {
        let name = self.reader.path().file_name().unwrap_or_default();
        let files = self.renamed(&if target.is_dir() { target.join(name) } else { target.to_owned() })?;
        if let Some([_, taken]) = files.iter().rev().find(|[_, new]| new.symlink_metadata().is_ok()) {
            return Err(FilesError::Exists(taken.clone()));
        }
        progress.begin(
            "Copying",
            0.0..1.0,
            files.iter().flat_map(|[old, _]| old.metadata()).map(|it| it.len()).sum(),
        );
        for (position, [old, new]) in files.iter().enumerate() {
            if let Err(cause) = make(old, new) {
                files[..position].iter().for_each(|[_, made]| drop(fs::remove_file(made)));
                return Err(failed("write", new)(cause));
            }
        }
        Ok(())
    }
}

fn copy(old: &Path, new: &Path, progress: &Progress) -> io::Result<()> {
    const AT_ONCE: u64 = 8 << 20;
    let (mut draft, file) = (Draft::new(new, old)?, File::open(old)?);
    while let bytes @ 1.. = io::copy(&mut (&file).take(AT_ONCE), &mut draft.out)? {
        progress.advance(bytes)?;
    }
    draft.publish(false).map(drop)
}
