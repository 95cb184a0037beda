//! The charts that can be opened beside the event timeline.

mod choice;
mod frame;
mod functions;
mod matrix;
mod sizes;
mod strips;
mod unit;

use egui::Ui;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::frame::OpenChart;
use super::diagnosis::Assistant;
use super::focus::Focus;
use crate::analysis::{Diagnose, PathProfile};
use crate::query::{Breakdown, Comparison, CounterCurves, Occupancy, Peaks, Traffic, TrafficProfile};
use crate::remote::Question;
use crate::write::Table;

/// Run B, while the view compares. A profile's own `Focus` is run A.
#[derive(Clone, Copy)]
pub struct Versus<'a> {
    pub other: &'a Focus,
    pub shown: Comparison,
}

pub trait Chart {
    /// What stands in the chart's header, after its title.
    fn controls(&mut self, _ui: &mut Ui, _focus: &mut Focus) {}

    /// Charts on the time axis never get a `Versus`: each run has its own.
    fn show(&mut self, ui: &mut Ui, focus: &mut Focus, versus: Option<Versus>);

    /// Whether it can show more digits, or else fewer.
    fn can_change_digits(&self, _more: bool) -> bool {
        false
    }

    fn change_digits(&mut self, _more: bool) {}

    /// What [`ChartKind::make`] restores it from: an object that holds nothing particular to one trace.
    fn options(&self) -> Value;

    /// The figures that it shows; `None` until it has them.
    fn table(&self, focus: &Focus, versus: Option<Versus>) -> Option<Table>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum ChartKind {
    Functions,
    Messages,
    Collectives,
    Sizes,
    Quantitative,
    Qualitative,
    Counters,
    Assistant,
}

impl ChartKind {
    pub fn is_on_time_axis(self) -> bool {
        matches!(self, Self::Quantitative | Self::Qualitative | Self::Counters)
    }

    /// What it may take of a link for a move.
    pub fn budget(self) -> usize {
        match self {
            Self::Functions => Breakdown::BUDGET,
            Self::Messages | Self::Collectives => TrafficProfile::BUDGET,
            // Its bars are few.
            Self::Sizes => 0,
            Self::Quantitative => Occupancy::BUDGET,
            Self::Qualitative => Peaks::BUDGET,
            Self::Counters => CounterCurves::BUDGET,
            Self::Assistant => Diagnose::BUDGET + PathProfile::BUDGET,
        }
    }

    /// `options` is an object, in which any key may be missing.
    fn make(self, options: Value) -> serde_json::Result<Box<dyn Chart>> {
        Ok(match self {
            Self::Functions => Box::new(functions::ProfileTable::new(serde_json::from_value(options)?)),
            Self::Messages => Box::new(matrix::MatrixChart::new(Traffic::Messages, options)?),
            Self::Collectives => Box::new(matrix::MatrixChart::new(Traffic::Collectives, options)?),
            Self::Sizes => Box::new(sizes::SizeHistogram::new(options)?),
            Self::Assistant => Box::new(Assistant::new(options)?),
            Self::Quantitative => Box::new(strips::QuantitativeTimeline::new(options)?),
            Self::Qualitative => Box::new(strips::QualitativeTimeline::new(options)?),
            Self::Counters => Box::new(strips::CounterTimeline::new(options)?),
        })
    }
}
