//! Everything that the user can ask for by name. Menus, keys, buttons and the help all read this one list.

use std::path::PathBuf;

use egui::{Key, KeyboardShortcut, Modifiers};

use super::charts::ChartKind;
use super::dialogs::{DialogKind, Purpose};
use super::export::{Export, Format};
use super::samples::Sample;
use super::settings::{Settings, ThemeChoice};
use crate::query::Towards;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Command {
    Open,
    OpenWithPicker,
    StartPage,
    Reload,
    NextTab,
    CloseTab,
    Quit,
    Theme(ThemeChoice),
    Larger,
    Smaller,
    Help,
    Compare,
    View(ViewCommand),
}

/// A command for the trace in front.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ViewCommand {
    Summary,
    Timeline,
    /// Opens the chart, or closes it.
    Chart(ChartKind),
    OpenChart(ChartKind),
    ShowSource,
    HideSource,
    SaveTimeline(Format),
    Dialog(DialogKind),
    /// Shows all function groups as one each, or none.
    MajorGroups,
    Link,
    EndComparison,
    Deselect,
    Messages,
    Collectives,
    Waits,
    CriticalPath,
    UnfoldAll,
    AllRanks,
    ZoomToSelection,
    Move(Move),
    Navigate(Navigation),
    /// Three more digits in the cells of matrices, or three fewer.
    Digits {
        more: bool,
    },
    /// By this many screens of rows.
    Scroll(f32),
}

/// A change of the time window.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Move {
    ZoomIn,
    ZoomOut,
    Back,
    Forward,
    Up,
    Reset,
    /// By this many screens.
    Pan(f64),
    ToStart,
    ToEnd,
}

/// A way to a time, an earlier view or a call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Navigation {
    History,
    GoTo,
    Find,
    /// Of the selected function.
    SameCall(Towards),
    AnyCall(Towards),
    Longest,
    FollowMessage,
}

/// What a page wants of the application, which acts on it once the frame is laid out.
pub enum Action {
    Run(Command),
    Open(PathBuf),
    OpenSample(&'static Sample),
    /// Lets the user point at the source file that was recorded under this path.
    Locate(String),
    Remember(Box<dyn Fn(&mut Settings)>),
    /// A sentence for the banner.
    Tell(String),
    /// Asks where to save this, and suggests the name.
    Save(String, Export),
}

pub struct Entry {
    pub command: Command,
    pub label: &'static str,
    pub shortcut: Option<KeyboardShortcut>,
}

pub struct Menu {
    pub title: &'static str,
    pub sections: &'static [&'static [Entry]],
}

const fn keyed(command: Command, label: &'static str, modifiers: Modifiers, key: Key) -> Entry {
    Entry { command, label, shortcut: Some(KeyboardShortcut::new(modifiers, key)) }
}

const fn view(command: ViewCommand, label: &'static str, modifiers: Modifiers, key: Key) -> Entry {
    keyed(Command::View(command), label, modifiers, key)
}

const fn moving(how: Move, label: &'static str, modifiers: Modifiers, key: Key) -> Entry {
    view(ViewCommand::Move(how), label, modifiers, key)
}

const fn unkeyed(command: ViewCommand, label: &'static str) -> Entry {
    Entry { command: Command::View(command), label, shortcut: None }
}

const fn going(how: Navigation, label: &'static str, modifiers: Modifiers, key: Key) -> Entry {
    view(ViewCommand::Navigate(how), label, modifiers, key)
}

const fn theme(choice: ThemeChoice, label: &'static str) -> Entry {
    Entry { command: Command::Theme(choice), label, shortcut: None }
}

const BARE: Modifiers = Modifiers::NONE;
const CTRL: Modifiers = Modifiers::COMMAND;
const CTRL_ALT: Modifiers = CTRL.plus(Modifiers::ALT);

