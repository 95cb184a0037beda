//! Runs the whole window without a display.

use std::path::PathBuf;

use egui::{Event, Key, Modifiers, PointerButton, Pos2, Vec2, pos2};
use egui_kittest::Harness;
use egui_kittest::kittest::{NodeT, Queryable};
use traceanalyzer::ui::{App, Desktop, install_theme};

use crate::common::{Scratch, wait_until};

pub const CTRL_ALT: Modifiers = Modifiers::COMMAND.plus(Modifiers::ALT);

pub struct Window {
    pub harness: Harness<'static, Option<App>>,
}

impl Window {
    /// At the smallest size that the window is made for, with settings and cache in `scratch`.
    pub fn open(scratch: &Scratch, traces: &[PathBuf]) -> Self {
        let (config, cache, traces) =
            (scratch.user_folder("config"), scratch.user_folder("cache"), traces.to_vec());
        let ssh = scratch.join("ssh");
        let show = move |ui: &mut egui::Ui, app: &mut Option<App>| {
            let desktop = || Desktop {
                config: Some(config.clone()),
                cache: cache.clone(),
                file_dialog: false,
                ssh: ssh.clone(),
            };
            app.get_or_insert_with(|| App::new(ui.ctx(), desktop(), traces.clone(), None)).show(ui);
        };
        let builder = Harness::builder().with_size([1024.0, 700.0]).with_context_setup(install_theme);
        let mut window = Self { harness: builder.build_ui_state(show, None) };
        window.settle();
        window
    }

    /// Runs until no worker is busy and nothing asks for a repaint, so every test also shows that the window
    /// comes to rest.
    pub fn settle(&mut self) {
        let mut quiet_frames = 0;
        wait_until("the window is at rest", || {
            let was_idle = self.harness.state().as_ref().is_some_and(App::is_idle);
            self.harness.step();
            let quiet = was_idle && !self.harness.ctx.has_requested_repaint();
            quiet_frames = if quiet { quiet_frames + 1 } else { 0 };
            quiet_frames == 3
        });
        self.harness.run();
    }

    /// Every text in the window, in the order of its layout.
    pub fn texts(&self) -> Vec<String> {
        let nodes = self.harness.root().children_recursive().map(|node| node.accesskit_node());
        let nodes = nodes.filter(|node| node.role() != egui::Role::TextRun);
        nodes.filter_map(|node| node.label().or(node.value())).collect()
    }

    pub fn shows(&self, text: &str) -> bool {
        self.texts().iter().any(|shown| shown.contains(text))
    }

    #[track_caller]
    pub fn expect(&self, text: &str) {
        assert!(self.shows(text), "no {text:?} in {:#?}", self.texts());
    }

    /// The `count` texts that follow `name`.
    #[track_caller]
    pub fn after(&self, name: &str, count: usize) -> Vec<String> {
        self.expect(name);
        self.texts().into_iter().skip_while(|text| text != name).skip(1).take(count).collect()
    }

    #[track_caller]
    pub fn click(&mut self, label: &str) {
        self.expect(label);
        let exact = self.harness.query_all_by_label(label).last();
        exact.unwrap_or_else(|| self.harness.get_by_label_contains(label)).click();
        self.settle();
    }

    pub fn press(&mut self, modifiers: Modifiers, key: Key) {
        self.harness.key_press_modifiers(modifiers, key);
        self.settle();
    }

    pub fn key(&mut self, key: Key) {
        self.press(Modifiers::NONE, key);
    }

    /// Replaces what the field holds.
    pub fn fill_in(&mut self, field: &str, text: &str) {
        self.harness.query_all_by_label(field).last().expect(field).focus();
        self.press(Modifiers::COMMAND, Key::A);
        self.harness.event(Event::Text(text.into()));
        self.settle();
    }

    /// Selects the next call of the function that fits `name` best.
    pub fn find(&mut self, name: &str) {
        self.press(Modifiers::COMMAND, Key::F);
        self.fill_in("Function name", name);
        self.key(Key::Enter);
    }

    pub fn filter(&mut self, expression: &str) {
        self.set_expression(Key::I, expression);
    }

    pub fn tag(&mut self, expression: &str) {
        self.set_expression(Key::A, expression);
    }

    fn set_expression(&mut self, dialog: Key, expression: &str) {
        self.press(CTRL_ALT, dialog);
        self.fill_in("Expression text", expression);
        self.click("Apply");
    }

    /// `level` is a choice in the dialog for process groups.
    pub fn show_rows_of(&mut self, level: &str) {
        self.press(CTRL_ALT, Key::P);
        self.click(level);
        self.click("Apply");
    }

    /// Clicks `entry` in a menu or a list.
    #[track_caller]
    pub fn choose(&mut self, menu: &str, entry: &str) {
        self.click(menu);
        self.click(entry);
    }

    pub fn is_enabled(&self, label: &str) -> bool {
        !self.harness.query_all_by_label(label).last().expect(label).accesskit_node().is_disabled()
    }

