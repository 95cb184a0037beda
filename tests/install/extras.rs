//! Man pages, completions and the desktop entry.

use std::fs;
use std::process::Command;

use crate::common::Scratch;
use crate::site::lay_out;

/// The subcommands that `--help` lists.
fn subcommands(scratch: &Scratch) -> Vec<String> {
    let help = scratch.traceanalyzer(&["--help"]).succeeded().stdout;
    let lines = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names: Vec<String> = lines.map_while(|line| Some(line.split_whitespace().next()?.into())).collect();
    assert!(names.iter().any(|name| name == "record"), "{help}");
    names
}

#[test]
fn man_finds_a_page_for_every_command() {
    let scratch = Scratch::new();
    let root = lay_out(&scratch, "installed");
    let man = |arguments: &[&str]| {
        let mut shell = Command::new("bash");
        shell.args(["-ec", r#". installed/vars.sh; man "$@""#, "bash"]).args(arguments).env_remove("MANPATH");
        scratch.run(&mut shell).succeeded().stdout
    };
    for (page, text) in [
        ("traceanalyzer", "diagnose"),
        ("traceanalyzer-env", "--csh"),
        ("traceanalyzer-cli", "--functionprofile"),
        ("stftool", "--print-files"),
    ] {
        let shown = man(&["--encoding=ascii", page]);
        assert!(shown.contains(text), "{shown}");
    }
    for name in subcommands(&scratch).iter().filter(|name| *name != "help") {
        assert!(root.join(format!("share/man/man1/traceanalyzer-{name}.1")).is_file(), "{name}");
    }
}

#[test]
fn shells_complete_the_commands_that_help_lists() {
    let scratch = Scratch::new();
    let root = lay_out(&scratch, "installed");
    let complete = |line: &str| {
        const SCRIPT: &str = r#"
            . installed/share/bash-completion/completions/"$1"*
            COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
            "_$1" "$1" "${@: -1}" "${@: -2:1}"
            echo "${COMPREPLY[@]}""#;
        let mut bash = Command::new("bash");
        scratch.run(bash.args(["-c", SCRIPT, "bash"]).args(line.split(' '))).succeeded().stdout
    };
    let offered = complete("traceanalyzer ");
    let offered: Vec<_> =
        offered.split_whitespace().filter(|it| it.starts_with(char::is_lowercase)).collect();
    assert_eq!(offered, subcommands(&scratch));
    assert_eq!(complete("traceanalyzer record --ch"), "--check\n");
    assert_eq!(complete("stftool --du"), "--dump\n");

    let zsh = "fpath=($PWD/installed/share/zsh/site-functions $fpath); autoload compinit; compinit -uD
               autoload +X _traceanalyzer _stftool && print $_comps[traceanalyzer] $_comps[stftool]";
    assert_eq!(
        scratch.run(Command::new("zsh").args(["-fc", zsh])).succeeded().stdout,
        "_traceanalyzer _stftool\n"
    );
    assert!(root.join("share/fish/vendor_completions.d/traceanalyzer.fish").is_file());
}

#[test]
fn the_desktop_entry_is_valid_and_has_its_icon() {
    let scratch = Scratch::new();
    let share = lay_out(&scratch, "installed").join("share");
    let entry = share.join("applications/traceanalyzer.desktop");
    assert_eq!(scratch.run(Command::new("desktop-file-validate").arg(&entry)).succeeded().stdout, "");
    let entry = fs::read_to_string(entry).unwrap();
    let name = entry.lines().find_map(|line| line.strip_prefix("Icon=")).unwrap();
    let icon = fs::read(share.join(format!("icons/hicolor/128x128/apps/{name}.png"))).unwrap();
    let icon = eframe::icon_data::from_png_bytes(&icon).unwrap();
    assert_eq!((icon.width, icon.height), (128, 128));
}
