//! Builds programs, and notes the stack with which they call `probe`, as a trace would.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use object::Object;
use traceanalyzer::model::{Definitions, Frame, KeptSources, Module, Registry, Site, SiteId};
use traceanalyzer::source::{NoSource, Sources, StackFrame, demangle};

use crate::common::{Scratch, line_of, project_file};

pub fn program(name: &str) -> PathBuf {
    project_file("tests/source/programs").join(name)
}

/// A folder with the programs' sources and `probe.o`. Traces lie in its subfolder `run`.
pub struct Workshop(pub Scratch);

impl Workshop {
    pub fn new() -> Self {
        let scratch = Scratch::new();
        for name in ["probe.c", "caller.c", "caller.cpp", "caller.f90", "caller.rs"] {
            fs::copy(program(name), scratch.join(name)).unwrap();
        }
        let workshop = Self(scratch);
        workshop.shell("mkdir run && gcc -fPIC -c probe.c");
        workshop
    }

    /// Runs `script`, which builds `app`, then runs that.
    #[track_caller]
    pub fn traced(script: &str) -> (Self, Run) {
        let workshop = Self::new();
        workshop.shell(script);
        let run = workshop.run();
        (workshop, run)
    }

    #[track_caller]
    pub fn shell(&self, script: &str) {
        self.0.run(Command::new("sh").args(["-ec", script])).succeeded();
    }

    pub fn path(&self, name: &str) -> String {
        self.0.join(name).to_str().unwrap().to_owned()
    }

    pub fn run(&self) -> Run {
        let registry = Registry::new(1);
        let printed = self.0.run(&mut Command::new(self.0.join("app"))).succeeded().stdout;
        let frames = printed.lines().map(|line| {
            let (address, path) = line.split_once(' ').unwrap();
            Frame::Address { module: registry.module(module(path)), address: address.parse().unwrap() }
        });
        let site = registry.site(Site { frames: frames.collect() });
        Run { trace: self.0.join("run/app.stf"), definitions: Arc::new(registry.finish().definitions), site }
    }

    /// Moves every line of `caller.c` down by one.
    pub fn edit(&self) {
        self.shell("sed -i '1i /* edited */' caller.c");
        self.postdate("caller.c");
    }

    /// Makes a file newer than all that was built so far, however coarse the file system's clock.
    pub fn postdate(&self, name: &str) {
        let later = SystemTime::now() + Duration::from_secs(10);
        File::open(self.0.join(name)).unwrap().set_modified(later).unwrap();
    }

    /// What a build of `caller.c` with debug information must give.
    pub fn whole_stack(&self) -> Vec<String> {
        let frame = |name| self.frame(name, "caller.c", &format!("in {name}"));
        ["inner", "outer", "main"].map(frame).into()
    }

    pub fn frame(&self, function: &str, file: &str, marker: &str) -> String {
        format!("{function} {}:{}", self.path(file), line_of(program(file), marker))
    }
}

fn module(path: &str) -> Module {
    let (bytes, metadata) = (fs::read(path).unwrap(), Path::new(path).metadata().unwrap());
    Module {
        path: path.to_owned(),
        build_id: object::File::parse(&*bytes).unwrap().build_id().unwrap().unwrap_or_default().to_vec(),
        size: metadata.len(),
        modified_ns: metadata.mtime() * 1_000_000_000 + metadata.mtime_nsec(),
    }
}

pub struct Run {
    pub trace: PathBuf,
    pub definitions: Arc<Definitions>,
    pub site: SiteId,
}

impl Run {
    pub fn sources(&self) -> Sources {
        self.sources_with(KeptSources::default())
    }

    pub fn sources_with(&self, kept: KeptSources) -> Sources {
        Sources::new(&self.trace, self.definitions.clone(), kept)
    }

    pub fn stack(&self) -> Vec<String> {
        self.sources().stack(self.site).iter().map(describe).collect()
    }

    pub fn own_call(&self) -> StackFrame {
        self.sources().stack(self.site).remove(0)
    }

    #[track_caller]
    pub fn reason(&self) -> NoSource {
        self.sources().file(&self.own_call(), &[]).unwrap_err()
    }
}

/// `function file:line`, or the function alone.
pub fn describe(frame: &StackFrame) -> String {
    let function = demangle(frame.function.as_deref().unwrap_or("?"));
    match &frame.location {
        Ok(location) => format!("{function} {}:{}", location.file, location.line),
        Err(_) => function.into_owned(),
    }
}
