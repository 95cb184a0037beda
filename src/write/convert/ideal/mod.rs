//! Writes, in our own format, the run as it would be on an ideal network.

mod definitions;
mod thread;

use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, ensure};
use trace_format::{BlockWriter, ClockReading, Ending, Header, RankRecord, RankStart, RunId};

use self::definitions::Defined;
use self::thread::{Link, ThreadWriter};
use super::excerpt::Excerpt;
use super::sort::{Item, Sorted, Source};
use crate::analysis::replay_ideally;
use crate::disk::paths::folder_of;
use crate::index::{ShardWriter, Sorter};
use crate::model::{Progress, ThreadId, TimeSpan};
use crate::query::{DamagedIndex, Trace};
use crate::write::sources;

pub fn write_ideal(trace: &Trace, file: &Path, progress: &Progress) -> anyhow::Result<()> {
    ensure!(file.symlink_metadata().is_err(), "{} exists already", file.display());
    let excerpt = Excerpt::new(trace, TimeSpan::ALL, progress);
    let written = trace.index.checked(|| write(&excerpt, file)).map_err(|_| DamagedIndex)?;
    written.with_context(|| format!("cannot write {}", file.display()))
}

fn write(excerpt: &Excerpt, file: &Path) -> io::Result<()> {
    let (trace, definitions) = (excerpt.trace, excerpt.definitions);
    let (catalog, mut draft) = (trace.catalog(), excerpt.create(file)?);
    let positions = excerpt.thread_positions();
    let position = |thread: ThreadId| positions[thread.index()];

    let scratch = ShardWriter::new(tempfile::tempfile_in(folder_of(file))?);
    let (mut sorter, mut outcome) = (Sorter::<3, 2>::new(&scratch), Ok(()));
    let mut note = |thread, enter, end: u64| {
        if outcome.is_ok() {
            outcome = sorter.push([position(thread), enter, end]);
        }
    };
    replay_ideally(trace, excerpt.progress, &mut note)
        .map_err(io::Error::other)?
        .map_err(io::Error::other)?;
    let (ends, spilled) = (outcome.and(sorter.finish())?, scratch.snapshot()?);
    let has_calls = |thread: ThreadId| catalog.threads[thread.index()].is_some();
    let links = Sorted::<11, 5>::new(excerpt, Source::all(excerpt), file, |item: Item, rows| {
        Link::add_rows(item, |thread| has_calls(thread).then(|| position(thread)), rows)
    })?;

    let run = RunId(RandomState::new().hash_one(file));
    let notes = vec![("Idealised".into(), "MPI calls take no time beyond their waiting".into())];
    draft
        .out
        .write_all(&Header { run, ranks: definitions.rank_count(), notes, ..Header::default() }.encode())?;
    sources::write_blocks(run, &sources::records(&trace.sources().kept(false)), &mut draft.out)?;
    excerpt.progress.begin("Writing", super::sort::SORTING..1.0, excerpt.turn_count());
    let (mut ends, mut links) =
        (ends.merge_all(&spilled).peekable(), links.rows(&(0..positions.len() as u32)).peekable());
    for (threads, rank) in catalog.ranks.iter().zip(0..) {
        let starts = threads.iter().filter_map(|thread| catalog.threads[thread.index()]);
        let Some(start) = starts.map(|extent| extent.span.start.0).min() else { continue };
        let reading = ClockReading { ticks: start as u64, steady_ns: start, wall_ns: start };
        let host = definitions.hosts[rank as usize].clone().unwrap_or_default();
        let mut writer = ThreadWriter::new(
            excerpt,
            BlockWriter::new(run, rank),
            Defined::new(definitions),
            &mut draft.out,
        );
        writer.records(&[RankRecord::Start(RankStart { host, pid: rank, clock: 1, reading })])?;
        let mut ticks = 0;
        for &thread in threads {
            ticks = ticks.max(writer.write(thread, position(thread), &mut ends, &mut links)?);
        }
        writer.records(&[RankRecord::End { ticks, ending: Ending::Finalized }])?;
    }
    draft.publish(false).map(drop)
}
