//! The quantitative timeline: how many processes are in each function.

use std::cmp::Reverse;

use egui::{Align, Color32, Grid, Label, Layout, Response, RichText, Ui};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::axis::Axis;
use super::layers::{self, Arrangement, Band};
use super::plot::{self, Plot, Surround};
use super::shortened;
use crate::model::Nanos;
use crate::query::{Headcount, LayerOf, Occupancy, OccupancyPicture, Presence, ProcessLevel, Scope};
use crate::ui::charts::unit::Unit;
use crate::ui::charts::{Chart, Versus};
use crate::ui::figures::short_name;
use crate::ui::focus::Focus;
use crate::ui::open_trace::Asked;
use crate::ui::theme::{self, palette};
use crate::ui::timeline::describe;
use crate::ui::widgets;
use crate::write::Table;

const NAMED: u32 = 10;
/// Processes times columns, which is what a picture costs without digests. With many processes the columns widen.
const MOST_CELLS: u32 = 1 << 22;
const FEWEST_COLUMNS: u32 = 128;
/// Up to this, an exact picture follows a thinned one.
const MOST_EXACT_CELLS: u32 = 1 << 19;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Options {
    grid: bool,
    #[serde(flatten)]
    arrangement: Arrangement,
}

#[derive(Default)]
pub struct QuantitativeTimeline {
    options: Options,
    surround: Surround,
    pictures: Pictures,
    headcount: Asked<Headcount>,
    /// The band that the picture's menu was opened on.
    menu: Option<LayerOf>,
}

#[derive(Default)]
struct Pictures {
    question: Option<Occupancy>,
    quick: Asked<Occupancy>,
    exact: Asked<Occupancy>,
    /// A thinned picture is followed by an exact one.
    refines: bool,
}

impl Pictures {
    fn ask(&mut self, focus: &Focus, question: Occupancy, refines: bool) {
        let quick = focus.trace.ask(&mut self.quick, &question).answer_to(&question);
        if refines && quick.is_some_and(|picture| picture.thinned) {
            focus.trace.ask(&mut self.exact, &Occupancy { exact: true, ..question.clone() });
        } else {
            self.exact = Default::default();
        }
        (self.question, self.refines) = (Some(question), refines);
    }

    fn best(&self) -> Option<(&Occupancy, &OccupancyPicture)> {
        self.exact.last().or(self.quick.last())
    }

    fn is_current(&self) -> bool {
        self.question.as_ref().is_some_and(|question| self.quick.answer_to(question).is_some())
    }
}

fn noun(scope: &Scope) -> &'static str {
    if scope.choices.processes.level == ProcessLevel::Threads { "threads" } else { "ranks" }
}

fn processes(scope: &Scope) -> u32 {
    scope.processes.groups.iter().map(|group| group.ranks.len() as u32).sum::<u32>().max(1)
}

impl QuantitativeTimeline {
    pub fn new(options: Value) -> serde_json::Result<Self> {
        Ok(Self { options: serde_json::from_value(options)?, ..Self::default() })
    }
}

impl Chart for QuantitativeTimeline {
    fn controls(&mut self, ui: &mut Ui, _: &mut Focus) {
        ui.toggle_value(&mut self.options.grid, "Grid");
        self.surround.end_controls(ui);
    }

    fn show(&mut self, ui: &mut Ui, focus: &mut Focus, _: Option<Versus>) {
        let (arrangement, count) = (&mut self.options.arrangement, processes(&focus.scope));
        let columns = plot::columns(ui, focus, 2.0).min((MOST_CELLS / count).max(FEWEST_COLUMNS));
        let (scope, window) = (focus.scope.clone(), focus.window.span());
        let apart = arrangement.functions(&focus.trace, &scope);
        let question = Occupancy { scope, window, columns, named: NAMED, apart, exact: false };
        self.pictures.ask(focus, question, count.saturating_mul(columns) <= MOST_EXACT_CELLS);
        let is_current = self.pictures.is_current();
        let Some((Occupancy { scope, .. }, picture)) = self.pictures.best() else {
            let plot = self.surround.begin(ui, focus, "Quantitative plot", &[]);
            return self.surround.finish(ui, &plot, false, focus);
        };

        let bands = arrangement.bands(picture, &focus.trace, scope);
        let colours = layers::colours(&bands, &focus.trace, scope, palette(ui));
        let is_thinned = picture.thinned && !self.pictures.refines;
        let mut listed: Vec<_> = bands.iter().zip(colours.iter().copied()).collect();
        if !self.surround.has_room_for(ui, focus, &layers::keys(&listed, is_thinned)) {
            listed.sort_by_cached_key(|(band, _)| Reverse((band.is_hidden, band.time())));
        }
        let keys = layers::keys(&listed, is_thinned);
        let plot = self.surround.begin(ui, focus, "Quantitative plot", &keys);
        let tallest = |column| layers::stacked(picture, &bands, column).last().map_or(0.0, |(_, it)| it[2]);
        let highest = if bands.iter().any(|band| band.is_hidden) {
            (0..picture.spans.len()).map(tallest).fold(0.0, f64::max)
        } else {
            processes(scope).into()
        };
        let axis = Axis::linear([0.0, highest], plot.ys(), Unit::Plain);
        layers::paint(&plot, &axis, picture, &bands, &colours);
        if self.options.grid {
            plot.grid(&axis);
        }
        if bands.is_empty() && is_current {
            plot.say(ui, "The window holds no calls that the filter keeps.");
        }
        plot.label(ui, &axis, noun(scope));

        // A group's number means nothing in another scope.
        let bands_now = if *scope == focus.scope { &bands[..] } else { &[] };
        let pointed = pointed_at(&plot, &axis, picture, &bands);
        let band = pointed.and_then(|(_, band)| bands_now.get(band?));
        if plot.response.secondary_clicked() {
            self.menu = band.map(|band| band.layer.of);
        }
        let on_menu = bands_now.iter().find(|band| Some(band.layer.of) == self.menu);
        if on_menu.is_some() || !arrangement.hidden.is_empty() {
            plot.response.context_menu(|ui| entries(ui, on_menu, arrangement, focus));
        }
        for (key, (band, _)) in plot.keys.iter().skip(keys.len() - bands_now.len()).zip(listed) {
            if key.clicked() {
                arrangement.toggle(&band.name);
            }
            key.context_menu(|ui| entries(ui, Some(band), arrangement, focus));
        }
        if let Some((column, _)) = pointed.filter(|_| is_current && !plot.response.context_menu_opened()) {
            let question = Headcount { scope: scope.clone(), span: picture.spans[column] };
            // The column before serves until then, since the tooltip says which it is.
            let answer = focus.trace.ask(&mut self.headcount, &question).last();
            if let Some((asked, totals)) = answer.filter(|(asked, _)| asked.scope == *scope) {
                tooltip(&plot.response, (asked, totals), (&bands, &colours), band, focus);
            }
        }
        self.surround.finish(ui, &plot, is_current, focus);
    }

