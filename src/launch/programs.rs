//! Where an installed package keeps its programs and their manual.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, ensure};

/// The search paths that make this executable's commands known, each with the folder to put in front.
pub(super) fn search_paths() -> anyhow::Result<Vec<(&'static str, PathBuf)>> {
    let executable = env::current_exe().context("cannot find this executable")?;
    let bin = executable.parent().expect("files lie in a folder");
    let root = bin.parent().unwrap_or(bin);
    ensure!(env::join_paths([bin]).is_ok(), "PATH cannot hold {}, which has a colon", bin.display());

    // In a prefix that is shared with an MPI, bin/ in front would change which mpirun runs.
    let is_ours = |name| name == "traceanalyzer" || name == "stftool";
    let is_all_ours = bin.read_dir().is_ok_and(|files| files.flatten().all(|file| is_ours(file.file_name())));
    let mut paths = vec![("PATH", if is_all_ours { bin.to_owned() } else { root.join("libexec/bin") })];
    // Without MANPATH, man finds the pages by PATH; with ours alone, it would lose the system's.
    if env::var_os("MANPATH").is_some_and(|folders| !folders.is_empty()) {
        paths.push(("MANPATH", root.join("share/man")));
    }
    Ok(paths)
}
