//! Scales, their ticks, and the pair of axes around a plot.

use maud::{Markup, html};

use super::frame::{WIDTH, shorten};
use super::style::{GREY, Px, RULE};
use crate::units::Bytes;

/// Values are cut to this, so that no sum of them overflows.
const LARGEST: f64 = 1e15;
/// Beyond this many lines, a linear axis would squeeze the short rings together.
const MOST_LINEAR_LINES: f64 = 72.0;
/// In DejaVu Sans, the widest of the usual fonts.
const DIGIT_WIDTH: f64 = 9.0;

pub struct Axis {
    label: String,
    range: (f64, f64),
    logarithmic: bool,
    ticks: Vec<f64>,
    spell: fn(f64) -> String,
}

impl Axis {
    fn linear(label: &str, range: (f64, f64), ticks: Vec<f64>) -> Self {
        Self { label: label.to_owned(), range, logarithmic: false, ticks, spell: tick_label }
    }

    /// From zero to a round figure above every value.
    pub fn from_zero(label: &str, values: impl IntoIterator<Item = f64>) -> Self {
        Self::between(label, 0.0, values.into_iter().fold(0.0, f64::max) * 1.04)
    }

    /// Between round figures that enclose `low` and `high`.
    pub fn between(label: &str, low: f64, high: f64) -> Self {
        let (low, high) = (tame(low), tame(high));
        let span = if high - low > 1e-6 { high - low } else { 1.0 };
        let decade = 10f64.powf((span / 7.0).log10().floor());
        let steps = [1.0, 2.0, 5.0].map(|factor| factor * decade);
        let step = steps.into_iter().find(|step| span / step <= 7.0).unwrap_or(10.0 * decade);
        let first = (low / step).floor();
        let steps = (((low + span) / step).ceil() - first).clamp(1.0, 10.0);
        let ticks = (0..=steps as u32).map(|nth| (first + f64::from(nth)) * step).collect();
        Self::linear(label, (first * step, (first + steps) * step), ticks)
    }

    /// For bars at the whole numbers from `least` to `most`.
    pub fn whole(label: &str, least: u64, most: u64) -> Self {
        let room = if least == most { 2.6 } else { 0.6 };
        let range = ((tame(least as f64) - room).max(-0.6), tame(most as f64) + room);
        let mut axis = Self { range, ..Self::between(label, range.0, range.1) };
        axis.ticks.retain(|tick| tick.fract() == 0.0 && (range.0..=range.1).contains(tick));
        axis
    }

    /// From 0 to 100, with room for markers at both ends.
    pub fn percent(label: &str) -> Self {
        Self::linear(&format!("{label} (%)"), (-5.0, 105.0), vec![0.0, 25.0, 50.0, 75.0, 100.0])
    }

    /// For the lengths of rings, with ticks at multiples or powers of two.
    pub fn lines(counts: impl IntoIterator<Item = u32>) -> Self {
        let most = f64::from(counts.into_iter().max().unwrap_or(1).max(1));
        if most > MOST_LINEAR_LINES {
            let top = most.log2().floor() as i32;
            let ticks =
                (0..=top).step_by(top as usize / 9 + 1).map(|power| 2f64.powi(power)).collect();
            let label = "Ring length (cache lines, log scale)";
            return Self { logarithmic: true, ..Self::linear(label, (0.85, most * 1.15), ticks) };
        }
        let step = ((most / 9.0).ceil() as usize).next_power_of_two();
        let ticks = (0..=most as u32).step_by(step).map(f64::from).collect();
        Self::linear("Ring length (cache lines)", (0.0, most * 1.03), ticks)
    }

