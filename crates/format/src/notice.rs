//! What the collector tells `traceanalyzer record`, a line at a time.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notice<'a> {
    /// The absolute path of a new trace.
    Trace(&'a [u8]),
    /// That of one which should be a single file.
    Single(&'a [u8]),
    /// That of one whose findings should be printed.
    Checked(&'a [u8]),
    /// Why there is no trace.
    Absence(&'a [u8]),
}

impl<'a> Notice<'a> {
    pub fn line(self) -> Vec<u8> {
        let (label, text) = match self {
            Self::Trace(path) => ("", path),
            Self::Single(path) => ("single ", path),
            Self::Checked(path) => ("checked ", path),
            Self::Absence(reason) => ("absent ", reason),
        };
        [label.as_bytes(), text, b"\n"].concat()
    }

    pub fn all(lines: &'a [u8]) -> impl Iterator<Item = Self> {
        lines.split(|&byte| byte == b'\n').filter_map(|line| {
            let labelled = |label: &str| line.strip_prefix(label.as_bytes());
            let trace = line.starts_with(b"/").then_some(Self::Trace(line));
            let checked = labelled("checked ").map(Self::Checked);
            trace
                .or(checked)
                .or(labelled("single ").map(Self::Single))
                .or(labelled("absent ").map(Self::Absence))
        })
    }
}
