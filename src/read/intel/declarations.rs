//! What the index (`x.stf`) and the definitions (`x.stf.dcl`) declare, under the file's own ids.

use std::collections::BTreeMap;

use super::records::{Break, Record, Records};
use super::schema::{Field, Kind};
use crate::model::Time;
use crate::model::limits::{MAX_FRAMES, MAX_TIME};

/// A process, thread or group, in Intel's word for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Willy(pub u64);

impl Willy {
    /// Its rank and its thread's number, unless it is a group.
    pub fn thread(self) -> Option<(u32, u32)> {
        (self.0 < 1 << 31).then_some((self.0 as u32 & 0xFFFF, self.0 as u32 >> 16))
    }
}

/// Willies as runs of (first, last, stride), the last included.
#[derive(Debug, Default)]
pub struct Runs {
    /// None is empty.
    runs: Vec<(u32, u32, i32)>,
    length: u64,
}

impl Runs {
    fn of(record: Record<'_>) -> Self {
        let [first, last, stride] = [Field::First, Field::Last, Field::Stride].map(|f| record.column(f));
        let run = |row| (first.at(row) as u32, last.at(row) as u32, stride.at(row) as i32);
        let runs: Vec<_> = (0..first.len()).map(run).filter(|run| Self::steps(run) > 0).collect();
        Self { length: runs.iter().map(|run| Self::steps(run) as u64).sum(), runs }
    }

    fn steps(&(first, last, stride): &(u32, u32, i32)) -> i64 {
        (i64::from(last) - i64::from(first)).checked_div(stride.into()).map_or(1, |steps| (steps + 1).max(0))
    }

    pub fn len(&self) -> u64 {
        self.length
    }

    fn nth(&(first, _, stride): &(u32, u32, i32), step: i64) -> Willy {
        Willy((i64::from(first) + step * i64::from(stride)) as u64)
    }

