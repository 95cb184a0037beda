//! Gathers what befell the ranks into one problem for each cause.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use trace_format::{Ending, Omission};

use crate::model::{Moment, Problem, ProblemKind, Rank, RankEnd, ThreadId, name_ranks};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    /// There is no word of its end.
    Vanished,
    Aborted(i32),
    Signalled(i32),
    Exited,
    Deadlocked,
    LostBlocks,
    DroppedEvents,
    Omitted(Omission),
    Undefined,
}

impl Fate {
    pub fn unfinished(ending: Option<Ending>) -> Self {
        match ending {
            Some(Ending::Abort(code)) => Self::Aborted(code),
            Some(Ending::Signal(signal)) => Self::Signalled(signal),
            Some(Ending::Exit) => Self::Exited,
            Some(Ending::Deadlock) => Self::Deadlocked,
            Some(Ending::Finalized) | None => Self::Vanished,
        }
    }

    fn describe(self, ranks: &str) -> (ProblemKind, String) {
        use ProblemKind::{DamagedFile, LostEvents, UnfinishedRank};
        const UNMATCHED: &str = "that time counts as not recorded, and later messages are not matched";
        match self {
            Self::Vanished => (
                UnfinishedRank,
                format!(
                    "The trace has no end for {ranks}: the job was killed, is still running, or could not write."
                ),
            ),
            Self::Aborted(code) => {
                (UnfinishedRank, format!("MPI_Abort was called on {ranks}, with error code {code}."))
            }
            Self::Signalled(signal) => (UnfinishedRank, format!("{} ended {ranks}.", signal_name(signal))),
            Self::Exited => (UnfinishedRank, format!("The program exited without MPI_Finalize on {ranks}.")),
            Self::Deadlocked => (
                UnfinishedRank,
                format!("All ranks were stuck for longer than DEADLOCK-TIMEOUT, so {ranks} ended the job."),
            ),
            Self::LostBlocks => {
                (LostEvents, format!("Some data of {ranks} is lost or damaged; {UNMATCHED}."))
            }
            Self::DroppedEvents => {
                (LostEvents, format!("The collector had to drop events of {ranks}; {UNMATCHED}."))
            }
            Self::Omitted(what) => {
                let what = match what {
                    Omission::EventsBeforeInit => "Some events before MPI_Init",
                    Omission::Threads => "Some threads",
                };
                let remedy = "raise MEM-MAXBLOCKS to record them";
                (LostEvents, format!("{what} found no room in the collector's memory on {ranks}; {remedy}."))
            }
            Self::Undefined => (
                DamagedFile,
                format!("Definitions of {ranks} are lost, so some calls have no name or no messages."),
            ),
        }
    }
}

pub fn rank_end(ending: Option<Ending>) -> Option<RankEnd> {
    Some(match ending {
        Some(Ending::Finalized) => return None,
        Some(Ending::Abort(_)) => RankEnd::Aborted,
        Some(Ending::Exit) => RankEnd::Exited,
        // SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE and SIGSEGV are the program's own doing.
        Some(Ending::Signal(4..=8 | 11)) => RankEnd::Crashed,
        Some(Ending::Signal(_) | Ending::Deadlock) | None => RankEnd::Stopped,
    })
}

/// The numbers are those of Linux, where the collector runs, whatever system reads the trace.
fn signal_name(signal: i32) -> String {
    let name = match signal {
        1 => "SIGHUP",
        2 => "SIGINT",
        3 => "SIGQUIT",
        4 => "SIGILL",
        5 => "SIGTRAP",
        6 => "SIGABRT",
        7 => "SIGBUS",
        8 => "SIGFPE",
        10 => "SIGUSR1",
        11 => "SIGSEGV",
        12 => "SIGUSR2",
        13 => "SIGPIPE",
        14 => "SIGALRM",
        15 => "SIGTERM",
        24 => "SIGXCPU",
        25 => "SIGXFSZ",
        _ => return format!("Signal {signal}"),
    };
    format!("Signal {signal} ({name})")
}

#[derive(Default)]
pub struct Fates(Mutex<BTreeMap<Fate, Cases>>);

#[derive(Default)]
struct Cases {
    ranks: BTreeSet<Rank>,
    first_places: BTreeMap<ThreadId, Moment>,
}

impl Fates {
    pub fn note(&self, fate: Fate, rank: Rank, place: Option<Moment>) {
        let mut fates = self.0.lock().unwrap();
        let cases = fates.entry(fate).or_default();
        cases.ranks.insert(rank);
        if let Some(place) = place {
            cases.first_places.entry(place.thread).or_insert(place);
        }
    }

    pub fn take_problems(&self) -> impl Iterator<Item = Problem> {
        std::mem::take(&mut *self.0.lock().unwrap()).into_iter().map(|(fate, cases)| {
            let (kind, message) = fate.describe(&name_ranks(cases.ranks.iter().copied()));
            Problem::new(kind, message).on(cases.ranks).at(cases.first_places.into_values())
        })
    }
}
