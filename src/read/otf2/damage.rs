//! Gathers what is wrong with an archive's files into one problem for each cause.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::wire::Break;
use crate::model::{Problem, ProblemKind, Rank, name_ranks};
use crate::read::wording::name_files;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Broken(Break),
    Senseless,
    LostReceives,
}

type Cases = BTreeMap<Cause, (BTreeSet<PathBuf>, BTreeSet<Rank>)>;

#[derive(Default)]
pub struct Damage(Mutex<Cases>);

impl Damage {
    pub fn note(&self, cause: Cause, file: &Path, rank: Rank) {
        let mut cases = self.0.lock().unwrap();
        let (files, ranks) = cases.entry(cause).or_default();
        files.insert(file.to_owned());
        ranks.insert(rank);
    }

    pub fn take_problems(&self) -> impl Iterator<Item = Problem> {
        std::mem::take(&mut *self.0.lock().unwrap()).into_iter().map(|(cause, (files, ranks))| {
            let (plural, files) = (files.len() > 1, name_files(files.iter().map(PathBuf::as_path)));
            let named = name_ranks(ranks.iter().copied());
            let (kind, message) = match cause {
                Cause::Broken(reason) => {
                    let state = reason.describe(plural);
                    (reason.problem_kind(), format!("{files} {state}, so events of {named} are missing."))
                }
                Cause::Senseless => (
                    ProblemKind::DamagedFile,
                    format!("Records in {files} name things that the archive does not define; they are left out."),
                ),
                Cause::LostReceives => (
                    ProblemKind::LostEvents,
                    format!("The archive lacks the end of some receives of {named}, so some messages have one end only."),
                ),
            };
            Problem::new(kind, message).on(ranks)
        })
    }
}

impl Break {
    /// Continues a sentence that begins with the names of files.
    pub fn describe(&self, plural: bool) -> String {
        let is = if plural { "are" } else { "is" };
        match self {
            Self::Missing => format!("{is} missing"),
            Self::Empty => format!("{is} empty"),
            Self::Cut => format!("{is} cut short"),
            Self::Damaged => format!("{is} damaged"),
            Self::Unreadable(why) => format!("cannot be read ({why})"),
        }
    }

    pub fn problem_kind(&self) -> ProblemKind {
        match self {
            Self::Missing | Self::Unreadable(_) => ProblemKind::MissingFile,
            Self::Empty | Self::Cut => ProblemKind::CutFile,
            Self::Damaged => ProblemKind::DamagedFile,
        }
    }
}
