//! Defines for a rank what its events use, each thing once.

use rustc_hash::FxHashSet;
use trace_format::{self as format, Class, Definition};

use crate::model::{CommunicatorId, Definitions, Frame, FunctionId, SiteId, TimeClass};
use crate::write::sources;

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Function(u32),
    Site(u32),
    Module(u32),
    Communicator(u32),
}

/// Its methods return the number that events are to use.
pub struct Defined<'a> {
    definitions: &'a Definitions,
    known: FxHashSet<Key>,
    /// To be written before the next events.
    pub new: Vec<Definition>,
}

impl<'a> Defined<'a> {
    pub fn new(definitions: &'a Definitions) -> Self {
        Self { definitions, known: FxHashSet::default(), new: Vec::new() }
    }

    pub fn function(&mut self, function @ FunctionId(id): FunctionId) -> u32 {
        if self.known.insert(Key::Function(id)) {
            let function = &self.definitions[function];
            let class = match function.class {
                TimeClass::Useful => Class::Useful,
                TimeClass::Mpi => Class::Mpi,
                TimeClass::OpenMp => Class::OpenMp,
                TimeClass::Overhead | TimeClass::NotRecorded => Class::Overhead,
            };
            self.new.push(Definition::Function {
                id,
                name: function.name.clone(),
                group: function.group.clone(),
                class,
            });
        }
        id
    }

    pub fn site(&mut self, site @ SiteId(id): SiteId) -> u32 {
        if site != SiteId::UNKNOWN && self.known.insert(Key::Site(id)) {
            let frames = self.definitions[site].frames.iter().map(|frame| self.frame(frame)).collect();
            self.new.push(Definition::Site { id, frames });
        }
        id
    }

    fn frame(&mut self, frame: &Frame) -> format::Frame {
        match *frame {
            Frame::Line(ref line) => format::Frame::Line(sources::line(line.clone())),
            Frame::Address { module, address } => {
                if self.known.insert(Key::Module(module.0)) {
                    self.new.push(Definition::Module {
                        id: module.0,
                        module: sources::module(&self.definitions[module]),
                    });
                }
                format::Frame::Address { module: module.0, address }
            }
        }
    }

    pub fn communicator(&mut self, id: u32) -> u32 {
        if self.known.insert(Key::Communicator(id)) {
            let own = &self.definitions[CommunicatorId(id)];
            let communicator = format::Communicator {
                key: self.definitions.communicator_number(CommunicatorId(id)).into(),
                name: own.name.clone(),
                members: own.members.iter().map(|rank| rank.0).collect(),
                first_group: own.first_group,
            };
            self.new.push(Definition::Communicator { id, communicator });
        }
        id
    }
}
