//! The step that the Summary's figures call for.

use egui::Ui;

use super::command::{Action, Command, ViewCommand};
use super::figures::percent;

use super::widgets;
use crate::model::{Definitions, Nanos, printable};
use crate::query::Summary;

pub fn show(ui: &mut Ui, summary: &Summary, definitions: &Definitions, actions: &mut Vec<Action>) {
    let share = percent(summary.mpi.share_of(summary.total()));
    let look_at_nodes = summary.total() > Nanos::ZERO && !summary.is_mpi_bound();
    let time = if summary.not_recorded > Nanos::ZERO { "the recorded time" } else { "the time" };
    let advice = if summary.total() == Nanos::ZERO {
        "This trace holds no calls. The timeline shows whatever else was recorded.".into()
    } else if look_at_nodes {
        format!(
            "MPI takes only {share} of {time}, so the gain lies in the code between the calls. Profile that on the node:"
        )
    } else {
        format!(
            "MPI takes {share} of {time}. The timeline shows which ranks wait, for whom, and at which line."
        )
    };
    let text = |ui: &mut Ui| {
        ui.vertical(|ui| {
            ui.spacing_mut().item_spacing.y = 4.0;
            ui.heading("Next step");
            ui.label(advice);
        });
    };
    let button = if look_at_nodes { widgets::secondary_button } else { widgets::primary_button };
    let sides = egui::Sides::new().height(40.0).spacing(24.0).shrink_left().wrap();
    if sides.show(ui, text, |ui| button(ui, "Continue to the timeline")).1.clicked() {
        actions.push(Action::Run(Command::View(ViewCommand::Timeline)));
    }
    if look_at_nodes {
        let recorded =
            definitions.notes.iter().find(|(label, _)| label == "Command").map(|(_, text)| text.as_str());
        for (tool, command) in profiler_commands(recorded, summary.ranks, summary.nodes) {
            widgets::copyable(ui, &command, &format!("Copy the {tool} command"));
        }
    }
}

/// The recorded command is split into words and quoted anew, so that no trace can slip in a second command.
fn profiler_commands(recorded: Option<&str>, ranks: u32, nodes: u32) -> [(&'static str, String); 2] {
    let words =
        recorded.map(printable).map(|line| shlex::split(&line).unwrap_or_else(|| vec![line.into_owned()]));
    let mut words = words.filter(|words| !words.is_empty()).unwrap_or_else(|| vec!["./program".into()]);
    // Intel's traces record the whole launch, ours the program alone.
    let launcher = words[0].rsplit('/').next().unwrap_or_default();
    let launched = ["mpirun", "mpiexec", "srun"].iter().any(|name| launcher.starts_with(name));
    words.retain(|word| !(launched && word == "-trace"));
    let line = shlex::try_join(words.iter().map(String::as_str)).expect("printable text holds no NUL");
    let (perf, vtune) = ("perf record -g", "vtune -collect hotspots -r vtune-results");
    let [perf, vtune] = if launched {
        [perf, vtune].map(|tool| format!("{tool} -- {line}"))
    } else if nodes <= 1 {
        [perf, vtune].map(|tool| format!("{tool} -- mpirun -n {ranks} {line}"))
    } else {
        let own_file = format!("sh -c '{perf} -o perf.$(hostname).$$.data -- \"$@\"' sh");
        [own_file, format!("{vtune} --")].map(|tool| format!("mpirun -n {ranks} {tool} {line}"))
    };
    [("perf", perf), ("VTune", vtune)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recorded_command_stays_one_command() {
        let perf = |recorded| profiler_commands(Some(recorded), 4, 1)[0].1.clone();
        assert_eq!(perf("./lmp -in 'my input'"), "perf record -g -- mpirun -n 4 ./lmp -in 'my input'");
        assert_eq!(perf("./a; touch $(x)"), "perf record -g -- mpirun -n 4 './a;' touch '$(x)'");
        assert_eq!(perf("mpirun -trace -np 2 ./a"), "perf record -g -- mpirun -np 2 ./a");
        assert!(!perf("./a 'open\ntouch x").contains('\n'));
    }
}
