//! Takes out of a trace's records what tells of the machine and the account that it was recorded on.

use std::collections::{BTreeMap, BTreeSet};

use trace_format::{Definition, Frame, Header, Kept, RankRecord, SourceLine};

#[derive(Default)]
pub struct Disguise {
    /// Numbered in the order in which they were learned.
    hosts: BTreeMap<String, usize>,
    clocks: BTreeMap<u64, u64>,
    paths: BTreeMap<String, String>,
    /// How many paths end in each file name.
    namesakes: BTreeMap<String, u32>,
    /// The hosts' names without their domains, in lower case.
    short_hosts: BTreeSet<String>,
}

impl Disguise {
    /// Call it for every host first, since any note may name any of them.
    pub fn learn_host(&mut self, host: &str) -> usize {
        self.short_hosts.extend(words(host).next());
        let next = self.hosts.len();
        *self.hosts.entry(host.to_owned()).or_insert(next)
    }

    pub fn header(&mut self, header: &mut Header) {
        header.program = last_component(&header.program).to_owned();
        header.notes.retain(|(label, text)| self.is_harmless(label, text));
    }

    /// Returns whether to keep the record.
    pub fn rank_record(&mut self, record: &mut RankRecord) -> bool {
        match record {
            RankRecord::Start(start) => {
                let next = self.clocks.len() as u64;
                start.clock = *self.clocks.entry(start.clock).or_insert(next);
                start.host = format!("node{}", self.learn_host(&start.host));
                start.pid = 0;
                true
            }
            RankRecord::Note { label, text } => self.is_harmless(label, text),
            RankRecord::Clock(_)
            | RankRecord::Sync(_)
            | RankRecord::End { .. }
            | RankRecord::Totals(_)
            | RankRecord::Worker { .. }
            | RankRecord::Omitted { .. }
            | RankRecord::Stuck { .. } => true,
        }
    }

    pub fn definition(&mut self, definition: &mut Definition) {
        match definition {
            Definition::Module { module, .. } => self.path(&mut module.path),
            Definition::Site { frames, .. } => {
                for frame in frames {
                    if let Frame::Line(line) = frame {
                        self.line(line);
                    }
                }
            }
            // Programs name these after `MPI_Get_processor_name`.
            Definition::Thread { name, .. }
            | Definition::Communicator { communicator: trace_format::Communicator { name, .. }, .. } => {
                if self.names_host(name) {
                    name.clear();
                }
            }
            Definition::Function { .. } | Definition::Counter { .. } => {}
            Definition::Signature { .. } | Definition::TypeUse(_) => {}
        }
    }

    pub fn kept(&mut self, kept: &mut Kept) {
        match kept {
            Kept::File { path, .. } | Kept::Edited { path } => self.path(path),
            Kept::Lines { module, addresses } => {
                self.path(&mut module.path);
                addresses.iter_mut().flat_map(|(_, lines)| lines).for_each(|line| self.line(line));
            }
        }
    }

    fn line(&mut self, line: &mut SourceLine) {
        line.file.iter_mut().for_each(|file| self.path(file));
    }

    /// Files of the same name must stay apart, so the second `util.c` becomes `2/util.c`.
    fn path(&mut self, path: &mut String) {
        let short = self.paths.entry(std::mem::take(path)).or_insert_with_key(|path| {
            let name = last_component(path);
            let count = self.namesakes.entry(name.to_owned()).or_default();
            *count += 1;
            if *count == 1 { name.to_owned() } else { format!("{count}/{name}") }
        });
        path.clone_from(short);
    }

    /// A command's arguments can be anything, and so can the value of a variable.
    fn is_harmless(&self, label: &str, text: &str) -> bool {
        let is_private =
            ["command", "environment", "user"].iter().any(|it| label.to_lowercase().contains(it));
        let is_variable = label.contains('_');
        let is_revealing =
            |text: &str| text.contains(['/', '\\', '=', '$', '~', '@']) || self.names_host(text);
        !(is_private || is_variable || is_revealing(label) || is_revealing(text))
    }

    fn names_host(&self, text: &str) -> bool {
        words(text).any(|word| self.short_hosts.contains(&word))
    }
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric() && c != '-')
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
}

fn last_component(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or_default()
}
