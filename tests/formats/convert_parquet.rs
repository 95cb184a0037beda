//! The tables that `convert` writes, as DuckDB reads them.

use std::process::Command;

use serde_json::{Value, json};
use traceanalyzer::model::*;

use crate::common::{Scratch, line_of};
use crate::convert::{Contents, convert, nanoseconds, with_recording};
use crate::intel_writer::IntelFiles;
use crate::otf2_read::{ANCHOR, with_archive};

/// The rows of each query on the tables in `out.parquet`, sorted.
pub fn query<const N: usize>(scratch: &Scratch, queries: [&str; N]) -> [Vec<Value>; N] {
    const SCRIPT: &str = "import duckdb, json, sys
for table in 'calls', 'messages', 'collectives':
    duckdb.sql(f\"CREATE VIEW {table} AS FROM 'out.parquet/{table}/*/*.parquet'\")
print(json.dumps([duckdb.sql(query).fetchall() for query in sys.argv[1:]]))";
    let version = include_str!("../common/duckdb-version").trim();
    let python = dirs::cache_dir().unwrap().join(format!("traceanalyzer-tests/duckdb-{version}/bin/python"));
    let answers = scratch.run(Command::new(python).args(["-c", SCRIPT]).args(queries)).succeeded().stdout;
    let answers: Vec<Vec<Value>> = serde_json::from_str(&answers).unwrap();
    answers.into_iter().map(sorted).collect::<Vec<_>>().try_into().unwrap()
}

fn sorted(rows: impl IntoIterator<Item = Value>) -> Vec<Value> {
    let mut rows: Vec<_> = rows.into_iter().collect();
    rows.sort_by_cached_key(Value::to_string);
    rows
}

#[track_caller]
fn assert_tables(scratch: &Scratch, original: &Contents, window: TimeSpan) {
    let [times, messages, members, operations] = query(
        scratch,
        [
            "SELECT rank, function, sum(self_ns) FROM calls WHERE function NOT IN ('User_Code', 'Not recorded')
             GROUP BY ALL HAVING sum(self_ns) > 0",
            "SELECT rank, sender, receiver, communicator_name, tag, bytes, [send_thread, send_start_ns, send_end_ns],
             [receive_thread, receive_start_ns, receive_end_ns], unmatched FROM messages",
            "SELECT rank, function, root, bytes_sent, bytes_received, [thread, start_ns, end_ns] FROM collectives",
            "SELECT count(DISTINCT (communicator, sequence)) FROM collectives",
        ],
    );
    let functions = original
        .functions(window)
        .into_iter()
        .filter(|((_, name), (_, time))| name != "User_Code" && *time > 0);
    assert_eq!(times, sorted(functions.map(|((rank, name), (_, time))| json!([rank, name, time]))));

    let definitions = original.definitions();
    let operation = |Operation { posted, completed }| {
        let [start, end] = [posted, completed].map(|moment| moment.time.clamp(window.start, window.end));
        json!([definitions[posted.thread].number, start, end])
    };
    let message = |it: &Message| {
        let Envelope { sender, receiver, communicator, tag } = it.envelope;
        let [send, receive] = [it.send, it.receive]
            .map(|end| end.map_or(json!([null, null, null]), |end| operation(end.operation)));
        json!([
            sender,
            sender,
            receiver,
            definitions[communicator].name,
            tag,
            it.bytes,
            send,
            receive,
            it.unmatched
        ])
    };
    assert_eq!(messages, sorted(original.messages.iter().map(message)));
    let member = |it: &Participation| {
        json!([
            it.rank,
            definitions[it.function].name,
            it.root,
            it.bytes_sent,
            it.bytes_received,
            operation(it.operation)
        ])
    };
    assert_eq!(members, sorted(original.collectives.iter().flatten().map(member)));
    assert_eq!(operations, [json!([original.collectives.len()])]);
}

#[test]
fn the_tables_hold_every_call_message_and_collective() {
    let scratch = with_recording("traffic.c", 4);
    let mut original = Contents::of(&scratch, "run.stf");
    convert(&scratch, &["run.stf", "out.parquet"]);
    assert_tables(&scratch, &original, TimeSpan::ALL);
    let [calls, lines] = query(
        &scratch,
        [
            "SELECT function, count(*), sum(end_ns - start_ns) FROM calls GROUP BY ALL",
            "SELECT DISTINCT parse_filename(file), line, function_group, depth FROM calls WHERE function = 'MPI_File_close'",
        ],
    );
    let profile = scratch.json(&["profile", "functions", "run.stf"]);
    let called = profile.as_array().unwrap().iter().filter(|row| row["calls"] != 0);
    assert_eq!(
        calls,
        sorted(called.map(|row| json!([row["function"], row["calls"], nanoseconds(&row["total_s"])])))
    );
    assert_eq!(lines, [json!(["traffic.c", line_of("traffic.c", "MPI_File_close"), "MPI", 0])]);

    let (window, [from, to]) = original.middle();
    convert(&scratch, &["run.stf", "out.parquet/", "--force", &from, &to]);
    original.narrow(window);
    assert_tables(&scratch, &original, window);
}

#[test]
fn nested_calls_threads_and_missing_ends_are_tabulated() {
    let scratch = with_archive(20);
    scratch.write("archive/run/2000006.evt", "");
    convert(&scratch, &[ANCHOR, "out.parquet"]);
    assert_tables(&scratch, &Contents::of(&scratch, ANCHOR), TimeSpan::ALL);
}

#[test]
fn calls_are_clipped_at_both_edges_and_empty_tables_can_be_read() {
    let scratch = Scratch::new();
    IntelFiles::example().write(&scratch, "run.stf");
    let clipped = |window: [&str; 2], left_out: &str| {
        let said =
            convert(&scratch, &["run.stf", "out.parquet", "--force", "--from", window[0], "--to", window[1]]);
        assert!(said.contains(left_out), "{said}");
        let calls = "SELECT function, depth, start_ns, end_ns, self_ns FROM calls WHERE rank = 0";
        query(&scratch, [calls, "FROM messages", "FROM collectives"]).map(Value::from)
    };
    let calls = json!([["MPI_Send", 1, 150, 200, 50], ["User_Code", 0, 150, 250, 50]]);
    assert_eq!(clipped(["0.15us", "250 ns"], "1 message and 0 collectives"), [calls, json!([]), json!([])]);
    let calls = json!([["User_Code", 0, 200, 505, 305]]);
    let [ours, messages, members] = clipped(["2e-7", ".000505ms"], "1 message and 1 collective");
    assert_eq!((ours, messages.as_array().unwrap().len(), members), (calls, 1, json!([])));
}
