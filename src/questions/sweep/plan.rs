//! From its options and a device's description to the points of a sweep.

use std::collections::BTreeSet;

use super::options::{Options, USUAL_ADDRESSES};
use crate::cache::{Geometry, Processor};
use crate::device;
use crate::error::{Error, Result};
use crate::instrument::{Needs, RingSpec};
use crate::kernel::Variant;
use crate::limits;
use crate::record::{Addresses, Config, Description};
use crate::run::{Sources, checks};

/// The buffer leaves room to add lines around this many ways, should the search find them.
fn foreseen_ways(config: &Config) -> u32 {
    config.geometry.ways.max(32)
}

/// Fills in what a sweep asks, and returns notes on what was skipped. An axis that is not given
/// follows the geometry.
pub fn add_axes(
    options: &Options,
    sources: &Sources,
    device: &Description,
    config: &mut Config,
) -> Result<Vec<String>> {
    let (geometry, target) = (config.geometry, device::processor(device)?);
    config.counters = checks::counters(options.counters, device)?;
    config.extra_counters = options.extra_counters.clone().unwrap_or_default();
    config.policy = options.policy.unwrap_or_default();
    config.policy.check_ways(geometry.ways)?;

    let kinds = BTreeSet::from_iter(options.addresses.as_deref().unwrap_or(&USUAL_ADDRESSES));
    config.addresses = kinds.into_iter().copied().collect();
    if config.addresses.contains(&Addresses::Mapped) {
        checks::gpu(device).map_err(|error| error.within("--addresses mapped"))?;
        checks::l2(device, "--addresses mapped")?;
    }
    config.lines_follow_ways = options.lines.is_none();
    config.lines = options.lines.clone().unwrap_or_else(|| default_lines(geometry.ways));
    let strides = options.strides.clone();
    for &stride in strides.iter().flatten() {
        checks::stride(stride, &geometry).map_err(|error| sources.blame("strides", error))?;
    }
    let mut notes = Vec::new();
    if config.addresses.contains(&Addresses::Stride) {
        config.strides = strides.unwrap_or_else(|| default_strides(&geometry));
    } else if strides.is_some() {
        notes.push("the strides are unused, as the addresses do not include `stride`".to_owned());
    }

    let variants = match &options.variants {
        Some(names) => {
            let names = Vec::from_iter(names.iter().map(String::as_str));
            let (variants, skipped) = Variant::select(&names, target)
                .map_err(|error| sources.blame("variants", error))?;
            variants.iter().try_for_each(|&variant| checks::refuse_protecting(variant))?;
            notes.extend(skipped);
            variants
        }
        None => {
            let throughout = Variant::select(&["plain", device.own_variant()], target)?.0;
            let passes_it_by = |variant: &Variant| matches!(target, Processor::Gpu(target) if device.tests_l1() && variant.bypasses_l1(target));
            let others = Variant::all(target).into_iter();
            let others =
                others.filter(|variant| !throughout.contains(variant) && !passes_it_by(variant));
            config.found_variants = others
                .filter(|_| config.addresses.contains(&Addresses::Found))
                .map(|variant| variant.to_string())
                .collect();
            throughout
        }
    };
    config.variants = variants.iter().map(Variant::to_string).collect();
    check_limits(config)?;
    Ok(notes)
}

/// The lines on both sides of the cliff.
fn around(ways: u32) -> impl Iterator<Item = u32> {
    (ways - 1).max(1)..=ways + 1
}

fn default_lines(ways: u32) -> Vec<u32> {
    let lines = [1, 2, 4, 8, ways + 2, 2 * ways].into_iter().chain(around(ways));
    BTreeSet::from_iter(lines).into_iter().collect()
}

fn default_strides(geometry: &Geometry) -> Vec<u64> {
    let way = geometry.way_size();
    let strides = [way / 4, way / 2, way, 2 * way, 4 * way]
        .map(|stride| stride.next_multiple_of(geometry.line).max(geometry.line));
    BTreeSet::from(strides).into_iter().collect()
}

