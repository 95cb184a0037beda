//! The profile's columns: what each works out of a row, and how it prints.

use std::collections::BTreeSet;

use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

use crate::model::{Count, FunctionId, Nanos};
use crate::query::{Comparison, ProfileRow, ShownFunction, Spread, Totals};
use crate::ui::charts::choice::key_of;
use crate::ui::figures::percent;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Column {
    Name,
    SelfTime,
    Share,
    Mean,
    Minimum,
    Maximum,
    Imbalance,
    TotalTime,
    Calls,
    SelfPerCall,
    TotalPerCall,
    Processes,
    SelfPerProcess,
    TotalPerProcess,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    #[default]
    Seconds,
    Percent,
}

/// What a column's numbers are.
#[derive(Clone, Copy, PartialEq)]
pub enum Quantity {
    Nanoseconds,
    Fraction,
    Number,
}

use Column::*;

impl Column {
    /// From the left.
    pub const FIGURES: [Self; 13] = [
        SelfTime,
        Share,
        Mean,
        Minimum,
        Maximum,
        Imbalance,
        TotalTime,
        Calls,
        SelfPerCall,
        TotalPerCall,
        Processes,
        SelfPerProcess,
        TotalPerProcess,
    ];
    pub const OF_SPREAD: [Self; 4] = [Imbalance, Maximum, Mean, Minimum];
    pub const OF_PROCESSES: [Self; 3] = [Processes, SelfPerProcess, TotalPerProcess];

    /// Title, name in a file, and width.
    fn facts(self) -> (&'static str, &'static str, f32) {
        match self {
            Name => ("Function", "function", 0.0),
            SelfTime => ("Self time", "self", 82.0),
            Share => ("Share", "share", 72.0),
            Mean => ("Mean", "mean", 78.0),
            Minimum => ("Minimum", "minimum", 80.0),
            Maximum => ("Maximum", "maximum", 82.0),
            Imbalance => ("Imbalance", "imbalance", 84.0),
            TotalTime => ("Total time", "total", 84.0),
            Calls => ("Calls", "calls", 108.0),
            SelfPerCall => ("Self per call", "self_per_call", 98.0),
            TotalPerCall => ("Total per call", "total_per_call", 102.0),
            Processes => ("Processes", "processes", 86.0),
            SelfPerProcess => ("Self per process", "self_per_process", 120.0),
            TotalPerProcess => ("Total per process", "total_per_process", 126.0),
        }
    }

    pub fn title(self) -> &'static str {
        self.facts().0
    }

    pub fn width(self) -> f32 {
        self.facts().2
    }

    pub fn quantity(self, unit: Unit) -> Quantity {
        match (self, unit) {
            (Name | Calls | Processes, _) => Quantity::Number,
            (SelfPerCall | TotalPerCall, _) => Quantity::Nanoseconds,
            (Share | Imbalance, _) | (_, Unit::Percent) => Quantity::Fraction,
            (_, Unit::Seconds) => Quantity::Nanoseconds,
        }
    }

    /// `whole` is the time that shares are shares of.
    pub fn value(self, row: &ProfileRow, whole: Nanos, unit: Unit) -> Option<f64> {
        let Totals { calls, self_time, total_time, processes, .. } = row.totals;
        let per = |time: Nanos, count: u64| (count > 0).then(|| time.0 as f64 / count as f64);
        let mean = |spread: Spread| self_time.0 as f64 / f64::from(spread.groups.max(1));
        let is_root = row.subject.function() == Some(ShownFunction::One(FunctionId::USER_CODE));
        let time = match self {
            Name => return None,
            Calls => return (calls > 0 || !is_root).then_some(calls as f64),
            Processes => return Some(processes.into()),
            Imbalance => {
                return row.spread.filter(|it| it.most.0 > 0).map(|it| 1.0 - mean(it) / it.most.0 as f64);
            }
            SelfTime | Share => self_time.0 as f64,
            TotalTime => total_time.0 as f64,
            Mean => mean(row.spread?),
            Minimum => row.spread?.least.0 as f64,
            Maximum => row.spread?.most.0 as f64,
            SelfPerCall => per(self_time, calls)?,
            TotalPerCall => per(total_time, calls)?,
            SelfPerProcess => per(self_time, processes.into())?,
            TotalPerProcess => per(total_time, processes.into())?,
        };
        Some(if self.quantity(unit) == Quantity::Fraction { time / whole.0.max(1) as f64 } else { time })
    }

    /// How much of the column's bar is tagged.
    pub fn tagged_part(self, totals: &Totals) -> f32 {
        match self {
            SelfTime | Share => totals.tagged_time.share_of(totals.self_time) as f32,
            Calls => totals.tagged_calls as f32 / totals.calls.max(1) as f32,
            _ => totals.is_tagged().into(),
        }
    }

    /// Its name in a file, and what its values are divided by there.
    pub fn heading(self, unit: Unit, shown: Option<Comparison>) -> (String, f64) {
        let run = match shown {
            None => "",
            Some(Comparison::A) => "_a",
            Some(Comparison::B) => "_b",
            Some(Comparison::Difference) => "_difference",
            Some(Comparison::Ratio) => return (format!("{}_ratio", self.facts().1), 1.0),
        };
        let (suffix, divisor) = match self.quantity(unit) {
            Quantity::Nanoseconds => ("_s", 1e9),
            Quantity::Fraction => ("_percent", 0.01),
            Quantity::Number => ("", 1.0),
        };
        (format!("{}{run}{suffix}", self.facts().1), divisor)
    }
}

impl Quantity {
    pub fn print(self, value: f64, shown: Comparison) -> String {
        let size = value.abs();
        let plain = match self {
            Self::Nanoseconds => Nanos(size.round() as i64).to_string(),
            Self::Fraction => percent(size),
            Self::Number => Count(size as u64).to_string(),
        };
        let sign = if value > 0.0 {
            "+"
        } else if value < 0.0 {
            "−"
        } else {
            ""
        };
        match shown {
            Comparison::A | Comparison::B => plain,
            Comparison::Difference if self == Self::Fraction => format!("{sign}{:.1} pp", size * 100.0),
            Comparison::Difference => format!("{sign}{plain}"),
            Comparison::Ratio if value > 0.0 && value < 0.005 => "< 0.01×".into(),
            Comparison::Ratio => format!("{value:.*}×", if value < 100.0 { 2 } else { 0 }),
        }
    }
}

/// Kept as their names with commas between.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Columns(pub BTreeSet<Column>);

impl Default for Columns {
    fn default() -> Self {
        Self([SelfTime, Share, TotalTime, Calls, SelfPerCall].into())
    }
}

impl TryFrom<String> for Columns {
    type Error = serde::de::value::Error;

    fn try_from(names: String) -> Result<Self, Self::Error> {
        let names = names.split(',').map(str::trim).filter(|name| !name.is_empty());
        names.map(|name| Column::deserialize(name.into_deserializer())).collect::<Result<_, _>>().map(Self)
    }
}

impl From<Columns> for String {
    fn from(Columns(columns): Columns) -> Self {
        columns.into_iter().map(key_of).collect::<Vec<_>>().join(",")
    }
}
