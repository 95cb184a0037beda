//! The command lines of Intel's `traceanalyzer --cli` and `stftool`.

pub mod analyzer;
mod letters;
pub mod stftool;

use std::ffi::OsString;

use super::narrowing::wrong_usage;

/// Options of Intel's that we lack, and what to do instead.
type Lacking = (&'static [&'static str], &'static str);

/// Exits if any of `arguments` is such an option, in any of the ways in which it can be given a value.
fn refuse(arguments: &[OsString], lacking: &[Lacking]) {
    for argument in arguments.iter().map(|it| it.to_string_lossy()).take_while(|it| it != "--") {
        let is_it = |name: &&&str| {
            let rest = argument.strip_prefix(**name);
            rest.is_some_and(|rest| {
                rest.is_empty() || rest.starts_with('=') || !name.starts_with("--") || name.ends_with('=')
            })
        };
        if let Some((name, advice)) =
            lacking.iter().find_map(|(names, advice)| Some((names.iter().find(is_it)?, advice)))
        {
            wrong_usage(format!("Intel's option {name} is not supported; {advice}"));
        }
    }
}
