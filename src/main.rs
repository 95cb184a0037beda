fn main() -> std::process::ExitCode {
    traceanalyzer::cli::main()
}
