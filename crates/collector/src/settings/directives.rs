//! Every directive by name, and what it does to the settings.

use std::path::PathBuf;

use super::selection::{Selection, Unit};
use super::values::{self, boolean, one};
use super::{Settings, rules};

type PathField = fn(&mut Settings) -> &mut Option<PathBuf>;

enum Effect {
    Path(PathField),
    /// It changes nothing if it fails.
    Other(fn(&mut Settings, &[String]) -> Result<(), String>),
}

pub struct Directive {
    pub name: &'static str,
    /// For people to read.
    pub default: &'static str,
    effect: Effect,
}

const fn path(name: &'static str, default: &'static str, field: PathField) -> Directive {
    Directive { name, default, effect: Effect::Path(field) }
}

const fn other(
    name: &'static str,
    default: &'static str,
    apply: fn(&mut Settings, &[String]) -> Result<(), String>,
) -> Directive {
    Directive { name, default, effect: Effect::Other(apply) }
}

/// In the order in which variables apply.
pub static ACTING: [Directive; 24] = [
    path("LOGFILE-NAME", "(the program's name)", |to| &mut to.name),
    path("LOGFILE-PREFIX", ".", |to| &mut to.prefix),
    path("CURRENT-DIR", ".", |to| &mut to.current_dir),
    other("LOGFILE-FORMAT", "STF", |to, words| {
        let formats = [("STF", false), ("STFSINGLE", true), ("SINGLESTF", true)];
        values::choice(one(words)?, &formats).map(|it| to.single_file = it)
    }),
    other("PCTRACE", "(up to the program's own call)", |to, words| {
        values::depth(words).map(|it| to.depth = it)
    }),
    other("PCTRACE-FAST", "ON", |to, words| boolean(words).map(|it| to.fast_stacks = it)),
    other("CLUSTER", "0:N ON", |to, words| {
        Selection::parse(Unit::Node, words).map(|it| to.selections.extend(it))
    }),
    other("PROCESS", "0:N ON", |to, words| {
        Selection::parse(Unit::Rank, words).map(|it| to.selections.extend(it))
    }),
    other("TIME-WINDOWS", "(the whole run)", |to, words| values::windows(words).map(|it| to.windows = it)),
    other("STATE", "** ON", |to, words| rules::parse(words, str::to_owned).map(|it| to.rules.extend(it))),
    other("ACTIVITY", "** ON", |to, words| {
        rules::parse(words, |group| format!("{group}:**")).map(|it| to.rules.extend(it))
    }),
    other("SYMBOL", "** ON", |to, words| {
        rules::parse(words, |name| format!("**:{name}")).map(|it| to.rules.extend(it))
    }),
    other("MEM-BLOCKSIZE", "64KB", |to, words| values::size(words).map(|it| to.block_bytes = it)),
    other("MEM-MAXBLOCKS", "384", |to, words| values::number(one(words)?).map(|it| to.max_blocks = it)),
    other("MEM-OVERWRITE", "OFF", |to, words| boolean(words).map(|it| to.overwrite = it)),
    other("AUTOFLUSH", "ON", |to, words| boolean(words).map(|it| to.autoflush = it)),
    other("STATISTICS", "OFF", |to, words| boolean(words).map(|it| to.statistics = it)),
    other("COUNTER", "(none of the system's)", |to, words| {
        rules::parse_switches(words).map(|it| to.counters.extend(it))
    }),
    other("OS-COUNTER-DELAY", "1s", |to, words| values::period(words).map(|it| to.counter_period = it)),
    other("VERBOSE", "1", |to, words| {
        let level = one(words).and_then(values::number);
        level.or_else(|_| boolean(words).map(u32::from)).map(|it| to.verbose = it)
    }),
    other("DEADLOCK-TIMEOUT", "(never end the job)", |to, words| {
        values::period(words).map(|it| to.deadlock_timeout = Some(it))
    }),
    other("DEADLOCK-WARNING", "300s", |to, words| values::period(words).map(|it| to.deadlock_warning = it)),
    other("SYNCED-CLUSTER", "OFF", |to, words| boolean(words).map(|it| to.synced_cluster = it)),
    other("CHECK-MPI", "OFF", |to, words| boolean(words).map(|it| to.checks = it)),
];

/// Accepted with any value. `docs/configuration.md` says why each has nothing to do.
pub const UNNEEDED: &str = "
    ACTIVITY-HASHSIZE ALTSTACK CHECK CHECK-LEAK-REPORT-SIZE CHECK-MAX-DATATYPES CHECK-MAX-ERRORS
    CHECK-MAX-PENDING CHECK-MAX-REPORTS CHECK-MAX-REQUESTS CHECK-SUPPRESSION-LIMIT CHECK-TIMEOUT CHECK-TRACING
    CLASS-HASHSIZE COMPRESS-RAW-DATA COMPRESS-TRACE CONFIG-RANK COUNTER-HASHSIZE DEMANGLE DETAILED-STATES
    ENTER-USERCODE ENVIRONMENT EVENT-BITS EXTENDED-VTF FILEHANDLE-HASHSIZE FLUSH-PID FLUSH-PREFIX
    FUNCTRACE-HASHSIZE GROUP GROUP-HASHSIZE HANDLE-SIGNALS HASHBUFFER-SIZE IGNORE-CODE INFO INTERNAL-MPI
    ITFLOGFILE KEEP-RAW-EVENTS LOGFILE-RANK MATCH-HASHSIZE MEM-FLUSHBLOCKS MEM-INFO MEM-MINBLOCKS NMCMD
    PCTRACE-CACHE PLUGIN PROGNAME PROTOFILE-NAME SCL-HASHSIZE STF-ACT-TIMELINE STF-CHUNKSIZE STF-PROCS-PER-FILE
    STF-USE-HW-STRUCTURE STOPFILE-NAME SYMBOL-HASHSIZE SYNC-MAX-DURATION SYNC-MAX-MESSAGES SYNC-PERIOD
    SYNC-SKEW SYNCED-HOST SYNCED-RUNTIME TIMER TIMER-DUMP TIMER-SHIFT TIMER-SKIP UNIFY-COUNTERS
    UNIFY-GROUPS UNIFY-SCLS UNIFY-SYMBOLS";

pub fn is_unneeded(name: &str) -> bool {
    let name = values::canonical(name);
    UNNEEDED.split_whitespace().any(|known| known == name)
}

impl Directive {
    pub fn position(name: &str) -> Option<usize> {
        let name = values::canonical(name);
        ACTING.iter().position(|directive| directive.name == name)
    }

    pub fn find(name: &str) -> Option<&'static Self> {
        Some(&ACTING[Self::position(name)?])
    }

    pub fn path(&self) -> Option<PathField> {
        match self.effect {
            Effect::Path(field) => Some(field),
            Effect::Other(_) => None,
        }
    }

    pub fn apply(&self, settings: &mut Settings, words: &[String]) -> Result<(), String> {
        match self.effect {
            Effect::Path(field) => {
                one(words).map(|it| *field(settings) = (!it.is_empty()).then(|| it.into()))
            }
            Effect::Other(apply) => apply(settings, words),
        }
    }
}
