//! Walks the heads of all blocks, and sorts the blocks by rank.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use trace_format::{Block, BlockKind, Blocks, Header, Piece};

use crate::disk::Mapping;
use crate::model::limits::{Excess, most_unpacked};
use crate::model::{Problem, ProblemKind, Rank};
use crate::read::wording::name_files;

pub struct MappedFile {
    pub path: PathBuf,
    pub bytes: io::Result<Mapping>,
    /// Where its blocks begin.
    pub start: usize,
}

/// Adds up blocks, to tell whether they unpack to more than they may.
#[derive(Clone, Copy, Default)]
pub struct Unpacking {
    stored: u64,
    unpacked: u64,
}

impl Unpacking {
    pub fn add(&mut self, block: &Block<'_>) {
        self.stored += block.bytes.len() as u64;
        self.unpacked += block.unpacked_bytes() as u64;
    }

    pub fn check(self) -> Result<(), Excess> {
        if self.unpacked <= most_unpacked(self.stored) { Ok(()) } else { Err(Excess::Compression) }
    }
}

/// The blocks of one rank. A long run has millions, so only their places are kept.
#[derive(Default)]
pub struct RankBlocks<'a> {
    /// With their sequence numbers, ascending.
    all: Vec<(u64, &'a [u8])>,
    /// Those of kind `RANK`.
    life: Vec<(u64, &'a [u8])>,
}

impl<'a> RankBlocks<'a> {
    /// Each block in order, with the number of blocks that are missing just before it.
    pub fn iter(&self) -> impl Iterator<Item = (u64, Block<'a>)> {
        let mut expected = 0;
        self.all.iter().filter_map(move |&(sequence, bytes)| {
            let block = Block::parse(bytes)?;
            Some((sequence - std::mem::replace(&mut expected, sequence.saturating_add(1)), block))
        })
    }

    pub fn life(&self) -> impl Iterator<Item = Block<'a>> {
        self.life.iter().filter_map(|(_, bytes)| Block::parse(bytes))
    }

    pub fn bytes(&self) -> u64 {
        self.all.iter().map(|(_, bytes)| bytes.len() as u64).sum()
    }
}

#[derive(Default)]
pub struct Survey<'a> {
    pub ranks: BTreeMap<Rank, RankBlocks<'a>>,
    pub unpacking: Unpacking,
    cut: Vec<&'a Path>,
    torn: Vec<&'a Path>,
    unreadable: Vec<(&'a Path, &'a io::Error)>,
}

impl<'a> Survey<'a> {
    pub fn of(files: &'a [MappedFile], header: &Header) -> Self {
        let surveys = files.par_iter().map(|file| Self::of_file(file, header));
        let mut survey = surveys.reduce(Self::default, Self::join);
        for blocks in survey.ranks.values_mut().flat_map(|rank| [&mut rank.all, &mut rank.life]) {
            blocks.sort_by_key(|&(sequence, _)| sequence);
            blocks.dedup_by_key(|&mut (sequence, _)| sequence);
        }
        survey
    }

    fn of_file(file: &'a MappedFile, header: &Header) -> Self {
        let mut survey = Self::default();
        let bytes = match &file.bytes {
            Ok(bytes) => bytes.get(file.start..).unwrap_or_default(),
            Err(error) => return Self { unreadable: vec![(&file.path, error)], ..survey },
        };
        for piece in Blocks::new(bytes, header.run) {
            match piece {
                Piece::Block(block) if block.kind == BlockKind::SOURCES => {}
                Piece::Block(block) if block.rank < header.ranks => {
                    survey.unpacking.add(&block);
                    let rank = survey.ranks.entry(Rank(block.rank)).or_default();
                    rank.all.push((block.sequence, block.bytes));
                    rank.life
                        .extend((block.kind == BlockKind::RANK).then_some((block.sequence, block.bytes)));
                }
                Piece::Torn(range) if range.end == bytes.len() => survey.cut = vec![&file.path],
                _ => survey.torn = vec![&file.path],
            }
        }
        survey
    }

    fn join(mut self, other: Self) -> Self {
        for (rank, blocks) in other.ranks {
            let joined = self.ranks.entry(rank).or_default();
            joined.all.extend(blocks.all);
            joined.life.extend(blocks.life);
        }
        self.unpacking.stored += other.unpacking.stored;
        self.unpacking.unpacked += other.unpacking.unpacked;
        self.cut.extend(other.cut);
        self.torn.extend(other.torn);
        self.unreadable.extend(other.unreadable);
        self
    }

    /// A file that is there and cannot be read, with the reason.
    pub fn first_unreadable(&self) -> Option<(&'a Path, &'a io::Error)> {
        self.unreadable.first().copied()
    }

    /// What is wrong with the files. What that cost each rank shows when it is decoded.
    pub fn problems(&self) -> Vec<Problem> {
        let about = |files: &[&Path], kind, state: &str| {
            let verb = if files.len() == 1 { "is" } else { "are" };
            let message = format!("{} {verb} {state}.", name_files(files.iter().copied()));
            (!files.is_empty()).then(|| Problem::new(kind, message))
        };
        let unreadable = self.first_unreadable().and_then(|(_, error)| {
            let files: Vec<_> = self.unreadable.iter().map(|&(file, _)| file).collect();
            about(&files, ProblemKind::MissingFile, &format!("unreadable: {error}"))
        });
        let cut = about(&self.cut, ProblemKind::CutFile, "cut short, or still being written");
        let torn =
            about(&self.torn, ProblemKind::DamagedFile, "torn or damaged in places, which are skipped");
        [unreadable, cut, torn].into_iter().flatten().collect()
    }
}
