//! `traceanalyzer pack`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::open::{self, TraceArgument};
use super::signals::until_signal;
use crate::model::{ByteSize, Count, printable};
use crate::write::{PackOptions, Packer};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    trace: TraceArgument,

    /// The file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    /// Include the source files that the calls were made from
    #[arg(long)]
    sources: bool,

    /// Leave out host names, folders, the command line and the environment
    #[arg(long)]
    anonymous: bool,

    /// Replace FILE if it exists
    #[arg(long)]
    force: bool,
}

pub fn run(arguments: Arguments) -> anyhow::Result<()> {
    let options = PackOptions { replace: arguments.force, anonymous: arguments.anonymous };
    write(&arguments.trace.path(), &arguments.output, options, arguments.sources)
}

pub fn write(path: &Path, output: &Path, options: PackOptions, sources: bool) -> anyhow::Result<()> {
    let packer = Packer::new(path, output, options)?;
    let trace = open::open(path)?;
    let kept = trace.sources().kept(sources);
    let size = ByteSize(until_signal(|progress| packer.write(&kept, progress))?);
    open::warn_of_problems(&trace);
    let files = Count(kept.files.len() as u64).of("source file");
    let with = if sources { format!(", with {files}") } else { String::new() };
    writeln!(io::stdout(), "Wrote {} ({size}{with})", printable(&output.to_string_lossy()))?;
    Ok(())
}
