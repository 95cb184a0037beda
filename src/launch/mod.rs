//! Starts MPI jobs with the collector loaded.

mod absence;
mod child;
mod environment;
mod installation;
mod report;

pub use absence::why_nothing;
pub use child::{exit_like, run};
pub use environment::{for_launcher, for_shell};
pub use installation::Installation;
pub use report::Report;
