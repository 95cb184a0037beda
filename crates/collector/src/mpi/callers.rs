//! Tells the calls that a language binding passes on from those that it makes on its own account.
//!
//! Open MPI's `mpi_gatherv_` calls `PMPI_Comm_size` before `PMPI_Gatherv`, and MPICH's `mpi_f08` builds a
//! datatype for an array section. They are outside any wrapper then, so only the caller's name gives them away.

use std::ffi::CStr;
use std::sync::Mutex;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Caller;
use crate::loader::{self, Object};
use crate::{budget, guest};

/// A library that defines one of these is MPI, or its binding for Fortran or C++.
const MPI_SYMBOLS: [&CStr; 7] = [
    c"PMPI_Init",
    c"pmpi_init_",
    c"pmpi_init__",
    c"mpi_init_f08_",
    c"mpi_sizeof_real32_r1_",
    c"_ZN3MPI4InitEv",
    c"ompi_mpi_cxx_op_intercept",
];

/// Procedures that the standard has dropped, and that bindings build on their successors.
const RENAMED: [&str; 10] = [
    "mpi_address",
    "mpi_attr_",
    "mpi_errhandler_",
    "mpi_keyval_",
    "mpi_type_extent",
    "mpi_type_hindexed",
    "mpi_type_hvector",
    "mpi_type_lb",
    "mpi_type_struct",
    "mpi_type_ub",
];

/// Whether it holds nothing but MPI or one of its bindings.
pub fn is_part_of_mpi(object: &Object) -> bool {
    !object.is_linked_with_collector() && MPI_SYMBOLS.iter().any(|symbol| object.symbol(symbol).is_some())
}

/// What one thread has learnt about return addresses.
#[derive(Default)]
pub struct Cache(FxHashMap<usize, bool>);

impl Cache {
    /// Whether the program itself wanted this call of `function`.
    #[inline(always)]
    pub fn is_program(&mut self, caller: Caller, function: &str) -> bool {
        match self.0.get(&caller.address()) {
            Some(&known) => known,
            None => self.learn(caller.address(), function),
        }
    }

    #[cold]
    fn learn(&mut self, address: usize, function: &str) -> bool {
        // Asking the loader touches tens of KiB of a thread's stack, so each thread tells the others.
        static SHARED: Mutex<FxHashMap<usize, bool>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
        let find = || {
            budget::make_room(&mut self.0);
            if let Some(&known) = guest::lock(&SHARED).get(&address) {
                return *self.0.entry(address).or_insert(known);
            }
            let object = loader::object_at(address);
            let is_program = !object.is_some_and(|object| is_part_of_mpi(&object))
                || passes_on(loader::function_at(address - 1).as_deref(), function);
            guest::lock(&SHARED).insert(address, is_program);
            *self.0.entry(address).or_insert(is_program)
        };
        loader::in_turn(find).unwrap_or(true)
    }
}

/// Whether `caller`, a function of a binding, is the one that stands for `function`.
fn passes_on(caller: Option<&str>, function: &str) -> bool {
    let function = function.to_ascii_lowercase();
    let stem = function.trim_start_matches("mpi").trim_end_matches("_c");
    match caller.map(str::to_ascii_lowercase) {
        // Names in C++ differ from those in C.
        Some(caller) if caller.starts_with("_z") => true,
        Some(caller) => caller.contains(stem) || RENAMED.iter().any(|name| caller.contains(name)),
        // MPICH hides the functions that take array descriptors. No `MPI_Type_` procedure takes one.
        None => !stem.starts_with("_type_"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_binding_passes_on_only_its_own_function() {
        for (caller, function, expected) in [
            (Some("ompi_comm_size_f"), "MPI_Comm_size", true),
            (Some("PMPI_COMM_SIZE"), "MPI_Comm_size", true),
            (Some("mpi_type_size_f08_large_"), "MPI_Type_size_c", true),
            (Some("mpi_type_struct_"), "MPI_Type_create_struct", true),
            (Some("_ZNK3MPI4Comm8Get_sizeEv"), "MPI_Comm_size", true),
            (Some("ompi_gatherv_f"), "MPI_Comm_size", false),
            (None, "MPI_Get_address", true),
            (None, "MPI_Type_commit", false),
        ] {
            assert_eq!(passes_on(caller, function), expected, "{caller:?} calls {function}");
        }
    }
}
