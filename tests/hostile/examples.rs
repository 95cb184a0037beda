//! One small trace of each format and form, and the samples.

use std::fs;
use std::path::{Path, PathBuf};

use traceanalyzer::model::{Progress, TimeSpan};
use traceanalyzer::query::Trace;
use traceanalyzer::write::{Converter, Destination};

use crate::common::{Scratch, project_file};
use crate::intel_writer::IntelFiles;
use crate::paraver_writer::{self, PRV, gzip};

#[derive(Clone, Debug)]
pub enum Example {
    Parts,
    Packed,
    Intel,
    Otf2,
    Paraver,
    CompressedParaver,
    Sample(PathBuf),
}

impl Example {
    pub const SMALL: [Self; 6] =
        [Self::Parts, Self::Packed, Self::Intel, Self::Otf2, Self::Paraver, Self::CompressedParaver];

    pub fn all() -> impl Iterator<Item = Self> {
        let files = files_in(&project_file("sample-traces")).into_iter();
        let samples = files.filter(|file| file.extension().is_some_and(|ending| ending == "stf"));
        Self::SMALL.into_iter().chain(samples.map(Self::Sample))
    }

    /// Returns the main file, whose name is `stem` and the format's ending.
    pub fn write(&self, scratch: &Scratch, stem: &str) -> PathBuf {
        let (frozen, name) = (project_file("tests/readers/versions/1"), format!("{stem}.stf"));
        match self {
            Self::Parts => {
                for file in files_in(&frozen) {
                    if let Some(suffix) = file.file_name().unwrap().to_str().unwrap().strip_prefix("app.stf")
                    {
                        scratch.write(format!("{name}{suffix}"), fs::read(&file).unwrap());
                    }
                }
                scratch.join(name)
            }
            Self::Packed => scratch.write(name, fs::read(frozen.join("packed.stf")).unwrap()),
            Self::Sample(file) => scratch.write(name, fs::read(file).unwrap()),
            Self::Intel => IntelFiles::example().write(scratch, &name),
            Self::Paraver => paraver_writer::write(scratch, &format!("{stem}.prv"), PRV),
            Self::CompressedParaver => {
                paraver_writer::write(scratch, &format!("{stem}.prv.gz"), gzip(PRV.as_bytes()))
            }
            Self::Otf2 => {
                let (elsewhere, anchor) = (Scratch::new(), scratch.join(format!("{stem}.otf2")));
                let original = Self::Packed.write(&elsewhere, "app");
                fs::create_dir_all(anchor.parent().unwrap()).unwrap();
                let converter = Converter::new(&original, Destination::new(&anchor).unwrap(), false).unwrap();
                converter.write(&open(&original), TimeSpan::ALL, &Progress::default()).unwrap();
                anchor
            }
        }
    }
}

#[track_caller]
pub fn open(path: &Path) -> Trace {
    Trace::open(path, &Progress::default()).unwrap_or_else(|error| panic!("{error}"))
}

/// At any depth, sorted.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> =
        paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect();
    files.sort();
    files
}
