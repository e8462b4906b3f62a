//! A calibrated device, for experiments and Criterion benches of one's own.

use std::cell::RefCell;
use std::fmt;
use std::path::{Path, PathBuf};

use strum::VariantArray;

use super::clock::DeviceClock;
use super::{ConflictSet, Geometry, Line, Map, Options, Structure};
use crate::device::Position;
use crate::error::{Error, ErrorKind, Result};
use crate::instrument::{self, AnyOracle, Needs, Oracle};
use crate::kernel::Variant;
use crate::limits;
use crate::pattern::GRANULE;
use crate::profiler::Choice;
use crate::questions::map;
use crate::questions::probe::measure::{self as probe, Property};
use crate::record::Run;
use crate::run::{self, Recorder, Settings};

/// Lines of one set that the buffer is sized for.
const FOUND_LINES: u32 = 64;

/// A device with its buffer under test, on which the timing controls have passed.
///
/// ```
/// use setclash::{Ring, Session};
///
/// let session = Session::open("sim:mi100-hashed", 1)?;
/// let lines = session.find_set(0)?.lines();
/// assert_eq!(lines.len(), 17);
///
/// let (fits, overflows) = (Ring::new(lines[..16].to_vec(), "l2")?, Ring::new(lines, "l2")?);
/// assert!(overflows.time(1000)? > 1.5 * fits.time(1000)?);
/// # Ok::<(), setclash::Error>(())
/// ```
pub struct Session {
    /// Shared, so that lines can borrow the session. No user's code runs while either is borrowed.
    oracle: RefCell<AnyOracle>,
    pub(super) run: RefCell<Run>,
    buffer: u64,
}

impl Session {
    /// Opens a device as `--device` names it, allocates, and runs the controls. `seed` fixes randomness.
    pub fn open(device: &str, seed: u64) -> Result<Self> {
        Options::new(device).seed(seed).open()
    }

    pub(super) fn start(settings: &Settings, span: u64) -> Result<Self> {
        let seed = settings.seed()?;
        let device = run::open_device(settings, seed)?;
        let mut description = device.describe().clone();
        let mut config = run::without_axes(settings, &mut description)?;
        config.counters = Choice::Off.to_string();
        let least = Needs::least(config.geometry, config.memory);
        let span = span.min(2 * limits::BUFFER);
        let position = Position { die: config.die, unit: config.cu };
        let needs = Needs { found_lines: FOUND_LINES, span, position, ..least };
        run::check_buffer(&needs)?;
        let mut recorder = Recorder::new("", settings, description, config, seed);
        let calibration = instrument::calibrate(device, &needs, seed, &[])?;
        calibration.warnings.into_iter().for_each(|warning| recorder.warn(warning));
        recorder.note_pin(&calibration.device);
        let (mut oracle, mut run) = (calibration.oracle?, recorder.run);
        run.controls = Some(calibration.controls);
        run.command = std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
        Ok(Self { buffer: oracle.rig().buffer(), oracle: oracle.into(), run: run.into() })
    }

    /// Whether the device is a simulated one, whose figures are no evidence about any hardware.
    pub fn is_simulated(&self) -> bool {
        self.run.borrow().device.simulated
    }

    /// The nominal figures of the cache under test, which is L1d on `cpu`.
    pub fn geometry(&self) -> Geometry {
        let crate::cache::Geometry { size, line, banks, ways, interleave } =
            self.run.borrow().config.geometry;
        Geometry { size, line, ways, banks, interleave }
    }

    /// A name for a benchmark group. It holds the device, and starts with `sim` if that is simulated.
    pub fn group(&self) -> String {
        run::label(&self.run.borrow().device)
    }

    /// The device's clock.
    pub fn clock(&self) -> DeviceClock {
        DeviceClock(self.run.borrow().device.unit)
    }

    /// The bytes of the buffer under test, within which offsets must lie.
    pub fn buffer_bytes(&self) -> u64 {
        self.buffer
    }

