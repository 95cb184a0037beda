//! The call stack beside the source, from which frames can also be skipped.

use std::path::Path;

use egui::{Frame, Panel, RichText, Ui};

use super::place;
use crate::source::StackFrame;
use crate::ui::command::ViewCommand;
use crate::ui::dialogs::DialogKind;
use crate::ui::figures::{file_name, short_name};
use crate::ui::focus::Focus;
use crate::ui::open_trace::readable;
use crate::ui::theme::{self, palette};
use crate::ui::widgets;

/// Returns the frame that was clicked.
pub fn show(ui: &mut Ui, stack: &[StackFrame], current: usize, focus: &mut Focus) -> Option<usize> {
    if stack.is_empty() {
        return None;
    }
    let frame = Frame::new().fill(palette(ui).surface).inner_margin(egui::Margin::symmetric(6, 0));
    let width = (ui.available_width() * 0.2).clamp(190.0, 320.0);
    let mut clicked = None;
    Panel::left("stack").frame(frame).default_size(width).size_range(150.0..=width * 2.0).show(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 2.0;
        heading(ui, focus);
        egui::ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            for (number, frame) in stack.iter().enumerate() {
                if ui.push_id(number, |ui| item(ui, frame, number == current, focus)).inner {
                    clicked = Some(number);
                    ui.ctx().request_repaint();
                }
            }
        });
    });
    clicked
}

fn heading(ui: &mut Ui, focus: &mut Focus) {
    let (_, rect) = ui.allocate_space(egui::vec2(ui.available_width(), 34.0));
    let (rect, title) =
        (rect.shrink2(egui::vec2(8.0, 0.0)), RichText::new("Call stack").font(theme::bold(13.0)));
    widgets::within(ui, rect, egui::Align::Min, |ui| ui.label(title));
    let link = widgets::within(ui, rect, egui::Align::Max, |ui| ui.link(RichText::new("Skip…").small()));
    if link.on_hover_text("Choose files and libraries to look past, or right-click a frame").clicked() {
        focus.run(ViewCommand::Dialog(DialogKind::SkippedFrames));
    }
}

fn item(ui: &mut Ui, frame: &StackFrame, is_current: bool, focus: &mut Focus) -> bool {
    let is_skipped = focus.scope.choices.skipped.skips(frame);
    if is_skipped {
        ui.multiply_opacity(0.6);
    }
    let function = frame.function.as_deref().map_or("unknown function".into(), readable);
    let (short, remark) = (short_name(&function), place(frame) + if is_skipped { " · skipped" } else { "" });
    let item = widgets::list_item(ui, &short, &remark, is_current);
    item.context_menu(|ui| {
        if is_skipped && ui.button("Stop skipping").clicked() {
            focus.choose(|choices| choices.skipped.spare(frame));
        }
        for path in frame.file().into_iter().chain(frame.library()).filter(|_| !is_skipped) {
            if ui.button(format!("Skip {}", file_name(Path::new(path)))).clicked() {
                focus.choose(|choices| choices.skipped.paths.push(path.into()));
            }
        }
        if !focus.scope.choices.skipped.without_source && ui.button("Skip frames without source").clicked() {
            focus.choose(|choices| choices.skipped.without_source = true);
        }
    });
    if short == function { item } else { item.on_hover_text(function) }.clicked()
}
