//! Plots as SVG that stands alone, each with its own title, legend, styles and source.

mod axis;
mod bars;
mod frame;
mod grid;
mod lines;
mod mosaic;
mod style;
mod tiers;

use maud::{Markup, PreEscaped, html};

pub use axis::Axis;
pub use bars::{Column, Columns, Histogram, Share, Shares};
pub use frame::Source;
pub use grid::{Cell, Grid, Shade};
pub use lines::{LineChart, Mark, Series};
pub use mosaic::Mosaic;
pub use style::Style;
pub use tiers::{Tier, Tiers};

use super::markup::prose;
use frame::Canvas;

/// Something that can be drawn below a plot's title.
pub trait Chart {
    fn draw(&self, canvas: &mut Canvas);

    /// Whether the hover texts of its shapes, without the picture, still say what it shows.
    fn has_values(&self) -> bool {
        true
    }
}

/// A chart that is yet to be drawn.
pub struct Plot {
    name: String,
    title: String,
    chart: Box<dyn Chart>,
    caption: String,
    /// Whether a comparison shows it beside that of each other run.
    pub is_compared: bool,
}

impl Plot {
    /// `name` is that of its file.
    pub fn new(name: &str, title: &str, chart: impl Chart + 'static, caption: &str) -> Self {
        let [name, title, caption] = [name, title, caption].map(str::to_owned);
        Self { name, title, chart: Box::new(chart), caption, is_compared: false }
    }

    pub fn compared(self) -> Self {
        Self { is_compared: true, ..self }
    }

    /// For the same plot of another `cache`.
    pub fn of(self, cache: &str) -> Self {
        Self { name: format!("{cache}-{}", self.name), ..self }
    }

    pub fn name(&self) -> &str {
        &self.name
    }
}

/// A plot as a file of its own.
pub struct SavedPlot {
    /// Without `.svg`; only letters, digits and hyphens.
    pub name: String,
    pub svg: String,
    /// For a paper, whose caption says the same.
    pub untitled: String,
}

/// The plots of one page. None can be drawn without the mark of its source.
pub struct Figures {
    /// Of the plots that are added from now on.
    pub source: Source,
    saved: Vec<SavedPlot>,
}

impl Figures {
    pub fn new(source: Source) -> Self {
        Self { source, saved: Vec::new() }
    }

    /// Draws a plot, keeps it for saving, and returns it with its caption and its values. In a
    /// comparison, `letter` says whose it is.
    pub fn add(&mut self, plot: &Plot, letter: Option<&str>) -> Markup {
        let (name, title) = match letter {
            Some(letter) => {
                (format!("{}-{letter}", plot.name), format!("{letter}: {}", plot.title))
            }
            None => (plot.name.clone(), plot.title.clone()),
        };
        let mut canvas = Canvas::titled(&title);
        plot.chart.draw(&mut canvas);
        let svg = canvas.finish(&self.source, true);
        let untitled = without_links(&canvas.finish(&self.source, false).0) + "\n";
        let name = self.unused_name(&name);
        self.saved.push(SavedPlot {
            name: name.clone(),
            svg: without_links(&svg.0) + "\n",
            untitled,
        });
        html! {
            figure data-name=(name) {
                (svg)
                figcaption {
                    output {}
                    (prose(&plot.caption)) " " button type="button" hidden { "Save as SVG" }
                    @if plot.chart.has_values() { (values(&svg.0)) }
                }
            }
        }
    }

    pub fn into_saved(self) -> Vec<SavedPlot> {
        self.saved
    }

    fn unused_name(&self, wanted: &str) -> String {
        let safe = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' };
        let name: String = wanted.chars().take(60).map(safe).collect();
        if self.saved.iter().any(|plot| plot.name == name) {
            return format!("{name}-{}", self.saved.len());
        }
        name
    }
}

/// The hover texts of `svg`, which are escaped already, for a reader who cannot hover.
fn values(svg: &str) -> Markup {
    let hovers = svg.split("<title>").filter_map(|rest| Some(rest.split_once("</title>")?.0));
    html! {
        details {
            summary { "Values" }
            table.values {
                @for hover in hovers { tr { @for line in hover.lines() { td { (PreEscaped(line)) } } } }
            }
        }
    }
}

/// A link is relative to the page, so it would lead nowhere from a file of its own.
fn without_links(svg: &str) -> String {
    // Labels are escaped, so this text can only be the tag that `interactive` wrote.
    let mut parts = svg.split("<a href=\"");
    let start = parts.next().unwrap_or_default().to_owned();
    parts
        .fold(start, |text, part| text + "<a" + part.split_once('"').map_or(part, |(_, rest)| rest))
}
