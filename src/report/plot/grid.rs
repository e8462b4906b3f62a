//! Heat maps.

use std::collections::BTreeMap;

use maud::{Markup, html};

use super::Chart;
use super::frame::{Canvas, LETTER, MARGIN, WIDTH, interactive, shorten};
use super::style::{GREY, Px, RULE, VERMILION, ramp};

const ROW_HEIGHT: f64 = 25.0;
const RIGHT: f64 = WIDTH - MARGIN;
const L1_FILL: &str = "#ececec";

pub struct Grid {
    /// Labels, from the top.
    pub rows: Vec<String>,
    pub columns: Vec<String>,
    pub column_axis: String,
    /// By row and column; a cell that is absent stays empty.
    pub cells: BTreeMap<(usize, usize), Cell>,
    /// What the colour stands for, with its unit.
    pub quantity: String,
    /// The values at the two ends of the colour ramp.
    pub range: (f64, f64),
    /// What a flagged cell means.
    pub flag: &'static str,
}

pub struct Cell {
    pub shade: Shade,
    pub flagged: bool,
    pub hover: String,
    pub link: Option<String>,
}

#[derive(Clone, Copy)]
pub enum Shade {
    Value(f64),
    ServedByL1,
}

impl Chart for Grid {
    fn draw(&self, canvas: &mut Canvas) {
        self.legend(canvas);
        let labels: Vec<String> = self.rows.iter().map(|label| shorten(label, 20)).collect();
        let letters = labels.iter().map(|label| label.chars().count()).max().unwrap_or(0);
        let left = MARGIN + 8.0 + letters as f64 * LETTER * 0.9;
        let width = (RIGHT - left) / self.columns.len().max(1) as f64;
        let top = canvas.y + 4.0;
        let bottom = top + ROW_HEIGHT * self.rows.len() as f64;
        let widest = self.columns.iter().map(|label| label.chars().count()).max().unwrap_or(1);
        let label_every = ((widest as f64 * LETTER + 4.0) / width).ceil().max(1.0) as usize;
        let drawing = html! {
            rect x=(Px(left)) y=(Px(top)) width=(Px(RIGHT - left)) height=(Px(bottom - top))
                fill="none" stroke=(RULE) {}
            g font-size="12" text-anchor="end" {
                @for (row, label) in labels.iter().enumerate() {
                    text x=(Px(left - 6.0)) y=(Px(top + ROW_HEIGHT * row as f64 + 17.0)) { (label) }
                }
            }
            g font-size="12" text-anchor="middle" {
                @for (&(row, column), cell) in &self.cells {
                    @let (x, y) = (left + width * column as f64, top + ROW_HEIGHT * row as f64);
                    (self.cell(cell, x, y, width))
                }
                @for (column, label) in self.columns.iter().enumerate().step_by(label_every) {
                    text x=(Px(left + width * (column as f64 + 0.5))) y=(Px(bottom + 16.0)) {
                        (label)
                    }
                }
            }
            text x=(Px((left + RIGHT) / 2.0)) y=(Px(bottom + 34.0)) text-anchor="middle" {
                (self.column_axis)
            }
        };
        canvas.put(drawing, bottom + 38.0 - canvas.y);
    }
}

impl Grid {
    fn legend(&self, canvas: &mut Canvas) {
        const STEPS: u32 = 16;
        let (low, high) = self.range;
        let start = MARGIN + 6.0 + self.label(low).len() as f64 * LETTER;
        let y = canvas.y;
        let scale = html! {
            g font-size="12" {
                text x=(Px(MARGIN)) y=(Px(y + 11.0)) { (self.label(low)) }
                @for step in 0..STEPS {
                    rect x=(Px(start + f64::from(step * 5))) y=(Px(y + 1.0)) width="5.5" height="12"
                        fill=(ramp(f64::from(step) / f64::from(STEPS - 1)).0) {}
                }
                text x=(Px(start + f64::from(STEPS * 5) + 6.0)) y=(Px(y + 11.0)) {
                    (self.label(high)) " " (self.quantity)
                }
            }
        };
        canvas.put(scale, 19.0);
        let flagged = self.cells.values().any(|cell| cell.flagged);
        let in_l1 = self.cells.values().any(|cell| matches!(cell.shade, Shade::ServedByL1));
        let labels = [flagged.then_some(self.flag), in_l1.then_some("served by L1, no evidence")];
        canvas.legend(&labels.into_iter().flatten().collect::<Vec<_>>(), |index, x, y| {
            html! {
                @if flagged && index == 0 {
                    (flag(x + 9.0, y - 5.0, 10.0))
                } @else {
                    rect x=(Px(x - 7.0)) y=(Px(y - 6.0)) width="16" height="12" fill=(L1_FILL)
                        stroke=(GREY) stroke-width="0.5" {}
                }
            }
        });
    }

    /// With as many decimals as the range calls for.
    fn label(&self, value: f64) -> String {
        match self.range.1 {
            high if high >= 1e5 => format!("{value:.0e}"),
            high if high >= 30.0 => format!("{value:.0}"),
            _ => format!("{value:.1}"),
        }
    }

    fn cell(&self, cell: &Cell, x: f64, y: f64, width: f64) -> Markup {
        let (low, high) = self.range;
        let ((fill, ink), label) = match cell.shade {
            Shade::Value(value) => (ramp((value - low) / (high - low)), self.label(value)),
            Shade::ServedByL1 => ((L1_FILL.to_owned(), "#555"), "L1".to_owned()),
        };
        let shape = html! {
            rect x=(Px(x + 0.5)) y=(Px(y + 0.5)) width=(Px(width - 1.0))
                height=(Px(ROW_HEIGHT - 1.0)) fill=(fill) {}
            // All cells have a figure or none has, or the short ones would stand out.
            @if label.len().max(self.label(high).len()) as f64 * LETTER + 3.0 <= width {
                text x=(Px(x + width / 2.0)) y=(Px(y + 17.0)) fill=(ink) {
                    (label)
                }
            }
            @if cell.flagged { (flag(x + width - 0.5, y + 0.5, 8f64.min(width - 1.0))) }
        };
        interactive(shape, &cell.hover, cell.link.as_deref())
    }
}

/// A triangle in the top right corner at `x`, `y`.
fn flag(x: f64, y: f64, size: f64) -> Markup {
    html! {
        path d={ "M" (Px(x)) " " (Px(y)) "v" (Px(size)) "l-" (Px(size)) " -" (Px(size)) "z" }
            fill=(VERMILION) stroke="#fff" stroke-width="0.7" {}
    }
}
