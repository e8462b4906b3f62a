//! From a device to an oracle, by way of the controls.

use super::cpu::CpuOracle;
use super::oracle::Oracle;
use super::rig::{Needs, REPORT, Rig};
use super::{Search, Truth, sampling, stats};
use crate::cache::{Geometry, Processor};
use crate::device::{self, Device};
use crate::error::Result;
use crate::kernel::Variant;
use crate::pattern::Ring;
use crate::record::{Controls, Description, Diagnosis, FoundSet, Latency, Levels, Memory};
use crate::units::MIB;

/// What an oracle is calibrated for.
#[derive(Clone, Copy, Debug)]
pub struct Subject {
    pub processor: Processor,
    /// Loads of this variant reach the cache under test, and stay in it.
    pub variant: Variant,
    /// The nominal figures. They size experiments, and are never an answer.
    pub geometry: Geometry,
    pub memory: Memory,
    pub seed: u64,
}

/// A rig that has passed the controls.
pub enum AnyOracle {
    Gpu(Box<Oracle>),
    Cpu(Box<CpuOracle>),
}

pub struct Calibration {
    pub controls: Controls,
    pub warnings: Vec<String>,
    /// As it is once pinned.
    pub device: Description,
    /// An error if the controls failed.
    pub oracle: Result<AnyOracle>,
}

/// Allocates, runs the controls, and notes what serves a reload under each of `variants`.
pub fn calibrate(
    device: Box<dyn Device>,
    needs: &Needs,
    seed: u64,
    variants: &[Variant],
) -> Result<Calibration> {
    let processor = device::processor(device.describe())?;
    let Needs { geometry, memory, variant, .. } = *needs;
    let variant = variant.unwrap_or(Variant::l2(processor));
    let subject = Subject { processor, variant, geometry, memory, seed };
    let rig = Rig::new(device, needs)?;
    let Processor::Gpu(target) = processor else { return CpuOracle::calibrate(rig, subject) };
    let (buffer, wanted) = (rig.buffer() / MIB, needs.wanted_bytes() / MIB);
    let mut calibration = Oracle::calibrate(rig, subject, target, variants)?;
    calibration.warnings.extend((buffer < wanted).then(|| {
        format!("memory is short, so the buffer was shrunk from {wanted} MiB to {buffer} MiB")
    }));
    Ok(calibration)
}

impl Calibration {
    /// Keeps `oracle` only if the controls passed.
    pub(super) fn new(controls: Controls, warnings: Vec<String>, mut oracle: AnyOracle) -> Self {
        let device = oracle.rig().describe().clone();
        Self { oracle: controls.check().map(|()| oracle), controls, warnings, device }
    }
}

/// The record of controls that saw `levels`, with the cause and the remedy of a `failure`.
pub(super) fn controls_record(
    subject: &Subject,
    rig: &mut Rig,
    levels: Levels,
    failure: Option<Diagnosis>,
) -> Controls {
    let (Levels { must_hit, must_miss, noise, wander, .. }, unit) = (levels, rig.describe().unit);
    let (digits, variant) = (usize::from(must_hit < 20.0), subject.variant);
    let seen = format!(
        "A line just loaded takes {must_hit:.digits$} {unit}, and one that must miss {must_miss:.digits$}"
    );
    let moving = format!("a line's hit time moves by up to {wander:.0} between dispatches");
    let message = match failure {
        None if wander > 0.0 => format!("{seen}: hits and misses are told apart, though {moving}."),
        None => format!("{seen}: hits and misses are told apart."),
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
        Some(_) if levels.wanders_past(levels.margin) && wander > 2.0 * noise => format!(
            "{seen}, but {moving}, so a hit may pass for the cheapest kind of miss; {}.",
            rig.remedy_for_noise()
        ),
        Some(_) => format!(
            "{seen}, with noise of {noise:.digits$}, so too many loads fall on the wrong side; {}.",
            rig.remedy_for_noise()
        ),
    };
    let passed = failure.is_none();
    Controls { passed, diagnosis: failure, message, levels, variants: Vec::new(), substitute: None }
}

impl AnyOracle {
    pub fn subject(&self) -> Subject {
        match self {
            Self::Gpu(oracle) => oracle.subject(),
            Self::Cpu(oracle) => oracle.subject(),
        }
    }

    /// For experiments that time single loads.
    pub fn gpu(&mut self) -> Result<&mut Oracle> {
        match self {
            Self::Gpu(oracle) => Ok(oracle),
            Self::Cpu(_) => Err(device::no_single_loads()),
        }
    }

    pub fn rig(&mut self) -> &mut Rig {
        match self {
            Self::Gpu(oracle) => oracle.rig(),
            Self::Cpu(oracle) => oracle.rig(),
        }
    }

    /// What has come up since the controls that bears on the results.
    pub fn take_warnings(&mut self) -> Vec<String> {
        match self {
            Self::Gpu(oracle) => oracle.take_warnings(),
            Self::Cpu(oracle) => oracle.take_warnings(),
        }
    }

    /// The time per load of one dispatch of at least `loads` loads.
    pub fn sample(&mut self, ring: &Ring, variant: Variant, loads: u32) -> Result<f64> {
        let own = self.subject().variant;
        sampling::sample(self.rig(), own, ring, variant, loads)
    }

    /// With an interval that takes in how far the times move between dispatches. `taken` holds the
    /// samples that Criterion has.
    pub fn latency(
        &mut self,
        ring: &Ring,
        variant: Variant,
        taken: &[(u32, f64)],
    ) -> Result<Latency> {
        let (own, wander) = (self.subject().variant, self.gpu().map_or(0.0, |gpu| gpu.wander()));
        Ok(stats::widened(sampling::latency(self.rig(), own, ring, variant, taken)?, wander))
    }

    /// A verified set of at least ways + 1 lines, grown to `lines(ways)` or as far as the buffer allows.
    pub fn find_set(&mut self, lines: impl FnOnce(u32) -> u32) -> Result<FoundSet> {
        match self {
            Self::Gpu(oracle) => Search::new(oracle).find_set(lines),
            Self::Cpu(oracle) => Ok(oracle.find_set(lines)?.0),
        }
    }

    /// Whether a sure miss still looks like one. If not, what looked like a hit may have missed.
    pub fn still_sees_misses(&mut self) -> Result<Truth> {
        match self {
            Self::Gpu(oracle) => oracle.still_sees_misses(),
            Self::Cpu(oracle) => oracle.still_sees_misses(),
        }
    }
}
