//! The profile of one run, or those of two with their rows matched.

use std::borrow::Cow;
use std::sync::Arc;

use super::columns::{Column, Unit};
use crate::model::{Nanos, printable};
use crate::query::{
    Breakdown, Comparison, Matched, Profile, ProfileRow, RowKey, Run, Scope, Spread, Subject, Totals,
};
use crate::source::StackFrame;
use crate::ui::figures::{file_name, short_name};
use crate::ui::open_trace::{OpenTrace, Waiting, readable};

/// Run A, and in a comparison run B.
pub type Question = Vec<(OpenTrace, Breakdown)>;

pub struct RunProfile {
    pub trace: OpenTrace,
    pub scope: Arc<Scope>,
    pub profile: Profile,
}

pub struct Answer {
    pub runs: Vec<RunProfile>,
    pub matched: Matched,
}

/// There is one for each answer, so its address identifies it.
impl PartialEq for Answer {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl RunProfile {
    fn as_run(&self) -> Run<'_> {
        Run { profile: &self.profile, scope: &self.scope, definitions: &self.trace.catalog.definitions }
    }

    pub fn name(&self, subject: Subject) -> Cow<'_, str> {
        match subject {
            Subject::Processes(group) => self.scope.processes[group].name.as_str().into(),
            Subject::Function(it) | Subject::Caller(it) | Subject::Callee(it) | Subject::Site(it, _) => {
                self.trace.shown_name(&self.scope, it)
            }
        }
    }

    pub fn frame(&self, subject: Subject) -> Option<&StackFrame> {
        let Subject::Site(_, site) = subject else { return None };
        self.profile.frames.get(&site)
    }

    /// Where a site's calls were made, in short.
    pub fn place(&self, subject: Subject) -> Option<String> {
        let place = self.frame(subject).and_then(|frame| match (&frame.location, &frame.function) {
            (Ok(location), _) => Some(format!("{}:{}", file_name(location.file.as_ref()), location.line)),
            (_, Some(function)) => Some(short_name(&readable(function))),
            _ => Some(file_name(frame.module.as_ref()?.path.as_ref())),
        });
        matches!(subject, Subject::Site(..)).then(|| place.unwrap_or_else(|| "Unknown site".into()))
    }

    /// Under a process group, shares are of that group's time.
    fn whole_for(&self, row: &ProfileRow) -> Nanos {
        let parent = row.parent.map(|parent| &self.profile.rows[parent as usize]);
        let group = parent.filter(|parent| matches!(parent.subject, Subject::Processes(_)));
        group.map_or(self.profile.whole, |group| group.totals.self_time)
    }
}

/// One matched row of an answer.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    answer: &'a Answer,
    rows: [Option<u32>; 2],
}

impl Answer {
    pub fn work_out(waiting: &Waiting, question: &Question) -> Option<Arc<Self>> {
        let ask = |(trace, request): &(OpenTrace, Breakdown)| {
            let profile = waiting.beside(trace).wait_for(request)?;
            Some(RunProfile { trace: trace.clone(), scope: request.scope.clone(), profile })
        };
        let runs: Vec<_> = question.iter().map(ask).collect::<Option<_>>()?;
        let matched = match runs.get(1) {
            Some(b) => Matched::new(runs[0].as_run(), b.as_run()),
            None => Matched::alone(&runs[0].profile),
        };
        Some(Arc::new(Self { runs, matched }))
    }

    pub fn entry(&self, position: u32) -> Entry<'_> {
        Entry { answer: self, rows: self.matched.0[position as usize].rows }
    }

    pub fn compares(&self) -> bool {
        self.runs.len() > 1
    }
}

impl<'a> Entry<'a> {
    /// Side 0 is A, and side 1 is B.
    pub fn on(self, side: usize) -> Option<(&'a RunProfile, &'a ProfileRow)> {
        let run = self.answer.runs.get(side)?;
        Some((run, &run.profile.rows[self.rows[side]? as usize]))
    }

    /// In A if that has it, and else in B.
    pub fn first(self) -> (&'a RunProfile, &'a ProfileRow) {
        self.on(0).or_else(|| self.on(1)).expect("a run has the row")
    }

    pub fn subject(self) -> Subject {
        self.first().1.subject
    }

    pub fn key(self, parent: Option<RowKey>) -> RowKey {
        let (run, row) = self.first();
        RowKey::new(parent, row.subject, &run.scope, &run.trace.catalog.definitions)
    }

    /// Process groups are matched by position, and so may have two names.
    pub fn name(self) -> Cow<'a, str> {
        let (run, row) = self.first();
        let name = run.name(row.subject);
        match self.on(1).map(|(run, row)| run.name(row.subject)) {
            Some(other) if other != name => printable(&format!("{name}; {other}")).into_owned().into(),
            _ => name,
        }
    }

    pub fn place(self) -> Option<String> {
        self.first().0.place(self.subject())
    }

    /// `A` or `B`, if the other run lacks the row.
    pub fn only_in(self) -> Option<&'static str> {
        let lacking = self.rows.iter().position(Option::is_none).filter(|_| self.answer.compares())?;
        Some(["B", "A"][lacking])
    }

    pub fn value(self, column: Column, unit: Unit, shown: Comparison) -> Option<f64> {
        let on = |side| self.on(side).map(|(run, row)| column.value(row, run.whole_for(row), unit));
        // A run that lacks the row has no calls and no time in it.
        let of_nothing = || {
            let row = self.first().1;
            let spread = row.spread.map(|_| Spread::default());
            column.value(&ProfileRow { totals: Totals::default(), spread, ..*row }, Nanos::ZERO, unit)
        };
        match shown {
            Comparison::A => on(0)?,
            Comparison::B => on(1)?,
            _ => shown.of(on(0).unwrap_or_else(of_nothing)?, on(1).unwrap_or_else(of_nothing)?),
        }
    }

    /// Of the run that is shown, or of both.
    pub fn totals(self, shown: Comparison) -> Totals {
        let sides =
            [(0, Comparison::B), (1, Comparison::A)].into_iter().filter(|&(_, without)| shown != without);
        let mut totals = Totals::default();
        sides.filter_map(|(side, _)| self.on(side)).for_each(|(_, row)| totals += row.totals);
        totals
    }
}
