//! What the dynamic loader knows: the objects in this process, and their symbols.
//!
//! All of this takes the loader's locks, under which the program's constructors may call MPI. So none of it
//! may be used while one of our own locks is held.

pub mod tables;

use std::ffi::{CStr, CString, c_int, c_void};
use std::ops::Range;
use std::ptr::NonNull;
use std::slice;

/// Tells any copy of the collector from an MPI library.
#[unsafe(export_name = "traceanalyzer_collector")]
static MARK: u8 = 0;

/// The executable or a shared library.
#[derive(Clone, Debug)]
pub struct Object {
    /// As the loader was given it. Empty for the executable.
    pub name: CString,
    pub bias: usize,
    pub segments: Vec<libc::Elf64_Phdr>,
}

/// In the order of loading.
pub fn objects() -> Vec<Object> {
    let mut objects = Vec::new();
    for_each_object(|object| objects.push(object));
    objects
}

/// `visit` must not call the loader.
pub fn for_each_object<F: FnMut(Object)>(mut visit: F) {
    unsafe extern "C" fn each<F: FnMut(Object)>(
        info: *mut libc::dl_phdr_info,
        _size: usize,
        visit: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader describes a loaded object, and passes on the pointer that it was given below.
        unsafe {
            let info = &*info;
            (*visit.cast::<F>())(Object {
                name: CStr::from_ptr(info.dlpi_name).into(),
                bias: info.dlpi_addr as usize,
                segments: slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()).into(),
            });
        }
        0
    }
    // SAFETY: `each` takes the pointer for what it is.
    unsafe { libc::dl_iterate_phdr(Some(each::<F>), (&raw mut visit).cast()) };
}

/// The first shared library that defines `symbol` itself, whether or not it is global. The collector and its
/// stubs do not count.
pub fn library_defining(symbol: &CStr) -> Option<Object> {
    let is_ours = |object: &Object| object.is_collector() || object.is_linked_with_collector();
    objects().into_iter().find(|object| object.symbol(symbol).is_some() && !is_ours(object))
}

/// The binary that was linked with `-lVT` and with a static library that defines `symbol`.
pub fn linked_defining(symbol: &CStr) -> Option<Object> {
    objects().into_iter().find(|object| object.is_linked_with_collector() && object.symbol(symbol).is_some())
}

/// The definition that the program would see if ours were not there.
pub fn next_symbol(symbol: &CStr) -> Option<usize> {
    look_up(libc::RTLD_NEXT, symbol)
}

/// The name of the exported function that holds this address.
pub fn function_at(address: usize) -> Option<String> {
    // SAFETY: zeroes are null pointers. A name lies in its object, which is in use while we are called from it.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(address as *const c_void, &mut info) != 0 && !info.dli_sname.is_null())
            .then(|| CStr::from_ptr(info.dli_sname).to_string_lossy().into_owned())
    }
}

/// A symbol as the program sees it, which for data may be a copy in the executable.
pub fn global_symbol(symbol: &CStr) -> Option<usize> {
    look_up(libc::RTLD_DEFAULT, symbol)
}

fn look_up(handle: *mut c_void, symbol: &CStr) -> Option<usize> {
    // SAFETY: callers pass an open or a predefined handle. `dlerror` keeps our failure from the program.
    unsafe {
        let address = libc::dlsym(handle, symbol.as_ptr());
        if address.is_null() {
            libc::dlerror();
        }
        NonNull::new(address).map(|address| address.as_ptr() as usize)
    }
}

impl Object {
    pub fn is_executable(&self) -> bool {
        self.name.is_empty()
    }

    pub fn is_collector(&self) -> bool {
        self.symbol(c"traceanalyzer_collector").is_some()
    }

    /// Whether it holds the stubs of `libVT.a`.
    pub fn is_linked_with_collector(&self) -> bool {
        self.symbol(c"traceanalyzer_stubs").is_some()
    }

    /// The addresses of its segments of one kind, such as `PT_LOAD`.
    pub fn ranges(&self, kind: u32) -> impl Iterator<Item = Range<usize>> {
        self.segments.iter().filter(move |segment| segment.p_type == kind).map(|segment| {
            let start = self.bias.wrapping_add(segment.p_vaddr as usize);
            start..start.saturating_add(segment.p_memsz as usize)
        })
    }

    pub fn contains(&self, address: usize) -> bool {
        self.ranges(libc::PT_LOAD).any(|range| range.contains(&address))
    }

    /// Its memory from `address` to the end of that segment.
    ///
    /// # Safety
    /// The object must stay loaded while the result is in use, as it does while its code is on the stack.
    pub unsafe fn memory_from(&self, address: usize) -> Option<&[u8]> {
        let loaded = self.segments.iter().filter(|segment| segment.p_type == libc::PT_LOAD);
        let (segment, range) =
            loaded.zip(self.ranges(libc::PT_LOAD)).find(|(_, range)| range.contains(&address))?;
        // SAFETY: the range lies in a readable segment, which the caller keeps mapped.
        (segment.p_flags & libc::PF_R != 0)
            .then(|| unsafe { slice::from_raw_parts(address as *const u8, range.end - address) })
    }

    /// The address of a symbol that it defines itself. Of executables only those with our stubs are asked:
    /// others may seem to define a function whose address they merely take.
    pub fn symbol(&self, symbol: &CStr) -> Option<usize> {
        if self.is_executable() {
            let own = |symbol| global_symbol(symbol).filter(|&address| self.contains(address));
            return own(c"traceanalyzer_stubs").and_then(|_| own(symbol));
        }
        self.needed_symbol(symbol).filter(|&address| self.contains(address))
    }

    /// The address of a symbol in it, or in the libraries that it needs.
    pub fn needed_symbol(&self, symbol: &CStr) -> Option<usize> {
        // SAFETY: `RTLD_NOLOAD` runs no code and only counts a reference, which is given back.
        unsafe {
            let handle = libc::dlopen(self.name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            if handle.is_null() {
                libc::dlerror();
                return None;
            }
            let address = look_up(handle, symbol);
            libc::dlclose(handle);
            address
        }
    }

    /// Keeps it loaded for good, since we remember addresses in it.
    pub fn pin(&self) {
        // SAFETY: `RTLD_NOLOAD` runs no code.
        unsafe { libc::dlopen(self.name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
    }
}
