//! The questions that the window and the command line ask of a trace. Requests and answers are plain data.

mod bands;
mod calls;
mod catalog;
mod details;
mod links;
mod profile;
mod stacks;
mod summary;
#[cfg(test)]
mod tests;
mod timeline;
mod trace;

pub use bands::*;
pub use calls::*;
pub use catalog::*;
pub use details::*;
pub use links::*;
pub use profile::*;
pub use stacks::*;
pub use summary::*;
pub use timeline::*;
pub use trace::*;
