//! The vertical axis, and the figures on it.

use egui::Rangef;

use crate::model::Count;
use crate::ui::charts::unit::Unit;

/// Labels are at least this far apart.
const SPACING: f32 = 18.0;
/// An axis stays within this, so that its length is a finite number.
const LARGEST: f64 = 1e300;

/// For a tooltip, where a counter's last digits may be the ones that matter.
pub fn in_full(value: f64) -> String {
    if (1e5..1e15).contains(&value.abs()) {
        return format!("{}{}", if value < 0.0 { "-" } else { "" }, Count(value.abs().round() as u64));
    }
    Unit::Plain.print(value, 6)
}

pub struct Axis {
    /// On a logarithmic axis, these are powers of ten.
    low: f64,
    high: f64,
    is_logarithmic: bool,
    screen: Rangef,
    pub ticks: Vec<(f64, String)>,
}

impl Axis {
    pub fn linear([low, high]: [f64; 2], screen: Rangef, unit: Unit) -> Self {
        let [mut low, mut high] = [low, high].map(|end| end.clamp(-LARGEST, LARGEST));
        let size = low.abs().max(high.abs());
        if size < 1.0 / LARGEST {
            (low, high) = (0.0, 1.0);
        } else if low == high {
            (low, high) = (low.min(0.0), high.max(0.0));
        }
        // Any closer, and the labels would not fit.
        high = high.max(low + size * 1e-6);
        let least = (high - low) * f64::from((SPACING / screen.span().max(1.0)).max(1.0 / 6.0));
        let power = 10_f64.powf(least.log10().floor());
        let step = [1.0, 2.0, 5.0].map(|it| it * power).into_iter().find(|step| *step >= least);
        let step = step.unwrap_or(10.0 * power);
        let numbers = (low / step - 1e-6).ceil() as i64..=(high / step + 1e-6).floor() as i64;
        let tick = |value: f64, digits| (value, unit.print(value, digits));
        let mut ticks: Vec<_> = numbers.map(|number| tick(number as f64 * step, 9)).collect();
        if ticks.len() < 2 {
            let digits = 3 + (size / (high - low)).log10().max(0.0) as usize;
            ticks = vec![tick(low, digits), tick(high, digits)];
        }
        Self { low, high, is_logarithmic: false, screen, ticks }
    }

    /// Both ends are positive.
    pub fn logarithmic([low, high]: [f64; 2], screen: Rangef, unit: Unit) -> Self {
        // The least value is to have some height too.
        let (low, high) = ((low.log10() - 0.05).floor(), high.log10().ceil());
        let every = ((high - low) * f64::from(SPACING / screen.span().max(1.0))).ceil().min(high - low);
        let powers = (low as i32..=high as i32).rev().step_by(every.max(1.0) as usize);
        let ticks =
            powers.map(|power| 10_f64.powi(power)).map(|value| (value, unit.print(value, 1))).collect();
        Self { low, high, is_logarithmic: true, screen, ticks }
    }

    /// Values beyond the axis land on its ends.
    pub fn y(&self, value: f64) -> f32 {
        let value = if self.is_logarithmic { value.log10() } else { value };
        let share = (value.clamp(self.low, self.high) - self.low) / (self.high - self.low);
        self.screen.max - share as f32 * self.screen.span()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_take_the_prefix_that_suits_them() {
        assert_eq!(
            [0.0, 0.012_54, 0.999_9, 7200.0].map(|it| Unit::Seconds.print(it, 3)),
            ["0 s", "12.5 ms", "1 s", "7200 s"]
        );
        assert_eq!([8000.0, 0.5].map(|it| Unit::BytesPerSecond.print(it, 3)), ["8 kB/s", "0.5 B/s"]);
        assert_eq!(
            [-0.0, 16384.0, -2.5e9, 3e-7, 1e300].map(|it| Unit::Plain.print(it, 9)),
            ["0", "16384", "-2.5 G", "3e-7", "1e300"]
        );
        assert_eq!([-1_234_567.0, 0.1 + 0.2].map(in_full), ["-1,234,567", "0.3"]);
    }

    #[test]
    fn any_range_has_distinct_labels_that_do_not_overlap() {
        let ends = [f64::MIN, -3.0, 0.0, 5e-324, 1e-9, 0.37, 1.0, 99.0, 101.0, 1e12, 1e12 + 5.0, f64::MAX];
        let ranges =
            ends.iter().flat_map(|&low| ends.map(|high| [low, high])).filter(|[low, high]| low <= high);
        for (range, height) in ranges.flat_map(|range| [28.0, 100.0, 500.0].map(|height| (range, height))) {
            let screen = Rangef::new(0.0, height);
            let is_physical = range[0] >= 1e-9 && range[1] < 1e30;
            let logarithmic = is_physical.then(|| Axis::logarithmic(range, screen, Unit::Seconds));
            for axis in logarithmic.into_iter().chain([Axis::linear(range, screen, Unit::Plain)]) {
                assert!((2..=28).contains(&axis.ticks.len()), "{range:?}: {:?}", axis.ticks);
                for pair in axis.ticks.windows(2) {
                    let apart = (axis.y(pair[0].0) - axis.y(pair[1].0)).abs();
                    assert!(pair[0].1 != pair[1].1 && apart > SPACING - 0.1, "{range:?}: {:?}", axis.ticks);
                }
                assert!(range.iter().all(|&end| screen.contains(axis.y(end))), "{range:?}");
            }
        }
    }
}
