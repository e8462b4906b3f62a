//! A picture of labels, which have a colour each and no order.

use std::collections::BTreeMap;
use std::f64::consts::TAU;

use maud::html;

use super::Chart;
use super::frame::{Canvas, MARGIN, WIDTH, interactive};
use super::style::{GREY, Px};
use crate::record::Picture;
use crate::units::Bytes;

const LEFT: f64 = 84.0;
const ROW: f64 = 12.0;
/// Only an edited record has more rows or columns.
const MOST_CELLS: usize = 64;

pub struct Mosaic {
    pub picture: Picture,
    /// What a label is.
    pub noun: &'static str,
}

/// The hue moves on by the golden angle. Those that then come close differ in lightness.
fn colour(nth: usize) -> String {
    let (hue, light) = (nth as f64 * 0.381_966, [140.0, 192.0, 85.0][nth % 3]);
    let [red, green, blue] =
        [0.0, 1.0, 2.0].map(|third| (light + 62.0 * (TAU * (hue + third / 3.0)).cos()) as u8);
    format!("#{red:02x}{green:02x}{blue:02x}")
}

impl Chart for Mosaic {
    fn has_values(&self) -> bool {
        false
    }

    fn draw(&self, canvas: &mut Canvas) {
        let Picture { cell, pitch, rows } = &self.picture;
        let rows = &rows[..rows.len().min(MOST_CELLS)];
        let columns = rows.iter().map(Vec::len).max().unwrap_or(0).clamp(1, MOST_CELLS);
        let width = (WIDTH - MARGIN - LEFT) / columns as f64;
        let top = canvas.y + 4.0;
        let (x, y) = (|column| LEFT + width * column as f64, |row| top + ROW * row as f64);
        let mut outlines = BTreeMap::<u32, String>::new();
        for (row, labels) in rows.iter().enumerate() {
            for (column, label) in labels.iter().take(columns).enumerate() {
                let (left, right, top) = (Px(x(column)), Px(x(column + 1)), Px(y(row)));
                let outline = label.map(|label| outlines.entry(label).or_default());
                outline
                    .into_iter()
                    .for_each(|d| *d += &format!("M{left} {top}H{right}v{ROW}H{left}z"));
            }
        }
        let size = |nth: usize, step: &u64| Bytes(step.saturating_mul(nth as u64)).roughly();
        let bottom = y(rows.len());
        let drawing = html! {
            g shape-rendering="crispEdges" {
                @for (nth, (label, outline)) in outlines.iter().enumerate() {
                    @let shape = html! { path d=(outline) fill=(colour(nth)) {} };
                    (interactive(shape, &format!("{} {label}", self.noun), None))
                }
            }
            rect x=(Px(LEFT)) y=(Px(top)) width=(Px(x(columns) - LEFT)) height=(Px(bottom - top))
                fill="none" stroke=(GREY) {}
            g font-size="12" {
                @for row in (0..rows.len()).step_by(4) {
                    text x=(Px(LEFT - 5.0)) y=(Px(y(row) + 10.0)) text-anchor="end" { (size(row, pitch)) }
                }
                @for column in (0..columns).step_by(columns.div_ceil(4)) {
                    path d={ "M" (Px(x(column))) " " (Px(bottom)) "v4" } stroke=(GREY) {}
                    text x=(Px(x(column))) y=(Px(bottom + 17.0)) text-anchor="middle" { (size(column, cell)) }
                }
            }
            text x=(Px((LEFT + WIDTH) / 2.0)) y=(Px(bottom + 35.0)) text-anchor="middle" {
                "Offset within the row (a colour for each " (self.noun) ")"
            }
            text transform={ "translate(19 " (Px((top + bottom) / 2.0).0.max(top + 32.0)) ") rotate(-90)" }
                text-anchor="middle" { "Row's start" }
        };
        canvas.put(drawing, (bottom + 39.0 - canvas.y).max(72.0));
    }
}
