//! Figures with a chosen number of digits.

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    /// The axis's caption names it.
    Plain,
    Seconds,
    Bytes,
    BytesPerSecond,
}

impl Unit {
    /// With at most so many significant digits: `12.5 ms`. `value` is finite.
    pub fn print(self, value: f64, digits: usize) -> String {
        const PREFIXES: [&str; 9] = ["n", "µ", "m", "", "k", "M", "G", "T", "P"];
        // Adding zero takes the sign from a negative zero.
        let rounded = format!("{:.*e}", digits - 1, value + 0.0);
        let (mantissa, exponent) = rounded.split_once('e').expect("the value is finite");
        let exponent: i32 = exponent.parse().expect("an exponent is a number");
        let shifted = |power: i32| format!("{mantissa}e{}", exponent - power).parse().unwrap_or(value);
        let thousands = exponent.div_euclid(3);
        let (thousands, symbol) = match self {
            Self::Plain if !(-4..18).contains(&exponent) => {
                return format!("{}e{exponent}", shifted(exponent));
            }
            Self::Plain if exponent < 5 => return shifted(0).to_string(),
            Self::Plain => (thousands, ""),
            Self::Seconds => (thousands.clamp(-3, 0), "s"),
            Self::Bytes => (thousands.clamp(0, 5), "B"),
            Self::BytesPerSecond => (thousands.clamp(0, 5), "B/s"),
        };
        format!("{} {}{symbol}", shifted(3 * thousands), PREFIXES[(thousands + 3) as usize])
    }
}
