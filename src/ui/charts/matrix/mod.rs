//! The message profile and the collective operations profile: heat maps of any two groupings.

pub(super) mod counts;
mod layout;
mod paint;
mod pointer;
pub(super) mod reading;
pub(super) mod scale;
mod values;
mod zoom;

use std::sync::Arc;

use egui::{Align, Align2, Rect, RichText, Role, Sense, Ui, WidgetInfo};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::counts::{Counts, Question, Wanted};
use self::layout::{Layout, most_lines};
use self::pointer::Clicked;
use self::reading::{Digits, Reading};
use self::values::{Look, Values};
use self::zoom::Zoom;
use super::choice::{one_of, picker};
use super::{Chart, Versus};
use crate::query::{Attribute, Comparison, Scope, Traffic, TrafficGrouping};
use crate::ui::focus::Focus;
use crate::ui::raster::Raster;
use crate::ui::theme::{self, palette};
use crate::ui::widgets;
use crate::ui::worker::Latest;
use crate::write::Table;

const LEGEND: f32 = 30.0;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Options {
    attribute: Attribute,
    /// What is usual differs between messages and collectives.
    rows: Option<TrafficGrouping>,
    columns: Option<TrafficGrouping>,
    logarithmic: bool,
    keep_empty: bool,
    digits: Digits,
}

pub struct MatrixChart {
    traffic: Traffic,
    options: Options,
    zoom: Zoom,
    /// What the zoom's keys stand for: the groupings, and each run's groups.
    zoomed_in: ([TrafficGrouping; 2], Vec<Arc<Scope>>),
    counts: Latest<Question, Arc<Counts>>,
    values: Option<Values>,
    is_current: bool,
    raster: Raster,
    clicked: Clicked,
}

impl MatrixChart {
    pub fn new(traffic: Traffic, options: Value) -> serde_json::Result<Self> {
        let mut options: Options = serde_json::from_value(options)?;
        let known = traffic.groupings();
        let by = [*options.rows.get_or_insert(known[0]), *options.columns.get_or_insert(known[1])];
        by.into_iter().try_for_each(|by| one_of(by, known))?;
        one_of(options.attribute, &traffic.attributes())?;
        Ok(Self {
            traffic,
            options,
            zoom: Zoom::default(),
            zoomed_in: (by, Vec::new()),
            counts: Latest::default(),
            values: None,
            is_current: false,
            raster: Raster::default(),
            clicked: Clicked::default(),
        })
    }

    fn question(&mut self, rect: Rect, focus: &Focus, versus: Option<Versus>) -> Question {
        let by = [self.options.rows, self.options.columns].map(|by| by.expect("it was filled in"));
        let scopes: Vec<_> =
            [focus].into_iter().chain(versus.map(|it| it.other)).map(|it| it.scope.clone()).collect();
        let (old_by, old_scopes) = &self.zoomed_in;
        let groups_alike = |(a, b): (&Arc<Scope>, &Arc<Scope>)| {
            a.choices.processes == b.choices.processes && a.choices.functions == b.choices.functions
        };
        if by != *old_by
            || scopes.len() != old_scopes.len()
            || !scopes.iter().zip(old_scopes).all(groups_alike)
        {
            (self.zoom, self.zoomed_in) = (Zoom::default(), (by, scopes));
        }
        let most = [0, 1].map(|axis| most_lines(rect, axis));
        // Senders and receivers merge alike, so that the diagonal stays one.
        let most = if by.iter().all(|by| by.is_by_process()) { [most[0].min(most[1]); 2] } else { most };
        let axes = [0, 1].map(|axis| Wanted {
            by: by[axis],
            keys: self.zoom.keys(axis),
            most: most[axis],
            keeps_empty: self.options.keep_empty || self.zoom.keeps_empty(axis),
        });
        Question::new(self.traffic, axes, self.options.attribute.needs(), focus, versus)
    }

    fn legend(&mut self, ui: &mut Ui, values: &Values) {
        ui.spacing_mut().item_spacing.x = 6.0;
        ui.spacing_mut().button_padding = [6.0, 2.0].into();
        ui.spacing_mut().interact_size.y = 20.0;
        let reading = values.look.reading;
        if let Some(scale) = values.scale {
            scale.legend(ui, reading, palette(ui));
            if reading.shown != Some(Comparison::Ratio) {
                let toggle = ui.toggle_value(&mut self.options.logarithmic, RichText::new("Log").small());
                toggle.on_hover_text("Logarithmic colour scale");
            }
        }
        if self.zoom.is_zoomed() && ui.button(RichText::new("Show all").small()).clicked() {
            self.zoom.reset();
        }
        let is_merged =
            (0..2).any(|axis| values.counts.lines(axis).iter().any(|line| line.first < line.last));
        let notes = [
            reading.shown.map(Comparison::label),
            (!values.is_empty() && values.cells().next().is_none()).then(|| values.counts.nothing()),
            is_merged.then_some("Neighbours are merged; zoom in to part them"),
            values.has_one_ended.then_some("A marked corner: one-ended messages"),
        ];
        if notes.iter().any(Option::is_some) {
            widgets::caption(ui, notes.into_iter().flatten().collect::<Vec<_>>().join(" · "));
        }
    }

