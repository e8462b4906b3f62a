//! Colours and markers. Series differ in shape too, so that they survive a grey print.

use std::fmt;

use maud::{Markup, Render, html};

// Okabe and Ito's palette for colour-blind readers, without its yellow, which is faint on white.
pub const VERMILION: &str = "#d55e00";
pub const BLUE: &str = "#0072b2";
const GREEN: &str = "#009e73";
const PURPLE: &str = "#cc79a7";
const SKY: &str = "#56b4e9";
const ORANGE: &str = "#e69f00";
// `page.css` gives these and the blue their dark counterparts. A saved plot stays light, for a paper.
pub const PAPER: &str = "#ffffff";
pub const WARNING: &str = "#a33a00";
pub const INK: &str = "#1a1a1a";
pub const GREY: &str = "#6b6b6b";
pub const RULE: &str = "#e3e3e3";

/// A coordinate, to a tenth of a pixel.
#[derive(Clone, Copy)]
pub struct Px(pub f64);

impl fmt::Display for Px {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", (self.0 * 10.0).round() / 10.0)
    }
}

impl Render for Px {
    fn render_to(&self, buffer: &mut String) {
        buffer.push_str(&self.to_string());
    }
}

#[derive(Clone, Copy)]
enum Shape {
    Circle,
    Square,
    Up,
    Diamond,
    Down,
    Cross,
}

#[derive(Clone, Copy)]
pub struct Style {
    pub(super) colour: &'static str,
    shape: Shape,
    radius: f64,
    dashed: bool,
}

impl Style {
    pub const CONTROL: Self = Self { colour: GREY, shape: Shape::Cross, radius: 4.5, dashed: true };
    // The three witnesses mostly coincide, so their markers nest.
    pub const MODEL: Self = Self { colour: INK, shape: Shape::Cross, radius: 5.5, dashed: true };
    pub const CLOCK: Self =
        Self { colour: VERMILION, shape: Shape::Circle, radius: 2.4, dashed: false };
    pub const COUNTERS: Self =
        Self { colour: SKY, shape: Shape::Square, radius: 4.6, dashed: false };

    /// The style of the `index`th series; the first 35 all differ.
    pub fn nth(index: usize) -> Self {
        const COLOURS: [&str; 7] = [VERMILION, BLUE, GREEN, PURPLE, SKY, ORANGE, INK];
        const SHAPES: [Shape; 5] =
            [Shape::Circle, Shape::Square, Shape::Up, Shape::Diamond, Shape::Down];
        let (colour, shape) = (COLOURS[index % COLOURS.len()], SHAPES[index % SHAPES.len()]);
        Self { colour, shape, radius: 3.3, dashed: false }
    }

    pub fn dashed(self, dashed: bool) -> Self {
        Self { dashed, ..self }
    }

    /// A line through `points`, given as SVG spells them.
    pub(super) fn line(&self, points: &str) -> Markup {
        html! {
            polyline points=(points) fill="none" stroke=(self.colour) stroke-width="1.5"
                stroke-dasharray=[self.dashed.then_some("5 3")] {}
        }
    }

    /// The outline of a marker, as the `d` of a path.
    pub(super) fn marker(&self, x: f64, y: f64) -> String {
        let scale = match self.shape {
            Shape::Circle | Shape::Cross => 1.0,
            Shape::Square => 0.9,
            Shape::Up | Shape::Down | Shape::Diamond => 1.2,
        };
        let (r, d) = (Px(self.radius * scale), Px(self.radius * scale * 2.0));
        let outline = match self.shape {
            Shape::Circle => format!("m-{r} 0a{r} {r} 0 1 0 {d} 0a{r} {r} 0 1 0 -{d} 0z"),
            Shape::Square => format!("m-{r} -{r}h{d}v{d}h-{d}z"),
            Shape::Up => format!("m0 -{r}l{r} {d}h-{d}z"),
            Shape::Down => format!("m0 {r}l{r} -{d}h-{d}z"),
            Shape::Diamond => format!("m0 -{r}l{r} {r}l-{r} {r}l-{r} -{r}z"),
            Shape::Cross => format!("m-{r} -{r}l{d} {d}m0 -{d}l-{d} {d}"),
        };
        format!("M{} {}{outline}", Px(x), Px(y))
    }
}

/// A fill for a value from 0 to 1, and an ink that can be read on it. The ramp darkens steadily,
/// so its order does not depend on seeing hue.
pub fn ramp(share: f64) -> (String, &'static str) {
    const STOPS: [[f64; 3]; 4] =
        [[250.0, 238.0, 180.0], [150.0, 208.0, 190.0], [44.0, 127.0, 184.0], [18.0, 38.0, 102.0]];
    let place = if share.is_nan() { 0.0 } else { share.clamp(0.0, 1.0) * 3.0 };
    let stop = (place as usize).min(2);
    let [red, green, blue] = std::array::from_fn(|channel| {
        let (from, to) = (STOPS[stop][channel], STOPS[stop + 1][channel]);
        (from + (to - from) * (place - stop as f64)) as u8
    });
    (format!("#{red:02x}{green:02x}{blue:02x}"), if place > 1.8 { "#fff" } else { "#000" })
}
