//! `stftool`'s text: every event, or statistics of calls. `docs/intel-scripts.md` has the layouts.

mod events;
mod statistics;

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, ensure};

use super::excerpt::Excerpt;
use crate::model::{Definitions, FunctionId, Progress, Rank, ThreadId, TimeSpan, printable};
use crate::query::{DamagedIndex, Trace};
use crate::write::draft::Draft;

#[derive(Clone, Copy)]
pub enum Listing {
    Events,
    Statistics,
}

impl Listing {
    /// With `names`, functions and counters go by name rather than by number.
    pub fn write(self, trace: &Trace, names: bool, out: &mut impl Write) -> anyhow::Result<()> {
        self.write_beside(trace, names, out, &std::env::temp_dir().join("listing"), &Progress::default())
    }

    pub fn save(self, trace: &Trace, names: bool, file: &Path, progress: &Progress) -> anyhow::Result<()> {
        ensure!(file.symlink_metadata().is_err(), "{} exists already", file.display());
        let save = || {
            let mut draft = Draft::new(file, &trace.catalog().path)?;
            self.write_beside(trace, names, &mut draft.out, file, progress)?;
            anyhow::Ok(draft.publish(false)?)
        };
        save().map(drop).with_context(|| format!("cannot write {}", file.display()))
    }

    /// Sorting spills into the folder of `place`.
    fn write_beside(
        self,
        trace: &Trace,
        names: bool,
        out: &mut impl Write,
        place: &Path,
        progress: &Progress,
    ) -> anyhow::Result<()> {
        let excerpt = Excerpt::new(trace, TimeSpan::ALL, progress);
        let words = Words::new(excerpt.definitions, names);
        let written: io::Result<()> = (trace.index)
            .checked(|| match self {
                Self::Events => events::write(&excerpt, &words, place, out),
                Self::Statistics => statistics::write(&excerpt, &words, place, out),
            })
            .map_err(|_| DamagedIndex)?;
        Ok(written.and_then(|()| out.flush())?)
    }
}

/// What the text calls things. Numbers follow names, so that they are the same each time a trace is read.
struct Words<'a> {
    definitions: &'a Definitions,
    function_numbers: Vec<u32>,
    counter_numbers: Vec<u32>,
    names: bool,
}

/// For each item, its place in the sorted list, from 1.
fn places<T: Ord>(items: impl Iterator<Item = T>) -> Vec<u32> {
    let mut sorted: Vec<_> = items.zip(0..).collect();
    sorted.sort();
    let mut places = vec![0; sorted.len()];
    sorted
        .into_iter()
        .zip(1..)
        .for_each(|((_, position), place): ((T, usize), u32)| places[position] = place);
    places
}

fn quoted(name: &str) -> String {
    printable(&crate::query::quoted(name)).into()
}

fn cpu_of_rank(rank: Rank) -> u64 {
    u64::from(rank.0) + 1
}

impl<'a> Words<'a> {
    fn new(definitions: &'a Definitions, names: bool) -> Self {
        Self {
            function_numbers: places(definitions.functions.iter().map(|it| (&it.group, &it.name))),
            counter_numbers: places(definitions.counters.iter().map(|it| (&it.name, &it.unit))),
            definitions,
            names,
        }
    }

    fn function(&self, function: FunctionId) -> String {
        match self.names {
            true => quoted(&self.definitions[function].name),
            false => self.function_numbers[function.index()].to_string(),
        }
    }

    /// Intel has the thread above the low 16 bits. With more ranks than those hold, it is above 32.
    fn cpu(&self, thread: ThreadId) -> u64 {
        let (thread, shift) =
            (&self.definitions[thread], if self.definitions.rank_count() < 1 << 16 { 16 } else { 32 });
        u64::from(thread.number) << shift | cpu_of_rank(thread.rank)
    }
}
