//! Changes to the tables through which the loader binds symbols.

use std::ffi::{CStr, CString, c_void};

use libc::Elf64_Rela;

use super::Object;
use super::dynamic::{Dynamic, SHN_UNDEF};

const DT_RELA: usize = 7;
const DT_RELASZ: usize = 8;
const STB_WEAK: u8 = 2;

/// Makes the loader overlook the chosen exports from now on, and returns their names.
///
/// # Safety
/// The object must stay loaded meanwhile.
pub unsafe fn hide_exports(object: &Object, is_chosen: impl Fn(&CStr) -> bool) -> Vec<CString> {
    // SAFETY: the caller's promise. The hash table covers the exports, and nothing else.
    let hide = || unsafe {
        let dynamic = Dynamic::of(object)?;
        let exports = dynamic.hashed()?.map(|number| dynamic.symbol(number));
        let chosen: Vec<_> = exports.filter(|(_, name)| is_chosen(name)).collect();
        // A symbol without a value is no definition.
        clear(object, chosen.iter().map(|&(symbol, _)| &raw mut (*symbol).st_value as usize).collect());
        Some(chosen.into_iter().map(|(_, name)| name.into()).collect())
    };
    hide().unwrap_or_default()
}

/// Resets to null the object's weak references for which `is_chosen` holds of the name and the address bound.
///
/// # Safety
/// The object must stay loaded meanwhile.
pub unsafe fn clear_weak_references(object: &Object, is_chosen: impl Fn(&CStr, usize) -> bool) {
    // SAFETY: the caller's promise. The loader has used the same relocations, symbols and places.
    let places = || unsafe {
        let dynamic = Dynamic::of(object)?;
        let count = dynamic.value(DT_RELASZ)? / size_of::<Elf64_Rela>();
        let relocations = std::slice::from_raw_parts(dynamic.address(DT_RELA)? as *const Elf64_Rela, count);
        let chosen = relocations.iter().filter_map(|relocation| {
            let (symbol, name) = dynamic.symbol((relocation.r_info >> 32) as usize);
            let place = object.bias.wrapping_add(relocation.r_offset as usize);
            let is_weak = (*symbol).st_info >> 4 == STB_WEAK && (*symbol).st_shndx == SHN_UNDEF;
            (is_weak && place.is_multiple_of(8) && is_chosen(name, *(place as *const usize))).then_some(place)
        });
        Some(chosen.collect())
    };
    // SAFETY: null is what the loader puts there when it finds no definition.
    unsafe { clear(object, places().unwrap_or_default()) };
}

/// Zeroes words of the object, also in pages that the loader has protected, unless the system forbids that.
///
/// # Safety
/// The words must be aligned, and zero must be a sound value for them.
unsafe fn clear(object: &Object, mut words: Vec<usize>) {
    // SAFETY: it has no preconditions.
    let page_bytes = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let page_of = |address: usize| address & !(page_bytes - 1);
    words.sort_unstable();
    for words in words.chunk_by(|a, b| page_of(*a) == page_of(*b)) {
        let page = page_of(words[0]);
        let loaded = object.segments.iter().filter(|segment| segment.p_type == libc::PT_LOAD);
        let Some((segment, _)) =
            loaded.zip(object.ranges(libc::PT_LOAD)).find(|(_, it)| it.contains(&words[0]))
        else {
            continue;
        };
        let is_sealed =
            object.ranges(libc::PT_GNU_RELRO).any(|it| (page_of(it.start)..page_of(it.end)).contains(&page));
        let is_writable = segment.p_flags & libc::PF_W != 0 && !is_sealed;
        let usual = libc::PROT_READ | if segment.p_flags & libc::PF_X != 0 { libc::PROT_EXEC } else { 0 };
        // SAFETY: the page is the object's, and gets back the protection that the loader gave it.
        unsafe {
            let protect = |how| is_writable || libc::mprotect(page as *mut c_void, page_bytes, how) == 0;
            if protect(usual | libc::PROT_WRITE) {
                words.iter().for_each(|&word| (word as *mut usize).write_volatile(0));
                protect(usual);
            }
        }
    }
}
