//! The JSON that `convert` writes, replayed as Perfetto does it: in time order, with a stack for each thread.

use std::collections::{BTreeMap, HashMap};
use std::process::Command;

use serde_json::Value;
use traceanalyzer::model::*;

use crate::common::{Scratch, line_of};
use crate::convert::{Contents, convert, with_recording};
use crate::intel_writer::IntelFiles;

/// Python's parser, which shares nothing with our writer, sorts the events and gives their times in nanoseconds.
pub fn events(scratch: &Scratch, file: &str) -> Vec<Value> {
    const SCRIPT: &str = "import gzip, json, sys
file = (gzip.open if sys.argv[1].endswith('.gz') else open)(sys.argv[1], 'rb')
events = [{**event, 'ts': round(event.get('ts', 0) * 1000)} for event in json.load(file)['traceEvents']]
print(json.dumps(sorted(events, key=lambda event: event['ts']), allow_nan=False))";
    serde_json::from_str(&scratch.run(Command::new("python3").args(["-c", SCRIPT, file])).succeeded().stdout)
        .unwrap()
}

fn rank(event: &Value) -> u32 {
    event["pid"].as_u64().unwrap() as u32 - 1
}

#[derive(Default)]
struct Replay {
    /// By rank and name: calls, and self time.
    functions: BTreeMap<(u32, String), (u64, i64)>,
    /// Each flow's sender and receiver, departure and arrival, and bytes.
    flows: Vec<(u32, u32, i64, i64, u64)>,
    /// The calls at the ends of each flow.
    bindings: Vec<[String; 2]>,
}

fn replay(events: &[Value]) -> Replay {
    let mut replay = Replay::default();
    let mut stacks = HashMap::<u64, (Vec<&Value>, i64)>::new();
    let mut departures = HashMap::new();
    let name = |slice: &Value| slice["name"].as_str().unwrap().to_owned();
    let is_call = |slice: &Value| slice["cat"] != "message" && slice["cat"] != "collective";
    for event in events.iter().filter(|event| event["ph"] != "M") {
        let (time, (open, since)) =
            (event["ts"].as_i64().unwrap(), stacks.entry(event["tid"].as_u64().unwrap()).or_default());
        if let Some(slice) = open.last().filter(|slice| is_call(slice)) {
            replay.functions.get_mut(&(rank(event), name(slice))).unwrap().1 += time - *since;
        }
        *since = time;
        let call = || name(open.iter().rfind(|slice| is_call(slice)).or(open.last()).unwrap());
        match event["ph"].as_str().unwrap() {
            "B" => {
                open.push(event);
                if is_call(event) {
                    replay.functions.entry((rank(event), name(event))).or_default().0 += 1;
                }
            }
            "E" => assert!(open.pop().is_some()),
            "s" => assert!(
                departures.insert(event["id"].as_u64(), (event, *open.last().unwrap(), call())).is_none()
            ),
            "f" => {
                let (start, slice, sending_call) = departures.remove(&event["id"].as_u64()).unwrap();
                assert_eq!(event["bp"], "e");
                assert!(
                    slice["ts"].as_i64() <= open.last().unwrap()["ts"].as_i64(),
                    "Perfetto would turn it round"
                );
                let bytes = event["args"]["bytes"].as_u64().unwrap();
                replay.flows.push((rank(start), rank(event), start["ts"].as_i64().unwrap(), time, bytes));
                replay.bindings.push([sending_call, call()]);
            }
            other => assert_eq!(other, "C"),
        }
    }
    assert!(departures.is_empty() && stacks.values().all(|(open, _)| open.is_empty()));
    replay.flows.sort();
    replay
}

fn flows(contents: &Contents) -> Vec<(u32, u32, i64, i64, u64)> {
    let forwards = contents.messages.iter().filter(|message| message.duration() > Some(Nanos::ZERO));
    let flow = |it: &Message| {
        let [departure, arrival] = [it.departure(), it.arrival()].map(|end| end.unwrap().time.0);
        (it.envelope.sender.0, it.envelope.receiver.0, departure, arrival, it.bytes)
    };
    let mut flows: Vec<_> = forwards.map(flow).collect();
    flows.sort();
    flows
}

#[test]
fn calls_are_slices_and_messages_are_flows_between_them() {
    let scratch = with_recording("traffic.c", 4);
    let mut original = Contents::of(&scratch, "run.stf");
    convert(&scratch, &["run.stf", "run.json.gz"]);
    let all = events(&scratch, "run.json.gz");
    let whole = replay(&all);
    let mut functions = original.functions(TimeSpan::ALL);
    functions.retain(|_, (calls, _)| *calls > 0);
    assert_eq!(whole.functions, functions);
    assert_eq!(whole.flows, flows(&original));
    for [from, to] in &whole.bindings {
        assert!(from.to_lowercase().contains("send") || from.contains("Start"), "{from}");
        assert!(
            ["recv", "wait", "test", "status"].iter().any(|word| to.to_lowercase().contains(word)),
            "{to}"
        );
    }
    let members = all.iter().filter(|event| event["cat"] == "collective");
    assert_eq!(members.count(), original.collectives.iter().flatten().count());
    let close = all.iter().find(|event| event["name"] == "MPI_File_close").unwrap();
    assert_eq!(close["args"]["line"], line_of("traffic.c", "MPI_File_close"));

    let (window, [from, to]) = original.middle();
    convert(&scratch, &["run.stf", "part.json", &from, &to]);
    let part = events(&scratch, "part.json");
    let is_within = |event: &Value| (window.start.0..=window.end.0).contains(&event["ts"].as_i64().unwrap());
    assert!(part.iter().all(|event| event["ph"] == "M" || is_within(event)));
    original.narrow(window);
    assert_eq!(replay(&part).flows, flows(&original));
}

#[test]
fn threads_counters_and_ranks_without_calls_are_shown() {
    let (scratch, mut files) = (Scratch::new(), IntelFiles::example());
    files.0.remove(".f.0");
    files.write(&scratch, "run.stf");
    convert(&scratch, &["run.stf", "run.json"]);
    let all = events(&scratch, "run.json");
    let replay = replay(&all);
    assert_eq!(replay.flows, [(0, 1, 100, 300, 5_000_000_000)]);
    assert_eq!(replay.bindings, [["MPI_Send", "MPI_Recv"]]);
    let listed = |wanted: &dyn Fn(&Value) -> bool| -> Vec<_> {
        all.iter()
            .filter(|event| wanted(event))
            .map(|it| format!("{} {} {}", rank(it), it["name"], it["args"]))
            .collect()
    };
    assert_eq!(
        listed(&|event| event["args"]["tag"] == 1).len(),
        2,
        "the reversed message has no flow, but both ends"
    );
    assert_eq!(
        listed(&|event| event["ph"] == "C"),
        [r#"1 "flops" {"1/s":5000000000.0}"#, r#"1 "load" {"%":0.25}"#, r#"2 "load" {"%":-3.0}"#]
    );
    let names = listed(&|event| event["ph"] == "M");
    for name in [r#"2 "process_name" {"name":"Rank 2 on beta"}"#, r#"1 "thread_name" {"name":"worker"}"#] {
        assert!(names.iter().any(|listed| listed == name), "{names:?}");
    }
}
