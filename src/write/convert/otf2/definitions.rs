//! Writes the global definitions. Each comes after those that it names, and ids count from 0 without gaps.
//! Regions, metrics and location groups have the ids of our functions, counters and ranks.

use std::collections::BTreeMap;
use std::io;

use rustc_hash::FxHashMap;

use super::chunks::Field::{Text, U8, U32, U64};
use super::chunks::{Attribute, ChunkedFile, Written};
use super::communicators::{Communicators, Group};
use super::{EVENT_CHUNK, location_id, regions};
use crate::model::{SiteId, TimeClass, printable};
use crate::read::otf2::wire::{UNDEFINED, definition, group_type, location_type, paradigm, value_type};
use crate::source::demangle;
use crate::write::convert::excerpt::Excerpt;

const EMPTY_STRING: u32 = 0;
pub const PROGRAM_NAME: u32 = 1;
pub const CALLING_LINE: Attribute = Attribute { id: 0, value_type: value_type::SOURCE_LOCATION };
pub const COLLECTIVE_FUNCTION: Attribute = Attribute { id: 1, value_type: value_type::REGION };

/// The distinct lines that calls are made from.
pub struct Lines {
    list: Vec<(String, u32)>,
    by_site: Vec<Option<u32>>,
}

impl Lines {
    pub fn new(excerpt: &Excerpt) -> io::Result<Self> {
        let (mut list, mut ids) = (Vec::new(), FxHashMap::default());
        let mut id_of = |line: (String, u32)| {
            *ids.entry(line).or_insert_with_key(|line| {
                list.push(line.clone());
                list.len() as u32 - 1
            })
        };
        let by_site =
            excerpt.calling_lines()?.into_iter().map(|at| at.map(|at| id_of((at.file, at.line)))).collect();
        Ok(Self { list, by_site })
    }

    pub fn of(&self, site: SiteId) -> Option<u32> {
        self.by_site[site.index()]
    }
}

/// `locations` are by thread id.
pub fn write(
    excerpt: &Excerpt,
    lines: &Lines,
    communicators: Communicators,
    locations: &[Written],
    file: ChunkedFile,
) -> io::Result<Written> {
    let mut out = Definer { excerpt, file, strings: FxHashMap::default(), groups: 0 };
    out.run(locations)?;
    out.system_tree()?;
    out.locations(locations)?;
    out.regions(lines)?;
    out.communicators(communicators)?;
    out.metrics()?;
    out.file.finish()
}

struct Definer<'a> {
    excerpt: &'a Excerpt<'a>,
    file: ChunkedFile<'a>,
    strings: FxHashMap<String, u32>,
    groups: u32,
}

