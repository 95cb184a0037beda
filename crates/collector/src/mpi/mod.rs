//! The program's MPI library: finding it, reading its arguments, and asking it local questions.

mod abi;
mod absent;
mod arguments;
pub mod callers;
mod signature;
mod topology;

use std::ffi::{CStr, c_int};
use std::mem::transmute_copy;
use std::sync::OnceLock;

pub use abi::Abi;
pub use arguments::*;
pub use topology::Neighbours;

use crate::guest;
use crate::loader::{self, Object};

pub const SUCCESS: c_int = 0;

/// It may be loaded long after us, and out of sight of `RTLD_NEXT`, as Python does.
pub fn library() -> Option<&'static Object> {
    static LIBRARY: OnceLock<Object> = OnceLock::new();
    LIBRARY.get().or_else(|| {
        let found =
            loader::library_defining(c"PMPI_Init").or_else(|| loader::linked_defining(c"PMPI_Init"))?;
        found.pin();
        absent::withdraw(&found);
        Some(LIBRARY.get_or_init(|| found))
    })
}

/// One of the library's functions.
///
/// # Safety
/// `F` must be a pointer to its signature in the standard, with handles widened to a register.
pub unsafe fn function<F>(name: &CStr) -> Option<F> {
    // SAFETY: the caller's promise; the library is pinned.
    library()?.symbol(name).map(|address| unsafe { transmute_copy(&address) })
}

/// What a function returns that we export and the library lacks.
#[cold]
pub fn unsupported() -> c_int {
    guest::shielded(|| Abi::of(library()?)).flatten().map_or(-1, |abi| abi.err_unsupported)
}

macro_rules! queries {
    ($($name:ident($($argument:ty),*);)*) => {
        /// The functions that we call ourselves. None of them communicates.
        #[derive(Debug)]
        struct Queries {
            $($name: unsafe extern "C" fn($($argument),*) -> c_int,)*
        }

        impl Queries {
            fn find() -> Option<Self> {
                Some(Self {$($name: {
                    let name = concat!("PMPI_", stringify!($name), "\0");
                    // SAFETY: this is its signature in the standard, with handles widened to a register.
                    unsafe { function(CStr::from_bytes_with_nul(name.as_bytes()).ok()?)? }
                },)*})
            }
        }
    };
}

queries! {
    Comm_rank(Handle, &mut c_int);
    Comm_size(Handle, &mut c_int);
    Comm_test_inter(Handle, &mut c_int);
    Comm_group(Handle, &mut Handle);
    Comm_remote_group(Handle, &mut Handle);
    Group_size(Handle, &mut c_int);
    Group_translate_ranks(Handle, c_int, *const c_int, Handle, *mut c_int);
    Group_free(&mut Handle);
    Type_size_x(Handle, &mut i64);
    Type_get_envelope(Handle, &mut c_int, &mut c_int, &mut c_int, &mut c_int);
    Type_get_contents(Handle, c_int, c_int, c_int, *mut c_int, *mut isize, *mut usize);
    Type_get_name(Handle, *mut u8, &mut c_int);
    Type_free(&mut Handle);
    Get_count(Statuses, Handle, &mut c_int);
    Get_elements_x(Statuses, Handle, &mut i64);
    Test_cancelled(Statuses, &mut c_int);
    Comm_get_parent(&mut Handle);
    Topo_test(Handle, &mut c_int);
    Cartdim_get(Handle, &mut c_int);
    Cart_shift(Handle, c_int, c_int, &mut c_int, &mut c_int);
    Graph_neighbors_count(Handle, c_int, &mut c_int);
    Dist_graph_neighbors(Handle, c_int, *mut c_int, *mut c_int, c_int, *mut c_int, *mut c_int);
    Dist_graph_neighbors_count(Handle, &mut c_int, &mut c_int, &mut c_int);
    Error_class(c_int, &mut c_int);
    Get_library_version(*mut u8, &mut c_int);
}

