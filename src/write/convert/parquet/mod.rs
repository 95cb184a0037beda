//! Parquet tables of calls, messages and collectives: `TABLE/rank=N/data.parquet`.

mod table;

use std::path::Path;
use std::{fs, io, iter};

use parquet::data_type::ByteArray;
use rayon::prelude::*;

use self::table::Kind::{self, Flag, Integer, Text};
use self::table::{Table, texts};
use super::excerpt::{Change, Excerpt};
use super::sort::{Item, SORTING, Sorted, Source, ranges};
use crate::index::{PARTICIPATION_COLUMNS, participation};
use crate::model::{Envelope, Message, MessageEnd, Nanos, Operation, Participation, Rank, ThreadId, Time};

const CALLS: &str = "calls";
const MESSAGES: &str = "messages";
const COLLECTIVES: &str = "collectives";
const FILE: &str = "data.parquet";

/// Whether an export has such a file in its folder.
pub fn is_part(relative: &Path) -> bool {
    let names: Option<Vec<_>> = relative.iter().map(|name| name.to_str()).collect();
    matches!(names.as_deref(), Some([CALLS | MESSAGES | COLLECTIVES, rank, FILE]) if rank.starts_with("rank="))
}

/// Swaps the rank and the time to the front of a participation's row, or back.
fn swapped(mut row: [u64; PARTICIPATION_COLUMNS]) -> [u64; PARTICIPATION_COLUMNS] {
    row.swap(0, participation::RANK);
    row.swap(1, participation::RANK + 1);
    row
}

pub fn write(excerpt: &Excerpt, folder: &Path) -> io::Result<u64> {
    let tables = Tables::new(excerpt, folder)?;
    let members = Sorted::<_, 4>::new(excerpt, Source::collectives(excerpt), folder, |item, rows| {
        if let Item::Collective(_, members) = item {
            rows.extend(members.iter().map(participation::to_row).map(swapped));
        }
    })?;
    let messages: u64 = excerpt.ranks().map(|rank| excerpt.message_count(rank)).sum();
    excerpt.progress.begin("Writing", SORTING..1.0, excerpt.turn_count() / 2 + messages + members.count());
    let write_ranks = |ranks| {
        let mut members = members.rows(&ranks).map(swapped).map(participation::from_row).peekable();
        let write_rank = |rank| {
            let own = iter::from_fn(|| members.next_if(|member| member.rank == rank));
            Ok(tables.calls(rank)? + tables.messages(rank)? + tables.collectives(rank, own)?)
        };
        ranks.map(Rank).map(write_rank).sum::<io::Result<u64>>()
    };
    ranges(excerpt.definitions.hosts.len()).map(write_ranks).sum()
}

fn integer(number: impl TryInto<i64>) -> Option<i64> {
    Some(number.try_into().unwrap_or(i64::MAX))
}

struct Tables<'a> {
    excerpt: &'a Excerpt<'a>,
    folder: &'a Path,
    functions: Vec<ByteArray>,
    groups: Vec<ByteArray>,
    communicators: Vec<ByteArray>,
    /// By site.
    files: Vec<ByteArray>,
    lines: Vec<Option<u32>>,
}

impl<'a> Tables<'a> {
    fn new(excerpt: &'a Excerpt, folder: &'a Path) -> io::Result<Self> {
        let (definitions, lines) = (excerpt.definitions, excerpt.calling_lines()?);
        Ok(Self {
            excerpt,
            folder,
            functions: texts(definitions.functions.iter().map(|function| &*function.name)),
            groups: texts(definitions.functions.iter().map(|function| &*function.group)),
            communicators: texts(definitions.communicators.iter().map(|communicator| &*communicator.name)),
            files: texts(lines.iter().map(|line| line.as_ref().map_or("", |at| &at.file))),
            lines: lines.iter().map(|line| line.as_ref().map(|at| at.line)).collect(),
        })
    }

    /// A rank without rows gets no file, except for rank 0: readers refuse a table without any.
    fn partition<const N: usize>(
        &self,
        (name, rank): (&str, Rank),
        columns: [(&str, Kind); N],
        rows: impl Iterator<Item = [Option<i64>; N]>,
    ) -> io::Result<u64> {
        let (mut rows, mut pace) = (rows.peekable(), self.excerpt.pace()?);
        if rows.peek().is_none() && rank != Rank(0) {
            return Ok(0);
        }
        let folder = self.folder.join(name).join(format!("rank={rank}"));
        fs::create_dir_all(&folder)?;
        let path = folder.join(FILE);
        let mut draft = self.excerpt.create(&path)?;
        let mut table = Table::new(&mut draft.out, columns)?;
        rows.try_for_each(|row| table.push(row).and_then(|()| pace.step()))?;
        table.finish()?;
        draft.publish(true)
    }

