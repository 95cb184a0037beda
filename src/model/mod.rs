//! What a trace is made of, whatever format it came from. No I/O, and no import of our other modules.

mod clocks;
mod datatypes;
mod definitions;
mod endings;
mod events;
mod id_map;
mod ids;
pub mod limits;
mod problem;
mod progress;
mod registry;
mod room;
mod sites;
mod text;
mod time;

pub use clocks::*;
pub use datatypes::*;
pub use definitions::*;
pub use endings::*;
pub use events::*;
pub use id_map::*;
pub use ids::*;
pub use problem::*;
pub use progress::*;
pub use registry::*;
pub use sites::*;
pub use text::*;
pub use time::*;
