//! Why a job left no trace, where the collector never got to say.

use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use object::{Object, ObjectKind, ObjectSymbol, ReadCache};

/// The likeliest cause, and its remedy.
pub fn why_nothing(command: &[OsString], status: ExitStatus) -> String {
    const LIMITING: [&str; 6] = ["LD_PRELOAD", "envnone", "envlist", "--export", "fork_agent", "exec_agent"];
    let limits = |word: &OsString| LIMITING.iter().any(|option| word.to_string_lossy().contains(option));
    if let Some(program) = command.iter().find(|word| places(word.as_ref()).any(|file| holds_mpi(&file))) {
        format!(
            "{} is linked statically with MPI, which keeps the collector out. Link it with the shared MPI library, or \
             with `-L$VT_SLIB_DIR -lVT $VT_ADD_LIBS` in front of MPI after `eval \"$(traceanalyzer env)\"`.",
            program.display()
        )
    } else if command.iter().any(limits) {
        "The command sets LD_PRELOAD or limits the ranks' environment, which keeps the collector out. Set \
         LD_PRELOAD before `traceanalyzer record` instead, and let it and VT_* through."
            .into()
    } else if !status.success() {
        "The command failed before MPI had started.".into()
    } else {
        "Unless the collector gave a reason above, no process called MPI_Init in a shared MPI library. Check that the \
         program uses MPI, is not linked statically with it, and does not take its functions from the library by \
         dlsym. If it is queued or started in a container, put `traceanalyzer record` inside the job script or the \
         container."
            .into()
    }
}

/// Where a launcher would look for a program of this name.
fn places(name: &Path) -> impl Iterator<Item = PathBuf> {
    let folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    [PathBuf::new()]
        .into_iter()
        .chain(folders)
        .map(move |folder| folder.join(name))
        .filter(|file| file.is_file())
}

fn holds_mpi(program: &Path) -> bool {
    let Ok(contents) = File::open(program).map(ReadCache::new) else { return false };
    object::File::parse(&contents).is_ok_and(|binary| {
        let is_program =
            binary.kind() == ObjectKind::Executable || binary.section_by_name(".interp").is_some();
        let starts_mpi = |name| matches!(name, "PMPI_Init" | "PMPI_Init_thread");
        is_program
            && binary.symbols().any(|symbol| symbol.is_definition() && symbol.name().is_ok_and(starts_mpi))
    })
}
