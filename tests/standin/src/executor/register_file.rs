//! A wave's registers, with a record of which of them hold a defined value.

use crate::fault::{Fault, Result, Rule, require};
use crate::isa::{
    EXEC, FIRST_VGPR, Instruction, Lanes, Operand, Operation, Registers, register_name,
};

/// The lanes up to the highest active one. Working on no more keeps one-lane kernels fast.
pub(super) fn span(exec: u64) -> usize {
    64 - exec.leading_zeros() as usize
}

pub(super) fn active_lanes(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % 64)?;
        mask &= mask - 1;
        Some(lane)
    })
}

#[derive(Clone)]
struct Vgpr {
    lanes: [u32; 64],
    written: u64,
}

pub(super) struct RegisterFile {
    /// Wider than they need be: reading two fresh 32-bit stores as one word stalls the host.
    scalars: [u64; FIRST_VGPR],
    written_scalars: Registers,
    vectors: Vec<Vgpr>,
    /// The bits of EXEC that stand for a lane.
    all_lanes: u64,
}

impl RegisterFile {
    pub fn new(vgprs: usize, wave_size: u32) -> Self {
        Self {
            scalars: [0; FIRST_VGPR],
            written_scalars: Registers::default(),
            vectors: vec![Vgpr { lanes: [0; 64], written: 0 }; vgprs],
            all_lanes: u64::MAX >> (64 - wave_size),
        }
    }

    pub fn exec(&self) -> u64 {
        (self.scalars[EXEC + 1] << 32 | self.scalars[EXEC]) & self.all_lanes
    }

    pub fn check_written(&self, instruction: &Instruction) -> Result<()> {
        let scalars = instruction.reads.shared_with(Registers::SCALAR);
        if let Some(register) = scalars.without(self.written_scalars).lowest() {
            let detail = format!("{} holds no defined value", register_name(register));
            return Err(Fault::new(Rule::NeverWritten, detail));
        }
        // `v_readfirstlane_b32` reads a single lane, and checks that one itself.
        if matches!(instruction.operation, Operation::ReadFirstLane) {
            return Ok(());
        }
        for operand in instruction.sources {
            if let Operand::Vector { first, count } = operand {
                (first..first + count).try_for_each(|vgpr| self.check_lanes(vgpr, self.exec()))?;
            }
        }
        Ok(())
    }

    fn check_lanes(&self, vgpr: usize, lanes: u64) -> Result<()> {
        let undefined = lanes & !self.vectors[vgpr].written;
        require!(
            undefined == 0,
            NeverWritten,
            "lane {} of v{vgpr} holds no defined value",
            undefined.trailing_zeros()
        );
        Ok(())
    }

    /// The value of an operand that all lanes share.
    pub fn scalar(&self, operand: Operand) -> u64 {
        match operand {
            Operand::Scalar { first, count: 1 } => self.scalars[first],
            Operand::Scalar { first, .. } => self.scalars[first + 1] << 32 | self.scalars[first],
            Operand::Constant(value) => value,
            Operand::None => 0,
            Operand::Vector { .. } => unreachable!("no encoding has a VGPR in this place"),
        }
    }

    pub fn set_scalar(&mut self, operand: Operand, value: u64) {
        if let Operand::Scalar { first, count } = operand {
            for word in 0..count {
                self.set_sgpr(first + word, Some((value >> (32 * word)) as u32));
            }
        }
    }

    /// `None` leaves the register undefined.
    pub fn set_sgpr(&mut self, sgpr: usize, value: Option<u32>) {
        self.scalars[sgpr] = value.unwrap_or(0).into();
        let mark = if value.is_some() { Registers::with } else { Registers::without };
        self.written_scalars = mark(self.written_scalars, Registers::only(sgpr));
    }

    /// With no lane active it is lane 0.
    pub fn first_active_lane(&self, operand: Operand) -> Result<u32> {
        let Operand::Vector { first, .. } = operand else {
            unreachable!("the decoder demands a VGPR")
        };
        let lane = self.exec().trailing_zeros() as usize % 64;
        self.check_lanes(first, 1 << lane)?;
        Ok(self.vectors[first].lanes[lane])
    }

    /// The lanes of the `word`th register of a vector operand.
    pub fn lanes(&self, operand: Operand, word: usize) -> &[u32; 64] {
        let Operand::Vector { first, .. } = operand else {
            unreachable!("memory data is always in VGPRs")
        };
        &self.vectors[first + word].lanes
    }

    /// As [`Self::lanes`], for a caller that is about to write every active lane.
    pub fn lanes_to_write(&mut self, operand: Operand, word: usize) -> &mut [u32; 64] {
        let Operand::Vector { first, .. } = operand else {
            unreachable!("memory data is always in VGPRs")
        };
        let exec = self.exec();
        let vgpr = &mut self.vectors[first + word];
        vgpr.written |= exec;
        &mut vgpr.lanes
    }

    /// Widens an operand of up to 64 bits to one value for each lane.
    pub fn gather(&self, operand: Operand, values: &mut Lanes) {
        let values = &mut values[..span(self.exec())];
        if !matches!(operand, Operand::Vector { .. }) {
            return values.fill(self.scalar(operand));
        }
        values.iter_mut().zip(self.lanes(operand, 0)).for_each(|(value, &low)| *value = low.into());
        if operand.count() == 2 {
            values
                .iter_mut()
                .zip(self.lanes(operand, 1))
                .for_each(|(value, &high)| *value |= u64::from(high) << 32);
        }
    }

    /// Writes the active lanes of an operand of up to 64 bits.
    pub fn scatter(&mut self, operand: Operand, values: &Lanes) {
        let exec = self.exec();
        let has_no_gaps = exec & exec.wrapping_add(1) == 0;
        for word in 0..operand.count() {
            let lanes = self.lanes_to_write(operand, word);
            let part = |value: u64| (value >> (32 * word)) as u32;
            if has_no_gaps {
                lanes
                    .iter_mut()
                    .zip(&values[..span(exec)])
                    .for_each(|(lane, &value)| *lane = part(value));
            } else {
                active_lanes(exec).for_each(|lane| lanes[lane] = part(values[lane]));
            }
        }
    }
}
