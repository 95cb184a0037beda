//! OTF2, as Score-P, EZTrace, TAU and APEX write it.
//!
//! An archive `NAME` is the anchor `NAME.otf2`, the global definitions `NAME.def`, and a folder `NAME` that has
//! `ID.evt` and perhaps `ID.def` for each location: a thread, a device's stream, or a source of counters.

mod damage;
mod events;
mod global;
mod known;
mod layout;
mod local;
mod lookup;
mod part;
mod requests;
pub(crate) mod wire;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::{Part, ReadError, Reader};
use crate::disk::first_bytes;
use crate::disk::paths::{beside, file_name, folder_of};
use crate::model::{Problem, Rank, Registry};
use damage::Damage;
use events::Clock;
use global::Global;
use layout::{Layout, Place, Role};
use local::Local;
use lookup::Lookup;
use part::Locations;
use wire::{Break, CHUNK_HEADER_BYTES, CHUNK_SIZES, Chunks, Fields, event, paradigm};

pub fn is_anchor(start: &[u8]) -> bool {
    Fields::after_header(start).is_some_and(|rest| rest.bytes.starts_with(wire::MAGIC))
}

/// The anchors that `part` would belong to, if it is named like a file of an archive.
pub fn anchors_of(part: &Path) -> Vec<PathBuf> {
    let folder = folder_of(part).canonicalize().ok().map(|folder| beside(&folder, "otf2"));
    match part.extension().and_then(|extension| extension.to_str()) {
        Some("def") => [part.with_extension("otf2")].into_iter().chain(folder).collect(),
        Some("evt") => folder.into_iter().collect(),
        _ => Vec::new(),
    }
}

struct Anchor {
    version: [u8; 3],
    event_chunk: u64,
    definition_chunk: u64,
    substrate: u8,
    compression: u8,
    creator: String,
}

impl Anchor {
    fn decode(bytes: &[u8]) -> Option<Self> {
        let mut f = Fields::after_header(bytes)?;
        let (_magic, _formats) = (f.string()?, f.take(2)?);
        let version = [f.u8()?, f.u8()?, f.u8()?];
        let (event_chunk, definition_chunk, substrate, compression) =
            (f.full_u64()?, f.full_u64()?, f.u8()?, f.u8()?);
        let (_counts, _machine) = (f.take(16)?, f.string()?);
        let anchor =
            Self { version, event_chunk, definition_chunk, substrate, compression, creator: f.string()? };
        (CHUNK_SIZES.contains(&event_chunk) && CHUNK_SIZES.contains(&definition_chunk)).then_some(anchor)
    }
}

pub struct Archive {
    anchor_path: PathBuf,
    /// The anchor's path without its ending.
    folder: PathBuf,
    written_by: String,
    event_chunk: u64,
    definition_chunk: u64,
    global: Global,
    /// Why the global definitions are incomplete.
    global_break: Option<Break>,
    layout: Layout,
    damage: Damage,
}

/// A location, and what a first look at its files showed.
struct Surveyed {
    id: u64,
    place: Place,
    size: u64,
    declared_events: u64,
    first_ticks: Option<u64>,
    /// Whether it would be misread if its own definitions were missing.
    needs_definitions: bool,
}

impl Archive {
    pub fn open(path: &Path) -> Result<Self, ReadError> {
        let refuse = |cause: String| Err(ReadError::unreadable(path, cause));
        let Some(anchor) = Anchor::decode(&first_bytes(path, 1 << 20).map_err(ReadError::io(path))?) else {
            return refuse("is an OTF2 anchor file that is cut short or damaged".into());
        };
        if (anchor.substrate, anchor.compression) != (1, 1) {
            return refuse(
                "is an OTF2 archive in SIONlib containers or compressed, which cannot be read; record it as plain \
                 files (SCOREP_TRACING_USE_SION=false)"
                    .into(),
            );
        }
        let folder = path.with_extension("");
        let definitions = beside(&folder, "def");
        let (global, outcome) = Global::read(Chunks::new(definitions.clone(), anchor.definition_chunk));
        if global.ticks_per_second == 0 || global.locations.is_empty() {
            let state = outcome
                .err()
                .map_or("defines no clock or no location".into(), |reason| reason.describe(false));
            return refuse(format!("cannot be read, because {} {state}", file_name(&definitions)));
        }
        let layout = Layout::of(&global);
        ReadError::check_ranks(path, layout.groups.len() as u64)?;
        let [major, minor, patch] = anchor.version;
        Ok(Self {
            anchor_path: path.to_owned(),
            folder,
            written_by: format!("{} (OTF2 {major}.{minor}.{patch})", anchor.creator).trim().to_owned(),
            event_chunk: anchor.event_chunk,
            definition_chunk: anchor.definition_chunk,
            global,
            global_break: outcome.err(),
            layout,
            damage: Damage::default(),
        })
    }

