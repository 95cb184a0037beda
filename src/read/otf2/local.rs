//! A location's own definitions: how its ids and its clock map to the archive's.

use rustc_hash::FxHashMap;

use super::wire::{Break, Chunks, Fields, definition};

/// The kinds of id that events here use, by their number in a mapping table.
#[derive(Clone, Copy)]
pub enum IdKind {
    Region = 3,
    Metric = 5,
    Comm = 6,
    Window = 8,
    Source = 9,
    Context = 10,
}

#[derive(Default)]
pub struct Local {
    /// By kind and local id. An id without an entry is global already.
    ids: FxHashMap<(u8, u32), u32>,
    /// At these ticks the clock was so many ticks behind the archive's. Ascending.
    offsets: Vec<(u64, i64)>,
}

impl Local {
    pub fn read(file: Chunks) -> Result<Self, Break> {
        let mut local = Self::default();
        file.for_each_definition(|kind, fields| local.add(kind, fields))?;
        local.offsets.sort_by_key(|&(ticks, _)| ticks);
        local.offsets.dedup_by_key(|&mut (ticks, _)| ticks);
        Ok(local)
    }

    fn add(&mut self, kind: u8, mut f: Fields) -> Option<()> {
        match kind {
            definition::CLOCK_OFFSET => self.offsets.push((f.full_u64()?, f.u64()? as i64)),
            definition::MAPPING_TABLE => {
                let (id_kind, count, sparse) = (f.u8()?, f.u64()?, f.u8()? == 1);
                for position in 0..count {
                    let local = if sparse { f.u32()? } else { position as u32 };
                    self.ids.insert((id_kind, local), f.u32()?);
                }
            }
            _ => {}
        }
        Some(())
    }

    /// Whether the location's events would be misread without these definitions.
    pub fn matters(&self) -> bool {
        self.ids.iter().any(|(&(_, local), &global)| local != global)
    }

    pub fn global(&self, kind: IdKind, id: u32) -> u32 {
        self.ids.get(&(kind as u8, id)).copied().unwrap_or(id)
    }

    /// Interpolates between the two offsets around `ticks`, or extends the nearest two. As in libotf2, a lone
    /// offset corrects nothing.
    #[inline(always)]
    pub fn corrected(&self, ticks: u64) -> u64 {
        if self.offsets.len() < 2 { ticks } else { self.interpolated(ticks) }
    }

    #[inline(never)]
    fn interpolated(&self, ticks: u64) -> u64 {
        let after = self.offsets.partition_point(|&(at, _)| at < ticks).clamp(1, self.offsets.len() - 1);
        let ((start, offset), (end, end_offset)) = (self.offsets[after - 1], self.offsets[after]);
        let slope = end_offset.wrapping_sub(offset) as f64 / (end - start) as f64;
        let drift = (slope * ticks.wrapping_sub(start) as i64 as f64).round_ties_even() as i64;
        ticks.wrapping_add_signed(offset.wrapping_add(drift))
    }
}
