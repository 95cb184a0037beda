//! The tarball and the `.deb`, as `assets/package/build` makes them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::common::{Mpi, Scratch, program_source, project_file};
use crate::site::{VERSION, assert_has_the_barrier, build, kept, records_and_opens, with_mpi};

static PACKAGES: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = kept("the packages");
    build(Command::new(project_file("assets/package/build")).arg(&folder));
    folder
});

fn tarball() -> PathBuf {
    PACKAGES.join(format!("traceanalyzer-{VERSION}-linux-x86_64.tar.gz"))
}

fn deb() -> PathBuf {
    PACKAGES.join(format!("traceanalyzer_{VERSION}_amd64.deb"))
}

fn unpack(scratch: &Scratch) -> PathBuf {
    scratch.run(Command::new("tar").arg("-xf").arg(tarball())).succeeded();
    scratch.join(format!("traceanalyzer-{VERSION}"))
}

fn toolchain(path: &str) -> PathBuf {
    project_file("target/package/toolchain").join(path)
}

const OLD_SYSTEM: &str = "x86_64-conda-linux-gnu/sysroot";

#[test]
#[ignore = "tests/run --full"]
fn the_tarball_works_wherever_a_user_unpacks_it() {
    for folder in ["tools", "My Tools"] {
        let scratch = Scratch::new();
        fs::copy(tarball(), scratch.join("it.tar.gz")).unwrap();
        let set_up = format!("mkdir '{folder}'; tar -xf it.tar.gz -C '{folder}'; . '{folder}'/*/vars.sh");
        records_and_opens(&scratch, &set_up);
    }
}

#[test]
#[ignore = "tests/run --full"]
fn the_licences_of_other_crates_come_along() {
    let scratch = Scratch::new();
    let notices = unpack(&scratch).join("share/doc/traceanalyzer/third-party");
    let crates = fs::read_to_string(notices.join("crates.txt")).unwrap();
    let release = crates.lines().find_map(|line| line.strip_prefix("rayon v")?.split(' ').next()).unwrap();
    assert!(notices.join(format!("rayon-{release}/LICENSE-MIT")).is_file());
}

#[test]
#[ignore = "tests/run --full"]
fn the_deb_works_when_a_user_only_unpacks_it() {
    let scratch = Scratch::new();
    fs::copy(deb(), scratch.join("it.deb")).unwrap();
    records_and_opens(&scratch, "dpkg-deb -x it.deb system; PATH=$PWD/system/usr/bin:$PATH");
    let broken = scratch.run(Command::new("find").args(["system", "-xtype", "l"])).succeeded().stdout;
    assert_eq!(broken, "");
}

#[test]
#[ignore = "tests/run --full"]
fn the_deb_installs_and_leaves_nothing_behind() {
    let scratch = Scratch::new();
    // A system of its own, with this one's list of packages to meet the dependencies.
    scratch.write("system/var/lib/dpkg/status", fs::read("/var/lib/dpkg/status").unwrap());
    let dpkg = |action: &str, package: &Path| {
        let mut dpkg = Command::new("dpkg");
        dpkg.arg("--root").arg(scratch.join("system")).arg("--log").arg(scratch.join("log"));
        dpkg.args([
            "--force-not-root",
            "--force-bad-path",
            "--force-script-chrootless",
            "--no-triggers",
            action,
        ]);
        scratch.run(dpkg.arg(package)).succeeded();
    };
    dpkg("--install", &deb());
    let set_up = r#"
        . /usr/share/modules/init/bash; module use system/usr/share/modules/modulefiles; module load traceanalyzer
        test "$VT_ROOT" = "$PWD/system/opt/traceanalyzer""#;
    records_and_opens(&scratch, set_up);
    assert!(!scratch.user_folder("data").exists(), "the user needs no copy of the collector");

    dpkg("--remove", "traceanalyzer".as_ref());
    let left =
        scratch.run(Command::new("find").args(["system", "-name", "*traceanalyzer*"])).succeeded().stdout;
    assert_eq!(left, "");
}

