//! From the time in a column to its look.

use std::hint::select_unpredictable;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::ShownFunction;
use super::mixer::Mix;
use crate::model::TimeClass;

/// Neighbouring columns that look the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stripe {
    pub start: u32,
    pub end: u32,
    pub look: Look,
}

impl Stripe {
    pub fn columns(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// Of `columns` that each hold `mix`.
    #[inline]
    pub(super) fn of(columns: Range<usize>, mix: Mix) -> Option<Self> {
        Some(Self { start: columns.start as u32, end: columns.end as u32, look: Look::of(mix)? })
    }

    /// Joins neighbours that look the same. As a pass of its own, it lets the processor begin each column before it
    /// knows the look of the last.
    pub(super) fn join(stripes: &mut Vec<Self>) {
        stripes.dedup_by(|next, kept| {
            let joins = (kept.end == next.start) & kept.look.is_like(next.look);
            if joins {
                kept.end = next.end;
            }
            joins
        });
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Look {
    /// The function with the most time, among those of the class with the most time.
    pub function: ShownFunction,
    /// The MPI function with the most time; `function` where MPI's share is none.
    pub mpi: ShownFunction,
    pub mpi_sixteenths: u8,
    /// `function` fills the column alone. Otherwise the column merges calls too short to draw.
    pub solid: bool,
    /// Some of the column's time is that of a tagged call.
    pub tagged: bool,
}

impl Look {
    pub fn mpi_share(self) -> f32 {
        f32::from(self.mpi_sixteenths) / 16.0
    }

    /// `==` without its branches, which a dense picture would mispredict.
    #[inline]
    fn is_like(self, other: Self) -> bool {
        (self.function == other.function)
            & (self.mpi == other.mpi)
            & (self.mpi_sixteenths == other.mpi_sixteenths)
            & (self.solid == other.solid)
            & (self.tagged == other.tagged)
    }

    #[inline]
    fn of(mix: Mix) -> Option<Self> {
        #[derive(Clone, Copy, Default)]
        struct Class {
            total: i64,
            longest: i64,
            leader: usize,
        }
        let [mut class, mut mpi] = [Class::default(); 2];
        let (mut all, mut most, mut leader, mut current) = (0_i64, 0, 0, TimeClass::Useful);
        for (position, &(paint, time)) in mix.times.iter().enumerate() {
            if paint.class != current {
                (current, class) = (paint.class, Class::default());
            }
            all = all.wrapping_add(time);
            class.total = class.total.wrapping_add(time);
            class.leader = select_unpredictable(time > class.longest, position, class.leader);
            class.longest = class.longest.max(time);
            leader = select_unpredictable(class.total > most, class.leader, leader);
            most = most.max(class.total);
            if current == TimeClass::Mpi {
                mpi = class;
            }
        }
        if all <= 0 {
            return None;
        }
        // Rounded to the nearest. Whether that is zero is known long before the division ends.
        let (scaled, all) = ((mpi.total as u64).wrapping_mul(32), all as u64);
        let mpi_sixteenths = (scaled.wrapping_add(all) / (2 * all)).min(16) as u8;
        let (leading, longest) = mix.times[leader];
        Some(Self {
            function: leading.shown,
            mpi: mix.times[select_unpredictable(scaled >= all, mpi.leader, leader)].0.shown,
            mpi_sixteenths,
            solid: longest == mix.room,
            tagged: mix.tagged,
        })
    }
}
