//! What the user asked for.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The most frames that `PCTRACE` may skip, and the most that it may record.
pub const MAX_FRAMES: usize = 15;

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

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    pub name: Option<PathBuf>,
    pub single_file: bool,
    pub depth: Depth,
    /// Where `traceanalyzer record` wants to be told of each trace.
    pub report_file: Option<PathBuf>,
    /// What could not be honoured, for one rank to print.
    pub complaints: Vec<String>,
}

impl Settings {
    /// `variable` reads the environment.
    pub fn read(variable: impl Fn(&str) -> Option<OsString>) -> Self {
        let path = |name| variable(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let word = |name| Some(path(name)?.to_string_lossy().trim().to_ascii_uppercase());
        let mut settings =
            Self { name: path("VT_LOGFILE_NAME"), report_file: path("VT_REPORT_FILE"), ..Self::default() };
        match word("VT_LOGFILE_FORMAT").as_deref() {
            None | Some("STF") => {}
            Some("STFSINGLE" | "SINGLESTF") => settings.single_file = true,
            Some(other) => settings.complaints.push(format!(
                "VT_LOGFILE_FORMAT={other:?} is not a format that can be written (STF, STFSINGLE); writing STF"
            )),
        }
        if let Some(text) = word("VT_PCTRACE") {
            match parse_depth(&text) {
                Some(depth) => settings.depth = depth,
                None => settings.complaints.push(format!(
                    "VT_PCTRACE={text:?} is not on, off, FRAMES or SKIP:FRAMES with numbers up to {MAX_FRAMES}; \
                     recording the calling line"
                )),
            }
        }
        settings
    }

    /// The path that the trace should have, possibly relative.
    pub fn trace_path(&self, program: &OsStr) -> PathBuf {
        let mut path = match &self.name {
            Some(folder) if folder.as_os_str().as_bytes().ends_with(b"/") => folder.join(program),
            Some(name) if has_extension(name, "stf") => return name.clone(),
            Some(name) => name.clone(),
            None => program.into(),
        };
        if self.single_file && !has_extension(&path, "single") {
            path.as_mut_os_string().push(".single");
        }
        path.as_mut_os_string().push(".stf");
        path
    }
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found == extension)
}

fn parse_depth(text: &str) -> Option<Depth> {
    let (skip, count) = match text {
        "ON" | "TRUE" => ("0", "1"),
        "OFF" | "FALSE" => ("0", "0"),
        _ => text.split_once(':').unwrap_or(("0", text)),
    };
    let frames = |number: &str| number.trim().parse().ok().filter(|&frames| frames <= MAX_FRAMES);
    Some(Depth::Frames { skip: frames(skip)?, count: frames(count)? })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(variables: &[(&str, &str)]) -> Settings {
        Settings::read(|name| variables.iter().find(|(set, _)| *set == name).map(|(_, value)| value.into()))
    }

    #[test]
    fn traces_are_named_after_the_setting_or_the_program() {
        for (name, format, program, expected) in [
            ("", "", "poisson.single", "poisson.single.stf"),
            ("", "stfsingle ", "app", "app.single.stf"),
            ("", "SINGLESTF", "poisson.single", "poisson.single.stf"),
            ("out/run.2", "STF", "app", "out/run.2.stf"),
            ("/a/b.stf", "STFSINGLE", "app", "/a/b.stf"),
            ("out/", "", "app", "out/app.stf"),
        ] {
            let settings = read(&[("VT_LOGFILE_NAME", name), ("VT_LOGFILE_FORMAT", format)]);
            assert_eq!(settings.trace_path(program.as_ref()), Path::new(expected));
            assert!(settings.complaints.is_empty());
        }
    }

    #[test]
    fn depths_parse_or_draw_a_complaint() {
        for (text, skip, count) in [("on", 0, 1), ("Off", 0, 0), (" 5 ", 0, 5), ("2:15", 2, 15)] {
            assert_eq!(read(&[("VT_PCTRACE", text)]).depth, Depth::Frames { skip, count });
        }
        for text in ["16", "-1", "1:", "deep"] {
            let settings = read(&[("VT_PCTRACE", text)]);
            assert_eq!((settings.depth, settings.complaints.len()), (Depth::ToOwnCode, 1));
        }
    }
}
