//! `mpirun -check_mpi` and `record --check`.

use std::fs;
use std::process::Command;

use crate::common::{Finished, Mpi, Scratch, TRACEANALYZER, line_of, program_source};
use crate::said;

pub const CLEAN: &str = "[0] INFO: No errors or warnings were found.";

/// The lines of the report, sorted.
pub fn report(run: &Finished) -> Vec<&str> {
    let is_reported =
        |line: &&str| ["] ERROR: ", "] WARNING: ", "] INFO: "].iter().any(|it| line.contains(it));
    let mut lines: Vec<_> = run.stderr.lines().filter(is_reported).collect();
    lines.sort_unstable();
    lines
}

/// Runs `script` as a user of Intel MPI would.
fn with_intel_mpi(scratch: &Scratch, script: &str) -> Finished {
    let mut shell = Command::new("sh");
    shell.args(["-ec", &format!(r#"eval "$("$0" env)"; {script}"#), TRACEANALYZER]);
    shell.envs(Mpi::Intel.tool("mpirun").get_envs().map(|(name, value)| (name, value.unwrap())));
    // The wheels' compiler wrappers look for this profile in the wrong folder.
    scratch.run(shell.env("I_MPI_CHECK_PROFILE", Mpi::intel_root().join("opt/mpi/etc/vtmc")))
}

/// `command` is a program in `scratch`, and its arguments.
fn checked(scratch: &Scratch, mpi: Mpi, timeout: &str, command: &str) -> Finished {
    if mpi == Mpi::Intel {
        return with_intel_mpi(
            scratch,
            &format!("VT_DEADLOCK_TIMEOUT={timeout} mpirun -check_mpi -n 2 {command}"),
        );
    }
    let mut launch = mpi.launch(2);
    launch.args(command.split(' ')).env("VT_DEADLOCK_TIMEOUT", timeout);
    scratch.run(&mut Scratch::record_command(&["--check"], &launch))
}

fn planted_mistakes() -> Vec<String> {
    let at =
        |call, marker| format!("in MPI_{call} at typed.c:{}", line_of("typed.c", &format!("/* {marker} */")));
    let differ = |level, check, (sent, send): (&str, String), (taken, receive): (&str, String)| {
        format!(
            "[1] {level}: GLOBAL:{check}:DATATYPE:MISMATCH: Rank 0 sends {sent} {send}, but rank 1 receives it as \
             {taken} {receive}."
        )
    };
    let mut expected = vec![
        differ("ERROR", "MSG", ("MPI_INT", at("Send", "send")), ("MPI_FLOAT", at("Irecv", "receive")))
            + " This happened 3 times.",
        differ(
            "ERROR",
            "MSG",
            ("{2 × MPI_INT, MPI_FLOAT}", at("Send", "passing")),
            ("MPI_INT", at("Recv", "taking")),
        ),
        differ("WARNING", "MSG", ("MPI_BYTE", at("Send", "passing")), ("MPI_DOUBLE", at("Recv", "taking"))),
        differ("ERROR", "MSG", ("MPI_LONG", at("Start", "start")), ("MPI_DOUBLE", at("Start", "start"))),
        differ(
            "ERROR",
            "MSG",
            ("MPI_FLOAT", at("Send", "for the probe")),
            ("MPI_INT", at("Mprobe", "probe")),
        ),
        differ(
            "ERROR",
            "COLLECTIVE",
            ("MPI_INT", at("Bcast", "broadcast")),
            ("MPI_FLOAT", at("Bcast", "broadcast")),
        ),
        format!(
            "[1] ERROR: GLOBAL:COLLECTIVE:REDUCTION_OPERATION_MISMATCH: Rank 0 reduces with MPI_SUM {0}, but rank 1 \
             with MPI_MAX {0}.",
            at("Allreduce", "reduction")
        ),
    ];
    expected.sort_unstable();
    expected
}

fn check_datatypes(mpi: Mpi) {
    let scratch = Scratch::new();
    mpi.compile(&scratch, "typed.c", &["-g"]);
    let run = checked(&scratch, mpi, "", "./typed correct 3").exited_with(3);
    assert!(run.stdout.starts_with("sum 41\n") && report(&run) == [CLEAN], "{mpi:?}: {run:?}");
    let run = checked(&scratch, mpi, "", "./typed wrong").succeeded();
    assert_eq!(report(&run), planted_mistakes(), "{mpi:?}: {run:?}");
}

#[test]
fn the_planted_mistakes_are_reported_and_nothing_else() {
    Mpi::ALL.into_iter().for_each(check_datatypes);
}

#[test]
#[ignore = "tests/run --full"]
fn the_newest_libraries_give_the_same_report() {
    Mpi::NEWEST.into_iter().for_each(check_datatypes);
}

#[test]
fn a_deadlock_is_reported_once_and_ends_the_job() {
    for mpi in Mpi::ALL {
        let scratch = Scratch::new();
        mpi.compile(&scratch, "waits.c", &["-g", "-pthread"]);
        let run = checked(&scratch, mpi, "100l", "./waits deadlock");
        let errors: Vec<_> = report(&run).into_iter().filter(|line| line.contains("ERROR")).collect();
        assert!(!run.status.success() && errors.len() == 1, "{mpi:?}: {run:?}");
        assert!(errors[0].starts_with("[0] ERROR: GLOBAL:DEADLOCK:HARD: "), "{mpi:?}: {run:?}");
        assert!(errors[0].contains("MPI_Recv at waits.c:"), "{mpi:?}: {run:?}");
    }
}

#[test]
fn a_program_linked_for_checking_checks_itself_or_says_why_not() {
    let scratch = Scratch::new();
    fs::copy(program_source("typed.c"), scratch.join("typed.c")).unwrap();
    let run = with_intel_mpi(&scratch, "mpigcc -check_mpi -g typed.c -o typed; mpirun -n 2 ./typed wrong");
    assert_eq!(report(&run.succeeded()), planted_mistakes());

    let run = with_intel_mpi(&scratch, "VT_ANALYZER=./gone mpirun -check_mpi -n 2 ./typed wrong").succeeded();
    let excuses = said(&run).into_iter().filter(|line| line.starts_with("the run was not checked: ./gone: "));
    assert!(excuses.count() == 1 && report(&run).is_empty(), "{run:?}");
}

#[test]
fn an_ordinary_trace_has_no_datatypes_and_prints_no_report() {
    let (scratch, mpi) = (Scratch::new(), Mpi::OpenMpi);
    let program = mpi.compile(&scratch, "typed.c", &[]);
    let run = scratch.record("plain", mpi.launch(2).arg(program).arg("wrong")).succeeded();
    let diagnosis = scratch.json(&["diagnose", "plain.stf"]);
    assert!(
        report(&run).is_empty() && !diagnosis["findings"].to_string().contains("MISMATCH"),
        "{diagnosis}"
    );
    assert_eq!(diagnosis["limits"], serde_json::json!([]));
}
