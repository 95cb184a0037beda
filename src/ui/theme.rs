//! The one home of colours, fonts and spacing.

use std::sync::Arc;

use egui::{Color32, CornerRadius, FontData, FontFamily, FontId, Margin, Stroke, TextStyle, Theme, vec2};

use crate::model::{Function, TimeClass};

pub const SMALL: FontId = FontId::proportional(11.5);
pub const BODY: FontId = FontId::proportional(13.0);
pub const CODE: FontId = FontId::monospace(12.0);

/// Marks problems on the timeline, in either theme.
pub const HAZARD: Color32 = rgb(0xFFD23F);

pub fn bold(size: f32) -> FontId {
    FontId::new(size, FontFamily::Name("bold".into()))
}

#[derive(PartialEq)]
pub struct Palette {
    /// Behind cards and bars.
    pub backdrop: Color32,
    /// Cards, panels and charts.
    pub surface: Color32,
    /// Buttons and wells on a surface.
    pub inset: Color32,
    pub hover: Color32,
    pub line: Color32,
    pub text: Color32,
    pub weak: Color32,
    pub accent: Color32,
    pub on_accent: Color32,
    pub accent_wash: Color32,
    pub warning: Color32,
    pub warning_wash: Color32,
    pub message: Color32,
    pub collective: Color32,
    pub critical_path: Color32,
    /// User code and MPI differ in lightness as well as along the blue–orange axis, which the common kinds
    /// of colour-blindness leave intact.
    pub user_code: [Color32; 5],
    /// Exchanges and the rest, sends, receives, waits, reductions, other collectives, start and end.
    pub mpi: [Color32; 7],
    /// Among merged ranks, the odd one out. Each stands out from the colour of the many.
    pub outlier_outside_mpi: Color32,
    pub outlier_in_mpi: Color32,
    pub openmp: Color32,
    pub overhead: Color32,
    /// From little to much. Lightness alone tells them apart, and much stands out from the surface.
    pub heat: [Color32; 5],
    /// From less, through no change, to more.
    pub change: [Color32; 5],
    /// For curves, and other series that are no functions. The first two differ for the colour-blind too.
    pub curves: [Color32; 8],
    pub keyword: Color32,
    pub literal: Color32,
    pub string: Color32,
    pub callee: Color32,
}

const fn rgb(hex: u32) -> Color32 {
    Color32::from_rgb((hex >> 16) as u8, (hex >> 8) as u8, hex as u8)
}

const LIGHT: Palette = Palette {
    backdrop: rgb(0xF4F5F7),
    surface: rgb(0xFFFFFF),
    inset: rgb(0xEEF0F3),
    hover: rgb(0xE3E6EB),
    line: rgb(0xDFE2E8),
    text: rgb(0x1C2230),
    weak: rgb(0x636C7C),
    accent: rgb(0x2563D0),
    on_accent: rgb(0xFFFFFF),
    accent_wash: rgb(0xE2ECFC),
    warning: rgb(0x92590A),
    warning_wash: rgb(0xFDF3DA),
    message: rgb(0x161B26),
    collective: rgb(0x5B35B5),
    critical_path: rgb(0x00735C),
    user_code: [rgb(0xB4D0F0), rgb(0x98BDEA), rgb(0xC6DFF5), rgb(0xA5CFE6), rgb(0xAEBFEE)],
    mpi: [
        rgb(0xDF7064),
        rgb(0xEA9073),
        rgb(0xC4504E),
        rgb(0xAE4655),
        rgb(0xEDB065),
        rgb(0xDE8E45),
        rgb(0xD3A896),
    ],
    outlier_outside_mpi: rgb(0x0A2F8F),
    outlier_in_mpi: rgb(0xA3121F),
    openmp: rgb(0x4FB3A0),
    overhead: rgb(0xADB3BE),
    heat: [rgb(0xE3F1C4), rgb(0x9AD5BB), rgb(0x45AEC4), rgb(0x2570B2), rgb(0x1B3378)],
    change: [rgb(0x1F5CA8), rgb(0x86B3DE), rgb(0xE2E2E4), rgb(0xF0B070), rgb(0xB34E0B)],
    curves: [
        rgb(0x2F6FD0),
        rgb(0xE08A2E),
        rgb(0x1E9470),
        rgb(0xC4476B),
        rgb(0x8457C8),
        rgb(0x3FAFD6),
        rgb(0x8C6A3F),
        rgb(0x5F6877),
    ],
    keyword: rgb(0x8A3FC2),
    literal: rgb(0xB0540C),
    string: rgb(0x1E7A47),
    callee: rgb(0x1F5CC0),
};