#[test]
#[ignore = "tests/run --full"]
fn nothing_asks_for_more_than_an_old_system_has() {
    const OF_GLIBC: [&str; 7] =
        ["libc", "libm", "libdl", "libpthread", "librt", "libutil", "ld-linux-x86-64"];
    let scratch = Scratch::new();
    let files =
        scratch.run(Command::new("find").arg(unpack(&scratch)).args(["-type", "f"])).succeeded().stdout;
    let binaries: Vec<_> =
        files.lines().filter(|file| fs::read(file).unwrap().starts_with(b"\x7fELF")).collect();
    assert!(binaries.len() >= 4, "{binaries:?}");
    for binary in binaries {
        let mut readelf = Command::new("readelf");
        let listing = scratch.run(readelf.args(["-dVW", binary]).env("LC_ALL", "C")).succeeded().stdout;
        assert!(!listing.contains("RPATH") && !listing.contains("RUNPATH"), "{binary}\n{listing}");
        for library in listing.split("Shared library: [").skip(1).filter_map(|rest| rest.split('.').next()) {
            assert!(OF_GLIBC.contains(&library) || library == "libgcc_s", "{binary} needs {library}");
        }
        for version in listing.split("Name: ").skip(1).filter_map(|rest| rest.split(' ').next()) {
            let (family, number) = version.split_once('_').unwrap();
            let number: Vec<u32> = number.split('.').map(|part| part.parse().expect(version)).collect();
            // Systems with glibc 2.28 came with GCC 8.
            let newest = if family == "GCC" { [8, 0] } else { [2, 28] };
            assert!(number[..] <= newest[..], "{binary} needs {version}");
        }
    }
}

#[test]
#[ignore = "tests/run --full"]
fn it_records_and_reports_on_glibc_2_28_with_no_other_library() {
    let scratch = Scratch::new();
    let (root, old) = (unpack(&scratch), toolchain(OLD_SYSTEM));
    fs::create_dir(scratch.join("gcc")).unwrap();
    fs::copy(toolchain("lib/libgcc_s.so.1"), scratch.join("gcc/libgcc_s.so.1")).unwrap();

    // The ranks start with the old loader, and Intel MPI is old enough for it.
    let mpi = Mpi::intel_root();
    let mut gcc = Command::new(toolchain("bin/x86_64-conda-linux-gnu-gcc"));
    gcc.arg(program_source("greet.c")).args(["-g", "-o", "greet", "-I"]).arg(mpi.join("include"));
    gcc.arg(mpi.join("lib/libmpi.so.12")).arg("-Wl,--allow-shlib-undefined,--disable-new-dtags");
    gcc.arg(format!("-Wl,--dynamic-linker={0}/lib64/ld-2.28.so,-rpath={0}/lib64", old.display()));
    scratch.run(gcc.arg(format!("-Wl,-rpath={}", scratch.join("gcc").display()))).succeeded();
    let mut record = Command::new(root.join("bin/traceanalyzer"));
    record.args(["record", "--", "mpirun", "-n", "2", "./greet"]);
    scratch.run(with_mpi(&mut record, Mpi::Intel)).succeeded();
    fs::remove_dir_all(scratch.join("greet-stf.index")).unwrap();

    // A system of nothing but glibc and libgcc: no X11, no GL, not even a shell.
    let on_old_system = |program: &str, arguments: &[&str]| {
        let mut bwrap = Command::new("bwrap");
        bwrap.arg("--ro-bind").arg(old.join("lib64")).args(["/lib64", "--proc", "/proc", "--dev", "/dev"]);
        bwrap.arg("--bind").args([scratch.user_folder(""), scratch.user_folder("")]);
        bwrap.arg("--setenv").arg("LD_LIBRARY_PATH").arg(scratch.join("gcc"));
        scratch.run(bwrap.arg(root.join("bin").join(program)).args(arguments).env_remove("DISPLAY"))
    };
    let sites = on_old_system("traceanalyzer", &["profile", "sites", "greet.stf", "--json"]).succeeded();
    assert_has_the_barrier(&sites.stdout);
    on_old_system("traceanalyzer", &["env"]).succeeded();
    on_old_system("traceanalyzer", &["diagnose", "greet.stf"]).succeeded();
    on_old_system("traceanalyzer", &["render", "greet.stf", "-o", "greet.png"]).succeeded();
    on_old_system("stftool", &["greet.stf", "--dump"]).succeeded();
    let window = on_old_system("traceanalyzer", &["greet.stf"]).exited_with(1);
    assert!(window.stderr.contains("Without a window"), "{window:?}");
}
