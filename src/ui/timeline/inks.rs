//! The colours of a stripe, whether it is painted as rectangles or into an image.

use std::cell::Cell;
use std::hint::select_unpredictable;

use egui::Color32;

use crate::model::{FunctionId, TimeClass};
use crate::query::{Look, Scope, ShownFunction, Stripe};
use crate::ui::open_trace::OpenTrace;
use crate::ui::theme::Palette;

#[derive(Clone, Copy, Default)]
pub struct Inks {
    pub upper: Color32,
    pub lower: Color32,
    /// How much of the bar's height is `lower`.
    pub lower_sixteenths: u8,
}

pub struct Pen<'a> {
    trace: &'a OpenTrace,
    scope: &'a Scope,
    palette: &'a Palette,
    fading: Fading,
    useful: Color32,
    /// The colours that came up lately, each at the place that the last bits of its number give.
    recent: [Cell<Option<(ShownFunction, Color32)>>; 32],
}

/// How far what is not tagged fades into the background.
#[derive(Clone, Copy)]
pub struct Fading(Option<(Color32, f32)>);

impl Fading {
    pub fn of(scope: &Scope, palette: &Palette) -> Self {
        // Where only lines are tagged, the calls beneath them still have to be read.
        let strength = |tags_no_call| if tags_no_call { 0.45 } else { 0.78 };
        let verdict = scope.tag.as_ref().map(|tag| tag.call_verdict(None, None, None));
        Self(verdict.map(|verdict| (palette.surface, strength(verdict == Some(false)))))
    }

    #[inline]
    pub fn apply(self, colour: Color32, tagged: bool) -> Color32 {
        match self.0 {
            Some((background, strength)) if !tagged => colour.lerp_to_gamma(background, strength),
            _ => colour,
        }
    }
}

impl<'a> Pen<'a> {
    pub fn new(trace: &'a OpenTrace, scope: &'a Scope, palette: &'a Palette) -> Self {
        Self {
            trace,
            scope,
            palette,
            fading: Fading::of(scope, palette),
            useful: palette.class(TimeClass::Useful),
            recent: Default::default(),
        }
    }

    #[inline(always)]
    fn colour(&self, shown: ShownFunction) -> Color32 {
        let (ShownFunction::One(FunctionId(number)) | ShownFunction::Group(number)) = shown;
        let place = &self.recent[number as usize % self.recent.len()];
        match place.get() {
            Some((known, colour)) if known == shown => colour,
            _ => {
                let colour = self.new_colour(shown);
                place.set(Some((shown, colour)));
                colour
            }
        }
    }

    #[cold]
    fn new_colour(&self, shown: ShownFunction) -> Color32 {
        self.trace.shown_colour(self.scope, shown, self.palette)
    }

    /// The colour of a stripe that is not split.
    pub fn fill(&self, look: Look) -> Color32 {
        self.fading.apply(self.colour(look.function), look.tagged)
    }

    #[inline(always)]
    pub fn inks(&self, stripes: &[Stripe], number: usize) -> Inks {
        let look = stripes[number].look;
        let (mut upper, lower) = (self.colour(look.function), self.colour(look.mpi));
        let mut lower_sixteenths = select_unpredictable(look.solid, 0, look.mpi_sixteenths);
        if let Some([before, after]) = wide_neighbours(stripes, number) {
            if before.function == look.function && after.function == look.function {
                // Two calls of one function would otherwise read as one.
                (upper, lower_sixteenths) = (upper.lerp_to_gamma(self.palette.surface, 0.45), 0);
            } else if before.mpi_sixteenths != after.mpi_sixteenths {
                // Where MPI and user code meet, a share would only fray the edge.
                lower_sixteenths = 0;
            }
        }
        let upper =
            select_unpredictable((lower_sixteenths > 0) & (look.function == look.mpi), self.useful, upper);
        let fade = |colour| self.fading.apply(colour, look.tagged);
        Inks { upper: fade(upper), lower: fade(lower), lower_sixteenths }
    }
}

/// The wide calls either side, if this stripe is just the one column between them.
#[inline]
fn wide_neighbours(stripes: &[Stripe], number: usize) -> Option<[Look; 2]> {
    let [before, stripe, after] = stripes.get(number.checked_sub(1)?..number + 2)? else { return None };
    let between =
        !stripe.look.solid & (stripe.end - stripe.start == 1) & before.look.solid & after.look.solid;
    between.then_some([before.look, after.look])
}
