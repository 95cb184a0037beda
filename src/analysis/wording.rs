//! Names calls and their lines in a finding's sentence.

use std::path::Path;

use super::finder::{Prefer, Run};
use super::findings::{Finding, Place, Severity};
use crate::model::{FunctionId, Moment, SiteId, printable};
use crate::query::SkippedFrames;
use crate::source::{Location, demangle};

pub(super) fn capital(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

pub(super) struct Wording<'a> {
    pub run: &'a Run<'a>,
    pub skipped: &'a SkippedFrames,
}

impl Wording<'_> {
    pub fn location(&self, site: SiteId) -> Option<Location> {
        let stack = self.run.trace.sources().stack(site);
        stack.get(self.skipped.caller(&stack))?.location.clone().ok()
    }

    /// `solver.c:212`.
    pub fn line(&self, site: SiteId) -> Option<String> {
        let Location { file, line } = self.location(site)?;
        Some(format!("{}:{line}", printable(&Path::new(&file).file_name()?.to_string_lossy())))
    }

    pub fn name(&self, function: FunctionId) -> String {
        printable(&demangle(&self.run.definitions[function].name)).into_owned()
    }

    /// `MPI_Send at solver.c:212`.
    pub fn call_at(&self, function: FunctionId, site: SiteId) -> String {
        self.name(function) + &self.line(site).map(|line| format!(" at {line}")).unwrap_or_default()
    }

    fn posted_at(&self, moment: Moment) -> Option<(FunctionId, Place)> {
        let call =
            self.run.calls(moment.thread)?.at(moment.time, Prefer::Last, |role| !role.ends_requests())?;
        let path = &self.run.paths[call.path];
        Some((path.function, Place { thread: moment.thread, span: call.span, site: path.site }))
    }

    /// The call that posted something at `moment`.
    pub fn call(&self, moment: Moment) -> String {
        self.posted_at(moment)
            .map_or("an unrecorded call".into(), |(function, place)| self.call_at(function, place.site))
    }

    pub fn finding(&self, check: &str, severity: Severity, message: String, at: Moment) -> Finding {
        Finding {
            check: check.into(),
            severity,
            message,
            cost: None,
            place: self.posted_at(at).map(|(_, place)| place),
        }
    }
}
