//! Arguments as C and Fortran pass them.

use std::ffi::{CStr, c_int, c_void};
use std::{ptr, slice};

use super::{Error, Result};

pub trait Argument: Sized {
    /// # Safety
    /// C must have passed `word` as this type, to a call that outlasts the result.
    unsafe fn from_c(word: usize) -> Self;

    /// # Safety
    /// Likewise for Fortran, which passes the `length` of each text too.
    unsafe fn from_fortran(address: usize, _length: u32) -> Self {
        // SAFETY: the caller's promise; both languages pass addresses alike.
        unsafe { Self::from_c(address) }
    }
}

pub type Int = c_int;

impl Argument for Int {
    unsafe fn from_c(word: usize) -> Self {
        word as Self
    }

    unsafe fn from_fortran(address: usize, _: u32) -> Self {
        // SAFETY: the caller's promise.
        unsafe { *(address as *const Self) }
    }
}

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Address(pub *mut c_void);

impl Address {
    pub const NULL: Self = Self(ptr::null_mut());
}

impl Argument for Address {
    unsafe fn from_c(word: usize) -> Self {
        Self(word as *mut c_void)
    }
}

/// Where a result goes.
pub struct Out(*mut c_int);

/// A result that is not 0 in libVTnull.
pub type TraceState = Out;

impl Out {
    pub fn set(self, value: c_int) -> Result {
        // SAFETY: it is null or the program's variable.
        *unsafe { self.0.as_mut() }.ok_or(Error::BadArgument)? = value;
        Ok(())
    }
}

impl Argument for Out {
    unsafe fn from_c(word: usize) -> Self {
        Self(word as *mut c_int)
    }
}

pub struct Text(Option<&'static [u8]>);

impl Text {
    pub fn get(self) -> Result<String> {
        self.0.map(|bytes| String::from_utf8_lossy(bytes).into_owned()).ok_or(Error::BadArgument)
    }
}

impl Argument for Text {
    unsafe fn from_c(word: usize) -> Self {
        // SAFETY: the caller's promise.
        Self((word != 0).then(|| unsafe { CStr::from_ptr(word as *const _) }.to_bytes()))
    }

    /// Less the blanks that pad it, and the NUL that some programs add for C's sake.
    unsafe fn from_fortran(address: usize, length: u32) -> Self {
        // SAFETY: the caller's promise.
        let padded =
            (address != 0).then(|| unsafe { slice::from_raw_parts(address as *const u8, length as usize) });
        Self(padded.and_then(|bytes| bytes.split(|&byte| byte == 0).next()).map(<[u8]>::trim_ascii_end))
    }
}
