//! How far a long job has come, and the request to stop it.

use std::borrow::Cow;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cancelled")]
pub struct Cancelled;

impl From<Cancelled> for std::io::Error {
    fn from(cancelled: Cancelled) -> Self {
        Self::other(cancelled)
    }
}

/// Shared between the workers, which advance it, and whoever shows it.
#[derive(Debug, Default)]
pub struct Progress {
    stage: Mutex<Stage>,
    done: AtomicU64,
    cancelled: AtomicBool,
}

#[derive(Debug, Default)]
struct Stage {
    name: Cow<'static, str>,
    /// The part of the whole job that this stage stands for.
    share: std::ops::Range<f32>,
    units: u64,
}

impl Progress {
    /// Starts a stage of `units` steps, over which the fraction moves through `share`.
    pub fn begin(&self, name: impl Into<Cow<'static, str>>, share: std::ops::Range<f32>, units: u64) {
        let mut stage = self.stage.lock().unwrap();
        *stage = Stage { name: name.into(), share, units };
        self.done.store(0, Relaxed);
    }

    pub fn advance(&self, units: u64) -> Result<(), Cancelled> {
        self.done.fetch_add(units, Relaxed);
        self.check()
    }

    #[inline]
    pub fn check(&self) -> Result<(), Cancelled> {
        if self.cancelled.load(Relaxed) { Err(Cancelled) } else { Ok(()) }
    }

    /// The stage's name, empty before the first, and the fraction of the whole job that is done.
    pub fn state(&self) -> (Cow<'static, str>, f32) {
        let stage = self.stage.lock().unwrap();
        let within = (self.done.load(Relaxed) as f32 / stage.units.max(1) as f32).min(1.0);
        (stage.name.clone(), stage.share.start + within * (stage.share.end - stage.share.start))
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }
}
