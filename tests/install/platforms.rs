//! Platforms that the code is compiled for and not run on.

use std::process::Command;

use crate::common::Mpi;
use crate::site::{build, kept};

/// `cargo check` with a Rust that `tests/run` has installed.
fn check(rust: &str, arguments: &[&str]) {
    let programs = Mpi::installed(rust).join("bin");
    let mut cargo = Command::new(programs.join("cargo"));
    cargo.args(["check", "--locked", "--target-dir"]).arg(kept(rust)).args(arguments);
    // Build scripts are linked for this machine.
    cargo.env("RUSTC", programs.join("rustc")).env("CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER", "cc");
    build(&mut cargo);
}

#[test]
#[ignore = "tests/run --full"]
fn the_viewer_compiles_for_windows_and_macos() {
    check("rust-1.96-desktops", &["--target=x86_64-pc-windows-msvc", "--target=aarch64-apple-darwin"]);
}

#[test]
#[ignore = "tests/run --full"]
fn the_collector_compiles_for_aarch64() {
    let packages = ["--package=traceanalyzer-collector", "--package=traceanalyzer-null"];
    check(
        "rust-1.94-arm",
        &[&packages[..], &["--target=aarch64-unknown-linux-gnu", "--ignore-rust-version"]].concat(),
    );
}
