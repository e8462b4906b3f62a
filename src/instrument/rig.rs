//! A device with its buffer under test.

use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::log::Log;
use super::meter::{Meter, Spent};
use super::warm_up::WarmUp;
use crate::cache::{Geometry, PAGE, Processor};
use crate::device::{Device, Position, Units};
use crate::error::{Error, Result};
use crate::interrupt;
use crate::kernel::{Role, Variant, abi};
use crate::limits;
use crate::pattern::Program;
use crate::record::{Backend, Description, DispatchLog, Memory, Reading, Tested};
use crate::units::{Bytes, MIB};

/// Enough to search in, even where the driver understates the cache many times over.
const SEARCH_BUFFER: u64 = 256 * MIB;
/// A card that is busier than this while we run nothing has another job. A display alone stays below.
const IDLE_PERCENT: u32 = 5;
pub const REPORT: &str = "report it with `setclash doctor --bundle FILE`";

/// What a run asks of its buffer and its controls.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Needs {
    pub level: Tested,
    pub geometry: Geometry,
    pub memory: Memory,
    /// The variant to calibrate for, if not the usual one of the level.
    pub variant: Option<Variant>,
    /// Bytes that stride and computed rings span.
    pub span: u64,
    /// Lines wanted in one found set.
    pub found_lines: u32,
    /// Bytes that would help, but are not needed.
    pub room: u64,
    pub position: Position,
}

impl Needs {
    /// Those of the controls alone.
    pub fn least(geometry: Geometry, memory: Memory) -> Self {
        let (level, position) = (Tested::L2, Position::default());
        Self { level, geometry, memory, variant: None, span: 0, found_lines: 0, room: 0, position }
    }

    /// Those of both in one allocation.
    pub fn with(self, other: &Self) -> Self {
        Self {
            span: self.span.max(other.span),
            found_lines: self.found_lines.max(other.found_lines),
            room: self.room.max(other.room),
            ..self
        }
    }

    /// The smallest buffer that holds the controls, the rings and, if the geometry is right, the found set.
    pub fn bytes(&self) -> u64 {
        let controls = 4 * self.geometry.size + 2 * PAGE;
        let found = self.geometry.way_size() * u64::from(self.found_lines + self.found_lines / 4);
        controls.max(self.span).max(found).next_multiple_of(PAGE)
    }

    /// The buffer to ask for: a search gets room for a cache larger than stated.
    pub(super) fn wanted_bytes(&self) -> u64 {
        if self.found_lines == 0 {
            return self.bytes().max(self.room.next_multiple_of(PAGE));
        }
        let roomy = SEARCH_BUFFER
            .max(self.room)
            .max(10 * self.geometry.size)
            .max(2 * Self { span: 0, ..*self }.bytes());
        roomy.next_multiple_of(PAGE).min(limits::BUFFER).max(self.bytes())
    }
}

pub struct Rig {
    device: Box<dyn Device>,
    allocated: u64,
    buffer: u64,
    warm_up: WarmUp,
    loads: u64,
    log: Log,
    pub meter: Meter,
    processor: Processor,
}

impl Rig {
    pub fn new(mut device: Box<dyn Device>, needs: &Needs) -> Result<Self> {
        let meter = Meter::new("running the controls");
        let processor = crate::device::processor(device.describe())?;
        let buffer = device.allocate(needs.wanted_bytes(), needs.bytes(), needs.memory)?;
        device.pin(needs.position)?;
        let (warm_up, log) = Default::default();
        Ok(Self { device, allocated: buffer, buffer, warm_up, loads: 0, log, meter, processor })
    }

    pub fn describe(&self) -> &Description {
        self.device.describe()
    }

    pub fn units(&self) -> Units {
        self.device.units()
    }

    /// Bytes in the buffer under test.
    pub fn buffer(&self) -> u64 {
        self.buffer
    }

    /// Those of all dispatches so far. Work is bounded by this and not by time, so that a seed repeats.
    pub fn loads(&self) -> u64 {
        self.loads
    }

    /// How often the card has stayed below its clock after a pause. A miss then costs fewer cycles.
    pub fn slow_spells(&self) -> usize {
        self.warm_up.shortfalls
    }

    /// Tests only as much of the allocation as a run with `needs` would have had.
    pub fn narrow(&mut self, needs: &Needs) -> Result<()> {
        if needs.bytes() > self.allocated {
            return Err(Error::device(format!(
                "it needs {} of memory, and only {} could be had; free what other programs hold on the device",
                Bytes(needs.bytes()),
                Bytes(self.allocated)
            )));
        }
        self.buffer = needs.wanted_bytes().min(self.allocated);
        Ok(())
    }

    /// The counters of a device that needs no profiler.
    pub fn take_readings(&mut self) -> Option<Vec<Reading>> {
        self.device.take_readings()
    }

    /// Some of the dispatches since the last call.
    pub fn take_log(&mut self) -> DispatchLog {
        std::mem::take(&mut self.log).into_record()
    }

    pub(super) fn take_shared(&mut self) -> bool {
        self.device.take_shared()
    }

    pub(super) fn dispatch(
        &mut self,
        program: &Program,
        variant: Variant,
        role: Role,
    ) -> Result<Vec<f64>> {
        interrupt::check()?;
        self.loads += program.loads();
        let (start, was_busy) = (Instant::now(), self.device.busy());
        self.device.prepare(program, variant, role)?;
        let building = start.elapsed();
        self.warm_up.after_pause(&mut *self.device, self.buffer)?;
        let times = self.device.run(program, variant, role);
        let (running, on_device) = (start.elapsed() - building, self.device.busy() - was_busy);
        let copying = match self.describe().backend {
            Backend::Sim => running,
            _ => running.saturating_sub(on_device),
        };
        let round_trips = match self.processor {
            Processor::Gpu(target) => abi::round_trips(program, target),
            Processor::Cpu => program.loads(),
        };
        self.meter.add(program, round_trips, Spent { building, copying, on_device });
        self.log.add(program, variant, times.as_deref().unwrap_or_default());
        times
    }

    /// How many dispatches a profiler has seen for the last one.
    pub(super) fn launches(&self) -> usize {
        self.device.launches()
    }

    pub fn time(&mut self, program: &Program, variant: Variant) -> Result<Vec<f64>> {
        self.dispatch(program, variant, Role::Timed)
    }

    /// Runs what must run even after Ctrl-C.
    pub(super) fn tidy(&mut self, program: &Program, variant: Variant) -> Result<()> {
        self.device.run(program, variant, Role::Timed).map(drop)
    }

    /// How long the dispatches so far would have taken, if a simulated card says.
    pub fn simulated_seconds(&self) -> Option<f64> {
        let has_a_clock = self.device.idle().is_some();
        (has_a_clock && self.describe().simulated).then(|| self.device.busy().as_secs_f64())
    }

    /// What to do about timings that do not repeat. It blames another job only if the driver shows one.
    pub fn remedy_for_noise(&mut self) -> String {
        let again = format!("run again, and if this recurs, {REPORT}");
        match self.device.used_by_others() {
            Some(percent) if percent > IDLE_PERCENT => format!(
                "the driver shows the device {percent}% busy while setclash runs nothing on it, so end other jobs there and run again"
            ),
            Some(_) => format!("the driver shows no other jobs on the device, so {again}"),
            None => again,
        }
    }

    pub(super) fn still_clock(&self) -> Error {
        Error::device(format!(
            "the clock of {} stands still: loads took no time, so nothing can be measured; a virtual GPU or an emulator may hide the cycle counter, so run on the card itself",
            self.describe().id
        ))
    }
}
