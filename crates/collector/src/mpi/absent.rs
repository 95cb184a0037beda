//! Takes back the functions that we export and the program's MPI lacks.
//!
//! Programs such as mpi4py find out what their MPI can do by weak references or `dlsym`. They must get the
//! answers that they would get without us.

use std::ffi::{CStr, CString};

use crate::loader::{self, Object, tables};

fn collector() -> Option<Object> {
    loader::object_at(collector as *const () as usize)
}

fn is_only_ours(name: &CStr) -> bool {
    let is_mpi = [&b"MPI_"[..], b"PMPI_"].iter().any(|prefix| name.to_bytes().starts_with(prefix));
    is_mpi && loader::next_symbol(name).is_none()
}

pub fn withdraw(library: &Object) {
    let Some(own) = collector() else { return };
    // SAFETY: the collector is never unloaded.
    let mut absent: Vec<CString> =
        unsafe { tables::hide_exports(&own, |name| library.symbol(name).is_none() && is_only_ours(name)) };
    absent.sort();
    let is_withdrawn = |name: &CStr, address| {
        own.contains(address) && absent.binary_search_by(|absent| absent.as_c_str().cmp(name)).is_ok()
    };
    // SAFETY: no object is unloaded while the loader goes through them.
    loader::for_each_object(|object| unsafe { tables::clear_weak_references(&object, is_withdrawn) });
}

/// The exports must stay, for an MPI that is loaded later. But mpi4py takes `MPI_Get_version` for a sign that
/// one is there already, and would then choose the wrong build of itself.
fn withdraw_for_lack_of_mpi() {
    let Some(own) = collector() else { return };
    // SAFETY: the collector is never unloaded, nor are the objects that the program starts with.
    unsafe {
        tables::hide_exports(&own, |name| name == c"MPI_Get_version");
        for object in loader::objects() {
            tables::clear_weak_references(&object, |name, address| {
                own.contains(address) && is_only_ours(name)
            });
        }
    }
}

// The program may look before its first call. For an MPI that is loaded later, that call has to do.
crate::at_load!(match loader::next_symbol(c"PMPI_Init") {
    Some(_) => _ = super::library(),
    None => withdraw_for_lack_of_mpi(),
});
