//! `traceanalyzer pack`.

use std::io::{self, Write};
use std::path::PathBuf;

use super::open::{self, TraceArgument};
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
    let path = arguments.trace.path();
    let options = PackOptions { replace: arguments.force, anonymous: arguments.anonymous };
    let packer = Packer::new(&path, &arguments.output, options)?;
    let trace = open::open(&path)?;
    let kept = trace.sources().kept(arguments.sources);
    let size = ByteSize(packer.write(&kept)?);
    for problem in &trace.catalog().problems {
        eprintln!("traceanalyzer: warning: {}", printable(&problem.message));
    }
    let files = Count(kept.files.len() as u64).of("source file");
    let with = if arguments.sources { format!(", with {files}") } else { String::new() };
    writeln!(io::stdout(), "Wrote {} ({size}{with})", printable(&arguments.output.to_string_lossy()))?;
    Ok(())
}
