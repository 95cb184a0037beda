//! Rows of stripes on their way over a network: each kind of number apart, so that they compress well.

use rustc_hash::FxHashMap;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Look, Stripe};

#[derive(Default, Serialize, Deserialize)]
struct Packed {
    palette: Vec<Look>,
    stripes_in_rows: Vec<usize>,
    /// The columns between each stripe and the one before.
    gaps: Vec<u32>,
    widths: Vec<u32>,
    looks: Vec<usize>,
}

pub fn serialize<S: Serializer>(rows: &[Vec<Stripe>], serializer: S) -> Result<S::Ok, S::Error> {
    let (mut packed, mut known) = (Packed::default(), FxHashMap::default());
    for row in rows {
        packed.stripes_in_rows.push(row.len());
        let mut end = 0;
        for stripe in row {
            packed.gaps.push(stripe.start - std::mem::replace(&mut end, stripe.end));
            packed.widths.push(stripe.end - stripe.start);
            packed.looks.push(*known.entry(stripe.look).or_insert_with(|| {
                packed.palette.push(stripe.look);
                packed.palette.len() - 1
            }));
        }
    }
    packed.serialize(serializer)
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Vec<Stripe>>, D::Error> {
    let Packed { palette, stripes_in_rows, gaps, widths, looks } = Packed::deserialize(deserializer)?;
    let mut stripes = gaps.into_iter().zip(widths).zip(looks);
    let row = |count: usize| {
        let mut end = 0_u32;
        let stripe = |_| {
            let ((gap, width), look) = stripes.next()?;
            let start = end.checked_add(gap)?;
            end = start.checked_add(width)?;
            Some(Stripe { start, end, look: *palette.get(look)? })
        };
        (0..count).map(stripe).collect::<Option<_>>()
    };
    stripes_in_rows
        .into_iter()
        .map(row)
        .collect::<Option<_>>()
        .ok_or_else(|| D::Error::custom("broken stripes"))
}