pub const MENUS: &[Menu] = &[
    Menu {
        title: "File",
        sections: &[
            &[
                keyed(Command::Open, "Open…", CTRL, Key::O),
                keyed(
                    Command::OpenWithPicker,
                    "Open with built-in picker…",
                    CTRL.plus(Modifiers::SHIFT),
                    Key::O,
                ),
                keyed(Command::StartPage, "Start page", CTRL, Key::T),
            ],
            &[
                keyed(Command::Reload, "Reload trace", BARE, Key::F5),
                keyed(Command::NextTab, "Next trace", CTRL, Key::PageDown),
                keyed(Command::CloseTab, "Close trace", CTRL, Key::W),
            ],
            &[
                view(ViewCommand::SaveTimeline(Format::Png), "Save timeline as PNG…", CTRL, Key::S),
                unkeyed(ViewCommand::SaveTimeline(Format::Svg), "Save timeline as SVG…"),
            ],
            &[keyed(Command::Quit, "Quit", CTRL, Key::Q)],
        ],
    },
    Menu {
        title: "View",
        sections: &[
            &[
                view(ViewCommand::Summary, "Summary page", CTRL_ALT, Key::G),
                view(ViewCommand::Timeline, "Event timeline", CTRL_ALT, Key::E),
            ],
            &[
                view(ViewCommand::ShowSource, "Show source", BARE, Key::S),
                unkeyed(ViewCommand::Dialog(DialogKind::SkippedFrames), "Skipped frames…"),
                view(ViewCommand::Deselect, "Clear selection", BARE, Key::Escape),
            ],
            &[
                view(ViewCommand::Messages, "Messages", BARE, Key::M),
                view(ViewCommand::Collectives, "Collectives", BARE, Key::C),
                view(ViewCommand::Waits, "Shade waiting", BARE, Key::W),
                view(ViewCommand::CriticalPath, "Critical path", BARE, Key::K),
                view(ViewCommand::UnfoldAll, "Unfold all ranks", BARE, Key::E),
                view(ViewCommand::AllRanks, "All ranks on one screen", BARE, Key::A),
            ],
            &[
                theme(ThemeChoice::System, "System theme"),
                theme(ThemeChoice::Light, "Light theme"),
                theme(ThemeChoice::Dark, "Dark theme"),
            ],
            &[
                keyed(Command::Larger, "Larger text", CTRL, Key::Equals),
                keyed(Command::Smaller, "Smaller text", CTRL, Key::Minus),
            ],
        ],
    },
    Menu {
        title: "Charts",
        sections: &[
            &[
                view(ViewCommand::Chart(ChartKind::Functions), "Function profile", CTRL_ALT, Key::F),
                view(ViewCommand::Chart(ChartKind::Messages), "Message profile", CTRL_ALT, Key::M),
                view(ViewCommand::Chart(ChartKind::Collectives), "Collective profile", CTRL_ALT, Key::C),
                unkeyed(ViewCommand::Chart(ChartKind::Sizes), "Message sizes"),
                view(ViewCommand::Chart(ChartKind::Assistant), "Performance assistant", CTRL_ALT, Key::W),
            ],
            &[
                view(ViewCommand::Chart(ChartKind::Quantitative), "Quantitative timeline", CTRL_ALT, Key::Q),
                view(ViewCommand::Chart(ChartKind::Qualitative), "Qualitative timeline", CTRL_ALT, Key::Y),
                view(ViewCommand::Chart(ChartKind::Counters), "Counter timeline", CTRL_ALT, Key::N),
            ],
            &[
                view(ViewCommand::Digits { more: true }, "More digits in matrices", BARE, Key::Equals),
                view(ViewCommand::Digits { more: false }, "Fewer digits in matrices", BARE, Key::Minus),
            ],
        ],
    },
    Menu {
        title: "Navigate",
        sections: &[
            &[
                moving(Move::ZoomIn, "Zoom in", BARE, Key::I),
                moving(Move::ZoomOut, "Zoom out", BARE, Key::O),
                view(ViewCommand::ZoomToSelection, "Zoom to selection", BARE, Key::Z),
                moving(Move::Back, "Back", BARE, Key::B),
                moving(Move::Forward, "Forward", Modifiers::SHIFT, Key::B),
                moving(Move::Up, "Back to a wider view", BARE, Key::U),
                moving(Move::Reset, "Whole run", BARE, Key::R),
                going(Navigation::History, "Zoom history…", BARE, Key::H),
                going(Navigation::GoTo, "Go to a time…", BARE, Key::G),
            ],
            &[
                going(Navigation::Find, "Find a function…", CTRL, Key::F),
                going(Navigation::SameCall(Towards::Later), "Next call of the function", BARE, Key::N),
                going(Navigation::SameCall(Towards::Earlier), "Previous call of the function", BARE, Key::P),
                going(Navigation::AnyCall(Towards::Later), "Next call of any", Modifiers::SHIFT, Key::N),
                going(
                    Navigation::AnyCall(Towards::Earlier),
                    "Previous call of any",
                    Modifiers::SHIFT,
                    Key::P,
                ),
                going(Navigation::Longest, "Longest call in view", BARE, Key::L),
                going(Navigation::FollowMessage, "Follow the message", BARE, Key::F),
            ],
            &[
                moving(Move::Pan(-0.5), "Half a screen earlier", BARE, Key::ArrowLeft),
                moving(Move::Pan(0.5), "Half a screen later", BARE, Key::ArrowRight),
                moving(Move::Pan(-1.0), "A screen earlier", CTRL, Key::ArrowLeft),
                moving(Move::Pan(1.0), "A screen later", CTRL, Key::ArrowRight),
                moving(Move::ToStart, "Start of run", BARE, Key::Home),
                moving(Move::ToEnd, "End of run", BARE, Key::End),
            ],
            &[
                view(ViewCommand::Scroll(-0.5), "Scroll ranks up", BARE, Key::ArrowUp),
                view(ViewCommand::Scroll(0.5), "Scroll ranks down", BARE, Key::ArrowDown),
            ],
        ],
    },
    Menu {
        title: "Advanced",
        sections: &[
            &[
                view(
                    ViewCommand::Dialog(DialogKind::Expression(Purpose::Filter)),
                    "Filter…",
                    CTRL_ALT,
                    Key::I,
                ),
                view(ViewCommand::Dialog(DialogKind::Expression(Purpose::Tag)), "Tag…", CTRL_ALT, Key::A),
            ],
            &[
                view(ViewCommand::Dialog(DialogKind::ProcessGroups), "Process groups…", CTRL_ALT, Key::P),
                view(
                    ViewCommand::Dialog(DialogKind::FunctionGroups),
                    "Function groups and colours…",
                    CTRL_ALT,
                    Key::U,
                ),
                unkeyed(ViewCommand::MajorGroups, "Major function groups"),
            ],
            &[
                keyed(Command::Compare, "Compare…", CTRL, Key::D),
                view(ViewCommand::Link, "Link timelines", CTRL, Key::K),
                unkeyed(ViewCommand::EndComparison, "End comparison"),
            ],
        ],
    },
    Menu { title: "Help", sections: &[&[keyed(Command::Help, "Keys and mouse", BARE, Key::F1)]] },
];

