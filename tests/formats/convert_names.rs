//! A name from a trace stays text in every report and export.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::common::Scratch;
use crate::convert::convert;
use crate::convert_json::events;
use crate::convert_parquet::query;
use crate::intel_writer::IntelFiles;

/// Each name, and what it becomes where control characters are spelled out.
const NAMES: [(&str, &str); 6] = [
    ("=cmd|' /C calc'!A0", "=cmd|' /C calc'!A0"),
    (" @SUM(1,2)", " @SUM(1,2)"),
    ("-1+1", "-1+1"),
    ("\t+\"a\",\r\nb\\", "\\t+\"a\",\\r\\nb\\"),
    ("\x1b[2J\u{9b}31m\x7fü", "\\u{1b}[2J\\u{9b}31m\\u{7f}ü"),
    ("../../escaped", "../../escaped"),
];

fn with_names() -> Scratch {
    let (scratch, mut files) = (Scratch::new(), IntelFiles::example());
    for (id, (name, _)) in (100..).zip(NAMES) {
        files.add("", &[&format!("stf_string; id={id}; string={name}")]);
        files.add(".dcl", &[&format!("function_definition; id={id}; name={id}; class=1")]);
        let enter = format!("enter_function; time=4; willy_gtp=2; function={id}");
        files.add(".f.1", &[&enter, "leave_function; time=4; willy_gtp=2"]);
    }
    files.write(&scratch, "run.stf");
    scratch
}

#[track_caller]
fn assert_harmless(text: &str) {
    assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "{text:?}");
}

/// As Python's own reader takes it.
fn csv_rows(scratch: &Scratch, report: &[&str]) -> Vec<Value> {
    const SCRIPT: &str =
        "import csv, json; print(json.dumps(list(csv.DictReader(open('out.csv', encoding='utf-8')))))";
    let text = scratch.traceanalyzer(&[report, &["run.stf", "--csv"]].concat()).succeeded().stdout;
    assert_harmless(&text);
    scratch.write("out.csv", text);
    serde_json::from_str(&scratch.run(Command::new("python3").args(["-c", SCRIPT])).succeeded().stdout)
        .unwrap()
}

#[test]
fn csv_has_the_keys_and_values_of_the_json() {
    let scratch = Scratch::new();
    IntelFiles::example().write(&scratch, "run.stf");
    let profiles = ["functions", "messages", "collectives", "sites"].map(|kind| vec!["profile", kind]);
    for report in profiles.into_iter().chain([vec!["summary"], vec!["profile", "functions", "--per-rank"]]) {
        let json = scratch.json(&[&report[..], &["run.stf"]].concat());
        let mut expected = json.as_array().cloned().unwrap_or_else(|| vec![json]);
        for value in expected.iter_mut().flat_map(|row| row.as_object_mut().unwrap().values_mut()) {
            *value = match value.take() {
                Value::Null => "".into(),
                text @ Value::String(_) => text,
                other => other.to_string().into(),
            };
        }
        assert!(!expected.is_empty());
        assert_eq!(csv_rows(&scratch, &report), expected, "{report:?}");
    }
    scratch.traceanalyzer(&["summary", "run.stf", "--csv", "--json"]).exited_with(2);
}

#[test]
fn reports_run_no_formula_and_steer_no_terminal() {
    let scratch = with_names();
    let rows = csv_rows(&scratch, &["profile", "functions"]);
    let text = scratch.traceanalyzer(&["profile", "functions", "run.stf", "--json"]).succeeded().stdout;
    assert_harmless(&text);
    let exact: Vec<Value> = serde_json::from_str(&text).unwrap();
    for (position, (name, spelled)) in NAMES.into_iter().enumerate() {
        let cell = if position < 4 { format!("'{spelled}") } else { spelled.to_owned() };
        assert!(rows.iter().any(|row| row["function"] == cell), "{cell} is not in {rows:?}");
        assert!(exact.iter().any(|row| row["function"] == name), "{name:?}");
    }
}

#[test]
fn exports_keep_names_as_text() {
    let scratch = with_names();
    for output in ["out.json", "out.otf2", "out.parquet"] {
        convert(&scratch, &["run.stf", output]);
    }
    assert_harmless(&fs::read_to_string(scratch.join("out.json")).unwrap());
    let printed = scratch.run(Command::new("otf2-print").args(["-A", "out.otf2"])).succeeded().stdout;
    assert_harmless(&printed);
    let (slices, [calls]) = (events(&scratch, "out.json"), query(&scratch, ["SELECT function FROM calls"]));
    for (name, spelled) in NAMES {
        assert!(slices.iter().any(|slice| slice["name"] == name), "{name:?}");
        assert!(printed.contains(&format!("Region: \"{spelled}\"")), "{spelled}");
        assert!(calls.contains(&json!([spelled])), "{spelled}");
    }
}
