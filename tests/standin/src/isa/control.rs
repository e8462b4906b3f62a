//! Waits and hardware registers, whose operands have syntaxes of their own.

use super::registers::parse_integer;
use super::{AluWrites, Counts, HardwareRegister, Operation};
use crate::target::Target;

/// `mnemonic` starts with `s_wait`.
pub(super) fn wait(mnemonic: &str, words: &[&str], target: &Target) -> Option<Operation> {
    let number = |word: &str| usize::try_from(parse_integer(word)?).ok();
    let none = Counts::default();
    Some(Operation::Wait(match (mnemonic, words) {
        ("s_waitcnt", _) if target.has_split_waits => {
            Counts { loads: Some(0), stores: Some(0), lds: Some(0), scalar: Some(0) }
        }
        ("s_waitcnt", _) => words.iter().try_fold(none, |counts, word| {
            let (counter, left) = call(word)?;
            match counter {
                "vmcnt" => Some(Counts { loads: Some(left), ..counts }),
                "lgkmcnt" => Some(Counts { lds: Some(left), scalar: Some(left), ..counts }),
                // It covers exports and GDS, which are unknown here, so it never has to wait.
                "expcnt" => Some(counts),
                _ => None,
            }
        })?,
        ("s_waitcnt_vscnt", ["null", left]) | ("s_wait_storecnt", [left]) => {
            Counts { stores: Some(number(left)?), ..none }
        }
        ("s_wait_loadcnt", [left]) => Counts { loads: Some(number(left)?), ..none },
        ("s_wait_dscnt", [left]) => Counts { lds: Some(number(left)?), ..none },
        ("s_wait_kmcnt", [left]) => Counts { scalar: Some(number(left)?), ..none },
        ("s_wait_loadcnt_dscnt", [both]) => {
            let both = number(both)?;
            Counts { loads: Some(both >> 8), lds: Some(both & 0xff), ..none }
        }
        ("s_wait_alu", _) => return alu_writes(words).map(Operation::WaitForAlu),
        _ => return None,
    }))
}

/// LLVM prints the operand as a number, or as its fields. A field of zeros waits.
fn alu_writes(words: &[&str]) -> Option<AluWrites> {
    let fields = [("depctr_sa_sdst", 0x1), ("depctr_va_sdst", 0xe00), ("depctr_va_vcc", 0x2)];
    let [scalar, vector_to_sgpr, vector_to_vcc] = match parse_integer(words.first()?) {
        Some(operand) => fields.map(|(_, bits)| operand & bits == 0),
        None => fields.map(|(name, _)| words.iter().any(|word| call(word) == Some((name, 0)))),
    };
    Some(AluWrites { scalar, vector_to_sgpr, vector_to_vcc })
}

/// Reads `vmcnt(1)`.
fn call(word: &str) -> Option<(&str, usize)> {
    let (name, value) = word.strip_suffix(')')?.split_once('(')?;
    Some((name, value.parse().ok()?))
}

/// Reads `hwreg(NAME)` or `hwreg(NAME, LOWEST, BITS)`, once it is split into words.
pub(super) fn hardware_register(words: &[&str], target: &Target) -> Option<HardwareRegister> {
    let text = words.join(" ");
    let inner = text.strip_prefix("hwreg(HW_REG_")?.strip_suffix(')')?;
    let (name, lowest, bits) = match Vec::from_iter(inner.split(' '))[..] {
        [name, lowest, bits] => (name, lowest.parse().ok()?, bits.parse().ok()?),
        _ => (inner, 0, 32),
    };
    match (name.trim_start_matches("WAVE_"), lowest) {
        ("SHADER_CYCLES", 0) => Some(HardwareRegister::Cycles { bits: bits.min(20) }),
        ("SHADER_CYCLES_LO", 0) => Some(HardwareRegister::Cycles { bits }),
        // The manual defines only these bits of it.
        ("XCC_ID", 0) if bits == 4 => Some(HardwareRegister::Die),
        ("HW_ID", _) if !target.has_wave32 => Some(HardwareRegister::Unit { lowest, bits }),
        ("HW_ID1", _) => Some(HardwareRegister::Unit { lowest, bits }),
        _ => None,
    }
}