    fn options(&self) -> Value {
        json!(self.options)
    }

    fn table(&self, focus: &Focus, _: Option<Versus>) -> Option<Table> {
        let (Occupancy { scope, .. }, picture) =
            self.pictures.best().filter(|_| self.pictures.is_current())?;
        let bands = self.options.arrangement.bands(picture, &focus.trace, scope);
        let is_final = !(picture.thinned && self.pictures.refines);
        is_final.then(|| layers::table(picture, &bands, scope.tag.is_some()))
    }
}

/// The column under the pointer, and the band there.
fn pointed_at(
    plot: &Plot,
    axis: &Axis,
    picture: &OccupancyPicture,
    bands: &[Band],
) -> Option<(usize, Option<usize>)> {
    let pointer = plot.pointer()?;
    let column = picture.spans.iter().position(|span| span.contains(plot.scale.time(pointer.x)))?;
    let mut stack = layers::stacked(picture, bands, column).into_iter();
    let band = stack.find(|(_, [bottom, _, top])| top > bottom && axis.y(*top) <= pointer.y);
    Some((column, band.map(|(number, _)| number)))
}

fn entries(ui: &mut Ui, band: Option<&Band>, arrangement: &mut Arrangement, focus: &mut Focus) {
    if let Some(Band { layer, name, is_hidden }) = band {
        if let LayerOf::Function(function) = layer.of {
            focus.function_menu(ui, function);
        }
        if !is_hidden && ui.button(format!("Hide {}", short_name(name))).clicked() {
            arrangement.toggle(name);
        }
        for (text, is_top) in [("Move to top", true), ("Move to bottom", false)] {
            if ui.button(text).clicked() {
                arrangement.move_to_end(name, is_top);
            }
        }
        if !arrangement.hidden.is_empty() {
            ui.separator();
        }
    }
    for name in arrangement.hidden.clone() {
        if ui.button(format!("Show {}", short_name(&name))).clicked() {
            arrangement.toggle(&name);
        }
    }
}

fn tooltip(
    response: &Response,
    (Headcount { scope, span }, totals): (&Headcount, &[Presence]),
    (bands, colours): (&[Band], &[Color32]),
    pointed: Option<&Band>,
    focus: &Focus,
) {
    const LINES: usize = 10;
    let mean = |time: Nanos| match time.share_of(span.length()) {
        mean if mean < 0.005 => "< 0.01".to_owned(),
        mean => format!("{mean:.2}"),
    };
    let figure =
        |ui: &mut Ui, time| ui.with_layout(Layout::right_to_left(Align::Center), |ui| ui.label(mean(time)));
    describe(response, |ui| {
        ui.label(RichText::new(format!("Mean number of {}", noun(scope))).font(theme::bold(13.0)));
        ui.weak(plot::from_to(*span));
        let (listed, rest) = totals.split_at(totals.len().min(LINES));
        Grid::new("headcount").min_row_height(16.0).min_col_width(0.0).spacing([8.0, 2.0]).show(ui, |ui| {
            for total in listed {
                let class = scope.functions.class(total.function, &focus.trace.catalog.definitions);
                let find = |of| bands.iter().position(|band| band.layer.of == of);
                let band = find(LayerOf::Function(total.function)).or_else(|| find(LayerOf::Others(class)));
                widgets::swatch(ui, band.map_or(Color32::TRANSPARENT, |band| colours[band]));
                let name = shortened(&short_name(&focus.trace.shown_name(scope, total.function)));
                let is_pointed =
                    band.zip(pointed).is_some_and(|(band, it)| bands[band].layer.of == it.layer.of);
                let font = if is_pointed { theme::bold(13.0) } else { theme::BODY };
                ui.add(Label::new(RichText::new(name).font(font)).extend());
                ui.allocate_ui([56.0, 16.0].into(), |ui| figure(ui, total.time));
                if total.tagged > Nanos::ZERO {
                    ui.weak(format!("{} tagged", mean(total.tagged)));
                }
                ui.end_row();
            }
        });
        if !rest.is_empty() {
            ui.weak(format!("{} more: {}", rest.len(), mean(rest.iter().map(|total| total.time).sum())));
        }
    });
}
