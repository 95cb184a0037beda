//! From a cell's figures to the one value that is shown, and from values to text.

use egui::{Grid, RichText, Ui};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::counts::Both;
use crate::model::{ByteSize, Count, Nanos};
use crate::query::{Attribute, AttributeUnit, Comparison, Traffic};
use crate::ui::charts::choice::key_of;
use crate::ui::charts::unit::Unit;
use crate::ui::theme;

pub const NO_VALUE: &str = "–";

/// How many significant digits a value has.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "u8")]
pub struct Digits(u8);

impl Default for Digits {
    fn default() -> Self {
        Self(3)
    }
}

impl TryFrom<u8> for Digits {
    type Error = &'static str;

    fn try_from(digits: u8) -> Result<Self, Self::Error> {
        [3, 6, 9].contains(&digits).then_some(Self(digits)).ok_or("digits must be 3, 6 or 9")
    }
}

impl Digits {
    pub fn changed(self, more: bool) -> Self {
        Self::try_from(if more { self.0 + 3 } else { self.0 - 3 }).unwrap_or(self)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Reading {
    pub attribute: Attribute,
    pub digits: Digits,
    /// `None` unless runs are compared.
    pub shown: Option<Comparison>,
}

impl Reading {
    pub fn diverges(self) -> bool {
        matches!(self.shown, Some(Comparison::Difference | Comparison::Ratio))
    }

    /// Leaves out the run that is not shown.
    pub fn seen(self, [a, b]: Both) -> Both {
        match self.shown {
            None | Some(Comparison::A) => [a, None],
            Some(Comparison::B) => [None, b],
            Some(_) => [a, b],
        }
    }

    pub fn of(self, cell: Both) -> Option<f64> {
        let [a, b] = self.seen(cell);
        let either = a.or(b)?;
        let Some(shown) = self.shown.filter(|_| self.diverges()) else { return either.value(self.attribute) };
        // A run without events has a sum, but no minimum.
        let absent = self.attribute.is_sum().then_some(0.0);
        let [a, b] = [a, b].map(|run| run.map_or(absent, |figures| figures.value(self.attribute)));
        shown.of(a?, b?)
    }

    pub fn print(self, value: Option<f64>) -> String {
        let Some(value) = value else { return NO_VALUE.into() };
        let sign = match value {
            ..0.0 => "−",
            _ if value > 0.0 && self.shown == Some(Comparison::Difference) => "+",
            _ => "",
        };
        format!("{sign}{}", self.print_size(value.abs()))
    }

    pub fn print_size(self, size: f64) -> String {
        if self.digits == Digits::default() {
            return self.print_short(size);
        }
        let print = |unit: Unit| unit.print(size, self.digits.0.into());
        match self.attribute.unit() {
            _ if self.shown == Some(Comparison::Ratio) => print(Unit::Plain) + "×",
            AttributeUnit::Seconds => print(Unit::Seconds),
            AttributeUnit::BytesPerSecond => print(Unit::BytesPerSecond),
            AttributeUnit::Bytes => print(Unit::Bytes),
            AttributeUnit::Events if size.fract() != 0.0 => print(Unit::Plain),
            AttributeUnit::Events => self.print_short(size),
        }
    }

    /// For where there is no room for more than the usual digits.
    pub fn short(self) -> Self {
        Self { digits: Digits::default(), ..self }
    }

    fn print_short(self, size: f64) -> String {
        match self.attribute.unit() {
            _ if self.shown == Some(Comparison::Ratio) => match size {
                100.0.. => format!("{}×", Count(size.round() as u64)),
                _ if size > 0.0 && size < 0.1 => format!("{size:.*}×", (1.0 - size.log10().floor()) as usize),
                _ => format!("{size:.2}×"),
            },
            AttributeUnit::Seconds => Nanos((size * 1e9).round() as i64).to_string(),
            AttributeUnit::BytesPerSecond => format!("{}/s", ByteSize(size.round() as u64)),
            AttributeUnit::Bytes => ByteSize(size.round() as u64).to_string(),
            AttributeUnit::Events if size < 100.0 && size.fract() != 0.0 => format!("{size:.1}"),
            AttributeUnit::Events => Count(size.round() as u64).to_string(),
        }
    }

    fn alone(self, run: Comparison) -> Self {
        Self { shown: Some(run), ..self }
    }

    /// The columns of a table for [`Self::data`].
    pub fn data_columns(self) -> Vec<String> {
        let unit = match self.attribute.unit() {
            AttributeUnit::Seconds => "_s",
            AttributeUnit::BytesPerSecond => "_bytes_per_s",
            AttributeUnit::Bytes => "_bytes",
            AttributeUnit::Events => "",
        };
        let name = key_of(self.attribute) + unit;
        let compared = self.shown.filter(|_| self.diverges()).map(key_of);
        match self.shown {
            None => vec![name],
            Some(_) => [format!("a_{name}"), format!("b_{name}")].into_iter().chain(compared).collect(),
        }
    }

    pub fn data(self, cell: Both) -> Vec<Value> {
        let readings = match self.shown {
            None => vec![self],
            Some(_) => {
                let runs = [Comparison::A, Comparison::B].map(|run| self.alone(run));
                runs.into_iter().chain(self.diverges().then_some(self)).collect()
            }
        };
        let is_whole = matches!(self.attribute.unit(), AttributeUnit::Bytes | AttributeUnit::Events);
        let datum = |reading: Self| match reading.of(cell) {
            Some(value) if is_whole && reading.shown != Some(Comparison::Ratio) => (value as i64).into(),
            value => value.into(),
        };
        readings.into_iter().map(datum).collect()
    }

    /// Everything that is known of a cell, for a tooltip.
    pub fn describe(self, ui: &mut Ui, traffic: Traffic, cell: Both) {
        let runs = &[Comparison::A, Comparison::B][..if self.shown.is_some() { 2 } else { 1 }];
        let mut lines: Vec<(&str, Vec<String>)> = Vec::new();
        for attribute in traffic.attributes() {
            let readings = || runs.iter().map(|&run| Self { attribute, ..self.alone(run) });
            if readings().any(|reading| reading.of(cell).is_some()) {
                lines.push((attribute.label(), readings().map(|it| it.print(it.of(cell))).collect()));
            }
        }
        let some = cell.map(|run| run.map_or([0; 2], |figures| [figures.one_ended, figures.tagged]));
        for (kind, label) in ["One-ended, without time", "Tagged"].into_iter().enumerate() {
            if some.iter().any(|run| run[kind] > 0) {
                lines.push((
                    label,
                    some[..runs.len()].iter().map(|run| Count(run[kind]).to_string()).collect(),
                ));
            }
        }
        if lines.is_empty() {
            return;
        }
        if runs.len() > 1 {
            lines.insert(0, ("", runs.iter().map(|run| run.label().into()).collect()));
        }
        facts(ui, "figures", lines);
    }
}

pub fn title(ui: &mut Ui, text: &str) {
    ui.label(RichText::new(text).font(theme::bold(13.0)));
}

pub fn facts(ui: &mut Ui, name: &str, lines: impl IntoIterator<Item = (&'static str, Vec<String>)>) {
    Grid::new(name).min_row_height(15.0).spacing([14.0, 2.0]).show(ui, |ui| {
        for (label, figures) in lines {
            ui.weak(label);
            figures.into_iter().for_each(|figure| _ = ui.label(figure));
            ui.end_row();
        }
    });
}
