//! From a device to an oracle, by way of the controls.

use super::cpu::CpuOracle;
use super::oracle::Oracle;
use super::rig::{Needs, Rig};
use super::subject::Subject;
use super::{Search, TestResult, sampling, stats};
use crate::cache::Processor;
use crate::device::{self, Device};
use crate::error::Result;
use crate::kernel::Variant;
use crate::pattern::Ring;
use crate::record::{Controls, Description, FoundSet, Latency};
use crate::units::MIB;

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
    let Needs { level, geometry, memory, variant, .. } = *needs;
    let variant = variant.unwrap_or(level.variant(processor));
    let subject = Subject { processor, level, variant, geometry, memory, seed };
    let rig = Rig::new(device, needs)?;
    let (buffer, wanted) = (rig.buffer() / MIB, needs.wanted_bytes() / MIB);
    let (mut oracle, controls, warnings) = match processor {
        Processor::Cpu => {
            let (oracle, controls) = CpuOracle::calibrate(rig, subject)?;
            (AnyOracle::Cpu(Box::new(oracle)), controls, Vec::new())
        }
        Processor::Gpu(target) => {
            let (oracle, controls, mut warnings) =
                Oracle::calibrate(rig, subject, target, variants)?;
            warnings.extend((buffer < wanted).then(|| {
                format!(
                    "memory is short, so the buffer was shrunk from {wanted} MiB to {buffer} MiB"
                )
            }));
            (AnyOracle::Gpu(Box::new(oracle)), controls, warnings)
        }
    };
    // The controls have their own record.
    oracle.rig().take_log();
    let device = oracle.rig().describe().clone();
    Ok(Calibration { oracle: controls.check().map(|()| oracle), controls, warnings, device })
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
    pub fn still_sees_misses(&mut self) -> Result<TestResult> {
        match self {
            Self::Gpu(oracle) => oracle.still_sees_misses(),
            Self::Cpu(oracle) => oracle.still_sees_misses(),
        }
    }
}