impl Definer<'_> {
    /// Tools print strings as they are, so control characters are spelled out.
    fn string(&mut self, text: &str) -> io::Result<u32> {
        if let Some(&id) = self.strings.get(text) {
            return Ok(id);
        }
        let (id, shown) = (self.strings.len() as u32, printable(text));
        self.strings.insert(text.to_owned(), id);
        let fitting = &shown[..shown.floor_char_boundary(EVENT_CHUNK - 64)];
        self.file.definition(definition::STRING, &[U32(id), Text(fitting)]).map(|()| id)
    }

    fn run(&mut self, locations: &[Written]) -> io::Result<()> {
        const PROCESS_CLASS: u8 = 0;
        let catalog = self.excerpt.trace.catalog();
        // Counters may have been sampled outside the span of all other events.
        let ends = locations.iter().flat_map(|location| location.span);
        let span = ends.reduce(|a, b| a.hull(b)).unwrap_or(catalog.span.clip(self.excerpt.window));
        let clock = [1_000_000_000, span.start.0 as u64, span.length().0 as u64, u64::MAX];
        self.file.definition(definition::CLOCK_PROPERTIES, &clock.map(U64))?;

        let program = catalog.path.file_stem().expect("a trace is a file").to_string_lossy();
        assert_eq!([self.string("")?, self.string(&program)?], [EMPTY_STRING, PROGRAM_NAME]);
        let name = self.string("MPI")?;
        self.file.definition(definition::PARADIGM, &[U8(paradigm::MPI), U32(name), U8(PROCESS_CLASS)])?;
        for (attribute, name, description) in [
            (CALLING_LINE, "SOURCE_CODE_LOCATION", "The line that made the call"),
            (
                COLLECTIVE_FUNCTION,
                "COLLECTIVE_FUNCTION",
                "The function of a collective whose call was not recorded",
            ),
        ] {
            let [name, description] = [self.string(name)?, self.string(description)?].map(U32);
            self.file.definition(
                definition::ATTRIBUTE,
                &[U32(attribute.id), name, U8(attribute.value_type), description],
            )?;
        }
        Ok(())
    }

    fn node(&mut self, id: u32, [name, class]: [&str; 2], parent: u32, domain: u8) -> io::Result<()> {
        let fields = [id, self.string(name)?, self.string(class)?, parent];
        self.file.definition(definition::SYSTEM_TREE_NODE, &fields.map(U32))?;
        self.file.definition(definition::SYSTEM_TREE_DOMAIN, &[U32(id), U8(domain)])
    }

    fn system_tree(&mut self) -> io::Result<()> {
        const MACHINE: u8 = 0;
        const SHARED_MEMORY: u8 = 1;
        const PROCESS: u8 = 1;
        self.node(0, ["Machine", "machine"], UNDEFINED, MACHINE)?;
        let mut nodes = FxHashMap::default();
        let hosts = &self.excerpt.definitions.hosts;
        for host in hosts {
            let id = nodes.len() as u32 + 1;
            if *nodes.entry(host).or_insert(id) == id {
                self.node(id, [host.as_deref().unwrap_or(""), "node"], 0, SHARED_MEMORY)?;
            }
        }
        for (rank, host) in self.excerpt.ranks().zip(hosts) {
            let name = self.string(&format!("MPI Rank {rank}"))?;
            let fields = [U32(rank.0), U32(name), U8(PROCESS), U32(nodes[host]), U32(UNDEFINED)];
            self.file.definition(definition::LOCATION_GROUP, &fields)?;
        }
        Ok(())
    }

    fn locations(&mut self, written: &[Written]) -> io::Result<()> {
        for &id in self.excerpt.trace.catalog().ranks.iter().flatten() {
            let thread = &self.excerpt.definitions[id];
            let name = match &*thread.name {
                "" if thread.is_main() => self.string("Master thread"),
                "" => self.string(&format!("Thread {}", thread.number)),
                name => self.string(name),
            }?;
            let (location, events) = (location_id(self.excerpt, id), written[id.index()].records);
            let fields =
                [U64(location), U32(name), U8(location_type::THREAD), U64(events), U32(thread.rank.0)];
            self.file.definition(definition::LOCATION, &fields)?;
        }
        Ok(())
    }

    fn regions(&mut self, lines: &Lines) -> io::Result<()> {
        /// So many ids fit into the smallest chunk.
        const MOST_IN_A_GROUP: usize = 50_000;
        let mut groups = BTreeMap::<&str, Vec<u64>>::new();
        for (function, id) in self.excerpt.definitions.functions.iter().zip(0..) {
            let (role, paradigm) = regions::role_and_paradigm(function);
            let (name, canonical) = (self.string(&demangle(&function.name))?, self.string(&function.name)?);
            let file = if function.class == TimeClass::Mpi { self.string("MPI")? } else { UNDEFINED };
            let (old_kind, no_line, no_flags) = (U8(0), U32(0), U32(0));
            let of_version_1 = [U32(id), U32(name), U32(EMPTY_STRING), old_kind, U32(file), no_line, no_line];
            let added = [U32(canonical), U8(role), U8(paradigm), no_flags];
            self.file.definition(definition::REGION, &[&of_version_1[..], &added].concat())?;
            groups.entry(&function.group).or_default().push(id.into());
        }
        for (name, regions) in groups.iter().filter(|(name, _)| !name.is_empty()) {
            for some in regions.chunks(MOST_IN_A_GROUP) {
                self.group(name, group_type::REGIONS, some.iter().copied())?;
            }
        }
        for ((file, line), id) in lines.list.iter().zip(0..) {
            let fields = [id, self.string(file)?, *line];
            self.file.definition(definition::SOURCE_LOCATION, &fields.map(U32))?;
        }
        Ok(())
    }

    fn group(&mut self, name: &str, kind: u8, members: impl Iterator<Item = u64>) -> io::Result<u32> {
        // The kind comes twice, first under its number before version 1.2.
        let (old_kind, paradigm) = match kind {
            group_type::COMM_GROUP => (4, paradigm::MPI),
            group_type::COMM_SELF => (5, paradigm::MPI),
            group_type::COMM_LOCATIONS => (6, paradigm::MPI),
            other => (other, paradigm::UNKNOWN),
        };
        let (id, members): (_, Vec<_>) = (self.groups, members.map(U64).collect());
        let head = [U32(id), U32(self.string(name)?), U8(old_kind), U32(members.len() as u32)];
        self.file.definition(
            definition::GROUP,
            &[&head[..], &members, &[U8(kind), U8(paradigm), U32(0)]].concat(),
        )?;
        self.groups += 1;
        Ok(id)
    }

    fn communicators(&mut self, communicators: Communicators) -> io::Result<()> {
        let (list, world) = (communicators.into_list(), 0..self.excerpt.definitions.rank_count().into());
        // A main thread's location has the number of its rank.
        self.group("", group_type::COMM_LOCATIONS, world.clone())?;
        let mut groups = FxHashMap::default();
        for group in list.iter().flat_map(|comm| [&comm.group].into_iter().chain(&comm.second_group)) {
            if !groups.contains_key(group) {
                let id = match group {
                    Group::World => self.group("", group_type::COMM_GROUP, world.clone()),
                    Group::Own => self.group("", group_type::COMM_SELF, 0..0),
                    Group::Of(ranks) => {
                        self.group("", group_type::COMM_GROUP, ranks.iter().map(|rank| rank.0.into()))
                    }
                };
                groups.insert(group, id?);
            }
        }
        for (comm, id) in list.iter().zip(0..) {
            let (name, group, parent, flags) = (self.string(&comm.name)?, groups[&comm.group], UNDEFINED, 0);
            match comm.second_group.as_ref().map(|second| groups[second]) {
                None => self.file.definition(definition::COMM, &[id, name, group, parent, flags].map(U32)),
                Some(second) => self
                    .file
                    .definition(definition::INTER_COMM, &[id, name, group, second, parent, flags].map(U32)),
            }?;
        }
        Ok(())
    }

    fn metrics(&mut self) -> io::Result<()> {
        let (other_type, absolute_point, decimal, exponent) = (U8(0), U8(17), U8(1), U64(0));
        let (asynchronous, recorded_by_cpu) = (U8(2), U8(2));
        for (counter, id) in self.excerpt.definitions.counters.iter().zip((0..).map(U32)) {
            let [name, unit] = [self.string(&counter.name)?, self.string(&counter.unit)?].map(U32);
            let (description, double) = (U32(EMPTY_STRING), U8(value_type::DOUBLE));
            let member = [id, name, description, other_type, absolute_point, double, decimal, exponent, unit];
            self.file.definition(definition::METRIC_MEMBER, &member)?;
            self.file
                .definition(definition::METRIC_CLASS, &[id, U8(1), id, asynchronous, recorded_by_cpu])?;
        }
        Ok(())
    }
}
