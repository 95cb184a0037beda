//! The pieces that details are made of. Each can also be written down, for Copy.

use std::ops::Range;

use egui::{Label, RichText, Ui};

use crate::model::{Count, SiteId};
use crate::query::StackOf;
use crate::source::StackFrame;
use crate::ui::command::ViewCommand;
use crate::ui::focus::Focus;
use crate::ui::open_trace::Asked;
use crate::ui::source::WrapperHint;
use crate::ui::{clipboard, theme, widgets};

/// Long enough to tell C++ names apart; the rest is in the tooltip.
const LONGEST_TITLE: usize = 110;
const TALLEST_LIST: f32 = 170.0;

pub struct Sheet<'a> {
    pub focus: &'a mut Focus,
    wrapper: &'a mut WrapperHint,
    /// Lines of tab-separated cells, in the frame that copies.
    copy: Option<String>,
    is_copy_wanted: bool,
}

impl<'a> Sheet<'a> {
    pub fn new(focus: &'a mut Focus, wrapper: &'a mut WrapperHint, is_copying: bool) -> Self {
        Self { focus, wrapper, copy: is_copying.then(String::new), is_copy_wanted: false }
    }

    /// Returns whether the next sheet is to be copied.
    pub fn finish(self, ui: &Ui) -> bool {
        if let Some(text) = self.copy {
            clipboard::copy(ui, &text);
        }
        if self.is_copy_wanted {
            ui.ctx().request_repaint();
        }
        self.is_copy_wanted
    }

    /// `line` is called only while copying.
    pub fn note(&mut self, line: impl FnOnce(&Focus) -> String) {
        if let Some(copy) = &mut self.copy {
            copy.push_str(&line(self.focus));
            copy.push('\n');
        }
    }

    pub fn title(&mut self, ui: &mut Ui, subject: &str) {
        self.note(|_| subject.into());
        let short: String = subject.chars().take(LONGEST_TITLE).collect();
        let text = format!("Details on {short}{}", if short == subject { "" } else { "…" });
        let (_, close) = egui::Sides::new().height(20.0).spacing(2.0).shrink_left().wrap().show(
            ui,
            |ui| {
                let label = ui.add(Label::new(RichText::new(text).font(theme::bold(13.0))).selectable(true));
                (short != subject).then(|| label.on_hover_text(subject))
            },
            |ui| widgets::close_button(ui, "Close details"),
        );
        if close.clicked() {
            self.focus.run(ViewCommand::Deselect);
        }
        ui.add_space(4.0);
    }

    pub fn section(&mut self, ui: &mut Ui, title: &str) {
        self.linked_section(ui, title, None);
    }

    /// Returns whether `link`, which stands beside the title, was clicked.
    pub fn linked_section(&mut self, ui: &mut Ui, title: &str, link: Option<&str>) -> bool {
        self.note(|_| format!("\n{title}"));
        ui.add(egui::Separator::default().spacing(14.0));
        let title = |ui: &mut Ui| ui.label(RichText::new(title).font(theme::bold(13.0)));
        let link = |ui: &mut Ui| link.is_some_and(|text| ui.link(text).clicked());
        egui::Sides::new().height(18.0).shrink_left().truncate().show(ui, title, link).1
    }

    pub fn fact(&mut self, ui: &mut Ui, name: &str, value: impl ToString) {
        let value = value.to_string();
        self.note(|_| format!("{name}\t{value}"));
        widgets::fact(ui, name, value);
    }

    /// A fact whose value is a link. Returns whether that was clicked.
    pub fn link(&mut self, ui: &mut Ui, name: &str, value: &str, hint: &str) -> bool {
        self.note(|_| format!("{name}\t{value}"));
        let link = |ui: &mut Ui| ui.link(value).on_hover_text(hint).clicked();
        egui::Sides::new().height(18.0).shrink_right().truncate().show(ui, |ui| ui.weak(name), link).1
    }

    /// Show source, where there is a `site`; Zoom; and Copy.
    pub fn buttons(&mut self, ui: &mut Ui, site: Option<SiteId>) {
        ui.add_space(6.0);
        ui.horizontal_wrapped(|ui| {
            ui.spacing_mut().item_spacing.x = 6.0;
            if let Some(site) = site
                && widgets::primary_button(ui, "Show source").clicked()
            {
                self.focus.show_source(site);
            }
            if widgets::secondary_button(ui, "Zoom").on_hover_text("Zoom to selection (Z)").clicked() {
                self.focus.run(ViewCommand::ZoomToSelection);
            }
            let copy = widgets::secondary_button(ui, "Copy").on_hover_text("Copy these details as text");
            self.is_copy_wanted = copy.clicked();
        });
    }

    /// The frame that stands for `site`, once that is known.
    pub fn caller(&self, stack: &mut Asked<StackOf>, site: SiteId) -> Option<StackFrame> {
        let stack = self.focus.trace.ask(stack, &StackOf(site)).answer_to(&StackOf(site))?;
        stack.get(self.focus.scope.choices.skipped.caller(stack)).cloned()
    }

    pub fn wrapper_hint(&mut self, ui: &mut Ui, caller: Option<&StackFrame>) {
        if let Some(caller) = caller {
            self.wrapper.show(ui, caller, self.focus);
        }
    }

    pub fn hidden(&self, ui: &mut Ui, what: &str) {
        widgets::warning(ui, &format!("The filter or the process groups leave out {what}."));
    }

    /// A list of which only the rows in view cost anything. `text` is an item as it is copied.
    pub fn list<T>(
        &mut self,
        ui: &mut Ui,
        (name, height): (&str, f32),
        items: &[T],
        text: impl Fn(&T, &Focus) -> String,
        mut row: impl FnMut(&mut Ui, &T, &mut Focus),
    ) {
        if self.copy.is_some() {
            items.iter().for_each(|item| self.note(|focus| text(item, focus)));
        }
        let tall = (height * items.len() as f32).min(TALLEST_LIST);
        // A list of another length is another list, and starts at its top.
        let area = egui::ScrollArea::vertical().id_salt((name, items.len()));
        let rows = |ui: &mut Ui, rows: Range<usize>| {
            for number in rows {
                let (_, rect) = ui.allocate_space(egui::vec2(ui.available_width(), height));
                let cell = egui::UiBuilder::new().id_salt(number).max_rect(rect);
                row(&mut ui.new_child(cell), &items[number], self.focus);
            }
        };
        ui.scope(|ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Truncate);
            area.max_height(tall).min_scrolled_height(tall).show_rows(ui, height, items.len(), rows)
        });
    }

    /// For a list that holds only the first of `count` items.
    pub fn unlisted(&mut self, ui: &mut Ui, count: u64, listed: usize) {
        if count > listed as u64 {
            let text = format!("and {} more", Count(count - listed as u64));
            ui.weak(&text);
            self.note(|_| text);
        }
    }
}

/// The cells of a table's row: a name, and two figures.
pub fn cells(row: egui::Rect) -> [(egui::Rect, egui::Align); 3] {
    let row = row.with_min_x(row.left() + 4.0).with_max_x(row.right() - 10.0);
    let (rest, last) = row.split_left_right_at_x(row.right() - 68.0);
    let (name, middle) = rest.split_left_right_at_x(rest.right() - 68.0);
    [(name, egui::Align::Min), (middle, egui::Align::Max), (last, egui::Align::Max)]
}
