//! A device with its buffer under test.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::cache::{Geometry, PAGE};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::interrupt;
use crate::kernel::{Role, Variant};
use crate::limits;
use crate::pattern::{Program, Step};
use crate::record::{Description, Memory, Place, Reading};
use crate::units::MIB;

/// Enough to search in, even where the driver understates the cache many times over.
const SEARCH_BUFFER: u64 = 256 * MIB;
const WARMING: Duration = Duration::from_millis(100);
/// After a pause this long, such as Criterion's analysis, a GPU is warmed up for as long again.
const IDLE: Duration = Duration::from_millis(20);
const WARMING_STRIDE: u64 = 128;

/// What a run asks of its buffer and its controls.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Needs {
    pub geometry: Geometry,
    pub memory: Memory,
    /// The variant to calibrate for, if not `l2`.
    pub variant: Option<Variant>,
    /// Bytes that stride and computed rings span.
    pub span: u64,
    /// Lines wanted in one found set.
    pub found_lines: u32,
    /// Bytes that would help, but are not needed.
    pub room: u64,
    /// The die or SM to run on.
    pub die: Option<u32>,
}

impl Needs {
    /// Those of the controls alone.
    pub fn least(geometry: Geometry, memory: Memory) -> Self {
        Self { geometry, memory, variant: None, span: 0, found_lines: 0, room: 0, die: None }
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
    pinned: Option<Place>,
    last_dispatch: Option<Instant>,
}

impl Rig {
    pub fn new(mut device: Box<dyn Device>, needs: &Needs) -> Result<Self> {
        let buffer = device.allocate(needs.wanted_bytes(), needs.bytes(), needs.memory)?;
        let pinned = device.pin(needs.die)?;
        Ok(Self { device, allocated: buffer, buffer, pinned, last_dispatch: None })
    }

    pub fn pinned(&self) -> Option<Place> {
        self.pinned
    }

    pub fn describe(&self) -> &Description {
        self.device.describe()
    }

    /// Bytes in the buffer under test.
    pub fn buffer(&self) -> u64 {
        self.buffer
    }

    /// Tests only as much of the allocation as a run with `needs` would have had.
    pub fn narrow(&mut self, needs: &Needs) {
        self.buffer = needs.wanted_bytes().min(self.allocated);
    }

    /// The counters of a device that needs no profiler.
    pub fn take_readings(&mut self) -> Option<Vec<Reading>> {
        self.device.take_readings()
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
        match self.last_dispatch {
            None => self.warm_up(WARMING)?,
            Some(last) if last.elapsed() > IDLE => self.warm_up(IDLE)?,
            Some(_) => {}
        }
        let times = self.device.run(program, variant, role);
        self.last_dispatch = Some(Instant::now());
        times
    }

    pub(super) fn time(&mut self, program: &Program, variant: Variant) -> Result<Vec<f64>> {
        self.dispatch(program, variant, Role::Timed)
    }

    /// Runs what must run even after Ctrl-C.
    pub(super) fn tidy(&mut self, program: &Program, variant: Variant) -> Result<()> {
        self.device.run(program, variant, Role::Timed).map(drop)
    }

    /// An idle GPU slows its cores (an MI100 to 300 MHz) and its memory, each of which changes what a
    /// miss costs in cycles. Reading page after page wakes both. The first page is the controls'.
    fn warm_up(&mut self, duration: Duration) -> Result<()> {
        let (clock, is_gpu) = (Instant::now(), self.describe().backend.is_gpu());
        let pages = (PAGE..self.buffer).step_by(PAGE as usize).cycle();
        for start in pages.take_while(|_| is_gpu && clock.elapsed() < duration) {
            let steps = vec![Step::Read { start, lines: (PAGE / WARMING_STRIDE) as u32 }];
            let program = Program::Evict { steps, stride: WARMING_STRIDE };
            self.device.run(&program, Variant::PLAIN, Role::Timed)?;
        }
        Ok(())
    }

    pub(super) fn still_clock(&self) -> Error {
        Error::device(format!(
            "the clock of {} stands still: loads took no time, so nothing can be measured; a virtual GPU or an emulator may hide the cycle counter, so run on the card itself",
            self.describe().id
        ))
    }
}
