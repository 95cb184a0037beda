//! The names of functions, from the symbol tables of their binaries.

use std::fs::File;
use std::path::Path;

use object::elf::STT_FUNC;
use object::read::elf::{ElfFile64, Sym};
use object::{NativeEndian, Object, ReadCache};

use super::copies;

/// Sorted by address, less the load bias.
#[derive(Debug, Default)]
pub struct Symbols(Vec<(u64, Box<str>)>);

impl Symbols {
    /// Of the binary that can be read at `readable` and belongs at `path`.
    pub fn read(readable: &Path, path: &Path) -> Self {
        let mut symbols = Self::default();
        symbols.add(readable, Some(path), None);
        // Of the names of one function, such as a constructor, every rank picks the same.
        symbols.0.sort_unstable();
        symbols.0.dedup_by_key(|(address, _)| *address);
        symbols
    }

    pub fn name_at(&self, address: u64) -> Option<&str> {
        Some(&self.0[self.0.binary_search_by_key(&address, |(address, _)| *address).ok()?].1)
    }

    /// With a `path`, a stripped binary's debug file is read too.
    fn add(&mut self, file: &Path, path: Option<&Path>, build_id: Option<&[u8]>) -> Option<()> {
        let contents = ReadCache::new(File::open(file).ok()?);
        let elf = ElfFile64::<NativeEndian, _>::parse(&contents).ok()?;
        let own_id = elf.build_id().ok()?;
        (build_id.is_none() || build_id == own_id).then_some(())?;
        for table in [elf.elf_symbol_table(), elf.elf_dynamic_symbol_table()] {
            let Ok(strings) = elf.elf_section_table().section(table.string_section()) else { continue };
            // One read for all the names.
            let strings = object::read::elf::SectionHeader::data(strings, NativeEndian, &contents).ok()?;
            self.0.extend(table.iter().filter(|symbol| symbol.st_type() == STT_FUNC).filter_map(|symbol| {
                let rest = strings.get(symbol.st_name(NativeEndian) as usize..)?;
                let name = rest.split(|&byte| byte == 0 || byte == b'@').next()?;
                Some((symbol.st_value(NativeEndian), String::from_utf8_lossy(name).into()))
            }));
        }
        // Without a build id, nothing cheap tells that the debug file is of this build.
        if elf.elf_symbol_table().is_empty() {
            self.add(&copies::debug_file(path?, elf.gnu_debuglink().ok()??.0)?, None, Some(own_id?));
        }
        Some(())
    }
}
