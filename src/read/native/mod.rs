//! Our own format. The `trace_format` crate knows its bytes, and `docs/format.md` describes them.

mod clocks;
mod convert;
mod fates;
mod files;
mod kept;
mod lives;
mod names;
mod operations;
mod rank;
mod strand;
mod survey;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use trace_format::{Header, SOURCES_PART};

use clocks::Clock;
use fates::Fates;
pub use files::{main_file_of, read_header};
use lives::Life;
use names::CommunicatorClaims;
use rank::RankPart;
use survey::MappedFile;
pub use survey::Survey;

use super::{Part, ReadError, Reader, Sink, Stopped};
use crate::disk::paths::file_name;
use crate::model::{
    Batch, CLOCKS_NOTE, ClockCorrection, KeptSources, MeasuredClock, Problem, ProblemKind, Rank, Registry,
    Silence, Time, name_ranks,
};

pub struct NativeTrace {
    path: PathBuf,
    pub header: Header,
    header_bytes: usize,
    data_parts: Vec<PathBuf>,
    sources_part: Option<PathBuf>,
    /// Mapped on first use, so never before the index takes its fingerprint of files that may still grow.
    mapped: OnceLock<Vec<MappedFile>>,
    fates: Fates,
}

impl NativeTrace {
    /// `path` is the file with the header.
    pub fn open(path: &Path) -> Result<Self, ReadError> {
        let (header, header_bytes) = read_header(path)?;
        ReadError::check_ranks(path, header.ranks.into())?;
        // In a folder that cannot be listed, a packed trace still opens, and any other lacks its ranks.
        let mut parts = files::find_parts(path, header.run).unwrap_or_default();
        Ok(Self {
            path: path.to_owned(),
            header,
            header_bytes,
            sources_part: parts.remove(SOURCES_PART),
            data_parts: parts.into_values().collect(),
            mapped: OnceLock::new(),
            fates: Fates::default(),
        })
    }

    pub fn survey(&self) -> Survey<'_> {
        let map = |path: PathBuf| {
            let start = if path == self.path { self.header_bytes } else { 0 };
            MappedFile { bytes: files::map(&path), path, start }
        };
        Survey::of(self.mapped.get_or_init(|| self.files().into_iter().map(map).collect()), &self.header)
    }

    /// Whether each rank that has begun to write has said how it ended.
    pub fn has_ended(&self) -> bool {
        Life::of_all(&self.survey()).values().all(|life| life.ending.is_some())
    }

    /// Fails if a file has been cut or overwritten since it was mapped, or if the main file is another by now.
    pub fn check_unchanged(&self) -> Result<(), ReadError> {
        for MappedFile { path, bytes, .. } in self.mapped.get().into_iter().flatten() {
            let Ok(bytes) = bytes else { continue };
            let is_other_run = || !Header::decode(bytes).is_ok_and(|(header, _)| header == self.header);
            if bytes.has_changed() || (*path == self.path && is_other_run()) {
                return Err(ReadError::unreadable(path, "was cut or replaced while it was being read"));
            }
        }
        Ok(())
    }

    fn describe_run(&self, lives: &BTreeMap<Rank, Life>, registry: &Registry) {
        let mut seen = BTreeSet::new();
        let program = ("Program".to_owned(), self.header.program.clone());
        let of_ranks = lives.values().flat_map(|life| &life.notes);
        for note @ (label, text) in [&program].into_iter().chain(&self.header.notes).chain(of_ranks) {
            if !text.is_empty() && seen.insert(note) {
                registry.note(label, text);
            }
        }
        for (&rank, life) in lives {
            registry.thread(rank, 0);
            life.totals.values().for_each(|it| registry.statistic(convert::statistic(rank, it, registry)));
            life.start.iter().for_each(|start| registry.set_host(rank, &start.host));
        }
    }

    fn missing_ranks(&self, missing: &[Rank], has_blocks: bool) -> Problem {
        let name = file_name(&self.path);
        let problem = if has_blocks {
            let ranks = name_ranks(missing.iter().copied());
            let causes = "one of the trace's files is missing or damaged, or nothing was recorded there";
            Problem::new(ProblemKind::MissingRank, format!("There is no data for {ranks}: {causes}."))
        } else {
            let parts = format!("{name}.{}.*", self.header.run);
            let message = format!("{name} has no data: its files {parts} are missing, or are still empty.");
            Problem::new(ProblemKind::MissingFile, message)
        };
        problem.on(missing.iter().copied())
    }
}

