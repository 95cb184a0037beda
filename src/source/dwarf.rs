//! Turns the return addresses of one build into functions, files and lines.
//!
//! addr2line's own `Loader` is not used: it opens whatever path the debug information names, and knows
//! nothing of a binary that has been copied or rebuilt.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use addr2line::{Context, LookupContinuation, LookupResult, SplitDwarfLoad};
use gimli::{Dwarf, DwarfPackage, EndianSlice, RunTimeEndian, SectionId};
use object::{Object, ObjectSection};
use typed_arena::Arena;

use super::Lines;
use super::binary::{Binary, Build};
use crate::model::SourceLine;

type Reader<'a> = EndianSlice<'a, RunTimeEndian>;

/// Owns what is opened or decompressed along the way.
#[derive(Default)]
struct Store {
    sections: Arena<Vec<u8>>,
    files: Arena<Binary>,
}

/// An address without debug information gets its symbol's name, or else a frame that says nothing.
pub fn resolve(build: &Build, return_addresses: &BTreeSet<u64>) -> Lines {
    let store = Store::default();
    let debug_info = DebugInfo::load(build, &store);
    let symbols = LazyCell::new(|| {
        build.files().filter_map(Binary::object).map(|object| object.symbol_map()).collect::<Vec<_>>()
    });
    let lines_of = |return_address: u64| {
        // The instruction after a call may belong to the next line, or even the next function.
        let call = return_address.saturating_sub(1);
        let mut lines = debug_info.as_ref().and_then(|info| info.frames(call).ok()).unwrap_or_default();
        let mut outermost = lines.pop().unwrap_or_default();
        if outermost.function.is_none() {
            // A symbol without a size would claim all the nameless code that follows it.
            let symbol = symbols.iter().find_map(|map| map.containing(call).filter(|found| found.size() > 0));
            outermost.function = symbol.map(|symbol| symbol.name().to_owned());
        }
        lines.push(outermost);
        lines
    };
    return_addresses.iter().map(|&address| (address, lines_of(address))).collect()
}

struct DebugInfo<'a> {
    context: Context<Reader<'a>>,
    packages: Vec<DwarfPackage<Reader<'a>>>,
    built_ns: i64,
    store: &'a Store,
}

impl<'a> DebugInfo<'a> {
    fn load(build: &'a Build, store: &'a Store) -> Option<Self> {
        let object = build.with_dwarf()?.object()?;
        let mut dwarf = Dwarf::load(|id| store.section(&object, id, Some(id.name()))).ok()?;
        if let Some(supplement) = build.supplement.as_ref().and_then(Binary::object) {
            dwarf.load_sup(|id| store.section(&supplement, id, Some(id.name()))).ok()?;
        }
        dwarf.populate_abbreviations_cache(gimli::AbbreviationsCacheStrategy::Duplicates);

        let packages = build.copies.iter().filter_map(|copy| {
            let package = store.open(&copy.path.with_added_extension("dwp"))?.object()?;
            let empty = Reader::new(&[], endian(&package));
            DwarfPackage::load(|id| store.section(&package, id, id.dwo_name()), empty).ok()
        });
        let (context, packages) = (Context::from_dwarf(dwarf).ok()?, packages.collect());
        Some(Self { context, packages, built_ns: build.modified_ns, store })
    }

    fn frames(&self, address: u64) -> gimli::Result<Vec<SourceLine>> {
        let mut lookup = self.context.find_frames(address);
        let mut frames = loop {
            match lookup {
                LookupResult::Output(frames) => break frames?,
                LookupResult::Load { load, continuation } => {
                    let unit = self.unit_in_own_file(&load).or_else(|| self.unit_in_package(&load));
                    lookup = continuation.resume(unit.map(Arc::new));
                }
            }
        };
        let mut lines = Vec::new();
        while let Some(frame) = frames.next()? {
            let (file, line) = frame.location.map_or((None, None), |place| (place.file, place.line));
            lines.push(SourceLine {
                function: frame.function.map(|function| function.name.to_string_lossy().into_owned()),
                file: file.map(without_dot_folders),
                line: line.filter(|&number| number > 0),
            });
        }
        Ok(lines)
    }

    fn unit_in_own_file(&self, wanted: &SplitDwarfLoad<Reader<'a>>) -> Option<Dwarf<Reader<'a>>> {
        let folder = wanted.comp_dir.map_or(Cow::Borrowed(""), |folder| folder.to_string_lossy());
        let file = self.store.open(&Path::new(&*folder).join(&*wanted.path?.to_string_lossy()))?;
        // Clang's unit ids ignore line numbers, so a matching id does not rule out a later build.
        if file.modified_ns? > self.built_ns {
            return None;
        }
        let object = file.object()?;
        let mut dwarf = Dwarf::load(|id| self.store.section(&object, id, id.dwo_name())).ok()?;
        dwarf.make_dwo(&wanted.parent);
        let mut headers = std::iter::from_fn({
            let mut units = dwarf.units();
            move || units.next().ok()?
        });
        let is_wanted =
            headers.any(|header| dwarf.unit(header).is_ok_and(|unit| unit.dwo_id == Some(wanted.dwo_id)));
        is_wanted.then_some(dwarf)
    }

    fn unit_in_package(&self, wanted: &SplitDwarfLoad<Reader<'a>>) -> Option<Dwarf<Reader<'a>>> {
        self.packages.iter().find_map(|package| package.find_cu(wanted.dwo_id, &wanted.parent).ok()?)
    }
}

impl Store {
    fn open(&self, path: &Path) -> Option<&Binary> {
        Some(self.files.alloc(Binary::open(path).ok()?))
    }

    /// A section that is absent, damaged or of no use here reads as empty.
    fn section<'a>(
        &'a self,
        object: &object::File<'a>,
        id: SectionId,
        name: Option<&str>,
    ) -> gimli::Result<Reader<'a>> {
        use SectionId::*;
        /// Deflate's limit. A header that claims more would only exhaust the memory.
        const BEST_COMPRESSION: u64 = 1032;
        let compressed = name.and_then(|name| object.section_by_name(name)?.compressed_data().ok());
        let contents = compressed.and_then(|compressed| {
            // A package's index points into every section, so those cannot be left out.
            let is_idle =
                matches!(id, DebugLoc | DebugLocLists | DebugMacinfo | DebugMacro | DebugNames | DebugTypes);
            let is_plausible =
                compressed.uncompressed_size / BEST_COMPRESSION <= compressed.data.len() as u64;
            (is_plausible && !(is_idle && name == Some(id.name()))).then(|| compressed.decompress().ok())?
        });
        let bytes: &[u8] = match contents {
            Some(Cow::Borrowed(bytes)) => bytes,
            Some(Cow::Owned(bytes)) => self.sections.alloc(bytes),
            None => &[],
        };
        Ok(Reader::new(bytes, endian(object)))
    }
}

fn endian(object: &object::File) -> RunTimeEndian {
    if object.is_little_endian() { RunTimeEndian::Little } else { RunTimeEndian::Big }
}

/// `cc ./a.c` and `cc a.c` name the same file.
fn without_dot_folders(path: &str) -> String {
    path.split('/').filter(|&name| name != ".").collect::<Vec<_>>().join("/")
}
