//! Everything that the analysis has to say about a window.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::cache::{Analysed, analysed};
use super::causes::{self, Cause};
use super::efficiency::{Efficiency, MainTimes};
use super::finder::Run;
use super::findings::{self, Finding};
use super::hang::{self, Hang};
use super::replay::{self, Change, Prediction, WhatIf};
use super::roles::WaitKind;
use super::wording::Wording;
use super::{checks, wait_profile};
use crate::model::{Cancelled, Nanos, ProblemKind, Progress, SiteId, TimeSpan};
use crate::query::{Request, SkippedFrames, Trace};
use crate::source::Location;

/// Hangs and errors are those of the whole run, whatever the window.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnose {
    pub window: TimeSpan,
    pub skipped: SkippedFrames,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Diagnosis {
    /// The recorded time of the main threads, which shares are shares of.
    pub total: Nanos,
    /// In the order of [`WaitKind::ALL`].
    pub waits: [Nanos; WaitKind::ALL.len()],
    pub efficiency: Option<Efficiency>,
    pub ideal: Prediction,
    pub causes: Vec<Cause>,
    pub hang: Option<Hang>,
    /// Errors, then warnings, then by falling cost.
    pub findings: Vec<Finding>,
    /// What cannot be concluded from this trace, in whole sentences.
    pub limits: Vec<String>,
    /// The lines of the sites above, where they are known.
    pub lines: BTreeMap<SiteId, Location>,
}

impl Request for Diagnose {
    type Answer = Analysed<Diagnosis>;

    fn work_out(&self, trace: &Trace, progress: &Progress) -> Result<Self::Answer, Cancelled> {
        let (catalog, window) = (trace.catalog(), self.window);
        analysed(trace, progress, |run, tables, whole| {
            let (causes, ideal) = if window.clip(catalog.span) == catalog.span {
                (whole.causes.clone(), whole.ideal.clone())
            } else {
                progress.begin(
                    "Finding causes",
                    0.0..1.0,
                    tables.wait_count(window) + tables.need_count(window),
                );
                let ideal = || {
                    replay::predict(run, tables, WhatIf { window, change: Change::IdealNetwork }, progress)
                };
                let (causes, ideal) = rayon::join(|| causes::find(run, tables, window, progress), ideal);
                (causes?, ideal?)
            };
            let mut waits = [Nanos::ZERO; WaitKind::ALL.len()];
            wait_profile::totals(run, tables, window)
                .iter()
                .for_each(|row| waits[row.kind as usize] += row.time);
            let [times, whole_run] = [window, catalog.span].map(|span| MainTimes::within(trace, span));
            let total = times.recorded();

            let wording = Wording { run, skipped: &self.skipped };
            let (hang, of_hang) = hang::explain(run, &whole.suspects, &wording).unzip();
            let mut findings: Vec<_> = of_hang.flatten().into_iter().collect();
            findings.extend(checks::findings(run, &whole.suspects, &whole.knots, &wording));
            findings.extend(findings::of_causes(&causes, total, &wording));
            findings.sort_by_key(|finding| finding.severity);

            let places = findings
                .iter()
                .filter_map(|it| it.place)
                .chain(hang.iter().flat_map(|it| &it.stuck).map(|it| it.place));
            let mut sites: Vec<_> =
                causes.iter().map(|it| it.phase.site).chain(places.map(|it| it.site)).collect();
            sites.sort_unstable();
            sites.dedup();
            let lines = sites.into_iter().filter_map(|site| Some((site, wording.location(site)?))).collect();
            let efficiency = times.efficiency(&whole_run, ideal.predicted);
            let limits = limits(run, times.have_gaps() || whole_run.have_gaps(), hang.as_ref());
            Ok(Diagnosis { total, waits, efficiency, ideal, causes, hang, findings, limits, lines })
        })
    }
}

fn limits(run: &Run, has_gaps: bool, hang: Option<&Hang>) -> Vec<String> {
    let (catalog, counts) = (run.trace.catalog(), run.trace.index.contents.message_counts);
    let has = |kind| catalog.problems.iter().any(|problem| problem.kind == kind);
    let limits = [
        (
            checks::is_incomplete(run),
            "Parts of the trace are missing. Waits of and for those parts are not counted, so figures are lower bounds and \
             the true cause may not be listed; messages and collectives were not checked.",
        ),
        (
            has_gaps || counts.one_ended > 0,
            "Some ranks or times were not recorded. Waits of and for them are not counted, so the true cause may not be \
             listed. Efficiencies cover only ranks with MPI calls, and need a window in which those were all recorded.",
        ),
        (
            has(ProblemKind::UnsynchronisedClocks) || has(ProblemKind::ReversedMessage),
            "The ranks' clocks do not agree. Waits no longer than their error may be invented, missed or blamed on the wrong \
             rank, and so may the critical path and the predictions.",
        ),
        (
            has(ProblemKind::UnmatchedMessage) && hang.is_none(),
            "Some messages have no partner, so any waiting for them is not counted.",
        ),
        (
            hang.is_some_and(|hang| !hang.stuck.is_empty()) && run.definitions.ends.is_empty(),
            "This format does not say what an unfinished call waits for, so a deadlock cannot be told from a slow rank.",
        ),
    ];
    limits.into_iter().filter(|&(applies, _)| applies).map(|(_, sentence)| sentence.into()).collect()
}
