//! `traceanalyzer write-installation`: the files of a package that only this executable can supply.

use std::fs;
use std::path::PathBuf;

use clap::{Command, CommandFactory};
use clap_complete::Shell;

use super::intel::{analyzer, stftool};
use crate::launch::Installation;

const COMPLETIONS: [(Shell, &str); 3] = [
    (Shell::Bash, "share/bash-completion/completions"),
    (Shell::Zsh, "share/zsh/site-functions"),
    (Shell::Fish, "share/fish/vendor_completions.d"),
];

#[derive(clap::Args)]
pub struct Arguments {
    root: PathBuf,
}

pub fn run(Arguments { root }: Arguments) -> anyhow::Result<()> {
    Installation::write(&root)?;
    let folder = |name| fs::create_dir_all(root.join(name)).map(|()| root.join(name));
    let pages = folder("share/man/man1")?;
    let cli = analyzer::Arguments::command().name("traceanalyzer-cli").bin_name("traceanalyzer --cli");
    clap_mangen::generate_to(cli, &pages)?;
    for command in [super::Arguments::command(), stftool::Arguments::command()] {
        clap_mangen::generate_to(command.clone(), &pages)?;
        for (shell, name) in COMPLETIONS {
            clap_complete::generate_to(shell, &mut visible(&command), command.get_name(), folder(name)?)?;
        }
    }
    Ok(())
}

/// `clap_complete` would offer hidden subcommands too.
fn visible(command: &Command) -> Command {
    if !command.has_subcommands() {
        return command.clone();
    }
    Command::new(env!("CARGO_PKG_NAME"))
        .version(env!("CARGO_PKG_VERSION"))
        .args(command.get_arguments())
        .subcommands(command.get_subcommands().filter(|it| !it.is_hide_set()).cloned())
}
