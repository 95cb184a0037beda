//! Figures and names as people read them, the same in the window and the terminal.

use std::borrow::Cow;
use std::fmt;

/// A size that prints with a decimal unit: `30.1 MB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ByteSize(pub u64);

impl fmt::Display for ByteSize {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bytes = self.0 as f64;
        let text = match self.0 {
            0..1_000 => format!("{} B", self.0),
            1_000..999_500 => three_digits(bytes / 1e3, "kB"),
            999_500..999_500_000 => three_digits(bytes / 1e6, "MB"),
            999_500_000..999_500_000_000 => three_digits(bytes / 1e9, "GB"),
            _ => three_digits(bytes / 1e12, "TB"),
        };
        out.pad(&text)
    }
}

/// A number that prints with thousands separated: `1,234,567`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Count(pub u64);

impl Count {
    /// The number with its noun: `1 rank`, `1,024 ranks`.
    pub fn of(self, noun: &str) -> String {
        format!("{self} {noun}{}", if self.0 == 1 { "" } else { "s" })
    }
}

impl fmt::Display for Count {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = self.0.to_string();
        for position in (1..text.len()).rev().skip(2).step_by(3) {
            text.insert(position, ',');
        }
        out.pad(&text)
    }
}

pub(super) fn three_digits(value: f64, unit: &str) -> String {
    let decimals = match value.abs() {
        ..9.995 => 2,
        ..99.95 => 1,
        _ => 0,
    };
    format!("{value:.decimals$} {unit}")
}

/// `text` with its control characters spelled out, so that a name from a trace cannot steer a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return Cow::Borrowed(text);
    }
    text.chars()
        .map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}

/// Ascending numbers as a short list of runs: `1–3, 7`.
pub fn number_runs(ascending: impl IntoIterator<Item = u32>) -> String {
    const MOST_RUNS: usize = 8;
    let mut runs: Vec<(u32, u32)> = Vec::new();
    for number in ascending {
        match runs.last_mut() {
            Some((_, last)) if number.checked_sub(1) == Some(*last) => *last = number,
            _ => runs.push((number, number)),
        }
    }
    let spell = |&(first, last): &(u32, u32)| {
        if first == last { first.to_string() } else { format!("{first}–{last}") }
    };
    let listed = runs.iter().take(MOST_RUNS).map(spell).collect::<Vec<_>>().join(", ");
    if runs.len() > MOST_RUNS { listed + ", …" } else { listed }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_are_short_and_grouped() {
        assert_eq!(
            [0, 999, 1_000, 1_234_567].map(|n| Count(n).to_string()),
            ["0", "999", "1,000", "1,234,567"]
        );
        assert_eq!([8, 999_999, 30_083_848].map(|n| ByteSize(n).to_string()), ["8 B", "1.00 MB", "30.1 MB"]);
        assert_eq!(number_runs([1, 2, 3, 7]), "1–3, 7");
    }

    #[test]
    fn escapes_are_spelled_out() {
        assert_eq!(printable("a\x1b[2J\nü"), "a\\u{1b}[2J\\nü");
    }
}
