//! `traceanalyzer diagnose` on real runs with a planted cause or error.

use std::process::Command;

use serde_json::{Value, json};

use crate::common::{Mpi, Scratch, line_of, project_file, wait_until};
use crate::preloaded;

fn planted(scratch: &Scratch, arguments: &[&str]) -> Command {
    let (mpi, program) = (Mpi::OpenMpi, scratch.join("planted"));
    if !program.exists() {
        mpi.compile(scratch, "planted.c", &["-g"]);
    }
    let mut launch = preloaded(mpi.launch(4));
    launch.arg(program).args(arguments).env("VT_LOGFILE_NAME", format!("{}.stf", arguments.concat()));
    launch
}

fn diagnose(scratch: &Scratch, name: &str) -> Value {
    scratch.json(&["diagnose", &format!("{name}.stf")])
}

fn findings(diagnosis: &Value) -> &[Value] {
    diagnosis["findings"].as_array().unwrap()
}

fn line(marker: &str) -> u32 {
    line_of("planted.c", &format!("/* {marker} */"))
}

/// The diagnosis of a job that hangs, taken while it does, once `is_settled`.
fn hung(scratch: &Scratch, name: &str, is_settled: impl Fn(&Value) -> bool) -> Value {
    let running = scratch.start(&mut planted(scratch, &[name]));
    let mut diagnosis = Value::Null;
    wait_until("the hang shows", || {
        let printed = scratch.traceanalyzer(&["diagnose", "--json", &format!("{name}.stf")]).stdout;
        diagnosis = serde_json::from_str(&printed).unwrap_or_default();
        diagnosis.is_object() && is_settled(&diagnosis)
    });
    // Open MPI's launcher can outlive its ranks after SIGTERM; dropping follows up with SIGKILL.
    drop(running);
    diagnosis
}

fn who_waits(diagnosis: &Value) -> Value {
    diagnosis["stuck"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["rank"], it["function"], it["waits_for"]]))
        .collect()
}

#[test]
fn the_first_finding_names_the_planted_rank_and_line() {
    let scratch = Scratch::new();
    for (name, rank, marker) in
        [("slow_rank", 2, "slow rank"), ("pipeline", 1, "pipeline"), ("late_root", 3, "late root")]
    {
        scratch.run(&mut planted(&scratch, &[name])).succeeded();
        let diagnosis = diagnose(&scratch, name);
        let (first, cause) = (&diagnosis["findings"][0], &diagnosis["causes"][0]);
        assert_eq!(
            json!([first["check"], first["rank"], first["line"]]),
            json!(["imbalance", rank, line(marker)]),
            "{first}"
        );
        assert_eq!(
            json!([cause["function"], cause["rank"], cause["line"]]),
            json!(["User_Code", rank, line(marker)])
        );
        let message = first["message"].as_str().unwrap();
        assert!(message.starts_with(&format!("Rank {rank} computes")), "{message}");
        assert!(message.contains(&format!("before planted.c:{}; others wait", line(marker))), "{message}");

        scratch.run(&mut planted(&scratch, &[name, "repaired"])).succeeded();
        let repaired = diagnose(&scratch, &format!("{name}repaired"));
        // On a busy machine ranks are really late now and then, but by far less than was planted.
        let is_the_same = |it: &Value| {
            it["line"] == first["line"]
                && it["cost_s"].as_f64() > first["cost_s"].as_f64().map(|cost| cost / 2.0)
        };
        assert!(
            !findings(&repaired).iter().any(|it| it["severity"] != "performance" || is_the_same(it)),
            "{}",
            repaired["findings"]
        );
    }
}

#[test]
fn a_line_that_is_reached_in_several_ways_is_one_finding() {
    let scratch = Scratch::new();
    scratch.run(planted(&scratch, &["three_ways"]).env("VT_PCTRACE", "5")).succeeded();
    let first = &diagnose(&scratch, "three_ways")["findings"][0];
    assert!(first["message"].as_str().unwrap().starts_with("Rank 2 computes"), "{first}");
}

#[test]
fn a_rank_that_was_left_out_does_not_bound_a_prediction() {
    let scratch = Scratch::new();
    scratch.run(planted(&scratch, &["slow_rank"]).env("VT_PROCESS", "0 OFF")).succeeded();
    // MPI_Init takes no time on an ideal network.
    let diagnosis = diagnose(&scratch, "slow_rank");
    assert!(diagnosis["pop"]["transfer_efficiency"].as_f64().unwrap() < 0.97, "{diagnosis}");
    assert!(diagnosis["limits"].to_string().contains("Some ranks or times were not recorded"), "{diagnosis}");
}

#[test]
fn a_listening_thread_and_buffered_requests_are_no_finding() {
    let scratch = Scratch::new();
    scratch.run(&mut planted(&scratch, &["healthy"])).succeeded();
    let diagnosis = diagnose(&scratch, "healthy");
    assert!(diagnosis["waits"]["late_sender_s"].as_f64().unwrap() > 3.0, "{diagnosis}");
    // On a busy machine ranks are really late now and then, but not for as long as the listeners wait.
    let is_invented = |it: &Value| it["severity"] != "performance" || it["cost_s"].as_f64() > Some(1.5);
    assert!(!findings(&diagnosis).iter().any(is_invented), "{}", diagnosis["findings"]);
}

