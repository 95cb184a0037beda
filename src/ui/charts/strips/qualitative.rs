//! The qualitative timeline: a line for each event, as high as the event is long, large or fast.

use egui::{Mesh, Rect, RichText, Ui};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::axis::Axis;
use super::legend::{Key, Mark};
use super::plot::{self, Plot, Surround};
use crate::model::{ByteSize, Nanos};
use crate::query::{MemberTotals, Peak, PeakAttribute, PeakEvent, PeakEvents, Peaks, Top};
use crate::ui::charts::choice::picker;
use crate::ui::charts::unit::Unit;
use crate::ui::charts::{Chart, Versus};
use crate::ui::figures::{Clock, message_figures, message_title};
use crate::ui::focus::Focus;
use crate::ui::open_trace::Asked;
use crate::ui::selection::Selected;
use crate::ui::theme::{self, palette};
use crate::ui::timeline::describe;
use crate::write::Table;

const EVENTS: [PeakEvents; 3] = [PeakEvents::Calls, PeakEvents::Messages, PeakEvents::Collectives];
const ATTRIBUTES: [PeakAttribute; 3] =
    [PeakAttribute::Duration, PeakAttribute::Volume, PeakAttribute::TransferRate];
/// The pointer is on a line from this many points away.
const REACH: f32 = 6.0;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Options {
    events: PeakEvents,
    attribute: PeakAttribute,
    logarithmic: bool,
}

#[derive(Default)]
pub struct QualitativeTimeline {
    options: Options,
    surround: Surround,
    question: Option<Peaks>,
    peaks: Asked<Peaks>,
}

struct Wording {
    unit: Unit,
    name: &'static str,
    greatest: &'static str,
    column: &'static str,
}

fn wording(attribute: PeakAttribute) -> Wording {
    let (unit, name, greatest, column) = match attribute {
        PeakAttribute::Duration => (Unit::Seconds, "Duration", "longest", "duration_s"),
        PeakAttribute::Volume => (Unit::Bytes, "Volume", "largest", "bytes"),
        PeakAttribute::TransferRate => (Unit::BytesPerSecond, "Transfer rate", "fastest", "bytes_per_s"),
    };
    Wording { unit, name, greatest, column }
}

struct Line<'a> {
    rect: Rect,
    top: &'a Top,
    is_multiple: bool,
    is_tagged: bool,
}

impl QualitativeTimeline {
    pub fn new(options: Value) -> serde_json::Result<Self> {
        let options: Options = serde_json::from_value(options)?;
        if options.events == PeakEvents::Calls && options.attribute != PeakAttribute::Duration {
            return Err(serde::de::Error::custom("calls have no attribute but duration"));
        }
        Ok(Self { options, ..Self::default() })
    }
}

impl Chart for QualitativeTimeline {
    fn controls(&mut self, ui: &mut Ui, _: &mut Focus) {
        let Options { events, attribute, logarithmic } = &mut self.options;
        picker(ui, "Events to show", events, &EVENTS, |events| match events {
            PeakEvents::Calls => "Calls",
            PeakEvents::Messages => "Messages",
            PeakEvents::Collectives => "Collectives",
        });
        if *events == PeakEvents::Calls {
            *attribute = PeakAttribute::Duration;
        } else {
            picker(ui, "Attribute of the events", attribute, &ATTRIBUTES, |it| wording(it).name);
        }
        ui.toggle_value(logarithmic, "Log").on_hover_text("Logarithmic axis");
        self.surround.end_controls(ui);
    }

