//! A reader that hands over events from memory.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::model::*;
use crate::query::Trace;
use crate::read::{Part, ReadError, Reader, Sink, Stopped};

/// Function `n` is an MPI function when `n` is even, from 2 on.
pub const FUNCTIONS: u32 = 20;
pub const GROUPS: [&str; 4] = ["MPI", "Application", "MPI", "OpenMP"];
pub const SITES: u32 = 4;
pub const THREADS_PER_RANK: u32 = 2;

pub fn thread(rank: u32, number: u32) -> ThreadId {
    ThreadId(rank * THREADS_PER_RANK + number)
}

pub struct MemoryReader {
    pub ranks: u32,
    pub parts: Vec<Batch>,
    pub path: PathBuf,
    pub folder: TempDir,
}

impl MemoryReader {
    pub fn new(ranks: u32, parts: Vec<Batch>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("app.stf");
        std::fs::write(&path, "events").unwrap();
        Self { ranks, parts, path, folder }
    }

    pub fn open(&self) -> Trace {
        Trace::from_reader(self, &Progress::default()).unwrap()
    }
}

impl Reader for MemoryReader {
    fn path(&self) -> &Path {
        &self.path
    }

    fn files(&self) -> Vec<PathBuf> {
        vec![self.path.clone()]
    }

    fn rank_count(&self) -> u32 {
        self.ranks
    }

    fn parts<'a>(&'a self, registry: &'a Registry) -> Result<Vec<Box<dyn Part + 'a>>, ReadError> {
        for id in 0..self.ranks * THREADS_PER_RANK {
            assert_eq!(registry.thread(Rank(id / THREADS_PER_RANK), id % THREADS_PER_RANK), ThreadId(id));
        }
        for id in 2..FUNCTIONS {
            let classes = [TimeClass::Mpi, TimeClass::Useful, TimeClass::Mpi, TimeClass::OpenMp];
            let (group, class) = (GROUPS[id as usize % 4], classes[id as usize % 4]);
            assert_eq!(registry.function(&format!("f{id}"), group, class), FunctionId(id));
        }
        for line in 1..SITES {
            // Odd sites go through one line of the program's own layer, and even ones through another.
            let frames = [("layer.c", 1 + line % 2), ("main.c", line)].map(|(file, line)| {
                Frame::Line(SourceLine { file: Some(file.into()), line: Some(line), function: None })
            });
            registry.site(Site { frames: frames.into() });
        }
        (0..self.ranks).for_each(|rank| registry.set_host(Rank(rank), &format!("node{}", rank % 3)));
        for number in 0..3 {
            // The second counts its members backwards, and the third has every other rank.
            let all = (0..self.ranks).map(Rank);
            let members =
                [all.clone().collect(), all.clone().rev().collect(), all.step_by(2).collect::<Vec<_>>()];
            let (name, members) = (format!("comm{number}"), members[number as usize].clone());
            let communicator = Communicator { name, members, first_group: None };
            registry.define_communicator(registry.communicator(number), communicator);
            let unit = if number == 2 { Counter::COUNTS_ANEW } else { "" };
            registry.counter(Counter { name: number.to_string(), unit: unit.into() });
        }
        Ok(self.parts.iter().map(|batch| Box::new(batch.clone()) as Box<dyn Part>).collect())
    }
}

impl Part for Batch {
    fn size(&self) -> u64 {
        self.calls.len() as u64
    }

    fn rank(&self) -> Option<Rank> {
        Some(Rank(self.calls.first()?.thread.0 / THREADS_PER_RANK))
    }

    fn read(mut self: Box<Self>, sink: &mut Sink<'_>) -> Result<(), Stopped> {
        let calls = std::mem::take(&mut self.calls);
        sink(&mut self)?;
        calls.chunks(100).try_for_each(|calls| sink(&mut Batch { calls: calls.to_vec(), ..Batch::default() }))
    }
}
