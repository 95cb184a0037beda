//! Turns the archive's ids into ours. A definition is registered when an event first uses it: Score-P defines
//! every MPI function, called or not.

use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

use super::global::{Global, Group};
use super::layout::Layout;
use super::wire::{COLLECTIVES, group_type, paradigm};
use crate::model::limits::MAX_CONTEXT_FRAMES;
use crate::model::{
    Communicator, CommunicatorId, Counter, CounterId, Frame, FunctionId, Rank, Registry, Site, SiteId,
    SourceLine, TimeClass,
};
use crate::read::mpi_names::c_binding_name;

#[derive(Clone, Copy)]
pub struct Callee {
    pub function: FunctionId,
    pub site: SiteId,
    pub is_mpi: bool,
}

/// `None` stands for a location that the archive does not define.
type Ranks = Arc<[Option<Rank>]>;

/// A communicator as one rank sees it.
#[derive(Clone)]
pub struct Peers {
    pub id: CommunicatorId,
    /// The rank that each number in an event stands for.
    ranks: Ranks,
}

impl Peers {
    #[inline]
    pub fn rank(&self, number: u32) -> Option<Rank> {
        *self.ranks.get(number as usize)?
    }
}

/// One group of a communicator.
#[derive(Clone)]
struct Side {
    members: Ranks,
    numbered: Ranks,
}

pub struct Lookup<'a> {
    pub registry: &'a Registry,
    global: &'a Global,
    layout: &'a Layout,
    /// By id, as far as ids are dense. Every location asks for them anew.
    regions: Vec<OnceLock<Option<Callee>>>,
    /// By the id of a metric's member.
    counters: Mutex<FxHashMap<u32, CounterId>>,
    communicators: Mutex<Communicators>,
}

/// Any number of communicators may name one large group, so each list of ranks is made once.
#[derive(Default)]
struct Communicators {
    defined: FxHashMap<u32, (CommunicatorId, Vec<Side>)>,
    groups: FxHashMap<u32, Side>,
    paradigms: FxHashMap<u8, Ranks>,
}

impl<'a> Lookup<'a> {
    pub fn new(registry: &'a Registry, global: &'a Global, layout: &'a Layout) -> Self {
        let regions = vec![OnceLock::new(); 2 * global.regions.len()];
        Self {
            registry,
            global,
            layout,
            regions,
            counters: Mutex::default(),
            communicators: Mutex::default(),
        }
    }

    pub fn region(&self, id: u32) -> Option<Callee> {
        let register = || self.register_region(id);
        self.regions.get(id as usize).map_or_else(register, |known| *known.get_or_init(register))
    }

    /// A region's site is where it begins, which is all that most archives know.
    fn register_region(&self, id: u32) -> Option<Callee> {
        let region = self.global.regions.get(&id)?;
        let name = self.global.string(region.name);
        // EZTrace and TAU do not mark their MPI regions.
        let mpi_name = c_binding_name(name);
        let (group, class) = match region.paradigm {
            _ if mpi_name.is_some() => ("MPI", TimeClass::Mpi),
            _ if name.starts_with("!$omp") => ("OpenMP", TimeClass::OpenMp),
            paradigm::MPI => ("MPI", TimeClass::Mpi),
            paradigm::OPENMP => ("OpenMP", TimeClass::OpenMp),
            paradigm::MEASUREMENT_SYSTEM => ("Measurement", TimeClass::Overhead),
            other => (group_of_paradigm(other), TimeClass::Useful),
        };
        Some(Callee {
            function: self.registry.function(mpi_name.as_deref().unwrap_or(name), group, class),
            site: self.site(self.line(Some(id), region.file, region.line).into_iter().collect()),
            is_mpi: class == TimeClass::Mpi,
        })
    }

    /// The region of a calling context, with the lines of its callers as its site.
    pub fn context(&self, id: u32) -> Option<Callee> {
        let own = self.global.contexts.get(&id)?;
        let callers =
            std::iter::successors(Some(own), |context| self.global.contexts.get(&context.parent)).skip(1);
        let frames = callers.take(MAX_CONTEXT_FRAMES).map_while(|caller| {
            let &(file, line) = self.global.sources.get(&caller.source)?;
            self.line(Some(caller.region), file, line)
        });
        let (callee, site) = (self.region(own.region)?, self.site(frames.collect()));
        Some(if site == SiteId::UNKNOWN { callee } else { Callee { site, ..callee } })
    }

