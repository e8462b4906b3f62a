//! For tests: a simulated card with a fault that no device file can plant.

use super::{AnyOracle, Needs, calibrate};
use crate::device::{self, Device};
use crate::error::Result;
use crate::kernel::{Role, Variant};
use crate::pattern::Program;
use crate::record::{Description, Memory};

/// Runs a program on the sound card, and gives its times.
pub type Sound<'a> = &'a mut dyn FnMut(&Program) -> Vec<f64>;

struct Tampered<F> {
    card: Box<dyn Device>,
    fault: F,
}

impl<F: FnMut(&Program, Sound) -> Vec<f64>> Device for Tampered<F> {
    fn describe(&self) -> &Description {
        self.card.describe()
    }

    fn allocate(&mut self, wanted: u64, needed: u64, memory: Memory) -> Result<u64> {
        self.card.allocate(wanted, needed, memory)
    }

    fn run(&mut self, program: &Program, variant: Variant, role: Role) -> Result<Vec<f64>> {
        Ok((self.fault)(program, &mut |program| self.card.run(program, variant, role).unwrap()))
    }
}

/// Of a gfx908 with this `l2`, as a device file gives it. `fault` stands between it and every dispatch.
pub fn oracle(l2: &str, fault: impl FnMut(&Program, Sound) -> Vec<f64> + 'static) -> AnyOracle {
    let file = tempfile::Builder::new().suffix(".toml").tempfile().unwrap();
    std::fs::write(&file, format!("target = 'gfx908'\nl2 = {{ {l2} }}")).unwrap();
    let card = device::open(&format!("sim:{}", file.path().display()), 1).unwrap();
    let least = Needs::least(card.describe().l2.geometry(), Memory::Device);
    let needs = Needs { found_lines: 32, ..least };
    calibrate(Box::new(Tampered { card, fault }), &needs, 1, &[]).unwrap().oracle.unwrap()
}
