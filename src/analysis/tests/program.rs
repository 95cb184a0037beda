//! Random MPI programs, and a simulator that runs them round by round.

use std::path::{Path, PathBuf};

use fastrand::Rng;
use tempfile::TempDir;

use crate::analysis::WaitKind;
use crate::model::*;
use crate::query::{Alone, Trace};
use crate::read::{Part, ReadError, Reader};

const FUNCTIONS: [&str; 13] = [
    "work",
    "MPI_Send",
    "MPI_Recv",
    "MPI_Isend",
    "MPI_Irecv",
    "MPI_Waitall",
    "MPI_Barrier",
    "MPI_Allreduce",
    "MPI_Bcast",
    "MPI_Reduce",
    "MPI_Scan",
    "MPI_Finalize",
    "MPI_Wtime",
];
const SITES: u32 = 6;

pub fn function(name: &str) -> FunctionId {
    FunctionId(2 + FUNCTIONS.iter().position(|&it| it == name).unwrap() as u32)
}

#[derive(Clone)]
pub enum Round {
    /// Each rank's time in plain user code, and then in `work`.
    Compute(Vec<[i64; 2]>),
    /// So many calls that intervals have to be summed rather than read.
    Chatter(usize),
    /// A large send waits for its receive.
    Message {
        from: usize,
        to: usize,
        is_large: bool,
        transfer: i64,
    },
    /// Each rank posts a receive from either neighbour, sends to both, and waits.
    Halo {
        transfer: i64,
    },
    Collective {
        name: &'static str,
        root: usize,
        transfer: i64,
    },
}

pub struct Program {
    pub ranks: usize,
    pub rounds: Vec<Round>,
}

impl Program {
    pub fn random(random: &mut Rng) -> Self {
        let ranks = random.usize(2..7);
        let round = |_| match (random.u8(0..40), 2 * random.i64(1..50)) {
            (0, _) => Round::Chatter(random.usize(0..ranks)),
            (1..14, _) => {
                Round::Compute((0..ranks).map(|_| [0; 2].map(|_| 2 * random.i64(0..500))).collect())
            }
            (14..30, transfer) => {
                let from = random.usize(0..ranks);
                Round::Message {
                    from,
                    to: (from + random.usize(1..ranks)) % ranks,
                    is_large: random.bool(),
                    transfer,
                }
            }
            (30..36, transfer) => Round::Halo { transfer },
            (_, transfer) => Round::Collective {
                name: FUNCTIONS[random.usize(6..11)],
                root: random.usize(0..ranks),
                transfer,
            },
        };
        Self { ranks, rounds: (0..300).map(round).collect() }
    }

    /// `work` takes `work_time(rank, usual)`; on an `ideal` network MPI calls only wait.
    pub fn run(&self, work_time: impl Fn(usize, i64) -> i64, ideal: bool) -> Outcome {
        let mut run = Outcome { now: vec![0; self.ranks], ideal, ..Outcome::default() };
        (0..self.ranks).for_each(|rank| run.change(rank, CallChange::Alive));
        for (round, number) in self.rounds.iter().zip(0..) {
            run.site = SiteId(1 + number as u32 % (SITES - 1));
            match *round {
                Round::Compute(ref times) => times.iter().enumerate().for_each(|(rank, &[plain, work])| {
                    run.now[rank] += plain;
                    run.change(rank, CallChange::Enter(function("work"), run.site));
                    run.now[rank] += work_time(rank, work);
                    run.change(rank, CallChange::Leave(None));
                }),
                Round::Chatter(rank) => (0..200).for_each(|_| _ = run.call(rank, "MPI_Wtime", None, 2)),
                Round::Message { from, to, is_large, transfer } => {
                    let (sent, posted) = (run.now[from], run.now[to]);
                    let send = run.call(
                        from,
                        "MPI_Send",
                        is_large.then_some((WaitKind::LateReceiver, to, posted)),
                        if is_large { transfer } else { 0 },
                    );
                    let receive =
                        run.call(to, "MPI_Recv", Some((WaitKind::LateSender, from, sent)), transfer);
                    run.message([from, to], [send, receive], if is_large { 1 << 20 } else { 8 });
                }
                Round::Halo { transfer } => run.halo(transfer),
                Round::Collective { name, root, transfer } => run.collective(name, root, transfer, number),
            }
        }
        run.collective("MPI_Finalize", 0, 2, 0);
        (0..self.ranks).for_each(|rank| run.change(rank, CallChange::Alive));
        run
    }
}

#[derive(Default)]
pub struct Outcome {
    now: Vec<i64>,
    ideal: bool,
    site: SiteId,
    batch: Batch,
    /// The rank, the kind, the latecomer and the time.
    pub waits: Vec<(usize, WaitKind, usize, TimeSpan)>,
}

fn moment(rank: usize, time: i64) -> Moment {
    Moment { thread: ThreadId(rank as u32), time: Time(time) }
}

impl Outcome {
    pub fn length(&self) -> Nanos {
        Nanos(*self.now.iter().max().unwrap())
    }

    fn change(&mut self, rank: usize, change: CallChange) {
        self.batch.calls.push(CallEvent {
            time: Time(self.now[rank]),
            thread: ThreadId(rank as u32),
            change,
        });
    }

