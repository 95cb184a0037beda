//! Where an open call came from.

use std::sync::OnceLock;

use trace_format::{Frame, SourceLine};

use crate::sites::{self, Registers};

#[derive(Clone, Copy)]
pub enum Origin {
    /// Those of one of our functions. Only good until that returns.
    Stack(Registers),
    /// Just past an instruction of the line.
    Address(usize),
    Line(&'static Location),
    Site(u32),
}

impl Origin {
    pub fn site(self, sites: &mut sites::Cache) -> u32 {
        match self {
            Self::Stack(registers) => sites.site(registers),
            Self::Address(address) => sites.site_at(address),
            Self::Line(location) => {
                *location.site.get_or_init(|| sites::site_of(vec![Frame::Line(location.line.clone())]))
            }
            Self::Site(site) => site,
        }
    }
}

/// A line that the program names itself.
pub struct Location {
    line: SourceLine,
    site: OnceLock<u32>,
}

impl Location {
    pub fn new(file: String, line: u32) -> Self {
        Self {
            line: SourceLine { function: None, file: Some(file), line: Some(line) },
            site: OnceLock::new(),
        }
    }
}
