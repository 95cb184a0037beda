//! Show source: the call stack of the selected call, and the file of the chosen frame.

mod code;
mod highlight;

use std::path::Path;
use std::sync::Arc;

use egui::{Frame, Label, Panel, RichText, Ui};

use self::code::CodeView;
use self::highlight::Listing;
use super::command::{Action, Command, ViewCommand};
use super::figures::{file_name, short_name};
use super::open_trace::{Asked, OpenTrace, Waiting, readable};
use super::theme::{self, palette};
use super::widgets;
use super::worker::Latest;
use crate::model::{SiteId, printable};
use crate::query::{SourceOf, StackOf};
use crate::source::{NoSource, SourceMapping, StackFrame};

#[derive(Default)]
pub struct SourcePanel {
    stack: Asked<StackOf>,
    /// The frame that the user stepped to, and of which site.
    chosen: Option<(SiteId, usize)>,
    /// The number counts the presses of Show source, each of which reads the file afresh.
    file: Latest<(SourceOf, u32), Result<Arc<Listing>, NoSource>>,
    presses: u32,
    code: CodeView,
}

fn load(trace: &Waiting, (request, _): &(SourceOf, u32)) -> Option<Result<Arc<Listing>, NoSource>> {
    let recorded = request.frame.location.as_ref().map_or("", |location| &location.file);
    Some(trace.wait_for(request)?.map(|file| Arc::new(Listing::new(recorded, file))))
}

/// `solver.c:42`, or else the binary's name.
fn place(frame: &StackFrame) -> String {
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
        trace: &OpenTrace,
        mappings: &[SourceMapping],
        actions: &mut Vec<Action>,
    ) {
        ui.take_available_space();
        let Some(stack) = trace.ask(&mut self.stack, &StackOf(site)).answer_to(&StackOf(site)) else {
            return header(ui, "Source", "Reading debug information…", actions);
        };
        let mut current = self.chosen.filter(|(of, _)| *of == site).map_or(0, |(_, frame)| frame);
        if let Some(clicked) = call_stack(ui, stack, current) {
            (self.chosen, current) = (Some((site, clicked)), clicked);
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
        match (file, &frame.location) {
            (_, Err(reason)) | (Some(Err(reason)), _) => no_source(ui, reason, actions),
            (Some(Ok(listing)), Ok(location)) => {
                doubts(ui, listing, location.line);
                self.code.show(ui, listing, location.line, &trace.workers);
            }
            (None, _) => {}
        }
    }
}

fn call_stack(ui: &mut Ui, stack: &[StackFrame], current: usize) -> Option<usize> {
    if stack.is_empty() {
        return None;
    }
    let frame = Frame::new().fill(palette(ui).surface).inner_margin(egui::Margin::symmetric(6, 0));
    let width = (ui.available_width() * 0.2).clamp(190.0, 320.0);
    let mut clicked = None;
    Panel::left("stack").frame(frame).default_size(width).size_range(120.0..=width * 2.0).show(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 2.0;
        let (_, title) = ui.allocate_space(egui::vec2(ui.available_width(), 34.0));
        let text = RichText::new("Call stack").font(theme::bold(13.0));
        widgets::within(ui, title.shrink2(egui::vec2(8.0, 0.0)), egui::Align::Min, |ui| ui.label(text));
        egui::ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            for (number, frame) in stack.iter().enumerate() {
                let function = frame.function.as_deref().map_or("unknown function".into(), readable);
                let short = short_name(&function);
                let item = widgets::list_item(ui, &short, &place(frame), number == current);
                if (if short == function { item } else { item.on_hover_text(function) }).clicked() {
                    clicked = Some(number);
                    ui.ctx().request_repaint();
                }
            }
        });
    });
    clicked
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
