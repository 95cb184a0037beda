//! The model's counterparts of the format's types, which stay apart so that the model is free to change.

use trace_format as format;

use crate::model::limits::shortened;
use crate::model::{
    Direction, Module, Nanos, Rank, Registry, SourceLine, Statistic, TimeClass, TransferKind,
};

pub fn module(format::Module { path, mut build_id, size, modified_ns }: format::Module) -> Module {
    // Linkers write 8 to 32 bytes, and each frame that is shown carries a copy.
    build_id.truncate(1024);
    Module { path: shortened(path).into_owned(), build_id, size, modified_ns }
}

pub fn source_line(format::SourceLine { function, file, line }: format::SourceLine) -> SourceLine {
    let [function, file] = [function, file].map(|name| Some(shortened(name?).into_owned()));
    SourceLine { function, file, line }
}

pub fn class(class: format::Class) -> TimeClass {
    match class {
        format::Class::Useful => TimeClass::Useful,
        format::Class::Mpi => TimeClass::Mpi,
        format::Class::OpenMp => TimeClass::OpenMp,
        format::Class::Overhead => TimeClass::Overhead,
    }
}

pub fn direction(direction: format::Direction) -> Direction {
    match direction {
        format::Direction::Send => Direction::Send,
        format::Direction::Receive => Direction::Receive,
    }
}

pub fn transfer_kind(kind: format::TransferKind) -> TransferKind {
    match kind {
        format::TransferKind::Put => TransferKind::Put,
        format::TransferKind::Get => TransferKind::Get,
        format::TransferKind::FileWrite => TransferKind::FileWrite,
        format::TransferKind::FileRead => TransferKind::FileRead,
    }
}

pub fn statistic(rank: Rank, totals: &format::FunctionTotals, registry: &Registry) -> Statistic {
    let nanos = |nanos: u64| Nanos(nanos.min(i64::MAX as u64) as i64);
    Statistic {
        rank,
        function: registry.function(&totals.name, &totals.group, class(totals.class)),
        calls: totals.calls,
        self_time: nanos(totals.self_ns),
        total_time: nanos(totals.total_ns),
    }
}
