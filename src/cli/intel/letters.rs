//! The letters that choose the fields of `--cli`'s lines. For times, capitals are ticks and small letters seconds.

use serde_json::Value;

use crate::model::Nanos;
use crate::query::{Attribute, Extremes, Totals, TrafficFigures};

pub const FUNCTIONS: &str = "TtFfGgNnEeIiSs";
pub const MESSAGES: &str = "12DdUuXxIiAaVvKkLlNn";
pub const COLLECTIVES: &str = "12DdUuXxIiAaVvKkLlWwYyZzNn";

/// A parser for clap.
pub fn among(known: &'static str) -> impl Fn(&str) -> Result<String, String> + Clone {
    move |letters| match letters.chars().find(|&letter| !known.contains(letter)) {
        None if !letters.is_empty() => Ok(letters.to_owned()),
        _ => Err(format!("the letters are {known}")),
    }
}

fn time(letter: char, time: Nanos) -> Value {
    if letter.is_ascii_uppercase() { time.0.into() } else { time.seconds().into() }
}

pub fn of_function(letter: char, (group, members): (&str, usize), function: &str, totals: &Totals) -> Value {
    match letter.to_ascii_lowercase() {
        't' => group.into(),
        'f' => function.into(),
        'g' => members.into(),
        'n' => totals.calls.into(),
        'e' => time(letter, totals.self_time),
        'i' => time(letter, totals.total_time),
        // The id of a source location, of which a row has no single one.
        _ => 0.into(),
    }
}

/// What a cell lacks, such as the rate of messages that took no time, is 0.
pub fn of_traffic(letter: char, labels: &[Value; 2], figures: &TrafficFigures) -> Value {
    let extremes: Extremes = figures.extremes.as_deref().copied().unwrap_or_default();
    let rate = |attribute| {
        let per_second = figures.value(attribute).unwrap_or(0.0);
        (if letter.is_ascii_uppercase() { per_second / 1e9 } else { per_second }).into()
    };
    let times = extremes.time.unwrap_or_default();
    let [sent, received] = [extremes.bytes_sent, extremes.bytes_received].map(Option::unwrap_or_default);
    match letter.to_ascii_lowercase() {
        '1' => labels[0].clone(),
        '2' => labels[1].clone(),
        'd' => time(letter, figures.total_time),
        'u' => time(letter, times[0]),
        'x' => time(letter, times[1]),
        'i' => rate(Attribute::MinRate),
        'a' => rate(Attribute::MaxRate),
        'v' => figures.bytes_sent.into(),
        'k' => sent[0].into(),
        'l' => sent[1].into(),
        'w' => figures.bytes_received.into(),
        'y' => received[0].into(),
        'z' => received[1].into(),
        _ => figures.count.into(),
    }
}

/// Whether any letter asks for more than the index's sums.
pub fn need_extremes(letters: &str) -> bool {
    letters.contains(|letter: char| "uxiaklyz".contains(letter.to_ascii_lowercase()))
}
