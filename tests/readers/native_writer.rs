//! Writes traces in our own format, block by block, as a collector would.

use std::path::PathBuf;

use trace_format::*;
use traceanalyzer::model::{self, Progress};
use traceanalyzer::query::{LinksIn, ScopedArrows, Trace};

use crate::common::Scratch;

pub const RUN: RunId = RunId(0xABCD);
pub const SEND: u32 = 1;
pub const RECV: u32 = 2;
pub const WAIT: u32 = 70_000;
pub const SOLVE: u32 = 4;
pub const WORLD: u32 = 9;

/// The wall clock at tick 0. A tick is a nanosecond unless a test says otherwise.
pub const EPOCH: i64 = 1_700_000_000_000_000_000;

pub fn reading(ticks: Ticks) -> ClockReading {
    ClockReading { ticks, steady_ns: ticks as i64, wall_ns: EPOCH + ticks as i64 }
}

pub fn enter(function: u32) -> Event {
    Event::Enter { function, site: 1 }
}

pub fn envelope(peer: u32) -> Envelope {
    Envelope { communicator: WORLD, peer, tag: 7 }
}

pub fn send(peer: u32, blocking: bool, index: u32) -> Event {
    Event::Send { post: Post { index, blocking }, envelope: envelope(peer), bytes: 8 }
}

pub fn receive(source: Option<u32>, blocking: bool, index: u32) -> Event {
    let pattern = Pattern { communicator: WORLD, source, tag: Some(7) };
    Event::Receive { post: Post { index, blocking }, pattern }
}

pub fn received(peer: u32, posting: Option<Posting>) -> Event {
    Event::Received { posting, envelope: envelope(peer), bytes: 8 }
}

pub fn blocking_send(at: Ticks, peer: u32) -> [(Ticks, Event); 3] {
    [(at, enter(SEND)), (at, send(peer, true, 0)), (at + 10, Event::Leave)]
}

pub fn blocking_receive(at: Ticks, peer: u32) -> [(Ticks, Event); 4] {
    [
        (at, enter(RECV)),
        (at, receive(None, true, 0)),
        (at + 10, Event::Leave),
        (at + 10, received(peer, None)),
    ]
}

pub fn program() -> Module {
    Module { path: "/home/ada/build/solver".into(), build_id: vec![1, 2, 3], size: 100, modified_ns: 5 }
}

pub struct RankWriter {
    writer: BlockWriter,
    host: String,
    since: [Ticks; 4],
    /// The start, the definitions, then one for each call.
    pub blocks: Vec<Vec<u8>>,
}

impl RankWriter {
    pub fn new(run: RunId, rank: u32, ranks: u32, host: &str, start: ClockReading) -> Self {
        let writer = BlockWriter::new(run, rank);
        let mut new = Self { writer, host: host.into(), since: [0; 4], blocks: Vec::new() };
        let clock = host.bytes().map(u64::from).sum();
        new.records(&[RankRecord::Start(RankStart { host: host.into(), pid: 4242, clock, reading: start })]);
        let function = |id, name: &str, group: &str, class| Definition::Function {
            id,
            name: name.into(),
            group: group.into(),
            class,
        };
        let members = (0..ranks).collect();
        let communicator = Communicator { key: 77, name: "WORLD".into(), members, first_group: None };
        new.records(&[
            function(SEND, "MPI_Send", "MPI", Class::Mpi),
            function(RECV, "MPI_Recv", "MPI", Class::Mpi),
            function(WAIT, "MPI_Wait", "MPI", Class::Mpi),
            function(SOLVE, "solve", "Application", Class::Useful),
            Definition::Module { id: 3, module: program() },
            Definition::Site { id: 1, frames: vec![Frame::Address { module: 3, address: 0x1234 }] },
            Definition::Communicator { id: WORLD, communicator },
        ]);
        new
    }

    fn take_block(&mut self) -> &mut Self {
        self.blocks.push(self.writer.bytes().to_vec());
        self.writer.clear();
        self
    }

    pub fn records<R: Record>(&mut self, records: &[R]) -> &mut Self {
        self.writer.records(records).unwrap();
        self.take_block()
    }

    pub fn events(&mut self, thread: u32, events: &[(Ticks, Event)]) -> &mut Self {
        let mut buffer = EventBuffer::default();
        events.iter().for_each(|&(ticks, event)| buffer.push(ticks, event));
        let since = &mut self.since[thread as usize];
        *since = self.writer.events(thread, *since, &buffer.codes, &buffer.values);
        self.take_block()
    }

    pub fn end(&mut self, ticks: Ticks, ending: Ending) -> &mut Self {
        self.records(&[RankRecord::End { ticks, ending }])
    }
}

pub struct Job {
    pub header: Header,
    pub ranks: Vec<RankWriter>,
}

impl Job {
    /// A rank for each host, started at tick 0.
    pub fn on(hosts: &[&str]) -> Self {
        Self::of_run(RUN, hosts)
    }

    pub fn of_run(run: RunId, hosts: &[&str]) -> Self {
        let count = hosts.len() as u32;
        let ranks = (0..).zip(hosts).map(|(rank, host)| RankWriter::new(run, rank, count, host, reading(0)));
        Self { header: Header { run, ranks: count, ..Header::default() }, ranks: ranks.collect() }
    }

    /// Three ranks on two synchronised hosts, which pass a message round a ring at ticks 100, 200 and 300.
    pub fn ring(run: RunId) -> Self {
        let mut job = Self::of_run(run, &["alpha.example.org", "alpha.example.org", "beta"]);
        for (number, rank) in (0..).zip(&mut job.ranks) {
            for at in [100, 200, 300] {
                let (to, from) = ((number + 1) % 3, (number + 2) % 3);
                rank.events(0, &[&blocking_send(at, to)[..], &blocking_receive(at + 20, from)].concat());
            }
            rank.records(&[RankRecord::Sync(ClockSync { ticks: 0, reference_ns: EPOCH, error_ns: 1 })]);
        }
        job.finalized()
    }

    pub fn finalized(mut self) -> Self {
        self.ranks.iter_mut().for_each(|rank| _ = rank.end(1000, Ending::Finalized));
        self
    }

    pub fn part(&self, scratch: &Scratch, name: &str, host: &str) -> PathBuf {
        part_path(&scratch.join(name), self.header.run, host)
    }

    /// Writes the header, and a part for each host in which its ranks' blocks take turns.
    pub fn write(&self, scratch: &Scratch, name: &str) -> PathBuf {
        for host in self.ranks.iter().map(|rank| &rank.host) {
            let local = || self.ranks.iter().filter(|rank| rank.host == *host);
            let turns = 0..local().map(|rank| rank.blocks.len()).max().unwrap();
            let blocks = turns.flat_map(|turn| local().filter_map(move |rank| rank.blocks.get(turn)));
            scratch.write(self.part(scratch, name, host), blocks.flatten().copied().collect::<Vec<u8>>());
        }
        scratch.write(name, self.header.encode())
    }

    pub fn open(&self, scratch: &Scratch) -> Trace {
        Trace::open(&self.write(scratch, "app.stf"), &Progress::default()).unwrap()
    }

    pub fn read(&self) -> crate::whole::Whole {
        crate::whole::Whole::of(&self.write(&Scratch::new(), "app.stf"))
    }
}

pub fn messages(trace: &Trace) -> Vec<model::Message> {
    trace.ask(&ScopedArrows(LinksIn::whole(trace.catalog(), 1 << 20))).unwrap().items
}
