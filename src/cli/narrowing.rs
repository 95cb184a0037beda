//! `--from`, `--to` and `--filter`, which narrow a report.

use std::sync::Arc;

use clap::CommandFactory;
use clap::error::ErrorKind;

use crate::model::{Nanos, Time, TimeSpan, printable};
use crate::query::{Catalog, Choices, Scope};

#[derive(Clone, Default, clap::Args)]
pub struct Interval {
    /// Start at this time of the run, such as 1.5, 1.5s, 200ms or 30us
    #[arg(long, value_name = "TIME")]
    from: Option<Nanos>,

    /// End at this time
    #[arg(long, value_name = "TIME")]
    to: Option<Nanos>,
}

impl Interval {
    /// Exits on wrong usage. Call it before opening a trace, which may take long.
    pub fn window(&self) -> TimeSpan {
        let time = |since_start| (Time::ZERO + since_start).min(TimeSpan::ALL.end);
        let window =
            TimeSpan::new(self.from.map_or(Time::ZERO, time), self.to.map_or(TimeSpan::ALL.end, time));
        if window.is_empty() {
            wrong_usage("the window must end after it starts");
        }
        window
    }
}

#[derive(Clone, Default, clap::Args)]
pub struct Narrowing {
    #[command(flatten)]
    interval: Interval,

    /// Count only what this keeps, such as 'funcfilter(tg(0:3)) # p2pfilter(volume(1000:))'
    #[arg(long, value_name = "EXPRESSION")]
    filter: Option<String>,
}

impl Narrowing {
    pub fn narrows(&self) -> bool {
        self.interval.from.is_some() || self.interval.to.is_some() || self.filter.is_some()
    }

    /// See [`Interval::window`].
    pub fn window(&self) -> TimeSpan {
        self.interval.window()
    }

    pub fn choices(&self) -> Choices {
        Choices { filter: self.filter.clone().unwrap_or_default(), ..Choices::default() }
    }

    /// Fails if the window misses the run, and exits if the filter is wrong.
    pub fn scope(&self, catalog: &Catalog) -> anyhow::Result<Arc<Scope>> {
        self.check_window(catalog)?;
        Ok(Scope::new(catalog, self.choices()).unwrap_or_else(|error| wrong_usage(error)))
    }

    pub fn check_window(&self, catalog: &Catalog) -> anyhow::Result<()> {
        let (window, TimeSpan { start, end }) = (self.window(), catalog.span);
        anyhow::ensure!(
            window.start <= end && start < window.end,
            "the window lies outside {}, which runs from {} to {}",
            printable(&catalog.path.to_string_lossy()),
            start - Time::ZERO,
            end - Time::ZERO
        );
        Ok(())
    }
}

pub fn wrong_usage(message: impl std::fmt::Display) -> ! {
    super::Arguments::command().error(ErrorKind::ValueValidation, message).exit()
}
