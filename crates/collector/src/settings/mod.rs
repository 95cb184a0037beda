//! What the user asked for, in the file that `VT_CONFIG` names and in `VT_*` variables.

mod directives;
mod rules;
mod selection;
#[cfg(test)]
mod tests;
mod values;

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use directives::{ACTING, Directive, UNNEEDED};
pub use rules::{Pattern, Rule};
pub use selection::{Logging, Selection};

/// The most frames that `PCTRACE` may skip, and the most that it may record.
pub const MAX_FRAMES: usize = 15;
/// Room for the `.prot` file of half a million ranks.
const MAX_FILE_BYTES: u64 = 64 << 20;
/// A file with more mistakes is probably something else.
const MAX_COMPLAINTS: usize = 20;
/// `VT_*` variables that are no directives.
const OTHER_VARIABLES: [&str; 10] = [
    "ADD_LIBS",
    "ANALYZER",
    "ARCH",
    "CONFIG",
    "LIB_DIR",
    "MPI",
    "REPORT_FILE",
    "ROOT",
    "SLIB_DIR",
    "THREAD_LEVEL",
];

/// How much of each call's stack is recorded. Frames of MPI's own libraries never count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Depth {
    /// Up to the first frame that is not in one of the system's libraries.
    #[default]
    ToOwnCode,
    Frames {
        skip: usize,
        count: usize,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    pub name: Option<PathBuf>,
    pub prefix: Option<PathBuf>,
    pub current_dir: Option<PathBuf>,
    pub single_file: bool,
    pub depth: Depth,
    /// `PCTRACE-FAST`.
    pub fast_stacks: bool,
    /// `PROCESS` and `CLUSTER`, in order.
    pub selections: Vec<Selection>,
    /// In order and apart. With none, all time is recorded.
    pub windows: Vec<Range<Duration>>,
    /// `STATE`, `SYMBOL` and `ACTIVITY`, in order.
    pub rules: Vec<Rule>,
    pub block_bytes: usize,
    pub max_blocks: usize,
    pub overwrite: bool,
    pub autoflush: bool,
    pub statistics: bool,
    /// `COUNTER`, in order; see [`wants_counter`](Self::wants_counter).
    pub counters: Vec<(Pattern, bool)>,
    /// `OS-COUNTER-DELAY`; never zero.
    pub counter_period: Duration,
    /// 0 for warnings only, 1 by default.
    pub verbose: u32,
    /// `None` unless the user has set it, or asked for checks.
    pub deadlock_timeout: Option<Duration>,
    pub deadlock_warning: Duration,
    /// The nodes' wall clocks are taken as they are.
    pub synced_cluster: bool,
    /// `CHECK-MPI`.
    pub checks: bool,
    /// Each directive that was understood, in order, as a line of a configuration file.
    pub given: Vec<String>,
    /// What could not be honoured, for one rank to print.
    pub complaints: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            name: None,
            prefix: None,
            current_dir: None,
            single_file: false,
            depth: Depth::default(),
            fast_stacks: true,
            selections: Vec::new(),
            windows: Vec::new(),
            rules: Vec::new(),
            block_bytes: 64 << 10,
            max_blocks: 384,
            overwrite: false,
            autoflush: true,
            statistics: false,
            counters: Vec::new(),
            counter_period: Duration::from_secs(1),
            verbose: 1,
            deadlock_timeout: None,
            deadlock_warning: Duration::from_secs(300),
            synced_cluster: false,
            checks: false,
            given: Vec::new(),
            complaints: Vec::new(),
        }
    }
}

impl Settings {
    /// Reads the file that the environment names, then the environment itself.
    pub fn read(environment: impl IntoIterator<Item = (OsString, OsString)>) -> Self {
        let mut variables: Vec<(String, OsString)> = environment
            .into_iter()
            .filter(|(_, value)| !value.as_bytes().trim_ascii().is_empty())
            .filter_map(|(name, value)| Some((name.to_str()?.strip_prefix("VT_")?.to_owned(), value)))
            .collect();
        // The environment has no order, so the narrower directive gets the last word.
        variables.sort_by_key(|(name, _)| (Directive::position(name), name.clone()));
        let path =
            |wanted| variables.iter().find(|(name, _)| name == wanted).map(|(_, it)| PathBuf::from(it));

        let mut settings = Self::default();
        if let Some(file) = path("CONFIG") {
            match read_text(&file) {
                Ok(text) => settings.apply_file(&file, &text),
                Err(error) => settings.complaints.push(format!(
                    "cannot read {}, which VT_CONFIG names: {error}; going on without it",
                    file.display()
                )),
            }
        }
        for (name, value) in &variables {
            if !OTHER_VARIABLES.contains(&&**name) {
                settings.apply_variable(name, value);
            }
        }
        settings.forget_missing_folders();
        settings
    }