    /// Some user code follows each call, so that no two touch.
    fn call(
        &mut self,
        rank: usize,
        name: &str,
        need: Option<(WaitKind, usize, i64)>,
        transfer: i64,
    ) -> Operation {
        let start = self.now[rank];
        self.change(rank, CallChange::Enter(function(name), self.site));
        if let Some((kind, latecomer, end)) = need.filter(|&(.., end)| end > start) {
            self.waits.push((rank, kind, latecomer, TimeSpan::new(Time(start), Time(end))));
            self.now[rank] = end;
        }
        self.now[rank] += if self.ideal { 0 } else { transfer };
        self.change(rank, CallChange::Leave(None));
        self.now[rank] += 2;
        Operation { posted: moment(rank, start), completed: moment(rank, self.now[rank] - 2) }
    }

    fn message(&mut self, ranks: [usize; 2], operations: [Operation; 2], bytes: u64) {
        let [sender, receiver] = ranks.map(|rank| Rank(rank as u32));
        let [send, receive] =
            operations.map(|operation| Some(MessageEnd { operation, hint: CallHint::default() }));
        let envelope = Envelope { sender, receiver, communicator: CommunicatorId(0), tag: 0 };
        self.batch.messages.push(Message { envelope, bytes, send, receive, unmatched: false });
    }

    fn halo(&mut self, transfer: i64) {
        let count = self.now.len();
        let neighbours = |rank: usize| [(rank + count - 1) % count, (rank + 1) % count];
        let post = |run: &mut Self, name| {
            (0..count).map(|rank| [0; 2].map(|_| run.call(rank, name, None, 2).posted)).collect::<Vec<_>>()
        };
        let (receives, sends) = (post(self, "MPI_Irecv"), post(self, "MPI_Isend"));
        let ends: Vec<_> = (0..count)
            .map(|rank| {
                let senders = neighbours(rank).into_iter().zip([1, 0]);
                let (time, latecomer) =
                    senders.map(|(other, side)| (sends[other][side].time.0, other)).max().unwrap();
                self.call(rank, "MPI_Waitall", Some((WaitKind::LateSender, latecomer, time)), transfer)
                    .completed
            })
            .collect();
        for (from, side) in (0..count).flat_map(|rank| [(rank, 0), (rank, 1)]) {
            let to = neighbours(from)[side];
            let send = Operation { posted: sends[from][side], completed: ends[from] };
            self.message(
                [from, to],
                [send, Operation { posted: receives[to][1 - side], completed: ends[to] }],
                8,
            );
        }
    }

    fn collective(&mut self, name: &str, root: usize, transfer: i64, sequence: u64) {
        let entries = self.now.clone();
        for rank in 0..entries.len() {
            let (kind, is_needed): (_, &dyn Fn(usize) -> bool) = match name {
                "MPI_Barrier" => (WaitKind::Barrier, &|_| true),
                "MPI_Allreduce" => (WaitKind::AllToAll, &|_| true),
                "MPI_Bcast" => (WaitKind::LateBroadcast, &|other| other == root),
                "MPI_Reduce" => (WaitKind::EarlyReduce, &|_| rank == root),
                "MPI_Scan" => (WaitKind::EarlyScan, &|other| other < rank),
                _ => (WaitKind::Finalize, &|_| true),
            };
            let last =
                (0..entries.len()).filter(|&other| is_needed(other)).max_by_key(|&other| entries[other]);
            let operation = self.call(rank, name, last.map(|last| (kind, last, entries[last])), transfer);
            let participation = Participation {
                collective: CollectiveId { communicator: CommunicatorId(0), sequence },
                rank: Rank(rank as u32),
                operation,
                function: function(name),
                site: SiteId::UNKNOWN,
                root: matches!(name, "MPI_Bcast" | "MPI_Reduce").then_some(Rank(root as u32)),
                bytes_sent: 8,
                bytes_received: 8,
            };
            self.batch.participations.extend((kind != WaitKind::Finalize).then_some(participation));
        }
    }

    pub fn recorded(&self) -> Recorded {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("app.stf");
        std::fs::write(&path, "events").unwrap();
        Recorded { ranks: self.now.len() as u32, batch: self.batch.clone(), path, _folder: folder }
    }
}

pub struct Recorded {
    ranks: u32,
    pub batch: Batch,
    path: PathBuf,
    _folder: TempDir,
}

impl Recorded {
    pub fn open(&self) -> Trace {
        Trace::open_together(self, None, &Alone, &Progress::default()).unwrap().unwrap()
    }
}

impl Reader for Recorded {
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
        let members: Vec<_> = (0..self.ranks).map(Rank).collect();
        members.iter().for_each(|&rank| _ = registry.thread(rank, 0));
        for name in FUNCTIONS {
            registry.function(name, "", if name == "work" { TimeClass::Useful } else { TimeClass::Mpi });
        }
        for line in 1..SITES {
            let line = SourceLine { function: None, file: Some("/src/app.c".into()), line: Some(line) };
            registry.site(Site { frames: vec![Frame::Line(line)] });
        }
        registry.define_communicator(
            registry.communicator(0),
            Communicator { members, ..Communicator::default() },
        );
        Ok(vec![Box::new(self.batch.clone())])
    }
}
