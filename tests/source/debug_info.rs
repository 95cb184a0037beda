//! Every form and place in which compilers and packagers leave debug information.

use std::fs;

use traceanalyzer::source::NoSource;

use crate::workshop::Workshop;

#[track_caller]
fn gives_whole_stack(script: &str) {
    let (workshop, run) = Workshop::traced(script);
    assert_eq!(run.stack(), workshop.whole_stack(), "{script}");
}

#[test]
fn inlined_frames_in_every_kind_of_executable() {
    for compiler in ["gcc", "clang"] {
        for flags in
            ["-g -O0", "-gdwarf-4 -O2 -fno-pie -no-pie", "-gdwarf-5 -O2 -fpie -pie", "-g -Wl,--build-id=none"]
        {
            gives_whole_stack(&format!("{compiler} {flags} ./caller.c probe.o -o app"));
        }
    }
}

#[test]
fn compressed() {
    for method in ["zlib", "zlib-gnu", "zstd"] {
        gives_whole_stack(&format!(
            "gcc -g3 -O2 caller.c probe.o -o plain; objcopy --compress-debug-sections={method} plain app; ! cmp -s plain app"
        ));
    }
}

#[test]
fn split_into_dwo_files_or_a_package() {
    for compiler in ["gcc", "clang"] {
        for version in [4, 5] {
            let build = format!(
                "{compiler} -gdwarf-{version} -gsplit-dwarf -O2 -c caller.c; gcc caller.o probe.o -o app"
            );
            gives_whole_stack(&format!("{build}; test -f caller.dwo"));
            let packer = if (compiler, version) == ("gcc", 4) { "dwp" } else { "llvm-dwp" };
            gives_whole_stack(&format!("{build}; {packer} caller.dwo -o app.dwp; rm caller.dwo"));
        }
    }
}

#[test]
fn a_lost_dwo_file_costs_only_the_inlined_frames() {
    let (workshop, run) = Workshop::traced(
        "gcc -g -gsplit-dwarf -O2 -c caller.c; gcc caller.o probe.o -o app; rm caller.dwo; mkfifo caller.dwo",
    );
    assert_eq!(
        run.stack(),
        [workshop.frame("outer", "caller.c", "in inner"), workshop.whole_stack()[2].clone()]
    );
}

#[test]
fn a_dwo_file_of_a_later_build_is_not_used() {
    for compiler in ["gcc", "clang"] {
        let compile = format!("{compiler} -g -gsplit-dwarf -O2 -c caller.c");
        let (workshop, run) = Workshop::traced(&format!("{compile}; gcc caller.o probe.o -o app"));
        workshop.edit();
        workshop.shell(&compile);
        workshop.postdate("caller.dwo");
        assert_eq!(
            run.stack(),
            [workshop.frame("outer", "caller.c", "in inner"), workshop.whole_stack()[2].clone()]
        );
    }
}

const SEPARATE: &str = "objcopy --only-keep-debug app symbols; strip app";

#[test]
fn found_by_debuglink() {
    for build_id in ["sha1", "none"] {
        for folder in [".", ".debug", "run"] {
            gives_whole_stack(&format!(
                "gcc -g -O2 -Wl,--build-id={build_id} caller.c probe.o -o app; {SEPARATE}
                 objcopy --add-gnu-debuglink=symbols app
                 mkdir .debug; mv symbols moving; mv moving {folder}/symbols"
            ));
        }
    }
}

#[test]
fn a_debuglink_file_of_another_build_is_refused() {
    let build = "gcc -g -O2 -Wl,--build-id=none caller.c probe.o -o";
    let (workshop, run) =
        Workshop::traced(&format!("{build} app; {SEPARATE}; objcopy --add-gnu-debuglink=symbols app"));
    workshop.edit();
    workshop.shell(&format!("{build} later; objcopy --only-keep-debug later symbols"));
    assert_eq!(run.reason(), NoSource::NoDebugInfo { binary: workshop.path("app") });
}

