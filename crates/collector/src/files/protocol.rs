//! The `.prot` file beside a trace: the run's settings, as a configuration file.
//!
//! Its first line names the run and holds a hash of the rest. A file of Intel's, or one that somebody has
//! edited, is not ours, and is neither moved nor replaced.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use trace_format::Header;

use crate::hash;
use crate::settings::Settings;

const START: &str = "# traceanalyzer run ";
/// Ours are a few kilobytes.
const MAX_BYTES: u64 = 1 << 20;

pub fn path(trace: &Path) -> PathBuf {
    trace.with_extension("prot")
}

fn first_line(run: &str, rest: &str) -> String {
    format!("{START}{run}, checksum {:016x}", hash::of_bytes(rest))
}

/// `None` unless it is ours.
fn run_of(protocol: &Path) -> Option<String> {
    fs::symlink_metadata(protocol).ok().filter(|found| found.is_file() && found.len() <= MAX_BYTES)?;
    let text = fs::read_to_string(protocol).ok()?;
    let (first, rest) = text.split_once('\n')?;
    let (run, _) = first.strip_prefix(START)?.split_once(',')?;
    (first == first_line(run, rest)).then(|| run.into())
}

/// Whoever holds a trace's name also holds this one, so a file of ours there has lost its trace.
fn create(protocol: &Path) -> io::Result<File> {
    if run_of(protocol).is_some() {
        fs::remove_file(protocol)?;
    }
    File::create_new(protocol).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => io::Error::other("the file is not ours, and is left alone"),
        _ => error,
    })
}

pub fn write(trace: &Path, header: &Header, settings: &Settings) -> io::Result<()> {
    let rest = format!(
        "# VT_CONFIG may name this file, to record with the same settings.\nINFO NUMPROCS {}\n\n{}",
        header.ranks,
        settings.to_configuration()
    );
    let text = format!("{}\n{rest}", first_line(&header.run.to_string(), &rest));
    let protocol = path(trace);
    create(&protocol)?.write_all(text.as_bytes()).inspect_err(|_| drop(fs::remove_file(&protocol)))
}

/// Lets the file follow its trace. Call it while the trace still holds both names.
pub fn follow(trace: &Path, new_name: &Path, run: trace_format::RunId) {
    let (old, new) = (path(trace), path(new_name));
    if run_of(&old) == Some(run.to_string()) && create(&new).is_ok() {
        let _ = fs::rename(old, new);
    }
}
