//! `STATE`, `SYMBOL`, `ACTIVITY` and `COUNTER`: patterns of names, and what is to happen to those.

use regex_lite::Regex;

use super::Depth;
use super::values::{self, shown};

/// `*` stands for any text without a colon, `**` for any text, `?` for a character and `[…]` for one of a set.
/// Case does not count.
#[derive(Clone, Debug)]
pub struct Pattern(Regex);

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

impl Eq for Pattern {}

impl Pattern {
    fn parse(text: &str) -> Result<Self, String> {
        // One that names no group holds in every group.
        let mut regex = String::from(if text.contains(':') { "(?is)^" } else { "(?is)^(.*:)?" });
        let (mut characters, mut in_set) = (text.chars().peekable(), false);
        while let Some(character) = characters.next() {
            match (character, in_set) {
                ('*', false) => regex += if characters.next_if_eq(&'*').is_some() { ".*" } else { "[^:]*" },
                ('?', false) => regex.push('.'),
                ('[', false) => {
                    in_set = true;
                    regex += if characters.next_if(|it| "!^".contains(*it)).is_some() { "[^" } else { "[" };
                }
                (']' | '-', true) => {
                    in_set = character == '-';
                    regex.push(character);
                }
                _ => regex += &regex_lite::escape(&character.to_string()),
            }
        }
        Regex::new(&(regex + "$"))
            .map(Self)
            .map_err(|error| format!("{} is no pattern: {error}", shown(text)))
    }

    /// A function's name is `group:function`.
    pub fn matches(&self, name: &str) -> bool {
        self.0.is_match(name)
    }
}

/// What it leaves open stays as earlier rules have it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    pub function: Pattern,
    /// It holds only for calls that such a function makes itself.
    pub caller: Option<Pattern>,
    pub is_on: Option<bool>,
    /// `Some(None)` goes back to that of `PCTRACE`.
    pub depth: Option<Option<Depth>>,
    /// Whether the calls beneath it are hidden, or it and they are shown although a caller is folded.
    pub folds: Option<bool>,
}

#[derive(Clone, Copy)]
enum Entry {
    On,
    Off,
    Fold,
    Unfold,
    Caller,
    Frames(Depth),
}

impl Entry {
    fn parse(word: &str) -> Result<Self, String> {
        use Entry::{Caller, Fold, Off, On, Unfold};
        let named = [("ON", On), ("OFF", Off), ("FOLD", Fold), ("UNFOLD", Unfold), ("CALLER", Caller)];
        let switched = || values::switch(word).ok().map(|is_on| if is_on { On } else { Off });
        values::frames(word)
            .map(Self::Frames)
            .or_else(switched)
            .map_or_else(|| values::choice(word, &named), Ok)
    }
}

/// Any number of patterns, each followed by its entries. `widen` makes a pattern of whole names.
pub fn parse(words: &[String], widen: fn(&str) -> String) -> Result<Vec<Rule>, String> {
    if words.len() < 2 {
        return Err("it takes a pattern and then ON, OFF, a depth, FOLD or UNFOLD".into());
    }
    let entries = |word: &str| -> Result<Vec<_>, _> {
        word.split(',').filter(|entry| !entry.is_empty()).map(Entry::parse).collect()
    };
    let (mut rules, mut words) = (Vec::new(), words.iter().peekable());
    while let Some(pattern) = words.next() {
        let function = Pattern::parse(&widen(pattern))?;
        let mut rule = Rule { function, caller: None, is_on: None, depth: None, folds: None };
        let mut next = Some(words.next().ok_or_else(|| format!("no rule follows {}", shown(pattern)))?);
        while let Some(word) = next {
            for entry in entries(word)? {
                match entry {
                    Entry::On => (rule.is_on, rule.depth) = (Some(true), Some(None)),
                    Entry::Off => rule.is_on = Some(false),
                    Entry::Frames(depth) => (rule.is_on, rule.depth) = (Some(true), Some(Some(depth))),
                    Entry::Fold => rule.folds = Some(true),
                    Entry::Unfold => rule.folds = Some(false),
                    Entry::Caller => {
                        let caller = words.next().ok_or("no pattern follows CALLER")?;
                        rule.caller = Some(Pattern::parse(caller.trim_end_matches(','))?);
                    }
                }
            }
            next = words.next_if(|word| entries(word).is_ok());
        }
        rules.push(rule);
    }
    Ok(rules)
}

/// Any number of patterns, each followed by on or off. The last may stand alone, for on.
pub fn parse_switches(words: &[String]) -> Result<Vec<(Pattern, bool)>, String> {
    if words.is_empty() {
        return Err("the value is missing".into());
    }
    words.chunks(2).map(|pair| Ok((Pattern::parse(&pair[0])?, values::boolean(&pair[1..])?))).collect()
}
