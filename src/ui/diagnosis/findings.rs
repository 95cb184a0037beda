//! Efficiencies and findings, on the Summary page and in the Performance assistant.

use egui::{Label, RichText, Ui};

use crate::analysis::{Diagnose, Diagnosis, Efficiency, Finding, Severity};
use crate::model::TimeSpan;
use crate::ui::charts::ChartKind;
use crate::ui::command::ViewCommand;
use crate::ui::figures::percent;
use crate::ui::focus::Focus;
use crate::ui::open_trace::Asked;
use crate::ui::theme::{self, palette};
use crate::ui::widgets;

const MOST_ON_SUMMARY: usize = 3;

#[derive(Default)]
pub struct SummaryCard {
    is_wanted: bool,
    diagnosis: Asked<Diagnose>,
}

impl SummaryCard {
    pub fn show(&mut self, ui: &mut Ui, focus: &mut Focus, most_events_unasked: u64) {
        let link = |ui: &mut Ui| ui.link("Performance assistant").clicked();
        if egui::Sides::new().show(ui, |ui| ui.heading("Diagnosis"), link).1 {
            focus.run(ViewCommand::OpenChart(ChartKind::Assistant));
        }
        if !self.is_wanted && focus.trace.catalog.events > most_events_unasked {
            ui.horizontal(|ui| {
                self.is_wanted = widgets::secondary_button(ui, "Diagnose").clicked();
                ui.weak(
                    "This takes a few times as long as the first opening of the trace, and is then kept.",
                );
            });
        } else if focus.await_analysis(ui) {
            let request = Diagnose { window: TimeSpan::ALL, skipped: focus.scope.choices.skipped.clone() };
            if let Some(Ok(diagnosis)) = focus.trace.ask(&mut self.diagnosis, &request).answer_to(&request) {
                show(ui, diagnosis, MOST_ON_SUMMARY, focus);
            }
        }
    }
}

pub fn show(ui: &mut Ui, diagnosis: &Diagnosis, most: usize, focus: &mut Focus) {
    for finding in diagnosis.findings.iter().take(most) {
        show_finding(ui, finding, focus);
    }
    if diagnosis.findings.is_empty() {
        ui.label("No errors were found, and no one cause of waiting costs 5% of the total time.");
    } else if diagnosis.findings.len() > most {
        ui.weak(format!("and {} more", diagnosis.findings.len() - most));
    }
    diagnosis.efficiency.iter().for_each(|efficiency| efficiencies(ui, efficiency));
    if !diagnosis.limits.is_empty() {
        widgets::warning(ui, &diagnosis.limits.join(" "));
    }
}

fn show_finding(ui: &mut Ui, finding: &Finding, focus: &mut Focus) {
    let text = |ui: &mut Ui| {
        ui.vertical(|ui| {
            ui.spacing_mut().item_spacing.y = 1.0;
            if finding.severity != Severity::Performance && finding.check.contains(':') {
                ui.label(RichText::new(format!("⚠ {}", finding.check)).small().color(palette(ui).warning));
            }
            ui.add(Label::new(&finding.message).wrap().selectable(true));
        });
    };
    let link = |ui: &mut Ui| {
        finding.place.filter(|_| ui.link("Show").accessible_name(format!("Show {}", finding.check)).clicked())
    };
    if let Some(place) = egui::Sides::new().spacing(16.0).shrink_left().wrap().show(ui, text, link).1 {
        focus.go_to_place(place);
    }
}

fn efficiencies(ui: &mut Ui, efficiency: &Efficiency) {
    /// Below this, POP advises a closer look.
    const GOOD: f64 = 0.8;
    const MEANINGS: [&str; 5] = [
        "The share of all time that is useful work: load balance × communication",
        "The ranks' mean useful time over the greatest",
        "The greatest useful time over the run time: serialisation × transfer",
        "What is left on an ideal network; the rest is ranks waiting for each other in turn",
        "The run time on an ideal network over the real one",
    ];
    ui.add_space(2.0);
    ui.columns(MEANINGS.len(), |columns| {
        for ((ui, (name, value)), meaning) in columns.iter_mut().zip(efficiency.named()).zip(MEANINGS) {
            ui.spacing_mut().item_spacing.y = 1.0;
            ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Truncate);
            let is_wide = ui.available_width() > 150.0 && !name.contains(' ');
            widgets::caption(ui, if is_wide { format!("{name} efficiency") } else { name.into() });
            let colour = if value < GOOD { palette(ui).warning } else { palette(ui).text };
            ui.label(RichText::new(percent(value)).font(theme::bold(15.0)).color(colour))
                .on_hover_text(meaning);
        }
    });
}
