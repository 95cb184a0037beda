//! An object's dynamic section: its symbols, and the libraries that it needs.

use std::ffi::CStr;
use std::iter;
use std::ops::Range;

use libc::Elf64_Sym;
use object::NativeEndian;
use object::elf::{self, FileHeader64};
use object::read::elf::GnuHashTable;

use super::Object;

const DT_NEEDED: usize = 1;
const DT_HASH: usize = 4;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_SONAME: usize = 14;
const DT_GNU_HASH: usize = 0x6fff_fef5;
const DT_VERSYM: usize = 0x6fff_fff0;
const DT_VERDEF: usize = 0x6fff_fffc;
const DT_VERNEED: usize = 0x6fff_fffe;
const STB_LOCAL: u8 = 0;
const STT_TLS: u8 = 6;
pub const SHN_UNDEF: u16 = 0;
/// Marks a version that only references to it get.
const VERSYM_HIDDEN: u16 = 0x8000;

/// The object stays loaded while this exists, and the loader has relied on the same tables.
pub struct Dynamic<'a> {
    object: &'a Object,
    /// Tags and values.
    entries: &'a [[usize; 2]],
    symbols: *mut Elf64_Sym,
    names: usize,
}

impl<'a> Dynamic<'a> {
    /// # Safety
    /// The object must stay loaded while the result is in use.
    pub unsafe fn of(object: &'a Object) -> Option<Self> {
        let range = object.ranges(libc::PT_DYNAMIC).next()?;
        // SAFETY: the loader has read the same entries.
        let all: &[[usize; 2]] = unsafe { std::slice::from_raw_parts(range.start as _, range.len() / 16) };
        let entries = all.split(|entry| entry[0] == 0).next()?;
        let bare = Self { object, entries, symbols: std::ptr::null_mut(), names: 0 };
        Some(Self { symbols: bare.address(DT_SYMTAB)? as _, names: bare.address(DT_STRTAB)?, ..bare })
    }

    fn values(&self, tag: usize) -> impl Iterator<Item = usize> {
        self.entries.iter().filter(move |entry| entry[0] == tag).map(|entry| entry[1])
    }

    pub fn value(&self, tag: usize) -> Option<usize> {
        self.values(tag).next()
    }

    /// The loader relocates these entries only where it can write to them.
    pub fn address(&self, tag: usize) -> Option<usize> {
        let value = self.value(tag)?;
        [value, value.wrapping_add(self.object.bias)]
            .into_iter()
            .find(|&address| self.object.contains(address))
    }

