//! Opens the trace that a command names, with a progress bar.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use clap::CommandFactory;
use clap::error::ErrorKind;
use indicatif::{ProgressBar, ProgressStyle};

use crate::model::Progress;
use crate::query::{OpenError, Request, Trace};

#[derive(Default, clap::Args)]
pub struct TraceArgument {
    /// The trace, such as app.stf
    #[arg(value_name = "TRACE", required = true)]
    paths: Vec<PathBuf>,
}

impl TraceArgument {
    pub fn open(self) -> Result<Trace, OpenError> {
        open(&self.path())
    }

    pub fn path(self) -> PathBuf {
        match &without_stray_folders(self.paths)[..] {
            [path] => path.clone(),
            _ => super::Arguments::command().error(ErrorKind::TooManyValues, "give one trace").exit(),
        }
    }
}

/// Intel's guide prints `traceanalyzer ./ app.stf`, and people type it so.
pub fn without_stray_folders(paths: Vec<PathBuf>) -> Vec<PathBuf> {
    let (folders, mut traces): (Vec<_>, Vec<_>) = paths.into_iter().partition(|path| path.is_dir());
    for trace in traces.iter_mut().filter(|trace| !trace.exists()) {
        if let Some(inside) = folders.iter().map(|folder| folder.join(&trace)).find(|inside| inside.exists())
        {
            *trace = inside;
        }
    }
    if traces.is_empty() { folders } else { traces }
}

pub fn open(path: &Path) -> Result<Trace, OpenError> {
    let progress = &Progress::default();
    with_bar(progress, || {
        let trace = Trace::open(path, progress)?;
        if trace.is_newly_indexed() {
            progress.begin("Finding source lines", 1.0..1.0, 0);
            crate::write::keep_new_sources(&trace);
        }
        Ok(trace)
    })
}

/// Shows a bar if the answer takes a long scan.
pub fn ask<R: Request>(trace: &Trace, request: &R) -> anyhow::Result<R::Answer> {
    let progress = &Progress::default();
    Ok(with_bar(progress, || trace.ask_watched(request, progress))??)
}

pub fn warn_of_problems(trace: &Trace) {
    warn_of_problems_with("", trace);
}

/// `prefix` tells the runs of a comparison apart.
pub fn warn_of_problems_with(prefix: &str, trace: &Trace) {
    for problem in &trace.catalog().problems {
        tell!("warning: {prefix}{}", crate::model::printable(&problem.message));
    }
}

pub fn with_bar<T>(progress: &Progress, work: impl FnOnce() -> T) -> T {
    const STEPS: u64 = 1000;
    let (working, done) = mpsc::channel::<()>();
    thread::scope(|scope| {
        scope.spawn(move || {
            let style = ProgressStyle::with_template("{msg:20} {bar:40} {percent:>3}%, {eta} left");
            let bar = ProgressBar::new(STEPS).with_style(style.expect("the template is valid"));
            while done.recv_timeout(Duration::from_millis(200)) == Err(RecvTimeoutError::Timeout) {
                let (stage, fraction) = progress.state();
                bar.set_message(stage);
                bar.set_position((fraction * STEPS as f32) as u64);
            }
            bar.finish_and_clear();
        });
        let _until_done = working;
        work()
    })
}
