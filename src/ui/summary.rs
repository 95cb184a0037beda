//! The Summary page: where the time went, and what to do next.

use egui::{Align, Label, Rect, RichText, Ui, vec2};
use egui_plot::{Bar, BarChart, Plot, PlotBounds};

use super::command::Action;
use super::diagnosis::SummaryCard;
use super::figures::{file_name, percent};
use super::focus::Focus;
use super::open_trace::Asked;
use super::selection::Reveal;
use super::settings::Settings;
use super::theme::{self, palette};
use super::{next_step, widgets};
use crate::model::{ByteSize, Count, Nanos, TimeClass, printable};
use crate::query::{Catalog, CostlyCall, Summary, SummaryRequest};

const TOP_FUNCTIONS: usize = 5;
const FUNCTION_ROW: f32 = 26.0;
const GAP: f32 = 12.0;

#[derive(Default)]
pub struct SummaryPage {
    summary: Asked<SummaryRequest>,
    diagnosis: SummaryCard,
}

impl SummaryPage {
    pub fn show(&mut self, ui: &mut Ui, focus: &mut Focus, settings: &Settings, actions: &mut Vec<Action>) {
        let summary = focus.trace.ask(&mut self.summary, &SummaryRequest).answer_to(&SummaryRequest);
        let catalog = focus.trace.catalog.clone();
        widgets::page(ui, 1040.0, |ui| {
            title(ui, &catalog, settings, actions);
            let Some(summary) = summary else { return };
            let section = |ui: &mut Ui, content: &mut dyn FnMut(&mut Ui)| {
                ui.add_space(GAP - ui.spacing().item_spacing.y);
                widgets::card(ui, content);
            };
            section(ui, &mut |ui| {
                key_figures(ui, summary);
                time_split(ui, summary, catalog.problems.len());
            });
            if !summary.top_mpi.is_empty() {
                section(ui, &mut |ui| top_functions(ui, summary, focus));
            }
            if !summary.top_mpi.is_empty() {
                section(ui, &mut |ui| self.diagnosis.show(ui, focus, settings.diagnose_up_to_events));
            }
            if !summary.top_counted.is_empty() {
                section(ui, &mut |ui| statistics(ui, summary, focus));
            }
            section(ui, &mut |ui| next_step::show(ui, summary, &catalog.definitions, actions));
            if !catalog.problems.is_empty() {
                section(ui, &mut |ui| problems(ui, &catalog));
            }
            section(ui, &mut |ui| notes(ui, &catalog));
        });
    }
}

fn title(ui: &mut Ui, catalog: &Catalog, settings: &Settings, actions: &mut Vec<Action>) {
    let mut show = settings.show_summary;
    egui::Sides::new().height(28.0).shrink_left().truncate().show(
        ui,
        |ui| ui.label(RichText::new(file_name(&catalog.path)).font(theme::bold(21.0))),
        |ui| ui.checkbox(&mut show, RichText::new("Show Summary Page when opening a trace").weak()),
    );
    if show != settings.show_summary {
        actions.push(Action::Remember(Box::new(move |settings| settings.show_summary = show)));
    }
}

fn key_figures(ui: &mut Ui, summary: &Summary) {
    let nodes = if summary.nodes == 0 { "–".into() } else { Count(summary.nodes.into()).to_string() };
    let total =
        if summary.not_recorded > Nanos::ZERO { "Total recorded time" } else { "Total time of all ranks" };
    let figures = [
        ("Run time", summary.duration.to_string()),
        (total, summary.total().to_string()),
        ("Ranks", Count(summary.ranks.into()).to_string()),
        ("Nodes", nodes),
        ("Messages", Count(summary.messages).to_string()),
        ("Sent in messages", ByteSize(summary.message_bytes).to_string()),
    ];
    ui.columns(figures.len(), |columns| {
        for (ui, (name, figure)) in columns.iter_mut().zip(figures) {
            ui.spacing_mut().item_spacing.y = 1.0;
            ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Truncate);
            widgets::caption(ui, name);
            let size = (ui.available_width() * 1.6 / figure.len() as f32).min(21.0).floor();
            ui.label(RichText::new(figure).font(theme::bold(size.max(8.0))));
        }
    });
}

fn time_split(ui: &mut Ui, summary: &Summary, problems: usize) {
    let (palette, total) = (palette(ui), summary.total());
    let parts = [
        ("MPI", summary.mpi, palette.class(TimeClass::Mpi)),
        ("OpenMP", summary.openmp, palette.class(TimeClass::OpenMp)),
        ("Other code", summary.other, palette.user_code[1]),
    ];
    ui.add_space(6.0);
    let (_, bar) = ui.allocate_space(vec2(ui.available_width(), 24.0));
    ui.painter().rect_filled(bar, 6, palette.inset);
    let mut left = bar.left();
    for (_, time, colour) in parts {
        let right = left + bar.width() * time.share_of(total) as f32;
        ui.painter_at(bar.with_min_x(left).with_max_x(right)).rect_filled(bar, 6, colour);
        left = right;
    }
    ui.horizontal_wrapped(|ui| {
        for (name, time, colour) in parts {
            widgets::swatch(ui, colour);
            ui.label(name);
            ui.label(RichText::new(percent(time.share_of(total))).font(theme::bold(13.0)));
            ui.weak(time.to_string());
            ui.add_space(18.0);
        }
    });

    let mut caveats = Vec::new();
    if summary.recorded_ranks < summary.ranks {
        let [recorded, all] = [summary.recorded_ranks, summary.ranks].map(|ranks| Count(ranks.into()));
        caveats.push(format!("These times cover only {recorded} of {}.", all.of("rank")));
    }
    if summary.not_recorded > Nanos::ZERO {
        caveats.push(format!("Another {} passed with recording off.", summary.not_recorded));
    }
    if summary.one_ended > 0 {
        let messages = Count(summary.one_ended).of("message");
        caveats.push(format!("Not counted above: {messages} with only one recorded end."));
    }
    if problems > 0 {
        caveats.push(format!("This trace has {}, listed below.", Count(problems as u64).of("problem")));
    }
    if !caveats.is_empty() {
        widgets::warning(ui, &caveats.join(" "));
    }
}