    /// `offset` comes from one of the object's tables.
    fn name(&self, offset: usize) -> &'a CStr {
        // SAFETY: see the type.
        unsafe { CStr::from_ptr((self.names + offset) as *const _) }
    }

    pub fn soname(&self) -> Option<&'a CStr> {
        self.value(DT_SONAME).map(|offset| self.name(offset))
    }

    pub fn needed(&self) -> impl Iterator<Item = &'a CStr> {
        self.values(DT_NEEDED).map(|offset| self.name(offset))
    }

    /// Of the library with that name.
    pub fn versions_wanted_of(&self, library: &CStr) -> impl Iterator<Item = &'a CStr> {
        // `Elf64_Verneed` has the library's name and its first `Elf64_Vernaux`, which has the version's.
        let needs =
            self.list(self.address(DT_VERNEED), 3).filter(move |&need| self.name(field(need, 1)) == library);
        needs.flat_map(|need| self.list(Some(need + field(need, 2)), 3)).map(|it| self.name(field(it, 2)))
    }

    /// An object without versions satisfies any.
    pub fn offers_version(&self, version: &CStr) -> bool {
        let first = self.address(DT_VERDEF);
        // `Elf64_Verdef` leads to an `Elf64_Verdaux`, which begins with the name.
        first.is_none() || self.list(first, 4).any(|it| self.name(field(it + field(it, 3), 0)) == version)
    }

    /// The entries of a table of versions, each of which has the distance to the next in that field.
    fn list(&self, first: Option<usize>, next: usize) -> impl Iterator<Item = usize> {
        iter::successors(first, move |&entry| Some(entry + field(entry, next)).filter(|&it| it != entry))
    }

    /// The symbol of that number, with its name.
    ///
    /// # Safety
    /// The number must be in the table.
    pub unsafe fn symbol(&self, number: usize) -> (*mut Elf64_Sym, &'a CStr) {
        // SAFETY: the caller's promise.
        unsafe { (self.symbols.add(number), self.name((*self.symbols.add(number)).st_name as usize)) }
    }

    /// The numbers of the symbols that can be looked up.
    pub fn hashed(&self) -> Option<Range<usize>> {
        let Some(table) = self.address(DT_GNU_HASH) else {
            // SAFETY: the second word of the older table counts the symbols.
            return Some(0..unsafe { *(self.address(DT_HASH)? as *const u32).add(1) } as usize);
        };
        // SAFETY: see the type.
        let table = unsafe { self.object.memory_from(table)? };
        let table = GnuHashTable::<FileHeader64<NativeEndian>>::parse(NativeEndian, table).ok()?;
        Some(table.symbol_base() as usize..table.symbol_table_length(NativeEndian)? as usize)
    }

    /// What `dlsym` would find in this object.
    pub fn definition(&self, name: &CStr) -> Option<Elf64_Sym> {
        let versions = self.address(DT_VERSYM).map(|address| address as *const u16);
        // SAFETY: the numbers come from a hash table, and each symbol has a version if any has.
        let matching = |number: u32| unsafe {
            let (symbol, found) = self.symbol(number as usize);
            let is_hidden = versions.is_some_and(|it| *it.add(number as usize) & VERSYM_HIDDEN != 0);
            (found == name && !is_hidden).then_some(*symbol).filter(is_definition)
        };
        let is_gnu = self.value(DT_GNU_HASH).is_some();
        let table = self.address(if is_gnu { DT_GNU_HASH } else { DT_HASH })? as *const u32;
        // SAFETY: each index below follows from the table's own words.
        let word = |index: u32| unsafe { *table.add(index as usize) };
        let buckets = word(0);
        if is_gnu {
            let (base, first_bucket) = (word(1), 4 + 2 * word(2));
            let first = word(first_bucket + elf::gnu_hash(name.to_bytes()).checked_rem(buckets)?);
            let next =
                |&number: &u32| (word(first_bucket + buckets + number - base) & 1 == 0).then_some(number + 1);
            iter::successors((first != 0).then_some(first), next).find_map(matching)
        } else {
            let first = word(2 + elf::hash(name.to_bytes()).checked_rem(buckets)?);
            let chain = iter::successors(Some(first), |&number| Some(word(2 + buckets + number)));
            chain.take_while(|&number| number != 0).find_map(matching)
        }
    }

    /// The first of the names of the export that holds this address, as `dladdr` has it.
    pub fn export_at(&self, address: usize) -> Option<&'a CStr> {
        let offset = address.wrapping_sub(self.object.bias) as u64;
        self.hashed()?.find_map(|number| {
            // SAFETY: the number is in the table.
            let (symbol, name) = unsafe { self.symbol(number) };
            // SAFETY: as above.
            let symbol = unsafe { &*symbol };
            (is_definition(symbol) && offset.wrapping_sub(symbol.st_value) < symbol.st_size).then_some(name)
        })
    }
}

/// A 32-bit field of an entry of a table of versions.
fn field(entry: usize, index: usize) -> usize {
    // SAFETY: the entry was reached from a `Dynamic`, by the way that the loader has taken.
    unsafe { (entry as *const u32).add(index).read_unaligned() as usize }
}

fn is_definition(symbol: &Elf64_Sym) -> bool {
    symbol.st_shndx != SHN_UNDEF
        && symbol.st_value != 0
        && symbol.st_info >> 4 != STB_LOCAL
        && symbol.st_info & 15 != STT_TLS
}
