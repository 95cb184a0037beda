//! Turns the records of one data file into events.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::{FxHashMap, FxHashSet};

use super::damage::Cause;
use super::declarations::Willy;
use super::records::{Break, Record, Records};
use super::schema::{Field, Flow, Kind};
use super::tables::{Tables, register_function, thread_of};
use super::{DataFile, Holds, IntelTrace};
use crate::model::{
    Batch, CallChange, CallEvent, CallHint, CollectiveId, Envelope, FunctionId, Message, MessageEnd, Moment,
    Operation, Participation, Rank, Registry, Sample, SiteId, ThreadId, TimeClass,
};
use crate::read::{Part, Sink, Stopped};

pub struct DataPart<'a> {
    pub trace: &'a IntelTrace,
    pub file: &'a DataFile,
    pub size: u64,
    pub registry: &'a Registry,
    pub tables: Arc<Tables>,
}

impl Part for DataPart<'_> {
    fn size(&self) -> u64 {
        self.size
    }

    fn rank(&self) -> Option<Rank> {
        self.file.ranks.first().copied().filter(|_| self.file.holds == Holds::Calls)
    }

    fn read(self: Box<Self>, sink: &mut Sink<'_>) -> Result<(), Stopped> {
        let mut decoder = Decoder::new(&self);
        let mut reported = 0;
        let outcome = match Records::open(&self.file.path, 0, self.trace.schema.clone()) {
            Err(error) => Err(Break::Io(error)),
            Ok(mut records) => loop {
                match decoder.fill_batch(&mut records) {
                    Ok(true) => {}
                    // It has shrunk since its size was taken.
                    Ok(false) if records.offset() < self.size => break Err(Break::Cut),
                    ended => break ended.map(drop),
                }
                decoder.batch.progress =
                    records.offset() - std::mem::replace(&mut reported, records.offset());
                sink(&mut decoder.batch)?;
            },
        };
        decoder.batch.progress = self.size.saturating_sub(reported);
        sink(&mut decoder.batch)?;
        decoder.report(outcome);
        Ok(())
    }
}

struct Decoder<'a> {
    part: &'a DataPart<'a>,
    batch: Batch,
    ticks: u64,
    threads: FxHashMap<Willy, Option<(Rank, ThreadId)>>,
    /// The threads whose calls this file may hold.
    callers: FxHashMap<Willy, Option<ThreadId>>,
    last_caller: Option<(Willy, ThreadId)>,
    operations: FxHashMap<u64, FunctionId>,
    undefined_functions: FxHashMap<u64, FunctionId>,
    unsupported: FxHashSet<String>,
    /// Records that name a rank, communicator or counter that does not exist, or an impossible time.
    senseless: u64,
    messages: u64,
    collectives: u64,
}

impl<'a> Decoder<'a> {
    fn new(part: &'a DataPart<'a>) -> Self {
        Self {
            part,
            batch: Batch::default(),
            ticks: 0,
            threads: FxHashMap::default(),
            callers: FxHashMap::default(),
            last_caller: None,
            operations: FxHashMap::default(),
            undefined_functions: FxHashMap::default(),
            unsupported: FxHashSet::default(),
            senseless: 0,
            messages: 0,
            collectives: 0,
        }
    }

    /// Returns false at the end of the file.
    fn fill_batch(&mut self, records: &mut Records) -> Result<bool, Break> {
        // Counting records, not events, lets a file of other things be cancelled too.
        for _ in 0..8192 {
            let Some(record) = records.next()? else { return Ok(false) };
            let (kind, step) = (record.kind(), record.number(Field::Time));
            let ticks = if kind == Kind::SubTime {
                self.ticks.checked_sub(step)
            } else {
                self.ticks.checked_add(step)
            };
            self.ticks = ticks.ok_or(Break::Damaged)?;
            let understood = match kind {
                Kind::AddTime | Kind::SubTime => continue,
                Kind::Enter | Kind::Leave => self.call(record),
                Kind::Message => self.message(record),
                Kind::Collective(flow) => self.collective(record, flow),
                Kind::CounterValues => self.counter_values(record),
                Kind::Unsupported if !self.unsupported.contains(record.type_name()) => {
                    self.unsupported.insert(record.type_name().to_owned());
                    continue;
                }
                _ => continue,
            };
            if understood.is_none() {
                // Once the running clock is wrong, so is every later time.
                self.part.trace.clock.time(self.ticks).ok_or(Break::Damaged)?;
                self.senseless += 1;
            }
            if self.batch.is_full() {
                break;
            }
        }
        Ok(true)
    }

