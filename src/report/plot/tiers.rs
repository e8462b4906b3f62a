//! A card's hierarchy, from its compute units down to its memory.

use maud::html;

use super::Chart;
use super::frame::{Canvas, MARGIN, shorten};
use super::style::{BLUE, GREY, PAPER, Px};

const BOXES_WIDTH: f64 = 110.0;
const BOX_HEIGHT: f64 = 28.0;
const ROW: f64 = 42.0;
const GAP: f64 = 8.0;
const MOST_BOXES: usize = 8;
const LETTERS: usize = 42;

pub struct Tier {
    pub name: String,
    pub figures: String,
    /// It is drawn as so many boxes side by side,
    pub boxes: usize,
    /// each cut into so many strips,
    pub strips: usize,
    /// and joined to its neighbours if they hand each other lines.
    pub is_joined: bool,
}

pub struct Tiers(pub Vec<Tier>);

impl Chart for Tiers {
    fn has_values(&self) -> bool {
        false
    }

    fn draw(&self, canvas: &mut Canvas) {
        canvas.data = MARGIN..MARGIN + BOXES_WIDTH;
        for (nth, tier) in self.0.iter().enumerate() {
            let (top, boxes) = (canvas.y + 4.0, tier.boxes.clamp(1, MOST_BOXES));
            let pitch = (BOXES_WIDTH + GAP) / boxes as f64;
            let (width, strips) = (pitch - GAP, tier.strips.clamp(1, (pitch / 8.0) as usize));
            let path = |x: f64, y: f64, rest: String| html! { path d={ "M" (Px(x)) " " (Px(y)) (rest) } {} };
            let text = MARGIN + BOXES_WIDTH + 12.0;
            let drawing = html! {
                g stroke=(GREY) fill=(PAPER) {
                    title { (tier.name) "\n" (tier.figures) }
                    @for left in (0..boxes).map(|own| MARGIN + pitch * own as f64) {
                        @if nth + 1 < self.0.len() { (path(left + width / 2.0, top + BOX_HEIGHT, format!("v{}", ROW - BOX_HEIGHT))) }
                        @if tier.is_joined && left > MARGIN {
                            g stroke=(BLUE) stroke-width="4" { (path(left, top + BOX_HEIGHT / 2.0, format!("h-{GAP}"))) }
                        }
                        rect x=(Px(left)) y=(Px(top)) width=(Px(width)) height=(Px(BOX_HEIGHT)) rx="2" stroke=(BLUE) {}
                        @for strip in 1..strips {
                            (path(left + width * strip as f64 / strips as f64, top, format!("v{BOX_HEIGHT}")))
                        }
                    }
                }
                text x=(Px(text)) y=(Px(top + 11.0)) font-size="12" font-weight="bold" { (shorten(&tier.name, LETTERS - 4)) }
                text x=(Px(text)) y=(Px(top + 26.0)) font-size="12" { (shorten(&tier.figures, LETTERS)) }
            };
            canvas.put(drawing, ROW);
        }
    }
}
