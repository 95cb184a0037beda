//! `traceanalyzer index`.

use std::io::{self, Write};

use super::open::TraceArgument;
use crate::model::{Count, printable};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    trace: TraceArgument,
}

pub fn run(arguments: Arguments) -> anyhow::Result<()> {
    let trace = arguments.trace.open()?;
    let catalog = trace.catalog();
    let events = Count(catalog.events).of("event");
    writeln!(io::stdout(), "Indexed {events} of {}", printable(&catalog.path.to_string_lossy()))?;
    Ok(())
}
