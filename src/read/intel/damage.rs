//! Gathers what is wrong with a trace's files into one problem for each cause.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::Holds;
use super::records::Break;
use crate::model::{Count, Problem, ProblemKind, Rank, name_ranks};
use crate::read::wording::name_files;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Missing(Holds),
    Unreadable(Holds, String),
    Cut(Holds),
    Damaged(Holds),
    Senseless,
    UndefinedFunctions,
    /// With the name of the record type.
    Unsupported(String),
}

impl Cause {
    pub fn of(reason: Break, holds: Holds) -> Self {
        match reason {
            Break::Cut => Self::Cut(holds),
            Break::Damaged => Self::Damaged(holds),
            Break::Io(error) if error.kind() == io::ErrorKind::NotFound => Self::Missing(holds),
            Break::Io(error) => Self::Unreadable(holds, error.to_string()),
        }
    }

    fn loses(&self) -> Option<Holds> {
        match *self {
            Self::Missing(holds) | Self::Unreadable(holds, _) | Self::Cut(holds) | Self::Damaged(holds) => {
                Some(holds)
            }
            _ => None,
        }
    }
}

/// How many messages and collectives a trace holds, or should.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub messages: u64,
    pub collectives: u64,
}

#[derive(Default)]
pub struct Damage(Mutex<Found>);

#[derive(Default)]
struct Found {
    cases: BTreeMap<Cause, (BTreeSet<PathBuf>, BTreeSet<Rank>)>,
    /// `None` in a process that has read only calls.
    read: Option<Totals>,
}

impl Damage {
    pub fn note(&self, cause: Cause, file: &Path, concerned: impl IntoIterator<Item = Rank>) {
        let mut found = self.0.lock().unwrap();
        let (files, ranks) = found.cases.entry(cause).or_default();
        files.insert(file.to_owned());
        ranks.extend(concerned);
    }

    pub fn count(&self, messages: u64, collectives: u64) {
        let mut found = self.0.lock().unwrap();
        let read = found.read.get_or_insert_default();
        read.messages += messages;
        read.collectives += collectives;
    }

    /// Files have no end mark, so only the collector's own totals show a cut between two records.
    pub fn take_problems(&self, written: Totals) -> Vec<Problem> {
        let Found { cases, read } = std::mem::take(&mut *self.0.lock().unwrap());
        let read = read.unwrap_or(written);
        let counts = [
            (Holds::Messages, read.messages, written.messages),
            (Holds::Collectives, read.collectives, written.collectives),
        ];
        let explained = |holds| cases.keys().any(|cause| cause.loses() == Some(holds));
        let short = counts.into_iter().filter(|&(holds, read, written)| read < written && !explained(holds));
        let short = short.map(|(holds, read, written)| {
            let (read, written, what) = (Count(read), Count(written), holds.noun());
            let message = format!("The trace holds {read} of the {written} {what} that were recorded.");
            Problem::new(ProblemKind::CutFile, message)
        });
        cases.iter().map(|(cause, (files, ranks))| describe(cause, files, ranks)).chain(short).collect()
    }
}

fn describe(cause: &Cause, files: &BTreeSet<PathBuf>, ranks: &BTreeSet<Rank>) -> Problem {
    let (is, holds, calls) =
        if files.len() == 1 { ("is", "holds", "calls") } else { ("are", "hold", "call") };
    let files = name_files(files.iter().map(PathBuf::as_path));
    let lost = |what: &Holds| match ranks.is_empty() {
        true => what.noun().to_owned(),
        false => format!("{} of {}", what.noun(), name_ranks(ranks.iter().copied())),
    };
    let (kind, message) = match cause {
        Cause::Missing(what) => {
            (ProblemKind::MissingFile, format!("{files} {is} missing, so the {} are unknown.", lost(what)))
        }
        Cause::Unreadable(what, why) => (
            ProblemKind::MissingFile,
            format!("{files} cannot be read, so {} are missing: {why}.", lost(what)),
        ),
        Cause::Cut(what) => {
            (ProblemKind::CutFile, format!("{files} {is} cut short, so later {} are missing.", lost(what)))
        }
        Cause::Damaged(what) => (
            ProblemKind::DamagedFile,
            format!("{files} {is} damaged, so the {} after the damage are missing.", lost(what)),
        ),
        Cause::Senseless => (
            ProblemKind::DamagedFile,
            format!("{files} {holds} records that do not fit the trace's definitions; they are left out."),
        ),
        Cause::UndefinedFunctions => (
            ProblemKind::DamagedFile,
            format!(
                "{files} {calls} functions whose definitions are lost; their time counts as not recorded."
            ),
        ),
        Cause::Unsupported(record) => (
            ProblemKind::Unsupported,
            format!("{files} {holds} records of the kind “{record}”, which cannot be read and are left out."),
        ),
    };
    Problem::new(kind, message).on(ranks.iter().copied())
}
