//! What libotf2 makes of an archive, summed from the output of `otf2-print`.

use std::collections::BTreeMap;
use std::process::Command;

use crate::common::Scratch;

#[derive(Debug, Default)]
pub struct Printed {
    /// By region name: calls, and self time in ticks.
    pub regions: BTreeMap<String, (u64, u64)>,
    /// By sending and receiving location: count and bytes of the receives.
    pub received: BTreeMap<(u64, u64), (u64, u64)>,
    /// How many records there are of each kind.
    pub records: BTreeMap<String, u64>,
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    let rest = text.split_once(start).unwrap_or_else(|| panic!("no {start:?} in {text:?}")).1;
    rest.split_once(end).map_or(rest, |(inside, _)| inside)
}

pub fn print(scratch: &Scratch, anchor: &str) -> Printed {
    let output = scratch.run(Command::new("otf2-print").arg(anchor)).succeeded().stdout;
    let mut printed = Printed::default();
    // By location: its open regions, and the time of its last enter or leave.
    let mut stacks = BTreeMap::<u64, (Vec<&str>, u64)>::new();
    for line in output.lines().filter(|line| line.starts_with(|c: char| c.is_ascii_uppercase())) {
        let words: Vec<&str> = line.split_whitespace().collect();
        let [Some(location), Some(time)] = [1, 2].map(|column| words.get(column)?.parse::<u64>().ok()) else {
            continue;
        };
        *printed.records.entry(words[0].to_owned()).or_default() += 1;
        match words[0] {
            "ENTER" | "LEAVE" => {
                let (open, since) = stacks.entry(location).or_default();
                if let Some(&innermost) = open.last() {
                    printed.regions.get_mut(innermost).unwrap().1 += time - *since;
                }
                *since = time;
                if words[0] == "ENTER" {
                    open.push(between(line, "Region: \"", "\" <"));
                    printed.regions.entry(open[open.len() - 1].to_owned()).or_default().0 += 1;
                } else {
                    open.pop();
                }
            }
            "MPI_RECV" | "MPI_IRECV" => {
                let sender = between(line, "\" <", ">").parse().unwrap();
                let cell = printed.received.entry((sender, location)).or_default();
                *cell = (cell.0 + 1, cell.1 + between(line, "Length: ", ",").trim().parse::<u64>().unwrap());
            }
            _ => {}
        }
    }
    printed
}

impl Printed {
    /// Compares with our function profile, for an archive whose ticks are nanoseconds.
    #[track_caller]
    pub fn assert_same_functions(&self, scratch: &Scratch, trace: &str, wanted: impl Fn(&str) -> bool) {
        let profile = scratch.json(&["profile", "functions", trace]);
        let ours = profile.as_array().unwrap().iter().filter(|row| row["calls"] != 0).map(|row| {
            let nanoseconds = (row["self_s"].as_f64().unwrap() * 1e9).round() as u64;
            (row["function"].as_str().unwrap().to_owned(), (row["calls"].as_u64().unwrap(), nanoseconds))
        });
        let ours: BTreeMap<_, _> = ours.filter(|(name, _)| wanted(name)).collect();
        assert!(!ours.is_empty());
        assert_eq!(ours, self.regions.clone().into_iter().filter(|(name, _)| wanted(name)).collect());
    }
}

/// Our message matrix: count and bytes by sender and receiver.
pub fn matrix(scratch: &Scratch, trace: &str) -> BTreeMap<(u64, u64), (u64, u64)> {
    let cells = scratch.json(&["profile", "messages", trace]);
    let cell = |cell: &serde_json::Value| {
        let [sender, receiver, count, bytes] =
            ["sender", "receiver", "count", "bytes"].map(|key| cell[key].as_u64().unwrap());
        ((sender, receiver), (count, bytes))
    };
    cells.as_array().unwrap().iter().map(cell).collect()
}
