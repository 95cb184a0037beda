//! Prints the settings that the collector would take from each configuration file, and fails if it has a
//! complaint about one: `cargo run -p traceanalyzer-collector --example settings FILE...`
//!
//! The folders that a file names need not exist.

#[cfg(target_os = "linux")]
#[allow(dead_code, unused_imports, reason = "the collector uses the rest")]
#[path = "../src/settings/mod.rs"]
mod settings;

#[cfg(target_os = "linux")]
fn main() -> std::process::ExitCode {
    let mut is_sound = true;
    for file in std::env::args_os().skip(1) {
        let here = ["VT_CURRENT_DIR", "VT_LOGFILE_PREFIX"].map(|name| (name.into(), ".".into()));
        let mut settings = settings::Settings::read(here.into_iter().chain([("VT_CONFIG".into(), file)]));
        settings.complaints.iter().for_each(|complaint| eprintln!("{complaint}"));
        is_sound &= settings.complaints.is_empty();
        settings.given.clear();
        println!("{settings:#?}");
    }
    u8::from(!is_sound).into()
}

#[cfg(not(target_os = "linux"))]
fn main() {
    eprintln!("the collector runs only on Linux");
}
