//! The Performance assistant: the diagnosis of the time window, as a chart.

use std::collections::BTreeSet;

use egui::Ui;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::lines::List;
use super::what_if::WhatIfPage;
use super::{findings, what_if};
use crate::analysis::{Diagnose, Diagnosis, PathProfile, RecordedTime, WaitProfile};
use crate::model::{Nanos, TimeSpan};
use crate::query::SkippedFrames;
use crate::ui::charts::{Chart, Versus};
use crate::ui::focus::Focus;
use crate::ui::open_trace::Waiting;
use crate::ui::widgets;
use crate::ui::worker::Latest;
use crate::write::Table;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Tab {
    #[default]
    Findings,
    Waits,
    Causes,
    CriticalPath,
    WhatIf,
}

const TABS: [(Tab, &str); 5] = [
    (Tab::Findings, "Findings"),
    (Tab::Waits, "Waits"),
    (Tab::Causes, "Causes"),
    (Tab::CriticalPath, "Critical path"),
    (Tab::WhatIf, "What if"),
];

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Options {
    tab: Tab,
}

type Question = (Tab, TimeSpan, SkippedFrames);

pub struct Assistant {
    options: Options,
    answer: Latest<Question, (Option<Diagnosis>, List)>,
    unfolded: BTreeSet<String>,
    what_if: WhatIfPage,
}

/// Waits come from sums, so that tab never scans.
fn work_out(trace: &Waiting, &(tab, window, ref skipped): &Question) -> Option<(Option<Diagnosis>, List)> {
    let diagnosis = match tab {
        Tab::Waits | Tab::CriticalPath => None,
        _ => Some(trace.wait_for(&Diagnose { window, skipped: skipped.clone() })?.ok()?),
    };
    let list = match tab {
        Tab::Findings => List::default(),
        Tab::Waits => {
            let total = trace.wait_for(&RecordedTime(window))?;
            List::of_waits(trace, skipped, &trace.wait_for(&WaitProfile(window))?.ok()?, total)
        }
        Tab::Causes => List::of_causes(trace, skipped, diagnosis.as_ref()?),
        Tab::CriticalPath | Tab::WhatIf => {
            List::of_path(trace, skipped, &trace.wait_for(&PathProfile(window))?.ok()?)
        }
    };
    Some((diagnosis, list))
}

impl Assistant {
    pub fn new(options: Value) -> serde_json::Result<Self> {
        let (answer, unfolded, what_if) = Default::default();
        Ok(Self { options: serde_json::from_value(options)?, answer, unfolded, what_if })
    }

    fn question(&self, focus: &Focus) -> Question {
        (self.options.tab, focus.window.for_totals(), focus.scope.choices.skipped.clone())
    }
}

impl Chart for Assistant {
    fn controls(&mut self, ui: &mut Ui, _: &mut Focus) {
        const WIDTH_OF_TABS: f32 = 360.0;
        let current = TABS[self.options.tab as usize].1;
        let mut tabs = |ui: &mut Ui| {
            TABS.into_iter().for_each(|(tab, name)| _ = ui.selectable_value(&mut self.options.tab, tab, name))
        };
        if ui.available_width() >= WIDTH_OF_TABS { tabs(ui) } else { _ = ui.menu_button(current, tabs) }
    }

    fn options(&self) -> Value {
        json!(self.options)
    }

    fn table(&self, focus: &Focus, _: Option<Versus>) -> Option<Table> {
        let (diagnosis, list) = self.answer.answer_to(&self.question(focus))?;
        Some(match self.options.tab {
            Tab::Findings => {
                let findings = diagnosis.as_ref()?.findings.iter();
                let rows = findings
                    .map(|it| vec![json!(it.check), json!(it.message), json!(it.cost.map(Nanos::seconds))]);
                Table::new(&["check", "message", "cost_s"], rows)
            }
            Tab::Waits => list.table(&["kind", "function", "line", "rank", "time_s"]),
            Tab::Causes => list.table(&["cause", "line", "rank", "cost_s"]),
            Tab::CriticalPath => list.table(&["phase", "line", "time_s"]),
            Tab::WhatIf => what_if::table(&diagnosis.as_ref()?.ideal, focus),
        })
    }

    fn show(&mut self, ui: &mut Ui, focus: &mut Focus, versus: Option<Versus>) {
        if versus.is_some() || !focus.scope.choices.filter.is_empty() {
            widgets::caption(
                ui,
                if versus.is_some() {
                    "Of run A, with no filter."
                } else {
                    "The filter does not apply here."
                },
            );
        }
        if !focus.await_analysis(ui) {
            return;
        }
        let question = self.question(focus);
        let slot = self.answer.spare_the_link(|asked| (asked.0, &asked.2) == (question.0, &question.2));
        let last = focus.trace.derive(slot, &question, work_out).last();
        let Some((asked, (diagnosis, list))) = last.filter(|(asked, _)| asked.0 == question.0) else {
            return;
        };
        if *asked != question {
            ui.multiply_opacity(0.7);
        }
        let page =
            egui::ScrollArea::vertical().id_salt(question.0 as u8).auto_shrink(false).content_margin(4);
        match (question.0, diagnosis) {
            (Tab::Findings, Some(diagnosis)) => {
                _ = page.show(ui, |ui| findings::show(ui, diagnosis, 100, focus))
            }
            (Tab::WhatIf, Some(diagnosis)) => {
                _ = page.show(ui, |ui| self.what_if.show(ui, &diagnosis.ideal, list, focus))
            }
            _ => list.show(ui, &mut self.unfolded, focus),
        }
    }
}
