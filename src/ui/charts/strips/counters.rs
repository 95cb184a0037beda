//! The counter timeline.

use egui::{Color32, ComboBox, PopupCloseBehavior, RichText, TextEdit, Ui};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use super::axis::{Axis, in_full};
use super::legend::{Key, Mark};
use super::plot::{self, Surround};
use super::{curves, shortened, text_of};
use crate::model::{Count, Counter, CounterId, Definitions, TimeSpan, printable};
use crate::query::{CounterCurves, Curve, CurvePoint, Numbers};
use crate::ui::charts::choice::picker;
use crate::ui::charts::unit::Unit;
use crate::ui::charts::{Chart, Versus};
use crate::ui::figures::{Clock, group_noun};
use crate::ui::focus::Focus;
use crate::ui::open_trace::Asked;
use crate::ui::theme::{self, palette};
use crate::ui::timeline::describe;
use crate::ui::widgets;
use crate::write::Table;

const NO_COUNTERS: &str = "This trace has no counters. To record the load of each node, set VT_COUNTER=\"cpu_* on\" \
                           for the run; for counters of your own, call VT_countdef and VT_countval. See \
                           docs/instrumenting.md.";
const LEFT_OUT: &str = "Their value or rate is infinite, or not a number.";
const RANKS: &str = "Write ranks as 0, 4:7 or 0::2.";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Options {
    /// Where the trace has none of them, its first is shown.
    #[serde(deserialize_with = "super::names")]
    counters: Vec<String>,
    /// Empty for all.
    #[serde(deserialize_with = "rank_list")]
    ranks: String,
    rate: bool,
}

fn rank_list<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    let text = text_of(Value::deserialize(input)?);
    ranks_in(&text).map(|_| text).ok_or_else(|| serde::de::Error::custom(RANKS))
}

/// `None` if it is no list of ranks.
fn ranks_in(text: &str) -> Option<Option<Numbers>> {
    if text.trim().is_empty() { Some(None) } else { text.to_owned().try_into().ok().map(Some) }
}

impl Options {
    /// There is one axis, so all have the unit of the first.
    fn chosen(&self, counters: &[Counter]) -> Vec<CounterId> {
        let named =
            |name: &String| (0..counters.len()).filter(|&it| counters[it].name == *name).collect::<Vec<_>>();
        let mut chosen: Vec<_> = self.counters.iter().flat_map(named).collect();
        let Some(&first) = chosen.first() else { return vec![CounterId(0); counters.len().min(1)] };
        chosen.retain(|&it| counters[it].unit == counters[first].unit);
        chosen.sort_unstable();
        chosen.dedup();
        chosen.into_iter().map(|it| CounterId(it as u32)).collect()
    }
}

#[derive(Default)]
pub struct CounterTimeline {
    options: Options,
    /// The field's text. It becomes the option whenever it is a list of ranks.
    typed_ranks: String,
    surround: Surround,
    question: Option<CounterCurves>,
    curves: Asked<CounterCurves>,
}

impl CounterTimeline {
    pub fn new(options: Value) -> serde_json::Result<Self> {
        let options: Options = serde_json::from_value(options)?;
        Ok(Self { typed_ranks: options.ranks.clone(), options, ..Self::default() })
    }

    fn counter_list(&mut self, ui: &mut Ui, definitions: &Definitions) {
        let chosen = self.options.chosen(&definitions.counters);
        let title = match chosen[..] {
            [only] => shortened(&printable(&definitions[only].name)),
            _ => Count(chosen.len() as u64).of("counter"),
        };
        let list = ComboBox::from_id_salt("counters").width(0.0).height(320.0).selected_text(title);
        let list = list.close_behavior(PopupCloseBehavior::CloseOnClickOutside).show_ui(ui, |ui| {
            for (counter, id) in definitions.counters.iter().zip((0..).map(CounterId)) {
                let Counter { name, unit } = counter;
                let text = if unit.is_empty() { name.clone() } else { format!("{name} ({unit})") };
                let mut is_on = chosen.contains(&id);
                if ui.checkbox(&mut is_on, printable(&text).into_owned()).changed() {
                    let others = chosen.iter().map(|&it| &definitions[it]);
                    let kept = others.filter(|other| other.name != *name && other.unit == *unit);
                    self.options.counters =
                        kept.chain(is_on.then_some(counter)).map(|it| it.name.clone()).collect();
                }
            }
        });
        list.response.accessible_name("Counters to show");
    }

