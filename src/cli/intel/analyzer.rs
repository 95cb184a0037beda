//! `traceanalyzer --cli`.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};
use clap::Parser;
use serde_json::Value;

use super::{Lacking, letters, refuse};
use crate::cli::narrowing::wrong_usage;
use crate::cli::open::{TraceArgument, ask, warn_of_problems, with_bar};
use crate::model::{Progress, Time, TimeSpan};
use crate::query::{
    Breakdown, By, Catalog, Choices, Headings, ProcessLevel, ProfileRow, Scope, Subject, Trace, Traffic,
    TrafficDetail, TrafficGrouping, TrafficProfile, Unfolded,
};
use crate::source::demangle;
use crate::write::{write_csv, write_ideal};

const LACKING: &[Lacking] = &[
    (
        &["--breakdowns"],
        "`traceanalyzer render --chart assistant --set tab=what_if` gives the imbalance diagram",
    ),
    (&["--icpf", "--simulator"], "there are no simulator plug-ins"),
    (&["--assist", "--interval", "-i"], "use `traceanalyzer diagnose`"),
    (&["--summary"], "use `traceanalyzer summary`"),
    (&["--readstats", "-S"], "use `traceanalyzer profile statistics`"),
    (&["--merge", "--sumdata"], "traces need no merging; `traceanalyzer pack` makes one file of them"),
    (&["--readcache=", "--writecache="], "`traceanalyzer index --cache-dir` puts the index elsewhere"),
];

/// Prints profiles in the layout of Intel Trace Analyzer's command line. A tick is a nanosecond.
#[derive(Parser)]
#[command(bin_name = "traceanalyzer", group = clap::ArgGroup::new("work").required(true).multiple(true))]
pub struct Arguments {
    #[arg(long, required = true, hide = true)]
    cli: bool,
    #[command(flatten)]
    trace: TraceArgument,
    /// Calls and time by process group and function group
    #[arg(long, group = "work")]
    functionprofile: bool,
    /// Messages, by default by sender and receiver
    #[arg(long, group = "work")]
    messageprofile: bool,
    /// Collective operations, by default by process and operation
    #[arg(long, group = "work")]
    collopprofile: bool,
    /// Write to -o FILE the trace as it would be on an ideal network
    #[arg(long, group = "work", requires = "dump")]
    #[arg(conflicts_with_all = ["functionprofile", "messageprofile", "collopprofile", "starttime", "endtime", "filter"])]
    ideal: bool,
    /// Make it one file, as always
    #[arg(short = 'u', requires = "ideal")]
    single: bool,
    /// Start of the interval
    #[arg(short, long, value_name = "TICKS", default_value_t = 0)]
    starttime: u64,
    /// End of the interval
    #[arg(short, long, value_name = "TICKS")]
    endtime: Option<u64>,
    /// All_Processes, All_Threads, All_Nodes, or a communicator
    #[arg(short, long, value_name = "NAME", default_value = "All_Processes")]
    tgroup: String,
    /// "Major Function Groups", "All Functions", or one group to list by function
    #[arg(short, long, value_name = "NAME", default_value = "Major Function Groups")]
    fgroup: String,
    /// Count only what this keeps
    #[arg(short = 'F', long, value_name = "EXPRESSION", default_value = "", hide_default_value = true)]
    filter: String,
    /// Write to this file
    #[arg(short = 'o', long, value_name = "FILE")]
    dump: Option<PathBuf>,
    /// The fields of the function profile
    #[arg(long, value_name = "LETTERS", default_value = "TFNEIS", value_parser = letters::among(letters::FUNCTIONS))]
    funcformat: String,
    /// The fields of the message profile
    #[arg(long, value_name = "LETTERS", default_value = "12DdIiXxAauUn")]
    #[arg(value_parser = letters::among(letters::MESSAGES))]
    messageformat: String,
    /// The fields of the collective operations profile
    #[arg(long, value_name = "LETTERS", default_value = "12DdIiXxAauUnvwyzlk")]
    #[arg(value_parser = letters::among(letters::COLLECTIVES))]
    collopformat: String,
    /// What field 1 of the message profile is
    #[arg(long, value_name = "GROUPING", default_value = "sender", value_parser = grouping(Traffic::Messages))]
    messagefirst: TrafficGrouping,
    /// What its field 2 is
    #[arg(long, value_name = "GROUPING", default_value = "receiver", value_parser = grouping(Traffic::Messages))]
    messagesecond: TrafficGrouping,
    /// What field 1 of the collective operations profile is
    #[arg(long, value_name = "GROUPING", default_value = "process", value_parser = grouping(Traffic::Collectives))]
    collopfirst: TrafficGrouping,
    /// What its field 2 is
    #[arg(long, value_name = "GROUPING", default_value = "operation", value_parser = grouping(Traffic::Collectives))]
    collopsecond: TrafficGrouping,
    /// Use the index, as always
    #[arg(short, long)]
    readcache: bool,
    /// Build the index, as always
    #[arg(short, long, group = "work")]
    writecache: bool,
    /// The same; the index has every resolution
    #[arg(short = 'c', long, value_name = "RESOLUTION", group = "work")]
    buildcache: Option<u64>,
}

