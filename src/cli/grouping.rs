//! The options that do what the window's dialogs for groups and colours do.

use clap::ValueEnum;

use crate::model::Definitions;
use crate::query::{Choices, FunctionGrouping, OwnGroups, ProcessLevel, Scope, ShownFunctions};
use crate::ui::{OwnColours, readable};

#[derive(clap::Args)]
#[command(next_help_heading = "Groups and colours")]
pub struct Grouping {
    /// What a row stands for
    #[arg(long, default_value = "ranks", conflicts_with_all = ["communicator", "process_group"])]
    rows: Rows,
    /// A row for each member of this communicator
    #[arg(long, value_name = "NAME", conflicts_with = "process_group")]
    communicator: Option<String>,
    /// A row for these ranks together, such as 'Solver=0:63, 128'
    #[arg(long, value_name = "NAME=RANKS", value_parser = group)]
    process_group: Vec<(String, String)>,
    /// Show this node or process group as its ranks
    #[arg(long, value_name = "NAME")]
    ungroup: Vec<String>,
    /// A function group of your own, such as 'Waits=MPI_Wait*, MPI_Test*'
    #[arg(long, value_name = "NAME=FUNCTIONS", value_parser = group)]
    function_group: Vec<(String, String)>,
    /// Show this function group as one
    #[arg(long, value_name = "GROUP")]
    as_one: Vec<String>,
    /// Show each function group, such as MPI, as one
    #[arg(long)]
    major_groups: bool,
    /// The colour of a function or a function group, such as 'MPI_Wait=#e69f00'
    #[arg(long, alias = "color", value_name = "NAME=#RRGGBB", value_parser = colour)]
    colour: Vec<(String, [u8; 3])>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Rows {
    Ranks,
    Threads,
    Nodes,
}

fn group(text: &str) -> Result<(String, String), &'static str> {
    let (name, members) = text.split_once('=').ok_or("write the name, an = and the members")?;
    Ok((name.into(), members.into()))
}

fn colour(text: &str) -> Result<(String, [u8; 3]), &'static str> {
    let parts = text.rsplit_once('=').and_then(|(name, code)| {
        let colour = egui::Color32::from_hex(&format!("#{}", code.trim().trim_start_matches('#'))).ok()?;
        colour.is_opaque().then(|| (name.trim().into(), [colour.r(), colour.g(), colour.b()]))
    });
    parts.ok_or("write a name and a colour, such as MPI_Wait=#e69f00")
}

impl Grouping {
    /// Process groups go by the first of `runs`.
    pub fn choose(&self, runs: &[&Definitions], choices: &mut Choices) -> Result<(), String> {
        let Choices { processes, functions, .. } = choices;
        processes.own = OwnGroups(self.process_group.clone()).of_ranks(runs[0])?;
        processes.ungrouped = self.ungroup.iter().cloned().collect();
        processes.level = match (&self.communicator, self.rows) {
            (Some(name), _) => ProcessLevel::Communicator(communicator_named(runs, name)?),
            _ if !processes.own.is_empty() => ProcessLevel::Own,
            (_, Rows::Ranks) => ProcessLevel::Ranks,
            (_, Rows::Threads) => ProcessLevel::Threads,
            (_, Rows::Nodes) => ProcessLevel::Nodes,
        };
        functions.own = OwnGroups(self.function_group.clone()).of_functions()?;
        functions.collapsed = self.as_one.iter().cloned().collect();
        if self.major_groups {
            runs.iter().for_each(|definitions| functions.collapse_all(definitions));
        }
        Ok(())
    }

    /// Refuses a name that means nothing in any of the runs, since it is likely mistyped.
    pub fn check(&self, runs: &[(&Definitions, &Scope)]) -> Result<(), String> {
        let unfolded = |&(definitions, scope): &(&Definitions, &Scope)| {
            let own = scope.choices.functions.own.clone();
            ShownFunctions::new(definitions, &FunctionGrouping { own, ..FunctionGrouping::default() })
        };
        let unfolded: Vec<_> = runs.iter().map(unfolded).collect();
        let has_group = |name: &str| unfolded.iter().any(|functions| functions.has_group(name));
        let shows_group = |name: &str| {
            runs.iter().any(|(_, scope)| scope.functions.groups.iter().any(|it| it.name == name))
        };
        let has_function = |name: &str| {
            let mut functions = runs.iter().flat_map(|(definitions, _)| &definitions.functions);
            functions.any(|function| readable(&function.name) == name)
        };
        let has_family = |name: &str| {
            let mut groups = runs.iter().flat_map(|(_, scope)| &scope.processes.groups);
            groups.any(|group| group.family.as_deref() == Some(name))
        };
        let mut own = self.function_group.iter().map(|(name, _)| name.trim());
        if let Some(name) = self.ungroup.iter().find(|name| !has_family(name)) {
            Err(format!("no row is a node or a process group named {name}"))
        } else if let Some(name) = own.find(|name| !has_group(name)) {
            Err(format!("{name} holds none of the trace's functions"))
        } else if let Some(name) = self.as_one.iter().find(|name| !has_group(name)) {
            Err(format!("the trace has no function group named {name}"))
        } else if let Some((name, _)) =
            self.colour.iter().find(|(it, _)| !shows_group(it) && !has_function(it))
        {
            Err(format!("the picture has no function or function group named {name}"))
        } else {
            Ok(())
        }
    }

    pub fn colours(&self) -> OwnColours {
        self.colour.iter().cloned().collect()
    }
}

fn communicator_named(runs: &[&Definitions], name: &str) -> Result<String, String> {
    let definitions = runs[0];
    let mut names: Vec<_> =
        definitions.communicators_named(name).take(4).map(|id| definitions.communicator_name(id)).collect();
    match names.len() {
        0 => Err(format!("the trace has no communicator named {name}")),
        1 if runs.iter().any(|run| run.communicators_named(&names[0]).next().is_none()) => {
            Err(format!("the second trace has no communicator {}", names[0]))
        }
        1 => Ok(names.remove(0)),
        _ => Err(format!(
            "several communicators are named {name}; write one in full, such as '{}'",
            names.join("' or '")
        )),
    }
}