    fn rank_field(&mut self, ui: &mut Ui) {
        let ink = if ranks_in(&self.typed_ranks).is_some() { palette(ui).text } else { palette(ui).warning };
        let field = TextEdit::singleline(&mut self.typed_ranks).hint_text("All ranks").text_color(ink);
        let field = ui.add(field.desired_width(72.0).margin(egui::Margin::symmetric(6, 3)));
        field.accessible_name("Ranks to show").on_hover_text(RANKS);
        if ranks_in(&self.typed_ranks).is_some() {
            self.options.ranks.clone_from(&self.typed_ranks);
        } else {
            ui.label(RichText::new(RANKS).small().color(ink));
        }
    }
}

impl Chart for CounterTimeline {
    fn controls(&mut self, ui: &mut Ui, focus: &mut Focus) {
        let definitions = &focus.trace.catalog.definitions;
        if !definitions.counters.is_empty() {
            self.counter_list(ui, definitions);
            let name = |is_rate| if is_rate { "Rate of change" } else { "Value" };
            picker(ui, "Value or rate", &mut self.options.rate, &[false, true], name);
            self.rank_field(ui);
        }
        self.surround.end_controls(ui);
    }

    fn show(&mut self, ui: &mut Ui, focus: &mut Focus, _: Option<Versus>) {
        let (definitions, palette) = (focus.trace.catalog.definitions.clone(), palette(ui));
        let question = &*self.question.insert(CounterCurves {
            scope: focus.scope.clone(),
            window: plot::window_for_events(focus),
            columns: plot::columns(ui, focus, 2.0),
            counters: self.options.chosen(&definitions.counters),
            ranks: ranks_in(&self.options.ranks).flatten(),
            rate: self.options.rate,
            most_curves: palette.curves.len() as u32,
        });
        let answer = focus.trace.ask(&mut self.curves, question).last();
        let (asked, all) = answer.map_or((question, &[][..]), |(asked, all)| (asked, all.as_slice()));
        let is_current = answer.is_some() && asked == question;
        let colour = |number: usize| palette.curves[number % palette.curves.len()];

        let left_out: u64 = all.iter().map(|curve| curve.left_out).sum();
        let note = || Key::new(Mark::Note(LEFT_OUT), format!("{} left out", Count(left_out).of("sample")));
        let mut keys = Vec::from_iter((left_out > 0).then(note));
        keys.extend(all.iter().enumerate().map(|(number, curve)| {
            let name =
                if asked.counters.len() > 1 { name(curve, asked, &definitions) } else { owner(curve, asked) };
            Key::new(Mark::Line(colour(number)), name)
        }));
        let plot = self.surround.begin(ui, focus, "Counter plot", &keys);

        let lines: Vec<_> = all.iter().map(|curve| curves::corners(curve, plot.scale.span)).collect();
        let values = || lines.iter().flatten().flat_map(|corner| corner.values);
        let Some((low, high)) = values().reduce(f64::min).zip(values().reduce(f64::max)) else {
            match (definitions.counters.is_empty(), all.is_empty()) {
                (true, _) => plot.say(ui, NO_COUNTERS),
                _ if !is_current => {}
                (_, true) => plot.say(ui, "These ranks have no samples of this counter."),
                (_, false) => plot.say(ui, "There are no samples to draw in this window."),
            }
            return self.surround.finish(ui, &plot, is_current, focus);
        };
        // An axis that all but reaches zero reads better from there.
        let low = if low < 0.2 * high { low.min(0.0) } else { low };
        let (axis, unit) = (Axis::linear([low, high], plot.ys(), Unit::Plain), unit(asked, &definitions));
        plot.grid(&axis);
        plot.label(ui, &axis, &unit);
        for paint in [curves::paint_spread, curves::paint_line] {
            lines
                .iter()
                .enumerate()
                .for_each(|(number, corners)| paint(&plot, &axis, corners, colour(number)));
        }

        if let Some(pointer) = plot.pointer().filter(|_| is_current) {
            let corners =
                lines.iter().enumerate().flat_map(|(number, line)| line.iter().map(move |it| (number, it)));
            let points = corners.filter_map(|(number, corner)| {
                let place = corner.place(&plot, &axis);
                // Where shades overlap, the nearest mean decides.
                let distance =
                    corner.bar(&plot, &axis).distance_to_pos(pointer) + 0.1 * place.distance(pointer);
                Some((distance, number, place, corner.point?))
            });
            if let Some((_, number, place, point)) = points.min_by(|a, b| a.0.total_cmp(&b.0)) {
                plot.painter.circle(place, 3.5, palette.surface, (1.8, colour(number)));
                let title = (name(&all[number], asked, &definitions), colour(number));
                describe(&plot.response, |ui| tooltip(ui, title, point, &unit, plot.scale.span));
            }
        }
        self.surround.finish(ui, &plot, is_current, focus);
    }