fn grouping(traffic: Traffic) -> impl Fn(&str) -> Result<TrafficGrouping, String> + Clone {
    let bare = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    move |text| {
        let known = traffic.groupings().iter().copied();
        let names = known.clone().map(|by| bare(by.label())).collect::<Vec<_>>().join(", ");
        known
            .into_iter()
            .find(|by| bare(by.label()) == bare(text))
            .ok_or(format!("the groupings are {names}"))
    }
}

pub fn run(command_line: &[OsString]) -> anyhow::Result<()> {
    refuse(command_line, LACKING);
    let mut arguments = Arguments::parse_from(command_line);
    let time = |ticks: u64| Time(ticks.min(TimeSpan::ALL.end.0 as u64) as i64);
    let window = TimeSpan::new(time(arguments.starttime), time(arguments.endtime.unwrap_or(u64::MAX)));
    if window.is_empty() {
        wrong_usage("the interval must end after it starts");
    }
    let to_file = arguments.dump.take().filter(|path| path != Path::new("-"));
    if arguments.ideal && to_file.is_none() {
        wrong_usage("a trace cannot go to standard output; name a file");
    }
    let trace = std::mem::take(&mut arguments.trace).open()?;
    warn_of_problems(&trace);
    if let Some(file) = to_file.as_ref().filter(|_| arguments.ideal) {
        let progress = &Progress::default();
        return with_bar(progress, || write_ideal(&trace, file, progress));
    }
    let scope = Scope::new(trace.catalog(), arguments.choices(trace.catalog()));
    let report = Report { trace: &trace, window, scope: scope.unwrap_or_else(|error| wrong_usage(error)) };

    let mut profiles = Vec::new();
    if arguments.functionprofile {
        profiles.push(report.functions(&arguments.tgroup, &arguments.funcformat)?);
    }
    if arguments.messageprofile {
        let by = [arguments.messagefirst, arguments.messagesecond];
        profiles.push(report.traffic(Traffic::Messages, by, &arguments.messageformat)?);
    }
    if arguments.collopprofile {
        let by = [arguments.collopfirst, arguments.collopsecond];
        profiles.push(report.traffic(Traffic::Collectives, by, &arguments.collopformat)?);
    }
    let out: Box<dyn Write> = match to_file.filter(|_| !profiles.is_empty()) {
        Some(path) => Box::new(create(&path)?),
        None => Box::new(io::stdout().lock()),
    };
    Ok(write_csv(out, b';', &[""; 0], profiles.into_iter().flatten())?)
}

/// Scripts expect their last report to be replaced, but a slip must not cost a trace, even one that does not open.
fn create(path: &Path) -> anyhow::Result<File> {
    const TEXT_OF_TRACES: [&str; 4] = ["prot", "prv", "pcf", "row"];
    let is_text = || {
        let mut start = Vec::new();
        let read = File::open(path).and_then(|file| file.take(4096).read_to_end(&mut start));
        read.is_ok() && start.iter().all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace())
    };
    let has_their_ending =
        path.extension().is_some_and(|it| TEXT_OF_TRACES.iter().any(|ending| it == *ending));
    let may_go = !path.is_file() || is_text() && !has_their_ending && crate::read::open(path).is_err();
    ensure!(
        may_go,
        "{} belongs to a trace, or is no earlier report; name another file to write",
        path.display()
    );
    File::create(path).with_context(|| format!("cannot write {}", path.display()))
}

