//! The collector's directives, in real runs.

#[path = "../common/mod.rs"]
mod common;
#[allow(dead_code, reason = "the readers' tests use the rest")]
#[path = "../readers/whole.rs"]
mod whole;

mod files;
mod gaps;
mod memory;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use common::{COLLECTOR, Finished, Mpi, Scratch};
use serde_json::Value;
use traceanalyzer::model::{Direction, HalfContent, Problem, Progress};
use traceanalyzer::query::{LinksIn, ScopedArrows, ScopedCollectives, Trace};
use whole::Whole;

/// A program, and the folder in which it leaves `run.stf`.
struct Job {
    scratch: Scratch,
    mpi: Mpi,
    program: PathBuf,
    /// Its traces are to report threads that were not recorded.
    lacks_room: bool,
}

/// The messages of a trace of `numbered.c`.
#[derive(Debug, PartialEq)]
struct Pairs {
    matched: usize,
    one_ended: usize,
}

impl Job {
    fn new(mpi: Mpi, source: &str) -> Self {
        let scratch = Scratch::new();
        let program = mpi.compile(&scratch, source, &["-g", "-pthread"]);
        Self { scratch, mpi, program, lacks_room: false }
    }

    #[track_caller]
    fn run(&self, ranks: u32, arguments: &str, variables: &[(&str, &str)]) -> Finished {
        let mut launch = self.mpi.launch(ranks);
        launch.arg(&self.program).args(arguments.split_whitespace());
        launch.env("LD_PRELOAD", COLLECTOR).env("VT_LOGFILE_NAME", "run").envs(variables.iter().copied());
        self.scratch.run(&mut launch).succeeded()
    }

    fn summary(&self) -> Value {
        self.scratch.json(&["summary", "run.stf"])
    }

    /// By function, from `traceanalyzer profile KIND`.
    fn calls(&self, kind: &str) -> BTreeMap<String, u64> {
        let rows = self.scratch.json(&["profile", kind, "run.stf"]);
        let row = |row: &Value| (row["function"].as_str().unwrap().into(), row["calls"].as_u64().unwrap());
        rows.as_array().unwrap().iter().map(row).collect()
    }

    /// Asserts that the trace has no problem, that calls nest, that each pair's ends have the same size, and that
    /// so have the shares of each collective. Returns how many messages could have been matched, too.
    #[track_caller]
    fn pairs_and_possible(&self) -> (Pairs, usize) {
        let path = self.scratch.join("run.stf");
        let (mut received_sizes, mut halves) = (BTreeMap::new(), [BTreeSet::new(), BTreeSet::new()]);
        for half in Whole::of(&path).events.halves {
            if let HalfContent::Bytes(bytes) = half.content {
                assert!(halves[half.direction as usize].insert((half.envelope.sender, bytes)));
                if half.direction == Direction::Receive {
                    let times = [half.operation.posted.time, half.operation.completed.time];
                    assert_eq!(received_sizes.insert((half.envelope.receiver, times), bytes), None);
                }
            }
        }
        let trace = Trace::open(&path, &Progress::default()).unwrap();
        let problems = &trace.catalog().problems;
        let is_expected =
            |it: &Problem| self.lacks_room && it.message.starts_with("Some threads found no room");
        assert!(
            problems.iter().all(is_expected) && problems.len() == usize::from(self.lacks_room),
            "{problems:?}"
        );
        let limit = 1 << 20;
        let mut pairs = Pairs { matched: 0, one_ended: 0 };
        for message in trace.ask(&ScopedArrows(LinksIn::whole(trace.catalog(), limit))).unwrap().items {
            assert!(!message.unmatched, "{message:?}");
            let Some(receive) = message.send.and(message.receive) else {
                pairs.one_ended += 1;
                continue;
            };
            let times = [receive.operation.posted.time, receive.operation.completed.time];
            assert_eq!(received_sizes[&(message.envelope.receiver, times)], message.bytes, "{message:?}");
            pairs.matched += 1;
        }
        assert_eq!(2 * pairs.matched + pairs.one_ended, halves[0].len() + halves[1].len());
        let mut sizes = BTreeSet::new();
        for members in trace.ask(&ScopedCollectives(LinksIn::whole(trace.catalog(), limit))).unwrap().items {
            assert!(members.iter().all(|member| member.bytes_sent == members[0].bytes_sent), "{members:?}");
            assert!(sizes.insert(members[0].bytes_sent), "{members:?} is part of another");
        }
        (pairs, halves[0].intersection(&halves[1]).count())
    }

    /// Also asserts that each message whose two ends were recorded is matched.
    #[track_caller]
    fn pairs(&self) -> Pairs {
        let (pairs, possible) = self.pairs_and_possible();
        assert_eq!(pairs.matched, possible);
        pairs
    }
}

/// What the collector printed, without its prefix.
fn said(run: &Finished) -> Vec<&str> {
    run.stderr.lines().filter_map(|line| line.strip_prefix("traceanalyzer: ")).collect()
}

fn times_said(run: &Finished, text: &str) -> usize {
    said(run).iter().filter(|line| line.contains(text)).count()
}
