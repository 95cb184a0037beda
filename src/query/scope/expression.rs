//! The syntax of Intel's filter expressions. [`predicates`](super::predicates) gives the words their meaning.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::model::{Nanos, printable};

const DEEPEST: u32 = 100;

/// Prints as the reason, then the expression, then a mark under the place.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct ExpressionError {
    pub reason: String,
    pub expression: String,
    /// Bytes of `expression`; empty at its end.
    pub place: Range<usize>,
}

impl fmt::Display for ExpressionError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = |text: &str| printable(&text.replace(char::is_whitespace, " ")).into_owned();
        let width = |bytes: Range<usize>| line(&self.expression[bytes]).chars().count();
        let mark = " ".repeat(width(0..self.place.start)) + &"^".repeat(width(self.place.clone()).max(1));
        write!(out, "{}\n    {}\n    {mark}", printable(&self.reason), line(&self.expression))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Rule<T> {
    Always(bool),
    Test(T),
    Not(Box<Self>),
    /// `&&` and `||` bind alike, from left to right.
    Chain(Box<Self>, Vec<(Join, Self)>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Join {
    And,
    Or,
}

impl<T> Rule<T> {
    #[inline]
    pub fn holds(&self, passes: &impl Fn(&T) -> bool) -> bool {
        match self {
            Self::Always(outcome) => *outcome,
            Self::Test(test) => passes(test),
            Self::Not(rule) => !rule.holds(passes),
            Self::Chain(first, rest) => {
                rest.iter().fold(first.holds(passes), |so_far, (join, rule)| match join {
                    Join::And => so_far && rule.holds(passes),
                    Join::Or => so_far || rule.holds(passes),
                })
            }
        }
    }

    pub fn any(&self, is_meant: &impl Fn(&T) -> bool) -> bool {
        match self {
            Self::Always(_) => false,
            Self::Test(test) => is_meant(test),
            Self::Not(rule) => rule.any(is_meant),
            Self::Chain(first, rest) => {
                first.any(is_meant) || rest.iter().any(|(_, rule)| rule.any(is_meant))
            }
        }
    }

    /// The outcome, if it does not depend on the tests that `passes` leaves open.
    pub fn decide(&self, passes: &impl Fn(&T) -> Option<bool>) -> Option<bool> {
        match self {
            Self::Always(outcome) => Some(*outcome),
            Self::Test(test) => passes(test),
            Self::Not(rule) => rule.decide(passes).map(|outcome| !outcome),
            Self::Chain(first, rest) => rest.iter().fold(first.decide(passes), |so_far, (join, rule)| {
                let (settles, next) = (Some(*join == Join::Or), rule.decide(passes));
                if so_far == settles || next == settles { settles } else { so_far.and(next) }
            }),
        }
    }
}

/// `start:stop:step`, with `stop` included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Triplet {
    start: u64,
    stop: u64,
    step: u64,
}

/// A set of numbers, written as a list of numbers and triplets: `0, 4:7, 8::2`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Numbers(pub(super) Vec<Triplet>);

impl Numbers {
    pub fn of(numbers: impl IntoIterator<Item = u64>) -> Self {
        let mut runs: Vec<Triplet> = Vec::new();
        for number in numbers {
            match runs.last_mut() {
                Some(run) if run.stop.checked_add(1) == Some(number) => run.stop = number,
                _ => runs.push(Triplet { start: number, stop: number, step: 1 }),
            }
        }
        Self(runs)
    }

    #[inline]
    pub fn hold(&self, number: u64) -> bool {
        self.0.iter().any(|&Triplet { start, stop, step }| {
            (start..=stop).contains(&number) && (step == 1 || (number - start).is_multiple_of(step))
        })
    }
}

impl fmt::Display for Numbers {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spell = |&Triplet { start, stop, step }: &Triplet| {
            let end = if stop == u64::MAX { String::new() } else { stop.to_string() };
            match step {
                _ if start == stop => start.to_string(),
                1 => format!("{start}:{end}"),
                _ => format!("{start}:{end}:{step}"),
            }
        };
        out.write_str(&self.0.iter().map(spell).collect::<Vec<_>>().join(", "))
    }
}

impl From<Numbers> for String {
    fn from(numbers: Numbers) -> Self {
        numbers.to_string()
    }
}

impl TryFrom<String> for Numbers {
    type Error = ExpressionError;

    fn try_from(text: String) -> Result<Self, ExpressionError> {
        let mut parser = Parser::new(&text);
        let items = if parser.is_done() { Vec::new() } else { parser.list(Unit::None)? };
        if !parser.is_done() {
            return Err(parser.expected("a comma"));
        }
        parser.numbers(&items)
    }
}

/// `name` as an item of a list.
pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\""))
}

/// What the numbers of a list may be followed by.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unit {
    None,
    Time,
}

pub(super) struct Item {
    pub place: Range<usize>,
    pub value: Value,
}

pub(super) enum Value {
    Numbers(Triplet),
    Name(String),
}

