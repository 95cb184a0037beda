//! Counts, bytes and lines, against what the programs themselves report.

use std::collections::BTreeMap;
use std::fs;

use trace_format::{BlockKind, Blocks, Definition, Event, Header, Piece};

use crate::common::{Mpi, Scratch, line_of};
use crate::{Matrix, assert_sound, calls, matrix, number, preloaded, profile};

fn expected(scratch: &Scratch, rank: u32) -> String {
    fs::read_to_string(scratch.join(format!("expected.{rank}"))).unwrap()
}

fn check_known_traffic(mpi: Mpi, flags: &[&str]) {
    let scratch = Scratch::new();
    let program = mpi.compile(&scratch, "traffic.c", &[&["-g"], flags].concat());
    scratch.record("run", mpi.launch(4).arg(program)).succeeded();

    let (mut messages, mut sites) = (Matrix::new(), BTreeMap::<_, u64>::new());
    for line in (0..4).map(|rank| expected(&scratch, rank)).collect::<String>().lines() {
        let words: Vec<&str> = line.split(' ').collect();
        let field = |index: usize| words[index].parse::<u64>().unwrap();
        if words[0] == "sent" {
            let cell = messages.entry((field(1), field(2))).or_default();
            *cell = (cell.0 + 1, cell.1 + field(3));
        } else {
            *sites.entry((words[1].to_owned(), field(2))).or_default() += field(3);
        }
    }
    assert_sound(&scratch, "run.stf", messages.values().map(|cell| cell.0).sum());
    assert_eq!(matrix(&scratch, "run.stf"), messages);

    let mut found = BTreeMap::<_, u64>::new();
    for site in profile(&scratch, "sites", "run.stf") {
        let (function, frame) = (site["function"].as_str().unwrap(), &site["frames"][0]);
        if function.starts_with("MPI_") {
            assert!(frame["file"].as_str().is_some_and(|file| file.ends_with("traffic.c")), "{site}");
            *found.entry((function.to_owned(), number(&frame["line"]))).or_default() +=
                number(&site["calls"]);
        }
    }
    assert_eq!(found, sites);
}

#[test]
fn known_traffic_under_mpich() {
    check_known_traffic(Mpi::Mpich, &[]);
}

#[test]
fn known_traffic_under_open_mpi() {
    check_known_traffic(Mpi::OpenMpi, &[]);
}

#[test]
fn known_traffic_under_intel_mpi() {
    check_known_traffic(Mpi::Intel, &[]);
}

#[test]
fn known_traffic_under_the_standard_abi() {
    check_known_traffic(Mpi::Intel, &["-mpi-abi"]);
}

#[test]
#[ignore = "tests/run --full"]
fn the_same_holds_under_the_newest_libraries() {
    for mpi in Mpi::NEWEST {
        check_known_traffic(mpi, &[]);
        check_collectives(mpi);
        check_operations(mpi);
        check_threads(mpi);
    }
}

/// One rank's collectives and transfers in a single-file trace, in lines as the program prints them, and what
/// identifies each collective.
fn collectives(file: &[u8], rank: u32) -> (String, Vec<(u64, u64, String)>) {
    let (header, length) = Header::decode(file).unwrap();
    let (mut functions, mut communicators, mut scratch) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
    let (mut lines, mut identities) = (String::new(), Vec::new());
    for piece in Blocks::new(&file[length..], header.run) {
        let Piece::Block(block) = piece else { panic!("a block is torn") };
        if block.rank == rank && block.kind == BlockKind::DEFINITIONS {
            for definition in block.records(&mut scratch).unwrap() {
                match definition.unwrap() {
                    Definition::Function { id, name, .. } => _ = functions.insert(id, name),
                    Definition::Communicator { id, communicator } => {
                        _ = communicators.insert(id, communicator.key)
                    }
                    _ => {}
                }
            }
        } else if block.rank == rank && block.kind == BlockKind::EVENTS {
            for event in block.events(&mut scratch).unwrap() {
                let event = event.unwrap().1;
                if let Event::Transfer { kind, target, bytes } = event {
                    lines += &format!("{kind:?} {} {bytes}\n", target.map_or(-1, i64::from));
                }
                let Event::Collective { collective: it, .. } = event else { continue };
                let root = it.root.map_or(-1, i64::from);
                lines +=
                    &format!("{} {root} {} {}\n", functions[&it.function], it.bytes_sent, it.bytes_received);
                identities.push((
                    communicators[&it.communicator],
                    it.sequence,
                    functions[&it.function].clone(),
                ));
            }
        }
    }
    identities.sort();
    (lines, identities)
}

