//! The parts that every HTML page shares.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::plot::SavedPlot;

/// A rendered page, and its plots as files of their own.
pub struct Page {
    pub html: String,
    pub plots: Vec<SavedPlot>,
}

/// A whole page, which needs no other file.
pub fn document(title: &str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                // Or the browser would ask a server for one.
                link rel="icon" href="data:,";
                title { (title) " · setclash" }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                main { (body) }
                script { (PreEscaped(include_str!("save-plot.js"))) }
            }
        }
    };
    page.into_string()
}

/// A table that scrolls sideways on a narrow screen.
pub fn table(headings: &[&str], rows: Markup) -> Markup {
    html! {
        div.scroll {
            table {
                thead { tr { @for heading in headings { th { (heading) } } } }
                tbody { (rows) }
            }
        }
    }
}

/// A file path as the path of a URL. With `:` encoded, no name can pass for a scheme.
pub fn encode_path(path: &str) -> String {
    const ENCODED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'+');
    utf8_percent_encode(path, ENCODED).to_string()
}

/// Whether a path names no scheme, host or root, so that a page may link to it.
pub fn is_relative_path(path: &str) -> bool {
    let first = path.split('/').next().unwrap_or_default();
    !first.is_empty() && !first.contains([':', '\\'])
}

/// How a short label is coloured. Its word always says the same.
#[derive(Clone, Copy)]
pub enum Tone {
    Neutral,
    Good,
    Bad,
    Simulated,
}

pub fn tag(tone: Tone, word: &str) -> Markup {
    let class = match tone {
        Tone::Neutral => "tag",
        Tone::Good => "tag good",
        Tone::Bad => "tag bad",
        Tone::Simulated => "tag simulated",
    };
    html! { span class=(class) { (word) } }
}

/// Whether a device's figures are measured or simulated.
pub fn origin_tag(simulated: bool) -> Markup {
    if simulated { tag(Tone::Simulated, "simulated") } else { tag(Tone::Good, "measured") }
}

/// Names and values; an empty value is left out.
pub fn facts(entries: &[(&str, String)]) -> Markup {
    html! {
        dl {
            @for (name, value) in entries.iter().filter(|(_, value)| !value.is_empty()) {
                dt { (name) } dd { (value) }
            }
        }
    }
}