    #[inline]
    fn call(&mut self, record: Record<'_>) -> Option<()> {
        let time = self.part.trace.clock.time(self.ticks)?;
        let willy = Willy(record.number(Field::Willy));
        let thread = match self.last_caller {
            Some((last, thread)) if last == willy => thread,
            _ => self.caller(willy)?,
        };
        let change = if record.kind() == Kind::Enter {
            CallChange::Enter(
                self.function(record.number(Field::Function)),
                self.site(record.number(Field::Scl)),
            )
        } else {
            CallChange::Leave(None)
        };
        self.batch.calls.push(CallEvent { time, thread, change });
        Some(())
    }

    fn caller(&mut self, willy: Willy) -> Option<ThreadId> {
        let DataPart { trace, file, registry, .. } = self.part;
        let claim = || Some(trace.claim_calls(willy, file).then(|| thread_of(registry, willy))??.1);
        let thread = (*self.callers.entry(willy).or_insert_with(claim))?;
        self.last_caller = Some((willy, thread));
        Some(thread)
    }

    fn thread(&mut self, willy: u64) -> Option<(Rank, ThreadId)> {
        *self.threads.entry(Willy(willy)).or_insert_with(|| thread_of(self.part.registry, Willy(willy)))
    }

    #[inline]
    fn function(&mut self, id: u64) -> FunctionId {
        self.part.tables.functions.get(&id).copied().unwrap_or_else(|| self.undefined_function(id))
    }

    /// Nothing tells whether it was MPI or the program's own, so its time is neither.
    #[cold]
    fn undefined_function(&mut self, id: u64) -> FunctionId {
        let define = || self.part.registry.function(&format!("Function {id}"), "", TimeClass::NotRecorded);
        *self.undefined_functions.entry(id).or_insert_with(define)
    }

    #[inline]
    fn site(&self, id: u64) -> SiteId {
        if id == 0 { SiteId::UNKNOWN } else { self.part.tables.sites.get(&id).copied().unwrap_or_default() }
    }

    fn message(&mut self, record: Record<'_>) -> Option<()> {
        self.messages += 1;
        let sent = self.ticks;
        // Clocks that disagree can put the receive before the start of the run.
        let received = sent.saturating_add_signed(record.number(Field::ReceiveTime) as i64);
        let mut end = |willy, function, site, ticks| {
            let (rank, thread) = self.thread(record.number(willy))?;
            let moment = Moment { thread, time: self.part.trace.clock.time(ticks)? };
            let function = self.part.tables.functions.get(&record.number(function)).copied();
            let hint = CallHint { function, site: self.site(record.number(site)) };
            Some((rank, MessageEnd { operation: Operation::at(moment), hint }))
        };
        let (sender, send) = end(Field::Sender, Field::SenderFunction, Field::SenderScl, sent)?;
        let (receiver, receive) =
            end(Field::Receiver, Field::ReceiverFunction, Field::ReceiverScl, received)?;
        let key = record.number(Field::Communicator);
        let known = self.part.tables.communicators.get(&key);
        let communicator = known.map_or_else(|| self.part.registry.communicator(key), |known| known.id);
        self.batch.messages.push(Message {
            envelope: Envelope { sender, receiver, communicator, tag: record.number(Field::Tag) as u32 },
            bytes: record.number(Field::Size),
            send: Some(send),
            receive: Some(receive),
            unmatched: false,
        });
        Some(())
    }