fn check_limits(config: &Config) -> Result<()> {
    let rings = config.strides.len()
        + config.addresses.iter().filter(|&&kind| kind != Addresses::Stride).count();
    let points = (rings * config.variants.len() + config.found_variants.len()) * config.lines.len();
    if points > limits::POINTS {
        return Err(Error::input(format!(
            "the sweep has {points} points, over the limit of {}; use fewer strides, lines or variants",
            limits::POINTS
        )));
    }
    checks::buffer(&needs(config))
}

/// Whether any ring takes its lines from a search or a map.
pub fn searches(config: &Config) -> bool {
    config.addresses.iter().any(|kind| kind.are_measured())
}

/// Of any ring that the sweep may come to.
pub fn most_lines(config: &Config) -> u32 {
    let lines = config.lines.last().copied().unwrap_or(1);
    let may_add = config.lines_follow_ways && searches(config);
    if may_add { lines.max(foreseen_ways(config) + 1) } else { lines }
}

pub fn needs(config: &Config) -> Needs {
    let geometry = config.geometry;

    let reach = most_lines(config);
    let computed = config
        .addresses
        .contains(&Addresses::Computed)
        .then(|| geometry.colliding(0, 0, reach).ok()?.pop())
        .flatten();
    let strided = config.strides.last().map(|stride| stride * u64::from(reach - 1));
    Needs {
        span: computed.max(strided).unwrap_or(0) + geometry.line,
        found_lines: if searches(config) { reach.max(geometry.ways + 1) } else { 0 },
        ..Needs::least(geometry, config.memory)
    }
}

/// Adds lines around `ways`, if the lines were left to the sweep.
pub fn lines_for(config: &Config, ways: Option<u32>) -> Vec<u32> {
    let added = ways
        .filter(|&ways| config.lines_follow_ways && ways <= foreseen_ways(config))
        .into_iter()
        .flat_map(around);
    BTreeSet::from_iter(config.lines.iter().copied().chain(added)).into_iter().collect()
}

/// Every point with one of `lines`, ring by ring.
pub fn points(config: &Config, target: Processor, lines: &[u32]) -> Result<Vec<RingSpec>> {
    let mut points = Vec::new();
    for &addresses in &config.addresses {
        let (strides, extra): (Vec<Option<u64>>, &[String]) = match addresses {
            Addresses::Stride => (config.strides.iter().copied().map(Some).collect(), &[]),
            Addresses::Computed => (vec![Some(config.geometry.way_size())], &[]),
            Addresses::Found => (vec![None], &config.found_variants),
            Addresses::Mapped => (vec![None], &[]),
        };
        for stride in strides {
            for name in config.variants.iter().chain(extra) {
                let variant = Variant::find(name, target)?;
                points.extend(lines.iter().map(|&lines| RingSpec {
                    addresses,
                    stride,
                    lines,
                    variant,
                }));
            }
        }
    }
    Ok(points)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cache::TARGETS;

    #[test]
    fn every_default_sweep_brackets_the_ways_in_at_most_250_points() {
        for target in &TARGETS {
            let mut description =
                device::open(&format!("sim:{}", target.name), 0).unwrap().describe().clone();
            let options = Options::default();
            let mut config = options.run.config(&mut description).unwrap();
            add_axes(&options, &Sources::default(), &description, &mut config).unwrap();
            assert_eq!(config.lines, [1, 2, 4, 8, 15, 16, 17, 18, 32]);
            assert_eq!(config.strides[2], target.size.value / 16);
            assert_eq!(
                config.variants.len() + config.found_variants.len(),
                Variant::all(target).len()
            );
            for found_ways in [None, Some(12), Some(24)] {
                let points =
                    points(&config, target.into(), &lines_for(&config, found_ways)).unwrap();
                assert!(points.len() <= 250, "{}: {}", target.name, points.len());
            }
        }
    }
}
