//! From values to colours.

use egui::{Color32, Ui, vec2};

use super::reading::Reading;
use crate::query::Comparison;
use crate::ui::theme::Palette;
use crate::ui::widgets;

#[derive(Clone, Copy, Debug)]
enum Curve {
    Linear,
    Logarithmic,
    /// Logarithmic to either side of zero, and linear below this size.
    Mirrored(f64),
}

impl Curve {
    fn at(self, value: f64) -> f64 {
        match self {
            Self::Linear => value,
            Self::Logarithmic => value.max(f64::MIN_POSITIVE).ln(),
            Self::Mirrored(least) => (value.abs() / least).ln_1p().copysign(value),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Scale {
    curve: Curve,
    pub ends: [f64; 2],
    /// Its middle stands for no change.
    diverges: bool,
}

impl Scale {
    /// `None` without values.
    pub fn new(
        values: impl Iterator<Item = f64> + Clone,
        reading: Reading,
        logarithmic: bool,
    ) -> Option<Self> {
        let (least, most) = (values.clone().reduce(f64::min)?, values.clone().reduce(f64::max)?);
        let least_of =
            |size: fn(f64) -> f64| values.clone().map(size).filter(|&it| it > 0.0).reduce(f64::min);
        let (curve, ends) = match (reading.shown, least_of(|it| it)) {
            (Some(Comparison::Ratio), positive) => {
                // Half is as far from equal as double. What has gone altogether lies at the end.
                let reach = most.max(1.0 / positive.unwrap_or(1.0)).max(if least > 0.0 { 1.1 } else { 2.0 });
                (Curve::Logarithmic, [1.0 / reach, reach])
            }
            (Some(Comparison::Difference), _) => {
                let (curve, reach) = (least_of(f64::abs).filter(|_| logarithmic), most.max(-least));
                (curve.map_or(Curve::Linear, Curve::Mirrored), [-reach, reach])
            }
            (_, Some(positive)) if logarithmic => (Curve::Logarithmic, [positive, most]),
            _ => (Curve::Linear, [least, most]),
        };
        Some(Self { curve, ends, diverges: reading.diverges() })
    }

    /// From 0 at the lower end to 1 at the upper.
    pub fn share(&self, value: f64) -> f32 {
        let [low, high] = self.ends.map(|end| self.curve.at(end));
        match high > low {
            true => ((self.curve.at(value) - low) / (high - low)).clamp(0.0, 1.0) as f32,
            false if value < self.ends[0] => 0.0,
            false => 0.5,
        }
    }

    pub fn colour(&self, share: f32, palette: &Palette) -> Color32 {
        let stops = if self.diverges { &palette.change } else { &palette.heat };
        let position = share * (stops.len() - 1) as f32;
        let below = (position as usize).min(stops.len() - 2);
        stops[below].lerp_to_gamma(stops[below + 1], position - below as f32)
    }

    pub fn legend(&self, ui: &mut Ui, reading: Reading, palette: &Palette) {
        const STEPS: u16 = 24;
        if self.ends[0] == self.ends[1] {
            widgets::swatch(ui, self.colour(0.5, palette));
        } else {
            widgets::caption(ui, reading.print(Some(self.ends[0])));
            let (_, bar) = ui.allocate_space(vec2(f32::from(STEPS) * 3.0, 9.0));
            for step in (0..STEPS).map(f32::from) {
                let piece = bar.with_min_x(bar.left() + step * 3.0).with_max_x(bar.left() + step * 3.0 + 3.0);
                ui.painter().rect_filled(piece, 0, self.colour(step / f32::from(STEPS - 1), palette));
            }
        }
        widgets::caption(ui, reading.print(Some(self.ends[1])));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::query::Attribute;

    #[test]
    fn values_lie_where_the_scale_says() {
        let shares = |values: [f64; 3], shown, logarithmic| {
            let reading = Reading { attribute: Attribute::Count, digits: Default::default(), shown };
            let scale = Scale::new(values.into_iter(), reading, logarithmic).unwrap();
            values.map(|value| (scale.share(value) * 100.0).round())
        };
        assert_eq!(shares([1.0, 10.0, 100.0], None, false), [0.0, 9.0, 100.0]);
        assert_eq!(shares([1.0, 10.0, 100.0], None, true), [0.0, 50.0, 100.0]);
        assert_eq!(shares([-1.0, 0.0, 4.0], None, true), [0.0, 0.0, 50.0]);
        assert_eq!(shares([-2.0, 0.0, 4.0], Some(Comparison::Difference), false), [25.0, 50.0, 100.0]);
        assert_eq!(shares([-1.0, 0.0, 3.0], Some(Comparison::Difference), true), [25.0, 50.0, 100.0]);
        assert_eq!(shares([0.0; 3], Some(Comparison::Difference), true), [50.0; 3]);
        assert_eq!(shares([0.25, 1.0, 2.0], Some(Comparison::Ratio), false), [0.0, 50.0, 75.0]);
        assert_eq!(shares([0.0, 1.0, 1.0], Some(Comparison::Ratio), false), [0.0, 50.0, 50.0]);
    }
}
