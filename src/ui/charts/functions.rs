//! The flat function profile of the time window.

use std::cmp::Ordering;

use egui::{Align, Rect, RichText, Sense, Ui, vec2};

use super::{Chart, Versus};
use crate::model::{Count, FunctionId, Nanos};
use crate::query::{CostlyCall, FunctionProfile, FunctionTotals};
use crate::ui::figures::percent;
use crate::ui::focus::Focus;
use crate::ui::open_trace::Waiting;
use crate::ui::selection::Reveal;
use crate::ui::theme::{self, palette};
use crate::ui::widgets;
use crate::ui::worker::Latest;

const ROW: f32 = 24.0;

#[derive(Clone, Copy, Default, PartialEq)]
enum Column {
    Function,
    #[default]
    SelfTime,
    Share,
    TotalTime,
    Calls,
    PerCall,
}

/// The columns of figures, from left to right, with their widths.
const FIGURES: [(Column, &str, f32); 5] = [
    (Column::SelfTime, "Self time", 86.0),
    (Column::Share, "Share", 68.0),
    (Column::TotalTime, "Total time", 92.0),
    (Column::Calls, "Calls", 112.0),
    (Column::PerCall, "Self per call", 102.0),
];

#[derive(Clone, Copy, Default, PartialEq)]
struct Order {
    by: Column,
    /// Names run from A and figures from the largest, unless reversed.
    reversed: bool,
}

struct Table {
    rows: Vec<FunctionTotals>,
    all: Nanos,
    longest: Nanos,
}

#[derive(Default)]
pub struct ProfileTable {
    order: Order,
    table: Latest<(FunctionProfile, Order), Table>,
}

fn per_call(totals: &FunctionTotals) -> Option<Nanos> {
    totals.self_time.0.checked_div(totals.calls as i64).map(Nanos)
}

fn tabulate(trace: &Waiting, (request, order): &(FunctionProfile, Order)) -> Option<Table> {
    let mut rows = trace.wait_for(request)?;
    rows.sort_by(|a, b| {
        let natural: Ordering = match order.by {
            Column::Function => trace.name(a.function).cmp(trace.name(b.function)),
            Column::SelfTime | Column::Share => b.self_time.cmp(&a.self_time),
            Column::TotalTime => b.total_time.cmp(&a.total_time),
            Column::Calls => b.calls.cmp(&a.calls),
            Column::PerCall => per_call(b).cmp(&per_call(a)),
        };
        if order.reversed { natural.reverse() } else { natural }
    });
    let times = rows.iter().map(|totals| totals.self_time);
    Some(Table { all: times.clone().sum(), longest: times.max().unwrap_or_default(), rows })
}

/// The cells of one line.
struct Cells {
    name: Rect,
    bar: Rect,
    figures: [Rect; 5],
}

impl Cells {
    fn of(line: Rect) -> Self {
        let line = line.shrink2(vec2(6.0, 0.0)).with_max_x(line.right() - 14.0);
        let widths: f32 = FIGURES.iter().map(|(.., width)| width).sum();
        // In a narrow window the figures give way, so that names keep some room.
        let squeeze = ((line.width() - 130.0) / widths).clamp(0.5, 1.0);
        let mut left = line.right() - widths * squeeze;
        let rest = line.with_max_x(left);
        let (name, bar) = rest
            .split_left_right_at_x(rest.left() + (rest.width() * 0.45).clamp(170.0, 380.0).min(rest.width()));
        let figures = FIGURES.map(|(.., width)| {
            left += width * squeeze;
            line.with_min_x(left - width * squeeze).with_max_x(left)
        });
        Self { name, bar, figures }
    }
}

impl Chart for ProfileTable {
    fn options(&self) -> serde_json::Value {
        serde_json::json!({})
    }

    fn table(&self, focus: &Focus, _: Option<Versus>) -> Option<crate::write::Table> {
        let row = |totals: &FunctionTotals| {
            let (name, own, total) = (focus.trace.name(totals.function), totals.self_time, totals.total_time);
            vec![name.into(), own.seconds().into(), total.seconds().into(), totals.calls.into()]
        };
        let rows = self.table.last()?.1.rows.iter().map(row);
        Some(crate::write::Table::new(&["function", "self_s", "total_s", "calls"], rows))
    }

