//! Joins the files of one of our traces into one.
//!
//! The result gets a run id of its own, so that it never draws in the parts that it was made from.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use trace_format::{Block, BlockKind, BlockWriter, Definition, Header, RankRecord, Record, RunId};

use super::anonymous::Disguise;
use super::draft::Draft;
use super::sources;
use crate::model::{KeptSources, Progress};
use crate::read::native::{NativeTrace, Survey, read_header};
use crate::read::{self, ReadError, Reader};

#[derive(Clone, Copy, Debug, Default)]
pub struct PackOptions {
    /// Replace a file that is there already.
    pub replace: bool,
    /// Leave out host names, folders, the command line and the environment.
    pub anonymous: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum PackError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(
        "{0} was not recorded by traceanalyzer and cannot be packed; to move it, copy all of its files: {0}*"
    )]
    Foreign(String),
    #[error("{} exists already; --force replaces it", .0.display())]
    Exists(PathBuf),
    #[error("{} is not a regular file; name the file to write", .0.display())]
    NotAFile(PathBuf),
    #[error("{} is one of the trace's own files; name another", .0.display())]
    OwnFile(PathBuf),
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
}

/// A trace that can be packed. Making one is quick, so a refusal comes before any long work.
pub struct Packer<'a> {
    trace: NativeTrace,
    output: &'a Path,
    options: PackOptions,
}

impl<'a> Packer<'a> {
    pub fn new(trace: &Path, output: &'a Path, options: PackOptions) -> Result<Self, PackError> {
        let opened = read::open(trace)?;
        if read_header(opened.path()).is_err() {
            return Err(PackError::Foreign(opened.path().display().to_string()));
        }
        if let Ok(existing) = output.canonicalize() {
            let companions = opened.companions(opened.path()).into_iter().flatten().map(|[file, _]| file);
            let mut own = opened.files().into_iter().chain(companions);
            if !existing.is_file() {
                return Err(PackError::NotAFile(output.to_owned()));
            } else if own.any(|file| file.canonicalize().is_ok_and(|it| it == existing)) {
                return Err(PackError::OwnFile(output.to_owned()));
            }
        }
        if output.symlink_metadata().is_ok() && !options.replace {
            return Err(PackError::Exists(output.to_owned()));
        }
        Ok(Self { trace: NativeTrace::open(opened.path())?, output, options })
    }

    /// Writes the file, with `kept` in it, and returns its size.
    pub fn write(self, kept: &KeptSources, progress: &Progress) -> Result<u64, PackError> {
        let survey = self.trace.survey();
        if let Some((path, error)) = survey.first_unreadable() {
            return Err(
                ReadError::Io { path: path.to_owned(), cause: io::Error::other(error.to_string()) }.into()
            );
        }
        self.trace.check_unchanged()?;
        let write = || {
            let mut draft = Draft::new(self.output, self.trace.path())?;
            self.write_to(&survey, kept, &mut draft.out, progress)?;
            self.trace.check_unchanged().map_err(io::Error::other)?;
            draft.publish(self.options.replace)
        };
        write().map_err(|cause| PackError::Write { path: self.output.to_owned(), cause })
    }

    fn write_to(
        &self,
        survey: &Survey<'_>,
        kept: &KeptSources,
        out: &mut impl Write,
        progress: &Progress,
    ) -> io::Result<()> {
        let run = RunId(RandomState::new().hash_one(self.trace.header.run));
        let mut header = Header { run, ..self.trace.header.clone() };
        let mut kept = sources::records(kept);
        let mut disguise = self.options.anonymous.then(|| disguise_for(survey));
        if let Some(disguise) = &mut disguise {
            disguise.header(&mut header);
            kept.iter_mut().for_each(|record| disguise.kept(record));
        }
        out.write_all(&header.encode())?;
        sources::write_blocks(run, &kept, out)?;

        let mut scratch = Vec::new();
        progress.begin("Packing", 0.0..1.0, survey.ranks.len() as u64);
        for (rank, blocks) in &survey.ranks {
            progress.advance(1)?;
            let mut writer = BlockWriter::new(run, rank.0);
            for (missing, block) in blocks.iter() {
                progress.check()?;
                writer.skip(missing);
                match &mut disguise {
                    None => writer.copy(&block),
                    // There is no telling what a damaged block holds, so it becomes a lost one.
                    Some(disguise) => {
                        add_disguised(block, disguise, &mut writer, &mut scratch)
                            .unwrap_or_else(|_| writer.skip(1));
                    }
                }
                out.write_all(writer.bytes())?;
                writer.clear();
            }
        }
        Ok(())
    }
}

fn disguise_for(survey: &Survey<'_>) -> Disguise {
    let (mut disguise, mut scratch) = (Disguise::default(), Vec::new());
    for block in survey.ranks.values().flat_map(|blocks| blocks.life()) {
        for record in block.records(&mut scratch).into_iter().flatten().flatten() {
            if let RankRecord::Start(start) = record {
                disguise.learn_host(&start.host);
            }
        }
    }
    disguise
}

/// Leaves out blocks and records of later versions, which could hold anything.
fn add_disguised(
    block: Block<'_>,
    disguise: &mut Disguise,
    writer: &mut BlockWriter,
    scratch: &mut Vec<u8>,
) -> Result<(), trace_format::Error> {
    fn all<R: Record>(block: Block<'_>, scratch: &mut Vec<u8>) -> Result<Vec<R>, trace_format::Error> {
        block.records(scratch)?.collect()
    }
    match block.kind {
        BlockKind::EVENTS => block.events(scratch).map(|_| writer.copy(&block)),
        BlockKind::RANK => {
            let mut records = all(block, scratch)?;
            records.retain_mut(|record| disguise.rank_record(record));
            writer.records(&records)
        }
        BlockKind::DEFINITIONS => {
            let mut records: Vec<Definition> = all(block, scratch)?;
            records.iter_mut().for_each(|record| disguise.definition(record));
            writer.records(&records)
        }
        _ => Ok(()),
    }
}
