//! Keeps a view and the settings in step: groups, colours, skipped frames and layout.

use super::command::Action;
use super::focus::Focus;
use super::settings::{Layout, Settings, TraceGroups};
use super::theme::OwnColours;
use crate::query::{OwnFunctionGroup, SkippedFrames};

/// What the view had when it last looked. Filter and tag are not kept: forgotten, they would falsify figures.
#[derive(Default)]
pub struct Remembered {
    function_groups: Vec<OwnFunctionGroup>,
    colours: OwnColours,
    skipped_frames: SkippedFrames,
    groups: Option<TraceGroups>,
    layout: Option<Layout>,
}

impl Remembered {
    pub fn exchange(&mut self, focus: &mut Focus, layout: Layout, settings: &Settings) {
        let scope = focus.scope.clone();
        let (choices, path) = (&scope.choices, &focus.trace.catalog.path);
        let (processes, collapsed) = (choices.processes.clone(), choices.functions.collapsed.clone());
        let groups = TraceGroups { trace: path.clone(), processes, collapsed };
        match self.groups.replace(groups.clone()) {
            Some(seen) if seen == groups => {}
            Some(_) => save(focus, move |settings| settings.remember_groups(&groups)),
            None => {
                if let Some(kept) = settings.groups.iter().find(|kept| kept.trace == groups.trace) {
                    self.groups = Some(kept.clone());
                    focus.choose(|it| {
                        (it.processes, it.functions.collapsed) =
                            (kept.processes.clone(), kept.collapsed.clone())
                    });
                }
            }
        }
        if self.layout.replace(layout.clone()).is_some_and(|seen| seen != layout) {
            save(focus, move |settings| settings.layout = layout.clone());
        }

        // These are the same for all traces, so a change in another tab is taken up too.
        let (own, kept) = (&choices.functions.own, &settings.function_groups);
        if share(focus, &mut self.function_groups, own, kept, |it| &mut it.function_groups) {
            focus.choose(|it| it.functions.own = kept.clone());
        }
        let (own, kept) = (&choices.skipped, &settings.skipped_frames);
        if share(focus, &mut self.skipped_frames, own, kept, |it| &mut it.skipped_frames) {
            focus.choose(|it| it.skipped = kept.clone());
        }
        let (own, kept) = (&focus.trace.own_colours().clone(), &settings.colours);
        if share(focus, &mut self.colours, own, kept, |it| &mut it.colours) {
            focus.trace.recolour(kept, &focus.scope);
        }
    }
}

fn save(focus: &mut Focus, change: impl Fn(&mut Settings) + 'static) {
    focus.actions.push(Action::Remember(Box::new(change)));
}

/// Saves the view's `own` value if that has changed. Returns whether the view should take the `kept` one.
fn share<T: Clone + PartialEq + 'static>(
    focus: &mut Focus,
    seen: &mut T,
    own: &T,
    kept: &T,
    place: fn(&mut Settings) -> &mut T,
) -> bool {
    if own != seen {
        *seen = own.clone();
        let own = own.clone();
        save(focus, move |settings| *place(settings) = own.clone());
        return false;
    }
    let is_news = kept != seen;
    if is_news {
        *seen = kept.clone();
    }
    is_news
}
