//! The window's side of [`crate::analysis`].

mod assistant;
mod findings;
mod lines;
mod what_if;
mod why;

use egui::Ui;

pub use self::assistant::Assistant;
pub use self::findings::SummaryCard;
pub use self::why::explain;
use super::command::ViewCommand;
use super::figures::{file_name, sentence};
use super::focus::Focus;
use super::open_trace::{Asked, Waiting};
use super::selection::Reveal;
use super::widgets;
use super::worker::Latest;
use crate::analysis::{Chain, Phase, Place, Prepare, WhyWaiting};
use crate::model::{FunctionId, Nanos, SiteId, TimeSpan};
use crate::query::{CallAt, Lane, SkippedFrames, StackOf};

/// What the charts of one run share of its diagnosis.
#[derive(Default)]
pub struct Diagnosing {
    prepared: Asked<Prepare>,
    /// The wait that is being explained.
    pub why: Option<WhyWaiting>,
    explained: Option<why::Explained>,
    chain: Latest<(WhyWaiting, SkippedFrames), why::Explained>,
}

impl Diagnosing {
    pub fn chain(&self) -> Option<&Chain> {
        self.explained.as_ref().filter(|it| Some(it.question) == self.why)?.chain.as_ref()
    }
}

impl Focus {
    /// Has the trace analysed, once. Nothing else may be asked of the analysis until this says that it is done.
    pub fn is_analysed(&mut self) -> bool {
        self.trace
            .ask(&mut self.diagnosing.prepared, &Prepare)
            .last()
            .is_some_and(|(_, outcome)| outcome.is_ok())
    }

    /// Like [`Self::is_analysed`], and says in `ui` why not.
    fn await_analysis(&mut self, ui: &mut Ui) -> bool {
        let is_analysed = self.is_analysed();
        match self.diagnosing.prepared.last() {
            Some((_, Err(error))) => widgets::warning(ui, &sentence(&error.to_string())),
            Some(_) => {}
            None if self.diagnosing.prepared.is_cancelled() => _ = ui.weak("The analysis was cancelled."),
            None => _ = ui.weak("Analysing…"),
        }
        is_analysed
    }

    /// Shows the place on the timeline, with what its thread did last in it selected.
    fn go_to_place(&mut self, Place { thread, span, .. }: Place) {
        let margin = Nanos(span.length().0 / 4);
        self.window.go_to(TimeSpan::new(span.start - margin, span.end + margin));
        let at = CallAt { lane: Lane { thread, depth: None }, time: (span.end - Nanos(1)).max(span.start) };
        self.selection.find(&self.trace, at, Reveal::Pan);
        self.run(ViewCommand::Timeline);
    }
}

/// `solver.c:212`, or nothing.
fn line_of(trace: &Waiting, site: SiteId, skipped: &SkippedFrames) -> String {
    let stack = trace.wait_for(&StackOf(site)).unwrap_or_default();
    let location = stack.get(skipped.caller(&stack)).and_then(|frame| frame.location.as_ref().ok());
    location.map(|it| format!("{}:{}", file_name(it.file.as_ref()), it.line)).unwrap_or_default()
}

fn phase_name(trace: &Waiting, phase: Phase) -> String {
    let own = if phase.function == FunctionId::USER_CODE { "Code" } else { trace.name(phase.function) };
    match phase.before {
        Some(next) => format!("{own} before {}", trace.name(next)),
        None => trace.name(phase.function).into(),
    }
}