fn top_functions(ui: &mut Ui, summary: &Summary, focus: &mut Focus) {
    let hint = RichText::new("Click one to see a costly call of it").small().weak();
    egui::Sides::new().show(ui, |ui| ui.heading("Top MPI functions"), |ui| ui.label(hint));
    let (palette, total) = (palette(ui), summary.total());
    let top = &summary.top_mpi[..summary.top_mpi.len().min(TOP_FUNCTIONS)];
    let (_, table) = ui.allocate_space(vec2(ui.available_width(), FUNCTION_ROW * top.len() as f32));
    let chart = table.with_min_x(table.left() + 170.0).with_max_x(table.right() - 280.0);

    let longest = top[0].self_time.seconds().max(1e-9);
    let sliver = longest / f64::from(chart.width().max(1.0));
    let mut chosen = None;
    let mut bars = Vec::new();
    for (row, totals) in top.iter().enumerate() {
        let line = Rect::from_min_size(
            table.min + vec2(0.0, FUNCTION_ROW * row as f32),
            vec2(table.width(), FUNCTION_ROW),
        );
        let name = focus.trace.name(totals.function);
        if widgets::within(ui, line.with_max_x(chart.left() - 8.0), Align::Min, |ui| ui.link(name)).clicked()
        {
            chosen = Some(row);
        }
        for (inset, text) in [
            (205.0, RichText::new(totals.self_time.to_string())),
            (140.0, RichText::new(percent(totals.self_time.share_of(total))).font(theme::bold(13.0))),
            (0.0, RichText::new(Count(totals.calls).of("call")).weak()),
        ] {
            widgets::within(ui, line.with_max_x(line.right() - inset), Align::Max, |ui| ui.label(text));
        }
        let colour = focus.trace.colour(totals.function, palette);
        bars.push(
            Bar::new(-(row as f64) - 0.5, totals.self_time.seconds().max(sliver))
                .width(0.6)
                .fill(colour)
                .stroke((1.0, colour)),
        );
    }

    let bounds = PlotBounds::from_min_max([0.0, -(top.len() as f64)], [longest, 0.0]);
    let plot = Plot::new("top functions")
        .min_size(vec2(1.0, 1.0))
        .show_axes(false)
        .show_grid(false)
        .show_background(false)
        .show_x(false)
        .show_y(false)
        .show_crosshair(false)
        .allow_scroll(false)
        .allow_zoom(false)
        .sense(egui::Sense::CLICK)
        .allow_double_click_reset(false);
    let plotted = widgets::within(ui, chart, Align::Min, |ui| {
        plot.show(ui, |plot| {
            plot.set_plot_bounds(bounds);
            plot.bar_chart(BarChart::new("Self time", bars).horizontal().allow_hover(false));
        })
    });
    let response = plotted
        .response
        .accessible_name("Time in each function")
        .on_hover_cursor(egui::CursorIcon::PointingHand);
    let clicked = response.interact_pointer_pos().filter(|_| response.clicked());
    let row = chosen.or(clicked.map(|pointer| ((pointer.y - chart.top()) / FUNCTION_ROW) as usize));
    if let Some(totals) = row.and_then(|row| top.get(row)) {
        focus.selection.find(&focus.trace, CostlyCall { function: totals.function }, Reveal::Zoom);
    }
}

fn statistics(ui: &mut Ui, summary: &Summary, focus: &Focus) {
    let hint = RichText::new("All calls of the whole run, recorded or not").small().weak();
    egui::Sides::new().show(ui, |ui| ui.heading("Statistics"), |ui| ui.label(hint));
    for totals in &summary.top_counted {
        let (_, line) = ui.allocate_space(vec2(ui.available_width(), 16.0));
        let name = Label::new(focus.trace.name(totals.function)).truncate();
        widgets::within(ui, line.with_max_x(line.right() - 280.0), Align::Min, |ui| ui.add(name));
        let time = line.with_max_x(line.right() - 205.0);
        widgets::within(ui, time, Align::Max, |ui| ui.label(totals.self_time.to_string()));
        widgets::within(ui, line, Align::Max, |ui| ui.weak(Count(totals.calls).of("call")));
    }
}

fn problems(ui: &mut Ui, catalog: &Catalog) {
    ui.heading("Problems");
    for problem in &catalog.problems {
        ui.horizontal_top(|ui| {
            ui.label(RichText::new("⚠").color(palette(ui).warning));
            ui.add(Label::new(printable(&problem.message)).wrap().selectable(true));
        });
    }
}

fn notes(ui: &mut Ui, catalog: &Catalog) {
    ui.heading("About this run");
    let events = ("Events".to_owned(), Count(catalog.events).to_string());
    for (label, text) in catalog.definitions.notes.iter().chain([&events]) {
        ui.horizontal_top(|ui| {
            let (_, name) = ui.allocate_space(vec2(162.0, 16.0));
            widgets::within(ui, name, Align::Min, |ui| ui.weak(printable(label)));
            let text =
                text.lines().map(|line| printable(&line.replace('\t', " ")).into_owned()).collect::<Vec<_>>();
            ui.add(Label::new(text.join("\n")).wrap().selectable(true));
        });
    }
}
