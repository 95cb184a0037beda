//! `traceanalyzer record`.

use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, ensure};

use crate::launch::{self, Report};
use crate::model::{ByteSize, printable};
use crate::write;

/// A trace up to this size is indexed in a few seconds. A larger one would hold on to the job's nodes.
const QUICK_TO_INDEX: ByteSize = ByteSize(64_000_000);

#[derive(clap::Args)]
pub struct Arguments {
    /// Write NAME.stf [default: named after the program]
    #[arg(short, long, value_name = "NAME")]
    output: Option<PathBuf>,

    /// Also compare datatypes, end a deadlock after 60 s, and print the errors found
    #[arg(long)]
    check: bool,

    /// The command that starts the job, such as: mpirun -n 4 ./app
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let installation = super::env::installation()?;
    let name = arguments.output.as_deref().map(trace_name).transpose()?;
    let report = report_beside(name.as_deref())?;
    let mut settings = vec![("VT_REPORT_FILE".to_owned(), report.path().into())];
    settings.extend(name.map(|name| ("VT_LOGFILE_NAME".to_owned(), name.into())));
    settings.extend(arguments.check.then(|| ("VT_CHECK_MPI".to_owned(), "on".into())));

    let (launcher, rest) = arguments.command.split_first().expect("clap requires a command");
    let mut command = Command::new(launcher);
    command.args(rest).envs(launch::for_launcher(&installation, settings.into_iter().collect())?);
    let (status, outcome) = launch::run(&mut command, || report.into_outcome())
        .with_context(|| format!("cannot start {}", launcher.display()))?;

    if outcome.traces.is_empty() {
        let reason = match outcome.absence {
            Some(reason) => format!("The collector said: {reason}."),
            None => launch::why_nothing(&arguments.command, status),
        };
        tell!("nothing was recorded. {}", printable(&reason));
    }
    for trace in &outcome.singles {
        if let Err(error) = write::join_parts(trace) {
            tell!("warning: the trace stays in parts: {}", printable(&error.to_string()));
        }
    }
    for trace in &outcome.checked {
        if let Err(error) = super::print_checks::print(trace) {
            tell!("the run was not checked: {}", printable(&error.to_string()));
        }
    }
    outcome.traces.iter().for_each(|trace| prepare(trace));
    Ok(launch::exit_like(status))
}

/// Absolute, because ranks may start in another folder.
fn trace_name(output: &Path) -> anyhow::Result<PathBuf> {
    let text = output.to_string_lossy();
    let is_folder = output.file_name().is_none() || text.ends_with('/') || text.ends_with("/.");
    ensure!(!is_folder, "-o takes a name for the trace, and {text} is a folder");
    Ok(path::absolute(output)?)
}

fn report_beside(name: Option<&Path>) -> anyhow::Result<Report> {
    if let Some(folder) = name.and_then(Path::parent) {
        // Better to fail now than after a job that could not be recorded.
        return (folder.metadata().and_then(|_| Report::create_in(folder)))
            .with_context(|| format!("cannot write a trace in {}", folder.display()));
    }
    let named = Path::new(".").join(std::env::var_os("VT_LOGFILE_NAME").unwrap_or_default());
    let folder = named.ancestors().find(|folder| folder.is_dir()).unwrap_or(&named);
    // The launcher may yet move the ranks to a folder that can be written.
    Report::create_in(folder)
        .or_else(|_| Report::create_in(&std::env::temp_dir()))
        .context("cannot write in the working directory")
}

/// Opening a trace keeps its source lines, before the next build replaces the program.
fn prepare(trace: &Path) {
    let quoted = shlex::try_quote(&trace.to_string_lossy()).unwrap_or_default().into_owned();
    let quoted = printable(&quoted);
    if size_with_parts(trace) > QUICK_TO_INDEX.0 {
        tell!("to index the trace and keep its source lines, run: traceanalyzer index {quoted}");
        return;
    }
    match super::open::open(trace) {
        Ok(_) => tell!("to see the trace, run: traceanalyzer {quoted}"),
        Err(error) => tell!("warning: {}", printable(&error.to_string())),
    }
}

fn size_with_parts(trace: &Path) -> u64 {
    let neighbours = trace.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
    let is_own = |path: &PathBuf| {
        path == trace || trace_format::split_part_path(path).is_some_and(|(whole, ..)| whole == trace)
    };
    let files = neighbours.map(|entry| entry.path()).filter(is_own);
    files.filter_map(|path| path.metadata().ok()).map(|metadata| metadata.len()).sum()
}
