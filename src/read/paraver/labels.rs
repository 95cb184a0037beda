//! Names: those of states and events from the `.pcf` file, and those of nodes and threads from the `.row` file.

use std::io;
use std::path::Path;

use rustc_hash::FxHashMap;

use super::text::Lines;
use crate::model::limits::shortened;

type Names = FxHashMap<u64, String>;

#[derive(Default)]
pub struct Labels {
    states: Names,
    /// Each event type's name, and its place in `values`: the types of one block share their values.
    types: FxHashMap<u64, (String, usize)>,
    values: Vec<Names>,
    nodes: Vec<String>,
    threads: Vec<String>,
}

#[derive(Clone, Copy)]
enum Section {
    States,
    Types,
    Values,
    Other,
}

fn each_line(path: &Path, mut take: impl FnMut(&str)) -> io::Result<()> {
    let mut lines = Lines::open(path)?;
    while let Some(line) = lines.next()? {
        take(&shortened(String::from_utf8_lossy(line.text)));
    }
    Ok(())
}

fn numbered(line: &str) -> Option<(u64, &str)> {
    let (number, rest) = line.split_once([' ', '\t'])?;
    Some((number.parse().ok()?, rest.trim_start()))
}

impl Labels {
    pub fn read_pcf(&mut self, path: &Path) -> io::Result<()> {
        let mut section = Section::Other;
        each_line(path, |line| match (line, section, numbered(line)) {
            ("STATES", ..) => section = Section::States,
            ("EVENT_TYPE", ..) => {
                section = Section::Types;
                self.values.push(Names::default());
            }
            ("VALUES", Section::Types, _) => section = Section::Values,
            (_, Section::States, Some((state, name))) => _ = self.states.insert(state, name.to_owned()),
            (_, Section::Types, Some((_colour, rest))) => {
                let table = self.values.len() - 1;
                self.types.extend(numbered(rest).map(|(kind, name)| (kind, (name.to_owned(), table))));
            }
            (_, Section::Values, Some((value, name))) => {
                self.values.last_mut().expect("a block is open").insert(value, name.to_owned());
            }
            _ if line.starts_with(char::is_uppercase) && !line.contains(' ') => section = Section::Other,
            _ => {}
        })?;
        if self.states.is_empty() && self.types.is_empty() { Err(no_names()) } else { Ok(()) }
    }

    pub fn read_row(&mut self, path: &Path) -> io::Result<()> {
        let mut level = None;
        each_line(path, |line| match (line.strip_prefix("LEVEL "), level.as_deref()) {
            (Some(heading), _) => level = heading.split_whitespace().next().map(str::to_owned),
            (None, Some("NODE")) => self.nodes.push(line.to_owned()),
            (None, Some("THREAD")) => self.threads.push(line.to_owned()),
            _ => {}
        })?;
        level.map(drop).ok_or_else(no_names)
    }

    pub fn state(&self, state: u64) -> Option<&str> {
        self.states.get(&state).map(String::as_str)
    }

    pub fn event_type(&self, event_type: u64) -> Option<&str> {
        self.types.get(&event_type).map(|(name, _)| name.as_str())
    }

    /// Extrae shortens a long name, and adds the whole of it in brackets.
    pub fn value(&self, event_type: u64, value: u64) -> Option<&str> {
        let label = self.values[self.types.get(&event_type)?.1].get(&value)?;
        let whole = label.strip_suffix(']').and_then(|label| Some(label.split_once(" [")?.1));
        // `f() [clone .part.0]` is a name as GCC gives it.
        Some(whole.filter(|whole| !whole.starts_with("clone ")).unwrap_or(label))
    }

    /// `node` counts from 1.
    pub fn node(&self, node: u32) -> Option<&str> {
        self.nodes.get(node.checked_sub(1)? as usize).map(String::as_str).filter(|name| !name.is_empty())
    }

    /// `position` counts all threads of all tasks. A name such as `THREAD 1.2.1` says nothing new.
    pub fn thread(&self, position: u64) -> Option<&str> {
        let name = self.threads.get(usize::try_from(position).ok()?)?;
        (!name.starts_with("THREAD ")).then_some(name)
    }
}

fn no_names() -> io::Error {
    io::Error::other("it holds no names")
}

/// The file and line in `71 (solver.f90, app)`, or in later versions' `src/solver.f90:71, app`.
pub fn file_and_line(label: &str) -> Option<(&str, u32)> {
    fn without_module(text: &str) -> &str {
        text.rsplit_once(", ").map_or(text, |(rest, _)| rest)
    }
    let older = numbered(label)
        .and_then(|(line, rest)| Some((without_module(rest.strip_prefix('(')?.strip_suffix(')')?), line)));
    let (file, line) = older.or_else(|| {
        let (file, line) = without_module(label).rsplit_once(':')?;
        Some((file, line.parse().ok()?))
    })?;
    Some((file, u32::try_from(line).ok().filter(|&line| line > 0)?))
}
