//! What each kind of ring is, and why textbook addresses may show no step.

use maud::{Markup, html};

use crate::record::{Placement, Run, Shape};
use crate::report::curve::Curve;
use crate::report::wording::{cache_level, count};
use crate::units::Bytes;

pub fn of_addresses(run: &Run, curves: &[Curve]) -> Markup {
    let of_kind = |ring| curves.iter().find(|curve| curve.placement == ring);
    let geometry = &run.config.geometry;
    html! {
        (missing_step(run, curves))
        dl {
            @if let Some(found) = of_kind(Placement::Found) {
                dt { "found" }
                dd {
                    "Lines that a search by timing found to evict each other, in this allocation. \
                     Their ring: " (found.outcome()) "."
                }
            }
            @if let Some(mapped) = of_kind(Placement::Mapped) {
                dt { "mapped" }
                dd {
                    "Lines that the map of this allocation puts in one set. The map also places the \
                     lines of every other ring, for its prediction. Their ring: " (mapped.outcome()) "."
                }
            }
            @if let Some(computed) = of_kind(Placement::Computed) {
                dt { "computed" }
                dd {
                    "Lines that share a set if the cache has " (Bytes(geometry.size)) ", "
                    (count(geometry.ways, "way"))
                    " and the textbook mapping. Computed addresses are a hypothesis until timing \
                     confirms them. Their ring: "
                    (computed.outcome()) "."
                }
            }
            @if curves.iter().any(|curve| matches!(curve.placement, Placement::Stride(_))) {
                dt { "stride" }
                dd {
                    "Lines a fixed distance apart. By the textbook they share a set if that is a \
                     multiple of size ÷ ways."
                }
            }
        }
    }
}

fn missing_step(run: &Run, curves: &[Curve]) -> Markup {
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
        (false, false) => return html! {},
    };
    html! {
        p.notice {
            @if found_step.is_some() {
                strong { (which) " show no step, and found ones do. " }
                "So the lines that arithmetic picks do not share a set. "
            } @else {
                strong { (which) " show no step. " }
                "That does not show that the cache has no conflicts: those lines may not share a \
                 set. "
            }
            "The textbook takes the set from a few bits of the virtual address. The usual reason \
             why it fails is that " (level) " is indexed by the physical address, through a hash \
             of many of its bits, so that evenly spaced lines scatter over the sets. A wrong size \
             or number of ways in the table has the same effect."
            @if found.is_none() {
                " " code { "--addresses found" } " searches for lines that do collide."
            }
        }
    }
}
