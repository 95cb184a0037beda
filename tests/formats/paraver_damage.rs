//! Paraver traces that are excerpts, have gaps, or are cut short or damaged.

use std::collections::BTreeSet;

use fastrand::Rng;
use traceanalyzer::model::*;
use traceanalyzer::query::*;

use crate::common::Scratch;
use crate::paraver_read::{collectives, open, problems, profile};
use crate::paraver_writer::{PCF, PRV, gzip, write};

const CUTTER: &str = "#20260201103000:CUTTER:ORIGINAL:\"whole.prv\":500:500:900\n";

fn kinds(trace: &Trace) -> Vec<ProblemKind> {
    trace.catalog().problems.iter().map(|problem| problem.kind).collect()
}

#[test]
fn an_excerpt_may_begin_and_end_within_calls() {
    let header = "#Paraver (01/02/2026 at 10:30):100_ns:1(1):1:1(1:1),0\n";
    let records = "1:1:1:1:1:0:10:8\n1:1:1:1:1:10:70:1\n2:1:1:1:1:10:50000001:0\n2:1:1:1:1:20:60000019:0\n\
                   2:1:1:1:1:30:60000019:5\n1:1:1:1:1:70:100:4\n2:1:1:1:1:70:50000001:1\n";
    let scratch = Scratch::new();
    let excerpt = open(&write(&scratch, "excerpt.prv", [header, CUTTER, records].concat()));
    assert_eq!(problems(&excerpt), [""; 0]);
    assert_eq!(
        profile(&excerpt),
        [
            "0 Useful sweep: 1, 40",
            "0 Mpi MPI_Send: 1, 30",
            "0 Useful User_Code: 0, 20",
            "0 Overhead Wait/WaitAll: 1, 10"
        ]
    );
    assert_eq!(
        kinds(&open(&write(&scratch, "whole.prv", [header, records].concat()))),
        [ProblemKind::OpenCall]
    );
}

/// Collectives of three ranks, as (time, task, line). Each call's size is the number of its operation.
fn run_of_collectives(rng: &mut Rng) -> Vec<(u64, u64, String)> {
    let (mut lines, mut clocks) = (Vec::new(), [0; 3]);
    for number in 1..=40 {
        // One barrier after long work is there for certain, for the counting to start from.
        let is_barrier = number == 37 || rng.bool();
        let work = if number == 37 || rng.u8(..4) == 0 { 300 } else { 1 };
        let entries = clocks.map(|clock| clock + work + rng.u64(..20));
        let may_leave = if is_barrier { *entries.iter().max().unwrap() } else { entries[0] };
        for (task, (entry, clock)) in (1..).zip(entries.into_iter().zip(&mut clocks)) {
            *clock = entry.max(may_leave) + rng.u64(1..60);
            let enter = format!("50000002:{}:50100001:{number}:50100004:1", if is_barrier { 8 } else { 7 });
            for (time, events) in [(entry, enter.as_str()), (*clock, "50000002:0")] {
                lines.push((time, task, format!("2:1:1:{task}:1:{time}:{events}\n")));
            }
        }
    }
    lines.sort();
    lines
}

#[test]
fn collectives_are_never_grouped_out_of_step() {
    let scratch = Scratch::new();
    for seed in 0..40 {
        let mut rng = Rng::with_seed(seed);
        let mut lines = run_of_collectives(&mut rng);
        let end = lines.last().unwrap().0;
        let (from, to) = (rng.u64(1..end / 4), rng.u64(end / 4..end / 2));
        let mut text =
            format!("#Paraver (01/02/2026 at 10:30):{end}_ns:1(3):1:3(1:1,1:1,1:1),1\nc:1:1:3:1:2:3\n");
        let whole_from = match seed % 4 {
            0 => 0,
            1 => {
                // Rank 1 turns tracing off between two of its calls, and on again between two later ones.
                let leave_after = |time| {
                    lines
                        .iter()
                        .find(|line| line.0 > time && line.1 == 2 && line.2.ends_with(":0\n"))
                        .unwrap()
                        .0
                };
                let (off, on) = (leave_after(from), leave_after(to));
                lines.retain(|&(time, task, _)| task != 2 || time <= off || time > on);
                let position = lines.partition_point(|line| line.0 <= off);
                lines.insert(position, (off, 2, format!("1:1:1:2:1:{off}:{on}:14\n")));
                on
            }
            _ => {
                text += CUTTER;
                text.extend((1..=3).map(|task| format!("2:1:1:{task}:1:{to}:50000001:0\n")));
                lines.retain(|line| line.0 >= to);
                to
            }
        };
        let has_later_entry = |number: &u64| {
            let size = format!(":50100001:{number}:");
            lines.iter().filter(|line| line.0 >= whole_from && line.2.contains(&size)).count() == 3
        };
        let whole: BTreeSet<u64> = (1..=40).filter(has_later_entry).collect();
        text.extend(lines.into_iter().map(|line| line.2));

        let trace = open(&write(&scratch, &format!("{seed}.prv"), text));
        assert_eq!(problems(&trace), [""; 0], "seed {seed}");
        let mut found = BTreeSet::new();
        for members in collectives(&trace) {
            let numbers: Vec<_> = members.iter().map(|member| member.bytes_sent).collect();
            assert_eq!(numbers, [numbers[0]; 3], "seed {seed}");
            found.insert(numbers[0]);
        }
        assert!(found.is_superset(&whole), "seed {seed}: {found:?} lacks some of {whole:?}");
    }
}

