//! The questions that the window and the command line ask of a trace. Requests and answers are plain data.

mod aiming;
mod bands;
mod calls;
mod catalog;
mod comparison;
mod details;
mod functions;
mod kept;
mod lanes;
mod line_times;
mod links;
mod mixer;
mod scope;
mod seek;
mod stacks;
mod stripes;
mod summary;
#[cfg(test)]
mod tests;
mod thinning;
mod timeline;
mod trace;
mod traffic;
mod walk;
mod wrapper;

pub use aiming::*;
pub use bands::*;
pub use calls::*;
pub use catalog::*;
pub use comparison::*;
pub use details::*;
pub use functions::*;
pub use kept::Spent;
pub use lanes::Lane;
pub use line_times::*;
pub use links::*;
pub use scope::*;
pub use seek::*;
pub use stacks::*;
pub use stripes::*;
pub use summary::*;
pub use thinning::Thinned;
pub use timeline::*;
pub use trace::*;
pub use traffic::*;
pub use wrapper::*;