impl Menu {
    pub fn entries(&self) -> impl Iterator<Item = &'static Entry> + use<> {
        self.sections.iter().copied().flatten()
    }
}

fn entries() -> impl Iterator<Item = &'static Entry> {
    MENUS.iter().flat_map(Menu::entries)
}

impl Entry {
    pub fn keys(&self, context: &egui::Context) -> String {
        let keys = self.shortcut.map(|shortcut| context.format_shortcut(&shortcut)).unwrap_or_default();
        keys.replace("Equals", "Plus")
    }
}

impl Command {
    pub fn entry(self) -> &'static Entry {
        entries().find(|entry| entry.command == self).expect("every command is in a menu")
    }

    /// The commands whose keys were pressed since the last frame, in order.
    pub fn pressed(input: &egui::InputState) -> Vec<Self> {
        let command_for = |event: &egui::Event| {
            let egui::Event::Key { mut key, mut modifiers, pressed: true, .. } = *event else { return None };
            // Plus and equals share a key, or need Shift, depending on the keyboard.
            if matches!(key, Key::Plus | Key::Equals) {
                (key, modifiers.shift) = (Key::Equals, false);
            }
            let fits =
                |keys: KeyboardShortcut| keys.logical_key == key && modifiers.matches_exact(keys.modifiers);
            entries().find(|entry| entry.shortcut.is_some_and(fits)).map(|entry| entry.command)
        };
        input.events.iter().filter_map(command_for).collect()
    }
}

/// Whether a command can be run now, and for a switch whether it is on.
#[derive(Clone, Copy)]
pub struct Status {
    pub enabled: bool,
    pub on: bool,
}

impl Status {
    pub fn enabled_if(enabled: bool) -> Self {
        Self { enabled, on: false }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_key_has_two_meanings_and_the_manual_lists_each() {
        let context = egui::Context::default();
        context.set_os(egui::os::OperatingSystem::Nix);
        let manual = include_str!("../../docs/viewing.md");
        for entry in entries().filter(|entry| entry.shortcut.is_some()) {
            assert_eq!(
                entries().filter(|other| other.shortcut == entry.shortcut).count(),
                1,
                "{}",
                entry.label
            );
            let keys = entry.keys(&context);
            assert!(manual.contains(&format!("`{keys}`")), "docs/viewing.md lacks {keys}");
        }
    }
}
