//! What `traceanalyzer record` is told.

use std::fmt::Display;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use trace_format::Notice;

use super::open_to_append;
use crate::guest;

/// Names the file in which `traceanalyzer record` wants to be told of traces.
pub const REPORT_FILE: &str = "VT_REPORT_FILE";

/// Tells the user why there will be no trace, and what to do about it.
pub fn explain_absence(reason: impl Display) {
    guest::say(&reason);
    explain_to_record(reason);
}

/// `record` gives this reason if there is no trace in the end.
pub fn explain_to_record(reason: impl Display) {
    tell_record(Notice::Absence(reason.to_string().as_bytes()));
}

/// Whether `record` will print the findings.
pub fn leave_report_to_record(trace: &Path) -> bool {
    tell_record(Notice::Checked(trace.as_os_str().as_bytes()))
}

pub fn tell_record(notice: Notice<'_>) -> bool {
    let Some(report) = std::env::var_os(REPORT_FILE) else { return false };
    // `record` may be on another node, where the file cannot be reached.
    guest::without_write_signals(|| open_to_append(report.as_ref())?.write_all(&notice.line())).is_ok()
}
