//! What every plot has around its data: the title, the legend and the source.

use std::ops::Range;

use maud::{Markup, PreEscaped, html};

use super::style::{GREY, INK, PAPER, Px, WARNING};
use crate::record::{Controls, Description, Run};
use crate::report::wording::{device_name, printable};

/// At this width the text stays legible both on a phone and in one column of a paper.
pub const WIDTH: f64 = 400.0;
pub const MARGIN: f64 = 10.0;
/// A generous mean width of a letter, since no font can be measured here.
pub const LETTER: f64 = 6.7;
const ROW: f64 = 17.0;
/// The letters of a title, and of the source, that fit in one line.
const TITLE_LETTERS: usize = 50;
const SOURCE_LETTERS: usize = 52;
/// The watermark's largest font, and the width of its letters as a share of that.
const WATERMARK_FONT: f64 = 32.0;
const WATERMARK_LETTER: f64 = 0.66;
const CONTROLS_FAILED: &str = "Controls failed. ";

/// Where a plot's data come from. It is written into the picture, so it goes wherever that goes.
pub struct Source {
    text: String,
    watermark: Option<&'static str>,
}

impl Source {
    pub fn of(runs: &[&Run]) -> Self {
        let caveat = if runs.iter().any(|run| run.failed_controls().is_some()) {
            CONTROLS_FAILED
        } else if runs.iter().any(|run| !run.complete) {
            "Incomplete. "
        } else {
            ""
        };
        Self::new(&Vec::from_iter(runs.iter().map(|run| &run.device)), caveat)
    }

    /// Of a run's figures, drawn with those of another program, the `simulator`.
    pub fn beside(run: &Run, simulator: &str) -> Self {
        let Self { text, watermark } = Self::of(&[run]);
        let text = format!("{simulator}'s figures are SIMULATED. {text}");
        Self { text, watermark: watermark.or(Some("PARTLY SIMULATED")) }
    }

    /// Of controls that are part of no run.
    pub fn of_controls(device: &Description, controls: &Controls) -> Self {
        Self::new(&[device], if controls.passed { "" } else { CONTROLS_FAILED })
    }

    fn new(all: &[&Description], caveat: &str) -> Self {
        let simulated = all.iter().filter(|device| device.simulated).count();
        let devices = match all {
            [device] => device_name(device),
            _ => format!("{} runs", all.len()),
        };
        let (text, watermark) = match (simulated, all.len()) {
            (0, 1) => (format!("Measured on {devices}"), None),
            (0, _) => (format!("Measured: {devices}"), None),
            (some, all) if some == all => {
                (format!("SIMULATED, not measured: {devices}"), Some("SIMULATED"))
            }
            (some, _) => {
                (format!("SIMULATED, not measured: {some} of {devices}"), Some("PARTLY SIMULATED"))
            }
        };
        Self { text: format!("{caveat}{text}"), watermark }
    }
}

/// A plot being drawn from the top down.
pub struct Canvas {
    /// Line by line.
    title: Vec<String>,
    body: String,
    /// Where the next part starts.
    pub y: f64,
    /// Where the data lie from left to right, clear of their labels.
    pub data: Range<f64>,
}

impl Canvas {
    pub(super) fn titled(title: &str) -> Self {
        let title = wrapped(title, TITLE_LETTERS);
        Self { y: 13.0 + ROW * title.len() as f64, title, body: String::new(), data: 45.0..385.0 }
    }

    /// Adds a part that takes `height` from the space below.
    pub fn put(&mut self, part: Markup, height: f64) {
        self.body += &part.0;
        self.y += height;
    }

