//! Settings reach ranks on other nodes. A mock rsh plays the other node, on loopback.

use std::fs;
use std::process::Command;

use crate::common::{Mpi, Scratch};

/// Like ssh, it starts in another folder with none of the caller's variables.
const RSH: &str = r#"#!/bin/sh
while [ "${1#-}" != "$1" ]; do shift; done
echo "$1" >"$0.used"
shift
cd /
exec env -i PATH="$PATH" HOME="${0%/*}" /bin/sh -c "$*"
"#;
const OTHER_NODE: &str = "127.0.0.2";
const AWKWARD: &str = r#"* OFF; "MPI:*" 'on' $(x) \ ü"#;

fn launch_on(hosts: &str, mpi: Mpi, scratch: &Scratch) -> Command {
    // Copied by another process: a file that some fork of this one holds open for writing cannot be run.
    scratch.write("rsh.txt", RSH);
    scratch.run(Command::new("install").args(["rsh.txt", "rsh"])).succeeded();
    let rsh = scratch.join("rsh");
    let mut launch = mpi.tool("mpirun");
    match mpi {
        Mpi::OpenMpi | Mpi::OpenMpi5 => {
            launch.args(["--mca", "plm_rsh_agent"]).arg(rsh).args(["--host", hosts])
        }
        Mpi::Mpich | Mpi::Mpich5 | Mpi::Standard => {
            launch.args(["-launcher", "rsh", "-launcher-exec"]).arg(rsh).args(["-hosts", hosts])
        }
        Mpi::Intel => launch.args(["-bootstrap", "rsh", "-bootstrap-exec"]).arg(rsh).args(["-hosts", hosts]),
    };
    launch
}

/// Records two ranks on the other node, and gives what rank 1 found in `variables`.
fn record_remotely(mpi: Mpi, options: &[&str], variables: &[&str]) -> Vec<String> {
    let scratch = Scratch::new();
    let mut launch = launch_on(OTHER_NODE, mpi, &scratch);
    launch.args(options).args(["-n", "2"]).arg(mpi.compile(&scratch, "greet.c", &[])).args(variables);
    let run = scratch.record("far away", launch.env("VT_NOTE", AWKWARD)).succeeded();

    assert_eq!(fs::read_to_string(scratch.join("rsh.used")).unwrap().trim(), OTHER_NODE);
    assert!(run.stderr.contains("to see the trace"), "{run:?}");
    assert_eq!(scratch.json(&["summary", "far away.stf"])["ranks"], 2);
    let found = run.stdout.lines().filter_map(|line| line.strip_prefix("rank 1 of 2: ")?.split_once('='));
    found.map(|(_, value)| value.to_owned()).collect()
}

#[test]
fn mpich() {
    assert_eq!(record_remotely(Mpi::Mpich, &["-genv", "OWN", "1"], &["VT_NOTE", "OWN"]), [AWKWARD, "1"]);
}

#[test]
fn intel_mpi() {
    assert_eq!(record_remotely(Mpi::Intel, &["-genv", "OWN", "1"], &["VT_NOTE", "OWN"]), [AWKWARD, "1"]);
}

#[test]
fn open_mpi() {
    assert_eq!(record_remotely(Mpi::OpenMpi, &[], &["VT_NOTE"]), [AWKWARD]);
}

#[test]
fn open_mpi_with_the_users_own_exports() {
    let record = |options| record_remotely(Mpi::OpenMpi, options, &["VT_NOTE", "OWN", "LD_PRELOAD"]);
    assert_eq!(record(&["-x", "OWN=1"])[..2], [AWKWARD, "1"]);
    assert_eq!(record(&["--mca", "mca_base_env_list", "OWN=1"])[..2], [AWKWARD, "1"]);

    let overridden = record(&["-x", "VT_NOTE=mine", "-x", "LD_PRELOAD=libm.so.6"]);
    assert_eq!(overridden[0], "mine");
    assert!(overridden[2].starts_with("libm.so.6:/"), "{overridden:?}");
}

#[test]
fn two_nodes_give_one_synchronised_file() {
    for mpi in Mpi::ALL {
        let scratch = Scratch::new();
        let mut launch = launch_on("127.0.0.2,127.0.0.3", mpi, &scratch);
        match mpi {
            Mpi::OpenMpi | Mpi::OpenMpi5 => {
                launch.envs([("OMPI_MCA_btl", "self,tcp"), ("OMPI_MCA_btl_tcp_if_include", "lo")])
            }
            Mpi::Mpich | Mpi::Mpich5 | Mpi::Standard => {
                launch.envs([("UCX_TLS", "tcp,self"), ("UCX_NET_DEVICES", "lo")])
            }
            Mpi::Intel => launch.args(["-ppn", "1"]).envs([
                ("I_MPI_FABRICS", "ofi"),
                ("FI_PROVIDER", "tcp"),
                ("FI_TCP_IFACE", "lo"),
            ]),
        };
        launch.args(["-n", "2"]).arg(mpi.compile_for_nodes(&scratch, "fate.c"));
        let run = scratch.record("run", launch.env("VT_LOGFILE_FORMAT", "stfsingle")).succeeded();
        assert!(run.stderr.contains("`traceanalyzer record` joins them"), "{run:?}");
        let names = scratch.file_names();
        assert!(names.iter().all(|name| !name.contains("node") && !name.starts_with(".trace")), "{names:?}");

        let elsewhere = Scratch::new();
        fs::copy(scratch.join("run.single.stf"), elsewhere.join("run.stf")).unwrap();
        let summary = elsewhere.json(&["summary", "run.stf"]);
        // How well clocks can be measured depends on the machine's load, and has a test of its own.
        let problems = summary["problems"].as_array().unwrap();
        assert!(problems.iter().all(|problem| problem["kind"] == "reversed_message"), "{summary}");
        assert_eq!([&summary["nodes"], &summary["messages"]], [2, 20], "{mpi:?}");
        assert!(summary["clocks"].as_str().unwrap().contains("at the start and the end"), "{summary}");
    }
}
