//! Figures and labels, spelled alike in every kind of report.

use std::fmt::Display;

use crate::record::{Backend, Description, Latency, Showing};

/// What stands in a table for a figure that is absent, which is not zero.
pub const ABSENT: &str = "–";

/// `L2` or `L1`; `L1d` on the CPU.
pub fn cache_level(device: &Description) -> &'static str {
    match (device.backend, device.tests_l1()) {
        (Backend::Cpu, _) => "L1d",
        (_, true) => "L1",
        (_, false) => "L2",
    }
}

/// The cache under test as a sentence names it: `L2`, `L1d` or `the simulated L2`.
pub fn cache_name(device: &Description) -> String {
    let level = cache_level(device);
    if device.simulated { format!("the simulated {level}") } else { level.to_owned() }
}

/// A device's name. That of a simulated one starts by saying so, where no shortening can lose it.
pub fn marked_name(device: &Description) -> String {
    let unmarked = device.simulated && !device.name.starts_with("simulated");
    format!("{}{}", if unmarked { "simulated " } else { "" }, device.name)
}

/// `NVIDIA H100 (cuda:0, SM 4)` or `simulated MI100 (sim:mi100, compute unit 7)`.
pub fn device_name(device: &Description) -> String {
    format!("{} ({}{})", marked_name(device), device.id, position(device))
}

/// Where the timed loads ran, to follow a device's id: `, SM 4` or `, die 2, compute unit 7`.
pub fn position(device: &Description) -> String {
    let place = device.pinned.map(|place| format!(", {place}"));
    let unit = device.compute_unit.filter(|_| device.backend != Backend::Cuda);
    place.into_iter().chain(unit.map(|unit| format!(", compute unit {unit}"))).collect()
}

/// `1 line`, `17 lines`.
pub fn count<N: Display>(number: N, noun: &str) -> String {
    let number = number.to_string();
    let ending = match (number.as_str(), noun.ends_with('s') || noun.ends_with("ch")) {
        ("1", _) => "",
        (_, true) => "es",
        (_, false) => "s",
    };
    format!("{number} {noun}{ending}")
}

/// `a`, `a and b`, `a, b and c`; or with another `conjunction`.
pub fn series<T: Display>(items: impl IntoIterator<Item = T>, conjunction: &str) -> String {
    let mut items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    let Some(last) = items.pop() else { return String::new() };
    if items.is_empty() { last } else { format!("{} {conjunction} {last}", items.join(", ")) }
}

pub fn yes_or_no(truth: bool) -> String {
    if truth { "yes" } else { "no" }.to_owned()
}

/// `a, b, c`.
pub fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// Three or four significant digits, which is what a median of some tens of samples holds.
pub fn figure(value: f64) -> String {
    match value.abs() {
        size if !size.is_finite() => ABSENT.to_owned(),
        size if size >= 1e9 => format!("{value:.2e}"),
        size if size >= 1000.0 => format!("{value:.0}"),
        size if size >= 10.0 => format!("{value:.1}"),
        _ => format!("{value:.2}"),
    }
}

/// Bytes a second, in GB/s.
pub fn gigabytes(rate: f64) -> String {
    figure(rate / 1e9)
}

/// A share from 0 to 1 as a percentage. Only all and none read as 100% and 0%.
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        0.0 => "0%".to_owned(),
        100.0 => "100%".to_owned(),
        value if value > 0.0 && value < 0.1 => "<0.1%".to_owned(),
        value if value > 99.9 && value < 100.0 => ">99.9%".to_owned(),
        value if value.abs() < 1e6 => format!("{value:.1}%"),
        _ => ABSENT.to_owned(),
    }
}

pub fn percent_or_absent(share: Option<f64>) -> String {
    share.map_or_else(|| ABSENT.to_owned(), percent)
}

/// `265.1 cycles (264.8 to 265.9)`.
pub fn with_interval(latency: &Latency) -> String {
    let Latency { median, low, high, unit, .. } = *latency;
    format!("{} {unit} ({} to {})", figure(median), figure(low), figure(high))
}

/// Why a ring says nothing about the cache under test, if it does not.
pub fn no_evidence(showing: Showing) -> Option<&'static str> {
    match showing {
        Showing::Conflict | Showing::Fit => None,
        Showing::ServedByL1 => Some("served by L1: no evidence"),
        Showing::Uncached => Some("never cached: no evidence"),
        Showing::Unclear => Some("too few clear loads: cannot tell"),
    }
}

/// `l2` for the variant that passes L1 by, which each vendor spells otherwise; else its name.
pub fn role<'a>(device: &Description, variant: &'a str) -> &'a str {
    if variant == device.l2_variant { "l2" } else { variant }
}

/// No more than fits a cell of a table.
pub fn abridged(text: &str) -> String {
    abridged_to(40, text)
}

pub fn abridged_to(letters: usize, text: &str) -> String {
    match text.char_indices().nth(letters) {
        Some((end, _)) => format!("{}…", text[..end].trim_end()),
        None => text.to_owned(),
    }
}

/// Text from a record, on one line and unable to command a terminal or reorder what is around it.
pub fn printable(text: &str) -> String {
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let replace = |c: char| match c {
        _ if c.is_whitespace() => ' ',
        _ if c.is_control() || reorders(c) => char::REPLACEMENT_CHARACTER,
        '\u{fffe}' | '\u{ffff}' => char::REPLACEMENT_CHARACTER,
        _ => c,
    };
    text.chars().map(replace).collect()
}

/// Joins lines for a terminal, each of them made [`printable`].
pub fn terminal_text(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| printable(&line).trim_end().to_owned() + "\n").collect()
}

/// The cells of `rows` in left-aligned columns.
pub fn columns(rows: &[Vec<String>]) -> Vec<String> {
    let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
    for row in rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            // One overlong label must not widen every row.
            *width = cell.chars().count().min(60).max(*width);
        }
    }
    let line = |row: &Vec<String>| {
        row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}  ")).collect()
    };
    rows.iter().map(line).collect()
}

/// Words as a POSIX shell would have to be given them.
pub fn shell_command(words: impl IntoIterator<Item: AsRef<str>>) -> String {
    let words = Vec::from_iter(words);
    // No argument can hold a NUL, so only an edited record does.
    shlex::Quoter::new().allow_nul(true).join(words.iter().map(AsRef::as_ref)).unwrap_or_default()
}
