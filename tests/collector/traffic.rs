//! Counts, bytes and lines, against what the programs themselves and Open MPI report.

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

/// One rank's collectives in a single-file trace: a line as the program prints it, and what identifies it.
fn collectives(file: &[u8], rank: u32) -> (String, Vec<(u64, u64)>) {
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
                let Event::Collective { collective: it, .. } = event.unwrap().1 else { continue };
                let root = it.root.map_or(-1, i64::from);
                lines +=
                    &format!("{} {root} {} {}\n", functions[&it.function], it.bytes_sent, it.bytes_received);
                identities.push((communicators[&it.communicator], it.sequence));
            }
        }
    }
    (lines, identities)
}

#[test]
fn collectives_carry_their_root_and_bytes_and_ranks_agree_on_which_they_are() {
    for mpi in Mpi::ALL {
        let scratch = Scratch::new();
        let program = mpi.compile(&scratch, "collectives.c", &[]);
        scratch.run(preloaded(mpi.launch(4)).arg(program).env("VT_LOGFILE_FORMAT", "STFSINGLE")).succeeded();
        let file = fs::read(scratch.join("collectives.single.stf")).unwrap();
        for rank in 0..4 {
            assert_eq!(
                collectives(&file, rank),
                (expected(&scratch, rank), collectives(&file, 0).1),
                "{mpi:?}"
            );
        }
        assert_sound(&scratch, "collectives.single.stf", 0);
    }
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

#[test]
fn threads_exchange_messages_and_complete_each_others_requests() {
    for mpi in Mpi::ALL {
        let scratch = Scratch::new();
        let program = mpi.compile(&scratch, "threads.c", &["-pthread"]);
        scratch.record("run", mpi.launch(2).arg(program)).succeeded();
        assert_sound(&scratch, "run.stf", 2 * 4 * 501);
        assert_eq!(calls(&scratch, "run.stf", "MPI_Waitall"), 2 * 4 * 500);
    }
}

#[test]
fn lammps_gives_the_matrix_of_open_mpis_own_monitoring() {
    let scratch = Scratch::new();
    let mut launch = Mpi::OpenMpi.launch(4);
    launch.args(["lmp", "-in", "/usr/share/lammps/examples/melt/in.melt", "-log", "none"]).envs([
        ("OMPI_MCA_pml", "ob1,monitoring"),
        ("OMPI_MCA_pml_monitoring_enable", "2"),
        ("OMPI_MCA_pml_monitoring_enable_output", "3"),
        ("OMPI_MCA_pml_monitoring_filename", "monitored"),
    ]);
    scratch.record("melt", &launch).succeeded();

    let mut monitored = Matrix::new();
    for rank in 0..4 {
        let report = fs::read_to_string(scratch.join(format!("monitored.{rank}.prof"))).unwrap();
        // E <sender> <receiver> <n> bytes <n> msgs sent
        for line in report.lines().filter(|line| line.starts_with("E\t")) {
            let field = |index| line.split_whitespace().nth(index).unwrap().parse::<u64>().unwrap();
            monitored.insert((field(1), field(2)), (field(5), field(3)));
        }
    }
    assert!(monitored.len() >= 8);
    assert_eq!(matrix(&scratch, "melt.stf"), monitored);
    assert_sound(&scratch, "melt.stf", monitored.values().map(|cell| cell.0).sum());
}
