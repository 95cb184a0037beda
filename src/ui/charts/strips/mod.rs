//! The charts that lie under the event timeline and share its time axis.

mod axis;
mod counters;
mod curves;
mod layers;
mod legend;
mod plot;
mod qualitative;
mod quantitative;

use serde::{Deserialize, Deserializer};
use serde_json::Value;

pub use self::counters::CounterTimeline;
pub use self::qualitative::QualitativeTimeline;
pub use self::quantitative::QuantitativeTimeline;

/// For names in a widget that takes its width from them. Long ones often differ only at the end.
fn shortened(name: &str) -> String {
    const KEPT: usize = 16;
    let letters: Vec<char> = name.chars().collect();
    if letters.len() <= 2 * KEPT + 1 {
        return name.into();
    }
    letters[..KEPT].iter().chain(&['…']).chain(&letters[letters.len() - KEPT..]).collect()
}

fn text_of(value: Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

/// An option that lists names may be set to a single one.
fn names<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    Ok(match Value::deserialize(input)? {
        Value::Array(names) => names.into_iter().map(text_of).collect(),
        name => vec![text_of(name)],
    })
}
