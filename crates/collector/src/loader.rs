//! What the dynamic loader knows: the objects in this process, and their symbols.
//!
//! All of this takes the loader's locks, under which the program's constructors may call MPI. So none of it
//! may be used while one of our own locks is held.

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
    unsafe extern "C" fn add(info: *mut libc::dl_phdr_info, _size: usize, objects: *mut c_void) -> c_int {
        // SAFETY: the loader describes a loaded object, and passes on the pointer that it was given below.
        unsafe {
            let info = &*info;
            (*objects.cast::<Vec<Object>>()).push(Object {
                name: CStr::from_ptr(info.dlpi_name).into(),
                bias: info.dlpi_addr as usize,
                segments: slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()).into(),
            });
        }
        0
    }
    let mut objects: Vec<Object> = Vec::new();
    // SAFETY: `add` takes the pointer for what it is.
    unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut objects).cast()) };
    objects
}

/// The first shared library, the collector aside, that defines `symbol` itself, whether or not it is global.
pub fn library_defining(symbol: &CStr) -> Option<Object> {
    objects().into_iter().find(|object| object.symbol(symbol).is_some() && !object.is_collector())
}

/// A symbol as the program sees it, which for data may be a copy in the executable.
pub fn global_symbol(symbol: &CStr) -> Option<usize> {
    look_up(libc::RTLD_DEFAULT, symbol)
}

fn look_up(handle: *mut c_void, symbol: &CStr) -> Option<usize> {
    // SAFETY: callers pass an open handle or `RTLD_DEFAULT`. `dlerror` keeps our failure from the program.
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

    /// The address of a symbol that this shared library defines itself.
    pub fn symbol(&self, symbol: &CStr) -> Option<usize> {
        if self.is_executable() {
            return None;
        }
        // SAFETY: `RTLD_NOLOAD` runs no code and only counts a reference, which is given back.
        unsafe {
            let handle = libc::dlopen(self.name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            if handle.is_null() {
                libc::dlerror();
                return None;
            }
            let address = look_up(handle, symbol);
            libc::dlclose(handle);
            address.filter(|&address| self.contains(address))
        }
    }

    /// Keeps it loaded for good, since we remember addresses in it.
    pub fn pin(&self) {
        // SAFETY: `RTLD_NOLOAD` runs no code.
        unsafe { libc::dlopen(self.name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
    }
}
