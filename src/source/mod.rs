//! From call sites to frames, and from frames to source files.

mod binary;
mod disk;
mod dwarf;
mod files;
mod names;
mod no_source;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

pub use self::files::{SourceFile, SourceMapping};
pub use self::names::demangle;
pub use self::no_source::NoSource;
use crate::model::limits::MAX_FRAMES;
use crate::model::{Definitions, Frame, KeptSources, Module, ModuleId, SiteId, SourceLine};

/// One frame of a call stack. Inlined calls have frames of their own.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StackFrame {
    /// As recorded; see [`demangle`].
    pub function: Option<String>,
    pub module: Option<Module>,
    pub location: Result<Location, NoSource>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location {
    /// The path that the compiler saw.
    pub file: String,
    pub line: u32,
}

impl Location {
    fn of(line: &SourceLine) -> Option<Self> {
        Some(Self { file: line.file.clone()?, line: line.line.filter(|&number| number > 0)? })
    }
}

impl StackFrame {
    pub fn file(&self) -> Option<&str> {
        self.location.as_ref().ok().map(|location| location.file.as_str())
    }

    /// The path of its binary, if that is a shared library.
    pub fn library(&self) -> Option<&str> {
        let path = &self.module.as_ref()?.path;
        let name = path.rsplit('/').next()?;
        (name.ends_with(".so") || name.contains(".so.")).then_some(path)
    }

    fn new(line: &SourceLine, module: Option<&Module>) -> Self {
        let binary = || module.map_or("The program", |module| &module.path).to_owned();
        Self {
            function: line.function.clone(),
            module: module.cloned(),
            location: Location::of(line).ok_or_else(|| NoSource::NoDebugInfo { binary: binary() }),
        }
    }
}

/// For each return address, its frame and those that it was inlined into. Never an empty list.
type Lines = BTreeMap<u64, Vec<SourceLine>>;

/// The sources of one trace.
///
/// A binary is opened when one of its addresses is first wanted, and closed again once all of them are
/// resolved, so rebuilding it while a window is open does no harm.
pub struct Sources {
    trace: PathBuf,
    definitions: Arc<Definitions>,
    kept: KeptSources,
    /// By module, what its binary says of the addresses for which the trace keeps no line.
    resolved: Vec<OnceLock<Result<Lines, NoSource>>>,
}

impl Sources {
    pub fn new(trace: &Path, definitions: Arc<Definitions>, kept: KeptSources) -> Self {
        let trace = std::path::absolute(trace).unwrap_or_else(|_| trace.to_owned());
        let resolved = definitions.modules.iter().map(|_| OnceLock::new()).collect();
        Self { trace, definitions, kept, resolved }
    }

    /// The frames of `site`, from the user's own call up to `main`. Empty when the site is unknown.
    pub fn stack(&self, site: SiteId) -> Vec<StackFrame> {
        let mut stack = Vec::new();
        for frame in &self.definitions[site].frames {
            match *frame {
                Frame::Line(ref line) => stack.push(StackFrame::new(line, None)),
                Frame::Address { module: id, address } => {
                    let module = Some(&self.definitions[id]);
                    match self.lines(id, address) {
                        Ok(lines) => stack.extend(lines.iter().map(|line| StackFrame::new(line, module))),
                        Err(reason) => stack.push(StackFrame {
                            function: None,
                            module: module.cloned(),
                            location: Err(reason.clone()),
                        }),
                    }
                }
            }
            // Above `main` there is only the C library, whose debug information is slow to open.
            let is_main = stack.last().is_some_and(|frame| frame.function.as_deref() == Some("main"));
            if is_main || stack.len() >= MAX_FRAMES {
                break;
            }
        }
        let own_call = stack.iter().position(|frame| !names::belongs_to_mpi(frame));
        stack.split_off(own_call.unwrap_or(0))
    }

    /// The file that `frame` lies in. A copy in the trace comes first: it cannot have changed since.
    pub fn file(&self, frame: &StackFrame, mappings: &[SourceMapping]) -> Result<SourceFile, NoSource> {
        let file = &frame.location.as_ref().map_err(NoSource::clone)?.file;
        if let Some(content) = self.kept.files.get(file) {
            return Ok(SourceFile::new(None, content, self.kept.edited.contains(file)));
        }
        let found = files::find(file, mappings, self.folder(), self.built_ns(frame))?;
        Ok(SourceFile::new(Some(found.path), &found.content, found.newer_than_binary))
    }

