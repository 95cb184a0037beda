//! A team of threads, standing in for the processes of an MPI job.

use std::sync::mpsc::{Receiver, Sender, channel};

use super::memory_reader::MemoryReader;
use crate::model::Progress;
use crate::query::{Team, Trace};

struct Member {
    number: usize,
    to: Vec<Sender<Vec<u8>>>,
    from: Vec<Receiver<Vec<u8>>>,
}

impl Team for Member {
    fn size(&self) -> usize {
        self.to.len()
    }

    fn number(&self) -> usize {
        self.number
    }

    fn exchange(&self, parcels: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
        self.to.iter().zip(parcels).for_each(|(member, parcel)| member.send(parcel).unwrap());
        self.from.iter().map(|member| member.recv().unwrap()).collect()
    }

    fn broadcast(&self, bytes: Vec<u8>) -> Vec<u8> {
        self.exchange(vec![bytes; self.size()]).swap_remove(0)
    }
}

pub fn open_with(reader: &MemoryReader, size: usize) -> Trace {
    let mut members: Vec<_> =
        (0..size).map(|number| Member { number, to: Vec::new(), from: Vec::new() }).collect();
    for pair in 0..size * size {
        let (to, from) = channel();
        members[pair / size].to.push(to);
        members[pair % size].from.push(from);
    }
    let open = |member: Member| Trace::open_together(reader, None, &member, &Progress::default()).unwrap();
    std::thread::scope(|scope| {
        let opening: Vec<_> = members.into_iter().map(|member| scope.spawn(move || open(member))).collect();
        let mut traces = opening.into_iter().map(|member| member.join().unwrap());
        let leaders = traces.next().flatten().unwrap();
        assert!(traces.all(|trace| trace.is_none()));
        leaders
    })
}
