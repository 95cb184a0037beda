//! What `libVTmc.so` does beyond tracing: it notes datatypes, and has the findings printed at the end.

pub mod datatypes;
pub mod report;

use std::time::Duration;

use crate::loader;
use crate::settings::Settings;

/// Intel's default.
const DEADLOCK_TIMEOUT: Duration = Duration::from_secs(60);

/// Switches checking on if the library was loaded under that name.
pub fn complete(settings: &mut Settings) {
    loader::for_each_object(|object| settings.checks |= object.name.as_bytes().ends_with(b"libVTmc.so"));
    if settings.checks {
        settings.deadlock_timeout.get_or_insert(DEADLOCK_TIMEOUT);
    }
}
