//! Bars: the histogram of single loads, counts, and shares side by side.

use maud::html;

use super::Chart;
use super::axis::{Area, Axis};
use super::frame::{Canvas, WIDTH, interactive, shorten};
use super::style::{BLUE, GREY, Px, RULE, VERMILION};
use crate::record::{HistogramBin, Unit};
use crate::report::wording::{figure, percent};

pub struct Histogram {
    pub bins: Vec<HistogramBin>,
    pub unit: Unit,
}

impl Chart for Histogram {
    fn draw(&self, canvas: &mut Canvas) {
        const LABELS: [&str; 2] = ["must hit", "must miss"];
        const COLOURS: [&str; 2] = [BLUE, VERMILION];
        canvas.legend(&LABELS, |index, x, y| {
            html! {
                rect x=(Px(x - 6.0)) y=(Px(y - 6.0)) width="14" height="12" fill=(COLOURS[index])
                    fill-opacity="0.8" {}
            }
        });
        let filled = || self.bins.iter().filter(|bin| bin.must_hit > 0 || bin.must_miss > 0);
        let low = filled().map(|bin| bin.from).fold(f64::INFINITY, f64::min);
        let high = filled().map(|bin| bin.to).fold(0.0, f64::max);
        let x_axis = Axis::between(&format!("Time of one load ({})", self.unit), low, high);
        let heights = self.bins.iter().map(|bin| bin.must_hit.max(bin.must_miss).into());
        let y_axis = Axis::from_zero("Loads (count)", heights);
        let area = Area::new(&x_axis, &y_axis, canvas.y + 6.0);
        let bar = |bin: &HistogramBin, kind: usize, loads: u32| {
            // A single stray load is worth seeing.
            let height = (area.bottom() - area.y(loads.into())).max(1.5);
            let width = (area.x(bin.to) - area.x(bin.from) - 0.4).max(0.8);
            let shape = html! {
                rect x=(Px(area.x(bin.from))) y=(Px(area.bottom() - height)) width=(Px(width))
                    height=(Px(height)) fill=(COLOURS[kind]) fill-opacity="0.8" {}
            };
            let (from, to) = (figure(bin.from), figure(bin.to));
            interactive(
                shape,
                &format!("{}: {loads} from {from} to {to} {}", LABELS[kind], self.unit),
                None,
            )
        };
        let drawing = html! {
            (area.axes())
            @for bin in &self.bins {
                @for (kind, loads) in [bin.must_hit, bin.must_miss].into_iter().enumerate() {
                    @if loads > 0 { (bar(bin, kind, loads)) }
                }
            }
        };
        canvas.put(drawing, Area::HEIGHT);
    }
}

/// Counts along an axis of whole numbers, drawn as percentages of their sum.
pub struct Columns {
    pub x_label: &'static str,
    pub y_label: &'static str,
    pub columns: Vec<Column>,
}

pub struct Column {
    /// The first and the last number that it covers.
    pub covers: (u64, u64),
    pub count: u64,
    pub hover: String,
}

impl Chart for Columns {
    fn draw(&self, canvas: &mut Canvas) {
        let least = self.columns.iter().map(|column| column.covers.0).min().unwrap_or(0);
        let most = self.columns.iter().map(|column| column.covers.1).max().unwrap_or(0);
        let x_axis = Axis::whole(self.x_label, least, most);
        let all: f64 = self.columns.iter().map(|column| column.count as f64).sum();
        let share = |count: u64| 100.0 * count as f64 / all.max(1.0);
        let y_axis = Axis::from_zero(self.y_label, self.columns.iter().map(|own| share(own.count)));
        let area = Area::new(&x_axis, &y_axis, canvas.y + 6.0);
        let bar = |Column { covers, count, hover }: &Column| {
            let (left, right) = (area.x(covers.0 as f64 - 0.4), area.x(covers.1 as f64 + 0.4));
            let height = (area.bottom() - area.y(share(*count))).max(1.5 * f64::from(*count > 0));
            let shape = html! {
                rect x=(Px(left)) y=(Px(area.bottom() - height)) width=(Px((right - left).max(1.0)))
                    height=(Px(height)) fill=(BLUE) fill-opacity="0.8" {}
            };
            interactive(shape, hover, None)
        };
        canvas.put(
            html! { (area.axes()) @for column in &self.columns { (bar(column)) } },
            Area::HEIGHT,
        );
    }
}

/// Horizontal bars from 0 to 100%.
pub struct Shares {
    pub quantity: &'static str,
    pub bars: Vec<Share>,
}

pub struct Share {
    pub label: String,
    /// From 0 to 1.
    pub share: f64,
    pub chosen: bool,
    pub hover: String,
}

impl Chart for Shares {
    fn draw(&self, canvas: &mut Canvas) {
        const ROW: f64 = 19.0;
        let (left, span) = (170.0, WIDTH - 230.0);
        let top = canvas.y + 2.0;
        let bottom = top + ROW * self.bars.len() as f64;
        let drawing = html! {
            @for tick in [0, 25, 50, 75, 100] {
                @let x = Px(left + span * f64::from(tick) / 100.0);
                path d={ "M" (x) " " (Px(top)) "V" (Px(bottom + 3.0)) } stroke=(RULE) {}
                text x=(x) y=(Px(bottom + 17.0)) text-anchor="middle" { (tick) }
            }
            text x=(Px(left + span / 2.0)) y=(Px(bottom + 35.0)) text-anchor="middle" {
                (self.quantity) " (%)"
            }
            @for (row, bar) in self.bars.iter().enumerate() {
                @let (y, width) = (top + ROW * row as f64, span * bar.share.clamp(0.0, 1.0));
                @let shape = html! {
                    g font-size="12" font-weight=[bar.chosen.then_some("bold")] {
                        text x=(Px(left - 6.0)) y=(Px(y + 13.5)) text-anchor="end" {
                            (shorten(&bar.label, 24))
                        }
                        rect x=(Px(left)) y=(Px(y + 3.0)) width=(Px(width)) height=(Px(ROW - 6.0))
                            fill=(if bar.chosen { VERMILION } else { GREY })
                                fill-opacity=[(!bar.chosen).then_some("0.55")] {}
                        text x=(Px(left + width + 5.0)) y=(Px(y + 13.5)) { (percent(bar.share)) }
                    }
                };
                (interactive(shape, &bar.hover, None))
            }
        };
        canvas.put(drawing, bottom + 40.0 - canvas.y);
    }
}