    fn interact(&mut self, ui: &mut Ui, layout: &Layout, values: &Values, focus: &mut Focus) {
        let response = ui.interact(layout.all, ui.make_persistent_id("matrix"), Sense::click_and_drag());
        let [rows, columns] = values.axes.each_ref().map(|lines| match lines.as_slice() {
            [] => "nothing".into(),
            [only] => only.name.clone(),
            [first, .., last] => format!("{} to {}", first.name, last.name),
        });
        response
            .widget_info(|| WidgetInfo::labeled(Role::Grid, true, format!("Matrix of {rows} by {columns}")));
        self.zoom.follow(ui, &response, layout, &values.counts);
        let spot =
            response.interact_pointer_pos().or(response.hover_pos()).map_or([None; 2], |at| layout.spot(at));
        if response.clicked() {
            pointer::click(values, spot, focus);
        } else if response.secondary_clicked() {
            self.clicked = Clicked::new(values, spot, self.is_current);
        } else if !response.dragged() && !response.context_menu_opened() {
            pointer::hover(ui, &response, layout, values, spot);
        }
        response.context_menu(|ui| {
            self.clicked.menu(ui, values, self.is_current, focus);
            if (0..2).any(|axis| values.counts.headings(axis).by.is_by_process()) {
                ui.checkbox(&mut self.options.keep_empty, "Keep ranks without events");
            }
        });
    }
}

impl Chart for MatrixChart {
    fn options(&self) -> Value {
        serde_json::json!(self.options)
    }

    fn table(&self, _: &Focus, _: Option<Versus>) -> Option<Table> {
        self.values.as_ref().filter(|_| self.is_current).map(Values::table)
    }

    fn can_change_digits(&self, more: bool) -> bool {
        self.options.digits.changed(more) != self.options.digits
    }

    fn change_digits(&mut self, more: bool) {
        self.options.digits = self.options.digits.changed(more);
    }

    fn controls(&mut self, ui: &mut Ui, _: &mut Focus) {
        (ui.spacing_mut().icon_width, ui.spacing_mut().icon_spacing) = (10.0, 4.0);
        picker(ui, "Attribute", &mut self.options.attribute, &self.traffic.attributes(), Attribute::label);
        for (name, by) in [("Rows", &mut self.options.rows), ("Columns", &mut self.options.columns)] {
            by.iter_mut()
                .for_each(|by| picker(ui, name, by, self.traffic.groupings(), TrafficGrouping::label));
        }
    }

    fn show(&mut self, ui: &mut Ui, focus: &mut Focus, versus: Option<Versus>) {
        let all = ui.available_rect_before_wrap();
        let (rect, legend) = all.split_top_bottom_at_y(all.bottom() - LEGEND);
        let (question, options) = (self.question(rect, focus, versus), self.options);
        let latest = focus.trace.derive(&mut self.counts, &question, Counts::ask);
        self.is_current = latest.answer_to(&question).is_some();
        let Some((_, counts)) = latest.last() else { return };
        let reading = Reading {
            attribute: options.attribute,
            digits: options.digits,
            shown: versus.map(|versus| versus.shown),
        };
        let look = Look { reading, logarithmic: options.logarithmic, is_dark: ui.visuals().dark_mode };
        let kept = self.values.take().filter(|it| Arc::ptr_eq(&it.counts, counts) && it.look == look);
        let values = kept.unwrap_or_else(|| Values::new(counts.clone(), look, palette(ui)));
        if self.is_current {
            self.zoom.survey(&values.counts);
        } else {
            ui.multiply_opacity(0.7);
        }

        let layout = Layout::new(ui.painter(), rect, &values);
        if values.is_empty() {
            let (text, colour) = (values.counts.nothing(), palette(ui).weak);
            ui.painter().text(rect.center(), Align2::CENTER_CENTER, text, theme::BODY, colour);
        } else {
            paint::paint(ui, &layout, &values, &mut self.raster);
        }
        self.interact(ui, &layout, &values, focus);
        widgets::within(ui, legend, Align::Min, |ui| self.legend(ui, &values));
        self.values = Some(values);
        if self.options != options || self.question(rect, focus, versus) != question {
            ui.ctx().request_repaint();
        }
    }
}