/// Its methods may be used between `MPI_Init` and `MPI_Finalize`.
#[derive(Debug)]
pub struct Mpi {
    pub abi: Abi,
    queries: Queries,
    large_queries: Option<signature::LargeQueries>,
}

/// A status that MPI has filled in.
#[derive(Clone, Copy, Debug)]
pub struct Status {
    pub source: c_int,
    pub tag: c_int,
    /// Only set by calls that return `MPI_ERR_IN_STATUS`.
    pub error: c_int,
    whole: Statuses,
}

/// The world rank of each member of a group; `None` for a process of another world.
pub type Group = Vec<Option<u32>>;

impl Mpi {
    pub fn recognise(library: &Object) -> Option<Self> {
        let large_queries = signature::LargeQueries::find();
        Some(Self { abi: Abi::of(library)?, queries: Queries::find()?, large_queries })
    }

    #[inline(always)]
    pub fn key(&self, handle: Handle) -> Key {
        Key(if self.abi.handle_bytes == 4 { handle.0 as u32 as usize } else { handle.0 })
    }

    /// Where the program keeps that handle.
    #[inline(always)]
    pub fn place(&self, handles: Handles, index: usize) -> usize {
        handles.0 as usize + index * self.abi.handle_bytes
    }

    #[inline(always)]
    pub fn handle_at(&self, handles: Handles, index: usize) -> Option<Key> {
        // SAFETY: see `arguments`.
        (!handles.0.is_null()).then(|| unsafe {
            match self.abi.handle_bytes {
                4 => Key(handles.0.cast::<u32>().add(index).read_unaligned() as usize),
                _ => Key(handles.0.cast::<usize>().add(index).read_unaligned()),
            }
        })
    }

    pub fn is_in_place(&self, buffer: Word) -> bool {
        buffer.0 == self.abi.in_place
    }

    /// If the program declines statuses, has MPI write `count` of them into `spare`, which must then be left
    /// alone until they are read.
    #[inline(always)]
    pub fn insist_on(&self, statuses: &mut Statuses, count: usize, spare: &mut Vec<u64>) -> Statuses {
        if statuses.0 as usize == self.abi.status_ignore {
            let words = count * abi::MAX_STATUS_BYTES / size_of::<u64>();
            if spare.len() < words {
                spare.resize(words, 0);
            }
            statuses.0 = spare.as_mut_ptr().cast();
        }
        *statuses
    }

    /// `statuses` comes from [`insist_on`](Self::insist_on).
    #[inline(always)]
    pub fn status_at(&self, statuses: Statuses, index: usize) -> Option<Status> {
        // SAFETY: see `arguments`.
        (!statuses.0.is_null()).then(|| unsafe {
            let whole = statuses.0.add(index * self.abi.status_bytes);
            let [source, tag, error] =
                whole.add(self.abi.status_source).cast::<[c_int; 3]>().read_unaligned();
            Status { source, tag, error, whole: Statuses(whole) }
        })
    }

    #[inline]
    pub fn received_bytes(&self, status: Status) -> u64 {
        let (mut bytes, mut many_bytes) = (0, 0);
        // SAFETY: MPI has filled in the status.
        unsafe {
            (self.queries.Get_count)(status.whole, self.abi.byte.into(), &mut bytes);
            u64::try_from(bytes).unwrap_or_else(|_| {
                (self.queries.Get_elements_x)(status.whole, self.abi.byte.into(), &mut many_bytes);
                many_bytes.try_into().unwrap_or(0)
            })
        }
    }

    pub fn was_cancelled(&self, status: Status) -> bool {
        let mut cancelled = 0;
        // SAFETY: MPI has filled in the status.
        unsafe { (self.queries.Test_cancelled)(status.whole, &mut cancelled) };
        cancelled != 0
    }

