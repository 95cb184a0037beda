//! Hands a trace's declarations to the registry, and keeps the model's id for each of the file's.

use std::sync::atomic::AtomicU64;

use rustc_hash::FxHashMap;

use super::declarations::{Declarations, DeclaredFrame, Willy};
use crate::model::{
    Communicator, CommunicatorId, Counter, CounterId, Frame, FunctionId, Rank, Registry, Site, SiteId,
    SourceLine, ThreadId, TimeClass,
};

pub struct KnownCommunicator {
    pub id: CommunicatorId,
    /// Empty if they make no sense.
    pub members: Vec<Rank>,
    /// How many collectives have been read on it.
    pub collectives: AtomicU64,
}

pub struct Tables {
    /// By rank.
    pub main_threads: Vec<ThreadId>,
    pub functions: FxHashMap<u64, FunctionId>,
    pub sites: FxHashMap<u64, SiteId>,
    pub communicators: FxHashMap<u64, KnownCommunicator>,
    pub counters: FxHashMap<u64, CounterId>,
}

impl Tables {
    pub fn register(declared: &Declarations, registry: &Registry) -> Self {
        let main_threads: Vec<_> =
            (0..registry.rank_count()).map(|rank| registry.thread(Rank(rank), 0)).collect();
        name_processes(declared, registry);
        for info in &declared.infos {
            let (label, text) = label_info(info.trim());
            registry.note(label, text);
        }
        let function = |(&id, &(name, class)): (&u64, &(u64, u64))| {
            let group = declared.string(*declared.class_names.get(&class)?)?;
            Some((id, register_function(registry, declared.string(name)?, group)))
        };
        let counter = |(&id, (name, unit)): (&u64, &(u64, String))| {
            Some((id, registry.counter(Counter { name: declared.string(*name)?.into(), unit: unit.clone() })))
        };
        let sites = declared.sites.iter().take_while(|_| registry.check().is_ok());
        Self {
            main_threads,
            functions: declared.functions.iter().filter_map(function).collect(),
            sites: sites.map(|(&id, of)| (id, registry.site(site(declared, of)))).collect(),
            communicators: communicators(declared, registry),
            counters: declared.counters.iter().filter_map(counter).collect(),
        }
    }
}

/// The rank and thread that `willy` stands for, if the run had that rank.
pub fn thread_of(registry: &Registry, willy: Willy) -> Option<(Rank, ThreadId)> {
    let (rank, number) = willy.thread()?;
    let rank = registry.rank(rank)?;
    Some((rank, registry.thread(rank, number)))
}

pub fn register_function(registry: &Registry, name: &str, group: &str) -> FunctionId {
    // Subclasses are spelled `MPI:IO`.
    let class = match group.split(':').next() {
        Some("MPI") => TimeClass::Mpi,
        Some("OpenMP" | "OMP") => TimeClass::OpenMp,
        Some("VT_API") if name == "TRACE_OFF" => return FunctionId::NOT_RECORDED,
        Some("VT_API") => TimeClass::Overhead,
        _ => TimeClass::Useful,
    };
    // Intel's list of collectives has `MPI_Reduce_Scatter` where C has `MPI_Reduce_scatter`.
    match name.split_at_checked("MPI_X".len()) {
        Some((start, rest)) if class == TimeClass::Mpi && start.starts_with("MPI_") => {
            registry.function(&format!("{start}{}", rest.to_ascii_lowercase()), group, class)
        }
        _ => registry.function(name, group, class),
    }
}

fn name_processes(declared: &Declarations, registry: &Registry) {
    for (willy, &host) in &declared.hosts {
        let rank = willy.thread().and_then(|(rank, _)| registry.rank(rank));
        if let (Some(rank), Some(host)) = (rank, declared.string(host)) {
            registry.set_host(rank, host);
        }
    }
    for (&willy, &name) in &declared.willy_names {
        if let (Some((_, thread)), Some(name)) = (thread_of(registry, willy), declared.string(name)) {
            registry.name_thread(thread, name);
        }
    }
}

fn label_info(info: &str) -> (&'static str, &str) {
    match info.strip_prefix("$I_MPI_CMD=") {
        Some(command) => ("Command", command),
        None if info.contains("Trace Collector") => ("Collector", info),
        None => ("Note", info),
    }
}

fn site(declared: &Declarations, frames: &[DeclaredFrame]) -> Site {
    let known = |text: Option<&str>| text.filter(|text| !matches!(*text, "" | "unknown")).map(str::to_owned);
    let lines = frames.iter().map(|frame| SourceLine {
        function: known(declared.string(frame.symbol)),
        file: known(declared.source_files.get(&frame.file).map(String::as_str)),
        line: Some(frame.line).filter(|&line| line > 0),
    });
    Site { frames: lines.filter(|line| *line != SourceLine::default()).map(Frame::Line).collect() }
}

fn communicators(declared: &Declarations, registry: &Registry) -> FxHashMap<u64, KnownCommunicator> {
    let mut known = FxHashMap::default();
    // A run of 12 bytes can stand for any number of members.
    for (&key, communicator) in declared.communicators.iter().take_while(|_| registry.check().is_ok()) {
        let member = |willy: Willy| registry.rank(willy.thread()?.0);
        let runs = Some(&communicator.members).filter(|runs| runs.len() <= declared.ranks);
        let mut members: Vec<_> = runs.iter().flat_map(|runs| runs.iter()).map_while(member).collect();
        let id = registry.communicator(key);
        let definition = Communicator {
            name: communicator.name.clone(),
            members: members.clone(),
            first_group: communicator.left_size.filter(|&left| (1..members.len()).contains(&(left as usize))),
        };
        registry.define_communicator(id, definition);
        // Dropped only now, so that the work of listing them counts against the limit too.
        if members.len() as u64 != communicator.members.len() {
            members = Vec::new();
            let name = communicator.name.clone();
            registry.define_communicator(id, Communicator { name, ..Communicator::default() });
        }
        known.insert(key, KnownCommunicator { id, members, collectives: AtomicU64::new(0) });
    }
    known
}
