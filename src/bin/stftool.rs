//! Intel's name for `traceanalyzer stftool`, which it runs from its own folder.

use std::env;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let name = format!("traceanalyzer{}", env::consts::EXE_SUFFIX);
    let program = env::current_exe().unwrap_or_default().with_file_name(name);
    let mut command = Command::new(&program);
    command.arg("stftool").args(env::args_os().skip(1));
    #[cfg(unix)]
    let cause = std::os::unix::process::CommandExt::exec(&mut command);
    #[cfg(not(unix))]
    let cause = match command.status() {
        Ok(status) => return ExitCode::from(status.code().unwrap_or(1) as u8),
        Err(cause) => cause,
    };
    eprintln!("stftool: cannot run {}: {cause}", program.display());
    ExitCode::FAILURE
}
