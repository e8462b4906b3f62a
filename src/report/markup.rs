//! The parts that every HTML page shares.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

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
                script { (PreEscaped(include_str!("plots.js"))) }
            }
        }
    };
    page.into_string()
}

/// A sentence in which backticks mark code.
pub fn prose(text: &str) -> Markup {
    let is_paired = text.matches('`').count().is_multiple_of(2);
    html! {
        @if is_paired {
            @for (nth, piece) in text.split('`').enumerate() {
                @if nth % 2 == 1 { code { (piece) } } @else { (piece) }
            }
        } @else { (text) }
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
#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Tone {
    Neutral,
    Good,
    Bad,
    Simulated,
}

pub fn tag(tone: Tone, word: &str) -> Markup {
    html! { span.tag.(tone.to_string()) { (word) } }
}

/// The tag that says whether a device's figures are measured or simulated.
pub fn origin(simulated: bool) -> (Tone, &'static str) {
    if simulated { (Tone::Simulated, "simulated") } else { (Tone::Good, "measured") }
}

pub fn notice(tone: Tone, first: &str, rest: &str) -> Markup {
    html! { p.notice.(tone.to_string()) { strong { (prose(first)) } " " (prose(rest)) } }
}

/// Names and values; an empty value is left out.
pub fn definitions(entries: &[(&str, String)]) -> Markup {
    html! {
        dl {
            @for (name, value) in entries.iter().filter(|(_, value)| !value.is_empty()) {
                dt { (name) } dd { (prose(value)) }
            }
        }
    }
}
