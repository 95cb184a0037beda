//! What all charts of a view share besides their time window: groups, filter and tag.

mod expression;
mod frames;
mod functions;
mod own_groups;
mod predicates;
mod processes;
mod sieve;
mod travel;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::expression::{ExpressionError, Numbers, quoted};
pub use self::frames::SkippedFrames;
pub use self::functions::{FunctionGroup, FunctionGrouping, OwnFunctionGroup, ShownFunction, ShownFunctions};
pub use self::own_groups::OwnGroups;
use self::predicates::Names;
pub use self::processes::{
    OwnProcessGroup, ProcessGroup, ProcessGroupId, ProcessGrouping, ProcessGroups, ProcessLevel,
};
pub use self::sieve::Sieve;
pub(super) use self::sieve::function_at_end;
use super::Catalog;

/// A scope as the user states it. The default shows each rank and each function, and everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choices {
    pub processes: ProcessGrouping,
    pub functions: FunctionGrouping,
    /// An expression. What it rejects is treated as never recorded.
    pub filter: String,
    /// An expression for what is to stand out.
    pub tag: String,
    /// Stands in for `tag` while it is not empty: what a clicked cell holds.
    pub highlight: String,
    pub skipped: SkippedFrames,
}

/// [`Choices`] applied to one trace.
#[derive(Clone, Debug)]
pub struct Scope {
    pub choices: Choices,
    pub processes: ProcessGroups,
    pub functions: ShownFunctions,
    pub filter: Sieve,
    pub tag: Option<Sieve>,
}

impl PartialEq for Scope {
    fn eq(&self, other: &Self) -> bool {
        self.choices == other.choices
    }
}

impl Eq for Scope {}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ScopeError {
    #[error("in the filter: {0}")]
    Filter(ExpressionError),
    #[error("in the tag: {0}")]
    Tag(ExpressionError),
}

impl Scope {
    pub fn plain(catalog: &Catalog) -> Arc<Self> {
        Self::new(catalog, Choices::default()).expect("there is no expression to be wrong")
    }

    pub fn new(catalog: &Catalog, choices: Choices) -> Result<Arc<Self>, ScopeError> {
        Self::apply(catalog, choices, 0)
    }

    /// For choices that were made for another trace. A name that this one lacks matches nothing.
    pub fn borrowed(catalog: &Catalog, choices: Choices) -> Result<Arc<Self>, ScopeError> {
        Self::apply(catalog, choices, usize::MAX)
    }

    /// For two runs under one filter and tag, which may name whatever either of them has.
    pub fn of_both(catalogs: [&Catalog; 2], choices: &Choices) -> Result<[Arc<Self>; 2], ScopeError> {
        let first_error = |expression: &str| {
            let choices = Choices { filter: expression.into(), tag: String::new(), ..choices.clone() };
            let mut strict_from = 0;
            while let [Err(ScopeError::Filter(a)), Err(ScopeError::Filter(b))] =
                catalogs.map(|catalog| Self::apply(catalog, choices.clone(), strict_from))
            {
                let later = a.place.start.max(b.place.start);
                if a.place == b.place || later <= strict_from {
                    return Err(a);
                }
                strict_from = later;
            }
            Ok(())
        };
        first_error(&choices.filter).map_err(ScopeError::Filter)?;
        first_error(&choices.tag).map_err(ScopeError::Tag)?;
        let [a, b] = catalogs.map(|catalog| Self::borrowed(catalog, choices.clone()));
        Ok([a?, b?])
    }

    /// Without what makes no difference to any call, such as the highlight of a matrix's cell.
    pub(super) fn choices_for_calls(&self) -> Choices {
        let mut choices = Choices { skipped: SkippedFrames::default(), ..self.choices.clone() };
        if self.filter.call_verdict(None, None, None) == Some(true) {
            choices.filter.clear();
        }
        if self.tag.as_ref().is_none_or(|tag| tag.call_verdict(None, None, None) == Some(false)) {
            (choices.tag, choices.highlight) = Default::default();
        }
        choices
    }

    /// The filter, and the tag if there is one.
    pub(super) fn sieves(&self) -> impl Iterator<Item = &Sieve> {
        [&self.filter].into_iter().chain(&self.tag)
    }

    fn apply(catalog: &Catalog, choices: Choices, strict_from: usize) -> Result<Arc<Self>, ScopeError> {
        let functions = ShownFunctions::new(&catalog.definitions, &choices.functions);
        let names = Names { catalog, functions: &functions, processes: &choices.processes, strict_from };
        let filter = Sieve::for_filter(&choices.filter, &names).map_err(ScopeError::Filter)?;
        let tag = Sieve::for_tag(&choices.tag, &names).map_err(ScopeError::Tag)?;
        let tag = Sieve::for_tag(&choices.highlight, &names).map_err(ScopeError::Tag)?.or(tag);
        let processes = ProcessGroups::new(catalog, &choices.processes);
        Ok(Arc::new(Self { choices, processes, functions, filter, tag }))
    }
}
