//! Why a run is slow or stuck: wait states, their causes, the critical path, replays and checks.
//!
//! One pass finds what each MPI call *needs* of other threads, and from that where it *waits*. Those two tables and
//! the results for the whole run are kept with the index. `docs/diagnosis.md` has the definitions.

mod activity;
mod buffering;
mod cache;
mod causes;
mod chain;
mod checks;
mod critical_path;
mod datatypes;
mod diagnosis;
mod efficiency;
mod finder;
mod findings;
mod hang;
mod links;
mod needs;
mod replay;
mod roles;
mod shares;
mod signatures;
#[cfg(test)]
mod tests;
mod wait_profile;
mod wait_shading;
mod waits;
mod wording;

pub use self::activity::Phase;
pub(crate) use self::cache::Cache;
pub use self::cache::{Analysed, NoAnalysis, Prepare};
pub use self::causes::Cause;
pub use self::chain::{Chain, WhyWaiting};
pub use self::critical_path::{CriticalPath, PathProfile, PathSegment, PhaseTimes};
pub use self::diagnosis::{Diagnose, Diagnosis};
pub use self::efficiency::{Efficiency, RecordedTime};
pub use self::findings::{Finding, Place, Severity};
pub use self::hang::{Hang, Stuck};
pub(crate) use self::replay::replay_ideally;
pub use self::replay::{Change, Prediction, Target, WhatIf};
pub use self::roles::WaitKind;
pub use self::wait_profile::{WaitProfile, WaitTotals};
pub use self::wait_shading::WaitShading;
pub use self::waits::Wait;
