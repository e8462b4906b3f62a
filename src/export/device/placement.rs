//! Which set, bank and home each line has: by the run's map, by its form, or at random.

use super::keys::Keys;
use crate::cache::{PAGE, gf2};
use crate::export::card::{Cache, Card};
use crate::export::graded::Graded;
use crate::record::{Form, Probe, XorMapping};
use crate::store::MAP_FILE;

pub fn by_map(card: &Card) -> Keys {
    let mut keys = of_homes(card);
    keys.add("l2.banks", &card.banks);
    let source = "the map, which holds for its own allocation and repeats beyond its span";
    keys.add_word("l2.map", &card.found(MAP_FILE, source));
    keys
}

/// `lack` says why there is no table.
pub fn by_form(card: &Card, lack: &str) -> Keys {
    let (mut keys, sets, line) = (of_homes(card), card.l2.sets.value, card.l2.line.value);
    let shape = card.run.map.as_ref().and_then(|map| map.shape.as_ref());
    let set_form = shape.and_then(|shape| shape.set_form.known());
    let bank_form = shape.and_then(|shape| shape.bank_form.as_ref()?.known());
    let alike = (1..=card.banks.value).rev().find(|&banks| sets.is_multiple_of(banks)).unwrap_or(1);
    let banks =
        card.banks.fitted(alike, format!("{lack}, and without one all banks have as many sets"));
    let in_turn = match bank_form {
        Some(&Form::Textbook { unit, count }) if count == alike => Some(unit),
        _ => None,
    };
    let interleave = in_turn.unwrap_or(card.interleave.value.next_multiple_of(line));
    keys.add("l2.banks", &banks);
    keys.add(
        "l2.interleave",
        &card.interleave.fitted(interleave, "the nearest that fits the banks and lines"),
    );

    let is_textbook = match set_form {
        Some(Form::TextbookInBank { .. }) => in_turn.is_some(),
        // The sets then take turns only if a way holds a whole turn of the banks.
        Some(Form::Textbook { .. }) => {
            in_turn.is_some_and(|unit| (sets * line).is_multiple_of(unit * alike))
        }
        _ => false,
    };
    let masks = set_masks(set_form, card.run.probe.as_ref(), sets, line).filter(|_| !is_textbook);
    if let Some(masks) = masks.and_then(|own| index(&card.l2, own, bank_masks(bank_form), alike)) {
        keys.add_masks("l2.xor_masks", &masks);
        return keys;
    }
    for (name, is_known) in [("l2.index", is_textbook), ("l2.bank_index", in_turn.is_some())] {
        let random = Graded::assumed("random", format!("{lack}, and no whole form was measured"));
        keys.add_word(
            name,
            &if is_known { card.found("textbook", "the map's form") } else { random },
        );
    }
    keys
}

pub fn of_l1(card: &Card) -> Keys {
    let mut keys = Keys::default();
    let mapping = card.run.probe.as_ref().and_then(|probe| probe.l1.as_ref()?.mapping.known());
    if let Some(masks) = mapping.and_then(|own| index(&card.l1, own.clone(), None, 1)) {
        keys.add_masks("l1.xor_masks", &masks);
    }
    keys
}

fn of_homes(card: &Card) -> Keys {
    let mut keys = Keys::default();
    let homes = card.run.map.as_ref().and_then(|map| map.home.as_ref()?.known());
    let Some(homes) = homes.filter(|_| card.mirrored.value) else { return keys };
    let found = card.found(homes.interleave, "the map");
    keys.add("l2.home_interleave", &found);
    let masks = bank_masks(homes.form.known());
    if let Some(masks) = masks.filter(|masks| Some(masks.len()) == bits(card.groups.value)) {
        keys.add_masks(
            "l2.home_masks",
            &found.approximated(masks, "the map's form, which holds within a page"),
        );
    }
    keys
}

fn bits(count: u64) -> Option<usize> {
    count.is_power_of_two().then(|| count.ilog2() as usize)
}

/// Labels that take turns are address bits, if there are powers of two of them.
fn plain_masks(unit: u64, count: u64) -> Option<Vec<u64>> {
    let (low, bits) = (bits(unit)?, bits(count)?);
    (low + bits < 64).then(|| (0..bits).map(|bit| unit << bit).collect())
}

fn bank_masks(form: Option<&Form>) -> Option<Vec<u64>> {
    match form? {
        &Form::Textbook { unit, count } => plain_masks(unit, count),
        Form::Xor { masks, .. } => Some(masks.clone()),
        _ => None,
    }
}

fn set_masks(
    form: Option<&Form>,
    probe: Option<&Probe>,
    sets: u64,
    line: u64,
) -> Option<XorMapping> {
    let of_probe = || probe?.mapping.known().cloned();
    match form {
        Some(Form::Xor { page_bytes, masks }) => {
            of_probe().or(Some(XorMapping { page_bytes: *page_bytes, masks: masks.clone() }))
        }
        Some(Form::Textbook { .. }) => {
            Some(XorMapping { page_bytes: PAGE, masks: plain_masks(line, sets)? })
        }
        _ => of_probe(),
    }
}

/// A mask for each bit of a set's number, with those of the bank first. Absent if no masks can index `cache`.
fn index(
    cache: &Cache,
    sets: XorMapping,
    of_banks: Option<Vec<u64>>,
    banks: u64,
) -> Option<Graded<Vec<u64>>> {
    let (wanted, bank_bits, of_banks) =
        (bits(cache.sets.value)?, bits(banks)?, of_banks.unwrap_or_default());
    let rank = |masks: &[u64]| gf2::basis(masks.iter().copied()).len();
    let measured = rank(&[&of_banks[..], &sets.masks].concat());
    let of_pages = (sets.page_bytes.max(1).ilog2()..64).map(|bit| 1 << bit);
    let mut masks = Vec::new();
    for mask in of_banks.iter().copied().chain(sets.masks).chain(of_pages) {
        if masks.len() < wanted && rank(&[&masks[..], &[mask]].concat()) > masks.len() {
            masks.push(mask);
        }
    }
    let found = Graded {
        source: "the form, which holds within a page".to_owned(),
        ..cache.sets.map(|_| masks)
    };
    match (measured, of_banks.len()) {
        _ if measured > wanted || found.value.len() < wanted => None,
        whole if whole == (wanted, bank_bits) => Some(found),
        _ => {
            let reason = "the form within a page; the page's number, or the first masks, stand for index and bank bits that it lacks";
            Some(found.approximated(found.value.clone(), reason))
        }
    }
}
