//! `PROCESS` and `CLUSTER`: which ranks record.

use super::values::{choice, shown};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Logging {
    On,
    /// Until the program turns it on.
    Off,
    /// For good, but for `STATISTICS`.
    Discard,
    /// For good.
    No,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Rank,
    Node,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selection {
    unit: Unit,
    triplets: Vec<Triplet>,
    logging: Logging,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Triplet {
    first: u32,
    last: u32,
    step: u32,
}

impl Triplet {
    fn parse(text: &str) -> Option<Self> {
        let number = |text: &str| match text.trim() {
            // The number of them, which none reaches.
            "N" | "n" => Some(u32::MAX),
            text => text.parse().ok(),
        };
        let (first, last, step) = match text.split(':').map(number).collect::<Option<Vec<_>>>()?[..] {
            [only] => (only, only, 1),
            [first, last] => (first, last, 1),
            [first, last, step] => (first, last, step),
            _ => return None,
        };
        (first <= last && step > 0).then_some(Self { first, last, step })
    }

    fn contains(self, number: u32) -> bool {
        (self.first..=self.last).contains(&number) && (number - self.first).is_multiple_of(self.step)
    }
}

impl Selection {
    /// Triplets and a state, any number of times. The last state may be left out.
    pub(super) fn parse(unit: Unit, words: &[String]) -> Result<Vec<Self>, String> {
        use Logging::{Discard, No, Off, On};
        let states =
            [("ON", On), ("OFF", Off), ("NO", No), ("DISCARD", Discard), ("TRUE", On), ("FALSE", Off)];
        let is_state = |word: &&str| word.len() > 1 && word.chars().all(char::is_alphabetic);
        let triplet = |text: &str| {
            Triplet::parse(text)
                .ok_or_else(|| format!("{} is not FIRST, FIRST:LAST or FIRST:LAST:STEP", shown(text.trim())))
        };
        let words: Vec<_> = words.iter().flat_map(|word| word.split_whitespace()).collect();
        if words.is_empty() {
            return Err("the value is missing".into());
        }
        let selection = |words: &[&str]| {
            let (logging, numbers) = match words.split_last() {
                Some((state, numbers)) if is_state(state) => (choice(state, &states)?, numbers),
                _ => (On, words),
            };
            Ok(Self {
                unit,
                triplets: numbers.join(" ").split(',').map(triplet).collect::<Result<_, _>>()?,
                logging,
            })
        };
        words.split_inclusive(is_state).map(selection).collect()
    }

    pub fn is_by_node(&self) -> bool {
        self.unit == Unit::Node
    }

    /// What it says of that rank, if anything.
    pub fn logging(&self, rank: u32, node: Option<u32>) -> Option<Logging> {
        let number = if self.is_by_node() { node? } else { rank };
        self.triplets.iter().any(|triplet| triplet.contains(number)).then_some(self.logging)
    }
}
