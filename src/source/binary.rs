//! Finds the very build of a binary that ran, and the files that hold its debug information.

use std::io;
use std::path::{Path, PathBuf};

use object::{Object, ObjectSection};

use super::{NoSource, disk};
use crate::disk::Mapping;
use crate::model::Module;
use crate::model::limits::MAX_BINARY;

const SYSTEM_DEBUG_FOLDER: &str = "/usr/lib/debug";

pub struct Binary {
    pub path: PathBuf,
    pub modified_ns: Option<i64>,
    bytes: Mapping,
}

impl Binary {
    pub fn open(path: &Path) -> io::Result<Self> {
        let (file, metadata) = disk::open_regular(path, MAX_BINARY)?;
        let bytes = Mapping::of(&file)?;
        Ok(Self { path: path.to_owned(), modified_ns: disk::modified_ns(&metadata), bytes })
    }

    pub fn object(&self) -> Option<object::File<'_>> {
        object::File::parse(&*self.bytes).ok()
    }

    fn build_id(&self) -> &[u8] {
        self.object().and_then(|object| object.build_id().ok()?).unwrap_or_default()
    }

    fn has_dwarf(&self) -> bool {
        self.object().is_some_and(|object| {
            object.section_by_name(".debug_info").is_some_and(|section| section.file_range().is_some())
        })
    }

    /// The debug file that `objcopy --add-gnu-debuglink` named.
    fn linked_debug_file(&self, module: &Module, trace_folder: &Path) -> Option<Self> {
        let (name, checksum) = self.object()?.gnu_debuglink().ok()??;
        let name = Path::new(str::from_utf8(name).ok()?).file_name()?;
        let home = Path::new(&module.path).parent()?;
        let system = Path::new(SYSTEM_DEBUG_FOLDER).join(home.strip_prefix("/").unwrap_or(home));
        let folders = [
            trace_folder.join(home),
            trace_folder.join(home).join(".debug"),
            system,
            trace_folder.to_owned(),
        ];
        let places = folders.into_iter().map(|folder| folder.join(name));
        open_each(places.chain([trace_format::cached_debug_path(&self.path)]))
            .find(|debug| debug.has_dwarf() && crc32fast::hash(&debug.bytes) == checksum)
    }

    /// The file into which `dwz` moved what several binaries have in common.
    fn supplement(&self, trace_folder: &Path) -> Option<Self> {
        let (path, build_id) = self.object()?.gnu_debugaltlink().ok()??;
        let named = self.path.canonicalize().ok()?.parent()?.join(str::from_utf8(path).ok()?);
        let places = [named].into_iter().chain(places_by_build_id(build_id, trace_folder));
        open_each(places).find(|supplement| supplement.build_id() == build_id)
    }
}

fn open_each(paths: impl IntoIterator<Item = PathBuf>) -> impl Iterator<Item = Binary> {
    paths.into_iter().filter_map(|path| Binary::open(&path).ok())
}

fn places_by_build_id(build_id: &[u8], trace_folder: &Path) -> Vec<PathBuf> {
    let Some((first, rest)) = build_id.split_first() else { return Vec::new() };
    let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
    let name = format!(".build-id/{first:02x}/{rest}.debug");
    vec![Path::new(SYSTEM_DEBUG_FOLDER).join(&name), trace_folder.join(name)]
}

/// The files of one build.
pub struct Build {
    /// The binary itself, wherever it was found. Some may be stripped.
    pub copies: Vec<Binary>,
    /// A separate file with the debug information, where no copy has any.
    debug_file: Option<Binary>,
    pub supplement: Option<Binary>,
    pub modified_ns: i64,
}

impl Build {
    pub fn files(&self) -> impl Iterator<Item = &Binary> {
        self.debug_file.iter().chain(&self.copies)
    }

    /// Whether one of the files has been overwritten since it was found, as `cp` does it.
    pub fn has_changed(&self) -> bool {
        self.files().chain(&self.supplement).any(|file| file.bytes.has_changed())
    }

    pub fn with_dwarf(&self) -> Option<&Binary> {
        self.files().find(|file| file.has_dwarf())
    }
}

/// Looks where the binary ran, beside the trace, and in the collector's cache.
pub fn find(module: &Module, trace_folder: &Path) -> Result<Build, NoSource> {
    let is_same_build = |binary: &Binary, modified_ns| match &module.build_id[..] {
        [] => binary.bytes.len() as u64 == module.size && modified_ns == Some(module.modified_ns),
        build_id => binary.build_id() == build_id,
    };
    let original = trace_folder.join(&module.path);
    let beside = trace_folder.join(original.file_name().unwrap_or_default());
    let mut copies: Vec<_> = open_each([original.clone(), beside.clone()])
        .filter(|copy| is_same_build(copy, copy.modified_ns))
        .collect();
    // A cached copy carries the original's date in its name.
    let key = trace_format::binary_key(&module.build_id, module.size, module.modified_ns);
    let cached = trace_format::binary_cache(|name| std::env::var_os(name)).map(|cache| cache.join(key));
    copies.extend(open_each(cached).filter(|copy| is_same_build(copy, Some(module.modified_ns))));

    let mut build = Build { copies, debug_file: None, supplement: None, modified_ns: module.modified_ns };
    if build.with_dwarf().is_none() {
        let mut places = places_by_build_id(&module.build_id, trace_folder);
        places.extend([&original, &beside].map(|path| path.with_added_extension("debug")));
        build.debug_file = open_each(places)
            .find(|debug| {
                !module.build_id.is_empty() && debug.build_id() == module.build_id && debug.has_dwarf()
            })
            .or_else(|| build.copies.iter().find_map(|copy| copy.linked_debug_file(module, trace_folder)));
    }
    build.supplement = build.with_dwarf().and_then(|debug| debug.supplement(trace_folder));
    if build.files().next().is_some() {
        return Ok(build);
    }

    let binary = module.path.clone();
    Err(match Binary::open(&original) {
        Ok(_) => NoSource::BinaryRebuilt { binary },
        Err(_) if beside.is_file() && beside != original => {
            NoSource::BinaryRebuilt { binary: beside.display().to_string() }
        }
        Err(error) => disk::unreadable(&original, &error).unwrap_or(NoSource::BinaryMissing { binary }),
    })
}
