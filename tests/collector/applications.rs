//! Real applications: the results of an untraced run, and the matrix of Open MPI's own monitoring.

use std::fs;
use std::process::Command;

use crate::checking::{CLEAN, report};
use crate::common::{Finished, Mpi, Scratch};
use crate::{Matrix, assert_sound, matrix};

/// Runs the command on 4 ranks untraced, traced and checked, each in a folder that `prepare` has filled. `results` picks
/// what must not change.
fn check(command: &[&str], prepare: impl Fn(&Scratch), results: impl Fn(&Scratch, Finished) -> Vec<String>) {
    let [plain, traced] = [(); 2].map(|()| Scratch::new());
    let mut launch = Mpi::OpenMpi.launch(4);
    launch.args(command).envs([
        ("OMPI_MCA_pml", "ob1,monitoring"),
        ("OMPI_MCA_pml_monitoring_enable", "2"),
        ("OMPI_MCA_pml_monitoring_enable_output", "3"),
        ("OMPI_MCA_pml_monitoring_filename", "monitored"),
        // The monitoring takes the messages inside the linear MPI_Alltoall for the program's, so choose another.
        ("OMPI_MCA_coll_tuned_use_dynamic_rules", "1"),
        ("OMPI_MCA_coll_tuned_alltoall_algorithm", "pairwise"),
    ]);
    prepare(&traced);
    let found = results(&traced, traced.record("run", &launch).succeeded());
    prepare(&plain);
    assert_eq!(found, results(&plain, plain.run(&mut launch).succeeded()));
    assert!(!found.is_empty());

    let checked = Scratch::new();
    prepare(&checked);
    let run = checked.run(&mut Scratch::record_command(&["--check"], Mpi::OpenMpi.launch(4).args(command)));
    assert_eq!(report(&run), [CLEAN]);
    assert_eq!(found, results(&checked, run.succeeded()));

    let mut monitored = Matrix::new();
    for rank in 0..4 {
        let report = fs::read_to_string(traced.join(format!("monitored.{rank}.prof"))).unwrap();
        // E <sender> <receiver> <n> bytes <n> msgs sent
        for line in report.lines().filter(|line| line.starts_with("E\t")) {
            let field = |index| line.split_whitespace().nth(index).unwrap().parse::<u64>().unwrap();
            monitored.insert((field(1), field(2)), (field(5), field(3)));
        }
    }
    assert!(monitored.len() >= 4);
    assert_eq!(matrix(&traced, "run.stf"), monitored);
    assert_sound(&traced, "run.stf", monitored.values().map(|cell| cell.0).sum());
    let findings = traced.json(&["diagnose", "run.stf"])["findings"].clone();
    assert!(findings.as_array().unwrap().iter().all(|it| it["severity"] == "performance"), "{findings}");
}

fn lines_with(text: &str, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
    text.lines().filter(|line| is_wanted(line)).map(String::from).collect()
}

#[test]
fn lammps() {
    let is_step = |line: &str| line.split_whitespace().next().is_some_and(|step| step.parse::<u32>().is_ok());
    check(
        &["lmp", "-in", "/usr/share/lammps/examples/melt/in.melt", "-log", "none"],
        |_| {},
        |_, run| lines_with(&run.stdout, |line| is_step(line) && line.split_whitespace().count() == 6),
    );
}

#[test]
fn the_ring_test_of_mpi4py() {
    // It checks the message itself, and prints a time with the rest in brackets.
    let command = ["/usr/bin/python3", "-m", "mpi4py.bench", "ringtest", "-n", "1024", "-l", "100"];
    check(&command, |_| {}, |_, run| run.stdout.split('(').skip(1).map(String::from).collect());
}

#[test]
#[ignore = "tests/run --full"]
fn hpcc() {
    let prepare = |scratch: &Scratch| {
        let example = fs::read_to_string("/usr/share/doc/hpcc/examples/_hpccinf.txt").unwrap();
        scratch.write("hpccinf.txt", example.replace("\n1000 ", "\n400 "));
    };
    check(&["hpcc"], prepare, |scratch, _| {
        let report = fs::read_to_string(scratch.join("hpccoutf.txt")).unwrap();
        assert!(report.contains("\nSuccess=1\n"));
        lines_with(&report, |line| {
            ["HPL_RnormI=", "HPL_Xnorm1=", "PTRANS_residual=", "MPIFFT_maxErr="]
                .iter()
                .any(|key| line.starts_with(key))
        })
    });
}

#[test]
#[ignore = "tests/run --full"]
fn scalapack() {
    let folder = format!("/usr/lib/{}-linux-gnu/scalapack/openmpi-tests", std::env::consts::ARCH);
    // Without its estimate of the condition number, in which ScaLAPACK is known to deadlock.
    let input = fs::read_to_string(format!("{folder}/LU.dat")).unwrap().replace("\nT\t", "\nF\t");
    let prepare = |scratch: &Scratch| _ = scratch.write("LU.dat", &input);
    check(&[&format!("{folder}/xdlu")], prepare, |_, run| {
        assert!(run.stdout.contains(" 0 tests completed and failed"));
        lines_with(&run.stdout, |line| line.contains(" tests "))
    });
}

#[test]
#[ignore = "tests/run --full"]
fn gromacs() {
    let input = Scratch::new();
    let gmx = |arguments: &str| input.run(Command::new("gmx").args(arguments.split(' '))).succeeded();
    gmx("solvate -cs spc216 -box 3 3 3 -o water.gro");
    let molecules = fs::read_to_string(input.join("water.gro")).unwrap().matches("OW").count();
    let includes = "#include \"oplsaa.ff/forcefield.itp\"\n#include \"oplsaa.ff/spce.itp\"";
    input.write("topol.top", format!("{includes}\n[ system ]\nwater\n[ molecules ]\nSOL {molecules}\n"));
    input.write("md.mdp", "nsteps=100\ncoulombtype=PME\n");
    gmx("grompp -f md.mdp -c water.gro -o water.tpr -maxwarn 2");

    let prepare =
        |scratch: &Scratch| _ = scratch.write("water.tpr", fs::read(input.join("water.tpr")).unwrap());
    check(&["gmx_mpi", "mdrun", "-s", "water.tpr", "-ntomp", "1", "-reprod"], prepare, |scratch, _| {
        lines_with(&fs::read_to_string(scratch.join("confout.gro")).unwrap(), |_| true)
    });
}
