//! The cache under test, and what its controls say of it.

use super::rig::{REPORT, Rig};
use crate::cache::{Geometry, PAGE, Processor, Target};
use crate::kernel::Variant;
use crate::record::{ControlLoads, ControlTimes, Controls, Diagnosis, Level, Memory, Tested, Unit};

/// What an oracle is calibrated for.
#[derive(Clone, Copy, Debug)]
pub struct Subject {
    pub processor: Processor,
    pub level: Tested,
    /// Loads of this variant reach the cache under test, and stay in it.
    pub variant: Variant,
    /// The nominal figures. They size experiments, and are never an answer.
    pub geometry: Geometry,
    pub memory: Memory,
    pub seed: u64,
}

impl Subject {
    pub fn is_l1(&self) -> bool {
        self.level == Tested::L1
    }

    /// Whether a cache in front of this one may serve loads of `variant`.
    pub fn may_be_shielded(&self, variant: Variant, target: &Target) -> bool {
        !self.is_l1() && !variant.bypasses_l1(target)
    }

    /// The aligned stretches that are scanned whole for a set's lines. A real page has thousands of an L1 set's.
    pub fn page(&self) -> u64 {
        if self.is_l1() { (2 * self.geometry.size).next_power_of_two().min(PAGE) } else { PAGE }
    }

    /// An oracle calls a hit `L2` and a miss `Memory`, whatever it tests. This is what a record calls them.
    pub fn recorded(&self, seen: Level) -> Level {
        match seen {
            _ if !self.is_l1() => seen,
            Level::L1 | Level::L2 => Level::L1,
            Level::Memory => Level::L2,
        }
    }
}

/// The record of controls that saw `times`, with the cause and the remedy of a `failure`.
pub(super) fn controls_record(
    subject: &Subject,
    rig: &mut Rig,
    times: ControlTimes,
    loads: Option<ControlLoads>,
    failure: Option<Diagnosis>,
) -> Controls {
    let (ControlTimes { must_hit, must_miss, noise, wander, .. }, unit) =
        (times, rig.describe().unit);
    let (digits, variant) = (usize::from(must_hit < 20.0), subject.variant);
    let seen = format!(
        "A line just loaded takes {must_hit:.digits$} {unit}, and one that must miss {must_miss:.digits$}"
    );
    let moving = format!("a line's hit time moves by up to {wander:.0} between dispatches");
    let message = match failure {
        None if wander > 0.0 => format!("{seen}: hits and misses are told apart, though {moving}."),
        None => format!("{seen}: hits and misses are told apart."),
        Some(Diagnosis::Uncached) if subject.is_l1() => format!(
            "{seen}, so `{variant}` loads leave no line in L1. Use plain loads of device memory; `setclash operators` shows what serves each variant."
        ),
        Some(Diagnosis::Uncached | Diagnosis::ServedByL1)
            if variant != Variant::l2(subject.processor) =>
        {
            format!(
                "{seen}, so `{variant}` loads are served by L1 or leave no line in L2. Use the variant `l2`; `setclash operators` shows what `{variant}` does."
            )
        }
        Some(Diagnosis::Uncached) if subject.memory == Memory::Device => format!(
            "{seen}, under every variant, so the buffer is probably uncached and nothing can hit L2. It is device memory (hipMalloc) already, so look for what turns caching off: HSA_DISABLE_CACHE, the amdgpu module's options, or a virtual GPU. If there is none, {REPORT}."
        ),
        Some(Diagnosis::Uncached) => format!(
            "{seen}, so the buffer is probably uncached and nothing can hit L2. Managed and host memory often are: use device memory (hipMalloc, `--memory device`). `setclash doctor` compares the allocators."
        ),
        Some(Diagnosis::NotAllocating) => format!(
            "{seen}. The memory is cached, but neither `{variant}` nor any other variant that passes L1 by leaves a line in L2. On a card with several dies, try a partition mode that makes each die a device (CPX), and {REPORT}."
        ),
        Some(Diagnosis::ServedByL1) => format!(
            "{seen}, but `{variant}` loads are probably served by L1 and never reach L2. Check that the target is right (HSA_OVERRIDE_GFX_VERSION), and {REPORT}."
        ),
        Some(Diagnosis::CoarseClock) => {
            let step = loads.as_ref().and_then(|loads| loads.coarse_step(times.empty));
            format!("{seen}, but {}.", coarse_clock(step.unwrap_or(0), unit))
        }
        Some(_) if times.wanders_past(times.margin) && wander > 2.0 * noise => format!(
            "{seen}, but {moving}, so a hit may pass for the cheapest kind of miss; {}.",
            rig.remedy_for_noise()
        ),
        Some(_) => format!(
            "{seen}, with noise of {noise:.digits$}, so too many loads fall on the wrong side; {}.",
            rig.remedy_for_noise()
        ),
    };
    let passed = failure.is_none();
    Controls { passed, diagnosis: failure, message, times, loads, ..Controls::default() }
}

/// The cause and the remedy, for a clock that moves by `step`, or by 0 if it was not seen to.
pub(super) fn coarse_clock(step: u64, unit: Unit) -> String {
    let seen = match step {
        0 => "no single load made it move".to_owned(),
        _ => format!("it moves in steps of {step} {unit}"),
    };
    format!(
        "the clock is too coarse to time one load: {seen}. A virtual GPU or an emulator may blur the cycle counter, so run on the card itself; if this is the card, {REPORT}"
    )
}
