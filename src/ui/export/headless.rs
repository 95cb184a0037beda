//! Runs one chart of the window without a display, until it has all its answers.

use std::sync::Arc;
use std::time::Duration;

use egui::{Context, RawInput, Rect, ThemePreference, Ui};

use super::{Export, Format, Snapshot};
use crate::model::TimeSpan;
use crate::query::{Comparison, Scope, Trace};
use crate::ui::charts::{ChartKind, OpenChart, Versus};
use crate::ui::focus::Focus;
use crate::ui::open_trace::OpenTrace;
use crate::ui::theme::{self, OwnColours};
use crate::ui::timeline::EventTimeline;
use crate::ui::worker::Workers;

pub struct Drawing {
    /// `None` for the event timeline.
    pub chart: Option<(ChartKind, serde_json::Value)>,
    pub format: Format,
    /// In points.
    pub size: [u32; 2],
    pub pixels_per_point: f32,
    pub dark: bool,
    pub colours: OwnColours,
    pub window: TimeSpan,
    /// What a profile shows if there is a second trace.
    pub comparison: Comparison,
}

#[derive(Debug, thiserror::Error)]
pub enum RenderError {
    #[error("wrong option for this chart: {0}")]
    Options(#[from] serde_json::Error),
    #[error("this chart has no option {unknown}; its options, with their defaults, are {defaults}")]
    UnknownOption { unknown: String, defaults: serde_json::Value },
    #[error("this chart has no table of figures")]
    NoTable,
    #[error("{0}")]
    Fault(String),
}

pub fn render(
    run: (Trace, Arc<Scope>),
    other: Option<(Trace, Arc<Scope>)>,
    drawing: &Drawing,
) -> Result<Export, RenderError> {
    let mut chart = drawing.chart.as_ref().map(|(kind, options)| open(*kind, options)).transpose()?;
    let context = Context::default();
    theme::install(&context);
    context.set_theme(if drawing.dark { ThemePreference::Dark } else { ThemePreference::Light });
    let workers = Workers::new(&context);
    // A window that lies beyond the end of the shorter run must not be moved into it.
    let both = other.iter().fold(run.0.catalog().span, |span, (other, _)| span.hull(other.catalog().span));
    let focus_on = |(trace, scope): (Trace, _)| {
        let mut focus = Focus { scope, ..Focus::new(OpenTrace::new(trace.into(), workers.clone())) };
        focus.trace.recolour(&drawing.colours, &focus.scope);
        focus.window.set_whole(both);
        focus.window.go_to(drawing.window.clip(focus.window.whole()));
        focus
    };
    let (mut focus, other) = (focus_on(run), other.map(focus_on));
    let versus = other.as_ref().map(|other| Versus { other, shown: drawing.comparison });
    let mut timeline = EventTimeline::new(&focus.trace.catalog);

    let area = Rect::from_min_size(egui::Pos2::ZERO, drawing.size.map(|points| points as f32).into());
    let mut frame = |is_last: bool| {
        let mut input =
            RawInput { screen_rect: Some(area), max_texture_side: Some(16384), ..RawInput::default() };
        input.viewports.entry(input.viewport_id).or_default().native_pixels_per_point =
            Some(drawing.pixels_per_point);
        let mut snapshot = None;
        let mut paint = |ui: &mut Ui| match &mut chart {
            Some(chart) => chart.paint(ui, area, &mut focus, versus),
            None => timeline.show(ui, &mut focus),
        };
        let mut output = context.run_ui(input, |ui| snapshot = Snapshot::take(ui, area, is_last, &mut paint));
        output.textures_delta.clear();
        snapshot
    };
    // An answer may lead to another question, and egui takes a frame or two to settle its layout.
    let mut quiet_frames = 0;
    while quiet_frames < 4 {
        let started = workers.started();
        frame(false);
        quiet_frames = if workers.started() == started { quiet_frames + 1 } else { 0 };
        while !workers.are_idle() {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
    let snapshot = frame(true).expect("the last frame is kept");

    if let Some(fault) = focus.trace.fault().or_else(|| other.as_ref()?.trace.fault()) {
        return Err(RenderError::Fault(fault.into()));
    }
    let export = match drawing.format {
        Format::Csv => {
            Export::Csv(chart.and_then(|open| open.chart.table(&focus, versus)).ok_or(RenderError::NoTable)?)
        }
        format => Export::Picture(snapshot, format),
    };
    Ok(export)
}

/// Unlike those from the settings, which a later version may have written, these options must all be known.
fn open(kind: ChartKind, options: &serde_json::Value) -> Result<OpenChart, RenderError> {
    let defaults = OpenChart::new(kind).chart.options();
    match options.as_object().into_iter().flatten().find(|(key, _)| defaults.get(key).is_none()) {
        Some((key, _)) => Err(RenderError::UnknownOption { unknown: key.clone(), defaults }),
        None => Ok(OpenChart::with_options(kind, options.clone())?),
    }
}