    fn show(&mut self, ui: &mut Ui, focus: &mut Focus, _: Option<Versus>) {
        let Options { events, attribute, logarithmic } = self.options;
        let (window, columns) = (plot::window_for_events(focus), plot::columns(ui, focus, 1.0));
        let question =
            &*self.question.insert(Peaks { scope: focus.scope.clone(), window, columns, events, attribute });
        let (asked, peaks) = focus.trace.ask(&mut self.peaks, question).last().unzip();
        let (is_current, peaks) = (asked == Some(question), peaks.map_or(&[][..], Vec::as_slice));

        let palette = palette(ui);
        let has_tagged = peaks.iter().any(|peak| peak.tagged.is_some());
        let [single, multiple] = [0, 1]
            .map(|it| palette.curves[it].lerp_to_gamma(palette.surface, if has_tagged { 0.55 } else { 0.0 }));
        let mut keys =
            vec![Key::new(Mark::Fill(single), "Single"), Key::new(Mark::Fill(multiple), "Multiple")];
        keys.extend(has_tagged.then(|| Key::new(Mark::Fill(palette.message), "Tagged")));
        let plot = self.surround.begin(ui, focus, "Qualitative plot", &keys);
        let Some(asked) = asked.filter(|_| !peaks.is_empty()) else {
            if is_current {
                plot.say(ui, &nothing(question));
            }
            return self.surround.finish(ui, &plot, is_current, focus);
        };

        let Wording { unit, name, greatest, .. } = wording(asked.attribute);
        let axis = axis(peaks, &plot, unit, logarithmic);
        plot.grid(&axis);
        plot.label(ui, &axis, &name.to_lowercase());
        let (lines, mut mesh) = (lines(peaks, &plot, &axis), Mesh::default());
        for line in &lines {
            let colour = if line.is_multiple { multiple } else { single };
            mesh.add_colored_rect(line.rect, if line.is_tagged { palette.message } else { colour });
        }
        plot.painter.add(mesh);

        let pointed = plot.pointer().filter(|_| is_current).and_then(|pointer| {
            let distance = |line: &&Line| line.rect.distance_to_pos(pointer);
            // Tagged lines lie on top, and come last.
            let near =
                lines.iter().rev().filter(|line| line.rect.x_range().expand(REACH).contains(pointer.x));
            near.min_by(|a, b| distance(a).total_cmp(&distance(b)))
        });
        let selected = lines.iter().find(|line| is_selected(line.top.event, focus.selection.get()));
        for line in selected.into_iter().chain(pointed) {
            plot.painter.circle(line.rect.center_top(), 3.5, palette.surface, (1.5, palette.text));
        }
        if plot.response.double_clicked() {
            // The first click opened the details and so moved the lines; the second must not select another.
        } else if let Some(line) = pointed.filter(|_| plot.response.clicked()) {
            focus.selection.set(selection(line.top.event));
        } else if let Some(line) = pointed {
            describe(&plot.response, |ui| tooltip(ui, line, greatest, focus));
        }
        self.surround.finish(ui, &plot, is_current, focus);
    }

    fn options(&self) -> Value {
        json!(self.options)
    }

    fn table(&self, focus: &Focus, _: Option<Versus>) -> Option<Table> {
        let question = self.question.as_ref()?;
        let column = wording(question.attribute).column;
        let columns = ["start_s", column, "event", "multiple", &format!("tagged_{column}")];
        let rows = self.peaks.answer_to(question)?.iter().map(|Peak { top, is_multiple, tagged, .. }| {
            let (start, event, tagged) =
                (top.time.seconds(), title(top.event, focus), tagged.map(|it| it.value));
            vec![json!(start), json!(top.value), json!(event), json!(is_multiple), json!(tagged)]
        });
        Some(Table::new(&columns, rows))
    }
}

fn nothing(question: &Peaks) -> String {
    let events = match (question.events, question.attribute) {
        (PeakEvents::Calls, _) => "calls",
        (PeakEvents::Messages, PeakAttribute::Volume) => "messages",
        (PeakEvents::Messages, _) => "messages with both ends recorded",
        (PeakEvents::Collectives, _) => "collectives",
    };
    let kept = if question.scope.choices.filter.is_empty() { "" } else { " and pass the filter" };
    format!("No {events} begin in this window{kept}.")
}