    fn show(&mut self, ui: &mut Ui, focus: &mut Focus, _: Option<Versus>) {
        ui.spacing_mut().item_spacing.y = 0.0;
        ui.take_available_space();
        if focus.trace.has_gaps {
            ui.add_space(4.0);
            ui.horizontal(|ui| {
                ui.add_space(6.0);
                widgets::caption(ui, "Times and shares cover only what was recorded.");
            });
        }
        self.header(ui);
        let question = (
            FunctionProfile {
                window: focus.window.for_totals(),
                scope: focus.scope.clone(),
                per_rank: false,
            },
            self.order,
        );
        let latest = focus.trace.derive(&mut self.table, &question, tabulate);
        let Some((_, table)) = latest.last() else { return };
        if latest.answer_to(&question).is_none() {
            // These figures are still those of the previous window.
            ui.multiply_opacity(0.7);
        }
        if table.rows.is_empty() {
            ui.centered_and_justified(|ui| ui.weak("No calls in this stretch of time"));
            return;
        }
        egui::ScrollArea::vertical().auto_shrink(false).show_rows(ui, ROW, table.rows.len(), |ui, rows| {
            for row in rows {
                ui.push_id(row, |ui| line(ui, table, row, focus));
            }
        });
    }
}

impl ProfileTable {
    fn header(&mut self, ui: &mut Ui) {
        let (_, rect) = ui.allocate_space(vec2(ui.available_width(), 28.0));
        let (palette, cells) = (palette(ui), Cells::of(rect));
        ui.painter().hline(rect.x_range(), rect.bottom() - 1.5, (1.0, palette.line));
        let figures = FIGURES
            .iter()
            .zip(cells.figures)
            .map(|(&(column, title, _), cell)| (column, title, cell, Align::Max));
        for (column, title, cell, from) in
            [(Column::Function, "Function", cells.name, Align::Min)].into_iter().chain(figures)
        {
            let sorted = self.order.by == column;
            let arrow = if self.order.reversed == (column == Column::Function) { "↓ " } else { "↑ " };
            let text =
                RichText::new(format!("{}{title}", if sorted { arrow } else { "" })).font(theme::bold(11.5));
            widgets::within(ui, cell, from, |ui| {
                ui.label(text.color(if sorted { palette.text } else { palette.weak }))
            });
            let response = ui.interact(cell, ui.make_persistent_id(title), Sense::click());
            response.widget_info(|| {
                egui::WidgetInfo::labeled(egui::Role::Button, true, format!("Sort by {title}"))
            });
            if response.on_hover_cursor(egui::CursorIcon::PointingHand).clicked() {
                self.order = Order { by: column, reversed: sorted && !self.order.reversed };
                ui.ctx().request_repaint();
            }
        }
    }
}

fn line(ui: &mut Ui, table: &Table, row: usize, focus: &mut Focus) {
    let totals = &table.rows[row];
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), ROW), Sense::click());
    let (palette, cells, name) = (palette(ui), Cells::of(rect), focus.trace.name(totals.function));
    response.widget_info(|| egui::WidgetInfo::labeled(egui::Role::Row, true, format!("Profile of {name}")));
    if focus.selection.call().is_some_and(|call| call.function == totals.function) {
        ui.painter().rect_filled(rect, 5, palette.accent_wash.gamma_multiply(0.7));
    } else if response.hovered() || response.has_focus() {
        ui.painter().rect_filled(rect, 5, palette.hover);
    } else if row % 2 == 1 {
        ui.painter().rect_filled(rect, 5, palette.inset.gamma_multiply(0.5));
    }

    let colour = focus.trace.colour(totals.function, palette);
    widgets::within(ui, cells.name, Align::Min, |ui| {
        widgets::swatch(ui, colour);
        ui.label(name);
    });
    let track = cells.bar.shrink2(vec2(8.0, 7.0));
    if track.width() > 16.0 {
        let length = track.width() * totals.self_time.share_of(table.longest) as f32;
        ui.painter().rect_filled(track.with_max_x(track.left() + length.max(1.5)), 3, colour);
    }
    let figures = [
        totals.self_time.to_string(),
        percent(totals.self_time.share_of(table.all)),
        totals.total_time.to_string(),
        if totals.function == FunctionId::USER_CODE && totals.calls == 0 {
            "–".into()
        } else {
            Count(totals.calls).to_string()
        },
        per_call(totals).map_or("–".into(), |time| time.to_string()),
    ];
    for (cell, figure) in cells.figures.into_iter().zip(figures) {
        widgets::within(ui, cell, Align::Max, |ui| ui.label(figure));
    }
    if response.on_hover_text_at_pointer("Click to see a costly call").clicked() {
        focus.selection.find(&focus.trace, CostlyCall { function: totals.function }, Reveal::Zoom);
    }
}
