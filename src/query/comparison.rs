//! What a profile shows when two runs, or two windows of one, are compared.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Comparison {
    A,
    B,
    #[default]
    Difference,
    Ratio,
}

impl Comparison {
    pub const ALL: [Self; 4] = [Self::A, Self::B, Self::Difference, Self::Ratio];

    pub fn label(self) -> &'static str {
        match self {
            Self::A => "A",
            Self::B => "B",
            Self::Difference => "B − A",
            Self::Ratio => "B / A",
        }
    }

    /// `None` for a ratio to nothing.
    pub fn of(self, a: f64, b: f64) -> Option<f64> {
        match self {
            Self::A => Some(a),
            Self::B => Some(b),
            Self::Difference => Some(b - a),
            Self::Ratio => (a != 0.0).then(|| b / a),
        }
    }
}
