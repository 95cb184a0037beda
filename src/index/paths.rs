//! Call paths: each distinct chain of (function, call site) from a thread's root gets one id.

use std::ops::Index;

use serde::{Deserialize, Serialize};

use crate::model::{FunctionId, SiteId};

/// A path's id is larger than its parent's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct PathId(pub u32);

impl PathId {
    /// Outside every call.
    pub const ROOT: Self = Self(0);
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct CallPath {
    pub parent: PathId,
    pub function: FunctionId,
    pub site: SiteId,
    /// The number of calls in the chain; 0 for the root.
    pub length: u32,
    /// The same function lies further up the chain.
    pub recursive: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Paths(Vec<CallPath>);

impl Default for Paths {
    fn default() -> Self {
        let (function, site) = (FunctionId::USER_CODE, SiteId::UNKNOWN);
        Self(vec![CallPath { parent: PathId::ROOT, function, site, length: 0, recursive: false }])
    }
}

impl Paths {
    pub(super) fn add(&mut self, parent: PathId, function: FunctionId, site: SiteId) -> PathId {
        let recursive = self.chain(parent).any(|above| self[above].function == function);
        self.0.push(CallPath { parent, function, site, length: self[parent].length + 1, recursive });
        PathId(self.0.len() as u32 - 1)
    }

    pub fn ids(&self) -> impl ExactSizeIterator<Item = PathId> + use<> {
        (0..self.0.len() as u32).map(PathId)
    }

    /// Every path but the root, in the order of their ids.
    pub(super) fn calls(&self) -> &[CallPath] {
        &self.0[1..]
    }

    /// `path`, its parent, and so on to the root.
    pub fn chain(&self, path: PathId) -> impl Iterator<Item = PathId> {
        std::iter::successors(Some(path), |&path| (path != PathId::ROOT).then(|| self[path].parent))
    }

    /// The call of the chain at `depth`, 0 being the outermost.
    pub fn at_depth(&self, path: PathId, depth: u32) -> Option<PathId> {
        let steps = self[path].length.checked_sub(depth)?.checked_sub(1)?;
        self.chain(path).nth(steps as usize)
    }
}

impl Index<PathId> for Paths {
    type Output = CallPath;

    #[inline]
    fn index(&self, path: PathId) -> &CallPath {
        &self.0[path.0 as usize]
    }
}
