//! `traceanalyzer env`.

use std::io::{self, Write};

use crate::launch::{self, Installation};
use crate::model::printable;

pub fn run() -> anyhow::Result<()> {
    Ok(io::stdout().write_all(launch::for_shell(&installation()?).as_encoded_bytes())?)
}

pub fn installation() -> anyhow::Result<Installation> {
    let installation = Installation::find()?;
    if let Some(cause) = &installation.confined_because {
        eprintln!(
            "traceanalyzer: warning: {}, so the collector is in {}. For a job on several nodes, set \
             XDG_DATA_HOME to a folder that they share.",
            printable(cause),
            installation.root().display()
        );
    }
    Ok(installation)
}
