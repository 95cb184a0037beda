//! `traceanalyzer index`.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use super::open::{TraceArgument, with_bar};
use crate::model::{Count, Progress, printable};
use crate::query::{Alone, Team, Trace};
use crate::read::{self, Reader};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    trace: TraceArgument,
    /// Use at most N threads [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Keep the index under FOLDER instead of beside the trace; later commands find it there
    #[arg(long, value_name = "FOLDER")]
    cache_dir: Option<PathBuf>,
    /// Under mpirun or srun, the MPI library to load [default: the launcher's usual one]
    #[cfg(target_os = "linux")]
    #[arg(long, value_name = "FILE")]
    mpi_library: Option<std::ffi::OsString>,
}

pub fn run(arguments: Arguments) -> anyhow::Result<()> {
    let (path, cache) = (arguments.trace.path(), arguments.cache_dir.as_deref());
    let start_workers = || {
        let jobs = arguments.jobs.map_or(0, NonZeroUsize::get);
        rayon::ThreadPoolBuilder::new().num_threads(jobs).build_global()
    };
    #[cfg(target_os = "linux")]
    if let Some(team) = crate::launch::MpiTeam::join(arguments.mpi_library.as_deref())? {
        start_workers()?;
        return together(&path, cache, team);
    }
    start_workers()?;
    index(&*read::open(&path)?, cache, &Alone)
}

#[cfg(target_os = "linux")]
fn together(path: &Path, cache: Option<&Path>, team: crate::launch::MpiTeam) -> anyhow::Result<()> {
    let reader = read::open(path);
    // Mostly all fail alike, and one message is enough.
    if let Some(first) = (&team as &dyn Team).pool(reader.is_err()).iter().position(|&failed| failed) {
        let speaks = first == team.number();
        team.leave();
        return if speaks { Ok(reader.map(drop)?) } else { Ok(()) };
    }
    if let Err(error) = index(&*reader?, cache, &team) {
        super::report(&error);
        team.abort();
    }
    team.leave();
    Ok(())
}

fn index(reader: &dyn Reader, cache: Option<&Path>, team: &dyn Team) -> anyhow::Result<()> {
    let progress = &Progress::default();
    let build = || Trace::open_together(reader, cache, team, progress);
    let Some(trace) = (if team.leads() { with_bar(progress, build) } else { build() })? else {
        return Ok(());
    };
    crate::write::keep_new_sources(&trace);
    let catalog = trace.catalog();
    let (events, path) = (Count(catalog.events).of("event"), catalog.path.to_string_lossy());
    let done = if trace.is_newly_indexed() { "Indexed" } else { "Already indexed:" };
    Ok(writeln!(io::stdout(), "{done} {events} of {}", printable(&path))?)
}
