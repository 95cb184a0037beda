#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| traceanalyzer::targets::remote(input));
