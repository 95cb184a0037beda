//! `traceanalyzer env`, and where the collector comes from.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::common::{COLLECTOR, Mpi, Scratch, TRACEANALYZER, program_source};

/// A shell that runs `script` after `eval "$(PROGRAM env)"`.
fn shell(program: impl AsRef<Path>, script: &str) -> Command {
    let mut shell = Command::new("sh");
    shell
        .arg("-ec")
        .arg(format!(r#"settings=$("$0" env); eval "$settings"; {script}"#))
        .arg(program.as_ref());
    shell
}

const PRINT_ROOT: &str = r#"printf %s "$VT_ROOT""#;

fn root(scratch: &Scratch, shell: &mut Command) -> PathBuf {
    scratch.run(shell).succeeded().stdout.into()
}

fn holds_the_collector(root: &Path) -> bool {
    fs::read(root.join("slib/libVT.so")).unwrap() == fs::read(COLLECTOR).unwrap()
}

fn with_intel_mpi(scratch: &Scratch, script: &str) {
    let mpirun = Mpi::Intel.tool("mpirun");
    let mut shell = shell(TRACEANALYZER, script);
    shell.envs(mpirun.get_envs().map(|(name, value)| (name, value.unwrap())));
    // The wheels' compiler wrappers look for this profile in the wrong folder.
    scratch.run(shell.env("I_MPI_TRACE_PROFILE", Mpi::intel_root().join("opt/mpi/etc/vt"))).succeeded();
}

#[test]
fn intel_mpirun_trace_finds_the_collector() {
    let scratch = Scratch::new();
    Mpi::Intel.compile(&scratch, "greet.c", &[]);
    with_intel_mpi(&scratch, "mpirun -trace -n 4 ./greet");
    assert_eq!(scratch.json(&["summary", "greet.stf"])["ranks"], 4);
}

#[test]
fn intel_mpicc_trace_links_the_collector() {
    let scratch = Scratch::new();
    fs::copy(program_source("greet.c"), scratch.join("greet.c")).unwrap();
    with_intel_mpi(&scratch, "mpigcc -trace -Wl,--as-needed greet.c -o greet; mpirun -n 2 ./greet");
    assert_eq!(scratch.json(&["summary", "greet.stf"])["ranks"], 2);
}

#[test]
fn the_library_path_keeps_what_it_had_and_gains_no_empty_entry() {
    let scratch = Scratch::new();
    let folder = root(&scratch, &mut shell(TRACEANALYZER, PRINT_ROOT)).join("slib");
    let awkward = r#"/it's a "$(touch ran)" \ path"#;
    for (before, rest) in
        [("", String::new()), (":/a::/b:", "::/a::/b:".into()), (awkward, format!(":{awkward}"))]
    {
        let mut twice = shell(TRACEANALYZER, r#"eval "$("$0" env)"; printf %s "$LD_LIBRARY_PATH""#);
        let after = scratch.run(twice.env("LD_LIBRARY_PATH", before)).succeeded().stdout;
        assert_eq!(after, format!("{}{rest}", folder.display()));
    }
    assert_eq!(scratch.file_names(), [""; 0]);
}

#[test]
fn tcsh_gets_the_same_variables() {
    let scratch = Scratch::new();
    let awkward = r#"/it's  a "$(touch ran)" `touch ran` !! \ {a,b}* ~ #; ü"#;
    let variables = |shell: &mut Command| {
        let printed =
            scratch.run(shell.env("LD_LIBRARY_PATH", awkward).env("CPATH", awkward)).succeeded().stdout;
        let is_ours = |line: &&str| ["VT_", "LD_", "CPATH", "PATH"].iter().any(|it| line.starts_with(it));
        printed.lines().filter(is_ours).map(str::to_owned).collect::<BTreeSet<_>>()
    };
    let mut tcsh = Command::new("tcsh");
    tcsh.args(["-fec", &format!(r#"eval "`'{TRACEANALYZER}' env --csh`"; env"#)]);
    let found = variables(&mut tcsh);
    assert_eq!(found, variables(&mut shell(TRACEANALYZER, "env")));
    assert!(found.iter().any(|line| line.ends_with(&format!("/slib:{awkward}"))), "{found:?}");
    assert_eq!(scratch.file_names(), [""; 0]);
}

#[test]
fn it_is_unpacked_once_by_many_and_mended_when_damaged() {
    let scratch = Scratch::new();
    let racing: Vec<_> = (0..8).map(|_| scratch.start(&mut shell(TRACEANALYZER, PRINT_ROOT))).collect();
    let roots: Vec<PathBuf> = racing.into_iter().map(|run| run.finish().succeeded().stdout.into()).collect();
    let library = roots[0].join("slib/libVT.so");
    assert!(roots.iter().all(|root| *root == roots[0]) && roots[0].starts_with(scratch.user_folder("data")));
    assert_eq!(
        roots[0].join("slib").read_dir().unwrap().count(),
        3,
        "libVT, libVTmc and libVTnull, and no draft"
    );

    let first = library.metadata().unwrap().ino();
    scratch.traceanalyzer(&["env"]).succeeded();
    assert_eq!(library.metadata().unwrap().ino(), first);

    fs::write(&library, "cut short").unwrap();
    scratch.traceanalyzer(&["env"]).succeeded();
    assert!(holds_the_collector(&roots[0]));
}

#[test]
fn an_installed_collector_comes_first() {
    for executable in ["prefix/traceanalyzer", "prefix/bin/traceanalyzer"] {
        let scratch = Scratch::new();
        scratch.write("prefix/slib/libVT.so", fs::read(COLLECTOR).unwrap());
        scratch.run(Command::new("install").args(["-D", TRACEANALYZER, executable])).succeeded();
        assert_eq!(root(&scratch, &mut shell(scratch.join(executable), PRINT_ROOT)), scratch.join("prefix"));
    }
}

#[test]
fn a_data_folder_that_the_loader_cannot_take_is_passed_over() {
    let scratch = Scratch::new();
    scratch.write("a-file", "");
    let greet = Mpi::OpenMpi.compile(&scratch, "greet.c", &[]);
    for (n, data) in ["My Home", "c:d", "$ORIGIN", "a-file/below"].into_iter().enumerate() {
        let mut launch = Mpi::OpenMpi.launch(2);
        launch.arg(&greet).env("XDG_DATA_HOME", scratch.join(data)).env("TMPDIR", scratch.path());
        let run = scratch.record(&format!("run{n}"), &launch).succeeded();
        assert!(run.stderr.contains("set XDG_DATA_HOME"), "{run:?}");
        assert_eq!(scratch.json(&["summary", &format!("run{n}.stf")])["ranks"], 2);
    }

    let fallback = scratch.join(format!("traceanalyzer-{}", greet.metadata().unwrap().uid()));
    fs::set_permissions(fallback, fs::Permissions::from_mode(0o777)).unwrap();
    let mut env = Command::new(TRACEANALYZER);
    env.arg("env").env("XDG_DATA_HOME", scratch.join("My Home")).env("TMPDIR", scratch.path());
    let refused = scratch.run(&mut env).exited_with(1);
    assert!(refused.stdout.is_empty() && refused.stderr.contains("others can write to"), "{refused:?}");
}