const DARK: Palette = Palette {
    backdrop: rgb(0x13161C),
    surface: rgb(0x1B1F27),
    inset: rgb(0x262B35),
    hover: rgb(0x313744),
    line: rgb(0x2E343F),
    text: rgb(0xE4E7ED),
    weak: rgb(0x98A1B1),
    accent: rgb(0x77ABF7),
    on_accent: rgb(0x0E1626),
    accent_wash: rgb(0x233450),
    warning: rgb(0xF0C060),
    warning_wash: rgb(0x352C18),
    message: rgb(0xF4F6FA),
    collective: rgb(0xC9B4FF),
    critical_path: rgb(0x5BF0C4),
    user_code: [rgb(0x33557F), rgb(0x3C6597), rgb(0x2B486B), rgb(0x2D5E7C), rgb(0x41538C)],
    mpi: [
        rgb(0xD9766A),
        rgb(0xE29275),
        rgb(0xD4625F),
        rgb(0xCF6875),
        rgb(0xDDA55F),
        rgb(0xD08A48),
        rgb(0xA88272),
    ],
    outlier_outside_mpi: rgb(0xD9F1FF),
    outlier_in_mpi: rgb(0xFFB9A3),
    openmp: rgb(0x45A794),
    overhead: rgb(0x646C7A),
    heat: [rgb(0x343F78), rgb(0x2C6C90), rgb(0x2C9C8C), rgb(0x7CC86E), rgb(0xEDE56A)],
    change: [rgb(0x8CC2FA), rgb(0x41709F), rgb(0x3B404B), rgb(0xA2683A), rgb(0xF9B265)],
    curves: [
        rgb(0x6FA5F5),
        rgb(0xE5A04F),
        rgb(0x4FC39E),
        rgb(0xEB7C9B),
        rgb(0xB594F0),
        rgb(0x7FD8EE),
        rgb(0xC4A77D),
        rgb(0xA9B1BF),
    ],
    keyword: rgb(0xC79BF2),
    literal: rgb(0xF0A66B),
    string: rgb(0x8BCB9B),
    callee: rgb(0x86B7FA),
};

pub fn palette(ui: &egui::Ui) -> &'static Palette {
    if ui.visuals().dark_mode { &DARK } else { &LIGHT }
}

/// Red, green and blue, by the name of a function or a group.
pub type OwnColours = std::collections::BTreeMap<String, [u8; 3]>;

/// A function's colour, whatever the theme.
#[derive(Clone, Copy)]
pub enum Shade {
    /// It follows from the name, so it is the same in every trace.
    Variant(TimeClass, u8),
    Own([u8; 3]),
}

impl Shade {
    pub fn of(function: &Function) -> Self {
        const MPI_FAMILIES: [&[&str]; 7] = [
            &["sendrecv"],
            &["send"],
            &["recv", "probe"],
            &["wait", "test"],
            &["reduce", "scan"],
            &["barrier", "bcast", "gather", "scatter", "alltoall"],
            &["mpi_init", "finalize"],
        ];
        let name = function.name.to_lowercase();
        let variant = match function.class {
            TimeClass::Mpi => MPI_FAMILIES
                .iter()
                .position(|family| family.iter().any(|word| name.contains(word)))
                .unwrap_or(0),
            _ if name == "user_code" => 0,
            _ => crc32fast::hash(name.as_bytes()) as usize % LIGHT.user_code.len(),
        };
        Self::Variant(function.class, variant as u8)
    }
}

impl Palette {
    pub fn shade(&self, shade: Shade) -> Color32 {
        let (class, variant) = match shade {
            Shade::Variant(class, variant) => (class, variant),
            Shade::Own([red, green, blue]) => return Color32::from_rgb(red, green, blue),
        };
        match class {
            TimeClass::Useful => self.user_code[usize::from(variant)],
            TimeClass::Mpi => self.mpi[usize::from(variant)],
            TimeClass::OpenMp => self.openmp,
            TimeClass::Overhead => self.overhead,
            TimeClass::NotRecorded => self.inset,
        }
    }

    pub fn class(&self, class: TimeClass) -> Color32 {
        self.shade(Shade::Variant(class, 0))
    }
}

/// The colour of text that reads best on `fill`.
pub fn ink_on(fill: Color32) -> Color32 {
    if egui::Rgba::from(fill).intensity() > 0.235 { rgb(0x141821) } else { Color32::WHITE }
}

