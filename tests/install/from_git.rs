//! `cargo install --git`, and nothing else.

use std::fs;
use std::process::Command;

use crate::common::{Scratch, project_file};
use crate::site::{build, kept, records_and_opens};

/// Commits the working tree to the repository `$1`. With the same files it makes the same commit, which cargo
/// need not build again.
const SNAPSHOT: &str = r#"
    git init --quiet --bare "$1"
    export GIT_DIR=$1 GIT_WORK_TREE=$PWD GIT_{AUTHOR,COMMITTER}_{NAME=test,EMAIL=test@localhost,DATE='@0 +0000'}
    git add --all
    git update-ref HEAD "$(git commit-tree --no-gpg-sign -m snapshot "$(git write-tree)")""#;

#[test]
#[ignore = "tests/run --full"]
fn cargo_install_brings_the_collector_along() {
    let scratch = Scratch::new();
    let repository = kept("traceanalyzer-snapshot");
    let _ = fs::remove_dir_all(&repository);
    build(Command::new("bash").args(["-euc", SNAPSHOT, "bash"]).arg(&repository));

    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["install", "--locked", "--git", &format!("file://{}", repository.display())]);
    // The packages' test has the optimised build.
    cargo.args(["--debug", "--root"]).arg(scratch.join("cargo")).arg("--target-dir").arg(kept("from-git"));
    build(cargo.env_remove("TRACEANALYZER_COLLECTOR_TARGET"));

    let is_gone = format!("test ! -e '{}'", project_file("Cargo.toml").display());
    records_and_opens(&scratch, &format!("{is_gone}; PATH=$PWD/cargo/bin:$PATH"));
}
