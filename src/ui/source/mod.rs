//! Show source: the call stack of the selected call, and the file of the chosen frame.

mod code;
mod highlight;
mod margin;
mod stack;
mod wrapper;

use std::path::Path;
use std::sync::Arc;

use egui::{Frame, Label, Panel, RichText, Ui};

use self::code::CodeView;
use self::highlight::Listing;
use self::margin::Margin;
pub use self::wrapper::WrapperHint;
use super::command::{Action, Command, ViewCommand};
use super::figures::file_name;
use super::focus::Focus;
use super::open_trace::{Asked, Waiting};
use super::theme::{self, palette};
use super::widgets;
use super::worker::Latest;
use crate::model::{SiteId, printable};
use crate::query::{MpiTimeByLine, SourceOf, StackOf};
use crate::source::{NoSource, SourceFile, SourceMapping, StackFrame};

#[derive(Default)]
pub struct SourcePanel {
    stack: Asked<StackOf>,
    /// The frame that the user stepped to, and from which frame of which site.
    chosen: Option<((SiteId, usize), usize)>,
    /// The number counts the presses of Show source, each of which reads the file afresh.
    file: Latest<(SourceOf, u32), Result<Arc<Listing>, NoSource>>,
    presses: u32,
    code: CodeView,
    times: Asked<MpiTimeByLine>,
    pub wrapper: WrapperHint,
}

fn load(trace: &Waiting, (request, _): &(SourceOf, u32)) -> Option<Result<Arc<Listing>, NoSource>> {
    let recorded = request.frame.location.as_ref().map_or("", |location| &location.file);
    // For a remote trace the mappings were tried there, but Locate finds files here.
    let here = |reason| {
        trace
            .is_remote()
            .then(|| SourceFile::mapped(&request.frame, &request.mappings))
            .flatten()
            .ok_or(reason)
    };
    Some(trace.wait_for(request)?.or_else(here).map(|file| Arc::new(Listing::new(recorded, file))))
}

/// `solver.c:42`, or else the binary's name.
pub fn place(frame: &StackFrame) -> String {
    match (&frame.location, &frame.module) {
        (Ok(location), _) => format!("{}:{}", file_name(Path::new(&location.file)), location.line),
        (Err(_), Some(module)) => file_name(Path::new(&module.path)),
        (Err(_), None) => "no source".into(),
    }
}

impl SourcePanel {
    pub fn return_to_line(&mut self) {
        self.chosen = None;
        self.presses += 1;
    }

    pub fn show(
        &mut self,
        ui: &mut Ui,
        site: SiteId,
        focus: &mut Focus,
        mappings: &[SourceMapping],
        actions: &mut Vec<Action>,
    ) {
        ui.take_available_space();
        let trace = focus.trace.clone();
        let Some(stack) = trace.ask(&mut self.stack, &StackOf(site)).answer_to(&StackOf(site)) else {
            return header(ui, "Source", "Reading debug information…", actions);
        };
        let start = (site, focus.scope.choices.skipped.caller(stack));
        let mut current = self.chosen.filter(|(from, _)| *from == start).map_or(start.1, |(_, frame)| frame);
        if let Some(clicked) = stack::show(ui, stack, current, focus) {
            (self.chosen, current) = (Some((start, clicked)), clicked);
        }
        let Some(frame) = stack.get(current) else {
            header(ui, "Source", "", actions);
            return no_source(ui, &NoSource::NotRecorded, actions);
        };

        let question = (SourceOf { frame: frame.clone(), mappings: mappings.to_vec() }, self.presses);
        let file = trace.derive(&mut self.file, &question, load).answer_to(&question);
        let origin = match file {
            Some(Ok(listing)) => {
                listing.path.as_ref().map_or("copy kept in the trace".into(), |path| path.to_string_lossy())
            }
            _ => "".into(),
        };
        header(ui, &place(frame), &printable(&origin), actions);
        self.wrapper.show(ui, &stack[start.1], focus);
        match (file, &frame.location) {
            (_, Err(reason)) | (Some(Err(reason)), _) => no_source(ui, reason, actions),
            (Some(Ok(listing)), Ok(location)) => {
                doubts(ui, listing, location.line);
                let margin = Margin::ask(&mut self.times, &location.file, focus);
                self.code.show(ui, listing, location.line, margin, &trace.workers);
            }
            (None, _) => {}
        }
    }
}

fn header(ui: &mut Ui, title: &str, remark: &str, actions: &mut Vec<Action>) {
    Panel::top("file")
        .frame(widgets::bar_frame(palette(ui).surface).inner_margin(egui::Margin::symmetric(12, 5)))
        .show(ui, |ui| {
            let name = |ui: &mut Ui| {
                ui.label(RichText::new(title).font(theme::bold(13.0)));
                widgets::caption(ui, remark);
            };
            let sides = egui::Sides::new().shrink_left().truncate();
            if sides.show(ui, name, |ui| widgets::close_button(ui, "Close source")).1.clicked() {
                actions.push(Action::Run(Command::View(ViewCommand::HideSource)));
            }
        });
}

fn doubts(ui: &mut Ui, listing: &Listing, line: u32) {
    let text = if line as usize > listing.lines.len() {
        format!("This file has no line {line}, so it is not the one that the program was built from.")
    } else if listing.newer_than_binary {
        "This file is newer than the program that ran, so its lines may have shifted.".into()
    } else {
        return;
    };
    Frame::new().inner_margin(6).show(ui, |ui| widgets::warning(ui, &text));
}

fn no_source(ui: &mut Ui, reason: &NoSource, actions: &mut Vec<Action>) {
    egui::ScrollArea::vertical().auto_shrink(false).content_margin(18).show(ui, |ui| {
        ui.set_max_width(ui.available_width().min(680.0));
        ui.add(
            Label::new(RichText::new(printable(&reason.to_string())).font(theme::bold(13.0)))
                .selectable(true),
        );
        ui.add(Label::new(reason.remedy()).selectable(true));
        ui.add_space(6.0);
        if let NoSource::SourceMoved { file } = reason
            && widgets::primary_button(ui, "Locate…").clicked()
        {
            actions.push(Action::Locate(file.clone()));
        }
    });
}
