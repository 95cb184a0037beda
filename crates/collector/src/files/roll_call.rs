//! Decides whether the ranks compare their clocks over MPI, which would hang unless all of them take part.
//!
//! A rank answers the roll call by writing its start into the trace, and is then bound by the verdict. That
//! is a symbolic link, which only one rank can create and which appears with its content. The trace's creator
//! proposes to compare once it has heard every rank; any rank may propose not to.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use trace_format::RankRecord;

use super::{Listener, meeting};
use crate::guest;

const COMPARE: &str = "compare";
const SKIP: &str = "skip";

pub struct RollCall {
    verdict: PathBuf,
    ranks: u32,
}

impl RollCall {
    pub(super) fn new(meeting: &Path, ranks: u32) -> Self {
        Self { verdict: meeting::verdict_path(meeting), ranks }
    }

    /// Ranks leave `MPI_Init` together, but a file system takes its time over many of them.
    fn patience(&self) -> Duration {
        Duration::from_secs(5) + Duration::from_millis(2) * self.ranks
    }

    /// Only counts for sure before this rank has answered.
    pub fn refuse(&self) {
        // Where there are no links, any file says no.
        let _ = symlink(SKIP, &self.verdict).or_else(|_| File::create_new(&self.verdict).map(drop));
    }

    /// For the trace's creator.
    pub(super) fn hold(&self, mut listener: Listener) -> bool {
        let (start, mut clocks) = (Instant::now(), BTreeMap::new());
        while clocks.len() < self.ranks as usize && self.read().is_none() {
            if start.elapsed() > self.patience() {
                self.tell_of_absent(&clocks);
                self.refuse();
                return false;
            }
            meeting::pause(start);
            for (rank, record) in listener.news() {
                if let RankRecord::Start(start) = record {
                    clocks.insert(rank, start.clock);
                }
            }
        }
        let is_needed = clocks.values().collect::<BTreeSet<_>>().len() > 1;
        // A process that was held up must not decide after the others have given up.
        let compares = is_needed && clocks.len() == self.ranks as usize && start.elapsed() < self.patience();
        if !compares || symlink(COMPARE, &self.verdict).is_err() {
            self.refuse();
        }
        compares && self.read() == Some(true)
    }

    /// For all other ranks.
    pub(super) fn await_verdict(&self) -> bool {
        let start = Instant::now();
        while start.elapsed() < self.patience() * 2 {
            if let Some(compares) = self.read() {
                return compares;
            }
            meeting::pause(start);
        }
        self.refuse();
        self.read() == Some(true)
    }

    fn read(&self) -> Option<bool> {
        // Opening the folder makes NFS forget that the link was not there a moment ago.
        let _ = self.verdict.parent().map(File::open);
        match fs::read_link(&self.verdict) {
            Ok(verdict) => Some(verdict == Path::new(COMPARE)),
            Err(error) => (error.kind() == ErrorKind::InvalidInput).then_some(false),
        }
    }

    fn tell_of_absent(&self, present: &BTreeMap<u32, u64>) {
        let mut absent = (0..self.ranks).filter(|rank| !present.contains_key(rank));
        let Some(first) = absent.next() else { return };
        let others = match absent.count() {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        guest::say(format_args!(
            "no word from rank {first}{others}; each rank needs the collector, and the same folder to write to. \
             The other ranks are recorded, by their wall clocks"
        ));
    }
}