pub(super) struct Parser<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut parser = Self { text, at: 0 };
        parser.skip(0);
        parser
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn skip(&mut self, bytes: usize) {
        let is_blank = |c: char| c.is_whitespace() || c == '\u{feff}';
        self.at = self.text.len() - self.rest()[bytes..].trim_start_matches(is_blank).len();
    }

    pub fn is_done(&self) -> bool {
        self.rest().is_empty()
    }

    pub fn error(&self, place: Range<usize>, reason: impl Into<String>) -> ExpressionError {
        ExpressionError { reason: reason.into(), expression: self.text.into(), place }
    }

    pub fn expected(&self, what: &str) -> ExpressionError {
        let length = self.next_word().len().max(self.rest().chars().next().map_or(0, char::len_utf8));
        self.error(self.at..self.at + length, format!("expected {what}"))
    }

    pub fn takes(&mut self, sign: &str) -> bool {
        let found = self.rest().starts_with(sign);
        if found {
            self.skip(sign.len());
        }
        found
    }

    pub fn take(&mut self, sign: &str) -> Result<(), ExpressionError> {
        if self.takes(sign) { Ok(()) } else { Err(self.expected(&format!("'{sign}'"))) }
    }

    fn next_word(&self) -> &'a str {
        let is_inside = |c: char| c.is_alphanumeric() || "_.@*".contains(c);
        self.rest().split(|c| !is_inside(c)).next().unwrap_or_default()
    }

    pub fn word(&mut self, what: &str) -> Result<(&'a str, Range<usize>), ExpressionError> {
        let (word, start) = (self.next_word(), self.at);
        if word.is_empty() {
            return Err(self.expected(what));
        }
        self.skip(word.len());
        Ok((word, start..start + word.len()))
    }

    /// `test` is given a predicate's name and its place, and reads what follows.
    pub fn rule<T>(
        &mut self,
        test: &impl Fn(&mut Self, &str, Range<usize>) -> Result<T, ExpressionError>,
        depth: u32,
    ) -> Result<Rule<T>, ExpressionError> {
        let (first, mut rest) = (self.term(test, depth)?, Vec::new());
        while let Some((_, join)) =
            [("&&", Join::And), ("||", Join::Or)].into_iter().find(|(sign, _)| self.takes(sign))
        {
            rest.push((join, self.term(test, depth)?));
        }
        if !self.takes(")") {
            return Err(self.expected("'&&', '||' or ')'"));
        }
        Ok(if rest.is_empty() { first } else { Rule::Chain(Box::new(first), rest) })
    }

    fn term<T>(
        &mut self,
        test: &impl Fn(&mut Self, &str, Range<usize>) -> Result<T, ExpressionError>,
        depth: u32,
    ) -> Result<Rule<T>, ExpressionError> {
        if depth > DEEPEST {
            return Err(self.error(self.at..self.at, format!("expressions nest at most {DEEPEST} deep")));
        }
        if self.takes("!") {
            return Ok(Rule::Not(Box::new(self.term(test, depth + 1)?)));
        }
        if self.takes("(") {
            return self.rule(test, depth + 1);
        }
        let (word, place) = self.word("a predicate, '!' or '('")?;
        match word.to_ascii_lowercase().as_str() {
            "all" => Ok(Rule::Always(true)),
            "none" => Ok(Rule::Always(false)),
            predicate => test(self, predicate, place).map(Rule::Test),
        }
    }

    pub fn list(&mut self, unit: Unit) -> Result<Vec<Item>, ExpressionError> {
        let mut items = Vec::new();
        while items.is_empty() || self.takes(",") {
            let start = self.at;
            let value = match self.rest().chars().next() {
                Some('"') => Value::Name(self.quoted_name()?),
                Some('0'..='9') => Value::Numbers(self.triplet(unit)?),
                _ => Value::Name(self.word("a number, a range such as 4:7, or a name")?.0.into()),
            };
            items.push(Item { place: start..self.text[..self.at].trim_end().len(), value });
        }
        Ok(items)
    }

    /// For a list in which names have no meaning.
    pub fn numbers(&self, items: &[Item]) -> Result<Numbers, ExpressionError> {
        let triplet = |item: &Item| match item.value {
            Value::Numbers(triplet) => Ok(triplet),
            Value::Name(_) => {
                Err(self.error(item.place.clone(), "expected a number, or a range such as 4:7"))
            }
        };
        items.iter().map(triplet).collect::<Result<_, _>>().map(Numbers)
    }

    fn quoted_name(&mut self) -> Result<String, ExpressionError> {
        let (mut name, mut characters) = (String::new(), self.rest().char_indices().skip(1));
        while let Some((at, character)) = characters.next() {
            match character {
                '"' => {
                    self.skip(at + 1);
                    return Ok(name);
                }
                '\\' => name.extend(characters.next().map(|(_, escaped)| escaped)),
                _ => name.push(character),
            }
        }
        Err(self.error(self.at..self.text.len(), "this name lacks its closing quote"))
    }

    fn triplet(&mut self, unit: Unit) -> Result<Triplet, ExpressionError> {
        let (from, start) = (self.at, self.number(unit)?);
        if !self.takes(":") {
            return Ok(Triplet { start, stop: start, step: 1 });
        }
        let stop = if self.next_word().is_empty() { u64::MAX } else { self.number(unit)? };
        let step = if self.takes(":") { self.number(unit)? } else { 1 };
        let place = from..self.text[..self.at].trim_end().len();
        match step {
            0 => Err(self.error(place, "a range's step cannot be 0")),
            _ if stop < start => Err(self.error(place, "this range ends before it starts")),
            _ => Ok(Triplet { start, stop, step }),
        }
    }

    fn number(&mut self, unit: Unit) -> Result<u64, ExpressionError> {
        let (word, place) = self.word("a number")?;
        // Without a unit, times are Intel's ticks.
        let timed = || {
            word.parse::<Nanos>().ok().filter(|_| unit == Unit::Time && word.ends_with(char::is_alphabetic))
        };
        word.parse().ok().or_else(|| Some(timed()?.0 as u64)).ok_or_else(|| match unit {
            Unit::None => {
                self.error(place, "expected a whole number; a name that starts with a digit needs quotes")
            }
            Unit::Time => {
                self.error(place, "expected whole nanoseconds, or a time such as 1.5s, 20ms or 3us")
            }
        })
    }
}
