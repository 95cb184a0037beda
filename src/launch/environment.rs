//! The variables that switch tracing on.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use super::shell::prepend_path;
use super::{Installation, Shell, programs};

pub type Variables = BTreeMap<String, OsString>;

/// What Open MPI 4 and 5 call the command that they put in front of each rank.
const AGENT_VARIABLES: [&str; 2] = ["OMPI_MCA_orte_fork_agent", "PRTE_MCA_odls_base_exec_agent"];

/// Commands that let `mpirun -trace` and `mpicc -trace` find the collector. `with_programs` adds those that let the
/// shell find this executable and its manual.
pub fn for_shell(installation: &Installation, shell: Shell, with_programs: bool) -> anyhow::Result<OsString> {
    let mut variables = locations(installation);
    // `mpirun -check_mpi` leaves it to the collector to start the analysis.
    variables.extend(env::current_exe().map(|path| ("VT_ANALYZER".into(), path.into())));
    let mut lists =
        vec![("LD_LIBRARY_PATH", installation.library_folder()), ("CPATH", installation.header_folder())];
    if with_programs {
        lists.extend(programs::search_paths()?);
    }
    let lists = lists.into_iter().map(|(name, folder)| match shell {
        Shell::Modulefile => prepend_path(name, folder.as_ref()),
        _ => shell.set(name, &led_by(folder.into(), name)),
    });
    let commands = variables.iter().map(|(name, value)| shell.set(name, value)).chain(lists);
    Ok(commands.flat_map(|line| [line, "\n".into()]).collect())
}

/// What a launcher needs on top of this process's environment, so that all its ranks are traced with
/// `settings`. Hydra and Slurm pass the whole environment on to other nodes; Open MPI needs help.
pub fn for_launcher(installation: &Installation, settings: Variables) -> anyhow::Result<Variables> {
    let mut variables = locations(installation);
    let libraries = led_by(installation.library_folder().into(), "LD_LIBRARY_PATH");
    variables.insert("LD_LIBRARY_PATH".into(), libraries);
    variables.extend(settings);

    let mut travelling: Variables = env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value)))
        .chain(variables.clone())
        .collect();
    travelling.retain(|name, _| {
        name.starts_with("VT_") && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    });
    // The user's `-x VT_NAME=value` is the more specific wish, except where `record` has decided.
    let mut script = OsString::new();
    for (name, value) in &travelling {
        if !variables.contains_key(name) {
            script.push(format!("[[ ${{{name}+set}} ]] || "));
        }
        script.push(Shell::Posix.set(name, value));
        script.push(" ");
    }
    variables.insert("OMPI_TRACEANALYZER_SETTINGS".into(), script);

    let starter = installation.rank_starter()?;
    for name in AGENT_VARIABLES {
        // With -p, bash runs no start-up file and leaves exported functions as they are.
        let mut agent = OsString::from(format!("bash -p {}", starter.display()));
        if let Some(users_own) = env::var_os(name).filter(|agent| !agent.is_empty()) {
            agent.push(" ");
            agent.push(users_own);
        }
        variables.insert(name.into(), agent);
    }

    // The user's libraries stay in front, where sanitizers and allocators need to be.
    let mut preloaded = entries("LD_PRELOAD", b": ");
    preloaded.retain(|library| !library.as_bytes().ends_with(b"libVT.so"));
    preloaded.push(installation.library().into());
    variables.insert("LD_PRELOAD".into(), preloaded.join(OsStr::new(":")));
    Ok(variables)
}

fn locations(installation: &Installation) -> Variables {
    let libraries = installation.library_folder();
    // `slib/libVT.so` defines every MPI function, so a link with that file would drop MPI itself.
    let link_options = format!("-Wl,--no-as-needed -Wl,-rpath,{}", libraries.display());
    Variables::from([
        ("VT_ROOT".into(), installation.root().into()),
        ("VT_LIB_DIR".into(), installation.link_folder().into()),
        ("VT_SLIB_DIR".into(), installation.shared_library_folder().into()),
        ("VT_ADD_LIBS".into(), link_options.into()),
    ])
}

/// The folders that `variable` lists, with `first` in front.
fn led_by(first: OsString, variable: &str) -> OsString {
    // An empty entry stands for the working directory, or the system's pages. An empty list has none.
    let list = env::var_os(variable).filter(|list| !list.is_empty() || variable == "MANPATH");
    let mut folders: Vec<OsString> = list.iter().flat_map(env::split_paths).map(Into::into).collect();
    folders.retain(|folder| *folder != first);
    folders.insert(0, first);
    folders.join(OsStr::new(":"))
}

/// A list's entries, less the empty ones.
fn entries(variable: &str, separators: &[u8]) -> Vec<OsString> {
    let list = env::var_os(variable).unwrap_or_default();
    let entries = list.as_bytes().split(|byte| separators.contains(byte));
    entries.filter(|entry| !entry.is_empty()).map(|entry| OsStr::from_bytes(entry).to_owned()).collect()
}
