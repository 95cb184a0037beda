//! The binary interfaces of the MPI families, told apart by their symbols.

use std::ffi::{CStr, CString, c_int};
use std::mem::transmute;

use trace_format::OPERATORS;

use super::Key;
use crate::loader::{self, Object};

/// No family's status is larger.
pub const MAX_STATUS_BYTES: usize = 32;

#[derive(Clone, Debug)]
pub struct Abi {
    pub handle_bytes: usize,
    pub status_bytes: usize,
    /// The offset of `MPI_SOURCE`, which `MPI_TAG` and `MPI_ERROR` follow.
    pub status_source: usize,
    pub status_ignore: usize,
    pub in_place: usize,
    pub any_source: c_int,
    pub any_tag: c_int,
    pub proc_null: c_int,
    pub root: c_int,
    pub err_truncate: c_int,
    pub err_in_status: c_int,
    pub err_pending: c_int,
    pub err_unsupported: c_int,
    /// From `MPI_THREAD_SINGLE` to `MPI_THREAD_MULTIPLE`.
    pub thread_levels: [c_int; 4],
    pub comm_world: Key,
    pub comm_self: Key,
    pub comm_null: Key,
    pub request_null: Key,
    pub datatype_null: Key,
    pub byte: Key,
    pub no_op: Key,
    /// In the order of [`OPERATORS`].
    pub operators: [Key; OPERATORS.len()],
    /// What `MPI_Topo_test` says of a Cartesian topology, a graph, and a distributed graph.
    pub topologies: [c_int; 3],
    /// Up to version 5.0, MPICH leaves an earlier message's status there.
    pub isendrecv_sets_status: bool,
}

const fn keys<const N: usize>(base: usize, offsets: [usize; N]) -> [Key; N] {
    let (mut keys, mut index) = ([Key(0); N], 0);
    while index < N {
        keys[index] = Key(base + offsets[index]);
        index += 1;
    }
    keys
}

/// Also Intel MPI, MVAPICH and Cray MPICH.
const MPICH: Abi = Abi {
    handle_bytes: 4,
    status_bytes: 20,
    status_source: 8,
    status_ignore: 1,
    in_place: usize::MAX,
    any_source: -2,
    any_tag: -1,
    proc_null: -1,
    root: -3,
    err_truncate: 14,
    err_in_status: 17,
    err_pending: 18,
    err_unsupported: 44,
    thread_levels: [0, 1, 2, 3],
    comm_world: Key(0x4400_0000),
    comm_self: Key(0x4400_0001),
    comm_null: Key(0x0400_0000),
    request_null: Key(0x2c00_0000),
    datatype_null: Key(0x0c00_0000),
    byte: Key(0x4c00_010d),
    no_op: Key(0x5800_000e),
    operators: keys(0x5800_0000, [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]),
    topologies: [2, 1, 3],
    isendrecv_sets_status: false,
};

/// That of MPI 5.
const STANDARD: Abi = Abi {
    handle_bytes: 8,
    status_bytes: 32,
    status_source: 0,
    status_ignore: 0,
    in_place: 1,
    any_source: -1,
    any_tag: -2,
    proc_null: -3,
    root: -4,
    err_truncate: 15,
    err_in_status: 19,
    err_pending: 18,
    err_unsupported: 55,
    thread_levels: [0, 1024, 2048, 4096],
    comm_world: Key(0x101),
    comm_self: Key(0x102),
    comm_null: Key(0x100),
    request_null: Key(0x180),
    datatype_null: Key(0x200),
    byte: Key(0x247),
    no_op: Key(0x3d),
    operators: keys(0, [0x23, 0x22, 0x21, 0x24, 0x30, 0x28, 0x31, 0x29, 0x32, 0x2a, 0x38, 0x39]),
    topologies: [211, 212, 213],
    isendrecv_sets_status: false,
};

impl Abi {
    pub fn of(library: &Object) -> Option<Self> {
        if has_standard_abi(library) {
            return Some(STANDARD);
        }
        open_mpi(library).or_else(|| library.symbol(c"MPIR_Dup_fn").map(|_| MPICH))
    }
}

/// Libraries with an ABI of their own have the function too, and answer -1.
fn has_standard_abi(library: &Object) -> bool {
    let Some(address) = library.symbol(c"PMPI_Abi_get_version") else { return false };
    let (mut major, mut minor) = (-1, -1);
    // SAFETY: the standard gives it this signature, and allows the call at any time.
    unsafe {
        transmute::<usize, extern "C" fn(&mut c_int, &mut c_int) -> c_int>(address)(&mut major, &mut minor)
    };
    major == 1
}

fn open_mpi(library: &Object) -> Option<Abi> {
    let handle = |name: &CStr| library.symbol(name).map(|own| Key(loader::first_symbol(name).unwrap_or(own)));
    Some(Abi {
        handle_bytes: 8,
        status_bytes: 24,
        status_source: 0,
        status_ignore: 0,
        in_place: 1,
        any_source: -1,
        any_tag: -1,
        proc_null: -2,
        root: -4,
        err_truncate: 15,
        err_in_status: 18,
        err_pending: 19,
        err_unsupported: 52,
        thread_levels: [0, 1, 2, 3],
        comm_world: handle(c"ompi_mpi_comm_world")?,
        comm_self: handle(c"ompi_mpi_comm_self")?,
        comm_null: handle(c"ompi_mpi_comm_null")?,
        request_null: handle(c"ompi_request_null")?,
        datatype_null: handle(c"ompi_mpi_datatype_null")?,
        byte: handle(c"ompi_mpi_byte")?,
        no_op: handle(c"ompi_mpi_op_no_op")?,
        operators: OPERATORS.map(|name| {
            let symbol =
                CString::new(name.replace("MPI_", "ompi_mpi_op_").to_lowercase()).unwrap_or_default();
            handle(&symbol).unwrap_or(Key(0))
        }),
        topologies: [1, 2, 3],
        isendrecv_sets_status: true,
    })
}
