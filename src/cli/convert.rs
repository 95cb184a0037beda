//! `traceanalyzer convert`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::builder::{PathBufValueParser, TypedValueParser};

use super::narrowing::Interval;
use super::open;
use super::signals::until_signal;
use crate::model::{ByteSize, Count, TimeSpan, printable};
use crate::write::{Converter, Destination};

#[derive(clap::Args)]
pub struct Arguments {
    /// The trace, such as app.stf
    trace: PathBuf,

    /// NAME.otf2 for Vampir and Scalasca, NAME.json or NAME.json.gz for Perfetto, NAME.parquet for tables
    #[arg(value_name = "OUT", value_parser = PathBufValueParser::new().try_map(|path| destination(&path)))]
    output: Destination,

    #[command(flatten)]
    interval: Interval,

    /// Replace an earlier export of the same name
    #[arg(long)]
    force: bool,
}

fn destination(path: &Path) -> Result<Destination, &'static str> {
    Destination::new(path).ok_or("give a name that ends in .otf2, .json, .json.gz or .parquet")
}

pub fn run(Arguments { trace, output, interval, force }: Arguments) -> anyhow::Result<()> {
    write(&trace, output, interval.window(), force)
}

pub fn write(trace: &Path, output: Destination, window: TimeSpan, force: bool) -> anyhow::Result<()> {
    let name = printable(&output.path().to_string_lossy()).into_owned();
    let converter = Converter::new(trace, output, force)?;
    let trace = open::open(trace)?;
    open::warn_of_problems(&trace);
    let converted = until_signal(|progress| converter.write(&trace, window, progress))?;
    let mut out = io::stdout();
    writeln!(out, "Wrote {name} ({})", ByteSize(converted.bytes))?;
    if converted.cut_messages + converted.cut_collectives > 0 {
        let (messages, collectives) = (Count(converted.cut_messages), Count(converted.cut_collectives));
        writeln!(
            out,
            "Left out at the window's edges: {} and {}",
            messages.of("message"),
            collectives.of("collective")
        )?;
    }
    Ok(())
}
