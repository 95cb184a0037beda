//! Where a trace's answers come from: this process, or one on another machine.

use std::path::Path;
use std::sync::Arc;

use crate::model::Progress;
use crate::query::{Catalog, Pools, Trace};
use crate::remote::{Address, Failure, Question, RemoteTrace, Route, Size};

pub enum Backend {
    Local(Box<Trace>),
    Remote(RemoteTrace),
}

impl Backend {
    pub fn open(
        name: &Path,
        remote: Option<(Address, Route)>,
        pools: &Pools,
        progress: &Progress,
    ) -> Result<Self, Failure> {
        match remote {
            Some((address, route)) => RemoteTrace::open(name, &address, &route, progress).map(Self::Remote),
            None => pools.run(|| Trace::open(name, progress)).map(Self::from).map_err(Failure::of),
        }
    }

    pub fn catalog(&self) -> &Arc<Catalog> {
        match self {
            Self::Local(trace) => trace.catalog(),
            Self::Remote(trace) => trace.catalog(),
        }
    }

    pub fn local(&self) -> Option<&Trace> {
        if let Self::Local(trace) = self { Some(trace) } else { None }
    }

    pub fn ask<Q: Question>(
        &self,
        request: &Q,
        size: Size,
        pools: &Pools,
        progress: &Progress,
    ) -> Result<Q::Answer, Failure> {
        match self {
            Self::Local(trace) => {
                Ok(pools.run(|| trace.ask_watched(request, progress)).map_err(Failure::of)??)
            }
            Self::Remote(trace) => trace.ask(request, size, progress),
        }
    }
}

impl From<Trace> for Backend {
    fn from(trace: Trace) -> Self {
        Self::Local(Box::new(trace))
    }
}
