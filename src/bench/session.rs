//! A calibrated device, for Criterion benches of one's own.

use super::clock::{self, DeviceClock};
use crate::error::{Error, ErrorKind, Result};
use crate::experiment::{self, AnyOracle, Needs};
use crate::kernel::Variant;
use crate::pattern::{GRANULE, Ring};
use crate::record::{Description, Memory};
use crate::run::{self, Settings};
use crate::{device, limits};

/// Lines of one set that the buffer is sized for.
const FOUND_LINES: u32 = 64;

/// A device with its buffer under test, on which the timing controls have passed.
///
/// ```
/// let mut session = setclash::Session::open("sim:mi100-hashed", 1)?;
/// let lines = session.find_conflict_set(0)?;
/// assert_eq!(lines.len(), 17);
///
/// let (fits, overflows) = (session.ring(&lines[..16], "l2")?, session.ring(&lines, "l2")?);
/// assert!(session.time(&overflows, 1000)? > 1.5 * session.time(&fits, 1000)?);
/// # Ok::<(), setclash::Error>(())
/// ```
pub struct Session {
    oracle: AnyOracle,
    description: Description,
    buffer: u64,
}

/// Offsets and a load variant that a [`Session`] has checked.
#[derive(Clone, Debug)]
pub struct TimedRing {
    ring: Ring,
    variant: Variant,
}

impl Session {
    /// Opens a device as `--device` names it, allocates, and runs the controls. `seed` fixes randomness.
    pub fn open(device: &str, seed: u64) -> Result<Self> {
        let device = device::open(device, seed)?;
        let description = device.describe().clone();
        let geometry = Settings::default().geometry(&mut description.l2.clone())?;
        let needs = Needs { found_lines: FOUND_LINES, ..Needs::least(geometry, Memory::Device) };
        let calibration = experiment::calibrate(device, &needs, seed, &[])?;
        warn([description.warnings.clone(), calibration.warnings].concat());
        let mut oracle = calibration.oracle?;
        Ok(Self { buffer: oracle.rig().buffer(), oracle, description })
    }

    /// A name for a benchmark group. It holds the device, and starts with `sim` if that is simulated.
    pub fn group(&self) -> String {
        run::label(&self.description)
    }

    /// The device's clock.
    pub fn clock(&self) -> DeviceClock {
        DeviceClock(self.description.unit)
    }

    /// The bytes of the buffer under test, within which offsets must lie.
    pub fn buffer_bytes(&self) -> u64 {
        self.buffer
    }

    /// Finds by timing the offsets of `lines` lines that share a set, and never fewer than ways + 1.
    /// They hold for this buffer only.
    pub fn find_conflict_set(&mut self, lines: u32) -> Result<Vec<u64>> {
        let set = self.oracle.find_set(|_| lines);
        warn(self.oracle.take_warnings());
        match set?.offsets {
            offsets if offsets.len() >= lines as usize => Ok(offsets),
            offsets => Err(Error::new(
                ErrorKind::Inconclusive,
                format!(
                    "the buffer holds only {} lines of one set; ask for fewer than {lines}",
                    offsets.len()
                ),
            )),
        }
    }

    /// A ring that visits `offsets` in a shuffled order. `variant` is `plain`, `l2`, or bits such as `glc+slc`.
    pub fn ring(&self, offsets: &[u64], variant: &str) -> Result<TimedRing> {
        if !(1..=limits::RING_LINES as usize).contains(&offsets.len()) {
            return Err(Error::input(format!(
                "a ring of {} lines is out of range; give 1 to the limit of {}",
                offsets.len(),
                limits::RING_LINES
            )));
        }
        if let Some(offset) =
            offsets.iter().find(|&&offset| offset >= self.buffer || !offset.is_multiple_of(GRANULE))
        {
            return Err(Error::input(format!(
                "the offset {offset} cannot be used; give a multiple of {GRANULE} below {}",
                self.buffer
            )));
        }
        let variant = Variant::find(variant, self.oracle.subject().processor)?;
        run::refuse_protecting(variant)?;
        Ok(TimedRing {
            ring: Ring::shuffled(offsets.to_vec(), self.oracle.subject().seed),
            variant,
        })
    }

    /// The device's time for `loads` loads round `ring` in its steady state, as `Bencher::iter_custom` wants it.
    pub fn time(&mut self, ring: &TimedRing, loads: u64) -> Result<f64> {
        Ok(clock::total(
            self.oracle.sample(&ring.ring, ring.variant, clock::loads_for(loads))?,
            loads,
        ))
    }
}

fn warn(warnings: Vec<String>) {
    warnings.iter().for_each(|warning| crate::warn(format_args!("{warning}")));
}
