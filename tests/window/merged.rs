//! More ranks than fit as rows.

use std::ops::Range;
use std::sync::Arc;

use egui::emath::RectTransform;
use egui::epaint::Vertex;
use egui::{Color32, ColorImage, Id, Key, Mesh, Modifiers, PointerButton, Pos2, Rect, Role, Shape, vec2};
use egui_kittest::kittest::Queryable;

use crate::common::Scratch;
use crate::driver::Window;
use crate::made_up;
use crate::timeline::timeline_of;

const RANKS: u32 = 2048;
const SLOW: u32 = 700;

fn straggler() -> (Scratch, Window) {
    timeline_of(|scratch| made_up::straggler(scratch, RANKS, SLOW))
}

impl Window {
    fn merged_ranks(&self) -> Option<Range<u32>> {
        let texts = self.texts();
        let (first, last) =
            texts.iter().find_map(|text| text.strip_prefix("Bands of ranks "))?.split_once('–')?;
        Some(first.parse().unwrap()..last.parse::<u32>().unwrap() + 1)
    }

    fn beside_band(&self, rank: u32) -> Pos2 {
        let ranks = self.merged_ranks().unwrap();
        let down = ((rank - ranks.start) as f32 + 0.5) / ranks.len() as f32;
        self.harness.get_by_label_contains("Bands of ranks").rect().lerp_inside([0.5, down])
    }

    fn on_band(&self, rank: u32, share: f32) -> Pos2 {
        egui::pos2(self.across("Event timeline", share).x, self.beside_band(rank).y)
    }

    /// The colour of the topmost rectangle of any mesh there.
    pub fn colour_at(&self, point: Pos2) -> Color32 {
        let in_rectangle = |mesh: &Mesh, corners: &[Vertex]| {
            let hull =
                |of: fn(&Vertex) -> Pos2| Rect::from_points(&corners.iter().map(of).collect::<Vec<_>>());
            let (area, part) = (hull(|corner| corner.pos), hull(|corner| corner.uv));
            let image =
                self.harness.ctx.data(|data| data.get_temp::<Arc<ColorImage>>(Id::unique(mesh.texture_id)));
            area.contains(point).then(|| {
                let Some(image) = image else { return corners[0].color };
                let at = RectTransform::from_to(area, part) * point;
                image[((at.x * image.width() as f32) as usize, (at.y * image.height() as f32) as usize)]
            })
        };
        let colours = self.harness.output().shapes.iter().rev().filter_map(|clipped| match &clipped.shape {
            Shape::Mesh(mesh) => {
                mesh.vertices.chunks(4).rev().find_map(|corners| in_rectangle(mesh, corners))
            }
            _ => None,
        });
        colours.into_iter().next().unwrap_or(Color32::TRANSPARENT)
    }

    #[track_caller]
    pub fn expect_row(&self, rank: u32) {
        assert_eq!(self.merged_ranks(), None);
        self.harness.get_by_role_and_label(Role::DisclosureTriangle, &format!("Rank {rank}"));
    }
}

#[test]
fn all_ranks_show_at_once_and_the_slow_one_stands_out() {
    let (_scratch, mut window) = straggler();
    assert_eq!(window.merged_ranks(), Some(0..RANKS));
    window.expect("Each band merges 32 ranks");
    let [slow, waiting, working] = [(688, 0.5), (100, 0.5), (100, 0.1)]
        .map(|(rank, share)| window.colour_at(window.on_band(rank, share)));
    assert!(waiting.r() > waiting.b() && working.b() > working.r() && slow.b() > slow.r());
    assert!((slow.intensity() - waiting.intensity()).abs() > 0.25, "{slow:?} among {waiting:?}");
    assert_eq!(window.colour_at(window.on_band(688, 0.85)), waiting);

    window.hover(window.on_band(SLOW, 0.5));
    assert_eq!(window.after("Ranks 672–703", 1), ["97% MPI on average; least 0%, most 100%"]);
    window.hover(window.on_band(SLOW + 20, 0.5));
    window.expect("Ranks 672–703");
    window.hover(window.on_band(SLOW + 20, 0.1));
    window.expect("Ranks 704–735");
    window.hover(window.on_band(1700, 0.5));
    window.expect("No data");
    window.hover(window.on_band(2000, 0.5));
    window.expect("Not recorded");
}

#[test]
fn a_click_separates_a_band_and_back_merges_it() {
    let (_scratch, mut window) = straggler();
    window.click_at(window.on_band(SLOW, 0.5));
    [672, SLOW, 703].into_iter().for_each(|rank| window.expect_row(rank));
    window.hover(window.on_row(SLOW, 0.5));
    window.expect("Rank 700 · 8.00 ms");
    window.click("Back");
    assert_eq!(window.merged_ranks(), Some(0..RANKS));
}