    fn apply_file(&mut self, file: &Path, text: &str) {
        for (number, line) in (1..).zip(text.lines().flat_map(|line| line.split('\r'))) {
            let applied = values::words(line).and_then(|words| match words.split_first() {
                Some((name, arguments)) => self.apply(name, arguments, |nearest| nearest.into()),
                None => Ok(()),
            });
            let Err(reason) = applied else { continue };
            let place = format!("{}:{number}", file.display());
            if self.complaints.len() == MAX_COMPLAINTS {
                return self.complaints.push(format!("{place}: too many mistakes; the rest is ignored"));
            }
            self.complaints.push(format!("{place}: {reason}; the line is ignored"));
        }
    }

    fn apply_variable(&mut self, name: &str, value: &OsStr) {
        let text = value.to_string_lossy();
        // The shell has done the quoting, and a path need not be UTF-8.
        let path = Directive::find(name).and_then(Directive::path).filter(|_| !text.starts_with('"'));
        let words = if path.is_some() { Ok(vec![text.into_owned()]) } else { values::words(&text) };
        let spell = |nearest: &str| format!("VT_{}", nearest.replace('-', "_"));
        match (words.and_then(|words| self.apply(name, &words, spell)), path) {
            (Ok(()), Some(path)) => *path(self) = Some(value.into()),
            (Ok(()), None) => {}
            (Err(reason), _) => {
                self.complaints.push(format!("VT_{}: {reason}; the variable is ignored", name.escape_debug()))
            }
        }
    }

    fn apply(&mut self, name: &str, arguments: &[String], spell: fn(&str) -> String) -> Result<(), String> {
        let Some(directive) = Directive::find(name) else {
            if directives::is_unneeded(name) {
                return Ok(());
            }
            let known = ACTING.iter().map(|directive| directive.name).chain(UNNEEDED.split_whitespace());
            let nearest = spell(values::nearest(name, known));
            return Err(format!("{} is no directive (the nearest is {nearest})", values::shown(name)));
        };
        directive.apply(self, arguments).map_err(|reason| format!("{}: {reason}", directive.name))?;
        let words =
            [directive.name.into()].into_iter().chain(arguments.iter().map(|word| values::quoted(word)));
        self.given.push(words.collect::<Vec<_>>().join(" "));
        Ok(())
    }

    /// Such files travel between machines, and a run is worth more than its place.
    fn forget_missing_folders(&mut self) {
        let mut base = PathBuf::new();
        for (name, folder) in [("CURRENT-DIR", &mut self.current_dir), ("LOGFILE-PREFIX", &mut self.prefix)] {
            match folder.as_ref().map(|folder| base.join(folder)) {
                Some(found) if found.is_dir() => base = found,
                Some(missing) => {
                    self.complaints.push(format!("{name} {missing:?} is not a folder; going on without it"));
                    *folder = None;
                }
                None => {}
            }
        }
    }

    /// The path that the trace should have, possibly relative.
    pub fn trace_path(&self, program: &OsStr) -> PathBuf {
        let folder: PathBuf = self.current_dir.iter().chain(&self.prefix).collect();
        let mut path = folder.join(match &self.name {
            Some(folder) if folder.as_os_str().as_bytes().ends_with(b"/") => folder.join(program),
            Some(name) if has_extension(name, "stf") => return folder.join(name),
            Some(name) => name.clone(),
            None => program.into(),
        });
        if self.single_file && !has_extension(&path, "single") {
            path.as_mut_os_string().push(".single");
        }
        path.as_mut_os_string().push(".stf");
        path
    }

    /// `node` is the number of the rank's node, if that is known.
    pub fn logging(&self, rank: u32, node: Option<u32>) -> Logging {
        self.selections.iter().rev().find_map(|it| it.logging(rank, node)).unwrap_or(Logging::On)
    }

    /// What the last `COUNTER` that matches says, if any does.
    pub fn wants_counter(&self, name: &str) -> Option<bool> {
        self.counters.iter().rfind(|(pattern, _)| pattern.matches(name)).map(|&(_, is_on)| is_on)
    }

    /// Whether events go to the file while the program runs.
    pub fn flushes(&self) -> bool {
        self.autoflush && !self.overwrite
    }

    /// The directives that may leave something out of the trace, if there are any.
    pub fn describe_selection(&self) -> Option<String> {
        let selects = |line: &&str| {
            [
                "PROCESS ",
                "CLUSTER ",
                "TIME-WINDOWS ",
                "STATE ",
                "SYMBOL ",
                "ACTIVITY ",
                "MEM-OVERWRITE",
                "AUTOFLUSH",
            ]
            .iter()
            .any(|name| line.starts_with(name))
        };
        let lines: Vec<_> = self.given.iter().map(String::as_str).filter(selects).collect();
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    /// A configuration file that gives these settings.
    pub fn to_configuration(&self) -> String {
        let is_given = |name| self.given.iter().any(|line| line.split(' ').next() == Some(name));
        let defaults = ACTING.iter().filter(|directive| !is_given(directive.name));
        let defaults = defaults.map(|directive| format!("# {} {}\n", directive.name, directive.default));
        let given = self.given.iter().map(|line| format!("{line}\n"));
        format!(
            "# Set:\n{}\n# Left as by default:\n{}",
            String::from_iter(given),
            String::from_iter(defaults)
        )
    }
}

fn read_text(file: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    if File::open(file)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20)));
    }
    // A byte-order mark overrules the encoding.
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found == extension)
}
