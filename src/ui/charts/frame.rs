//! A chart with its header.

use egui::{Align, Layout, RichText, Ui, UiBuilder};
use serde_json::{Value, json};

use super::{Chart, ChartKind, Versus};
use crate::ui::command::{Command, ViewCommand};
use crate::ui::focus::Focus;
use crate::ui::{theme, widgets};

const HEADER: f32 = 32.0;

pub struct OpenChart {
    pub kind: ChartKind,
    pub chart: Box<dyn Chart>,
}

impl OpenChart {
    pub fn new(kind: ChartKind) -> Self {
        Self::with_options(kind, json!({})).expect("every option has a default")
    }

    pub fn with_options(kind: ChartKind, options: Value) -> serde_json::Result<Self> {
        Ok(Self { kind, chart: kind.make(options)? })
    }

    /// Fills `ui`.
    pub fn show(&mut self, ui: &mut Ui, focus: &mut Focus, versus: Option<Versus>) {
        let command = ViewCommand::Chart(self.kind);
        let (all, title) = (ui.available_rect_before_wrap(), Command::View(command).entry().label);
        ui.take_available_space();
        let (header, body) = all.split_top_bottom_at_y(all.top() + HEADER);
        let (controls, buttons) =
            header.shrink2([10.0, 0.0].into()).split_left_right_at_x(header.right() - 60.0);
        widgets::within(ui, buttons, Align::Max, |ui| {
            if widgets::close_button(ui, &format!("Close {title}")).clicked() {
                focus.run(command);
            }
        });
        widgets::within(ui, controls, Align::Min, |ui| {
            // In a narrow chart the controls scroll rather than overlap.
            egui::ScrollArea::horizontal().id_salt(title).show(ui, |ui| {
                ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
                ui.spacing_mut().button_padding = [7.0, 3.0].into();
                ui.spacing_mut().item_spacing.x = 4.0;
                ui.label(RichText::new(title).font(theme::bold(12.5)));
                ui.add_space(6.0);
                self.chart.controls(ui, focus);
            });
        });
        let body = if self.kind.is_on_time_axis() { body } else { body.shrink2([10.0, 0.0].into()) };
        let mut ui =
            ui.new_child(UiBuilder::new().id_salt(title).max_rect(body).layout(Layout::top_down(Align::Min)));
        ui.shrink_clip_rect(body);
        self.chart.show(&mut ui, focus, versus);
    }
}
