//! How shells and modulefiles set a variable.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

#[derive(Clone, Copy, PartialEq)]
pub enum Shell {
    Posix,
    Csh,
    /// The Tcl of Environment Modules and Lmod.
    Modulefile,
}

impl Shell {
    /// Ends in a semicolon, so that it survives an unquoted `eval $(traceanalyzer env)`.
    pub(super) fn set(self, name: &str, value: &OsStr) -> OsString {
        match self {
            Self::Posix => {
                let quoted = shlex::bytes::try_quote(value.as_bytes()).expect("variables hold no NUL");
                OsString::from_vec([b"export ", name.as_bytes(), b"=", &quoted, b";"].concat())
            }
            Self::Csh | Self::Modulefile => escaped("setenv", name, value),
        }
    }
}

/// A modulefile's command, which `module unload` can take back.
pub(super) fn prepend_path(name: &str, folder: &OsStr) -> OsString {
    escaped("prepend-path", name, folder)
}

/// Backslashes serve both csh, where no quotes protect a `!`, and Tcl.
fn escaped(command: &str, name: &str, value: &OsStr) -> OsString {
    let mut line = format!("{command} {name} ").into_bytes();
    for &byte in value.as_bytes() {
        if byte.is_ascii() && !byte.is_ascii_alphanumeric() && !b"/._-+:,".contains(&byte) {
            line.push(b'\\');
        }
        line.push(byte);
    }
    line.push(b';');
    OsString::from_vec(line)
}
