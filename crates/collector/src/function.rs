//! The functions that can be recorded.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Mutex, OnceLock};

use trace_format::{Class, Definition};

use crate::gate::Treatment;
use crate::settings::Settings;
use crate::{guest, output};

const UNDEFINED: u32 = u32::MAX;

/// A function gets its number on first use, so a trace defines only what it needs, and numbers fit a byte.
#[derive(Debug)]
pub struct Function {
    name: &'static str,
    group: &'static str,
    class: Class,
    id: AtomicU32,
    treatment: OnceLock<&'static Treatment>,
}

impl Function {
    pub const fn new(name: &'static str, group: &'static str, class: Class) -> Self {
        Self { name, group, class, id: AtomicU32::new(UNDEFINED), treatment: OnceLock::new() }
    }

    /// One whose name is only known at run time. Each is kept for good, so make it once.
    pub fn named(name: String, group: String, class: Class) -> &'static Self {
        Box::leak(Box::new(Self::new(name.leak(), group.leak(), class)))
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    pub fn treatment(&self, settings: &Settings) -> &'static Treatment {
        self.treatment.get_or_init(|| Treatment::new(self.name, self.group, self.class, settings))
    }

    #[inline(always)]
    pub fn id(&self) -> u32 {
        match self.id.load(Acquire) {
            UNDEFINED => self.define(),
            id => id,
        }
    }

    #[cold]
    fn define(&self) -> u32 {
        static COUNT: Mutex<u32> = Mutex::new(0);
        let mut count = guest::lock(&COUNT);
        if self.id.load(Acquire) == UNDEFINED {
            let (name, group) = (self.name.into(), self.group.into());
            output::define(Definition::Function { id: *count, name, group, class: self.class });
            self.id.store(*count, Release);
            *count += 1;
        }
        self.id.load(Acquire)
    }
}
