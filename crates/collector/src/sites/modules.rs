//! The binaries that return addresses fall in.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use object::NativeEndian;
use object::elf::{ELF_NOTE_GNU, FileHeader64, NT_GNU_BUILD_ID};
use object::read::elf::NoteIterator;
use trace_format::Definition;

use super::copies;
use super::symbols::Symbols;
use crate::loader::{self, Object};
use crate::{guest, mpi, output};

const SYSTEM_FOLDERS: [&str; 4] = ["/usr/lib", "/usr/lib64", "/lib", "/lib64"];

/// How many of the program's frames it takes to reach the user's own call. MPI's C++ binding lies in its headers,
/// so without optimisation up to three of them are MPI's, which only the debug information tells.
/// So it is with the Fortran binding of a static MPI.
pub fn frames_to_own_call() -> usize {
    static FRAMES: OnceLock<usize> = OnceLock::new();
    *FRAMES.get_or_init(|| {
        let is_mpi_static = mpi::library().is_some_and(Object::is_linked_with_collector);
        if is_mpi_static || loader::first_symbol(c"_ZN3MPI10COMM_WORLDE").is_some() { 4 } else { 1 }
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// MPI, its bindings, or the collector. Such frames are never recorded.
    Mpi,
    System,
    Program,
}

#[derive(Debug)]
pub struct Module {
    pub object: Object,
    pub owner: Owner,
    id: OnceLock<u32>,
    /// With the file's name.
    symbols: OnceLock<(Symbols, String)>,
}

static KNOWN: Mutex<Vec<Arc<Module>>> = Mutex::new(Vec::new());

/// A library that returns under the same name, and at the same address, may have been rebuilt.
pub fn forget_unloaded() -> Vec<Arc<Module>> {
    let loaded = loader::objects();
    let is_gone = |module: &mut Arc<Module>| !loaded.iter().any(|object| module.object.is(object));
    guest::lock(&KNOWN).extract_if(.., is_gone).collect()
}

impl Module {
    /// Asks the loader each time, since libraries come and go.
    pub fn containing(address: usize) -> Option<Arc<Self>> {
        let object = loader::object_at(address)?;
        let find = |known: &[Arc<Self>], object: &Object| {
            known.iter().find(|known| known.object.is(object)).cloned()
        };
        if let Some(known) = find(&guest::lock(&KNOWN), &object) {
            return Some(known);
        }
        let name = Path::new(OsStr::from_bytes(object.name.as_bytes()));
        let owner = if object.is_collector() || mpi::callers::is_part_of_mpi(&object) {
            Owner::Mpi
        } else if SYSTEM_FOLDERS.iter().any(|folder| name.starts_with(folder)) {
            Owner::System
        } else {
            Owner::Program
        };
        let mut known = guest::lock(&KNOWN);
        find(&known, &object).or_else(|| {
            known.push(Arc::new(Self { object, owner, id: OnceLock::new(), symbols: OnceLock::new() }));
            known.last().cloned()
        })
    }

    /// Its number in the trace.
    ///
    /// # Safety
    /// It must stay loaded meanwhile.
    pub unsafe fn id(&self) -> u32 {
        // By number. A plug-in that is loaded again and again keeps its own.
        static DEFINED: Mutex<Vec<trace_format::Module>> = Mutex::new(Vec::new());
        *self.id.get_or_init(|| {
            let (path, readable) = self.file();
            let metadata = readable.as_ref().and_then(|readable| fs::metadata(readable).ok());
            let module = trace_format::Module {
                path: path.to_string_lossy().into_owned(),
                // SAFETY: the caller's promise.
                build_id: unsafe { self.build_id() }.unwrap_or_default(),
                size: metadata.as_ref().map_or(0, fs::Metadata::len),
                modified_ns: metadata.as_ref().map_or(0, copies::modified_ns),
            };
            let mut defined = guest::lock(&DEFINED);
            if let Some(id) = defined.iter().position(|known| *known == module) {
                return id as u32;
            }
            let id = defined.len() as u32;
            defined.push(module.clone());
            output::define(Definition::Module { id, module: module.clone() });
            drop(defined);
            // SAFETY: it has no preconditions.
            let is_users = metadata.is_some_and(|metadata| metadata.uid() == unsafe { libc::geteuid() });
            if let Some(readable) =
                readable.filter(|_| self.object.is_executable() || is_users && self.owner == Owner::Program)
            {
                copies::keep(readable, path, module);
            }
            id
        })
    }

    pub fn function_name(&self, address: usize) -> String {
        let (symbols, file_name) = self.symbols.get_or_init(|| {
            let (path, readable) = self.file();
            let symbols = readable.map(|readable| Symbols::read(&readable, &path)).unwrap_or_default();
            (symbols, path.file_name().unwrap_or_default().to_string_lossy().into_owned())
        });
        let offset = address.wrapping_sub(self.object.bias) as u64;
        symbols.name_at(offset).map_or_else(|| format!("{file_name}+{offset:#x}"), String::from)
    }

    /// Where it belongs, and where it can still be read.
    fn file(&self) -> (PathBuf, Option<PathBuf>) {
        let (path, is_replaced) = self.mapped_file().unwrap_or_default();
        // Unlike its path, this leads to the running executable even after a rebuild.
        let running = Some(PathBuf::from("/proc/self/exe")).filter(|link| {
            self.object.is_executable()
                && fs::read_link(link)
                    .is_ok_and(|target| without_deleted(target.as_os_str().as_bytes()).0 == path)
        });
        let readable = running.or_else(|| (!is_replaced).then(|| path.clone()));
        (path, readable)
    }

    /// The file's absolute path, which the loader's name for it need not be, and whether it has been deleted.
    fn mapped_file(&self) -> Option<(PathBuf, bool)> {
        let address = self.object.ranges(libc::PT_LOAD).next()?.start;
        fs::read("/proc/self/maps").ok()?.split(|&byte| byte == b'\n').find_map(|line| {
            let mut fields = line.splitn(6, |&byte| byte == b' ');
            let (start, end) = str::from_utf8(fields.next()?).ok()?.split_once('-')?;
            let range = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
            range.contains(&address).then_some(without_deleted(fields.nth(4)?.trim_ascii_start()))
        })
    }

    /// # Safety
    /// It must stay loaded meanwhile.
    unsafe fn build_id(&self) -> Option<Vec<u8>> {
        let segments = self.object.segments.iter().filter(|segment| segment.p_type == libc::PT_NOTE);
        segments.zip(self.object.ranges(libc::PT_NOTE)).find_map(|(segment, range)| {
            // SAFETY: the caller's promise.
            let bytes = unsafe { self.object.memory_from(range.start)? }.get(..range.len())?;
            let notes =
                NoteIterator::<FileHeader64<NativeEndian>>::new(NativeEndian, segment.p_align, bytes).ok()?;
            let mut notes = notes.map_while(Result::ok);
            let note = notes
                .find(|note| note.name() == ELF_NOTE_GNU && note.n_type(NativeEndian) == NT_GNU_BUILD_ID)?;
            Some(note.desc().into())
        })
    }
}

fn without_deleted(path: &[u8]) -> (PathBuf, bool) {
    let stripped = path.strip_suffix(b" (deleted)");
    (OsStr::from_bytes(stripped.unwrap_or(path)).into(), stripped.is_some())
}
