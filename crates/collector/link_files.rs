//! Makes what `-lVT` stands for, from the exports of the built `libVT.so`. The root `build.rs` runs this.
//!
//! The library itself would not do. It defines every MPI function, so the linker would take nothing from a
//! static MPI; and what it did take would overrule the library's definitions. So `-lVT` is three files:
//!
//! - `libVT-stubs.o` defines each `MPI_` function in the program itself, as a jump into the collector.
//! - `libVT-imports.so` has the collector's name, so that the program loads it, but none of its MPI symbols.
//!   It refers to the `PMPI_` functions, so that a program that holds them exports them to the collector.
//! - `libVT.a` is a linker script that names both, and asks for all the `PMPI_` functions that there are.

use std::fs;
use std::path::Path;
use std::process::Command;

/// Loaded under its second name, the collector checks the program as well.
const NAMES: [&str; 2] = ["libVT", "libVTmc"];
/// The collector's third name for each function, which no MPI library defines.
const STUB_TARGET: &str = "traceanalyzer_";
/// The `VT_*` API in C and Fortran.
const API: [&str; 2] = ["VT", "vt"];
/// Tells the collector which binary holds the stubs.
const MARK: &str = "traceanalyzer_stubs";
/// Tells the collector that a library is of MPICH's family.
const MPICH_MARK: &str = "MPIR_Dup_fn";

/// `compiler` is the C compiler that links for `architecture`.
pub fn make(folder: &Path, compiler: &std::ffi::OsStr, architecture: &str) {
    let listing = run(Command::new("nm").args(["-D", "--defined-only", "-P", "libVT.so"]), folder);
    let exports: Vec<&str> = listing.lines().filter_map(|line| line.split(' ').next()).collect();
    let functions = exports.iter().filter_map(|name| name.strip_prefix(STUB_TARGET));
    let functions: Vec<&str> = functions.filter(|name| name.starts_with("MPI_")).collect();
    let wanted: Vec<String> =
        functions.iter().map(|name| format!("P{name}")).chain([MPICH_MARK.into()]).collect();

    let jump = match architecture {
        "x86_64" => |target: &str| format!("jmp {target}@PLT"),
        "aarch64" => |target: &str| format!("b {target}"),
        _ => return without_stubs(folder),
    };
    let function = |binding: &str, name: &str, code: &str| {
        format!(".{binding} {name}\n.type {name}, %function\n{name}: {code}\n.size {name}, . - {name}\n")
    };
    const START: &str = ".section .note.GNU-stack, \"\", %progbits\n.text\n";

    // Weak, so that a program's own wrappers come first. The mark's jump keeps `--as-needed` from dropping MPI.
    let mut stubs = START.to_owned() + &function("weak", MARK, &jump("PMPI_Init"));
    stubs.extend(functions.iter().map(|name| function("weak", name, &jump(&format!("{STUB_TARGET}{name}")))));

    let is_offered = |name: &&&str| API.iter().chain([&STUB_TARGET]).any(|prefix| name.starts_with(prefix));
    let mut imports = START.to_owned();
    imports.extend(exports.iter().filter(is_offered).map(|name| function("globl", name, "ret")));
    imports += ".data\n";
    imports.extend(
        wanted.iter().map(String::as_str).chain([MARK]).map(|name| format!(".weak {name}\n.quad {name}\n")),
    );

    write(folder, "stubs.s", &stubs);
    write(folder, "imports.s", &imports);
    run(Command::new(compiler).args(["-c", "stubs.s", "-o", "libVT-stubs.o"]), folder);
    for name in NAMES {
        let (soname, imports) = (format!("-Wl,-soname,{name}.so"), format!("{name}-imports.so"));
        run(
            Command::new(compiler).args(["-shared", "-nostdlib", &soname, "imports.s", "-o", &imports]),
            folder,
        );
        let script = format!("INPUT(libVT-stubs.o {imports})\nEXTERN(\n{}\n)\n", wanted.join("\n"));
        write(folder, &format!("{name}.a"), &script);
    }
}

/// On other processors `-lVT` is the library itself, which serves a shared MPI.
fn without_stubs(folder: &Path) {
    write(folder, "libVT-stubs.o", "");
    for name in NAMES {
        write(folder, &format!("{name}.a"), "INPUT(../slib/libVT.so)\n");
        write(folder, &format!("{name}-imports.so"), "");
    }
}

fn write(folder: &Path, name: &str, text: &str) {
    fs::write(folder.join(name), text).unwrap_or_else(|error| panic!("cannot write {name}: {error}"));
}

fn run(command: &mut Command, folder: &Path) -> String {
    let output = command.current_dir(folder).output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}
