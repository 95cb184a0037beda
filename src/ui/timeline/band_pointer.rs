//! The pointer on merged ranks: the tooltip, clicks, and the context menu.

use std::ops::Range;
use std::sync::Arc;

use egui::{Button, Response, RichText, Ui};

use super::bands::{Cell, Look};
use super::describe;
use crate::query::{ProcessGroup, Scope};
use crate::ui::focus::Focus;
use crate::ui::selection::Selected;
use crate::ui::{clipboard, theme};

/// A band may merge hundreds of nodes.
const MOST_FAMILIES: usize = 4;

#[derive(Clone)]
pub struct BandSpot {
    pub scope: Arc<Scope>,
    pub groups: Range<u32>,
    pub name: String,
    pub cell: Option<Cell>,
}

#[derive(Default)]
pub struct BandPointer {
    /// What the menu was opened on.
    menu: Option<BandSpot>,
}

impl BandPointer {
    /// Returns the process groups that the user wants to see apart.
    pub fn follow(
        &mut self,
        response: &Response,
        spot: Option<BandSpot>,
        focus: &mut Focus,
    ) -> Option<Range<u32>> {
        if response.secondary_clicked() {
            self.menu = spot.clone();
        }
        if let Some(spot) = self.menu.take().filter(|spot| spot.scope == focus.scope) {
            let mut separates = false;
            response.context_menu(|ui| separates = spot.entries(ui, focus));
            let groups = separates.then(|| spot.groups.clone());
            self.menu = response.context_menu_opened().then_some(spot);
            return groups;
        }
        let spot = spot?;
        describe(response, |ui| spot.tooltip(ui));
        // The second click of two would be on some other band.
        (response.clicked() && !response.double_clicked()).then_some(spot.groups)
    }
}

impl BandSpot {
    fn members(&self) -> &[ProcessGroup] {
        &self.scope.processes.groups[self.groups.start as usize..self.groups.end as usize]
    }

    fn figures(&self) -> Option<String> {
        let shares = self.cell?.shares;
        let mean = shares.mean()? * 100.0;
        let [least, most] = [shares.least, shares.most].map(|share| f32::from(share) / 2.55);
        Some(match shares.ranks {
            1 => format!("{mean:.0}% MPI"),
            _ => format!("{mean:.0}% MPI on average; least {least:.0}%, most {most:.0}%"),
        })
    }

    fn tooltip(&self, ui: &mut Ui) {
        ui.label(RichText::new(&self.name).font(theme::bold(13.0)));
        let Some(Cell { shares, look, .. }) = self.cell else { return };
        if let Some(figures) = self.figures() {
            ui.label(figures);
            let members: usize = self.members().iter().map(|group| group.ranks.len()).sum();
            if (shares.ranks as usize) < members {
                ui.weak(format!("Recorded here: {} of these {members}", shares.ranks));
            }
        }
        match look {
            Look::OutlierOutsideMpi => ui.weak("At least one rank works on while most are in MPI."),
            Look::OutlierInMpi => ui.weak("At least one rank is in MPI while most are not."),
            Look::NotRecorded => ui.label("Not recorded"),
            Look::NoData => ui.label("No data"),
            Look::Mean(_) | Look::Blank => return,
        };
    }

    /// Returns whether the band is to be separated.
    fn entries(&self, ui: &mut Ui, focus: &mut Focus) -> bool {
        let separates = ui.button(format!("Zoom to {}", self.name)).clicked();
        let figures = self.figures();
        let mut is_clicked = |text| ui.add_enabled(figures.is_some(), Button::new(text)).clicked();
        let (wants_details, wants_copy) = (is_clicked("Details"), is_clicked("Copy"));
        if let Some(Cell { span, .. }) = self.cell.filter(|_| wants_details) {
            let threads = self.members().iter().flat_map(|group| group.leading_threads(&focus.trace.catalog));
            focus.selection.set(Selected::Merged { threads: threads.collect(), span });
        }
        if let Some(figures) = figures.filter(|_| wants_copy) {
            clipboard::copy(ui, &format!("{} · {figures}", self.name));
        }
        let mut families: Vec<_> = self.members().iter().filter_map(|group| group.family.as_ref()).collect();
        families.dedup();
        if (1..=MOST_FAMILIES).contains(&families.len()) {
            ui.separator();
            families.into_iter().for_each(|name| focus.family_menu(ui, name.clone()));
        }
        separates
    }
}
