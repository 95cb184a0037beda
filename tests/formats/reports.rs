//! `compare`, and reports on part of a run.

use std::fs;

use serde_json::{Value, json};

use crate::common::{Finished, Scratch, project_file};
use crate::made_up;

fn run(scratch: &Scratch, command: &str) -> Finished {
    scratch.traceanalyzer(&command.split(' ').collect::<Vec<_>>())
}

fn report(scratch: &Scratch, command: &str) -> Value {
    scratch.json(&command.split(' ').collect::<Vec<_>>())
}

#[test]
fn compare_fails_the_slower_sample_and_names_the_cause() {
    let scratch = Scratch::new();
    for (name, sample) in [("fast", "nonblocking"), ("slow", "sendrecv")] {
        scratch.write(name, fs::read(project_file(format!("sample-traces/poisson_{sample}.stf"))).unwrap());
    }
    let [fast, slow] = ["summary fast", "summary slow"].map(|command| report(&scratch, command));
    let compared = report(&scratch, "compare fast slow");
    for figure in ["duration", "total", "mpi"] {
        let key = format!("{figure}_s");
        assert_eq!([&compared[figure]["a_s"], &compared[figure]["b_s"]], [&fast[&key], &slow[&key]]);
    }
    let top = &compared["functions"][0];
    assert_eq!(
        [&top["function"], &top["only_in"], &top["ratio"]],
        [&json!("MPI_Sendrecv"), &json!("B"), &Value::Null]
    );

    let excess = 100.0 * (slow["duration_s"].as_f64().unwrap() / fast["duration_s"].as_f64().unwrap() - 1.0);
    let failed = run(&scratch, &format!("compare fast slow --fail-above {}%", excess - 0.01)).exited_with(3);
    assert!(failed.stderr.contains("grew most in MPI_Sendrecv (+"), "{}", failed.stderr);
    assert!(failed.stdout.contains("MPI_Sendrecv (only in B)"), "{}", failed.stdout);
    run(&scratch, &format!("compare fast slow --fail-above {}%", excess + 0.01)).succeeded();
    assert_eq!(report(&scratch, "compare slow fast --fail-above 0%")["too_slow"], false);
    assert!(run(&scratch, "compare slow slow --fail-above 0%").succeeded().stdout.contains("No function's"));
    assert!(
        run(&scratch, "compare fast slow --fail-above 5% --to 1ms").succeeded().stderr.contains("may miss")
    );
}

#[test]
fn reports_take_a_window_and_a_filter() {
    let scratch = Scratch::new();
    made_up::exchange(&scratch);
    made_up::nested(&scratch);
    let part = "--from 3ms --to 0.007 --filter funcfilter(tg(0)&&!fg(MPI_Barrier))";
    let functions = report(&scratch, &format!("profile functions exchange.stf {part}"));
    let figures = |row: &Value| json!([row["function"], row["calls"], row["self_s"]]);
    assert_eq!(
        functions.as_array().unwrap().iter().map(figures).collect::<Vec<_>>(),
        [json!(["User_Code", 0, 0.003]), json!(["MPI_Send", 0, 0.001])]
    );
    assert_eq!(
        figures(&report(&scratch, &format!("profile sites exchange.stf {part}"))[0]),
        json!(["MPI_Send", 0, 0.001])
    );
    let summary = report(&scratch, &format!("summary exchange.stf {part}"));
    let keys = ["duration_s", "total_s", "mpi_s", "messages", "collectives"];
    assert_eq!(json!(keys.map(|key| &summary[key])), json!([0.004, 0.004, 0.001, 0, 1]));

    let cells = |command: &str| {
        report(&scratch, &format!("profile {command} exchange.stf")).as_array().unwrap().len()
    };
    assert_eq!(
        ["messages --to 3ms", "messages --from 3ms", "messages --filter p2pfilter(tag(8))"].map(cells),
        [1, 0, 0]
    );
    assert_eq!(
        ["collectives --from 6ms", "collectives --to 6ms", "collectives --filter collfilter(tg(1))"]
            .map(cells),
        [2, 0, 1]
    );

    // Only B has `solve`.
    let table = run(
        &scratch,
        "compare exchange.stf nested.stf --to 4ms --filter funcfilter(fg(solve,MPI_Send)) --csv",
    );
    assert_eq!(
        table.succeeded().stdout.replace('"', "").lines().collect::<Vec<_>>(),
        [
            "figure,function,a_s,b_s,difference_s,ratio,a_calls,b_calls,only_in",
            "duration,,0.004,0.004,0.0,1.0,,,",
            "total,,0.002,0.006,0.004,3.0,,,",
            "mpi,,0.002,0.002,0.0,1.0,,,",
            "self,solve,0.0,0.004,0.004,,0,2,B",
            "self,MPI_Send,0.002,0.002,0.0,1.0,1,2,",
        ]
    );
}

#[test]
fn bad_input_is_named() {
    let scratch = Scratch::new();
    made_up::exchange(&scratch);
    scratch.write("notes.txt", "no trace");
    for (command, code, cause) in [
        ("compare exchange.stf", 2, "<B>"),
        ("compare exchange.stf gone.stf --fail-above 5%", 1, "gone.stf"),
        ("compare notes.txt exchange.stf", 1, "notes.txt"),
        ("compare exchange.stf exchange.stf --fail-above 0.05", 2, "such as 5%"),
        ("compare exchange.stf exchange.stf --fail-above -5%", 2, "such as 5%"),
        ("compare exchange.stf exchange.stf --fail-above nan%", 2, "such as 5%"),
        ("compare exchange.stf exchange.stf --filter funcfilter(fg(MPI_Sned))", 2, "did you mean MPI_Send"),
        ("summary exchange.stf --from soon", 2, "give a time"),
        ("summary exchange.stf --from 2ms --to 2ms", 2, "must end after"),
        ("profile sites exchange.stf --from 3", 1, "runs from 0 s to 10.0 ms"),
        ("profile functions exchange.stf --filter funcfilter(x(1))", 2, "x(1))\n               ^"),
        ("profile statistics exchange.stf --from 1ms", 2, "--from"),
    ] {
        let failed = run(&scratch, command).exited_with(code);
        assert!(failed.stderr.contains(cause) && failed.stdout.is_empty(), "{command}: {}", failed.stderr);
    }
}