#[test]
fn the_samples_serialised_exchange_is_found_and_its_repair_has_none() {
    let scratch = Scratch::new();
    for name in ["poisson_sendrecv.stf", "poisson_nonblocking.stf"] {
        std::fs::copy(project_file("sample-traces").join(name), scratch.join(name)).unwrap();
    }
    let first = &diagnose(&scratch, "poisson_sendrecv")["findings"][0];
    let line = line_of(project_file("sample-traces/poisson.c"), "MPI_Sendrecv(u[1]");
    assert_eq!(
        json!([first["check"], first["rank"], first["line"]]),
        json!(["serialised", 1, line]),
        "{first}"
    );
    assert!(
        findings(&diagnose(&scratch, "poisson_nonblocking")).iter().all(|it| it["check"] != "serialised")
    );
    let text = scratch
        .traceanalyzer(&["diagnose", "poisson_sendrecv.stf", "--faster=MPI_Sendrecv=2"])
        .succeeded()
        .stdout;
    assert!(
        ["The ranks take turns", "Load balance", "MPI_Sendrecv 2 times as fast"]
            .iter()
            .all(|it| text.contains(it)),
        "{text}"
    );
    scratch.traceanalyzer(&["diagnose", "poisson_sendrecv.stf", "--balanced=nothing"]).exited_with(2);
}

#[test]
fn deadlocks_are_told_from_waiting_for_a_busy_rank() {
    let scratch = Scratch::new();
    let expected = json!([
        [0, "MPI_Recv", [1]],
        [1, "MPI_Recv", [0]],
        [2, "MPI_Barrier", [0, 1]],
        [3, "MPI_Barrier", [0, 1]]
    ]);
    let diagnosis = hung(&scratch, "receive_receive", |it| who_waits(it) == expected);
    assert_eq!(
        json!([diagnosis["deadlock"], diagnosis["stuck"][0]["line"]]),
        json!([true, line("receive first")])
    );
    assert_eq!(diagnosis["findings"][0]["check"], "GLOBAL:DEADLOCK:HARD");
    assert_eq!(diagnose(&scratch, "receive_receive")["deadlock"], true);

    let in_barrier = |it: &Value| {
        who_waits(it)
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it[1] == "MPI_Barrier" && it[2] == json!([1]))
            .count()
    };
    let diagnosis = hung(&scratch, "skipped_barrier", |it| in_barrier(it) == 3 && it["deadlock"] == true);
    let message = diagnosis["findings"][0]["message"].as_str().unwrap();
    assert!(
        message.contains(&format!(
            "anks 0, 2–3 wait in MPI_Barrier at planted.c:{} for rank 1",
            line("skipped")
        )),
        "{message}"
    );

    let expected = json!([[0, "MPI_Wait", [1]], [2, "MPI_Probe", [0]], [3, "MPI_Wait", [1]]]);
    let diagnosis = hung(&scratch, "busy", |it| who_waits(it) == expected);
    assert_eq!(diagnosis["deadlock"], false);
    assert!(
        diagnosis["findings"][0]["message"]
            .as_str()
            .unwrap()
            .starts_with("No deadlock: rank 1 was still computing.")
    );
}

#[test]
fn a_crash_is_named_as_the_reason_why_the_others_wait() {
    let scratch = Scratch::new();
    assert!(!scratch.run(&mut planted(&scratch, &["crashed"])).status.success());
    let diagnosis = diagnose(&scratch, "crashed");
    let [hang, crash] = [0, 1].map(|number| diagnosis["findings"][number]["message"].as_str().unwrap());
    assert!(
        diagnosis["deadlock"] == false && hang.starts_with("No deadlock, but rank 1 has died."),
        "{hang}"
    );
    assert!(hang.contains(&format!("in MPI_Wait at planted.c:{} for rank 1", line("for rank 1"))), "{hang}");
    assert!(crash.starts_with("Rank 1 crashed; the last MPI call of rank 1 was MPI_Barrier"), "{crash}");
}

#[test]
fn errors_are_found_at_their_lines() {
    let scratch = Scratch::new();
    scratch.run(&mut planted(&scratch, &["errors"])).succeeded();
    let diagnosis = diagnose(&scratch, "errors");
    let errors = findings(&diagnosis).iter().filter(|it| it["severity"] != "performance");
    let expected = [
        ("GLOBAL:COLLECTIVE:SIZE_MISMATCH", "sizes"),
        ("GLOBAL:MSG:PENDING", "never received"),
        ("LOCAL:REQUEST:NOT_FREED", "never completed"),
        ("GLOBAL:DEADLOCK:POTENTIAL", "buffered"),
    ];
    assert_eq!(
        errors.map(|it| json!([it["check"], it["line"]])).collect::<Vec<_>>(),
        expected.map(|(check, marker)| json!([check, line(marker)]))
    );
    for (name, check) in
        [("operation", "GLOBAL:COLLECTIVE:OPERATION_MISMATCH"), ("root", "GLOBAL:COLLECTIVE:ROOT_MISMATCH")]
    {
        hung(&scratch, name, |diagnosis| findings(diagnosis).iter().any(|it| it["check"] == check));
    }
}
