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
fn share<T: Merge + Clone + PartialEq + 'static>(
    focus: &mut Focus,
    seen: &mut T,
    own: &T,
    kept: &T,
    place: fn(&mut Settings) -> &mut T,
) -> bool {
    if own != seen {
        let (before, after) = (std::mem::replace(seen, own.clone()), own.clone());
        save(focus, move |settings| place(settings).merge(&before, &after));
        return false;
    }
    let is_news = kept != seen;
    if is_news {
        *seen = kept.clone();
    }
    is_news
}

trait Merge {
    /// Makes the change from `before` to `after`, and keeps what another window has changed since `before`.
    fn merge(&mut self, before: &Self, after: &Self);
}

impl Merge for Vec<OwnFunctionGroup> {
    fn merge(&mut self, before: &Self, after: &Self) {
        *self = merged([self, before, after].map(|it| &it[..]), |group| &group.name);
    }
}

impl Merge for OwnColours {
    fn merge(&mut self, before: &Self, after: &Self) {
        let lists = [&*self, before, after].map(|colours| Vec::from_iter(colours.clone()));
        *self = merged(lists.each_ref().map(|it| &it[..]), |(name, _)| name).into_iter().collect();
    }
}

impl Merge for SkippedFrames {
    fn merge(&mut self, before: &Self, after: &Self) {
        self.paths = merged([self, before, after].map(|it| &it.paths[..]), |path| path);
        if before.without_source != after.without_source {
            self.without_source = after.without_source;
        }
    }
}

fn merged<T: Clone + PartialEq>([stored, before, after]: [&[T]; 3], name: fn(&T) -> &String) -> Vec<T> {
    let latest = |item: &T| match before.contains(item) {
        true => stored.iter().find(|other| name(other) == name(item)).cloned(),
        false => Some(item.clone()),
    };
    let is_news = |item: &&T| before.iter().chain(after).all(|known| name(known) != name(item));
    after.iter().filter_map(latest).chain(stored.iter().filter(is_news).cloned()).collect()
}
