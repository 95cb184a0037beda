//! What part an MPI function plays in waiting, going by its name.

use serde::{Deserialize, Serialize};

use crate::model::{Function, TimeClass, mpi_stem};

/// A call that waits for several reasons gets the first kind for as long as that lasts, then the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum WaitKind {
    LateSender,
    LateReceiver,
    Barrier,
    AllToAll,
    LateBroadcast,
    EarlyReduce,
    EarlyScan,
    Finalize,
}

impl WaitKind {
    pub const ALL: [Self; 8] = [
        Self::LateSender,
        Self::LateReceiver,
        Self::Barrier,
        Self::AllToAll,
        Self::LateBroadcast,
        Self::EarlyReduce,
        Self::EarlyScan,
        Self::Finalize,
    ];

    /// Its name, its key in JSON, and who waits for whom.
    pub fn words(self) -> [&'static str; 3] {
        match self {
            Self::LateSender => ["Late sender", "late_sender", "A receive waits for its send to begin."],
            Self::LateReceiver => {
                ["Late receiver", "late_receiver", "A send waits for its receive to be posted."]
            }
            Self::Barrier => ["Wait at barrier", "barrier", "Each rank waits for the last to arrive."],
            Self::AllToAll => {
                ["Wait at N×N", "nxn", "Each rank needs the data of all, so it waits for the last."]
            }
            Self::LateBroadcast => {
                ["Late broadcast", "late_broadcast", "The others wait for the root to arrive."]
            }
            Self::EarlyReduce => {
                ["Early reduce", "early_reduce", "The root waits for the last of the others."]
            }
            Self::EarlyScan => ["Early scan", "early_scan", "A rank waits for the last of those below it."],
            Self::Finalize => {
                ["Wait at finalize", "finalize", "Each rank waits in MPI_Finalize for the last."]
            }
        }
    }

    pub fn label(self) -> &'static str {
        self.words()[0]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    NotMpi,
    Send,
    BufferedSend,
    Receive,
    SendReceive,
    /// Begins an operation that another call ends.
    Post,
    Wait,
    /// Ends whichever requests are ready, so it hangs on no one of them.
    WaitAny,
    Test,
    Probe,
    MatchedProbe,
    Init,
    Finalize,
    Collective {
        kind: WaitKind,
        blocks: bool,
    },
    Other,
}

fn collective_kind(stem: &str) -> Option<WaitKind> {
    Some(match stem {
        "barrier" => WaitKind::Barrier,
        "bcast" | "scatter" | "scatterv" => WaitKind::LateBroadcast,
        "reduce" | "gather" | "gatherv" => WaitKind::EarlyReduce,
        "scan" | "exscan" => WaitKind::EarlyScan,
        "comm_split" | "comm_dup" | "comm_create" | "cart_create" | "win_create" => WaitKind::AllToAll,
        _ if stem.starts_with("all") && !stem.starts_with("alloc") => WaitKind::AllToAll,
        _ if stem.starts_with("reduce_scatter") => WaitKind::AllToAll,
        _ => return None,
    })
}

impl Role {
    pub fn of(function: &Function) -> Self {
        if function.class != TimeClass::Mpi {
            return Self::NotMpi;
        }
        match mpi_stem(&function.name).as_str() {
            "send" | "ssend" | "rsend" => Self::Send,
            "bsend" | "ibsend" => Self::BufferedSend,
            "recv" | "mrecv" => Self::Receive,
            "sendrecv" | "sendrecv_replace" => Self::SendReceive,
            "isend" | "issend" | "irsend" | "irecv" | "imrecv" | "improbe" | "isendrecv"
            | "isendrecv_replace" => Self::Post,
            "start" | "startall" => Self::Post,
            "wait" | "waitall" => Self::Wait,
            "waitany" | "waitsome" => Self::WaitAny,
            "test" | "testall" | "testany" | "testsome" | "parrived" | "request_get_status" => Self::Test,
            "probe" => Self::Probe,
            "mprobe" => Self::MatchedProbe,
            "init" | "init_thread" => Self::Init,
            "finalize" => Self::Finalize,
            stem => {
                let begun = stem.strip_suffix("_init").or(stem.strip_prefix('i'));
                let kind = collective_kind(begun.unwrap_or(stem));
                kind.map_or(Self::Other, |kind| Self::Collective { kind, blocks: begun.is_none() })
            }
        }
    }

    pub fn posts_sends(self) -> bool {
        matches!(self, Self::Send | Self::BufferedSend | Self::SendReceive | Self::Post)
    }

    pub fn posts_receives(self) -> bool {
        matches!(self, Self::Receive | Self::SendReceive | Self::Post | Self::MatchedProbe)
    }

    pub fn posts_collectives(self) -> bool {
        matches!(self, Self::Collective { .. } | Self::Post)
    }

    pub fn ends_requests(self) -> bool {
        matches!(self, Self::Wait | Self::WaitAny | Self::Test)
    }

    pub fn ends_receives(self) -> bool {
        matches!(self, Self::Receive | Self::SendReceive) || self.ends_requests()
    }
}