#[test]
fn found_by_build_id_even_without_the_binary() {
    let (workshop, run) = Workshop::traced(&format!(
        "gcc -g -O2 -Wl,--build-id=0x0a1b2c3d caller.c probe.o -o app; {SEPARATE}"
    ));
    let place = "run/.build-id/0a/1b2c3d.debug";
    workshop.shell(&format!("mkdir -p run/.build-id/0a; gcc -g -O2 caller.c probe.o -o {place}"));
    assert_eq!(
        run.reason(),
        NoSource::NoDebugInfo { binary: workshop.path("app") },
        "its name is not enough"
    );
    workshop.shell(&format!("mv symbols {place}"));
    assert_eq!(run.stack(), workshop.whole_stack());
    workshop.shell("rm app");
    assert_eq!(run.stack(), workshop.whole_stack());
}

#[test]
fn shared_with_another_binary_by_dwz() {
    gives_whole_stack(
        "gcc -g -O2 caller.c probe.o -o app; cp app twin; dwz -m common -r app twin
         readelf -S app | grep -q gnu_debugaltlink",
    );
}

#[test]
fn shared_library() {
    let (workshop, run) = Workshop::traced(
        r#"gcc -g -O2 -DLIBRARY -shared -fPIC caller.c probe.o -o libcaller.so
           echo 'void outer(void); int main(void) { outer(); }' >main.c
           gcc -g main.c "$PWD/libcaller.so" -o app"#,
    );
    let main = format!("main {}:1", workshop.path("main.c"));
    assert_eq!(run.stack(), [&workshop.whole_stack()[..2], &[main]].concat());
    assert_eq!(run.own_call().module.unwrap().path, workshop.path("libcaller.so"));
}

#[test]
fn cpp_fortran_and_rust() {
    for (compiler, file, function) in [
        ("g++ -g probe.o", "caller.cpp", "grid::Halo<double>::exchange(double)"),
        ("gfortran -g probe.o", "caller.f90", "halo::exchange"),
        ("rustc -g --edition 2024 -C link-arg=probe.o", "caller.rs", "caller::exchange"),
    ] {
        let (workshop, run) = Workshop::traced(&format!("{compiler} {file} -o app"));
        assert_eq!(run.stack()[0], workshop.frame(function, file, "the call"));
    }
}

#[test]
fn without_lines_the_symbol_table_gives_names() {
    let (workshop, run) = Workshop::traced("gfortran caller.f90 probe.o -o app");
    assert_eq!(run.stack(), ["halo::exchange", "main program", "main"]);
    assert_eq!(run.reason(), NoSource::NoDebugInfo { binary: workshop.path("app") });
}

#[test]
fn a_stripped_binary_gives_no_names_rather_than_wrong_ones() {
    let (workshop, run) =
        Workshop::traced("gcc -g -s -Wl,--export-dynamic-symbol=probe probe.o caller.c -o app");
    assert_eq!(run.stack()[..2], ["?", "?"]);
    assert_eq!(run.reason(), NoSource::NoDebugInfo { binary: workshop.path("app") });
}

#[test]
fn damaged_binaries_never_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    for flags in ["-g", "-g -gz"] {
        let (workshop, run) = Workshop::traced(&format!("gcc {flags} -O2 caller.c probe.o -o app"));
        // The C library's frames would only slow this down.
        let mut definitions = (*run.definitions).clone();
        definitions.sites[run.site.index()].frames.truncate(2);
        let run = crate::workshop::Run { definitions: definitions.into(), ..run };
        let whole = fs::read(workshop.path("app")).unwrap();
        for _ in 0..500 {
            let mut damaged = whole.clone();
            for _ in 0..8 {
                // Debug sections and their headers come last.
                damaged[random.usize(whole.len() * 2 / 3..whole.len())] = random.u8(..);
            }
            workshop.0.write("app", damaged);
            assert!(!run.stack().is_empty());
        }
    }
}
