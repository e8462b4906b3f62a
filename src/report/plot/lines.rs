//! Curves, with intervals and markers.

use maud::{Markup, html};

use super::Chart;
use super::axis::{Area, Axis};
use super::frame::{Canvas, interactive};
use super::style::{GREY, INK, PAPER, Px, Style};

/// A longer curve still passes through every point, but only about this many get a marker.
const MOST_MARKERS: usize = 48;

pub struct LineChart {
    /// By default, the length of a ring.
    pub x_axis: Option<Axis>,
    pub y_axis: Axis,
    /// The first is drawn on top.
    pub series: Vec<Series>,
    /// Places along the axis to point out, each with a label.
    pub notes: Vec<(f64, String)>,
    /// The same, labelled at the top and to the left: where something ends.
    pub ends: Vec<(f64, String)>,
}

pub struct Series {
    /// Empty for one that the legend leaves out. Those come last.
    pub label: String,
    pub style: Style,
    /// From left to right.
    pub marks: Vec<Mark>,
}

#[derive(Clone, Default)]
pub struct Mark {
    pub x: f64,
    pub value: f64,
    pub interval: Option<(f64, f64)>,
    /// It is no evidence about the cache under test.
    pub hollow: bool,
    /// Drawn with a ring around it.
    pub significant: bool,
    pub hover: String,
    pub link: Option<String>,
}

impl LineChart {
    pub fn new(y_axis: Axis, series: Vec<Series>) -> Self {
        Self { x_axis: None, y_axis, series, notes: Vec::new(), ends: Vec::new() }
    }

    /// A chart whose vertical axis runs from zero to above every mark.
    pub fn from_zero(label: &str, series: Vec<Series>) -> Self {
        let marks = series.iter().flat_map(|series| &series.marks);
        let tops =
            marks.map(|mark| mark.interval.map_or(mark.value, |(_, high)| high.max(mark.value)));
        Self::new(Axis::from_zero(label, tops), series)
    }

    fn marks(&self) -> impl Iterator<Item = &Mark> {
        self.series.iter().flat_map(|series| &series.marks)
    }

    fn legend(&self, canvas: &mut Canvas) {
        let named = &self.series[..self.series.partition_point(|series| !series.label.is_empty())];
        let mut labels: Vec<&str> = named.iter().map(|series| series.label.as_str()).collect();
        let hollow = self.marks().any(|mark| mark.hollow);
        labels.extend(hollow.then_some("hollow: served by L1 or unclear, no evidence"));
        labels.extend(self.marks().any(|mark| mark.significant).then_some("differs significantly"));
        canvas.legend(&labels, |index, x, y| match named.get(index) {
            Some(Series { style, .. }) => html! {
                (style.line(&format!("{},{y} {},{y}", Px(x - 11.0), Px(x + 11.0))))
                path d=(style.marker(x, y)) fill=(style.colour) stroke=(style.colour) {}
            },
            None if hollow && index == named.len() => html! {
                path d=(Style::nth(0).marker(x, y)) fill=(PAPER) stroke=(GREY) {}
            },
            None => halo(x, y),
        });
    }
}

impl Chart for LineChart {
    fn draw(&self, canvas: &mut Canvas) {
        self.legend(canvas);
        let lines = Axis::lines(self.marks().map(|mark| mark.x as u32));
        let area = Area::new(self.x_axis.as_ref().unwrap_or(&lines), &self.y_axis, canvas.y + 6.0);
        let drawing = html! {
            (area.axes())
            @for (at, label) in &self.notes { (note(&area, *at, label, None)) }
            @for (row, (at, label)) in self.ends.iter().rev().enumerate() { (note(&area, *at, label, Some(row))) }
            @for series in self.series.iter().rev() { (curve(&area, series)) }
        };
        canvas.put(drawing, Area::HEIGHT);
    }
}

/// Labels at the top each get a `row`, as their lines may be close.
fn note(area: &Area, at: f64, label: &str, row: Option<usize>) -> Markup {
    let x = area.x(at);
    let room = 8.0 * label.len() as f64;
    let y = row.map_or(area.bottom() - 7.0, |row| area.top + 13.0 + 15.0 * row as f64);
    let is_left = x + room > Area::RIGHT || row.is_some() && x - room > area.left;
    let (anchor, offset) = if is_left { ("end", -5.0) } else { ("start", 5.0) };
    html! {
        path d={ "M" (Px(x)) " " (Px(area.top)) "V" (Px(area.bottom())) } stroke=(GREY)
            stroke-dasharray="1 3" {}
        text x=(Px(x + offset)) y=(Px(y)) text-anchor=(anchor) font-size="12" {
            (label)
        }
    }
}

fn curve(area: &Area, series: &Series) -> Markup {
    let Series { style, marks, .. } = series;
    let at = |mark: &Mark, value| format!("{},{} ", Px(area.x(mark.x)), Px(area.y(value)));
    let bounds = |mark: &Mark| mark.interval.unwrap_or((mark.value, mark.value));
    let line: String = marks.iter().map(|mark| at(mark, mark.value)).collect();
    html! {
        @if marks.len() > MOST_MARKERS && marks.iter().any(|mark| mark.interval.is_some()) {
            @let lows = marks.iter().map(|mark| at(mark, bounds(mark).0));
            @let highs = marks.iter().rev().map(|mark| at(mark, bounds(mark).1));
            polygon points=(lows.chain(highs).collect::<String>()) fill=(style.colour)
                fill-opacity="0.2" {}
        }
        (style.line(&line))
        g fill=(style.colour) stroke=(style.colour) {
            @for mark in with_markers(area, marks) { (marker(area, style, mark)) }
        }
    }
}

/// Marks spread evenly along the axis, and the two around the steepest rise.
fn with_markers<'a>(area: &Area, marks: &'a [Mark]) -> Vec<&'a Mark> {
    if marks.len() <= MOST_MARKERS {
        return marks.iter().collect();
    }
    let rise = |index: &usize| marks[*index].value - marks[index - 1].value;
    let steepest = (1..marks.len()).max_by(|a, b| rise(a).total_cmp(&rise(b))).unwrap_or(1);
    let gap = (Area::RIGHT - area.left) / MOST_MARKERS as f64;
    let mut last = f64::NEG_INFINITY;
    let mut kept = Vec::new();
    for (index, mark) in marks.iter().enumerate() {
        let x = area.x(mark.x);
        if x - last >= gap || index + 1 == steepest || index == steepest {
            last = x;
            kept.push(mark);
        }
    }
    kept
}

fn marker(area: &Area, style: &Style, mark: &Mark) -> Markup {
    let (x, y) = (area.x(mark.x), area.y(mark.value));
    let bar = mark.interval.map(|(low, high)| (area.y(low), area.y(high)));
    let shape = html! {
        // A shorter bar would lie wholly under the marker.
        @if let Some((low, high)) = bar.filter(|(low, high)| low - high > 3.0) {
            path d={ "M" (Px(x - 3.0)) " " (Px(low)) "h6m-3 0V" (Px(high)) "m-3 0h6" }
                fill="none" {}
        }
        @if mark.significant { (halo(x, y)) }
        path d=(style.marker(x, y)) fill=[mark.hollow.then_some(PAPER)] {}
    };
    interactive(shape, &mark.hover, mark.link.as_deref())
}

fn halo(x: f64, y: f64) -> Markup {
    html! { circle cx=(Px(x)) cy=(Px(y)) r="7" fill="none" stroke=(INK) {} }
}