    /// Every site resolved, and with `with_files` their source files too: what a packed trace takes along.
    pub fn kept(&self, with_files: bool) -> KeptSources {
        let mut kept = KeptSources { lines: self.kept.lines.clone(), ..KeptSources::default() };
        let mut files = BTreeMap::new();
        for site in (0..self.definitions.sites.len() as u32).map(SiteId) {
            for frame in self.stack(site) {
                if let Ok(location) = &frame.location {
                    files.entry(location.file.clone()).or_insert(frame);
                }
            }
        }
        for (module, resolved) in self.definitions.modules.iter().zip(&self.resolved) {
            if let Some(Ok(lines)) = resolved.get() {
                kept.lines.entry(module.clone()).or_default().extend(lines.clone());
            }
        }
        if with_files {
            (kept.files, kept.edited) = (self.kept.files.clone(), self.kept.edited.clone());
            files.retain(|file, _| !kept.files.contains_key(file));
            for (file, frame) in files {
                if let Ok(found) = files::find(&file, &[], self.folder(), self.built_ns(&frame)) {
                    kept.edited.extend(found.newer_than_binary.then(|| file.clone()));
                    kept.files.insert(file, found.content);
                }
            }
        }
        kept
    }

    /// All that the trace should keep, if that is more than it keeps now.
    pub fn unkept(&self) -> Option<KeptSources> {
        let lines = self.kept(false).lines;
        (lines != self.kept.lines).then(|| KeptSources { lines, ..self.kept.clone() })
    }

    fn folder(&self) -> &Path {
        self.trace.parent().unwrap_or(&self.trace)
    }

    /// When the frame's binary was built or, failing that, a later time that is known: the end of the run.
    fn built_ns(&self, frame: &StackFrame) -> Option<i64> {
        let built = frame.module.as_ref().map(|module| module.modified_ns).filter(|&time| time != 0);
        built.or_else(|| disk::modified_ns(&self.trace.metadata().ok()?))
    }

    fn kept_lines(&self, module: ModuleId, address: u64) -> Option<&[SourceLine]> {
        let lines = self.kept.lines.get(&self.definitions[module])?.get(&address)?;
        (!lines.is_empty()).then_some(lines)
    }

    /// A kept frame without a line is looked up again, since its debug file may have turned up.
    fn lines(&self, module: ModuleId, address: u64) -> Result<&[SourceLine], &NoSource> {
        let kept = self.kept_lines(module, address);
        if let Some(lines) = kept.filter(|lines| has_location(lines)) {
            return Ok(lines);
        }
        match self.resolved[module.index()].get_or_init(|| self.resolve(module)) {
            Ok(lines) => Ok(&lines[&address]),
            Err(reason) => kept.ok_or(reason),
        }
    }

    fn resolve(&self, module: ModuleId) -> Result<Lines, NoSource> {
        let build = binary::find(&self.definitions[module], self.folder())?;
        let frames = self.definitions.sites.iter().flat_map(|site| &site.frames);
        let addresses = frames.filter_map(|frame| match *frame {
            Frame::Address { module: id, address } if id == module => Some(address),
            _ => None,
        });
        let is_open = |&address: &u64| !self.kept_lines(module, address).is_some_and(has_location);
        let addresses = addresses.filter(is_open).collect();
        let mut resolved = dwarf::resolve(&build, &addresses);
        if build.has_changed() {
            return Err(NoSource::BinaryRebuilt { binary: self.definitions[module].path.clone() });
        }
        // The binary may have been stripped of its names since they were kept.
        for (&address, lines) in resolved.iter_mut().filter(|(_, lines)| !has_location(lines)) {
            if let Some(kept) = self.kept_lines(module, address).filter(|kept| kept[0].function.is_some()) {
                *lines = kept.to_vec();
            }
        }
        Ok(resolved)
    }
}

fn has_location(lines: &[SourceLine]) -> bool {
    lines.iter().any(|line| line.file.is_some() && line.line.is_some())
}
