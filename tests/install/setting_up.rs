//! `vars.sh`, `vars.csh` and the modulefile.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use crate::common::{Mpi, Scratch, program_source};
use crate::site::{SYSTEM_PATH, lay_out, with_mpi};

const LOAD_MODULE: &str =
    r#". /usr/share/modules/init/bash; module use "$ROOT/modulefiles"; module load traceanalyzer"#;

/// A shell with its options, and how it sets up the installation in `$ROOT`.
type Way = (&'static str, &'static str);
const WAYS: [Way; 6] = [
    ("dash -eu", r#". "$ROOT/vars.sh""#),
    ("bash -eu", r#". "$ROOT/vars.sh""#),
    ("zsh -feu", r#". "$ROOT/vars.sh""#),
    ("tcsh -fe", "source $ROOT:q/vars.csh"),
    ("bash", LOAD_MODULE),
    (
        "tcsh -f",
        "source /usr/share/modules/init/tcsh\nmodule use $ROOT:q/modulefiles\nmodule load traceanalyzer",
    ),
];

/// A job script that sets up and then runs `commands`.
fn job(scratch: &Scratch, root: &Path, (shell, set_up): Way, commands: &str) -> Command {
    let script = scratch.write("job", format!("{set_up}\n{commands}\n"));
    let mut words = shell.split(' ');
    let mut command = Command::new(words.next().unwrap());
    command.args(words).arg(script).env_clear();
    command.env("ROOT", root).env("HOME", scratch.path()).env("PATH", SYSTEM_PATH).env("LANG", "C.UTF-8");
    command
}

fn variables(listing: &str) -> BTreeMap<String, String> {
    listing.lines().filter_map(|line| line.split_once('=')).map(|(a, b)| (a.into(), b.into())).collect()
}

#[test]
fn every_way_sets_the_variables() {
    let scratch = Scratch::new();
    let root = lay_out(&scratch, "installed");
    let inside = |name| format!("{}/{name}", root.display());
    for way in WAYS {
        let run = scratch.run(&mut job(&scratch, &root, way, "env")).succeeded();
        assert_eq!(run.stderr, "", "{way:?}");
        let set = variables(&run.stdout);
        assert_eq!(Path::new(&set["VT_ROOT"]), root, "{way:?}");
        assert_eq!(set["VT_LIB_DIR"], inside("lib"));
        assert!(Path::new(&set["VT_SLIB_DIR"]).join("libVT.a").is_file());
        assert_eq!(set["VT_ADD_LIBS"], format!("-Wl,--no-as-needed -Wl,-rpath,{}", inside("slib")));
        assert_eq!(set["CPATH"], inside("include"));
        assert_eq!(set["LD_LIBRARY_PATH"], inside("slib"));
        assert_eq!(set["PATH"], format!("{}:{SYSTEM_PATH}", inside("bin")));
    }
    assert!(!scratch.user_folder("data").exists(), "nothing is unpacked");
}

#[test]
fn a_path_with_spaces_works_through_a_copy_of_the_collector() {
    let scratch = Scratch::new();
    let root = lay_out(&scratch, "My  Tools ü");
    Mpi::OpenMpi.compile(&scratch, "greet.c", &[]);
    for way in WAYS {
        let found = scratch.run(&mut job(&scratch, &root, way, "/usr/bin/which stftool")).succeeded().stdout;
        assert_eq!(Path::new(found.trim()), root.join("bin/stftool"), "{way:?}");
    }
    let mut job =
        job(&scratch, &root, WAYS[3], "mpirun.openmpi -n 2 -x LD_PRELOAD=$VT_SLIB_DIR/libVT.so ./greet");
    scratch.run(with_mpi(&mut job, Mpi::OpenMpi)).succeeded();
    assert_eq!(scratch.json(&["summary", "greet.stf"])["ranks"], 2);
}

#[test]
fn the_scripts_find_their_folder_by_any_name() {
    let scratch = Scratch::new();
    let root = lay_out(&scratch, r#"it's "$HOME" `x` !y [*]"#);
    for (shell, suffix) in [("dash -eu", "sh"), ("bash -eu", "sh"), ("zsh -feu", "sh"), ("tcsh -fe", "csh")] {
        // Through a link, from a script of the same name.
        let source = if suffix == "sh" { "." } else { "source" };
        let _ = symlink(root.join(format!("vars.{suffix}")), scratch.join(format!("link.{suffix}")));
        scratch.write(format!("vars.{suffix}"), format!("{source} ./link.{suffix}\n"));
        let commands = format!("{source} ./vars.{suffix}\n").repeat(2) + "printenv PATH";
        let path = scratch.run(&mut job(&scratch, &root, (shell, ""), &commands)).succeeded().stdout;
        assert_eq!(path, format!("{}/bin:{SYSTEM_PATH}\n", root.display()), "{shell}");
    }
}

#[test]
fn a_folder_that_path_cannot_hold_is_refused() {
    let scratch = Scratch::new();
    let root = lay_out(&scratch, "a:b");
    for way in &WAYS[..4] {
        let run = scratch.run(&mut job(&scratch, &root, *way, "echo carried on")).exited_with(1);
        assert!(run.stderr.contains("has a colon") && run.stdout.is_empty(), "{run:?}");
    }
}

#[test]
fn every_way_wins_over_intels_setvars_and_keeps_its_mpirun() {
    let scratch = Scratch::new();
    let root = lay_out(&scratch, "installed");
    // Intel's collector is not to be had, so files that fail when used stand in for it.
    for name in
        ["slib/libVT.so", "lib/libVT.a", "include/VT.h", "bin/traceanalyzer", "man/man1/traceanalyzer.1"]
    {
        let file = scratch.write(format!("itac/{name}"), "#error Intel's\nexit 1\n");
        scratch.run(Command::new("chmod").arg("+x").arg(file)).succeeded();
    }
    let (itac, mpi) = (scratch.join("itac"), Mpi::intel_root());
    let (itac, mpi) = (itac.display(), mpi.display());
    let after_setvars = [
        ("VT_ROOT", itac.to_string()),
        ("VT_LIB_DIR", format!("{itac}/lib")),
        ("VT_SLIB_DIR", format!("{itac}/slib")),
        ("VT_ADD_LIBS", "-ldwarf -lelf -lvtunwind".into()),
        ("VT_MPI", "impi4".into()),
        ("PATH", format!("{itac}/bin::{mpi}/bin:{SYSTEM_PATH}")),
        ("LD_LIBRARY_PATH", format!("{itac}/slib:{mpi}/lib")),
        ("CPATH", format!("{itac}/include")),
        ("MANPATH", format!("{itac}/man:")),
        // The wheels' compiler wrappers look for this profile in the wrong folder.
        ("I_MPI_TRACE_PROFILE", format!("{mpi}/opt/mpi/etc/vt")),
    ];
    let run = |way, commands| {
        let mut job = job(&scratch, &root, way, commands);
        scratch.run(with_mpi(&mut job, Mpi::Intel).envs(after_setvars.clone())).succeeded().stdout
    };

    let ours = root.display();
    for way in WAYS {
        let found = run(
            way,
            "/usr/bin/which mpirun traceanalyzer; man -w traceanalyzer; printenv VT_ROOT; printenv PATH",
        );
        let expected = format!(
            "{mpi}/bin/mpirun\n{ours}/bin/traceanalyzer\n{ours}/share/man/man1/traceanalyzer.1\n{ours}\n\
             {ours}/bin:{itac}/bin::{mpi}/bin:{SYSTEM_PATH}\n"
        );
        assert_eq!(found, expected, "{way:?}");
    }

    fs::copy(program_source("greet.c"), scratch.join("greet.c")).unwrap();
    run(WAYS[1], "mpigcc greet.c -o preloaded; mpirun -trace -n 2 ./preloaded");
    run(WAYS[3], "mpigcc -trace -include VT.h greet.c -o linked; mpirun -n 2 ./linked");
    for trace in ["preloaded.stf", "linked.stf"] {
        assert_eq!(scratch.json(&["summary", trace])["ranks"], 2);
    }
}

#[test]
fn an_mpirun_in_the_same_prefix_stays_off_the_path() {
    let scratch = Scratch::new();
    let root = lay_out(&scratch, "prefix");
    symlink("/bin/false", root.join("bin/mpirun")).unwrap();
    for way in WAYS {
        let mut job = job(&scratch, &root, way, "stftool --version >/dev/null && /usr/bin/which mpirun");
        assert_eq!(scratch.run(&mut job).succeeded().stdout, "/usr/bin/mpirun\n", "{way:?}");
    }
}

fn loads_and_unloads(load: &'static str) {
    let scratch = Scratch::new();
    let root = lay_out(&scratch, "installed");
    let listing = r#"env | grep -E '^(VT_|PATH|CPATH|LD_LIBRARY_PATH)' | sort"#;
    let commands = format!("{listing}; echo; module unload traceanalyzer; {listing}");
    let printed = scratch.run(job(&scratch, &root, ("bash", load), &commands).env("CPATH", "/a")).succeeded();
    let (loaded, unloaded) = printed.stdout.split_once("\n\n").unwrap();
    let by_script = scratch.run(job(&scratch, &root, WAYS[1], listing).env("CPATH", "/a")).succeeded();
    assert_eq!(variables(loaded), variables(&by_script.stdout), "{printed:?}");
    assert_eq!(unloaded, format!("CPATH=/a\nPATH={SYSTEM_PATH}\n"));
}

#[test]
fn the_module_unloads() {
    loads_and_unloads(LOAD_MODULE);
}

#[test]
#[ignore = "tests/run --full"]
fn lmod_takes_the_module_too() {
    let start = Mpi::installed("lmod").join("lmod/lmod/init/bash");
    let load =
        format!(r#". '{}'; module use "$ROOT/modulefiles"; module load traceanalyzer"#, start.display());
    loads_and_unloads(load.leak());
}
