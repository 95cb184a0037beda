//! The archive's global definitions, as they stand in the file.
//!
//! Real archives repeat definitions, give them out of order and leave gaps between ids, so nothing is resolved
//! until all are read. Of two definitions with one id, the first counts.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::wire::{Break, Chunks, Fields, UNDEFINED, definition, group_type, paradigm};

type StringRef = u32;

pub struct SystemNode {
    pub name: StringRef,
}

pub struct LocationGroup {
    pub node: u32,
    /// The process that made it, for a device's context.
    pub creator: u32,
}

pub struct Location {
    pub name: StringRef,
    pub kind: u8,
    /// Often false; only zero is believed.
    pub events: u64,
    pub group: u32,
}

pub struct Region {
    pub name: StringRef,
    pub file: StringRef,
    pub line: u32,
    pub paradigm: u8,
}

pub struct Group {
    pub kind: u8,
    pub paradigm: u8,
    /// Events name members by their place among all the paradigm's locations, rather than within the group.
    pub global_numbers: bool,
    pub members: Vec<u64>,
}

pub struct Comm {
    pub name: StringRef,
    pub group: u32,
    pub second_group: Option<u32>,
}

pub struct MetricMember {
    pub name: StringRef,
    pub unit: StringRef,
    pub scale: f64,
}

pub struct Context {
    pub region: u32,
    pub source: u32,
    pub parent: u32,
}

#[derive(Default)]
pub struct Global {
    pub ticks_per_second: u64,
    strings: FxHashMap<StringRef, String>,
    pub nodes: FxHashMap<u32, SystemNode>,
    pub location_groups: BTreeMap<u32, LocationGroup>,
    pub locations: BTreeMap<u64, Location>,
    pub regions: FxHashMap<u32, Region>,
    /// For each paradigm, its locations in rank order.
    pub ranked_locations: FxHashMap<u8, Vec<u64>>,
    pub groups: FxHashMap<u32, Group>,
    pub comms: FxHashMap<u32, Comm>,
    /// The communicator of each window.
    pub windows: FxHashMap<u32, u32>,
    pub metric_members: FxHashMap<u32, MetricMember>,
    pub metric_classes: FxHashMap<u32, Vec<u32>>,
    /// The class of each instance.
    pub metric_instances: FxHashMap<u32, u32>,
    /// File and line.
    pub sources: FxHashMap<u32, (StringRef, u32)>,
    pub contexts: FxHashMap<u32, Context>,
}

macro_rules! define {
    ($table:expr, $id:expr, $value:expr) => {{
        let value = $value;
        $table.entry($id).or_insert(value);
    }};
}

impl Global {
    /// Returns what could be read, and why not more.
    pub fn read(file: Chunks) -> (Self, Result<(), Break>) {
        let mut global = Self::default();
        let outcome = file.for_each_definition(|kind, fields| global.add(kind, fields));
        (global, outcome)
    }

    pub fn string(&self, id: StringRef) -> &str {
        self.strings.get(&id).map_or("", String::as_str)
    }

    fn add(&mut self, kind: u8, mut f: Fields) -> Option<()> {
        match kind {
            definition::CLOCK_PROPERTIES if self.ticks_per_second == 0 => self.ticks_per_second = f.u64()?,
            definition::STRING => {
                let id = f.u32()?;
                define!(self.strings, id, f.string()?);
            }
            definition::SYSTEM_TREE_NODE => {
                let [id, name] = f.u32s()?;
                define!(self.nodes, id, SystemNode { name });
            }
            definition::LOCATION_GROUP => {
                let ([id, _name], _kind, node) = (f.u32s()?, f.u8()?, f.u32()?);
                define!(
                    self.location_groups,
                    id,
                    LocationGroup { node, creator: f.u32().unwrap_or(UNDEFINED) }
                );
            }
            definition::LOCATION => {
                let id = f.u64()?;
                define!(
                    self.locations,
                    id,
                    Location { name: f.u32()?, kind: f.u8()?, events: f.u64()?, group: f.u32()? }
                );
            }
            definition::REGION => {
                let ([id, name, _description], _old_kind) = (f.u32s()?, f.u8()?);
                let [file, line, _last_line] = f.u32s()?;
                // Version 1.0 ends here.
                let paradigm = f.u32().and_then(|_canonical_name| f.u8()).and_then(|_role| f.u8());
                define!(
                    self.regions,
                    id,
                    Region { name, file, line, paradigm: paradigm.unwrap_or(paradigm::USER) }
                );
            }
            definition::GROUP => self.add_group(f)?,
            definition::COMM => {
                let [id, name, group] = f.u32s()?;
                define!(self.comms, id, Comm { name, group, second_group: None });
            }
            definition::INTER_COMM => {
                let [id, name, group, second] = f.u32s()?;
                define!(self.comms, id, Comm { name, group, second_group: Some(second) });
            }
            definition::RMA_WIN => {
                let [id, _name, comm] = f.u32s()?;
                define!(self.windows, id, comm);
            }
            definition::METRIC_MEMBER => {
                let ([id, name, _description], _kind_mode_and_type) = (f.u32s()?, f.take(3)?);
                let base: f64 = if f.u8()? == 0 { 2.0 } else { 10.0 };
                let scale = base.powi(f.u64()? as i32);
                define!(self.metric_members, id, MetricMember { name, scale, unit: f.u32()? });
            }
            definition::METRIC_CLASS => {
                let id = f.u32()?;
                define!(self.metric_classes, id, (0..f.u8()?).map(|_| f.u32()).collect::<Option<_>>()?);
            }
            definition::METRIC_INSTANCE => {
                let [id, class] = f.u32s()?;
                define!(self.metric_instances, id, class);
            }
            definition::SOURCE_LOCATION => {
                let [id, file, line] = f.u32s()?;
                define!(self.sources, id, (file, line));
            }
            definition::CALLING_CONTEXT => {
                let [id, region, source, parent] = f.u32s()?;
                define!(self.contexts, id, Context { region, source, parent });
            }
            _ => {}
        }
        Some(())
    }

    fn add_group(&mut self, mut f: Fields) -> Option<()> {
        let ([id, _name], old_kind) = (f.u32s()?, f.u8()?);
        let members: Vec<u64> = (0..f.u32()?).map(|_| f.u64()).collect::<Option<_>>()?;
        let (kind, paradigm, flags) = match (f.u8(), old_kind) {
            (Some(kind), _) => (kind, f.u8()?, f.u32()?),
            // Before version 1.2 only MPI had such groups, under other numbers.
            (None, 4) => (group_type::COMM_GROUP, paradigm::MPI, 0),
            (None, 5) => (group_type::COMM_SELF, paradigm::MPI, 0),
            (None, 6) => (group_type::COMM_LOCATIONS, paradigm::MPI, 0),
            (None, _) => return Some(()),
        };
        match kind {
            // Kept apart, since EZTrace gives this list and its first group the same id.
            group_type::COMM_LOCATIONS => define!(self.ranked_locations, paradigm, members),
            group_type::COMM_GROUP | group_type::COMM_SELF => {
                define!(self.groups, id, Group { kind, paradigm, global_numbers: flags & 1 == 1, members });
            }
            _ => {}
        }
        Some(())
    }
}
