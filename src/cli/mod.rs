//! The command line: each command asks, then prints.

/// Like `eprintln!` after the program's name, but without a panic if nobody reads any more.
macro_rules! tell {
    ($($text:tt)*) => {{
        use std::io::Write;
        let _ = writeln!(std::io::stderr(), "traceanalyzer: {}", format_args!($($text)*));
    }};
}

mod compare;
mod convert;
mod diagnose;
#[cfg(target_os = "linux")]
mod env;
mod grouping;
mod index;
mod intel;
mod narrowing;
mod open;
mod pack;
mod print_checks;
mod profile;
#[cfg(target_os = "linux")]
mod record;
mod render;
mod signals;
mod summary;
mod table;
#[cfg(target_os = "linux")]
mod write_installation;

use std::io;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::model::printable;

/// Records MPI programs and shows where their time goes.
///
/// With no command, opens the window.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
#[command(
    after_help = "For scripts written for Intel's tools, see `traceanalyzer --cli --help` and `stftool --help`."
)]
struct Arguments {
    /// Traces to open in the window; HOST:PATH opens one on another machine, through ssh
    #[arg(value_name = "TRACE")]
    traces: Vec<std::path::PathBuf>,

    /// What starts traceanalyzer on HOST, such as 'module load traceanalyzer && traceanalyzer'; it is remembered
    #[arg(long, value_name = "COMMAND", requires = "traces")]
    remote_command: Option<String>,

    /// Answer another machine's window, on standard input and output
    #[arg(long, hide = true, exclusive = true)]
    serve: bool,

    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Run an MPI job with tracing on
    #[cfg(target_os = "linux")]
    Record(record::Arguments),
    /// Print the shell commands that set up `mpirun -trace`
    #[cfg(target_os = "linux")]
    Env(env::Arguments),
    #[cfg(target_os = "linux")]
    #[command(hide = true)]
    WriteInstallation(write_installation::Arguments),
    /// Print where a run's time went, and what is wrong with its trace
    Summary(summary::Arguments),
    /// Print totals by function, by pair of ranks or by call site
    Profile(profile::Arguments),
    /// Say why a run was slow or stuck, down to the source line
    Diagnose(diagnose::Arguments),
    #[command(hide = true)]
    PrintChecks(print_checks::Arguments),
    /// Draw a chart as PNG or SVG, or write its figures as CSV, with no display
    Render(Box<render::Arguments>),
    /// Print how the times of run B differ from those of run A
    Compare(compare::Arguments),
    /// Build a trace's index now, so that it opens at once later
    Index(index::Arguments),
    /// Join a trace's files into one, to take home or to share
    Pack(pack::Arguments),
    /// Write a trace as OTF2, as Perfetto's JSON or as Parquet tables
    Convert(convert::Arguments),
}

fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    match arguments.command {
        None if arguments.serve => crate::remote::serve(io::stdin().lock(), io::stdout())?,
        None => crate::ui::run(
            open::without_stray_folders(arguments.traces),
            arguments.remote_command.as_deref(),
        )?,
        #[cfg(target_os = "linux")]
        Some(Command::Record(arguments)) => return record::run(arguments),
        #[cfg(target_os = "linux")]
        Some(Command::Env(arguments)) => env::run(arguments)?,
        #[cfg(target_os = "linux")]
        Some(Command::WriteInstallation(arguments)) => write_installation::run(arguments)?,
        Some(Command::Summary(arguments)) => summary::run(arguments)?,
        Some(Command::Profile(arguments)) => profile::run(arguments)?,
        Some(Command::Diagnose(arguments)) => diagnose::run(arguments)?,
        Some(Command::PrintChecks(arguments)) => print_checks::run(arguments)?,
        Some(Command::Render(arguments)) => render::run(*arguments)?,
        Some(Command::Compare(arguments)) => return compare::run(arguments),
        Some(Command::Index(arguments)) => index::run(arguments)?,
        Some(Command::Pack(arguments)) => pack::run(arguments)?,
        Some(Command::Convert(arguments)) => convert::run(arguments)?,
    }
    Ok(ExitCode::SUCCESS)
}

pub fn main() -> ExitCode {
    let command_line: Vec<_> = std::env::args_os().collect();
    let outcome = match command_line.get(1) {
        Some(first) if first == "stftool" => {
            intel::stftool::run(&command_line[1..]).map(|()| ExitCode::SUCCESS)
        }
        _ if command_line.iter().take_while(|it| *it != "--" && *it != "record").any(|it| it == "--cli") => {
            intel::analyzer::run(&command_line).map(|()| ExitCode::SUCCESS)
        }
        _ => run(Arguments::parse()),
    };
    outcome.unwrap_or_else(|error| {
        // A reader such as `head` has seen enough.
        if error.downcast_ref::<io::Error>().is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        report(&error);
        ExitCode::FAILURE
    })
}

fn report(error: &anyhow::Error) {
    let text = format!("{error:#}");
    tell!("{}", text.lines().map(printable).collect::<Vec<_>>().join("\n"));
}
