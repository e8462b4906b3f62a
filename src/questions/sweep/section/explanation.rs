//! What each kind of ring is, and why textbook addresses may show no step.

use super::curve::Curve;
use crate::record::{Placement, Run, Shape};
use crate::report::Block;
use crate::report::wording::{cache_level, count};
use crate::units::Bytes;

pub fn of_addresses(run: &Run, curves: &[Curve]) -> Vec<Block> {
    let geometry = &run.config.geometry;
    let term = |curve: &Curve| {
        let (name, meaning) = match curve.placement {
            Placement::Found => (
                "found",
                "Lines that a search by timing found to evict each other, in this allocation.".into(),
            ),
            Placement::Mapped => (
                "mapped",
                "Lines that the map of this allocation puts in one set. The map also places the lines \
                 of every other ring, for its prediction."
                    .to_owned(),
            ),
            Placement::Computed => (
                "computed",
                format!(
                    "Lines that share a set if the cache has {}, {} and the textbook mapping. Computed \
                     addresses are a hypothesis until timing confirms them.",
                    Bytes(geometry.size),
                    count(geometry.ways, "way")
                ),
            ),
            Placement::Stride(_) => {
                let meaning = "Lines a fixed distance apart. By the textbook they share a set if that \
                               is a multiple of size ÷ ways.";
                return ("stride", meaning.to_owned());
            }
        };
        (name, format!("{meaning} Their ring: {}.", curve.outcome()))
    };
    let mut terms = Vec::from_iter(curves.iter().rev().map(term));
    terms.dedup();
    [Block::Terms(terms)].into_iter().chain(missing_step(run, curves)).collect()
}

fn missing_step(run: &Run, curves: &[Curve]) -> Option<Block> {
    let level = cache_level(&run.device);
    let geometry = &run.config.geometry;
    let way_size = geometry.size.checked_div(geometry.ways.into()).unwrap_or(0);
    let found = curves.iter().find(|curve| curve.placement == Placement::Found);
    let found_step = found.and_then(Curve::onset);
    let enough = found_step.unwrap_or(geometry.ways.saturating_add(1));
    // Only a ring that the textbook puts in one set, and that was long enough, can refute it.
    let flat = |curve: &Curve| {
        let in_one_set = match curve.placement {
            Placement::Stride(bytes) => bytes.is_multiple_of(way_size),
            Placement::Computed => true,
            Placement::Found | Placement::Mapped => false,
        };
        in_one_set && matches!(curve.shape, Shape::Flat { fits } if fits >= enough)
    };
    let computed_flat =
        curves.iter().any(|curve| curve.placement == Placement::Computed && flat(curve));
    let strides = || curves.iter().filter(|curve| matches!(curve.placement, Placement::Stride(_)));
    let strides_flat = strides().any(flat) && !strides().any(Curve::conflicts);
    let which = match (computed_flat, strides_flat) {
        (true, true) => "Computed and stride addresses",
        (true, false) => "Computed addresses",
        (false, true) => "Stride addresses",
        (false, false) => return None,
    };
    let (first, inference) = match found_step {
        Some(_) => {
            (", and found ones do", "So the lines that arithmetic picks do not share a set.")
        }
        None => (
            "",
            "That does not show that the cache has no conflicts: those lines may not share a set.",
        ),
    };
    let remedy = if found.is_none() {
        " `--addresses found` searches for lines that do collide."
    } else {
        ""
    };
    Some(Block::Notice(
        format!("{which} show no step{first}."),
        format!(
            "{inference} The textbook takes the set from a few bits of the virtual address. The usual \
             reason why it fails is that {level} is indexed by the physical address, through a hash of \
             many of its bits, so that evenly spaced lines scatter over the sets. A wrong size or \
             number of ways in the table has the same effect.{remedy}"
        ),
    ))
}
