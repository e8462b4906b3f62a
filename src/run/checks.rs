//! What a plan must pass before anything is allocated.

use crate::cache::{Geometry, Processor, Target};
use crate::error::{Error, Result};
use crate::instrument::Needs;
use crate::kernel::Variant;
use crate::pattern::GRANULE;
use crate::profiler::Choice;
use crate::record::Description;
use crate::units::Bytes;
use crate::{device, limits};

/// For a question that times single loads.
pub fn gpu(device: &Description) -> Result<&'static Target> {
    match device::processor(device)? {
        Processor::Gpu(target) => Ok(target),
        Processor::Cpu => Err(device::no_single_loads()),
    }
}

/// For work that only L2 has the means for.
pub fn l2(device: &Description, what: &str) -> Result<()> {
    match device.l1 {
        Some(_) => Err(Error::input(format!("{what} is for L2 alone; leave that or --level out"))),
        None => Ok(()),
    }
}

/// That of `--counters`. No counter that setclash reads sees L1.
pub fn counters(given: Option<Choice>, device: &Description) -> Result<String> {
    if given.is_some_and(|given| ![Choice::Auto, Choice::Off].contains(&given)) {
        l2(device, "--counters")?;
    }
    Ok(if device.l1.is_some() { Choice::Off } else { given.unwrap_or(Choice::Auto) }.to_string())
}

/// That of `--variant`, for a command that takes one.
pub fn variant(name: Option<&str>, processor: Processor) -> Result<Option<Variant>> {
    let variant = name.map(|name| Variant::find(name, processor)).transpose();
    let variant = variant.map_err(|error| error.within("--variant"))?;
    variant.map(refuse_protecting).transpose()?;
    Ok(variant)
}

/// The driver and the display keep a little of the device's.
pub fn usable_memory(device: &Description) -> u64 {
    device.memory.map_or(limits::BUFFER, |bytes| (bytes - bytes / 16).min(limits::BUFFER))
}

pub fn memory(device: &Description, bytes: u64, what: &str, remedy: &str) -> Result<()> {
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

pub fn stride(stride: u64, geometry: &Geometry) -> Result<()> {
    if !(geometry.line..=limits::STRIDE).contains(&stride) || !stride.is_multiple_of(GRANULE) {
        return Err(Error::input(format!(
            "the stride {stride} cannot be used; give a multiple of {GRANULE} B that is at least the {} B line, up to the limit of {}",
            geometry.line,
            Bytes(limits::STRIDE)
        )));
    }
    Ok(())
}

pub fn buffer(needs: &Needs) -> Result<()> {
    match needs.bytes() {
        0..=limits::BUFFER => Ok(()),
        bytes => Err(Error::input(format!(
            "the rings need a buffer of {}, over the limit of {}; use fewer lines or smaller strides",
            Bytes(bytes),
            Bytes(limits::BUFFER)
        ))),
    }
}
