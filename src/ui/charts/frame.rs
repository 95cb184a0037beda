//! A chart with its header.

use egui::containers::menu::MenuButton;
use egui::{Align, Button, Layout, Rect, RichText, Ui, UiBuilder, vec2};
use serde_json::{Value, json};

use super::{Chart, ChartKind, Versus};
use crate::ui::command::{Action, Command, ViewCommand};
use crate::ui::export::{Export, Format, Snapshot};
use crate::ui::focus::Focus;
use crate::ui::{theme, widgets};

const HEADER: f32 = 32.0;
const BUTTONS: f32 = 72.0;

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

    /// What the settings kept of a chart, as far as this version knows it.
    pub fn restore((kind, options): &(Value, Value)) -> Option<Self> {
        let kind = serde_json::from_value(kind.clone()).ok()?;
        Some(Self::with_options(kind, options.clone()).unwrap_or_else(|_| Self::new(kind)))
    }

    pub fn stored(&self) -> (Value, Value) {
        (json!(self.kind), self.chart.options())
    }

    /// With the same options, and no answers yet.
    pub fn twin(&self) -> Self {
        Self::restore(&self.stored()).expect("its kind is known")
    }

    pub fn title(&self) -> &'static str {
        Command::View(ViewCommand::Chart(self.kind)).entry().label
    }

    /// Fills `ui`.
    pub fn show(&mut self, ui: &mut Ui, focus: &mut Focus, versus: Option<Versus>) {
        let (area, title) = (ui.available_rect_before_wrap(), self.title());
        let buttons = Rect::from_min_size(area.right_top() - vec2(BUTTONS, 0.0), vec2(BUTTONS - 8.0, HEADER));
        let wanted = widgets::within(ui, buttons, Align::Max, |ui| {
            ui.spacing_mut().item_spacing.x = 0.0;
            if widgets::close_button(ui, &format!("Close {title}")).clicked() {
                focus.run(ViewCommand::Chart(self.kind));
            }
            self.save_menu(ui, focus, versus)
        });
        let snapshot = Snapshot::take(ui, area, wanted.is_some(), |ui| self.paint(ui, area, focus, versus));
        if let Some((snapshot, format)) = snapshot.zip(wanted) {
            focus.save(title, Export::Picture(snapshot, format));
        }
    }

    /// Returns the kind of picture that is to be saved.
    fn save_menu(&self, ui: &mut Ui, focus: &mut Focus, versus: Option<Versus>) -> Option<Format> {
        ui.spacing_mut().button_padding = vec2(6.0, 3.0);
        let button = Button::new(RichText::new("Save").small().weak()).frame_when_inactive(false);
        let (button, menu) = MenuButton::from_button(button).ui(ui, |ui| {
            ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
            let pictures = [(Format::Png, "Save as PNG…"), (Format::Svg, "Save as SVG…")];
            let wanted = pictures.map(|(format, text)| ui.button(text).clicked().then_some(format));
            let (as_csv, copied) = (ui.button("Save as CSV…").clicked(), ui.button("Copy values").clicked());
            match (as_csv || copied).then(|| self.chart.table(focus, versus)) {
                Some(Some(table)) if copied => ui.ctx().copy_text(table.to_text(b'\t')),
                Some(Some(table)) => focus.save(self.title(), Export::Csv(table)),
                Some(None) => focus.actions.push(Action::Tell("This chart has no figures yet.".into())),
                None => {}
            }
            wanted.into_iter().flatten().next()
        });
        button.accessible_name(format!("Save {}", self.title()));
        menu?.inner
    }

    /// All that belongs in a picture of it.
    pub fn paint(&mut self, ui: &mut Ui, area: Rect, focus: &mut Focus, versus: Option<Versus>) {
        let ((header, body), title) = (area.split_top_bottom_at_y(area.top() + HEADER), self.title());
        let controls = header.with_min_x(header.left() + 12.0).with_max_x(header.right() - BUTTONS);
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