impl Arguments {
    fn choices(&self, catalog: &Catalog) -> Choices {
        const BY_NAME: &str = "groups go by name here, since Intel's ids exist only within its viewer";
        let (definitions, mut choices) = (&catalog.definitions, Choices::default());
        choices.filter = self.filter.clone();
        choices.processes.level = match self.tgroup.as_str() {
            "All_Processes" => ProcessLevel::Ranks,
            "All_Threads" => ProcessLevel::Threads,
            "All_Nodes" => ProcessLevel::Nodes,
            name => match definitions
                .communicators_named(name)
                .min_by_key(|&id| definitions.communicator_number(id))
            {
                Some(id) => ProcessLevel::Communicator(definitions.communicator_name(id)),
                None => wrong_usage(format!(
                    "--tgroup takes All_Processes, All_Threads, All_Nodes or a communicator; {BY_NAME}"
                )),
            },
        };
        if self.fgroup != "All Functions" {
            choices.functions.collapse_all(definitions);
            if self.fgroup != "Major Function Groups" && !choices.functions.collapsed.remove(&self.fgroup) {
                wrong_usage(format!(
                    "--fgroup takes \"Major Function Groups\", \"All Functions\" or a group such as MPI; {BY_NAME}"
                ));
            }
        }
        choices
    }
}

struct Report<'a> {
    trace: &'a Trace,
    window: TimeSpan,
    scope: Arc<Scope>,
}

/// Intel's word for a rank.
fn process_name(name: &str) -> String {
    name.strip_prefix("Rank ")
        .map_or(name.to_owned(), |rest| format!("Process {}", rest.replace("→ Rank ", "→ Process ")))
}

/// A line takes far more memory than its figures, so each is made as it is written.
type Lines<'a> = Box<dyn Iterator<Item = Vec<Value>> + 'a>;

impl Report<'_> {
    /// The whole group's lines, then those of each member; each by falling self time.
    fn functions<'a>(&'a self, whole_name: &'a str, letters: &'a str) -> anyhow::Result<Lines<'a>> {
        let (scope, definitions) = (&self.scope, &self.trace.catalog().definitions);
        let rows = |by| {
            let request =
                Breakdown { window: self.window, scope: scope.clone(), by, counts_processes: false };
            ask(self.trace, &request).map(|profile| profile.rows)
        };
        let (whole, each) = (rows(By::Function)?, rows(By::ProcessGroup(Unfolded::ALL))?);
        let group_of = |row: &ProfileRow| match each[row.parent? as usize].subject {
            Subject::Processes(group) => Some(group),
            _ => None,
        };
        let named = whole.iter().chain(&each).filter_map(|row| {
            Some((
                group_of(row),
                demangle(scope.functions.name(row.subject.function()?, definitions)),
                row.totals,
            ))
        });
        let mut named: Vec<_> = named.collect();
        named.sort_by(|a, b| (a.0, b.2.self_time, &a.1).cmp(&(b.0, a.2.self_time, &b.1)));
        let all_members = scope.processes.groups.iter().map(|group| group.ranks.len()).sum();
        let lines = named.into_iter().map(move |(group, function, totals)| {
            let group = group.map(|group| &scope.processes[group]);
            let name = group.map_or(whole_name.to_owned(), |group| process_name(&group.name));
            let members = group.map_or(all_members, |group| group.ranks.len());
            letters
                .chars()
                .map(|letter| letters::of_function(letter, (&name, members), &function, &totals))
                .collect()
        });
        Ok(Box::new(lines))
    }

    fn traffic<'a>(
        &self,
        traffic: Traffic,
        by: [TrafficGrouping; 2],
        letters: &'a str,
    ) -> anyhow::Result<Lines<'a>> {
        // Under the major groups, every operation would be called MPI.
        let choices = Choices { functions: Default::default(), ..self.scope.choices.clone() };
        let (catalog, scope) = (self.trace.catalog(), Scope::new(self.trace.catalog(), choices)?);
        let mut request = TrafficProfile::new(traffic, by, self.window, catalog, scope);
        if letters::need_extremes(letters) {
            request.detail = TrafficDetail::Extremes;
        }
        let label = |headings: &Headings, key: u64| match headings.by {
            TrafficGrouping::Tag | TrafficGrouping::Volume => key.into(),
            by if by.is_by_function() => headings.name(key).into(),
            _ => process_name(&headings.name(key)).into(),
        };
        let matrix = ask(self.trace, &request)?;
        let lines =
            matrix.keyed().map(|(keys, figures)| (keys, figures.clone())).collect::<Vec<_>>().into_iter();
        let lines = lines.map(move |(keys, figures)| {
            let labels = [0, 1].map(|axis| label(&request.axes[axis].headings, keys[axis]));
            letters.chars().map(|letter| letters::of_traffic(letter, &labels, &figures)).collect()
        });
        Ok(Box::new(lines))
    }
}
