//! `setclash devices`.

use serde_json::{Value, json};

use super::Reply;
use crate::device::{self, Listing};
use crate::error::Result;
use crate::record::Description;
use crate::units::Bytes;

/// List devices, with their cache geometry and the source of each figure
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self) -> Result<Reply> {
        let listings = device::list();
        let devices: Vec<Value> = listings.iter().map(as_json).collect();
        let blocks: Vec<String> = listings.iter().map(as_text).collect();
        Reply::new(&json!({ "devices": devices }), blocks.join("\n\n"))
    }
}

fn as_json(listing: &Listing) -> Value {
    let description = listing.usable.as_ref().ok();
    json!({
        "id": listing.id,
        "name": listing.name,
        "target": Some(&listing.target).filter(|target| !target.is_empty()),
        "usable": description.is_some(),
        "reason": listing.usable.as_ref().err(),
        "l2": description.map(|description| &description.l2),
        "simulated": description.is_some_and(|description| description.simulated),
        "details": description.map(|description| &description.details),
        "warnings": description.map_or(&[][..], |description| &description.warnings),
    })
}

fn as_text(Listing { id, name, target, usable, .. }: &Listing) -> String {
    let target = if name.contains(target) { String::new() } else { format!(" ({target})") };
    let rows = match usable {
        Ok(description) => rows(description),
        Err(reason) => vec![format!("not usable: {reason}")],
    };
    format!("{id}  {name}{target}\n  {}", rows.join("\n  "))
}

fn rows(Description { l2, details, warnings, .. }: &Description) -> Vec<String> {
    let figures = [
        ("size", Bytes(l2.size.value).to_string(), &l2.size),
        ("line", Bytes(l2.line.value).to_string(), &l2.line),
        ("banks", l2.banks.value.to_string(), &l2.banks),
        ("ways", l2.ways.value.to_string(), &l2.ways),
        ("interleave", Bytes(l2.interleave.value).to_string(), &l2.interleave),
    ];
    let figures =
        figures.map(|(name, value, figure)| format!("{name:<11} {value:<8} {}", figure.source));
    let details = details.iter().map(|(name, value)| format!("{name:<11} {value}"));
    let warnings = warnings.iter().map(|warning| format!("warning: {warning}"));
    figures.into_iter().chain(details).chain(warnings).collect()
}
