//! What the dynamic loader knows: the objects in this process, and their symbols.
//!
//! `dlopen` holds the loader's lock while constructors run, and those may wait for threads that call us. `dlsym`,
//! `dladdr` and `dlopen` would wait for that lock, so the objects' tables are read here instead. All that is asked
//! of the loader is its list, which it locks only while it changes it.

mod dynamic;
mod next;
mod scope;
pub mod tables;

use std::ffi::{CStr, CString, c_int, c_void};
use std::ops::Range;
use std::sync::Mutex;
use std::{mem, slice};

use dynamic::Dynamic;
pub use next::Next;
pub(crate) use next::{at_load, next, watch};
use scope::Loaded;

use crate::guest;

// Registering a thread-local's destructor with the C library takes the loader's lock too. Hidden, the function
// seems to be missing, and Rust's runtime uses a POSIX key instead.
std::arch::global_asm!(".weak __cxa_thread_atexit_impl", ".hidden __cxa_thread_atexit_impl");

const STT_GNU_IFUNC: u8 = 10;

/// The libraries to be kept loaded, until the loader is told.
static TO_PIN: Mutex<Vec<CString>> = Mutex::new(Vec::new());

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
pub fn for_each_object(mut visit: impl FnMut(Object)) {
    find_loaded(|loaded| {
        visit(loaded.into());
        None::<()>
    });
}

/// The object with this address.
pub fn object_at(address: usize) -> Option<Object> {
    find_loaded(|loaded| {
        let mut ranges = ranges(loaded.bias, loaded.segments, libc::PT_LOAD);
        ranges.any(|range| range.contains(&address)).then(|| loaded.into())
    })
}

/// An entry of the loader's list.
#[derive(Clone, Copy)]
struct Listed<'a> {
    name: &'a CStr,
    bias: usize,
    segments: &'a [libc::Elf64_Phdr],
}

impl From<Listed<'_>> for Object {
    fn from(Listed { name, bias, segments }: Listed<'_>) -> Self {
        Self { name: name.into(), bias, segments: segments.into() }
    }
}

/// No object is unloaded while `look` runs.
fn find_loaded<T>(mut look: impl FnMut(Listed<'_>) -> Option<T>) -> Option<T> {
    type Visit<'a> = &'a mut dyn FnMut(Listed<'_>) -> bool;
    unsafe extern "C" fn each(info: *mut libc::dl_phdr_info, _size: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader describes a loaded object, and passes on the pointer that it was given below.
        unsafe {
            let info = &*info;
            c_int::from((*visit.cast::<Visit<'_>>())(Listed {
                name: CStr::from_ptr(info.dlpi_name),
                bias: info.dlpi_addr as usize,
                segments: slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()),
            }))
        }
    }
    let mut found = None;
    let mut visit: Visit<'_> = &mut |loaded| {
        found = look(loaded);
        found.is_some()
    };
    // SAFETY: `each` takes the pointer for what it is.
    unsafe { libc::dl_iterate_phdr(Some(each), (&raw mut visit).cast()) };
    found
}

/// Runs `work` on one thread at a time, so that thousands which want the same answer do not each take the memory to
/// find it. The lock is that of the loader's list, which `work` would take anyway. `None` after a panic.
pub fn in_turn<T>(mut work: impl FnMut() -> T) -> Option<T> {
    find_loaded(|_| Some(guest::shielded(&mut work)))?
}

fn ranges(bias: usize, segments: &[libc::Elf64_Phdr], kind: u32) -> impl Iterator<Item = Range<usize>> {
    segments.iter().filter(move |segment| segment.p_type == kind).map(move |segment| {
        let start = bias.wrapping_add(segment.p_vaddr as usize);
        start..start.saturating_add(segment.p_memsz as usize)
    })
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
    let own = (&raw const TO_PIN) as usize;
    // The scopes cost more, and most names that are asked for have no other definition.
    find_loaded(|loaded| {
        let object = Object::from(loaded);
        // SAFETY: it is loaded.
        unsafe { Dynamic::of(&object) }?.definition(symbol).filter(|_| !object.contains(own))
    })?;
    in_turn(|| Loaded::now().symbol_after(own, symbol))?
}