    fn calls(&self, rank: Rank) -> io::Result<u64> {
        let columns = [
            ("thread", Integer),
            ("function", Text(&self.functions)),
            ("function_group", Text(&self.groups)),
            ("start_ns", Kind::Time),
            ("end_ns", Kind::Time),
            ("self_ns", Kind::Time),
            ("depth", Integer),
            ("file", Text(&self.files)),
            ("line", Integer),
        ];
        let threads = &self.excerpt.trace.catalog().ranks[rank.index()];
        self.partition((CALLS, rank), columns, threads.iter().flat_map(|&thread| self.calls_of(thread)))
    }

    /// In the order of their ends.
    fn calls_of(&self, thread: ThreadId) -> impl Iterator<Item = [Option<i64>; 9]> {
        // Each open call's start, and the time in the calls that it has made.
        let mut open: Vec<(Time, Nanos)> = Vec::new();
        self.excerpt.turns(thread).filter_map(move |turn| {
            let time = self.excerpt.clamp(turn.time);
            if let Change::Enter(_) = turn.change {
                open.push((time, Nanos::ZERO));
            }
            let Change::Leave(path) = turn.change else { return None };
            let (call, (start, in_callees)) = (self.excerpt.call(path), open.pop()?);
            if let Some((_, in_callees)) = open.last_mut() {
                *in_callees += time - start;
            }
            let (function, line) = (integer(call.function.0), self.lines[call.site.index()]);
            Some([
                integer(self.excerpt.definitions[thread].number),
                function,
                function,
                Some(start.0),
                Some(time.0),
                Some((time - start - in_callees).0),
                integer(open.len()),
                line.and(integer(call.site.0)),
                line.map(i64::from),
            ])
        })
    }

    /// The thread that began it, its start and its end.
    fn operation(&self, Operation { posted, completed }: Operation) -> [Option<i64>; 3] {
        let [start, end] = [posted, completed].map(|moment| Some(self.excerpt.clamp(moment.time).0));
        [integer(self.excerpt.definitions[posted.thread].number), start, end]
    }

    fn messages(&self, rank: Rank) -> io::Result<u64> {
        let columns = [
            ("sender", Integer),
            ("receiver", Integer),
            ("communicator", Integer),
            ("communicator_name", Text(&self.communicators)),
            ("tag", Integer),
            ("bytes", Integer),
            ("send_thread", Integer),
            ("send_start_ns", Kind::Time),
            ("send_end_ns", Kind::Time),
            ("receive_thread", Integer),
            ("receive_start_ns", Kind::Time),
            ("receive_end_ns", Kind::Time),
            ("unmatched", Flag),
        ];
        let end = |end: Option<MessageEnd>| end.map_or([None; 3], |end| self.operation(end.operation));
        let row = |message: Message| {
            let Envelope { sender, receiver, communicator, tag } = message.envelope;
            let number = integer(self.excerpt.definitions.communicator_number(communicator));
            let [sender, receiver, communicator, tag] =
                [sender.0, receiver.0, communicator.0, tag].map(integer);
            let ([a, b, c], [d, e, f]) = (end(message.send), end(message.receive));
            let (bytes, unmatched) = (integer(message.bytes), integer(message.unmatched));
            [sender, receiver, number, communicator, tag, bytes, a, b, c, d, e, f, unmatched]
        };
        self.partition((MESSAGES, rank), columns, self.excerpt.messages(rank).map(row))
    }

    fn collectives(&self, rank: Rank, members: impl Iterator<Item = Participation>) -> io::Result<u64> {
        let columns = [
            ("function", Text(&self.functions)),
            ("communicator", Integer),
            ("communicator_name", Text(&self.communicators)),
            ("sequence", Integer),
            ("root", Integer),
            ("bytes_sent", Integer),
            ("bytes_received", Integer),
            ("thread", Integer),
            ("start_ns", Kind::Time),
            ("end_ns", Kind::Time),
        ];
        let row = |member: Participation| {
            let number =
                integer(self.excerpt.definitions.communicator_number(member.collective.communicator));
            let [function, communicator] = [member.function.0, member.collective.communicator.0].map(integer);
            let [sequence, sent, received] =
                [member.collective.sequence, member.bytes_sent, member.bytes_received].map(integer);
            let (root, [thread, start, end]) =
                (member.root.map(|root| root.0.into()), self.operation(member.operation));
            [function, number, communicator, sequence, root, sent, received, thread, start, end]
        };
        self.partition((COLLECTIVES, rank), columns, members.map(row))
    }
}
