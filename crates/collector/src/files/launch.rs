//! What the ranks of one launch have in common, and no other launch has.

use std::ffi::OsString;
use std::{env, fs, mem};

use crate::hash;

/// Sets of variables that name one launch. An MPI's own launcher comes before a scheduler's, which it may
/// have used for some of its nodes only.
const LAUNCH_NAMES: [&[&str]; 7] = [
    &["PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"],
    &["I_MPI_HYDRA_UUID"],
    // Hydra may have inherited this one from an interactive step.
    &["PMIX_NAMESPACE"],
    &["PALS_APID"],
    &["ALPS_APP_ID"],
    &["FLUX_JOB_ID"],
    &["SLURM_JOB_ID", "SLURM_STEP_ID"],
];
/// Where Hydra, which sets no such variable, belongs in that order.
const BEFORE_HYDRA: usize = 2;
/// Better than nothing under an unknown launcher.
const JOB_NAMES: [&str; 6] =
    ["PMI_JOBID", "PMI_KVSNAME", "MPIRUN_ID", "SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Launch {
    pub key: u64,
    /// If not, an earlier launch may have had the same key.
    pub is_unique: bool,
}

impl Launch {
    pub fn of_this_process(ranks: u32) -> Self {
        Self::new(ranks, |name| env::var_os(name), hydra_control_port)
    }

    fn new(
        ranks: u32,
        variable: impl Fn(&str) -> Option<OsString>,
        hydra: impl FnOnce() -> Option<Vec<u8>>,
    ) -> Self {
        let value = |name: &&str| variable(name).map(|value| hash::of_bytes(value.as_encoded_bytes()));
        let first_set = |sets: &[&[&str]]| {
            sets.iter()
                .find_map(|names| names.iter().map(value).collect::<Option<Vec<_>>>())
                .map(hash::of_words)
        };
        let (launchers, schedulers) = LAUNCH_NAMES.split_at(BEFORE_HYDRA);
        let unique =
            first_set(launchers).or_else(|| hydra().map(hash::of_bytes)).or_else(|| first_set(schedulers));
        let launch = unique.unwrap_or_else(|| hash::of_words(JOB_NAMES.iter().filter_map(value)));
        // A spawned world shares its parent's launcher.
        let spawned = value(&"PMI_SPAWNED");
        Self {
            key: hash::of_words([launch, ranks.into(), spawned.unwrap_or(0)]),
            is_unique: unique.is_some() && spawned.is_none(),
        }
    }
}

/// This process's rank, for when MPI cannot be asked.
pub fn launcher_rank() -> Option<u32> {
    ["PMIX_RANK", "PMI_RANK", "SLURM_PROCID"].iter().find_map(|name| env::var(name).ok()?.parse().ok())
}

/// The host and port of MPICH's `mpiexec`, which each node's proxy has on its command line. The proxy is at
/// the other end of the socket that it gave us, whatever scripts lie between.
fn hydra_control_port() -> Option<Vec<u8>> {
    let socket = env::var("PMI_FD").ok()?.parse().ok()?;
    let mut peer = libc::ucred { pid: 0, uid: 0, gid: 0 };
    let mut length = mem::size_of_val(&peer) as libc::socklen_t;
    // SAFETY: `peer` is live and has that length. The socket itself is not changed.
    unsafe {
        libc::getsockopt(socket, libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &mut length)
    };
    let command = fs::read(format!("/proc/{}/cmdline", peer.pid)).ok()?;
    command.split(|&byte| byte == 0).skip_while(|word| word != b"--control-port").nth(1).map(Vec::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn launch(variables: &[(&str, &str)], hydra: Option<&str>) -> Launch {
        let variable =
            |name: &str| variables.iter().find(|(set, _)| *set == name).map(|(_, value)| value.into());
        Launch::new(4, variable, || hydra.map(Vec::from))
    }

    #[test]
    fn a_step_that_only_some_nodes_are_in_does_not_split_a_launch() {
        let (job, step) = (("SLURM_JOB_ID", "7"), ("SLURM_STEP_ID", "0"));
        assert_eq!(launch(&[job, step], Some("a:1")), launch(&[job], Some("a:1")));
        assert_eq!(
            launch(&[job, step, ("PMIX_NAMESPACE", "x")], None),
            launch(&[("PMIX_NAMESPACE", "x")], None)
        );
        let inherited = [("PMIX_NAMESPACE", "x")];
        assert_ne!(launch(&inherited, Some("a:1")), launch(&inherited, Some("a:2")));
        assert_ne!(launch(&[job, step], None), launch(&[job, ("SLURM_STEP_ID", "1")], None));
        assert!(launch(&[job, step], None).is_unique && !launch(&[job], None).is_unique);
    }
}
