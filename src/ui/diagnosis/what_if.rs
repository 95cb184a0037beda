//! Replays: the imbalance diagram from that on an ideal network, and a change of the user's choice.

use egui::{Color32, RichText, Ui, vec2};

use super::lines::List;
use crate::analysis::{Change, Phase, Prediction, Target, WhatIf};
use crate::model::{FunctionId, Nanos};
use crate::ui::figures::percent;
use crate::ui::focus::Focus;
use crate::ui::open_trace::Asked;
use crate::ui::theme::{self, palette};
use crate::ui::widgets;
use crate::write::Table;

const MOST_OFFERED: usize = 30;

pub struct WhatIfPage {
    /// With its name.
    target: Option<(Target, String)>,
    factor: f64,
    balances: bool,
    prediction: Asked<WhatIf>,
}

impl Default for WhatIfPage {
    fn default() -> Self {
        Self { target: None, factor: 2.0, balances: false, prediction: Asked::default() }
    }
}

fn outcome(prediction: &Prediction) -> String {
    let gain = (prediction.real - prediction.predicted).share_of(prediction.real);
    format!(
        "{} instead of {}, {} {}",
        prediction.predicted,
        prediction.real,
        percent(gain.abs()),
        if gain < 0.0 { "more" } else { "less" }
    )
}

impl WhatIfPage {
    /// Only what lies on the critical path can shorten the run, so that is what is offered.
    pub fn show(&mut self, ui: &mut Ui, ideal: &Prediction, path: &List, focus: &mut Focus) {
        let phases =
            path.lines.iter().filter_map(|line| Some((line, line.phase.filter(|&it| it != Phase::UNKNOWN)?)));
        let mut offered: Vec<(Target, String)> = Vec::new();
        for (line, phase) in phases.take(MOST_OFFERED) {
            let whole = if phase.function == FunctionId::USER_CODE {
                "All user code"
            } else {
                focus.trace.name(phase.function)
            };
            let own = phase.before.map(|_| (Target::Phase(phase), format!("{} {}", line.name, line.remark)));
            let targets = own.into_iter().chain([(Target::Function(phase.function), whole.into())]);
            targets.for_each(|target| offered.extend((!offered.contains(&target)).then_some(target)));
        }
        if let Some((target, name)) = self.target.clone().or(offered.first().cloned()) {
            ui.horizontal_wrapped(|ui| self.choose(ui, name, offered));
            let change =
                if self.balances { Change::Balanced(target) } else { Change::Faster(target, self.factor) };
            let request = WhatIf { window: focus.window.for_totals(), change };
            let text = match focus.trace.ask(&mut self.prediction, &request).answer_to(&request) {
                Some(Ok(prediction)) => format!("this would take {}.", outcome(prediction)),
                _ => "…".into(),
            };
            ui.label(RichText::new(text).font(theme::bold(13.0)));
            ui.separator();
        }
        ui.label(format!("On an ideal network this would take {}.", outcome(ideal)));
        imbalance_diagram(ui, ideal, focus);
    }

    fn choose(&mut self, ui: &mut Ui, name: String, offered: Vec<(Target, String)>) {
        ui.label("If");
        let menu = ui.menu_button(name.chars().take(60).collect::<String>(), |ui| {
            egui::ScrollArea::vertical().max_height(320.0).show(ui, |ui| {
                for target in offered {
                    if ui.add(egui::Button::new(&target.1).truncate()).clicked() {
                        self.target = Some(target);
                    }
                }
            });
        });
        menu.response.accessible_name("What to change");
        ui.label("were");
        ui.radio_value(&mut self.balances, true, "balanced");
        ui.radio_value(&mut self.balances, false, "faster by");
        let factor = egui::DragValue::new(&mut self.factor).range(0.1..=1000.0).speed(0.02).suffix(" ×");
        ui.add_enabled(!self.balances, factor).accessible_name("Factor");
    }
}

/// MPI time that an ideal network leaves is imbalance; the rest is the interconnect's.
fn split([real, ideal]: [Nanos; 2]) -> [Nanos; 2] {
    [ideal.min(real), real - ideal.min(real)]
}

fn totals(ideal: &Prediction) -> [Nanos; 3] {
    let [imbalance, interconnect] =
        split([0, 1].map(|side| ideal.mpi.iter().map(|(_, times)| times[side]).sum()));
    [ideal.outside_mpi[0], imbalance, interconnect]
}

pub fn table(ideal: &Prediction, focus: &Focus) -> Table {
    let row = |(name, times): (&str, [Nanos; 2])| {
        vec![name.into(), times[0].seconds().into(), times[1].seconds().into()]
    };
    let functions = ideal.mpi.iter().map(|&(function, times)| (focus.trace.name(function), times));
    Table::new(
        &["function", "real_s", "ideal_s"],
        [("Outside MPI", ideal.outside_mpi)].into_iter().chain(functions).map(row),
    )
}

fn imbalance_diagram(ui: &mut Ui, ideal: &Prediction, focus: &Focus) {
    const MOST_FUNCTIONS: usize = 5;
    let (palette, all) = (palette(ui), totals(ideal));
    let (colours, whole) = ([palette.user_code[1], palette.mpi[3], palette.mpi[4]], all.into_iter().sum());
    ui.horizontal_wrapped(|ui| {
        for ((name, time), colour) in
            ["Calculation", "Imbalance", "Interconnect"].into_iter().zip(all).zip(colours)
        {
            widgets::swatch(ui, colour);
            ui.label(format!("{name} {time}"));
            ui.add_space(8.0);
        }
    });
    bar(ui, "All ranks", all, whole, colours);
    for &(function, times) in ideal.mpi.iter().take(MOST_FUNCTIONS) {
        let [imbalance, interconnect] = split(times);
        bar(ui, focus.trace.name(function), [Nanos::ZERO, imbalance, interconnect], whole, colours);
    }
}

fn bar(ui: &mut Ui, name: &str, parts: [Nanos; 3], whole: Nanos, colours: [Color32; 3]) {
    let (rect, response) =
        ui.allocate_exact_size(vec2(ui.available_width() - 12.0, 14.0), egui::Sense::hover());
    let (label, track) = rect.split_left_right_at_x(rect.left() + 120.0);
    widgets::within(ui, label, egui::Align::Min, |ui| widgets::caption(ui, name));
    let mut left = track.left();
    for (time, colour) in parts.into_iter().zip(colours) {
        let right = left + track.width() * time.share_of(whole) as f32;
        ui.painter().rect_filled(track.with_min_x(left).with_max_x(right), 0, colour);
        left = right;
    }
    response
        .on_hover_text_at_pointer(format!("{name}: {} of imbalance, {} of interconnect", parts[1], parts[2]));
}