    /// The rest of each text that begins with `prefix`.
    pub fn listed(&self, prefix: &str) -> Vec<String> {
        self.texts().iter().filter_map(|text| text.strip_prefix(prefix)).map(Into::into).collect()
    }

    pub fn row_names(&self) -> Vec<String> {
        let rows = self.harness.query_all_by_role(egui::Role::DisclosureTriangle);
        rows.filter_map(|row| row.accesskit_node().label()).collect()
    }

    /// Whether this very text is painted, which it may be without being a widget.
    pub fn paints(&self, text: &str) -> bool {
        let mut shapes = self.harness.output().shapes.iter();
        shapes.any(|it| matches!(&it.shape, egui::Shape::Text(shape) if shape.galley.text() == text))
    }

    /// Presses and releases the button within the next frame.
    pub fn queue_click(&mut self, pos: Pos2) {
        let change = |pressed| Event::PointerButton {
            pos,
            button: PointerButton::Primary,
            pressed,
            modifiers: Modifiers::NONE,
        };
        self.harness.input_mut().events.extend([true, false].map(change));
    }

    /// Both clicks fall into one frame.
    pub fn double_click(&mut self, at: Pos2) {
        self.hover(at);
        (0..2).for_each(|_| self.queue_click(at));
        self.settle();
    }

    pub fn open_menu(&mut self, at: Pos2) {
        self.drag(PointerButton::Secondary, at, at);
    }

    pub fn drag_with(&mut self, held: Modifiers, from: Pos2, to: Pos2) {
        self.harness.event(Event::ModifiersChanged(held));
        self.drag(PointerButton::Primary, from, to);
        self.harness.event(Event::ModifiersChanged(Modifiers::NONE));
        self.settle();
    }

    /// What a click on `label` puts on the clipboard.
    pub fn copied_by(&mut self, label: &str) -> String {
        let at = self.harness.get_by_label(label).rect().center();
        self.hover(at);
        self.queue_click(at);
        // The details copy in the frame after the click.
        let copied = (0..2).find_map(|_| {
            self.harness.step();
            self.harness.output().platform_output.commands.iter().find_map(|command| match command {
                egui::OutputCommand::CopyText(text) => Some(text.clone()),
                _ => None,
            })
        });
        self.settle();
        copied.expect("something was copied")
    }

    /// The names in the function profile, from the top.
    pub fn profiled(&self) -> Vec<String> {
        self.listed("Profile of ")
    }

    pub fn type_path(&mut self, text: &str) {
        self.harness.get_by_label("Path").type_text(text);
        self.settle();
        self.key(Key::Enter);
    }

    /// The point in a rank's row that lies `share` of the way across the timeline.
    pub fn on_row(&self, rank: u32, share: f32) -> Pos2 {
        self.in_row(&format!("Rank {rank}"), share)
    }

    pub fn in_row(&self, name: &str, share: f32) -> Pos2 {
        let row = self.harness.get_by_role_and_label(egui::Role::DisclosureTriangle, name).rect();
        pos2(self.across("Event timeline", share).x, row.center().y)
    }

    pub fn across(&self, label: &str, share: f32) -> Pos2 {
        self.harness.get_by_label(label).rect().lerp_inside([share, 0.5])
    }

    pub fn hover(&mut self, at: Pos2) {
        self.harness.hover_at(at);
        self.settle();
    }

    pub fn drag(&mut self, button: PointerButton, from: Pos2, to: Pos2) {
        let change = |pos, pressed| Event::PointerButton { pos, button, pressed, modifiers: Modifiers::NONE };
        self.hover(from);
        for event in [change(from, true), Event::PointerMoved(to), change(to, false)] {
            self.harness.event(event);
        }
        self.settle();
    }

    pub fn click_at(&mut self, at: Pos2) {
        self.drag(PointerButton::Primary, at, at);
    }

    pub fn wheel(&mut self, at: Pos2, delta: Vec2) {
        self.wheel_with(Modifiers::NONE, at, delta);
    }

    pub fn wheel_with(&mut self, modifiers: Modifiers, at: Pos2, delta: Vec2) {
        self.hover(at);
        self.harness.event(Event::MouseWheel {
            unit: egui::MouseWheelUnit::Point,
            delta,
            phase: egui::TouchPhase::Move,
            source: egui::MouseWheelSource::Wheel,
            modifiers,
        });
        self.settle();
    }

    /// The ends of the time window in milliseconds, as the toolbar gives them.
    pub fn window_ms(&self) -> [f32; 2] {
        let text = self.texts().into_iter().find(|text| text.starts_with("Showing")).unwrap();
        let words: Vec<_> = text.split(' ').collect();
        let unit = [("s", 1e3), ("ms", 1.0), ("µs", 1e-3)]
            .into_iter()
            .find(|(name, _)| *name == words[8])
            .unwrap()
            .1;
        [4, 7].map(|word| words[word].parse::<f32>().unwrap() * unit)
    }

    #[track_caller]
    pub fn expect_window_ms(&self, expected: [f32; 2]) {
        let shown = self.window_ms();
        assert!((0..2).all(|end| (shown[end] - expected[end]).abs() < 0.03), "{shown:?}, not {expected:?}");
    }
}
