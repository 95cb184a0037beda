//! `traceanalyzer env`.

use std::io::{self, Write};

use crate::launch::{self, Installation, Shell};
use crate::model::printable;

#[derive(clap::Args)]
pub struct Arguments {
    /// For csh and tcsh: eval "`traceanalyzer env --csh`"
    #[arg(long)]
    csh: bool,
    /// For a package's modulefile
    #[arg(long, hide = true, conflicts_with = "csh")]
    modulefile: bool,
    /// Also set PATH and MANPATH, for a package's vars.sh and its like
    #[arg(long, hide = true)]
    path: bool,
}

pub fn run(arguments: Arguments) -> anyhow::Result<()> {
    let shell = match arguments {
        Arguments { csh: true, .. } => Shell::Csh,
        Arguments { modulefile: true, .. } => Shell::Modulefile,
        _ => Shell::Posix,
    };
    let commands = launch::for_shell(&installation()?, shell, arguments.path)?;
    Ok(io::stdout().write_all(commands.as_encoded_bytes())?)
}

pub fn installation() -> anyhow::Result<Installation> {
    let installation = Installation::find()?;
    if let Some(cause) = &installation.confined_because {
        tell!(
            "warning: {}, so the collector is in {}. For a job on several nodes, set \
             XDG_DATA_HOME to a folder that they share.",
            printable(cause),
            installation.root().display()
        );
    }
    Ok(installation)
}