#[test]
fn a_rectangle_zooms_time_and_ranks_and_a_line_only_one() {
    let (_scratch, mut window) = straggler();
    window.drag(PointerButton::Primary, window.on_band(520, 0.2), window.on_band(1010, 0.6));
    assert_eq!(window.merged_ranks(), Some(512..1024));
    window.expect_window_ms([2.0, 6.0]);
    window.key(Key::ArrowDown);
    assert_eq!(window.merged_ranks(), Some(768..1280));
    window.drag(PointerButton::Primary, window.on_band(800, 0.5), window.on_band(802, 0.75));
    assert_eq!(window.merged_ranks(), Some(768..1280));
    window.drag(PointerButton::Primary, window.on_band(770, 0.5), window.on_band(1020, 0.5));
    assert_eq!(window.merged_ranks(), Some(768..1024));
    window.expect_window_ms([4.0, 5.0]);

    (0..3).for_each(|_| window.key(Key::B));
    assert_eq!(window.merged_ranks(), Some(0..RANKS));
    window.expect_window_ms([0.0, 10.0]);
}

#[test]
fn the_wheel_over_the_numbers_zooms_down_to_rows() {
    let (_scratch, mut window) = straggler();
    let at = window.beside_band(SLOW);
    window.wheel(at, vec2(0.0, 200.0));
    let ranks = window.merged_ranks().unwrap();
    assert!(ranks.contains(&SLOW) && ranks.len() < 1024, "{ranks:?}");
    window.wheel(at, vec2(0.0, -900.0));
    assert_eq!(window.merged_ranks(), Some(0..RANKS));
    window.wheel(at, vec2(0.0, 2000.0));
    window.expect_row(SLOW);
}

#[test]
fn a_switches_between_all_ranks_and_rows_where_they_do_not_fit() {
    let (_scratch, mut window) = straggler();
    window.key(Key::A);
    window.expect_row(0);
    window.click("All ranks");
    assert_eq!(window.merged_ranks(), Some(0..RANKS));

    let (_scratch, mut window) = timeline_of(|scratch| made_up::wide(scratch, 40, 0));
    for key in [Key::A, Key::E] {
        window.key(key);
        window.expect_row(0);
        assert!(!window.shows("All ranks"));
    }
}

#[test]
fn a_call_selected_elsewhere_gets_its_row() {
    let (_scratch, mut window) = timeline_of(|scratch| made_up::wide(scratch, 2001, 2000));
    // The last band is short of ranks, but as high as any.
    let last = window.harness.get_by_label("Event timeline").rect().center_bottom() - vec2(0.0, 2.5);
    window.hover(last);
    window.expect("At least one rank is in MPI while most are not.");
    window.click("Profile of MPI_Barrier");
    window.expect_row(2000);
    window.key(Key::A);
    assert_eq!(window.merged_ranks(), Some(0..2001));
    window.key(Key::Z);
    window.expect_row(2000);
}

#[test]
fn ctrl_and_the_wheel_over_the_names_merge_rows_again() {
    let (_scratch, mut window) = straggler();
    window.click_at(window.on_band(SLOW, 0.5));
    window.wheel_with(Modifiers::COMMAND, window.across("Rank 688", 0.5), vec2(0.0, -400.0));
    let ranks = window.merged_ranks().unwrap();
    assert!(ranks.contains(&688) && (64..1024).contains(&ranks.len()), "{ranks:?}");
}

#[test]
fn the_menu_of_a_band_copies_gives_details_and_zooms() {
    let (_scratch, mut window) = straggler();
    window.open_menu(window.on_band(1700, 0.5));
    assert_eq!(["Details", "Copy"].map(|entry| window.is_enabled(entry)), [false; 2], "it has no data");
    window.key(Key::Escape);
    window.open_menu(window.on_band(SLOW, 0.5));
    assert_eq!(window.copied_by("Copy"), "Ranks 672–703 · 97% MPI on average; least 0%, most 100%");

    window.open_menu(window.on_band(SLOW, 0.5));
    window.click("Details");
    assert_eq!((window.after("Threads", 1), window.merged_ranks()), (vec!["32".into()], Some(0..RANKS)));
    let (length, copy) = (window.after("Length", 1).remove(0), window.copied_by("Copy"));
    assert!(copy.contains(&format!("\nUser_Code\t{length}\t0\n")), "just one rank works: {copy}");
    window.expect("1 collective in this pixel");
    window.click("MPI_Barrier at 2.00 ms");
    window.expect("Details on Collective MPI_Barrier");

    window.key(Key::Escape);
    window.open_menu(window.on_band(SLOW, 0.5));
    window.click("Zoom to Ranks 672–703");
    window.expect_row(SLOW);
}

#[test]
fn the_menu_of_a_band_regroups_its_node() {
    let (_scratch, mut window) = timeline_of(|scratch| made_up::wide(scratch, 256, 0));
    window.show_rows_of("Nodes");
    window.click("node");
    window.expect("Bands of groups 0–255");
    window.open_menu(window.across("Event timeline", 0.5));
    window.click("Regroup node");
    assert_eq!(window.row_names(), ["node"]);
}