#[test]
fn a_file_cut_anywhere_is_refused_or_named_as_cut() {
    let (scratch, mut rng) = (Scratch::new(), Rng::with_seed(1));
    // From the state that reaches the end of the run on, a plain file looks whole but for its open calls.
    let plain = (PRV.as_bytes().to_vec(), PRV.find("1:1:1:1:1:800:1000").unwrap());
    let packed = gzip(PRV.as_bytes());
    for (case, (content, limit)) in [plain, (packed.clone(), packed.len())].into_iter().enumerate() {
        let line_end = PRV.find("1:1:1:1:1:260").unwrap().min(limit - 1);
        for length in (0..30).map(|_| rng.usize(8..limit)).chain([line_end, limit - 1]) {
            let path = write(&scratch, &format!("cut{case}-{length}.prv.gz"), &content[..length]);
            match Trace::open(&path, &Progress::default()) {
                Ok(trace) => assert!(kinds(&trace).contains(&ProblemKind::CutFile), "{path:?}"),
                Err(error) => {
                    assert!(length < 200, "{error}");
                    assert!(error.to_string().ends_with("first line is cut short or damaged"), "{error}");
                }
            }
        }
    }
    let within_a_number = PRV.find(":17\n").unwrap() + 2;
    let trace = open(&write(&scratch, "run.prv", &PRV[..within_a_number]));
    assert_eq!(trace.ask(&SummaryRequest).unwrap().messages, 0);
    let message = "run.prv is cut short: its records reach 410 ns of the 1.00 µs that it should cover.";
    assert_eq!(problems(&trace)[0], message);
}

#[test]
fn damage_is_named_and_the_rest_is_kept() {
    let scratch = Scratch::new();
    let expected = profile(&open(&write(&scratch, "clean.prv", PRV)));
    let bad =
        "1:1:1:9:1:0:5:1\n2:1:1:1:1:5:50000001\n1:1:1:1:1:0:99999999999999999999:1\n\0\0\n1:1:1:1:1:260";
    let trace = open(&write(&scratch, "run.prv", PRV.replace("1:1:1:1:1:260", bad)));
    assert_eq!(
        problems(&trace),
        ["4 lines of run.prv, from line 19 on, made no sense; such a line is left out."]
    );
    assert_eq!(profile(&trace), expected);

    let mut wrong_checksum = gzip(PRV.as_bytes());
    *wrong_checksum.iter_mut().nth_back(6).unwrap() ^= 1;
    assert!(kinds(&open(&write(&scratch, "sum.prv.gz", wrong_checksum))).contains(&ProblemKind::DamagedFile));

    let endless = open(&write(&scratch, "long.prv", PRV.to_owned() + &"1".repeat(16_000_001)));
    assert!(problems(&endless)[0].contains("line 46 is longer than 16.0 MB"), "{:?}", problems(&endless));
    assert_eq!(profile(&endless), expected);

    let disorder = open(&write(&scratch, "order.prv", PRV.to_owned() + "2:1:1:1:1:5:50000001:0\n"));
    assert_eq!(kinds(&disorder), [ProblemKind::TimeGoesBack]);
}

#[test]
fn corrupted_files_never_panic() {
    let (scratch, mut opened) = (Scratch::new(), 0);
    for seed in 0..120 {
        let mut rng = Rng::with_seed(seed);
        let mut corrupt = |text: &str| {
            let mut bytes = text.as_bytes().to_vec();
            for _ in 0..rng.usize(1..12) {
                let pieces = ["0", "1", "2", "9", ":", "\n", "-", "(", "", "4294967296", "36028797018963968"];
                let at = rng.usize(..bytes.len());
                bytes.splice(at..=at, rng.choice(pieces).unwrap().bytes());
            }
            bytes
        };
        let path = write(&scratch, &format!("{seed}.prv"), corrupt(PRV));
        scratch.write(format!("{seed}.pcf"), corrupt(PCF));
        if let Ok(trace) = Trace::open(&path, &Progress::default()) {
            opened += 1;
            assert!(!kinds(&trace).contains(&ProblemKind::MismatchedLeave), "seed {seed}");
            assert!(!profile(&trace).is_empty());
            assert!(collectives(&trace).len() <= 2);
        }
    }
    assert!(opened > 60, "{opened}");
}
