//! The histogram of message sizes, in classes from one power of two to the next.

use std::sync::Arc;

use egui::{Align2, Rangef, Rect, Role, Sense, StrokeKind, Ui, WidgetInfo, pos2, vec2};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::choice::one_of;
use super::matrix::counts::{Both, Counts, Question, Wanted};
use super::matrix::reading::{Reading, title};
use super::matrix::scale::Scale;
use super::{Chart, Versus};
use crate::query::{Attribute, MatrixLine, Traffic, TrafficDetail, TrafficGrouping, size_class_bytes};
use crate::ui::focus::Focus;
use crate::ui::theme::{self, palette};
use crate::ui::worker::Latest;
use crate::write::Table;

const ATTRIBUTES: [(Attribute, &str); 3] =
    [(Attribute::Count, "Count"), (Attribute::TotalVolume, "Volume"), (Attribute::TotalTime, "Time")];
const WIDEST_CLASS: f32 = 84.0;
const WIDEST_LABEL: f32 = 48.0;

#[derive(Serialize, Deserialize)]
#[serde(default)]
struct Options {
    attribute: Attribute,
}

impl Default for Options {
    fn default() -> Self {
        Self { attribute: Attribute::Count }
    }
}

pub struct SizeHistogram {
    options: Options,
    counts: Latest<Question, Arc<Counts>>,
}

impl SizeHistogram {
    pub fn new(options: Value) -> serde_json::Result<Self> {
        let options: Options = serde_json::from_value(options)?;
        one_of(options.attribute, &ATTRIBUTES.map(|(attribute, _)| attribute))?;
        Ok(Self { options, counts: Latest::default() })
    }

    fn reading(&self, versus: Option<Versus>) -> Reading {
        Reading {
            attribute: self.options.attribute,
            digits: Default::default(),
            shown: versus.map(|versus| versus.shown),
        }
    }
}

fn question(focus: &Focus, versus: Option<Versus>) -> Question {
    let axes = [TrafficGrouping::SizeClass, TrafficGrouping::All].map(Wanted::whole);
    Question::new(Traffic::Messages, axes, TrafficDetail::Sums, focus, versus)
}

/// The classes that have messages.
fn classes(counts: &Counts) -> impl Iterator<Item = (u64, Both<'_>)> + Clone {
    counts.lines(0).iter().enumerate().map(|(row, line)| (line.first, counts.cell([row, 0])))
}

/// The least size in the class: `64 KiB`.
fn class_label(class: u64) -> String {
    let Some(power) = class.checked_sub(1) else { return "0 B".into() };
    let units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    format!("{} {}", 1 << (power % 10), units[power as usize / 10])
}

impl Chart for SizeHistogram {
    fn options(&self) -> Value {
        serde_json::json!(self.options)
    }

    fn table(&self, focus: &Focus, versus: Option<Versus>) -> Option<Table> {
        let (counts, reading) = (self.counts.answer_to(&question(focus, versus))?, self.reading(versus));
        let row = |(class, cell)| {
            let (least, most) = size_class_bytes(class).into_inner();
            [vec![least.into(), most.into()], reading.data(cell)].concat()
        };
        let columns = [vec!["from_bytes".into(), "to_bytes".into()], reading.data_columns()].concat();
        Some(Table::new(&columns, classes(counts).map(row)))
    }

    fn controls(&mut self, ui: &mut Ui, _: &mut Focus) {
        for (attribute, label) in ATTRIBUTES {
            ui.selectable_value(&mut self.options.attribute, attribute, label);
        }
    }

    fn show(&mut self, ui: &mut Ui, focus: &mut Focus, versus: Option<Versus>) {
        let (question, reading) = (question(focus, versus), self.reading(versus));
        let latest = focus.trace.derive(&mut self.counts, &question, Counts::ask);
        let Some((_, counts)) = latest.last() else { return };
        if latest.answer_to(&question).is_none() {
            ui.multiply_opacity(0.7);
        }
        let Some(shown) = counts.lines(0).iter().copied().reduce(MatrixLine::hull) else {
            ui.centered_and_justified(|ui| ui.weak(counts.nothing()));
            return;
        };
        let plot = Plot::new(ui, counts, reading, shown);
        plot.axes(ui);
        for (class, cell) in classes(counts) {
            if plot.bar(ui, counts, class, cell).clicked() {
                counts.toggle_highlight([class, 0].map(MatrixLine::of), reading.seen(cell), focus);
            }
        }
    }
}

struct Plot {
    rect: Rect,
    classes: MatrixLine,
    class_width: f32,
    reading: Reading,
    scale: Scale,
    /// Where bars start: at nothing, or at no change.
    base: f64,
}

