//! `stftool`.

use std::ffi::OsString;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::bail;
use clap::{Parser, ValueEnum};

use super::{Lacking, refuse};
use crate::cli::narrowing::wrong_usage;
use crate::cli::open::{TraceArgument, open, warn_of_problems};
use crate::cli::signals::until_signal;
use crate::cli::{convert, pack};
use crate::model::{TimeSpan, printable};
use crate::write::{Destination, Listing, PackOptions, TraceFiles};

const LACKING: &[Lacking] = &[
    (
        &["--request", "--time-windows", "--process", "--activity", "--symbol", "--state"],
        "`traceanalyzer convert` takes --from and --to",
    ),
    (&["--matched-vtf"], "`traceanalyzer convert TRACE OUT.parquet` has a row for each message"),
    (&["--merge", "--delete-raw-data", "--sumdata"], "traces need no merging or summary files"),
    (&["--print-errors", "--print-reports", "--print-threads"], "use `traceanalyzer summary`"),
    (&["--verbose"], "leave it out"),
];

/// Lists, moves, removes, converts and prints traces, as Intel's tool of this name does.
#[derive(Parser)]
#[command(name = "stftool", bin_name = "stftool", version, group = clap::ArgGroup::new("work").required(true))]
pub struct Arguments {
    #[command(flatten)]
    trace: TraceArgument,
    /// Print every event as text
    #[arg(long, group = "work")]
    dump: bool,
    /// Print the count and the least, greatest and total times of each thread's calls
    #[arg(long, group = "work")]
    print_statistics: bool,
    /// List the trace's files
    #[arg(long, group = "work")]
    print_files: bool,
    /// Write the trace as FILE: .stf, .avt or - for text, .otf2, .json or .parquet
    #[arg(long, group = "work", value_name = "FILE", num_args = 0..=1)]
    convert: Option<Option<PathBuf>>,
    /// Copy all of the trace's files to a new name or into a folder
    #[arg(long, group = "work", value_name = "FILE")]
    copy: Option<PathBuf>,
    /// Move them
    #[arg(long = "move", group = "work", value_name = "FILE")]
    move_to: Option<PathBuf>,
    /// Delete them, and the trace's index
    #[arg(long, group = "work")]
    remove: bool,
    /// The file for --convert
    #[arg(long, value_name = "FILE", requires = "convert")]
    logfile_name: Option<PathBuf>,
    /// The format for --convert, whatever the file's ending
    #[arg(long, value_name = "FORMAT", ignore_case = true, requires = "convert")]
    logfile_format: Option<Format>,
    /// In text, give functions and counters by name rather than by number
    #[arg(long)]
    names: bool,
    /// Text always has these
    #[arg(long, alias = "extended-vtf", hide = true)]
    ticks: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Stf,
    #[value(alias = "singlestf")]
    Stfsingle,
    Ascii,
}

pub fn run(command_line: &[OsString]) -> anyhow::Result<()> {
    refuse(command_line, LACKING);
    let arguments = Arguments::parse_from(command_line);
    let (trace, names) = (arguments.trace.path(), arguments.names);
    if arguments.dump || arguments.print_statistics {
        return list(&trace, if arguments.dump { Listing::Events } else { Listing::Statistics }, names, None);
    }
    if let Some(named) = arguments.convert {
        let output = named
            .or(arguments.logfile_name)
            .unwrap_or_else(|| wrong_usage("--convert needs a file to write"));
        return convert(&trace, &output, arguments.logfile_format, names);
    }
    let files = TraceFiles::of(&trace)?;
    if let Some(target) = arguments.copy {
        until_signal(|progress| files.copy_to(&target, progress))?;
    } else if let Some(target) = arguments.move_to {
        until_signal(|progress| files.move_to(&target, progress))?;
    } else if arguments.remove {
        files.remove()?;
    } else {
        files
            .list()
            .iter()
            .try_for_each(|file| writeln!(io::stdout(), "{}", printable(&file.to_string_lossy())))?;
    }
    Ok(())
}

fn list(trace: &Path, listing: Listing, names: bool, output: Option<&Path>) -> anyhow::Result<()> {
    let trace = open(trace)?;
    warn_of_problems(&trace);
    match output {
        Some(file) => until_signal(|progress| listing.save(&trace, names, file, progress)),
        None => listing.write(&trace, names, &mut BufWriter::new(io::stdout().lock())),
    }
}

fn convert(trace: &Path, output: &Path, format: Option<Format>, names: bool) -> anyhow::Result<()> {
    let name = output.to_string_lossy().to_lowercase();
    let endings = [
        (".single.stf", Format::Stfsingle),
        (".stf", Format::Stf),
        (".avt", Format::Ascii),
        (".vtf", Format::Ascii),
    ];
    let by_ending = endings.into_iter().find(|(ending, _)| name.ends_with(ending)).map(|(_, format)| format);
    match (format.or(by_ending), Destination::new(output)) {
        (None | Some(Format::Ascii), _) if name == "-" => list(trace, Listing::Events, names, None),
        _ if name == "-" => wrong_usage("only text can go to standard output"),
        (Some(Format::Ascii), _) => list(trace, Listing::Events, names, Some(output)),
        (Some(_), _) if output.symlink_metadata().is_ok() => bail!("{} exists already", output.display()),
        (Some(format), _) => match TraceFiles::of(trace)? {
            files if files.can_be_packed() => pack::write(trace, output, PackOptions::default(), false),
            files if format == Format::Stf => Ok(until_signal(|progress| files.copy_to(output, progress))?),
            _ => bail!(
                "only traces that traceanalyzer recorded can be made a single file; try an .otf2 archive"
            ),
        },
        (None, Some(destination)) => convert::write(trace, destination, TimeSpan::ALL, false),
        (None, None) => {
            wrong_usage("give a name that ends in .stf, .avt, .otf2, .json or .parquet, or --logfile-format")
        }
    }
}