    fn options(&self) -> Value {
        json!(self.options)
    }

    fn table(&self, focus: &Focus, _: Option<Versus>) -> Option<Table> {
        let (question, definitions) = (self.question.as_ref()?, &*focus.trace.catalog.definitions);
        let rows = self.curves.answer_to(question)?.iter().flat_map(|curve| {
            let names = [
                definitions[curve.counter].name.clone(),
                unit(question, definitions),
                owner(curve, question),
            ];
            curve.points.iter().map(move |point| {
                let times = [point.first, point.last].map(|time| json!(time.seconds()));
                let values = [point.least, point.mean, point.most].map(Value::from);
                let names = names.clone().map(Value::from);
                names.into_iter().chain(times).chain([json!(point.samples)]).chain(values).collect()
            })
        });
        let columns =
            ["counter", "unit", "processes", "first_s", "last_s", "samples", "minimum", "mean", "maximum"];
        Some(Table::new(&columns, rows))
    }
}

fn unit(question: &CounterCurves, definitions: &Definitions) -> String {
    let unit = question.counters.first().map_or("", |&counter| &definitions[counter].unit);
    match (printable(unit), question.rate) {
        (unit, false) => unit.into(),
        (unit, true) if unit.is_empty() || unit == Counter::COUNTS_ANEW => "per s".into(),
        (unit, true) => format!("{unit}/s"),
    }
}

fn owner(curve: &Curve, question: &CounterCurves) -> String {
    let noun = group_noun(&question.scope.choices.processes.level);
    match curve.groups[..] {
        [only] => question.scope.processes[only].name.clone(),
        _ => format!("{} together", Count(curve.groups.len() as u64).of(noun)),
    }
}

fn name(curve: &Curve, question: &CounterCurves, definitions: &Definitions) -> String {
    format!("{} · {}", printable(&definitions[curve.counter].name), owner(curve, question))
}

fn tooltip(
    ui: &mut Ui,
    (title, colour): (String, Color32),
    point: &CurvePoint,
    unit: &str,
    window: TimeSpan,
) {
    ui.horizontal(|ui| {
        widgets::swatch(ui, colour);
        ui.add(egui::Label::new(RichText::new(title).font(theme::bold(13.0))).truncate());
    });
    let figure = |value| format!("{} {unit}", in_full(value)).trim_end().to_owned();
    let when = if point.first == point.last {
        format!("at {}", Clock::for_view(window).print(point.first))
    } else {
        plot::from_to(TimeSpan::new(point.first, point.last))
    };
    if point.samples == 1 {
        ui.label(format!("{} {when}", figure(point.mean)));
    } else {
        let [least, mean] = [point.least, point.mean].map(in_full);
        ui.label(format!("Minimum {least}, mean {mean}, maximum {}", figure(point.most)));
        ui.weak(format!("{} {when}", Count(point.samples).of("sample")));
    }
}
