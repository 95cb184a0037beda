//! `traceanalyzer convert`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use clap::builder::{PathBufValueParser, TypedValueParser};

use super::narrowing::wrong_usage;
use super::open;
use crate::model::{ByteSize, Count, Nanos, NotATime, Progress, Time, TimeSpan, printable};
use crate::write::{Converter, Destination};

#[derive(clap::Args)]
pub struct Arguments {
    /// The trace, such as app.stf
    trace: PathBuf,

    /// NAME.otf2 for Vampir and Scalasca, NAME.json or NAME.json.gz for Perfetto, NAME.parquet for tables
    #[arg(value_name = "OUT", value_parser = PathBufValueParser::new().try_map(|path| destination(&path)))]
    output: Destination,

    /// Start at this time of the run, such as 1.5, 1.5s, 200ms or 30us
    #[arg(long, value_name = "TIME", value_parser = time)]
    from: Option<Time>,

    /// End at this time
    #[arg(long, value_name = "TIME", value_parser = time)]
    to: Option<Time>,

    /// Replace an earlier export of the same name
    #[arg(long)]
    force: bool,
}

fn destination(path: &Path) -> Result<Destination, &'static str> {
    Destination::new(path).ok_or("give a name that ends in .otf2, .json, .json.gz or .parquet")
}

fn time(text: &str) -> Result<Time, NotATime> {
    Ok((Time::ZERO + text.parse::<Nanos>()?).min(TimeSpan::ALL.end))
}

static PROGRESS: LazyLock<Progress> = LazyLock::new(Progress::default);

pub fn run(Arguments { trace, output, from, to, force }: Arguments) -> anyhow::Result<()> {
    let window = TimeSpan::new(from.unwrap_or(TimeSpan::ALL.start), to.unwrap_or(TimeSpan::ALL.end));
    if window.is_empty() {
        wrong_usage("the window must end after it starts");
    }
    write(&trace, output, window, force)
}

pub fn write(trace: &Path, output: Destination, window: TimeSpan, force: bool) -> anyhow::Result<()> {
    let name = printable(&output.path().to_string_lossy()).into_owned();
    let converter = Converter::new(trace, output, force)?;
    let trace = open::open(trace)?;
    open::warn_of_problems(&trace);
    let converted =
        until_signal(|| open::with_bar(&PROGRESS, || converter.write(&trace, window, &PROGRESS)))?;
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

/// A signal that would end the process cancels `work` first, so that it removes what it has written.
#[cfg(unix)]
fn until_signal<T>(work: impl FnOnce() -> T) -> T {
    use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

    static RECEIVED: AtomicI32 = AtomicI32::new(0);
    extern "C" fn cancel(signal: libc::c_int) {
        RECEIVED.store(signal, Relaxed);
        PROGRESS.cancel();
    }
    LazyLock::force(&PROGRESS);
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        // SAFETY: `PROGRESS` exists by now, so the handler only stores to atomics.
        unsafe {
            // What `nohup` has set to be ignored stays so.
            if libc::signal(signal, libc::SIG_IGN) != libc::SIG_IGN {
                libc::signal(signal, cancel as *const () as libc::sighandler_t);
            }
        }
    }
    let outcome = work();
    if let signal @ 1.. = RECEIVED.load(Relaxed) {
        // SAFETY: neither call touches memory. Dying of the signal lets Ctrl-C stop a shell's loop.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
    outcome
}

#[cfg(not(unix))]
fn until_signal<T>(work: impl FnOnce() -> T) -> T {
    work()
}
