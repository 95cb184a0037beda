//! Starts MPI jobs with the collector loaded, and takes part in those that build an index.

mod absence;
mod child;
mod environment;
mod installation;
mod programs;
mod report;
mod shell;
mod team;

pub use absence::why_nothing;
pub use child::{exit_like, run};
pub use environment::{for_launcher, for_shell};
pub use installation::Installation;
pub use report::Report;
pub use shell::Shell;
pub use team::MpiTeam;