    /// A log scale of sizes, with ticks at powers of two.
    pub fn bytes(label: &str, sizes: impl IntoIterator<Item = f64>) -> Self {
        let powers = Vec::from_iter(sizes.into_iter().map(|size| tame(size).max(1.0).log2()));
        let low = powers.iter().copied().fold(50.0, f64::min);
        let high = powers.iter().copied().fold(low + 1.0, f64::max);
        let ticks = (low.ceil() as i32..=high as i32).step_by((high - low) as usize / 5 + 1);
        Self {
            label: format!("{label} (log scale)"),
            range: (0.9 * low.exp2(), 1.4 * high.exp2()),
            logarithmic: true,
            ticks: ticks.map(|power| 2f64.powi(power)).collect(),
            spell: |size| Bytes(size as u64).to_string(),
        }
    }

    /// Where a value lies along the axis, from 0 to 1.
    fn share(&self, value: f64) -> f64 {
        let scale = |value: f64| if self.logarithmic { value.log2() } else { value };
        let (low, high) = (scale(self.range.0), scale(self.range.1));
        tame((scale(value) - low) / (high - low)).clamp(0.0, 1.0)
    }
}

fn tame(value: f64) -> f64 {
    if value.is_nan() { 0.0 } else { value.clamp(-LARGEST, LARGEST) }
}

fn tick_label(value: f64) -> String {
    if value.abs() >= 1e5 {
        format!("{value:.1e}")
    } else {
        ((value * 1e6).round() / 1e6).to_string()
    }
}

/// The rectangle that two axes span.
pub(super) struct Area<'a> {
    pub x_axis: &'a Axis,
    pub y_axis: &'a Axis,
    pub top: f64,
    pub left: f64,
}

impl<'a> Area<'a> {
    pub const RIGHT: f64 = WIDTH - 16.0;
    const INNER_HEIGHT: f64 = 230.0;
    /// With the labels below it.
    pub const HEIGHT: f64 = Self::INNER_HEIGHT + 46.0;

    /// Leaves room for the label of `y_axis` beside its widest tick.
    pub fn new(x_axis: &'a Axis, y_axis: &'a Axis, top: f64) -> Self {
        let digits = y_axis.ticks.iter().map(|&tick| (y_axis.spell)(tick).len());
        Self { x_axis, y_axis, top, left: 33.0 + DIGIT_WIDTH * digits.fold(3, usize::max) as f64 }
    }

    pub fn bottom(&self) -> f64 {
        self.top + Self::INNER_HEIGHT
    }

    pub fn x(&self, value: f64) -> f64 {
        self.left + self.x_axis.share(value) * (Self::RIGHT - self.left)
    }

    pub fn y(&self, value: f64) -> f64 {
        self.bottom() - self.y_axis.share(value) * Self::INNER_HEIGHT
    }

    pub fn axes(&self) -> Markup {
        let (left, right, bottom) = (Px(self.left), Px(Self::RIGHT), self.bottom());
        html! {
            @for &tick in &self.y_axis.ticks {
                path d={ "M" (left) " " (Px(self.y(tick))) "H" (right) } stroke=(RULE) {}
                text x=(Px(self.left - 6.0)) y=(Px(self.y(tick) + 4.5)) text-anchor="end" {
                    ((self.y_axis.spell)(tick))
                }
            }
            @for &tick in &self.x_axis.ticks {
                path d={ "M" (Px(self.x(tick))) " " (Px(bottom)) "v4" } stroke=(GREY) {}
                @let label = (self.x_axis.spell)(tick);
                @let last = WIDTH - 1.0 - DIGIT_WIDTH * label.len() as f64 / 2.0;
                text x=(Px(self.x(tick).min(last))) y=(Px(bottom + 18.0)) text-anchor="middle" {
                    (label)
                }
            }
            path d={ "M" (left) " " (Px(self.top)) "V" (Px(bottom)) "H" (right) } fill="none"
                stroke=(GREY) {}
            text x=(Px((self.left + Self::RIGHT) / 2.0)) y=(Px(bottom + 36.0))
                text-anchor="middle" {
                (shorten(&self.x_axis.label, 60))
            }
            text transform={ "translate(19 " (Px((self.top + bottom) / 2.0)) ") rotate(-90)" }
                text-anchor="middle" {
                (shorten(&self.y_axis.label, 44))
            }
        }
    }
}
