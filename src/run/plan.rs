//! From settings and a device's description to the points of a sweep.

use std::collections::BTreeSet;

use super::Settings;
use crate::cache::{Geometry, Policy, Processor};
use crate::device::{self, Device, Position};
use crate::error::{Error, Result};
use crate::experiment::{Needs, RingSpec};
use crate::kernel::Variant;
use crate::limits;
use crate::pattern::GRANULE;
use crate::profiler::{self, Choice};
use crate::record::{Addresses, Backend, Config, Description, Memory};
use crate::units::{self, Bytes};

/// The buffer leaves room to add lines around this many ways, should the search find them.
const FORESEEN_WAYS: u32 = 32;

/// Opens the device, once all that can be refused without it has been. A typing error is then bad
/// input on any machine, and costs no driver start-up.
pub fn open_device(settings: &Settings, seed: u64) -> Result<Box<dyn Device>> {
    kinds(settings)?;
    lines(settings)?;
    extra_counters(settings)?;
    settings.parse("strides", |list| units::parse_sizes(list, limits::STRIDE))?;
    for key in ["variants", "variant"] {
        settings.parse(key, |list| {
            units::items(list)?.into_iter().try_for_each(|name| Variant::named(name).map(drop))
        })?;
    }
    settings.word::<Memory>("memory")?;
    settings.get::<Choice>("counters")?;
    settings.get::<Policy>("policy")?;
    settings.number::<u32>("die")?;
    settings.number::<u32>("cu")?;
    settings.figures()?;
    device::open(settings.text("device").unwrap_or("auto"), seed)
}

fn kinds(settings: &Settings) -> Result<Option<BTreeSet<Addresses>>> {
    Ok(settings.words("addresses")?.map(BTreeSet::from_iter))
}

fn lines(settings: &Settings) -> Result<Option<Vec<u32>>> {
    settings.parse("lines", |list| units::parse_counts(list, limits::RING_LINES))
}

fn extra_counters(settings: &Settings) -> Result<Option<Vec<String>>> {
    let checked = |name: &str| profiler::check_name(name).map(|()| name.to_owned());
    settings.parse("extra_counters", |list| match units::items(list)? {
        names if names.len() <= limits::EXTRA_COUNTERS => names.into_iter().map(checked).collect(),
        _ => Err(Error::input(format!(
            "more than the limit of {} counters; ask for fewer",
            limits::EXTRA_COUNTERS
        ))),
    })
}

fn die(settings: &Settings, description: &Description) -> Result<Option<u32>> {
    let (count, noun) = match (description.backend, device::processor(description)?) {
        (Backend::Cuda, _) => (description.compute_units.unwrap_or(1), "SM"),
        // In a partition, a die keeps the number that it has on the whole card.
        (Backend::Hip, Processor::Gpu(target)) => (target.dies, "die"),
        _ => (1, "die"),
    };
    match settings.number("die")? {
        Some(die) if die >= count => Err(Error::input(format!(
            "{} has no {noun} {die}; give --die a number below {count}, or leave it out",
            description.id
        ))),
        die => Ok(die),
    }
}

fn compute_unit(settings: &Settings, description: &Description) -> Result<Option<u32>> {
    let Some(unit) = settings.number::<u32>("cu")? else { return Ok(None) };
    let id = &description.id;
    let Some(all) = description.compute_units.filter(|_| description.backend != Backend::Cpu)
    else {
        return Err(Error::input(format!(
            "{id} has no compute units to choose from; leave --cu out"
        )));
    };
    let count = all.div_ceil(description.dies.unwrap_or(1).max(1));
    let sm = settings.number::<u32>("die")?.filter(|_| description.backend == Backend::Cuda);
    match sm {
        _ if unit >= count => Err(Error::input(format!(
            "{id} has no compute unit {unit}; give --cu a number below {count}, or leave it out"
        ))),
        Some(sm) if sm != unit => Err(Error::input(format!(
            "on {id}, --cu {unit} and --die {sm} both choose the SM; keep one"
        ))),
        _ => Ok(Some(unit)),
    }
}

/// The config of a run that sweeps nothing.
pub fn without_axes(settings: &Settings, description: &mut Description) -> Result<Config> {
    let geometry = settings.geometry(&mut description.l2)?;
    Ok(Config {
        addresses: Vec::new(),
        strides: Vec::new(),
        lines: Vec::new(),
        lines_follow_ways: false,
        variants: Vec::new(),
        found_variants: Vec::new(),
        memory: settings.word("memory")?.unwrap_or(Memory::Device),
        die: die(settings, description)?,
        cu: compute_unit(settings, description)?,
        counters: settings.get("counters")?.unwrap_or(Choice::Auto).to_string(),
        extra_counters: extra_counters(settings)?.unwrap_or_default(),
        policy: settings.get("policy")?.unwrap_or_default(),
        geometry,
    })
}

