//! The window.

pub fn run(_traces: Vec<std::path::PathBuf>) -> anyhow::Result<()> {
    todo!()
}
