//! Asks about a trace on another machine, through the user's own `ssh`. `docs/remote.md` describes it.

mod address;
mod client;
mod questions;
mod server;
mod ssh;
mod wire;

pub use self::address::{Address, BadHost};
pub use self::client::RemoteTrace;
pub use self::questions::{Question, decode_everything};
pub use self::server::serve;
pub use self::ssh::{DEFAULT_COMMAND, Route};
pub use self::wire::{Failure, Size};