    /// Asks nothing about a null datatype: the error is for the program's own call to raise.
    #[inline]
    pub fn bytes(&self, count: impl Into<i64>, datatype: Handle) -> u64 {
        let (count, key, mut size) = (count.into(), self.key(datatype), 0);
        if count > 0 && key != self.abi.datatype_null && key != Key(0) {
            // SAFETY: the program vouches for the datatype.
            unsafe { (self.queries.Type_size_x)(datatype, &mut size) };
        }
        count.saturating_mul(size).try_into().unwrap_or(0)
    }

    /// Whether an operation that ended with this code took place. A truncated message was received all the
    /// same.
    #[inline(always)]
    pub fn took_place(&self, code: c_int) -> bool {
        code == SUCCESS || self.error_class(code) == self.abi.err_truncate
    }

    #[cold]
    pub fn error_class(&self, code: c_int) -> c_int {
        let mut class = code;
        // SAFETY: it only writes `class`.
        unsafe { (self.queries.Error_class)(code, &mut class) };
        class
    }

    /// This process's rank in the world, and the world's size.
    pub fn world(&self) -> (u32, u32) {
        let (mut rank, mut size) = (0, 1);
        // SAFETY: the world exists while MPI runs.
        unsafe {
            (self.queries.Comm_rank)(self.abi.comm_world.into(), &mut rank);
            (self.queries.Comm_size)(self.abi.comm_world.into(), &mut size);
        }
        (rank as u32, size as u32)
    }

    /// Whether this world was started by another's `MPI_Comm_spawn`.
    pub fn is_spawned(&self) -> bool {
        let mut parent = self.abi.comm_null.into();
        // SAFETY: it only writes `parent`.
        unsafe { (self.queries.Comm_get_parent)(&mut parent) };
        self.key(parent) != self.abi.comm_null
    }

    /// The local group of a communicator, and the remote one of an inter-communicator.
    pub fn groups(&self, communicator: Key) -> Option<(Group, Option<Group>)> {
        let Queries { Comm_test_inter, Comm_group, Comm_remote_group, .. } = self.queries;
        let (mut is_inter, mut local, mut remote) = (0, Handle(0), Handle(0));
        // SAFETY: the program vouches for the communicator. The handles are zeroed, for ABIs that set only
        // half.
        unsafe {
            if Comm_test_inter(communicator.into(), &mut is_inter) != SUCCESS
                || Comm_group(communicator.into(), &mut local) != SUCCESS
            {
                return None;
            }
            let has_remote = is_inter != 0 && Comm_remote_group(communicator.into(), &mut remote) == SUCCESS;
            Some((self.take_group(local), has_remote.then(|| self.take_group(remote))))
        }
    }

    fn take_group(&self, mut group: Handle) -> Group {
        let Queries { Comm_group, Group_size, Group_translate_ranks, Group_free, .. } = self.queries;
        let (mut size, mut world) = (0, Handle(0));
        // SAFETY: both groups are ours to free, and both arrays have `size` entries.
        unsafe {
            Group_size(group, &mut size);
            let ranks: Vec<c_int> = (0..size).collect();
            let mut world_ranks = vec![-1; ranks.len()];
            Comm_group(self.abi.comm_world.into(), &mut world);
            Group_translate_ranks(group, size, ranks.as_ptr(), world, world_ranks.as_mut_ptr());
            Group_free(&mut world);
            Group_free(&mut group);
            world_ranks.into_iter().map(|rank| rank.try_into().ok()).collect()
        }
    }

    /// The first line of the library's description of itself.
    pub fn version(&self) -> String {
        const MAX_LIBRARY_VERSION_STRING: usize = 8192;
        let mut text = vec![0; MAX_LIBRARY_VERSION_STRING + 1];
        // SAFETY: no family writes more than that.
        unsafe { (self.queries.Get_library_version)(text.as_mut_ptr(), &mut 0) };
        let line = text.split(|byte| b"\0\n".contains(byte)).next().unwrap_or_default();
        String::from_utf8_lossy(line).split_whitespace().collect::<Vec<_>>().join(" ")
    }
}
