//! What the numbers in one rank's events stand for.

use std::cmp::Reverse;
use std::sync::Mutex;

use rustc_hash::FxHashMap;
use trace_format::{self as format, Definition};

use super::clocks::Clock;
use super::convert;
use crate::model::limits::shortened;
use crate::model::{
    Communicator, CommunicatorId, Counter, CounterId, Direction, Elements, Frame, FunctionId, HalfPattern,
    ModuleId, Poster, Rank, Registry, Site, SiteId, TimeClass, TypeUse,
};

/// Every member defines a communicator. Expanding each of those definitions would take time quadratic in the
/// ranks, so this holds, by key, the one in use, whether it has a name and whose it is. The greatest wins.
#[derive(Default)]
pub struct CommunicatorClaims(Mutex<FxHashMap<u64, (Claim, format::Communicator)>>);

type Claim = (bool, Reverse<Rank>);

/// Numbers need not be dense, but nearly all are small, and every event looks some up.
#[derive(Default)]
struct ByNumber<T> {
    small: Vec<Option<T>>,
    large: FxHashMap<u32, T>,
}

impl<T: Copy> ByNumber<T> {
    const SMALL: u32 = 1 << 14;

    fn insert(&mut self, number: u32, value: T) {
        if number < Self::SMALL {
            self.small.resize(self.small.len().max(number as usize + 1), None);
            self.small[number as usize] = Some(value);
        } else {
            self.large.insert(number, value);
        }
    }

    #[inline(always)]
    fn get(&self, number: u32) -> Option<T> {
        self.small.get(number as usize).copied().unwrap_or_else(|| self.get_large(number))
    }

    #[inline(never)]
    fn get_large(&self, number: u32) -> Option<T> {
        self.large.get(&number).copied()
    }
}

pub struct Names<'a> {
    registry: &'a Registry,
    claims: &'a CommunicatorClaims,
    rank: Rank,
    functions: ByNumber<FunctionId>,
    modules: ByNumber<ModuleId>,
    sites: ByNumber<SiteId>,
    communicators: ByNumber<CommunicatorId>,
    counters: ByNumber<CounterId>,
    signatures: ByNumber<u32>,
    /// An event used a number that stands for nothing.
    pub lacks_definitions: bool,
}

impl<'a> Names<'a> {
    pub fn new(registry: &'a Registry, claims: &'a CommunicatorClaims, rank: Rank) -> Self {
        Self {
            registry,
            claims,
            rank,
            functions: ByNumber::default(),
            modules: ByNumber::default(),
            sites: ByNumber::default(),
            communicators: ByNumber::default(),
            counters: ByNumber::default(),
            signatures: ByNumber::default(),
            lacks_definitions: false,
        }
    }

    pub fn define(&mut self, definition: Definition, clock: &Clock) {
        let registry = self.registry;
        match definition {
            Definition::Function { id, name, group, class } => {
                self.functions.insert(id, registry.function(&name, &group, convert::class(class)));
            }
            Definition::Module { id, module } => {
                self.modules.insert(id, registry.module(convert::module(module)));
            }
            Definition::Site { id, frames } => {
                let frames = frames.into_iter().map_while(|frame| self.frame(frame)).collect();
                self.sites.insert(id, registry.site(Site { frames }));
            }
            Definition::Communicator { id, communicator } => {
                self.communicators.insert(id, self.define_communicator(communicator));
            }
            Definition::Thread { id, name } => registry.name_thread(registry.thread(self.rank, id), &name),
            Definition::Counter { id, name, unit } => {
                self.counters.insert(id, registry.counter(Counter { name, unit }));
            }
            Definition::Signature { id, elements } => {
                let convert = |format::Elements { name, size, count }| Elements {
                    name: shortened(name).into_owned(),
                    size,
                    count,
                };
                self.signatures.insert(id, registry.signature(elements.into_iter().map(convert).collect()));
            }
            Definition::TypeUse(used) => _ = self.define_type_use(used, clock),
        }
    }

    fn define_type_use(&self, used: format::TypeUse, clock: &Clock) -> Option<()> {
        let poster = match used.poster {
            format::Poster::Call { thread, function, site } => Poster::Call(
                self.registry.thread(self.rank, thread),
                self.functions.get(function)?,
                self.site(site),
            ),
            format::Poster::Start => Poster::Start,
            format::Poster::Probe => Poster::Probe,
        };
        let pattern = HalfPattern {
            rank: self.rank,
            direction: if used.receives { Direction::Receive } else { Direction::Send },
            peer: used.peer.and_then(|peer| self.registry.rank(peer)),
            communicator: Some(self.communicators.get(used.communicator)?),
            tag: used.tag,
        };
        let (signature, since) =
            (used.signature.and_then(|id| self.signatures.get(id)), clock.time(used.since));
        self.registry.type_use(TypeUse { poster, pattern, signature, operator: used.operator, since });
        Some(())
    }

    fn frame(&self, frame: format::Frame) -> Option<Frame> {
        Some(match frame {
            format::Frame::Address { module, address } => {
                Frame::Address { module: self.modules.get(module)?, address }
            }
            format::Frame::Line(line) => Frame::Line(convert::source_line(line)),
        })
    }

    fn define_communicator(&self, defined: format::Communicator) -> CommunicatorId {
        let id = self.registry.communicator(defined.key);
        let claim = (!defined.name.is_empty(), Reverse(self.rank));
        let mut claims = self.claims.0.lock().unwrap();
        // Ranks may be read from the last to the first, and then each claim beats the one before.
        if claims.get(&defined.key).is_some_and(|(held, _)| *held > claim) || self.registry.check().is_err() {
            return id;
        }
        let held = claims.insert(defined.key, (claim, defined.clone())).map(|(_, held)| held);
        let format::Communicator { name, members, first_group, .. } = defined;
        match held.filter(|held| held.members == members && held.first_group == first_group) {
            Some(held) if held.name == name => {}
            Some(_) => self.registry.name_communicator(id, &name),
            None => {
                let members = members.expand(self.registry.rank_count()).unwrap_or_default();
                let first_group = first_group.filter(|&size| size as usize <= members.len());
                let members = members.into_iter().map(Rank).collect();
                self.registry.define_communicator(id, Communicator { name, members, first_group });
            }
        }
        id
    }

    #[inline(always)]
    pub fn function(&mut self, id: u32) -> FunctionId {
        self.functions.get(id).unwrap_or_else(|| self.undefined_function(id))
    }

    /// Nothing tells whether it was MPI or the program's own, so its time is neither.
    #[cold]
    fn undefined_function(&mut self, id: u32) -> FunctionId {
        self.lacks_definitions = true;
        let function = self.registry.function(&format!("Function {id}"), "", TimeClass::NotRecorded);
        self.functions.insert(id, function);
        function
    }

    #[inline(always)]
    pub fn site(&self, id: u32) -> SiteId {
        self.sites.get(id).unwrap_or(SiteId::UNKNOWN)
    }

    #[inline(always)]
    pub fn communicator(&mut self, id: u32) -> Option<CommunicatorId> {
        self.expected(self.communicators.get(id))
    }

    pub fn counter(&mut self, id: u32) -> Option<CounterId> {
        self.expected(self.counters.get(id))
    }

    #[inline(always)]
    pub fn rank(&mut self, number: u32) -> Option<Rank> {
        self.expected(self.registry.rank(number))
    }

    #[inline]
    fn expected<T>(&mut self, found: Option<T>) -> Option<T> {
        self.lacks_definitions |= found.is_none();
        found
    }
}
