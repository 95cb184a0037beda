//! What a function's name says.

use std::borrow::Cow;
use std::fmt;

use super::StackFrame;

/// A function's name as people write it.
pub fn demangle(name: &str) -> Cow<'_, str> {
    let is_mangled = name.starts_with("_Z") || name.starts_with("_R");
    let plain = if is_mangled { rust(name).or_else(|| cpp(name)) } else { fortran(name) };
    plain.map_or(Cow::Borrowed(name), Cow::Owned)
}

fn rust(name: &str) -> Option<String> {
    addr2line::demangle(name, gimli::DW_LANG_Rust)
}

fn cpp(name: &str) -> Option<String> {
    /// Back-references let a short name expand exponentially.
    struct Bounded(String);
    impl fmt::Write for Bounded {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.push_str(text);
            if self.0.len() > 1 << 16 { Err(fmt::Error) } else { Ok(()) }
        }
    }
    let mut plain = Bounded(String::new());
    cpp_demangle::Symbol::new(name).ok()?.structured_demangle(&mut plain, &Default::default()).ok()?;
    Some(plain.0)
}

fn fortran(name: &str) -> Option<String> {
    if name == "MAIN__" || name == "_QQmain" {
        return Some("main program".to_owned());
    }
    let gnu = || name.strip_prefix("__")?.split_once("_MOD_");
    let intel = || name.strip_suffix('_')?.split_once("_mp_");
    let flang = || name.strip_prefix("_QM")?.split_once('P');
    let (module, procedure) = gnu().or_else(intel).or_else(flang)?;
    // These compilers write Fortran names in lower case, which tells them from most lookalikes.
    let is_fortran = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_lowercase()) && !part.contains(|c: char| c.is_ascii_uppercase())
    };
    (is_fortran(module) && is_fortran(procedure)).then(|| format!("{module}::{procedure}"))
}

/// Whether the frame is one of MPI's language bindings, or of `VT.h`. Those for C++ are inline functions in its headers,
/// so they end up in the user's binary, as do those for Fortran from a static library.
pub fn belongs_to_mpi(frame: &StackFrame) -> bool {
    const NAMESPACES: [&str; 4] = ["_ZN3MPI", "_ZNK3MPI", "_ZN4PMPI", "_ZNK4PMPI"];
    let by_name = |name: &String| NAMESPACES.iter().any(|namespace| name.starts_with(namespace));
    let by_file = |file: &str| {
        file.ends_with("/mpicxx.h") || file.ends_with("/include/VT.h") || file.contains("/ompi/mpi/cxx/")
    };
    let is_fortran = |name: &String| {
        let name = name.to_ascii_lowercase();
        frame.location.is_err() && (name.starts_with("mpi_") || name.starts_with("pmpi_"))
    };
    frame.function.as_ref().is_some_and(|name| by_name(name) || is_fortran(name))
        || frame.location.as_ref().is_ok_and(|location| by_file(&location.file))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_of_each_language() {
        for (mangled, plain) in [
            ("_ZN4grid4Halo8exchangeEi", "grid::Halo::exchange(int)"),
            ("_ZN6solver4step17h0123456789abcdefE", "solver::step"),
            ("_RNvCs1234_6solver4step", "solver::step"),
            ("__halo_MOD_exchange", "halo::exchange"),
            ("halo_mp_exchange_", "halo::exchange"),
            ("_QMhaloPexchange", "halo::exchange"),
            ("MAIN__", "main program"),
        ] {
            assert_eq!(demangle(mangled), plain);
        }
    }

    #[test]
    fn other_names_stay() {
        // `f` and `Si` are also the mangled forms of the types `float` and `std::istream`.
        for name in
            ["", "f", "Si", "main", "MPI_Send", "use_mp_solver", "_mp_", "__MOD_", "_Z", "_Rx", "é_mp_é_"]
        {
            assert_eq!(demangle(name), name);
        }
    }

    #[test]
    fn a_name_that_would_fill_the_memory_stays() {
        let mut name = "_Z1f1AIiiE".to_owned();
        for previous in "0123456789ABCDEFGHIJKLMNOPQRSTUVW".chars() {
            name += &format!("S_IS{previous}_S{previous}_E");
        }
        assert_eq!(demangle(&name[..20]), "f(A<int, int>, A<A<int, int>, A<int, int> >)");
        assert_eq!(demangle(&name), name);
    }
}
