//! Builds the collector, so that the executable can carry it: `cargo run` and `cargo install` deliver no
//! shared library. The results lie in `env!("COLLECTOR_FOLDER")`, and `env!("COLLECTOR_PATH")` is `libVT.so`.
//! `src/launch/installation.rs` lists those that go into `$VT_ROOT`.

#[path = "crates/collector/link_files.rs"]
mod link_files;

use std::env;
use std::path::PathBuf;
use std::process::Command;

const PACKAGES: &[&str] = &["traceanalyzer-collector", "traceanalyzer-null"];

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"))
}

fn main() {
    println!("cargo::rerun-if-changed=crates");
    println!("cargo::rerun-if-changed=Cargo.lock");
    if variable("CARGO_CFG_TARGET_OS") != "linux" {
        return;
    }

    let target = variable("TARGET");
    // The outer build holds the lock on its own target folder. Checks, tests and a release build each have an
    // `OUT_DIR`, so whoever runs all three can name one folder and build the collector once.
    let shared = env::var_os("TRACEANALYZER_COLLECTOR_TARGET").map(PathBuf::from);
    let folder = shared.unwrap_or_else(|| PathBuf::from(variable("OUT_DIR")).join("collector"));
    let mut cargo = Command::new(variable("CARGO"));
    cargo
        .args(["build", "--profile=collector", "--locked", "--target", &target])
        .args(PACKAGES.iter().flat_map(|package| ["--package", package]))
        .env("CARGO_TARGET_DIR", &folder)
        .env("CARGO_BUILD_BUILD_DIR", &folder)
        // Flags meant for the viewer, such as a login node's `target-cpu=native`, must not reach a library
        // that is loaded into other people's programs on other nodes.
        .env("CARGO_ENCODED_RUSTFLAGS", "")
        .env_remove("RUSTC_WORKSPACE_WRAPPER");
    if let Some(linker) = env::var_os("RUSTC_LINKER") {
        cargo.env(format!("CARGO_TARGET_{}_LINKER", target.to_uppercase().replace('-', "_")), linker);
    }
    assert!(cargo.status().expect("cargo starts").success(), "the collector did not build");

    let built = folder.join(target).join("collector");
    let compiler = env::var_os("RUSTC_LINKER").unwrap_or_else(|| "cc".into());
    link_files::make(&built, &compiler, &variable("CARGO_CFG_TARGET_ARCH"));
    println!("cargo::rustc-env=COLLECTOR_FOLDER={}", built.display());
    println!("cargo::rustc-env=COLLECTOR_PATH={}", built.join("libVT.so").display());
}
