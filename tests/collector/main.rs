//! The collector, in real runs under real MPI libraries.

#[path = "../common/mod.rs"]
mod common;

mod applications;
mod checking;
mod clocks;
mod deaths;
mod diagnosis;
mod files;
mod guest;
mod languages;
mod libraries;
mod rarities;
mod sites;
mod starting;
mod table;
mod traffic;
mod watchdog;

use std::collections::BTreeMap;
use std::process::Command;

use common::{COLLECTOR, Finished, Scratch};
use serde_json::Value;

/// Count and bytes by sender and receiver.
type Matrix = BTreeMap<(u64, u64), (u64, u64)>;

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_else(|| panic!("{value} is no number"))
}

fn profile(scratch: &Scratch, kind: &str, trace: &str) -> Vec<Value> {
    scratch.json(&["profile", kind, trace]).as_array().unwrap().clone()
}

fn matrix(scratch: &Scratch, trace: &str) -> Matrix {
    let cell = |cell: &Value| {
        (
            (number(&cell["sender"]), number(&cell["receiver"])),
            (number(&cell["count"]), number(&cell["bytes"])),
        )
    };
    profile(scratch, "messages", trace).iter().map(cell).collect()
}

fn calls(scratch: &Scratch, trace: &str, function: &str) -> u64 {
    let functions = profile(scratch, "functions", trace);
    functions.iter().filter(|row| row["function"] == function).map(|row| number(&row["calls"])).sum()
}

/// Asserts that the trace is whole, and holds this many messages.
#[track_caller]
fn assert_sound(scratch: &Scratch, trace: &str, messages: u64) {
    let summary = scratch.json(&["summary", trace]);
    assert_eq!(summary["problems"], serde_json::json!([]), "{trace}");
    assert_eq!(
        ["messages", "unmatched", "reversed"].map(|key| number(&summary[key])),
        [messages, 0, 0],
        "{trace}"
    );
}

fn preloaded(mut launch: Command) -> Command {
    launch.env("LD_PRELOAD", COLLECTOR);
    launch
}

/// What the collector printed, without its prefix.
fn said(run: &Finished) -> Vec<&str> {
    run.stderr.lines().filter_map(|line| line.strip_prefix("traceanalyzer: ")).collect()
}
