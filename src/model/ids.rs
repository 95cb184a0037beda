//! Identifiers. All but [`Rank`] are positions in the tables of [`Definitions`](super::Definitions), handed
//! out by the [`Registry`](super::Registry); the ids that a file uses never leave its reader.

use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub u32);

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl From<u32> for $name {
            fn from(number: u32) -> Self {
                Self(number)
            }
        }
    )*};
}

ids! {
    /// A process, by its rank in `MPI_COMM_WORLD`.
    Rank,
    /// A thread or device stream of some rank.
    ThreadId,
    FunctionId,
    /// A place that calls are made from: a stack of frames.
    SiteId,
    /// An executable or shared library.
    ModuleId,
    CommunicatorId,
    CounterId,
}

impl FunctionId {
    /// Time between a thread's first and last event that lies in no recorded function.
    pub const USER_CODE: Self = Self(0);
    /// Time in which recording was off.
    pub const NOT_RECORDED: Self = Self(1);
}

impl SiteId {
    /// The trace does not say where the call was made.
    pub const UNKNOWN: Self = Self(0);
}

impl std::fmt::Display for Rank {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(out)
    }
}