fn axis(peaks: &[Peak], plot: &Plot, unit: Unit, logarithmic: bool) -> Axis {
    let values = || peaks.iter().flat_map(|peak| peak.tagged.iter().chain([&peak.top])).map(|top| top.value);
    let highest = values().fold(0.0, f64::max);
    match values().filter(|value| *value > 0.0).reduce(f64::min) {
        Some(lowest) if logarithmic => Axis::logarithmic([lowest, highest], plot.ys(), unit),
        _ => Axis::linear([0.0, highest], plot.ys(), unit),
    }
}

fn lines<'a>(peaks: &'a [Peak], plot: &Plot, axis: &Axis) -> Vec<Line<'a>> {
    let line = |peak: &Peak, top: &'a Top, is_tagged: bool| {
        let x = if peak.is_multiple { plot.scale.xs(peak.span).center() } else { plot.scale.x(top.time) };
        // As wide as the widest column, so that neighbours leave no gaps.
        let [left, right] = [x - 1.0, x + 1.0].map(|x| plot.snap(x));
        // Even the least event shows.
        let ys = plot.snap(axis.y(top.value)).min(plot.area.bottom() - 2.0)..=plot.area.bottom();
        Line { rect: Rect::from_x_y_ranges(left..=right, ys), top, is_multiple: peak.is_multiple, is_tagged }
    };
    let tagged = peaks.iter().filter_map(|peak| Some(line(peak, peak.tagged.as_ref()?, true)));
    peaks.iter().map(|peak| line(peak, &peak.top, false)).chain(tagged).collect()
}

fn selection(event: PeakEvent) -> Selected {
    match event {
        PeakEvent::Call(call) => Selected::Call(call),
        PeakEvent::Message(message) => Selected::Message(message),
        PeakEvent::Collective(member) => {
            Selected::Collective { id: member.collective, span: MemberTotals::of(&member).span }
        }
    }
}

fn is_selected(event: PeakEvent, selected: Option<&Selected>) -> bool {
    match (event, selected) {
        (PeakEvent::Collective(member), Some(Selected::Collective { id, .. })) => member.collective == *id,
        _ => selected == Some(&selection(event)),
    }
}

fn title(event: PeakEvent, focus: &Focus) -> String {
    let trace = &focus.trace;
    match event {
        PeakEvent::Call(call) => {
            format!("{} · {}", trace.name(call.function), trace.thread_name(call.thread))
        }
        PeakEvent::Message(it) => message_title(&it),
        PeakEvent::Collective(member) => {
            let communicator = trace.catalog.definitions.communicator_name(member.collective.communicator);
            format!("{} on {communicator} · Rank {}", trace.name(member.function), member.rank)
        }
    }
}

fn tooltip(ui: &mut Ui, line: &Line, greatest: &str, focus: &Focus) {
    let Top { time, event, .. } = *line.top;
    let rate = |bytes: u64, duration: Option<Nanos>| match duration.filter(|it| it.0 > 0 && bytes > 0) {
        Some(duration) => format!(" · {}", Unit::BytesPerSecond.print(bytes as f64 / duration.seconds(), 3)),
        None => String::new(),
    };
    let figures = match event {
        PeakEvent::Call(call) if call.unfinished => format!("{} until the trace ends", call.span.length()),
        PeakEvent::Call(call) => call.span.length().to_string(),
        PeakEvent::Message(it) => format!("{}{}", message_figures(&it), rate(it.bytes, it.duration())),
        PeakEvent::Collective(member) => {
            let (bytes, length) = (
                member.bytes_sent.saturating_add(member.bytes_received),
                MemberTotals::of(&member).span.length(),
            );
            format!("{} · {length}{}", ByteSize(bytes), rate(bytes, Some(length)))
        }
    };
    ui.add(egui::Label::new(RichText::new(title(event, focus)).font(theme::bold(13.0))).truncate());
    ui.label(figures);
    let window = focus.window.span();
    let start = Clock::for_view(window).print(time);
    ui.weak(match (line.is_multiple, line.is_tagged) {
        (false, _) => format!("Begins at {start}."),
        (true, false) => format!("Begins at {start}, the {greatest} of several here."),
        (true, true) => format!("Begins at {start}, the {greatest} that is tagged here."),
    });
}