impl Reader for NativeTrace {
    fn path(&self) -> &Path {
        &self.path
    }

    fn files(&self) -> Vec<PathBuf> {
        [&self.path].into_iter().chain(&self.data_parts).cloned().collect()
    }

    fn companions(&self, renamed: &Path) -> Option<Vec<[PathBuf; 2]>> {
        Some(files::companions(&self.path, self.header.run, renamed))
    }

    fn rank_count(&self) -> u32 {
        self.header.ranks
    }

    fn kept_sources(&self) -> KeptSources {
        let mut kept = KeptSources::default();
        let part = self.sources_part.iter().map(|part| (part, 0));
        for (path, start) in [(&self.path, self.header_bytes)].into_iter().chain(part) {
            if let Ok(file) = files::map(path) {
                kept::add_sources(file.get(start..).unwrap_or_default(), self.header.run, &mut kept);
            }
        }
        kept
    }

    fn parts<'a>(&'a self, registry: &'a Registry) -> Result<Vec<Box<dyn Part + 'a>>, ReadError> {
        self.corrected_parts(registry, &[])
    }

    fn measured_clocks(&self) -> Vec<MeasuredClock> {
        clocks::measured(&Life::of_all(&self.survey()))
    }

    fn corrected_parts<'a>(
        &'a self,
        registry: &'a Registry,
        corrections: &[ClockCorrection],
    ) -> Result<Vec<Box<dyn Part + 'a>>, ReadError> {
        let survey = self.survey();
        self.check_unchanged()?;
        survey.unpacking.check().map_err(|excess| ReadError::beyond_limits(&self.path, excess))?;
        let mut lives = Life::of_all(&survey);
        let mut clocks = clocks::by_rank(&lives, corrections);
        self.describe_run(&lives, registry);
        if let Some(agreement) = clocks::describe_agreement(&lives, &clocks, corrections) {
            registry.note(CLOCKS_NOTE, &agreement);
        }

        let missing: Vec<_> =
            (0..self.header.ranks).map(Rank).filter(|it| !clocks.contains_key(it)).collect();
        let absent = (!missing.is_empty()).then(|| self.missing_ranks(&missing, !lives.is_empty()));
        for problem in survey.problems().into_iter().chain(absent).chain(unsynchronised(&lives, &clocks)) {
            registry.report(problem);
        }

        let claims = Arc::new(CommunicatorClaims::default());
        let mut parts: Vec<Box<dyn Part>> = vec![Box::new(MissingRanks(missing))];
        for (rank, blocks) in survey.ranks {
            if let Some((life, clock)) = lives.remove(&rank).zip(clocks.remove(&rank)) {
                let claims = claims.clone();
                parts.push(Box::new(RankPart { trace: self, registry, claims, rank, blocks, life, clock }));
            }
        }
        Ok(parts)
    }

    fn finish(&self, registry: &Registry) {
        self.fates.take_problems().for_each(|problem| registry.report(problem));
        if let Err(error) = self.check_unchanged() {
            let message = format!("{error}, so events are missing; open the trace again.");
            registry.report(Problem::new(ProblemKind::CutFile, message));
        }
    }
}

fn unsynchronised(lives: &BTreeMap<Rank, Life>, clocks: &BTreeMap<Rank, Clock>) -> Option<Problem> {
    let starts = || lives.values().filter_map(|life| life.start.as_ref());
    let first = starts().next()?;
    let spans_nodes = starts().any(|start| start.clock != first.clock && start.host != first.host);
    let ranks: Vec<_> =
        clocks.iter().filter(|(_, it)| !it.is_synchronised()).map(|(&rank, _)| rank).collect();
    (spans_nodes && !ranks.is_empty()).then(|| {
        let message = format!(
            "The clocks of {} were not synchronised, so times on different nodes agree only as well as the \
             nodes' wall clocks.",
            name_ranks(ranks.iter().copied())
        );
        Problem::new(ProblemKind::UnsynchronisedClocks, message).on(ranks)
    })
}

/// Tells the index not to blame the program for messages to and from ranks that left no data.
struct MissingRanks(Vec<Rank>);

impl Part for MissingRanks {
    fn size(&self) -> u64 {
        0
    }

    fn read(self: Box<Self>, sink: &mut Sink<'_>) -> Result<(), Stopped> {
        let silences = self.0.into_iter().map(|rank| Silence { rank, since: Time::ZERO }).collect();
        sink(&mut Batch { silences, ..Batch::default() })
    }
}
