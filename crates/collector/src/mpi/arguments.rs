//! The types of MPI's arguments, as far as they can be known without its header.
//!
//! Values of these types only ever come from the program's own call. Hooks read them where, and as far as,
//! the MPI standard has the library read or write them, so the program vouches for each access.

use std::ptr;

/// Any argument that is only passed on. Each takes one register or one 8-byte stack slot.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Word(pub(super) usize);

impl From<std::ffi::c_int> for Word {
    fn from(number: std::ffi::c_int) -> Self {
        Self(number as usize)
    }
}

/// The return address of a call, in the bits of a number that travels in a register of its own.
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct Caller(f64);

impl Caller {
    #[inline(always)]
    pub fn address(self) -> usize {
        self.0.to_bits() as usize
    }
}

/// A communicator, datatype or other handle. Where handles are 32 bits wide the upper half is undefined, so
/// only [`Mpi::key`](super::Mpi::key) can be compared.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Handle(pub(super) usize);

/// A handle that can be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(pub usize);

impl From<Key> for Handle {
    fn from(key: Key) -> Self {
        Self(key.0)
    }
}

/// A pointer to one or more handles.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Handles(pub(super) *const u8);

/// A pointer to one or more statuses, or the constant that declines them.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Statuses(pub(super) *mut u8);

/// A pointer to one or more numbers.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Array<T>(*const T);

impl<T: Copy> Array<T> {
    #[inline(always)]
    pub fn get(self, index: usize) -> Option<T> {
        // SAFETY: see the module's comment.
        (!self.0.is_null()).then(|| unsafe { ptr::read_unaligned(self.0.add(index)) })
    }
}

#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Text(*const std::ffi::c_char);

impl Text {
    pub fn read(self) -> Option<String> {
        // SAFETY: see the module's comment.
        (!self.0.is_null())
            .then(|| unsafe { std::ffi::CStr::from_ptr(self.0) }.to_string_lossy().into_owned())
    }
}