/// The name of the exported function that holds this address.
pub fn function_at(address: usize) -> Option<String> {
    object_at(address)?.read(|dynamic| Some(dynamic.export_at(address)?.to_string_lossy().into_owned()))
}

/// The definition that was loaded first, which for data may be a copy in the executable.
pub fn first_symbol(symbol: &CStr) -> Option<usize> {
    objects().iter().find_map(|object| object.definition(symbol))
}

/// For a thread that has the loader's lock, or is about to wait for it anyway.
pub fn tell_of_pins() {
    let names = mem::take(&mut *guest::lock(&TO_PIN));
    for name in names {
        // SAFETY: `RTLD_NOLOAD` runs no code.
        unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
    }
}

impl Object {
    pub fn is(&self, other: &Self) -> bool {
        self.bias == other.bias && self.name == other.name
    }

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
        ranges(self.bias, &self.segments, kind)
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

    /// The address of a symbol that it defines itself. Of executables only those with our stubs are asked: no other
    /// is a library that we can stand in for.
    pub fn symbol(&self, symbol: &CStr) -> Option<usize> {
        if self.is_executable() {
            self.definition(c"traceanalyzer_stubs")?;
        }
        self.definition(symbol)
    }

    /// The address of a symbol in it, or in the libraries that it needs.
    pub fn needed_symbol(&self, symbol: &CStr) -> Option<usize> {
        in_turn(|| Loaded::now().needed_symbol(self, symbol))?
    }

    /// Whether `other` has all the symbol versions that this object asks of `library`, and so could take its place.
    pub fn would_accept(&self, other: &Self, library: &Self) -> bool {
        let lacks_one = library.read(|library| {
            let file = library.soname()?;
            self.read(|own| {
                other.read(|other| Some(own.versions_wanted_of(file).any(|it| !other.offers_version(it))))
            })
        });
        lacks_one != Some(true)
    }

    fn definition(&self, symbol: &CStr) -> Option<usize> {
        let found = self.read(|dynamic| dynamic.definition(symbol))?;
        let address = self.bias.wrapping_add(found.st_value as usize);
        if found.st_info & 15 != STT_GNU_IFUNC {
            return Some(address);
        }
        // SAFETY: such a symbol is a function that returns the address. On some processors it takes their features.
        unsafe {
            let choose = mem::transmute::<usize, extern "C" fn(libc::c_ulong) -> usize>(address);
            Some(choose(libc::getauxval(libc::AT_HWCAP)))
        }
    }

    /// `None` if it has been unloaded.
    fn read<T>(&self, read: impl Fn(&Dynamic<'_>) -> Option<T>) -> Option<T> {
        find_loaded(|loaded| {
            let is_it = loaded.bias == self.bias && *loaded.name == *self.name;
            // SAFETY: it is loaded.
            is_it.then(|| read(&unsafe { Dynamic::of(self) }?))
        })?
    }

    /// Keeps it loaded for good, since we remember addresses in it. The loader is told before the next `dlclose`.
    pub fn pin(&self) {
        let mut names = guest::lock(&TO_PIN);
        if !names.contains(&self.name) {
            names.push(self.name.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_are_those_that_the_loader_finds() {
        let libc = library_defining(c"fopen").unwrap();
        // Plain, chosen at run time, of several versions, and absent.
        for name in [c"fopen", c"strlen", c"pthread_cond_wait", c"glob", c"no_such_function"] {
            // SAFETY: the name is a C string.
            let expected = unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) } as usize;
            assert_eq!(
                [libc.symbol(name), next_symbol(name)].map(|it| it.unwrap_or(0)),
                [expected; 2],
                "{name:?}"
            );
        }
        assert_eq!(function_at(libc.symbol(c"getenv").unwrap() + 1).unwrap(), "getenv");
    }
}
