//! Reads all of a trace into memory, and checks what every reader promises the index.

use std::collections::HashMap;
use std::path::Path;

use traceanalyzer::model::*;
use traceanalyzer::read::{self, ReadError};

pub struct Whole {
    pub definitions: Definitions,
    pub problems: Vec<Problem>,
    pub events: Batch,
}

impl Whole {
    #[track_caller]
    pub fn of(path: &Path) -> Self {
        Self::try_of(path).unwrap_or_else(|error| panic!("{error}"))
    }

    pub fn try_of(path: &Path) -> Result<Self, ReadError> {
        let reader = read::open(path)?;
        let registry = Registry::new(reader.rank_count());
        let mut events = Batch::default();
        let mut part_of_thread = HashMap::new();
        for (number, part) in reader.parts(&registry)?.into_iter().enumerate() {
            let (size, mut progress) = (part.size(), 0);
            let mut sink = |batch: &mut Batch| {
                for call in &batch.calls {
                    assert_eq!(*part_of_thread.entry(call.thread).or_insert(number), number);
                    assert!(TimeSpan::ALL.contains(call.time));
                }
                progress += batch.progress;
                events.calls.append(&mut batch.calls);
                events.halves.append(&mut batch.halves);
                events.silences.append(&mut batch.silences);
                events.doubts.append(&mut batch.doubts);
                events.messages.append(&mut batch.messages);
                events.participations.append(&mut batch.participations);
                events.transfers.append(&mut batch.transfers);
                events.samples.append(&mut batch.samples);
                batch.clear();
                Ok(())
            };
            part.read(&mut sink).unwrap();
            assert_eq!(progress, size);
        }
        reader.finish(&registry);
        let Registered { definitions, problems, .. } = registry.finish();
        Ok(Self { definitions, problems, events })
    }

    /// `rank.thread@time`.
    pub fn moment(&self, moment: Moment) -> String {
        let thread = &self.definitions[moment.thread];
        format!("{}.{}@{}", thread.rank, thread.number, moment.time.0)
    }

    fn operation(&self, operation: Operation) -> String {
        format!("{}-{}", self.moment(operation.posted), self.moment(operation.completed))
    }

    fn envelope(&self, Envelope { sender, receiver, communicator, tag }: Envelope) -> String {
        format!("{sender}>{receiver} {}#{tag}", self.definitions[communicator].name)
    }

    /// One thread's calls, such as `10 MPI_Send, 20 leave`.
    pub fn calls(&self, rank: u32, number: u32) -> String {
        let is_wanted = |thread: &Thread| (thread.rank.0, thread.number) == (rank, number);
        let calls = self.events.calls.iter().filter(|call| is_wanted(&self.definitions[call.thread]));
        let describe = |call: &CallEvent| {
            let change = match call.change {
                CallChange::Enter(function, _) => &self.definitions[function].name,
                CallChange::Leave(_) => "leave",
                CallChange::Pause => "pause",
                CallChange::Resume => "resume",
                CallChange::Alive => "alive",
            };
            format!("{} {change}", call.time.0)
        };
        calls.map(describe).collect::<Vec<_>>().join(", ")
    }

    /// By rank, in posting order.
    pub fn halves(&self) -> Vec<String> {
        let mut halves = self.events.halves.clone();
        let rank = |half: &Half| self.definitions[half.operation.posted.thread].rank;
        halves.sort_by_key(|half| (rank(half), half.operation.posted.time, half.order));
        let describe = |half: &Half| {
            let (envelope, operation) = (self.envelope(half.envelope), self.operation(half.operation));
            format!("{:?} {envelope} {:?} {operation}", half.direction, half.content)
        };
        halves.iter().map(describe).collect()
    }

    pub fn messages(&self) -> Vec<String> {
        let end = |end: Option<MessageEnd>| {
            let MessageEnd { operation, hint } = end.unwrap();
            let function = hint.function.map_or("?", |function| &self.definitions[function].name);
            format!("{function} {}", self.moment(operation.posted))
        };
        let describe = |it: &Message| {
            format!("{} {} B, {} to {}", self.envelope(it.envelope), it.bytes, end(it.send), end(it.receive))
        };
        self.events.messages.iter().map(describe).collect()
    }

    pub fn participations(&self) -> Vec<String> {
        let describe = |it: &Participation| {
            assert_eq!(self.definitions[it.operation.posted.thread].rank, it.rank);
            format!(
                "{} {}#{} {} root {} sent {} received {}",
                self.definitions[it.function].name,
                self.definitions[it.collective.communicator].name,
                it.collective.sequence,
                self.operation(it.operation),
                it.root.map_or("none".to_owned(), |root| root.to_string()),
                it.bytes_sent,
                it.bytes_received
            )
        };
        self.events.participations.iter().map(describe).collect()
    }

    /// The earliest silence of each rank that has one.
    pub fn silences(&self) -> Vec<(u32, i64)> {
        let mut silences: Vec<_> = self.events.silences.iter().map(|it| (it.rank.0, it.since.0)).collect();
        silences.sort();
        silences.dedup_by_key(|&mut (rank, _)| rank);
        silences
    }

    pub fn problems(&self) -> Vec<(ProblemKind, &str)> {
        self.problems.iter().map(|problem| (problem.kind, &*problem.message)).collect()
    }

    pub fn problem_kinds(&self) -> Vec<ProblemKind> {
        self.problems.iter().map(|problem| problem.kind).collect()
    }

    /// All events as text, which does not depend on the order in which ids were handed out.
    pub fn story(&self) -> Vec<String> {
        let mut threads: Vec<_> = self.definitions.threads.iter().map(|it| (it.rank.0, it.number)).collect();
        threads.sort();
        let calls = threads.into_iter().map(|(rank, number)| self.calls(rank, number));
        calls.chain(self.halves()).chain(self.messages()).chain(self.participations()).collect()
    }
}

/// Why the trace at `path` does not open, without the folder's path.
#[track_caller]
pub fn refusal(path: &Path) -> String {
    let error = read::open(path).err().expect("the trace is refused").to_string();
    error.replace(&format!("{}/", path.parent().unwrap().display()), "")
}