pub fn icon() -> egui::IconData {
    eframe::icon_data::from_png_bytes(include_bytes!("../../assets/icon.png")).expect("the icon is a PNG")
}

/// Sets fonts and styles. They take effect with the next frame, so this comes before the first.
pub fn install(context: &egui::Context) {
    context.set_fonts(fonts());
    context.style_mut_of(Theme::Light, |style| restyle(style, &LIGHT));
    context.style_mut_of(Theme::Dark, |style| restyle(style, &DARK));
    context.options_mut(|options| {
        options.fallback_theme = Theme::Light;
        options.zoom_with_keyboard = false;
        // egui's own Ctrl+Q overlooks Alt and Shift, and so would quit on other commands' keys.
        options.quit_shortcuts.clear();
    });
}

fn fonts() -> egui::FontDefinitions {
    let faces: [(FontFamily, &str, &'static [u8]); 3] = [
        (FontFamily::Proportional, "Inter", include_bytes!("../../assets/fonts/Inter-Regular.otf")),
        (bold(1.0).family, "Inter SemiBold", include_bytes!("../../assets/fonts/Inter-SemiBold.otf")),
        (FontFamily::Monospace, "JetBrains", include_bytes!("../../assets/fonts/JetBrainsMono-Regular.ttf")),
    ];
    let mut fonts = egui::FontDefinitions::default();
    let fallbacks = fonts.families[&FontFamily::Proportional].clone();
    for (family, name, data) in faces {
        fonts.font_data.insert(name.into(), Arc::new(FontData::from_static(data)));
        fonts.families.entry(family).or_insert_with(|| fallbacks.clone()).insert(0, name.into());
    }
    fonts
}

fn restyle(style: &mut egui::Style, palette: &Palette) {
    style.text_styles = [
        (TextStyle::Small, SMALL),
        (TextStyle::Body, BODY),
        (TextStyle::Button, BODY),
        (TextStyle::Heading, bold(14.5)),
        (TextStyle::Monospace, CODE),
    ]
    .into();
    // Over `ssh -X` every frame crosses the network whole, so nothing animates or blinks.
    style.animation_time = 0.0;
    style.scroll_animation = egui::style::ScrollAnimation::none();
    style.visuals.text_cursor.blink = false;
    style.interaction.tooltip_delay = 0.3;
    style.interaction.selectable_labels = false;

    let spacing = &mut style.spacing;
    spacing.item_spacing = vec2(8.0, 6.0);
    spacing.button_padding = vec2(10.0, 4.0);
    spacing.interact_size = vec2(24.0, 24.0);
    spacing.menu_margin = Margin::same(8);
    spacing.icon_width = 16.0;
    spacing.icon_spacing = 7.0;
    spacing.tooltip_width = 420.0;
    spacing.extra_text_line_spacing = 2.0;
    spacing.scroll.dormant_handle_opacity = 0.35;
    spacing.scroll.floating_width = 4.0;
    spacing.scroll.bar_width = 8.0;

    let visuals = &mut style.visuals;
    visuals.panel_fill = palette.surface;
    visuals.window_fill = palette.surface;
    visuals.window_stroke = Stroke::new(1.0, palette.line);
    visuals.window_corner_radius = CornerRadius::same(12);
    visuals.menu_corner_radius = CornerRadius::same(8);
    visuals.popup_shadow =
        egui::Shadow { offset: [0, 4], blur: 16, spread: 0, color: Color32::from_black_alpha(40) };
    visuals.extreme_bg_color = palette.inset;
    visuals.faint_bg_color = palette.backdrop;
    visuals.weak_text_color = Some(palette.weak);
    visuals.hyperlink_color = palette.accent;
    visuals.warn_fg_color = palette.warning;
    visuals.selection.bg_fill = palette.accent_wash;
    visuals.selection.stroke = Stroke::new(1.0, palette.accent);

    let widgets = &mut visuals.widgets;
    for (widget, fill) in [
        (&mut widgets.noninteractive, palette.surface),
        (&mut widgets.inactive, palette.inset),
        (&mut widgets.hovered, palette.hover),
        (&mut widgets.active, palette.hover),
        (&mut widgets.open, palette.hover),
    ] {
        widget.bg_fill = palette.hover;
        widget.weak_bg_fill = fill;
        widget.bg_stroke = Stroke::NONE;
        widget.fg_stroke = Stroke::new(1.5, palette.text);
        widget.corner_radius = CornerRadius::same(6);
        widget.expansion = 0.0;
    }
    widgets.noninteractive.bg_stroke = Stroke::new(1.0, palette.line);
}
