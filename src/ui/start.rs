//! The page that shows when no trace does.

use std::path::{Path, PathBuf};

use egui::{RichText, Ui, vec2};

use super::command::{Action, Command};
use super::figures::file_name;
use super::samples::SAMPLES;
use super::theme::{self, palette};
use super::widgets;
use crate::model::printable;

pub fn show(ui: &mut Ui, logo: &egui::TextureHandle, recent: &[PathBuf], actions: &mut Vec<Action>) {
    let above = ((ui.available_height() - 500.0) * 0.35).max(0.0).round();
    widgets::page(ui, 860.0, |ui| {
        ui.add_space(above);
        ui.horizontal(|ui| {
            ui.image((logo.id(), vec2(64.0, 64.0)));
            ui.add_space(6.0);
            ui.vertical(|ui| {
                ui.spacing_mut().item_spacing.y = 2.0;
                ui.add_space(4.0);
                ui.label(RichText::new("traceanalyzer").font(theme::bold(28.0)));
                ui.label(
                    RichText::new("See where an MPI program spends its time, down to the line.")
                        .size(14.5)
                        .weak(),
                );
            });
        });
        ui.add_space(18.0);
        ui.horizontal(|ui| {
            if widgets::primary_button(ui, "Open a trace…").clicked() {
                actions.push(Action::Run(Command::Open));
            }
            ui.weak(format!("{}, or drop a file on this window", Command::Open.entry().keys(ui.ctx())));
        });
        ui.add_space(18.0);
        ui.spacing_mut().item_spacing.x = 14.0;
        ui.columns_const(|[left, right]| {
            widgets::card(left, |ui| recent_traces(ui, recent, actions));
            widgets::card(right, |ui| samples(ui, actions));
            right.add_space(8.0);
            widgets::card(right, |ui| {
                ui.heading("Record your own");
                ui.weak("Put this before the usual launch. No need to rebuild.");
                widgets::copyable(ui, "traceanalyzer record -- mpirun -n 4 ./app", "Copy the command");
            });
        });
    });
}

fn recent_traces(ui: &mut Ui, recent: &[PathBuf], actions: &mut Vec<Action>) {
    ui.set_min_height(232.0);
    ui.heading("Recent");
    if recent.is_empty() {
        ui.weak("Traces that you open will be listed here.");
    }
    list(ui, |ui| {
        for path in recent {
            let folder = path.parent().unwrap_or(Path::new("")).to_string_lossy();
            if widgets::list_item(ui, &file_name(path), &printable(&folder), false).clicked() {
                actions.push(Action::Open(path.clone()));
            }
        }
    });
}

fn samples(ui: &mut Ui, actions: &mut Vec<Action>) {
    ui.heading("Samples");
    list(ui, |ui| {
        for sample in &SAMPLES {
            if widgets::list_item(ui, sample.title, sample.remark, false).clicked() {
                actions.push(Action::OpenSample(sample));
            }
        }
    });
}

/// Reaches into the card's margin, so that the items' text lines up with the heading.
fn list(ui: &mut Ui, items: impl FnOnce(&mut Ui)) {
    ui.spacing_mut().item_spacing.y = 2.0;
    egui::Frame::new().outer_margin(egui::Margin::symmetric(-8, 0)).show(ui, items);
}

/// Covers the window while a file is dragged over it.
pub fn drop_target(ui: &Ui) {
    if ui.input(|input| input.raw.hovered_files.is_empty()) {
        return;
    }
    let (palette, rect) = (palette(ui), ui.ctx().content_rect().shrink(12.0));
    let painter =
        ui.ctx().layer_painter(egui::LayerId::new(egui::Order::Foreground, egui::Id::unique("drop")));
    painter.rect(
        rect,
        12,
        palette.accent_wash.gamma_multiply(0.93),
        (2.0, palette.accent),
        egui::StrokeKind::Inside,
    );
    painter.text(
        rect.center(),
        egui::Align2::CENTER_CENTER,
        "Drop to open",
        theme::bold(22.0),
        palette.accent,
    );
}