impl Plot {
    fn new(ui: &Ui, counts: &Counts, reading: Reading, shown: MatrixLine) -> Self {
        let base = if reading.shown == Some(crate::query::Comparison::Ratio) { 1.0 } else { 0.0 };
        let values = classes(counts).filter_map(move |(_, cell)| reading.of(cell)).chain([base]);
        let scale = Scale::new(values, reading, false).expect("the base is a value");
        let all = ui.available_rect_before_wrap();
        let below = if scale.ends[0] < base { 60.0 } else { 44.0 };
        let rect = Rect::from_min_max(all.min + vec2(64.0, 22.0), all.max - vec2(WIDEST_LABEL / 2.0, below));
        let class_width = (rect.width() / (shown.last - shown.first + 1) as f32).clamp(1.0, WIDEST_CLASS);
        Self { rect, classes: shown, class_width, reading, scale, base }
    }

    fn x(&self, class: u64) -> Rangef {
        let left = self.rect.left() + (class - self.classes.first) as f32 * self.class_width;
        Rangef::new(left, left + self.class_width)
    }

    fn y(&self, value: f64) -> f32 {
        egui::lerp(self.rect.y_range().flipped(), self.scale.share(value))
    }

    fn axes(&self, ui: &Ui) {
        let (painter, palette) = (ui.painter(), palette(ui));
        let mut labelled = Vec::<f32>::new();
        for value in [self.base, self.scale.ends[0], self.scale.ends[1]] {
            let y = self.y(value);
            if labelled.iter().all(|other| (other - y).abs() > 13.0) {
                labelled.push(y);
                painter.hline(self.rect.x_range(), y, (1.0, palette.line));
                let (at, text) = (pos2(self.rect.left() - 6.0, y), self.reading.print(Some(value)));
                painter.text(at, Align2::RIGHT_CENTER, text, theme::SMALL, palette.weak);
            }
        }
        let bottom = ui.max_rect().bottom();
        let step = (WIDEST_LABEL / self.class_width).ceil() as usize;
        for class in (self.classes.first..=self.classes.last).step_by(step) {
            let x = self.x(class).center();
            painter.vline(x, bottom - 43.0..=bottom - 39.0, (1.0, palette.weak));
            painter.text(
                pos2(x, bottom - 38.0),
                Align2::CENTER_TOP,
                class_label(class),
                theme::SMALL,
                palette.text,
            );
        }
        let compared = self.reading.shown.map_or(String::new(), |shown| format!("{} · ", shown.label()));
        let (at, note) =
            (pos2(ui.max_rect().left(), bottom - 15.0), "Each bar: from its size up to twice that");
        painter.text(at, Align2::LEFT_CENTER, compared + note, theme::SMALL, palette.weak);
    }

    fn bar(&self, ui: &Ui, counts: &Counts, class: u64, cell: Both) -> egui::Response {
        let (painter, palette, value) = (ui.painter(), palette(ui), self.reading.of(cell));
        let column = Rect::from_x_y_ranges(self.x(class), self.rect.y_range());
        let response = ui.interact(column, ui.make_persistent_id(class), Sense::click());
        if response.hovered() || response.has_focus() {
            painter.rect_filled(column, 3, palette.hover.gamma_multiply(0.6));
        }
        let falls = value.is_some_and(|value| value < self.base);
        let (base, tip) = (self.y(self.base), self.y(value.unwrap_or(self.base)));
        let tip = if falls { tip.max(base + 2.0) } else { tip.min(base - 2.0) };
        let bar = Rect::from_x_y_ranges(
            self.x(class).shrink(self.class_width * 0.1),
            Rangef::new(base, tip).as_positive(),
        );
        let share = if self.reading.diverges() { f32::from(!falls) * 0.7 + 0.15 } else { 0.5 };
        let seen = || self.reading.seen(cell).into_iter().flatten();
        if seen().next().is_some() {
            painter.rect_filled(
                bar,
                2,
                value.map_or(palette.overhead, |_| self.scale.colour(share, palette)),
            );
        }
        let is_tagged = seen().any(|figures| figures.tagged > 0);
        if is_tagged {
            painter.rect_stroke(bar, 2, (1.5, palette.text), StrokeKind::Outside);
        }
        let text = self.reading.print(value);
        let galley = painter.layout_no_wrap(text.clone(), theme::SMALL, palette.text);
        if galley.size().x + 2.0 <= self.class_width {
            let top = if falls { tip + 3.0 } else { tip - 3.0 - galley.size().y };
            painter.galley(pos2(bar.center().x - galley.size().x / 2.0, top), galley, palette.text);
        }
        let caption = format!("{text} ({})", counts.headings(0).name(class));
        let tagged = if is_tagged { ", tagged" } else { "" };
        response.widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("Bar {caption}{tagged}")));
        response.on_hover_ui_at_pointer(|ui| {
            title(ui, &caption);
            self.reading.describe(ui, Traffic::Messages, cell);
        })
    }
}
