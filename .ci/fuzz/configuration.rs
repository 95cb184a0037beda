#![no_main]

#[allow(dead_code, unused_imports, reason = "the collector uses the rest")]
#[path = "../../crates/collector/src/settings/mod.rs"]
mod settings;

// The input is a configuration file, and each of its lines is a variable as well.
libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, input).unwrap();
    let text = String::from_utf8_lossy(input);
    let variables =
        text.lines().filter_map(|line| line.split_once(' ')).filter(|(name, _)| *name != "CONFIG");
    let variables = variables.map(|(name, value)| (format!("VT_{name}").into(), value.into()));
    let settings = settings::Settings::read(variables.chain([("VT_CONFIG".into(), file.path().into())]));
    let _ = (
        settings.trace_path("app".as_ref()),
        settings.logging(7, Some(1)),
        settings.wants_counter("cpu_idle"),
    );
    let _ = (settings.describe_selection(), settings.to_configuration());
    settings.rules.iter().for_each(|rule| _ = rule.function.matches("MPI:MPI_Send"));
});
