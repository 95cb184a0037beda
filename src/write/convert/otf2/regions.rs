//! What kind of region a function is. Analysers such as Scalasca go by this, not by the name.

use crate::model::{Function, TimeClass, mpi_stem};
use crate::read::otf2::wire::{COLLECTIVES, paradigm};

mod role {
    pub const FUNCTION: u8 = 1;
    pub const BARRIER: u8 = 15;
    pub const ONE_TO_ALL: u8 = 23;
    pub const ALL_TO_ONE: u8 = 24;
    pub const ALL_TO_ALL: u8 = 25;
    pub const OTHER_COLLECTIVE: u8 = 26;
    pub const FILE_IO: u8 = 27;
    pub const POINT_TO_POINT: u8 = 28;
    pub const REMOTE_MEMORY: u8 = 29;
    pub const ARTIFICIAL: u8 = 31;
    pub const FILE_METADATA: u8 = 38;
}

#[derive(Clone, Copy)]
pub struct Collective {
    pub operation: u8,
    pub is_blocking: bool,
}

impl Collective {
    fn moving_data(name: &str) -> Option<Self> {
        let number = |name: &str| {
            COLLECTIVES.iter().position(|known| known["MPI_".len()..].eq_ignore_ascii_case(name))
        };
        let name = mpi_stem(name).replace("neighbor_", "");
        let (operation, is_blocking) = match number(&name) {
            Some(operation) => (operation, true),
            None => (number(name.strip_prefix('i')?)?, false),
        };
        Some(Self { operation: operation as u8, is_blocking })
    }

    /// Those that move no data make or free a communicator, a window or a file.
    pub fn named(name: &str) -> Self {
        const CREATE_HANDLE: u8 = 17;
        const DESTROY_HANDLE: u8 = 18;
        Self::moving_data(name).unwrap_or_else(|| {
            let destroys =
                ["_free", "_close", "_disconnect", "_Finalize"].iter().any(|end| name.ends_with(end));
            let is_blocking = !name.starts_with("MPI_Comm_idup") && !name.starts_with("MPI_Start");
            Self { operation: if destroys { DESTROY_HANDLE } else { CREATE_HANDLE }, is_blocking }
        })
    }
}

pub fn role_and_paradigm(function: &Function) -> (u8, u8) {
    match function.class {
        TimeClass::Mpi => (mpi_role(&function.name), paradigm::MPI),
        TimeClass::OpenMp => (role::FUNCTION, paradigm::OPENMP),
        TimeClass::Overhead | TimeClass::NotRecorded => (role::ARTIFICIAL, paradigm::MEASUREMENT_SYSTEM),
        TimeClass::Useful => {
            let named = paradigm::GROUPS.iter().find(|(_, group)| *group == function.group);
            (role::FUNCTION, named.map_or(paradigm::USER, |&(paradigm, _)| paradigm))
        }
    }
}

fn mpi_role(name: &str) -> u8 {
    if let Some(collective) = Collective::moving_data(name) {
        return match &*mpi_stem(COLLECTIVES[usize::from(collective.operation)]) {
            "barrier" => role::BARRIER,
            "bcast" | "scatter" | "scatterv" => role::ONE_TO_ALL,
            "gather" | "gatherv" | "reduce" => role::ALL_TO_ONE,
            "scan" | "exscan" => role::OTHER_COLLECTIVE,
            _ => role::ALL_TO_ALL,
        };
    }
    let stem = mpi_stem(name);
    let has = |words: &[&str]| words.iter().any(|word| stem.contains(word));
    match &*stem {
        _ if stem.starts_with("file_") && has(&["read", "write"]) => role::FILE_IO,
        _ if stem.starts_with("file_") => role::FILE_METADATA,
        _ if has(&["send", "recv"]) && !stem.ends_with("_init") => role::POINT_TO_POINT,
        "put" | "get" | "rput" | "rget" | "fetch_and_op" | "compare_and_swap" => role::REMOTE_MEMORY,
        _ if has(&["accumulate"]) => role::REMOTE_MEMORY,
        _ => role::FUNCTION,
    }
}