    pub fn source(&self, id: u32) -> Option<SiteId> {
        let &(file, line) = self.global.sources.get(&id)?;
        Some(self.site(vec![self.line(None, file, line)?]))
    }

    fn line(&self, region: Option<u32>, file: u32, line: u32) -> Option<Frame> {
        let file = self.global.string(file);
        let region = region.and_then(|id| self.global.regions.get(&id));
        let function = region.map(|region| self.global.string(region.name).to_owned());
        let known = !file.is_empty() && (1..u32::MAX).contains(&line);
        known.then(|| Frame::Line(SourceLine { function, file: Some(file.to_owned()), line: Some(line) }))
    }

    fn site(&self, frames: Vec<Frame>) -> SiteId {
        self.registry.site(Site { frames })
    }

    /// For a collective that lies in no MPI region.
    pub fn collective_function(&self, operation: u8) -> FunctionId {
        let name = COLLECTIVES.get(usize::from(operation)).unwrap_or(&"Collective operation");
        self.registry.function(name, "MPI", TimeClass::Mpi)
    }

    /// The counters of a metric class or instance, each with the factor for its values.
    pub fn metric(&self, id: u32) -> Option<Vec<(CounterId, f64)>> {
        let class = self.global.metric_instances.get(&id).unwrap_or(&id);
        let mut known = self.counters.lock().unwrap();
        let counter = |id: &u32| {
            let member = self.global.metric_members.get(id)?;
            let register = || {
                let [name, unit] = [member.name, member.unit].map(|id| self.global.string(id).to_owned());
                self.registry.counter(Counter { name, unit })
            };
            Some((*known.entry(*id).or_insert_with(register), member.scale))
        };
        self.global.metric_classes.get(class)?.iter().map(counter).collect()
    }

    pub fn window_communicator(&self, window: u32) -> Option<u32> {
        self.global.windows.get(&window).copied()
    }

    pub fn communicator(&self, id: u32, own: Rank) -> Option<Peers> {
        let comm = self.global.comms.get(&id)?;
        let name = || self.global.string(comm.name).to_owned();
        let first = self.global.groups.get(&comm.group)?;
        if first.kind == group_type::COMM_SELF {
            let id = self.registry.communicator(u64::from(own.0 + 1) << 32 | u64::from(id));
            self.registry.define_communicator(
                id,
                Communicator { name: name(), members: vec![own], first_group: None },
            );
            return Some(Peers { id, ranks: [Some(own)].into() });
        }
        let Communicators { defined, groups, paradigms } = &mut *self.communicators.lock().unwrap();
        self.registry.check().ok()?;
        let (id, sides) = defined.entry(id).or_insert_with(|| {
            let side = |id| {
                let group = self.global.groups.get(&id)?;
                Some(groups.entry(id).or_insert_with(|| self.side(group, paradigms)).clone())
            };
            let sides: Vec<Side> =
                [comm.group].into_iter().chain(comm.second_group).filter_map(side).collect();
            let members = sides.iter().flat_map(|side| side.members.iter().flatten().copied()).collect();
            let first_group = sides.get(1).map(|_| sides[0].members.iter().flatten().count() as u32);
            let id = self.registry.communicator(id.into());
            self.registry.define_communicator(id, Communicator { name: name(), members, first_group });
            (id, sides)
        });
        // On an inter-communicator, events number the members of the other group.
        let remote = usize::from(sides.len() == 2 && sides[0].members.contains(&Some(own)));
        Some(Peers { id: *id, ranks: sides[remote].numbered.clone() })
    }

    fn side(&self, group: &Group, paradigms: &mut FxHashMap<u8, Ranks>) -> Side {
        let all = self.global.ranked_locations.get(&group.paradigm).map_or(&[][..], Vec::as_slice);
        let rank = |position: u64| match group.paradigm {
            paradigm::MPI => self.registry.rank(position),
            _ => Some(self.layout.places.get(all.get(usize::try_from(position).ok()?)?)?.rank),
        };
        let members: Ranks = group.members.iter().map(|&position| rank(position)).collect();
        let numbered = match group.global_numbers {
            true => {
                paradigms.entry(group.paradigm).or_insert_with(|| (0..all.len() as u64).map(rank).collect())
            }
            false => &members,
        }
        .clone();
        Side { members, numbered }
    }
}

fn group_of_paradigm(paradigm: u8) -> &'static str {
    paradigm::GROUPS.iter().find(|group| group.0 == paradigm).map_or("Application", |group| group.1)
}
