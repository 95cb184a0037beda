//! The structured trace format (STF) of Intel's Trace Collector. `docs/intel-stf.md` has the layout, and
//! says which parts of it were checked against real files.

mod damage;
mod declarations;
mod events;
mod records;
mod refusals;
mod schema;
mod tables;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use damage::{Cause, Damage, Totals};
use declarations::{Clock, Declarations, Willy};
use events::DataPart;
use records::{Break, Records};
use refusals::without_definitions;
pub use refusals::{is_named_single, single_file_advice};
use schema::{Field, Kind, Schema};
use tables::Tables;

use super::{Part, ReadError, Reader};
use crate::disk::paths::{beside, file_name, folder_of, list};
use crate::model::{Rank, Registry};

pub const MAGIC: &[u8] = b"STF@";
const HEADER_BYTES: u64 = 11;

/// What a file holds, going by its declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Holds {
    Definitions,
    Calls,
    Messages,
    Collectives,
    Totals,
    Other,
}

impl Holds {
    /// The suffix decides only where the index has lost its last records, which hold the categories.
    fn of(categories: u64, suffix: &str) -> Self {
        match (categories, suffix) {
            _ if categories & 4 != 0 => Self::Calls,
            (128, _) | (0, "msg") => Self::Messages,
            (256, _) | (0, "cop") => Self::Collectives,
            (16384, _) | (0, "sts") => Self::Totals,
            (0, _) if suffix.starts_with("f.") => Self::Calls,
            _ => Self::Other,
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Definitions => "definitions",
            Self::Calls => "calls",
            Self::Messages => "messages",
            Self::Collectives => "collectives",
            Self::Totals => "totals",
            Self::Other => "records",
        }
    }
}

struct DataFile {
    number: usize,
    path: PathBuf,
    holds: Holds,
    ranks: Vec<Rank>,
}

pub struct IntelTrace {
    path: PathBuf,
    schema: Schema,
    declared: Declarations,
    clock: Clock,
    definition_files: Vec<PathBuf>,
    data_files: Vec<DataFile>,
    /// What was wrong with the index and the definitions.
    flaws: Vec<(Cause, PathBuf)>,
    /// For each thread, the number of the file with its calls.
    call_files: Mutex<BTreeMap<Willy, usize>>,
    damage: Damage,
}

impl IntelTrace {
    pub fn open(path: &Path) -> Result<Self, ReadError> {
        let mut index = Records::open(path, HEADER_BYTES, Schema::default()).map_err(ReadError::io(path))?;
        let mut declared = Declarations::default();
        let mut flaws = Vec::new();
        let index_break = declared.read(&mut index).err().map(|reason| Cause::of(reason, Holds::Definitions));
        flaws.extend(index_break.clone().map(|cause| (cause, path.to_owned())));

        let mut schema = index.schema;
        let suffixes = std::mem::take(&mut declared.definition_files);
        let definition_files: BTreeSet<_> = suffixes.iter().filter_map(|end| component(path, end)).collect();
        if !definition_files.iter().any(|file| file.exists()) {
            let cause = without_definitions(path, definition_files.first(), index_break);
            return Err(ReadError::unreadable(path, cause));
        }
        for file in &definition_files {
            let mut records = Records::open(file, 0, schema).map_err(ReadError::io(file))?;
            let outcome = declared.read(&mut records);
            flaws.extend(outcome.err().map(|reason| (Cause::of(reason, Holds::Definitions), file.clone())));
            schema = records.schema;
        }
        let Some(clock) = declared.clock().filter(|_| declared.ranks > 0) else {
            let file = definition_files.first().map(|file| file_name(file)).unwrap_or_default();
            let cause = format!("cannot be opened: its definitions, in {file}, are cut short or damaged");
            return Err(ReadError::unreadable(path, cause));
        };
        ReadError::check_ranks(path, declared.ranks)?;
        Ok(Self {
            path: path.to_owned(),
            data_files: data_files(path, &declared),
            definition_files: definition_files.into_iter().collect(),
            schema,
            declared,
            clock,
            flaws,
            call_files: Mutex::default(),
            damage: Damage::default(),
        })
    }

    /// Whether `file` may hold the calls of `willy`. A damaged id must not put a thread into two parts.
    fn claim_calls(&self, willy: Willy, file: &DataFile) -> bool {
        *self.call_files.lock().unwrap().entry(willy).or_insert(file.number) == file.number
    }