/// The config of a sweep, with notes on what was skipped. An axis that is not given follows the geometry.
pub fn sweep(settings: &Settings, description: &mut Description) -> Result<(Config, Vec<String>)> {
    let mut config = without_axes(settings, description)?;
    let (geometry, target) = (config.geometry, device::processor(description)?);
    config.policy.check_ways(geometry.ways)?;

    config.addresses = kinds(settings)?
        .map_or(vec![Addresses::Stride, Addresses::Computed, Addresses::Found], Vec::from_iter);
    if config.addresses.contains(&Addresses::Mapped) && matches!(target, Processor::Cpu) {
        return Err(device::no_single_loads().within("--addresses mapped"));
    }
    let lines = lines(settings)?;
    config.lines_follow_ways = lines.is_none();
    config.lines = lines.unwrap_or_else(|| default_lines(geometry.ways));
    let strides = settings.parse("strides", |list| checked_strides(list, &geometry))?;
    let mut notes = Vec::new();
    if config.addresses.contains(&Addresses::Stride) {
        config.strides = strides.unwrap_or_else(|| default_strides(&geometry));
    } else if strides.is_some() {
        notes.push("the strides are unused, as the addresses do not include `stride`".to_owned());
    }

    let variants = match settings
        .parse("variants", |list| Variant::select(&units::items(list)?, target))?
    {
        Some((variants, skipped)) => {
            variants.iter().try_for_each(|&variant| refuse_protecting(variant))?;
            notes.extend(skipped);
            variants
        }
        None => {
            let throughout = Variant::select(&["plain", "l2"], target)?.0;
            let others =
                Variant::all(target).into_iter().filter(|variant| !throughout.contains(variant));
            config.found_variants = others
                .filter(|_| config.addresses.contains(&Addresses::Found))
                .map(|variant| variant.to_string())
                .collect();
            throughout
        }
    };
    config.variants = variants.iter().map(Variant::to_string).collect();
    check_limits(&config)?;
    Ok((config, notes))
}

/// That of `--variant`, for a command that takes one.
pub fn variant(settings: &Settings, processor: Processor) -> Result<Option<Variant>> {
    let variant = settings.parse("variant", |name| Variant::find(name, processor))?;
    variant.map(refuse_protecting).transpose()?;
    Ok(variant)
}

/// The driver and the display keep a little of the device's.
pub fn usable_memory(device: &Description) -> u64 {
    device.memory.map_or(limits::BUFFER, |bytes| (bytes - bytes / 16).min(limits::BUFFER))
}

pub fn check_memory(device: &Description, bytes: u64, what: &str, remedy: &str) -> Result<()> {
    match usable_memory(device) {
        limit if bytes > limit => Err(Error::input(format!(
            "{what} takes {}, over the limit of {} on {}; {remedy}",
            Bytes(bytes).roughly(),
            Bytes(limit).roughly(),
            device.id
        ))),
        _ => Ok(()),
    }
}

/// Only a sequence releases its lines again, one by one.
pub fn refuse_protecting(variant: Variant) -> Result<()> {
    if variant.protects() {
        return Err(Error::input(format!(
            "`{variant}` would leave protected lines in L2 for other programs to trip over; try it with `setclash operators` or `setclash seq`, which release them"
        )));
    }
    Ok(())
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

fn checked_strides(list: &str, geometry: &Geometry) -> Result<Vec<u64>> {
    let strides = units::parse_sizes(list, limits::STRIDE)?;
    strides.iter().try_for_each(|&stride| check_stride(stride, geometry))?;
    Ok(strides)
}

pub fn check_stride(stride: u64, geometry: &Geometry) -> Result<()> {
    if !(geometry.line..=limits::STRIDE).contains(&stride) || !stride.is_multiple_of(GRANULE) {
        return Err(Error::input(format!(
            "the stride {stride} cannot be used; give a multiple of {GRANULE} B that is at least the {} B line, up to the limit of {}",
            geometry.line,
            Bytes(limits::STRIDE)
        )));
    }
    Ok(())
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
    check_buffer(&needs(config))
}

pub fn check_buffer(needs: &Needs) -> Result<()> {
    match needs.bytes() {
        0..=limits::BUFFER => Ok(()),
        bytes => Err(Error::input(format!(
            "the rings need a buffer of {}, over the limit of {}; use fewer lines or smaller strides",
            Bytes(bytes),
            Bytes(limits::BUFFER)
        ))),
    }
}

/// Of any ring that the sweep may come to.
pub fn most_lines(config: &Config) -> u32 {
    let lines = config.lines.last().copied().unwrap_or(1);
    let may_add =
        config.lines_follow_ways && config.addresses.iter().any(|kind| kind.are_measured());
    if may_add { lines.max(FORESEEN_WAYS + 1) } else { lines }
}

pub fn needs(config: &Config) -> Needs {
    let geometry = config.geometry;
    let found = config.addresses.iter().any(|kind| kind.are_measured());
    let reach = most_lines(config);
    let computed = config
        .addresses
        .contains(&Addresses::Computed)
        .then(|| geometry.colliding(0, 0, reach).ok()?.pop())
        .flatten();
    let strided = config.strides.last().map(|stride| stride * u64::from(reach - 1));
    Needs {
        geometry,
        memory: config.memory,
        variant: None,
        span: computed.max(strided).unwrap_or(0) + geometry.line,
        found_lines: if found { reach.max(geometry.ways + 1) } else { 0 },
        room: 0,
        position: Position::default(),
    }
}

/// Adds lines around `ways`, if the lines were left to the sweep.
pub fn lines_for(config: &Config, ways: Option<u32>) -> Vec<u32> {
    let added = ways
        .filter(|&ways| config.lines_follow_ways && ways <= FORESEEN_WAYS)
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
            let (config, _) = sweep(&Settings::default(), &mut description).unwrap();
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
