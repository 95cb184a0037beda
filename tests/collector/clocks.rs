//! Nodes whose clocks are 5 ms ahead or behind, and run 50 ppm fast or slow.

use crate::common::{Mpi, Scratch};
use crate::{assert_sound, calls, number, preloaded};

/// Five bursts between each pair.
const MESSAGES_PER_PAIR: u64 = 500;

#[test]
fn no_message_arrives_before_it_was_sent() {
    for (mpi, ranks, setting) in [
        (Mpi::Mpich, 2, ("NO_CYCLE_COUNTER", "1")),
        (Mpi::OpenMpi, 4, ("RANKS_PER_NODE", "2")),
        (Mpi::Intel, 3, ("RANKS_PER_NODE", "1")),
    ] {
        let scratch = Scratch::new();
        let program = mpi.compile_for_nodes(&scratch, "waits.c");
        scratch.run(preloaded(mpi.launch(ranks)).arg(&program).arg("drifts").envs([setting])).succeeded();
        assert_sound(&scratch, "waits.stf", u64::from(ranks * (ranks - 1) / 2) * MESSAGES_PER_PAIR);
        assert_eq!(calls(&scratch, "waits.stf", "MPI_Barrier"), u64::from(ranks), "only the program's own");
        let summary = scratch.traceanalyzer(&["summary", "waits.stf"]).stdout;
        assert!(summary.contains("synchronised at the start and the end, to within"), "{summary}");
        assert!(scratch.file_names().iter().all(|name| !name.starts_with('.')), "{:?}", scratch.file_names());
    }
}

#[test]
fn one_rank_can_switch_the_correction_off_and_messages_still_match() {
    let (scratch, mpi) = (Scratch::new(), Mpi::OpenMpi);
    mpi.compile_for_nodes(&scratch, "waits.c");
    let second = [":", "-n", "1", "env", "VT_SYNCED_CLUSTER=on", "./waits", "drifts"];
    scratch.run(preloaded(mpi.launch(1)).args(["./waits", "drifts"]).args(second)).succeeded();
    let summary = scratch.json(&["summary", "waits.stf"]);
    assert_eq!((number(&summary["messages"]), number(&summary["unmatched"])), (MESSAGES_PER_PAIR, 0));
    assert!((1..=MESSAGES_PER_PAIR / 2).contains(&number(&summary["reversed"])), "{summary}");
    assert_eq!(summary["problems"][0]["kind"], "unsynchronised_clocks");
    assert!(summary["clocks"].is_null());
}