    /// What follows the index's name, and a dot, in that of `file`.
    fn suffix_of<'a>(&self, file: &'a Path) -> Option<&'a str> {
        let rest =
            file.file_name()?.as_encoded_bytes().strip_prefix(self.path.file_name()?.as_encoded_bytes())?;
        str::from_utf8(rest.strip_prefix(b".")?).ok()
    }

    fn note(&self, cause: Cause, file: &DataFile) {
        self.damage.note(cause, &file.path, file.ranks.iter().copied());
    }

    /// Zero where the collector's own totals are missing, since nothing else depends on them.
    fn written_totals(&self) -> Totals {
        let summary = |file: &DataFile| {
            let mut records = Records::open(&file.path, 0, self.schema.clone()).ok()?;
            loop {
                let record = records.next().ok()??;
                if record.kind() == Kind::EventSummary {
                    let messages = record.number(Field::Messages);
                    return Some(Totals { messages, collectives: record.number(Field::Collectives) });
                }
            }
        };
        self.data_files
            .iter()
            .filter(|file| file.holds == Holds::Totals)
            .find_map(summary)
            .unwrap_or_default()
    }
}

impl Reader for IntelTrace {
    fn path(&self) -> &Path {
        &self.path
    }

    fn files(&self) -> Vec<PathBuf> {
        let data = self.data_files.iter().map(|file| &file.path);
        [&self.path].into_iter().chain(&self.definition_files).chain(data).cloned().collect()
    }

    fn companions(&self, renamed: &Path) -> Option<Vec<[PathBuf; 2]>> {
        let declared = BTreeSet::from_iter(self.files());
        let companion = |found: PathBuf| {
            let suffix = self.suffix_of(&found)?;
            let data = suffix.strip_suffix(".anc");
            // Each rank has anchors, even where many share a file of calls.
            let is_of_rank = data
                .and_then(|data| data.strip_prefix("f.")?.parse().ok())
                .is_some_and(|rank: u64| rank < self.declared.ranks);
            let is_own = is_of_rank || declared.contains(&beside(&self.path, data.unwrap_or(suffix)));
            is_own.then(|| [&self.path, renamed].map(|index| beside(index, suffix)))
        };
        Some(list(folder_of(&self.path)).unwrap_or_default().into_iter().filter_map(companion).collect())
    }

    /// The index may declare any suffix, `bak` or `2.stf` too.
    fn may_remove(&self, companion: &Path) -> bool {
        self.suffix_of(companion).is_some_and(is_usual_suffix)
    }

    fn rank_count(&self) -> u32 {
        self.declared.ranks as u32
    }

    fn parts<'a>(&'a self, registry: &'a Registry) -> Result<Vec<Box<dyn Part + 'a>>, ReadError> {
        let tables = Arc::new(Tables::register(&self.declared, registry));
        let mut parts: Vec<Box<dyn Part>> = Vec::new();
        for file in self.data_files.iter().filter(|file| file.holds != Holds::Totals) {
            if file.holds == Holds::Calls {
                file.ranks.iter().for_each(|rank| _ = self.claim_calls(Willy(rank.0.into()), file));
            }
            match file.path.metadata() {
                Ok(about) => {
                    let (size, tables) = (about.len(), tables.clone());
                    parts.push(Box::new(DataPart { trace: self, file, size, registry, tables }));
                }
                Err(error) => self.note(Cause::of(Break::Io(error), file.holds), file),
            }
        }
        Ok(parts)
    }

    fn finish(&self, registry: &Registry) {
        for (cause, file) in &self.flaws {
            self.damage.note(cause.clone(), file, []);
        }
        for problem in self.damage.take_problems(self.written_totals()) {
            registry.report(problem);
        }
    }
}

/// `dcl`, `msg.anc`, `f.12`.
fn is_usual_suffix(suffix: &str) -> bool {
    let suffix = suffix.strip_suffix(".anc").unwrap_or(suffix);
    match suffix.split_once('.') {
        Some((kind, number)) => matches!(kind, "f" | "c") && number.parse::<u32>().is_ok(),
        None => matches!(suffix, "dcl" | "msg" | "cop" | "sts"),
    }
}

/// `None` for a suffix that would lead out of the trace's folder.
fn component(index: &Path, suffix: &str) -> Option<PathBuf> {
    (!suffix.is_empty() && !suffix.contains(['/', '\\', ':', '\0'])).then(|| beside(index, suffix))
}

fn data_files(index: &Path, declared: &Declarations) -> Vec<DataFile> {
    // Each kind of file covers each thread once. The limit keeps damaged lists from taking all memory.
    let mut budget = 64 * declared.ranks + (1 << 22);
    let mut seen = BTreeSet::new();
    let mut files = Vec::new();
    for (id, suffix) in &declared.data_files {
        let Some(path) = component(index, suffix).filter(|_| seen.insert(suffix)) else { continue };
        let coverage = declared.coverage.get(id).copied().unwrap_or_default();
        let mut ranks = Vec::new();
        if let Some(list) = declared.willy_lists.get(&coverage.willy_list).filter(|list| list.len() <= budget)
        {
            budget -= list.len();
            let numbers = list.iter().filter_map(|willy| Some(willy.thread()?.0));
            ranks.extend(numbers.filter(|&rank| u64::from(rank) < declared.ranks).map(Rank));
        }
        files.push(DataFile {
            number: files.len(),
            path,
            holds: Holds::of(coverage.categories, suffix),
            ranks,
        });
    }
    files
}
