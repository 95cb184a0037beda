//! Lists of world ranks, stored as arithmetic runs: rows and columns of a grid take a few bytes.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Run {
    first: u32,
    count: u32,
    step: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Members(Vec<Run>);

impl Members {
    /// The ranks in order, unless they cannot be members of a world of `world_size` ranks.
    pub fn expand(&self, world_size: u32) -> Option<Vec<u32>> {
        let count: u64 = self.0.iter().map(|run| u64::from(run.count)).sum();
        if count > u64::from(world_size) {
            return None;
        }
        let member = |run: &Run, position: u32| {
            let rank = run.step.checked_mul(position.into())?.checked_add(run.first.into())?;
            u32::try_from(rank).ok().filter(|&rank| rank < world_size)
        };
        // The ends of a run tell of all of it, so a list that makes no sense costs no more than its bytes.
        let is_sound = |run: &Run| run.count == 0 || member(run, 0).and(member(run, run.count - 1)).is_some();
        let all = self.0.iter().flat_map(|run| (0..run.count).map(move |position| member(run, position)));
        self.0.iter().all(is_sound).then(|| all.collect())?
    }
}

impl FromIterator<u32> for Members {
    fn from_iter<I: IntoIterator<Item = u32>>(ranks: I) -> Self {
        let mut runs: Vec<Run> = Vec::new();
        let mut previous = 0;
        for rank in ranks {
            let step = i64::from(rank) - i64::from(previous);
            match runs.last_mut() {
                Some(run) if run.count == 1 || run.step == step => {
                    *run = Run { count: run.count + 1, step, ..*run }
                }
                _ => runs.push(Run { first: rank, count: 1, step: 0 }),
            }
            previous = rank;
        }
        Self(runs)
    }
}
