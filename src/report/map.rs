//! A map in words.

use super::wording::{count, percent, series};
use crate::record::{Description, Form, Map, MapCheck, Place};
use crate::units::Bytes;

/// In a few words, for a table.
pub fn form(form: &Form) -> String {
    match form {
        Form::Textbook { count, .. } => format!("textbook, modulo {count}"),
        Form::TextbookInBank { count, .. } => format!("textbook, modulo {count} in a bank"),
        Form::Xor { masks, .. } => count(masks.len(), "XOR mask"),
        Form::PartlyXor { masks, .. } => format!("partly XOR, {}", count(masks.len(), "mask")),
    }
}

/// In full. `noun` is `set` or `bank`.
pub fn rule(form: &Form, noun: &str) -> String {
    match form {
        Form::Textbook { unit, count } => format!(
            "Two lines share a {noun} exactly when offset / {unit} is the same modulo {count}."
        ),
        Form::TextbookInBank { unit, count } => format!(
            "Two lines of one bank share a {noun} exactly when their offset among that bank's bytes, divided by {unit}, is the same modulo {count}."
        ),
        Form::Xor { page_bytes, .. } => format!(
            "Two lines of one {} page share a {noun} exactly when all these parities agree.",
            Bytes(*page_bytes)
        ),
        Form::PartlyXor { page_bytes, .. } => format!(
            "Two lines of one {} page share a {noun} only if all these parities agree. That is not enough: no form was found for the rest of the {noun}.",
            Bytes(*page_bytes)
        ),
    }
}

/// What the labels hold for.
pub fn scope(device: &Description) -> String {
    let part = match device.pinned {
        Some(place @ Place::Die(_)) => format!("for the L2 of {place}"),
        Some(place) => format!("for the half of L2 that {place} uses, if L2 has halves"),
        None => "on a card with several L2s for this die or half".to_owned(),
    };
    format!("The map holds for this allocation only, and {part}.")
}

pub fn labelled(map: &Map) -> String {
    format!("{} of the lines in {}", percent(map.labelled), Bytes(map.span))
}

pub fn check(check: &MapCheck) -> String {
    format!(
        "Checked afresh: for {} of {}, as many lines as there are ways fit and one more conflicts; {} of {} of mixed labels fit.",
        check.confirmed,
        count(check.labels, "label"),
        check.mixed_that_fit,
        count(check.mixed, "ring")
    )
}

/// The sentences below the table of answers.
pub fn remarks(device: &Description, map: &Map) -> Vec<String> {
    let scope = (map.labelled > 0.0).then(|| scope(device));
    map.check.iter().map(check).chain(scope).collect()
}

pub fn finding(map: &Map, cache: &str) -> String {
    let counts = [
        map.sets.known().map(|sets| count(sets, "set") + " in the buffer's reach"),
        map.banks.known().map(|banks| count(banks, "bank")),
    ];
    let counted = match counts {
        [None, None] => format!("The sets of {cache} could not be counted"),
        _ => format!(
            "{} has {}",
            cache.replacen("the", "The", 1),
            series(counts.into_iter().flatten(), "and")
        ),
    };
    match map.labelled > 0.0 {
        true => format!("{counted}; {} are labelled, for this allocation", labelled(map)),
        false => format!("{counted}; no line is labelled"),
    }
}
