//! Call stacks and source files.

use serde::{Deserialize, Serialize};

use super::{Lookup, Trace};
use crate::model::SiteId;
use crate::source::{NoSource, SourceFile, SourceMapping, StackFrame};

/// The frames of a site, the user's own call first. None at all means [`NoSource::NotRecorded`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StackOf(pub SiteId);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceOf {
    pub frame: StackFrame,
    pub mappings: Vec<SourceMapping>,
}

impl Lookup for StackOf {
    type Answer = Vec<StackFrame>;

    fn answer(&self, trace: &Trace) -> Self::Answer {
        trace.sources().stack(self.0)
    }
}

impl Lookup for SourceOf {
    type Answer = Result<SourceFile, NoSource>;

    fn answer(&self, trace: &Trace) -> Self::Answer {
        trace.sources().file(&self.frame, &self.mappings)
    }
}
