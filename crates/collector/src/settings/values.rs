//! The words of a line, and the kinds of value that they spell. An error is a phrase for the user.

use std::ops::Range;
use std::str::FromStr;
use std::time::Duration;

use super::{Depth, MAX_FRAMES};

/// Splits at white space, up to a word that begins with `#`. Quotes protect both, and within them `""` is a
/// quote.
pub fn words(line: &str) -> Result<Vec<String>, String> {
    let (mut words, mut word, mut is_quoted) = (Vec::new(), None::<String>, false);
    let mut characters = line.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '"' if !(is_quoted && characters.next_if_eq(&'"').is_some()) => {
                is_quoted = !is_quoted;
                word.get_or_insert_default();
            }
            '#' if word.is_none() => break,
            _ if character.is_whitespace() && !is_quoted => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    if is_quoted { Err("a quote is not closed".into()) } else { Ok(words) }
}

/// The reverse of [`words`], for one word. A line cannot hold a line break.
pub fn quoted(word: &str) -> String {
    if !word.is_empty() && !word.contains(|it: char| it.is_whitespace() || it == '"' || it == '#') {
        return word.into();
    }
    format!("\"{}\"", word.replace('"', "\"\"").replace(['\n', '\r'], " "))
}

/// The user's text, fit for a terminal.
pub fn shown(text: &str) -> String {
    format!("{:?}", text.chars().take(60).collect::<String>())
}

pub fn canonical(name: &str) -> String {
    name.to_ascii_uppercase().replace('_', "-")
}

pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> &'a str {
    let word: String = canonical(word).chars().take(60).collect();
    let distance = |name: &&str| (1e6 * (1.0 - strsim::normalized_damerau_levenshtein(&word, name))) as u32;
    known.into_iter().min_by_key(distance).unwrap_or_default()
}

pub fn one(words: &[String]) -> Result<&str, String> {
    match words {
        [word] => Ok(word),
        [] => Err("the value is missing".into()),
        _ => Err(format!("{} is more than one value (quotes protect spaces)", shown(&words.join(" ")))),
    }
}

pub fn choice<T: Copy>(word: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(word.trim()));
    found.map(|&(_, value)| value).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
        format!("{} is none of {} (the nearest is {})", shown(word), names.join(", "), nearest(word, names))
    })
}

pub fn switch(word: &str) -> Result<bool, String> {
    let (on, off) =
        (["ON", "TRUE", "YES", "1"].map(|it| (it, true)), ["OFF", "FALSE", "NO", "0"].map(|it| (it, false)));
    choice(word, &[on, off].concat())
}

/// The directive alone means on.
pub fn boolean(words: &[String]) -> Result<bool, String> {
    if words.is_empty() { Ok(true) } else { switch(one(words)?) }
}

pub fn number<T: FromStr>(word: &str) -> Result<T, String> {
    word.trim().parse().map_err(|_| format!("{} is not a whole number from 0 up", shown(word)))
}

/// The words as one, for values in which spaces may surround the punctuation or precede a unit.
fn joined(words: &[String]) -> Result<String, String> {
    let text = words.join(" ");
    let parts: Vec<_> = text.split_whitespace().collect();
    let is_two_numbers = |pair: &[&str]| {
        pair[0].ends_with(|it: char| it.is_ascii_alphanumeric())
            && pair[1].starts_with(|it: char| it.is_ascii_digit())
    };
    if parts.windows(2).any(is_two_numbers) {
        return Err(format!("{} is more than one value", shown(&text)));
    }
    Ok(parts.concat().to_ascii_lowercase())
}

/// A number, then one of the units, which is worth its factor.
fn quantity(text: &str, units: &[(&str, f64)]) -> Option<f64> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let (_, factor) = units.iter().find(|(unit, _)| *unit == &text[number.len()..])?;
    Some(number.parse::<f64>().ok().filter(|number| *number >= 0.0)? * factor)
}

pub fn size(words: &[String]) -> Result<usize, String> {
    const K: f64 = 1024.0;
    let (text, mega, giga) = (joined(words)?, K * K, K * K * K);
    let units =
        [("", 1.0), ("b", 1.0), ("k", K), ("kb", K), ("m", mega), ("mb", mega), ("g", giga), ("gb", giga)];
    let bytes = quantity(&text, &units).map(|bytes| bytes as usize).filter(|&bytes| bytes > 0);
    bytes.ok_or_else(|| format!("{} is not a size such as 65536, 64KB or 1MB", shown(&text)))
}

fn time(text: &str) -> Result<Duration, String> {
    let short = [("c", 1e-6), ("us", 1e-6), ("l", 1e-3), ("ms", 1e-3), ("", 1.0), ("s", 1.0)];
    let long = [("m", 60.0), ("min", 60.0), ("h", 3600.0), ("d", 86_400.0), ("w", 604_800.0)];
    let units = [&short[..], &long].concat();
    let seconds: Option<f64> = text.replace("e+", "e").split('+').map(|term| quantity(term, &units)).sum();
    // A century is for ever, and still fits a count of nanoseconds.
    let time = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds.min(3e9)).ok());
    time.ok_or_else(|| format!("{} is not a time such as 90, 1.5s, 500l or 2m+30s", shown(text)))
}

pub fn period(words: &[String]) -> Result<Duration, String> {
    Some(time(&joined(words)?)?).filter(|time| !time.is_zero()).ok_or_else(|| "the time is zero".into())
}

/// Sorted, with those that touch made one.
pub fn windows(words: &[String]) -> Result<Vec<Range<Duration>>, String> {
    let window = |text: &str| {
        let wrong = |what| format!("{} {what}", shown(text));
        let (from, to) = text.split_once(':').ok_or_else(|| wrong("is not FROM:TO"))?;
        Some(time(from)?..time(to)?)
            .filter(|it| !it.is_empty())
            .ok_or_else(|| wrong("does not end after it begins"))
    };
    let mut windows: Vec<_> =
        joined(words)?.trim_end_matches(',').split(',').map(window).collect::<Result<_, _>>()?;
    windows.sort_by_key(|window| window.start);
    windows.dedup_by(|later, earlier| {
        let touches = later.start <= earlier.end;
        if touches {
            earlier.end = earlier.end.max(later.end);
        }
        touches
    });
    Ok(windows)
}

/// `FRAMES` or `SKIP:FRAMES`.
pub fn frames(text: &str) -> Option<Depth> {
    let (skip, count) = text.split_once(':').unwrap_or(("0", text));
    let frames = |number: &str| number.parse().ok().filter(|&frames| frames <= MAX_FRAMES);
    Some(Depth::Frames { skip: frames(skip)?, count: frames(count)? })
}

pub fn depth(words: &[String]) -> Result<Depth, String> {
    let text = joined(words)?;
    let switched = boolean(words).ok().map(|is_on| Depth::Frames { skip: 0, count: is_on.into() });
    frames(&text).or(switched).ok_or_else(|| {
        format!("{} is not ON, OFF, FRAMES or SKIP:FRAMES with numbers up to {MAX_FRAMES}", shown(&text))
    })
}
