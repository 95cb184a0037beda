//! The questions that the window and the command line ask of a trace. Requests and answers are plain data.

mod bands;
mod calls;
mod catalog;
mod comparison;
mod details;
mod links;
mod profile;
mod scope;
mod stacks;
mod summary;
#[cfg(test)]
mod tests;
mod timeline;
mod trace;
mod traffic;
mod walk;

pub use bands::*;
pub use calls::*;
pub use catalog::*;
pub use comparison::*;
pub use details::*;
pub use links::*;
pub use profile::*;
pub use scope::*;
pub use stacks::*;
pub use summary::*;
pub use timeline::*;
pub use trace::*;
pub use traffic::*;
