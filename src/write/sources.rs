//! Keeps resolved frames with a trace, so that they outlive the program's binaries.

use std::io::{self, Write};
use std::path::Path;

use trace_format::{self as format, BlockWriter, Kept, RunId, SOURCES_PART, part_path};

use super::draft::Draft;
use crate::model::{KeptSources, Module, SourceLine};
use crate::query::Trace;
use crate::read::native::read_header;

/// Keeps each record far below the limit of a block.
const ADDRESSES_IN_A_RECORD: usize = 1024;

/// Keeps with the trace the frames that only its program's binaries could resolve until now.
///
/// A trace in a folder that cannot be written stays as it is: its sources show while the binaries last.
pub fn keep_new_sources(trace: &Trace) {
    if let Some(kept) = trace.sources().unkept() {
        let _ = keep_sources(&trace.catalog().path, &kept);
    }
}

/// Writes `kept` as the `.sources` part of the trace whose main file is `trace`, in place of an earlier one.
///
/// Fails for a trace in any format but our own.
pub fn keep_sources(trace: &Path, kept: &KeptSources) -> io::Result<()> {
    let (header, _) = read_header(trace).map_err(io::Error::other)?;
    let part = part_path(trace, header.run, SOURCES_PART);
    let mut draft = Draft::new(&part, trace)?;
    write_blocks(header.run, &records(kept), &mut draft.out)?;
    draft.publish(true).map(drop)
}

pub fn write_blocks(run: RunId, records: &[Kept], out: &mut impl Write) -> io::Result<()> {
    let mut writer = BlockWriter::new(run, 0);
    writer.records(records).map_err(|error| io::Error::other(format!("it {error}")))?;
    out.write_all(writer.bytes())
}

pub fn module(Module { path, build_id, size, modified_ns }: &Module) -> format::Module {
    format::Module { path: path.clone(), build_id: build_id.clone(), size: *size, modified_ns: *modified_ns }
}

pub fn line(SourceLine { function, file, line }: SourceLine) -> format::SourceLine {
    format::SourceLine { function, file, line }
}

pub fn records(kept: &KeptSources) -> Vec<Kept> {
    let mut records = Vec::new();
    for (own, addresses) in &kept.lines {
        let addresses: Vec<_> =
            addresses.iter().map(|(&at, lines)| (at, lines.iter().cloned().map(line).collect())).collect();
        let record = |some: &[_]| Kept::Lines { module: module(own), addresses: some.to_vec() };
        records.extend(addresses.chunks(ADDRESSES_IN_A_RECORD).map(record));
    }
    let file =
        |(path, content): (&String, &Vec<u8>)| Kept::File { path: path.clone(), content: content.clone() };
    records.extend(kept.files.iter().map(file));
    records.extend(kept.edited.iter().map(|path| Kept::Edited { path: path.clone() }));
    records
}