    pub fn iter(&self) -> impl Iterator<Item = Willy> {
        self.runs.iter().flat_map(|run| (0..Self::steps(run)).map(move |step| Self::nth(run, step)))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Clock {
    /// So many low bits of a tick count only order events that have the same time.
    order_bits: u32,
    nanos_per_step: f64,
    start: u64,
    latest: Time,
}

impl Clock {
    /// `None` for a time so long after the run's end that it comes from damage.
    #[inline]
    pub fn time(&self, ticks: u64) -> Option<Time> {
        let steps = (ticks >> self.order_bits).saturating_sub(self.start >> self.order_bits);
        let time = Time((steps as f64 * self.nanos_per_step + 0.5) as i64);
        (time <= self.latest).then_some(time)
    }
}

#[derive(Debug)]
pub struct DeclaredCommunicator {
    pub name: String,
    pub members: Runs,
    pub left_size: Option<u32>,
}

#[derive(Debug)]
pub struct DeclaredFrame {
    pub file: u64,
    pub line: u32,
    pub symbol: u64,
}

/// Which kinds of record a data file holds, and for whom.
#[derive(Clone, Copy, Debug, Default)]
pub struct Coverage {
    pub categories: u64,
    pub willy_list: u64,
}

/// The maps are ordered so that the model's ids come out the same on every opening.
#[derive(Debug, Default)]
pub struct Declarations {
    pub strings: BTreeMap<u64, String>,
    /// The suffixes of the data files, by id.
    pub data_files: BTreeMap<u64, String>,
    pub definition_files: Vec<String>,
    pub coverage: BTreeMap<u64, Coverage>,
    pub willy_lists: BTreeMap<u64, Runs>,
    pub ranks: u64,
    /// Seconds per tick, and the bits that only order events.
    resolution: Option<(f64, u64)>,
    duration: (u64, u64),
    pub hosts: BTreeMap<Willy, u64>,
    pub willy_names: BTreeMap<Willy, u64>,
    pub first_of_group: BTreeMap<Willy, Willy>,
    pub communicators: BTreeMap<u64, DeclaredCommunicator>,
    pub class_names: BTreeMap<u64, u64>,
    /// The name and the class.
    pub functions: BTreeMap<u64, (u64, u64)>,
    pub collective_operations: BTreeMap<u64, String>,
    pub source_files: BTreeMap<u64, String>,
    pub sites: BTreeMap<u64, Vec<DeclaredFrame>>,
    /// The name and the unit.
    pub counters: BTreeMap<u64, (u64, String)>,
    pub infos: Vec<String>,
}

impl Declarations {
    /// Adds all that `records` declare, up to a break if there is one.
    pub fn read(&mut self, records: &mut Records) -> Result<(), Break> {
        while let Some(record) = records.next()? {
            self.add(record);
        }
        Ok(())
    }

    fn add(&mut self, record: Record<'_>) {
        use Field::*;
        const DATA: u64 = 0;
        const DEFINITIONS: u64 = 2;
        let number = |field| record.number(field);
        let (id, willy) = (number(Id), self::Willy(number(Willy)));
        match record.kind() {
            Kind::String => _ = self.strings.insert(id, record.text(Text)),
            Kind::Component if number(Type) == DATA => _ = self.data_files.insert(id, record.text(Text)),
            Kind::Component if number(Type) == DEFINITIONS => self.definition_files.push(record.text(Text)),
            Kind::Coverage => {
                let coverage = Coverage { categories: number(Categories), willy_list: number(Willies) };
                self.coverage.insert(number(DataFile), coverage);
            }
            Kind::WillyList => _ = self.willy_lists.insert(id, Runs::of(record)),
            Kind::Processes => self.ranks = record.column(ThreadCounts).len() as u64,
            Kind::Clock => self.resolution = Some((f64::from_bits(number(Resolution)), number(EventBits))),
            Kind::Duration => self.duration = (number(Start), number(End)),
            Kind::WillyHost => _ = self.hosts.insert(willy, number(Host)),
            Kind::WillyName => _ = self.willy_names.insert(willy, number(Name)),
            Kind::Group => {
                let first = record.column(Willies).iter().next();
                self.first_of_group.extend(first.map(|first| (self::Willy(id), self::Willy(first))));
            }
            Kind::Communicator => {
                let left_size = u32::try_from(number(LeftSize)).ok();
                let declared =
                    DeclaredCommunicator { name: record.text(Name), members: Runs::of(record), left_size };
                self.communicators.insert(id, declared);
            }
            Kind::Class => _ = self.class_names.insert(id, number(Name)),
            Kind::Function => _ = self.functions.insert(id, (number(Name), number(Class))),
            Kind::CollectiveOperation => _ = self.collective_operations.insert(id, record.text(Name)),
            Kind::SourceFile => _ = self.source_files.insert(id, record.text(File)),
            Kind::Site => {
                let [files, lines, symbols] = [File, Line, Symbol].map(|field| record.column(field));
                let frame = |row| DeclaredFrame {
                    file: files.at(row),
                    line: lines.at(row) as u32,
                    symbol: symbols.at(row),
                };
                self.sites.insert(id, (0..files.len().min(MAX_FRAMES)).map(frame).collect());
            }
            Kind::Counter => _ = self.counters.insert(id, (number(Name), record.text(Unit))),
            Kind::Info => self.infos.push(record.text(Text)),
            _ => {}
        }
    }

    pub fn string(&self, id: u64) -> Option<&str> {
        self.strings.get(&id).map(String::as_str)
    }

    /// `None` if no usable clock is declared.
    pub fn clock(&self) -> Option<Clock> {
        let (seconds_per_tick, order_bits @ ..32) = self.resolution? else { return None };
        let nanos_per_step = seconds_per_tick * 1e9 * (1u64 << order_bits) as f64;
        let (start, end) = self.duration;
        let mut clock = Clock { order_bits: order_bits as u32, nanos_per_step, start, latest: MAX_TIME };
        // The declared end has always held, but no manual promises it: hence the wide margin.
        if let Some(end) = clock.time(end).filter(|&end| end > Time::ZERO) {
            clock.latest = MAX_TIME.min(Time(2 * end.0 + 1_000_000_000));
        }
        (1e-6..=1e9).contains(&nanos_per_step).then_some(clock)
    }
}