/// Runs a program that lists its collectives and transfers, and returns the name of its trace.
fn check_listed(mpi: Mpi, scratch: &Scratch, name: &str) -> String {
    let (program, trace) = (mpi.compile(scratch, format!("{name}.c"), &[]), format!("{name}.single.stf"));
    scratch.run(preloaded(mpi.launch(4)).arg(program).env("VT_LOGFILE_FORMAT", "STFSINGLE")).succeeded();
    let file = fs::read(scratch.join(&trace)).unwrap();
    for rank in 0..4 {
        assert_eq!(collectives(&file, rank), (expected(scratch, rank), collectives(&file, 0).1), "{mpi:?}");
    }
    trace
}

fn check_collectives(mpi: Mpi) {
    let scratch = Scratch::new();
    assert_sound(&scratch, &check_listed(mpi, &scratch, "collectives"), 0);
}

#[test]
fn collectives_carry_their_root_and_bytes_and_ranks_agree_on_which_they_are() {
    Mpi::ALL.into_iter().for_each(check_collectives);
}

fn check_operations(mpi: Mpi) {
    let scratch = Scratch::new();
    let trace = check_listed(mpi, &scratch, "operations");
    let mut messages = Matrix::new();
    for rank in 0..4 {
        for line in fs::read_to_string(scratch.join(format!("sent.{rank}"))).unwrap().lines() {
            let (receiver, bytes) = line.split_once(' ').unwrap();
            let cell = messages.entry((rank, receiver.parse().unwrap())).or_default();
            *cell = (cell.0 + 1, cell.1 + bytes.parse::<u64>().unwrap());
        }
    }
    assert_eq!(messages.is_empty(), mpi == Mpi::OpenMpi, "only Open MPI 4 lacks the requests of MPI 4");
    assert_sound(&scratch, &trace, messages.values().map(|cell| cell.0).sum());
    assert_eq!(matrix(&scratch, &trace), messages, "{mpi:?}");
}

#[test]
fn neighbourhoods_windows_files_and_the_operations_of_mpi_4_are_recorded_in_full() {
    Mpi::ALL.into_iter().for_each(check_operations);
}

#[test]
fn a_cpp_program_may_throw_through_mpi_and_finalize_after_main() {
    for mpi in Mpi::ALL {
        let scratch = Scratch::new();
        let program = mpi.compile(&scratch, "objects.cpp", &["-g", "-O2"]);
        scratch.record("run", mpi.launch(2).arg(program)).succeeded();
        assert_sound(&scratch, "run.stf", 2);
        assert_eq!(matrix(&scratch, "run.stf"), Matrix::from([((0, 1), (1, 80)), ((1, 0), (1, 80))]));
        let sites = profile(&scratch, "sites", "run.stf");
        let swap = sites.iter().find(|site| site["function"] == "MPI_Sendrecv_replace").unwrap();
        assert_eq!(swap["frames"][0]["line"], line_of("objects.cpp", "// swap"));
    }
}

fn check_threads(mpi: Mpi) {
    let scratch = Scratch::new();
    let program = mpi.compile(&scratch, "threads.c", &["-pthread"]);
    scratch.record("run", mpi.launch(2).arg(program)).succeeded();
    assert_sound(&scratch, "run.stf", 2 * 4 * 501);
    assert_eq!(calls(&scratch, "run.stf", "MPI_Waitall"), 2 * 4 * 500);
}

#[test]
fn threads_exchange_messages_and_complete_each_others_requests() {
    Mpi::ALL.into_iter().for_each(check_threads);
}