    /// Lays out a legend in as many rows as it needs. `key` draws an entry's symbol about a centre.
    pub fn legend(&mut self, labels: &[&str], key: impl Fn(usize, f64, f64) -> Markup) {
        const KEY: f64 = 27.0;
        let mut x = MARGIN;
        for (index, label) in labels.iter().enumerate() {
            let label = shorten(label, 52);
            let width = KEY + label.chars().count() as f64 * LETTER * 0.9 + 17.0;
            if x > MARGIN && x + width > WIDTH {
                (x, self.y) = (MARGIN, self.y + ROW);
            }
            let entry = html! {
                (key(index, x + 11.0, self.y + 7.0))
                text x=(Px(x + KEY)) y=(Px(self.y + 11.0)) font-size="12" { (label) }
            };
            self.put(entry, 0.0);
            x += width;
        }
        if !labels.is_empty() {
            self.y += ROW + 2.0;
        }
    }

    /// Without its title it starts higher. Its source always stays.
    pub(super) fn finish(&self, source: &Source, has_title: bool) -> Markup {
        let lift = if has_title { 0.0 } else { 5.0 + ROW * self.title.len() as f64 };
        let origin = wrapped(&source.text, SOURCE_LETTERS);
        let height = self.y + 6.0 + ROW * origin.len() as f64 - lift;
        let marked = source.watermark.is_some();
        html! {
            svg xmlns="http://www.w3.org/2000/svg" viewBox={ "0 0 " (Px(WIDTH)) " " (Px(height)) }
                width=(Px(WIDTH)) height=(Px(height)) role="group" aria-label=(if has_title { self.title.join(" ") } else { "plot".to_owned() })
                font-family="Helvetica, Arial, sans-serif" font-size="13" fill=(INK) {
                rect width="100%" height="100%" fill=(PAPER) {}
                @if has_title {
                    g font-size="14" font-weight="bold" { (paragraph(&self.title, 20.0)) }
                    (PreEscaped(&self.body))
                } @else {
                    g transform={ "translate(0 -" (Px(lift)) ")" } { (PreEscaped(&self.body)) }
                }
                // Across the data, so that no crop loses it.
                @if let Some(word) = source.watermark {
                    @let Range { start, end } = self.data;
                    @let font = WATERMARK_FONT.min((end - start) / (WATERMARK_LETTER * word.len() as f64));
                    text transform={ "translate(" (Px(start.midpoint(end))) " " (Px(height * 0.56)) ") rotate(-14)" }
                        text-anchor="middle" font-size=(Px(font)) font-weight="bold" fill="#808080"
                        fill-opacity="0.3" stroke=(PAPER) stroke-opacity="0.6" stroke-width="0.6"
                        pointer-events="none" { (word) }
                }
                g font-size="12" fill=(if marked { WARNING } else { GREY }) font-weight=[marked.then_some("bold")] {
                    (paragraph(&origin, self.y + ROW - lift))
                }
            }
        }
    }
}

/// `text` in one line of at most `letters`, or in two.
fn wrapped(text: &str, letters: usize) -> Vec<String> {
    let limit = text.char_indices().nth(letters).map(|(limit, _)| limit);
    match limit.and_then(|limit| text[..limit].rfind(' ')) {
        Some(blank) => vec![printable(&text[..blank]), shorten(&text[blank + 1..], letters)],
        None => vec![shorten(text, letters)],
    }
}

fn paragraph(lines: &[String], top: f64) -> Markup {
    html! {
        @for (nth, line) in lines.iter().enumerate() {
            text x=(Px(MARGIN)) y=(Px(top + ROW * nth as f64)) { (line) }
        }
    }
}

/// A label of at most `letters`, fit for XML.
pub fn shorten(label: &str, letters: usize) -> String {
    if label.chars().nth(letters).is_none() {
        return printable(label);
    }
    printable(&label.chars().take(letters - 1).chain(['…']).collect::<String>())
}

/// Gives a shape its hover text, and its link if it has one.
pub fn interactive(shape: Markup, hover: &str, link: Option<&str>) -> Markup {
    let hover: Vec<String> = hover.lines().map(|line| shorten(line, 200)).collect();
    let title = html! { title { (hover.join("\n")) } };
    html! {
        @if let Some(link) = link {
            a href=(link) { (title) (shape) }
        } @else {
            g { (title) (shape) }
        }
    }
}
