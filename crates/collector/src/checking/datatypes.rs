//! Notes which datatypes a thread uses where. Each use is written once, so the events stay as they are.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use rustc_hash::{FxHashMap, FxHashSet};
use trace_format::{Definition, Elements, Pattern, Poster, TypeUse};

use crate::mpi::{Handle, Key, Mpi};
use crate::output;
use crate::thread::Thread;

/// Beyond so many, a thread's uses name no peer or tag: some programs take a new tag for each message.
const MOST_EXACT_USES: usize = 1024;
/// Further ones are noted as unknown.
const MOST_SIGNATURES: usize = 1024;

/// How many datatypes the program has freed.
static FREED: AtomicU64 = AtomicU64::new(0);

/// The handle may come back as another type.
pub fn before_free() {
    FREED.fetch_add(1, Relaxed);
}

/// What one thread has written.
#[derive(Default)]
pub struct Noted {
    freed: u64,
    by_handle: FxHashMap<Key, Option<u32>>,
    signatures: FxHashMap<Vec<Elements>, u32>,
    /// Without their times.
    uses: FxHashSet<TypeUse>,
}

impl Noted {
    fn signature(&mut self, mpi: &Mpi, datatype: Handle) -> Option<u32> {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let freed = FREED.load(Relaxed);
        if std::mem::replace(&mut self.freed, freed) != freed {
            self.by_handle.clear();
        }
        *self.by_handle.entry(mpi.key(datatype)).or_insert_with(|| {
            let elements = mpi.signature(datatype)?;
            if !self.signatures.contains_key(&elements) && self.signatures.len() == MOST_SIGNATURES {
                return None;
            }
            Some(*self.signatures.entry(elements).or_insert_with_key(|elements| {
                let id = COUNT.fetch_add(1, Relaxed);
                output::define(Definition::Signature { id, elements: elements.clone() });
                id
            }))
        })
    }
}

/// A buffer that holds data. `poster` is `None` where the current call posts the operation.
pub struct Buffer {
    pub poster: Option<Poster>,
    pub receives: bool,
    pub pattern: Pattern,
    pub datatype: Handle,
    pub operator: Option<Handle>,
}

#[inline(never)]
pub fn note(thread: &mut Thread, Buffer { poster, receives, pattern, datatype, operator }: Buffer) {
    let Thread { mpi, events, function, site, datatypes: Some(noted), .. } = thread else { return };
    if poster.is_none() && events.is_muted {
        return;
    }
    let operator = operator.and_then(|it| mpi.abi.operators.iter().position(|&known| known == mpi.key(it)));
    let mut used = TypeUse {
        poster: poster.unwrap_or(Poster::Call { thread: events.number(), function: *function, site: *site }),
        receives,
        communicator: pattern.communicator,
        peer: pattern.source,
        tag: pattern.tag,
        signature: noted.signature(mpi, datatype),
        operator: operator.map(|number| number as u32),
        since: 0,
    };
    if noted.uses.len() >= MOST_EXACT_USES && !noted.uses.contains(&used) {
        (used.peer, used.tag) = (None, None);
    }
    if noted.uses.insert(used) {
        output::define(Definition::TypeUse(TypeUse { since: events.last_time(), ..used }));
    }
}
