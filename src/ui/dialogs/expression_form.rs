//! A form that writes a filter or tag expression.

use std::collections::BTreeSet;

use egui::Ui;

use super::function_list::FunctionList;
use super::{Purpose, field};
use crate::model::printable;
use crate::query::quoted;
use crate::ui::focus::{Focus, toggle};

/// A field's name, its predicate and its hint.
type Field = (&'static str, &'static str, &'static str);

struct Class {
    tab: &'static str,
    keyword: &'static str,
    fields: &'static [Field],
}

const RANKS: &str = "0, 4:7, 8::2, or a node’s or group’s name";
const COMMUNICATORS: Field = ("Communicators", "comm", "MPI_COMM_WORLD, or a number");
const BYTES: Field = ("Bytes", "volume", "1024: for that many or more");
const DURATION: Field = ("Duration", "duration", "10us:2ms");

const CLASSES: [Class; 3] = [
    Class { tab: "Functions", keyword: "funcfilter", fields: &[("Start time", "start", "1.5s:2s")] },
    Class {
        tab: "Messages",
        keyword: "p2pfilter",
        fields: &[
            ("Senders", "sender", RANKS),
            ("Receivers", "receiver", RANKS),
            ("Tags", "tag", "7, 100:199"),
            COMMUNICATORS,
            BYTES,
            DURATION,
        ],
    },
    Class {
        tab: "Collectives",
        keyword: "collfilter",
        fields: &[
            ("Operations", "type", "MPI_Allreduce, MPI_*cast"),
            ("Roots", "root", RANKS),
            COMMUNICATORS,
            BYTES,
            DURATION,
        ],
    },
];

#[derive(Clone, Copy, Default, PartialEq)]
enum Mode {
    /// With no field filled in, the class is not mentioned.
    #[default]
    Matching,
    Others,
    Nothing,
    Everything,
}

#[derive(Clone, Default, PartialEq)]
pub struct Entries {
    modes: [Mode; 3],
    fields: [[String; 6]; 3],
    functions: BTreeSet<String>,
    ranks: String,
}

#[derive(Default)]
pub struct Form {
    pub entries: Entries,
    /// A position in [`CLASSES`], or after them the processes.
    tab: usize,
    list: FunctionList,
}

impl Entries {
    pub fn expression(&self) -> String {
        let test = |predicate: &str, list: &str| {
            Some(list.trim()).filter(|list| !list.is_empty()).map(|list| format!("{predicate}({list})"))
        };
        let part = |(position, class): (usize, &Class)| {
            let names: Vec<_> =
                self.functions.iter().filter(|_| position == 0).map(|name| quoted(name)).collect();
            let filled =
                class.fields.iter().zip(&self.fields[position]).map(|(field, list)| test(field.1, list));
            let tests: Vec<_> =
                std::iter::once(test("fg", &names.join(", "))).chain(filled).flatten().collect();
            let own = match self.modes[position] {
                Mode::Nothing => return Some(format!("{}(NONE)", class.keyword)),
                Mode::Everything => Some("ALL".into()),
                _ if tests.is_empty() => None,
                Mode::Matching => Some(tests.join(" && ")),
                Mode::Others if tests.len() == 1 => Some(format!("!{}", tests[0])),
                Mode::Others => Some(format!("!({})", tests.join(" && "))),
            };
            let all: Vec<_> = own.into_iter().chain(test("tg", &self.ranks)).collect();
            test(class.keyword, &all.join(" && "))
        };
        CLASSES.iter().enumerate().filter_map(part).collect::<Vec<_>>().join(" # ")
    }
}

impl Form {
    pub fn show(&mut self, ui: &mut Ui, purpose: Purpose, focus: &Focus) {
        ui.horizontal(|ui| {
            for (position, tab) in CLASSES.iter().map(|class| class.tab).chain(["Processes"]).enumerate() {
                ui.selectable_value(&mut self.tab, position, tab).accessible_name(format!("{tab} tab"));
            }
        });
        // All tabs are as high, so that the dialog holds still.
        ui.allocate_ui([ui.available_width(), 275.0].into(), |ui| {
            ui.set_min_height(275.0);
            let Some(class) = CLASSES.get(self.tab) else {
                labelled(ui, ("Ranks", "", RANKS), &mut self.entries.ranks);
                ui.weak("Applies to these ranks’ calls and collectives, and to messages from or to them.");
                return;
            };
            let (verb, last) = match purpose {
                Purpose::Filter => ("Keep", (Mode::Nothing, "none")),
                Purpose::Tag => ("Tag", (Mode::Everything, "all")),
            };
            ui.horizontal(|ui| {
                for (mode, text) in [(Mode::Matching, "those that match"), (Mode::Others, "all others"), last]
                {
                    ui.radio_value(&mut self.entries.modes[self.tab], mode, format!("{verb} {text}"));
                }
            });
            if self.entries.modes[self.tab] == last.0 {
                ui.disable();
            }
            if self.tab == 0 {
                self.functions(ui, focus);
            }
            for (&one, text) in class.fields.iter().zip(&mut self.entries.fields[self.tab]) {
                labelled(ui, one, text);
            }
        });
    }

    fn functions(&mut self, ui: &mut Ui, focus: &Focus) {
        let chosen = &mut self.entries.functions;
        let mut tick = |ui: &mut Ui, name: &str, shown: &str| {
            if ui.checkbox(&mut chosen.contains(name), shown).changed() {
                toggle(chosen, name.into());
            }
        };
        ui.horizontal_wrapped(|ui| {
            for group in &focus.scope.functions.groups {
                tick(ui, &group.name, &format!("Group {}", printable(&group.name)));
            }
        });
        self.list.show(ui, &focus.trace, |ui, function| {
            tick(ui, &focus.trace.catalog.definitions[function].name, focus.trace.name(function))
        });
    }
}

fn labelled(ui: &mut Ui, (name, _, hint): Field, text: &mut String) {
    ui.horizontal(|ui| {
        let (_, rect) = ui.allocate_space([110.0, 26.0].into());
        ui.painter().text(
            rect.left_center(),
            egui::Align2::LEFT_CENTER,
            name,
            crate::ui::theme::BODY,
            ui.visuals().text_color(),
        );
        field(ui, name, text, hint, ui.available_width());
    });
}
