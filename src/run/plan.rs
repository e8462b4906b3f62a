//! What every command reads from its settings and a device's description.

use std::collections::BTreeSet;

use super::Settings;
use crate::cache::{Geometry, Policy, Processor};
use crate::device::{self, Device};
use crate::error::{Error, Result};
use crate::instrument::Needs;
use crate::kernel::Variant;
use crate::limits;
use crate::pattern::GRANULE;
use crate::profiler::{self, Choice};
use crate::record::{Addresses, Backend, Config, Description, Memory};
use crate::units::{self, Bytes};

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

pub fn kinds(settings: &Settings) -> Result<Option<BTreeSet<Addresses>>> {
    Ok(settings.words("addresses")?.map(BTreeSet::from_iter))
}

pub fn lines(settings: &Settings) -> Result<Option<Vec<u32>>> {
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
