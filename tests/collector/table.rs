//! The collector's table of functions, against each library's own `mpi.h`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Command;

use crate::common::{COLLECTOR, Mpi, Scratch, project_file};

/// The arguments of each function, by its name without `MPI_`.
type Signatures = BTreeMap<String, Vec<String>>;

fn split_arguments(list: &str) -> Vec<String> {
    list.split(',').map(str::trim).filter(|it| !["", "void"].contains(it)).map(String::from).collect()
}

fn declared(mpi: Mpi) -> Signatures {
    let scratch = Scratch::new();
    let source = scratch.write("header.c", "#include <mpi.h>\n");
    let text = scratch.run(mpi.tool("mpicc").args(["-E", "-P"]).arg(source)).succeeded().stdout;
    let declarations = text.split(" PMPI_").skip(1).filter_map(|rest| {
        let (name, rest) = rest.split_once('(')?;
        // Some are only named in the text of a warning.
        name.trim().chars().all(|c| c.is_alphanumeric() || c == '_').then_some(())?;
        Some((name.trim().into(), split_arguments(rest.split_once(')')?.0)))
    });
    declarations.collect()
}

/// The rows as they are written, with the forms that the macros make of them. An argument is its type, if any.
fn rows() -> Signatures {
    let mut rows = Signatures::new();
    for file in project_file("crates/collector/src/table").read_dir().unwrap() {
        let text = fs::read_to_string(file.unwrap().path()).unwrap();
        let starts = text.match_indices("\n    ").map(|(at, indent)| &text[at + indent.len()..]);
        for row in starts.filter(|row| row.starts_with(char::is_uppercase)) {
            let (names, rest) = row.split_once('(').unwrap();
            let arguments = split_arguments(rest.split_once(')').unwrap().0);
            let types: Vec<&str> =
                arguments.iter().map(|it| it.split_once(": ").map_or("", |it| it.1)).collect();
            let (has_large_form, names) = (names.ends_with("[_c]"), names.trim_end_matches("[_c]"));
            let endings: &[&[&str]] = match names.contains(',') {
                true => &[&["Handle"], &["Handle", "Handles"], &["Handle", "", "Handles"]],
                false => &[&[]],
            };
            for (name, ending) in names.split(',').map(str::trim).zip(endings) {
                let with = |count| types.iter().chain(*ending).map(|it| it.replace("Count", count)).collect();
                assert!(rows.insert(name.into(), with("c_int")).is_none(), "{name} has two rows");
                rows.extend(has_large_form.then(|| (format!("{name}_c"), with("i64"))));
            }
        }
    }
    rows
}

/// Whether a hook that reads the C argument `declared` as `read` gets it right.
fn fits(read: &str, declared: &str) -> bool {
    let base = declared.trim_start_matches("const ").split([' ', '*']).next().unwrap();
    let is_handle =
        base.starts_with("MPI_") && !["MPI_Count", "MPI_Aint", "MPI_Offset", "MPI_Status"].contains(&base);
    let (is_pointer, fits) = match read {
        "" => return true,
        "c_int" => (false, base == "int"),
        "i64" => (false, base == "MPI_Count"),
        "Handle" => (false, is_handle),
        "Handles" => (true, is_handle),
        "Statuses" => (true, base == "MPI_Status"),
        "Array<c_int>" => (true, base == "int"),
        "Array<i64>" => (true, base == "MPI_Count"),
        "Text" => (true, base == "char"),
        _ => panic!("{read} is a new type of argument"),
    };
    fits && is_pointer == declared.contains(['*', '['])
}

/// Functions of MPI 5, one that is in no standard, and one that takes any number of arguments.
fn needs_no_row(name: &str) -> bool {
    name.starts_with("Abi_")
        || name.ends_with("_toint")
        || name.ends_with("_fromint")
        || ["Session_set_info", "Pcontrol"].contains(&name)
}

fn check(mpi: Mpi) -> Signatures {
    let (rows, mut declared) = (rows(), declared(mpi));
    declared.retain(|name, _| !needs_no_row(name));
    assert!(declared.len() > 350, "{mpi:?} declares {}", declared.len());
    let wrong = declared.iter().filter(|&(name, arguments)| {
        !rows.get(name).is_some_and(|row| {
            row.len() == arguments.len()
                && row.iter().zip(arguments).all(|(read, declared)| fits(read, declared))
        })
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [], "{mpi:?}");
    declared
}

#[test]
fn each_declared_function_has_a_row_with_its_arguments() {
    for mpi in Mpi::ALL {
        check(mpi);
    }
}

#[test]
#[ignore = "tests/run --full"]
fn mpich_5_declares_the_function_of_each_row() {
    let [declared, ..] = Mpi::NEWEST.map(check);
    assert_eq!(
        rows().keys().filter(|name| !declared.contains_key(*name) && !needs_no_row(name)).collect::<Vec<_>>(),
        [""; 0]
    );
}

#[test]
fn the_rows_are_what_the_library_exports() {
    let listing =
        Scratch::new().run(Command::new("nm").args(["-D", "--defined-only", "-j", COLLECTOR])).succeeded();
    let exported = listing.stdout.lines().filter_map(|name| name.strip_prefix("MPI_"));
    let (exported, rows): (BTreeSet<_>, _) = (exported.filter(|name| !needs_no_row(name)).collect(), rows());
    let rows = rows.keys().map(String::as_str).filter(|name| !needs_no_row(name)).collect();
    assert_eq!(exported.symmetric_difference(&rows).collect::<Vec<_>>(), [&""; 0]);
}
