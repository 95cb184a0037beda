//! Installations to test, and a user to try them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use crate::common::{Mpi, Scratch, TRACEANALYZER, line_of, project_file};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
pub const SYSTEM_PATH: &str = "/usr/bin:/bin";

/// What the packages hold, but with the programs under test, and moved to `name` after it was made.
pub fn lay_out(scratch: &Scratch, name: &str) -> PathBuf {
    let programs = Path::new(TRACEANALYZER).parent().unwrap();
    scratch.run(Command::new(project_file("assets/package/lay-out")).arg(programs).arg("made")).succeeded();
    fs::rename(scratch.join("made"), scratch.join(name)).unwrap();
    scratch.join(name)
}

/// Runs a build to its end, which may take longer than `Scratch` waits, and gives its output.
#[track_caller]
pub fn build(command: &mut Command) -> String {
    // Each build takes all cores.
    static TURN: Mutex<()> = Mutex::new(());
    let output = TURN.lock().map(|_turn| command.current_dir(project_file("")).output()).unwrap().unwrap();
    assert!(output.status.success(), "{command:?}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// A folder that outlasts the test, so that the next build has little to do.
pub fn kept(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

pub fn cargo_home() -> PathBuf {
    std::env::var_os("CARGO_HOME").map_or_else(|| dirs::home_dir().unwrap().join(".cargo"), PathBuf::from)
}

/// Adds the settings of `mpi`'s launcher.
pub fn with_mpi(command: &mut Command, mpi: Mpi) -> &mut Command {
    command.envs(mpi.tool("mpirun").get_envs().map(|(name, value)| (name, value.unwrap())))
}

/// Runs a bash script with no root, where the checkout, its builds and all that cargo has fetched are gone.
pub fn as_user(scratch: &Scratch, script: &str) -> Command {
    let mut command = Command::new("bwrap");
    command.args(["--dev-bind", "/", "/"]);
    for folder in [project_file(""), kept(".."), cargo_home()] {
        command.arg("--tmpfs").arg(folder.canonicalize().unwrap());
    }
    // SAFETY: `geteuid` takes nothing and cannot fail.
    if unsafe { libc::geteuid() } == 0 {
        let home = scratch.user_folder("");
        scratch.run(Command::new("chown").arg("65534").args([&home, scratch.path()])).succeeded();
        command.args(["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]);
    }
    command.args(["bash", "-euc", script]).env("HOME", scratch.path()).env("PATH", SYSTEM_PATH);
    command.env_remove("LD_LIBRARY_PATH");
    command
}

/// After `set_up`, a user records a program with the `traceanalyzer` on their path, and opens its trace in the
/// terminal and in the window.
#[track_caller]
pub fn records_and_opens(scratch: &Scratch, set_up: &str) {
    const USE: &str = r#"
        traceanalyzer record -o run -- mpirun.openmpi -n 2 ./greet >&2
        stftool run.stf --print-files >&2
        traceanalyzer profile sites run.stf --json
        xvfb-run --auto-servernum bash -c '
            traceanalyzer run.stf & trap "kill $!" EXIT
            until grep -qs run.stf "$XDG_CONFIG_HOME/traceanalyzer/settings.json"; do kill -0 $! || exit; sleep 0.1; done
            xdotool search --sync --name ^run.stf' >&2"#;
    Mpi::OpenMpi.compile(scratch, "greet.c", &["-g"]);
    let mut user = as_user(scratch, &format!("{set_up}\n{USE}"));
    user.env_remove("WAYLAND_DISPLAY").env("DBUS_SESSION_BUS_ADDRESS", "disabled:");
    assert_has_the_barrier(&scratch.run(with_mpi(&mut user, Mpi::OpenMpi)).succeeded().stdout);
}

/// `sites` is what `profile sites --json` says of two ranks of `greet.c`.
#[track_caller]
pub fn assert_has_the_barrier(sites: &str) {
    let sites: Vec<serde_json::Value> = serde_json::from_str(sites).unwrap();
    let barrier = sites.iter().find(|site| site["function"] == "MPI_Barrier").unwrap();
    assert_eq!(barrier["calls"], 2);
    assert_eq!(barrier["frames"][0]["line"], line_of("greet.c", "the barrier"));
}
