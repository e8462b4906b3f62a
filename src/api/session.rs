//! A calibrated device, for experiments and Criterion benches of one's own.

use std::cell::{RefCell, RefMut};
use std::fmt;
use std::path::{Path, PathBuf};

use super::clock::DeviceClock;
use super::{ConflictSet, Geometry, Line, Map, Options, Structure};
use crate::error::{Error, Result};
use crate::instrument::{AnyOracle, Needs, Oracle};
use crate::kernel::Variant;
use crate::pattern::GRANULE;
use crate::questions::{self, map, probe};
use crate::record::Run;
use crate::run::{self, Recorder, Request, RunOptions, checks};
use crate::store::PAGE_FILE;
use crate::{device, limits};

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
    /// Shared, so that lines can borrow the session. No user's code runs while it is borrowed.
    inner: RefCell<run::Session>,
    buffer: u64,
}

impl Session {
    /// Opens a device as `--device` names it, allocates, and runs the controls. `seed` fixes randomness.
    pub fn open(device: &str, seed: u64) -> Result<Self> {
        Options::new(device).seed(seed).open()
    }

    pub(super) fn start(options: &RunOptions, span: u64) -> Result<Self> {
        let mut inner = run::Session::open(&Request::new("", questions::ALL), options)?;
        let Run { command, config, .. } = &mut inner.recorder.run;
        *command = std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
        let (span, least) =
            (span.min(2 * limits::BUFFER), Needs::least(config.geometry, config.memory));
        let needs = Needs { found_lines: FOUND_LINES, span, ..least };
        checks::buffer(&needs)?;
        inner.start(&needs, &[])?;
        let buffer = inner.on_device(|oracle, _| Ok(oracle.rig().buffer()))?;
        Ok(Self { inner: inner.into(), buffer })
    }

    /// Whether the device is a simulated one, whose figures are no evidence about any hardware.
    pub fn is_simulated(&self) -> bool {
        self.run().device.simulated
    }

    /// The nominal figures of the cache under test, which is L1d on `cpu`.
    pub fn geometry(&self) -> Geometry {
        let crate::cache::Geometry { size, line, banks, ways, interleave } =
            self.run().config.geometry;
        Geometry { size, line, ways, banks, interleave }
    }

    /// A name for a benchmark group. It holds the device, and starts with `sim` if that is simulated.
    pub fn group(&self) -> String {
        run::label(&self.run().device)
    }

    /// The device's clock.
    pub fn clock(&self) -> DeviceClock {
        DeviceClock(self.run().device.unit)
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
            return Err(Error::inconclusive(message));
        }
        self.run().sets = vec![found.clone()];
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
        Ok(Structure::of(&self.inner.borrow_mut().on_device(probe::everything)?))
    }

    /// Labels each line of the buffer's first `span` bytes, as `setclash map` does.
    /// It is an error if no line could be labelled.
    pub fn map(&self, span: u64) -> Result<Map<'_>> {
        checks::l2(&self.run().device, "a map")?;
        let most = self.buffer.min(limits::MAP_SPAN);
        if !(1..=most).contains(&span) {
            return Err(Error::input(format!(
                "a span of {span} B is out of range; give 1 to {most}, or a larger Options::buffer"
            )));
        }
        let measure = |oracle: &mut AnyOracle, run: &mut Run| {
            let map = map::measure(oracle.gpu()?, span, run)?.clone();
            map::add_homes(oracle.gpu()?, run).map(|()| map)
        };
        let map = &self.inner.borrow_mut().on_device(measure)?;
        let lines = map.lines.clone().ok_or_else(|| {
            Error::inconclusive(format!("no line is labelled: {}", map.sets.reason))
        })?;
        Ok(Map::of(self, map, lines))
    }

    /// Writes a run folder with the controls, the sequences, and the last probe, map and found set.
    /// Returns the path of its page. A folder that holds a run is refused.
    pub fn write_report(&self, folder: impl AsRef<Path>) -> Result<PathBuf> {
        let folder = folder.as_ref();
        let mut recorder = Recorder::new(questions::ALL, self.run().clone());
        recorder.keep_in(recorder.vacant_folder(folder)?)?;
        recorder.finish(Ok(())).failure.map_or(Ok(folder.join(PAGE_FILE)), Err)
    }

    pub(super) fn variant(&self, name: &str) -> Result<Variant> {
        let variant = Variant::find(name, device::processor(&self.run().device)?)?;
        checks::refuse_protecting(variant).map(|()| variant)
    }

    pub(super) fn run(&self) -> RefMut<'_, Run> {
        RefMut::map(self.inner.borrow_mut(), |inner| &mut inner.recorder.run)
    }

    pub(super) fn on_device<T>(&self, work: impl FnOnce(&mut AnyOracle) -> Result<T>) -> Result<T> {
        self.inner.borrow_mut().on_device(|oracle, _| work(oracle))
    }

    pub(super) fn on_gpu<T>(&self, work: impl FnOnce(&mut Oracle) -> Result<T>) -> Result<T> {
        self.on_device(|oracle| work(oracle.gpu()?))
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let id = self.run().device.id.clone();
        f.debug_tuple("Session").field(&id).finish()
    }
}
