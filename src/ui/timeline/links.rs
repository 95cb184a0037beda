//! Messages and collectives: which lines to draw across the rows.

use egui::Pos2;

use super::lines::Emphasis;
use super::target::Target;
use super::{Canvas, arrows, collectives};
use crate::model::{Count, Moment, Nanos, TimeSpan};
use crate::query::{LinksIn, ScopedArrows, ScopedCollectives};
use crate::ui::open_trace::Asked;
use crate::ui::selection::{Selected, Selection};

const MOST_ARROWS: u32 = 2000;
/// Among all collectives that are drawn.
const MOST_MEMBERS: u32 = 4096;

pub struct Links {
    pub show_messages: bool,
    pub show_collectives: bool,
    /// For all of them, and for the tagged ones.
    arrows: [Asked<ScopedArrows>; 2],
    collectives: [Asked<ScopedCollectives>; 2],
    /// Those under way when the selected one is, since thinning may drop that.
    around_selected: Asked<ScopedCollectives>,
}

#[derive(Default)]
pub struct Painted {
    pub pointed_at: Option<Target>,
    /// What was left out, such as `1 in 8 messages`.
    pub thinned: Vec<String>,
}

impl Painted {
    fn note(&mut self, one_in: u64, what: &str, emphasis: Emphasis) {
        let tagged = if emphasis == Emphasis::Tagged { "tagged " } else { "" };
        self.thinned.extend((one_in > 1).then(|| format!("1 in {} {tagged}{what}", Count(one_in))));
    }
}

impl Links {
    pub fn new() -> Self {
        Self {
            show_messages: true,
            show_collectives: true,
            arrows: Default::default(),
            collectives: Default::default(),
            around_selected: Asked::default(),
        }
    }

    /// With `pointer` comes whether it lies on a bar.
    pub(super) fn paint(&mut self, canvas: &Canvas, pointer: Option<(Pos2, bool)>) -> Painted {
        let (trace, scope, groups) = (canvas.trace, canvas.scope, canvas.rows.visible_groups());
        let (window, across) = (canvas.scale.span, (canvas.scale.screen.span() / 12.0) as u32 + 1);
        let links = |window, limit, emphasis| {
            let tagged = emphasis == Emphasis::Tagged;
            LinksIn { scope: scope.clone(), window, groups: groups.clone(), limit, tagged }
        };
        let shown = &scope.processes.groups[groups.start as usize..groups.end as usize];
        let ranks = shown.iter().map(|group| group.ranks.len() as u32).sum::<u32>().max(1);
        let layers: &[_] =
            if scope.tag.is_some() { &[Emphasis::Faded, Emphasis::Tagged] } else { &[Emphasis::Usual] };
        // An earlier answer serves through a move, but not under another filter or tag.
        let holds = |asked: &LinksIn| {
            let (then, now) = (&asked.scope.choices, &scope.choices);
            asked.scope == *scope
                || !asked.tagged && then.filter == now.filter && then.processes == now.processes
        };

        let mut painted = Painted::default();
        for (layer, &emphasis) in layers.iter().enumerate() {
            let request =
                ScopedCollectives(links(window, across.min((MOST_MEMBERS / ranks).max(8)), emphasis));
            if self.show_collectives
                && let Some((asked, answer)) = trace.ask(&mut self.collectives[layer], &request).last()
                && holds(&asked.0)
            {
                painted.note(answer.one_in, "collectives", emphasis);
                let found = collectives::paint(canvas, answer, emphasis, pointer);
                painted.pointed_at = found.cloned().map(Target::Collective).or(painted.pointed_at);
            }
            let limit = across.saturating_mul(groups.len().max(2) as u32).min(MOST_ARROWS);
            let request = ScopedArrows(links(window, limit, emphasis));
            if self.show_messages
                && let Some((asked, answer)) = trace.ask(&mut self.arrows[layer], &request).last()
                && holds(&asked.0)
            {
                painted.note(answer.one_in, "messages", emphasis);
                let found = arrows::paint(canvas, answer, emphasis, pointer);
                painted.pointed_at = found.map(Target::Message).or(painted.pointed_at);
            }
        }

        match &painted.pointed_at {
            Some(Target::Message(message)) => arrows::single_out(canvas, message, false),
            Some(Target::Collective(members)) => collectives::single_out(canvas, members, false),
            _ => {}
        }
        match canvas.selection.get() {
            Some(Selected::Message(message)) => arrows::single_out(canvas, message, true),
            Some(&Selected::Collective { id, span }) => {
                let instant = TimeSpan::new(span.start, span.start + Nanos(1));
                let request = ScopedCollectives(links(instant, MOST_MEMBERS, Emphasis::Usual));
                let answer = trace.ask(&mut self.around_selected, &request).last();
                let mut around = answer.into_iter().flat_map(|(_, answer)| &answer.items);
                if let Some(members) = around.find(|members| members[0].collective == id) {
                    collectives::single_out(canvas, members, true);
                }
            }
            _ => {}
        }
        painted
    }
}

/// Whether the moment lies in the selected call.
pub fn happens_in(selection: &Selection, moment: Moment) -> bool {
    selection.call().is_some_and(|call| {
        call.depth.is_some()
            && call.thread == moment.thread
            && (call.span.start..=call.span.end).contains(&moment.time)
    })
}