    fn events_file(&self, location: u64) -> PathBuf {
        self.folder.join(format!("{location}.evt"))
    }

    fn definitions_file(&self, location: u64) -> PathBuf {
        self.folder.join(format!("{location}.def"))
    }

    fn local_definitions(&self, location: u64) -> Result<Local, Break> {
        Local::read(Chunks::new(self.definitions_file(location), self.definition_chunk))
    }

    fn survey(&self) -> Vec<Surveyed> {
        let look = |(&id, &place): (&u64, &Place)| {
            let (file, local) = (self.events_file(id), self.local_definitions(id).unwrap_or_default());
            let start = first_bytes(&file, CHUNK_HEADER_BYTES as u64 + 9).unwrap_or_default();
            let first_ticks = Fields::after_header(&start).and_then(|mut f| {
                f.take(CHUNK_HEADER_BYTES - 2)?;
                f.u8().filter(|&kind| kind == event::TIMESTAMP)?;
                Some(local.corrected(f.full_u64()?))
            });
            let size = file.metadata().map_or(0, |about| about.len());
            let declared_events = self.global.locations[&id].events;
            Surveyed { id, place, size, declared_events, first_ticks, needs_definitions: local.matters() }
        };
        let mut locations: Vec<Surveyed> = self.layout.places.par_iter().map(look).collect();
        // Some tools write no such files at all. But where one location has its own ids, all may have.
        let any_needs = locations.iter().any(|location| location.needs_definitions);
        locations.iter_mut().for_each(|location| location.needs_definitions = any_needs && location.size > 0);
        locations
    }

    fn register(&self, registry: &Registry) {
        registry.note("Written by", &self.written_by);
        for (group, rank) in self.layout.groups.iter().zip(0..) {
            let group = group.and_then(|group| self.global.location_groups.get(&group));
            if let Some(node) = group.and_then(|group| self.global.nodes.get(&group.node))
                && let host = self.global.string(node.name)
                && !host.is_empty()
            {
                registry.set_host(Rank(rank), host);
            }
        }
        for (id, place) in self.layout.places.iter().filter(|(_, place)| place.role != Role::Counters) {
            let name = self.global.string(self.global.locations[id].name);
            registry.name_thread(registry.thread(place.rank, place.number), name);
        }
        if let Some(reason) = &self.global_break {
            let file = beside(&self.folder, "def");
            let message =
                format!("{} {}, so some definitions are missing.", file_name(&file), reason.describe(false));
            registry.report(Problem::new(reason.problem_kind(), message));
        }
    }
}

impl Reader for Archive {
    fn path(&self) -> &Path {
        &self.anchor_path
    }

    fn files(&self) -> Vec<PathBuf> {
        let own = self.layout.places.keys().flat_map(|&id| [self.events_file(id), self.definitions_file(id)]);
        [self.anchor_path.clone(), beside(&self.folder, "def")].into_iter().chain(own).collect()
    }

    fn rank_count(&self) -> u32 {
        self.layout.groups.len() as u32
    }

    fn parts<'a>(&'a self, registry: &'a Registry) -> Result<Vec<Box<dyn Part + 'a>>, ReadError> {
        self.register(registry);
        let locations = self.survey();
        // The start that the definitions give is false in the archives of some tools.
        let origin = locations.iter().filter_map(|location| location.first_ticks).min().unwrap_or(0);
        let clock = Clock::new(origin, self.global.ticks_per_second);

        let uses_mpi = self.global.ranked_locations.contains_key(&paradigm::MPI);
        let mut parts = BTreeMap::<(Rank, Option<u64>), Vec<Surveyed>>::new();
        for location in locations {
            let alone = !uses_mpi || location.place.role != Role::Thread;
            parts.entry((location.place.rank, alone.then_some(location.id))).or_default().push(location);
        }
        let lookup = Arc::new(Lookup::new(registry, &self.global, &self.layout));
        let part = |locations| Locations { archive: self, lookup: lookup.clone(), clock, locations };
        Ok(parts.into_values().map(|locations| Box::new(part(locations)) as Box<dyn Part>).collect())
    }

    fn finish(&self, registry: &Registry) {
        self.damage.take_problems().for_each(|problem| registry.report(problem));
    }
}