    fn collective(&mut self, record: Record<'_>, flow: Flow) -> Option<()> {
        self.collectives += 1;
        let DataPart { trace, tables, .. } = self.part;
        let communicator = tables.communicators.get(&record.number(Field::Communicator))?;
        let sequence = communicator.collectives.fetch_add(1, Relaxed);
        let function = self.operation(record.number(Field::Type))?;
        let root = match flow {
            Flow::AmongAll => None,
            Flow::ToRoot => Some(self.thread(record.number(Field::Receiver))?.0),
            Flow::FromRoot => Some(self.thread(record.number(Field::Sender))?.0),
        };
        let [starts, lengths, sent, received, sites] =
            [Field::Start, Field::Delta, Field::SendSize, Field::ReceiveSize, Field::Scl]
                .map(|field| record.column(field));
        if starts.len() != communicator.members.len() {
            return None;
        }
        let mut whole = Some(());
        for (row, &rank) in communicator.members.iter().enumerate() {
            let thread = tables.main_threads[rank.index()];
            let entered = self.ticks.saturating_add(starts.at(row));
            let moment = |ticks| Some(Moment { thread, time: trace.clock.time(ticks)? });
            let Some((posted, completed)) =
                moment(entered).zip(moment(entered.saturating_add(lengths.at(row))))
            else {
                whole = None;
                continue;
            };
            let at_root = if root == Some(rank) { record.number(Field::Size) } else { 0 };
            self.batch.participations.push(Participation {
                collective: CollectiveId { communicator: communicator.id, sequence },
                rank,
                operation: Operation { posted, completed },
                function,
                site: self.site(sites.at(row)),
                root,
                bytes_sent: if flow == Flow::FromRoot { at_root } else { sent.at(row) },
                bytes_received: if flow == Flow::ToRoot { at_root } else { received.at(row) },
            });
        }
        whole
    }

    /// Every trace lists all collectives, so only those in use become functions.
    fn operation(&mut self, id: u64) -> Option<FunctionId> {
        let name = self.part.trace.declared.collective_operations.get(&id)?;
        Some(*self.operations.entry(id).or_insert_with(|| register_function(self.part.registry, name, "MPI")))
    }

    fn counter_values(&mut self, record: Record<'_>) -> Option<()> {
        // A counter of a node or other group goes to its first member. Groups nest, and damage can loop them.
        let groups = &self.part.trace.declared.first_of_group;
        let willy = Willy(record.number(Field::Willy));
        let willy = std::iter::successors(Some(willy), |willy| groups.get(willy).copied()).take(16).last()?;
        let moment =
            Moment { thread: self.thread(willy.0)?.1, time: self.part.trace.clock.time(self.ticks)? };
        for (id, bits) in record.column(Field::Counters).iter().zip(record.column(Field::Values).iter()) {
            let (counter, value) = (*self.part.tables.counters.get(&id)?, counter_value(bits));
            self.batch.samples.extend(value.is_finite().then_some(Sample { moment, counter, value }));
        }
        Some(())
    }

    fn report(self, outcome: Result<(), Break>) {
        let DataPart { trace, file, .. } = self.part;
        let note = |cause| trace.note(cause, file);
        match outcome {
            Err(reason) => note(Cause::of(reason, file.holds)),
            Ok(()) if file.holds == Holds::Calls && self.part.size == 0 => note(Cause::Cut(file.holds)),
            Ok(()) => {}
        }
        if file.holds != Holds::Calls {
            trace.damage.count(self.messages, self.collectives);
        }
        if self.senseless > 0 {
            note(Cause::Senseless);
        }
        if !self.undefined_functions.is_empty() {
            note(Cause::UndefinedFunctions);
        }
        self.unsupported.into_iter().map(Cause::Unsupported).for_each(note);
    }
}

/// The codes for a counter's type are not known, but the bits tell: read as a float, an integer below 2^61
/// is smaller than 1e-153, or larger than 1e153.
fn counter_value(bits: u64) -> f64 {
    if (bits as i64).unsigned_abs() < 1 << 61 { bits as i64 as f64 } else { f64::from_bits(bits) }
}
