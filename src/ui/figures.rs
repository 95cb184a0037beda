//! Text for figures that only the window shows.

use std::path::Path;
use std::time::Duration;

use crate::model::{ByteSize, Message, Nanos, Time, TimeSpan, printable};
use crate::query::ProcessLevel;

pub fn percent(share: f64) -> String {
    if share > 0.0 && share < 0.0005 { "< 0.1%".into() } else { format!("{:.1}%", share * 100.0) }
}

/// For a job that took `elapsed` to get `fraction` done. It is a guess, so it is rounded up coarsely.
pub fn time_left(elapsed: Duration, fraction: f32) -> String {
    if elapsed < Duration::from_secs(1) || fraction < 0.005 {
        return "estimating the time left".into();
    }
    match (elapsed.as_secs_f32() * (1.0 - fraction) / fraction).ceil() as u64 {
        seconds @ ..=10 => format!("about {} s left", seconds.max(1)),
        seconds @ ..=90 => format!("about {} s left", seconds.next_multiple_of(5)),
        seconds => format!("about {} min left", seconds.div_ceil(60)),
    }
}

/// Prints the points of a span in one unit, with enough decimals to tell apart those `resolution` apart.
#[derive(Clone, Copy)]
pub struct Clock {
    unit: &'static str,
    /// The unit is 10 to this power nanoseconds.
    power: u32,
    decimals: u32,
}

impl Clock {
    pub fn new(span: TimeSpan, resolution: Nanos) -> Self {
        let power = (span.end.0.max(1).ilog10() / 3).min(3) * 3;
        let decimals = power.saturating_sub(resolution.0.max(1).ilog10());
        Self { unit: ["ns", "µs", "ms", "s"][power as usize / 3], power, decimals }
    }

    /// For the two ends of `span`, so that their difference has three digits.
    pub fn for_ends(span: TimeSpan) -> Self {
        Self::new(span, Nanos(span.length().0 / 100))
    }

    /// For points within a view, to about a pixel.
    pub fn for_view(span: TimeSpan) -> Self {
        Self::new(span, Nanos(span.length().0 / 1000))
    }

    pub fn print(self, time: Time) -> String {
        let last_digit = 10_u64.pow(self.power - self.decimals);
        let rounded = (time.0.unsigned_abs() + last_digit / 2) / last_digit;
        let (sign, one) = (if time < Time::ZERO { "-" } else { "" }, 10_u64.pow(self.decimals));
        match self.decimals as usize {
            0 => format!("{sign}{rounded} {}", self.unit),
            width => format!("{sign}{}.{:0width$} {}", rounded / one, rounded % one, self.unit),
        }
    }
}

pub fn file_name(path: &Path) -> String {
    printable(&crate::disk::paths::file_name(path)).into_owned()
}

/// What each process group is.
pub fn group_noun(level: &ProcessLevel) -> &'static str {
    match level {
        ProcessLevel::Ranks | ProcessLevel::Communicator(_) => "rank",
        ProcessLevel::Threads => "thread",
        ProcessLevel::Nodes | ProcessLevel::Own => "group",
    }
}

pub fn message_title(Message { envelope, .. }: &Message) -> String {
    format!("Message from rank {} to rank {}", envelope.sender, envelope.receiver)
}

/// `8.00 kB · tag 3 · 12.0 µs`
pub fn message_figures(message: &Message) -> String {
    let fate = match (message.duration(), message.unmatched, message.send) {
        (Some(duration), ..) => duration.to_string(),
        (None, true, Some(_)) => "never received".into(),
        (None, true, None) => "no send found".into(),
        (None, false, _) => "other end not recorded".into(),
    };
    format!("{} · tag {} · {fate}", ByteSize(message.bytes), message.envelope.tag)
}

/// The end of a long C++ or Rust name, without its arguments: `Comm::exchange`.
pub fn short_name(name: &str) -> String {
    // An operator's brackets are its name.
    if name.contains("operator") {
        return name.to_owned();
    }
    let mut depth = 0_u32;
    let outside_brackets = |character: &char| {
        depth += u32::from("<(".contains(*character));
        let outside = depth == 0;
        depth = depth.saturating_sub(u32::from(">)".contains(*character)));
        outside
    };
    let bare: String = name.chars().filter(outside_brackets).collect();
    let start = bare.rmatch_indices("::").nth(1).map_or(0, |(at, _)| at + 2);
    if bare.is_empty() { name.to_owned() } else { bare[start..].trim_start_matches(':').to_owned() }
}

/// An error, which is worded to follow "traceanalyzer: ", as a sentence of its own.
pub fn sentence(error: &str) -> String {
    let error = error.lines().map(printable).collect::<Vec<_>>().join("\n");
    // Anything else may be the name of a file.
    let opener = ["cannot ", "the "].iter().any(|word| error.starts_with(word));
    let text = if opener { error[..1].to_uppercase() + &error[1..] } else { error };
    if text.ends_with('.') { text } else { text + "." }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_left_follows_the_pace_so_far() {
        let left = |seconds, fraction| time_left(Duration::from_secs(seconds), fraction);
        assert_eq!([left(0, 0.5), left(9, 0.0)], ["estimating the time left"; 2]);
        assert_eq!([left(9, 0.75), left(9, 1.0)], ["about 3 s left", "about 1 s left"]);
        assert_eq!([left(9, 0.25), left(90, 0.25)], ["about 30 s left", "about 5 min left"]);
    }

    #[test]
    fn long_names_keep_their_ends() {
        assert_eq!(short_name("md::Comm<std::pair<int, int> >::exchange(a::B&, int)"), "Comm::exchange");
        assert_eq!(short_name("(anonymous namespace)::halo()"), "halo");
        assert_eq!(short_name("A::operator<(A)"), "A::operator<(A)");
    }

    #[test]
    fn times_keep_the_digits_that_matter() {
        let print =
            |time, step| Clock::new(TimeSpan::new(Time::ZERO, Time(time)), Nanos(step)).print(Time(time));
        assert_eq!(print(2_000_000_000, 1_000_000_000), "2 s");
        assert_eq!(print(1_500_000, 500_000), "1.5 ms");
        assert_eq!(print(999_960, 100), "1000.0 µs");
        assert_eq!(print(40, 20), "40 ns");
        assert_eq!(print(31_536_000_000_000_001, 1), "31536000.000000001 s");
    }
}