    /// Finds by timing `lines` lines that share a set, and never fewer than ways + 1.
    pub fn find_set(&self, lines: u32) -> Result<ConflictSet<'_>> {
        let found = self.on_device(|oracle| oracle.find_set(|_| lines))?;
        if found.offsets.len() < lines as usize {
            let message = format!(
                "the buffer holds only {} lines of one set; ask for fewer than {lines}",
                found.offsets.len()
            );
            return Err(Error::new(ErrorKind::Inconclusive, message));
        }
        self.run.borrow_mut().sets = vec![found.clone()];
        Ok(ConflictSet { session: self, found })
    }

    /// The line at `offset`, a multiple of 32 within the buffer.
    pub fn line(&self, offset: u64) -> Result<Line<'_>> {
        if offset >= self.buffer || !offset.is_multiple_of(GRANULE) {
            return Err(Error::input(format!(
                "the offset {offset} cannot be used; give a multiple of {GRANULE} below {}",
                self.buffer
            )));
        }
        Ok(Line { session: self, offset })
    }

    /// Infers the cache's structure, as `setclash probe` does. A larger buffer may reach more sets.
    pub fn probe(&self) -> Result<Structure> {
        let (probe, sets) = self.on_device(|oracle| {
            let (mut probe, sets) = probe::run(oracle, Property::VARIANTS)?;
            if let AnyOracle::Gpu(oracle) = oracle {
                probe::count(oracle, Property::VARIANTS, &mut probe, 0)?;
            }
            Ok((probe, sets))
        })?;
        let mut run = self.run.borrow_mut();
        run.sets = sets;
        Ok(Structure::of(run.probe.insert(probe)))
    }

    /// Labels each line of the buffer's first `span` bytes, as `setclash map` does.
    /// It is an error if no line could be labelled.
    pub fn map(&self, span: u64) -> Result<Map<'_>> {
        let most = self.buffer.min(limits::MAP_SPAN);
        if !(1..=most).contains(&span) {
            return Err(Error::input(format!(
                "a span of {span} B is out of range; give 1 to {most}, or a larger Options::buffer"
            )));
        }
        let map = self.on_gpu(|oracle| map::measure(oracle, span))?;
        let mut run = self.run.borrow_mut();
        let map = run.map.insert(map);
        let lines = map.lines.clone().ok_or_else(|| {
            Error::new(ErrorKind::Inconclusive, format!("no line is labelled: {}", map.sets.reason))
        })?;
        Ok(Map::of(self, map, lines))
    }

    /// Writes a run folder with the controls, the sequences, and the last probe, map and found set.
    /// Returns the path of its page. A folder that holds a run is refused.
    pub fn write_report(&self, folder: impl AsRef<Path>) -> Result<PathBuf> {
        let folder = folder.as_ref();
        let mut recorder = Recorder::of(self.run.borrow().clone());
        recorder.keep_in(Some(run::vacant_folder(folder)?))?;
        recorder.finish(Ok(())).failure.map_or(Ok(folder.join(run::PAGE_FILE)), Err)
    }

    pub(super) fn variant(&self, name: &str) -> Result<Variant> {
        let variant = Variant::find(name, self.oracle.borrow().subject().processor)?;
        run::refuse_protecting(variant).map(|()| variant)
    }

    /// Does `work`, and passes on the warnings that it gave rise to.
    pub(super) fn on_device<T>(&self, work: impl FnOnce(&mut AnyOracle) -> Result<T>) -> Result<T> {
        let mut oracle = self.oracle.borrow_mut();
        let result = work(&mut oracle);
        let (mut run, mut warnings) = (self.run.borrow_mut(), oracle.take_warnings());
        let device = oracle.rig().describe();
        run.device.compute_unit = device.compute_unit;
        warnings.extend(device.warnings.iter().filter(|own| !run.warnings.contains(own)).cloned());
        for warning in warnings {
            crate::warn(format_args!("{warning}"));
            run.warnings.push(warning);
        }
        result
    }

    pub(super) fn on_gpu<T>(&self, work: impl FnOnce(&mut Oracle) -> Result<T>) -> Result<T> {
        self.on_device(|oracle| work(oracle.gpu()?))
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Session").field(&self.run.borrow().device.id).finish()
    }
}
