//! From whatever path a user gives to the trace that it stands for, or to the reason why there is none.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::intel::{self, IntelTrace};
use super::native::{self, NativeTrace};
use super::otf2;
use super::paraver::{self, ParaverTrace};
use super::wording::name_files;
use super::{ReadError, Reader};
use crate::disk;
use crate::disk::paths::{beside, file_name, folder_of, list};

type Opened = Result<Box<dyn Reader>, ReadError>;

/// What a file's first bytes say it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Content {
    Native,
    Intel,
    Otf2,
    Paraver,
    Archive,
    Empty,
    Unknown,
}

/// Opens the trace at `path`, telling its format by content.
///
/// `path` may also be one of the trace's other files, or a folder with one trace in it.
pub fn open(path: &Path) -> Opened {
    match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            Err(ReadError::unreadable(path, format!("does not exist{}", suggestion(path))))
        }
        Err(error) => Err(ReadError::io(path)(error)),
        Ok(about) if about.is_dir() => open_file(&only_trace_in(path)?),
        Ok(about) if about.is_file() => open_file(path),
        Ok(_) => Err(ReadError::unreadable(path, "is a pipe or a device; a trace has to be a file")),
    }
}

fn open_file(path: &Path) -> Opened {
    let path = &through_lone_link(path);
    let content = sniff(path).map_err(ReadError::io(path))?;
    let cause = match content {
        Content::Native => return Ok(Box::new(NativeTrace::open(path)?)),
        Content::Intel => return Ok(Box::new(IntelTrace::open(path)?)),
        Content::Otf2 => return Ok(Box::new(otf2::Archive::open(path)?)),
        Content::Paraver => return Ok(Box::new(ParaverTrace::open(path)?)),
        Content::Archive => "is compressed or an archive; unpack it first".to_owned(),
        Content::Empty | Content::Unknown => match open_owner(path) {
            Some(opened) => return opened,
            None if content == Content::Empty => "is empty".to_owned(),
            None if intel::is_named_single(path) => intel::single_file_advice(path, "is no trace, or is"),
            None => format!("is not a trace in a format that can be read{}", suggestion(path)),
        },
    };
    Err(ReadError::unreadable(path, cause))
}

fn sniff(path: &Path) -> io::Result<Content> {
    let start = disk::first_bytes(path, 512)?;
    Ok(match &start[..] {
        [] => Content::Empty,
        _ if trace_format::Header::decode(&start) != Err(trace_format::Error::Foreign) => Content::Native,
        _ if start.starts_with(intel::MAGIC) => Content::Intel,
        _ if otf2::is_anchor(&start) => Content::Otf2,
        _ if paraver::is_trace(path) => Content::Paraver,
        // Too little of it is left to tell, and unpacking would not help.
        [0x1F, 0x8B, ..] if file_name(path).ends_with(".prv.gz") => Content::Paraver,
        [0x1F, 0x8B, ..]
        | [b'P', b'K', 3, 4, ..]
        | [b'B', b'Z', b'h', ..]
        | [0xFD, b'7', b'z', b'X', b'Z', ..]
        | [0x28, 0xB5, 0x2F, 0xFD, ..] => Content::Archive,
        _ if start.get(257..262) == Some(b"ustar") => Content::Archive,
        _ => Content::Unknown,
    })
}

/// Opens the trace that `path` is a part of. Parts have no header, so their names must tell.
fn open_owner(path: &Path) -> Option<Opened> {
    if let Some(main_file) = native::main_file_of(path) {
        return Some(main_file.and_then(|main_file| open_file(&main_file)));
    }
    let is_otf2 = |anchor: &PathBuf| sniff(anchor).is_ok_and(|content| content == Content::Otf2);
    if let Some(anchor) = otf2::anchors_of(path).into_iter().find(is_otf2) {
        return Some(open_file(&anchor));
    }
    if let Some(traces) = paraver::traces_of(path) {
        let missing = || format!("is named as a part of {}, which is missing", file_name(&traces[0]));
        return Some(match traces.iter().find(|trace| trace.is_file()) {
            Some(trace) => open_file(trace),
            None => Err(ReadError::unreadable(path, missing())),
        });
    }
    let is_intel = |index: &PathBuf| sniff(index).is_ok_and(|content| content == Content::Intel);
    let extension = path.extension()?;
    if extension == "prot" {
        let indexes = ["stf", "single.stf"].map(|ending| path.with_extension(ending));
        return indexes.into_iter().find(is_intel).map(|index| open_file(&index));
    }
    let component = if extension == "anc" { path.with_extension("") } else { path.to_owned() };
    let shorter = |path: &PathBuf| path.extension().map(|_| path.with_extension(""));
    let mut indexes = std::iter::successors(shorter(&component), shorter);
    if let Some(index) = indexes.clone().find(is_intel) {
        let opened = open_file(&index);
        let is_foreign = opened.as_ref().is_ok_and(|trace| !trace.files().contains(&component));
        return (!is_foreign).then_some(opened);
    }
    let index = indexes.find(|index| index.extension().is_some_and(|end| end == "stf") && !index.exists())?;
    let cause = format!("is named as a part of {}, which is missing", file_name(&index));
    Some(Err(ReadError::unreadable(path, cause)))
}

fn only_trace_in(folder: &Path) -> Result<PathBuf, ReadError> {
    let has_trace_name = |path: &PathBuf| {
        [".stf", ".otf2", ".prv", ".prv.gz"].iter().any(|ending| file_name(path).ends_with(ending))
            && !file_name(path).starts_with('.')
            && path.is_file()
    };
    let mut traces = list(folder).map_err(ReadError::io(folder))?;
    traces.retain(has_trace_name);
    let cause = match &traces[..] {
        [only] => return Ok(only.clone()),
        // The folder of an OTF2 archive's event files lies beside its anchor.
        [] => match folder.canonicalize().map(|folder| beside(&folder, "otf2")) {
            Ok(anchor) if anchor.is_file() => return Ok(anchor),
            _ => "is a folder with no trace in it".to_owned(),
        },
        _ => {
            format!("holds several traces, so name one: {}", name_files(traces.iter().map(PathBuf::as_path)))
        }
    };
    Err(ReadError::unreadable(folder, cause))
}

/// People give the program's name, or what they passed to `record -o`.
fn suggestion(path: &Path) -> String {
    let trace = beside(path, "stf");
    if trace.is_file() { format!("; did you mean {}?", trace.display()) } else { String::new() }
}

/// A link to a trace's main file stands for its target, unless the other files are linked beside it too.
fn through_lone_link(path: &Path) -> PathBuf {
    let prefix = format!("{}.", file_name(path));
    let has_company =
        || list(folder_of(path)).is_ok_and(|all| all.iter().any(|f| file_name(f).starts_with(&prefix)));
    let has_labels = || paraver::label_files(path).iter().any(|file| file.is_file());
    let target = (path.is_symlink() && !has_company() && !has_labels()).then(|| path.canonicalize().ok());
    target.flatten().unwrap_or_else(|| path.to_owned())
}
