//! The first line of a trace: `#Paraver (DATE):END_UNIT:NODES(CPUS,…):APPLICATIONS:TASKS(THREADS:NODE,…)…`.

use std::ops::Range;

use crate::model::limits::MAX_TIME;
use crate::model::{Nanos, Rank, Time};

pub const MARK: &str = "#Paraver";

pub struct Header {
    pub date: String,
    pub tick: Nanos,
    pub end: Time,
    /// The ranks of each application.
    applications: Vec<Range<u32>>,
    /// By rank.
    pub tasks: Vec<Task>,
}

pub struct Task {
    pub threads: u32,
    /// From 1; 0 where the trace names no nodes.
    pub node: u32,
    /// How many threads the earlier tasks have.
    pub threads_before: u64,
}

/// A thread, as a record names it.
#[derive(Clone, Copy)]
pub struct Place {
    /// From 1.
    pub application: u64,
    pub rank: Rank,
    /// From 0.
    pub number: u32,
}

impl Header {
    pub fn parse(line: &str) -> Option<Self> {
        let (date, rest) = line.strip_prefix(MARK)?.split_once("):")?;
        let mut fields = rest.splitn(4, ':');
        let (end, _nodes, applications) = (fields.next()?, fields.next()?, fields.next()?);
        let (end, unit) = end.split_once('_').unwrap_or((end, "us"));
        let tick = match unit {
            "ns" => Nanos(1),
            "us" => Nanos(1_000),
            "ms" => Nanos(1_000_000),
            _ => return None,
        };
        let date = date.trim_start_matches([' ', '(']).to_owned();
        let mut header = Self { date, tick, end: Time::ZERO, applications: Vec::new(), tasks: Vec::new() };
        header.end = header.time(end.parse().ok()?)?;

        let (mut rest, mut threads_before) = (fields.next()?, 0);
        for _ in 0..applications.parse::<u32>().ok().filter(|&count| count > 0)? {
            let (before, list) = rest.split_once('(')?;
            let (list, after) = list.split_once(')')?;
            // Writers differ in what they put between two applications.
            let count: u32 = before.rsplit([':', ',']).next()?.parse().ok()?;
            let first = header.tasks.len() as u32;
            for task in list.split(',') {
                let (threads, node) = task.split_once(':')?;
                let threads = threads.parse().ok()?;
                header.tasks.push(Task { threads, node: node.parse().ok()?, threads_before });
                threads_before += u64::from(threads);
            }
            let ranks = first..header.tasks.len() as u32;
            header.applications.push((ranks.len() == count as usize).then_some(ranks)?);
            rest = after;
        }
        Some(header)
    }

    pub fn time(&self, ticks: u64) -> Option<Time> {
        let time = Time(i64::try_from(ticks).ok()?.checked_mul(self.tick.0)?);
        (time <= MAX_TIME).then_some(time)
    }

    #[inline]
    pub fn ranks(&self, application: u64) -> Option<Range<u32>> {
        self.applications.get(usize::try_from(application.checked_sub(1)?).ok()?).cloned()
    }

    pub fn rank(&self, application: u64, task: u64) -> Option<Rank> {
        self.ranks(application)?.nth(usize::try_from(task.checked_sub(1)?).ok()?).map(Rank)
    }

    pub fn place(&self, application: u64, task: u64, thread: u64) -> Option<Place> {
        let (rank, number) = (self.rank(application, task)?, u32::try_from(thread.checked_sub(1)?).ok()?);
        (number < self.tasks[rank.index()].threads).then_some(Place { application, rank, number })
    }
}
