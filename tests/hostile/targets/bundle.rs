//! Several files as one input. A mark parts them, so that one can grow without spoiling the others.

const MARK: &[u8; 8] = b"\n~next~\n";

pub const INTEL_FILES: &[&str] = &[
    "app.stf",
    "app.stf.dcl",
    "app.stf.f.0",
    "app.stf.f.1",
    "app.stf.f.2",
    "app.stf.msg",
    "app.stf.cop",
    "app.stf.c.0",
    "app.stf.sts",
];
/// The last is thread 1 of rank 0, in an archive of ours.
pub const OTF2_FILES: &[&str] = &[
    "app.otf2",
    "app.def",
    "app/0.evt",
    "app/0.def",
    "app/1.evt",
    "app/1.def",
    "app/2.evt",
    "app/2.def",
    "app/4294967296.evt",
];
pub const PARAVER_FILES: &[&str] = &["app.prv", "app.pcf", "app.row"];

pub fn joined(pieces: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    Vec::from_iter(pieces).join(&MARK[..])
}

pub fn split(mut input: &[u8]) -> Vec<&[u8]> {
    let mut pieces = Vec::new();
    while let Some(at) = input.array_windows().position(|window| window == MARK) {
        pieces.push(&input[..at]);
        input = &input[at + MARK.len()..];
    }
    pieces.push(input);
    pieces
}
