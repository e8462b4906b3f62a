//! Keeping the timed loads on one compute unit. The kernels read where they have landed, so the host
//! launches workgroups for every unit, and only one of them runs.

use super::{Entry, Gpu, Runtime};
use crate::device::{Device, Position, Units};
use crate::error::{Error, Result};
use crate::kernel::abi::{self, DIE_SHIFT, Launch, Pin};
use crate::kernel::{Kernel, Role, Variant};
use crate::pattern::{Program, TABLE_WORDS, Turn};
use crate::record::Place;

/// Launches that may all miss the pin. Each has more workgroups than the last.
pub const TRIES: u32 = 8;
/// Workgroups for each compute unit, in a launch that lists them.
const LISTING_ROUNDS: u32 = 16;

impl<R: Runtime> Gpu<R> {
    pub(super) fn choose_pin(&mut self, wanted: Position) -> Result<()> {
        let one_load = Program::Ring { offsets: vec![0], warm_laps: 1, laps: 0 };
        self.pin = None;
        if self.target.gcn().is_some() {
            self.pin_to_unit(wanted)?;
        } else {
            self.run(&one_load, Variant::PLAIN, Role::Timed)?;
            let landed = self.exchange()?.1[abi::PLACE_WORD].saturating_sub(1);
            let sm = wanted.unit.or(wanted.die).unwrap_or(landed);
            self.units = (0..self.compute_units()).map(Pin::Sm).collect();
            self.pin = Some(Pin::Sm(sm));
            self.description.pinned = Some(Place::Sm(sm));
            self.description.compute_unit = Some(sm);
        }
        self.run(&one_load, Variant::PLAIN, Role::Timed).map(drop)
    }

    /// Units that are fused off leave gaps in the hardware's ids, so the units count in their order.
    fn pin_to_unit(&mut self, wanted: Position) -> Result<()> {
        let mut places = self.places()?;
        // If no kernel runs at all, the next one's checksum says so.
        let Some(&landed) = places.first() else { return Ok(()) };
        let die = wanted.die.unwrap_or(landed >> DIE_SHIFT);
        places.sort_unstable();
        self.units = places.iter().copied().map(Pin::Unit).collect();
        places.retain(|place| place >> DIE_SHIFT == die);
        if places.is_empty() {
            return Err(self.not_reached(Place::Die(die)));
        }
        let first = || places.binary_search(&landed).unwrap_or(0) as u32;
        let unit = wanted.unit.unwrap_or_else(first);
        let &place = places.get(unit as usize).ok_or_else(|| {
            Error::input(format!(
                "workgroups land on only {count} compute units there, so {} has no compute unit {unit} for this process; give --cu a number below {count}, or leave it out",
                self.description.id,
                count = places.len()
            ))
        })?;
        self.pin = Some(Pin::Unit(place));
        self.description.pinned = (self.target.dies > 1).then_some(Place::Die(die));
        self.description.compute_unit = Some(unit);
        Ok(())
    }

    /// Every place where a workgroup is seen to land, that of the first workgroup first.
    fn places(&mut self) -> Result<Vec<u32>> {
        let (units, mut places) = (self.compute_units(), Vec::new());
        let launch = Launch::locate((LISTING_ROUNDS * units).min(TABLE_WORDS as u32));
        let results = abi::OUT_HEADER_WORDS..abi::OUT_HEADER_WORDS + launch.workgroups as usize;
        let (entry, arguments) =
            (Entry::timed(Kernel::Locate, Variant::PLAIN), self.arguments(0, &launch)?);
        for _ in 0..TRIES {
            self.exchange()?.1[results.clone()].fill(0);
            // SAFETY: the kernel does not touch the buffer, and `out` has a word for each workgroup.
            unsafe { self.dispatch(&entry, vec![arguments.clone()])? };
            for word in &self.exchange()?.1[results.clone()] {
                places.extend(word.checked_sub(1).filter(|place| !places.contains(place)));
            }
            if places.len() >= units as usize {
                break;
            }
        }
        Ok(places)
    }

    pub(super) fn reached_units(&self) -> Units {
        let own = self.units.iter().position(|&unit| Some(unit) == self.pin);
        Units { count: self.units.len() as u32, own: own.map(|own| own as u32) }
    }

    /// Pins `launch` for its `nth` try, if `program` runs on one compute unit or two. Says whether it did.
    pub(super) fn pin_launch(
        &mut self,
        launch: &mut Launch,
        program: &Program,
        role: Role,
        nth: u32,
    ) -> Result<bool> {
        self.all_launches = self.all_launches.wrapping_add(1);
        let named = |turn: &Turn| {
            let pin = self.units.get(turn.unit as usize).copied();
            pin.ok_or_else(crate::device::program_does_not_fit)
        };
        let pin = match program {
            Program::Pair([first, second]) => {
                launch.pin_first(named(first)?, self.all_launches);
                Some(named(second)?)
            }
            Program::Atomics(turn) => Some(named(turn)?),
            _ => self.pin.filter(|_| !program.fills_card()),
        };
        pin.inspect(|&pin| launch.pin(pin, self.grid_for(pin, role, nth), self.all_launches));
        Ok(pin.is_some())
    }

    /// The workgroups of a dispatch's `nth` try. Two counted dispatches are subtracted, so their
    /// grids are alike.
    fn grid_for(&self, pin: Pin, role: Role, nth: u32) -> u32 {
        let rounds = if role == Role::Counted { TRIES / 2 } else { nth };
        match pin {
            Pin::Sm(_) => rounds * self.compute_units(),
            // Shader engines take turns, and some have more compute units than others.
            Pin::Unit(_) => 2 * rounds * self.compute_units(),
            Pin::Die(_) => rounds * self.target.dies,
        }
    }

    /// Gives up a compute unit that no workgroup reaches. Another of its die sees the same L2, but
    /// another SM or die may not.
    pub(super) fn loosen_pin(&mut self, program: &Program) -> Result<()> {
        let chosen = match program {
            Program::Pair([first, second]) => {
                Some(format!("compute units {} and {} at once", first.unit, second.unit))
            }
            Program::Atomics(turn) => Some(format!("compute unit {}", turn.unit)),
            _ => None,
        };
        if let Some(chosen) = chosen {
            return Err(Error::inconclusive(format!("none of {TRIES} launches ran on {chosen}")));
        }
        self.pin = match self.pin {
            Some(Pin::Sm(sm)) => return Err(self.not_reached(Place::Sm(sm))),
            Some(Pin::Die(die)) => return Err(self.not_reached(Place::Die(die))),
            Some(Pin::Unit(place)) if self.target.dies > 1 => Some(Pin::Die(place >> DIE_SHIFT)),
            Some(Pin::Unit(_)) | None => None,
        };
        let lost = self.description.compute_unit.take().map(|unit| {
            format!(
                "no workgroup reached compute unit {unit} in {TRIES} launches, so the later loads ran on any unit; hits and misses are still told apart, but latencies vary more"
            )
        });
        self.description.warnings.extend(lost);
        Ok(())
    }

    fn not_reached(&self, place: Place) -> Error {
        Error::device(format!(
            "no workgroup landed on {place} of {}, so it is outside this partition or is kept from this process; choose another with --die, or leave that out",
            self.description.id
        ))
    }
}
