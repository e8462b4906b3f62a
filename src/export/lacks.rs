//! What a card has that neither gem5 nor Accel-Sim can be given.

use super::card::Card;
use super::needs;
use crate::cache::gf2;
use crate::record::{Form, LevelName};
use crate::report::wording::{count, figure, gigabytes, series};
use crate::units::Bytes;

/// A sentence for each thing that `simulator` lacks.
pub fn of(card: &Card, simulator: &str) -> Vec<String> {
    let mut all = Vec::from_iter(size(card, simulator).into_iter().chain(index(card, simulator)));
    for name in [LevelName::L2Far, LevelName::L3] {
        all.extend(card.level(name).map(|level| {
            let cycles = figure(level.latency.value);
            format!("The level {name}, at {cycles} cycles, is left out, so its loads go to memory.")
        }));
    }
    let (dirty, ways) = (&card.writes.dirty_ways, card.l2.ways.value);
    all.extend(dirty.found().filter(|&dirty| (1..ways).contains(dirty)).map(|dirty| {
        format!("Only {dirty} of a set's {ways} ways may be dirty here; in {simulator} all may.")
    }));
    if card.level(LevelName::L2).and(card.level(LevelName::Memory)).is_none() {
        all.push(format!(
            "The run lacks L2's or memory's latency, so {simulator}'s own stands in; {}.",
            needs::remedy(card.run)
        ));
    }
    let rates = Vec::from_iter(card.levels.iter().filter_map(|level| {
        Some(format!("{} GB/s from {}", gigabytes(level.bandwidth.as_ref()?.value), level.name))
    }));
    all.push(match rates.is_empty() {
        true => "Bandwidths are not calibrated.".to_owned(),
        false => format!("Bandwidths are not calibrated. The card reads {}.", series(rates, "and")),
    });
    all
}

fn size(card: &Card, simulator: &str) -> Option<String> {
    let (size, stated) = (Bytes(card.l2.size.value), Bytes(card.run.device.l2.size.value));
    if card.groups.value > 1 {
        Some(format!(
            "The card has {} of {size}{}. {simulator} gets one, which is what a compute unit's loads fill.",
            count(card.groups.value, "L2"),
            if card.mirrored.value { ", which copy each other's lines" } else { "" }
        ))
    } else {
        (card.l2.size.is_found() && size.0 != stated.0).then(|| {
            format!(
                "The size counts the sets that one compute unit reached, {size}; the device states {stated}."
            )
        })
    }
}

fn index(card: &Card, simulator: &str) -> Option<String> {
    let mapping = card.run.probe.as_ref().and_then(|probe| probe.mapping.known());
    let is_hashed = match (mapping, card.run.set_form()) {
        (Some(mapping), _) => Some(!is_slice(&mapping.masks)),
        (None, Some(Form::Textbook { .. } | Form::TextbookInBank { .. })) => Some(false),
        (None, Some(Form::PartlyXor { .. })) => Some(true),
        (None, Some(Form::Xor { masks, .. })) => Some(!is_slice(masks)),
        (None, None) => None,
    };
    let plain = format!("{simulator} takes the set from a plain slice of the address");
    match is_hashed {
        Some(false) => None,
        Some(true) => {
            Some(format!("The index is hashed. {plain}, so other addresses will conflict there."))
        }
        None => {
            Some(format!("The mapping was not determined. {plain}, and this cache may hash it."))
        }
    }
}

/// The masks span a plain slice exactly when they use adjacent bits, and no more than their rank.
fn is_slice(masks: &[u64]) -> bool {
    let bits = masks.iter().fold(0, |all, mask| all | mask);
    let adjacent =
        bits == 0 || bits.leading_zeros() + bits.count_ones() + bits.trailing_zeros() == u64::BITS;
    adjacent && gf2::basis(masks.iter().copied()).len() == bits.count_ones() as usize
}
